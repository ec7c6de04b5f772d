/* The targets whose code is portable C, with or without calls into a vendor's library. */
#include "targets/families.h"
#include "targets/vendors/vendor.h"

static const toolchain host_c_toolchain = {
    .compiler = {"cc", "gcc"},
    .flags = WORDS("-std=c99", "-O2"),
    .libraries = WORDS("-lm"),
    .support = WORDS("driver_hosted.c"),
};

/* C for a machine that may be small: indices are 32 bits wherever they fit, and stacks shallow. */
#define PORTABLE_C                                                                                 \
    .back_end = BACK_END_C, .runner = RUNNER_CHILD, .toolchain = &host_c_toolchain,                \
    .keeps_vector_loops = true, .pointer_bytes = 4, .buffer_alignment = 16,                        \
    .core_cache_bytes = 32 * KIB, .shared_cache_bytes = 1024 * KIB, .stack_bytes = 4 * KIB,        \
    .code_budget = 1000

static const weft_target rows[] = {
    {
        PORTABLE_C,
        .name = "c",
        .description = "portable C99, for any compiler",
    },
    {
        PORTABLE_C,
        .name = "hifi4",
        .description = "C99 for the HiFi 4 DSP, with calls into nnlib",
        .vendor = &nnlib_for_hifi4,
    },
    {
        PORTABLE_C,
        .name = "hifi5",
        .description = "C99 for the HiFi 5 DSP, with calls into nnlib",
        .vendor = &nnlib_for_hifi5,
    },
};

const target_family portable_c_targets = {rows, COUNT_OF(rows)};
