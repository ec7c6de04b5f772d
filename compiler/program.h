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
    /* The latest object to ship, and the model's name in it. */
    const struct machine_code *object;
    const char *object_name;
};

/* Whether the program exists, and its context holds no error. */
bool is_usable(const weft_program *program);

/* The object for a model of that name, which is made only once. With NULL, any name will do. */
const struct machine_code *program_object(weft_program *program, const char *name);

#endif
