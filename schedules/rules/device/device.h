/* The rules for devices. */
#ifndef WEFT_SCHEDULES_RULES_DEVICE_DEVICE_H
#define WEFT_SCHEDULES_RULES_DEVICE_DEVICE_H

#include "schedules/rules/loops.h"

/* items.c: choosing how many work-items do what. */

/* The work-items for a loop of that extent: a power of two that covers it, but at most `most`. */
int items_for(double extent, double most);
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
    weft_loop *vector;
} device_loops;

/* Makes a loop of each dimension, splits off the vector loop, and sorts them into their roles. */
bool find_device_loops(planner *rules, const survey *found, vector_config vector, uint32_t shared,
                       device_loops *loops);
/* Splits off the part of a loop that will be bound to so many items. NULL if that is one item. */
weft_loop *split_items(planner *rules, weft_loop **loop, int items);
/* Binds the loop, unless it is NULL or has one iteration. */
void bind_loop(planner *rules, weft_loop *loop, weft_binding binding);
/* Gives the loop that is bound to groups, or NULL. With `shared` axes, it runs through just those.
 */
weft_loop *arrange_on_device(planner *rules, const survey *found, uint32_t shared);
/* Binds the outer loops of a stage that is otherwise arranged, with one item for each iteration. */
void share_among_groups(planner *rules, loop_list *outer);

/* ragged.c */

void arrange_ragged_on_device(planner *rules, const survey *found);

/* textures.c */

/* Stores the stage in a texture if that pays. Its readers' loops have to be arranged. */
void consider_texture(planner *rules, weft_stage *stage);

#endif
