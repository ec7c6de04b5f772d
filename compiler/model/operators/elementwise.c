/* Element-wise operators. */
#include "compiler/model/integers.h"
#include "ir/ops/fixed_point.h"

#include <limits.h>
#include <math.h>
#include <weft/functions.h>

weft_tensor *convert_unary(call *self)
{
    return weft_map(self->name, self->inputs[0], self->row->unary);
}

static weft_tensor *convert_binary(call *self)
{
    return weft_zip(self->name, self->inputs[0], self->inputs[1], self->row->binary);
}

static weft_tensor *convert_add(call *self)
{
    weft_tensor *rolled = rolled_sum(self);
    return rolled ? rolled : convert_binary(self);
}

/* `function` gets an element of each of the node's inputs, and the call. */
static weft_tensor *combine(const call *self,
                            weft_expr *(*function)(weft_expr *const *elements, const void *data))
{
    return weft_elementwise(self->name, self->node->input_count, self->inputs, function, self);
}

static weft_tensor *combine_all(const call *self, const char *name)
{
    weft_tensor *result = self->inputs[0];
    for (int i = 1; i < self->node->input_count; i++)
        result = weft_zip(i + 1 < self->node->input_count ? part_name(self, "partial") : name,
                          result, self->inputs[i], self->row->binary);
    return result;
}

static weft_tensor *convert_variadic(call *self)
{
    return combine_all(self, self->name);
}

static weft_expr *share(weft_expr *const *elements, const void *data)
{
    const call *self = data;
    return weft_div(elements[0], weft_like(elements[0], self->node->input_count));
}

static weft_tensor *convert_mean(call *self)
{
    weft_tensor *sum = combine_all(self, part_name(self, "sum"));
    return weft_elementwise(self->name, 1, &sum, share, self);
}

static weft_tensor *quantize_add(call *self, weft_quantization to)
{
    weft_quantized left = quantized_input(self, 0), right = quantized_input(self, 1);
    if (!can_rescale_sum(2, (weft_quantized[]){left, right}, to))
        return quantize_dense_layer(self, to);
    return weft_quantized_add(self->name, left, right, to);
}

static weft_tensor *quantize_mul(call *self, weft_quantization to)
{
    weft_quantized left = quantized_input(self, 0), right = quantized_input(self, 1);
    return can_rescale_product(left, right, to) ? weft_quantized_mul(self->name, left, right, to)
                                                : NULL;
}

static weft_expr *reciprocal(weft_expr *value)
{
    return weft_div(weft_like(value, 1), value);
}

weft_expr *leak(weft_expr *value, weft_expr *slope)
{
    return weft_select(weft_less(value, weft_like(value, 0)), weft_mul(value, slope), value);
}

/* Integers are compared and shifted as float64, since the attributes may have fractions. */
static weft_expr *shrink(weft_expr *value, double threshold, double bias)
{
    weft_type type = weft_expr_type(value);
    weft_expr *x = weft_type_is_float(type) ? widen_half(value) : weft_cast(WEFT_F64, value);
    weft_expr *above = weft_select(weft_greater(x, weft_like(x, threshold)),
                                   weft_sub(x, weft_like(x, bias)), weft_like(x, 0));
    return weft_cast(type, weft_select(weft_less(x, weft_like(x, -threshold)),
                                       weft_add(x, weft_like(x, bias)), above));
}

enum {
    LEAKY_RELU,
    THRESHOLDED_RELU,
    ELU,
    CELU,
    SELU,
    SWISH,
    SHRINK,
    HARD_SIGMOID,
    GELU
};

static weft_expr *activate(weft_expr *const *elements, const void *data)
{
    const call *self = data;
    weft_expr *x = elements[0];
    switch (self->row->variant) {
    case LEAKY_RELU:
        return leak(x, weft_like(x, real_attribute(self, "alpha", 0.01F)));
    case ELU:
        return weft_elu(x, real_attribute(self, "alpha", 1));
    case THRESHOLDED_RELU:
        return weft_select(weft_greater(x, weft_like(x, real_attribute(self, "alpha", 1))), x,
                           weft_like(x, 0));
    case CELU:
        return weft_celu(x, real_attribute(self, "alpha", 1));
    case SELU:
        return weft_selu(x, real_attribute(self, "alpha", 1.67326324F),
                         real_attribute(self, "gamma", 1.05070099F));
    case SWISH:
        return weft_swish(x, real_attribute(self, "alpha", 1));
    case SHRINK:
        return shrink(x, real_attribute(self, "lambd", 0.5), real_attribute(self, "bias", 0));
    case HARD_SIGMOID:
        return weft_hard_sigmoid(x, real_attribute(self, "alpha", 0.2F),
                                 real_attribute(self, "beta", 0.5));
    default:
        return choice_attribute(self, "approximate", "none tanh", 0) ? weft_gelu_tanh(x)
                                                                     : weft_gelu(x);
    }
}

static weft_tensor *convert_activation(call *self)
{
    return combine(self, activate);
}

static weft_expr *clip(weft_expr *const *elements, const void *data)
{
    static const char *const names[] = {"min", "max"};
    const call *self = data;
    weft_expr *value = elements[0];
    for (int i = 0; i < 2; i++) {
        weft_expr *bound = self->inputs[i + 1] ? only_element(self, self->inputs[i + 1]) : NULL;
        if (has_attribute(self, names[i]))
            bound = weft_like(value, real_attribute(self, names[i], 0));
        if (bound)
            value = i == 0 ? weft_max(value, bound) : weft_min(value, bound);
    }
    return value;
}

static weft_tensor *convert_clip(call *self)
{
    return weft_elementwise(self->name, 1, self->inputs, clip, self);
}

static weft_expr *clamp_integers(weft_expr *const *elements, const void *data)
{
    weft_expr *const *bounds = data;
    weft_expr *value = bounds[0] ? weft_max(elements[0], bounds[0]) : elements[0];
    return bounds[1] ? weft_min(value, bounds[1]) : value;
}

/* Quantising keeps order, so Relu and Clip can come after it, with quantised bounds. */
static weft_tensor *quantize_clamp(call *self, weft_quantization to)
{
    double limits[] = {real_attribute(self, "min", self->row->unary ? 0 : -INFINITY),
                       real_attribute(self, "max", INFINITY)};
    weft_expr *bounds[2] = {0};
    for (int i = 0; i < 2; i++) {
        const weft_array *known = known_input(self, i + 1);
        if (self->inputs[i + 1] && !known)
            return NULL;
        bounds[i] = quantized_constant(self->context,
                                       known ? weft_array_get_real(known, 0) : limits[i], to);
        if (bounds[i] == (i == 0 ? weft_lowest : weft_highest)(self->context, to.type))
            bounds[i] = NULL;
    }
    bool is_idle = !bounds[0] && !bounds[1];
    weft_tensor *input = input_in_integers(self, 0, is_idle ? self->name : NULL, to);
    return is_idle ? input : weft_elementwise(self->name, 1, &input, clamp_integers, bounds);
}

/* Exact, by squaring. Past an exponent of 63 only 0, 1 and -1 do not overflow, and for those the
 * exponent's parity is all that counts. */
static weft_expr *integer_power(weft_expr *base, weft_expr *exponent)
{
    weft_expr *zero = weft_like(exponent, 0), *one = weft_like(base, 1);
    weft_expr *parity = weft_and(exponent, weft_like(exponent, 1));
    weft_expr *bits = weft_select(weft_within(exponent, zero, weft_like(exponent, 64)), exponent,
                                  weft_add_int(parity, 62));
    weft_expr *power = one, *square = base;
    for (int bit = 1; bit < 64; bit *= 2) {
        weft_expr *is_set = weft_not_equal(weft_and(bits, weft_like(bits, bit)), zero);
        power = weft_select(is_set, weft_mul(power, square), power);
        square = weft_mul(square, square);
    }
    weft_expr *vanishes = weft_and(weft_less(exponent, zero), weft_not_equal(weft_abs(base), one));
    return weft_select(vanishes, weft_like(base, 0), power);
}

static weft_expr *power_of(weft_expr *const *elements, const void *data)
{
    const call *self = data;
    weft_type type = weft_expr_type(elements[0]);
    weft_expr *base = widen_half(elements[0]), *exponent = widen_half(elements[1]);
    const weft_array *known = weft_tensor_values(self->inputs[1]);
    if (weft_type_is_float(type) && known && weft_array_count(known) == 1)
        return weft_raise(elements[0], weft_array_get_real(known, 0));
    if (weft_type_is_float(type))
        return weft_cast(type, weft_pow(base, weft_cast(weft_expr_type(base), exponent)));
    if (!weft_type_is_float(weft_expr_type(exponent)))
        return integer_power(base, exponent);
    weft_expr *inexact = weft_pow(weft_cast(weft_expr_type(exponent), base), exponent);
    return weft_select(weft_equal(weft_floor(exponent), exponent),
                       integer_power(base, weft_cast(WEFT_I32, exponent)),
                       weft_cast(type, inexact));
}

static weft_tensor *convert_pow(call *self)
{
    return combine(self, power_of);
}

static weft_tensor *convert_mod(call *self)
{
    bool is_fmod = flag_attribute(self, "fmod", false);
    if (!is_fmod && weft_type_is_float(weft_tensor_type(self->inputs[0])))
        return MALFORMED(self, "floats need fmod=1");
    return weft_zip(self->name, self->inputs[0], self->inputs[1],
                    is_fmod ? weft_remainder : weft_floor_mod);
}

/* A shift by the width or more leaves nothing, where the IR's would start over. */
static weft_expr *shift_bits(weft_expr *const *elements, const void *data)
{
    weft_expr *value = elements[0], *count = elements[1], *zero = weft_like(value, 0);
    bool goes_right = choice_attribute(data, "direction", "LEFT RIGHT", 0);
    weft_expr *width = weft_like(value, CHAR_BIT * (double)weft_type_size(weft_expr_type(value)));
    return weft_select(weft_within(count, zero, width),
                       (goes_right ? weft_shift_right : weft_shift_left)(value, count), zero);
}

static weft_tensor *convert_bit_shift(call *self)
{
    return expect_attribute(self, "direction") ? combine(self, shift_bits) : NULL;
}

static weft_expr *is_infinite(weft_expr *const *elements, const void *data)
{
    weft_expr *x = elements[0];
    weft_expr *found = weft_integer(weft_expr_context(x), WEFT_BOOL, false);
    if (flag_attribute(data, "detect_positive", true))
        found = weft_equal(x, weft_like(x, INFINITY));
    if (flag_attribute(data, "detect_negative", true))
        found = weft_or(found, weft_equal(x, weft_like(x, -INFINITY)));
    return found;
}

static weft_tensor *convert_is_inf(call *self)
{
    return combine(self, is_infinite);
}

static weft_expr *choose(weft_expr *const *elements, const void *data)
{
    (void)data;
    return weft_select(elements[0], elements[1], elements[2]);
}

weft_tensor *convert_where(call *self)
{
    return combine(self, choose);
}

static weft_tensor *convert_cast(call *self)
{
    const model_attribute *given = find_attribute(self->node, "to");
    if (!self->inputs[1] && !(given && given->element.name))
        return MALFORMED(self, "it needs an element type in the attribute 'to'");
    weft_type type = type_attribute(self, "to", weft_tensor_type(self->inputs[1]));
    if (type == weft_tensor_type(self->inputs[0]))
        return self->inputs[0];
    return cast_tensor(self->name, self->inputs[0], type);
}

static weft_expr *always_true(weft_expr *value)
{
    return weft_integer(weft_expr_context(value), WEFT_BOOL, true);
}

static weft_tensor *convert_dropout(call *self)
{
    if (output_name(self, 1))
        self->outputs[1] = weft_map(output_name(self, 1), self->inputs[0], always_true);
    if (!self->inputs[2])
        return self->inputs[0];
    weft_expr *is_idle = weft_not(only_element(self, self->inputs[2]));
    weft_expr *ratio = self->inputs[1] ? only_element(self, self->inputs[1]) : NULL;
    if (ratio)
        is_idle = weft_or(is_idle, weft_equal(ratio, weft_like(ratio, 0)));
    return weft_require(weft_expand(self->name, self->inputs[0], WEFT_NO_EXPRS), is_idle,
                        "Dropout's training_mode is set, and weft does inference only");
}

static const model_operator rows[] = {
    {"Abs", 1, 1, NUMBERS, convert_unary, .unary = weft_abs, .quantize = quantize_by_table},
    {"Acos", 1, 1, FLOATS, convert_unary, .unary = weft_acos, .quantize = quantize_by_table},
    {"Acosh", 1, 1, FLOATS, convert_unary, .unary = weft_acosh, .quantize = quantize_by_table},
    {"Add", 2, 2, NUMBERS, convert_add, .binary = weft_add, .quantize = quantize_add},
    {"And", 2, 2, BOOLS, convert_binary, .binary = weft_and},
    {"Asin", 1, 1, FLOATS, convert_unary, .unary = weft_asin, .quantize = quantize_by_table},
    {"Asinh", 1, 1, FLOATS, convert_unary, .unary = weft_asinh, .quantize = quantize_by_table},
    {"Atan", 1, 1, FLOATS, convert_unary, .unary = weft_atan, .quantize = quantize_by_table},
    {"Atanh", 1, 1, FLOATS, convert_unary, .unary = weft_atanh, .quantize = quantize_by_table},
    {"BitShift", 2, 2, INTEGERS, convert_bit_shift, .attributes = "direction"},
    {"BitwiseAnd", 2, 2, INTEGERS, convert_binary, .binary = weft_and},
    {"BitwiseNot", 1, 1, INTEGERS, convert_unary, .unary = weft_not},
    {"BitwiseOr", 2, 2, INTEGERS, convert_binary, .binary = weft_or},
    {"BitwiseXor", 2, 2, INTEGERS, convert_binary, .binary = weft_xor},
    {"Cast", 1, 1, ANY_TYPE, convert_cast, .attributes = "to saturate round_mode",
     .note = "A float that an integer cannot hold saturates, and NaN gives 0."},
    {"CastLike", 2, 2, ANY_TYPE, convert_cast, "saturate round_mode", .unread_inputs = INPUT(1)},
    {"Ceil", 1, 1, FLOATS, convert_unary, .unary = weft_ceil},
    {"Celu", 1, 1, FLOATS, convert_activation, "alpha", .variant = CELU,
     .quantize = quantize_by_table},
    {"Clip", 1, 3, NUMBERS, convert_clip, .attributes = "min max", .quantize = quantize_clamp},
    {"Cos", 1, 1, FLOATS, convert_unary, .unary = weft_cos, .quantize = quantize_by_table},
    {"Cosh", 1, 1, FLOATS, convert_unary, .unary = weft_cosh, .quantize = quantize_by_table},
    {"Div", 2, 2, NUMBERS, convert_binary, .binary = weft_div,
     .note = "Integers round toward zero, and x / 0 is 0."},
    {"Dropout", 1, 3, FLOATS, convert_dropout, "ratio seed", .more_outputs = 1,
     .note = "Inference only."},
    {"Elu", 1, 1, FLOATS, convert_activation, "alpha", .variant = ELU,
     .quantize = quantize_by_table},
    {"Equal", 2, 2, ANY_TYPE, convert_binary, .binary = weft_equal},
    {"Erf", 1, 1, FLOATS, convert_unary, .unary = weft_erf, .quantize = quantize_by_table},
    {"Exp", 1, 1, FLOATS, convert_unary, .unary = weft_exp, .quantize = quantize_by_table},
    {"Floor", 1, 1, FLOATS, convert_unary, .unary = weft_floor},
    {"Gelu", 1, 1, FLOATS, convert_activation, "approximate", .variant = GELU,
     .quantize = quantize_by_table},
    {"Greater", 2, 2, NUMBERS, convert_binary, .binary = weft_greater},
    {"GreaterOrEqual", 2, 2, NUMBERS, convert_binary, .binary = weft_greater_equal},
    {"HardSigmoid", 1, 1, FLOATS, convert_activation, "alpha beta", .variant = HARD_SIGMOID,
     .quantize = quantize_by_table},
    {"HardSwish", 1, 1, FLOATS, convert_unary, .unary = weft_hard_swish,
     .quantize = quantize_by_table},
    {"IsInf", 1, 1, FLOATS, convert_is_inf, .attributes = "detect_negative detect_positive"},
    {"IsNaN", 1, 1, FLOATS, convert_unary, .unary = weft_is_nan},
    {"LeakyRelu", 1, 1, FLOATS, convert_activation, "alpha", .variant = LEAKY_RELU,
     .quantize = quantize_by_table},
    {"Less", 2, 2, NUMBERS, convert_binary, .binary = weft_less},
    {"LessOrEqual", 2, 2, NUMBERS, convert_binary, .binary = weft_less_equal},
    {"Log", 1, 1, FLOATS, convert_unary, .unary = weft_log, .quantize = quantize_by_table},
    {"Max", 1, ANY_NUMBER, NUMBERS, convert_variadic, .binary = weft_max},
    {"Mean", 1, ANY_NUMBER, FLOATS, convert_mean, .binary = weft_add},
    {"Min", 1, ANY_NUMBER, NUMBERS, convert_variadic, .binary = weft_min},
    {"Mish", 1, 1, FLOATS, convert_unary, .unary = weft_mish, .quantize = quantize_by_table},
    {"Mod", 2, 2, NUMBERS, convert_mod, .attributes = "fmod"},
    {"Mul", 2, 2, NUMBERS, convert_binary, .binary = weft_mul, .quantize = quantize_mul},
    {"Neg", 1, 1, NUMBERS, convert_unary, .unary = weft_neg, .quantize = quantize_by_table},
    {"Not", 1, 1, BOOLS, convert_unary, .unary = weft_not},
    {"Or", 2, 2, BOOLS, convert_binary, .binary = weft_or},
    {"Pow", 2, 2, NUMBERS, .convert = convert_pow},
    {"PRelu", 2, 2, NUMBERS, convert_binary, .binary = leak},
    {"Reciprocal", 1, 1, FLOATS, convert_unary, .unary = reciprocal, .quantize = quantize_by_table},
    {"Relu", 1, 1, NUMBERS, convert_unary, .unary = weft_relu, .quantize = quantize_clamp},
    {"Round", 1, 1, FLOATS, convert_unary, .unary = weft_round},
    {"Selu", 1, 1, FLOATS, convert_activation, "alpha gamma", .variant = SELU,
     .quantize = quantize_by_table},
    {"Shrink", 1, 1, NUMBERS, convert_activation, "lambd bias", .variant = SHRINK,
     .quantize = quantize_by_table},
    {"Sigmoid", 1, 1, FLOATS, convert_unary, .unary = weft_sigmoid, .quantize = quantize_by_table},
    {"Sign", 1, 1, NUMBERS, convert_unary, .unary = weft_sign},
    {"Sin", 1, 1, FLOATS, convert_unary, .unary = weft_sin, .quantize = quantize_by_table},
    {"Sinh", 1, 1, FLOATS, convert_unary, .unary = weft_sinh, .quantize = quantize_by_table},
    {"Softplus", 1, 1, FLOATS, convert_unary, .unary = weft_softplus,
     .quantize = quantize_by_table},
    {"Softsign", 1, 1, FLOATS, convert_unary, .unary = weft_softsign,
     .quantize = quantize_by_table},
    {"Sqrt", 1, 1, FLOATS, convert_unary, .unary = weft_sqrt, .quantize = quantize_by_table},
    {"Sub", 2, 2, NUMBERS, convert_binary, .binary = weft_sub},
    {"Sum", 1, ANY_NUMBER, NUMBERS, convert_variadic, .binary = weft_add},
    {"Swish", 1, 1, FLOATS, convert_activation, "alpha", .variant = SWISH,
     .quantize = quantize_by_table},
    {"Tan", 1, 1, FLOATS, convert_unary, .unary = weft_tan, .quantize = quantize_by_table},
    {"Tanh", 1, 1, FLOATS, convert_unary, .unary = weft_tanh, .quantize = quantize_by_table},
    {"ThresholdedRelu", 1, 1, FLOATS, convert_activation, "alpha", .variant = THRESHOLDED_RELU,
     .quantize = quantize_by_table},
    {"Where", 3, 3, BOOLS, .convert = convert_where},
    {"Xor", 2, 2, BOOLS, convert_binary, .binary = weft_xor},
    {0},
};

const operator_table elementwise_operators = {"Element-wise", "", rows};
