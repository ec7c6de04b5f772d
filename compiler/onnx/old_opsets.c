/* Operators whose meaning in an old opset differs from the newest. Each converter here brings the
 * node's inputs into today's form, and leaves the rest to today's converter. */
#include "compiler/model/importer.h"

#include <float.h>
#include <math.h>

static weft_tensor *convert_as_newest(call *self)
{
    self->row = find_newest_operator(self->node);
    return self->row->convert(self);
}

/* Gives the second input trailing axes of 1, so that its first axis meets `axis` of the first. */
static weft_tensor *convert_aligned(call *self, int axis)
{
    weft_tensor *second = self->inputs[1];
    int rank = weft_rank(self->inputs[0]) - axis;
    if (weft_rank(second) > rank)
        return MALFORMED(self, "%s does not fit %s from axis %d", tensor_label(second),
                         tensor_label(self->inputs[0]), axis);
    expr_list shape = copy_exprs(weft_shape(second));
    while (shape.count < rank)
        push_expr(&shape, weft_index(self->context, 1));
    self->inputs[1] = weft_reshape(part_name(self, "aligned"), second, exprs_of(&shape));
    return self->inputs[1] ? convert_as_newest(self) : NULL;
}

/* Without `axis` the last axes meet, as they do today. */
static weft_tensor *convert_broadcast(call *self)
{
    bool is_aligned = flag_attribute(self, "broadcast", false) && has_attribute(self, "axis") &&
                      fixed_count(self->inputs[1]) != 1;
    return is_aligned ? convert_aligned(self, axis_attribute(self, 0)) : convert_as_newest(self);
}

/* A vector has a slope for each channel. */
static weft_tensor *convert_prelu(call *self)
{
    bool is_by_channel = weft_rank(self->inputs[1]) == 1 && weft_rank(self->inputs[0]) > 2;
    return is_by_channel ? convert_aligned(self, 1) : convert_as_newest(self);
}

static weft_tensor *convert_if_test(call *self)
{
    if (!flag_attribute(self, "is_test", false))
        return UNSUPPORTED(self, "'is_test' is not set, and weft does inference only");
    return convert_as_newest(self);
}

/* A bound that is left out is the end of float32's range, so no infinity gets through. */
static weft_expr *clip(weft_expr *const *elements, const void *data)
{
    weft_expr *x = elements[0];
    double widest = ((const call *)data)->node->opset < 6 ? INFINITY : FLT_MAX;
    return weft_clamp(x, weft_like(x, real_attribute(data, "min", -widest)),
                      weft_like(x, real_attribute(data, "max", widest)));
}

static weft_tensor *convert_clip(call *self)
{
    return weft_elementwise(self->name, 1, self->inputs, clip, self);
}

#define BROADCASTING(operator, types)                                                              \
    {operator, 1, 2, 2, types, convert_broadcast, "broadcast axis", .until = 7}

const onnx_operator old_operators[] = {
    BROADCASTING("Add", NUMBERS),
    BROADCASTING("And", BOOLS),
    BROADCASTING("Div", NUMBERS),
    BROADCASTING("Equal", ANY_TYPE),
    BROADCASTING("Greater", NUMBERS),
    BROADCASTING("Less", NUMBERS),
    BROADCASTING("Mul", NUMBERS),
    BROADCASTING("Or", BOOLS),
    BROADCASTING("Pow", NUMBERS),
    BROADCASTING("Sub", NUMBERS),
    BROADCASTING("Xor", BOOLS),
    {"BatchNormalization", 1, 5, 5, FLOATS, convert_if_test, "epsilon momentum spatial is_test",
     .until = 7},
    {"Clip", 1, 1, 1, NUMBERS, convert_clip, "min max", .quantize = quantize_clamp, .until = 11},
    {"Dropout", 1, 1, 1, FLOATS, convert_if_test, "ratio is_test", .more_outputs = 1, .until = 7},
    {"Gemm", 1, 3, 3, NUMBERS, convert_as_newest, "alpha beta transA transB broadcast", .until = 7},
    {"PRelu", 1, 2, 2, NUMBERS, convert_prelu, .until = 7},
    {0},
};
