/* Choosing a stage's work-items. Neighbouring items take neighbouring vectors, so that their
 * accesses coalesce. They share a reduction if it runs along memory, or if it is long and its
 * outputs are too few to fill the device. */
#include "schedules/rules/device/device.h"

#include <math.h>

int items_for(double extent, double most)
{
    return (int)fmin(power_of_two_above(extent), most);
}

int allowed_items(const planner *rules, int wanted)
{
    return (int)fmin(wanted, power_of_two_below(rules->target->device.group_items));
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

double most_merging_items(const planner *rules, double bytes)
{
    const device_limits *device = &rules->target->device;
    double room = (double)device->local_bytes * rules->parameters->tree_local_share;
    return power_of_two_below(fmax(fmin(device->group_items, room / bytes), 1));
}

static double most_tree_items(const planner *rules, const survey *found)
{
    double each = (double)state_bytes(found->stage) * power_of_two_above(lanes_along(found, false));
    return most_merging_items(rules, found->stage->reducing.is_scan ? 2 * each : each);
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

/* The mean length of the segments, if the reduction runs along one and along memory; otherwise 0.
 * Segments lie end to end, so together they are as long as one of them can be. */
static double segment_terms(const planner *rules, const survey *found)
{
    if (!reduces_along_memory(found))
        return 0;
    weft_expr *extent = axis_loop(found->stage, last_dimension(found)->axes[0])->extent;
    if (!(extent->contents & HAS_READ))
        return 0;
    return extent->contents & HAS_SIZE ? rules->parameters->likely_segment
                                       : (double)extent->high / fmax(found->outputs, 1);
}

/* Even a short segment gets a few items, so that neighbours read neighbouring addresses. */
static int choose_segment_items(const planner *rules, const survey *found, double terms)
{
    const rule_parameters *parameters = rules->parameters;
    double steps = terms / lanes_along(found, true);
    double items =
        fmax(fmin(steps, parameters->coalesced_items), steps / parameters->segment_item_steps);
    return items_for(items, most_tree_items(rules, found));
}

int choose_reduction_items(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    double segment = segment_terms(rules, found);
    if (segment > 0)
        return choose_segment_items(rules, found, segment);
    if (!has_reducing_dimension(found) || found->terms <= parameters->most_unshared_terms)
        return 1;
    if (found->stage->reducing.is_scan)
        return choose_scan_items(rules, found);
    double steps = found->terms / lanes_along(found, true);
    double to_fill = rules->target->device.resident_items / fmax(count_output_items(found), 1);
    double to_coalesce = reduces_along_memory(found) ? parameters->coalesced_items : 1;
    double for_accuracy = steps / parameters->block_steps;
    double wanted = fmax(to_fill, fmax(to_coalesce, for_accuracy));
    double side_by_side =
        reduces_along_memory(found)
            ? 1
            : items_for(count_output_items(found), parameters->least_coalesced_items);
    return items_for(fmin(wanted, steps / parameters->least_item_steps),
                     fmax(most_tree_items(rules, found) / side_by_side, 1));
}

static bool has_open_windows(const survey *found)
{
    bool is_open = false;
    for (int i = found->stage->rank; i < found->stage->axis_count; i++) {
        unsigned contents = axis_loop(found->stage, i)->extent->contents;
        is_open |= contents & HAS_AXIS && contents & HAS_SIZE && !(contents & HAS_READ);
    }
    return is_open;
}

/* Whether the windows of two neighbouring outputs along the dimension have elements in common. */
static bool windows_overlap(const planner *rules, const survey *found, int position)
{
    pointer_list elements = {0};
    element_exprs(found->stage, &elements);
    pointer_list reads = reads_in(&elements);
    weft_expr *read = likely_largest_read(rules, &reads);
    int window = read ? window_along(found, read, position) : -1;
    if (window < 0)
        return false;
    int64_t stride = stride_along(found->stage, read, found->dimensions[position].axes[0]);
    int64_t tap = stride_along(found->stage, read, found->dimensions[window].axes[0]);
    return stride > 0 && tap > 0 && stride % tap == 0 &&
           (double)stride < (double)tap * found->dimensions[window].extent;
}

/* Unrolled windows share their loads, and open ones the work of finding their ranges. */
static void choose_jamming(const planner *rules, const survey *found, device_config *config)
{
    int count = rules->parameters->item_windows;
    if (!found->stage->reduces || found->stage->reducing.is_scan || config->reduction_items > 1)
        return;
    if (has_open_windows(found)) {
        const dimension *axes = vectorizes_outputs(found) ? vector_dimension(found) : NULL;
        double coalesced = (double)rules->parameters->coalesced_items * found->vector.width;
        if (axes && axes->is_constant && axes->extent >= count * coalesced) {
            config->jammed_dimension = found->vector.dimension;
            config->jammed_outputs = count;
        }
        return;
    }
    bool is_unrolled = found->terms * config->unroll.body_size <= config->unroll.limit;
    for (int i = 0; is_unrolled && i < found->first_reducing; i++) {
        if (i != found->vector.dimension && windows_overlap(rules, found, i)) {
            config->jammed_dimension = i;
            config->jammed_outputs = count;
        }
    }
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
    config.unroll.body_size = found->term_cost + 1;
    config.unroll.limit = rules->target->code_budget / parameters->device_window_unroll_divisor;
    if (!shared && !found->stage->computed_at)
        choose_jamming(rules, found, &config);
    double outputs = count_output_items(found) / rows / fmax(config.jammed_outputs, 1);
    double most = (double)allowed_items(rules, parameters->group_items) / config.reduction_items;
    if (found->stage->reducing.is_scan && config.reduction_items > 1)
        most = 1; /* a shared scan takes all of a group's items */
    config.output_items = items_for(outputs, most);
    if (config.reduction_items > 1 && !reduces_along_memory(found)) {
        double fitting = most_tree_items(rules, found) / config.reduction_items;
        config.coalesced_output_items =
            items_for(outputs, fmax(most, fmin(parameters->coalesced_items, fitting)));
    }
    return config;
}
