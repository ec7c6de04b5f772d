/* NumPy's .npy format. The caller puts the file's name in front of errors. */
#ifndef WEFT_COMPILER_IO_NPY_H
#define WEFT_COMPILER_IO_NPY_H

#include "ir/support/context.h"

/* The caller frees the array. */
weft_array *npy_parse(weft_context *context, const void *bytes, size_t length);
/* What comes before the array's data in a file. */
const void *npy_header(weft_context *context, const weft_array *array, size_t *length);

#endif
