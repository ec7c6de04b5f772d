/* Ragged stages on a processor. Their segments start anywhere in memory, so each is prefetched a
 * while before its turn. */
#include "schedules/rules/survey/survey.h"

#include <math.h>

/* How many bytes of other segments are copied while one is on its way. */
static const double BYTES_AHEAD = 1024;
static const double MOST_SEGMENTS_AHEAD = 24;

static double stage_bytes(const weft_stage *stage)
{
    const weft_tensor *tensor = stage->results[0].tensor;
    return estimate(tensor_element_count(tensor)) * (double)weft_type_size(tensor->type);
}

/* The formula's own first axis runs through the segments, whichever form was chosen. */
static double segment_bytes(const weft_stage *stage)
{
    const weft_tensor *tensor = stage->results[0].tensor;
    weft_expr *segments = simplify(tensor->formula->axes[0]->variable->end);
    if (!is_constant(segments) || !is_constant(tensor->shape[0]))
        return LIKELY_SEGMENT * stage_bytes(stage) / fmax(estimate(tensor->shape[0]), 1);
    return stage_bytes(stage) / fmax(estimate(segments), 1);
}

bool may_be_large(const weft_stage *stage)
{
    return !is_constant(tensor_element_count(stage->results[0].tensor)) ||
           stage_bytes(stage) >= 4 * LEAST_PARALLEL_WORK;
}

/* Where a masked store is slow, a segment of a few vectors is done sooner element by element. */
static int choose_lanes(const weft_stage *stage, const run *innermost)
{
    const weft_target *target = stage->schedule->target;
    double size = (double)weft_type_size(stage->results[0].tensor->type);
    bool is_ragged = axis_loop(stage, innermost->axes[0])->extent->contents & HAS_READ;
    double bytes = is_ragged ? segment_bytes(stage) : innermost->extent * size;
    double width = target->vector_bytes;
    if (is_ragged && target->min_masked_lane_bytes != 1 && bytes < 3 * width)
        return 1;
    if (bytes >= 16 * width)
        width *= 2;
    while (!is_ragged && width >= 2 * bytes)
        width /= 2;
    return (int)(width / size);
}

static void prefetch_segments(planner *rules, weft_stage *stage, weft_loop *segments)
{
    pointer_list values = {0};
    value_exprs(stage, &values);
    pointer_list reads = reads_in(&values);
    double distance = fmin(ceil(BYTES_AHEAD / fmax(segment_bytes(stage), 1)), MOST_SEGMENTS_AHEAD);
    if (reads.count && distance > 1 && rules->target->has_threads && may_be_large(stage)) {
        const weft_expr *outermost = reads.items[reads.count - 1];
        accepted(rules, weft_prefetch(segments, input_name(stage->schedule, outermost->tensor),
                                      (int64_t)distance));
    }
}

void prefetch_gathered_rows(planner *rules, weft_stage *stage)
{
    const int64_t rows_ahead = 8;
    pointer_list elements = {0};
    element_exprs(stage, &elements);
    pointer_list reads = reads_in(&elements);
    int first = first_reducing(stage);
    while (first < stage->loop_count && stage->loops[first]->has_subtotals)
        first++;
    FOR_EACH (const weft_expr, read, reads) {
        const weft_tensor *table = read->tensor;
        double bytes =
            (double)tensor_element_count(table)->high * (double)weft_type_size(table->type);
        if (rules->target->has_threads && first < stage->loop_count && table->rank &&
            read->operands[0]->contents & HAS_READ &&
            bytes > (double)rules->target->core_cache_bytes)
            accepted(rules, weft_prefetch(stage->loops[first], input_name(stage->schedule, table),
                                          rows_ahead));
    }
}

void arrange_ragged(planner *rules, weft_stage *stage, const survey *plan)
{
    weft_loop *segments = axis_loop(stage, 0);
    for (int i = 0; i + 1 < stage->rank; i++)
        if (axis_loop(stage, i + 1)->extent->contents & HAS_READ)
            segments = axis_loop(stage, i);
    const run *innermost = plan->run_count ? &plan->runs[plan->run_count - 1] : NULL;
    int lanes = innermost && innermost->axes[0] > 0 ? choose_lanes(stage, innermost) : 1;
    weft_loop *vector = NULL;
    if (lanes > 1 &&
        accepted(rules, weft_split(fuse_run(rules, stage, innermost), lanes, NULL, &vector)))
        accepted(rules, weft_vectorize(vector));
    const weft_target *target = rules->target;
    if (vector && target->has_nontemporal_stores && segment_bytes(stage) >= 16 * CACHE_LINE_BYTES &&
        is_constant(tensor_element_count(stage->results[0].tensor)) &&
        stage_bytes(stage) >= (double)target->shared_cache_bytes / 2)
        accepted(rules, weft_store_nontemporal(stage));
    arrangement loops = {1, {axis_loop(stage, 0)}, lanes};
    double work = stage_bytes(stage) / 4 + 8 * estimate(loops.outer[0]->extent);
    share_among_threads(rules, &loops, 1,
                        may_be_large(stage) ? fmax(work, LEAST_PARALLEL_WORK) : work);
    prefetch_segments(rules, stage,
                      loop_position(segments) < 0 ? loops.outer[loops.outer_count - 1] : segments);
}
