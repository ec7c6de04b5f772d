/* The Arm targets, and their processors and features. */
#include "targets/arm.h"
#include "targets/families.h"
#include "targets/vendors/vendor.h"

#include <string.h>

#define NEON (ARM_FLOAT | ARM_VECTORS | ARM_FLOAT_VECTORS)

static const processor_kind processors[] = {
    /* Android keeps x18 for itself, and Linux does not miss it. */
    {ARM_AARCH64, NEON | ARM_HALVES, "aarch64", "+reserve-x18",
     "generic cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 kryo carmel "
     "thunderx thunderx2t99 a64fx "},
    {ARM_AARCH64, NEON | ARM_HALVES | ARM_DOT_PRODUCT, "aarch64", "+reserve-x18",
     "cortex-a55 cortex-a65 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-a78ae cortex-a78c "
     "cortex-a510 cortex-a520 cortex-a710 cortex-a715 cortex-a720 cortex-a725 cortex-x1 cortex-x2 "
     "cortex-x3 cortex-x4 cortex-x925 neoverse-e1 neoverse-n1 neoverse-n2 neoverse-n3 neoverse-v1 "
     "neoverse-v2 neoverse-v3 ampere1 oryon-1 apple-m1 apple-m2 apple-m3 "},
    {ARM_V7, NEON, "armv7a", "+neon", "generic cortex-a8 "},
    {ARM_V7, NEON | ARM_HALVES, "armv7a", "+neon",
     "cortex-a5 cortex-a7 cortex-a9 cortex-a12 cortex-a15 cortex-a17 krait "},
    {ARM_V7, NEON | ARM_HALVES, "armv8a", "+neon", "cortex-a32 cortex-a35 cortex-a53 cortex-a72 "},
    {ARM_CORTEX_M, 0, "thumbv6m", "+strict-align", "cortex-m0 cortex-m0plus cortex-m1 "},
    {ARM_CORTEX_M, 0, "thumbv7m", "", "cortex-m3 "},
    {ARM_CORTEX_M, 0, "thumbv8m.base", "+strict-align", "cortex-m23 "},
    {ARM_CORTEX_M, ARM_FLOAT | ARM_HALVES | ARM_DSP, "thumbv7em", "", "cortex-m4 cortex-m7 "},
    {ARM_CORTEX_M, ARM_FLOAT | ARM_HALVES | ARM_DSP, "thumbv8m.main", "",
     "cortex-m33 cortex-m35p "},
    {ARM_CORTEX_M, NEON | ARM_HALVES | ARM_DSP, "thumbv8.1m.main", "",
     "cortex-m52 cortex-m55 cortex-m85 "},
};

static const processor_feature features[] = {
    {"dotprod", ARM_AARCH64, .gives = ARM_DOT_PRODUCT, .takes = ARM_DOT_PRODUCT},
    {"i8mm", .subfamily = ARM_AARCH64},
    {"fullfp16", .subfamily = ARM_AARCH64},
    {"rdm", .subfamily = ARM_AARCH64},
    {"sve", .subfamily = ARM_AARCH64},
    {"sve2", .subfamily = ARM_AARCH64},
    {"reserve-x18", .subfamily = ARM_AARCH64},
    {"strict-align", .subfamily = ARM_AARCH64},
    {"neon", ARM_V7, .takes = ARM_VECTORS | ARM_FLOAT_VECTORS},
    {"fp16", ARM_V7, .gives = ARM_HALVES, .takes = ARM_HALVES},
    {"vfp4", ARM_V7, .gives = ARM_HALVES},
    {"hwdiv-arm", .subfamily = ARM_V7},
    {"thumb-mode", .subfamily = ARM_V7},
    {"strict-align", .subfamily = ARM_V7},
    {"mve", ARM_CORTEX_M, .takes = ARM_VECTORS | ARM_FLOAT_VECTORS, .needs = ARM_VECTORS},
    {"mve.fp", ARM_CORTEX_M, .takes = ARM_FLOAT_VECTORS, .needs = ARM_VECTORS},
    {"dsp", ARM_CORTEX_M, .takes = ARM_DSP | ARM_VECTORS | ARM_FLOAT_VECTORS, .needs = ARM_DSP},
    {"fp64", ARM_CORTEX_M, .needs = ARM_FLOAT},
    {"strict-align", .subfamily = ARM_CORTEX_M},
};

static const dot_instruction neon_dots[] = {
    {DOT_SMULL_SADALP, {WEFT_I8, WEFT_I8}, .group = 2, .is_vector = true, .cost = 2},
    {DOT_SMULL_SADALP, {WEFT_U8, WEFT_U8}, .group = 2, .is_vector = true, .cost = 2},
    {.group = 0},
};

static const dot_instruction dot_extension_dots[] = {
    {DOT_SDOT, {WEFT_I8, WEFT_I8}, .group = 4, .is_vector = true, .cost = 1},
    {DOT_SDOT, {WEFT_U8, WEFT_U8}, .group = 4, .is_vector = true, .cost = 1},
    {.group = 0},
};

static const dot_instruction helium_dots[] = {
    {DOT_VMLADAV, {WEFT_I8, WEFT_I8}, .group = 16, .cost = 1},
    {DOT_VMLADAV, {WEFT_U8, WEFT_U8}, .group = 16, .cost = 1},
    {DOT_VMLADAV, {WEFT_I16, WEFT_I16}, .group = 8, .cost = 1},
    {.group = 0},
};

static const dot_instruction dsp_dots[] = {
    {DOT_SMLAD, {WEFT_I8, WEFT_I8}, .group = 4, .cost = 2},
    {DOT_SMLAD, {WEFT_U8, WEFT_I8}, .group = 4, .cost = 2},
    {DOT_SMLAD, {WEFT_U8, WEFT_U8}, .group = 4, .cost = 2},
    {.group = 0},
};

static const dot_instruction *dots_of(arm_family family, unsigned abilities)
{
    if (!(abilities & ARM_VECTORS))
        return abilities & ARM_DSP ? dsp_dots : NULL;
    if (family == ARM_CORTEX_M)
        return helium_dots;
    return abilities & ARM_DOT_PRODUCT ? dot_extension_dots : neon_dots;
}

static float_abi choose_abi(weft_context *context, const weft_target *target,
                            const processor_choice *choice)
{
    static const char *const names[] = {"hard", "softfp", "soft"};
    const char *name = target->options[WEFT_TARGET_FLOAT_ABI];
    bool has_float = choice->abilities & ARM_FLOAT;
    if (!name)
        return has_float ? FLOAT_ABI_HARD : FLOAT_ABI_SOFT;
    int abi = 0;
    while (abi < COUNT_OF(names) && strcmp(name, names[abi]) != 0)
        abi++;
    if (abi == COUNT_OF(names))
        weft_fail(context, WEFT_BAD_ARGUMENT, "the float ABI is hard, softfp or soft, not '%s'",
                  name);
    else if (abi != FLOAT_ABI_HARD && target->arm == ARM_AARCH64)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s has only the hard float ABI", target->name);
    else if (abi == FLOAT_ABI_HARD && !has_float)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s has no floating-point unit, so its ABI is soft",
                  choice->cpu);
    return has_float && abi < COUNT_OF(names) ? (float_abi)abi : FLOAT_ABI_SOFT;
}

/* In its normal form, without which LLVM overlooks the float ABI. */
static const char *triple_of(weft_context *context, const processor_choice *choice, float_abi abi)
{
    const char *system = choice->kind->subfamily == ARM_CORTEX_M ? "none-" : "linux-gnu";
    const char *suffix = abi == FLOAT_ABI_HARD ? "eabihf" : "eabi";
    return weft_format(context, "%s-unknown-%s%s", choice->kind->architecture, system,
                       choice->kind->subfamily == ARM_AARCH64 ? "" : suffix);
}

static void state_abilities(weft_target *target, unsigned abilities)
{
    bool has_vectors = abilities & ARM_VECTORS;
    bool has_helium = has_vectors && target->arm == ARM_CORTEX_M;
    target->vector_bytes = has_vectors ? 16 : 0;
    target->vector_registers = target->arm == ARM_AARCH64   ? 32
                               : has_vectors && !has_helium ? 16
                                                            : 8;
    target->packed_bytes = !has_vectors && abilities & ARM_DSP ? 4 : 0;
    target->min_masked_lane_bytes = has_helium;
    target->has_helium = has_helium;
    target->dots = dots_of(target->arm, abilities);
    target->multiplies_fractions = has_vectors;
    target->prefers_interleaved_loads = has_vectors;
    target->converts_halves = abilities & ARM_HALVES;
    target->min_max_keep_nan = has_vectors && !has_helium;
}

static void configure_arm(weft_context *context, weft_target *target)
{
    processor_table table = {target->arm, processors,         COUNT_OF(processors),
                             features,    COUNT_OF(features), 0};
    processor_choice choice;
    if (!choose_processor(context, target, &table, target->llvm.cpu, &choice))
        return;
    float_abi abi = choose_abi(context, target, &choice);
    if (abi == FLOAT_ABI_SOFT) {
        choice.abilities &= ARM_DSP;
        choice.features = add_features(context, choice.features, "+soft-float,-fpregs");
    }
    /* LLVM may put a pool of literals inside a block of predicated instructions, and then crashes.
     * Execute-only code has no pools: its literals lie with the other constants. */
    if (target->arm == ARM_CORTEX_M && choice.abilities & ARM_VECTORS)
        choice.features = add_features(context, choice.features, "+execute-only");
    target->llvm.triple = triple_of(context, &choice, abi);
    target->llvm.cpu = choice.cpu;
    target->llvm.features = choice.features;
    target->toolchain =
        arm_toolchain(context, &(arm_choice){choice.cpu, choice.kind, choice.abilities, abi},
                      target->options[WEFT_TARGET_RUNNER]);
    state_abilities(target, choice.abilities);
}

#define ARM_LINUX(family, bytes)                                                                   \
    APPLICATION_CORE, .runner = RUNNER_CHILD, .configure = configure_arm, .arm = (family),         \
        .llvm.cpu = "generic", .pointer_bytes = (bytes)

/* No caches to speak of, and flash and stack that are counted in kilobytes. */
#define CORTEX_M(processor)                                                                        \
    .runner = RUNNER_CHILD, .configure = configure_arm, .arm = ARM_CORTEX_M,                       \
    .llvm.cpu = (processor), .is_bare_metal = true, .is_single_issue = true, .pointer_bytes = 4,   \
    .buffer_alignment = 8, .core_cache_bytes = 32 * KIB, .shared_cache_bytes = 1024 * KIB,         \
    .stack_bytes = 2 * KIB, .code_budget = 600

static const weft_target rows[] = {
    {
        ARM_LINUX(ARM_AARCH64, 8),
        .name = "aarch64",
        .description = "64-bit Arm with NEON, under Linux or Android",
    },
    {
        ARM_LINUX(ARM_V7, 4),
        .name = "armv7",
        .description = "32-bit Arm with NEON, under Linux; Android needs --float-abi softfp",
    },
    {
        CORTEX_M("cortex-m4"),
        .name = "cortex-m4",
        .description = "Cortex-M4 with its DSP instructions, on bare metal",
    },
    {
        CORTEX_M("cortex-m55"),
        .name = "cortex-m55",
        .description = "Cortex-M55 with Helium, on bare metal",
    },
    {
        CORTEX_M("cortex-m4"),
        .name = "cortex-m4+cmsis-nn",
        .description = "Cortex-M4, with calls into CMSIS-NN",
        .vendor = &cmsis_nn,
    },
    {
        CORTEX_M("cortex-m55"),
        .name = "cortex-m55+cmsis-nn",
        .description = "Cortex-M55, with calls into CMSIS-NN",
        .vendor = &cmsis_nn,
    },
};

const target_family arm_targets = {rows, COUNT_OF(rows)};
