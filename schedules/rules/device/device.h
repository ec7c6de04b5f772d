/* The rules for devices. */
#ifndef WEFT_SCHEDULES_RULES_DEVICE_DEVICE_H
#define WEFT_SCHEDULES_RULES_DEVICE_DEVICE_H

#include "schedules/rules/loops.h"
#include "schedules/rules/survey/product.h"

/* items.c: choosing how many work-items do what. */

/* The work-items for a loop of that extent: a power of two that covers it, but at most `most`. */
int items_for(double extent, double most);
/* `wanted`, or the largest power of two that the target allows in a group if that is less. */
int allowed_items(const planner *rules, int wanted);
/* The most items of a group that can merge so many bytes each through local memory. */
double most_merging_items(const planner *rules, double bytes);
/* How many work-items the outputs alone give work to, at one vector each. */
double count_output_items(const survey *found);
/* How many work-items should share each output's reduction. */
int choose_reduction_items(const planner *rules, const survey *found);
/* The axes in `shared` are those that the stages of a fusion group have in common. */
device_config choose_items(const planner *rules, const survey *found, uint32_t shared);

/* loops.c: applying that. */

/* A stage's loops by their roles, from the outside in. */
typedef struct device_loops {
    loop_list rows;    /* those that the stages of a fusion group share */
    loop_list outputs; /* the other output loops */
    weft_loop *output_items;
    loop_list reduction;
    weft_loop *reduction_items;
    weft_loop *jammed;
    weft_loop *vector;
} device_loops;

/* Makes a loop of each dimension, splits off the vector loop, and sorts them into their roles. */
bool find_device_loops(planner *rules, const survey *found, vector_config vector, uint32_t shared,
                       device_loops *loops);
/* Splits off the part of a loop that will be bound to so many items. NULL if that is one item. */
weft_loop *split_items(planner *rules, weft_loop **loop, int items);
/* Fuses the loops of the list into its first, as far as that is allowed. */
void fuse_all(planner *rules, loop_list *loops);
/* Binds the loop, unless it is NULL or has one iteration. */
void bind_loop(planner *rules, weft_loop *loop, weft_binding binding);
/* Gives the loop that is bound to groups, or NULL. With `shared` axes, it runs through just those.
 */
weft_loop *arrange_on_device(planner *rules, const survey *found, uint32_t shared);
/* Binds the outer loops of a stage that is otherwise arranged, with one item for each iteration. */
void share_among_groups(planner *rules, loop_list *outer);

/* tile.c: choosing the tiles of a product. */

/* The dimension of the reduction that shares an index of `read` with that of the outputs, as a
 * window does; or -1. */
int window_along(const survey *found, const weft_expr *read, int output_dimension);
device_tile_config choose_device_tile(const planner *rules, const product *shape,
                                      const product_survey *found, int lanes);

/* products.c: applying that. */

/* Schedules a product whose weights have their columns last. `packed` is their copy, or NULL. False
 * if there is one row, which is best left to the rules for any reduction. */
bool tile_on_device(planner *rules, const product *shape, weft_stage *packed, int lanes);

/* ragged.c */

/* Whether a wave takes a whole segment, or several, in about one step. A group then copies a few
 * segments and is done, where a block of the result would hold hundreds. */
bool has_short_segments(const planner *rules, const weft_stage *stage);
void arrange_ragged_on_device(planner *rules, const survey *found);

/* textures.c */

/* Stores the stage in a texture if that pays. Its readers' loops have to be arranged. */
void consider_texture(planner *rules, weft_stage *stage);

#endif
