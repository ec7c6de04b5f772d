/* Layers: convolutions, matrix products and batch normalisation. */
#include "compiler/model/integers.h"

#include <inttypes.h>
#include <math.h>
#include <weft/layers.h>

weft_conv_options conv_attributes(const call *self)
{
    weft_conv_options options = {.window = window_attributes(self),
                                 .groups = integer_attribute(self, "group", 1)};
    if (options.groups < 1)
        weft_fail(self->context, WEFT_BAD_FILE, "'group' is %" PRId64 ", but must be positive",
                  options.groups);
    return options;
}

static weft_tensor *convert_conv(call *self)
{
    weft_conv_options options = conv_attributes(self);
    options.bias = self->inputs[2];
    return weft_conv(self->name, self->inputs[0], self->inputs[1], options);
}

static weft_tensor *convert_conv_transpose(call *self)
{
    weft_conv_transpose_options options = {.conv = conv_attributes(self)};
    options.conv.bias = self->inputs[2];
    int count = weft_rank(self->inputs[0]) - 2;
    integer_list padding = integers_attribute(self, "output_padding");
    integer_list shape = integers_attribute(self, "output_shape");
    if (call_failed(self))
        return NULL;
    /* Some exporters list the batch and the channels too. */
    bool has_shape = shape.count == count || shape.count == count + 2;
    if ((padding.is_given && padding.count != count) || (shape.is_given && !has_shape))
        return MALFORMED(self, "'output_padding' and 'output_shape' need %d entries for %s", count,
                         tensor_label(self->inputs[0]));
    expr_list extents = {0};
    for (int i = 0; i < count; i++) {
        options.output_padding[i] = padding.is_given ? padding.items[i] : 0;
        if (has_shape)
            push_expr(&extents, weft_index(self->context, shape.items[shape.count - count + i]));
    }
    options.output_shape = exprs_of(&extents);
    return weft_conv_transpose(self->name, self->inputs[0], self->inputs[1], options);
}

static weft_tensor *convert_einsum(call *self)
{
    const model_attribute *equation = find_attribute(self->node, "equation");
    if (!equation || equation->kind != ATTRIBUTE_STRING)
        return MALFORMED(self, "it needs a string in the attribute 'equation'");
    return weft_einsum(self->name, equation->strings[0], self->node->input_count, self->inputs);
}

static weft_tensor *convert_matmul(call *self)
{
    return weft_matmul(self->name, self->inputs[0], self->inputs[1], (weft_matmul_options){0});
}

/* elements[0] * factor + elements[1] */
static weft_expr *scale_and_add(weft_expr *const *elements, const void *factor)
{
    weft_type type = weft_expr_type(elements[0]);
    double given = *(const double *)factor;
    bool is_fractional = !weft_type_is_float(type) && given != floor(given);
    weft_expr *value = is_fractional ? weft_cast(WEFT_F64, elements[0]) : widen_half(elements[0]);
    value = weft_cast(type, weft_mul(value, weft_like(value, given)));
    return elements[1] ? weft_add(value, elements[1]) : value;
}

static weft_tensor *convert_gemm(call *self)
{
    weft_tensor *left = self->inputs[0], *right = self->inputs[1];
    if (weft_rank(left) != 2 || weft_rank(right) != 2)
        return MALFORMED(self, "%s and %s must be matrices", tensor_label(left),
                         tensor_label(right));
    double alpha = real_attribute(self, "alpha", 1), beta = real_attribute(self, "beta", 1);
    weft_matmul_options options = {flag_attribute(self, "transA", false),
                                   flag_attribute(self, "transB", false),
                                   beta == 0 ? NULL : self->inputs[2]};
    if (options.bias && beta != 1)
        options.bias =
            weft_elementwise(part_name(self, "bias"), 1, &options.bias, scale_and_add, &beta);
    weft_tensor *biased = weft_matmul(self->name, left, right, options);
    if (alpha == 1 || !biased)
        return biased;
    weft_tensor *terms[2] = {NULL, options.bias};
    options.bias = NULL;
    terms[0] = weft_matmul(part_name(self, "product"), left, right, options);
    return weft_elementwise(self->name, 2, terms, scale_and_add, &alpha);
}

#define CONV "kernel_shape strides dilations pads auto_pad group"

static const model_operator rows[] = {
    {"BatchNormalization", 5, 5, FLOATS, convert_batch_norm,
     "epsilon momentum spatial training_mode", .more_outputs = 2,
     .note = "Without `training_mode`, it folds into the constant weights of a Conv before it."},
    {"Conv", 2, 3, FLOATS, convert_conv, CONV, .quantize = quantize_conv},
    {"ConvInteger", 2, 4, INTEGERS, convert_integer_layer, CONV, .variant = CONVOLUTION},
    {"ConvTranspose", 2, 3, FLOATS, convert_conv_transpose,
     .attributes = CONV " output_padding output_shape",
     .note = "It runs as plain convolutions, and multiplies no inserted zeros."},
    {"Einsum", 1, ANY_NUMBER, NUMBERS, convert_einsum, .attributes = "equation"},
    {"Gemm", 2, 3, NUMBERS, convert_gemm, "alpha beta transA transB", .quantize = quantize_product},
    {"MatMul", 2, 2, NUMBERS, convert_matmul, .quantize = quantize_product},
    {"MatMulInteger", 2, 4, INTEGERS, convert_integer_layer, .variant = MATRIX_PRODUCT},
    {"QLinearConv", 8, 9, INTEGERS, convert_quantized_layer, CONV, .variant = CONVOLUTION},
    {"QLinearMatMul", 8, 8, INTEGERS, convert_quantized_layer, .variant = MATRIX_PRODUCT},
    {0},
};

const operator_table layer_operators = {"Layers", "", rows};
