/* The families of targets. Each has a file with its rows, and targets.c lists the families. */
#ifndef WEFT_TARGETS_FAMILIES_H
#define WEFT_TARGETS_FAMILIES_H

#include "targets/target.h"

typedef struct target_family {
    const weft_target *rows;
    int count;
} target_family;

extern const target_family x86_targets;
extern const target_family arm_targets;
extern const target_family opencl_targets;
extern const target_family portable_c_targets;

/* The row for this machine's own processor. */
weft_target host_row(weft_context *context);

#define KIB ((int64_t)1024)

/* A processor under an operating system, with caches of the usual sizes. */
#define APPLICATION_CORE                                                                           \
    .buffer_alignment = 64, .has_threads = true, .has_large_caches = true,                         \
    .is_out_of_order = true, .core_cache_bytes = 512 * KIB, .shared_cache_bytes = 16 * KIB * KIB,  \
    .stack_bytes = 64 * KIB, .code_budget = 4000

#endif
