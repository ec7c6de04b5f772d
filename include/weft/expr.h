/* Expressions: the typed, immutable formulas that tensors are made of.
 *
 * Nothing converts in silence: the operands of an operation have one type. Every operation has a
 * value for all operands, so no expression traps. Integers wrap. Equal expressions are one object,
 * so `==` compares them. */
#ifndef WEFT_EXPR_H
#define WEFT_EXPR_H

#include <weft/context.h>

/* The deepest that an expression may nest. */
#define WEFT_MAX_DEPTH 512

typedef struct weft_expr weft_expr;

/* A borrowed list. WEFT_EXPRS(a, b) writes one in place, and WEFT_NO_EXPRS is the empty one. */
typedef struct weft_exprs {
    int count;
    weft_expr *const *items;
} weft_exprs;

#ifdef __cplusplus
#include <initializer_list>
inline weft_exprs weft_exprs_of(std::initializer_list<weft_expr *> items)
{
    return {static_cast<int>(items.size()), items.begin()};
}
#define WEFT_EXPRS(...) weft_exprs_of({__VA_ARGS__})
#define WEFT_NO_EXPRS weft_exprs_of({})
#else
#define WEFT_EXPRS(...)                                                                            \
    ((weft_exprs){(int)(sizeof((weft_expr *[]){__VA_ARGS__}) / sizeof(weft_expr *)),               \
                  (weft_expr *[]){__VA_ARGS__}})
#define WEFT_NO_EXPRS ((weft_exprs){0, NULL})
#endif

/* Constants. The value is converted to the type as by weft_cast. */
WEFT_API weft_expr *weft_index(weft_context *context, int64_t value);
WEFT_API weft_expr *weft_integer(weft_context *context, weft_type type, int64_t value);
WEFT_API weft_expr *weft_real(weft_context *context, weft_type type, double value);
/* A constant of the type of `model`. */
WEFT_API weft_expr *weft_like(weft_expr *model, double value);
/* The ends of a type's range. For floats these are the infinities. */
WEFT_API weft_expr *weft_lowest(weft_context *context, weft_type type);
WEFT_API weft_expr *weft_highest(weft_context *context, weft_type type);

/* A size that is given at run time. One name is one size. */
WEFT_API weft_expr *weft_size(weft_context *context, const char *name);
/* A size that stays from `low` to `high`, both included. Compiled code checks that, and counts on
 * it. The same name and bounds give the same size, and equal bounds give a constant. */
WEFT_API weft_expr *weft_size_between(weft_context *context, const char *name, int64_t low,
                                      int64_t high);
/* An output axis, which runs from 0 up to `extent`. The extent is made of integers and sizes. */
WEFT_API weft_expr *weft_axis(const char *name, weft_expr *extent);
/* An axis to reduce over, from `begin` up to `end`, and empty if `end` is not greater. The bounds
 * may use the tensor's output axes and read other tensors. */
WEFT_API weft_expr *weft_reduce_axis(const char *name, weft_expr *begin, weft_expr *end);
/* An axis of weft_compute_ragged. Its bounds may read tensors, and use the axes before it. */
WEFT_API weft_expr *weft_ragged_axis(const char *name, weft_expr *begin, weft_expr *end);

/* A float becomes an integer by truncation, saturates, and gives 0 for NaN. An integer wraps into
 * a narrower one, but saturates at WEFT_MAX_ELEMENTS either side of 0 when it becomes an index.
 * Anything but zero is true. */
WEFT_API weft_expr *weft_cast(weft_type type, weft_expr *value);

WEFT_API weft_expr *weft_add(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_sub(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_mul(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_add_int(weft_expr *left, int64_t right);
WEFT_API weft_expr *weft_mul_int(weft_expr *left, int64_t right);
/* C's `/`, and its `%` or fmod. Integer x / 0 is 0, and x % 0 is x. Not for indices. */
WEFT_API weft_expr *weft_div(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_remainder(weft_expr *left, weft_expr *right);
/* Integer division that rounds down or up, and the remainder that has the divisor's sign. For an
 * index, a divisor that is not positive gives some value, but no particular one. */
WEFT_API weft_expr *weft_floor_div(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_ceil_div(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_floor_mod(weft_expr *left, weft_expr *right);
/* NaN if either is NaN. Between 0 and -0, either. */
WEFT_API weft_expr *weft_min(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_max(weft_expr *left, weft_expr *right);
/* min(max(value, low), high) */
WEFT_API weft_expr *weft_clamp(weft_expr *value, weft_expr *low, weft_expr *high);
WEFT_API weft_expr *weft_neg(weft_expr *value);
WEFT_API weft_expr *weft_abs(weft_expr *value);

/* Floats only. weft_round sends ties to even. From weft_exp on they are right to a few ulp. */
WEFT_API weft_expr *weft_floor(weft_expr *value);
WEFT_API weft_expr *weft_ceil(weft_expr *value);
WEFT_API weft_expr *weft_round(weft_expr *value);
WEFT_API weft_expr *weft_sqrt(weft_expr *value);
WEFT_API weft_expr *weft_exp(weft_expr *value);
WEFT_API weft_expr *weft_log(weft_expr *value);
WEFT_API weft_expr *weft_tanh(weft_expr *value);
WEFT_API weft_expr *weft_erf(weft_expr *value);
WEFT_API weft_expr *weft_sin(weft_expr *value);
WEFT_API weft_expr *weft_cos(weft_expr *value);
WEFT_API weft_expr *weft_atan(weft_expr *value);
WEFT_API weft_expr *weft_pow(weft_expr *base, weft_expr *exponent);

/* Comparisons give bool. With a NaN, only weft_not_equal is true. */
WEFT_API weft_expr *weft_equal(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_not_equal(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_less(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_less_equal(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_greater(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_greater_equal(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_is_nan(weft_expr *value);
/* begin <= value and value < end */
WEFT_API weft_expr *weft_within(weft_expr *value, weft_expr *begin, weft_expr *end);

/* Logical on bool, bitwise on integers other than indices. */
WEFT_API weft_expr *weft_and(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_or(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_xor(weft_expr *left, weft_expr *right);
WEFT_API weft_expr *weft_not(weft_expr *value);
/* Integers other than indices. The count is taken modulo the width. Right shifts keep a sign. */
WEFT_API weft_expr *weft_shift_left(weft_expr *value, weft_expr *count);
WEFT_API weft_expr *weft_shift_right(weft_expr *value, weft_expr *count);

WEFT_API weft_expr *weft_select(weft_expr *condition, weft_expr *if_true, weft_expr *if_false);

/* The normal form of index arithmetic. Sizes that are equal as polynomials become one object. */
WEFT_API weft_expr *weft_simplify(weft_expr *expr);
/* Whether an index, integer or bool expression simplifies to a constant, and if so to which. */
WEFT_API bool weft_as_integer(weft_expr *expr, int64_t *value);

/* `expr` with `replacement` wherever it has `part`. The two have one type. */
WEFT_API weft_expr *weft_substitute(weft_expr *expr, weft_expr *part, weft_expr *replacement);
/* The distinct sizes and axes that `expr` uses. The context owns the list. */
WEFT_API weft_exprs weft_variables(weft_expr *expr);

WEFT_API weft_context *weft_expr_context(const weft_expr *expr);
WEFT_API weft_type weft_expr_type(const weft_expr *expr);
WEFT_API const char *weft_expr_text(weft_expr *expr);

#endif
