/* Quotients and remainders of indices. These rules cancel the divisions that split, fuse and
 * reshape introduce, so that strides show again. */
#include "ir/expr/linear.h"
#include "ir/expr/rewrite.h"

/* dividend = quotient * divisor + rest */
typedef struct division {
    weft_expr *quotient;
    weft_expr *rest;
} division;

static division divide_by_constant(const linear *dividend, int64_t divisor)
{
    linear quotient = {dividend->context, .constant = floor_quotient(dividend->constant, divisor)};
    linear rest = {dividend->context, .constant = dividend->constant % divisor};
    if (rest.constant < 0)
        rest.constant += divisor;
    for (int i = 0; i < dividend->count; i++) {
        term each = dividend->terms[i];
        if (each.coefficient % divisor == 0)
            linear_add(&quotient, each.product, each.coefficient / divisor);
        else
            linear_add(&rest, each.product, each.coefficient);
    }
    return (division){linear_expr(&quotient), linear_expr(&rest)};
}

/* Takes out the multiples of the divisor's first term. */
static division divide_by_sum(weft_expr *dividend, weft_expr *divisor)
{
    linear terms = linear_of(dividend);
    term leader = linear_of(divisor).terms[0];
    linear quotient = {.context = dividend->context};
    for (int i = 0; i < terms.count && leader.coefficient; i++) {
        weft_expr *cofactor = divide_product(terms.terms[i].product, leader.product);
        if (cofactor && terms.terms[i].coefficient % leader.coefficient == 0)
            linear_add(&quotient, cofactor, terms.terms[i].coefficient / leader.coefficient);
    }
    weft_expr *whole = linear_expr(&quotient);
    if (!whole)
        return (division){0};
    return (division){whole, fold(EXPR_SUB, dividend, make_binary(EXPR_MUL, whole, divisor))};
}

static bool is_proper(weft_expr *rest, weft_expr *divisor)
{
    return is_at_most(make_index(rest->context, 0), rest) &&
           is_at_most(fold_int(EXPR_ADD, rest, 1), divisor);
}

static weft_expr *take(expr_kind kind, division parts, weft_expr *divisor)
{
    if (is_proper(parts.rest, divisor))
        return kind == EXPR_FLOOR_DIV ? simplify(parts.quotient) : simplify(parts.rest);
    if (is_integer(parts.quotient, 0))
        return NULL;
    weft_expr *smaller = fold(kind, parts.rest, divisor);
    return kind == EXPR_FLOOR_DIV ? fold(EXPR_ADD, parts.quotient, smaller) : smaller;
}

/* (4a + b) / 12 is a / 3 if b is within 0..4, and the remainder is 4 * (a % 3) + b. */
static weft_expr *cancel_common_factor(expr_kind kind, const linear *dividend, int64_t divisor)
{
    for (int i = 0; i < dividend->count; i++) {
        int64_t factor = common_divisor(dividend->terms[i].coefficient, divisor);
        if (factor == 1 || factor == divisor)
            continue;
        division parts = divide_by_constant(dividend, factor);
        if (!parts.quotient || !parts.rest || parts.rest->low < 0 || parts.rest->high >= factor)
            continue;
        weft_expr *reduced = fold_int(kind, parts.quotient, divisor / factor);
        if (kind == EXPR_FLOOR_DIV)
            return reduced;
        return fold(EXPR_ADD, make_binary_int(EXPR_MUL, reduced, factor), parts.rest);
    }
    return NULL;
}

/* (x / a) / b is x / (ab). If b divides a, (x % a) % b is x % b, and (x % a) / b is
 * (x / b) % (a / b). */
static weft_expr *merge_divisions(expr_kind kind, weft_expr *dividend, weft_expr *divisor)
{
    if (dividend->kind != EXPR_FLOOR_DIV && dividend->kind != EXPR_FLOOR_MOD)
        return NULL;
    weft_expr *value = dividend->operands[0];
    weft_expr *first = dividend->operands[1];
    if (dividend->kind == EXPR_FLOOR_DIV)
        return kind == EXPR_FLOOR_DIV ? fold(kind, value, make_binary(EXPR_MUL, first, divisor))
                                      : NULL;
    if (!is_integer(fold(EXPR_FLOOR_MOD, first, divisor), 0))
        return NULL;
    weft_expr *direct = fold(kind, value, divisor);
    return kind == EXPR_FLOOR_MOD ? direct
                                  : fold(EXPR_FLOOR_MOD, direct, fold(kind, first, divisor));
}

static weft_expr *simplify_by_constant(expr_kind kind, weft_expr *dividend, weft_expr *divisor)
{
    linear terms = linear_of(dividend);
    if (terms.overflowed || divisor->integer <= 0)
        return NULL;
    division parts = divide_by_constant(&terms, divisor->integer);
    if (!parts.quotient || !parts.rest)
        return NULL;
    weft_expr *period = make_binary(EXPR_FLOOR_DIV, parts.rest, divisor);
    if (period->low == period->high) {
        int64_t skipped = saturating_mul(period->low, divisor->integer);
        return kind == EXPR_FLOOR_DIV ? fold_int(EXPR_ADD, parts.quotient, period->low)
                                      : fold_int(EXPR_SUB, parts.rest, skipped);
    }
    weft_expr *result = take(kind, parts, divisor);
    return result ? result : cancel_common_factor(kind, &terms, divisor->integer);
}

static weft_expr *simplify_by_sum(expr_kind kind, weft_expr *dividend, weft_expr *divisor)
{
    linear divisor_terms = linear_of(divisor);
    if (divisor_terms.overflowed || linear_of(dividend).overflowed)
        return NULL;
    division parts = divide_by_sum(dividend, divisor);
    if (!parts.rest)
        return NULL;
    /* With several terms in the divisor, the rest may be no simpler than the dividend was. */
    bool is_one_term = divisor_terms.count == 1 && divisor_terms.constant == 0;
    return is_one_term || is_proper(parts.rest, divisor) ? take(kind, parts, divisor) : NULL;
}

weft_expr *simplify_division(expr_kind kind, weft_expr *dividend, weft_expr *divisor)
{
    weft_expr *result = is_constant(divisor) ? simplify_by_constant(kind, dividend, divisor)
                                             : simplify_by_sum(kind, dividend, divisor);
    return result ? result : merge_divisions(kind, dividend, divisor);
}
