/* Choosing a stage's work-items. Neighbouring items take neighbouring vectors, so that their
 * accesses coalesce. They share a reduction if it runs along memory, or if it is long and its
 * outputs are too few to fill the device. */
#include "schedules/rules/device/device.h"

#include <math.h>

int items_for(double extent, double most)
{
    return (int)fmin(power_of_two_above(extent), most);
}

static bool reduces_along_memory(const survey *found)
{
    if (!has_reducing_dimension(found))
        return false;
    if (found->vector.dimension >= 0)
        return vectorizes_reduction(found);
    return found->first_reducing == 0 ||
           last_dimension(found)->stride < found->dimensions[found->first_reducing - 1].stride;
}

/* The lanes in use along the reduction, or else along the outputs. */
static double lanes_along(const survey *found, bool reducing)
{
    if (!(reducing ? vectorizes_reduction(found) : vectorizes_outputs(found)))
        return 1;
    return fmax(fmin(found->vector.width, vector_dimension(found)->extent), 1);
}

double count_output_items(const survey *found)
{
    return ceil(found->outputs / lanes_along(found, false));
}

/* The most items of a group that can merge their accumulators through local memory. */
static double most_tree_items(const planner *rules, const survey *found)
{
    const device_limits *device = &rules->target->device;
    double room = (double)device->local_bytes * rules->parameters->tree_local_share;
    double each = (double)state_bytes(found->stage) * power_of_two_above(lanes_along(found, false));
    double copies = found->stage->reducing.is_scan ? 2 : 1;
    return power_of_two_below(fmin(device->group_items, room / each / copies));
}

/* Each step of a shared scan pays for its barriers, so it gets an item for each vector if it can.
 * A length that is known only at run time may be long, which matters most where rows are few. */
static int choose_scan_items(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    double to_fill = rules->target->device.resident_items / fmax(count_output_items(found), 1);
    double steps = found->terms / lanes_along(found, true);
    if (!last_dimension(found)->is_constant && found->outputs < parameters->least_tasks)
        steps = (double)axis_loop(found->stage, last_dimension(found)->axes[0])->extent->high;
    if (steps < parameters->least_scan_items || !reduces_along_memory(found))
        return 1;
    return items_for(fmin(steps, fmax(to_fill, parameters->group_items)),
                     most_tree_items(rules, found));
}

int choose_reduction_items(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    if (!has_reducing_dimension(found) || found->terms <= parameters->most_unshared_terms)
        return 1;
    if (found->stage->reducing.is_scan)
        return choose_scan_items(rules, found);
    double steps = found->terms / lanes_along(found, true);
    double to_fill = rules->target->device.resident_items / fmax(count_output_items(found), 1);
    double to_coalesce = reduces_along_memory(found) ? parameters->coalesced_items : 1;
    double for_accuracy = steps / parameters->block_steps;
    double wanted = fmax(to_fill, fmax(to_coalesce, for_accuracy));
    return items_for(fmin(wanted, steps / parameters->least_item_steps),
                     most_tree_items(rules, found));
}

device_config choose_items(const planner *rules, const survey *found, uint32_t shared)
{
    const rule_parameters *parameters = rules->parameters;
    device_config config = {found->vector, .reduction_items = choose_reduction_items(rules, found)};
    /* The stages of a fusion group are one kernel, so none should ask for a larger work-group. */
    if (shared || found->stage->computed_at)
        config.reduction_items = (int)lesser(config.reduction_items, parameters->group_items);

    double rows = 1;
    for (int i = 0; i < found->first_reducing; i++)
        rows *= found->dimensions[i].mask & shared ? found->dimensions[i].extent : 1;
    double outputs = count_output_items(found) / rows;
    double most = (double)parameters->group_items / config.reduction_items;
    if (found->stage->reducing.is_scan && config.reduction_items > 1)
        most = 1; /* a shared scan takes all of a group's items */
    config.output_items = items_for(outputs, most);
    if (config.reduction_items > 1 && !reduces_along_memory(found)) {
        double fitting = most_tree_items(rules, found) / config.reduction_items;
        config.coalesced_output_items =
            items_for(outputs, fmax(most, fmin(parameters->coalesced_items, fitting)));
    }
    config.unroll.body_size = found->term_cost + 1;
    config.unroll.limit = rules->target->code_budget / parameters->device_window_unroll_divisor;
    return config;
}
