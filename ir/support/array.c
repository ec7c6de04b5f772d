/* Arrays in this process's memory. Elements are little-endian, as on every supported host. */
#include "ir/support/context.h"
#include "ir/support/number.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 64
};

struct weft_array {
    weft_type type;
    int rank;
    int64_t shape[WEFT_MAX_RANK];
    int64_t count;
    char *data;
    void *allocation; /* NULL if the data is the caller's */
    bool holds_nibbles;
};

/* The number of elements, or -1 after an error. */
static int64_t count_elements(weft_context *context, int rank, const int64_t *shape)
{
    /* Empty axes are left out of the limit's product, so that no stride overflows either. */
    int64_t product = 1;
    bool is_empty = false;
    for (int i = 0; shape && i < rank; i++) {
        if (shape[i] < 0) {
            weft_fail(context, WEFT_BAD_ARGUMENT, "axis %d has the negative extent %" PRId64, i,
                      shape[i]);
            return -1;
        }
        if (shape[i] > WEFT_MAX_ELEMENTS / product) {
            weft_fail(context, WEFT_UNSUPPORTED, "the shape is past the limit of 2^44 elements");
            return -1;
        }
        is_empty |= shape[i] == 0;
        product *= shape[i] ? shape[i] : 1;
    }
    return is_empty ? 0 : product;
}

static weft_array *new_header(weft_context *context, weft_type type, int rank, const int64_t *shape)
{
    if (!type_is_valid(type) || type == WEFT_INDEX)
        weft_fail(context, WEFT_BAD_ARGUMENT, "an array cannot hold %s", weft_type_name(type));
    if (rank < 0 || (rank && !shape))
        weft_fail(context, WEFT_BAD_ARGUMENT, "an array of rank %d needs a shape", rank);
    if (rank > WEFT_MAX_RANK)
        weft_fail(context, WEFT_UNSUPPORTED, "rank %d is past the limit of %d", rank,
                  WEFT_MAX_RANK);
    int64_t count = context_failed(context) ? -1 : count_elements(context, rank, shape);
    weft_array *array = count < 0 ? NULL : calloc(1, sizeof *array);
    if (!array) {
        weft_fail(context, WEFT_SYSTEM_ERROR, "out of memory");
        return NULL;
    }
    *array = (weft_array){.type = type, .rank = rank, .count = count};
    for (int i = 0; shape && i < rank; i++)
        array->shape[i] = shape[i];
    return array;
}

weft_array *weft_array_create(weft_context *context, weft_type type, int rank, const int64_t *shape)
{
    weft_array *array = new_header(context, type, rank, shape);
    if (!array)
        return NULL;
    /* calloc leaves fresh pages untouched, which aligned_alloc and memset would not. */
    array->allocation = calloc(1, weft_array_bytes(array) + ALIGNMENT);
    if (!array->allocation) {
        weft_fail(context, WEFT_SYSTEM_ERROR, "out of memory: %s needs %zu bytes",
                  weft_array_describe(context, array), weft_array_bytes(array));
        free(array);
        return NULL;
    }
    array->data = (char *)array->allocation + -(uintptr_t)array->allocation % ALIGNMENT;
    return array;
}

weft_array *weft_array_wrap(weft_context *context, weft_type type, int rank, const int64_t *shape,
                            void *data)
{
    weft_array *array = new_header(context, type, rank, shape);
    if (!array)
        return NULL;
    if (array->count && (!data || (uintptr_t)data % weft_type_size(type))) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "the data of %s is NULL or misaligned",
                  weft_array_describe(context, array));
        free(array);
        return NULL;
    }
    array->data = data;
    return array;
}

weft_array *copy_array(weft_context *context, const weft_array *array)
{
    weft_array *copy = weft_array_create(context, weft_array_type(array), weft_array_rank(array),
                                         weft_array_shape(array));
    if (copy && weft_array_bytes(array))
        memcpy(copy->data, array->data, weft_array_bytes(array));
    return copy;
}

void weft_array_free(weft_array *array)
{
    if (array)
        free(array->allocation);
    free(array);
}

weft_type weft_array_type(const weft_array *array)
{
    return array ? array->type : WEFT_BOOL;
}

int weft_array_rank(const weft_array *array)
{
    return array ? array->rank : 0;
}

const int64_t *weft_array_shape(const weft_array *array)
{
    return array ? array->shape : NULL;
}

int64_t weft_array_count(const weft_array *array)
{
    return array ? array->count : 0;
}

size_t weft_array_bytes(const weft_array *array)
{
    return array ? (size_t)array->count * weft_type_size(array->type) : 0;
}

void *weft_array_data(const weft_array *array)
{
    return array ? array->data : NULL;
}

const char *weft_array_describe(weft_context *context, const weft_array *array)
{
    if (!array)
        return "no array";
    const char *extents = "";
    for (int i = 0; i < array->rank; i++)
        extents = weft_format(context, "%s%s%" PRId64, extents, i ? "," : "", array->shape[i]);
    return weft_format(context, "%s[%s]", weft_type_name(array->type), extents);
}

typedef union element {
    int64_t bits;
    uint16_t half;
    float single;
    double real;
} element;

static bool has_position(const weft_array *array, int64_t position)
{
    return array && position >= 0 && position < array->count;
}

static element load(const weft_array *array, int64_t position)
{
    element value = {0};
    size_t size = weft_type_size(array->type);
    memcpy(&value, array->data + (size_t)position * size, size);
    return value;
}

static void store(weft_array *array, int64_t position, element value)
{
    size_t size = weft_type_size(array->type);
    memcpy(array->data + (size_t)position * size, &value, size);
}

double weft_array_get_real(const weft_array *array, int64_t position)
{
    if (!has_position(array, position))
        return 0;
    element value = load(array, position);
    switch (array->type) {
    case WEFT_F16:
        return half_to_real(value.half);
    case WEFT_F32:
        return value.single;
    case WEFT_F64:
        return value.real;
    case WEFT_U64:
        return (double)(uint64_t)value.bits;
    default:
        return (double)wrap_integer(array->type, value.bits);
    }
}

int64_t weft_array_get_integer(const weft_array *array, int64_t position)
{
    if (!has_position(array, position))
        return 0;
    if (weft_type_is_float(array->type))
        return saturate_real(WEFT_I64, weft_array_get_real(array, position));
    return wrap_integer(array->type, load(array, position).bits);
}

void weft_array_set_real(weft_array *array, int64_t position, double value)
{
    if (!has_position(array, position))
        return;
    element converted = {.real = value};
    if (array->type == WEFT_F16)
        converted.half = real_to_half(value);
    else if (array->type == WEFT_F32)
        converted.single = (float)value;
    else if (array->type != WEFT_F64)
        converted.bits = saturate_real(array->type, value);
    store(array, position, converted);
}

void weft_array_set_integer(weft_array *array, int64_t position, int64_t value)
{
    if (!has_position(array, position))
        return;
    if (array->type == WEFT_F32) /* directly, since going through double would round twice */
        store(array, position, (element){.single = (float)value});
    else if (weft_type_is_float(array->type))
        weft_array_set_real(array, position, (double)value);
    else
        store(array, position, (element){.bits = wrap_integer(array->type, value)});
}

bool array_holds_nibbles(const weft_array *array)
{
    return array && array->holds_nibbles;
}

void mark_as_nibbles(weft_array *array)
{
    array->holds_nibbles = true;
}

weft_array *weft_array_entry(weft_context *context, const weft_array *array, int64_t index)
{
    if (weft_array_rank(array) < 1 || index < 0 || index >= weft_array_shape(array)[0]) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s has no entry %lld",
                  weft_array_describe(context, array), (long long)index);
        return NULL;
    }
    const int64_t *shape = weft_array_shape(array);
    size_t offset = weft_array_bytes(array) / (size_t)shape[0] * (size_t)index;
    char *data = weft_array_data(array);
    return weft_array_wrap(context, weft_array_type(array), weft_array_rank(array) - 1, shape + 1,
                           offset ? data + offset : data);
}
