/* The cost model: how large things are likely to be, and how many instructions they take. One
 * operation on a vector counts as one instruction, as does one on a scalar. */
#ifndef WEFT_SCHEDULES_RULES_SURVEY_COSTS_H
#define WEFT_SCHEDULES_RULES_SURVEY_COSTS_H

#include "schedules/rules/rules.h"

/* Sizes. */

/* A likely value of an extent, with a guess for whatever is known only at run time. */
double estimate(const planner *rules, weft_expr *extent);
double likely_bytes(const planner *rules, const weft_tensor *tensor);
/* Of these reads, the first of those whose tensor is likely to have most elements; or NULL. */
weft_expr *likely_largest_read(const planner *rules, const pointer_list *reads);
double output_count(const planner *rules, const weft_stage *stage);
/* How many terms the reduction of each output has; 1 without a reduction. */
double term_count(const planner *rules, const weft_stage *stage);
/* How often the readers of a stage take each of its elements. */
double reuse_of(const planner *rules, const weft_stage *stage);
/* If not, a reader lies in a loop, which would repeat whatever moved into that reader. */
bool is_read_in_own_scope(const weft_stage *stage);

/* Costs of one step. */

/* The arithmetic of the expressions, without their reads and their indices. */
double operation_cost(const planner *rules, const pointer_list *exprs);
/* How deep quotients, remainders, minima and maxima of axes lie inside each other. */
int index_nesting(const pointer_list *exprs);
/* Whether a vector whose lanes lie `stride` elements apart is loaded without a gather. */
bool is_shuffled(const planner *rules, double stride, double lanes);
/* A load or a store of a vector whose lanes lie `stride` elements apart. */
double access_cost(const planner *rules, double stride, double lanes, bool is_store);
/* One term of a register tile that has `rows` times `vectors` accumulators. */
double tile_step_cost(const planner *rules, double rows, double vectors, bool is_depthwise);

/* Work of a whole stage. The survey has that of a stage with ordinary loops. */

/* A formula in scalars, before there is a stage to survey. */
double formula_work(const planner *rules, const formula *definition);
double tiled_work(const planner *rules, double outputs, double terms, int lanes);
double ragged_copy_work(const planner *rules, const weft_stage *stage);
/* Whether a ragged copy may have work for several threads. */
bool may_be_large(const planner *rules, const weft_stage *stage);
/* Whether any stage has run-time sizes that may give it that much. */
bool may_grow_large(const planner *rules, const weft_stage *stage);

/* The nearest power of two that is at most, or at least, a positive value. */
double power_of_two_below(double value);
double power_of_two_above(double value);

#endif
