/* ONNX's tensors as arrays: in a model, beside it, or alone in a .pb file. Errors speak of "it", so
 * that the caller can put the tensor's name in front. */
#ifndef WEFT_COMPILER_ONNX_TENSOR_H
#define WEFT_COMPILER_ONNX_TENSOR_H

#include "compiler/onnx/draft.h"

struct Onnx__Tensor;

/* Sets an element that the file holds as an integer: a float16 by its bits. Fails if it does not
 * fit. */
bool onnx_set_element(weft_context *context, weft_array *array, int64_t position, int64_t value);

/* The entries of a tensor's external_data that weft uses; NULL where the file has none. */
typedef struct external_data {
    const char *location;
    const char *offset;
    const char *length;
} external_data;

void external_data_set(external_data *data, const char *key, const char *value);

/* The caller frees the arrays that these give. */
weft_array *onnx_read_external(draft_model *draft, const external_data *data,
                               const tensor_layout *layout);
weft_array *onnx_decode_tensor(draft_model *draft, const struct Onnx__Tensor *tensor);
weft_array *onnx_parse_tensor(weft_context *context, const void *bytes, size_t length);

/* What comes before the array's data in a .pb file. */
const void *onnx_tensor_header(weft_context *context, const weft_array *array, size_t *length);

#endif
