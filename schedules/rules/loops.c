/* Lists of loops, and the moves on them that rules share. */
#include "schedules/rules/loops.h"

#include <math.h>

void push_loop(loop_list *list, weft_loop *loop)
{
    if (loop)
        list->items[list->count++] = loop;
}

void push_loops(loop_list *list, int count, weft_loop *const *loops)
{
    for (int i = 0; i < count; i++)
        push_loop(list, loops[i]);
}

void push_unit_loops(loop_list *list, const survey *found, bool reducing)
{
    uint32_t in_dimensions = 0;
    for (int i = 0; i < found->dimension_count; i++)
        in_dimensions |= found->dimensions[i].mask;
    for (int i = 0; i < found->stage->axis_count; i++)
        if (!(in_dimensions >> i & 1) && axis_loop(found->stage, i)->reduces == reducing)
            push_loop(list, axis_loop(found->stage, i));
}

weft_loop *split_off(planner *rules, weft_loop **loop, int64_t factor)
{
    weft_loop *outer = NULL;
    weft_loop *inner = NULL;
    if (accepted(rules, weft_split(*loop, factor, &outer, &inner)))
        *loop = outer;
    return inner;
}

bool split_in_list(planner *rules, loop_list *list, int position, int64_t factor)
{
    weft_loop *inner = split_off(rules, &list->items[position], factor);
    if (!inner)
        return false;
    for (int i = list->count++; i > position + 1; i--)
        list->items[i] = list->items[i - 1];
    list->items[position + 1] = inner;
    return true;
}

bool fuse_with_next(planner *rules, loop_list *list, int position)
{
    weft_loop *fused = NULL;
    if (!accepted(rules, weft_fuse(list->items[position], list->items[position + 1], &fused)))
        return false;
    list->items[position] = fused;
    list->count--;
    for (int i = position + 1; i < list->count; i++)
        list->items[i] = list->items[i + 1];
    return true;
}

void reorder_if_needed(planner *rules, const loop_list *order)
{
    for (int i = 1; i < order->count; i++) {
        if (loop_position(order->items[i - 1]) > loop_position(order->items[i])) {
            accepted(rules, weft_reorder(order->count, order->items));
            return;
        }
    }
}

weft_loop *fuse_dimension(planner *rules, const weft_stage *stage, const dimension *axes)
{
    weft_loop *fused = axis_loop(stage, axes->axes[0]);
    for (int i = 1; fused && i < axes->count; i++) {
        weft_loop *next = axis_loop(stage, axes->axes[i]);
        loop_list order = {0};
        for (int at = 0; at < stage->loop_count; at++) {
            if (stage->loops[at] != next)
                push_loop(&order, stage->loops[at]);
            if (stage->loops[at] == fused)
                push_loop(&order, next);
        }
        reorder_if_needed(rules, &order);
        accepted(rules, weft_fuse(fused, next, &fused));
    }
    return fused;
}

bool fuse_dimensions(planner *rules, const survey *found, weft_loop **loops)
{
    for (int i = 0; i < found->dimension_count; i++) {
        loops[i] = fuse_dimension(rules, found->stage, &found->dimensions[i]);
        if (!loops[i])
            return false;
    }
    return true;
}

void unroll_reduction(planner *rules, int count, weft_loop *const *loops, unroll_config config)
{
    double size = config.body_size;
    bool all_fit = true;
    for (int i = count - 1; i >= 0; i--) {
        weft_loop *loop = loops[i];
        double copies = is_constant(loop->extent) ? (double)loop->extent->integer : INFINITY;
        all_fit &= size * copies <= config.limit;
        bool clears_border =
            loop->axes & config.border_axes && size * copies <= config.border_limit;
        if (copies > 1 && (all_fit || clears_border) && accepted(rules, weft_unroll(loop)))
            size *= copies;
    }
}

void unroll_partly(planner *rules, weft_loop **loop, int most)
{
    int64_t trips = (*loop)->extent->low;
    int factor = most;
    while (factor > 1 && trips % factor)
        factor--;
    if (factor < 2 || (*loop)->kind != LOOP_SERIAL || !is_constant((*loop)->extent))
        return;
    weft_loop *inner = split_off(rules, loop, factor);
    if (inner)
        accepted(rules, weft_unroll(inner));
}
