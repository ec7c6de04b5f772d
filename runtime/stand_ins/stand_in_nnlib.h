/* A stand-in for the part of nnlib that weft calls, so that HiFi models run on any machine. Each
 * kernel gives 0, or -1 if it refuses its arguments. */
#ifndef WEFT_STAND_IN_NNLIB_H
#define WEFT_STAND_IN_NNLIB_H

#include <stdint.h>

typedef int WORD32;

enum {
    REDUCE_MAX,
    REDUCE_MEAN,
};

#define STAND_IN_STEPS                                                                             \
    int x_stride, int y_stride, int x_padding, int y_padding, int out_height, int out_width
#define STAND_IN_IMAGE int height, int width, int channels, int kernel_height, int kernel_width

#define STAND_IN_POOL(name, type)                                                                  \
    int xa_nn_##name(type output[], const type input[], STAND_IN_IMAGE, STAND_IN_STEPS,            \
                     int in_format, int out_format, void *scratch)
#define STAND_IN_POOL_QUERY(name)                                                                  \
    int xa_nn_##name##_getsize(int channels, int precision, int out_precision, int height,         \
                               int width, int kernel_height, int kernel_width, STAND_IN_STEPS,     \
                               int in_format, int out_format)

STAND_IN_POOL(maxpool_8, int8_t);
STAND_IN_POOL(maxpool_asym8, uint8_t);
STAND_IN_POOL(maxpool_16, int16_t);
STAND_IN_POOL(maxpool_f32, float);
STAND_IN_POOL(avgpool_8, int8_t);
STAND_IN_POOL(avgpool_asym8, uint8_t);
STAND_IN_POOL(avgpool_16, int16_t);
STAND_IN_POOL(avgpool_f32, float);
STAND_IN_POOL_QUERY(maxpool);
STAND_IN_POOL_QUERY(avgpool);

#define STAND_IN_REDUCED(bits)                                                                     \
    int##bits##_t *output, const int *out_shape, const int##bits##_t *input, const int *shape,     \
        const int *axes, int out_rank, int rank, int axis_count
#define STAND_IN_MAXIMUM(bits)                                                                     \
    int xa_nn_reduce_max_4D_asym##bits##s_asym##bits##s(STAND_IN_REDUCED(bits), void *scratch)
#define STAND_IN_MEAN(bits)                                                                        \
    int xa_nn_reduce_mean_4D_asym##bits##s_asym##bits##s(STAND_IN_REDUCED(bits), int zero_point,   \
                                                         int multiplier, int shift,                \
                                                         int out_zero_point, void *scratch)

STAND_IN_MAXIMUM(8);
STAND_IN_MAXIMUM(16);
STAND_IN_MEAN(8);
STAND_IN_MEAN(16);
int xa_nn_reduce_getsize_nhwc(int precision, const int *shape, int rank, const int *axes,
                              int axis_count, int reducer);

int xa_nn_conv2d_std_per_chan_sym8sxasym8s(int8_t *output, const int8_t *input,
                                           const int8_t *weights, const int *bias, STAND_IN_IMAGE,
                                           int out_channels, STAND_IN_STEPS, int input_offset,
                                           const int *multipliers, const int *shifts,
                                           int output_offset, int out_format, void *scratch);
int xa_nn_conv2d_std_getsize(STAND_IN_IMAGE, int kernel_channels, int y_stride, int y_padding,
                             int x_stride, int x_padding, int out_height, int out_width,
                             int out_channels, int precision, int kernel_precision, int y_dilation,
                             int x_dilation, int out_format);
int xa_nn_conv2d_depthwise_per_chan_sym8sxasym8s(int8_t *output, const int8_t *weights,
                                                 const int8_t *input, const int *bias,
                                                 STAND_IN_IMAGE, int repeats, STAND_IN_STEPS,
                                                 int input_offset, const int *multipliers,
                                                 const int *shifts, int output_offset,
                                                 int in_format, int out_format, void *scratch);
int xa_nn_conv2d_depthwise_getsize(STAND_IN_IMAGE, int repeats, STAND_IN_STEPS, int precision,
                                   int in_format);
int xa_nn_fully_connected_sym8sxasym8s_asym8s(int8_t *output, const int8_t *weights,
                                              const int8_t *input, const int *bias, int channels,
                                              int out_channels, int input_offset, int multiplier,
                                              int shift, int output_offset);

#endif
