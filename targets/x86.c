/* The x86-64 targets, their processors and features, and what this machine has of them. */
#include "targets/families.h"
#include "targets/processors.h"

/* What a processor has beyond x86-64-v2, as far as LLVM may use it in our code. */
enum {
    X86_LEVEL_3 = 1 << 0, /* FMA, BMI and the rest of that level */
    X86_AVX = 1 << 1,
    X86_HALVES = 1 << 2,
    X86_AVX2 = 1 << 3,
    X86_AVX512 = 1 << 4,
    X86_AVX_VNNI = 1 << 5,
    X86_AVX512_VNNI = 1 << 6,
    X86_AVX512_VBMI2 = 1 << 7, /* and the other extensions that came with it in Ice Lake */
    X86_AVX512_BF16 = 1 << 8,
    X86_AVX512_FP16 = 1 << 9,
    X86_GFNI = 1 << 10,
    X86_SSE4A = 1 << 11,

    V3 = X86_LEVEL_3 | X86_AVX | X86_HALVES | X86_AVX2,
    V4 = V3 | X86_AVX512,
    ICE_LAKE = V4 | X86_AVX512_VNNI | X86_AVX512_VBMI2 | X86_GFNI,
    ZEN_4 = ICE_LAKE | X86_AVX512_BF16 | X86_SSE4A,
    ALL_AVX512 =
        X86_AVX512 | X86_AVX512_VNNI | X86_AVX512_VBMI2 | X86_AVX512_BF16 | X86_AVX512_FP16,
};

#define KIND(abilities, names) {0, (abilities), "x86_64", "", (names)}

static const processor_kind processors[] = {
    KIND(0, "x86-64-v2 nehalem westmere silvermont goldmont goldmont-plus "),
    KIND(X86_AVX, "sandybridge "),
    KIND(X86_AVX | X86_HALVES, "ivybridge "),
    KIND(V3, "x86-64-v3 haswell broadwell skylake "),
    KIND(V3 | X86_SSE4A, "znver1 znver2 znver3 "),
    KIND(V3 | X86_AVX_VNNI | X86_GFNI, "alderlake raptorlake meteorlake "),
    KIND(V4, "x86-64-v4 skylake-avx512 "),
    KIND(V4 | X86_AVX512_VNNI, "cascadelake "),
    KIND(V4 | X86_AVX512_VNNI | X86_AVX512_BF16, "cooperlake "),
    KIND(ICE_LAKE, "icelake-client icelake-server tigerlake rocketlake "),
    KIND(ICE_LAKE | X86_AVX_VNNI | X86_AVX512_BF16 | X86_AVX512_FP16,
         "sapphirerapids emeraldrapids graniterapids "),
    KIND(ZEN_4, "znver4 "),
    KIND(ZEN_4 | X86_AVX_VNNI, "znver5 "),
};

static const processor_feature features[] = {
    {"avx2", .takes = X86_AVX2 | X86_AVX_VNNI | ALL_AVX512, .needs = X86_AVX2},
    {"avxvnni", .gives = X86_AVX_VNNI, .takes = X86_AVX_VNNI, .needs = X86_AVX2},
    {"avx512f", .takes = ALL_AVX512, .needs = X86_AVX512},
    {"avx512vnni", .gives = X86_AVX512_VNNI, .takes = X86_AVX512_VNNI, .needs = X86_AVX512},
};

static const dot_instruction sse_dots[] = {
    {DOT_PMADDUBSW, {WEFT_U8, WEFT_I8}, 4, .is_vector = true, .cost = 3, .saturates_pairs = true},
    {DOT_PMADDWD, {WEFT_I16, WEFT_I16}, .group = 2, .is_vector = true, .cost = 2},
    {.group = 0},
};

static const dot_instruction vnni_dots[] = {
    {DOT_VPDPBUSD, {WEFT_U8, WEFT_I8}, .group = 4, .is_vector = true, .cost = 1},
    {DOT_PMADDWD, {WEFT_I16, WEFT_I16}, .group = 2, .is_vector = true, .cost = 1},
    {.group = 0},
};

/* Makes `bits` of the answer if this machine has the extension. */
#define IF_HOST_HAS(extension, bits) (__builtin_cpu_supports(extension) ? (unsigned)(bits) : 0)

static unsigned host_abilities(void)
{
#ifdef __x86_64__
    return IF_HOST_HAS("x86-64-v3", V3) | IF_HOST_HAS("x86-64-v4", V4) |
           IF_HOST_HAS("avx", X86_AVX) | IF_HOST_HAS("f16c", X86_HALVES) |
           IF_HOST_HAS("avxvnni", X86_AVX_VNNI) | IF_HOST_HAS("avx512vnni", X86_AVX512_VNNI) |
           IF_HOST_HAS("avx512vbmi2", X86_AVX512_VBMI2) |
           IF_HOST_HAS("avx512bf16", X86_AVX512_BF16) | IF_HOST_HAS("avx512fp16", X86_AVX512_FP16) |
           IF_HOST_HAS("gfni", X86_GFNI) | IF_HOST_HAS("sse4a", X86_SSE4A);
#else
    return 0;
#endif
}

static int level_of(unsigned abilities)
{
    if (abilities & X86_AVX512)
        return 4;
    return abilities & X86_LEVEL_3 ? 3 : 2;
}

int host_x86_level(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("x86-64-v2") ? level_of(host_abilities()) : 1;
#else
    return 0;
#endif
}

const char *x86_obstacle(weft_context *context, const weft_target *target)
{
    int level = host_x86_level();
    if (level == 0)
        return "this machine is not an x86-64";
    if (target->llvm.cpu && level_of(target->x86_abilities) > level)
        return weft_format(context, "this machine's processor has only x86-64-v%d", level);
    if (target->x86_abilities & ~host_abilities())
        return "this machine's processor lacks an extension of the one that was chosen";
    return NULL;
}

static void state_abilities(weft_target *target, unsigned abilities)
{
    bool has_avx512 = abilities & X86_AVX512;
    bool has_avx2 = abilities & X86_AVX2;
    target->x86_abilities = abilities;
    target->vector_bytes = has_avx512 ? 64 : has_avx2 ? 32 : 16;
    target->vector_registers = has_avx512 ? 32 : 16;
    target->min_masked_lane_bytes = has_avx512 ? 1 : has_avx2 ? 4 : 0;
    target->scales_floats = has_avx512;
    target->converts_halves = abilities & X86_HALVES;
    target->dots = abilities & (has_avx512 ? X86_AVX512_VNNI : X86_AVX_VNNI) ? vnni_dots : sse_dots;
    /* Wider registers shuffle cheaply only within each 16 bytes. */
    target->prefers_interleaved_loads = !has_avx2;
}

static void configure_x86(weft_context *context, weft_target *target)
{
    const char *usual = target->llvm.cpu;
    if (!usual)
        usual = weft_format(context, "x86-64-v%d", level_of(host_abilities()));
    bool is_own = !target->llvm.cpu && !target->options[WEFT_TARGET_CPU];
    processor_table table = {0,        processors,         COUNT_OF(processors),
                             features, COUNT_OF(features), is_own ? host_abilities() : 0};
    processor_choice choice;
    if (!choose_processor(context, target, &table, usual, &choice))
        return;
    if (target->options[WEFT_TARGET_CPU])
        target->llvm.cpu = choice.cpu;
    target->llvm.features = choice.features;
    state_abilities(target, choice.abilities);
    /* LLVM would take vpdpwssd apart for its latency, which a tile of accumulators hides. */
    if (target->dots == vnni_dots)
        target->llvm.features = add_features(context, choice.features, "+fast-dpwssd");
}

#define X86_64(level)                                                                              \
    APPLICATION_CORE, .name = "x86-64-v" #level, .configure = configure_x86, .pointer_bytes = 8,   \
        .llvm = {"x86_64-unknown-linux-gnu", "x86-64-v" #level, ""},                               \
        .has_nontemporal_stores = true, .prefetcher_ignores_masked_loads = true

static const weft_target rows[] = {
    {X86_64(2), .description = "x86-64 with SSE4.2"},
    {X86_64(3), .description = "x86-64 with AVX2 and FMA"},
    {X86_64(4), .description = "x86-64 with AVX-512"},
};

const target_family x86_targets = {rows, COUNT_OF(rows)};

weft_target host_row(weft_context *context)
{
    weft_target host = rows[level_of(host_abilities()) - level_of(0)];
    host.name = "host";
    host.description = weft_format(context, "this machine: %s", host.description);
    host.llvm.cpu = NULL;
    return host;
}
