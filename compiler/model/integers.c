/* QuantizeLinear and DequantizeLinear, and the integer form of what lies between them.
 *
 * Every node is first converted as the floats that it is written in. A QuantizeLinear then looks
 * back for a way to get its result from integers alone. If there is one, nothing reads the floats,
 * and they drop out of the graph. If there is none, they stay. */
#include "compiler/model/importer.h"
#include "ir/support/number.h"
#include "ir/tensor/tensor.h"

#include <inttypes.h>
#include <math.h>

/* The most nodes between a DequantizeLinear and a QuantizeLinear that are looked through. */
static const int DEEPEST_SEARCH = 32;

static bool is_quantized_type(weft_type type)
{
    return weft_type_is_integer(type) && weft_type_size(type) <= 2;
}

bool known_quantization(const call *self, int first, weft_quantization *found)
{
    const weft_array *scale = known_input(self, first), *zero = known_input(self, first + 1);
    if (!scale || weft_array_count(scale) != 1 ||
        (self->inputs[first + 1] && (!zero || weft_array_count(zero) != 1)))
        return false;
    found->scale = weft_array_get_real(scale, 0);
    found->zero_point = zero ? weft_array_get_integer(zero, 0) : 0;
    return is_quantized_type(found->type) && found->scale > 0 && isfinite(found->scale);
}

weft_expr *quantized_constant(weft_context *context, double value, weft_quantization to)
{
    return weft_real(context, to.type, nearbyint(value / to.scale) + (double)to.zero_point);
}

static weft_tensor *convert_dequantize(call *self);

static weft_expr *at_least(weft_expr *const *elements, const void *zero_point)
{
    return weft_max(elements[0], weft_like(elements[0], (double)*(const int64_t *)zero_point));
}

/* Sets `integers` for the node's outputs, if they are exactly those of some integers. */
static void find_integers(importer *owner, const onnx_node *node)
{
    if (!node->outputs[0])
        return;
    call self = begin_call(owner, node, node->outputs[0]->name);
    weft_quantization given = {.type = weft_tensor_type(self.inputs[0])};
    weft_quantized found = {0};
    if (self.row->convert == convert_dequantize && known_quantization(&self, 1, &given))
        found = (weft_quantized){self.inputs[0], given.scale, given.zero_point};
    else if (self.row->selects || self.row->unary == weft_relu)
        found = quantized_input(&self, 0);
    self.inputs[0] = self.outputs[0] = found.tensor;
    if (found.tensor && self.row->selects)
        self.outputs[0] = self.row->convert(&self);
    else if (found.tensor && self.row->unary)
        self.outputs[0] = weft_elementwise(self.name, 1, self.inputs, at_least, &found.zero_point);
    for (int k = 0; k < node->output_count; k++) {
        imported_value *output = node->outputs[k] ? imported(owner, node->outputs[k]) : NULL;
        found.tensor = self.outputs[k];
        if (output && weft_type_is_float(weft_tensor_type(output->tensor)))
            output->integers = found;
    }
}

weft_quantized quantized_input(const call *self, int index)
{
    const onnx_value *value = self->node->inputs[index];
    imported_value *known = imported(self->owner, value);
    if (!known->integers.tensor && !known->has_no_integers && value->producer &&
        self->owner->depth < DEEPEST_SEARCH) {
        self->owner->depth++;
        find_integers(self->owner, value->producer);
        self->owner->depth--;
        known->has_no_integers = !known->integers.tensor;
    }
    return known->integers;
}

static weft_tensor *node_in_integers(importer *owner, const onnx_node *node, const char *name,
                                     weft_quantization to)
{
    call self = begin_call(owner, node, name);
    if (self.row->quantize)
        return self.row->quantize(&self, to);
    if (!self.row->selects || node->output_count > 1)
        return NULL;
    self.inputs[0] = input_in_integers(&self, 0, NULL, to);
    return self.inputs[0] ? self.row->convert(&self) : NULL;
}

weft_tensor *input_in_integers(const call *self, int index, const char *name, weft_quantization to)
{
    const onnx_value *value = self->node->inputs[index];
    if (call_failed(self))
        return NULL;
    name = name ? name : value->name;
    weft_quantized exact = quantized_input(self, index);
    weft_tensor *result = NULL;
    /* A node with other readers would be computed once more for each. */
    bool is_private = value->producer && imported(self->owner, value)->use_count == 1;
    if (exact.tensor) {
        result = weft_requantize(name, exact, to);
    } else if (is_private && self->owner->depth < DEEPEST_SEARCH) {
        self->owner->depth++;
        result = node_in_integers(self->owner, value->producer, name, to);
        self->owner->depth--;
    }
    /* The floats were accepted, so an error here only means that integers cannot do it. */
    if (call_failed(self)) {
        weft_clear_error(self->context);
        return NULL;
    }
    return result;
}

/* Steps, which are floats, become the integers of `type`. */
static weft_expr *rounded_steps(weft_expr *steps, weft_expr *zero_point, weft_type type)
{
    steps = weft_round(widen_half(steps));
    if (steps && zero_point && !is_known_as(zero_point, 0))
        steps = weft_add(steps, weft_cast(weft_expr_type(steps), zero_point));
    return weft_cast(type, steps);
}

static weft_expr *quantize_entry(weft_expr *const *elements, const void *data)
{
    const weft_quantization *to = data;
    weft_expr *value = widen_half(elements[0]);
    return rounded_steps(weft_div(value, weft_like(value, to->scale)),
                         weft_integer(weft_expr_context(value), to->type, to->zero_point),
                         to->type);
}

static weft_expr *look_up(weft_expr *const *elements, const void *table)
{
    weft_expr *entry = weft_cast(WEFT_INDEX, elements[0]);
    return WEFT_AT((weft_tensor *)table,
                   weft_add_int(entry, -integer_lowest(weft_expr_type(elements[0]))));
}

weft_tensor *quantize_by_table(call *self, weft_quantization to)
{
    weft_quantized input = quantized_input(self, 0);
    weft_type type = weft_tensor_type(input.tensor);
    if (!input.tensor || weft_type_size(type) != 1)
        return NULL;
    weft_expr *entry = weft_axis("i0", weft_index(self->context, UINT8_MAX + 1));
    weft_expr *steps = weft_add_int(entry, integer_lowest(type) - input.zero_point);
    weft_expr *real = weft_cast(weft_tensor_type(self->inputs[0]), steps);
    self->inputs[0] = weft_compute(part_name(self, "arguments"), WEFT_EXPRS(entry),
                                   weft_mul(real, weft_like(real, input.scale)));
    weft_tensor *results = self->row->convert(self);
    weft_tensor *table =
        weft_elementwise(part_name(self, "table"), 1, &results, quantize_entry, &to);
    fold_tensor(self->owner, table);
    return table ? weft_elementwise(self->name, 1, &input.tensor, look_up, table) : NULL;
}

static weft_tensor *spread_blocks(const call *self, weft_tensor *parameter, int64_t block)
{
    weft_tensor *input = self->inputs[0];
    int axis = axis_attribute(self, 1);
    draft result;
    if (!draft_begin(&result, part_name(self, "parameter"), parameter))
        return NULL;
    const char *message = weft_format(self->context, "%s does not fit %s in blocks of %" PRId64,
                                      tensor_label(parameter), tensor_label(input), block);
    if (weft_rank(parameter) != weft_rank(input) || block < 1 || block > WEFT_MAX_ELEMENTS)
        return MALFORMED(self, "%s", message);
    expr_list indices = copy_exprs(draft_axes(&result, weft_shape(input)));
    for (int i = 0; i < indices.count; i++) {
        weft_expr *length = weft_index(self->context, i == axis ? block : 1);
        draft_assume(&result,
                     weft_equal(weft_dim(parameter, i), weft_ceil_div(weft_dim(input, i), length)),
                     message);
        indices.items[i] = weft_simplify(weft_floor_div(indices.items[i], length));
    }
    return draft_finish(&result, weft_at(parameter, exprs_of(&indices)));
}

/* `function` gets an element, its scale, and its zero point or NULL. */
static weft_tensor *with_parameters(const call *self,
                                    weft_expr *(*function)(weft_expr *const *elements,
                                                           const void *data))
{
    weft_tensor *operands[] = {self->inputs[0], self->inputs[1], self->inputs[2]};
    int64_t block = integer_attribute(self, "block_size", 0);
    if (!weft_type_is_float(weft_tensor_type(operands[1])))
        return UNSUPPORTED(self, "its scale %s must hold floats", tensor_label(operands[1]));
    for (int i = 1; i < COUNT_OF(operands) && operands[i]; i++) {
        if (fixed_count(operands[i]) == 1)
            operands[i] = along_axis(self, operands[i], operands[0], 0);
        else if (block == 0)
            operands[i] = along_axis(self, operands[i], operands[0], axis_attribute(self, 1));
        else
            operands[i] = spread_blocks(self, operands[i], block);
    }
    return weft_elementwise(self->name, COUNT_OF(operands), operands, function, self);
}

static weft_type quantized_type(const call *self)
{
    weft_type given = self->inputs[2] ? weft_tensor_type(self->inputs[2]) : WEFT_U8;
    weft_type type = type_attribute(self, "output_dtype", given);
    if (!weft_type_is_integer(type) || (self->inputs[2] && type != given))
        weft_fail(self->context, WEFT_BAD_FILE,
                  "its zero point and 'output_dtype' must be of one integer type");
    return type;
}

static weft_expr *quantize(weft_expr *const *elements, const void *data)
{
    weft_type precision = type_attribute(data, "precision", weft_expr_type(elements[1]));
    weft_expr *steps =
        weft_div(weft_cast(precision, elements[0]), weft_cast(precision, elements[1]));
    return rounded_steps(steps, elements[2], quantized_type(data));
}

static weft_tensor *convert_quantize(call *self)
{
    weft_tensor *from_floats = with_parameters(self, quantize);
    weft_quantization to = {.type = quantized_type(self)};
    weft_tensor *from_integers = from_floats && known_quantization(self, 1, &to)
                                     ? input_in_integers(self, 0, self->name, to)
                                     : NULL;
    return from_integers ? from_integers : from_floats;
}

static weft_expr *dequantize(weft_expr *const *elements, const void *data)
{
    weft_expr *steps = elements[0], *scale = widen_half(elements[1]);
    if (elements[2] && !is_known_as(elements[2], 0))
        steps = weft_sub(weft_cast(WEFT_I32, steps), weft_cast(WEFT_I32, elements[2]));
    weft_expr *value = weft_mul(weft_cast(weft_expr_type(scale), steps), scale);
    return weft_cast(type_attribute(data, "output_dtype", weft_expr_type(elements[1])), value);
}

static weft_tensor *convert_dequantize(call *self)
{
    if (self->inputs[2] && weft_tensor_type(self->inputs[2]) != weft_tensor_type(self->inputs[0]))
        return MALFORMED(self, "its zero point %s must have the type of %s",
                         tensor_label(self->inputs[2]), tensor_label(self->inputs[0]));
    if (!weft_type_is_float(type_attribute(self, "output_dtype", WEFT_F32)))
        return MALFORMED(self, "'output_dtype' must be a float type");
    return with_parameters(self, dequantize);
}

/* Without scales unless they are constants, for the whole tensor or along one axis. */
static quantization meaning_of(const call *self)
{
    const weft_array *scales = weft_tensor_values(self->inputs[1]);
    const weft_array *zero_points = weft_tensor_values(self->inputs[2]);
    if (!scales || !weft_array_count(scales) || (self->inputs[2] && !zero_points) ||
        integer_attribute(self, "block_size", 0) != 0)
        return (quantization){0};
    return (quantization){scales, zero_points,
                          weft_array_count(scales) == 1 ? -1 : axis_attribute(self, 1)};
}

void note_quantization(const call *self)
{
    const onnx_node *node = self->node;
    weft_tensor *result = node->outputs[0] ? imported(self->owner, node->outputs[0])->tensor : NULL;
    if (result && self->row->convert == convert_quantize)
        result->meaning = meaning_of(self);
    if (result && self->row->selects && self->inputs[0]->meaning.axis < 0)
        result->meaning = self->inputs[0]->meaning;
    if (self->row->convert != convert_dequantize)
        return;
    quantization meaning = meaning_of(self);
    const onnx_value *value = node->inputs[0];
    for (int depth = 0; depth < DEEPEST_SEARCH && meaning.axis < 0 && value->producer &&
                        find_operator(value->producer)->selects;
         depth++)
        value = value->producer->inputs[0];
    if (!value->producer)
        imported(self->owner, value)->tensor->meaning = meaning;
}

static const onnx_operator rows[] = {
    {"DequantizeLinear", 10, 2, 3, INTEGERS, convert_dequantize,
     .attributes = "axis block_size output_dtype"},
    {"QuantizeLinear", 10, 2, 3, NUMBERS, convert_quantize,
     .attributes = "axis block_size output_dtype precision saturate"},
    {0},
};

const operator_table quantized_operators = {"Quantisation", "", rows};
