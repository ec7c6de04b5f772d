/* Reads ONNX's binary format into a draft. protobuf-c checks the framing and nothing else. */
#include "compiler/onnx/tensor.h"
#include "compiler/onnx/wire.h"
#include "onnx.pb-c.h"

#include <stdlib.h>

/* The numbers of AttributeProto.AttributeType. */
enum {
    WIRE_UNDEFINED = 0,
    WIRE_FLOAT = 1,
    WIRE_INT = 2,
    WIRE_STRING = 3,
    WIRE_TENSOR = 4,
    WIRE_GRAPH = 5,
    WIRE_FLOATS = 6,
    WIRE_INTS = 7,
    WIRE_STRINGS = 8,
};

static const weft_array *read_tensor(draft_model *draft, const Onnx__Tensor *tensor)
{
    weft_array *array = draft_count_items(draft, 1) ? onnx_decode_tensor(draft, tensor) : NULL;
    return context_adopt_array(draft->context, array);
}

static void set_integers(draft_model *draft, model_attribute *attribute, const int64_t *values,
                         size_t count)
{
    if (count == 0 || !draft_count_items(draft, count))
        return;
    float *reals = ARENA_NEW(draft->context, float, count);
    for (size_t i = 0; i < count; i++)
        reals[i] = (float)values[i];
    attribute->count = (int)count;
    attribute->integers = arena_copy(draft->context, values, count * sizeof *values);
    attribute->reals = reals;
}

static void set_reals(draft_model *draft, model_attribute *attribute, const float *values,
                      size_t count)
{
    if (count == 0 || !draft_count_items(draft, count))
        return;
    attribute->count = (int)count;
    attribute->reals = arena_copy(draft->context, values, count * sizeof *values);
}

static void set_strings(draft_model *draft, model_attribute *attribute, char *const *values,
                        size_t count)
{
    if (count == 0 || !draft_count_items(draft, count))
        return;
    const char **strings = ARENA_NEW(draft->context, const char *, count);
    for (size_t i = 0; i < count; i++)
        strings[i] = draft_text(draft, values[i]);
    attribute->count = (int)count;
    attribute->strings = strings;
}

static attribute_kind read_value(draft_model *draft, const Onnx__Attribute *source,
                                 model_attribute *value)
{
    switch (source->type) {
    case WIRE_INT:
        set_integers(draft, value, &source->i, 1);
        return ATTRIBUTE_INTEGER;
    case WIRE_INTS:
        set_integers(draft, value, source->ints, source->n_ints);
        return ATTRIBUTE_INTEGERS;
    case WIRE_FLOAT:
        set_reals(draft, value, &source->f, 1);
        return ATTRIBUTE_REAL;
    case WIRE_FLOATS:
        set_reals(draft, value, source->floats, source->n_floats);
        return ATTRIBUTE_REALS;
    case WIRE_STRING:
        set_strings(draft, value, &source->s, 1);
        return ATTRIBUTE_STRING;
    case WIRE_STRINGS:
        set_strings(draft, value, source->strings, source->n_strings);
        return ATTRIBUTE_STRINGS;
    case WIRE_TENSOR:
        if (!source->t)
            break;
        value->count = 1;
        value->tensor = read_tensor(draft, source->t);
        return ATTRIBUTE_TENSOR;
    case WIRE_UNDEFINED:
        break;
    default:
        return ATTRIBUTE_OTHER;
    }
    weft_fail(draft->context, WEFT_BAD_FILE, "it has no %s", source->type ? "tensor" : "type");
    return ATTRIBUTE_OTHER;
}

static void read_graph(draft_model *draft, const Onnx__Graph *source, draft_graph *graph);

static const draft_graph *read_subgraph(draft_model *draft, ProtobufCBinaryData bytes)
{
    draft_graph *graph = ARENA_NEW(draft->context, draft_graph, 1);
    if (draft->depth == ONNX_MAX_NESTING)
        weft_fail(draft->context, WEFT_UNSUPPORTED, "graphs nest past the limit of %d",
                  ONNX_MAX_NESTING);
    if (bytes.len == 0 || !draft_count_items(draft, 1))
        return NULL;
    const Onnx__Graph *source = wire_unpack(draft->context, draft->pool, &onnx__graph__descriptor,
                                            bytes.data, bytes.len, "ONNX model");
    draft->depth++;
    if (source)
        read_graph(draft, source, graph);
    draft->depth--;
    return graph;
}

static void read_attributes(draft_model *draft, Onnx__Attribute *const *sources, size_t count,
                            pointer_list *list)
{
    for (size_t i = 0; i < count && !context_failed(draft->context); i++) {
        draft_attribute *attribute = ARENA_NEW(draft->context, draft_attribute, 1);
        attribute->value.name = draft_text(draft, sources[i]->name);
        if (*sources[i]->ref_attr_name)
            attribute->reference = draft_text(draft, sources[i]->ref_attr_name);
        else
            attribute->value.kind = read_value(draft, sources[i], &attribute->value);
        if (!attribute->reference && sources[i]->type == WIRE_GRAPH)
            attribute->graph = read_subgraph(draft, sources[i]->g);
        context_locate_error(draft->context, "attribute '%s'", attribute->value.name);
        draft_add_attribute(draft, list, attribute);
    }
}

static void read_names(draft_model *draft, char *const *names, size_t count, pointer_list *list)
{
    for (size_t i = 0; i < count && !context_failed(draft->context); i++)
        list_append(draft->context, list, draft_text(draft, names[i]));
}

static void read_nodes(draft_model *draft, Onnx__Node *const *sources, size_t count,
                       draft_graph *graph)
{
    for (size_t i = 0; i < count && draft_count_node(draft); i++) {
        const Onnx__Node *source = sources[i];
        draft_node *node = ARENA_NEW(draft->context, draft_node, 1);
        node->name = draft_text(draft, source->name);
        node->op_type = draft_text(draft, source->op_type);
        node->domain = draft_domain(draft, source->domain);
        node->overload = *source->overload ? draft_text(draft, source->overload) : "";
        read_names(draft, source->input, source->n_input, &node->inputs);
        read_names(draft, source->output, source->n_output, &node->outputs);
        if (context_failed(draft->context))
            return;
        read_attributes(draft, source->attribute, source->n_attribute, &node->attributes);
        if (*node->name || node->outputs.count == 0)
            context_locate_error(draft->context, "%s node '%s'", node->op_type, node->name);
        else
            context_locate_error(draft->context, "%s node that makes '%s'", node->op_type,
                                 source->output[0]);
        list_append(draft->context, &graph->nodes, node);
    }
}

static void read_opsets(draft_model *draft, Onnx__Opset *const *sources, size_t count,
                        draft_graph *graph)
{
    for (size_t i = 0; i < count && draft_count_items(draft, 1); i++) {
        draft_opset *opset = ARENA_NEW(draft->context, draft_opset, 1);
        *opset = (draft_opset){draft_domain(draft, sources[i]->domain), sources[i]->version};
        list_append(draft->context, &graph->opsets, opset);
    }
}

static draft_value *declare(draft_model *draft, const char *name, pointer_list *list)
{
    draft_value *value = ARENA_NEW(draft->context, draft_value, 1);
    value->name = draft_text(draft, name ? name : "");
    value->type.rank = MODEL_UNKNOWN;
    list_append(draft->context, list, value);
    return value;
}

static void read_type(draft_model *draft, const Onnx__TensorType *source, model_type *type)
{
    type->element = onnx_element(source->elem_type);
    if (!source->shape || !check_stored_rank(draft->context, source->shape->n_dim))
        return;
    model_dim *dims = ARENA_NEW(draft->context, model_dim, source->shape->n_dim);
    type->rank = (int)source->shape->n_dim;
    type->dims = dims;
    for (int axis = 0; axis < type->rank; axis++) {
        const Onnx__Dimension *dim = source->shape->dim[axis];
        dims[axis] =
            draft_dim(draft, dim->has_dim_value ? dim->dim_value : MODEL_UNKNOWN, dim->dim_param);
    }
}

static void read_declarations(draft_model *draft, Onnx__ValueInfo *const *sources, size_t count,
                              pointer_list *list)
{
    for (size_t i = 0; i < count && !context_failed(draft->context); i++) {
        draft_value *value = declare(draft, sources[i]->name, list);
        if (sources[i]->type && sources[i]->type->tensor_type)
            read_type(draft, sources[i]->type->tensor_type, &value->type);
        else if (sources[i]->type && sources[i]->type->has_sequence_type)
            value->type.element.name = MODEL_SEQUENCE;
        context_locate_error(draft->context, "tensor '%s'", value->name);
    }
}

static void read_graph(draft_model *draft, const Onnx__Graph *source, draft_graph *graph)
{
    if (source->n_sparse_initializer > 0)
        weft_fail(draft->context, WEFT_UNSUPPORTED,
                  "sparse initializers are not supported; save the weights as dense tensors");
    read_nodes(draft, source->node, source->n_node, graph);
    read_declarations(draft, source->input, source->n_input, &graph->inputs);
    read_declarations(draft, source->output, source->n_output, &graph->outputs);
    for (size_t i = 0; i < source->n_initializer && !context_failed(draft->context); i++) {
        draft_value *value = declare(draft, source->initializer[i]->name, &graph->initializers);
        value->values = read_tensor(draft, source->initializer[i]);
        context_locate_error(draft->context, "initializer '%s'", value->name);
    }
}

static void read_function(draft_model *draft, const Onnx__Function *source)
{
    draft_graph *function = ARENA_NEW(draft->context, draft_graph, 1);
    function->name = draft_text(draft, source->name);
    function->domain = draft_domain(draft, source->domain);
    function->overload = draft_text(draft, source->overload);
    for (size_t i = 0; i < source->n_input && !context_failed(draft->context); i++)
        declare(draft, source->input[i], &function->inputs);
    for (size_t i = 0; i < source->n_output && !context_failed(draft->context); i++)
        declare(draft, source->output[i], &function->outputs);
    read_opsets(draft, source->opset_import, source->n_opset_import, function);
    read_attributes(draft, source->attribute_proto, source->n_attribute_proto, &function->defaults);
    read_nodes(draft, source->node, source->n_node, function);
    context_locate_error(draft->context, "function '%s'", function->name);
    list_append(draft->context, &draft->functions, function);
}

static void read_model(draft_model *draft, const Onnx__Model *source)
{
    if (!source->graph || source->n_opset_import == 0) {
        weft_fail(draft->context, WEFT_BAD_FILE,
                  "the file is cut short, or is no ONNX model: it has no %s",
                  source->graph ? "opset_import" : "graph");
        return;
    }
    read_opsets(draft, source->opset_import, source->n_opset_import, &draft->graph);
    read_graph(draft, source->graph, &draft->graph);
    for (size_t i = 0; i < source->n_functions && !context_failed(draft->context); i++)
        read_function(draft, source->functions[i]);
}

static const Onnx__Model *unpack_model(draft_model *draft, const void *bytes, size_t length)
{
    return wire_unpack(draft->context, draft->pool, &onnx__model__descriptor, bytes, length,
                       "ONNX model (one in text syntax must end in .onnxtxt)");
}

static model_file *finish_model(draft_model *draft, const Onnx__Model *source,
                                const char *file_name)
{
    if (source)
        read_model(draft, source);
    wire_free(draft->pool);
    context_locate_error(draft->context, "%s", file_name);
    return context_failed(draft->context) ? NULL : onnx_resolve(draft, file_name);
}

model_file *onnx_read_binary(weft_context *context, const void *bytes, size_t length,
                             const char *file_name, const char *folder)
{
    if (context_failed(context))
        return NULL;
    draft_model draft = {.context = context, .folder = folder, .pool = &(wire_pool){0}};
    return finish_model(&draft, unpack_model(&draft, bytes, length), file_name);
}

model_file *onnx_consume_binary(weft_context *context, void *bytes, size_t length,
                                const char *file_name, const char *folder)
{
    draft_model draft = {.context = context, .folder = folder, .pool = &(wire_pool){0}};
    const Onnx__Model *source = unpack_model(&draft, bytes, length);
    free(bytes);
    return finish_model(&draft, source, file_name);
}
