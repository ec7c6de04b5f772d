/* Turning a sum of quantised integers into their quantised average, without floats. */
#ifndef WEFT_IR_OPS_FIXED_POINT_H
#define WEFT_IR_OPS_FIXED_POINT_H

#include "ir/ops/draft.h"

typedef struct rescaling {
    weft_quantized from;
    weft_quantization to;
    /* A bound on the terms of a sum, and on any divisor that varies. WEFT_MAX_ELEMENTS or more if
     * a run-time size decides. */
    double most_terms;
    weft_expr *bound; /* then this is the bound, in terms of sizes */
} rescaling;

/* Each fails and gives false unless the quantisations are well-formed. */
bool expect_quantization(const draft *result, weft_quantization given);
bool expect_rescalable(const draft *result, weft_quantized from, weft_quantization to);
/* The narrowest type that holds any sum. */
weft_type rescaling_sum_type(const rescaling *self);
/* `sum` adds `terms` integers as they are stored. `terms` and `divisor` are indices, and a divisor
 * that varies is no less than `terms`. */
weft_expr *rescaled_average(const rescaling *self, draft *result, weft_expr *sum, weft_expr *terms,
                            weft_expr *divisor);

/* The farthest that an element can be from its zero point. */
double reach_of(weft_quantized input);
/* `element` of the input, less its zero point, as an int32. */
weft_expr *centred_integer(weft_quantized input, weft_expr *element);

/* Steps of the result for each unit of an int32 sum. */
typedef struct channel_factors {
    int64_t count; /* 1 if the channels share it */
    const double *factors;
    double largest_sum;
} channel_factors;

weft_expr *rescaled_by_channel(const draft *result, const channel_factors *given, weft_expr *sum,
                               weft_expr *channel, weft_quantization to);

/* Whether integers can compute an operator well enough, for a caller that can fall back to floats.
 * Each gives false where the operator of ops.h would refuse, and if an input has no tensor. The
 * shapes and the quantisation `to` must be well-formed. */
bool can_rescale_by_channel(const channel_factors *given);
/* Of one input or two. */
bool can_rescale_sum(int count, const weft_quantized *inputs, weft_quantization to);
bool can_rescale_product(weft_quantized left, weft_quantized right, weft_quantization to);
/* `divisor` is 0 unless it is fixed apart from the number of terms. */
bool can_rescale_average(weft_quantized from, double terms, int64_t divisor, weft_quantization to);
bool can_rescale_softmax(weft_quantized input, weft_axis_set axes, weft_quantization to);
bool can_rescale_conv(weft_quantized input, weft_quantized_weights weights,
                      weft_conv_options options, weft_quantization to);
bool can_rescale_matmul(weft_quantized left, weft_quantized_weights right,
                        weft_matmul_options options, weft_quantization to);
/* The product of those extents along `axes` that are fixed. The operators check the others at run
 * time. */
double fixed_length(const weft_tensor *tensor, weft_axis_set axes);

#endif
