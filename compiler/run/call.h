/* Calling a program: in this process through a JIT, or in a child that may be an emulator. */
#ifndef WEFT_COMPILER_RUN_CALL_H
#define WEFT_COMPILER_RUN_CALL_H

#include "compiler/program.h"

/* A program bound to its arrays and a workspace, so that running it costs nothing else. */
typedef struct program_call {
    weft_program *program;
    weft_array *const *inputs;
    weft_array *const *outputs;
    weft_array *state;    /* the caller's, or NULL: then the runner starts from a reset one */
    const int64_t *sizes; /* of the graph */
    int64_t workspace_bytes;
    /* A run calls the entry this often. The data of each array then goes on past its end, with as
     * many entries of its size. */
    int64_t entry_count;
    int64_t finished_count; /* in the last run */
    void *bound;            /* the runner's */
} program_call;

program_call *call_prepare(weft_program *program, weft_array *const *inputs,
                           weft_array *const *outputs, weft_array *state);
/* The data of one entry, in an array of a call. */
void *entry_data(const weft_array *array, int64_t entry);
/* Resets the runner's own state. It is only for a program that does not measure itself. */
void call_reset(program_call *call);
weft_status call_run(program_call *call);
/* Runs one step. Running each in order is a whole run, without the checks of the sizes. It is only
 * for a program that does not measure itself. */
weft_status call_run_step(program_call *call, int index);
/* Whether the program runs outside this process, and so has to be timed by call_measure. */
bool call_measures_itself(const program_call *call);
/* Sets elapsed[parts] to what `runs` runs take after a first: in seconds, or in the instructions or
 * cycles that the toolchain counts. `parts` is 1 for the whole, or else the number of steps. */
weft_status call_measure(program_call *call, int64_t runs, int parts, double *elapsed);
void call_free(program_call *call);

/* timing.c */

double seconds_now(void);
/* Whether it is measured by a count, which is the same each time, and not by a clock. */
bool call_is_counted(const program_call *call);
/* What that many runs take, in seconds or as a count: as a whole, and in each of the steps. */
double call_time(program_call *call, int64_t runs);
void call_time_steps(program_call *call, int64_t runs, int count, double *elapsed);

enum {
    EVERY_STEP = -1
};

/* What a target's `runner` stands for. Errors go to the context. */
typedef struct runner {
    /* Why this machine cannot run the target's code, or NULL. */
    const char *(*obstacle)(weft_context *context, const weft_target *target);
    /* Sets program->loaded, once, and frees it. */
    void (*load)(weft_program *program);
    void (*unload)(weft_program *program);
    /* Sets call->bound, and frees it. `unbind` is called whenever that is not NULL. */
    void (*bind)(program_call *call);
    void (*unbind)(program_call *call);
    /* Runs the entry for EVERY_STEP, or else one step, and gives the generated code's status. */
    int (*run)(program_call *call, int step_index);
    void (*reset)(program_call *call);
    /* As call_measure; NULL if the code runs in this process. */
    void (*measure)(program_call *call, int64_t runs, int parts, double *elapsed);
} runner;

extern const runner jit_runner;
extern const runner child_runner;

#endif
