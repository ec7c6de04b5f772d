/* Attaching a description to an operator's result. */
#include "ir/ops/operation.h"

#include "ir/tensor/tensor.h"

weft_tensor *describe_as(weft_tensor *tensor, const operation *what)
{
    if (!tensor)
        return NULL;
    operation *kept = arena_copy(tensor->context, what, sizeof *what);
    if (what->weights.scales)
        kept->weights.scales = arena_copy(tensor->context, what->weights.scales,
                                          (size_t)what->weights.scale_count * sizeof(double));
    tensor->operation = kept;
    return tensor;
}
