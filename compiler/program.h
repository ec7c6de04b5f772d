/* The inside of a program, for the parts of compiler/ that run, time, report and write it. */
#ifndef WEFT_COMPILER_PROGRAM_H
#define WEFT_COMPILER_PROGRAM_H

#include "ir/loops/module.h"

#include <weft/program.h>

struct weft_program {
    weft_context *context;
    const weft_target *target;
    module *code;
    void *loaded; /* the runner's, from the first call on */
};

/* Whether the program exists, and its context holds no error. */
bool is_usable(const weft_program *program);

#endif
