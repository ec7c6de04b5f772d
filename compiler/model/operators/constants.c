/* Operators that make a tensor from attributes or from sizes. */
#include "compiler/model/call.h"
#include "ir/tensor/tensor.h"

#include <math.h>
#include <string.h>

static weft_tensor *constant_of_numbers(const call *self, const model_attribute *given)
{
    bool is_real = strncmp(given->name, "value_float", strlen("value_float")) == 0;
    bool is_list = given->name[strlen(given->name) - 1] == 's';
    bool has_integers = given->kind == (is_list ? ATTRIBUTE_INTEGERS : ATTRIBUTE_INTEGER);
    if (!has_integers && !(is_real && given->kind == (is_list ? ATTRIBUTE_REALS : ATTRIBUTE_REAL)))
        return MALFORMED(self, "the attribute '%s' is not of the kind that its name says",
                         given->name);
    int64_t count = given->count;
    weft_array *values =
        weft_array_create(self->context, is_real ? WEFT_F32 : WEFT_I64, is_list, &count);
    for (int i = 0; values && i < count; i++)
        if (has_integers)
            weft_array_set_integer(values, i, given->integers[i]);
        else
            weft_array_set_real(values, i, given->reals[i]);
    return values ? make_constant(self->context, self->name,
                                  context_adopt_array(self->context, values))
                  : NULL;
}

static weft_tensor *tensor_attribute(const call *self)
{
    const model_attribute *given = find_attribute(self->node, "value");
    if (given->kind != ATTRIBUTE_TENSOR)
        return MALFORMED(self, "the attribute 'value' must be a tensor");
    return make_constant(self->context, self->name, given->tensor);
}

static weft_tensor *convert_constant(call *self)
{
    if (self->node->attribute_count != 1)
        return MALFORMED(self, "it needs exactly one attribute, such as 'value'");
    return has_attribute(self, "value") ? tensor_attribute(self)
                                        : constant_of_numbers(self, &self->node->attributes[0]);
}

static weft_tensor *convert_constant_of_shape(call *self)
{
    weft_expr *value = weft_real(self->context, WEFT_F32, 0);
    weft_tensor *given = has_attribute(self, "value") ? tensor_attribute(self) : NULL;
    if (given)
        value = only_element(self, given);
    draft result = {.context = self->context, .name = self->name};
    weft_exprs shape = indices_argument(self, "shape", 0);
    if (!expect_indices(&result, shape, "the shape"))
        return NULL;
    draft_axes(&result, shape);
    return draft_finish(&result, value);
}

static int shape_bound(const call *self, const char *name, int64_t otherwise)
{
    int rank = weft_rank(self->inputs[0]);
    int64_t given = integer_attribute(self, name, otherwise);
    return (int)lesser(greater(given < 0 ? given + rank : given, 0), rank);
}

static weft_expr *size_entry(weft_expr *size)
{
    return is_constant(size) ? make_integer(size->context, WEFT_I64, size->integer)
                             : make_cast(WEFT_I64, size);
}

static weft_tensor *convert_shape(call *self)
{
    int first = shape_bound(self, "start", 0);
    int count = (int)greater(shape_bound(self, "end", WEFT_MAX_RANK) - first, 0);
    weft_expr **entries = ARENA_NEW(self->context, weft_expr *, WEFT_MAX_RANK);
    for (int i = 0; i < count; i++)
        entries[i] = size_entry(self->inputs[0]->shape[first + i]);
    if (call_failed(self))
        return NULL;
    return tensor_of_entries(self->owner, self->name, WEFT_EXPRS(make_index(self->context, count)),
                             entries);
}

static weft_tensor *convert_size(call *self)
{
    weft_expr **entry = ARENA_NEW(self->context, weft_expr *, 1);
    *entry = size_entry(tensor_element_count(self->inputs[0]));
    return tensor_of_entries(self->owner, self->name, WEFT_NO_EXPRS, entry);
}

static weft_expr *range_length(const call *self, weft_expr *start, weft_expr *limit,
                               weft_expr *delta)
{
    if (is_constant(start) && is_constant(limit)) {
        bool is_real = weft_type_is_float(start->type);
        long double span = is_real ? (long double)limit->real - start->real
                                   : (long double)limit->integer - start->integer;
        double steps = ceil((double)span / (is_real ? delta->real : (double)delta->integer));
        if (!(steps <= (double)WEFT_MAX_ELEMENTS))
            return UNSUPPORTED(self, "the range is longer than the limit of 2^44 elements");
        return make_index(self->context, (int64_t)fmax(steps, 0));
    }
    if (weft_type_is_float(start->type)) {
        weft_expr *steps = weft_cast(WEFT_I64, weft_ceil(weft_div(weft_sub(limit, start), delta)));
        return steps ? weft_relu(entry_as_index(self->owner, steps)) : NULL;
    }
    weft_expr *span =
        weft_sub(entry_as_index(self->owner, limit), entry_as_index(self->owner, start));
    weft_expr *step = entry_as_index(self->owner, delta);
    return weft_relu(delta->integer > 0 ? weft_ceil_div(span, step)
                                        : weft_ceil_div(weft_neg(span), weft_neg(step)));
}

static weft_tensor *convert_range(call *self)
{
    draft result = {.context = self->context, .name = self->name};
    weft_expr *given[3];
    for (int i = 0; i < 3; i++) {
        if (i == 2 || !map_get(&self->owner->entries, self->inputs[i]))
            constant_input(self, i);
        given[i] = only_element(self, self->inputs[i]);
        if (!expect_same_type(&result, self->inputs[0], self->inputs[i]))
            return NULL;
    }
    if (weft_type_is_float(given[2]->type) ? given[2]->real == 0 : given[2]->integer == 0)
        return MALFORMED(self, "its step is 0");
    weft_expr *position =
        draft_axis(&result, NULL, range_length(self, given[0], given[1], given[2]));
    return draft_finish(
        &result, weft_add(given[0], weft_mul(weft_cast(given[0]->type, position), given[2])));
}

static const model_operator rows[] = {
    {"Constant", 0, 0, ANY_TYPE, convert_constant,
     .attributes = "value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", 1, 1, INTEGERS, convert_constant_of_shape, "value",
     .constant_inputs = INPUT(0)},
    {"Range", 3, 3, NUMBERS, convert_range, .constant_inputs = INPUT(0) | INPUT(1) | INPUT(2)},
    {"Shape", 1, 1, ANY_TYPE, convert_shape, "start end", .unread_inputs = INPUT(0)},
    {"Size", 1, 1, ANY_TYPE, convert_size, .unread_inputs = INPUT(0)},
    {0},
};

const operator_table constant_operators = {"Constants and shapes", "", rows};
