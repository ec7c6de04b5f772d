/* Reading ONNX's files, binary and text, into models. */
#ifndef WEFT_COMPILER_ONNX_ONNX_H
#define WEFT_COMPILER_ONNX_ONNX_H

#include "compiler/model/graph.h"

/* The largest files. No protocol buffer is larger than the first. */
#define ONNX_MAX_BINARY_BYTES ((size_t)INT32_MAX)
#define ONNX_MAX_TEXT_BYTES ((size_t)256 << 20)

/* Each reader gives NULL on an error, whose message names the file. External data is looked for in
 * `folder`, and refused if that is NULL. */
model_file *onnx_read_binary(weft_context *context, const void *bytes, size_t length,
                             const char *file_name, const char *folder);
/* The same, but frees `bytes` as soon as it can, so that the weights are never held three times. */
model_file *onnx_consume_binary(weft_context *context, void *bytes, size_t length,
                                const char *file_name, const char *folder);
model_file *onnx_read_text(weft_context *context, const void *text, size_t length,
                           const char *file_name, const char *folder);

/* The oldest opset of `domain` in which weft takes the operator. */
int onnx_first_opset(const char *domain, const char *name);

/* The element type that has ONNX's `number`. */
model_element onnx_element(int64_t number);
/* ONNX's number for one of its names, or for one of weft's types; 0 if there is none. */
int onnx_element_named(const char *name, size_t length);
int onnx_element_of(weft_type type);

#endif
