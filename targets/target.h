/* A machine as data. Schedules and passes ask what it can do, never what it is called. */
#ifndef WEFT_TARGETS_TARGET_H
#define WEFT_TARGETS_TARGET_H

#include "ir/support/context.h"
#include "targets/dots.h"
#include "targets/toolchain.h"

#include <weft/target.h>

/* What translates a target's code, and what runs it. */
typedef enum back_end_kind {
    BACK_END_LLVM,
    BACK_END_C,
    BACK_END_OPENCL,
} back_end_kind;

typedef enum runner_kind {
    RUNNER_JIT,
    RUNNER_CHILD,
} runner_kind;

typedef enum arm_family {
    NOT_ARM,
    ARM_AARCH64,
    ARM_V7,
    ARM_CORTEX_M,
} arm_family;

enum {
    CACHE_LINE_BYTES = 64,
    TARGET_OPTION_COUNT = WEFT_TARGET_TEXTURE_SIDE + 1,
};

/* What a GPU, or whatever else runs OpenCL, can be counted on to have. */
typedef struct device_limits {
    int group_items;     /* in one work-group; 0 for a target that is no device */
    int resident_items;  /* that keep all of it busy */
    int sub_group_items; /* that can exchange values without memory, if the driver allows; or 0 */
    int texture_side;    /* in texels; 0 without textures */
    int kernel_arguments;
    int64_t local_bytes;
    bool lacks_float64;
    bool computes_halves; /* it has float16 arithmetic, if the driver allows */
    /* Local memory is much nearer than any cache, so a product's operands go through it. */
    bool stages_operands;
} device_limits;

struct weft_target {
    const char *name;
    const char *description;
    back_end_kind back_end;
    runner_kind runner;
    const toolchain *toolchain;               /* for a runner that starts a child process */
    const struct vendor *vendor;              /* the library whose kernels it calls, or NULL */
    const char *options[TARGET_OPTION_COUNT]; /* from weft_target_with, or NULL */
    struct {
        const char *triple;
        const char *cpu; /* NULL for this machine's own, with its features */
        const char *features;
    } llvm;
    /* Completes a row from its options, where it has a choice of processor; otherwise NULL. */
    void (*configure)(weft_context *context, weft_target *target);
    arm_family arm;
    unsigned x86_abilities; /* that a machine needs to run its code, as targets/x86.c counts them */
    device_limits device;

    int pointer_bytes;
    int buffer_alignment; /* of constants, and of each buffer in the workspace */
    int vector_bytes;     /* 0 without vectors */
    int vector_registers;
    int packed_bytes;          /* without vectors: how many bytes a word compares at once, or 0 */
    int min_masked_lane_bytes; /* the narrowest lane that a load or store can mask; 0 if none can */
    bool converts_halves;      /* between float16 and float32, in one instruction */
    bool scales_floats;        /* a whole vector by powers of two, in one instruction */
    bool min_max_keep_nan;     /* its instructions for them give NaN if either operand is */
    bool has_helium; /* Arm's vector extension for microcontrollers, which has its own intrinsics */
    const dot_instruction *dots; /* the table of its dot products, or NULL */
    /* One instruction multiplies vectors of 31-bit fractions, and rounds. */
    bool multiplies_fractions;
    /* A short stride is best read as one load of all the interleaved vectors, and a shuffle. */
    bool prefers_interleaved_loads;
    bool keeps_vector_loops; /* its language has no vectors, so a vector loop stays a loop */
    bool is_bare_metal;      /* its code is linked at a fixed address, and flash is scarce */
    bool has_threads;
    bool has_large_caches; /* with slow memory behind them, so prefetches and extra stages pay */
    bool is_out_of_order;  /* it overlaps instructions that do not depend on each other */
    bool is_single_issue;  /* a load takes time from the arithmetic, and does not overlap it */
    bool has_nontemporal_stores;
    /* Some of its processors follow a stream of plain loads or prefetches, but no masked loads. */
    bool prefetcher_ignores_masked_loads;

    int64_t core_cache_bytes;   /* what one core can count on keeping near */
    int64_t shared_cache_bytes; /* past this, data comes from memory */
    int64_t stack_bytes;        /* the most that a kernel's tiles and local stages may take */
    int code_budget;            /* expression nodes that partitioning may grow one step to */
};

static inline bool is_device(const weft_target *target)
{
    return target->device.group_items > 0;
}

/* Whether the entry calls <name>_before_kernel and <name>_after_kernel around each of its steps. */
static inline bool calls_hooks(const weft_target *target)
{
    const char *answer = target->options[WEFT_TARGET_KERNEL_HOOKS];
    return answer && *answer == 'y';
}

/* Whether a load or a store of such elements can leave lanes out. */
static inline bool can_mask(const weft_target *target, int64_t element_bytes)
{
    return target->min_masked_lane_bytes && element_bytes >= target->min_masked_lane_bytes;
}

/* Whether masks have registers of their own. Where they are vectors instead, a masked store takes
 * longer than a few narrow ones. */
static inline bool masks_cheaply(const weft_target *target)
{
    return target->min_masked_lane_bytes == 1;
}

/* The highest level of the x86-64 psABI that this machine has, or 0 if it is no such machine. */
int host_x86_level(void);
/* Why this machine cannot run the code of an x86 target, or NULL. */
const char *x86_obstacle(weft_context *context, const weft_target *target);

#endif
