/* Short ways to write the arithmetic that the expansions of math.h are made of. */
#ifndef WEFT_SCHEDULES_MATH_NOTATION_H
#define WEFT_SCHEDULES_MATH_NOTATION_H

#include "ir/expr/expr.h"

static inline weft_expr *add(weft_expr *left, weft_expr *right)
{
    return make_binary(EXPR_ADD, left, right);
}

static inline weft_expr *subtract(weft_expr *left, weft_expr *right)
{
    return make_binary(EXPR_SUB, left, right);
}

static inline weft_expr *multiply(weft_expr *left, weft_expr *right)
{
    return make_binary(EXPR_MUL, left, right);
}

/* An operation whose right operand is a constant. */
static inline weft_expr *with(expr_kind kind, weft_expr *left, double right)
{
    return make_binary(kind, left, make_like(left, right));
}

static inline weft_expr *both(weft_expr *left, weft_expr *right)
{
    return make_binary(EXPR_AND, left, right);
}

static inline weft_expr *to_bits(weft_expr *value)
{
    return make_conversion(EXPR_BITCAST, value->type == WEFT_F32 ? WEFT_I32 : WEFT_I64, value);
}

static inline weft_expr *from_bits(weft_expr *bits)
{
    return make_conversion(EXPR_BITCAST, bits->type == WEFT_I32 ? WEFT_F32 : WEFT_F64, bits);
}

/* `value`, with its sign turned where `other` has a sign. */
static inline weft_expr *times_sign(weft_expr *value, weft_expr *other)
{
    weft_expr *sign = make_binary(EXPR_AND, to_bits(other), to_bits(make_like(other, -0.0)));
    return from_bits(make_binary(EXPR_XOR, to_bits(value), sign));
}

/* Coefficients from the highest power down. */
typedef struct polynomial {
    int count;
    double coefficients[24];
} polynomial;

static inline weft_expr *evaluate(const polynomial *fit, weft_expr *argument)
{
    weft_expr *sum = make_like(argument, fit->coefficients[0]);
    for (int i = 1; i < fit->count; i++)
        sum = make_mul_add(sum, argument, make_like(argument, fit->coefficients[i]));
    return sum;
}

#endif
