/* Reading a FlatBuffer that nobody vouches for. Every offset is checked as it is followed. The
 * first bad one fails the context, and what could not be read counts as absent, so a caller reads
 * on and checks once. */
#ifndef WEFT_COMPILER_TFLITE_FLATBUFFER_H
#define WEFT_COMPILER_TFLITE_FLATBUFFER_H

#include "ir/support/context.h"

typedef struct flatbuffer {
    weft_context *context;
    const uint8_t *bytes;
    int64_t length;
    /* Many offsets may lead to one vector, so a small file could describe a vast model. This is
     * how many more bytes of vectors may be read. */
    int64_t allowance;
} flatbuffer;

/* Fields are numbered from 0, in the schema's order. A union takes two numbers. */
typedef struct flat_table {
    flatbuffer *file;
    int64_t position; /* 0 if the table is absent; then so is each field */
    int64_t offsets;  /* the position of the table of its fields' offsets */
    int field_count;
} flat_table;

typedef struct flat_vector {
    flatbuffer *file;
    int64_t position; /* of the first element */
    int64_t count;
    int element_size;
} flat_vector;

flatbuffer flat_open(weft_context *context, const void *bytes, size_t length);
flat_table flat_root(flatbuffer *file);
/* The bytes at a position that the file itself gives, or NULL if they are not inside it. */
const uint8_t *flat_range(flatbuffer *file, int64_t position, int64_t size);

bool flat_has(flat_table table, int field);
/* A signed integer of `size` bytes, or 0 if it is absent. */
int64_t flat_integer(flat_table table, int field, int size);
float flat_real(flat_table table, int field);
flat_table flat_child(flat_table table, int field);
/* A vector of tables has elements of 4 bytes. An absent vector is empty. */
flat_vector flat_list(flat_table table, int field, int element_size);
/* A copy that ends at the first NUL. An absent string is empty. */
const char *flat_text(flat_table table, int field);

/* `index` is below the count. */
int64_t flat_integer_at(flat_vector vector, int64_t index);
float flat_real_at(flat_vector vector, int64_t index);
flat_table flat_table_at(flat_vector vector, int64_t index);

#endif
