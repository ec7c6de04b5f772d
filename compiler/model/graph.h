/* A model as every file format's reader leaves it: a graph of nodes that read and make values.
 * It lives in the context's arena. It has no shapes but those that the file declares, and no
 * formulas: the importer makes those, once the sizes are bound. */
#ifndef WEFT_COMPILER_MODEL_GRAPH_H
#define WEFT_COMPILER_MODEL_GRAPH_H

#include "ir/support/context.h"

#define MODEL_UNKNOWN (-1)
/* Stands for the element type of a value that is a list of tensors. */
#define MODEL_SEQUENCE "sequence"

typedef struct model_dim {
    int64_t size;     /* or MODEL_UNKNOWN */
    const char *name; /* interned; NULL if it has a size, or no name */
} model_dim;

/* An element type that a file names. weft may lack it, which is an error only where it is used. */
typedef struct model_element {
    const char *name; /* the file format's own; NULL if the file gives none */
    bool is_supported;
    weft_type type;
    bool is_nibble; /* it has 4 bits; then constants can have it, and hold each in a `type` */
} model_element;

/* What the file declares of a value. Only an input's can be trusted. */
typedef struct model_type {
    model_element element;
    int rank; /* at most WEFT_MAX_RANK, or MODEL_UNKNOWN */
    const model_dim *dims;
} model_type;

/* A graph's input, a constant or a node's output. */
typedef struct model_value {
    const char *name; /* interned */
    int index;        /* below the file's value_count, for tables */
    model_type declared;
    const weft_array *initializer;      /* a constant's elements, or NULL */
    const struct model_node *producer;  /* or NULL */
    const struct quantization *meaning; /* of its integers, if the file gives one; or NULL */
    bool is_listed_as_input;            /* so that a user may replace its initializer */
    bool is_subgraph_input;
} model_value;

typedef enum attribute_kind {
    ATTRIBUTE_INTEGER,
    ATTRIBUTE_REAL,
    ATTRIBUTE_STRING,
    ATTRIBUTE_TENSOR,
    ATTRIBUTE_INTEGERS,
    ATTRIBUTE_REALS,
    ATTRIBUTE_STRINGS,
    ATTRIBUTE_GRAPH,
    ATTRIBUTE_OTHER, /* its contents are dropped, since no operator takes them */
} attribute_kind;

/* A single value is a list of one. Integers fill `reals` too, since alpha = 1 may mean either. */
typedef struct model_attribute {
    const char *name; /* no two of a node's are the same */
    attribute_kind kind;
    int count;
    const int64_t *integers;
    const float *reals;
    const char *const *strings;
    const weft_array *tensor;
    const struct model_graph *graph;
    model_element element; /* of an integer that stands for an element type */
} model_attribute;

typedef struct model_node {
    /* The reader sets one of these: what the node computes, or why weft cannot take it. */
    const struct model_operator *row;
    const char *refusal;

    /* An optional input or output that is left out is NULL, or lies past the count. The last one
     * of each list is not NULL. */
    int input_count;
    const model_value **inputs;
    /* The values that its subgraphs read from outside. They follow the inputs in that list. */
    int captured_count;
    int output_count;
    const model_value **outputs;
    int attribute_count;
    const model_attribute *attributes;

    /* The node as the file has it, for the reader and for messages. No result depends on these. */
    const char *name; /* may be empty */
    const char *op_type;
    const char *domain;
    int64_t version; /* of the operator; 0 if the file gives none */
    int line;        /* in a text file; otherwise 0 */
} model_node;

/* What a model keeps from one call to the next. */
typedef struct model_state {
    const model_value *before;  /* as a call begins; it has no producer and no initializer */
    const model_value *initial; /* `before` in the first call; it depends on no input */
    const model_value *after;   /* `before` in the next call */
} model_state;

typedef struct model_graph {
    int input_count; /* without those that have an initializer */
    const model_value **inputs;
    int output_count; /* an output may be any value, and may be repeated */
    const model_value **outputs;
    int node_count; /* producers first, and otherwise in the file's order */
    const model_node **nodes;
    int state_count;
    const model_state *states;
} model_graph;

/* Values belong to the file and not to a graph, so one table by `index` serves all its graphs. */
typedef struct model_file {
    weft_context *context;
    const char *file_name;
    int value_count;
    model_value **values;
    model_graph graph;
} model_file;

/* The row that weft_register_operator has made for that operator, or NULL. */
const struct model_operator *find_registered_operator(weft_context *context, const char *domain,
                                                      const char *name);

/* Puts producers before their readers, or fails with the nodes of a cycle. */
void sort_nodes(weft_context *context, model_graph *graph);

/* NULL if the node leaves it out. */
static inline const model_value *given_input(const model_node *node, int index)
{
    return index < node->input_count ? node->inputs[index] : NULL;
}

/* The node's inputs and captured values together. */
static inline int operand_count(const model_node *node)
{
    return node->input_count + node->captured_count;
}

/* "MaxPool node 'pool1'", or "MaxPool node that makes 'y'", then " on line 7" for a text file. */
const char *describe_node(weft_context *context, const model_node *node);
/* "float32[batch,?,3]" */
const char *describe_type(weft_context *context, const model_type *type);
/* NULL if the node has none of that name. */
const model_attribute *find_attribute(const model_node *node, const char *name);

#endif
