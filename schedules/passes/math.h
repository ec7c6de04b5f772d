/* Functions that machines lack, written in the IR for float32 and float64 of any number of lanes.
 * Each is right to a few ulp, whether or not a multiply-add rounds once. */
#ifndef WEFT_SCHEDULES_PASSES_MATH_H
#define WEFT_SCHEDULES_PASSES_MATH_H

#include "ir/expr/expr.h"

weft_expr *expand_exp(weft_expr *value);
/* The same bits in fewer instructions, with an EXPR_SCALE. */
weft_expr *expand_scaled_exp(weft_expr *value);
weft_expr *expand_log(weft_expr *value);
weft_expr *expand_tanh(weft_expr *value);
weft_expr *expand_erf(weft_expr *value);
weft_expr *expand_sin(weft_expr *value);
weft_expr *expand_cos(weft_expr *value);
weft_expr *expand_atan(weft_expr *value);
weft_expr *expand_pow(weft_expr *base, weft_expr *exponent);
/* The products, quotient or root that equal a power with a simple constant exponent, or NULL. */
weft_expr *expand_simple_pow(weft_expr *base, weft_expr *exponent);

/* `value`, or the nearer end if it is outside `low` and `high`. A NaN stays. */
weft_expr *clamp_real(weft_expr *value, double low, double high);

#endif
