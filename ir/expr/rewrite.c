/* Generic walks over expressions. */
#include "ir/expr/rewrite.h"

#include <math.h>

weft_expr *rewrite(rewriter *self, weft_expr *expr)
{
    weft_expr *result = map_get(&self->done, expr);
    if (!result) {
        result = self->rule ? self->rule(self, expr) : rewrite_operands(self, expr);
        map_put(&self->done, expr, result);
    }
    return result;
}

weft_expr *rewrite_operands(rewriter *self, weft_expr *expr)
{
    weft_expr *operands[WEFT_MAX_RANK + 1];
    for (int i = 0; i < expr->operand_count; i++)
        operands[i] = rewrite(self, expr->operands[i]);
    return remake_expr(expr, operands);
}

weft_expr *substitute(weft_expr *expr, const weft_expr *old, weft_expr *replacement)
{
    rewriter substitution = {0};
    map_put(&substitution.done, old, replacement);
    expr = rewrite(&substitution, expr);
    map_clear(&substitution.done);
    return expr;
}

/* `only` points to the kind that is wanted, or is NULL for all. */
static void gather(weft_expr *expr, const expr_kind *only, uint32_t walk, pointer_list *found)
{
    if (expr->last_walk == walk)
        return;
    expr->last_walk = walk;
    for (int i = 0; i < expr->operand_count; i++)
        gather(expr->operands[i], only, walk, found);
    if (!only || (expr->kind == *only && list_find(found, expr) < 0))
        list_append(expr->context, found, expr);
}

void collect(weft_expr *expr, expr_kind kind, pointer_list *found)
{
    gather(expr, &kind, context_next_id(expr->context), found);
}

void collect_nodes(const pointer_list *exprs, pointer_list *nodes)
{
    uint32_t walk = 0;
    for (int i = 0; i < exprs->count; i++) {
        weft_expr *expr = exprs->items[i];
        walk = walk ? walk : context_next_id(expr->context);
        gather(expr, NULL, walk, nodes);
    }
}

static bool search(weft_expr *expr, const weft_expr *wanted, uint32_t walk)
{
    if (expr == wanted)
        return true;
    if (!(expr->variable_bits & wanted->variable_bits) || expr->last_walk == walk)
        return false;
    expr->last_walk = walk;
    for (int i = 0; i < expr->operand_count; i++)
        if (search(expr->operands[i], wanted, walk))
            return true;
    return false;
}

bool depends_on(weft_expr *expr, const weft_expr *variable_expr)
{
    return search(expr, variable_expr, context_next_id(expr->context));
}

static void gather_conjuncts(weft_expr *condition, uint32_t walk, pointer_list *parts)
{
    if (condition->last_walk == walk)
        return;
    condition->last_walk = walk;
    if (condition->kind == EXPR_AND) {
        gather_conjuncts(condition->operands[0], walk, parts);
        gather_conjuncts(condition->operands[1], walk, parts);
    } else if (condition->low != 1 && list_find(parts, condition) < 0) {
        list_append(condition->context, parts, condition);
    }
}

void split_conjunction(weft_expr *condition, pointer_list *parts)
{
    gather_conjuncts(condition, context_next_id(condition->context), parts);
}

int64_t known_upper_bound(weft_expr *expr)
{
    pointer_list sizes = {0};
    collect(expr, EXPR_VARIABLE, &sizes);
    FOR_EACH (const weft_expr, size, sizes)
        if (size->high == WEFT_MAX_ELEMENTS)
            return -1;
    return expr->high < INT64_MAX ? expr->high : -1;
}

typedef struct guessing {
    rewriter base;
    int64_t usual;
} guessing;

/* Large sizes take most of the time and small ones are the most frequent, so the guess for a
 * bounded size is a geometric mean. */
static weft_expr *guess_variable(rewriter *self, weft_expr *expr)
{
    if (expr->kind != EXPR_VARIABLE)
        return rewrite_operands(self, expr);
    if (expr->variable->role != VARIABLE_SIZE)
        return make_index(expr->context, expr->low);
    int64_t guess = lesser(greater(((guessing *)self)->usual, expr->low), expr->high);
    if (expr->high < WEFT_MAX_ELEMENTS)
        guess = (int64_t)sqrt((double)guess * (double)expr->high);
    return make_index(expr->context, guess);
}

int64_t likely_value(weft_expr *expr, int64_t usual)
{
    guessing sizes = {{.rule = guess_variable}, usual};
    expr = simplify(rewrite(&sizes.base, expr));
    map_clear(&sizes.base.done);
    return expr->high;
}
