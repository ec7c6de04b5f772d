/* Stages inside other stages. The region that one has to compute is a box around every read of it
 * in the loops that are already built. */
#include "schedules/lowering/lowering.h"

/* Past this, a bound that follows from a run-time size says nothing useful. */
static const int64_t LONGEST_PART = 1 << 16;
/* Each bound is compared with each other one, so past this many they are merged unseen. */
static const int MOST_BOUNDS = 8;
/* A region that is this many times what is read of it gets a warning. */
static const int64_t LEAST_WASTE = 4;

static region whole_region(const weft_stage *stage)
{
    const weft_tensor *tensor = stage->results[0].tensor;
    region box = {.is_new = make_bool(stage->context, true)};
    for (int i = 0; i < tensor->rank; i++) {
        box.begins[i] = make_index(stage->context, 0);
        box.extents[i] = tensor->shape[i];
    }
    return box;
}

/* A bound on an index over all the loops among `statements`; NULL if none is known without data. */
static weft_expr *bound_inside(weft_expr *index, const pointer_list *statements, bool upper)
{
    index = simplify(index);
    for (int i = statements->count - 1; index && i >= 0; i--) {
        const statement *code = statements->items[i];
        if (code->kind == STATEMENT_FOR)
            index = bound_over(index, code->variable, upper);
    }
    return index && !(index->contents & HAS_READ) ? index : NULL;
}

/* Adds a lower or an upper bound to a list, which keeps only those that may be the outermost. */
static void include_bound(pointer_list *bounds, weft_expr *bound, bool upper)
{
    for (int i = bounds->count - 1; i >= 0; i--) {
        weft_expr *known = bounds->items[i];
        if (most_excess(upper ? bound : known, upper ? known : bound) <= 0)
            return;
        if (most_excess(upper ? known : bound, upper ? bound : known) <= 0)
            list_remove(bounds, known);
    }
    if (bounds->count < MOST_BOUNDS)
        list_append(bound->context, bounds, bound);
    else
        bounds->items[0] = fold(upper ? EXPR_MAX : EXPR_MIN, bounds->items[0], bound);
}

/* False if the box has to keep the whole axis. */
static bool narrow_axis(region *box, int axis, const pointer_list *reads,
                        const pointer_list *statements)
{
    pointer_list firsts = {0};
    pointer_list lasts = {0};
    FOR_EACH (weft_expr, read, *reads) {
        weft_expr *low = bound_inside(read->operands[axis], statements, false);
        weft_expr *high = bound_inside(read->operands[axis], statements, true);
        if (!low || !high)
            return false;
        include_bound(&firsts, low, false);
        include_bound(&lasts, high, true);
    }
    weft_expr *begin = NULL;
    int64_t extent = 1;
    FOR_EACH (weft_expr, first, firsts) {
        begin = begin ? fold(EXPR_MIN, begin, first) : first;
        FOR_EACH (weft_expr, last, lasts)
            extent = greater(extent, saturating_add(most_excess(last, first), 1));
    }
    weft_expr *size = box->extents[axis];
    if (!begin || extent >= (is_constant(size) ? size->integer : lesser(size->high, LONGEST_PART)))
        return false;
    box->begins[axis] = begin;
    box->extents[axis] = make_index(size->context, extent);
    return true;
}

/* At most how many different elements the reads take along an axis, if their places move with a
 * loop further out. Otherwise unbounded. */
static int64_t count_moving_reads(int axis, const pointer_list *reads,
                                  const pointer_list *statements)
{
    pointer_list indices = {0};
    FOR_EACH (weft_expr, read, *reads)
        list_include(read->context, &indices, read->operands[axis]);
    pointer_list counters = {0};
    FOR_EACH (weft_expr, index, indices)
        collect(index, EXPR_VARIABLE, &counters);
    int64_t count = indices.count;
    FOR_EACH (const statement, code, *statements) {
        if (code->kind != STATEMENT_FOR || list_find(&counters, code->variable) < 0)
            continue;
        count = saturating_mul(count, code->variable->variable->end->high);
        list_remove(&counters, code->variable);
    }
    FOR_EACH (const weft_expr, counter, counters)
        if (counter->contents & HAS_AXIS)
            return count;
    return INT64_MAX;
}

static void warn_of_whole_axis(const weft_stage *stage, int axis, int64_t needed)
{
    weft_expr *size = stage->results[0].tensor->shape[axis];
    if (!stage->is_edited || needed > lesser(size->high, LONGEST_PART) / LEAST_WASTE)
        return;
    context_warn(stage->context,
                 "each iteration of '%s' in '%s' computes all %s elements of '%s' along axis %d, "
                 "and reads at most %lld: no smaller box holds them\n"
                 "  try: another loop, splitting before fusing, or leaving '%s' at the top level",
                 stage->computed_at->name, stage->computed_at->stage->name, weft_expr_text(size),
                 stage->name, axis, (long long)needed, stage->name);
}

static pointer_list accesses_of(const weft_stage *stage, const statement *body)
{
    pointer_list nodes = {0};
    pointer_list reads = {0};
    collect_statement_nodes(body, &nodes);
    FOR_EACH (weft_expr, node, nodes)
        if (node->kind == EXPR_READ && producer_of(stage->schedule, node->tensor) == stage)
            list_append(stage->context, &reads, node);
    return reads;
}

static region region_read(const weft_stage *stage, const statement *body, bool warns)
{
    pointer_list statements = {0};
    collect_statements(body, &statements);
    pointer_list reads = accesses_of(stage, body);
    region box = whole_region(stage);
    for (int axis = 0; axis < stage->rank; axis++) {
        /* A scan starts from the beginning. */
        bool is_narrow =
            !axis_loop(stage, axis)->reduces && narrow_axis(&box, axis, &reads, &statements);
        if (!is_narrow && warns)
            warn_of_whole_axis(stage, axis, count_moving_reads(axis, &reads, &statements));
    }
    return box;
}

/* If the box stands still or moves forward along one axis, what the last iteration left is kept.
 * False if it does neither. */
static bool skip_overlap(sliding_window *self, weft_expr *counter)
{
    region *box = &self->box;
    for (int axis = 0; axis < self->stage->rank; axis++) {
        if (depends_on(box->begins[axis], counter) && self->moving_axis >= 0)
            return false;
        if (depends_on(box->begins[axis], counter))
            self->moving_axis = axis;
    }
    int moving = self->moving_axis;
    weft_expr *is_first = fold_int(EXPR_LESS, counter, 1);
    if (moving < 0) {
        box->is_new = is_first;
        return true;
    }
    weft_expr *begin = box->begins[moving];
    weft_expr *before = simplify(substitute(begin, counter, make_binary_int(EXPR_SUB, counter, 1)));
    if (!is_at_most(before, begin) && most_excess(before, begin) > 0)
        return false;
    weft_expr *kept = fold(EXPR_SUB, make_binary(EXPR_ADD, before, box->extents[moving]), begin);
    weft_expr *skipped = make_select(is_first, make_like(kept, 0), kept);
    box->is_new = make_binary(EXPR_LESS_EQUAL, make_binary(EXPR_ADD, begin, skipped),
                              self->stage->axes[moving]);
    return true;
}

statement *add_inner_stages(const nest *outer, int position, statement *body, pointer_list *windows)
{
    const weft_loop *loop = outer->stage->loops[position];
    worker here = worker_at(outer, position);
    for (int i = loop->computed.count - 1; body && i >= 0; i--) {
        const weft_stage *inner = loop->computed.items[i];
        bool is_kept = inner->stored_at && inner->stored_at != loop;
        sliding_window part = {inner, region_read(inner, body, !is_kept), -1};
        bool slides = is_kept && skip_overlap(&part, outer->counters[position]);
        body = make_sequence(lower_stage(outer->owner, inner, &part.box, here), body);
        if (slides)
            list_append(inner->context, windows, arena_copy(inner->context, &part, sizeof part));
        else
            body = store_region(outer->owner, inner, &part.box, here, body);
    }
    return body;
}

/* A vector that wrapped around a ring would have to be gathered. */
static bool has_vectors_along(const sliding_window *self, const statement *loop)
{
    pointer_list statements = {0};
    collect_statements(loop, &statements);
    pointer_list accesses = accesses_of(self->stage, loop);
    FOR_EACH (const statement, code, statements)
        FOR_EACH (weft_expr, access, accesses)
            if (code->kind == STATEMENT_FOR && code->loop == LOOP_VECTOR &&
                depends_on(access->operands[self->moving_axis], code->variable))
                return true;
    return false;
}

/* Only the window's present box is live, so its storage can be a ring of that size. */
static region storage_of(const sliding_window *self, const statement *loop, weft_expr *counter)
{
    int axis = self->moving_axis;
    if (axis < 0)
        return self->box;
    if (has_vectors_along(self, loop))
        return region_read(self->stage, loop, false);
    region ring = self->box;
    ring.begins[axis] = simplify(substitute(ring.begins[axis], counter, make_like(counter, 0)));
    ring.folded = 1U << axis;
    return ring;
}

/* A window starts again with each run of its loop, so its storage need last no longer. */
statement *close_loop(const nest *outer, int position, statement *body, const pointer_list *windows)
{
    weft_expr *counter = outer->counters[position];
    loop_kind kind = kind_at(outer, position);
    if (body && kind == LOOP_PARALLEL)
        return run_in_parallel(outer, position, body);
    statement *loop = make_for(counter, kind, body);
    for (int i = 0; loop && i < windows->count; i++) {
        const sliding_window *each = windows->items[i];
        region storage = storage_of(each, loop, counter);
        loop = store_region(outer->owner, each->stage, &storage, worker_at(outer, position), loop);
    }
    return loop;
}
