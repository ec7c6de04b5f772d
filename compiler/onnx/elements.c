/* Questions about a model that has been read: its nodes, attributes and element types. */
#include "compiler/model/graph.h"

#include <string.h>

/* In the order of ONNX's numbers, and spelt as in its text syntax. */
static const struct {
    const char *name;
    bool is_supported;
    weft_type type;
} elements[] = {
    {.name = "undefined"},
    {"float", true, WEFT_F32},
    {"uint8", true, WEFT_U8},
    {"int8", true, WEFT_I8},
    {"uint16", true, WEFT_U16},
    {"int16", true, WEFT_I16},
    {"int32", true, WEFT_I32},
    {"int64", true, WEFT_I64},
    {.name = "string"},
    {"bool", true, WEFT_BOOL},
    {"float16", true, WEFT_F16},
    {"double", true, WEFT_F64},
    {"uint32", true, WEFT_U32},
    {"uint64", true, WEFT_U64},
    {.name = "complex64"},
    {.name = "complex128"},
    {.name = "bfloat16"},
    {.name = "float8e4m3fn"},
    {.name = "float8e4m3fnuz"},
    {.name = "float8e5m2"},
    {.name = "float8e5m2fnuz"},
    {.name = "uint4"},
    {.name = "int4"},
    {.name = "float4e2m1"},
    {.name = "float8e8m0"},
    {.name = "uint2"},
    {.name = "int2"},
};

bool onnx_element_type(int64_t element, weft_type *type)
{
    if (element < 0 || element >= COUNT_OF(elements) || !elements[element].is_supported)
        return false;
    *type = elements[element].type;
    return true;
}

const char *onnx_element_name(int64_t element)
{
    return elements[element > 0 && element < COUNT_OF(elements) ? element : 0].name;
}

int onnx_element_named(const char *name, size_t length)
{
    for (int i = 1; i < COUNT_OF(elements); i++)
        if (strlen(elements[i].name) == length && memcmp(elements[i].name, name, length) == 0)
            return i;
    return 0;
}

int onnx_element_of(weft_type type)
{
    for (int i = 1; i < COUNT_OF(elements); i++)
        if (elements[i].is_supported && elements[i].type == type)
            return i;
    return 0;
}

const char *onnx_describe_node(weft_context *context, const onnx_node *node)
{
    const char *place = node->line ? weft_format(context, " on line %d", node->line) : "";
    if (*node->name)
        return weft_format(context, "%s node '%s'%s", node->op_type, node->name, place);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            return weft_format(context, "%s node that makes '%s'%s", node->op_type,
                               node->outputs[i]->name, place);
    return weft_format(context, "%s node%s", node->op_type, place);
}

const onnx_attribute *onnx_find_attribute(const onnx_node *node, const char *name)
{
    for (int i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}
