/* QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. */
#include "compiler/model/integers.h"
#include "ir/ops/rows.h"

#include <inttypes.h>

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
static weft_tensor *with_parameters(const call *self, weft_tensor *input,
                                    weft_expr *(*function)(weft_expr *const *elements,
                                                           const void *data))
{
    weft_tensor *operands[] = {input, self->inputs[1], self->inputs[2]};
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

static const model_element *nibbles_asked_for(const call *self)
{
    const model_attribute *asked = find_attribute(self->node, "output_dtype");
    return asked && asked->element.is_nibble ? &asked->element : NULL;
}

/* 4-bit results are held in a byte each. */
static weft_type quantized_type(const call *self)
{
    weft_type given = self->inputs[2] ? weft_tensor_type(self->inputs[2]) : WEFT_U8;
    const model_element *nibbles = nibbles_asked_for(self);
    weft_type type = nibbles ? nibbles->type : type_attribute(self, "output_dtype", given);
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

static weft_expr *saturate_to_nibble(weft_expr *value)
{
    int lowest = weft_type_is_signed(weft_expr_type(value)) ? -8 : 0;
    return weft_clamp(value, weft_like(value, lowest), weft_like(value, lowest + 15));
}

static weft_tensor *convert_quantize(call *self)
{
    weft_tensor *from_floats = with_parameters(self, self->inputs[0], quantize);
    weft_quantization to = {.type = quantized_type(self)};
    weft_tensor *from_integers = from_floats && known_quantization(self, 1, &to)
                                     ? input_in_integers(self, 0, self->name, to)
                                     : NULL;
    weft_tensor *result = from_integers ? from_integers : from_floats;
    if (nibbles_asked_for(self) || array_holds_nibbles(weft_tensor_values(self->inputs[2])))
        return weft_map(self->name, result, saturate_to_nibble);
    return result;
}

static weft_expr *dequantize(weft_expr *const *elements, const void *data)
{
    weft_expr *steps = elements[0], *scale = widen_half(elements[1]);
    if (elements[2] && !is_known_as(elements[2], 0))
        steps = weft_sub(weft_cast(WEFT_I32, steps), weft_cast(WEFT_I32, elements[2]));
    weft_expr *value = weft_mul(weft_cast(weft_expr_type(scale), steps), scale);
    return weft_cast(type_attribute(data, "output_dtype", weft_expr_type(elements[1])), value);
}

/* The axis of weights that a layer most likely sums along. Blocks run along it, and scales for each
 * channel do not. Packing along it leaves the columns of a vector in separate bytes. */
static int summed_axis(const call *self)
{
    int rank = weft_rank(self->inputs[0]);
    if (rank < 2)
        return 0;
    if (fixed_count(self->inputs[1]) == 1)
        return rank == 2 ? 0 : 1;
    int axis = axis_attribute(self, 1);
    if (integer_attribute(self, "block_size", 0))
        return axis;
    return axis == 0 ? 1 : axis - 1;
}

static weft_tensor *convert_dequantize(call *self)
{
    if (self->inputs[2] && weft_tensor_type(self->inputs[2]) != weft_tensor_type(self->inputs[0]))
        return MALFORMED(self, "its zero point %s must have the type of %s",
                         tensor_label(self->inputs[2]), tensor_label(self->inputs[0]));
    if (!weft_type_is_float(type_attribute(self, "output_dtype", WEFT_F32)))
        return MALFORMED(self, "'output_dtype' must be a float type");
    weft_tensor *integers = packed_in_pairs(self, self->inputs[0], summed_axis(self));
    return widened_at_run_time(self, with_parameters(self, integers, dequantize), self->inputs[0]);
}

/* The least range that holds every element, and 0. */

static void lift_to_range(weft_expr *const *element, weft_expr **state)
{
    state[0] = weft_min(element[0], weft_like(element[0], 0));
    state[1] = weft_max(element[0], weft_like(element[0], 0));
}

static void empty_range(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = state[1] = weft_real(context, types[0], 0);
}

static void merge_ranges(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    state[0] = weft_min(left[0], right[0]);
    state[1] = weft_max(left[1], right[1]);
}

static const weft_reducer range_reducer = {"range", 1, 2, lift_to_range, empty_range, merge_ranges};

/* The scale and the zero point that spread the input over a byte, from one pass over it. */
static void find_parameters(const call *self, weft_tensor **parameters)
{
    rows all = rows_begin((draft){.context = self->context, .name = self->name}, self->inputs[0],
                          axes_from(self, 0), false);
    weft_expr *least = rows_reduce(&all, &range_reducer, all.element);
    weft_expr *range = weft_sub(weft_state(least, 1), least);
    /* If every element is 0, any scale will do. */
    weft_expr *scale = weft_select(weft_equal(range, weft_like(range, 0)), weft_like(range, 1),
                                   weft_div(range, weft_like(range, UINT8_MAX)));
    weft_expr *zero_point = rounded_steps(weft_div(weft_neg(least), scale), NULL, WEFT_U8);
    weft_compute_tuple(part_name(self, "range"), WEFT_NO_EXPRS, WEFT_EXPRS(scale, zero_point),
                       parameters);
}

static weft_expr *quantize_to_bytes(weft_expr *const *elements, const void *data)
{
    (void)data;
    return rounded_steps(weft_div(elements[0], elements[1]), elements[2], WEFT_U8);
}

static weft_tensor *convert_dynamic_quantize(call *self)
{
    find_parameters(self, &self->outputs[1]);
    weft_tensor *operands[] = {self->inputs[0], self->outputs[1], self->outputs[2]};
    if (call_failed(self))
        return NULL;
    return weft_elementwise(self->name, COUNT_OF(operands), operands, quantize_to_bytes, NULL);
}

static const model_operator operators[] = {
    {"DequantizeLinear", 2, 3, INTEGERS, convert_dequantize,
     .attributes = "axis block_size output_dtype"},
    {"DynamicQuantizeLinear", 1, 1, FLOATS, convert_dynamic_quantize, .more_outputs = 2},
    {"QuantizeLinear", 2, 3, NUMBERS, convert_quantize,
     .attributes = "axis block_size output_dtype precision saturate"},
    {0},
};

const operator_table quantized_operators = {"Quantisation", "", operators};
