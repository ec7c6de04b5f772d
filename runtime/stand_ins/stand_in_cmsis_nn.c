/* It needs the scratch memory, rounds, and mishandles an empty window as the library does on the
 * core that it is built for. */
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

STAND_IN_QUERY(arm_convolve_wrapper_s8, conv)
{
    (void)options, (void)out_dims;
    int32_t multiple = has_helium ? 16 : 4;
    return (filter->h * filter->w * in_dims->c + multiple - 1) / multiple * multiple * 4;
}

STAND_IN_LAYER(arm_convolve_wrapper_s8, conv, per_channel)
{
    (void)bias_dims;
    int32_t bytes = arm_convolve_wrapper_s8_get_buffer_size(options, in_dims, filter, out_dims);
    if (!claim_scratch(context, bytes) || filter->c != in_dims->c)
        return ARM_CMSIS_NN_ARG_ERROR;
    return run_layer(&(stand_in_layer){CONVOLUTION}, in_dims->n, input, output);
}

STAND_IN_QUERY(arm_depthwise_conv_wrapper_s8, dw_conv)
{
    (void)options;
    if (in_dims->c != out_dims->c)
        return 0;
    return filter->h * filter->w * (has_helium ? 4 * 124 : 2 * in_dims->c);
}

STAND_IN_LAYER(arm_depthwise_conv_wrapper_s8, dw_conv, per_channel)
{
    (void)bias_dims;
    int32_t bytes =
        arm_depthwise_conv_wrapper_s8_get_buffer_size(options, in_dims, filter, out_dims);
    if (!claim_scratch(context, bytes) || options->ch_mult * in_dims->c != out_dims->c)
        return ARM_CMSIS_NN_ARG_ERROR;
    return run_layer(&(stand_in_layer){CONVOLUTION, .is_depthwise = 1}, in_dims->n, input, output);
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
