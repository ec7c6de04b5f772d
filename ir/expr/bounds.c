/* Constant bounds of integer and bool expressions. They are exact for constant operands, so they
 * also fold constants. The ends of the int64 range stand for "unbounded". */
#include "ir/expr/expr.h"
#include "ir/support/number.h"

typedef struct range {
    int64_t low;
    int64_t high;
} range;

static const range unbounded = {INT64_MIN, INT64_MAX};

static bool is_infinite(int64_t value)
{
    return value == INT64_MIN || value == INT64_MAX;
}

int64_t saturating_add(int64_t left, int64_t right)
{
    int64_t sum;
    if (is_infinite(left) || is_infinite(right))
        return is_infinite(left) ? left : right;
    if (__builtin_add_overflow(left, right, &sum))
        return left < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

int64_t saturating_mul(int64_t left, int64_t right)
{
    int64_t product;
    if (left == 0 || right == 0)
        return 0;
    if (is_infinite(left) || is_infinite(right) || __builtin_mul_overflow(left, right, &product))
        return (left < 0) != (right < 0) ? INT64_MIN : INT64_MAX;
    return product;
}

int64_t floor_quotient(int64_t dividend, int64_t divisor)
{
    if (divisor <= 0)
        return 0;
    return dividend / divisor - (dividend % divisor < 0);
}

static range range_of(const weft_expr *expr)
{
    return (range){expr->low, expr->high};
}

static range type_range(weft_type type)
{
    if (weft_type_is_float(type) || type == WEFT_U64)
        return unbounded;
    return (range){integer_lowest(type), integer_highest(type)};
}

static range hull(range first, range second)
{
    return (range){lesser(first.low, second.low), greater(first.high, second.high)};
}

static range negated(range value)
{
    return (range){saturating_mul(value.high, -1), saturating_mul(value.low, -1)};
}

static range sum(range left, range right)
{
    bool no_low = is_infinite(left.low) || is_infinite(right.low);
    bool no_high = is_infinite(left.high) || is_infinite(right.high);
    return (range){no_low ? INT64_MIN : saturating_add(left.low, right.low),
                   no_high ? INT64_MAX : saturating_add(left.high, right.high)};
}

static range scaled(range value, int64_t factor)
{
    int64_t first = saturating_mul(value.low, factor);
    int64_t second = saturating_mul(value.high, factor);
    return (range){lesser(first, second), greater(first, second)};
}

static range floor_division(range dividend, range divisor)
{
    if (divisor.low < 0)
        return unbounded;
    /* Dividing by zero gives zero, as the largest divisors nearly do. */
    int64_t least = greater(divisor.low, 1);
    int64_t low = floor_quotient(dividend.low, dividend.low < 0 ? least : divisor.high);
    int64_t high = floor_quotient(dividend.high, dividend.high < 0 ? divisor.high : least);
    range result = {is_infinite(dividend.low) ? INT64_MIN : low,
                    is_infinite(dividend.high) ? INT64_MAX : high};
    return divisor.low == 0 ? hull(result, (range){0, 0}) : result;
}

static range floor_modulo(range dividend, range divisor, weft_type type)
{
    if (divisor.low < 0 || (divisor.low == 0 && type != WEFT_INDEX))
        return unbounded;
    if (divisor.low == divisor.high && divisor.low > 0 && !is_infinite(dividend.low)) {
        range quotient = floor_division(dividend, divisor);
        if (quotient.low == quotient.high)
            return sum(dividend, negated(scaled(quotient, divisor.low)));
    }
    int64_t high = is_infinite(divisor.high) ? INT64_MAX : greater(divisor.high - 1, 0);
    return (range){0, dividend.low >= 0 ? lesser(high, dividend.high) : high};
}

static range comparison(expr_kind kind, range left, range right)
{
    range difference = sum(left, negated(right));
    bool is_zero = difference.low == 0 && difference.high == 0;
    bool may_be_zero = difference.low <= 0 && difference.high >= 0;
    switch (kind) {
    case EXPR_EQUAL:
        return (range){is_zero, may_be_zero};
    case EXPR_NOT_EQUAL:
        return (range){!may_be_zero, !is_zero};
    case EXPR_LESS:
        return (range){difference.high < 0, difference.low < 0};
    default:
        return (range){difference.high <= 0, difference.low <= 0};
    }
}

static range binary_range(const weft_expr *expr)
{
    range left = range_of(expr->operands[0]);
    range right = range_of(expr->operands[1]);
    if (is_comparison(expr->kind))
        return comparison(expr->kind, left, right);
    bool is_bool = expr->type == WEFT_BOOL;
    switch (expr->kind) {
    case EXPR_ADD:
        return sum(left, right);
    case EXPR_SUB:
        return sum(left, negated(right));
    case EXPR_MUL:
        return hull(scaled(left, right.low), scaled(left, right.high));
    case EXPR_FLOOR_DIV:
        return floor_division(left, right);
    case EXPR_FLOOR_MOD:
        return floor_modulo(left, right, expr->type);
    case EXPR_MIN:
        return (range){lesser(left.low, right.low), lesser(left.high, right.high)};
    case EXPR_MAX:
        return (range){greater(left.low, right.low), greater(left.high, right.high)};
    case EXPR_AND:
        return is_bool ? (range){left.low & right.low, left.high & right.high} : unbounded;
    case EXPR_OR:
        return is_bool ? (range){left.low | right.low, left.high | right.high} : unbounded;
    case EXPR_RAMP:
        return sum(left, hull((range){0, 0}, scaled(right, expr->lanes - 1)));
    default:
        return unbounded;
    }
}

static range variable_range(const variable *facts)
{
    if (facts->role == VARIABLE_SIZE)
        return (range){facts->least, facts->most};
    if (!facts->begin)
        return unbounded;
    /* Nothing runs in an empty range, so any bounds will do for it. */
    int64_t last = saturating_add(facts->end->high, -1);
    return (range){facts->begin->low, greater(last, facts->begin->low)};
}

static range conversion_range(const weft_expr *expr)
{
    range value = range_of(expr->operands[0]);
    if (expr->type != WEFT_INDEX)
        return value;
    return (range){wrap_integer(WEFT_INDEX, value.low), wrap_integer(WEFT_INDEX, value.high)};
}

static range selection_range(const weft_expr *expr)
{
    const weft_expr *condition = expr->operands[0];
    if (condition->low == condition->high)
        return range_of(expr->operands[condition->low ? 1 : 2]);
    return hull(range_of(expr->operands[1]), range_of(expr->operands[2]));
}

/* The bounds before any wrapping. */
static range exact_range(const weft_expr *expr)
{
    range first = expr->operand_count ? range_of(expr->operands[0]) : unbounded;
    switch (expr->kind) {
    case EXPR_CONSTANT:
        return (range){expr->integer, expr->integer};
    case EXPR_VARIABLE:
        return variable_range(expr->variable);
    case EXPR_CAST:
    case EXPR_CONVERT:
        return conversion_range(expr);
    case EXPR_NEG:
        return negated(first);
    case EXPR_ABS:
        return (range){greater(0, greater(first.low, negated(first).low)),
                       greater(first.high, negated(first).high)};
    case EXPR_NOT:
        return expr->type == WEFT_BOOL ? (range){!first.high, !first.low} : unbounded;
    case EXPR_SELECT:
        return selection_range(expr);
    case EXPR_BROADCAST:
        return first;
    case EXPR_SHUFFLE:
        return hull(first, range_of(expr->operands[expr->operand_count - 1]));
    case EXPR_READ:
    case EXPR_LOAD:
        return unbounded;
    default:
        return expr->operand_count == 2 ? binary_range(expr) : unbounded;
    }
}

void infer_bounds(weft_expr *expr)
{
    range result = type_range(expr->type);
    if (!weft_type_is_float(expr->type) && expr->type != WEFT_U64) {
        range exact = exact_range(expr);
        bool saturated = is_infinite(exact.low) || is_infinite(exact.high);
        bool may_wrap = saturated || exact.low < result.low || exact.high > result.high;
        if (expr->type == WEFT_INDEX)
            result = (range){is_infinite(exact.low) ? INT64_MIN : exact.low,
                             is_infinite(exact.high) ? INT64_MAX : exact.high};
        else if (!may_wrap)
            result = exact;
    }
    expr->low = result.low;
    expr->high = result.high;
}
