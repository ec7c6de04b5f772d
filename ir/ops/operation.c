/* An operator's description is a note on its result. */
#include "ir/ops/operation.h"

static const char key[] = "weft.operation";

weft_tensor *describe_as(weft_tensor *tensor, const operation *what)
{
    if (!tensor)
        return NULL;
    operation kept = *what;
    if (what->weights.scales)
        kept.weights.scales =
            weft_attach_note(tensor, "weft.operation.scales", what->weights.scales,
                             (size_t)what->weights.scale_count * sizeof(double));
    weft_attach_note(tensor, key, &kept, sizeof kept);
    return tensor;
}

const operation *operation_of(const weft_tensor *tensor)
{
    return weft_find_note(tensor, key);
}
