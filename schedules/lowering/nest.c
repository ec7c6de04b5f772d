/* One stage's loop nest. With a reduction, the loops outside it hold a tile of accumulators, and
 * three nests over that tile: one to start it, one to update it, and one to store the results. */
#include "schedules/lowering/lowering.h"

/* A sum of up to this many steps loses little by skipping subtotals that it repeats. */
static const int64_t SHORT_SUM = 4096;

/* Wraps `body` in the guards whose level is from `least` to `most`. Those that read go inside, one
 * by one, since an earlier one may be what makes a later one's read safe. */
static statement *guard_levels(const pointer_list *guards, int least, int most, statement *body)
{
    weft_expr *plain = NULL;
    for (int i = guards->count - 1; i >= 0; i--) {
        const guard *each = guards->items[i];
        if (each->level < least || each->level > most)
            continue;
        if (each->condition->contents & HAS_READ)
            body = make_if(each->condition, body, NULL);
        else
            plain = plain ? make_both(each->condition, plain) : each->condition;
    }
    return plain ? make_if(plain, body, NULL) : body;
}

loop_kind kind_at(const nest *self, int position)
{
    loop_kind kind = self->stage->loops[position]->kind;
    return kind == LOOP_ITEMS && most_trips(self, position) == 1 ? LOOP_SERIAL : kind;
}

statement *guard_level(const nest *self, int position, bool is_update, statement *body)
{
    if (is_update && position >= self->first_predicated)
        return body;
    if (is_update)
        body = guard_levels(&self->reduce_guards, position, position, body);
    return guard_levels(&self->output_guards, position, position, body);
}

static bool has_sliding_window(const weft_loop *loop)
{
    FOR_EACH (const weft_stage, inner, loop->computed)
        if (inner->stored_at && inner->stored_at != loop)
            return true;
    return false;
}

/* A sliding window counts on each earlier iteration, so no guard may skip it. */
statement *wrap_loops(nest *self, int first, int end, bool is_update, statement *body)
{
    for (int i = end - 1; i >= first; i--) {
        pointer_list windows = {0};
        body = prefetch_segment(self, i, body);
        if (has_sliding_window(self->stage->loops[i]))
            body = add_inner_stages(self, i, guard_level(self, i, is_update, body), &windows);
        else
            body = guard_level(self, i, is_update, add_inner_stages(self, i, body, &windows));
        body = close_loop(self, i, body, &windows);
    }
    return body;
}

statement *store_results(nest *self, weft_expr *const *state)
{
    const weft_stage *stage = self->stage;
    weft_expr *indices[WEFT_MAX_RANK];
    for (int i = 0; i < stage->results[0].tensor->rank; i++)
        indices[i] = at_point(self, stage->places ? stage->places[i] : stage->axes[i]);
    weft_expr *places[WEFT_MAX_TUPLE] = {0};
    weft_expr *values[WEFT_MAX_TUPLE] = {0};
    for (int k = 0; k < stage->result_count; k++) {
        weft_tensor *tensor = stage->results[k].tensor;
        places[k] = make_read(tensor, indices,
                              stage->places ? at_point(self, stage->is_inside)
                                            : make_bool(stage->context, true));
        values[k] = apply_epilogue(at_point(self, stage->results[k].value), state);
    }
    statement *store = make_store(stage->result_count, places, values);
    store->is_nontemporal = stage->is_nontemporal;
    return store;
}

/* The innermost statement of a reduction, or one step of a scan. */
static statement *update_once(const tile *self)
{
    nest *loops = self->loops;
    const weft_stage *stage = loops->stage;
    weft_expr *element[WEFT_MAX_TUPLE] = {0};
    for (int k = 0; k < self->state_count; k++)
        element[k] = at_point(loops, stage->reducing.element[k]);
    if (stage->reducing.is_scan)
        return scan_step(self, element);
    predicate_element(loops, element);
    statement *update = add_prefetches(loops, merge_element(self, element));
    return guard_levels(&loops->reduce_guards, stage->loop_count, stage->loop_count, update);
}

/* The loops that update a tile. Inside a loop with subtotals, a fresh tile takes its place. */
static statement *update_tile(const tile *self)
{
    nest *loops = self->loops;
    const weft_stage *stage = loops->stage;
    for (int i = self->first; i < stage->loop_count; i++) {
        if (!stage->loops[i]->has_subtotals)
            continue;
        tile part = make_tile(loops, i + 1);
        part.total = self;
        statement *body = make_sequence(start_tile(&part), update_tile(&part));
        body = allocate_tile(&part, make_sequence(body, merge_subtotals(self, &part)));
        return wrap_loops(loops, self->first, i + 1, true, body);
    }
    return wrap_loops(loops, self->first, scan_step_start(stage), true, update_once(self));
}

/* The split whose outer part the loop is, or NULL. */
static const relation *split_into(const weft_loop *loop)
{
    FOR_EACH (const relation, parts, loop->stage->relations)
        if (parts->is_split && parts->outer == loop)
            return parts;
    return NULL;
}

/* A bound on the iterations that do anything: the inner part of a split has at most the whole's. */
static weft_expr *most_live_trips(const weft_loop *loop)
{
    FOR_EACH (const relation, parts, loop->stage->relations)
        if (parts->is_split && parts->inner == loop)
            return parts->whole->extent;
    return loop->extent;
}

/* Whether each iteration adds to the same accumulator. */
static bool takes_steps(const weft_loop *loop)
{
    return loop->reduces && !loop->has_subtotals && loop->kind != LOOP_VECTOR &&
           loop->kind != LOOP_ITEMS && loop_position(loop) >= 0;
}

/* Whether the loops around those with subtotals leave an accumulator few enough steps. Without its
 * subtotals, each of their iterations would add to the same one. A loop that is too long for one
 * block counts as just too long, so that this also fails for it. */
static weft_expr *has_few_steps(const weft_stage *stage, int first)
{
    weft_expr *steps = make_index(stage->context, 1);
    bool has_outer_loop = false, is_repeated = false;
    for (int i = first; i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        is_repeated |= has_outer_loop && loop->has_subtotals;
        if (!takes_steps(loop))
            continue;
        has_outer_loop |= loop->extent->high > 1;
        weft_expr *most = make_binary_int(EXPR_ADD, loop->extent, loop->extent->low >= SHORT_SUM);
        steps = fold(EXPR_MUL, steps, make_binary(EXPR_MIN, most_live_trips(loop), most));
    }
    return is_repeated ? fold_int(EXPR_LESS_EQUAL, steps, SHORT_SUM)
                       : make_bool(stage->context, true);
}

/* Whether each loop with subtotals runs at most once, or the sum has no terms. False where the tile
 * cannot tell before its loops start, or where other stages run inside them. */
static weft_expr *has_one_block(const tile *self)
{
    const weft_stage *stage = self->loops->stage;
    weft_expr *is_few = has_few_steps(stage, self->first);
    weft_expr *condition = make_bool(stage->context, count_subtotals(stage) > 0);
    for (int i = self->first; i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        const relation *parts = split_into(loop);
        bool is_implied = is_few->low == 0 && parts && takes_steps(parts->inner) &&
                          parts->inner->extent->low >= SHORT_SUM;
        if (loop->has_subtotals && !is_implied)
            condition = make_both(
                condition, parts ? fold(EXPR_LESS_EQUAL, parts->whole->extent, parts->inner->extent)
                                 : fold_int(EXPR_LESS, most_live_trips(loop), 2));
    }
    condition = at_point(self->loops, make_both(condition, is_few));
    for (int i = self->first; i < stage->loop_count; i++)
        if (depends_on(condition, self->loops->counters[i]) || stage->loops[i]->computed.count)
            return make_bool(stage->context, false);
    return condition;
}

/* The body of a loop with subtotals, for when that loop has at most one iteration. */
static statement *first_block(nest *loops, int position, statement *body)
{
    weft_expr *counter = loops->counters[position];
    const relation *parts = split_into(loops->stage->loops[position]);
    bool is_plain = parts && parts->inner->kind == LOOP_SERIAL && !parts->inner->has_subtotals;
    int inner = is_plain ? loop_position(parts->inner) : -1;
    rewriter renaming = {0};
    map_put(&renaming.done, counter, make_like(counter, 0));
    body = guard_level(loops, position, true, body);
    /* Each work-item pays for these tests, so there the inner loop takes the whole range. */
    if (inner > position && is_device(loops->stage->schedule->target))
        map_put(&renaming.done, loops->counters[inner],
                make_ranged(parts->inner->name, VARIABLE_LOOP, make_like(counter, 0),
                            at_point(loops, parts->whole->extent)));
    else
        body = make_if(fold(EXPR_LESS, make_like(counter, 0), counter->variable->end), body, NULL);
    body = rewrite_statement(&renaming, body);
    map_clear(&renaming.done);
    return body;
}

/* Most sums that may be long turn out short. They get loops of their own, which run the first block
 * straight into the tile. */
static statement *update_short_or_long(const tile *self)
{
    nest *loops = self->loops;
    statement *any_length = update_tile(self);
    weft_expr *is_short = has_one_block(self);
    if (is_constant(is_short))
        return any_length;
    statement *body = update_once(self);
    for (int i = scan_step_start(loops->stage) - 1; i >= self->first; i--)
        body = loops->stage->loops[i]->has_subtotals ? first_block(loops, i, body)
                                                     : wrap_loops(loops, i, i + 1, true, body);
    return make_if(is_short, body, any_length);
}

/* Merges the accumulators of lanes and of work-items, and stores the results. */
static statement *finish_reduction(const tile *self)
{
    nest *loops = self->loops;
    tile merged = *self;
    statement *together = can_merge_together(self) ? merge_lanes_together(&merged) : NULL;
    weft_expr *state[WEFT_MAX_TUPLE] = {0};
    load_state(&merged, make_index(loops->stage->context, 0), state);
    statement *store = store_results(loops, state);
    if (together)
        return make_sequence(together, over_tile(&merged, true, store));
    int shared = shared_reduction(loops->stage);
    if (shared < 0)
        return over_tile(self, true, make_sequence(merge_lanes(self), store));
    statement *merging =
        make_sequence(over_tile(self, false, merge_lanes(self)), merge_items(self));
    store = make_if(fold_int(EXPR_EQUAL, loops->counters[shared], 0), store, NULL);
    return make_sequence(merging, over_tile(self, true, store));
}

/* A scan stores a result in each step, and so has nothing to finish. */
static statement *lower_reduction(nest *loops)
{
    const weft_stage *stage = loops->stage;
    tile self = make_tile(loops, tile_start(stage));
    statement *finish = stage->reducing.is_scan ? NULL : finish_reduction(&self);
    /* Every item runs the barriers of both arms of a branch, so a second version saves nothing. */
    bool has_barriers = stage->reducing.is_scan && shared_reduction(stage) >= 0;
    statement *update = has_barriers ? update_tile(&self) : update_short_or_long(&self);
    update = guard_levels(&loops->reduce_guards, -1, self.first - 1, update);
    return allocate_tile(&self, make_sequence(make_sequence(start_tile(&self), update), finish));
}

static void note_in_step(step *current, const weft_stage *stage)
{
    FOR_EACH (const char, origin, stage->origins)
        list_include(stage->context, &current->origins, origin);
    for (int i = 0; i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        current->is_parallel |= loop->kind == LOOP_PARALLEL;
        if (loop->kind == LOOP_VECTOR || loop->kind == LOOP_DOT)
            current->lanes = (int)greater(current->lanes, loop->extent->high);
    }
}

/* What the primitives could not tell of a device's limits: a region's extents, and whether later
 * steps would bind the loops of a large tile. */
static void check_device_limits(const nest *self)
{
    const weft_stage *stage = self->stage;
    const weft_target *target = stage->schedule->target;
    int64_t items = 1;
    for (int i = 0; i < stage->loop_count; i++)
        if (stage->loops[i]->kind == LOOP_ITEMS)
            items = saturating_mul(items, most_trips(self, i));
    if (items > target->device.group_items)
        weft_fail(stage->context, WEFT_ILLEGAL_SCHEDULE,
                  "cannot bind the loops of '%s': its region takes %lld items, and a work-group of "
                  "the target has at most %d\n  try: split a loop, then bind the inner part",
                  stage->name, (long long)items, target->device.group_items);
    if (tile_bytes(stage) > target->stack_bytes / 2)
        weft_fail(stage->context, WEFT_ILLEGAL_SCHEDULE,
                  "cannot keep the accumulators of '%s': each item would have %lld bytes of them, "
                  "and the target allows %lld\n  try: bind the output loops inside the reduction "
                  "to items",
                  stage->name, (long long)tile_bytes(stage), (long long)target->stack_bytes / 2);
}

statement *lower_stage(lowering *owner, const weft_stage *stage, const region *box, worker around)
{
    nest self = {owner, stage, around, .counters = {0}};
    bind_counters(&self, box);
    if (is_device(stage->schedule->target))
        check_device_limits(&self);
    self.lot = make_lot(&self);
    statement *body =
        stage->reduces ? lower_reduction(&self) : add_prefetches(&self, store_results(&self, NULL));
    body = wrap_loops(&self, 0, tile_start(stage), false, body);
    map_clear(&self.axes.done);
    note_in_step(owner->current, stage);
    return guard_levels(&self.output_guards, -1, -1, body);
}
