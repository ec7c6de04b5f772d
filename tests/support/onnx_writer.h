/* Writes ONNX's binary format, so that tests and the fuzzers' seeds can be typed as text. */
#ifndef WEFT_TESTS_SUPPORT_ONNX_WRITER_H
#define WEFT_TESTS_SUPPORT_ONNX_WRITER_H

#include "compiler/onnx/onnx.h"
#include "onnx.pb-c.h"

/* The model as messages in its context, which a test may damage before it packs them. */
Onnx__Model *onnx_message_of(const model_file *model);
const void *pack_message(weft_context *owner, const ProtobufCMessage *message, size_t *size);

#endif
