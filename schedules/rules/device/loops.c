/* The loops of one stage on a device: their order, and which are bound to groups and to items. */
#include "schedules/rules/device/device.h"
#include "schedules/rules/review.h"

bool find_device_loops(planner *rules, const survey *found, vector_config vector, uint32_t shared,
                       device_loops *loops)
{
    *loops = (device_loops){.vector = NULL};
    for (int i = 0; i < found->dimension_count; i++) {
        const dimension *axes = &found->dimensions[i];
        weft_loop *loop = fuse_dimension(rules, found->stage, axes);
        if (!loop)
            return false;
        if (i == vector.dimension && !(loops->vector = split_off(rules, &loop, vector.width)))
            return false;
        /* Each item goes through the points of an update that may meet, as through a reduction. */
        if (axes->reduces || axes->mask & found->stage->ordered)
            push_loop(&loops->reduction, loop);
        else
            push_loop(axes->mask & shared ? &loops->rows : &loops->outputs, loop);
    }
    return true;
}

weft_loop *split_items(planner *rules, weft_loop **loop, int items)
{
    return items > 1 ? split_off(rules, loop, items) : NULL;
}

void bind_loop(planner *rules, weft_loop *loop, weft_binding binding)
{
    if (loop && loop->extent->high > 1)
        accepted(rules, weft_bind(loop, binding));
}

void fuse_all(planner *rules, loop_list *loops)
{
    while (loops->count > 1 && fuse_with_next(rules, loops, 0))
        continue;
}

/* Of a group's items, those of the innermost loop are neighbours. */
static void order_loops(planner *rules, const survey *found, const device_loops *loops,
                        bool has_outputs_inside)
{
    loop_list order = {0};
    push_unit_loops(&order, found, false);
    push_loops(&order, loops->rows.count, loops->rows.items);
    push_loops(&order, loops->outputs.count, loops->outputs.items);
    push_loop(&order, has_outputs_inside ? NULL : loops->output_items);
    push_unit_loops(&order, found, true);
    push_loops(&order, loops->reduction.count, loops->reduction.items);
    push_loop(&order, loops->reduction_items);
    push_loop(&order, has_outputs_inside ? loops->output_items : NULL);
    push_loop(&order, loops->jammed);
    push_loop(&order, loops->vector);
    reorder_if_needed(rules, &order);
}

/* Fuses the reduction's innermost loops until each item has two steps of them, and splits that. */
static weft_loop *share_reduction(planner *rules, loop_list *loops, int items)
{
    while (loops->count > 1 &&
           estimate(rules, loops->items[loops->count - 1]->extent) < 2 * items &&
           fuse_with_next(rules, loops, loops->count - 2))
        continue;
    return split_items(rules, &loops->items[loops->count - 1], items);
}

/* Splits off the loop over the outputs of one item. Without shared axes or an update's order, the
 * output loops are those of the dimensions. */
static weft_loop *split_jammed(planner *rules, const device_config *config, loop_list *outputs)
{
    weft_loop **loop = &outputs->items[config->jammed_dimension];
    if (config->jammed_dimension != config->vector.dimension)
        return split_off(rules, loop, config->jammed_outputs);
    weft_loop *parts = *loop;
    weft_loop *within =
        split_off(rules, &parts, ceil_quotient(parts->extent, config->jammed_outputs)->high);
    if (!within)
        return NULL;
    *loop = within;
    return parts;
}

static bool has_uniform_extents(const loop_list *loops)
{
    for (int i = 0; i < loops->count; i++)
        if (!has_uniform_extent(loops->items[i]))
            return false;
    return true;
}

weft_loop *arrange_on_device(planner *rules, const survey *found, uint32_t shared)
{
    device_config config = choose_items(rules, found, shared);
    review_items(rules, found, &config);
    device_loops loops;
    if (!find_device_loops(rules, found, config.vector, shared, &loops))
        return NULL;
    if (config.jammed_outputs)
        loops.jammed = split_jammed(rules, &config, &loops.outputs);
    order_loops(rules, found, &loops, false);
    fuse_all(rules, &loops.rows);
    fuse_all(rules, &loops.outputs);
    if (config.reduction_items > 1)
        loops.reduction_items = share_reduction(rules, &loops.reduction, config.reduction_items);
    bool coalesces = config.coalesced_output_items && has_uniform_extents(&loops.reduction);
    if (loops.outputs.count)
        loops.output_items =
            split_items(rules, &loops.outputs.items[0],
                        coalesces ? config.coalesced_output_items : config.output_items);
    order_loops(rules, found, &loops, coalesces);

    if (loops.vector)
        accepted(rules, weft_vectorize(loops.vector));
    if (loops.jammed)
        accepted(rules, weft_unroll(loops.jammed));
    bool is_in_group = shared || found->stage->computed_at;
    weft_loop *groups = is_in_group ? loops.rows.items[0] : loops.outputs.items[0];
    bind_loop(rules, groups, WEFT_WORK_GROUPS);
    bind_loop(rules, loops.output_items, WEFT_WORK_ITEMS);
    bind_loop(rules, loops.reduction_items, WEFT_WORK_ITEMS);
    if (!loops.reduction_items)
        unroll_reduction(rules, loops.reduction.count, loops.reduction.items, config.unroll);
    return groups;
}

void share_among_groups(planner *rules, loop_list *outer)
{
    if (!outer->count)
        return;
    fuse_all(rules, outer);
    int count = items_for(estimate(rules, outer->items[0]->extent),
                          allowed_items(rules, rules->parameters->group_items));
    weft_loop *items = split_items(rules, &outer->items[0], count);
    bind_loop(rules, outer->items[0], WEFT_WORK_GROUPS);
    bind_loop(rules, items, WEFT_WORK_ITEMS);
}
