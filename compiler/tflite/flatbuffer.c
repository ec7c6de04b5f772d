/* The FlatBuffers format. All numbers are little-endian. A table starts with the signed distance
 * back to its list of offsets, which has two sizes and then a 16-bit offset for each field, or 0. A
 * table, vector or string inside another is reached by a 32-bit distance forward. A vector or a
 * string starts with its count. */
#include "compiler/tflite/flatbuffer.h"

#include <inttypes.h>
#include <string.h>

enum {
    WORD = 4,
    OFFSET = 2,
    /* A file's vectors may be read this many times over, beyond a fixed amount. */
    MOST_SHARING = 8,
    FIXED_ALLOWANCE = 16 << 20,
};

flatbuffer flat_open(weft_context *context, const void *bytes, size_t length)
{
    return (flatbuffer){context, bytes, (int64_t)length,
                        FIXED_ALLOWANCE + (MOST_SHARING * (int64_t)length)};
}

static bool is_inside(const flatbuffer *file, int64_t position, int64_t size)
{
    if (position < 0 || size < 0 || position > file->length || size > file->length - position)
        weft_fail(file->context, WEFT_BAD_FILE,
                  "it is damaged or cut short: it has %" PRId64 " bytes, but refers to %" PRId64
                  " at offset %" PRId64,
                  file->length, size, position);
    return !context_failed(file->context);
}

const uint8_t *flat_range(flatbuffer *file, int64_t position, int64_t size)
{
    if (!is_inside(file, position, size))
        return NULL;
    file->allowance -= size;
    if (file->allowance >= 0)
        return file->bytes + position;
    weft_fail(file->context, WEFT_UNSUPPORTED,
              "its parts share so much that they add up to more than %d times its size",
              MOST_SHARING);
    return NULL;
}

static uint64_t unsigned_at(const flatbuffer *file, int64_t position, int size)
{
    uint64_t value = 0;
    if (is_inside(file, position, size))
        memcpy(&value, file->bytes + position, (size_t)size);
    return value;
}

static int64_t signed_at(const flatbuffer *file, int64_t position, int size)
{
    uint64_t sign = (uint64_t)1 << ((8 * size) - 1);
    return (int64_t)((unsigned_at(file, position, size) ^ sign) - sign);
}

static float real_at(const flatbuffer *file, int64_t position)
{
    uint32_t bits = (uint32_t)unsigned_at(file, position, WORD);
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static int64_t follow(const flatbuffer *file, int64_t position)
{
    return position + (int64_t)unsigned_at(file, position, WORD);
}

static flat_table table_at(flatbuffer *file, int64_t position)
{
    int64_t offsets = position - signed_at(file, position, WORD);
    int size = (int)unsigned_at(file, offsets, OFFSET);
    if (!is_inside(file, offsets, size))
        return (flat_table){.file = file};
    return (flat_table){file, position, offsets, (size / OFFSET) - 2};
}

flat_table flat_root(flatbuffer *file)
{
    return table_at(file, follow(file, 0));
}

/* 0 if the field is absent. */
static int64_t field_position(flat_table table, int field)
{
    if (field >= table.field_count)
        return 0;
    int64_t offset =
        (int64_t)unsigned_at(table.file, table.offsets + ((int64_t)OFFSET * (2 + field)), OFFSET);
    return offset ? table.position + offset : 0;
}

bool flat_has(flat_table table, int field)
{
    return field_position(table, field) != 0;
}

int64_t flat_integer(flat_table table, int field, int size)
{
    int64_t position = field_position(table, field);
    return position ? signed_at(table.file, position, size) : 0;
}

float flat_real(flat_table table, int field)
{
    int64_t position = field_position(table, field);
    return position ? real_at(table.file, position) : 0;
}

flat_table flat_child(flat_table table, int field)
{
    int64_t position = field_position(table, field);
    return position ? table_at(table.file, follow(table.file, position))
                    : (flat_table){.file = table.file};
}

flat_vector flat_list(flat_table table, int field, int element_size)
{
    flat_vector empty = {table.file, 0, 0, element_size};
    int64_t position = field_position(table, field);
    if (!position)
        return empty;
    position = follow(table.file, position);
    int64_t count = (int64_t)unsigned_at(table.file, position, WORD);
    if (!flat_range(table.file, position + WORD, count * element_size))
        return empty;
    return (flat_vector){table.file, position + WORD, count, element_size};
}

const char *flat_text(flat_table table, int field)
{
    flat_vector letters = flat_list(table, field, 1);
    return weft_format(table.file->context, "%.*s", (int)letters.count,
                       (const char *)table.file->bytes + letters.position);
}

int64_t flat_integer_at(flat_vector vector, int64_t index)
{
    return signed_at(vector.file, vector.position + (index * vector.element_size),
                     vector.element_size);
}

float flat_real_at(flat_vector vector, int64_t index)
{
    return real_at(vector.file, vector.position + (index * WORD));
}

flat_table flat_table_at(flat_vector vector, int64_t index)
{
    return table_at(vector.file, follow(vector.file, vector.position + (index * WORD)));
}
