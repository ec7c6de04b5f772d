/* Other forms of a layer that multiplies bytes, less their zero point, by constant weights. */
#ifndef WEFT_IR_OPS_INTEGER_FORMS_H
#define WEFT_IR_OPS_INTEGER_FORMS_H

#include "ir/ops/contraction.h"

typedef struct integer_layer {
    const contraction *shape;
    weft_expr *zero_point; /* of the input, as an int32 that uses no axis */
    int64_t channels;
    const double *weight_sums; /* for each channel */
    const weft_array *bias;    /* or NULL */
    /* Makes the result's value from the int32 sum, with its bias. NULL keeps the sum. */
    weft_expr *(*finish)(const struct integer_layer *self, weft_expr *sum);
} integer_layer;

/* Offers them on `result`, and returns that. */
weft_tensor *offer_integer_forms(weft_tensor *result, const integer_layer *layer);

/* The same for `sums`, which is weft_conv or weft_matmul of `input - zero_point` with no bias. They
 * offer nothing unless the weights are a constant. */
weft_tensor *offer_integer_conv(weft_tensor *sums, weft_tensor *input, weft_expr *zero_point,
                                weft_tensor *weights, weft_conv_options options);
weft_tensor *offer_integer_matmul(weft_tensor *sums, weft_tensor *input, weft_expr *zero_point,
                                  weft_tensor *weights);

#endif
