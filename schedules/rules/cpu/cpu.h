/* The rules for processors. */
#ifndef WEFT_SCHEDULES_RULES_CPU_CPU_H
#define WEFT_SCHEDULES_RULES_CPU_CPU_H

#include "schedules/rules/loops.h"
#include "schedules/rules/survey/product.h"

/* loops.c */

/* Orders, splits, vectorizes and unrolls a stage's loops. The axes in `shared`, which the stages of
 * a fusion group have in common, go outermost. Gives the output loops outside the reduction. */
loop_list arrange_on_cpu(planner *rules, const survey *found, uint32_t shared);
/* A reduction down long columns would read narrow strips of many pages, which no prefetcher
 * follows. Such a stage is better done in whole rows, a few at a time. */
bool wants_whole_rows(const planner *rules, const survey *found);

/* windows.c */

/* Adds to a configuration what suits a sliding window, if the stage is one. */
void choose_window_loops(const planner *rules, const survey *found, bool is_in_group,
                         cpu_config *config);

/* threads.c */

/* Makes one parallel loop from the first `fusable` of the outer loops, or from fewer, if the work
 * pays for threads. Keeps the list up to date. */
void share_among_threads(planner *rules, loop_list *outer, int fusable, double work);

/* tile.c */

/* Starts a configuration with its vectors and dot products, which the layouts then follow, and sets
 * the depth axis. False if no register tile suits the product. */
bool choose_tile_vectors(const planner *rules, product *shape, tile_config *config);
/* Completes it, once the operands are laid out. */
void choose_tile_size(const planner *rules, const product *shape, const product_survey *found,
                      tile_config *config);
/* The columns in a panel of packed weights, once the tile's size is final. */
int choose_panel(const planner *rules, const product *shape, const tile_config *config);

/* packing.c */

/* Whether weights that come at run time are worth copying into panels, though a vector of their
 * columns is one load already. */
bool wants_panels(const planner *rules, const product *shape, const tile_config *config);
/* The loops of a copy of such weights. */
void arrange_packing(planner *rules, weft_stage *copy, int column_axis, const tile_config *config);

/* transposing.c */

/* Arranges a stage in tiles, if it would gather one input and a tile avoids that. */
bool arrange_transposition(planner *rules, weft_stage *stage, const survey *found);

/* memory.c */

/* Lets the stores of a result that no cache could hold bypass the caches. */
void stream_large_output(planner *rules, weft_stage *stage, const survey *found);

/* Where a group's next region lies: so many rows along an axis, or so many turns of a loop. */
typedef struct next_rows {
    int axis;
    int rows;
    weft_loop *loop;
    int turns;
} next_rows;

/* Has a stage of the group ask for that part of each tensor that does not fit in the cache. The
 * primitive refuses those that the group computes itself. */
void prefetch_next_rows(planner *rules, const survey *region, next_rows next);
/* For a reduction over rows that an index picks, as in an embedding bag. */
void prefetch_gathered_rows(planner *rules, weft_stage *stage);
/* A panel of packed weights serves several tiles of rows. The first of them would wait for memory,
 * and the others would not use memory at all. So each of them fetches a share of the next panel. */
void prefetch_next_panel(planner *rules, const product *shape, const tile_config *config);

/* ragged.c */

void arrange_ragged_on_cpu(planner *rules, weft_stage *stage, const survey *found);

#endif
