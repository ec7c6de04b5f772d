/* Quantised operators in which every rounding is part of the definition. Each gives the bytes of
 * TFLite Micro's reference kernel, under any schedule and on any target. Their counterparts in
 * ops.h round once, and promise only to be within a step of the float result.
 *
 * Most rest on one way to multiply an int32 by a real factor. The factor is written as
 * m * 2^(e - 31), with m rounded to an integer from 2^30 up to 2^31, and is 0 if e is below -31.
 * The integer is shifted left by a positive e, multiplied by m, and shifted right by 31 with ties
 * rounded up. For a negative e it is then divided by 2^-e, with ties away from zero.
 *
 * Integers have 8 or 16 bits, and results saturate. A maximum, a clamp or a view needs no
 * form here: apply it to the integers. */
#ifndef WEFT_EXACT_H
#define WEFT_EXACT_H

#include <weft/ops.h>

/* From float32, with ties away from zero. */
WEFT_API weft_tensor *weft_exact_quantize(const char *name, weft_tensor *input,
                                          weft_quantization to);
/* Either side may also be int32. */
WEFT_API weft_tensor *weft_exact_requantize(const char *name, weft_quantized input,
                                            weft_quantization to);

/* These broadcast. */
WEFT_API weft_tensor *weft_exact_add(const char *name, weft_quantized left, weft_quantized right,
                                     weft_quantization to);
WEFT_API weft_tensor *weft_exact_sub(const char *name, weft_quantized left, weft_quantized right,
                                     weft_quantization to);
WEFT_API weft_tensor *weft_exact_mul(const char *name, weft_quantized left, weft_quantized right,
                                     weft_quantization to);
WEFT_API weft_tensor *weft_exact_squared_difference(const char *name, weft_quantized left,
                                                    weft_quantized right, weft_quantization to);
WEFT_API weft_tensor *weft_exact_prelu(const char *name, weft_quantized input, weft_quantized slope,
                                       weft_quantization to);
/* A divisor of zero counts as one step. */
WEFT_API weft_tensor *weft_exact_div(const char *name, weft_quantized left, weft_quantized right,
                                     weft_quantization to);

WEFT_API weft_tensor *weft_exact_leaky_relu(const char *name, weft_quantized input, double slope,
                                            weft_quantization to);

/* The result has the input's type. For int16 its scale is 2^-15. For int8 the logistic function has
 * the scale 2^-8 and the zero point -128, and tanh has the scale 2^-7. */
WEFT_API weft_tensor *weft_exact_logistic(const char *name, weft_quantized input);
WEFT_API weft_tensor *weft_exact_tanh(const char *name, weft_quantized input);
/* These three take int8. The reciprocal root of zero or less is the largest result. */
WEFT_API weft_tensor *weft_exact_elu(const char *name, weft_quantized input, weft_quantization to);
WEFT_API weft_tensor *weft_exact_hard_swish(const char *name, weft_quantized input,
                                            weft_quantization to);
WEFT_API weft_tensor *weft_exact_reciprocal_root(const char *name, weft_quantized input,
                                                 weft_quantization to);
/* Along the last axis. From int8, the result is int8 or int16, and 0 to 1 spans its whole range.
 * From int16, it is int16 with the scale 2^-15. */
WEFT_API weft_tensor *weft_exact_softmax(const char *name, weft_quantized input, weft_type type);
/* From int8 to int8, along the last axis. The logarithms have the scale 2^-4 and the zero point
 * 127, and the normalised rows have the scale 2^-7. */
WEFT_API weft_tensor *weft_exact_log_softmax(const char *name, weft_quantized input);
WEFT_API weft_tensor *weft_exact_l2_normalize(const char *name, weft_quantized input);

/* The reduced extents are fixed. */
WEFT_API weft_tensor *weft_exact_sum(const char *name, weft_quantized input, weft_axis_set axes,
                                     bool keep_axes, weft_quantization to);
WEFT_API weft_tensor *weft_exact_mean(const char *name, weft_quantized input, weft_axis_set axes,
                                      bool keep_axes, weft_quantization to);
/* The average of the integers as they are stored, with ties away from zero. */
WEFT_API weft_tensor *weft_exact_average_pool(const char *name, weft_tensor *input,
                                              weft_window window);
/* Interpolates axes 1 and 2 of four, whose extents are fixed, at positions of ten fraction bits.
 * The grid is WEFT_GRID_HALF_PIXEL, WEFT_GRID_ALIGN_CORNERS or WEFT_GRID_ASYMMETRIC. */
WEFT_API weft_tensor *weft_exact_resize_bilinear(const char *name, weft_tensor *input,
                                                 int64_t height, int64_t width,
                                                 weft_resize_grid grid);

/* As weft_quantized_conv and weft_quantized_matmul, but a sum that passes 32 bits wraps. With an
 * int16 input, and a bias of int64 or none, the sums have 64 bits. Then m is rounded to 15 bits,
 * and the product is rounded once, with ties up. */
WEFT_API weft_tensor *weft_exact_conv(const char *name, weft_quantized input,
                                      weft_quantized_weights weights, weft_conv_options options,
                                      weft_quantization to);
WEFT_API weft_tensor *weft_exact_matmul(const char *name, weft_quantized left,
                                        weft_quantized_weights right, weft_matmul_options options,
                                        weft_quantization to);

#endif
