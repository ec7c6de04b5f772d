/* An ONNX model in the context's arena, as the importer sees it: names are resolved to values,
 * nodes are sorted, and tensors are decoded. The binary and the text reader both end here. */
#ifndef WEFT_COMPILER_ONNX_MODEL_H
#define WEFT_COMPILER_ONNX_MODEL_H

#include "ir/support/context.h"

#define ONNX_UNKNOWN (-1)
/* The largest files. No protocol buffer is larger than the first. */
#define ONNX_MAX_BINARY_BYTES ((size_t)INT32_MAX)
#define ONNX_MAX_TEXT_BYTES ((size_t)256 << 20)

typedef struct onnx_dim {
    int64_t size;     /* or ONNX_UNKNOWN */
    const char *name; /* interned; NULL if it has a size, or no name */
} onnx_dim;

/* What the file declares of a value. Only an input's can be trusted. */
typedef struct onnx_type {
    int element; /* ONNX's number for it, or 0 if there is none or the value is no tensor */
    int rank;    /* at most WEFT_MAX_RANK, or ONNX_UNKNOWN */
    const onnx_dim *dims;
} onnx_type;

/* A graph input, an initializer or a node's output. */
typedef struct onnx_value {
    const char *name;
    int index; /* below the model's value_count, for tables */
    onnx_type declared;
    const weft_array *initializer;    /* or NULL */
    const struct onnx_node *producer; /* or NULL */
    bool is_listed_as_input;
} onnx_value;

typedef enum onnx_attribute_kind {
    ONNX_INTEGER,
    ONNX_REAL,
    ONNX_STRING,
    ONNX_TENSOR,
    ONNX_INTEGERS,
    ONNX_REALS,
    ONNX_STRINGS,
    ONNX_OTHER, /* graphs, types, sparse tensors and lists of tensors, whose contents are dropped */
} onnx_attribute_kind;

/* A single value is a list of one. Text files leave the kind to the literal, so integers fill
 * `reals` too (alpha = 1), and an empty list is ONNX_INTEGERS unless it is annotated. */
typedef struct onnx_attribute {
    const char *name; /* no two of a node's are the same */
    onnx_attribute_kind kind;
    int count;
    const int64_t *integers;
    const float *reals;
    const char *const *strings;
    const weft_array *tensor;
} onnx_attribute;

typedef struct onnx_node {
    const char *name; /* may be empty */
    const char *op_type;
    const char *domain; /* "" for ONNX's own, however the file spells it */
    int64_t opset;      /* the imported version of that domain, or 0 if it is not imported */
    int line;           /* in a text file; otherwise 0 */
    /* An optional input or output that is left out is NULL, or lies past the count. The last one
     * of each list is not NULL. */
    int input_count;
    const onnx_value **inputs;
    int output_count;
    const onnx_value **outputs;
    int attribute_count;
    const onnx_attribute *attributes;
} onnx_node;

typedef struct onnx_model {
    weft_context *context;
    const char *file_name;
    int value_count;
    onnx_value **values;
    int input_count; /* without those that have an initializer */
    const onnx_value **inputs;
    int output_count; /* an output may be any value, and may be repeated */
    const onnx_value **outputs;
    int node_count; /* producers first, and otherwise in the file's order */
    const onnx_node **nodes;
} onnx_model;

/* Each reader gives NULL on an error, whose message names the file. External data is looked for in
 * `folder`, and refused if that is NULL. */
onnx_model *onnx_read_binary(weft_context *context, const void *bytes, size_t length,
                             const char *file_name, const char *folder);
onnx_model *onnx_read_text(weft_context *context, const char *text, size_t length,
                           const char *file_name, const char *folder);

/* "MaxPool node 'pool1'", or "MaxPool node that makes 'y'", then " on line 7" for a text file. */
const char *onnx_describe_node(weft_context *context, const onnx_node *node);
/* NULL if the node has none of that name. */
const onnx_attribute *onnx_find_attribute(const onnx_node *node, const char *name);

/* Whether weft has ONNX's element type number `element`, and if so which it is. */
bool onnx_element_type(int64_t element, weft_type *type);
/* ONNX's name for it, such as "bfloat16", or "undefined". */
const char *onnx_element_name(int64_t element);
/* ONNX's number for one of its names, or for one of weft's types; 0 if there is none. */
int onnx_element_named(const char *name, size_t length);
int onnx_element_of(weft_type type);

#endif
