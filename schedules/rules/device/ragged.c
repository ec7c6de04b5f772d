/* Ragged copies on a device. Their loops keep their order. The innermost that has enough steps gets
 * most of the items, and the loop around it a few more, so that short segments fill a group too. */
#include "schedules/rules/device/device.h"

static bool is_ragged(const weft_loop *loop)
{
    return loop->extent->contents & HAS_AXIS;
}

/* `loops` has one loop for each dimension. */
static device_ragged_config choose_ragged(const planner *rules, const survey *found,
                                          const loop_list *loops)
{
    const rule_parameters *parameters = rules->parameters;
    const dimension *outermost = &found->dimensions[0];
    device_ragged_config config = {.has_groups = !is_ragged(loops->items[0]) && outermost->mask & 1,
                                   .items = parameters->group_items};
    double elements = estimate(rules, tensor_element_count(found->stage->results[0].tensor));
    if (config.has_groups && is_constant(loops->items[0]->extent) &&
        elements < parameters->least_shared_segment * outermost->extent)
        return config;
    for (int i = loops->count - 1; i > 0; i--) {
        if (!is_ragged(loops->items[i]) &&
            estimate(rules, loops->items[i]->extent) < parameters->least_segment_steps)
            continue;
        config.dimension = i;
        config.items = parameters->segment_items;
        config.segment_items =
            items_for(estimate(rules, loops->items[i - 1]->extent), parameters->group_segments);
        break;
    }
    return config;
}

void arrange_ragged_on_device(planner *rules, const survey *found)
{
    device_loops all;
    if (!find_device_loops(rules, found, found->vector, 0, &all) || !all.outputs.count)
        return;
    weft_loop **loops = all.outputs.items;
    device_ragged_config config = choose_ragged(rules, found, &all.outputs);
    weft_loop *along = split_items(rules, &loops[config.dimension], config.items);
    weft_loop *segments = NULL;
    if (config.dimension > 0)
        segments = split_items(rules, &loops[config.dimension - 1], config.segment_items);
    if (all.vector)
        accepted(rules, weft_vectorize(all.vector));
    bind_loop(rules, config.has_groups ? loops[0] : NULL, WEFT_WORK_GROUPS);
    bind_loop(rules, segments, WEFT_WORK_ITEMS);
    bind_loop(rules, along, WEFT_WORK_ITEMS);
}
