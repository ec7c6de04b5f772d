/* The Arm targets. A row of the table names a subfamily; its processor, features and float ABI then
 * settle what LLVM is told, what the schedules may count on, and how the code is run here. */
#ifndef WEFT_TARGETS_ARM_H
#define WEFT_TARGETS_ARM_H

#include "targets/processors.h"

/* What a processor has. */
enum {
    ARM_FLOAT = 1 << 0,
    ARM_VECTORS = 1 << 1,
    ARM_FLOAT_VECTORS = 1 << 2,
    ARM_HALVES = 1 << 3,
    ARM_DSP = 1 << 4,
    ARM_DOT_PRODUCT = 1 << 5,
};

typedef enum float_abi {
    FLOAT_ABI_HARD,
    FLOAT_ABI_SOFTFP,
    FLOAT_ABI_SOFT,
} float_abi;

typedef struct arm_choice {
    const char *cpu;
    const processor_kind *kind;
    unsigned abilities;
    float_abi abi;
} arm_choice;

const toolchain *arm_toolchain(weft_context *context, const arm_choice *choice, bool has_runner);

#endif
