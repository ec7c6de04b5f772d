/* Borders on a device. A branch around each multiply-add of a register tile would keep the tile
 * from sharing its loads, and a second copy of the loops would make most waves run both. So inside
 * the tile the update has no guards. A load outside its tensor gives zero, a term in the padding is
 * the identity, and the accumulators past the last output hold values that are never stored. */
#include "schedules/lowering/lowering.h"

#include <math.h>

weft_expr *without_idle_counters(const nest *self, weft_expr *condition)
{
    const weft_stage *stage = self->stage;
    if (!is_device(stage->schedule->target))
        return condition;
    for (int i = stage->loop_count - 1; i >= 0; i--) {
        weft_expr *counter = self->counters[i];
        weft_expr *margin = inequality_margin(condition);
        loop_kind kind = stage->loops[i]->kind;
        if (!margin || (kind != LOOP_VECTOR && kind != LOOP_UNROLLED))
            break;
        if (!depends_on(margin, counter))
            continue;
        weft_expr *coarse = fold_int(EXPR_FLOOR_DIV, margin, most_trips(self, i));
        if (!depends_on(coarse, counter))
            condition = fold(EXPR_LESS_EQUAL, make_like(coarse, 0), coarse);
    }
    return condition;
}

/* The position from which on the loops are unrolled or vector loops over outputs. */
static int register_tile_start(const weft_stage *stage)
{
    int first = stage->loop_count;
    for (; first > first_reducing(stage); first--) {
        const weft_loop *loop = stage->loops[first - 1];
        if (loop->reduces || (loop->kind != LOOP_VECTOR && loop->kind != LOOP_UNROLLED))
            break;
    }
    return first;
}

/* The condition that a guard holds at some point of the loops from `first` on; or NULL. */
static weft_expr *holds_somewhere(const nest *self, int first, weft_expr *condition)
{
    weft_expr *margin = inequality_margin(condition);
    for (int i = self->stage->loop_count - 1; margin && i >= first; i--)
        margin = bound_over(margin, self->counters[i], true);
    return margin ? fold(EXPR_LESS_EQUAL, make_like(margin, 0), margin) : NULL;
}

weft_expr *choose_predicated_loops(nest *self)
{
    const weft_stage *stage = self->stage;
    weft_expr *always = make_bool(stage->context, true);
    int first = register_tile_start(stage);
    self->first_predicated = stage->loop_count + 1;
    if (!is_device(stage->schedule->target) || stage->reducing.is_scan ||
        first == stage->loop_count)
        return always;
    /* A guard that reads may count on the others to make its read safe. */
    FOR_EACH (const guard, each, self->reduce_guards)
        if (each->level >= first && each->condition->contents & HAS_READ)
            return always;
    weft_expr *has_output = always;
    FOR_EACH (const guard, each, self->output_guards) {
        if (each->level < first)
            continue;
        weft_expr *weaker = holds_somewhere(self, first, each->condition);
        if (!weaker || each->condition->contents & HAS_READ)
            return always;
        has_output = make_both(has_output, weaker);
    }
    self->first_predicated = first;
    return has_output;
}

typedef struct guarding {
    rewriter base;
    const nest *loops;
} guarding;

static bool varies_in_tile(const nest *self, weft_expr *expr)
{
    for (int i = self->first_predicated; i < self->stage->loop_count; i++)
        if (depends_on(expr, self->counters[i]))
            return true;
    return false;
}

/* The padding of a blocked axis may be read too. */
static weft_expr *readable_extent(weft_stage *source, const weft_tensor *tensor, int axis)
{
    const layout *storage = source ? &result_of(source, tensor)->storage : NULL;
    int64_t block = storage ? greater(storage->blocks[axis], 1) : 1;
    return fold_int(EXPR_MUL, ceil_quotient(tensor->shape[axis], block), block);
}

/* A stage's reads have only those guards that its own ranges and its condition do not imply. This
 * puts the others back. The region of an inner stage gets its guards once its box is known. */
static weft_expr *guard_in_tile(rewriter *base, weft_expr *expr)
{
    const nest *loops = ((guarding *)base)->loops;
    expr = rewrite_operands(base, expr);
    weft_stage *source =
        expr->kind == EXPR_READ ? producer_of(loops->stage->schedule, expr->tensor) : NULL;
    if (expr->kind != EXPR_READ || (source && source->computed_at))
        return expr;
    pointer_list parts = {0};
    split_conjunction(read_guard(expr), &parts);
    for (int i = 0; i < 2 * expr->tensor->rank; i++) {
        weft_expr *index = expr->operands[i / 2];
        weft_expr *part = i % 2
                              ? fold(EXPR_LESS, index, readable_extent(source, expr->tensor, i / 2))
                              : fold(EXPR_LESS_EQUAL, make_like(index, 0), index);
        part = without_idle_counters(loops, part);
        if (varies_in_tile(loops, part))
            split_conjunction(part, &parts);
    }
    weft_expr *inside = make_bool(expr->context, true);
    FOR_EACH (weft_expr, part, parts)
        inside = make_both(inside, part);
    return make_read(expr->tensor, expr->operands, inside);
}

/* Whether no value is infinite or NaN, so that zero times any of them is zero. */
static bool is_finite(const weft_schedule *schedule, const weft_expr *value)
{
    if (!weft_type_is_float(value->type))
        return true;
    if (value->kind == EXPR_CAST)
        return weft_type_size(value->type) > weft_type_size(value->operands[0]->type) &&
               is_finite(schedule, value->operands[0]);
    if (value->kind != EXPR_READ)
        return false;
    weft_stage *source = producer_of(schedule, value->tensor);
    /* Outside its tensor, the region of an inner stage holds anything. */
    if (source && source->computed_at &&
        !simplify(read_guard(guarded_read(value->tensor, value->operands)))->low)
        return false;
    if (source)
        return !source->places && is_finite(schedule, result_of(source, value->tensor)->value);
    const weft_array *values = value->tensor->values;
    for (int64_t i = 0; values && i < weft_array_count(values); i++)
        if (!isfinite(weft_array_get_real(values, i)))
            return false;
    return values != NULL;
}

/* `value` where the condition holds, and zero elsewhere. A read's own guard may see to that. */
static weft_expr *or_zero(weft_expr *condition, weft_expr *value)
{
    const weft_expr *read = value->kind == EXPR_CAST ? value->operands[0] : value;
    if (read->kind != EXPR_READ)
        return make_select(condition, value, make_like(value, 0));
    pointer_list parts = {0};
    split_conjunction(read_guard(read), &parts);
    int known = parts.count;
    split_conjunction(condition, &parts);
    return parts.count == known ? value : make_select(condition, value, make_like(value, 0));
}

/* In a sum of products it is enough that the padded factor is zero. NULL for any other reduction,
 * and where the other factor may not be finite. */
static weft_expr *pad_one_factor(const nest *self, weft_expr *condition, weft_expr *element)
{
    const weft_stage *stage = self->stage;
    const reduction *reducing = &stage->reducing;
    if (reducing->state_count > 1 || element->kind != EXPR_MUL ||
        reducing->element[0]->kind != EXPR_MUL ||
        reducing->merged[0] != make_binary(EXPR_ADD, reducing->left[0], reducing->right[0]))
        return NULL;
    for (int i = stage->rank; i < stage->axis_count; i++)
        if (axis_loop(stage, i)->extent->contents & HAS_AXIS)
            return NULL;
    for (int i = 0; i < 2; i++) {
        weft_expr *factors[] = {element->operands[0], element->operands[1]};
        factors[i] = or_zero(condition, factors[i]);
        if (is_finite(stage->schedule, reducing->element[0]->operands[1 - i]))
            return make_binary(EXPR_MUL, factors[0], factors[1]);
    }
    return NULL;
}

void predicate_element(const nest *self, weft_expr **element)
{
    const reduction *reducing = &self->stage->reducing;
    if (self->first_predicated > self->stage->loop_count)
        return;
    guarding reads = {{.rule = guard_in_tile}, self};
    for (int k = 0; k < reducing->state_count; k++)
        element[k] = rewrite(&reads.base, element[k]);
    map_clear(&reads.base.done);
    weft_expr *counts = make_bool(self->stage->context, true);
    FOR_EACH (const guard, each, self->reduce_guards)
        if (each->level >= self->first_predicated)
            counts = make_both(counts, each->condition);
    if (counts->low == 1)
        return;
    weft_expr *product = pad_one_factor(self, counts, element[0]);
    for (int k = 0; k < reducing->state_count; k++)
        element[k] = product ? product : make_select(counts, element[k], reducing->identity[k]);
}
