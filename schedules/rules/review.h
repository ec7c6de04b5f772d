/* Between choosing a configuration and applying it, a rule shows it to the planner's adviser, which
 * may change each field. Without an adviser these change nothing. */
#ifndef WEFT_SCHEDULES_RULES_REVIEW_H
#define WEFT_SCHEDULES_RULES_REVIEW_H

#include "schedules/rules/survey/product.h"

/* Lays the stage out, if the adviser wants another axis innermost. */
void review_layout(const planner *rules, weft_stage *stage);
void review_blocks(const planner *rules, const survey *found, block_config *config);
void review_packing(const planner *rules, const product *shape, tile_config *config);
void review_tile(const planner *rules, const product_survey *found, tile_config *config);
void review_loops(const planner *rules, const survey *found, cpu_config *config);
/* `fusable` is the most loops that the parallel one can be made of. */
void review_threads(const planner *rules, const weft_stage *stage, int fusable,
                    thread_config *config);
void review_items(const planner *rules, const survey *found, device_config *config);
/* The rest of a device's tile follows from its rows and its items along the columns. */
void review_device_tile(const planner *rules, const weft_stage *stage, device_tile_config *config);

#endif
