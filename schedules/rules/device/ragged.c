/* Ragged copies on a device. Their loops keep their order. The innermost that has enough steps gets
 * as many items as suit its length, and the loop around it the rest of a group. So a wave takes
 * several short segments, whose places in the result adjoin. */
#include "schedules/rules/device/device.h"

#include <math.h>

static bool is_ragged(const weft_stage *stage, const dimension *axes)
{
    return axis_loop(stage, axes->axes[0])->extent->contents & HAS_AXIS;
}

/* The mean number of rows in a segment, or 0 if only the run will tell. The first axis of the
 * tensor's own formula runs through the segments, whichever form was chosen. */
static double segment_length(const weft_stage *stage)
{
    const weft_tensor *tensor = stage->results[0].tensor;
    weft_expr *segments = simplify(tensor->formula->axes[0]->variable->end);
    if (!is_constant(segments) || !is_constant(tensor->shape[0]))
        return 0;
    return (double)tensor->shape[0]->integer / (double)greater(segments->integer, 1);
}

bool has_short_segments(const planner *rules, const weft_stage *stage)
{
    double length = segment_length(stage);
    return length > 0 && length <= rules->parameters->open_segment_items;
}

static void choose_segment_items(const planner *rules, double length, device_ragged_config *config)
{
    const rule_parameters *parameters = rules->parameters;
    double items = parameters->open_segment_items;
    if (length > 0 && length < parameters->least_device_segment_vectors * config->lanes)
        config->lanes = 1;
    if (length > 0)
        items = fmax(fmin(length / config->lanes, items),
                     length / config->lanes / parameters->segment_item_steps);
    config->items = items_for(fmax(items, parameters->least_segment_items),
                              allowed_items(rules, parameters->ragged_items));
}

static device_ragged_config choose_ragged(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    const weft_stage *stage = found->stage;
    const dimension *outermost = &found->dimensions[0];
    device_ragged_config config = {.has_groups =
                                       !is_ragged(stage, outermost) && outermost->mask & 1,
                                   .items = allowed_items(rules, parameters->group_items),
                                   .lanes = found->vector.width};
    double elements = estimate(rules, tensor_element_count(stage->results[0].tensor));
    if (config.has_groups && outermost->is_constant &&
        elements < parameters->least_shared_segment * outermost->extent) {
        config.lanes = is_ragged(stage, last_dimension(found)) ? 1 : config.lanes;
        return config;
    }
    for (int i = found->dimension_count - 1; i > 0 && !config.dimension; i--) {
        const dimension *axes = &found->dimensions[i];
        bool is_last = i == found->dimension_count - 1;
        double steps = axes->extent / (is_last ? config.lanes : 1);
        if (!is_ragged(stage, axes) && steps < parameters->least_segment_steps)
            continue;
        config.dimension = i;
        if (is_ragged(stage, axes) && is_last)
            choose_segment_items(rules, segment_length(stage), &config);
        else
            config.items = items_for(steps, allowed_items(rules, parameters->open_segment_items));
        const dimension *around = axes - 1;
        config.segment_items =
            items_for(is_ragged(stage, around) ? parameters->ragged_items : around->extent,
                      (double)allowed_items(rules, parameters->ragged_items) / config.items);
    }
    return config;
}

void arrange_ragged_on_device(planner *rules, const survey *found)
{
    if (!found->dimension_count)
        return;
    device_ragged_config config = choose_ragged(rules, found);
    vector_config vector = found->vector;
    vector.dimension = config.lanes > 1 ? vector.dimension : -1;
    device_loops all;
    if (!find_device_loops(rules, found, vector, 0, &all))
        return;
    weft_loop **loops = all.outputs.items;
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
