/* The integer form of what lies between a DequantizeLinear and a QuantizeLinear.
 *
 * Every node is first converted as the floats that it is written in. A QuantizeLinear then looks
 * back for a way to get its result from integers alone. If there is one, nothing reads the floats,
 * and they drop out of the graph. If there is none, they stay. Each step tests whether integers can
 * do the work before it builds anything, so an error on the way is a real one. */
#include "compiler/model/integers.h"
#include "ir/ops/fixed_point.h"
#include "ir/tensor/tensor.h"

#include <math.h>

/* The most nodes between a DequantizeLinear and a QuantizeLinear that are looked through. */
static const int DEEPEST_SEARCH = 32;

bool known_quantization(const call *self, int first, weft_quantization *found)
{
    const weft_array *scale = known_input(self, first), *zero = known_input(self, first + 1);
    if (!scale || weft_array_count(scale) != 1 ||
        (self->inputs[first + 1] && (!zero || weft_array_count(zero) != 1)))
        return false;
    found->scale = weft_array_get_real(scale, 0);
    found->zero_point = zero ? weft_array_get_integer(zero, 0) : 0;
    return is_narrow_integer(found->type) && found->scale > 0 && isfinite(found->scale);
}

weft_expr *quantized_constant(weft_context *context, double value, weft_quantization to)
{
    return weft_real(context, to.type, nearbyint(value / to.scale) + (double)to.zero_point);
}

static weft_expr *at_least(weft_expr *const *elements, const void *zero_point)
{
    return weft_max(elements[0], weft_like(elements[0], (double)*(const int64_t *)zero_point));
}

/* Sets `integers` for the node's outputs, if they are exactly those of some integers. */
static void find_integers(importer *owner, const model_node *node)
{
    if (!node->outputs[0])
        return;
    call self = begin_call(owner, node, node->outputs[0]->name);
    weft_quantization given = {.type = weft_tensor_type(self.inputs[0])};
    weft_quantized found = {0};
    if (is_operator(node, "DequantizeLinear") && known_quantization(&self, 1, &given))
        found = (weft_quantized){self.inputs[0], given.scale, given.zero_point};
    else if (self.row->selects || is_operator(node, "Relu"))
        found = quantized_input(&self, 0);
    self.inputs[0] = self.outputs[0] = found.tensor;
    if (found.tensor && self.row->selects)
        self.outputs[0] = self.row->convert(&self);
    else if (found.tensor && self.row->unary)
        self.outputs[0] = weft_elementwise(self.name, 1, self.inputs, at_least, &found.zero_point);
    for (int k = 0; k < node->output_count; k++) {
        imported_value *output = node->outputs[k] ? imported(owner, node->outputs[k]) : NULL;
        found.tensor = self.outputs[k];
        name_operator(found.tensor, node);
        if (output && weft_type_is_float(weft_tensor_type(output->tensor)))
            output->integers = found;
    }
}

weft_quantized quantized_input(const call *self, int index)
{
    const model_value *value = self->node->inputs[index];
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

static weft_tensor *node_in_integers(importer *owner, const model_node *node, const char *name,
                                     weft_quantization to)
{
    call self = begin_call(owner, node, name);
    weft_tensor *result = NULL;
    if (self.row->quantize) {
        result = self.row->quantize(&self, to);
    } else if (self.row->selects && node->output_count <= 1) {
        self.inputs[0] = input_in_integers(&self, 0, NULL, to);
        result = self.inputs[0] ? self.row->convert(&self) : NULL;
    }
    name_operator(result, node);
    return result;
}

weft_tensor *input_in_integers(const call *self, int index, const char *name, weft_quantization to)
{
    const model_value *value = self->node->inputs[index];
    if (call_failed(self))
        return NULL;
    name = name ? name : value->name;
    weft_quantized exact = quantized_input(self, index);
    if (exact.tensor)
        return can_rescale_sum(1, &exact, to) ? weft_requantize(name, exact, to) : NULL;
    /* A node with other readers would be computed once more for each. */
    bool is_private = value->producer && imported(self->owner, value)->use_count == 1;
    if (!is_private || self->owner->depth == DEEPEST_SEARCH)
        return NULL;
    self->owner->depth++;
    weft_tensor *result = node_in_integers(self->owner, value->producer, name, to);
    self->owner->depth--;
    return result;
}

weft_expr *rounded_steps(weft_expr *steps, weft_expr *zero_point, weft_type type)
{
    steps = weft_round(widen_half(steps));
    if (steps && zero_point && !is_known_as(zero_point, 0))
        steps = weft_add(steps, weft_cast(weft_expr_type(steps), zero_point));
    return weft_cast(type, steps);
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
    const model_node *node = self->node;
    weft_tensor *result = node->outputs[0] ? imported(self->owner, node->outputs[0])->tensor : NULL;
    if (result && is_operator(node, "QuantizeLinear"))
        result->meaning = meaning_of(self);
    if (result && self->row->selects && self->inputs[0]->meaning.axis < 0)
        result->meaning = self->inputs[0]->meaning;
    if (!is_operator(node, "DequantizeLinear"))
        return;
    quantization meaning = meaning_of(self);
    const model_value *value = node->inputs[0];
    for (int depth = 0; depth < DEEPEST_SEARCH && meaning.axis < 0 && value->producer &&
                        value->producer->row->selects;
         depth++)
        value = value->producer->inputs[0];
    if (!value->producer)
        imported(self->owner, value)->tensor->meaning = meaning;
}
