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

static region region_read(const weft_stage *stage, const statement *body)
{
    pointer_list statements = {0};
    pointer_list nodes = {0};
    pointer_list reads = {0};
    collect_statements(body, &statements);
    collect_statement_nodes(body, &nodes);
    FOR_EACH (weft_expr, node, nodes)
        if (node->kind == EXPR_READ && producer_of(stage->schedule, node->tensor) == stage)
            list_append(stage->context, &reads, node);
    region box = whole_region(stage);
    for (int axis = 0; axis < stage->rank; axis++)
        if (!axis_loop(stage, axis)->reduces) /* a scan starts from the beginning */
            narrow_axis(&box, axis, &reads, &statements);
    return box;
}

/* If the box stands still or moves forward along one axis, what the last iteration left is kept. */
static void skip_overlap(region *box, const weft_stage *stage, weft_expr *counter)
{
    int moving = -1;
    for (int axis = 0; axis < stage->rank; axis++) {
        if (depends_on(box->begins[axis], counter) && moving >= 0)
            return;
        if (depends_on(box->begins[axis], counter))
            moving = axis;
    }
    weft_expr *is_first = fold_int(EXPR_LESS, counter, 1);
    if (moving < 0) {
        box->is_new = is_first;
        return;
    }
    weft_expr *begin = box->begins[moving];
    weft_expr *before = simplify(substitute(begin, counter, make_binary_int(EXPR_SUB, counter, 1)));
    if (!is_at_most(before, begin))
        return;
    weft_expr *kept = fold(EXPR_SUB, make_binary(EXPR_ADD, before, box->extents[moving]), begin);
    weft_expr *skipped = make_select(is_first, make_like(kept, 0), kept);
    box->is_new =
        make_binary(EXPR_LESS_EQUAL, make_binary(EXPR_ADD, begin, skipped), stage->axes[moving]);
}

static worker worker_at(const nest *outer, int position)
{
    worker found = outer->around;
    for (int i = 0; i <= position; i++) {
        if (!is_concurrent(kind_at(outer, i)))
            continue;
        weft_expr *counter = outer->counters[i];
        weft_expr *extent = counter->variable->end;
        if (found.index) {
            counter = fold(EXPR_ADD, make_binary(EXPR_MUL, found.index, extent), counter);
            extent = fold(EXPR_MUL, found.count, extent);
        }
        found = (worker){counter, extent, kind_at(outer, i) == LOOP_ITEMS};
    }
    return found;
}

statement *add_inner_stages(const nest *outer, int position, statement *body)
{
    const weft_loop *loop = outer->stage->loops[position];
    worker here = worker_at(outer, position);
    for (int i = loop->computed.count - 1; body && i >= 0; i--) {
        const weft_stage *inner = loop->computed.items[i];
        bool is_stored_here = !inner->stored_at || inner->stored_at == loop;
        region box = region_read(inner, body);
        if (!is_stored_here)
            skip_overlap(&box, inner, outer->counters[position]);
        body = make_sequence(lower_stage(outer->owner, inner, &box, here), body);
        if (is_stored_here)
            body = store_region(outer->owner, inner, &box, here, body);
    }
    FOR_EACH (const weft_stage, inner, loop->stored) {
        if (!body || inner->computed_at == loop)
            continue;
        region box = region_read(inner, body);
        body = store_region(outer->owner, inner, &box, here, body);
    }
    return body;
}
