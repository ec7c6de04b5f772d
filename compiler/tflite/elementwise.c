/* TFLite's element-wise operators, and its conversions. */
#include "compiler/tflite/operators.h"

#include <math.h>

static weft_tensor *convert_binary(call *self)
{
    return activated(self,
                     weft_zip(self->name, self->inputs[0], self->inputs[1], self->row->binary));
}

static weft_tensor *convert_add_all(call *self)
{
    weft_tensor *sum = self->inputs[0];
    for (int i = 1; i < self->node->input_count; i++)
        sum = weft_zip(self->name, sum, self->inputs[i], weft_add);
    return sum;
}

static weft_tensor *exact_add_all(call *self)
{
    for (int i = 0; i < self->node->input_count; i++)
        self->inputs[i] = widened_input(self, i, SUM_FRACTION_BITS).tensor;
    return rescaled_total(self, convert_add_all(self));
}

/* TFLite Micro ignores the activation of a sum of plain integers. */
static weft_tensor *convert_add(call *self)
{
    weft_tensor *sum = weft_zip(self->name, self->inputs[0], self->inputs[1], weft_add);
    return self->inputs[0]->type == WEFT_I32 ? sum : activated(self, sum);
}

/* Both sides become reals with eight fraction bits. */
static weft_tensor *exact_comparison(call *self)
{
    weft_tensor *sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = weft_exact_requantize(part_name(self, "real"), widened_input(self, i, 8),
                                         (weft_quantization){WEFT_I32, 0x1p-8, 0});
    return weft_zip(self->name, sides[0], sides[1], self->row->binary);
}

enum {
    ADD,
    SUB,
    MUL,
    DIV,
    SQUARED_DIFFERENCE,
    PRELU,
};

static weft_tensor *exact_binary(call *self)
{
    static weft_tensor *(*const functions[])(const char *, weft_quantized, weft_quantized,
                                             weft_quantization) = {
        [ADD] = weft_exact_add,
        [SUB] = weft_exact_sub,
        [MUL] = weft_exact_mul,
        [DIV] = weft_exact_div,
        [SQUARED_DIFFERENCE] = weft_exact_squared_difference,
        [PRELU] = weft_exact_prelu,
    };
    return activated(self, functions[self->row->variant](self->name, scaled_input(self, 0),
                                                         scaled_input(self, 1),
                                                         output_quantization(self)));
}

weft_expr *square_of(weft_expr *value)
{
    return weft_mul(value, value);
}

static weft_expr *squared_difference(weft_expr *left, weft_expr *right)
{
    return square_of(weft_sub(left, right));
}

static weft_expr *reciprocal_root(weft_expr *value)
{
    return weft_div(weft_like(value, 1), weft_sqrt(value));
}

static weft_expr *elu(weft_expr *value)
{
    return weft_elu(value, 1);
}

static weft_expr *floored_quotient(weft_expr *left, weft_expr *right)
{
    return weft_type_is_float(weft_expr_type(left)) ? weft_floor(weft_div(left, right))
                                                    : weft_floor_div(left, right);
}

/* It has the divisor's sign. */
static weft_expr *floored_remainder(weft_expr *left, weft_expr *right)
{
    weft_expr *rest = weft_remainder(left, right), *zero = weft_like(left, 0);
    weft_expr *is_across = weft_xor(weft_less(rest, zero), weft_less(right, zero));
    return weft_select(weft_and(weft_not_equal(rest, zero), is_across), weft_add(rest, right),
                       rest);
}

static weft_expr *leak_by_option(weft_expr *const *elements, const void *self)
{
    return leak(elements[0], weft_like(elements[0], real_attribute(self, "alpha", 0)));
}

static weft_tensor *convert_leaky_relu(call *self)
{
    return weft_elementwise(self->name, 1, self->inputs, leak_by_option, self);
}

static weft_tensor *exact_leaky_relu(call *self)
{
    return weft_exact_leaky_relu(self->name, scaled_input(self, 0),
                                 real_attribute(self, "alpha", 0), output_quantization(self));
}

static weft_tensor *convert_gelu(call *self)
{
    return weft_map(self->name, self->inputs[0],
                    flag_attribute(self, "approximate", false) ? weft_gelu_tanh : weft_gelu);
}

enum {
    RELU_0_TO_1 = FUSED_TANH + 1
};

static weft_tensor *rectified(const call *self, weft_tensor *input)
{
    return self->row->variant == RELU_0_TO_1 ? clamped(self, input, 0, 1)
                                             : with_activation(self, input, self->row->variant);
}

static weft_tensor *convert_relu(call *self)
{
    return rectified(self, self->inputs[0]);
}

static weft_tensor *exact_relu(call *self)
{
    return rectified(
        self, weft_exact_requantize(self->name, scaled_input(self, 0), output_quantization(self)));
}

/* This kernel does not rescale, and takes its bounds from the input. */
static weft_expr *clamp_to_six(weft_expr *const *elements, const void *self)
{
    weft_quantized input = scaled_input(self, 0);
    double zero = (double)input.zero_point;
    return weft_clamp(elements[0], weft_like(elements[0], zero),
                      weft_like(elements[0], zero + roundf(6 / (float)input.scale)));
}

static weft_tensor *exact_relu6(call *self)
{
    return weft_elementwise(self->name, 1, self->inputs, clamp_to_six, self);
}

static weft_expr *distance_from_zero(weft_expr *const *elements, const void *self)
{
    return weft_abs(
        weft_add_int(weft_cast(WEFT_I32, elements[0]), -scaled_input(self, 0).zero_point));
}

static weft_tensor *exact_abs(call *self)
{
    weft_tensor *sizes =
        weft_elementwise(part_name(self, "sizes"), 1, self->inputs, distance_from_zero, self);
    return weft_exact_requantize(self->name,
                                 (weft_quantized){sizes, scaled_input(self, 0).scale, 0},
                                 output_quantization(self));
}

static weft_tensor *exact_logistic(call *self)
{
    return weft_exact_logistic(self->name, scaled_input(self, 0));
}

static weft_tensor *exact_tanh(call *self)
{
    return weft_exact_tanh(self->name, scaled_input(self, 0));
}

static weft_tensor *exact_elu(call *self)
{
    return weft_exact_elu(self->name, scaled_input(self, 0), output_quantization(self));
}

static weft_tensor *exact_hard_swish(call *self)
{
    return weft_exact_hard_swish(self->name, scaled_input(self, 0), output_quantization(self));
}

static weft_tensor *exact_reciprocal_root(call *self)
{
    return weft_exact_reciprocal_root(self->name, scaled_input(self, 0), output_quantization(self));
}

static weft_tensor *convert_quantize(call *self)
{
    return weft_exact_quantize(self->name, self->inputs[0], output_quantization(self));
}

static weft_tensor *exact_quantize(call *self)
{
    return weft_exact_requantize(self->name, scaled_input(self, 0), output_quantization(self));
}

static weft_expr *dequantize(weft_expr *const *elements, const void *data)
{
    (void)data;
    weft_expr *steps = weft_sub(weft_cast(WEFT_I32, elements[0]), elements[2]);
    return weft_mul(weft_cast(WEFT_F32, steps), elements[1]);
}

static weft_tensor *exact_dequantize(call *self)
{
    const quantization *meaning = self->node->inputs[0]->meaning;
    const weft_array *parameters[] = {meaning->scales, meaning->zero_points};
    weft_tensor *operands[3] = {self->inputs[0]};
    for (int i = 0; i < 2; i++)
        operands[i + 1] =
            along_axis(self, make_constant(self->context, part_name(self, "scales"), parameters[i]),
                       operands[0], meaning->axis);
    return weft_elementwise(self->name, COUNT_OF(operands), operands, dequantize, NULL);
}

static weft_tensor *convert_cast(call *self)
{
    return cast_tensor(self->name, self->inputs[0], output_type(self));
}

/* In the first version, a condition of one axis picks along the first. */
static weft_tensor *convert_select_rows(call *self)
{
    if (weft_rank(self->inputs[0]) == 1 && weft_rank(self->inputs[1]) > 1)
        self->inputs[0] = along_axis(self, self->inputs[0], self->inputs[1], 0);
    return self->inputs[0] ? convert_where(self) : NULL;
}

#define UNARY(types, function) 1, 1, types, convert_unary, .unary = (function)
#define BINARY(types, function) 2, 2, types, convert_binary, .binary = (function)
#define ARITHMETIC(function) BINARY(NUMBERS, function), .attributes = "activation"
#define CLAMP(kind) 1, 1, NUMBERS, convert_relu, .variant = (kind)

const tflite_operator tflite_elementwise[] = {
    {{"ABS", UNARY(NUMBERS, weft_abs)}, .exact = exact_abs},
    {{"ADD", 2, 2, NUMBERS, convert_add, "activation", .variant = ADD}, .exact = exact_binary},
    {{"ADD_N", 1, ANY_NUMBER, NUMBERS, .convert = convert_add_all}, .exact = exact_add_all},
    {{"CAST", 1, 1, ANY_TYPE, .convert = convert_cast}, .exact = convert_cast},
    {{"CEIL", UNARY(FLOATS, weft_ceil)}, .exact = NULL},
    {{"COS", UNARY(FLOATS, weft_cos)}, .exact = NULL},
    {{"DEQUANTIZE", 1, 1, FLOATS, .convert = convert_cast}, .exact = exact_dequantize},
    {{"DIV", ARITHMETIC(weft_div), .variant = DIV}, .exact = exact_binary},
    {{"ELU", UNARY(FLOATS, elu)}, .exact = exact_elu},
    {{"EQUAL", BINARY(ANY_TYPE, weft_equal)}, .exact = exact_comparison},
    {{"EXP", UNARY(FLOATS, weft_exp)}, .exact = NULL},
    {{"FLOOR", UNARY(FLOATS, weft_floor)}, .exact = NULL},
    {{"FLOOR_DIV", BINARY(NUMBERS, floored_quotient)}, .exact = NULL},
    {{"FLOOR_MOD", BINARY(NUMBERS, floored_remainder)}, .exact = NULL},
    {{"GELU", 1, 1, FLOATS, convert_gelu, .attributes = "approximate"}, .exact = NULL},
    {{"GREATER", BINARY(NUMBERS, weft_greater)}, .exact = exact_comparison},
    {{"GREATER_EQUAL", BINARY(NUMBERS, weft_greater_equal)}, .exact = exact_comparison},
    {{"HARD_SWISH", UNARY(FLOATS, weft_hard_swish)}, .exact = exact_hard_swish},
    {{"LEAKY_RELU", 1, 1, FLOATS, convert_leaky_relu, .attributes = "alpha"},
     .exact = exact_leaky_relu},
    {{"LESS", BINARY(NUMBERS, weft_less)}, .exact = exact_comparison},
    {{"LESS_EQUAL", BINARY(NUMBERS, weft_less_equal)}, .exact = exact_comparison},
    {{"LOG", UNARY(FLOATS, weft_log)}, .exact = NULL},
    {{"LOGICAL_AND", BINARY(BOOLS, weft_and)}, .exact = NULL},
    {{"LOGICAL_NOT", UNARY(BOOLS, weft_not)}, .exact = NULL},
    {{"LOGICAL_OR", BINARY(BOOLS, weft_or)}, .exact = NULL},
    {{"LOGISTIC", UNARY(FLOATS, weft_sigmoid)}, .exact = exact_logistic},
    {{"MAXIMUM", BINARY(NUMBERS, weft_max)}, .exact = convert_binary},
    {{"MINIMUM", BINARY(NUMBERS, weft_min)}, .exact = convert_binary},
    {{"MUL", ARITHMETIC(weft_mul), .variant = MUL}, .exact = exact_binary},
    {{"NEG", UNARY(NUMBERS, weft_neg)}, .exact = NULL},
    {{"NOT_EQUAL", BINARY(ANY_TYPE, weft_not_equal)}, .exact = exact_comparison},
    {{"POW", BINARY(FLOATS, weft_pow)}, .exact = NULL},
    {{"PRELU", BINARY(FLOATS, leak), .variant = PRELU}, .exact = exact_binary},
    {{"QUANTIZE", 1, 1, FLOATS, .convert = convert_quantize}, .exact = exact_quantize},
    {{"RELU", CLAMP(RELU)}, .exact = exact_relu},
    {{"RELU6", CLAMP(RELU6)}, .exact = exact_relu6},
    {{"RELU_0_TO_1", CLAMP(RELU_0_TO_1)}, .exact = exact_relu},
    {{"RELU_N1_TO_1", CLAMP(RELU_N1_TO_1)}, .exact = exact_relu},
    {{"ROUND", UNARY(FLOATS, weft_round)}, .exact = NULL},
    {{"RSQRT", UNARY(FLOATS, reciprocal_root)}, .exact = exact_reciprocal_root},
    {{"SELECT", 3, 3, BOOLS, .convert = convert_select_rows}, .exact = NULL},
    {{"SELECT_V2", 3, 3, BOOLS, .convert = convert_where}, .exact = NULL},
    {{"SIGN", UNARY(NUMBERS, weft_sign)}, .exact = NULL},
    {{"SIN", UNARY(FLOATS, weft_sin)}, .exact = NULL},
    {{"SQRT", UNARY(FLOATS, weft_sqrt)}, .exact = NULL},
    {{"SQUARE", UNARY(NUMBERS, square_of)}, .exact = NULL},
    {{"SQUARED_DIFFERENCE", BINARY(NUMBERS, squared_difference), .variant = SQUARED_DIFFERENCE},
     .exact = exact_binary},
    {{"SUB", ARITHMETIC(weft_sub), .variant = SUB}, .exact = exact_binary},
    {{"TANH", UNARY(FLOATS, weft_tanh)}, .exact = exact_tanh},
    {.exact = NULL},
};
