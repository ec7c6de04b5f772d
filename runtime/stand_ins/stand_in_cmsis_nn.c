/* It chooses kernels, needs scratch memory and rounds as the library does on the core that it is
 * built for, and it mishandles the same padding. Where the library would cut a size to 16 bits or
 * write past its scratch memory, it fails. */
#include "stand_in_cmsis_nn.h"

#include "stand_in.h"

#ifdef __ARM_FEATURE_MVE
static const int has_helium = 1;
#else
static const int has_helium = 0;
#endif

#define AXIS(side, dilation)                                                                       \
    {in_dims->side,        out_dims->side,        filter->side,                                    \
     options->stride.side, options->padding.side, dilation}

static int claim_scratch(const cmsis_nn_context *context, int32_t bytes)
{
    if (!context || (bytes && !context->buf))
        return 0;
    stand_in_scribble(context->buf, bytes);
    return 1;
}

typedef struct pool {
    stand_in_axis y;
    stand_in_axis x;
    int32_t channels;
    int is_wide;
    int averages;
    cmsis_nn_activation limits;
} pool;

static int32_t element(const pool *self, const void *tensor, ptrdiff_t index)
{
    return self->is_wide ? ((const int16_t *)tensor)[index] : ((const int8_t *)tensor)[index];
}

static void set_element(const pool *self, void *tensor, ptrdiff_t index, int32_t value)
{
    if (self->is_wide)
        ((int16_t *)tensor)[index] = (int16_t)value;
    else
        ((int8_t *)tensor)[index] = (int8_t)value;
}

static arm_cmsis_nn_status run_pool(const pool *self, int32_t images, const void *input,
                                    void *output)
{
    int32_t places = self->y.places * self->x.places;
    for (int32_t i = 0; i < images * places * self->channels; i++) {
        int32_t place = i / self->channels % places;
        stand_in_span rows = stand_in_window(&self->y, place / self->x.places);
        stand_in_span columns = stand_in_window(&self->x, place % self->x.places);
        ptrdiff_t top = (ptrdiff_t)(i / self->channels / places) * self->y.extent;
        int32_t count = 0;
        int32_t sum = 0;
        int32_t result = element(self, output, i); /* an empty window leaves a maximum as it was */
        for (int32_t y = rows.first; y < rows.end; y++) {
            for (int32_t x = columns.first; x < columns.end; x++) {
                int32_t value =
                    element(self, input,
                            ((top + y) * self->x.extent + x) * self->channels + i % self->channels);
                result = !count++ || value > result ? value : result;
                sum += self->averages ? value : 0;
            }
        }
        if (self->averages && !count)
            return ARM_CMSIS_NN_ARG_ERROR;
        if (self->averages)
            result = (sum > 0 ? sum + count / 2 : sum - count / 2) / count;
        set_element(self, output, i, stand_in_clamp(result, self->limits.min, self->limits.max));
    }
    return images < 1 ? ARM_CMSIS_NN_ARG_ERROR : ARM_CMSIS_NN_SUCCESS;
}

int32_t arm_avgpool_s8_get_buffer_size(int out_width, int channels)
{
    (void)out_width;
    return has_helium ? 0 : 4 * channels;
}

int32_t arm_avgpool_s16_get_buffer_size(int out_width, int channels)
{
    return arm_avgpool_s8_get_buffer_size(out_width, channels);
}

#define DEFINE_POOL(name, bits, averages)                                                          \
    STAND_IN_POOL(name, bits)                                                                      \
    {                                                                                              \
        pool self = {AXIS(h, 1),   AXIS(w, 1), in_dims->c,                                         \
                     (bits) == 16, averages,   options->activation};                               \
        if ((averages) && !claim_scratch(context, arm_avgpool_s8_get_buffer_size(0, in_dims->c)))  \
            return ARM_CMSIS_NN_ARG_ERROR;                                                         \
        return run_pool(&self, in_dims->n, input, output);                                         \
    }

DEFINE_POOL(arm_max_pool_s8, 8, 0)
DEFINE_POOL(arm_max_pool_s16, 16, 0)
DEFINE_POOL(arm_avgpool_s8, 8, 1)
DEFINE_POOL(arm_avgpool_s16, 16, 1)

#define LAYER                                                                                      \
    .out_channels = out_dims->c, .input_offset = options->input_offset,                            \
    .output_offset = options->output_offset, .low = options->activation.min,                       \
    .high = options->activation.max, .weights = weights, .bias = bias
#define CONVOLUTION                                                                                \
    AXIS(h, options->dilation.h), AXIS(w, options->dilation.w), in_dims->c, LAYER,                 \
        .multipliers = scales->multiplier, .shifts = scales->shift
#define ROW {1, 1, 1, 1, 0, 1}, {1, 1, 1, 1, 0, 1}, filter->n, LAYER

static arm_cmsis_nn_status run_layer(const stand_in_layer *layer, int32_t images,
                                     const int8_t *input, int8_t *output)
{
    for (ptrdiff_t i = 0; i < images; i++)
        stand_in_convolve(layer, input + i * layer->y.extent * layer->x.extent * layer->channels,
                          output + i * layer->y.places * layer->x.places * layer->out_channels);
    return ARM_CMSIS_NN_SUCCESS;
}

static int32_t last_start(const stand_in_axis *axis)
{
    return (axis->places - 1) * axis->stride - axis->padding;
}

static int has_short_sizes(const stand_in_layer *layer)
{
    int32_t bits = layer->channels | layer->out_channels;
    for (int i = 0; i < 2; i++) {
        const stand_in_axis *axis = i ? &layer->x : &layer->y;
        bits |= axis->extent | axis->places | axis->kernel | axis->stride | axis->padding;
    }
    return bits <= UINT16_MAX;
}

static int has_short_starts(const stand_in_axis *axis)
{
    return -axis->padding >= INT16_MIN && last_start(axis) <= INT16_MAX;
}

int32_t arm_convolve_s8_get_buffer_size(const cmsis_nn_dims *in_dims, const cmsis_nn_dims *filter)
{
    int32_t multiple = has_helium ? 16 : 4;
    return (filter->h * filter->w * in_dims->c + multiple - 1) / multiple * multiple * 4;
}

STAND_IN_GENERAL_CONV
{
    (void)bias_dims;
    stand_in_layer layer = {CONVOLUTION};
    if (!claim_scratch(context, arm_convolve_s8_get_buffer_size(in_dims, filter)) ||
        filter->c != in_dims->c || upscale_dims)
        return ARM_CMSIS_NN_ARG_ERROR;
    return has_short_sizes(&layer) ? run_layer(&layer, in_dims->n, input, output)
                                   : ARM_CMSIS_NN_FAILURE;
}

/* `count` windows along one row, with no check of where the input ends. */
static void run_unchecked(stand_in_layer layer, int32_t count, const int8_t *input, int8_t *output)
{
    layer.y = (stand_in_axis){1, 1, 1, 1, 0, 1};
    layer.x = (stand_in_axis){INT32_MAX, count, layer.x.kernel, layer.x.stride, 0, 1};
    stand_in_convolve(&layer, input, output);
}

/* Without strides, the 1x1 kernel takes the size of its result from the input. */
static void run_pointwise(const stand_in_layer *layer, const int8_t *input, int8_t *output)
{
    if (layer->y.stride == 1 && layer->x.stride == 1) {
        run_unchecked(*layer, layer->y.extent * layer->x.extent, input, output);
        return;
    }
    for (ptrdiff_t row = 0; row < layer->y.places; row++)
        run_unchecked(*layer, layer->x.places,
                      input + row * layer->y.stride * layer->x.extent * layer->channels,
                      output + row * layer->x.places * layer->out_channels);
}

/* How Helium's kernel for one row divides it. It computes the windows at each end from a padded
 * copy in scratch memory. */
typedef struct row_parts {
    int is_centred; /* the padding is SAME */
    int32_t left_windows;
    int32_t right_windows;
    int32_t right_padding;
} row_parts;

static int32_t windows_in(int32_t padding, int32_t stride)
{
    return padding > 0 ? (padding + stride - 1) / stride : padding < 0;
}

static row_parts divide_row(const stand_in_axis *x)
{
    int32_t total = last_start(x) + x->padding + x->kernel - x->extent;
    int32_t right_windows = windows_in(x->padding + total % 2, x->stride);
    return (row_parts){total / 2 == x->padding, windows_in(x->padding, x->stride), right_windows,
                       total % 2 ? right_windows : x->padding};
}

static int has_room_for(const row_parts *parts, const stand_in_axis *x)
{
    return parts->left_windows + parts->right_windows <= x->places;
}

static void run_row(const stand_in_layer *layer, const row_parts *parts, int8_t *copy,
                    const int8_t *input, int8_t *output)
{
    const stand_in_axis *x = &layer->x;
    const size_t pixel = (size_t)layer->channels;
    const ptrdiff_t middle = parts->left_windows;
    const ptrdiff_t right = x->places - parts->right_windows;
    memset(copy, -layer->input_offset, (size_t)x->padding * pixel);
    memcpy(copy + (size_t)x->padding * pixel, input, (size_t)x->kernel * pixel);
    run_unchecked(*layer, parts->left_windows, copy, output);

    run_unchecked(*layer, (int32_t)(right - middle),
                  input + (middle * x->stride - x->padding) * layer->channels,
                  output + middle * layer->out_channels);

    const size_t copied = (size_t)(x->kernel - 1) * pixel;
    memcpy(copy, input + (right * x->stride - x->padding) * layer->channels, copied);
    memset(copy + copied, -layer->input_offset, (size_t)parts->right_padding * pixel);
    run_unchecked(*layer, parts->right_windows, copy, output + right * layer->out_channels);
}

static int is_pointwise(const cmsis_nn_conv_params *options, const cmsis_nn_dims *filter)
{
    return filter->h == 1 && filter->w == 1 && options->padding.h == 0 && options->padding.w == 0 &&
           options->dilation.h == 1 && options->dilation.w == 1;
}

static int is_helium_row(const cmsis_nn_conv_params *options, const cmsis_nn_dims *in_dims,
                         const cmsis_nn_dims *filter)
{
    return has_helium && in_dims->h == 1 && filter->h == 1 && options->dilation.w == 1 &&
           options->stride.w * in_dims->c % 4 == 0;
}

STAND_IN_QUERY(arm_convolve_wrapper_s8, conv)
{
    if (is_pointwise(options, filter))
        return 0;
    const stand_in_axis x = AXIS(w, 1);
    row_parts parts = divide_row(&x);
    if (!is_helium_row(options, in_dims, filter) || !has_room_for(&parts, &x))
        return arm_convolve_s8_get_buffer_size(in_dims, filter);
    int32_t padding = x.padding >= parts.right_padding ? x.padding : parts.right_padding - 1;
    return (x.kernel + padding) * in_dims->c;
}

/* weft passes one image at a time, and this takes no more. */
STAND_IN_LAYER(arm_convolve_wrapper_s8, conv, per_channel)
{
    int32_t bytes = arm_convolve_wrapper_s8_get_buffer_size(options, in_dims, filter, out_dims);
    if (!claim_scratch(context, bytes) || filter->c != in_dims->c || in_dims->n != 1)
        return ARM_CMSIS_NN_ARG_ERROR;
    stand_in_layer layer = {CONVOLUTION};
    row_parts parts = divide_row(&layer.x);
    int is_row = is_helium_row(options, in_dims, filter);
    if (is_pointwise(options, filter))
        run_pointwise(&layer, input, output);
    else if (is_row && !parts.is_centred)
        return ARM_CMSIS_NN_FAILURE;
    else if (is_row && has_room_for(&parts, &layer.x))
        run_row(&layer, &parts, context->buf, input, output);
    else
        return arm_convolve_s8(context, options, scales, in_dims, input, filter, weights, bias_dims,
                               bias, NULL, out_dims, output);
    return ARM_CMSIS_NN_SUCCESS;
}

STAND_IN_LAYER(arm_depthwise_conv_s8, dw_conv, per_channel)
{
    (void)context, (void)bias_dims;
    stand_in_layer layer = {CONVOLUTION, .is_depthwise = 1};
    if (options->ch_mult * in_dims->c != out_dims->c)
        return ARM_CMSIS_NN_ARG_ERROR;
    if (!has_short_sizes(&layer) || !has_short_starts(&layer.y) || !has_short_starts(&layer.x))
        return ARM_CMSIS_NN_FAILURE;
    return run_layer(&layer, in_dims->n, input, output);
}

typedef enum depthwise_kernel {
    DEPTHWISE_GENERAL,
    DEPTHWISE_3X3,
    DEPTHWISE_BUFFERED,
} depthwise_kernel;

static depthwise_kernel choose_depthwise(const cmsis_nn_dw_conv_params *options,
                                         const cmsis_nn_dims *in_dims, const cmsis_nn_dims *filter)
{
    if (options->ch_mult != 1 || in_dims->n != 1 || options->dilation.h != 1 ||
        options->dilation.w != 1)
        return DEPTHWISE_GENERAL;
    int is_3x3 =
        filter->h == 3 && filter->w == 3 && options->padding.h <= 1 && options->padding.w <= 1;
    return is_3x3 && !has_helium ? DEPTHWISE_3X3 : DEPTHWISE_BUFFERED;
}

STAND_IN_QUERY(arm_depthwise_conv_wrapper_s8, dw_conv)
{
    (void)out_dims;
    if (choose_depthwise(options, in_dims, filter) != DEPTHWISE_BUFFERED)
        return 0;
    return filter->h * filter->w * (has_helium ? 4 * 124 : 2 * in_dims->c);
}

STAND_IN_LAYER(arm_depthwise_conv_wrapper_s8, dw_conv, per_channel)
{
    int32_t bytes =
        arm_depthwise_conv_wrapper_s8_get_buffer_size(options, in_dims, filter, out_dims);
    if (!claim_scratch(context, bytes) || options->ch_mult * in_dims->c != out_dims->c)
        return ARM_CMSIS_NN_ARG_ERROR;
    depthwise_kernel kernel = choose_depthwise(options, in_dims, filter);
    stand_in_layer layer = {CONVOLUTION, .is_depthwise = 1,
                            .trusts_middle_column = kernel == DEPTHWISE_3X3};
    if (kernel == DEPTHWISE_3X3 || (kernel == DEPTHWISE_BUFFERED && has_helium))
        return run_layer(&layer, in_dims->n, input, output);
    /* The buffer gets a row of zeros for each row between the window and the input. */
    if (kernel == DEPTHWISE_BUFFERED &&
        (layer.y.padding > layer.y.kernel || last_start(&layer.y) > layer.y.extent))
        return ARM_CMSIS_NN_FAILURE;
    return arm_depthwise_conv_s8(context, options, scales, in_dims, input, filter, weights,
                                 bias_dims, bias, out_dims, output);
}

/* With Helium, the context's sums stand for both the bias and the input's offset. */
static arm_cmsis_nn_status run_rows(const cmsis_nn_context *context, stand_in_layer layer,
                                    int32_t rows, const int8_t *input, int8_t *output)
{
    if (has_helium && !context->buf)
        return ARM_CMSIS_NN_ARG_ERROR;
    if (has_helium) {
        layer.bias = context->buf;
        layer.input_offset = 0;
    }
    return run_layer(&layer, rows, input, output);
}

STAND_IN_LAYER(arm_fully_connected_s8, fc, per_tensor)
{
    (void)bias_dims;
    stand_in_layer layer = {ROW, .has_one_scale = 1, .multipliers = &scales->multiplier,
                            .shifts = &scales->shift};
    return run_rows(context, layer, in_dims->n, input, output);
}

STAND_IN_LAYER(arm_fully_connected_per_channel_s8, fc, per_channel)
{
    (void)bias_dims;
    stand_in_layer layer = {ROW, .multipliers = scales->multiplier, .shifts = scales->shift};
    return run_rows(context, layer, in_dims->n, input, output);
}
