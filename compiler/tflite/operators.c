/* Choosing the row for one of TFLite's operators, and what their converters share. */
#include "compiler/tflite/operators.h"
#include "ir/support/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const tflite_operator *find_tflite_operator(const char *name)
{
    static const tflite_operator *const tables[] = {
        tflite_layers,     tflite_elementwise, tflite_views, tflite_lookups,
        tflite_reductions, tflite_resizes,     tflite_lstm};
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const tflite_operator *each = tables[i]; each->row.name; each++)
            if (strcmp(each->row.name, name) == 0)
                return each;
    return NULL;
}

int tflite_option_size(const char *name)
{
    if (find_word("alpha beta cell_clip projection_clip", name) >= 0)
        return 0;
    const char *bytes = "activation adj_x adj_y align_corners approximate asymmetric bias_type "
                        "diagonal exclusive half_pixel keep_dims mode offset padding reverse "
                        "time_major weights_format";
    return find_word(bytes, name) >= 0 ? 1 : 4;
}

bool is_quantized_value(const model_value *value)
{
    return value && value->meaning;
}

const char *refusal_of_element(weft_context *context, const model_value *value)
{
    return weft_format(context, "tensors that are %s are not supported",
                       value->declared.element.name);
}

static const char *refusal_of_elements(weft_context *context, int count,
                                       const model_value *const *values)
{
    for (int i = 0; i < count; i++)
        if (values[i] && !values[i]->declared.element.is_supported)
            return refusal_of_element(context, values[i]);
    return NULL;
}

/* Floats with quantised weights. */
static bool is_hybrid(const model_node *node, const model_value *data)
{
    for (int i = 0;
         data && weft_type_is_float(data->declared.element.type) && i < node->input_count; i++)
        if (is_quantized_value(node->inputs[i]) &&
            weft_type_size(node->inputs[i]->declared.element.type) == 1)
            return true;
    return false;
}

static const char *refusal_of_data(weft_context *context, const tflite_operator *known,
                                   const model_node *node, const model_value *data)
{
    const char *name = node->op_type;
    if (is_hybrid(node, data))
        return weft_format(context,
                           "%s of floats with integer weights (dynamic-range quantisation) is not "
                           "supported; convert with full integer quantisation",
                           name);
    if (!is_quantized_value(data))
        return NULL;
    if (!known->exact)
        return weft_format(context, "%s is not supported for quantised tensors", name);
    /* TFLite Micro has no such kernels, so there would be no bytes to match. */
    bool computes = known->exact != known->row.convert && !strstr(name, "QUANTIZE");
    if (computes && data->declared.element.type == WEFT_U8)
        return weft_format(context, "%s is not supported for uint8; convert to int8", name);
    return NULL;
}

void choose_tflite_row(weft_context *context, model_node *node)
{
    const tflite_operator *known = find_tflite_operator(node->op_type);
    if (!known) {
        node->refusal = weft_format(context, "the operator %s is not supported", node->op_type);
        return;
    }
    const model_value *data = given_input(node, known->data_input);
    node->refusal = refusal_of_elements(context, node->input_count, node->inputs);
    if (!node->refusal)
        node->refusal = refusal_of_elements(context, node->output_count, node->outputs);
    if (!node->refusal)
        node->refusal = refusal_of_data(context, known, node, data);
    if (node->refusal)
        return;
    model_operator *row = arena_copy(context, &known->row, sizeof known->row);
    if (is_quantized_value(data)) {
        row->convert = known->exact;
        row->types = ANY_TYPE;
    }
    node->row = row;
}

static weft_quantization quantization_of(const call *self, const model_value *value)
{
    weft_quantization found = {value->declared.element.type, 1, 0};
    if (!value->meaning || value->meaning->axis >= 0) {
        weft_fail(self->context, WEFT_BAD_FILE, "'%s' (%s) must have one scale and zero point",
                  value->name, describe_type(self->context, &value->declared));
        return found;
    }
    double scale = weft_array_get_real(value->meaning->scales, 0);
    if (!(scale > 0) || isinf(scale)) {
        weft_fail(self->context, WEFT_BAD_FILE,
                  "the scale of '%s' is %g, but must be positive and finite", value->name, scale);
        return found;
    }
    return (weft_quantization){found.type, scale,
                               weft_array_get_integer(value->meaning->zero_points, 0)};
}

weft_quantized scaled_input(const call *self, int index)
{
    weft_quantization given = quantization_of(self, self->node->inputs[index]);
    return (weft_quantized){self->inputs[index], given.scale, given.zero_point};
}

weft_quantization output_quantization(const call *self)
{
    return quantization_of(self, self->node->outputs[0]);
}

static weft_expr *widen_element(weft_expr *const *elements, const void *data)
{
    const int64_t *zero_point_and_gain = data;
    weft_expr *steps = weft_add_int(weft_cast(WEFT_I32, elements[0]), -zero_point_and_gain[0]);
    return weft_mul_int(steps, zero_point_and_gain[1]);
}

weft_quantized widened_input(const call *self, int index, int fraction_bits)
{
    weft_quantized input = scaled_input(self, index);
    if (input.tensor->type != WEFT_I8 || input.zero_point != (int8_t)input.zero_point)
        weft_fail(self->context, WEFT_UNSUPPORTED, "%s and its zero point must be int8",
                  tensor_label(input.tensor));
    int64_t data[] = {(int8_t)input.zero_point, (int64_t)1 << fraction_bits};
    return (weft_quantized){
        weft_elementwise(part_name(self, "wide"), 1, &input.tensor, widen_element, data),
        ldexp(input.scale, -fraction_bits), 0};
}

/* TFLite Micro starts such a sum at minus the zero point, so it takes that off once too often. */
weft_tensor *rescaled_total(const call *self, weft_tensor *total)
{
    weft_quantized input = scaled_input(self, 0);
    input = (weft_quantized){total, ldexp(input.scale, -SUM_FRACTION_BITS),
                             input.zero_point * (1 << SUM_FRACTION_BITS)};
    return weft_exact_requantize(self->name, input, output_quantization(self));
}

weft_type output_type(const call *self)
{
    return self->node->outputs[0]->declared.element.type;
}

weft_exprs declared_shape(const call *self, int index)
{
    const model_type *type = &self->node->outputs[index]->declared;
    weft_expr **shape = ARENA_NEW(self->context, weft_expr *, type->rank);
    for (int axis = 0; axis < type->rank; axis++)
        shape[axis] = weft_index(self->context, type->dims[axis].size);
    return (weft_exprs){type->rank, shape};
}

int64_t extent_of(const weft_tensor *tensor, int axis)
{
    return tensor->shape[axis < 0 ? axis + tensor->rank : axis]->integer;
}

bool expect_axes(const call *self, int index, int rank)
{
    if (weft_rank(self->inputs[index]) != rank)
        weft_fail(self->context, WEFT_BAD_FILE, "%s must have %d axes",
                  tensor_label(self->inputs[index]), rank);
    return !call_failed(self);
}

integer_list constant_integers(const call *self, int index, int count)
{
    const weft_array *values = constant_input(self, index);
    if (!values)
        return (integer_list){0};
    int64_t length = weft_array_count(values);
    if (!weft_type_is_integer(weft_array_type(values)) || (count >= 0 && length != count) ||
        length > UINT16_MAX) {
        weft_fail(self->context, WEFT_BAD_FILE, "%s must hold %s integers",
                  tensor_label(self->inputs[index]),
                  count < 0 ? "a few" : weft_format(self->context, "%d", count));
        return (integer_list){0};
    }
    int64_t *items = ARENA_NEW(self->context, int64_t, length);
    for (int i = 0; i < length; i++)
        items[i] = lesser(greater(weft_array_get_integer(values, i), INT32_MIN), INT32_MAX);
    return (integer_list){true, (int)length, items};
}

static weft_expr *clamp_element(weft_expr *const *elements, const void *data)
{
    const double *bounds = data;
    weft_expr *value = elements[0];
    if (isfinite(bounds[0]))
        value = weft_max(value, weft_like(value, bounds[0]));
    return isfinite(bounds[1]) ? weft_min(value, weft_like(value, bounds[1])) : value;
}

weft_tensor *clamped(const call *self, weft_tensor *tensor, double low, double high)
{
    double bounds[] = {low, high};
    if (tensor && is_quantized_value(self->node->outputs[0]) &&
        weft_type_is_integer(tensor->type)) {
        weft_quantization to = output_quantization(self);
        for (int i = 0; i < 2; i++)
            bounds[i] = (double)to.zero_point + roundf((float)bounds[i] / (float)to.scale);
        if (bounds[0] <= (double)integer_lowest(tensor->type))
            bounds[0] = -INFINITY;
        if (bounds[1] >= (double)integer_highest(tensor->type))
            bounds[1] = INFINITY;
    }
    if (isinf(bounds[0]) && isinf(bounds[1]))
        return tensor;
    return weft_elementwise(self->name, 1, &tensor, clamp_element, bounds);
}

weft_tensor *with_activation(const call *self, weft_tensor *tensor, int64_t kind)
{
    static const double bounds[][2] = {[NO_ACTIVATION] = {-INFINITY, INFINITY},
                                       [RELU] = {0, INFINITY},
                                       [RELU_N1_TO_1] = {-1, 1},
                                       [RELU6] = {0, 6}};
    if (kind < 0 || kind >= COUNT_OF(bounds))
        return UNSUPPORTED(self, "its fused activation is number %" PRId64 ", and no kind of ReLU",
                           kind);
    return clamped(self, tensor, bounds[kind][0], bounds[kind][1]);
}

weft_tensor *activated(const call *self, weft_tensor *tensor)
{
    return with_activation(self, tensor, integer_attribute(self, "activation", NO_ACTIVATION));
}
