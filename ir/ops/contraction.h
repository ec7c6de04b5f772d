/* The geometry that the float, integer and quantised convolutions and matrix products share. */
#ifndef WEFT_IR_OPS_CONTRACTION_H
#define WEFT_IR_OPS_CONTRACTION_H

#include "ir/ops/operation.h"

typedef struct contraction {
    draft result;
    expr_list reduce_axes;
    weft_expr *is_inside; /* NULL if there is no padding */
    expr_list source;     /* the indices of `left` */
    weft_expr *left;
    weft_expr *right;
    weft_expr *channel; /* the output axis that scales and biases run along */
    int64_t taps;       /* in one sum; WEFT_MAX_ELEMENTS if a run-time size decides */
    bool has_wide_sums; /* of 64 bits, as an exact layer of int16 may have */
    operation what;
} contraction;

/* Each makes the axes and the two reads. False after an error. */
bool begin_conv(contraction *self, const char *name, weft_tensor *input, weft_tensor *weights,
                weft_conv_options options);
bool begin_matmul(contraction *self, const char *name, weft_tensor *left, weft_tensor *right,
                  weft_matmul_options options);

weft_expr *sum_of_products(const contraction *self, weft_expr *left, weft_expr *right);
/* The number of output channels or columns. */
weft_expr *channel_count(const contraction *self, const weft_tensor *weights);
bool expect_channel_bias(contraction *self, const weft_tensor *weights, const weft_tensor *bias);

#endif
