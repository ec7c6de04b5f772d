/* Decodes and encodes ONNX's tensor message. Its raw data is little-endian, as every host is. */
#include "compiler/onnx/tensor.h"

#include "compiler/onnx/wire.h"
#include "ir/support/number.h"
#include "onnx.pb-c.h"

#include <inttypes.h>
#include <string.h>

#define LOCATION_EXTERNAL 1
#define RAW_DATA_TAG (9 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
#define LONGEST_FIELD_START 11

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensor data is copied as it is");

bool onnx_set_element(weft_context *context, weft_array *array, int64_t position, int64_t value)
{
    weft_type type = weft_array_type(array);
    if (array_holds_nibbles(array) && wrap_nibble(type, value) != value) {
        weft_fail(context, WEFT_BAD_FILE, "its value %" PRId64 " does not fit in 4 bits", value);
        return false;
    }
    if (wrap_integer(type == WEFT_F16 ? WEFT_U16 : type, value) != value) {
        weft_fail(context, WEFT_BAD_FILE, "its value %" PRId64 " does not fit in %s", value,
                  type == WEFT_F16 ? "the 16 bits of a float16" : weft_type_name(type));
        return false;
    }
    if (type == WEFT_F16)
        ((uint16_t *)weft_array_data(array))[position] = (uint16_t)value;
    else
        weft_array_set_integer(array, position, value);
    return true;
}

static weft_array *copy_bytes(weft_context *context, const tensor_layout *layout, const void *bytes)
{
    weft_array *array = new_stored_array(context, layout);
    if (array && layout->bytes > 0) {
        memcpy(weft_array_data(array), bytes, (size_t)layout->bytes);
        decode_stored_bytes(array);
    }
    return array;
}

static bool has_length(weft_context *context, size_t length, int64_t needed, const char *unit)
{
    if (length != (size_t)needed)
        weft_fail(context, WEFT_BAD_FILE, "it has %zu %s of data, but its shape needs %" PRId64,
                  length, unit, needed);
    return length == (size_t)needed;
}

static weft_array *copy_field(weft_context *context, const tensor_layout *layout,
                              const void *values, size_t count)
{
    return has_length(context, count, layout->count, "values") ? copy_bytes(context, layout, values)
                                                               : NULL;
}

/* The types without a field of their own share a wider one. */
static weft_array *narrow_field(weft_context *context, const tensor_layout *layout,
                                const Onnx__Tensor *tensor)
{
    bool is_wide = layout->type == WEFT_U32;
    size_t count = is_wide ? tensor->n_uint64_data : tensor->n_int32_data;
    if (!has_length(context, count, layout->count, "values"))
        return NULL;
    weft_array *array = weft_array_create(context, layout->type, layout->rank, layout->shape);
    for (int64_t i = 0; array && i < layout->count; i++) {
        int64_t value = is_wide ? (int64_t)tensor->uint64_data[i] : tensor->int32_data[i];
        if (!onnx_set_element(context, array, i, value)) {
            weft_array_free(array);
            return NULL;
        }
    }
    return array;
}

/* Each integer of the field is one byte of the raw data. */
static weft_array *nibble_field(weft_context *context, const tensor_layout *layout,
                                const Onnx__Tensor *tensor)
{
    if (!has_length(context, tensor->n_int32_data, layout->bytes, "bytes"))
        return NULL;
    weft_array *array = new_stored_array(context, layout);
    for (int64_t i = 0; array && i < layout->bytes; i++)
        ((uint8_t *)weft_array_data(array))[i] = (uint8_t)tensor->int32_data[i];
    if (array)
        decode_stored_bytes(array);
    return array;
}

static weft_array *decode_external(draft_model *draft, const tensor_layout *layout,
                                   const Onnx__Tensor *tensor)
{
    external_data data = {0};
    for (size_t i = 0; i < tensor->n_external_data; i++)
        external_data_set(&data, tensor->external_data[i]->key, tensor->external_data[i]->value);
    return onnx_read_external(draft, &data, layout);
}

weft_array *onnx_decode_tensor(draft_model *draft, const Onnx__Tensor *tensor)
{
    weft_context *context = draft->context;
    tensor_layout layout;
    if (!find_stored_layout(context, onnx_element(tensor->data_type), tensor->n_dims, tensor->dims,
                            &layout))
        return NULL;
    if (tensor->data_location == LOCATION_EXTERNAL)
        return decode_external(draft, &layout, tensor);
    if (tensor->raw_data.len > 0)
        return has_length(context, tensor->raw_data.len, layout.bytes, "bytes")
                   ? copy_bytes(context, &layout, tensor->raw_data.data)
                   : NULL;
    if (layout.is_nibble)
        return nibble_field(context, &layout, tensor);
    switch (layout.type) {
    case WEFT_F32:
        return copy_field(context, &layout, tensor->float_data, tensor->n_float_data);
    case WEFT_F64:
        return copy_field(context, &layout, tensor->double_data, tensor->n_double_data);
    case WEFT_I64:
        return copy_field(context, &layout, tensor->int64_data, tensor->n_int64_data);
    case WEFT_U64:
        return copy_field(context, &layout, tensor->uint64_data, tensor->n_uint64_data);
    default:
        return narrow_field(context, &layout, tensor);
    }
}

weft_array *onnx_parse_tensor(weft_context *context, const void *bytes, size_t length)
{
    wire_pool pool = {0};
    const Onnx__Tensor *tensor =
        wire_unpack(context, &pool, &onnx__tensor__descriptor, bytes, length, "ONNX tensor");
    weft_array *array =
        tensor ? onnx_decode_tensor(&(draft_model){.context = context}, tensor) : NULL;
    wire_free(&pool);
    return array;
}

const void *onnx_tensor_header(weft_context *context, const weft_array *array, size_t *length)
{
    int64_t shape[WEFT_MAX_RANK];
    Onnx__Tensor tensor = ONNX__TENSOR__INIT;
    for (int axis = 0; axis < weft_array_rank(array); axis++)
        shape[tensor.n_dims++] = weft_array_shape(array)[axis];
    tensor.dims = shape;
    tensor.has_data_type = true;
    tensor.data_type = onnx_element_of(weft_array_type(array));
    uint8_t *header =
        arena_allocate(context, onnx__tensor__get_packed_size(&tensor) + LONGEST_FIELD_START);
    *length = onnx__tensor__pack(&tensor, header);
    /* raw_data comes last and is started by hand, so that the array need not be copied. */
    header[(*length)++] = RAW_DATA_TAG;
    size_t rest = weft_array_bytes(array);
    for (; rest > 0x7F; rest >>= 7)
        header[(*length)++] = (uint8_t)(rest | 0x80);
    header[(*length)++] = (uint8_t)rest;
    if (*length + weft_array_bytes(array) > ONNX_MAX_BINARY_BYTES)
        weft_fail(context, WEFT_UNSUPPORTED, "a .pb file cannot hold more than 2 GiB; use .npy");
    return header;
}
