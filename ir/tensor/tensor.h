/* Tensors, their formulas, and graphs, as the interpreter and the scheduler see them. */
#ifndef WEFT_IR_TENSOR_H
#define WEFT_IR_TENSOR_H

#include "ir/expr/expr.h"

#include <weft/graph.h>

/* A reducer applied to particular types, axes and elements. */
typedef struct reduction {
    const char *name;
    int state_count;
    weft_expr *identity[WEFT_MAX_TUPLE];
    weft_expr *left[WEFT_MAX_TUPLE]; /* the variables that `merged` is written in */
    weft_expr *right[WEFT_MAX_TUPLE];
    weft_expr *merged[WEFT_MAX_TUPLE];

    bool is_scan; /* then axes[0] is one of the output axes */
    int axis_count;
    weft_expr *axes[WEFT_MAX_RANK];
    weft_expr *condition;
    weft_expr *element[WEFT_MAX_TUPLE]; /* already lifted to a state */
} reduction;

/* tensors[k][axes] = values[k], where EXPR_STATE nodes stand for the result of `reduction`. */
typedef struct formula {
    const char *name;
    int rank;
    weft_expr *axes[WEFT_MAX_RANK];
    const reduction *reduction; /* or NULL */
    int value_count;
    weft_expr *values[WEFT_MAX_TUPLE];
    weft_tensor *tensors[WEFT_MAX_TUPLE];
    /* Of a ragged formula, and otherwise NULL: it is tensors[k][places] = values[k], with a place
     * for each axis of the tensors. The range of one of its `axes` may use those before it. */
    weft_expr **places;
} formula;

/* A condition from weft_require. */
typedef struct requirement {
    const char *message;
    weft_expr *condition;
    /* If the condition reads tensors, the bool scalar that holds it; otherwise NULL. */
    weft_tensor *outcome;
} requirement;

typedef struct alternative {
    const char *name;
    weft_tensor *tensor;
} alternative;

/* What the stored integers of one of a graph's inputs or outputs stand for. */
typedef struct quantization {
    const weft_array *scales;
    const weft_array *zero_points; /* NULL for zeros */
    int axis;                      /* that they run along, or -1 if there is one of each */
} quantization;

/* An input has neither `values` nor `formula`. */
struct weft_tensor {
    weft_context *context;
    const char *name;
    weft_type type;
    int rank;
    weft_expr **shape;
    const weft_array *values;
    const formula *formula;
    pointer_list requirements;
    pointer_list alternatives;
    const struct operation *operation; /* or NULL */
    quantization meaning;              /* if it has scales */
};

struct weft_graph {
    weft_context *context;
    pointer_list inputs;  /* weft_tensor */
    pointer_list outputs; /* weft_tensor */
    int size_count;
    weft_expr **sizes;
    /* Every formula that the outputs and the checks need, producers first. A tensor's checks
     * come before its own formula. */
    pointer_list formulas;
    pointer_list requirements;
};

/* A tensor with no formula yet. `shape` is already checked and simplified. */
weft_tensor *make_tensor(weft_context *context, const char *name, weft_type type, int rank,
                         weft_expr *const *shape);
/* weft_constant without the copy. `values` lives as long as the context. */
weft_tensor *make_constant(weft_context *context, const char *name, const weft_array *values);
/* Gives `draft` a home in the arena, and a tensor for each of its values. */
formula *finish_formula(weft_context *context, const formula *draft);
weft_expr *make_state(const reduction *reducing, int index);
/* The product of the tensor's extents, simplified. */
weft_expr *tensor_element_count(const weft_tensor *tensor);

/* Appends each expression of the formula: values, elements, condition, bounds and places. */
void formula_exprs(const formula *definition, pointer_list *exprs);
/* Appends each distinct EXPR_READ node of the formula. */
void formula_reads(const formula *definition, pointer_list *reads);

typedef struct dependencies {
    pointer_map seen;
    pointer_list formulas;
    pointer_list requirements;
    pointer_list inputs;
} dependencies;

/* Adds what `root` needs, producers first, but goes no further at a tensor in `found->seen`. */
void gather_dependencies(weft_tensor *root, dependencies *found);

/* Checks the arrays against the graph's signature, and reads off sizes[graph->size_count].
 * `outputs` may be NULL if the inputs settle every size. */
weft_status graph_bind_sizes(const weft_graph *graph, weft_array *const *inputs,
                             weft_array *const *outputs, int64_t *sizes);
/* The value of an expression of constants and the graph's sizes. */
int64_t graph_evaluate_size(const weft_graph *graph, const int64_t *sizes, weft_expr *expr);

#endif
