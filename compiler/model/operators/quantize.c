/* QuantizeLinear and DequantizeLinear. */
#include "compiler/model/integers.h"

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

static const model_operator rows[] = {
    {"DequantizeLinear", 2, 3, INTEGERS, convert_dequantize,
     .attributes = "axis block_size output_dtype"},
    {"QuantizeLinear", 2, 3, NUMBERS, convert_quantize,
     .attributes = "axis block_size output_dtype precision saturate"},
    {0},
};

const operator_table quantized_operators = {"Quantisation", "", rows};
