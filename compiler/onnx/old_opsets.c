/* Operators whose meaning in an old opset differs from the newest. Such a node gets a changed copy
 * of its operator's row. Most converters here bring the inputs into today's form, and leave the
 * rest to today's converter. */
#include "compiler/model/call.h"
#include "compiler/onnx/draft.h"

#include <float.h>

static weft_tensor *convert_as_newest(call *self)
{
    self->row = find_operator("", self->row->name);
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
    return weft_clamp(x, weft_like(x, real_attribute(data, "min", -FLT_MAX)),
                      weft_like(x, real_attribute(data, "max", FLT_MAX)));
}

static weft_tensor *convert_clip(call *self)
{
    return weft_elementwise(self->name, 1, self->inputs, clip, self);
}

/* How some operators differ in a range of opsets. */
typedef struct old_form {
    const char *operators;
    int first_opset;
    int last_opset;
    const char *more_attributes;
    weft_tensor *(*convert)(call *self); /* NULL where today's serves */
    int variant;
    const char *same_as; /* another operator, which kept the old meaning */
    bool only_in_floats; /* since today's integer form would overlook the difference */
} old_form;

static const old_form old_forms[] = {
    {"Add And Div Equal Greater Less Mul Or Pow Sub Xor", 1, 6, "broadcast axis", convert_broadcast,
     .only_in_floats = true},
    {"BatchNormalization Dropout", 1, 6, "is_test", .convert = convert_if_test},
    {"Clip", 6, 10, .convert = convert_clip},
    {"DFT", 17, 19, "axis", .variant = ALONG_THE_SECOND_AXIS},
    {"Gemm", 1, 6, .more_attributes = "broadcast"},
    {"GroupNormalization", 18, 20, .variant = PARAMETERS_FOR_EACH_GROUP},
    {"Hardmax LogSoftmax Softmax", 1, 12, .variant = OVER_TRAILING_AXES},
    {"PRelu", 1, 6, .convert = convert_prelu},
    {"Resize", 10, 10, .same_as = "Upsample"},
    {"Scan", 8, 8, "directions", .variant = FOR_EACH_OF_A_BATCH},
};

static const model_operator *changed_row(weft_context *context, const model_operator *row,
                                         const old_form *form)
{
    if (form->same_as)
        return find_operator("", form->same_as);
    model_operator *copy = arena_copy(context, row, sizeof *row);
    if (form->more_attributes)
        copy->attributes = weft_format(context, "%s%s%s", row->attributes ? row->attributes : "",
                                       row->attributes ? " " : "", form->more_attributes);
    if (form->convert)
        copy->convert = form->convert;
    if (form->variant)
        copy->variant = form->variant;
    if (form->only_in_floats)
        copy->quantize = NULL;
    return copy;
}

const model_operator *onnx_old_form(weft_context *context, const model_operator *row, int64_t opset)
{
    for (const old_form *form = old_forms; form < old_forms + COUNT_OF(old_forms); form++)
        if (opset >= form->first_opset && opset <= form->last_opset &&
            find_word(form->operators, row->name) >= 0)
            row = changed_row(context, row, form);
    /* Before opset 6, many operators took this hint about memory. */
    return opset < 6 ? changed_row(context, row, &(old_form){.more_attributes = "consumed_inputs"})
                     : row;
}
