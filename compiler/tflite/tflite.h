/* Reading TFLite's files into models. */
#ifndef WEFT_COMPILER_TFLITE_TFLITE_H
#define WEFT_COMPILER_TFLITE_TFLITE_H

#include "compiler/model/graph.h"

/* No FlatBuffer is larger. */
#define TFLITE_MAX_BYTES ((size_t)INT32_MAX)
/* The most tensors of one subgraph, and the most operators. */
#define TFLITE_MAX_ITEMS (1 << 20)
/* The longest axis, and the most elements of all variables together. */
#define TFLITE_MAX_EXTENT (1 << 24)

/* Whether the bytes have the mark that every TFLite file has. */
bool is_tflite(const void *bytes, size_t length);
/* NULL on an error, whose message names the file. No other file is read, so `folder` is unused. */
model_file *tflite_read(weft_context *context, const void *bytes, size_t length,
                        const char *file_name, const char *folder);

/* The element type that has TFLite's `number`. */
model_element tflite_element(int64_t number);
/* The name of the built-in operator with that code, or NULL. */
const char *tflite_operator_name(int64_t code);

#endif
