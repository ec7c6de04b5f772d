/* Stages inside other stages. The region that one has to compute is a box around every read of it
 * in the loops that are already built. */
#include "schedules/lowering/lowering.h"

/* Past this, a bound that follows from a run-time size says nothing useful. */
static const int64_t LONGEST_PART = 1 << 16;

region whole_region(const weft_stage *stage)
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

static void narrow_axis(region *box, int axis, const pointer_list *reads,
                        const pointer_list *statements)
{
    weft_expr *first = NULL;
    weft_expr *last = NULL;
    FOR_EACH (weft_expr, read, *reads) {
        weft_expr *low = bound_inside(read->operands[axis], statements, false);
        weft_expr *high = bound_inside(read->operands[axis], statements, true);
        if (!low || !high)
            return;
        first = first ? fold(EXPR_MIN, first, low) : low;
        last = last ? fold(EXPR_MAX, last, high) : high;
    }
    if (!first)
        return;
    weft_expr *size = box->extents[axis];
    int64_t extent = saturating_add(fold(EXPR_SUB, last, first)->high, 1);
    if (extent >= (is_constant(size) ? size->integer : lesser(size->high, LONGEST_PART)))
        return;
    box->begins[axis] = first;
    box->extents[axis] = make_index(size->context, greater(extent, 1));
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

static region region_read(const weft_stage *stage, const statement *body)
{
    pointer_list statements = {0};
    collect_statements(body, &statements);
    pointer_list reads = accesses_of(stage, body);
    region box = whole_region(stage);
    for (int axis = 0; axis < stage->rank; axis++)
        if (!axis_loop(stage, axis)->reduces) /* a scan starts from the beginning */
            narrow_axis(&box, axis, &reads, &statements);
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
    if (!is_at_most(before, begin))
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
        sliding_window part = {inner, region_read(inner, body), -1};
        bool slides = inner->stored_at && inner->stored_at != loop &&
                      skip_overlap(&part, outer->counters[position]);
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
        return region_read(self->stage, loop);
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
    if (body && kind == LOOP_PARALLEL && outer->lot && outer->owner->slice_count)
        return run_in_lots(outer, position, body);
    statement *loop = make_for(counter, kind, body);
    for (int i = 0; loop && i < windows->count; i++) {
        const sliding_window *each = windows->items[i];
        region storage = storage_of(each, loop, counter);
        loop = store_region(outer->owner, each->stage, &storage, worker_at(outer, position), loop);
    }
    return loop;
}
