/* Excerpts: some parts of a schedule, compiled and run on the values that the other parts would
 * have handed them. Those values are recorded once, for each part of the best schedule. */
#ifndef WEFT_COMPILER_TUNE_EXCERPT_H
#define WEFT_COMPILER_TUNE_EXCERPT_H

#include "compiler/run/call.h"
#include "compiler/tune/parts.h"

/* The arrays that the search runs on. */
typedef struct workbench {
    const weft_graph *graph;
    const int64_t *sizes;
    weft_array *const *inputs;
    weft_array *const *outputs;
    weft_array **expected;
    struct record *records; /* of the parts of the best schedule; they outlive scratch memory */
    /* From the name of a tensor that those parts hand over, to its recorded array. */
    pointer_map *values;
} workbench;

/* The context frees it, so it is made in scratch memory. */
typedef struct excerpt {
    weft_program program;
    uint64_t fingerprint;
    pointer_list inputs; /* arrays: the graph's, then the further ones */
    pointer_list outputs;
    pointer_list handed_over; /* the names of the tensors in the further outputs */
    pointer_list producers;   /* and their parts */
    bool *is_written;         /* for each of the graph's outputs */
    program_call *call;       /* once it has run */
} excerpt;

/* excerpt.c */

/* Lowers those parts. NULL after an error, or if they read a value that was not recorded. */
excerpt *make_excerpt(const workbench *bench, const divided_schedule *whole,
                      const pointer_list *parts);
/* The same, but what the parts hand each other goes through outputs too. */
excerpt *make_open_excerpt(const workbench *bench, const divided_schedule *whole,
                           const pointer_list *parts);
/* Makes its machine code, and runs it once. False after an error. */
bool run_excerpt(excerpt *self);
/* Fails with WEFT_BAD_DATA unless that run gave the expected and the recorded values. */
void compare_excerpt(const workbench *bench, const excerpt *self);
/* Fills an output, so that an element that is never written cannot pass on an earlier run's. */
void spoil(weft_array *array);

/* records.c */

/* Records each part that is new, and forgets those that are gone. `bench->values` then lasts as
 * long as the present scratch memory. */
void record_parts(workbench *bench, const divided_schedule *best);
/* What a run of a recorded part takes, in seconds or in instructions. */
double recorded_cost(const workbench *bench, const part *subject);
void forget_records(workbench *bench);

#endif
