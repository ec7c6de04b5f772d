/* TFLite's operators as rows for the importer. They differ from the usual rows in their layouts,
 * their fused activations and their rounding, and call the same operators of ir/ops. */
#ifndef WEFT_COMPILER_TFLITE_OPERATORS_H
#define WEFT_COMPILER_TFLITE_OPERATORS_H

#include "compiler/model/call.h"
#include "ir/tensor/tensor.h"

#include <weft/exact.h>

#define TFLITE_MOST_OPTIONS 8

/* That ADD_N and CUMSUM give to the integers that they add. */
#define SUM_FRACTION_BITS 19

typedef struct tflite_operator {
    /* `attributes` names the first fields of the operator's options, in the schema's order. */
    model_operator row;
    /* Takes the place of `row.convert` where the data is quantised. NULL if that is refused. */
    weft_tensor *(*exact)(call *self);
    int data_input;          /* the input whose type decides that */
    unsigned changed_inputs; /* variable tensors, whose new values are further outputs */
} tflite_operator;

/* A row whose converter also serves quantised data. */
#define VIEW(name, least, most, converter, ...)                                                    \
    {{name, least, most, ANY_TYPE, converter, __VA_ARGS__}, .exact = (converter)}

/* Each ends with a row that has no name. */
extern const tflite_operator tflite_layers[], tflite_elementwise[], tflite_views[],
    tflite_lookups[], tflite_reductions[], tflite_resizes[], tflite_lstm[];

/* operators.c */

/* NULL if weft lacks it. */
const tflite_operator *find_tflite_operator(const char *name);
/* Gives the node its row, or the reason why it is refused. */
void choose_tflite_row(weft_context *context, model_node *node);
const char *refusal_of_element(weft_context *context, const model_value *value);
/* The bytes of the integer that the option of that name holds, or 0 if it holds a float. */
int tflite_option_size(const char *name);

/* Whether the value's integers stand for reals. */
bool is_quantized_value(const model_value *value);
/* An input with its one scale and zero point. An error unless it has them. */
weft_quantized scaled_input(const call *self, int index);
/* The same of the first output. */
weft_quantization output_quantization(const call *self);
/* An input less its zero point, as int32 with that many more fraction bits. It must be int8. */
weft_quantized widened_input(const call *self, int index, int fraction_bits);
/* A sum of inputs that have SUM_FRACTION_BITS, as the output. */
weft_tensor *rescaled_total(const call *self, weft_tensor *total);
weft_type output_type(const call *self);
/* The shape that the file declares for an output. */
weft_exprs declared_shape(const call *self, int index);
/* The extent of an axis that the tensor has. Every shape in a TFLite model is fixed. */
int64_t extent_of(const weft_tensor *tensor, int axis);
bool expect_axes(const call *self, int index, int rank);
/* The elements of a constant input of any rank. There must be `count`, unless that is -1. */
integer_list constant_integers(const call *self, int index, int count);

/* The numbers of the option "activation". */
typedef enum fused_activation {
    NO_ACTIVATION,
    RELU,
    RELU_N1_TO_1,
    RELU6,
    FUSED_TANH,
} fused_activation;

/* `tensor` clamped between two reals, or itself if that changes nothing. */
weft_tensor *clamped(const call *self, weft_tensor *tensor, double low, double high);
weft_tensor *with_activation(const call *self, weft_tensor *tensor, int64_t kind);
/* With the one in the node's options. */
weft_tensor *activated(const call *self, weft_tensor *tensor);

/* elementwise.c */

weft_expr *square_of(weft_expr *value);

/* layers.c */

/* The weights at `index`, less their zero point, with their scales along `axis`. */
weft_quantized_weights scaled_weights_at(const call *self, int index, int axis);

#endif
