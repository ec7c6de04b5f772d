/* What an operator is, beside its formula: enough for a vendor's table to say whether one of its
 * kernels computes the same. */
#ifndef WEFT_IR_OPS_OPERATION_H
#define WEFT_IR_OPS_OPERATION_H

#include "ir/ops/window.h"

typedef enum operation_kind {
    OPERATION_MAX_POOL,
    OPERATION_AVERAGE_POOL,
    OPERATION_MAXIMUM,
    OPERATION_MEAN,
    OPERATION_CONV,
    OPERATION_MATMUL,
} operation_kind;

typedef struct operation {
    operation_kind kind;
    weft_quantized input; /* its scale is 0 unless the operator rescales */
    weft_quantization to;
    bool is_exact; /* it is from weft/exact.h, so a kernel has to give the very same integers */

    int spatial_count;
    window_axis axes[WEFT_MAX_SPATIAL];
    weft_divisor divisor;
    bool has_indices;

    weft_axis_set reduced;

    weft_quantized_weights weights; /* with no scales unless the operator rescales */
    const weft_tensor *bias;        /* or NULL; that of a plain matrix product may have any shape */
    int channel_axis;               /* of the weights; -1 if they have none */
    int64_t groups;
    bool transposes_input;
} operation;

/* Keeps a copy of `what` with the tensor, which may be NULL, and returns that. */
weft_tensor *describe_as(weft_tensor *tensor, const operation *what);
/* NULL if the tensor is not the result of such an operator. */
const operation *operation_of(const weft_tensor *tensor);

#endif
