/* Prefetches. Each stands beside the read that it runs ahead of, unless a ragged loop lies between:
 * a later segment has another length, so only its start is asked for, once. An even prefetch
 * follows no read, and stands at the top of a loop. */
#include "schedules/lowering/lowering.h"

/* The processor's own prefetcher takes over after these. */
enum {
    FIRST_LINES = 4
};

/* The address of a later iteration. Reads inside it may then be past their tensors. */
static weft_expr *guard_afresh(rewriter *self, weft_expr *expr)
{
    expr = rewrite_operands(self, expr);
    return expr->kind == EXPR_READ ? guarded_read(expr->tensor, expr->operands) : expr;
}

static bool has_ragged_loop_inside(const weft_stage *stage, int position)
{
    for (int i = position + 1; i < stage->loop_count; i++)
        if (stage->loops[i]->extent->contents & HAS_READ)
            return true;
    return false;
}

/* A region may have one row, and then its counter has been simplified away. The later iterations
 * lie in later regions, so it is the axis that moves on. */
static weft_expr *past_single_row(const nest *self, int position, weft_expr *read, int64_t distance)
{
    const weft_stage *stage = self->stage;
    for (int i = 0; self->counters[position]->high == 0 && i < stage->rank; i++)
        if (axis_loop(stage, i) == stage->loops[position])
            return substitute(read, stage->axes[i],
                              make_binary_int(EXPR_ADD, stage->axes[i], distance));
    return read;
}

static statement *prefetch_ahead(nest *self, int position, weft_expr *read, int64_t distance)
{
    read = at_point(self, past_single_row(self, position, read, distance));
    if (read->kind != EXPR_READ) /* it is known to be a constant */
        return NULL;
    bool is_start = has_ragged_loop_inside(self->stage, position);
    weft_expr *counter = self->counters[position];
    rewriter ahead = {.rule = guard_afresh};
    map_put(&ahead.done, counter, make_binary_int(EXPR_ADD, counter, distance));
    for (int i = position + 1; is_start && i < self->stage->loop_count; i++)
        map_put(&ahead.done, self->counters[i], make_index(read->context, 0));
    read = rewrite_operands(&ahead, read);
    map_clear(&ahead.done);
    int last = read->tensor->rank - 1;
    weft_expr *indices[WEFT_MAX_RANK];
    for (int i = 0; i <= last; i++)
        indices[i] = read->operands[i];
    statement *lines = NULL;
    for (int line = 0; line < (is_start && last >= 0 ? FIRST_LINES : 1); line++) {
        if (line)
            indices[last] = make_binary_int(EXPR_ADD, indices[last],
                                            CACHE_LINE_BYTES / (int64_t)weft_type_size(read->type));
        lines = make_sequence(
            lines, make_prefetch(make_read(read->tensor, indices, make_bool(read->context, true))));
    }
    return lines;
}

static statement *prefetches_of(nest *self, int position)
{
    const weft_stage *stage = self->stage;
    pointer_list exprs = {0};
    if (!stage->loops[position]->prefetches.count)
        return NULL;
    for (int k = 0; k < (stage->reduces ? stage->reducing.state_count : stage->result_count); k++)
        list_append(stage->context, &exprs,
                    stage->reduces ? stage->reducing.element[k] : stage->results[k].value);
    pointer_list reads = reads_in(&exprs);
    statement *all = NULL;
    FOR_EACH (const prefetch, wanted, stage->loops[position]->prefetches)
        FOR_EACH (weft_expr, read, reads)
            if (read->tensor == wanted->tensor)
                all = make_sequence(all, prefetch_ahead(self, position, read, wanted->distance));
    return all;
}

static bool is_innermost_serial_loop(const nest *self, int position)
{
    int last = self->stage->loop_count - 1;
    while (last >= 0 &&
           (self->stage->loops[last]->kind != LOOP_SERIAL || most_trips(self, last) == 1))
        last--;
    return last == position;
}

/* Each loop shares out what one iteration of the loop around it covers. */
static statement *prefetch_evenly(nest *self, int position)
{
    const weft_stage *stage = self->stage;
    prefetch wanted = stage->even_prefetch;
    if (list_find(&stage->inputs, wanted.tensor) < 0 || !is_innermost_serial_loop(self, position))
        return NULL;
    const weft_stage *source = producer_of(stage->schedule, wanted.tensor);
    if (source && source->computed_at)
        return NULL;
    buffer *memory = buffer_of(self->owner, wanted.tensor);
    weft_expr *share = memory->count;
    weft_expr *offset = make_index(stage->context, wanted.distance);
    for (int i = 0; i <= position; i++) {
        weft_expr *counter = self->counters[i];
        weft_expr *trips = fold_int(EXPR_MAX, counter->variable->end, 1);
        share = fold(EXPR_FLOOR_DIV,
                     make_binary(EXPR_ADD, share, make_binary_int(EXPR_SUB, trips, 1)), trips);
        offset = fold(EXPR_ADD, offset, make_binary(EXPR_MUL, counter, share));
    }
    return make_prefetch(make_load(memory, offset, make_bool(stage->context, true)));
}

statement *prefetch_segment(nest *self, int position, statement *body)
{
    body = make_sequence(prefetch_evenly(self, position), body);
    return has_ragged_loop_inside(self->stage, position)
               ? make_sequence(prefetches_of(self, position), body)
               : body;
}

statement *add_prefetches(nest *self, statement *store)
{
    statement *before = NULL;
    for (int i = 0; i < self->stage->loop_count; i++)
        if (!has_ragged_loop_inside(self->stage, i))
            before = make_sequence(before, prefetches_of(self, i));
    return make_sequence(before, store);
}
