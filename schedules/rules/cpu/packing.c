/* Packed weights on a processor: when those that come at run time are worth a copy, and the loops
 * of that copy. */
#include "schedules/rules/cpu/cpu.h"

bool wants_panels(const planner *rules, const product *shape, const tile_config *config)
{
    const rule_parameters *parameters = rules->parameters;
    return rules->target->has_large_caches && shape->shared_columns > 1 &&
           shape->rows >= parameters->least_rows_for_panels &&
           shape->columns > parameters->most_unpacked_vectors * config->column_lanes &&
           weight_bytes(rules, shape) > parameters->most_unpacked_bytes;
}

/* The copy reads its source in the order of memory, a vector of columns at a time. The survey is no
 * help here, since an offset into panels is not linear. */
void arrange_packing(planner *rules, weft_stage *copy, int column_axis, const tile_config *config)
{
    weft_tensor *tensor = copy->inputs.items[0];
    layout storage = stored_layout(rules->schedule, tensor);
    weft_loop *panels = axis_loop(copy, column_axis);
    weft_loop *vectors = split_off(rules, &panels, config->panel);
    weft_loop *lanes = vectors ? split_off(rules, &vectors, config->column_lanes) : NULL;
    loop_list order = {0};
    int fusable = 0;
    for (int slot = 0; slot < copy->rank; slot++) {
        int axis = storage.order[slot];
        push_loop(&order, axis == column_axis ? panels : axis_loop(copy, axis));
        if (axis == column_axis) {
            fusable = (int)greater(order.count - (slot + 1 == copy->rank), 1);
            push_loop(&order, vectors);
        }
    }
    push_loop(&order, lanes);
    reorder_if_needed(rules, &order);
    if (lanes)
        accepted(rules, weft_vectorize(lanes));
    double work = output_count(rules, copy) / config->column_lanes * rules->parameters->store_cost;
    share_among_threads(rules, &order, fusable, work);
    mark_scheduled(rules, copy);
}
