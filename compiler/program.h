/* The inside of a program, for the parts of compiler/ that run, time, report and write it. */
#ifndef WEFT_COMPILER_PROGRAM_H
#define WEFT_COMPILER_PROGRAM_H

#include "ir/statement.h"

#include <weft/program.h>

struct weft_program {
    weft_context *context;
    const weft_target *target;
    module *code;
    struct jit *jit; /* made by the first call */
};

/* A relocatable object, which the context owns. It defines
 *   int    <name>_run(inputs..., outputs..., int64_t sizes..., void *workspace)
 *   size_t <name>_workspace_size(int64_t sizes...)
 * and, if a step is parallel, calls weft_rt1_parallel_for. */
weft_status program_object(weft_program *program, const char *name, const void **bytes,
                           size_t *size);

/* A program bound to its arrays and a workspace, so that running it costs nothing else. */
typedef struct program_call program_call;

program_call *call_prepare(weft_program *program, weft_array *const *inputs,
                           weft_array *const *outputs);
weft_status call_run(program_call *call);
/* Runs one step. Running each in order is a whole run, without the checks of the sizes. */
weft_status call_run_step(program_call *call, int index);
void call_free(program_call *call);

#endif
