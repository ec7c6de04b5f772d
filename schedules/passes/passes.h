/* The passes between a step's loops as scheduled and the code that a back end translates, in the
 * order in which they run. */
#ifndef WEFT_SCHEDULES_PASSES_H
#define WEFT_SCHEDULES_PASSES_H

#include "ir/loops/statement.h"
#include "targets/target.h"

/* Simplifies each expression with what the branches around it say. Loops of one trip or none go. */
statement *simplify_statement(statement *code, const weft_target *target);
/* The same, where each key of `facts` is known to be its value. Clears `facts`. */
statement *simplify_assuming(statement *code, pointer_map *facts);
/* Splits loops into borders and an interior that needs no guards. */
statement *partition_loops(statement *code, const weft_target *target);
statement *unroll_loops(statement *code, const weft_target *target);
/* Turns each vector loop into statements on vectors, and its guards into masks. Such a loop has a
 * constant range, and holds only blocks, branches, stores and prefetches. */
statement *vectorize_loops(statement *code, const weft_target *target);
/* Rewrites what the target has no instruction for. No exp, log, tanh, erf, pow or saturating cast
 * is left, and float16 is only loaded, stored, selected and converted. */
statement *legalize(statement *code, const weft_target *target);
/* On a device, leaves what is outside every loop of items to the first item, and puts a barrier
 * after each piece of code that uses memory through which the items hand values on. */
statement *synchronize_items(statement *code, const weft_target *target);

/* Makes a kernel of `code`, and one more of each parallel loop in it. Gives the call. */
statement *outline_kernels(module *home, const char *name, statement *code);

#endif
