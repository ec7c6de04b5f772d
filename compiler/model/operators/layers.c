/* ONNX's layers: convolutions, matrix products, batch normalisation and resampling. */
#include "compiler/model/importer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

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

/* The elements are the scale and the variance. */
static weft_expr *normalizing_factor(weft_expr *const *elements, const void *data)
{
    weft_expr *variance = widen_half(elements[1]);
    weft_expr *epsilon = weft_like(variance, real_attribute(data, "epsilon", 1e-5F));
    weft_expr *deviation = weft_sqrt(weft_add(variance, epsilon));
    return weft_div(weft_cast(weft_expr_type(variance), elements[0]), deviation);
}

/* The elements are the value, the factor, the mean and the bias. The last two may be NULL. */
static weft_expr *normalize(weft_expr *const *elements, const void *data)
{
    (void)data;
    weft_expr *value = widen_half(elements[0]);
    weft_type wide = weft_expr_type(value);
    if (elements[2])
        value = weft_sub(value, weft_cast(wide, elements[2]));
    value = weft_mul(value, weft_cast(wide, elements[1]));
    if (elements[3])
        value = weft_add(value, weft_cast(wide, elements[3]));
    return weft_cast(weft_expr_type(elements[0]), value);
}

static weft_tensor *normalized_along(const call *self, const char *name, weft_tensor *input,
                                     weft_tensor *factors, int axis)
{
    weft_tensor *operands[] = {input, along_axis(self, factors, input, axis),
                               along_axis(self, self->inputs[3], input, axis),
                               along_axis(self, self->inputs[2], input, axis)};
    return weft_elementwise(name, COUNT_OF(operands), operands, normalize, NULL);
}

static bool has_constant_parameters(const importer *owner, const onnx_node *node)
{
    for (int i = 1; i < node->input_count; i++)
        if (node->inputs[i] && imported(owner, node->inputs[i])->depends != ON_NOTHING)
            return false;
    return true;
}

/* The convolution before the node, with the normalisation in its weights and bias. */
static weft_tensor *normalized_conv(const call *self, const onnx_node *node, weft_tensor *factors)
{
    call conv = begin_call(self->owner, node, self->name);
    weft_tensor *weights = conv.inputs[1];
    weft_tensor *operands[] = {weights, along_axis(self, factors, weights, 0)};
    conv.inputs[1] = weft_elementwise(part_name(self, "weights"), 2, operands, normalize, NULL);
    if (!conv.inputs[2]) {
        weft_expr *channel = weft_axis("i0", weft_dim(weights, 0));
        conv.inputs[2] = weft_compute(part_name(self, "zeros"), WEFT_EXPRS(channel),
                                      weft_real(self->context, weft_tensor_type(weights), 0));
    }
    conv.inputs[2] = normalized_along(self, part_name(self, "bias"), conv.inputs[2], factors, 0);
    return convert_conv(&conv);
}

static weft_tensor *convert_batch_norm(call *self)
{
    if (flag_attribute(self, "training_mode", false) || !flag_attribute(self, "spatial", true))
        return UNSUPPORTED(self, "weft does inference only, with statistics for each channel");
    weft_tensor *input = self->inputs[0];
    weft_tensor *factors = weft_elementwise(part_name(self, "factors"), 2,
                                            (weft_tensor *[]){self->inputs[1], self->inputs[4]},
                                            normalizing_factor, self);
    weft_tensor *result = normalized_along(self, self->name, input, factors, weft_rank(input) > 1);
    const onnx_node *producer = self->node->inputs[0]->producer;
    bool folds = result && producer && find_operator(producer)->convert == convert_conv &&
                 imported(self->owner, self->node->inputs[0])->use_count == 1 &&
                 has_constant_parameters(self->owner, producer) &&
                 has_constant_parameters(self->owner, self->node);
    return folds ? normalized_conv(self, producer, factors) : result;
}

/* The axis of each entry of the scales or the sizes. */
static bool resized_axes(const call *self, int count, int *axes)
{
    int rank = weft_rank(self->inputs[0]);
    integer_list given = integers_attribute(self, "axes");
    checked_axes(self, given, rank);
    if (count != (given.is_given ? given.count : rank))
        weft_fail(self->context, WEFT_BAD_FILE, "it has %d scales or sizes, but needs %d", count,
                  given.is_given ? given.count : rank);
    for (int i = 0; i < count && !call_failed(self); i++)
        axes[i] = given.is_given ? checked_axis(self, given.items[i], rank) : i;
    return !call_failed(self);
}

static void read_scales(const call *self, int index, float *scales)
{
    const onnx_attribute *listed = onnx_find_attribute(self->node, "scales");
    const weft_array *values = constant_input(self, index);
    if (!values && !(listed && listed->reals)) {
        weft_fail(self->context, WEFT_BAD_FILE, "it needs scales or sizes");
        return;
    }
    int64_t count = values ? weft_array_count(values) : listed->count;
    int axes[WEFT_MAX_RANK] = {0};
    if (!resized_axes(self, count > INT32_MAX ? INT32_MAX : (int)count, axes))
        return;
    for (int i = 0; i < count; i++)
        scales[axes[i]] = values ? (float)weft_array_get_real(values, i) : listed->reals[i];
}

/* One scale for all of `axes`: the least or the greatest that `shape` asks for. */
static void keep_aspect(const call *self, int count, const int *axes, bool is_greatest,
                        expr_list *shape, float *scales)
{
    int64_t from[WEFT_MAX_RANK] = {0}, to = 0;
    double scale = is_greatest ? 0 : INFINITY;
    for (int i = 0; i < count; i++) {
        if (!weft_as_integer(weft_dim(self->inputs[0], axes[i]), &from[i]) || from[i] == 0 ||
            !weft_as_integer(shape->items[axes[i]], &to)) {
            weft_fail(self->context, WEFT_UNSUPPORTED,
                      "'keep_aspect_ratio_policy' needs fixed sizes that are not 0");
            return;
        }
        scale = (is_greatest ? fmax : fmin)(scale, (double)to / (double)from[i]);
    }
    for (int i = 0; i < count; i++) {
        scales[axes[i]] = (float)scale;
        shape->items[axes[i]] =
            weft_real(self->context, WEFT_INDEX, round(scale * (double)from[i]));
    }
}

/* Whether it also sets the scales. */
static bool read_sizes(const call *self, expr_list *shape, float *scales)
{
    weft_exprs sizes = indices_argument(self, "sizes", 3);
    int axes[WEFT_MAX_RANK] = {0};
    if (!resized_axes(self, sizes.count, axes))
        return false;
    *shape = copy_exprs(weft_shape(self->inputs[0]));
    for (int i = 0; i < sizes.count; i++)
        shape->items[axes[i]] = sizes.items[i];
    int policy =
        choice_attribute(self, "keep_aspect_ratio_policy", "stretch not_larger not_smaller", 0);
    if (policy != 0)
        keep_aspect(self, sizes.count, axes, policy == 2, shape, scales);
    return policy != 0;
}

/* Opset 10 rounds a position up along an axis that shrinks, and down along one that grows. */
static weft_tensor *resize_to_old_nearest(const call *self, const float *scales)
{
    float shrinking[WEFT_MAX_RANK], growing[WEFT_MAX_RANK];
    bool shrinks = false, grows = false;
    for (int i = 0; i < WEFT_MAX_RANK; i++) {
        shrinking[i] = scales[i] < 1 ? scales[i] : 1;
        growing[i] = scales[i] < 1 ? 1 : scales[i];
        shrinks |= shrinking[i] != 1;
        grows |= growing[i] != 1;
    }
    weft_tensor *result = self->inputs[0];
    if (shrinks)
        result = weft_resize(
            grows ? part_name(self, "shrunk") : self->name, result,
            (weft_resize_options){WEFT_RESIZE_CEIL, WEFT_GRID_ASYMMETRIC, .scales = shrinking});
    if (grows || !shrinks)
        result = weft_resize(
            self->name, result,
            (weft_resize_options){WEFT_RESIZE_FLOOR, WEFT_GRID_ASYMMETRIC, .scales = growing});
    return result;
}

static weft_tensor *convert_resize(call *self)
{
    bool is_old = self->node->opset < 11 || strcmp(self->row->name, "Upsample") == 0;
    int grid = choice_attribute(self, "coordinate_transformation_mode",
                                "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners "
                                "asymmetric tf_half_pixel_for_nn",
                                is_old ? WEFT_GRID_ASYMMETRIC : WEFT_GRID_HALF_PIXEL);
    int mode =
        choice_attribute(self, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil",
                         is_old ? WEFT_RESIZE_FLOOR : WEFT_RESIZE_NEAREST);
    if (choice_attribute(self, "mode", "nearest linear", 0) == 1)
        mode = WEFT_RESIZE_LINEAR;
    if (flag_attribute(self, "antialias", false) && mode == WEFT_RESIZE_LINEAR)
        return UNSUPPORTED(self, "weft does not resize with 'antialias'");
    float scales[WEFT_MAX_RANK];
    for (int i = 0; i < WEFT_MAX_RANK; i++)
        scales[i] = 1;
    expr_list shape = {0};
    bool has_scales = !self->inputs[3] || fixed_count(self->inputs[3]) == 0;
    if (has_scales)
        read_scales(self, is_old ? 1 : 2, scales);
    else
        has_scales = read_sizes(self, &shape, scales);
    if (is_old && mode != WEFT_RESIZE_LINEAR)
        return resize_to_old_nearest(self, scales);
    return weft_resize(self->name, self->inputs[0],
                       (weft_resize_options){(weft_resize_mode)mode, (weft_resize_grid)grid,
                                             exprs_of(&shape), has_scales ? scales : NULL});
}

static weft_tensor *quantize_resize(call *self, weft_quantization to)
{
    if (choice_attribute(self, "mode", "nearest linear", 0) != 0)
        return NULL;
    self->inputs[0] = input_in_integers(self, 0, NULL, to);
    return self->inputs[0] ? convert_resize(self) : NULL;
}

#define CONV "kernel_shape strides dilations pads auto_pad group"

static const onnx_operator rows[] = {
    {"BatchNormalization", 1, 5, 5, FLOATS, convert_batch_norm,
     "epsilon momentum spatial training_mode",
     .note = "Inference only. It folds into the constant weights of a Conv before it."},
    {"Conv", 1, 2, 3, FLOATS, convert_conv, CONV, .quantize = quantize_conv},
    {"ConvInteger", 10, 2, 4, INTEGERS, convert_integer_layer, CONV, .variant = CONVOLUTION},
    {"Gemm", 1, 2, 3, NUMBERS, convert_gemm, "alpha beta transA transB",
     .quantize = quantize_product},
    {"MatMul", 1, 2, 2, NUMBERS, convert_matmul, .quantize = quantize_product},
    {"MatMulInteger", 10, 2, 4, INTEGERS, convert_integer_layer, .variant = MATRIX_PRODUCT},
    {"QLinearConv", 10, 8, 9, INTEGERS, convert_quantized_layer, CONV, .variant = CONVOLUTION},
    {"QLinearMatMul", 10, 8, 8, INTEGERS, convert_quantized_layer, .variant = MATRIX_PRODUCT},
    {"Resize", 10, 1, 4, ANY_TYPE, convert_resize,
     "mode nearest_mode coordinate_transformation_mode axes keep_aspect_ratio_policy antialias "
     "cubic_coeff_a exclude_outside extrapolation_value",
     .constant_inputs = INPUT(1) | INPUT(2) | INPUT(3), .quantize = quantize_resize,
     .note = "Nearest and linear, without `antialias` or `tf_crop_and_resize`."},
    {"Upsample", 7, 1, 2, ANY_TYPE, convert_resize, "mode scales", .constant_inputs = INPUT(1),
     .quantize = quantize_resize},
    {0},
};

const operator_table network_operators = {"Layers", "", rows};
