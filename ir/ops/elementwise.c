/* Element-wise operators, and the activation functions that go in them. */
#include "ir/ops/draft.h"

#include <math.h>

weft_tensor *weft_elementwise(const char *name, int count, weft_tensor *const *inputs,
                              weft_expr *(*function)(weft_expr *const *elements, const void *data),
                              const void *data)
{
    draft result;
    if (count < 1 || !inputs || !draft_begin(&result, name, inputs[0]))
        return NULL;
    if (count > WEFT_MAX_OPERANDS || !function)
        return REFUSE(&result, "'%s' needs a function and at most %d inputs", name,
                      WEFT_MAX_OPERANDS);
    expr_list shape = {0};
    for (int i = 0; i < count; i++)
        broadcast_shapes(&result, &shape, weft_shape(inputs[i]));
    weft_exprs point = draft_axes(&result, exprs_of(&shape));
    weft_expr *elements[WEFT_MAX_OPERANDS] = {0};
    for (int i = 0; i < count; i++)
        elements[i] = inputs[i] ? broadcast_at(inputs[i], point) : NULL;
    return draft_failed(&result) ? NULL : draft_finish(&result, function(elements, data));
}

weft_tensor *weft_map(const char *name, weft_tensor *input,
                      weft_expr *(*function)(weft_expr *value))
{
    draft result;
    if (!draft_begin(&result, name, input))
        return NULL;
    weft_expr *element = weft_at(input, draft_axes(&result, weft_shape(input)));
    return draft_finish(&result, function && element ? function(element) : NULL);
}

weft_tensor *weft_zip(const char *name, weft_tensor *left, weft_tensor *right,
                      weft_expr *(*function)(weft_expr *left, weft_expr *right))
{
    draft result;
    if (!draft_begin(&result, name, left ? left : right) || !expect_tensor(&result, left) ||
        !expect_same_type(&result, left, right))
        return NULL;
    expr_list shape = copy_exprs(weft_shape(left));
    broadcast_shapes(&result, &shape, weft_shape(right));
    weft_exprs point = draft_axes(&result, exprs_of(&shape));
    weft_expr *a = broadcast_at(left, point);
    weft_expr *b = broadcast_at(right, point);
    return draft_finish(&result, function && a && b ? function(a, b) : NULL);
}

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
    weft_expr *small = weft_exp(weft_neg(weft_abs(x)));
    /* log(1 + small), corrected for what rounding that sum loses. */
    weft_expr *sum = plus(small, 1);
    weft_expr *corrected = weft_mul(weft_log(sum), weft_div(small, plus(sum, -1)));
    weft_expr *logarithm = weft_select(weft_equal(sum, weft_like(x, 1)), small, corrected);
    return narrow_like(value, weft_add(weft_relu(x), logarithm));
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
