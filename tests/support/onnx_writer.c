/* From a model that has been read back to protobuf-c's messages. */
#include "tests/support/onnx_writer.h"

#include <string.h>

#define NEW_MESSAGE(owner, kind) new_message(owner, &onnx__##kind##__descriptor)

static void *new_message(weft_context *owner, const ProtobufCMessageDescriptor *kind)
{
    void *message = arena_allocate(owner, kind->sizeof_message);
    protobuf_c_message_init(kind, message);
    return message;
}

static Onnx__Tensor *tensor_message(weft_context *owner, const char *name, const weft_array *array)
{
    Onnx__Tensor *tensor = NEW_MESSAGE(owner, tensor);
    tensor->name = (char *)name;
    tensor->n_dims = (size_t)weft_array_rank(array);
    tensor->dims = (int64_t *)weft_array_shape(array);
    tensor->has_data_type = tensor->has_raw_data = true;
    tensor->data_type = onnx_element_of(weft_array_type(array));
    tensor->raw_data = (ProtobufCBinaryData){weft_array_bytes(array), weft_array_data(array)};
    return tensor;
}

static Onnx__Graph *graph_message(weft_context *owner, const model_graph *source);

static Onnx__Attribute *attribute_message(weft_context *owner, const model_attribute *source)
{
    static const int wire_types[] = {
        [ATTRIBUTE_REAL] = 1,   [ATTRIBUTE_INTEGER] = 2,  [ATTRIBUTE_STRING] = 3,
        [ATTRIBUTE_TENSOR] = 4, [ATTRIBUTE_GRAPH] = 5,    [ATTRIBUTE_OTHER] = 13,
        [ATTRIBUTE_REALS] = 6,  [ATTRIBUTE_INTEGERS] = 7, [ATTRIBUTE_STRINGS] = 8,
    };
    Onnx__Attribute *attribute = NEW_MESSAGE(owner, attribute);
    size_t count = (size_t)source->count;
    attribute->name = (char *)source->name;
    attribute->has_type = true;
    attribute->type = wire_types[source->kind];
    attribute->has_i = source->kind == ATTRIBUTE_INTEGER;
    attribute->i = attribute->has_i ? source->integers[0] : 0;
    attribute->has_f = source->kind == ATTRIBUTE_REAL;
    attribute->f = attribute->has_f ? source->reals[0] : 0;
    attribute->n_ints = source->kind == ATTRIBUTE_INTEGERS ? count : 0;
    attribute->ints = (int64_t *)source->integers;
    attribute->n_floats = source->kind == ATTRIBUTE_REALS ? count : 0;
    attribute->floats = (float *)source->reals;
    attribute->n_strings = source->kind == ATTRIBUTE_STRINGS ? count : 0;
    attribute->strings = (char **)source->strings;
    if (source->kind == ATTRIBUTE_STRING)
        attribute->s = (char *)source->strings[0];
    if (source->kind == ATTRIBUTE_TENSOR)
        attribute->t = tensor_message(owner, "", source->tensor);
    attribute->has_g = source->graph != NULL;
    if (source->graph)
        attribute->g.data = (uint8_t *)pack_message(
            owner, &graph_message(owner, source->graph)->base, &attribute->g.len);
    return attribute;
}

static char **names_of(weft_context *owner, int count, const model_value *const *values)
{
    char **names = ARENA_NEW(owner, char *, count);
    for (int i = 0; i < count; i++)
        names[i] = (char *)(values[i] ? values[i]->name : "");
    return names;
}

static Onnx__Node *node_message(weft_context *owner, const model_node *source)
{
    Onnx__Node *node = NEW_MESSAGE(owner, node);
    node->name = (char *)source->name;
    node->op_type = (char *)source->op_type;
    node->domain = (char *)source->domain;
    node->n_input = (size_t)source->input_count;
    node->input = names_of(owner, source->input_count, source->inputs);
    node->n_output = (size_t)source->output_count;
    node->output = names_of(owner, source->output_count, source->outputs);
    node->attribute = ARENA_NEW(owner, Onnx__Attribute *, source->attribute_count);
    for (int i = 0; i < source->attribute_count; i++)
        node->attribute[node->n_attribute++] = attribute_message(owner, &source->attributes[i]);
    return node;
}

static Onnx__Shape *shape_message(weft_context *owner, const model_type *type)
{
    Onnx__Shape *shape = NEW_MESSAGE(owner, shape);
    shape->dim = ARENA_NEW(owner, Onnx__Dimension *, type->rank);
    for (int axis = 0; axis < type->rank; axis++) {
        Onnx__Dimension *dim = shape->dim[shape->n_dim++] = NEW_MESSAGE(owner, dimension);
        dim->dim_value = type->dims[axis].size;
        dim->has_dim_value = dim->dim_value != MODEL_UNKNOWN;
        if (type->dims[axis].name)
            dim->dim_param = (char *)type->dims[axis].name;
    }
    return shape;
}

static Onnx__ValueInfo **declarations(weft_context *owner, int count,
                                      const model_value *const *values)
{
    Onnx__ValueInfo **list = ARENA_NEW(owner, Onnx__ValueInfo *, count);
    for (int i = 0; i < count; i++) {
        Onnx__TensorType *type = NEW_MESSAGE(owner, tensor_type);
        type->has_elem_type = true;
        const char *element = values[i]->declared.element.name;
        type->elem_type = element ? onnx_element_named(element, strlen(element)) : 0;
        if (values[i]->declared.rank != MODEL_UNKNOWN)
            type->shape = shape_message(owner, &values[i]->declared);
        list[i] = NEW_MESSAGE(owner, value_info);
        list[i]->name = (char *)values[i]->name;
        list[i]->type = NEW_MESSAGE(owner, type);
        list[i]->type->tensor_type = type;
    }
    return list;
}

/* Without initializers: those of subgraphs join the main graph's. */
static Onnx__Graph *graph_message(weft_context *owner, const model_graph *source)
{
    Onnx__Graph *graph = NEW_MESSAGE(owner, graph);
    graph->node = ARENA_NEW(owner, Onnx__Node *, source->node_count);
    for (int i = 0; i < source->node_count; i++)
        graph->node[graph->n_node++] = node_message(owner, source->nodes[i]);
    graph->n_input = (size_t)source->input_count;
    graph->input = declarations(owner, source->input_count, source->inputs);
    graph->n_output = (size_t)source->output_count;
    graph->output = declarations(owner, source->output_count, source->outputs);
    return graph;
}

static void import_domain(weft_context *owner, Onnx__Model *model, const model_node *node)
{
    for (size_t i = 0; i < model->n_opset_import; i++)
        if (strcmp(model->opset_import[i]->domain, node->domain) == 0)
            return;
    Onnx__Opset *opset = model->opset_import[model->n_opset_import++] = NEW_MESSAGE(owner, opset);
    opset->domain = (char *)node->domain;
    opset->has_version = true;
    opset->version = node->version;
}

Onnx__Model *onnx_message_of(const model_file *model)
{
    weft_context *owner = model->context;
    Onnx__Model *message = NEW_MESSAGE(owner, model);
    Onnx__Graph *graph = message->graph = graph_message(owner, &model->graph);
    message->opset_import = ARENA_NEW(owner, Onnx__Opset *, model->graph.node_count);
    for (int i = 0; i < model->graph.node_count; i++)
        import_domain(owner, message, model->graph.nodes[i]);
    graph->initializer = ARENA_NEW(owner, Onnx__Tensor *, model->value_count);
    for (int i = 0; i < model->value_count; i++)
        if (model->values[i]->initializer)
            graph->initializer[graph->n_initializer++] =
                tensor_message(owner, model->values[i]->name, model->values[i]->initializer);
    return message;
}

const void *pack_message(weft_context *owner, const ProtobufCMessage *message, size_t *size)
{
    uint8_t *bytes = arena_allocate(owner, protobuf_c_message_get_packed_size(message));
    *size = protobuf_c_message_pack(message, bytes);
    return bytes;
}
