/* A maximum of floats starts at -inf, so its first term needs no merge. A back end does not see
 * that through the test for NaN, and a window has so few terms that the one merge counts:
 *
 *     state = -inf                becomes    state = -inf
 *     state = max(state, x[0])               state = x[0]
 */
#include "schedules/passes/passes.h"

#include <math.h>

typedef struct forwarder {
    rewriter base;
    pointer_list starts; /* the stores whose infinity is still in its accumulator */
} forwarder;

/* The value in every lane of a float constant, and 0 for any other expression. */
static double real_value(const weft_expr *expr)
{
    const weft_expr *lane = expr->kind == EXPR_BROADCAST ? expr->operands[0] : expr;
    return is_constant(lane) && weft_type_is_float(lane->type) ? lane->real : 0;
}

static weft_expr *forward_start(rewriter *base, weft_expr *expr)
{
    FOR_EACH (const statement, start, ((forwarder *)base)->starts)
        if (start->places[0] == expr)
            return start->values[0];
    expr = rewrite_operands(base, expr);
    bool is_first_term = (expr->kind == EXPR_MAX && real_value(expr->operands[0]) == -INFINITY) ||
                         (expr->kind == EXPR_MIN && real_value(expr->operands[0]) == INFINITY);
    return is_first_term ? expr->operands[1] : expr;
}

static bool may_overwrite(const statement *store, const weft_expr *place)
{
    const weft_expr *index = place->operands[0];
    for (int k = 0; k < store->store_count; k++) {
        const weft_expr *written = store->places[k]->operands[0];
        if (store->places[k]->buffer == place->buffer && written->low <= index->high &&
            index->low <= written->high)
            return true;
    }
    return false;
}

static bool is_start(const statement *store)
{
    const weft_expr *place = store->places[0];
    return place->buffer->is_accumulator && place->operands[1]->low &&
           !(place->operands[0]->contents & HAS_READ) && isinf(real_value(store->values[0]));
}

static statement *forward_to_store(forwarder *self, const statement *store)
{
    statement *changed = copy_statement(store);
    for (int k = 0; self->starts.count && k < store->store_count; k++)
        changed->values[k] = rewrite(&self->base, store->values[k]);
    map_clear(&self->base.done);
    pointer_list kept = {0};
    FOR_EACH (statement, start, self->starts)
        if (!may_overwrite(store, start->places[0]))
            list_append(store->context, &kept, start);
    if (is_start(changed))
        list_append(store->context, &kept, changed);
    self->starts = kept;
    return changed;
}

static statement *forward_within(statement *code, void *data);

static statement *forward_afresh(statement *code, void *unused)
{
    (void)unused;
    return forward_within(code, &(forwarder){.base.rule = forward_start});
}

static statement *forward_within(statement *code, void *data)
{
    forwarder *self = data;
    if (code->kind == STATEMENT_STORE)
        return forward_to_store(self, code);
    if (code->kind == STATEMENT_BLOCK || code->kind == STATEMENT_ALLOCATE)
        return change_children(code, forward_within, self);
    if (code->kind == STATEMENT_PREFETCH)
        return code;
    /* Nothing is carried into or out of a loop, or either arm of a branch. */
    self->starts = (pointer_list){0};
    return change_children(code, forward_afresh, NULL);
}

statement *skip_first_merges(statement *code, const weft_target *target)
{
    (void)target;
    return forward_afresh(code, NULL);
}
