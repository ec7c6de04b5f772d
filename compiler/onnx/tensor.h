/* ONNX's tensors as arrays: in a model, beside it, or alone in a .pb file. Errors speak of "it", so
 * that the caller can put the tensor's name in front. */
#ifndef WEFT_COMPILER_ONNX_TENSOR_H
#define WEFT_COMPILER_ONNX_TENSOR_H

#include "compiler/onnx/draft.h"

struct Onnx__Tensor;

/* A type and shape that weft can hold. */
typedef struct tensor_layout {
    weft_type type;
    int rank;
    const int64_t *shape;
    int64_t count;
    int64_t bytes;  /* in the file */
    bool is_nibble; /* then the file has two elements in a byte, the first in its low bits */
} tensor_layout;

/* Checks a type and shape from a file, so that the data's length can be checked before anything is
 * allocated. */
bool onnx_tensor_layout(weft_context *context, model_element element, size_t rank,
                        const int64_t *shape, tensor_layout *layout);
/* Sets an element that the file holds as an integer: a float16 by its bits. Fails if it does not
 * fit. */
bool onnx_set_element(weft_context *context, weft_array *array, int64_t position, int64_t value);
/* An array of zeros for the tensor, which the caller frees. */
weft_array *onnx_new_array(weft_context *context, const tensor_layout *layout);
/* Turns the file's bytes, which lie at the start of the array, into its elements. */
void onnx_decode_in_place(weft_array *array);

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
