/* The default rules. They change a schedule only through the public primitives, so whatever they
 * decide can be printed, edited and replayed. They ask a target what it can do, never its name. */
#ifndef WEFT_SCHEDULES_RULES_RULES_H
#define WEFT_SCHEDULES_RULES_RULES_H

#include "schedules/stage/schedule.h"

typedef struct planner {
    weft_schedule *schedule;
    weft_context *context;
    const weft_target *target;
    pointer_map settled; /* the stages that the user, or a rule, has finished with */
} planner;

/* rules.c */

/* Whether a primitive accepted. A refusal is forgotten, and has changed nothing. */
bool accepted(const planner *self, weft_status status);
/* Whether the stage is gone, or is to be left alone. */
bool is_settled(const planner *self, const weft_stage *stage);
void settle(planner *self, const weft_stage *stage);
/* The stages as they are now, producers first. */
pointer_list list_stages(const planner *self);

/* costs.c: rough figures, in instructions of one vector or one scalar each. */

#define LIKELY_SEGMENT 24.0

/* A likely value of an extent, with a guess for whatever is known only at run time. */
double estimate(weft_expr *extent);
/* The arithmetic of the expressions, without their reads and their indices. */
double operation_cost(const pointer_list *exprs);
double output_count(const weft_stage *stage);
/* How many elements each output reduces; 1 without a reduction. */
double tap_count(const weft_stage *stage);
/* How often the readers of a stage take each of its elements. */
double reuse_of(const weft_stage *stage);

/* merging.c: which stages there are. */

void merge_stages(planner *self);
/* Inlines a stage, unless that makes a reader large or one of them is not to be changed. */
bool try_inline(planner *self, weft_stage *stage);

/* storage.c: how each stage lies in memory, and which reductions are done in blocks. */

void follow_strides(planner *self, weft_stage *stage);
/* The partial stages that it makes are laid out too. */
void block_reduction(planner *self, weft_stage *stage);
/* Gives subtotals to a float sum whose loops may be long. It goes by the bounds of their extents,
 * never by a guess, and comes after the loops are arranged. */
void bound_chains(planner *self, weft_stage *stage);

/* ragged.c */

/* Whether a ragged stage may have work for several threads. */
bool may_be_large(const weft_stage *stage);

/* tiling.c: convolutions and matrix products. */

/* Lays out and schedules a sum of products, and says whether the stage is one that suits a tile. */
bool tile_product(planner *rules, weft_stage *stage);

/* grouping.c: the loops of a stage at the top level, and of those that go inside it. */

void schedule_group(planner *self, weft_stage *host);

#endif
