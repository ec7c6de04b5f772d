/* rfactor: one reduction becomes two. The first keeps a state for each value of the factored loop,
 * and the second merges those. A reducer declares that this is sound.
 *
 * A scan becomes three stages: the scans within blocks, a scan of the blocks' totals, and the merge
 * of the two. That keeps the elements in order. */
#include "schedules/primitives/primitive.h"

/* The split that cut a scan into the blocks that `loop` runs through, if the scan has no other
 * loops than its two parts; or NULL. */
static const relation *split_into_blocks(const weft_loop *loop)
{
    FOR_EACH (const relation, parts, loop->stage->relations)
        if (parts->is_split && parts->outer == loop && parts->whole->index < loop->stage->rank &&
            loop_position(parts->inner) >= 0)
            return parts;
    return NULL;
}

static objection object_to_factoring(const weft_loop *loop)
{
    const weft_stage *stage = loop->stage;
    if (!loop->reduces)
        return OBJECT(stage, "a loop over a reduction axis", "it is not a reduction loop");
    const relation *blocks = split_into_blocks(loop);
    if (stage->reducing.is_scan && !blocks)
        return OBJECT(stage, "split the scan's loop once, then rfactor the outer part",
                      "a scan is factored only into blocks of neighbouring elements");
    if (!has_uniform_extent(loop))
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
    weft_expr *growth = blocks ? blocks->inner->extent : loop->extent;
    weft_expr *count = fold(EXPR_MUL, tensor_element_count(stage->results[0].tensor), growth);
    if (stage->rank == WEFT_MAX_RANK || reducing > WEFT_MAX_RANK ||
        count->low > WEFT_MAX_ELEMENTS || stage->history.count == MAX_HISTORY)
        return OBJECT(stage, "fuse some loops first", "the partial stage would be too large");
    return NO_OBJECTION;
}

static weft_expr *add_loop_as_axis(weft_stage *partial, const weft_loop *loop, bool reduces)
{
    weft_expr *zero = make_index(partial->context, 0);
    bool is_output = !reduces || loop->stage->reducing.is_scan;
    weft_expr *axis = make_ranged(loop->name, is_output ? VARIABLE_AXIS : VARIABLE_REDUCE_AXIS,
                                  zero, loop->extent);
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

static weft_stage *add_part(weft_stage *stage, const char *suffix)
{
    weft_stage *part = add_stage(stage->schedule,
                                 weft_format(stage->context, "%s.%s", stage->name, suffix), stage);
    part->is_rewritten = true;
    list_extend(stage->context, &part->origins, &stage->origins);
    return part;
}

/* Makes a tensor of each value of the state, and so completes the stage. */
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
    update_reads(partial);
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
}

static weft_stage *factor_reduction(weft_loop *loop)
{
    weft_stage *partial = add_part(loop->stage, "partial");
    define_partial(partial, loop->stage, loop);
    add_partial_results(partial);
    merge_partials(loop, partial);
    return partial;
}

/* A new scan by the same reducer, along `inner`. It has the stage's axes, but with `outer` (unless
 * that is NULL) and `inner` in place of the one that the stage scans. */
static weft_stage *add_scan(const char *suffix, const weft_loop *outer, const weft_loop *inner)
{
    weft_stage *stage = inner->stage;
    weft_stage *scan = add_part(stage, suffix);
    scan->reduces = true;
    scan->reducing = stage->reducing;
    for (int i = 0; i < stage->rank; i++) {
        if (!axis_loop(stage, i)->reduces) {
            add_axis(scan, stage->axes[i], stage->begins[i], axis_loop(stage, i)->extent, false);
            continue;
        }
        if (outer)
            add_loop_as_axis(scan, outer, false);
        scan->reducing.axes[0] = add_loop_as_axis(scan, inner, true);
    }
    scan->rank = scan->axis_count;
    put_scan_last(scan);
    return scan;
}

/* The last block stops where the scan does, and the rest of it is never needed. */
static weft_stage *scan_within_blocks(const relation *split)
{
    const weft_stage *stage = split->whole->stage;
    int axis = split->whole->index;
    weft_stage *partial = add_scan("partial", split->outer, split->inner);
    weft_expr *start = make_binary(EXPR_MUL, partial->axes[axis], split->inner->extent);
    weft_expr *position = fold(EXPR_ADD, start, partial->axes[axis + 1]);
    partial->reducing.condition =
        make_both(fold(EXPR_LESS, position, split->whole->extent), stage->reducing.condition);
    rewriter renaming = {0};
    map_put(&renaming.done, stage->axes[axis], position);
    rewrite_stage(partial, &renaming);
    add_partial_results(partial);
    return partial;
}

/* The state at one place of one block, in the row that `reader` is at. */
static void read_block(const weft_stage *partial, const weft_stage *reader, weft_expr *block,
                       weft_expr *place, weft_expr **state)
{
    weft_expr *indices[WEFT_MAX_RANK];
    int count = 0;
    for (int i = 0; i < reader->rank; i++) {
        bool is_scanned = axis_loop(reader, i)->reduces;
        indices[count++] = is_scanned ? block : reader->axes[i];
        if (is_scanned)
            indices[count++] = place;
    }
    weft_expr *guard = fold(EXPR_LESS_EQUAL, make_like(block, 0), block);
    for (int k = 0; k < partial->result_count; k++)
        state[k] = make_read(partial->results[k].tensor, indices, guard);
}

/* A block's carry is the state of all the blocks before it. */
static weft_stage *scan_totals(const relation *split, const weft_stage *partial)
{
    weft_stage *carry = add_scan("carry", NULL, split->outer);
    reduction *reducing = &carry->reducing;
    weft_expr *block = reducing->axes[0];
    weft_expr *total[WEFT_MAX_TUPLE] = {0};
    read_block(partial, carry, fold_int(EXPR_SUB, block, 1),
               fold_int(EXPR_SUB, split->inner->extent, 1), total);
    reducing->condition = make_bool(carry->context, true);
    for (int k = 0; k < reducing->state_count; k++)
        reducing->element[k] =
            simplify(make_select(fold_int(EXPR_LESS, block, 1), reducing->identity[k], total[k]));
    add_partial_results(carry);
    return carry;
}

/* The stage keeps its loops and its epilogue, and no longer scans. */
static void merge_carries(const relation *split, const weft_stage *partial, const weft_stage *carry)
{
    weft_stage *stage = split->whole->stage;
    weft_expr *position = stage->axes[split->whole->index];
    weft_expr *block = fold(EXPR_FLOOR_DIV, position, split->inner->extent);
    weft_expr *state[WEFT_MAX_TUPLE] = {0};
    weft_expr *earlier[WEFT_MAX_TUPLE] = {0};
    read_block(partial, stage, block, fold(EXPR_FLOOR_MOD, position, split->inner->extent), state);
    weft_expr *indices[WEFT_MAX_RANK];
    for (int i = 0; i < stage->rank; i++)
        indices[i] = i == split->whole->index ? block : stage->axes[i];
    for (int k = 0; k < carry->result_count; k++)
        earlier[k] = make_read(carry->results[k].tensor, indices, make_bool(stage->context, true));
    merge_states(&stage->reducing, earlier, state, state);
    for (int k = 0; k < stage->result_count; k++)
        stage->results[k].value = simplify(apply_epilogue(stage->results[k].value, state));
    stage->reduces = stage->reducing.is_scan = false;
    FOR_EACH (weft_loop, loop, stage->history)
        loop->reduces = false;
}

static weft_stage *factor_scan(const weft_loop *loop)
{
    const relation *split = split_into_blocks(loop);
    weft_stage *partial = scan_within_blocks(split);
    merge_carries(split, partial, scan_totals(split, partial));
    return partial;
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
    weft_stage *first = stage->reducing.is_scan ? factor_scan(loop) : factor_reduction(loop);
    stage->is_rewritten = true;
    update_reads(stage);
    if (partial)
        *partial = first;
    return record_arrangement(stage, "rfactor", loop->name);
}
