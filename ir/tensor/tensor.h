/* Tensors, their formulas, and graphs, as the interpreter and the scheduler see them. */
#ifndef WEFT_IR_TENSOR_TENSOR_H
#define WEFT_IR_TENSOR_TENSOR_H

#include "ir/expr/expr.h"

#include <weft/graph.h>

struct weft_state_tensor;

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

/* Formulas that run together some number of times: the body of a loop, or an arm of a branch, which
 * runs once or never. Only its exits are read outside it. Which other formulas lie inside follows
 * from what they use and who uses them, and is settled for each graph by scopes.c. */
typedef struct scope {
    const char *name;
    weft_expr *turn;        /* its range is the count; NULL for an arm */
    weft_tensor *condition; /* a bool scalar that is tested before each turn, or NULL */
    pointer_list exits;     /* tensors, in the order in which they end each turn */
    /* Only in a graph's own copy: */
    const struct scope *parent;
    int depth; /* 1 for an outermost one */
} scope;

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
    /* A tensor whose memory this one takes over and changes, or NULL. That is a private copy of the
     * start of an update or a carried value, or the other arm's result. */
    weft_tensor *overwrites;
    const scope *exit_of;      /* or NULL */
    const char *operator_name; /* of the model's node that it came from, for reports; or NULL */
    bool is_batched;           /* it has become a view of what is computed for all turns together */
} formula;

/* Whether its result depends on more than the tensors that it reads. */
static inline bool is_stateful(const formula *definition)
{
    return definition->overwrites || definition->exit_of;
}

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

typedef struct tensor_note {
    const char *key;
    const void *bytes;
    const struct tensor_note *older;
} tensor_note;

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
    uint32_t id;                 /* grows with each tensor and expression that is made */
    weft_tensor *overwritten_by; /* or NULL */
    bool is_condition;           /* of a scope */
    const tensor_note *notes;    /* the latest first */
    quantization meaning;        /* if it has scales */
    /* It widens a constant of narrow integers. Its readers do that themselves, so that only the
     * integers ship. */
    bool widens_constant;
};

/* The tensor that stands for the memory which this one shares with those that overwrite it. */
static inline const weft_tensor *memory_owner(const weft_tensor *tensor)
{
    return tensor->overwritten_by ? tensor->overwritten_by : tensor;
}

/* A tensor that a graph keeps between calls. */
typedef struct state_tensor {
    weft_tensor *before; /* it has no formula, like an input */
    weft_tensor *after;  /* it has one */
    /* The copy of `after` that overwrites `before`. It is not among the graph's formulas: a
     * schedule puts it after all of those. */
    weft_tensor *update;
    const weft_array *initial;
    int64_t offset; /* in the bytes of the state */
} state_tensor;

struct weft_graph {
    weft_context *context;
    pointer_list inputs;  /* weft_tensor */
    pointer_list outputs; /* weft_tensor */
    pointer_list states;  /* state_tensor */
    int64_t state_bytes;
    int size_count;
    weft_expr **sizes;
    /* Every formula that the outputs and the checks need, producers first. A tensor's checks
     * come before its own formula. */
    pointer_list formulas;
    pointer_list requirements;
    /* From a formula to the innermost scope that it lies in. A scope's formulas are neighbours in
     * the list, with its exits last. */
    pointer_map *scopes;
    /* Schedule files name stages, so version 1 files need a model's graph to have the formulas that
     * it had in that version. If it has others, this makes that graph. Otherwise it is NULL. */
    weft_graph *(*as_of_version_1)(void *model);
    void *model;
};

/* A tensor with no formula yet. `shape` is already checked and simplified. */
weft_tensor *make_tensor(weft_context *context, const char *name, weft_type type, int rank,
                         weft_expr *const *shape);
/* weft_constant without the copy. `values` lives as long as the context. */
weft_tensor *make_constant(weft_context *context, const char *name, const weft_array *values);
/* Gives `draft` a home in the arena, and a tensor for each of its values. */
formula *finish_formula(weft_context *context, const formula *draft);
weft_expr *make_state(const reduction *reducing, int index);
/* A formula that copies `source`, not yet finished. */
formula draft_copy(const char *name, weft_tensor *source);
/* Fails unless the axis runs from 0 up to an extent of sizes. */
void check_not_ragged(const char *user, const variable *axis);
bool have_same_form(const weft_tensor *left, const weft_tensor *right);
/* The product of the tensor's extents, simplified. */
weft_expr *tensor_element_count(const weft_tensor *tensor);

/* Appends each expression of the formula: values, elements, condition, bounds and places. */
void formula_exprs(const formula *definition, pointer_list *exprs);
/* Appends each distinct EXPR_READ node of the formula. */
void formula_reads(const formula *definition, pointer_list *reads);

typedef struct dependencies {
    uint32_t first_id; /* tensors older than this are left out */
    pointer_map seen;
    pointer_list formulas;
    pointer_list requirements;
    pointer_list inputs;
} dependencies;

/* Adds what `root` needs, producers first, but goes no further at a tensor in `found->seen`. */
void gather_dependencies(weft_tensor *root, dependencies *found);

/* Whether the tensor is one of the inputs, or a tensor of the state as a call begins. */
bool is_given(const weft_graph *graph, const weft_tensor *tensor);

/* state.c */

/* Fills in graph->states and graph->state_bytes. */
void declare_states(weft_graph *graph, int count, const struct weft_state_tensor *states);
/* Fails unless `state` is NULL, or has the form that weft_state_create gives it. */
weft_status check_state_array(const weft_graph *graph, const weft_array *state);
/* Where a tensor lies in the bytes of a state. */
void *state_address(const state_tensor *kept, const weft_array *state);

/* scopes.c */

/* Fills in graph->scopes, and puts the formulas in an order to match. */
void place_in_scopes(weft_graph *graph);
/* Whether `inner` is `outer` or lies inside it. NULL is the whole graph. */
bool is_within(const scope *inner, const scope *outer);
/* The scope directly inside `outer` on the way to `inner`, or NULL if the two are one. */
const scope *scope_toward(const scope *outer, const scope *inner);

/* batching.c */

/* Turns each reduction of the loop's body that uses its turn, and no carried value, into a view of
 * one that is computed for all turns. */
void batch_turns(const scope *loop);

/* signature.c */

/* Checks the arrays against the graph's signature, and reads off sizes[graph->size_count].
 * `outputs` may be NULL if the inputs settle every size. */
weft_status graph_bind_sizes(const weft_graph *graph, weft_array *const *inputs,
                             weft_array *const *outputs, int64_t *sizes);
/* The value of an expression of constants and the graph's sizes. */
int64_t graph_evaluate_size(const weft_graph *graph, const int64_t *sizes, weft_expr *expr);

#endif
