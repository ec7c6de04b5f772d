/* It refuses what the library of the core STAND_IN_HIFI refuses, asks for scratch memory by the
 * same rules, and multiplies by the same reciprocals. */
#include "stand_in_nnlib.h"

#include "stand_in.h"

#include <math.h>

#if defined(STAND_IN_HIFI) && STAND_IN_HIFI == 5
enum {
    IS_HIFI5 = 1,
    ALIGNMENT = 16
};
#else
enum {
    IS_HIFI5 = 0,
    ALIGNMENT = 8
};
#endif

enum {
    BYTES = 8,
    HALFWORDS = 16,
    FLOATS = -1,
    UNSIGNED_BYTES = -3,
    QUANTIZED_BYTES = -4,
    QUANTIZED_HALFWORDS = -7,
    STATE_BYTES = 64,
    LONGEST_RECIPROCAL = 1024,
};

#define AXES                                                                                       \
    {height, out_height, kernel_height, y_stride, y_padding, 1},                                   \
        {width, out_width, kernel_width, x_stride, x_padding, 1}

static int up(int value, int multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static int larger(int left, int right)
{
    return left > right ? left : right;
}

static int is_aligned(const void *pointer, int alignment)
{
    return pointer && (uintptr_t)pointer % (uintptr_t)alignment == 0;
}

static int is_sound(const stand_in_axis *axis)
{
    return axis->extent > 0 && axis->places > 0 && axis->kernel > 0 && axis->stride > 0 &&
           axis->padding >= 0;
}

static int padded_extent(const stand_in_axis *axis)
{
    return larger(axis->kernel + (axis->places - 1) * axis->stride, axis->padding + axis->extent);
}

static int element_bytes(int precision)
{
    if (precision == FLOATS)
        return 4;
    return precision == HALFWORDS || precision == QUANTIZED_HALFWORDS ? 2 : 1;
}

static double load(const void *tensor, int precision, ptrdiff_t index)
{
    if (precision == FLOATS)
        return ((const float *)tensor)[index];
    if (precision == UNSIGNED_BYTES)
        return ((const uint8_t *)tensor)[index];
    return element_bytes(precision) == 2 ? ((const int16_t *)tensor)[index]
                                         : ((const int8_t *)tensor)[index];
}

static void store(void *tensor, int precision, ptrdiff_t index, double value)
{
    if (precision == FLOATS)
        ((float *)tensor)[index] = (float)value;
    else if (precision == UNSIGNED_BYTES)
        ((uint8_t *)tensor)[index] = (uint8_t)fmin(fmax(value, 0), UINT8_MAX);
    else if (element_bytes(precision) == 2)
        ((int16_t *)tensor)[index] = (int16_t)fmin(fmax(value, INT16_MIN), INT16_MAX);
    else
        ((int8_t *)tensor)[index] = (int8_t)fmin(fmax(value, INT8_MIN), INT8_MAX);
}

typedef struct pool {
    stand_in_axis y;
    stand_in_axis x;
    int channels;
    int precision;
    int averages;
    int is_planar;
} pool;

static int scratch_for_pixels(const pool *self)
{
    const stand_in_axis *x = &self->x;
    int c = self->channels;
    int line = c * x->extent;
    if (self->averages && self->precision == FLOATS)
        return 2 * up(4 * line, ALIGNMENT) + up(4 * self->y.places * x->places, ALIGNMENT);
    if (self->averages) {
        int sum = self->precision != HALFWORDS && self->y.kernel <= 127 ? 2 : 4;
        return up(up(4 * self->y.places, ALIGNMENT) + up(4 * x->places, ALIGNMENT) +
                      up(sum * line, ALIGNMENT) + up(4 * c, ALIGNMENT) +
                      larger(element_bytes(self->precision) * line, sum * c),
                  ALIGNMENT);
    }
    if (self->precision == FLOATS)
        return up(4 * line, ALIGNMENT);
    if (self->precision == BYTES && IS_HIFI5)
        return up(c * (2 * padded_extent(x) - x->padding - x->extent + up(x->padding, ALIGNMENT) +
                       x->kernel),
                  ALIGNMENT);
    return up(2 * line, ALIGNMENT) + up(2 * c, ALIGNMENT);
}

static int pool_scratch(const pool *self)
{
    int precision = self->precision;
    int has_planes = self->is_planar || self->channels == 1;
    if (precision != BYTES && precision != HALFWORDS && precision != FLOATS &&
        precision != UNSIGNED_BYTES)
        return self->averages || has_planes ? -1 : 0;
    if (!is_sound(&self->y) || !is_sound(&self->x) ||
        (has_planes && self->x.kernel > self->x.extent))
        return -1;
    if (!has_planes)
        return scratch_for_pixels(self);
    int row = up(up(padded_extent(&self->x) + 1, ALIGNMENT / 2) + self->x.kernel, 4);
    return STATE_BYTES + 8 * row +
           (self->averages ? up(4 * (self->y.places + self->x.places), 16) : 0);
}

static int takes_kernel(const pool *self)
{
    int precision = self->precision;
    int is_inside = self->y.kernel <= self->y.extent && self->x.kernel <= self->x.extent;
    int side = larger(self->y.kernel, self->x.kernel);
    if (precision == UNSIGNED_BYTES)
        return !self->averages || side <= 256;
    if (!self->averages)
        return is_inside || IS_HIFI5;
    return precision == FLOATS ? is_inside || !IS_HIFI5 : is_inside && side <= LONGEST_RECIPROCAL;
}

/* With 31 fraction bits. */
static int64_t reciprocal(int64_t count)
{
    return count < 2 ? count * INT32_MAX : (((int64_t)1 << 31) + count - 1) / count;
}

static double average(const pool *self, double sum, int64_t rows, int64_t columns)
{
    if (self->precision == FLOATS)
        return rows && columns ? (float)sum * (1 / (float)(rows * columns)) : 0;
    int64_t factor = self->y.kernel * self->x.kernel <= LONGEST_RECIPROCAL
                         ? reciprocal(rows * columns)
                         : reciprocal(rows) * reciprocal(columns) >> 31;
    return (double)stand_in_round((int64_t)sum * factor, 31);
}

static double pool_window(const pool *self, const void *input, int channel, int place)
{
    stand_in_span rows = stand_in_window(&self->y, place / self->x.places);
    stand_in_span columns = stand_in_window(&self->x, place % self->x.places);
    double result = self->averages ? 0 : -INFINITY;
    for (ptrdiff_t y = rows.first; y < rows.end; y++) {
        for (ptrdiff_t x = columns.first; x < columns.end; x++) {
            ptrdiff_t pixel = y * self->x.extent + x;
            double value =
                load(input, self->precision,
                     self->is_planar ? (ptrdiff_t)channel * self->y.extent * self->x.extent + pixel
                                     : pixel * self->channels + channel);
            if (self->averages)
                result = self->precision == FLOATS ? (float)(result + value) : result + value;
            else if (value > result || isnan(value))
                result = value;
        }
    }
    return self->averages
               ? average(self, result, rows.end - rows.first, columns.end - columns.first)
               : result;
}

static int run_pool(const pool *self, const void *input, void *output, void *scratch)
{
    int alignment = IS_HIFI5 && self->averages && self->precision == HALFWORDS
                        ? 16
                        : element_bytes(self->precision);
    if (!is_aligned(input, alignment) || !is_aligned(output, alignment) ||
        !is_aligned(scratch, ALIGNMENT) || !is_sound(&self->y) || !is_sound(&self->x) ||
        self->channels < 1 || !takes_kernel(self))
        return -1;
    stand_in_scribble(scratch, pool_scratch(self));
    int places = self->y.places * self->x.places;
    for (ptrdiff_t channel = 0; channel < self->channels; channel++)
        for (ptrdiff_t place = 0; place < places; place++)
            store(output, self->precision,
                  self->is_planar ? channel * places + place : place * self->channels + channel,
                  pool_window(self, input, (int)channel, (int)place));
    return 0;
}

#define DEFINE_POOL(name, type, precision, averages)                                               \
    STAND_IN_POOL(name, type)                                                                      \
    {                                                                                              \
        pool self = {AXES, channels, precision, averages, in_format};                              \
        return in_format == out_format ? run_pool(&self, input, output, scratch) : -1;             \
    }
#define DEFINE_POOLS(name, averages)                                                               \
    DEFINE_POOL(name##_8, int8_t, BYTES, averages)                                                 \
    DEFINE_POOL(name##_asym8, uint8_t, UNSIGNED_BYTES, averages)                                   \
    DEFINE_POOL(name##_16, int16_t, HALFWORDS, averages)                                           \
    DEFINE_POOL(name##_f32, float, FLOATS, averages)                                               \
    STAND_IN_POOL_QUERY(name)                                                                      \
    {                                                                                              \
        (void)out_precision, (void)out_format;                                                     \
        return pool_scratch(&(pool){AXES, channels, precision, averages, in_format});              \
    }

DEFINE_POOLS(maxpool, 0)
DEFINE_POOLS(avgpool, 1)

typedef struct reduction {
    int precision;
    const int *shape;
    int rank;
    const int *axes;
    int axis_count;
    int averages;
    int zero_point;
    int multiplier;
    int shift;
    int out_zero_point;
} reduction;

int xa_nn_reduce_getsize_nhwc(int precision, const int *shape, int rank, const int *axes,
                              int axis_count, int reducer)
{
    if (reducer == REDUCE_MAX && precision != QUANTIZED_BYTES && precision != QUANTIZED_HALFWORDS)
        return -1;
    int count = 1;
    int longest = 1;
    for (int i = 0; i < rank; i++)
        count *= shape[i];
    for (int i = 0; i < axis_count; i++)
        longest = larger(longest, shape[axes[i]]);
    int bytes = reducer == REDUCE_MAX ? element_bytes(precision) : 4;
    return axis_count ? up(count / longest * bytes + ALIGNMENT, ALIGNMENT) : 0;
}

/* Sets a bit for each reduced axis, and says whether the arguments are in range. */
static int check_reduction(const reduction *self, unsigned *reduced)
{
    int limit = self->precision == QUANTIZED_BYTES ? 128 : 32768;
    int is_good = self->rank >= 1 && self->rank <= 4 && self->axis_count <= 4 &&
                  self->multiplier >= 0 && self->shift >= -31 && self->shift <= 31 &&
                  self->zero_point >= -limit && self->zero_point < limit &&
                  self->out_zero_point >= -limit && self->out_zero_point < limit;
    int takes_long_axes = !self->averages || (IS_HIFI5 && self->precision == QUANTIZED_BYTES);
    for (int i = 0; is_good && i < self->axis_count; i++) {
        int axis = self->axes[i];
        is_good = axis >= 0 && axis < self->rank &&
                  (takes_long_axes || self->shape[axis] <= LONGEST_RECIPROCAL);
        *reduced |= is_good ? 1U << axis : 0;
    }
    for (int i = 0; is_good && i < self->rank; i++)
        is_good = self->shape[i] > 0;
    return is_good;
}

/* The position in the input of one term of one output. */
static ptrdiff_t position_of(const reduction *self, unsigned reduced, int output, int term)
{
    ptrdiff_t position = 0;
    ptrdiff_t stride = 1;
    for (int axis = self->rank - 1; axis >= 0; axis--) {
        int *digits = reduced >> axis & 1 ? &term : &output;
        position += *digits % self->shape[axis] * stride;
        *digits /= self->shape[axis];
        stride *= self->shape[axis];
    }
    return position;
}

static double finish_mean(const reduction *self, double sum, int terms)
{
    /* The library's shortcut, which leaves the zero points out. */
    if (self->zero_point == self->out_zero_point && self->multiplier == 1 << 30 && self->shift == 1)
        return sum;
    int32_t centred = (int32_t)(int64_t)(sum - (double)terms * self->zero_point);
    return (double)(stand_in_rescale(centred, self->multiplier, self->shift) +
                    self->out_zero_point);
}

static int run_reduction(const reduction *self, const void *input, void *output, void *scratch)
{
    unsigned reduced = 0;
    if (!input || !output || !scratch || !check_reduction(self, &reduced))
        return -1;
    stand_in_scribble(scratch,
                      xa_nn_reduce_getsize_nhwc(self->precision, self->shape, self->rank,
                                                self->axes, self->axis_count, self->averages));
    int counts[2] = {1, 1};
    for (int axis = 0; axis < self->rank; axis++)
        counts[reduced >> axis & 1] *= self->shape[axis];
    for (int i = 0; i < counts[0]; i++) {
        double result = self->averages ? 0 : -INFINITY;
        for (int term = 0; term < counts[1]; term++) {
            double value = load(input, self->precision, position_of(self, reduced, i, term));
            result = self->averages ? result + value : fmax(result, value);
        }
        store(output, self->precision, i,
              self->averages ? finish_mean(self, result, counts[1]) : result);
    }
    return 0;
}

#define DEFINE_REDUCTIONS(bits, precision)                                                         \
    STAND_IN_MAXIMUM(bits)                                                                         \
    {                                                                                              \
        reduction self = {precision, shape, rank, axes, axis_count, 0, 0, 0, 0, 0};                \
        return out_shape && out_rank > 0 ? run_reduction(&self, input, output, scratch) : -1;      \
    }                                                                                              \
    STAND_IN_MEAN(bits)                                                                            \
    {                                                                                              \
        reduction self = {precision, shape,      rank,       axes,  axis_count,                    \
                          1,         zero_point, multiplier, shift, out_zero_point};               \
        return out_shape && out_rank > 0 ? run_reduction(&self, input, output, scratch) : -1;      \
    }

DEFINE_REDUCTIONS(8, QUANTIZED_BYTES)
DEFINE_REDUCTIONS(16, QUANTIZED_HALFWORDS)

static int run_layer(const stand_in_layer *layer, const int8_t *input, int8_t *output)
{
    int is_good = input && output && layer->weights && is_aligned(layer->bias, 4) &&
                  is_sound(&layer->y) && is_sound(&layer->x) && layer->channels > 0 &&
                  layer->out_channels > 0 && layer->input_offset >= -127 &&
                  layer->input_offset <= 128 && layer->output_offset >= INT8_MIN &&
                  layer->output_offset <= INT8_MAX;
    for (int i = 0; is_good && i < (layer->has_one_scale ? 1 : layer->out_channels); i++)
        is_good = layer->shifts[i] >= -31 && layer->shifts[i] <= 31;
    if (is_good)
        stand_in_convolve(layer, input, output);
    return is_good ? 0 : -1;
}

#define LAYER(multipliers, shifts)                                                                 \
    input_offset, output_offset, INT8_MIN, INT8_MAX, weights, (const int32_t *)bias,               \
        (const int32_t *)(multipliers), (const int32_t *)(shifts), 0

int xa_nn_conv2d_std_getsize(STAND_IN_IMAGE, int kernel_channels, int y_stride, int y_padding,
                             int x_stride, int x_padding, int out_height, int out_width,
                             int out_channels, int precision, int kernel_precision, int y_dilation,
                             int x_dilation, int out_format)
{
    (void)out_channels, (void)kernel_precision, (void)y_dilation, (void)x_dilation,
        (void)out_format;
    const stand_in_axis axes[] = {AXES};
    if (!is_sound(&axes[0]) || !is_sound(&axes[1]) || channels < 1 || precision != QUANTIZED_BYTES)
        return -1;
    int is_one_row = height == 1 && kernel_height == 1 && out_height == 1;
    int row = axes[!is_one_row].kernel * kernel_channels;
    int strip = padded_extent(&axes[is_one_row]) * row;
    while (strip % 16)
        strip += row;
    return STATE_BYTES + strip + ALIGNMENT;
}

int xa_nn_conv2d_std_per_chan_sym8sxasym8s(int8_t *output, const int8_t *input,
                                           const int8_t *weights, const int *bias, STAND_IN_IMAGE,
                                           int out_channels, STAND_IN_STEPS, int input_offset,
                                           const int *multipliers, const int *shifts,
                                           int output_offset, int out_format, void *scratch)
{
    if (!scratch || out_format != 0)
        return -1;
    stand_in_scribble(scratch, xa_nn_conv2d_std_getsize(height, width, channels, kernel_height,
                                                        kernel_width, channels, y_stride, y_padding,
                                                        x_stride, x_padding, out_height, out_width,
                                                        out_channels, QUANTIZED_BYTES, 0, 1, 1, 0));
    stand_in_layer layer = {AXES, channels, out_channels, 0, 0, LAYER(multipliers, shifts)};
    return run_layer(&layer, input, output);
}

int xa_nn_conv2d_depthwise_getsize(STAND_IN_IMAGE, int repeats, STAND_IN_STEPS, int precision,
                                   int in_format)
{
    const stand_in_axis axes[] = {AXES};
    if (!is_sound(&axes[0]) || !is_sound(&axes[1]) || precision != QUANTIZED_BYTES ||
        in_format != 0)
        return -1;
    int strip = padded_extent(&axes[0]) * kernel_width * up(channels * repeats, IS_HIFI5 ? 16 : 4);
    if (!IS_HIFI5)
        return STATE_BYTES + strip;
    /* The most that any HiFi 5 asks for: some also keep the weights, and the others have a 3x3
     * kernel with a larger state and 48 bytes for each channel. */
    int general = STATE_BYTES + strip + kernel_height * kernel_width * up(channels * repeats, 16);
    int special = 3 * STATE_BYTES + 48 * up(channels, 16);
    return general > special ? general : special;
}

int xa_nn_conv2d_depthwise_per_chan_sym8sxasym8s(int8_t *output, const int8_t *weights,
                                                 const int8_t *input, const int *bias,
                                                 STAND_IN_IMAGE, int repeats, STAND_IN_STEPS,
                                                 int input_offset, const int *multipliers,
                                                 const int *shifts, int output_offset,
                                                 int in_format, int out_format, void *scratch)
{
    if (!is_aligned(scratch, ALIGNMENT) || in_format != 0 || out_format != 0)
        return -1;
    stand_in_scribble(scratch, xa_nn_conv2d_depthwise_getsize(
                                   height, width, channels, kernel_height, kernel_width, repeats,
                                   x_stride, y_stride, x_padding, y_padding, out_height, out_width,
                                   QUANTIZED_BYTES, 0));
    stand_in_layer layer = {AXES, channels, channels * repeats, 1, 0, LAYER(multipliers, shifts)};
    return run_layer(&layer, input, output);
}

int xa_nn_fully_connected_sym8sxasym8s_asym8s(int8_t *output, const int8_t *weights,
                                              const int8_t *input, const int *bias, int channels,
                                              int out_channels, int input_offset, int multiplier,
                                              int shift, int output_offset)
{
    const stand_in_axis one = {1, 1, 1, 1, 0, 1};
    stand_in_layer layer = {one, one, channels, out_channels, 0, 1, LAYER(&multiplier, &shift)};
    return run_layer(&layer, input, output);
}
