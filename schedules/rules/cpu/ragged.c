/* Ragged copies on a processor. Their segments start anywhere in memory, so each is prefetched a
 * while before its turn. */
#include "schedules/rules/cpu/cpu.h"

#include <math.h>

/* The first axis of the tensor's own formula runs through the segments, whichever form was chosen.
 */
static double segment_bytes(const planner *rules, const weft_tensor *tensor)
{
    weft_expr *segments = simplify(tensor->formula->axes[0]->variable->end);
    double bytes = likely_bytes(rules, tensor);
    if (is_constant(segments) && is_constant(tensor->shape[0]))
        return bytes / fmax(estimate(rules, segments), 1);
    return rules->parameters->likely_segment * bytes / fmax(estimate(rules, tensor->shape[0]), 1);
}

/* The vector loop runs along a segment, or along its columns if it has those. */
static int choose_lanes(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    if (!found->dimension_count || last_dimension(found)->axes[0] == 0)
        return 1;
    const dimension *innermost = last_dimension(found);
    const weft_tensor *tensor = found->stage->results[0].tensor;
    double element_bytes = (double)weft_type_size(tensor->type);
    bool is_ragged = axis_loop(found->stage, innermost->axes[0])->extent->contents & HAS_READ;
    double bytes = is_ragged ? segment_bytes(rules, tensor) : innermost->extent * element_bytes;
    double width = rules->target->vector_bytes;
    if (is_ragged && !masks_cheaply(rules->target) &&
        bytes < parameters->least_segment_vectors * width)
        return 1;
    if (bytes >= parameters->long_segment_vectors * width)
        width *= 2;
    while (!is_ragged && width >= 2 * bytes)
        width /= 2;
    return (int)(width / element_bytes);
}

static ragged_config choose_ragged(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    const weft_target *target = rules->target;
    const weft_tensor *tensor = found->stage->results[0].tensor;
    double segment = segment_bytes(rules, tensor);
    ragged_config config = {.lanes = choose_lanes(rules, found)};
    config.is_nontemporal = target->has_nontemporal_stores &&
                            segment >= parameters->least_streamed_lines * CACHE_LINE_BYTES &&
                            is_constant(tensor_element_count(tensor)) &&
                            likely_bytes(rules, tensor) >= (double)target->shared_cache_bytes *
                                                               parameters->streamed_cache_share;
    double distance = fmin(ceil(parameters->prefetch_bytes / fmax(segment, 1)),
                           parameters->most_prefetched_segments);
    if (distance > 1 && target->has_large_caches && may_be_large(rules, found->stage))
        config.prefetch_distance = (int64_t)distance;
    return config;
}

/* The loop around the innermost one whose extent is read from data. */
static weft_loop *segment_loop(const weft_stage *stage)
{
    for (int i = stage->rank - 1; i > 0; i--)
        if (axis_loop(stage, i)->extent->contents & HAS_READ)
            return axis_loop(stage, i - 1);
    return axis_loop(stage, 0);
}

static void prefetch_segments(planner *rules, weft_loop *segments, int64_t distance)
{
    pointer_list values = {0};
    value_exprs(segments->stage, &values);
    pointer_list reads = reads_in(&values);
    if (!reads.count)
        return;
    /* The reads inside this one only find its address. */
    const weft_expr *copied = reads.items[reads.count - 1];
    accepted(rules, weft_prefetch(segments, input_name(rules->schedule, copied->tensor), distance));
}

void arrange_ragged_on_cpu(planner *rules, weft_stage *stage, const survey *found)
{
    ragged_config config = choose_ragged(rules, found);
    weft_loop *vector = NULL;
    if (config.lanes > 1) {
        weft_loop *innermost = fuse_dimension(rules, stage, last_dimension(found));
        vector = split_off(rules, &innermost, config.lanes);
    }
    if (vector)
        accepted(rules, weft_vectorize(vector));
    if (vector && config.is_nontemporal)
        accepted(rules, weft_store_nontemporal(stage));
    loop_list outer = {1, {axis_loop(stage, 0)}};
    share_among_threads(rules, &outer, 1, ragged_copy_work(rules, stage));
    /* If the threads took the segments in chunks, the loop inside a chunk prefetches. */
    weft_loop *segments = segment_loop(stage);
    if (config.prefetch_distance)
        prefetch_segments(rules,
                          loop_position(segments) < 0 ? outer.items[outer.count - 1] : segments,
                          config.prefetch_distance);
}
