/* Convolutions and matrix products of integers, in the three ways that models write them: between
 * DequantizeLinear and QuantizeLinear, as QLinear operators, and as bare sums. */
#include "compiler/model/integers.h"
#include "ir/ops/fixed_point.h"
#include "ir/ops/integer_forms.h"
#include "ir/tensor/tensor.h"

#include <assert.h>
#include <math.h>

/* How far rounding a bias to the steps of the sum may move the result, in its own steps. */
static const double WORST_BIAS_ERROR = 1.0 / 8;

static weft_expr *less_zero_point(weft_expr *const *elements, const void *data)
{
    weft_type type = *(const weft_type *)data;
    return weft_sub(weft_cast(type, elements[0]), weft_cast(type, elements[1]));
}

static bool is_all_zeros(const weft_array *values)
{
    for (int64_t i = 0; values && i < weft_array_count(values); i++)
        if (weft_array_get_integer(values, i) != 0)
            return false;
    return values != NULL;
}

/* A vector runs along `axis`. Anything else broadcasts. */
static weft_tensor *parameter_for(const call *self, weft_tensor *parameter,
                                  const weft_tensor *model, int axis)
{
    if (weft_rank(parameter) <= 1)
        return along_axis(self, parameter, model, (int)greater(axis, 0));
    draft check = {.context = self->context, .name = self->name};
    expect_broadcast_to(&check, parameter, weft_shape(model));
    return draft_attach(&check,
                        weft_expand(part_name(self, "parameter"), parameter, WEFT_NO_EXPRS));
}

/* Whether constant bytes, less any of their zero points, are all in the range of int8. */
static bool centre_within_bytes(const weft_array *bytes, const weft_array *zero_points)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (int64_t i = 0; bytes && zero_points && i < weft_array_count(zero_points); i++) {
        least = lesser(least, weft_array_get_integer(zero_points, i));
        most = greater(most, weft_array_get_integer(zero_points, i));
    }
    for (int64_t i = 0; least <= most && i < weft_array_count(bytes); i++) {
        int64_t byte = weft_array_get_integer(bytes, i);
        if (byte - most < INT8_MIN || byte - least > INT8_MAX)
            return false;
    }
    return least <= most;
}

/* Bytes, less their zero points. Padding is then a plain zero. */
static weft_tensor *centred(const call *self, weft_tensor *bytes, weft_tensor *zero_points,
                            int axis)
{
    if (!zero_points || is_all_zeros(weft_tensor_values(zero_points)))
        return bytes;
    if (weft_type_size(bytes->type) != 1 || zero_points->type != bytes->type)
        return UNSUPPORTED(self, "%s and its zero point %s must be both int8 or both uint8",
                           tensor_label(bytes), tensor_label(zero_points));
    weft_tensor *operands[] = {bytes, parameter_for(self, zero_points, bytes, axis)};
    const char *name = weft_format(self->context, "%s.centred", bytes->name);
    weft_type type = centre_within_bytes(bytes->values, zero_points->values) ? WEFT_I8 : WEFT_I16;
    weft_tensor *result = weft_elementwise(name, 2, operands, less_zero_point, &type);
    return type == WEFT_I8 ? folded(self->owner, result) : widened_at_run_time(self, result, bytes);
}

static bool is_conv(const call *self)
{
    return self->row->variant == CONVOLUTION;
}

/* The axis of the weights that the outputs run along. */
static int output_axis(const call *self, const weft_tensor *weights)
{
    return is_conv(self) ? 0 : weights->rank - 1;
}

/* As an int32, or NULL if the tensor has more than one. */
static weft_expr *single_zero_point(const call *self, weft_tensor *zero_points)
{
    if (!zero_points)
        return weft_integer(self->context, WEFT_I32, 0);
    if (!is_integer(tensor_element_count(zero_points), 1))
        return NULL;
    expr_list first = {0};
    while (first.count < zero_points->rank)
        push_expr(&first, weft_index(self->context, 0));
    return weft_simplify(weft_cast(WEFT_I32, broadcast_at(zero_points, exprs_of(&first))));
}

/* `inputs` has the two factors, their zero points, and the bias. */
static weft_tensor *integer_sums(const call *self, const char *name, weft_tensor *const *inputs)
{
    for (int i = 0; i < 2; i++)
        if (!weft_type_is_integer(inputs[i]->type) || weft_type_size(inputs[i]->type) != 1)
            return MALFORMED(self, "%s must hold int8 or uint8", tensor_label(inputs[i]));
    weft_tensor *left =
        centred(self, inputs[0], inputs[2], is_conv(self) ? 1 : inputs[0]->rank - 2);
    weft_tensor *right = centred(self, inputs[1], inputs[3], output_axis(self, inputs[1]));
    /* Only a layer whose scales come at run time is left with a bias here, and it gets no forms. */
    weft_expr *zero_point = inputs[4] ? NULL : single_zero_point(self, inputs[2]);
    if (!is_conv(self)) {
        weft_tensor *sums = weft_matmul(name, left, right, (weft_matmul_options){0});
        return zero_point ? offer_integer_matmul(sums, inputs[0], zero_point, right) : sums;
    }
    weft_conv_options options = conv_attributes(self);
    options.bias = inputs[4];
    weft_tensor *sums = weft_conv(name, left, right, options);
    return zero_point ? offer_integer_conv(sums, inputs[0], zero_point, right, options) : sums;
}

weft_tensor *convert_integer_layer(call *self)
{
    return integer_sums(self, self->name, self->inputs);
}

static weft_quantized_weights scaled_weights(const call *self, weft_tensor *tensor,
                                             const weft_array *scales)
{
    int64_t count = weft_array_count(scales);
    weft_array *wide = weft_array_create(self->context, WEFT_F64, 1, &count);
    if (!wide)
        return (weft_quantized_weights){0};
    for (int64_t i = 0; i < count; i++)
        weft_array_set_real(wide, i, weft_array_get_real(scales, i));
    return (weft_quantized_weights){tensor, count,
                                    weft_array_data(context_adopt_array(self->context, wide))};
}

static weft_tensor *conv_in_integers(const call *self, weft_quantized input,
                                     weft_quantized_weights weights, weft_conv_options options,
                                     weft_quantization to)
{
    if (!can_rescale_conv(input, weights, options, to))
        return NULL;
    return weft_quantized_conv(self->name, input, weights, options, to);
}

static weft_tensor *product_in_integers(const call *self, weft_quantized input,
                                        weft_quantized_weights weights, weft_matmul_options options,
                                        weft_quantization to)
{
    if (!can_rescale_matmul(input, weights, options, to))
        return NULL;
    return weft_quantized_matmul(self->name, input, weights, options, to);
}

/* NULL, with no error, unless the scales are constants that integers can apply. */
static weft_tensor *layer_of_known_scales(const call *self)
{
    weft_quantization from = {.type = self->inputs[0]->type}, to = {.type = self->inputs[7]->type};
    const weft_array *scales = known_input(self, 4);
    if (!scales || weft_array_rank(scales) > 1 || !known_quantization(self, 1, &from) ||
        !known_quantization(self, 6, &to) || call_failed(self))
        return NULL;
    weft_quantized input = {self->inputs[0], from.scale, from.zero_point};
    weft_tensor *tensor =
        centred(self, self->inputs[3], self->inputs[5], output_axis(self, self->inputs[3]));
    if (known_input(self, 3))
        tensor = folded(self->owner, tensor);
    weft_quantized_weights weights = scaled_weights(self, tensor, scales);
    weft_conv_options options = is_conv(self) ? conv_attributes(self) : (weft_conv_options){0};
    known_input(self, 8);
    options.bias = self->inputs[8];
    return is_conv(self) ? conv_in_integers(self, input, weights, options, to)
                         : product_in_integers(self, input, weights, (weft_matmul_options){0}, to);
}

/* The elements are the sum, the three scales and the result's zero point. */
static weft_expr *requantize_in_floats(weft_expr *const *elements, const void *data)
{
    (void)data;
    weft_expr *reals[5];
    for (int i = 0; i < COUNT_OF(reals); i++)
        reals[i] = weft_cast(WEFT_F32, elements[i]);
    weft_expr *factor = weft_div(weft_mul(reals[1], reals[2]), reals[3]);
    return weft_cast(weft_expr_type(elements[4]),
                     weft_add(weft_round(weft_mul(reals[0], factor)), reals[4]));
}

weft_tensor *convert_quantized_layer(call *self)
{
    weft_tensor **given = self->inputs;
    weft_tensor *sums =
        integer_sums(self, part_name(self, "sums"),
                     (weft_tensor *[]){given[0], given[3], given[2], given[5], given[8]});
    if (!sums)
        return NULL;
    if (!weft_type_is_integer(given[7]->type))
        return MALFORMED(self, "the zero point %s must hold integers", tensor_label(given[7]));
    int rows = is_conv(self) ? 0 : sums->rank - 2, columns = is_conv(self) ? 1 : sums->rank - 1;
    weft_tensor *operands[] = {sums, parameter_for(self, given[1], sums, rows),
                               parameter_for(self, given[4], sums, columns),
                               parameter_for(self, given[6], sums, rows),
                               parameter_for(self, given[7], sums, rows)};
    weft_tensor *in_floats =
        weft_elementwise(self->name, COUNT_OF(operands), operands, requantize_in_floats, NULL);
    weft_tensor *in_integers = in_floats ? layer_of_known_scales(self) : NULL;
    return in_integers ? in_integers : in_floats;
}

static bool can_centre(const weft_tensor *integers, const weft_tensor *zero_points)
{
    size_t size = weft_type_size(integers->type);
    return size == 1 || (size == 2 && (!zero_points || is_all_zeros(zero_points->values)));
}

static weft_quantized_weights weights_of_one_scale(const call *self, weft_quantized whole, int axis)
{
    weft_expr *zero = weft_integer(self->context, whole.tensor->type, whole.zero_point);
    weft_tensor *zero_point =
        folded(self->owner, weft_compute(part_name(self, "zero_point"), WEFT_NO_EXPRS, zero));
    if (!can_centre(whole.tensor, zero_point))
        return (weft_quantized_weights){0};
    return (weft_quantized_weights){centred(self, whole.tensor, zero_point, axis), 1,
                                    arena_copy(self->context, &whole.scale, sizeof(double))};
}

static weft_quantized_weights weights_by_channel(const call *self, const model_value *value,
                                                 int axis)
{
    call source = begin_call(self->owner, value->producer, value->name);
    const weft_array *scales = known_input(&source, 1);
    int64_t along = integer_attribute(&source, "axis", 1);
    if (!scales || weft_array_rank(scales) != 1 ||
        (along != axis && along != axis - weft_rank(source.inputs[0])) ||
        integer_attribute(&source, "block_size", 0) != 0 ||
        !can_centre(source.inputs[0], source.inputs[2]))
        return (weft_quantized_weights){0};
    return scaled_weights(self, centred(self, source.inputs[0], source.inputs[2], axis), scales);
}

/* The same for a matrix that is transposed after it is dequantised. */
static weft_quantized_weights transposed_weights(const call *self, const model_value *value,
                                                 int axis)
{
    call view = begin_call(self->owner, value->producer, value->name);
    const model_value *source = view.node->inputs[0];
    integer_list order = integers_attribute(&view, "perm");
    if (self->owner->keeps_to_version_1 || !is_operator(source->producer, "DequantizeLinear") ||
        weft_rank(view.inputs[0]) != 2 || (order.is_given && order.items[0] == 0))
        return (weft_quantized_weights){0};
    weft_quantized_weights weights = weights_by_channel(self, source, 1 - axis);
    view.inputs[0] = weights.tensor;
    weights.tensor = weights.tensor ? view.row->convert(&view) : NULL;
    self->owner->has_left_version_1 |= weights.tensor != NULL;
    return weights;
}

/* The second input, if it is dequantised by one scale, or by one for each along `axis`. */
static weft_quantized_weights dequantized_weights(const call *self, int axis)
{
    const model_value *value = self->node->inputs[1];
    weft_quantized whole = quantized_input(self, 1);
    weft_quantized_weights weights = {0};
    if (whole.tensor)
        weights = weights_of_one_scale(self, whole, axis);
    else if (is_operator(value->producer, "DequantizeLinear"))
        weights = weights_by_channel(self, value, axis);
    else if (is_operator(value->producer, "Transpose"))
        weights = transposed_weights(self, value, axis);
    if (imported(self->owner, value)->depends == ON_NOTHING)
        weights.tensor = folded(self->owner, weights.tensor);
    return weights;
}

/* The third input in steps of the sums. False unless it is a constant for each output that those
 * steps can express. */
static bool integer_bias(const call *self, weft_quantized input, weft_quantized_weights weights,
                         int axis, weft_quantization to, weft_tensor **bias)
{
    const weft_array *reals =
        self->node->input_count > 2 ? known_input(self, 2) : weft_tensor_values(self->inputs[2]);
    int64_t count = 0;
    if (!reals || !weft_as_integer(weft_dim(weights.tensor, axis), &count))
        return !self->inputs[2];
    bool is_shared = weft_array_count(reals) == 1;
    if (!is_shared && (weft_array_count(reals) != count ||
                       weft_array_shape(reals)[weft_array_rank(reals) - 1] != count))
        return false;
    weft_array *integers = weft_array_create(self->context, WEFT_I32, 1, &count);
    if (!integers)
        return false;
    *bias = make_constant(self->context, self->inputs[2]->name,
                          context_adopt_array(self->context, integers));
    assert(weights.scales);
    double beta = real_attribute(self, "beta", 1);
    for (int64_t i = 0; i < count; i++) {
        double step = input.scale * weights.scales[weights.scale_count == 1 ? 0 : i];
        double steps = beta * weft_array_get_real(reals, is_shared ? 0 : i) / step;
        if (!(fabs(steps) <= INT32_MAX) ||
            fabs(steps - round(steps)) * step > WORST_BIAS_ERROR * to.scale)
            return false;
        weft_array_set_real(integers, i, round(steps));
    }
    return true;
}

weft_tensor *quantize_conv(call *self, weft_quantization to)
{
    weft_quantized input = quantized_input(self, 0);
    weft_quantized_weights weights =
        input.tensor ? dequantized_weights(self, 0) : (weft_quantized_weights){0};
    weft_conv_options options = conv_attributes(self);
    if (!weights.tensor || !integer_bias(self, input, weights, 0, to, &options.bias))
        return NULL;
    return conv_in_integers(self, input, weights, options, to);
}

weft_tensor *quantize_product(call *self, weft_quantization to)
{
    weft_matmul_options options = {flag_attribute(self, "transA", false),
                                   flag_attribute(self, "transB", false), NULL};
    int axis = options.transpose_right ? 0 : weft_rank(self->inputs[1]) - 1;
    weft_quantized input = quantized_input(self, 0);
    if (!input.tensor || weft_rank(self->inputs[1]) < 2)
        return NULL;
    input.scale *= real_attribute(self, "alpha", 1);
    weft_quantized_weights weights = dequantized_weights(self, axis);
    if (!weights.tensor || !integer_bias(self, input, weights, axis, to, &options.bias))
        return NULL;
    return product_in_integers(self, input, weights, options, to);
}

weft_tensor *quantize_dense_layer(call *self, weft_quantization to)
{
    for (int side = 0; side < 2 && !self->owner->keeps_to_version_1; side++) {
        const model_value *sums = self->node->inputs[side];
        if (!is_operator(sums->producer, "MatMul") || imported(self->owner, sums)->use_count > 1 ||
            !known_input(self, 1 - side) ||
            weft_rank(self->inputs[1 - side]) > weft_rank(self->inputs[side]))
            continue;
        call product = begin_call(self->owner, sums->producer, self->name);
        product.inputs[2] = self->inputs[1 - side];
        weft_tensor *result = quantize_product(&product, to);
        name_operator(result, product.node);
        self->owner->has_left_version_1 |= result != NULL;
        return result;
    }
    return NULL;
}
