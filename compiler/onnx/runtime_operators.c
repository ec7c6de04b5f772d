/* The operators that ONNX Runtime's quantisers and its optimiser write, in the domain
 * com.microsoft. Each is spelled out in ONNX's own nodes. A QLinear operator becomes the float one
 * between DequantizeLinear and QuantizeLinear, and so gets the same integer kernel as that does. */
#include "compiler/onnx/draft.h"
#include "compiler/onnx/spelling.h"

#include <string.h>

/* From the integers at input `first`, and the scale and the zero point after them. */
static value dequantized(spelling *self, int first)
{
    return add_part(
        self, "DequantizeLinear", weft_format(self->context, "input%d", first),
        INPUTS(node_input(self, first), node_input(self, first + 1), node_input(self, first + 2)));
}

/* By the scale at input `first`, and the zero point after it. Without one, the result has the type
 * of input `like`. */
static void quantize(spelling *self, value reals, int first, int like)
{
    value zero_point = node_input(self, first + 1);
    if (!zero_point) {
        value zero = add_part(self, "Constant", "zero", INPUTS(NULL));
        set_integer(self, "value_int", 0);
        zero_point = add_part(self, "CastLike", "zero_point", INPUTS(zero, node_input(self, like)));
    }
    add_part(self, "QuantizeLinear", "quantized",
             INPUTS(reals, node_input(self, first), zero_point));
}

/* `sums` plus input `index`, if the node has that. */
static value plus_input(spelling *self, value sums, int index)
{
    return node_input(self, index)
               ? add_part(self, "Add", "biased", INPUTS(sums, node_input(self, index)))
               : sums;
}

static void spell_same(spelling *self)
{
    add_part(self, self->plain, "same",
             INPUTS(node_input(self, 0), node_input(self, 1), node_input(self, 2)));
    copy_attributes(self, "");
}

static void spell_unary(spelling *self)
{
    value reals = add_part(self, self->plain, "reals", INPUTS(dequantized(self, 0)));
    copy_attributes(self, "");
    quantize(self, reals, 3, 0);
}

static void spell_softmax(spelling *self)
{
    value reals = add_part(self, self->plain, "reals", INPUTS(dequantized(self, 0)));
    set_integer(self, "axis", integer_or(self, "axis", -1));
    last_part(self)->row = onnx_old_form(self->context, last_part(self)->row,
                                         integer_or(self, "opset", ONNX_NEWEST_OPSET));
    quantize(self, reals, 3, 0);
}

/* Moves the channels from the last axis to the second, or back, if the node has them last. */
static value move_channels(spelling *self, value data, bool to_front)
{
    const model_attribute *kernel = find_attribute(self->node, "kernel_shape");
    int spatial = kernel && kernel->count <= WEFT_MAX_SPATIAL ? kernel->count : 2;
    if (!integer_or(self, "channels_last", 0))
        return data;
    int64_t order[WEFT_MAX_SPATIAL + 2] = {0};
    for (int axis = 1; axis <= spatial + 1; axis++)
        order[axis] = 1 + (to_front ? axis - 1 + spatial : axis) % (spatial + 1);
    data = add_part(self, "Transpose", to_front ? "planes" : "pixels", INPUTS(data));
    set_integers(self, "perm", spatial + 2, order);
    return data;
}

static void spell_pool(spelling *self)
{
    value planes = move_channels(self, dequantized(self, 0), true);
    value pooled = add_part(self, self->plain, "reals", INPUTS(planes));
    copy_attributes(self, "channels_last");
    quantize(self, move_channels(self, pooled, false), 3, 0);
}

static void spell_binary(spelling *self)
{
    value left = dequantized(self, 0), right = dequantized(self, 3);
    quantize(self, add_part(self, self->plain, "reals", INPUTS(left, right)), 6, 0);
}

static void spell_where(spelling *self)
{
    value if_true = dequantized(self, 1), if_false = dequantized(self, 4);
    quantize(self,
             add_part(self, self->plain, "reals", INPUTS(node_input(self, 0), if_true, if_false)),
             7, 1);
}

static void spell_concat(spelling *self)
{
    int count = self->node->input_count / 3;
    value *pieces = ARENA_NEW(self->context, value, count + 1);
    for (int i = 0; i < count; i++)
        pieces[i] = dequantized(self, 2 + 3 * i);
    value reals = add_part(self, self->plain, "reals", count, pieces);
    copy_attributes(self, "");
    quantize(self, reals, 0, 2);
}

/* The bias is in steps of the sums, so `alpha` scales it too. Without a scale for the result, that
 * stays in floats. */
static void spell_quantized_gemm(spelling *self)
{
    value left = dequantized(self, 0), right = dequantized(self, 3), bias = NULL;
    set_integer(self, "axis", !integer_or(self, "transB", 0));
    if (node_input(self, 6)) {
        value step =
            add_part(self, "Mul", "step", INPUTS(node_input(self, 1), node_input(self, 4)));
        value steps = add_part(self, "CastLike", "steps", INPUTS(node_input(self, 6), step));
        bias = add_part(self, "Mul", "bias", INPUTS(steps, step));
    }
    value reals = add_part(self, self->plain, "reals", INPUTS(left, right, bias));
    copy_attributes(self, "");
    copy_attribute(self, "alpha", "beta");
    if (node_input(self, 7))
        quantize(self, reals, 7, 0);
}

/* `left` has the integers, their scale and their zero point. The right factor is input 1, and its
 * scale, its zero point and the bias are the inputs listed. */
static void scale_integer_product(spelling *self, const value *left, int scale, int zero_point,
                                  int bias)
{
    value sums =
        add_part(self, "MatMulInteger", "sums",
                 INPUTS(left[0], node_input(self, 1), left[2], node_input(self, zero_point)));
    value step = add_part(self, "Mul", "step", INPUTS(left[1], node_input(self, scale)));
    value steps = add_part(self, "CastLike", "steps", INPUTS(sums, step));
    plus_input(self, add_part(self, "Mul", "product", INPUTS(steps, step)), bias);
}

static void spell_integer_product(spelling *self)
{
    scale_integer_product(
        self, (value[]){node_input(self, 0), node_input(self, 2), node_input(self, 4)}, 3, 5, 6);
}

static void spell_dynamic_product(spelling *self)
{
    value *results = ARENA_NEW(self->context, value, 3);
    results[0] = add_part(self, "DynamicQuantizeLinear", "bytes", INPUTS(node_input(self, 0)));
    results[1] = new_value(self, "scale");
    results[2] = new_value(self, "zero_point");
    last_part(self)->outputs = results;
    last_part(self)->output_count = 3;
    scale_integer_product(self, results, 2, 3, 4);
}

static void spell_blocked_product(spelling *self)
{
    value weights = add_part(
        self, "Identity", "weights",
        INPUTS(node_input(self, 1), node_input(self, 2), node_input(self, 3), node_input(self, 4)));
    last_part(self)->row = &onnx_blocked_weights;
    copy_attributes(self, "");
    plus_input(self, add_part(self, self->plain, "product", INPUTS(node_input(self, 0), weights)),
               5);
}

static void spell_blocked_gather(spelling *self)
{
    const int64_t usual_block = 128;
    if (!node_input(self, 0) || !array_holds_nibbles(node_input(self, 0)->initializer))
        self->refusal = "GatherBlockQuantized needs an initializer of int4 or uint4";
    value table = add_part(self, "DequantizeLinear", "table",
                           INPUTS(node_input(self, 0), node_input(self, 2), node_input(self, 3)));
    set_integer(self, "axis", integer_or(self, "quantize_axis", 1));
    set_integer(self, "block_size", integer_or(self, "block_size", usual_block));
    add_part(self, self->plain, "rows", INPUTS(table, node_input(self, 1)));
    copy_attribute(self, "gather_axis", "axis");
}

/* From [directions, inputs, gates] to LSTM's order. There is a scale for each direction, or for
 * each direction and gate; then all of a gate's inputs are one block. */
static value recurrent_weights(spelling *self, int index, int first_parameter)
{
    value parameters[] = {node_input(self, first_parameter), node_input(self, first_parameter + 1)};
    const weft_array *scales = parameters[0] ? parameters[0]->initializer : NULL;
    bool is_by_gate = scales && weft_array_rank(scales) == 2;
    value integers = add_part(self, "Transpose", "integers", INPUTS(node_input(self, index)));
    set_integers(self, "perm", 3, (int64_t[]){0, 2, 1});
    for (int i = 0; is_by_gate && i < COUNT_OF(parameters); i++) {
        parameters[i] = add_part(self, "Unsqueeze", "parameter", INPUTS(parameters[i]));
        set_integers(self, "axes", 1, (int64_t[]){2});
    }
    value weights = add_part(self, "DequantizeLinear", "weights",
                             INPUTS(integers, parameters[0], parameters[1]));
    set_integer(self, "axis", is_by_gate ? 2 : 0);
    set_integer(self, "block_size", is_by_gate ? INT32_MAX : 0);
    return weights;
}

static void spell_lstm(spelling *self)
{
    value weights = recurrent_weights(self, 1, 8), recurrences = recurrent_weights(self, 2, 10);
    add_part(self, self->plain, "states",
             INPUTS(node_input(self, 0), weights, recurrences, node_input(self, 3),
                    node_input(self, 4), node_input(self, 5), node_input(self, 6),
                    node_input(self, 7)));
    copy_attributes(self, "");
}

static void add_activation(spelling *self, value sums)
{
    const model_attribute *name = find_attribute(self->node, "activation");
    if (!name)
        return;
    if (name->kind != ATTRIBUTE_STRING) {
        self->refusal = "the attribute 'activation' must be a string";
        return;
    }
    add_part(self, name->strings[0], "activated", INPUTS(sums));
    if (!last_part(self)->row)
        self->refusal = weft_format(self->context, "weft has no activation %s", name->strings[0]);
    const model_attribute *list = find_attribute(self->node, "activation_params");
    const char *names[][2] = {{"alpha", "beta"}, {"min", "max"}};
    for (int i = 0; list && list->reals && i < list->count && i < 2; i++)
        set_attribute(
            self, names[strcmp(name->strings[0], "Clip") == 0][i],
            (model_attribute){.kind = ATTRIBUTE_REAL, .count = 1, .reals = list->reals + i});
    copy_attribute(self, "activation_alpha", "alpha");
    copy_attribute(self, "activation_beta", "beta");
    copy_attribute(self, "activation_gamma", "gamma");
}

static void spell_fused(spelling *self)
{
    value sums = add_part(self, self->plain, "sums",
                          INPUTS(node_input(self, 0), node_input(self, 1), node_input(self, 2)));
    copy_attributes(
        self, "activation activation_params activation_alpha activation_beta activation_gamma");
    add_activation(self, plus_input(self, sums, 3));
}

static void spell_gelu(spelling *self)
{
    add_part(self, self->plain, "activated", INPUTS(plus_input(self, node_input(self, 0), 1)));
}

static void spell_fast_gelu(spelling *self)
{
    spell_gelu(self);
    set_string(self, "approximate", "tanh");
}

static void spell_quick_gelu(spelling *self)
{
    add_part(self, self->plain, "activated", INPUTS(node_input(self, 0)));
    copy_real_or(self, "alpha", 1.702F);
}

/* The rank is not known yet, so an equation has to say which axes are swapped. */
static value swapped_if(spelling *self, const char *flag, value matrices)
{
    if (!integer_or(self, flag, 0))
        return matrices;
    matrices = add_part(self, "Einsum", flag, INPUTS(matrices));
    set_string(self, "equation", "...ij->...ji");
    return matrices;
}

static void spell_fused_product(spelling *self)
{
    if (integer_or(self, "transBatchA", 0) || integer_or(self, "transBatchB", 0))
        self->refusal = "weft does not take FusedMatMul's transBatchA or transBatchB";
    value left = swapped_if(self, "transA", node_input(self, 0));
    value right = swapped_if(self, "transB", node_input(self, 1));
    value product = add_part(self, self->plain, "product", INPUTS(left, right));
    if (!find_attribute(self->node, "alpha"))
        return;
    value alpha = add_part(self, "Constant", "alpha", INPUTS(NULL));
    copy_attribute(self, "alpha", "value_float");
    value factor = add_part(self, "CastLike", "factor", INPUTS(alpha, product));
    add_part(self, "Mul", "scaled", INPUTS(product, factor));
}

/* The inputs are the two terms, the scale, a shift unless it is the RMS form, and a bias for the
 * sum. That sum is the fourth output. */
static void spell_skip_norm(spelling *self)
{
    const int sum_output = 3;
    bool has_shift = strcmp(self->plain, "LayerNormalization") == 0;
    value sum = plus_input(self, plus_input(self, node_input(self, 0), 1), has_shift ? 4 : 3);
    if (!node_input(self, 1) || self->output_count > sum_output + 1) {
        self->refusal = "it needs two terms to add, and has at most four outputs";
        return;
    }
    if (self->output_count > sum_output) {
        sum = last_part(self)->outputs[0] = self->node->outputs[sum_output];
        self->output_count = sum_output;
        while (self->output_count > 1 && !self->node->outputs[self->output_count - 1])
            self->output_count--;
    }
    add_part(self, self->plain, "normalized",
             INPUTS(sum, node_input(self, 2), has_shift ? node_input(self, 3) : NULL));
    copy_real_or(self, "epsilon", 1e-12F);
}

typedef struct runtime_operator {
    const char *name;
    const char *plain;
    int least_inputs;
    int most_inputs;
    void (*spell)(spelling *self);
} runtime_operator;

/* ONNX Runtime puts this one in ONNX's own domain. */
#define SIMPLIFIED_NORM "SimplifiedLayerNormalization"

static const runtime_operator runtime_operators[] = {
    {"BiasGelu", "Gelu", 2, 2, spell_gelu},
    {"DequantizeLinear", "DequantizeLinear", 2, 3, spell_same},
    {"DynamicQuantizeLSTM", "LSTM", 12, 12, spell_lstm},
    {"DynamicQuantizeMatMul", "MatMul", 3, 5, spell_dynamic_product},
    {"FastGelu", "Gelu", 1, 2, spell_fast_gelu},
    {"FusedConv", "Conv", 2, 4, spell_fused},
    {"FusedGemm", "Gemm", 2, 3, spell_fused},
    {"FusedMatMul", "MatMul", 2, 2, spell_fused_product},
    {"GatherBlockQuantized", "Gather", 3, 4, spell_blocked_gather},
    {"Gelu", "Gelu", 1, 1, spell_gelu},
    {"MatMulIntegerToFloat", "MatMul", 4, 7, spell_integer_product},
    {"MatMulNBits", "MatMul", 3, 6, spell_blocked_product},
    {"QGemm", "Gemm", 5, 9, spell_quantized_gemm},
    {"QLinearAdd", "Add", 7, 8, spell_binary},
    {"QLinearAveragePool", "AveragePool", 4, 5, spell_pool},
    {"QLinearConcat", "Concat", 5, ANY_NUMBER, spell_concat},
    {"QLinearGlobalAveragePool", "GlobalAveragePool", 4, 5, spell_pool},
    {"QLinearLeakyRelu", "LeakyRelu", 4, 5, spell_unary},
    {"QLinearMul", "Mul", 7, 8, spell_binary},
    {"QLinearSigmoid", "Sigmoid", 4, 5, spell_unary},
    {"QLinearSoftmax", "Softmax", 4, 5, spell_softmax},
    {"QLinearWhere", "Where", 8, 9, spell_where},
    {"QuantizeLinear", "QuantizeLinear", 2, 3, spell_same},
    {"QuickGelu", "Swish", 1, 1, spell_quick_gelu},
    {SIMPLIFIED_NORM, "RMSNormalization", 2, 2, spell_same},
    {"SkipLayerNormalization", "LayerNormalization", 3, 5, spell_skip_norm},
    {"SkipSimplifiedLayerNormalization", "RMSNormalization", 3, 4, spell_skip_norm},
};

static const runtime_operator *find_runtime_operator(const model_node *node)
{
    const char *domain = strcmp(node->op_type, SIMPLIFIED_NORM) == 0 ? "" : ONNX_RUNTIME_DOMAIN;
    for (int i = 0; i < COUNT_OF(runtime_operators) && strcmp(node->domain, domain) == 0; i++)
        if (strcmp(runtime_operators[i].name, node->op_type) == 0)
            return &runtime_operators[i];
    return NULL;
}

pointer_list onnx_spell_out(weft_context *context, const model_node *node, pointer_list *values)
{
    const runtime_operator *known = find_runtime_operator(node);
    if (!known)
        return (pointer_list){0};
    spelling self = {context, node, known->plain, values, .output_count = node->output_count};
    if (node->input_count < known->least_inputs || node->input_count > known->most_inputs ||
        node->output_count == 0)
        self.refusal =
            weft_format(context, "%s has the wrong number of inputs or outputs", known->name);
    else
        known->spell(&self);
    if (self.refusal) {
        self.parts = (pointer_list){0};
        list_append(context, &self.parts, arena_copy(context, node, sizeof *node));
        last_part(&self)->refusal = self.refusal;
        return self.parts;
    }
    last_part(&self)->outputs = node->outputs;
    last_part(&self)->output_count = self.output_count;
    return self.parts;
}
