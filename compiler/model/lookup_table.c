/* An element-wise operator of 8-bit integers has only 256 results, so they are computed at compile
 * time, by the operator's float definition, and looked up at run time. */
#include "compiler/model/integers.h"
#include "ir/support/number.h"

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
    weft_tensor *table = folded(
        self->owner, weft_elementwise(part_name(self, "table"), 1, &results, quantize_entry, &to));
    return table ? weft_elementwise(self->name, 1, &input.tensor, look_up, table) : NULL;
}
