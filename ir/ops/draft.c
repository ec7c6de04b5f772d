/* What the operators share. */
#include "ir/ops/draft.h"

#include <math.h>

bool draft_begin(draft *self, const char *name, const weft_tensor *input)
{
    *self = (draft){.context = weft_tensor_context(input), .name = name};
    if (!input)
        return false;
    if (!name)
        weft_fail(self->context, WEFT_BAD_ARGUMENT, "an operator's result needs a name");
    return !draft_failed(self);
}

draft draft_part(const draft *self, const char *part)
{
    draft inner = *self;
    inner.name = weft_format(self->context, "%s.%s", self->name, part);
    inner.axes.count = 0;
    return inner;
}

weft_expr *draft_axis(draft *self, const char *name, weft_expr *extent)
{
    if (self->axes.count == WEFT_MAX_RANK) {
        weft_fail(self->context, WEFT_UNSUPPORTED, "'%s' would have more than %d axes", self->name,
                  WEFT_MAX_RANK);
        return NULL;
    }
    if (!name)
        name = weft_format(self->context, "i%d", self->axes.count);
    weft_expr *axis = weft_axis(name, extent);
    push_expr(&self->axes, axis);
    return axis;
}

weft_exprs draft_axes(draft *self, weft_exprs shape)
{
    for (int i = 0; i < shape.count; i++)
        draft_axis(self, NULL, shape.items[i]);
    return exprs_of(&self->axes);
}

void draft_assume(draft *self, weft_expr *condition, const char *message)
{
    if (draft_failed(self) || is_known_as(condition, true))
        return;
    if (is_known_as(condition, false)) {
        weft_fail(self->context, WEFT_BAD_ARGUMENT, "%s", message);
        return;
    }
    for (int i = 0; i < self->assumption_count; i++)
        if (self->conditions[i] == condition)
            return;
    if (self->assumption_count == MAX_ASSUMPTIONS) {
        int last = --self->assumption_count;
        condition = weft_and(self->conditions[last], condition);
        message = "the sizes of its inputs do not fit together";
    }
    self->conditions[self->assumption_count] = condition;
    self->messages[self->assumption_count++] =
        weft_format(self->context, "cannot compute '%s': %s", self->name, message);
}

void assume_everywhere(draft *self, const char *part, weft_exprs axes, weft_expr *condition,
                       const char *message)
{
    if (axes.count > 0)
        condition = weft_reduce(&weft_minimum, axes, WEFT_EXPRS(condition));
    weft_tensor *outcome = weft_compute(draft_part(self, part).name, WEFT_NO_EXPRS, condition);
    draft_assume(self, weft_at(outcome, WEFT_NO_EXPRS), message);
}

void assume_shape(draft *self, const weft_tensor *tensor, weft_exprs shape)
{
    bool has_rank = weft_rank(tensor) == shape.count;
    weft_expr *fits = weft_integer(self->context, WEFT_BOOL, has_rank);
    expr_list wanted = {0};
    for (int i = 0; i < shape.count; i++) {
        push_expr(&wanted, weft_simplify(shape.items[i]));
        if (has_rank)
            fits = weft_and(fits, weft_equal(weft_dim(tensor, i), shape.items[i]));
    }
    if (!draft_failed(self))
        draft_assume(self, fits,
                     weft_format(self->context, "%s must have the shape [%s]", tensor_label(tensor),
                                 shape_text(self->context, exprs_of(&wanted))));
}

weft_tensor *draft_attach(const draft *self, weft_tensor *tensor)
{
    for (int i = 0; i < self->assumption_count; i++)
        tensor = weft_require(tensor, self->conditions[i], self->messages[i]);
    return tensor;
}

weft_tensor *draft_finish(const draft *self, weft_expr *value)
{
    if (!value)
        return REFUSE(self, "the formula of '%s' is NULL", self->name);
    return draft_attach(self, weft_compute(self->name, exprs_of(&self->axes), value));
}

weft_tensor *plain_copy(const char *name, weft_tensor *input)
{
    draft result;
    if (!draft_begin(&result, name, input))
        return NULL;
    return draft_finish(&result, weft_at(input, draft_axes(&result, weft_shape(input))));
}

weft_tensor *constant_part(const draft *self, const char *part, weft_array *values)
{
    const char *name = weft_format(self->context, "%s.%s", self->name, part);
    weft_tensor *constant = weft_constant(self->context, name, values);
    weft_array_free(values);
    return constant;
}

bool draft_failed(const draft *self)
{
    return weft_context_status(self->context) != WEFT_OK;
}

const char *tensor_label(const weft_tensor *tensor)
{
    return weft_format(weft_tensor_context(tensor), "'%s' (%s)", weft_tensor_name(tensor),
                       weft_tensor_describe(tensor));
}

bool expect_tensor(const draft *self, const weft_tensor *tensor)
{
    if (!tensor)
        weft_fail(self->context, WEFT_BAD_ARGUMENT, "an input of '%s' is NULL", self->name);
    return tensor != NULL;
}

bool expect_floats(const draft *self, const weft_tensor *tensor)
{
    if (!weft_type_is_float(weft_tensor_type(tensor)))
        weft_fail(self->context, WEFT_BAD_ARGUMENT, "%s must hold floats; cast it first",
                  tensor_label(tensor));
    return !draft_failed(self);
}

bool expect_same_type(const draft *self, const weft_tensor *left, const weft_tensor *right)
{
    if (expect_tensor(self, right) && weft_tensor_type(left) != weft_tensor_type(right))
        weft_fail(self->context, WEFT_BAD_ARGUMENT, "%s and %s must have one type; cast one first",
                  tensor_label(left), tensor_label(right));
    return !draft_failed(self);
}

bool expect_indices(const draft *self, weft_exprs list, const char *what)
{
    if (list.count < 0 || list.count > WEFT_MAX_RANK)
        weft_fail(self->context, WEFT_UNSUPPORTED, "%s has %d entries, but the most axes is %d",
                  what, list.count, WEFT_MAX_RANK);
    for (int i = 0; i < list.count && !draft_failed(self); i++)
        if (!list.items || !list.items[i] || weft_expr_type(list.items[i]) != WEFT_INDEX)
            weft_fail(self->context, WEFT_BAD_ARGUMENT, "entry %d of %s is not an index", i, what);
    return !draft_failed(self);
}

bool resolve_axis(const draft *self, const weft_tensor *tensor, int *axis)
{
    int rank = weft_rank(tensor);
    if (*axis < -rank || *axis >= rank) {
        weft_fail(self->context, WEFT_BAD_ARGUMENT, "axis %d is out of range for %s", *axis,
                  tensor_label(tensor));
        return false;
    }
    *axis += *axis < 0 ? rank : 0;
    return true;
}

bool resolve_axes(const draft *self, const weft_tensor *tensor, weft_axis_set *axes)
{
    if (*axes == WEFT_ALL_AXES) {
        *axes = WEFT_AXIS(weft_rank(tensor)) - 1;
        return true;
    }
    weft_axis_set resolved = 0;
    for (int given = -WEFT_MAX_RANK; given < WEFT_MAX_RANK; given++) {
        int axis = given;
        if (!(*axes & WEFT_AXIS(given)))
            continue;
        if (!resolve_axis(self, tensor, &axis))
            return false;
        resolved |= WEFT_AXIS(axis);
    }
    *axes = resolved;
    return true;
}

void push_expr(expr_list *list, weft_expr *item)
{
    /* A longer list goes with a draft that has already failed for its rank. */
    if (list->count < WEFT_MAX_RANK)
        list->items[list->count++] = item;
}

weft_exprs exprs_of(const expr_list *list)
{
    return (weft_exprs){list->count, list->items};
}

expr_list copy_exprs(weft_exprs list)
{
    expr_list copy = {0};
    for (int i = 0; i < list.count; i++)
        push_expr(&copy, list.items[i]);
    return copy;
}

bool is_known_as(weft_expr *expr, int64_t value)
{
    int64_t known = 0;
    return weft_as_integer(expr, &known) && known == value;
}

weft_expr *product_of(weft_context *context, weft_exprs factors)
{
    weft_expr *product = weft_index(context, 1);
    for (int i = 0; i < factors.count; i++)
        product = weft_mul(product, factors.items[i]);
    return weft_simplify(product);
}

weft_expr *flat_position(weft_context *context, weft_exprs indices, weft_exprs shape)
{
    weft_expr *position = indices.count > 0 ? indices.items[0] : weft_index(context, 0);
    for (int i = 1; i < indices.count; i++)
        position = weft_add(weft_mul(position, shape.items[i]), indices.items[i]);
    return position;
}

void push_unflattened(expr_list *indices, weft_expr *position, weft_exprs shape)
{
    for (int i = 0; i < shape.count; i++) {
        weft_exprs faster = {shape.count - i - 1, shape.items + i + 1};
        weft_expr *index = position;
        if (faster.count > 0)
            index = weft_floor_div(index, product_of(weft_expr_context(position), faster));
        push_expr(indices, i > 0 ? weft_floor_mod(index, shape.items[i]) : index);
    }
}

weft_type position_type(weft_expr *count)
{
    int64_t known = 0;
    return weft_as_integer(count, &known) && known < INT32_MAX ? WEFT_I32 : WEFT_I64;
}

bool is_narrow_integer(weft_type type)
{
    return weft_type_is_integer(type) && weft_type_size(type) <= 2;
}

weft_expr *widen_half(weft_expr *value)
{
    return value && weft_expr_type(value) == WEFT_F16 ? weft_cast(WEFT_F32, value) : value;
}

const char *shape_text(weft_context *context, weft_exprs shape)
{
    const char *text = "";
    for (int i = 0; i < shape.count; i++)
        text =
            weft_format(context, "%s%s%s", text, i > 0 ? "," : "", weft_expr_text(shape.items[i]));
    return text;
}

/* The first of the continued fraction's convergents that rounds to `scale`. */
fraction simplest_fraction(weft_context *context, float scale)
{
    double above[] = {0, 1}, below[] = {1, 0}, rest = scale;
    do {
        double whole = floor(rest);
        double next_above = (whole * above[1]) + above[0],
               next_below = (whole * below[1]) + below[0];
        above[0] = above[1];
        below[0] = below[1];
        above[1] = next_above;
        below[1] = next_below;
        rest = 1 / (rest - whole);
    } while ((float)(above[1] / below[1]) != scale && isfinite(rest));
    return (fraction){weft_index(context, (int64_t)above[1]),
                      weft_index(context, (int64_t)below[1])};
}
