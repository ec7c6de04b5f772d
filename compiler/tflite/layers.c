/* Convolutions, matrix products and pools. TFLite's images have their
 * channels last, so the operators stand between two transposes, which cost nothing. */
#include "compiler/tflite/operators.h"

#include <inttypes.h>
#include <string.h>

enum {
    PADDING_SAME = 0,
    PADDING_VALID = 1,
    TYPE_INT32 = 2,
};

static const int TO_PLANES[] = {0, 3, 1, 2};
static const int FROM_PLANES[] = {0, 2, 3, 1};

static weft_tensor *planes_of(const call *self, int index)
{
    return expect_axes(self, index, 4)
               ? weft_transpose(part_name(self, "planes"), self->inputs[index], TO_PLANES)
               : NULL;
}

static weft_tensor *finish_image(const call *self, weft_tensor *planes)
{
    return activated(self, weft_transpose(self->name, planes, FROM_PLANES));
}

static int64_t positive_option(const call *self, const char *name, int64_t otherwise)
{
    int64_t value = integer_attribute(self, name, otherwise);
    if (value < 1)
        weft_fail(self->context, WEFT_BAD_FILE, "'%s' is %" PRId64 ", but must be positive", name,
                  value);
    return greater(value, 1);
}

static weft_window window_options(const call *self)
{
    bool is_valid = flag_attribute(self, "padding", PADDING_SAME);
    return (weft_window){
        .kind = is_valid ? WEFT_WINDOW_EXPLICIT : WEFT_WINDOW_SAME_UPPER,
        .strides = {positive_option(self, "stride_h", 0), positive_option(self, "stride_w", 0)},
        .dilations = {positive_option(self, "dilation_h", 1),
                      positive_option(self, "dilation_w", 1)},
    };
}

/* A view of constant weights is computed now, since the quantised layers read their values. */
static weft_tensor *settled(const call *self, int index, weft_tensor *view)
{
    return known_input(self, index) ? folded(self->owner, view) : view;
}

static weft_expr *less_zero_point(weft_expr *const *elements, const void *zero_point)
{
    return weft_add_int(weft_cast(WEFT_I16, elements[0]), -*(const int64_t *)zero_point);
}

weft_quantized_weights scaled_weights_at(const call *self, int index, int axis)
{
    const quantization *meaning = self->node->inputs[index]->meaning;
    known_input(self, index);
    weft_tensor *tensor = self->inputs[index];
    if (!meaning || (meaning->axis >= 0 && meaning->axis != axis)) {
        weft_fail(self->context, WEFT_BAD_FILE, "%s needs one scale, or one for each along axis %d",
                  tensor_label(tensor), axis);
        return (weft_quantized_weights){0};
    }
    int64_t count = weft_array_count(meaning->scales);
    int64_t zero_point = weft_array_get_integer(meaning->zero_points, 0);
    double *scales = ARENA_NEW(self->context, double, count);
    for (int64_t i = 0; i < count; i++) {
        /* A scale of zero, as a pruned channel may have, gives the factor 0 like any tiny one. */
        scales[i] = weft_array_get_real(meaning->scales, i);
        scales[i] = scales[i] == 0 ? 0x1p-500 : scales[i];
    }
    /* Only the kernels of matrix products with one scale look at the zero point. */
    if (zero_point != 0 && count == 1 && !strstr(self->row->name, "CONV"))
        tensor = settled(
            self, index,
            weft_elementwise(part_name(self, "weights"), 1, &tensor, less_zero_point, &zero_point));
    return (weft_quantized_weights){tensor, count, scales};
}

/* The bias at `index`. Its type says how wide the sums of an int16 layer are, so where there is
 * none and the options ask for 32 bits, it is zeros. */
static weft_tensor *layer_bias(const call *self, int index, const weft_tensor *weights)
{
    known_input(self, index);
    if (self->inputs[index] || integer_attribute(self, "bias_type", 0) != TYPE_INT32 || !weights ||
        !weft_type_is_integer(weights->type))
        return self->inputs[index];
    return folded(self->owner, zeros_part(self, weft_dim(weights, 0), WEFT_I32));
}

/* The input at `index`, convolved with weights that have scales if it has. */
static weft_tensor *convolve(const call *self, int index, weft_quantized_weights weights,
                             weft_conv_options options)
{
    weft_tensor *planes = planes_of(self, index);
    if (!is_quantized_value(self->node->inputs[index]))
        return weft_conv(self->name, planes, weights.tensor, options);
    weft_quantized input = scaled_input(self, index);
    input.tensor = planes;
    return weft_exact_conv(self->name, input, weights, options, output_quantization(self));
}

static weft_quantized_weights kernel_of(const call *self, int data, int axis)
{
    if (is_quantized_value(self->node->inputs[data]))
        return scaled_weights_at(self, 1, axis);
    return (weft_quantized_weights){self->inputs[1], 0, NULL};
}

enum {
    FULL,
    DEPTHWISE,
};

/* The weights are [outputs, y, x, inputs], or if it is depthwise, [1, y, x, outputs]. */
static weft_tensor *convert_conv(call *self)
{
    static const int orders[][4] = {[FULL] = {0, 3, 1, 2}, [DEPTHWISE] = {3, 0, 1, 2}};
    const int *order = orders[self->row->variant];
    if (!expect_axes(self, 0, 4) || !expect_axes(self, 1, 4))
        return NULL;
    int64_t groups =
        extent_of(self->inputs[0], 3) / greater(extent_of(self->inputs[1], order[1]), 1);
    weft_quantized_weights weights = kernel_of(self, 0, order[0]);
    weights.tensor =
        settled(self, 1, weft_transpose(part_name(self, "weights"), weights.tensor, order));
    weft_conv_options options = {window_options(self), groups, layer_bias(self, 2, weights.tensor)};
    return finish_image(self, convolve(self, 0, weights, options));
}

/* A transposed convolution with the stride s is s plain ones along each axis, whose results
 * alternate. The one for each phase has every s-th tap, in reverse. So no zero is inserted. */
typedef struct phases {
    int64_t strides[2];
    int64_t taps[2];  /* of one phase */
    int64_t crops[2]; /* of the interleaved result, before its first element */
    int64_t outputs;
} phases;

/* [phase y, phase x, outputs] is the first axis. A tap past the kernel reads zero. */
static weft_tensor *phase_weights(const call *self, const phases *plan, weft_tensor *weights)
{
    weft_context *context = self->context;
    weft_exprs counts = WEFT_EXPRS(weft_index(context, plan->strides[0]),
                                   weft_index(context, plan->strides[1]), weft_dim(weights, 0));
    draft result = {.context = context, .name = part_name(self, "weights")};
    expr_list parts = {0};
    push_unflattened(&parts, draft_axis(&result, NULL, product_of(context, counts)), counts);
    weft_expr *channel = draft_axis(&result, NULL, weft_dim(weights, 3)), *places[2];
    for (int i = 0; i < 2; i++) {
        weft_expr *tap = draft_axis(&result, NULL, weft_index(context, plan->taps[i]));
        weft_expr *reversed = weft_add_int(weft_neg(tap), plan->taps[i] - 1);
        places[i] = weft_add(weft_mul_int(reversed, plan->strides[i]), parts.items[i]);
    }
    return draft_finish(&result, WEFT_AT(weights, parts.items[2], places[0], places[1], channel));
}

static weft_tensor *phase_bias(const call *self, const phases *plan, weft_tensor *bias)
{
    if (!bias)
        return NULL;
    if (weft_rank(bias) != 1 || extent_of(bias, 0) != plan->outputs)
        return MALFORMED(self, "the bias %s must have an element for each output",
                         tensor_label(bias));
    int64_t count = plan->strides[0] * plan->strides[1] * plan->outputs;
    weft_expr *channel = weft_axis("i0", weft_index(self->context, count));
    weft_expr *value = WEFT_AT(bias, weft_floor_mod(channel, weft_dim(bias, 0)));
    /* This kernel has sums of 64 bits for every int16 input. */
    if (self->inputs[2]->type == WEFT_I16)
        value = weft_cast(WEFT_I64, value);
    return folded(self->owner, weft_compute(part_name(self, "bias"), WEFT_EXPRS(channel), value));
}

static weft_tensor *interleave(const call *self, const phases *plan, weft_tensor *planes)
{
    draft result = {.context = self->context, .name = self->name};
    weft_exprs point = draft_axes(&result, declared_shape(self, 0));
    weft_expr *phase = weft_index(self->context, 0), *places[2];
    for (int i = 0; i < 2; i++) {
        weft_expr *position = weft_add_int(point.items[i + 1], plan->crops[i]);
        weft_expr *stride = weft_index(self->context, plan->strides[i]);
        places[i] = weft_floor_div(position, stride);
        phase = weft_add(weft_mul(phase, stride), weft_floor_mod(position, stride));
    }
    weft_expr *channel = weft_add(weft_mul_int(phase, plan->outputs), point.items[3]);
    return draft_finish(&result, WEFT_AT(planes, point.items[0], channel, places[0], places[1]));
}

/* Fills in the plan, and gives the window of the plain convolution. */
static weft_window plan_phases(const call *self, phases *plan)
{
    weft_window given = window_options(self), window = {0};
    const model_dim *shape = self->node->outputs[0]->declared.dims;
    for (int i = 0; i < 2; i++) {
        int64_t stride = given.strides[i], kernel = extent_of(self->inputs[1], i + 1);
        int64_t extent = shape[i + 1].size;
        int64_t spanned = given.kind == WEFT_WINDOW_EXPLICIT ? extent - kernel + 1 : extent;
        int64_t places = (spanned + stride - 1) / stride;
        plan->strides[i] = stride;
        plan->taps[i] = (kernel + stride - 1) / stride;
        plan->crops[i] = greater(((places - 1) * stride) + kernel - extent, 0) / 2;
        window.pads_begin[i] = plan->taps[i] - 1;
        window.pads_end[i] = greater(((extent + plan->crops[i] + stride - 1) / stride) -
                                         extent_of(self->inputs[2], i + 1),
                                     0);
    }
    return window;
}

/* The inputs are the result's shape, the weights as a convolution's, the data and the bias. */
static weft_tensor *convert_transpose_conv(call *self)
{
    const int64_t most_channels = 1 << 20;
    if (!expect_axes(self, 1, 4) || !expect_axes(self, 2, 4))
        return NULL;
    const model_type *declared = &self->node->outputs[0]->declared;
    phases plan = {.outputs = extent_of(self->inputs[1], 0)};
    if (declared->rank != 4 || declared->dims[0].size != extent_of(self->inputs[2], 0) ||
        declared->dims[3].size != plan.outputs || plan.outputs == 0)
        return MALFORMED(self, "its result cannot be %s", describe_type(self->context, declared));
    weft_conv_options options = {.window = plan_phases(self, &plan)};
    if (plan.strides[0] * plan.strides[1] > most_channels / plan.outputs)
        return UNSUPPORTED(self, "its strides times its channels pass %" PRId64, most_channels);
    weft_quantized_weights weights = kernel_of(self, 2, 0);
    if (call_failed(self))
        return NULL;
    weights.tensor = settled(self, 1, phase_weights(self, &plan, weights.tensor));
    if (weights.scale_count == plan.outputs) {
        weights.scale_count *= plan.strides[0] * plan.strides[1];
        double *scales = ARENA_NEW(self->context, double, weights.scale_count);
        for (int64_t i = 0; i < weights.scale_count; i++)
            scales[i] = weights.scales[i % plan.outputs];
        weights.scales = scales;
    }
    options.bias = phase_bias(self, &plan, self->inputs[3]);
    weft_tensor *planes = convolve(self, 2, weights, options);
    return activated(self, interleave(self, &plan, planes));
}

/* The first two inputs' product. `axis` is that of the second input's columns. */
static weft_tensor *multiply(const call *self, weft_tensor *left, weft_matmul_options options,
                             int axis)
{
    if (!is_quantized_value(self->node->inputs[0]))
        return weft_matmul(self->name, left, self->inputs[1], options);
    weft_quantized input = scaled_input(self, 0);
    input.tensor = left;
    return weft_exact_matmul(self->name, input, scaled_weights_at(self, 1, axis), options,
                             output_quantization(self));
}

/* The input is taken as rows of the weights' length, whatever its shape. */
static weft_tensor *convert_fully_connected(call *self)
{
    if (!expect_axes(self, 1, 2))
        return NULL;
    if (integer_attribute(self, "weights_format", 0) != 0)
        return UNSUPPORTED(self, "its weights are shuffled");
    weft_tensor *weights = self->inputs[1], *input = self->inputs[0];
    int64_t count = fixed_count(input) / greater(extent_of(weights, 1), 1);
    weft_exprs shape = WEFT_EXPRS(weft_index(self->context, count), weft_dim(weights, 1));
    weft_tensor *rows = weft_reshape(part_name(self, "rows"), input, shape);
    weft_matmul_options options = {.transpose_right = true, .bias = layer_bias(self, 2, weights)};
    weft_tensor *product = multiply(self, rows, options, 0);
    return activated(self, weft_reshape(self->name, product, declared_shape(self, 0)));
}

static weft_tensor *convert_batch_matmul(call *self)
{
    weft_matmul_options options = {flag_attribute(self, "adj_x", false),
                                   flag_attribute(self, "adj_y", false), NULL};
    int columns = weft_rank(self->inputs[1]) - 1 - options.transpose_right;
    return multiply(self, self->inputs[0], options, columns);
}

static weft_window pool_window(const call *self)
{
    weft_window window = window_options(self);
    window.kernel[0] = positive_option(self, "filter_h", 0);
    window.kernel[1] = positive_option(self, "filter_w", 0);
    return window;
}

static weft_tensor *convert_max_pool(call *self)
{
    return finish_image(self, weft_max_pool(self->name, planes_of(self, 0), pool_window(self)));
}

static weft_tensor *convert_average_pool(call *self)
{
    return finish_image(self, weft_average_pool(self->name, planes_of(self, 0), pool_window(self),
                                                (weft_divisor){0}));
}

static weft_tensor *exact_average_pool(call *self)
{
    return finish_image(self,
                        weft_exact_average_pool(self->name, planes_of(self, 0), pool_window(self)));
}

/* The root of the mean square, where ONNX's LpPool has that of the sum. */
static weft_tensor *convert_l2_pool(call *self)
{
    weft_tensor *squares = weft_map(part_name(self, "squares"), planes_of(self, 0), square_of);
    weft_tensor *means =
        weft_average_pool(self->name, squares, pool_window(self), (weft_divisor){0});
    return finish_image(self, weft_map(self->name, means, weft_sqrt));
}

#define STEPS "padding stride_w stride_h "
#define POOL .attributes = STEPS "filter_w filter_h activation"

const tflite_operator tflite_layers[] = {
    {{"AVERAGE_POOL_2D", 1, 1, FLOATS, convert_average_pool, POOL}, .exact = exact_average_pool},
    {{"BATCH_MATMUL", 2, 2, FLOATS, convert_batch_matmul, .attributes = "adj_x adj_y"},
     .exact = convert_batch_matmul},
    {{"CONV_2D", 2, 3, FLOATS, convert_conv, STEPS "activation dilation_w dilation_h bias_type",
      .variant = FULL},
     .exact = convert_conv},
    {{"DEPTHWISE_CONV_2D", 2, 3, FLOATS, convert_conv,
      STEPS "multiplier activation dilation_w dilation_h", .variant = DEPTHWISE},
     .exact = convert_conv},
    {{"FULLY_CONNECTED", 2, 3, FLOATS, convert_fully_connected,
      .attributes = "activation weights_format keep_dims asymmetric bias_type"},
     .exact = convert_fully_connected},
    {{"L2_POOL_2D", 1, 1, FLOATS, convert_l2_pool, POOL}, .exact = NULL},
    {{"MAX_POOL_2D", 1, 1, NUMBERS, convert_max_pool, POOL}, .exact = convert_max_pool},
    {{"TRANSPOSE_CONV", 3, 4, ANY_TYPE, convert_transpose_conv, STEPS "activation",
      .unread_inputs = INPUT(0)},
     .exact = convert_transpose_conv,
     .data_input = 2},
    {.exact = NULL},
};
