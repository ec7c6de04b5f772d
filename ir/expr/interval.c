/* How an index varies with one variable: its symbolic bounds, and its stride. */
#include "ir/expr/linear.h"
#include "ir/expr/rewrite.h"

static weft_expr *constant_bound(weft_expr *expr, bool upper)
{
    int64_t bound = upper ? expr->high : expr->low;
    return bound == INT64_MIN || bound == INT64_MAX ? NULL : make_index(expr->context, bound);
}

static weft_expr *combine(expr_kind kind, weft_expr *left, weft_expr *right)
{
    return left && right ? fold(kind, left, right) : NULL;
}

static weft_expr *bound_product(weft_expr *expr, weft_expr *counter, bool upper)
{
    bool left_varies = depends_on(expr->operands[0], counter);
    weft_expr *varying = expr->operands[left_varies ? 0 : 1];
    weft_expr *factor = expr->operands[left_varies ? 1 : 0];
    if (depends_on(factor, counter) || (factor->low < 0 && factor->high > 0))
        return NULL;
    return combine(EXPR_MUL, bound_over(varying, counter, factor->low >= 0 ? upper : !upper),
                   factor);
}

static weft_expr *bound_division(weft_expr *expr, weft_expr *counter, bool upper)
{
    weft_expr *divisor = expr->operands[1];
    if (depends_on(divisor, counter))
        return NULL;
    /* A fused loop runs only if its run-time extents are positive, which their bounds do not say.
     */
    weft_expr *end = counter->variable->end;
    if (expr->kind == EXPR_FLOOR_DIV && upper && expr->operands[0] == counter &&
        counter->low >= 0 && is_integer(fold(EXPR_FLOOR_MOD, end, divisor), 0))
        return fold_int(EXPR_SUB, make_binary(EXPR_FLOOR_DIV, end, divisor), 1);
    if (expr->kind == EXPR_FLOOR_DIV)
        return combine(expr->kind, bound_over(expr->operands[0], counter, upper), divisor);
    if (is_constant(divisor))
        return NULL;
    return upper ? fold_int(EXPR_SUB, divisor, 1) : make_index(expr->context, 0);
}

static weft_expr *bound_operation(weft_expr *expr, weft_expr *counter, bool upper)
{
    weft_expr *const *operands = expr->operands;
    switch (expr->kind) {
    case EXPR_VARIABLE:
        return upper ? fold_int(EXPR_SUB, expr->variable->end, 1) : simplify(expr->variable->begin);
    case EXPR_NEG:
        return combine(EXPR_SUB, make_index(expr->context, 0),
                       bound_over(operands[0], counter, !upper));
    case EXPR_ADD:
    case EXPR_SUB:
    case EXPR_MIN:
    case EXPR_MAX: {
        weft_expr *left = bound_over(operands[0], counter, upper);
        bool flips = expr->kind == EXPR_SUB;
        return combine(expr->kind, left, bound_over(operands[1], counter, upper != flips));
    }
    case EXPR_MUL:
        return bound_product(expr, counter, upper);
    case EXPR_FLOOR_DIV:
    case EXPR_FLOOR_MOD:
        return bound_division(expr, counter, upper);
    default:
        return NULL;
    }
}

weft_expr *bound_over(weft_expr *expr, weft_expr *variable_expr, bool upper)
{
    /* Shared parts are bounded once for each use, which only a shallow expression can afford. */
    enum {
        MAX_NESTING = 48
    };
    if (!depends_on(expr, variable_expr))
        return expr;
    weft_expr *bound =
        expr->depth > MAX_NESTING ? NULL : bound_operation(expr, variable_expr, upper);
    return bound ? bound : constant_bound(expr, upper);
}

weft_expr *linear_stride(weft_expr *expr, weft_expr *variable_expr, weft_expr **base)
{
    linear sum = linear_of(expr);
    linear stride = {.context = expr->context};
    linear rest = {.context = expr->context, .constant = sum.constant};
    if (sum.overflowed)
        return NULL;
    for (int i = 0; i < sum.count; i++) {
        term each = sum.terms[i];
        if (!depends_on(each.product, variable_expr)) {
            linear_add(&rest, each.product, each.coefficient);
            continue;
        }
        weft_expr *cofactor = divide_product(each.product, variable_expr);
        if (!cofactor || depends_on(cofactor, variable_expr))
            return NULL;
        linear_add(&stride, cofactor, each.coefficient);
    }
    if (base)
        *base = linear_expr(&rest);
    return linear_expr(&stride);
}
