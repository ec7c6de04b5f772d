/* A tensor as a file stores it: what the readers of models and of arrays all check and decode.
 * Errors speak of "it", so that the caller can put the tensor's name in front. */
#ifndef WEFT_COMPILER_MODEL_STORED_H
#define WEFT_COMPILER_MODEL_STORED_H

#include "compiler/model/graph.h"

/* A type and shape that weft can hold. */
typedef struct tensor_layout {
    weft_type type;
    int rank;
    const int64_t *shape;
    int64_t count;
    int64_t bytes;  /* in the file */
    bool is_nibble; /* then the file has two elements in a byte, the first in its low bits */
} tensor_layout;

/* Fails unless weft can hold a tensor of that rank. */
bool check_stored_rank(weft_context *context, size_t rank);
/* Checks a type and shape from a file, so that the data's length can be checked before anything is
 * allocated. */
bool find_stored_layout(weft_context *context, model_element element, size_t rank,
                        const int64_t *shape, tensor_layout *layout);
/* An array of zeros for the tensor, which the caller frees. */
weft_array *new_stored_array(weft_context *context, const tensor_layout *layout);
/* Turns the file's bytes, which lie at the start of the array, into its elements. */
void decode_stored_bytes(weft_array *array);
/* The value of the lowest 4 bits. */
int64_t wrap_nibble(weft_type type, int64_t value);

/* Fails, and gives true, if the open file is only the pointer that Git LFS leaves in its place. */
bool refuse_lfs_pointer(weft_context *context, int descriptor, const char *path);

#endif
