/* Finding the integer form of what a model writes as floats between a DequantizeLinear and a
 * QuantizeLinear. integers.c explains how. */
#ifndef WEFT_COMPILER_MODEL_INTEGERS_H
#define WEFT_COMPILER_MODEL_INTEGERS_H

#include "compiler/model/call.h"

/* The node's input as integers, if that is what it stands for. Otherwise `tensor` is NULL. */
weft_quantized quantized_input(const call *self, int index);
/* The node's input, quantised with no float on the way; or NULL, which is no error. */
weft_tensor *input_in_integers(const call *self, int index, const char *name, weft_quantization to);
/* Whether inputs `first` and `first + 1` are one known scale and zero point. */
bool known_quantization(const call *self, int first, weft_quantization *found);
/* `value` in steps of `to`, as QuantizeLinear gives it. */
weft_expr *quantized_constant(weft_context *context, double value, weft_quantization to);
/* Steps, which are floats, as the integers of `type`. `zero_point` may be NULL. */
weft_expr *rounded_steps(weft_expr *steps, weft_expr *zero_point, weft_type type);
/* For an operator of one element: a table of its result for each 8-bit input. */
weft_tensor *quantize_by_table(call *self, weft_quantization to);
/* Carries the scales of a node that was converted toward the graph's inputs and outputs. */
void note_quantization(const call *self);

/* narrow_weights.c */

/* Keeps `wide` from being folded, if it is made from `integers` and those are weights of a byte
 * each. Returns `wide`. */
weft_tensor *widened_at_run_time(const call *self, weft_tensor *wide, const weft_tensor *integers);
/* The same integers. If they are weights that fit in 4 bits, they are read from bytes that hold two
 * neighbours along `axis`. */
weft_tensor *packed_in_pairs(const call *self, weft_tensor *integers, int axis);
/* Field number `index` of a byte, whose lowest `bits` are field 0, as an int32. */
weft_expr *bit_field(weft_expr *byte, weft_expr *index, int bits, bool is_signed);

/* operators/reductions.c */

weft_tensor *mean_in_integers(const call *self, weft_axis_set axes, bool keep_axes,
                              weft_quantization to);

/* operators/integer_layers.c */

weft_tensor *quantize_conv(call *self, weft_quantization to);
weft_tensor *quantize_product(call *self, weft_quantization to);
/* An Add of a MatMul and a constant, as one product with a bias. */
weft_tensor *quantize_dense_layer(call *self, weft_quantization to);
weft_tensor *convert_integer_layer(call *self);
weft_tensor *convert_quantized_layer(call *self);
enum {
    CONVOLUTION,
    MATRIX_PRODUCT
};

#endif
