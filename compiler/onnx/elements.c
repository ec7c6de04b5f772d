/* ONNX's element types, by number and by name. */
#include "compiler/onnx/onnx.h"

#include <string.h>

/* In the order of ONNX's numbers, and spelt as in its text syntax. */
static const model_element elements[] = {
    {.name = NULL},
    {"float", true, .type = WEFT_F32},
    {"uint8", true, .type = WEFT_U8},
    {"int8", true, .type = WEFT_I8},
    {"uint16", true, .type = WEFT_U16},
    {"int16", true, .type = WEFT_I16},
    {"int32", true, .type = WEFT_I32},
    {"int64", true, .type = WEFT_I64},
    {.name = "string"},
    {"bool", true, .type = WEFT_BOOL},
    {"float16", true, .type = WEFT_F16},
    {"double", true, .type = WEFT_F64},
    {"uint32", true, .type = WEFT_U32},
    {"uint64", true, .type = WEFT_U64},
    {.name = "complex64"},
    {.name = "complex128"},
    {.name = "bfloat16"},
    {.name = "float8e4m3fn"},
    {.name = "float8e4m3fnuz"},
    {.name = "float8e5m2"},
    {.name = "float8e5m2fnuz"},
    {"uint4", .type = WEFT_U8, .is_nibble = true},
    {"int4", .type = WEFT_I8, .is_nibble = true},
    {.name = "float4e2m1"},
    {.name = "float8e8m0"},
    {.name = "uint2"},
    {.name = "int2"},
};

model_element onnx_element(int64_t number)
{
    return number >= 0 && number < COUNT_OF(elements) ? elements[number]
                                                      : (model_element){.name = "unknown"};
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
