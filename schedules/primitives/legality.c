/* What lowering needs of a stage's loops and of its place. A primitive makes its change, asks here,
 * and takes the change back if there is an objection. So no order of steps can get around a rule.
 */
#include "schedules/primitives/primitive.h"

bool has_inner_stages(const weft_loop *loop)
{
    return loop->computed.count || loop->stored.count;
}

static objection object_to_vector(const weft_loop *loop, int position)
{
    const weft_stage *stage = loop->stage;
    if (position + 1 < stage->loop_count)
        return OBJECT(stage, "reorder the loops so that the vector loop comes last",
                      "the vector loop '%s' has to be the innermost", loop->name);
    int most = is_device(stage->schedule->target) ? MAX_DEVICE_LANES : MAX_LANES;
    if (loop->extent->high > most)
        return OBJECT(stage, "split it by the vector width, then vectorize the inner loop",
                      "its extent is %s, and a vector has at most %d lanes",
                      weft_expr_text(loop->extent), most);
    if (has_inner_stages(loop))
        return OBJECT(stage, "place that stage at a loop further out",
                      "no stage can be placed inside the vector loop '%s'", loop->name);
    return NO_OBJECTION;
}

static objection object_to_dot(const weft_loop *loop, int position)
{
    const weft_stage *stage = loop->stage;
    const weft_loop *last = stage->loops[stage->loop_count - 1];
    int lanes = stage->schedule->target->vector_bytes / (int)sizeof(int32_t);
    if (has_inner_stages(loop))
        return OBJECT(stage, "place that stage at a loop further out",
                      "no stage can be placed inside the dot product '%s'", loop->name);
    if (!loop->dot.instruction->is_vector)
        return last == loop ? NO_OBJECTION
                            : OBJECT(stage, "reorder the loops so that it comes last",
                                     "the dot product '%s' has to be the innermost", loop->name);
    if (position + 2 != stage->loop_count || last->kind != LOOP_VECTOR || last->reduces ||
        !is_integer(last->extent, lanes))
        return OBJECT(stage, "split and vectorize an output loop first",
                      "the dot product '%s' has to lie directly around a vector of %d outputs",
                      loop->name, lanes);
    return NO_OBJECTION;
}

static objection object_to_parallel(const weft_loop *loop, int position)
{
    const weft_stage *stage = loop->stage;
    const weft_target *target = stage->schedule->target;
    if (!target->has_threads)
        return OBJECT(stage, is_device(target) ? "bind it" : "leave the loop as it is",
                      "the target has no threads");
    if (loop->reduces && stage->reducing.is_scan)
        return OBJECT(stage, "split it, rfactor the outer part, and parallelise the blocks",
                      "each step of a scan needs the one before");
    if (loop->reduces)
        return OBJECT(stage, "rfactor it, then parallelise that axis of the partial stage",
                      "its threads would share one accumulator");
    if (position > first_reducing(stage))
        return OBJECT(stage, "reorder it to before the reduction's loops",
                      "the parallel loop '%s' would lie inside the reduction", loop->name);
    if (!has_uniform_extent(loop))
        return OBJECT(stage, "parallelise a loop further out",
                      "the extent of the parallel loop '%s' varies", loop->name);
    for (int i = 0; i < position; i++)
        if (stage->loops[i]->kind == LOOP_PARALLEL)
            return OBJECT(stage, "fuse the two loops, then parallelise the result",
                          "'%s' and '%s' would both be parallel", stage->loops[i]->name,
                          loop->name);
    if (stage->computed_at)
        return OBJECT(stage, "parallelise a loop of the outer stage",
                      "a stage that is computed inside another has no parallel loop");
    return NO_OBJECTION;
}

static objection object_to_subtotals(const weft_loop *loop)
{
    const weft_stage *stage = loop->stage;
    if (!loop->reduces)
        return OBJECT(stage, "a loop over a reduction axis", "it is not a reduction loop");
    if (loop->kind != LOOP_SERIAL && loop->kind != LOOP_UNROLLED)
        return OBJECT(stage, "split it, and take subtotals in the outer loop",
                      "the iterations of '%s' have to run in turn to have subtotals", loop->name);
    return NO_OBJECTION;
}

/* A range that is read from data, or that of an output loop, cannot be bounded in advance. So the
 * loops of the axes that it uses have to be outside it. */
static objection object_to_range(const weft_loop *loop, int position)
{
    const weft_stage *stage = loop->stage;
    if (loop->reduces && !(loop->extent->contents & HAS_READ))
        return NO_OBJECTION;
    uint32_t needed = axes_needed(stage, loop->extent);
    for (int i = position + 1; i < stage->loop_count; i++)
        if (stage->loops[i]->axes & needed)
            return OBJECT(stage, "keep that loop outside it", "the extent of '%s' depends on '%s'",
                          loop->name, stage->loops[i]->name);
    return NO_OBJECTION;
}

/* On a device, later steps may yet share the tile among work-items. Lowering checks that they did.
 */
static objection object_to_tile(const weft_stage *stage)
{
    int64_t limit = stage->schedule->target->stack_bytes / 2;
    if (tile_bytes(stage) > limit * spare_items(stage))
        return OBJECT(stage, "split the output loops, and move only the inner parts inside",
                      "the accumulators of the loops inside the reduction would take more than "
                      "the %lld bytes that the target allows",
                      (long long)limit);
    return NO_OBJECTION;
}

static int64_t unrolled_copies(const weft_stage *stage)
{
    int64_t copies = 1;
    for (int i = stage->loop_count - 1; i >= 0; i--) {
        const weft_loop *loop = stage->loops[i];
        FOR_EACH (const weft_stage, inner, loop->computed)
            copies = greater(copies, unrolled_copies(inner));
        if (loop->kind == LOOP_UNROLLED)
            copies = saturating_mul(copies, greater(loop->extent->high, 1));
    }
    return copies;
}

static objection object_to_unrolling(const weft_stage *stage)
{
    if (unrolled_copies(outermost_stage((weft_stage *)stage)) <= MAX_UNROLL)
        return NO_OBJECTION;
    return OBJECT(stage, "split the loop, then unroll the inner part",
                  "unrolling would make more than %d copies, or a number that is not known",
                  MAX_UNROLL);
}

/* Points of an update that may reach one element have to come in their first order. So this follows
 * the loops of those axes through each split and fuse, and compares them with the present ones. */
static objection object_to_update_order(const weft_stage *stage)
{
    objection why = OBJECT(stage, "leave the loops of those axes serial and in order",
                           "points of the update may reach the same element");
    int order[MAX_HISTORY] = {0}; /* 0 for a loop that is free */
    int count = 0;
    for (int i = 0; i < stage->rank; i++)
        order[i] = stage->ordered >> i & 1 ? ++count : 0;
    FOR_EACH (const relation, parts, stage->relations) {
        int whole = parts->whole->index, outer = parts->outer->index, inner = parts->inner->index;
        if (!parts->is_split) {
            order[whole] = (int)greater(order[outer], order[inner]);
        } else if (order[whole]) {
            for (int i = 0; i < stage->history.count; i++)
                order[i] += order[i] > order[whole];
            order[outer] = order[whole];
            order[inner] = order[whole] + 1;
        }
    }
    int last = 0;
    for (int i = 0; i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        if (!order[loop->index])
            continue;
        if (order[loop->index] < last || loop->kind == LOOP_VECTOR || is_concurrent(loop->kind))
            return why;
        last = order[loop->index];
    }
    return NO_OBJECTION;
}

static objection object_to_loop(const weft_loop *loop, int position)
{
    objection why = object_to_range(loop, position);
    if (!why.reason && loop->kind == LOOP_VECTOR)
        why = object_to_vector(loop, position);
    if (!why.reason && loop->kind == LOOP_DOT)
        why = object_to_dot(loop, position);
    if (!why.reason && loop->kind == LOOP_PARALLEL)
        why = object_to_parallel(loop, position);
    if (!why.reason && loop->has_subtotals)
        why = object_to_subtotals(loop);
    return why;
}

objection object_to_loops(const weft_stage *stage)
{
    objection why = NO_OBJECTION;
    for (int i = 0; i < stage->loop_count && !why.reason; i++)
        why = object_to_loop(stage->loops[i], i);
    for (int i = 0; i < stage->loop_count && !why.reason; i++)
        FOR_EACH (const weft_stage, inner, stage->loops[i]->computed)
            why = why.reason ? why : object_to_placement(inner);
    if (!why.reason && stage->ordered)
        why = object_to_update_order(stage);
    if (!why.reason)
        why = object_to_tile(stage);
    if (!why.reason && is_device(stage->schedule->target))
        why = object_on_device(stage);
    return why.reason ? why : object_to_unrolling(stage);
}

static bool runs_inside(const weft_stage *stage, const weft_loop *loop)
{
    if (stage == loop->stage)
        return true;
    const weft_loop *at = stage->computed_at;
    while (at && at->stage != loop->stage)
        at = at->stage->computed_at;
    return at && loop_position(at) >= loop_position(loop);
}

static bool reads_from(const pointer_list *exprs, const weft_stage *source)
{
    pointer_list reads = reads_in(exprs);
    FOR_EACH (weft_expr, read, reads)
        if (producer_of(source->schedule, read->tensor) == source)
            return true;
    return false;
}

static objection object_to_outer_stage(const weft_stage *stage, const weft_loop *at)
{
    const weft_stage *outer = at->stage;
    bool is_in_reduction = loop_position(at) >= first_tiled(outer);
    pointer_list ranges = {0};
    pointer_list values = {0};
    range_exprs(outer, &ranges);
    value_exprs(outer, &values);
    if ((is_in_reduction || outer->places) && reads_from(&ranges, stage))
        return OBJECT(stage, "compute it further out", "the ranges of the loops of '%s' read '%s'",
                      outer->name, stage->name);
    if (is_in_reduction && reads_from(&values, stage))
        return OBJECT(stage, "compute it at a loop outside the reduction",
                      "'%s' also reads '%s' after its reduction, outside '%s'", outer->name,
                      stage->name, at->name);
    return NO_OBJECTION;
}

static objection object_to_storage(const weft_stage *stage)
{
    const weft_loop *at = stage->computed_at;
    const weft_loop *stored = stage->stored_at;
    if (stored->stage != at->stage || loop_position(stored) > loop_position(at))
        return OBJECT(stage, "store it at a loop further out in the same stage",
                      "'%s' is computed at '%s' of '%s', which has to lie inside '%s'", stage->name,
                      at->name, at->stage->name, stored->name);
    for (int i = loop_position(stored) + 1; i <= loop_position(at); i++)
        if (is_concurrent(at->stage->loops[i]->kind))
            return OBJECT(stage, "store it at that loop or further in",
                          "the threads of '%s' would share the storage of '%s'",
                          at->stage->loops[i]->name, stage->name);
    return NO_OBJECTION;
}

static int nesting_below(const weft_stage *stage)
{
    int deepest = 0;
    for (int i = 0; i < stage->loop_count; i++)
        FOR_EACH (const weft_stage, inner, stage->loops[i]->computed)
            deepest = (int)greater(deepest, 1 + nesting_below(inner));
    return deepest;
}

objection object_to_placement(const weft_stage *stage)
{
    const weft_loop *at = stage->computed_at;
    FOR_EACH (const weft_stage, reader, stage->readers)
        if (!runs_inside(reader, at))
            return OBJECT(stage,
                          "place that reader first, or use a loop that encloses every reader",
                          "'%s' reads '%s' outside '%s' of '%s'", reader->name, stage->name,
                          at->name, at->stage->name);
    objection why = object_to_outer_stage(stage, at);
    if (!why.reason && stage->stored_at)
        why = object_to_storage(stage);
    if (!why.reason && nesting_below(outermost_stage(at->stage)) > MAX_NESTING)
        why =
            OBJECT(stage, "leave it at the top level", "stages nest at most %d deep", MAX_NESTING);
    return why;
}

objection object_to_rereading(const weft_stage *reader, const weft_tensor *tensor)
{
    for (int i = 0; i < reader->loop_count; i++)
        FOR_EACH (const prefetch, wanted, reader->loops[i]->prefetches)
            if (wanted->tensor == tensor)
                return OBJECT(reader, "take this step before the prefetch", "'%s' prefetches '%s'",
                              reader->name, input_name(reader->schedule, tensor));
    return NO_OBJECTION;
}
