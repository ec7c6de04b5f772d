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

/* The buffers that the code stores to, but for those on the stack, which no other worker sees. */
pointer_list shared_buffers_stored_in(const statement *code);

/* The simplified condition that `memory` has an element at `index`. */
weft_expr *within_buffer(const buffer *memory, weft_expr *index);

/* A clamp is an index that equals a simpler one away from the borders: a minimum, a maximum, or
 * the remainder of a position that wraps around. Gives that simpler index, and appends the
 * conditions under which it holds. NULL for any other expression. */
weft_expr *inside_clamp(weft_expr *expr, pointer_list *conditions);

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
/* On a device, has straight code load each element once, and neighbours as one vector. */
statement *share_loads(statement *code, const weft_target *target);
/* Turns each vector loop and dot product into statements on vectors, and its guards into masks.
 * Such a loop has a constant range, and holds only blocks, branches, stores and prefetches. */
statement *vectorize_loops(statement *code, const weft_target *target);
/* Has a maximum or a minimum of floats start at its first term, where that is in straight code. */
statement *skip_first_merges(statement *code, const weft_target *target);
/* Rewrites what the target has no instruction for. No exp, log, tanh, erf, pow or saturating cast
 * is left. float16 is only loaded, stored, selected and converted, unless the target computes in
 * it. */
statement *legalize(statement *code, const weft_target *target);
/* On a processor, has a select on several comparisons of data take one register at a time. */
statement *split_selects(statement *code, const weft_target *target);
/* On a device, leaves what is outside every loop of items to the first item, and puts a barrier
 * between two pieces of code if one writes memory that the other uses. */
statement *synchronize_items(statement *code, const weft_target *target);
/* Leaves the code to the first item of its work-group. */
statement *for_first_item(statement *code);
/* `if (condition) code`, with the code's barriers outside the branches. All items agree on it. */
statement *run_only_if(weft_expr *condition, statement *code);

/* Passes over the whole module. */

/* On a device, makes one step of neighbours that are too small to be worth a launch each. */
void merge_launches(module *code, const weft_target *target);
/* On a device, has a failed check set the module's status, which stops the later kernels. */
void defer_checks(module *code, const weft_target *target);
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
