/* rfactor: one reduction becomes two. The first keeps a state for each value of the factored loop,
 * and the second merges those. A reducer declares that this is sound. */
#include "schedules/primitives/primitive.h"

static objection object_to_factoring(const weft_loop *loop)
{
    const weft_stage *stage = loop->stage;
    if (!loop->reduces || stage->reducing.is_scan)
        return OBJECT(stage, "a loop over a reduction axis", "it is not a reduction loop");
    if (loop->extent->contents & ~HAS_SIZE)
        return OBJECT(stage, "split it, then rfactor the inner loop",
                      "its extent differs from one output to the next");
    int reducing = 0;
    for (int i = 0; i < stage->loop_count; i++) {
        const weft_loop *each = stage->loops[i];
        reducing += each->reduces;
        if (each->reduces && is_marked(each))
            return OBJECT(stage, "rfactor first, then schedule the two stages",
                          "the step on '%s' would be lost", each->name);
        if (each->prefetches.count)
            return OBJECT(stage, "rfactor first", "the prefetch at '%s' would be lost", each->name);
    }
    FOR_EACH (const weft_stage, source, stage->sources)
        if (source->computed_at)
            return OBJECT(stage, "rfactor before compute_at", "it reads '%s', which is placed",
                          source->name);
    weft_expr *count = fold(EXPR_MUL, tensor_element_count(stage->results[0].tensor), loop->extent);
    if (stage->rank == WEFT_MAX_RANK || reducing > WEFT_MAX_RANK ||
        count->low > WEFT_MAX_ELEMENTS || stage->history.count == MAX_HISTORY)
        return OBJECT(stage, "fuse some loops first", "the partial stage would be too large");
    return NO_OBJECTION;
}

static weft_expr *add_loop_as_axis(weft_stage *partial, const weft_loop *loop, bool reduces)
{
    weft_expr *zero = make_index(partial->context, 0);
    weft_expr *axis =
        make_ranged(loop->name, reduces ? VARIABLE_REDUCE_AXIS : VARIABLE_AXIS, zero, loop->extent);
    add_axis(partial, axis, zero, loop->extent, reduces);
    return axis;
}

/* Gives the partial stage its axes, and writes its elements in terms of them. */
static void define_partial(weft_stage *partial, const weft_stage *stage, const weft_loop *factored)
{
    loop_table extents = {0};
    loop_table values = {0};
    FOR_EACH (const weft_loop, loop, stage->history)
        extents.of[loop->index] = loop->extent;
    for (int i = 0; i < stage->rank; i++)
        add_axis(partial, stage->axes[i], stage->begins[i], axis_loop(stage, i)->extent, false);
    values.of[factored->index] = add_loop_as_axis(partial, factored, false);
    partial->rank = partial->axis_count;
    for (int i = 0; i < stage->loop_count; i++)
        if (stage->loops[i]->reduces && stage->loops[i] != factored)
            values.of[stage->loops[i]->index] = add_loop_as_axis(partial, stage->loops[i], true);

    pointer_list overruns = {0};
    gather_values(stage, &extents, &values, &overruns);
    partial->reduces = true;
    partial->reducing = stage->reducing;
    weft_expr *condition = make_bool(stage->context, true);
    FOR_EACH (const weft_loop, whole, overruns)
        condition = make_both(condition, fold(EXPR_LESS, values.of[whole->index], whole->extent));
    partial->reducing.condition = make_both(condition, stage->reducing.condition);
    rewriter renaming = {0};
    for (int i = stage->rank; i < stage->axis_count; i++)
        map_put(&renaming.done, stage->axes[i], fold(EXPR_ADD, stage->begins[i], values.of[i]));
    rewrite_stage(partial, &renaming);
}

static void add_partial_results(weft_stage *partial)
{
    weft_expr *shape[WEFT_MAX_RANK];
    for (int i = 0; i < partial->rank; i++)
        shape[i] = axis_loop(partial, i)->extent;
    int count = partial->reducing.state_count;
    for (int k = 0; k < count; k++) {
        weft_expr *state = make_state(&partial->reducing, k);
        const char *name =
            count > 1 ? weft_format(partial->context, "%s.%d", partial->name, k) : partial->name;
        add_result(partial, make_tensor(partial->context, name, state->type, partial->rank, shape),
                   state);
    }
}

/* Forgets the reduction's loops and where they came from. The factored loop stays, as the one
 * reduction axis, where the first of them was. */
static void keep_only(weft_loop *factored)
{
    weft_stage *stage = factored->stage;
    pointer_list history = {0};
    pointer_list relations = {0};
    FOR_EACH (weft_loop, loop, stage->history) {
        if (loop_index == stage->rank)
            list_append(stage->context, &history, factored);
        if (!loop->reduces)
            list_append(stage->context, &history, loop);
    }
    FOR_EACH (weft_loop, loop, history)
        loop->index = loop_index;
    FOR_EACH (relation, parts, stage->relations)
        if (!parts->whole->reduces)
            list_append(stage->context, &relations, parts);
    stage->history = history;
    stage->relations = relations;
    int first = first_reducing(stage);
    int kept = 0;
    for (int i = 0; i < stage->loop_count; i++)
        if (i == first || !stage->loops[i]->reduces)
            stage->loops[kept++] = i == first ? factored : stage->loops[i];
    stage->loop_count = kept;
    factored->axes = (uint32_t)1 << stage->rank;
}

static void merge_partials(weft_loop *factored, const weft_stage *partial)
{
    weft_stage *stage = factored->stage;
    keep_only(factored);
    weft_expr *zero = make_index(stage->context, 0);
    stage->axis_count = stage->rank + 1;
    stage->axes[stage->rank] =
        make_ranged(factored->name, VARIABLE_REDUCE_AXIS, zero, factored->extent);
    stage->begins[stage->rank] = zero;
    stage->reducing.condition = make_bool(stage->context, true);
    for (int k = 0; k < partial->result_count; k++)
        stage->reducing.element[k] =
            make_read(partial->results[k].tensor, stage->axes, stage->reducing.condition);
    stage->is_rewritten = true;
}

weft_status weft_rfactor(weft_loop *loop, weft_stage **partial)
{
    if (partial)
        *partial = NULL;
    if (!loop_is_ready(loop, "rfactor"))
        return loop_status(loop);
    weft_stage *stage = loop->stage;
    objection why = object_to_factoring(loop);
    if (why.reason)
        return refuse(stage, "rfactor", loop, why);
    weft_stage *first =
        add_stage(stage->schedule, weft_format(stage->context, "%s.partial", stage->name), stage);
    define_partial(first, stage, loop);
    add_partial_results(first);
    first->is_rewritten = true;
    list_extend(stage->context, &first->origins, &stage->origins);
    update_reads(first);
    merge_partials(loop, first);
    update_reads(stage);
    if (partial)
        *partial = first;
    return record_arrangement(stage, "rfactor", loop->name);
}
