/* The moves that rules share when they apply a configuration. Each is a few primitives. A refused
 * step is left out, which costs speed and nothing else. */
#ifndef WEFT_SCHEDULES_RULES_LOOPS_H
#define WEFT_SCHEDULES_RULES_LOOPS_H

#include "schedules/rules/survey/survey.h"

typedef struct loop_list {
    int count;
    weft_loop *items[MAX_LOOPS];
} loop_list;

/* Appends the loop, unless it is NULL. */
void push_loop(loop_list *list, weft_loop *loop);
void push_loops(loop_list *list, int count, weft_loop *const *loops);
/* Appends the loops of the axes of extent 1: those that reduce, or the others. */
void push_unit_loops(loop_list *list, const survey *found, bool reducing);

/* Leaves the outer part in `*loop`, and gives the inner part. NULL, with no change, if refused. */
weft_loop *split_off(planner *rules, weft_loop **loop, int64_t factor);
/* The same for a loop of a list, where the inner part follows the outer. False if refused. */
bool split_in_list(planner *rules, loop_list *list, int position, int64_t factor);
/* Fuses a loop of the list with the next, and says whether that was accepted. */
bool fuse_with_next(planner *rules, loop_list *list, int position);
/* weft_reorder, unless the loops are in that order already. */
void reorder_if_needed(planner *rules, const loop_list *order);
/* Makes one loop of a dimension's axes. NULL if that is refused. */
weft_loop *fuse_dimension(planner *rules, const weft_stage *stage, const dimension *axes);
/* The same for each dimension in turn. False if one is refused. */
bool fuse_dimensions(planner *rules, const survey *found, weft_loop **loops);
/* Unrolls some of the reduction's loops, which are listed from the outside in. */
void unroll_reduction(planner *rules, int count, weft_loop *const *loops, unroll_config config);
/* Unrolls a serial loop by its largest divisor up to `most`, and leaves the rest in `*loop`. */
void unroll_partly(planner *rules, weft_loop **loop, int most);

#endif
