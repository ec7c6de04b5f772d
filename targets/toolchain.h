/* How this machine builds and starts a target's shipped files, for weft_run and weft_time. */
#ifndef WEFT_TARGETS_TOOLCHAIN_H
#define WEFT_TARGETS_TOOLCHAIN_H

#include <stdbool.h>
#include <stdint.h>

/* A list of words that ends with NULL. A NULL list is empty. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, 0})

typedef struct tool {
    const char *program;
    const char *package; /* Debian's */
} tool;

/* What the clock of a test program measures. */
typedef enum clock_unit {
    IN_NANOSECONDS,
    IN_INSTRUCTIONS,
    IN_CYCLES,
} clock_unit;

typedef struct toolchain {
    tool compiler;
    tool header;                  /* the path of one that the compiler needs, or NULL */
    const char *const *flags;     /* before the sources */
    const char *const *libraries; /* after them */
    /* Files of runtime/ to build with the driver. A .c is compiled, and a .ld is the linker script.
     * One of them defines the functions of runtime/drivers/driver.h that depend on the machine. */
    const char *const *support;
    tool emulator;                     /* with no program, the result starts by itself */
    const char *const *emulator_flags; /* the program's path comes after them */
    const char *emulator_plugin; /* a file of runtime/ that the emulator needs to count, or NULL */
    clock_unit unit;
    double ticks_per_unit; /* of a clock that counts instructions or cycles */
    int64_t flash_bytes;   /* of the emulated board, for constants; 0 if not limited */
    int64_t ram_bytes;     /* of the emulated board, for tensors and workspace; 0 if not limited */
    int fault_status;      /* the exit status of its start-up code after a fault, or 0 */
} toolchain;

#endif
