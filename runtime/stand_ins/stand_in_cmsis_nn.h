/* A stand-in for the part of CMSIS-NN that weft calls, so that models run without the library. */
#ifndef WEFT_STAND_IN_CMSIS_NN_H
#define WEFT_STAND_IN_CMSIS_NN_H

#include <stdint.h>

typedef enum {
    ARM_CMSIS_NN_SUCCESS = 0,
    ARM_CMSIS_NN_ARG_ERROR = -1,
    ARM_CMSIS_NN_FAILURE = -3,
} arm_cmsis_nn_status;

typedef struct {
    void *buf;
    int32_t size;
} cmsis_nn_context;

typedef struct {
    int32_t n, h, w, c;
} cmsis_nn_dims;

typedef struct {
    int32_t w, h;
} cmsis_nn_tile;

typedef struct {
    int32_t min, max;
} cmsis_nn_activation;

typedef struct {
    cmsis_nn_tile stride, padding;
    cmsis_nn_activation activation;
} cmsis_nn_pool_params;

typedef struct {
    int32_t input_offset, output_offset;
    cmsis_nn_tile stride, padding, dilation;
    cmsis_nn_activation activation;
} cmsis_nn_conv_params;

typedef struct {
    int32_t input_offset, output_offset, ch_mult;
    cmsis_nn_tile stride, padding, dilation;
    cmsis_nn_activation activation;
} cmsis_nn_dw_conv_params;

typedef struct {
    int32_t input_offset, filter_offset, output_offset;
    cmsis_nn_activation activation;
} cmsis_nn_fc_params;

typedef struct {
    int32_t *multiplier, *shift;
} cmsis_nn_per_channel_quant_params;

typedef struct {
    int32_t multiplier, shift;
} cmsis_nn_per_tensor_quant_params;

/* Generated code tells version 7 by this type. */
typedef struct cmsis_nn_transpose_params cmsis_nn_transpose_params;

#define STAND_IN_POOL(name, bits)                                                                  \
    arm_cmsis_nn_status name(const cmsis_nn_context *context, const cmsis_nn_pool_params *options, \
                             const cmsis_nn_dims *in_dims, const int##bits##_t *input,             \
                             const cmsis_nn_dims *filter, const cmsis_nn_dims *out_dims,           \
                             int##bits##_t *output)
#define STAND_IN_LAYER(name, kind, scaling)                                                        \
    STAND_IN_LAYER_WITH(name, kind, scaling, const int32_t *bias)
#define STAND_IN_GENERAL_CONV                                                                      \
    STAND_IN_LAYER_WITH(arm_convolve_s8, conv, per_channel, const int32_t *bias,                   \
                        const cmsis_nn_dims *upscale_dims)
#define STAND_IN_LAYER_WITH(name, kind, scaling, ...)                                              \
    arm_cmsis_nn_status name(                                                                      \
        const cmsis_nn_context *context, const cmsis_nn_##kind##_params *options,                  \
        const cmsis_nn_##scaling##_quant_params *scales, const cmsis_nn_dims *in_dims,             \
        const int8_t *input, const cmsis_nn_dims *filter, const int8_t *weights,                   \
        const cmsis_nn_dims *bias_dims, __VA_ARGS__, const cmsis_nn_dims *out_dims,                \
        int8_t *output)
#define STAND_IN_QUERY(name, kind)                                                                 \
    int32_t name##_get_buffer_size(const cmsis_nn_##kind##_params *options,                        \
                                   const cmsis_nn_dims *in_dims, const cmsis_nn_dims *filter,      \
                                   const cmsis_nn_dims *out_dims)

STAND_IN_POOL(arm_max_pool_s8, 8);
STAND_IN_POOL(arm_max_pool_s16, 16);
STAND_IN_POOL(arm_avgpool_s8, 8);
STAND_IN_POOL(arm_avgpool_s16, 16);
int32_t arm_avgpool_s8_get_buffer_size(int out_width, int channels);
int32_t arm_avgpool_s16_get_buffer_size(int out_width, int channels);
STAND_IN_GENERAL_CONV;
int32_t arm_convolve_s8_get_buffer_size(const cmsis_nn_dims *in_dims, const cmsis_nn_dims *filter);
STAND_IN_LAYER(arm_convolve_wrapper_s8, conv, per_channel);
STAND_IN_QUERY(arm_convolve_wrapper_s8, conv);
STAND_IN_LAYER(arm_depthwise_conv_s8, dw_conv, per_channel);
STAND_IN_LAYER(arm_depthwise_conv_wrapper_s8, dw_conv, per_channel);
STAND_IN_QUERY(arm_depthwise_conv_wrapper_s8, dw_conv);
STAND_IN_LAYER(arm_fully_connected_s8, fc, per_tensor);
STAND_IN_LAYER(arm_fully_connected_per_channel_s8, fc, per_channel);

#endif
