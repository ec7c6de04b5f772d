/* Protocol buffers, unpacked within a budget of memory. */
#ifndef WEFT_COMPILER_ONNX_WIRE_H
#define WEFT_COMPILER_ONNX_WIRE_H

#include "compiler/onnx/onnx.h"

#include <protobuf-c/protobuf-c.h>

/* The memory of one message. Zeroed, it is empty. */
typedef struct wire_pool {
    union wire_block *blocks;
    size_t budget;
    bool is_over_budget;
    bool is_out_of_memory;
} wire_pool;

/* The message, or NULL with an error that says it is no `what`. Free the pool either way. */
void *wire_unpack(weft_context *context, wire_pool *pool, const ProtobufCMessageDescriptor *kind,
                  const void *bytes, size_t length, const char *what);
void wire_free(wire_pool *pool);

#endif
