/* The passes between the loops as scheduled and the code that a back end translates. pipeline.c
 * lists them in order. */
#ifndef WEFT_SCHEDULES_PASSES_PASSES_H
#define WEFT_SCHEDULES_PASSES_PASSES_H

#include "ir/loops/module.h"
#include "targets/target.h"

/* Simplifies each expression with what the branches around it say. Loops of one trip or none go. */
statement *simplify_statement(statement *code);
/* The same, where each key of `facts` is known to be its value. Clears `facts`. */
statement *simplify_assuming(statement *code, pointer_map *facts);

/* Roughly the instructions that one node, and some code, will be. */
int instructions_for(const weft_expr *node);
int64_t code_size(const statement *code);

/* Passes over the loops of one step. */

/* Turns a fused loop that divides by run-time extents back into a nest. */
statement *unfuse_loops(statement *code, const weft_target *target);
/* Splits loops into borders and an interior that needs no guards. */
statement *partition_loops(statement *code, const weft_target *target);
/* Turns what is left of a wide concatenation's selects into branches. */
statement *branch_selects(statement *code, const weft_target *target);
/* Has the tail of a run-time extent take one register at a time. */
statement *narrow_tails(statement *code, const weft_target *target);
statement *unroll_loops(statement *code, const weft_target *target);
/* Turns each vector loop and dot product into statements on vectors, and its guards into masks.
 * Such a loop has a constant range, and holds only blocks, branches, stores and prefetches. */
statement *vectorize_loops(statement *code, const weft_target *target);
/* Rewrites what the target has no instruction for. No exp, log, tanh, erf, pow or saturating cast
 * is left, and float16 is only loaded, stored, selected and converted. */
statement *legalize(statement *code, const weft_target *target);
/* On a device, leaves what is outside every loop of items to the first item, and puts a barrier
 * after each piece of code that uses memory through which the items hand values on. */
statement *synchronize_items(statement *code, const weft_target *target);

/* Passes over the whole module. */

/* Makes a kernel of each step's loops, and one more of each parallel loop in them. */
void outline_kernels(module *code, const weft_target *target);
/* Has each element-wise step write over a tensor that dies in it, where it can. */
void work_in_place(module *code, const weft_target *target);
/* Networks repeat their layers, and one function can serve for each repeat. This sets
 * `same_code_as` in each kernel that differs from an earlier one only in its arguments. */
void share_equal_kernels(module *code, const weft_target *target);
/* Sets each workspace buffer's offset, and the module's workspace_bytes. Buffers share space unless
 * some step has both alive. */
void plan_memory(module *code, const weft_target *target);

/* Runs the passes, up to and including the one called `last`, or all if that is NULL. */
void run_passes(module *code, const weft_target *target, const char *last);

#endif
