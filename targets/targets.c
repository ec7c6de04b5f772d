/* The table of targets. */
#include "targets/arm.h"
#include "targets/vendors/vendor.h"

#include <string.h>

#define KIB ((int64_t)1024)

/* A processor under an operating system, with caches of the usual sizes. */
#define APPLICATION_CORE                                                                           \
    .buffer_alignment = 64, .has_threads = true, .has_large_caches = true,                         \
    .is_out_of_order = true, .core_cache_bytes = 512 * KIB, .shared_cache_bytes = 16 * KIB * KIB,  \
    .stack_bytes = 64 * KIB, .code_budget = 4000

#define X86_64(level)                                                                              \
    APPLICATION_CORE, .name = "x86-64-v" #level, .x86_level = (level), .pointer_bytes = 8,         \
        .llvm = {"x86_64-unknown-linux-gnu", "x86-64-v" #level, ""},                               \
        .has_nontemporal_stores = true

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

#define ARM_LINUX(family, bytes)                                                                   \
    APPLICATION_CORE, .runner = RUNNER_CHILD, .arm = (family), .llvm.cpu = "generic",              \
                                                               .pointer_bytes = (bytes)

/* No caches to speak of, and flash and stack that are counted in kilobytes. */
#define CORTEX_M(processor)                                                                        \
    .runner = RUNNER_CHILD, .arm = ARM_CORTEX_M, .llvm.cpu = (processor), .is_bare_metal = true,   \
    .is_single_issue = true, .pointer_bytes = 4, .buffer_alignment = 8,                            \
    .core_cache_bytes = 32 * KIB, .shared_cache_bytes = 1024 * KIB, .stack_bytes = 2 * KIB,        \
    .code_budget = 600

static const weft_target targets[] = {
    {
        X86_64(2),
        .description = "x86-64 with SSE4.2",
        .vector_bytes = 16,
        .vector_registers = 16,
    },
    {
        X86_64(3),
        .description = "x86-64 with AVX2 and FMA",
        .vector_bytes = 32,
        .vector_registers = 16,
        .min_masked_lane_bytes = 4,
        .converts_halves = true,
    },
    {
        X86_64(4),
        .description = "x86-64 with AVX-512",
        .vector_bytes = 64,
        .vector_registers = 32,
        .min_masked_lane_bytes = 1,
        .converts_halves = true,
    },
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
                   .lacks_float64 = true},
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
                   .lacks_float64 = true},
    },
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

int host_x86_level(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("x86-64-v4"))
        return 4;
    if (__builtin_cpu_supports("x86-64-v3"))
        return 3;
    return __builtin_cpu_supports("x86-64-v2") ? 2 : 1;
#else
    return 0;
#endif
}

static const weft_target *row_named(const char *name)
{
    for (int i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    return NULL;
}

/* This machine's own processor, with the figures of the nearest row. */
static const weft_target *host_target(weft_context *context)
{
    int level = host_x86_level();
    const char *nearest = weft_format(context, "x86-64-v%d", level > 2 ? level : 2);
    weft_target *host = arena_copy(context, row_named(nearest), sizeof *host);
    host->name = "host";
    host->description = weft_format(context, "this machine: %s", host->description);
    host->llvm.cpu = NULL;
    host->x86_level = level;
    return host;
}

const char *weft_target_name_at(int index)
{
    if (index == 0)
        return "host";
    return index > 0 && index <= COUNT_OF(targets) ? targets[index - 1].name : NULL;
}

const weft_target *weft_find_target(weft_context *context, const char *name)
{
    if (!name)
        weft_fail(context, WEFT_BAD_ARGUMENT, "weft_find_target: the name is NULL");
    if (!name || context_failed(context))
        return NULL;
    const weft_target *found = strcmp(name, "host") == 0 ? host_target(context) : row_named(name);
    if (found && found->arm) {
        weft_target *complete = arena_copy(context, found, sizeof *found);
        configure_arm(context, complete);
        return complete;
    }
    if (found)
        return found;
    const char *names = "host";
    for (int i = 0; i < COUNT_OF(targets); i++)
        names = weft_format(context, "%s, %s", names, targets[i].name);
    weft_fail(context, WEFT_BAD_ARGUMENT, "there is no target '%s'; the targets are %s", name,
              names);
    return NULL;
}

const char *weft_target_name(const weft_target *target)
{
    return target ? target->name : NULL;
}

const char *weft_target_description(const weft_target *target)
{
    return target ? target->description : NULL;
}
