/* Arm's processors and features. LLVM aborts or prints at a name that it does not know, and its C
 * API lists none, so the names that weft accepts are here. */
#include "targets/arm.h"

#include <string.h>

#define NEON (ARM_FLOAT | ARM_VECTORS | ARM_FLOAT_VECTORS)

static const arm_processors processors[] = {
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
    {ARM_CORTEX_M, 0, "thumbv6m", "+strict-align", "cortex-m0 cortex-m0plus "},
    {ARM_CORTEX_M, 0, "thumbv7m", "", "cortex-m3 "},
    {ARM_CORTEX_M, 0, "thumbv8m.base", "+strict-align", "cortex-m23 "},
    {ARM_CORTEX_M, ARM_FLOAT | ARM_HALVES | ARM_DSP, "thumbv7em", "", "cortex-m4 cortex-m7 "},
    {ARM_CORTEX_M, ARM_FLOAT | ARM_HALVES | ARM_DSP, "thumbv8m.main", "",
     "cortex-m33 cortex-m35p "},
    {ARM_CORTEX_M, NEON | ARM_HALVES | ARM_DSP, "thumbv8.1m.main", "",
     "cortex-m52 cortex-m55 cortex-m85 "},
};

static const struct feature {
    const char *name;
    arm_family family;
    unsigned gives; /* with a plus */
    unsigned takes; /* with a minus */
    unsigned needs; /* of the processor, for a plus */
} features[] = {
    {"dotprod", ARM_AARCH64, .gives = ARM_DOT_PRODUCT, .takes = ARM_DOT_PRODUCT},
    {"i8mm", .family = ARM_AARCH64},
    {"fullfp16", .family = ARM_AARCH64},
    {"rdm", .family = ARM_AARCH64},
    {"sve", .family = ARM_AARCH64},
    {"sve2", .family = ARM_AARCH64},
    {"reserve-x18", .family = ARM_AARCH64},
    {"strict-align", .family = ARM_AARCH64},
    {"neon", ARM_V7, .takes = ARM_VECTORS | ARM_FLOAT_VECTORS},
    {"fp16", ARM_V7, .gives = ARM_HALVES, .takes = ARM_HALVES},
    {"vfp4", ARM_V7, .gives = ARM_HALVES},
    {"hwdiv-arm", .family = ARM_V7},
    {"thumb-mode", .family = ARM_V7},
    {"strict-align", .family = ARM_V7},
    {"mve", ARM_CORTEX_M, .takes = ARM_VECTORS | ARM_FLOAT_VECTORS, .needs = ARM_VECTORS},
    {"mve.fp", ARM_CORTEX_M, .takes = ARM_FLOAT_VECTORS, .needs = ARM_VECTORS},
    {"dsp", ARM_CORTEX_M, .takes = ARM_DSP | ARM_VECTORS | ARM_FLOAT_VECTORS, .needs = ARM_DSP},
    {"fp64", ARM_CORTEX_M, .needs = ARM_FLOAT},
    {"strict-align", .family = ARM_CORTEX_M},
};

static bool has_name(const arm_processors *kind, const char *name)
{
    for (const char *word = kind->names; *word; word += strcspn(word, " ") + 1)
        if (strcspn(word, " ") == strlen(name) && strncmp(word, name, strlen(name)) == 0)
            return true;
    return false;
}

static const arm_processors *find_processor(weft_context *context, const weft_target *target,
                                            const char *name)
{
    const char *known = "";
    for (const arm_processors *kind = processors; kind < processors + COUNT_OF(processors);
         kind++) {
        if (kind->family != target->arm)
            continue;
        if (has_name(kind, name))
            return kind;
        known = weft_format(context, "%s%s", known, kind->names);
    }
    weft_fail(context, WEFT_BAD_ARGUMENT, "%s has no processor '%s'; its processors are %.*s",
              target->name, name, (int)strlen(known) - 1, known);
    return NULL;
}

static void apply_feature(weft_context *context, const weft_target *target, const char *word,
                          arm_choice *choice)
{
    const char *known = "";
    for (const struct feature *row = features; row < features + COUNT_OF(features); row++) {
        if (row->family != target->arm)
            continue;
        known = weft_format(context, "%s %s", known, row->name);
        if ((word[0] != '+' && word[0] != '-') || strcmp(word + 1, row->name) != 0)
            continue;
        if (word[0] == '+' && (row->needs & ~choice->kind->abilities))
            weft_fail(context, WEFT_BAD_ARGUMENT, "no %s has the feature %s", choice->cpu,
                      row->name);
        choice->abilities =
            word[0] == '+' ? choice->abilities | row->gives : choice->abilities & ~row->takes;
        return;
    }
    weft_fail(context, WEFT_BAD_ARGUMENT,
              "'%s' is no feature of %s; give a list with commas, and + or - before each of:%s",
              word, target->name, known);
}

/* Gives the user's list as LLVM takes it, with a comma before each feature. */
static const char *apply_features(weft_context *context, const weft_target *target,
                                  arm_choice *choice)
{
    const char *list = "";
    const char *rest = target->options[WEFT_TARGET_FEATURES];
    while (rest && *(rest += strspn(rest, ", ")) && !context_failed(context)) {
        int length = (int)strcspn(rest, ", ");
        const char *word = weft_format(context, "%.*s", length, rest);
        apply_feature(context, target, word, choice);
        list = weft_format(context, "%s,%s", list, word);
        rest += length;
    }
    return list;
}

static float_abi choose_abi(weft_context *context, const weft_target *target,
                            const arm_choice *choice)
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
static const char *triple_of(weft_context *context, const arm_choice *choice)
{
    const char *system = choice->kind->family == ARM_CORTEX_M ? "none-" : "linux-gnu";
    const char *abi = choice->abi == FLOAT_ABI_HARD ? "eabihf" : "eabi";
    return weft_format(context, "%s-unknown-%s%s", choice->kind->architecture, system,
                       choice->kind->family == ARM_AARCH64 ? "" : abi);
}

static void state_abilities(weft_target *target, unsigned abilities)
{
    bool has_vectors = abilities & ARM_VECTORS;
    bool has_helium = has_vectors && target->arm == ARM_CORTEX_M;
    target->vector_bytes = has_vectors ? 16 : 0;
    target->vector_registers = target->arm == ARM_AARCH64   ? 32
                               : has_vectors && !has_helium ? 16
                                                            : 8;
    target->min_masked_lane_bytes = has_helium;
    target->sums_lanes = has_helium;
    target->converts_halves = abilities & ARM_HALVES;
    target->min_max_keep_nan = has_vectors && !has_helium;
}

void configure_arm(weft_context *context, weft_target *target)
{
    const char *cpu = target->options[WEFT_TARGET_CPU];
    arm_choice choice = {.cpu = cpu ? cpu : target->llvm.cpu};
    choice.kind = find_processor(context, target, choice.cpu);
    if (!choice.kind)
        return;
    choice.abilities = choice.kind->abilities;
    const char *chosen = apply_features(context, target, &choice);
    choice.abi = choose_abi(context, target, &choice);
    if (choice.abi == FLOAT_ABI_SOFT) {
        choice.abilities &= ARM_DSP;
        chosen = weft_format(context, "%s,+soft-float,-fpregs", chosen);
    }
    const char *all = weft_format(context, "%s%s", choice.kind->features, chosen);
    target->llvm.triple = triple_of(context, &choice);
    target->llvm.cpu = choice.cpu;
    target->llvm.features = all + (*all == ',');
    target->toolchain = arm_toolchain(context, &choice, target->options[WEFT_TARGET_RUNNER]);
    state_abilities(target, choice.abilities);
}
