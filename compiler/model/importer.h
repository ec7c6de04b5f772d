/* The importer's inside. Each operator is a row of a table, whose converter turns one node into
 * tensors. Converters build on after an error, as all users of the interface may. */
#ifndef WEFT_COMPILER_IMPORT_IMPORTER_H
#define WEFT_COMPILER_IMPORT_IMPORTER_H

#include "compiler/model/import.h"
#include "ir/ops/draft.h"

#define NEWEST_OPSET 26
#define WEFT_DOMAIN "ai.weft"
#define ANY_NUMBER INT32_MAX
#define INPUT(index) (1U << (index))

/* The most that decides a value. */
typedef enum dependence {
    ON_NOTHING,
    ON_SIZES,
    ON_DATA,
} dependence;

typedef struct imported_value {
    weft_tensor *tensor;
    dependence depends;
    int use_count;
    const onnx_node *last_reader;
    weft_quantized integers; /* what it is the dequantised form of, once that has been found */
    bool has_no_integers;
} imported_value;

typedef struct importer {
    weft_context *context;
    const onnx_model *model;
    const import_bindings *bindings;
    imported_value *values;
    pointer_list inputs;      /* of the graph */
    int depth;                /* of the search for a quantised operator's inputs */
    int64_t folded_steps;     /* so far, against MOST_FOLDED_STEPS */
    pointer_map entries;      /* small tensor that sizes decide -> an expression for each element */
    pointer_list size_checks; /* that sizes which were computed without their floats are right */
} importer;

typedef struct onnx_operator onnx_operator;

/* A node that is being converted. */
typedef struct call {
    importer *owner;
    weft_context *context;
    const onnx_node *node;
    const onnx_operator *row;
    const char *name;      /* for the first output */
    weft_tensor **inputs;  /* NULL for one that is left out, up to the operator's last */
    weft_tensor **outputs; /* a converter returns the first, and puts the others here */
} call;

typedef enum type_class {
    ANY_TYPE,
    NUMBERS,
    FLOATS,
    INTEGERS,
    BOOLS,
} type_class;

struct onnx_operator {
    const char *name;
    int since; /* the oldest opset with the meaning that is implemented */
    int least_inputs;
    int most_inputs;
    type_class types; /* of the first input */
    weft_tensor *(*convert)(call *self);
    const char *attributes;   /* their names, with spaces between */
    int more_outputs;         /* past the first */
    unsigned constant_inputs; /* their values decide a shape or an axis */
    unsigned unread_inputs;   /* only their type or shape is used */
    /* Whether each result is one of the first input's elements, picked by position or by order.
     * Such an operator gives the same result before and after quantisation. */
    bool selects;
    /* The node and a QuantizeLinear after it, in integers alone. NULL if these inputs rule that
     * out. */
    weft_tensor *(*quantize)(call *self, weft_quantization to);
    /* For converters that serve several rows. */
    int variant;
    weft_expr *(*unary)(weft_expr *value);
    weft_expr *(*binary)(weft_expr *left, weft_expr *right);
    const char *note; /* for the manual */
    int until;        /* of a row in old_operators: the first opset that it is not for */
};

typedef struct operator_table {
    const char *title;
    const char *domain;
    const onnx_operator *rows; /* ends with a row that has no name */
} operator_table;

extern const operator_table elementwise_operators, reduction_operators, pool_operators,
    weft_pool_operators, view_operators, constant_operators, network_operators, quantized_operators,
    ragged_operators;
/* Ends with NULL. */
extern const operator_table *const operator_tables[];

/* quantized.c */

/* Carries the scales of a node that was converted toward the graph's inputs and outputs. */
void note_quantization(const call *self);

/* operators.c */

/* The operator as the newest opset has it, and as the node's opset has it. NULL if weft lacks it.
 */
const onnx_operator *find_newest_operator(const onnx_node *node);
const onnx_operator *find_operator(const onnx_node *node);
/* Checks the numbers of inputs and outputs, the first input's type, and the attributes' names. */
bool check_call(const call *self);

/* call.c */

/* A call of `node` on the tensors of its inputs, which the caller may still replace. */
call begin_call(importer *owner, const onnx_node *node, const char *name);
imported_value *imported(const importer *owner, const onnx_value *value);
/* Each records an error, and gives NULL. */
#define MALFORMED(self, ...) (weft_fail((self)->context, WEFT_BAD_FILE, __VA_ARGS__), NULL)
#define UNSUPPORTED(self, ...) (weft_fail((self)->context, WEFT_UNSUPPORTED, __VA_ARGS__), NULL)
bool call_failed(const call *self);
/* "<name>.<part>" */
const char *part_name(const call *self, const char *part);
/* The name of an output, or NULL if the node does not ask for it. */
const char *output_name(const call *self, int index);

typedef struct integer_list {
    bool is_given;
    int count;
    const int64_t *items;
} integer_list;

bool has_attribute(const call *self, const char *name);
bool expect_attribute(const call *self, const char *name);
int64_t integer_attribute(const call *self, const char *name, int64_t otherwise);
bool flag_attribute(const call *self, const char *name, bool otherwise);
double real_attribute(const call *self, const char *name, double otherwise);
integer_list integers_attribute(const call *self, const char *name);
/* The position of the attribute's text among `choices`, which have spaces between them. */
int choice_attribute(const call *self, const char *name, const char *choices, int otherwise);
weft_type type_attribute(const call *self, const char *name, weft_type otherwise);
/* The position of `word` among `words`, which have spaces between them, or -1. */
int find_word(const char *words, const char *word);

/* The values of an input. An error unless they are known now; NULL too if it is left out. */
const weft_array *constant_input(const call *self, int index);
/* The same, where it is no error that they are not known. */
const weft_array *known_input(const call *self, int index);
/* A list that older opsets give as the attribute `name`, and newer ones as an input. */
integer_list integers_argument(const call *self, const char *name, int index);
/* The same as indices, which may use run-time sizes. `items` is NULL if it is not given. */
weft_exprs indices_argument(const call *self, const char *name, int index);
/* An axis from 0 up to `rank`. 0 after an error. */
int checked_axis(const call *self, int64_t axis, int rank);
int axis_attribute(const call *self, int64_t otherwise);
weft_axis_set checked_axes(const call *self, integer_list axes, int rank);
/* Axes `first` to the last of the first input. */
weft_axis_set axes_from(const call *self, int first);
/* A view of a vector that broadcasts along `axis` of `model`. One element broadcasts as it is. */
weft_tensor *along_axis(const call *self, weft_tensor *vector, const weft_tensor *model, int axis);
/* The value of a tensor of one element. */
weft_expr *only_element(const call *self, weft_tensor *tensor);
weft_tensor *copy_tensor(const char *name, weft_tensor *tensor);

/* fold.c */

/* The largest tensor that is computed at compile time, and the most steps that a model gets beyond
 * a few for each of its weights. Whatever is past them is left to run time. */
#define MOST_FOLDED_BYTES ((int64_t)256 << 20)
#define MOST_FOLDED_STEPS ((int64_t)1 << 26)

/* Turns a tensor into a constant, in place, if it depends on nothing and is within the limits. */
void fold_tensor(importer *owner, weft_tensor *tensor);
/* The same for whatever `roots` need, but not where a few values would become many. */
void fold_constants(importer *owner, int count, weft_tensor *const *roots);
/* The number of elements, or -1 if a run-time size decides it. */
int64_t fixed_count(const weft_tensor *tensor);

/* sizes.c */

/* A tensor of these elements, each made of constants and sizes. */
weft_tensor *tensor_of_entries(importer *owner, const char *name, weft_exprs shape,
                               weft_expr **entries);
/* For a tensor that sizes decide: the same from its entries, if it is small enough to list. */
weft_tensor *settle_entries(importer *owner, weft_tensor *tensor);
/* An element of a constant or of a listed tensor; otherwise NULL. */
weft_expr *entry_at(const importer *owner, const weft_tensor *tensor, int64_t position);
weft_expr *entry_as_index(importer *owner, weft_expr *entry);
/* The product of `dividend` over that of `divisor`, with common factors cancelled. */
weft_expr *quotient_of_products(weft_context *context, weft_exprs dividend, weft_exprs divisor);

/* float_sizes.c */

/* The index that equals an integer entry with floats inside, or NULL if none is known. */
weft_expr *index_without_floats(importer *owner, weft_expr *entry);

/* old_opsets.c */

extern const onnx_operator old_operators[];

/* unrolled.c */

/* If this Add ends a sum of every slice of one tensor, the reduction that it is. Otherwise NULL. */
weft_tensor *rolled_sum(const call *self);

/* elementwise.c */

weft_tensor *quantize_clamp(call *self, weft_quantization to);

/* network.c */

weft_conv_options conv_attributes(const call *self);

/* quantized.c */

/* The node's input as integers, if that is what it stands for. Otherwise `tensor` is NULL. */
weft_quantized quantized_input(const call *self, int index);
/* The node's input, quantised with no float on the way; or NULL, which is no error. */
weft_tensor *input_in_integers(const call *self, int index, const char *name, weft_quantization to);
/* Whether inputs `first` and `first + 1` are one known scale and zero point. */
bool known_quantization(const call *self, int first, weft_quantization *found);
/* `value` in steps of `to`, as QuantizeLinear gives it. */
weft_expr *quantized_constant(weft_context *context, double value, weft_quantization to);
/* For an operator of one element: a table of its result for each 8-bit input. */
weft_tensor *quantize_by_table(call *self, weft_quantization to);

/* quantized_layers.c */

weft_tensor *quantize_conv(call *self, weft_quantization to);
weft_tensor *quantize_product(call *self, weft_quantization to);
weft_tensor *convert_integer_layer(call *self);
weft_tensor *convert_quantized_layer(call *self);
enum {
    CONVOLUTION,
    MATRIX_PRODUCT
};

/* pools.c */

/* The window that the attributes describe. Without `kernel_shape` its kernel is zero. */
weft_window window_attributes(const call *self);

#endif
