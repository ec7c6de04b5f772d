/* Processors and features of the x86 targets. */
#include "targets/target.h"
#include "tests/support/models.h"

static const char *const sum = "(float[256] a, float[256] b) => (float y) { y = Add(a, b) }";

static const weft_target *variant(const char *name, const char *cpu, const char *features)
{
    const weft_target *target = weft_find_target(context, name);
    if (cpu)
        target = weft_target_with(context, target, WEFT_TARGET_CPU, cpu);
    return features ? weft_target_with(context, target, WEFT_TARGET_FEATURES, features) : target;
}

static const struct {
    const char *target;
    const char *cpu;
    const char *features;
    const char *used;   /* registers */
    const char *unused; /* the next wider ones */
} variants[] = {
    {"x86-64-v2", "znver3", NULL, "ymm", "zmm"},
    {"x86-64-v4", NULL, "-avx512f", "ymm", "zmm"},
    {"host", "nehalem", NULL, "xmm", "ymm"},
    {"x86-64-v3", "sapphirerapids", "-avx512f,+avxvnni", "ymm", "zmm"},
};

TEST_EACH(the_vectors_follow_the_processor, COUNT(variants))
{
    const weft_target *target =
        variant(variants[_i].target, variants[_i].cpu, variants[_i].features);
    const char *code = weft_program_assembly(compiled(scheduled(graph_from(sum), target, NULL)));
    assert_contains(code, variants[_i].used);
    assert_lacks(code, variants[_i].unused);
}

TEST(the_host_runs_without_its_wide_vectors)
{
    const weft_target *target = variant("host", NULL, "-avx2");
    ck_assert_int_eq(target->vector_bytes, 16);
    assert_no_complaint(complaint_about_sample(0, target));
}

TEST(code_for_another_processor_is_not_run)
{
    /* No processor has both AMD's SSE4A and Intel's AVX512-FP16. */
    ck_assert(x86_obstacle(context, variant("host", "znver1", NULL)) ||
              x86_obstacle(context, variant("host", "sapphirerapids", NULL)));
}

TEST(names_that_llvm_would_abort_on_are_refused)
{
    ck_assert_ptr_null(variant("host", "pentium9", NULL));
    assert_error(WEFT_BAD_ARGUMENT, "host has no processor 'pentium9'; its processors are x86-64");
    ck_assert_ptr_null(variant("x86-64-v3", NULL, "+neon"));
    assert_error(WEFT_BAD_ARGUMENT, "'+neon' is no feature of x86-64-v3");
    ck_assert_ptr_null(variant("x86-64-v3", "haswell", "+avx512vnni"));
    assert_error(WEFT_BAD_ARGUMENT, "no haswell has the feature avx512vnni");
    ck_assert_ptr_null(variant("c", "haswell", NULL));
    assert_error(WEFT_BAD_ARGUMENT, "only the x86 and Arm targets");
}

static const char *const half_graphs[] = {
    "(float16[1, 9, 9, 64] x) => (y) " CHANNELS_LAST(
        "pooled = MaxPool <kernel_shape = [3, 3]> (planes)"),
    "(float16[64, 256] x) => (y) <int64[1] a = {0}> { y = ReduceMin(x, a) }",
    "(float16[256] x, float16[256] z) => (y) { m = Max(x, z) y = Relu(m) }",
};

TEST_EACH(float16_is_compared_in_vectors, 2 * COUNT(half_graphs))
{
    const char *code = weft_program_assembly(
        program_from(half_graphs[_i / 2], _i % 2 ? "x86-64-v4" : "x86-64-v3", NULL));
    assert_contains(code, "vcvtph2ps");
    assert_lacks(code, "ucomiss");
    assert_lacks(code, "vpinsrw");
}

TEST(avx512_scales_an_exponential_in_one_instruction)
{
    const char *graph = "(float[64] x) => (y) { y = Exp(x) }";
    assert_contains(weft_program_assembly(program_from(graph, "x86-64-v4", NULL)), "vscalefps");
}
