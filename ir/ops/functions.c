/* Functions of one element: activations, and what follows from exp, log, tanh, sin, cos and atan.
 */
#include "ir/ops/draft.h"

#include <math.h>
#include <weft/functions.h>

/* The argument of a function of floats, in the type to compute it in. */
static weft_expr *float_argument(weft_expr *value, const char *function)
{
    if (!value || weft_type_is_float(weft_expr_type(value)))
        return widen_half(value);
    weft_fail(weft_expr_context(value), WEFT_BAD_ARGUMENT, "%s takes a float, not %s", function,
              weft_type_name(weft_expr_type(value)));
    return NULL;
}

static weft_expr *narrow_like(const weft_expr *model, weft_expr *value)
{
    return value ? weft_cast(weft_expr_type(model), value) : NULL;
}

static weft_expr *times(weft_expr *value, double factor)
{
    return weft_mul(value, weft_like(value, factor));
}

static weft_expr *plus(weft_expr *value, double term)
{
    return weft_add(value, weft_like(value, term));
}

/* log(1 + value) of a finite value, corrected for what rounding that sum loses. */
static weft_expr *log_one_plus(weft_expr *value)
{
    weft_expr *sum = plus(value, 1);
    weft_expr *corrected = weft_mul(weft_log(sum), weft_div(value, plus(sum, -1)));
    return weft_select(weft_equal(sum, weft_like(value, 1)), value, corrected);
}

weft_expr *weft_relu(weft_expr *value)
{
    return weft_max(value, weft_like(value, 0));
}

weft_expr *weft_sign(weft_expr *value)
{
    weft_expr *zero = weft_like(value, 0);
    weft_expr *otherwise = weft_select(weft_less(value, zero), weft_like(value, -1), value);
    return weft_select(weft_greater(value, zero), weft_like(value, 1), otherwise);
}

weft_expr *weft_sigmoid(weft_expr *value)
{
    weft_expr *x = float_argument(value, "sigmoid");
    return narrow_like(value, weft_div(weft_like(x, 1), plus(weft_exp(weft_neg(x)), 1)));
}

weft_expr *weft_softplus(weft_expr *value)
{
    weft_expr *x = float_argument(value, "softplus");
    return narrow_like(value,
                       weft_add(weft_relu(x), log_one_plus(weft_exp(weft_neg(weft_abs(x))))));
}

weft_expr *weft_gelu(weft_expr *value)
{
    weft_expr *x = float_argument(value, "gelu");
    return narrow_like(value, weft_mul(times(x, 0.5), plus(weft_erf(times(x, sqrt(0.5))), 1)));
}

weft_expr *weft_gelu_tanh(weft_expr *value)
{
    weft_expr *x = float_argument(value, "gelu");
    weft_expr *cubic = weft_mul(x, plus(times(weft_mul(x, x), 0.044715), 1));
    weft_expr *gate = plus(weft_tanh(times(cubic, sqrt(2 / M_PI))), 1);
    return narrow_like(value, weft_mul(times(x, 0.5), gate));
}

weft_expr *weft_hard_sigmoid(weft_expr *value, double slope, double offset)
{
    weft_expr *x = float_argument(value, "hard sigmoid");
    weft_expr *line = plus(times(x, slope), offset);
    return narrow_like(value, weft_clamp(line, weft_like(x, 0), weft_like(x, 1)));
}

weft_expr *weft_hard_swish(weft_expr *value)
{
    weft_expr *x = float_argument(value, "hard swish");
    return narrow_like(value, weft_mul(x, weft_hard_sigmoid(x, 1.0 / 6, 0.5)));
}

weft_expr *weft_elu(weft_expr *value, double alpha)
{
    weft_expr *x = float_argument(value, "elu");
    weft_expr *below = times(plus(weft_exp(x), -1), alpha);
    return narrow_like(value, weft_select(weft_less(x, weft_like(x, 0)), below, x));
}

/* Past this, the products' rounding errors add up to more than weft_pow's. */
static const double MOST_MULTIPLIED = 8;

weft_expr *weft_raise(weft_expr *base, double exponent)
{
    weft_expr *x = float_argument(base, "a power");
    double size = fabs(exponent);
    if (!(size <= MOST_MULTIPLIED) || 2 * size != floor(2 * size))
        return narrow_like(base, weft_pow(x, weft_like(x, exponent)));
    weft_expr *power = size != floor(size) ? weft_sqrt(x) : NULL;
    weft_expr *square = x;
    for (int bits = (int)size; bits > 0; bits /= 2) {
        if (bits % 2)
            power = power ? weft_mul(power, square) : square;
        square = weft_mul(square, square);
    }
    weft_expr *one = weft_like(x, 1);
    return narrow_like(base, exponent == 0 ? one : exponent < 0 ? weft_div(one, power) : power);
}

weft_expr *weft_swish(weft_expr *value, double slope)
{
    weft_expr *x = float_argument(value, "swish");
    return narrow_like(value, weft_mul(x, weft_sigmoid(times(x, slope))));
}

weft_expr *weft_mish(weft_expr *value)
{
    weft_expr *x = float_argument(value, "mish");
    return narrow_like(value, weft_mul(x, weft_tanh(weft_softplus(x))));
}

weft_expr *weft_softsign(weft_expr *value)
{
    weft_expr *x = float_argument(value, "softsign");
    return narrow_like(value, weft_div(x, plus(weft_abs(x), 1)));
}

weft_expr *weft_selu(weft_expr *value, double alpha, double scale)
{
    return narrow_like(value, times(weft_elu(float_argument(value, "selu"), alpha), scale));
}

weft_expr *weft_celu(weft_expr *value, double alpha)
{
    weft_expr *x = float_argument(value, "celu");
    weft_expr *below = times(plus(weft_exp(weft_div(x, weft_like(x, alpha))), -1), alpha);
    return narrow_like(value, weft_select(weft_less(x, weft_like(x, 0)), below, x));
}

weft_expr *weft_tan(weft_expr *value)
{
    weft_expr *x = float_argument(value, "tan");
    return narrow_like(value, weft_div(weft_sin(x), weft_cos(x)));
}

/* Unlike 1 - x^2, (1 - x)(1 + x) keeps its digits near both ends. */
weft_expr *weft_asin(weft_expr *value)
{
    weft_expr *x = float_argument(value, "asin");
    weft_expr *cosine = weft_sqrt(weft_mul(plus(weft_neg(x), 1), plus(x, 1)));
    return narrow_like(value, weft_atan(weft_div(x, cosine)));
}

weft_expr *weft_acos(weft_expr *value)
{
    weft_expr *x = float_argument(value, "acos");
    weft_expr *half_angle = weft_atan(weft_sqrt(weft_div(plus(weft_neg(x), 1), plus(x, 1))));
    return narrow_like(value, times(half_angle, 2));
}

/* exp(x) overflows a little before cosh(x) does, so it comes as the square of exp(x / 2). */
weft_expr *weft_cosh(weft_expr *value)
{
    weft_expr *x = float_argument(value, "cosh");
    weft_expr *root = weft_exp(times(weft_abs(x), 0.5));
    weft_expr *half = weft_mul(times(root, 0.5), root);
    return narrow_like(value, weft_add(half, weft_div(weft_like(x, 0.25), half)));
}

/* A difference of exponentials would cancel near 0. */
weft_expr *weft_sinh(weft_expr *value)
{
    weft_expr *x = float_argument(value, "sinh");
    return narrow_like(value, weft_mul(weft_tanh(x), weft_cosh(x)));
}

/* An odd function, from its value at |x|. Zeros and NaN stay as they are. */
static weft_expr *with_sign_of(weft_expr *x, weft_expr *size)
{
    weft_expr *zero = weft_like(x, 0);
    return weft_select(weft_greater(x, zero), size,
                       weft_select(weft_less(x, zero), weft_neg(size), x));
}

/* Past this, x^2 + 1 and x^2 - 1 both round to x^2, even in float64. */
static const double SQUARE_ABSORBS_ONE = 0x1p28;

/* log(1 + excess), where that sum is x + sqrt(x^2 + 1) or x + sqrt(x^2 - 1) and may overflow. */
static weft_expr *hyperbolic_area(weft_expr *x, weft_expr *excess)
{
    return weft_select(weft_greater(x, weft_like(x, SQUARE_ABSORBS_ONE)), plus(weft_log(x), M_LN2),
                       log_one_plus(excess));
}

weft_expr *weft_asinh(weft_expr *value)
{
    weft_expr *x = float_argument(value, "asinh");
    weft_expr *size = weft_abs(x), *square = weft_mul(x, x);
    weft_expr *excess = weft_add(size, weft_div(square, plus(weft_sqrt(plus(square, 1)), 1)));
    return narrow_like(value, with_sign_of(x, hyperbolic_area(size, excess)));
}

weft_expr *weft_acosh(weft_expr *value)
{
    weft_expr *x = float_argument(value, "acosh");
    weft_expr *past_one = plus(x, -1);
    /* With the absolute value, every x below 1 has a negative product, whose root is NaN. */
    weft_expr *root = weft_sqrt(weft_mul(past_one, plus(weft_abs(x), 1)));
    return narrow_like(value, hyperbolic_area(x, weft_add(past_one, root)));
}

weft_expr *weft_atanh(weft_expr *value)
{
    weft_expr *x = float_argument(value, "atanh");
    weft_expr *size = weft_abs(x), *one = weft_like(x, 1);
    weft_expr *finite = times(log_one_plus(weft_div(times(size, 2), weft_sub(one, size))), 0.5);
    weft_expr *beyond =
        weft_select(weft_equal(size, one), weft_like(x, INFINITY), weft_like(x, NAN));
    return narrow_like(value, with_sign_of(x, weft_select(weft_less(size, one), finite, beyond)));
}
