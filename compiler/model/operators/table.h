/* The operators that a model's nodes can compute. Each is a row of a table, whose converter turns
 * one node into tensors.
 *
 * They borrow the names and attributes of today's ONNX, which most readers know, but they belong to
 * no file format. A reader maps its own operators onto these rows, and may bring rows of its own.
 */
#ifndef WEFT_COMPILER_MODEL_OPERATORS_TABLE_H
#define WEFT_COMPILER_MODEL_OPERATORS_TABLE_H

#include "compiler/model/graph.h"

#include <weft/ops.h>

#define WEFT_DOMAIN "ai.weft"
#define ANY_NUMBER INT32_MAX
#define ANY_ATTRIBUTES "*"
#define INPUT(index) (1U << (index))

typedef struct call call;

typedef enum type_class {
    ANY_TYPE,
    NUMBERS,
    FLOATS,
    INTEGERS,
    BOOLS,
} type_class;

typedef struct model_operator {
    const char *name;
    int least_inputs;
    int most_inputs;
    type_class types; /* of the first input */
    weft_tensor *(*convert)(call *self);
    const char *attributes;   /* their names, with spaces between */
    int more_outputs;         /* past the first */
    unsigned constant_inputs; /* their values decide a shape or an axis */
    unsigned unread_inputs;   /* only their type or shape is used */
    unsigned sequence_inputs; /* these may be sequences of tensors */
    unsigned optional_inputs; /* of an operator that takes any number */
    /* Whether each result is one of the first input's elements, picked by position or by order.
     * Such an operator gives the same result before and after quantisation. */
    bool selects;
    /* The node and a QuantizeLinear after it, in integers alone. It tests first whether these
     * inputs allow that, and if not gives NULL, with no error. */
    weft_tensor *(*quantize)(call *self, weft_quantization to);
    /* For converters that serve several rows. */
    int variant;
    weft_expr *(*unary)(weft_expr *value);
    weft_expr *(*binary)(weft_expr *left, weft_expr *right);
    const char *note; /* for the manual */
} model_operator;

typedef struct operator_table {
    const char *title;
    const char *domain;
    const model_operator *rows; /* ends with a row that has no name */
} operator_table;

/* Variants that no table has, and that a reader may set in its copy of a row. */
enum {
    OVER_TRAILING_AXES = 1,        /* a softmax over `axis` and all the axes after it */
    PARAMETERS_FOR_EACH_GROUP = 1, /* a group normalisation's, in place of each channel */
    FOR_EACH_OF_A_BATCH = 1,       /* a scan of each entry along the first axis */
    ALONG_THE_SECOND_AXIS = 1,     /* a Fourier transform that names no axis */
};

extern const operator_table elementwise_operators, reduction_operators, pool_operators,
    weft_pool_operators, view_operators, constant_operators, layer_operators, resize_operators,
    quantized_operators, ragged_operators, recurrent_operators, scatter_operators,
    control_operators, sequence_operators, rearranging_operators, attention_operators,
    signal_operators;
/* Ends with NULL. */
extern const operator_table *const operator_tables[];

/* NULL if there is none. The usual operators are in the domain "". */
const model_operator *find_operator(const char *domain, const char *name);
/* Whether there is a node, and its row has that name. */
bool is_operator(const model_node *node, const char *name);

#endif
