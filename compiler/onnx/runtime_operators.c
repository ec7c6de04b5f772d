/* The operators that ONNX Runtime's quantisers and its optimiser write, in the domain
 * com.microsoft. Each is spelled out in ONNX's own nodes. A QLinear operator becomes the float one
 * between DequantizeLinear and QuantizeLinear, and so gets the same integer kernel as that does. */
#include "compiler/model/call.h"
#include "compiler/onnx/draft.h"

#include <string.h>

typedef const model_value *value;

/* A node that is being spelled out. */
typedef struct spelling {
    weft_context *context;
    const model_node *node;
    const char *plain; /* the operator of ONNX that it is a form of */
    pointer_list *values;
    pointer_list parts;
    const char *refusal;
} spelling;

#define INPUTS(...) (int)(sizeof((value[]){__VA_ARGS__}) / sizeof(value)), ((value[]){__VA_ARGS__})

static value input(const spelling *self, int index)
{
    return index < self->node->input_count ? self->node->inputs[index] : NULL;
}

static model_value *new_value(spelling *self, const char *role)
{
    const model_value *result = self->node->outputs[self->node->output_count - 1];
    model_value made = {
        intern_text(self->context, weft_format(self->context, "%s.%s", result->name, role)),
        self->values->count, .declared.rank = MODEL_UNKNOWN};
    list_append(self->context, self->values, arena_copy(self->context, &made, sizeof made));
    return self->values->items[made.index];
}

static model_node *last_part(const spelling *self)
{
    return self->parts.items[self->parts.count - 1];
}

/* Adds a node with no attributes, which messages call by the name of the whole. Gives its result.
 */
static value add(spelling *self, const char *name, const char *role, int count, const value *inputs)
{
    model_node part = *self->node;
    while (count > 0 && !inputs[count - 1])
        count--;
    part.row = find_operator("", name);
    part.input_count = count;
    part.inputs = ARENA_NEW(self->context, value, count + 1);
    memcpy(part.inputs, inputs, count * sizeof(value));
    part.output_count = 1;
    part.outputs = ARENA_NEW(self->context, value, 1);
    part.outputs[0] = new_value(self, role);
    part.attribute_count = 0;
    list_append(self->context, &self->parts, arena_copy(self->context, &part, sizeof part));
    return part.outputs[0];
}

/* The functions down to `copy_attributes` give an attribute to the node that was added last. */
static void set_attribute(spelling *self, const char *name, model_attribute attribute)
{
    model_node *part = last_part(self);
    model_attribute *all = ARENA_NEW(self->context, model_attribute, part->attribute_count + 1);
    for (int i = 0; i < part->attribute_count; i++)
        all[i] = part->attributes[i];
    attribute.name = intern_text(self->context, name);
    all[part->attribute_count++] = attribute;
    part->attributes = all;
}

static void set_integers(spelling *self, const char *name, int count, const int64_t *items)
{
    set_attribute(
        self, name,
        (model_attribute){.kind = ATTRIBUTE_INTEGERS,
                          .count = count,
                          .integers = arena_copy(self->context, items, count * sizeof *items)});
}

static void set_integer(spelling *self, const char *name, int64_t number)
{
    set_attribute(self, name,
                  (model_attribute){.kind = ATTRIBUTE_INTEGER,
                                    .count = 1,
                                    .integers = arena_copy(self->context, &number, sizeof number)});
}

static void copy_attribute(spelling *self, const char *name, const char *new_name)
{
    const model_attribute *found = find_attribute(self->node, name);
    if (found)
        set_attribute(self, new_name, *found);
}

/* All but those in `except`, which has spaces between them. */
static void copy_attributes(spelling *self, const char *except)
{
    for (int i = 0; i < self->node->attribute_count; i++)
        if (find_word(except, self->node->attributes[i].name) < 0)
            set_attribute(self, self->node->attributes[i].name, self->node->attributes[i]);
}

static int64_t integer_or(spelling *self, const char *name, int64_t otherwise)
{
    const model_attribute *found = find_attribute(self->node, name);
    if (found && found->kind != ATTRIBUTE_INTEGER)
        self->refusal = weft_format(self->context, "the attribute '%s' must be an integer", name);
    return found && found->kind == ATTRIBUTE_INTEGER ? found->integers[0] : otherwise;
}

/* From the integers at input `first`, and the scale and the zero point after them. */
static value dequantized(spelling *self, int first)
{
    return add(self, "DequantizeLinear", weft_format(self->context, "input%d", first),
               INPUTS(input(self, first), input(self, first + 1), input(self, first + 2)));
}

/* By the scale at input `first`, and the zero point after it. Without one, the result has the type
 * of input `like`. */
static void quantize(spelling *self, value reals, int first, int like)
{
    value zero_point = input(self, first + 1);
    if (!zero_point) {
        value zero = add(self, "Constant", "zero", INPUTS(NULL));
        set_integer(self, "value_int", 0);
        zero_point = add(self, "CastLike", "zero_point", INPUTS(zero, input(self, like)));
    }
    add(self, "QuantizeLinear", "quantized", INPUTS(reals, input(self, first), zero_point));
}

static void spell_same(spelling *self)
{
    add(self, self->plain, "same", INPUTS(input(self, 0), input(self, 1), input(self, 2)));
    copy_attributes(self, "");
}

static void spell_unary(spelling *self)
{
    value reals = add(self, self->plain, "reals", INPUTS(dequantized(self, 0)));
    copy_attributes(self, "");
    quantize(self, reals, 3, 0);
}

static void spell_softmax(spelling *self)
{
    value reals = add(self, self->plain, "reals", INPUTS(dequantized(self, 0)));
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
    data = add(self, "Transpose", to_front ? "planes" : "pixels", INPUTS(data));
    set_integers(self, "perm", spatial + 2, order);
    return data;
}

static void spell_pool(spelling *self)
{
    value planes = move_channels(self, dequantized(self, 0), true);
    value pooled = add(self, self->plain, "reals", INPUTS(planes));
    copy_attributes(self, "channels_last");
    quantize(self, move_channels(self, pooled, false), 3, 0);
}

static void spell_binary(spelling *self)
{
    value left = dequantized(self, 0), right = dequantized(self, 3);
    quantize(self, add(self, self->plain, "reals", INPUTS(left, right)), 6, 0);
}

static void spell_where(spelling *self)
{
    value if_true = dequantized(self, 1), if_false = dequantized(self, 4);
    quantize(self, add(self, self->plain, "reals", INPUTS(input(self, 0), if_true, if_false)), 7,
             1);
}

static void spell_concat(spelling *self)
{
    int count = self->node->input_count / 3;
    value *pieces = ARENA_NEW(self->context, value, count + 1);
    for (int i = 0; i < count; i++)
        pieces[i] = dequantized(self, 2 + 3 * i);
    value reals = add(self, self->plain, "reals", count, pieces);
    copy_attributes(self, "");
    quantize(self, reals, 0, 2);
}

/* The bias is in steps of the sums, so `alpha` scales it too. Without a scale for the result, that
 * stays in floats. */
static void spell_quantized_gemm(spelling *self)
{
    value left = dequantized(self, 0), right = dequantized(self, 3), bias = NULL;
    set_integer(self, "axis", !integer_or(self, "transB", 0));
    if (input(self, 6)) {
        value step = add(self, "Mul", "step", INPUTS(input(self, 1), input(self, 4)));
        value steps = add(self, "CastLike", "steps", INPUTS(input(self, 6), step));
        bias = add(self, "Mul", "bias", INPUTS(steps, step));
    }
    value reals = add(self, self->plain, "reals", INPUTS(left, right, bias));
    copy_attributes(self, "");
    copy_attribute(self, "alpha", "beta");
    if (input(self, 7))
        quantize(self, reals, 7, 0);
}

/* `left` has the integers, their scale and their zero point. The right factor is input 1, and its
 * scale, its zero point and the bias are the inputs listed. */
static void scale_integer_product(spelling *self, const value *left, int scale, int zero_point,
                                  int bias)
{
    value sums = add(self, "MatMulInteger", "sums",
                     INPUTS(left[0], input(self, 1), left[2], input(self, zero_point)));
    value step = add(self, "Mul", "step", INPUTS(left[1], input(self, scale)));
    value steps = add(self, "CastLike", "steps", INPUTS(sums, step));
    value product = add(self, "Mul", "product", INPUTS(steps, step));
    if (input(self, bias))
        add(self, "Add", "biased", INPUTS(product, input(self, bias)));
}

static void spell_integer_product(spelling *self)
{
    scale_integer_product(self, (value[]){input(self, 0), input(self, 2), input(self, 4)}, 3, 5, 6);
}

static void spell_dynamic_product(spelling *self)
{
    value *results = ARENA_NEW(self->context, value, 3);
    results[0] = add(self, "DynamicQuantizeLinear", "bytes", INPUTS(input(self, 0)));
    results[1] = new_value(self, "scale");
    results[2] = new_value(self, "zero_point");
    last_part(self)->outputs = results;
    last_part(self)->output_count = 3;
    scale_integer_product(self, results, 2, 3, 4);
}

static void spell_blocked_product(spelling *self)
{
    value weights = add(self, "Identity", "weights",
                        INPUTS(input(self, 1), input(self, 2), input(self, 3), input(self, 4)));
    last_part(self)->row = &onnx_blocked_weights;
    copy_attributes(self, "");
    value product = add(self, self->plain, "product", INPUTS(input(self, 0), weights));
    if (input(self, 5))
        add(self, "Add", "biased", INPUTS(product, input(self, 5)));
}

static void spell_blocked_gather(spelling *self)
{
    const int64_t usual_block = 128;
    if (!input(self, 0) || !array_holds_nibbles(input(self, 0)->initializer))
        self->refusal = "GatherBlockQuantized needs an initializer of int4 or uint4";
    value table = add(self, "DequantizeLinear", "table",
                      INPUTS(input(self, 0), input(self, 2), input(self, 3)));
    set_integer(self, "axis", integer_or(self, "quantize_axis", 1));
    set_integer(self, "block_size", integer_or(self, "block_size", usual_block));
    add(self, self->plain, "rows", INPUTS(table, input(self, 1)));
    copy_attribute(self, "gather_axis", "axis");
}

/* From [directions, inputs, gates] to LSTM's order. There is a scale for each direction, or for
 * each direction and gate; then all of a gate's inputs are one block. */
static value recurrent_weights(spelling *self, int index, int first_parameter)
{
    value parameters[] = {input(self, first_parameter), input(self, first_parameter + 1)};
    const weft_array *scales = parameters[0] ? parameters[0]->initializer : NULL;
    bool is_by_gate = scales && weft_array_rank(scales) == 2;
    value integers = add(self, "Transpose", "integers", INPUTS(input(self, index)));
    set_integers(self, "perm", 3, (int64_t[]){0, 2, 1});
    for (int i = 0; is_by_gate && i < COUNT_OF(parameters); i++) {
        parameters[i] = add(self, "Unsqueeze", "parameter", INPUTS(parameters[i]));
        set_integers(self, "axes", 1, (int64_t[]){2});
    }
    value weights =
        add(self, "DequantizeLinear", "weights", INPUTS(integers, parameters[0], parameters[1]));
    set_integer(self, "axis", is_by_gate ? 2 : 0);
    set_integer(self, "block_size", is_by_gate ? INT32_MAX : 0);
    return weights;
}

static void spell_lstm(spelling *self)
{
    value weights = recurrent_weights(self, 1, 8), recurrences = recurrent_weights(self, 2, 10);
    add(self, self->plain, "states",
        INPUTS(input(self, 0), weights, recurrences, input(self, 3), input(self, 4), input(self, 5),
               input(self, 6), input(self, 7)));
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
    add(self, name->strings[0], "activated", INPUTS(sums));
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
    value sums =
        add(self, self->plain, "sums", INPUTS(input(self, 0), input(self, 1), input(self, 2)));
    copy_attributes(
        self, "activation activation_params activation_alpha activation_beta activation_gamma");
    if (input(self, 3))
        sums = add(self, "Add", "added", INPUTS(sums, input(self, 3)));
    add_activation(self, sums);
}

typedef struct runtime_operator {
    const char *name;
    const char *plain;
    int least_inputs;
    int most_inputs;
    void (*spell)(spelling *self);
} runtime_operator;

static const runtime_operator runtime_operators[] = {
    {"DequantizeLinear", "DequantizeLinear", 2, 3, spell_same},
    {"DynamicQuantizeLSTM", "LSTM", 12, 12, spell_lstm},
    {"DynamicQuantizeMatMul", "MatMul", 3, 5, spell_dynamic_product},
    {"FusedConv", "Conv", 2, 4, spell_fused},
    {"FusedGemm", "Gemm", 2, 3, spell_fused},
    {"GatherBlockQuantized", "Gather", 3, 4, spell_blocked_gather},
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
};

static const runtime_operator *find_runtime_operator(const model_node *node)
{
    for (int i = 0; i < COUNT_OF(runtime_operators); i++)
        if (strcmp(runtime_operators[i].name, node->op_type) == 0)
            return find_operator("", runtime_operators[i].plain) ? &runtime_operators[i] : NULL;
    return NULL;
}

pointer_list onnx_spell_out(weft_context *context, const model_node *node, pointer_list *values)
{
    const runtime_operator *known =
        strcmp(node->domain, ONNX_RUNTIME_DOMAIN) == 0 ? find_runtime_operator(node) : NULL;
    if (!known)
        return (pointer_list){0};
    spelling self = {context, node, known->plain, values, .refusal = NULL};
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
    }
    last_part(&self)->outputs = node->outputs;
    last_part(&self)->output_count = node->output_count;
    return self.parts;
}
