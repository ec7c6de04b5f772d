/* A model as its file has it: tensors go by name, nodes are in any order, and functions are still
 * called. Each reader fills a draft, and onnx_resolve makes the model of it. */
#ifndef WEFT_COMPILER_ONNX_DRAFT_H
#define WEFT_COMPILER_ONNX_DRAFT_H

#include "compiler/model/stored.h"
#include "compiler/onnx/onnx.h"

/* The limits of docs/command-line.md. They bound what a file can put in the arena. */
#define ONNX_MAX_NODES 200000
#define ONNX_MAX_ITEMS 2000000
#define ONNX_MAX_ATTRIBUTES 256
#define ONNX_MAX_NESTING 32

typedef struct draft_value {
    const char *name;
    model_type type;
    const weft_array *values; /* of an initializer */
} draft_value;

typedef struct draft_attribute {
    model_attribute value;
    const char *reference; /* in a function, the caller's attribute that gives the value; or NULL */
    const struct draft_graph *graph; /* or NULL */
} draft_attribute;

typedef struct draft_node {
    const char *name;
    const char *op_type;
    const char *domain;
    const char *overload;
    int line;
    pointer_list inputs; /* names, "" where one is left out */
    pointer_list outputs;
    pointer_list attributes; /* draft_attribute */
    const struct draft_graph *callee;
} draft_node;

typedef struct draft_opset {
    const char *domain;
    int64_t version;
} draft_opset;

/* The main graph, a function or a subgraph. */
typedef struct draft_graph {
    const char *name;
    const char *domain;
    const char *overload;
    pointer_list opsets; /* draft_opset */
    pointer_list inputs; /* draft_value */
    pointer_list outputs;
    pointer_list initializers;
    pointer_list defaults; /* draft_attribute */
    pointer_list nodes;    /* draft_node */
} draft_graph;

/* Every name in a draft is interned. */
typedef struct draft_model {
    weft_context *context;
    const char *folder;
    int64_t node_count;
    int64_t item_count;
    int64_t external_bytes;
    struct wire_pool *pool; /* of a binary file, with the number of subgraphs around the reader */
    int depth;
    draft_graph graph;
    pointer_list functions; /* draft_graph */
} draft_model;

/* Count towards the limits. They give false, with an error, past a limit or after any error. */
bool draft_count_node(draft_model *draft);
bool draft_count_items(draft_model *draft, size_t count);

/* Counts and interns a name or a string. Gives "" after an error. */
const char *draft_text(draft_model *draft, const char *text);
/* The same for a domain, where "ai.onnx" is "". */
const char *draft_domain(draft_model *draft, const char *text);
/* A dimension of that size or name. Exporters write an unknown one as -1, "" or "?". */
model_dim draft_dim(draft_model *draft, int64_t size, const char *name);
/* Appends the attribute, unless the list is full or has one of that name. */
void draft_add_attribute(draft_model *draft, pointer_list *list, draft_attribute *attribute);

/* Resolves names, expands calls of the model's own functions, and sorts the nodes. */
model_file *onnx_resolve(draft_model *draft, const char *file_name);

/* The newest opset whose changes weft knows. */
#define ONNX_NEWEST_OPSET 26

#define ONNX_RUNTIME_DOMAIN "com.microsoft"

/* The nodes that stand for one of ONNX Runtime's own operators, with their rows set; none for any
 * other node. The values between them are appended to `values`. */
pointer_list onnx_spell_out(weft_context *context, const model_node *node, pointer_list *values);
/* The matrix that the inputs of a MatMulNBits stand for, which are passed from its second on. */
extern const struct model_operator onnx_blocked_weights;

/* Sets the node's row from its operator and opset, or else its refusal, unless it has one. */
void onnx_choose_operator(weft_context *context, model_node *node);
/* `row` with the meaning that it had in `opset` of ONNX's own domain. */
const struct model_operator *onnx_old_form(weft_context *context, const struct model_operator *row,
                                           int64_t opset);

#endif
