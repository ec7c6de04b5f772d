/* Two bytes of a file can ask protobuf-c for hundreds, and repeating a field makes it copy all that
 * came before. So every allocation is charged to a budget and none is refunded, which bounds both
 * time and memory. */
#include "compiler/onnx/wire.h"

#include <stdlib.h>

#define BASE_BUDGET ((size_t)512 << 20)
/* A packed int64 takes at least one byte in the file, and eight in memory. */
#define BUDGET_PER_BYTE 8

typedef union wire_block {
    union wire_block *next;
    max_align_t alignment;
} wire_block;

static void *allocate(void *state, size_t bytes)
{
    wire_pool *pool = state;
    if (pool->budget < sizeof(wire_block) || bytes > pool->budget - sizeof(wire_block)) {
        pool->is_over_budget = true;
        return NULL;
    }
    pool->budget -= sizeof(wire_block) + bytes;
    wire_block *block = malloc(sizeof(wire_block) + bytes);
    if (!block) {
        pool->is_out_of_memory = true;
        return NULL;
    }
    block->next = pool->blocks;
    pool->blocks = block;
    return block + 1;
}

static void keep(void *state, void *memory)
{
    (void)state;
    (void)memory;
}

void *wire_unpack(weft_context *context, wire_pool *pool, const ProtobufCMessageDescriptor *kind,
                  const void *bytes, size_t length, const char *what)
{
    if (length == 0 || length > ONNX_MAX_BINARY_BYTES) {
        weft_fail(context, length ? WEFT_UNSUPPORTED : WEFT_BAD_FILE, "the file is %s",
                  length ? "past the limit of 2 GiB for a protocol buffer" : "empty");
        return NULL;
    }
    /* A nested message shares the budget of its file. */
    if (!pool->blocks)
        pool->budget = BASE_BUDGET + (BUDGET_PER_BYTE * length);
    ProtobufCAllocator allocator = {allocate, keep, pool};
    void *message = protobuf_c_message_unpack(kind, &allocator, length, bytes);
    if (pool->is_over_budget)
        weft_fail(context, WEFT_UNSUPPORTED,
                  "the file is past the limit on the number of its parts");
    else if (pool->is_out_of_memory)
        weft_fail(context, WEFT_SYSTEM_ERROR, "there is not enough memory to read the file");
    else if (!message)
        weft_fail(context, WEFT_BAD_FILE, "the file is cut short or damaged, or is no %s", what);
    return weft_context_status(context) == WEFT_OK ? message : NULL;
}

void wire_free(wire_pool *pool)
{
    while (pool->blocks) {
        wire_block *block = pool->blocks;
        pool->blocks = block->next;
        free(block);
    }
}
