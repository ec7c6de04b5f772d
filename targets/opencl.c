/* The OpenCL targets. */
#include "targets/families.h"

static const toolchain opencl_toolchain = {
    .compiler = {"cc", "gcc"},
    .header = {"/usr/include/CL/cl.h", "ocl-icd-opencl-dev"},
    .flags = WORDS("-std=c99", "-O1", "-pthread", "-DWEFT_RT1_TIMES_KERNELS"),
    .libraries = WORDS("-lOpenCL", "-lm"),
    .support = WORDS("driver_hosted.c"),
};

/* A work-item moves 16 bytes at a time, and its private memory should stay in registers. */
#define OPENCL_DEVICE                                                                              \
    .back_end = BACK_END_OPENCL, .runner = RUNNER_CHILD, .toolchain = &opencl_toolchain,           \
    .pointer_bytes = 8, .buffer_alignment = 128, .vector_bytes = 16, .vector_registers = 12,       \
    .min_masked_lane_bytes = 1, .converts_halves = true, .core_cache_bytes = 256 * KIB,            \
    .shared_cache_bytes = 1024 * KIB, .stack_bytes = 2 * KIB, .code_budget = 600

static const weft_target rows[] = {
    {
        OPENCL_DEVICE,
        .name = "opencl",
        .description = "OpenCL 1.2 with no extension, for any device",
        .device = {.group_items = 256,
                   .resident_items = 32768,
                   .kernel_arguments = 128,
                   .local_bytes = 16 * KIB},
    },
    {
        OPENCL_DEVICE,
        .name = "adreno",
        .description = "Qualcomm's Adreno GPUs, through OpenCL with textures",
        .device = {.group_items = 256,
                   .resident_items = 8192,
                   .texture_side = 16384,
                   .kernel_arguments = 128,
                   .local_bytes = 16 * KIB,
                   .lacks_float64 = true,
                   .computes_halves = true},
    },
    {
        OPENCL_DEVICE,
        .name = "intel-gpu",
        .description = "Intel's GPUs, through OpenCL with sub-groups",
        .device = {.group_items = 256,
                   .resident_items = 32768,
                   .sub_group_items = 16,
                   .kernel_arguments = 128,
                   .local_bytes = 32 * KIB,
                   .lacks_float64 = true,
                   .computes_halves = true,
                   .stages_operands = true},
    },
};

const target_family opencl_targets = {rows, COUNT_OF(rows)};
