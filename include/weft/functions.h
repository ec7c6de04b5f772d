/* More functions of one float, for weft_map or any formula. They are written with expr.h, so every
 * target has them, and they compute float16 in float32. */
#ifndef WEFT_FUNCTIONS_H
#define WEFT_FUNCTIONS_H

#include <weft/expr.h>

/* These are right to a few ulp for every argument, and have C's values at the special ones. */
WEFT_API weft_expr *weft_tan(weft_expr *value);
WEFT_API weft_expr *weft_asin(weft_expr *value);
WEFT_API weft_expr *weft_acos(weft_expr *value);
WEFT_API weft_expr *weft_sinh(weft_expr *value);
WEFT_API weft_expr *weft_cosh(weft_expr *value);
WEFT_API weft_expr *weft_asinh(weft_expr *value);
WEFT_API weft_expr *weft_acosh(weft_expr *value);
WEFT_API weft_expr *weft_atanh(weft_expr *value);

/* value * sigmoid(value * slope). With a slope of 1 it is SiLU. */
WEFT_API weft_expr *weft_swish(weft_expr *value, double slope);
/* value * tanh(softplus(value)) */
WEFT_API weft_expr *weft_mish(weft_expr *value);
/* value / (1 + |value|) */
WEFT_API weft_expr *weft_softsign(weft_expr *value);
/* scale * elu(value, alpha) */
WEFT_API weft_expr *weft_selu(weft_expr *value, double alpha, double scale);
/* alpha * (exp(value / alpha) - 1) below 0, and otherwise the value */
WEFT_API weft_expr *weft_celu(weft_expr *value, double alpha);

#endif
