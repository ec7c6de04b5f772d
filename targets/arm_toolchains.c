/* How Arm code is built and run on this machine: Debian's cross compilers, and QEMU. */
#include "targets/arm.h"

#include <string.h>

#define MIB ((int64_t)1 << 20)

enum {
    /* Of a board's RAM, for the driver's own stack and streams. */
    DRIVER_BYTES = 256 << 10,
    FAULT_STATUS = 99,
    /* QEMU then gives each instruction 2^8 ns, which is several ticks of either board's clock. */
    TIME_SHIFT = 8,
};

typedef struct board {
    const char *name; /* QEMU's */
    int64_t flash_start;
    int64_t flash_bytes;
    int64_t ram_start;
    int64_t ram_bytes;
    int clock_megahertz;
} board;

/* Both keep their vectors at 0. The second has little memory there, so its code is in DDR. */
static const board cortex_m4_board = {"mps2-an386", 0x400,    4 * MIB - 0x400,
                                      0x21000000,   16 * MIB, 25};
static const board cortex_m55_board = {"mps3-an547", 0x60000000, 128 * MIB,
                                       0x68000000,   128 * MIB,  32};

static const char *const *keep_words(weft_context *context, const char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return (const char *const *)arena_copy(context, (const void *)words,
                                           (count + 1) * sizeof *words);
}

static const char *define_symbol(weft_context *context, const char *name, int64_t value)
{
    return weft_format(context, "-Wl,--defsym=weft_%s=0x%llx", name, (unsigned long long)value);
}

static const char *const *bare_metal_flags(weft_context *context, const arm_choice *choice,
                                           const board *machine)
{
    static const char *const abis[] = {"-mfloat-abi=hard", "-mfloat-abi=softfp",
                                       "-mfloat-abi=soft"};
    /* Older compilers know no other core with Helium. */
    const char *cpu = choice->kind->abilities & ARM_VECTORS ? "cortex-m55" : choice->cpu;
    return keep_words(context, WORDS("-O2", "-mthumb", weft_format(context, "-mcpu=%s", cpu),
                                     abis[choice->abi], "--specs=rdimon.specs", "-nostartfiles",
                                     weft_format(context, "-DWEFT_FAULT_STATUS=%d", FAULT_STATUS),
                                     "-Wl,--gc-sections,-z,noexecstack",
                                     define_symbol(context, "flash_start", machine->flash_start),
                                     define_symbol(context, "flash_bytes", machine->flash_bytes),
                                     define_symbol(context, "ram_start", machine->ram_start),
                                     define_symbol(context, "ram_bytes", machine->ram_bytes)));
}

/* The clock is SysTick. On a user's board it ticks once a cycle. */
static toolchain bare_metal_toolchain(weft_context *context, const arm_choice *choice,
                                      bool has_runner)
{
    bool needs_later_core =
        strstr(choice->kind->architecture, "v8") || strcmp(choice->cpu, "cortex-m7") == 0;
    const board *machine = needs_later_core ? &cortex_m55_board : &cortex_m4_board;
    return (toolchain){
        .compiler = {"arm-none-eabi-gcc", "gcc-arm-none-eabi, with libnewlib-arm-none-eabi"},
        .flags = bare_metal_flags(context, choice, machine),
        .libraries = keep_words(context, WORDS("-lm")),
        .support = keep_words(context, WORDS("driver_cortex_m.c", "driver_cortex_m.ld")),
        .emulator = {"qemu-system-arm", "qemu-system-arm"},
        .emulator_flags = keep_words(
            context, WORDS("-M", machine->name, "-display", "none", "-monitor", "none", "-serial",
                           "none", "-semihosting-config", "enable=on,target=native", "-icount",
                           weft_format(context, "shift=%d,sleep=off", TIME_SHIFT), "-kernel")),
        .unit = has_runner ? IN_CYCLES : IN_INSTRUCTIONS,
        .ticks_per_unit = has_runner ? 1 : (machine->clock_megahertz << TIME_SHIFT) / 1000.0,
        .flash_bytes = machine->flash_bytes - DRIVER_BYTES,
        .ram_bytes = machine->ram_bytes - DRIVER_BYTES,
        .fault_status = FAULT_STATUS,
    };
}

static tool linux_compiler(const arm_choice *choice)
{
    if (choice->kind->subfamily == ARM_AARCH64)
        return (tool){"aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu, with libc6-dev-arm64-cross"};
    if (choice->abi == FLOAT_ABI_HARD)
        return (tool){"arm-linux-gnueabihf-gcc",
                      "gcc-arm-linux-gnueabihf, with libc6-dev-armhf-cross"};
    return (tool){"arm-linux-gnueabi-gcc", "gcc-arm-linux-gnueabi, with libc6-dev-armel-cross"};
}

static bool runs_natively(arm_family family)
{
#if defined(__aarch64__)
    return family == ARM_AARCH64;
#elif defined(__arm__)
    return family == ARM_V7;
#else
    return family == NOT_ARM;
#endif
}

static toolchain linux_toolchain(weft_context *context, const arm_choice *choice, bool is_emulated)
{
    toolchain tools = {
        .compiler = linux_compiler(choice),
        .flags = keep_words(
            context, WORDS("-O2", "-static", is_emulated ? "-DWEFT_COUNTS_INSTRUCTIONS" : NULL)),
        .libraries = keep_words(context, WORDS("-lm", "-pthread")),
        .support = keep_words(context, WORDS("driver_hosted.c")),
    };
    if (is_emulated) {
        bool is_wide = choice->kind->subfamily == ARM_AARCH64;
        tools.emulator = (tool){is_wide ? "qemu-aarch64" : "qemu-arm", "qemu-user"};
        tools.emulator_flags = keep_words(context, WORDS("-cpu", "max"));
        tools.emulator_plugin = "qemu_counter.c";
        tools.unit = IN_INSTRUCTIONS;
        tools.ticks_per_unit = 1;
    }
    return tools;
}

const toolchain *arm_toolchain(weft_context *context, const arm_choice *choice, bool has_runner)
{
    arm_family family = choice->kind->subfamily;
    toolchain tools = family == ARM_CORTEX_M
                          ? bare_metal_toolchain(context, choice, has_runner)
                          : linux_toolchain(context, choice, !has_runner && !runs_natively(family));
    return arena_copy(context, &tools, sizeof tools);
}
