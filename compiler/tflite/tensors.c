/* A subgraph's tensors as values: their types, scales and constant elements, and what variables
 * hold. A tensor is looked at only when something uses it. */
#include "compiler/model/stored.h"
#include "compiler/tflite/reader.h"
#include "ir/tensor/tensor.h"

#include <inttypes.h>
#include <string.h>

/* The fields of the schema's tables. */
enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTIZATION,
    TENSOR_IS_VARIABLE,
    TENSOR_SPARSITY,
};
enum {
    QUANTIZATION_SCALES = 2,
    QUANTIZATION_ZERO_POINTS = 3,
    QUANTIZATION_DETAILS = 4,
    QUANTIZATION_AXIS = 6,
};
enum {
    BUFFER_DATA,
    BUFFER_OFFSET,
    BUFFER_SIZE,
};

tensor_slot *slot_at(const subgraph *graph, int64_t index)
{
    if (index >= 0 && index < graph->tensors.count)
        return &graph->slots[index];
    weft_fail(graph->owner->context, WEFT_BAD_FILE,
              "it refers to tensor %" PRId64 ", but its subgraph has %" PRId64, index,
              graph->tensors.count);
    return NULL;
}

static flat_table tensor_at(const subgraph *graph, int64_t index)
{
    return slot_at(graph, index) ? flat_table_at(graph->tensors, index)
                                 : (flat_table){.file = graph->tensors.file};
}

const char *name_in_file(const subgraph *graph, int64_t index)
{
    return flat_text(tensor_at(graph, index), TENSOR_NAME);
}

const char *unique_name(reader *self, const char *wanted)
{
    const char *name = intern_text(self->context, wanted);
    int *last = map_get(self->names, name);
    while (map_get(self->names, name))
        name = intern_text(self->context, weft_format(self->context, "%s_%d", wanted, ++*last));
    map_put(self->names, name, arena_copy(self->context, &(int){1}, sizeof(int)));
    return name;
}

static model_type read_type(weft_context *context, flat_table tensor, int64_t index)
{
    flat_vector shape = flat_list(tensor, TENSOR_SHAPE, 4);
    if (shape.count > WEFT_MAX_RANK) {
        weft_fail(context, WEFT_UNSUPPORTED,
                  "tensor %" PRId64 " has rank %" PRId64 ", past the limit of %d", index,
                  shape.count, WEFT_MAX_RANK);
        return (model_type){0};
    }
    model_dim *dims = ARENA_NEW(context, model_dim, shape.count);
    int64_t count = 1;
    for (int axis = 0; axis < shape.count; axis++) {
        dims[axis].size = flat_integer_at(shape, axis);
        count = saturating_mul(count, greater(dims[axis].size, 1));
        if (dims[axis].size < 0 || dims[axis].size > TFLITE_MAX_EXTENT)
            weft_fail(context, WEFT_UNSUPPORTED,
                      "tensor %" PRId64 " has the extent %" PRId64
                      ", but each must be from 0 to %d",
                      index, dims[axis].size, TFLITE_MAX_EXTENT);
    }
    if (count > INT32_MAX)
        weft_fail(context, WEFT_UNSUPPORTED, "tensor %" PRId64 " has 2^31 elements or more", index);
    return (model_type){tflite_element(flat_integer(tensor, TENSOR_TYPE, 1)), (int)shape.count,
                        dims};
}

static weft_array *new_array(weft_context *context, weft_type type, int rank, const int64_t *shape)
{
    return context_adopt_array(context, weft_array_create(context, type, rank, shape));
}

/* Two elements share a byte. A constant of this type is read as int8. */
static bool is_packed(const model_type *type)
{
    return type->element.name && strcmp(type->element.name, "INT4") == 0;
}

static const quantization *read_meaning(weft_context *context, flat_table tensor,
                                        const model_type *type)
{
    flat_table given = flat_child(tensor, TENSOR_QUANTIZATION);
    flat_vector scales = flat_list(given, QUANTIZATION_SCALES, 4);
    flat_vector zeros = flat_list(given, QUANTIZATION_ZERO_POINTS, 8);
    if (scales.count == 0 || !(weft_type_is_integer(type->element.type) || is_packed(type)))
        return NULL;
    weft_array *scale_array = new_array(context, WEFT_F32, 1, &scales.count);
    weft_array *zero_array = new_array(context, WEFT_I32, 1, &scales.count);
    for (int64_t i = 0; zero_array && i < scales.count; i++) {
        weft_array_set_real(scale_array, i, flat_real_at(scales, i));
        if (zeros.count > 0)
            weft_array_set_integer(zero_array, i, flat_integer_at(zeros, i % zeros.count));
    }
    /* Old converters gave a bias the axis of its weights. */
    int64_t axis = lesser(flat_integer(given, QUANTIZATION_AXIS, 4), type->rank - 1);
    quantization meaning = {scale_array, zero_array, scales.count > 1 ? (int)greater(axis, 0) : -1};
    return arena_copy(context, &meaning, sizeof meaning);
}

model_value *declare_value(const subgraph *graph, int64_t index, const char *name)
{
    weft_context *context = graph->owner->context;
    flat_table tensor = tensor_at(graph, index);
    model_value *value = ARENA_NEW(context, model_value, 1);
    value->name = name;
    value->index = graph->owner->values.count;
    value->declared = read_type(context, tensor, index);
    value->meaning = read_meaning(context, tensor, &value->declared);
    if (flat_has(tensor, TENSOR_SPARSITY))
        value->declared.element = (model_element){.name = "sparse"};
    if (flat_integer(flat_child(tensor, TENSOR_QUANTIZATION), QUANTIZATION_DETAILS, 1) != 0)
        value->declared.element = (model_element){.name = "quantised in blocks"};
    list_append(context, &graph->owner->values, value);
    return context_failed(context) ? NULL : value;
}

static int64_t count_elements(const model_type *type)
{
    int64_t count = 1;
    for (int axis = 0; axis < type->rank; axis++)
        count *= type->dims[axis].size;
    return count;
}

static weft_array *array_of_type(weft_context *context, const model_type *type)
{
    int64_t shape[WEFT_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        shape[axis] = type->dims[axis].size;
    return new_array(context, type->element.type, type->rank, shape);
}

/* The tensor's bytes, or NULL if it has none. */
static const uint8_t *find_data(const reader *self, flat_table tensor, int64_t *size)
{
    int64_t index = flat_integer(tensor, TENSOR_BUFFER, 4);
    if (index == 0 && self->buffers.count == 0)
        return NULL;
    if (index < 0 || index >= self->buffers.count) {
        weft_fail(self->context, WEFT_BAD_FILE, "it refers to buffer %" PRId64 ", but has %" PRId64,
                  index, self->buffers.count);
        return NULL;
    }
    flat_table buffer = flat_table_at(self->buffers, index);
    flat_vector data = flat_list(buffer, BUFFER_DATA, 1);
    *size = data.count;
    if (data.count > 0)
        return data.file->bytes + data.position;
    /* The data may also follow the FlatBuffer. */
    int64_t offset = flat_integer(buffer, BUFFER_OFFSET, 8);
    *size = flat_integer(buffer, BUFFER_SIZE, 8);
    return offset > 1 ? flat_range(data.file, offset, *size) : NULL;
}

static const weft_array *read_elements(weft_context *context, model_type *type, const uint8_t *data,
                                       int64_t size)
{
    bool unpacks = is_packed(type);
    if (unpacks)
        type->element = (model_element){"INT8", true, .type = WEFT_I8};
    int64_t count = count_elements(type);
    int64_t wanted =
        unpacks ? (count + 1) / 2 : count * (int64_t)weft_type_size(type->element.type);
    if (!type->element.is_supported)
        return NULL;
    if (size < wanted) {
        weft_fail(context, WEFT_BAD_FILE,
                  "a constant of %s needs %" PRId64 " bytes, but has %" PRId64,
                  describe_type(context, type), wanted, size);
        return NULL;
    }
    weft_array *array = array_of_type(context, type);
    if (!array || wanted == 0)
        return array;
    memcpy(weft_array_data(array), data, (size_t)wanted);
    if (unpacks)
        mark_as_nibbles(array);
    decode_stored_bytes(array);
    return array;
}

static const model_value *read_constant(const subgraph *graph, int64_t index)
{
    reader *self = graph->owner;
    const char *name = weft_format(self->context, "constant_%" PRId64, index);
    model_value *value = declare_value(graph, index, unique_name(self, name));
    int64_t size = 0;
    const uint8_t *data = find_data(self, tensor_at(graph, index), &size);
    if (value && !data && count_elements(&value->declared) > 0)
        weft_fail(self->context, WEFT_BAD_FILE,
                  "tensor %" PRId64 " is read, but has no data, and nothing before has made it",
                  index);
    if (!value || context_failed(self->context))
        return NULL;
    value->initializer = read_elements(self->context, &value->declared, data, data ? size : 0);
    return value;
}

tflite_variable *add_variable(reader *self)
{
    tflite_variable *kept = ARENA_NEW(self->context, tflite_variable, 1);
    list_append(self->context, &self->variables, kept);
    return kept;
}

/* A variable that nothing initialises stands for zeros. */
static const model_value *zeros_like(const subgraph *graph, int64_t index)
{
    reader *self = graph->owner;
    model_value *value = declare_value(graph, index, unique_name(self, "initial_state"));
    if (!value || !value->declared.element.is_supported)
        return value;
    self->variable_elements += count_elements(&value->declared);
    if (self->variable_elements > TFLITE_MAX_EXTENT)
        weft_fail(self->context, WEFT_UNSUPPORTED, "its variables have more than %d elements",
                  TFLITE_MAX_EXTENT);
    weft_array *array = array_of_type(self->context, &value->declared);
    for (int64_t i = 0; array && value->meaning && i < weft_array_count(array); i++)
        weft_array_set_integer(array, i, weft_array_get_integer(value->meaning->zero_points, 0));
    value->initializer = array;
    return value;
}

const model_value *read_variable(const subgraph *graph, tflite_variable *kept, int64_t index)
{
    reader *self = graph->owner;
    if (!kept->initial && !kept->current)
        kept->initial = zeros_like(graph, index);
    if (graph->is_initializer)
        return kept->initial;
    if (!kept->current)
        kept->before = kept->current = declare_value(graph, index, unique_name(self, "state"));
    return kept->current;
}

/* NULL after an error. */
static tensor_slot *settled_slot(const subgraph *graph, int64_t index)
{
    tensor_slot *slot = slot_at(graph, index);
    if (slot && slot->is_handle)
        weft_fail(graph->owner->context, WEFT_UNSUPPORTED,
                  "tensor %" PRId64 " is a variable's handle, but is used as data", index);
    if (slot && !slot->variable && flat_integer(tensor_at(graph, index), TENSOR_IS_VARIABLE, 1))
        slot->variable = add_variable(graph->owner);
    return context_failed(graph->owner->context) ? NULL : slot;
}

const model_value *read_tensor(const subgraph *graph, int64_t index)
{
    tensor_slot *slot = settled_slot(graph, index);
    if (slot && !slot->value)
        slot->value = slot->variable ? read_variable(graph, slot->variable, index)
                                     : read_constant(graph, index);
    return slot ? slot->value : NULL;
}

void write_tensor(const subgraph *graph, int64_t index, const model_value *value)
{
    tensor_slot *slot = settled_slot(graph, index);
    if (slot)
        slot->value = value;
    if (slot && slot->variable)
        slot->variable->current = value;
}
