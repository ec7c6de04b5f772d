/* The default rules. They change a schedule only through the public primitives, so whatever they
 * decide can be printed, edited and replayed. They ask a target what it can do, never its name.
 *
 * Each rule surveys a stage (survey/), chooses a configuration (configurations.h) by the thresholds
 * in parameters.def, and applies it. rules.c has their order. */
#ifndef WEFT_SCHEDULES_RULES_RULES_H
#define WEFT_SCHEDULES_RULES_RULES_H

#include "schedules/rules/configurations.h"
#include "schedules/rules/parameters.h"
#include "schedules/stage/schedule.h"

typedef struct planner {
    weft_schedule *schedule;
    weft_context *context;
    const weft_target *target;
    const rule_parameters *parameters;
    adviser *advice;       /* or NULL */
    pointer_map scheduled; /* the stages that the user, or a rule, has finished with */
    pointer_map operands;  /* the stages that put a product's data in the form that it chose */
    pointer_map packed;    /* the values of constant weights -> the stage of their first copy */
    pointer_map links;     /* a stage -> its part in a chain of products */
} planner;

/* planner.c */

/* Whether a primitive accepted. A refusal is forgotten, and has changed nothing. */
bool accepted(const planner *rules, weft_status status);
/* Whether the rules are to leave the stage alone: it is finished, offloaded or removed. */
bool is_scheduled(const planner *rules, const weft_stage *stage);
void mark_scheduled(planner *rules, const weft_stage *stage);
/* The stages as they are now, producers first. */
pointer_list list_stages(const planner *rules);
/* The adviser's answer if there is one within the bounds, and otherwise the usual one. */
int64_t decide(const planner *rules, const weft_stage *stage, rule_choice asked);
bool decide_whether(const planner *rules, const weft_stage *stage, topic subject, bool usual);

/* offloading.c: calls of a vendor's kernels. */

void offload_stages(planner *rules);

/* merging.c: which stages there are. */

void merge_stages(planner *rules);
/* Inlines a stage, unless that would make a reader too large or change a scheduled one. */
bool try_inline(planner *rules, weft_stage *stage);
/* A ragged loop cannot start before its range is known, so it should not wait for a gather. */
bool gathers_for_ragged_stage(const weft_stage *stage);

/* operands.c: the data of integer products. */

/* Gives each the form that suits the target's dot products. It comes before any merging, which
 * would move the work on the data into the product. */
void choose_product_forms(planner *rules);
bool is_operand(const planner *rules, const weft_stage *stage);

/* tiling.c: convolutions and matrix products. */

/* Lays out and schedules a sum of products. False if no register tile suits it, and then its loops
 * are as they were. */
bool tile_product(planner *rules, weft_stage *stage);

/* layouts.c: how each stage lies in memory. */

void lay_out_stage(planner *rules, weft_stage *stage);

/* reductions.c: long reductions. */

/* Factors a reduction into blocks, and lays out the partial stages that this makes. */
void block_reduction(planner *rules, weft_stage *stage);
/* Gives subtotals to a float sum whose arranged loops may be long. It goes by the bounds of their
 * extents, never by a guess. */
void add_subtotals(planner *rules, weft_stage *stage);

/* scans.c: long scans. */

/* Factors a scan into blocks if its rows are too few to share out. The stage then only merges, and
 * its loops are finished. The two new scans are left to the later rules. */
void block_scan(planner *rules, weft_stage *stage);

/* grouping.c: the loops of a stage at the top level, and of the producers that go inside it. */

void schedule_group(planner *rules, weft_stage *root);

/* warnings.c */

/* Warns of a user's steps that are legal, but unlikely to do what was meant. */
void warn_of_steps(const weft_schedule *schedule);

#endif
