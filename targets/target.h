/* A machine as data. Schedules and passes ask what it can do, never what it is called. */
#ifndef WEFT_TARGETS_TARGET_H
#define WEFT_TARGETS_TARGET_H

#include "ir/context.h"

#include <weft/target.h>

struct weft_target {
    const char *name;
    const char *description;
    struct {
        const char *triple;
        const char *cpu; /* NULL for this machine's own, with its features */
        const char *features;
    } llvm;

    int vector_bytes; /* 0 without vectors */
    int vector_registers;
    int min_masked_lane_bytes; /* the narrowest lane that a load or store can mask; 0 if none can */
    bool converts_halves;      /* between float16 and float32, in one instruction */
    bool has_threads;
    bool has_nontemporal_stores;

    int64_t core_cache_bytes;   /* what one core can count on keeping near */
    int64_t shared_cache_bytes; /* past this, data comes from memory */
    int64_t stack_bytes;        /* the most that a kernel's tiles and local stages may take */
    int code_budget;            /* expression nodes that partitioning may grow one step to */
};

#endif
