/* What the stand-ins for the vendors' libraries share: plain loops over one image. */
#ifndef WEFT_STAND_IN_H
#define WEFT_STAND_IN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct stand_in_axis {
    int32_t extent;
    int32_t places;
    int32_t kernel;
    int32_t stride;
    int32_t padding;
    int32_t dilation;
} stand_in_axis;

typedef struct stand_in_span {
    int32_t first;
    int32_t end;
} stand_in_span;

static inline int32_t stand_in_clamp(int64_t value, int32_t low, int32_t high)
{
    if (value < low)
        return low;
    return value > high ? high : (int32_t)value;
}

/* The elements of the input in the window at `place`. */
static inline stand_in_span stand_in_window(const stand_in_axis *axis, int32_t place)
{
    int64_t start = (int64_t)place * axis->stride - axis->padding;
    return (stand_in_span){stand_in_clamp(start, 0, axis->extent),
                           stand_in_clamp(start + axis->kernel, 0, axis->extent)};
}

/* A library may use all of its scratch memory, so nothing may be kept there. */
static inline void stand_in_scribble(void *scratch, int32_t bytes)
{
    if (bytes > 0)
        memset(scratch, 0x5a, (size_t)bytes);
}

/* value / 2^bits, with ties away from zero. */
static inline int64_t stand_in_round(int64_t value, int bits)
{
    int64_t half = bits ? (int64_t)1 << (bits - 1) : 0;
    return value < 0 ? -((half - value) >> bits) : (value + half) >> bits;
}

/* sum * multiplier * 2^(shift - 31), rounded twice as both libraries do. */
static inline int64_t stand_in_rescale(int32_t sum, int32_t multiplier, int32_t shift)
{
    int64_t scaled = (int32_t)((uint32_t)sum << (shift > 0 ? shift : 0));
    int64_t product = scaled * multiplier + ((int64_t)1 << 30);
    int64_t high = product < 0 ? ~(~product >> 31) : product >> 31;
    return stand_in_round(high, shift < 0 ? -shift : 0);
}

typedef struct stand_in_layer {
    stand_in_axis y;
    stand_in_axis x;
    int32_t channels;
    int32_t out_channels;
    int is_depthwise;
    int has_one_scale;
    int32_t input_offset;
    int32_t output_offset;
    int32_t low;
    int32_t high;
    const int8_t *weights;
    const int32_t *bias;
    const int32_t *multipliers;
    const int32_t *shifts;
    int trusts_middle_column; /* of a window of three to be in the input */
} stand_in_layer;

static inline int32_t stand_in_tap(const stand_in_layer *layer, const int8_t *pixel, int32_t tap,
                                   int32_t output)
{
    if (layer->is_depthwise)
        return (pixel[output / (layer->out_channels / layer->channels)] + layer->input_offset) *
               layer->weights[(ptrdiff_t)tap * layer->out_channels + output];
    const int8_t *weights =
        layer->weights +
        ((ptrdiff_t)output * layer->y.kernel * layer->x.kernel + tap) * layer->channels;
    int32_t sum = 0;
    for (int32_t channel = 0; channel < layer->channels; channel++)
        sum += (pixel[channel] + layer->input_offset) * weights[channel];
    return sum;
}

static inline void stand_in_convolve(const stand_in_layer *layer, const int8_t *input,
                                     int8_t *output)
{
    const stand_in_axis *y = &layer->y;
    const stand_in_axis *x = &layer->x;
    for (int32_t i = 0; i < y->places * x->places * layer->out_channels; i++) {
        int32_t channel = i % layer->out_channels;
        int32_t place = i / layer->out_channels;
        int32_t sum = layer->bias ? layer->bias[channel] : 0;
        for (int32_t tap = 0; tap < y->kernel * x->kernel; tap++) {
            int32_t row =
                place / x->places * y->stride - y->padding + tap / x->kernel * y->dilation;
            int32_t column =
                place % x->places * x->stride - x->padding + tap % x->kernel * x->dilation;
            int is_trusted = layer->trusts_middle_column && tap % x->kernel == 1;
            if (row >= 0 && row < y->extent && column >= 0 && (column < x->extent || is_trusted))
                sum += stand_in_tap(layer,
                                    input + ((ptrdiff_t)row * x->extent + column) * layer->channels,
                                    tap, channel);
        }
        int32_t scale = layer->has_one_scale ? 0 : channel;
        int64_t steps = stand_in_rescale(sum, layer->multipliers[scale], layer->shifts[scale]);
        output[i] = (int8_t)stand_in_clamp(steps + layer->output_offset, layer->low, layer->high);
    }
}

#endif
