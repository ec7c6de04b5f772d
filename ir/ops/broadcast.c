/* NumPy's broadcasting, in which an extent of 1 stretches to the other operand's. An extent that
 * run-time sizes decide may turn out to be 1, and then it stretches too. */
#include "ir/ops/draft.h"

/* The largest size at which two extents are compared in search of a 1. */
static const int64_t LARGEST_TRIAL_SIZE = 256;

/* Whether `condition` holds where one of its sizes is `value` and all the others are `others`. */
static bool holds_at(weft_expr *condition, weft_exprs sizes, int chosen, int64_t value,
                     int64_t others)
{
    weft_context *context = weft_expr_context(condition);
    for (int i = 0; i < sizes.count; i++)
        condition = weft_substitute(condition, sizes.items[i],
                                    weft_index(context, i == chosen ? value : others));
    return is_known_as(condition, true);
}

/* Whether some small sizes make `extent` 1 and `other` larger. This tells min(n, 1) beside n, which
 * stretches, from min(n, 512) beside n, which is meant to be equal. A case that the search misses
 * fails the check at run time, so it never gives a wrong result. */
static bool may_stretch(weft_expr *extent, weft_expr *other)
{
    weft_expr *one = weft_like(extent, 1);
    weft_expr *stretches = weft_and(weft_equal(extent, one), weft_greater(other, one));
    if (!stretches || is_known_as(stretches, false))
        return false;
    weft_exprs sizes = weft_variables(stretches);
    for (int i = 0; i < sizes.count; i++)
        for (int64_t value = 1; value <= LARGEST_TRIAL_SIZE; value += 1 + (value / 4))
            if (holds_at(stretches, sizes, i, value, 1) || holds_at(stretches, sizes, i, value, 2))
                return true;
    return false;
}

static weft_expr *fits_extent(weft_expr *extent, weft_expr *whole)
{
    return weft_or(weft_equal(extent, whole), weft_equal(extent, weft_like(extent, 1)));
}

/* Where only one of the two can stretch, the result is the other as it stands. That keeps the
 * extents of a deep network from growing with each layer. */
static weft_expr *joint_extent(weft_expr *left, weft_expr *right)
{
    int64_t known = 0;
    if (weft_as_integer(right, &known))
        return right;
    if (!may_stretch(left, right))
        return left;
    if (!may_stretch(right, left)) /* NOLINT(*-suspicious-call-argument) */
        return right;
    return weft_simplify(weft_select(weft_equal(left, weft_like(left, 1)), right, left));
}

static weft_expr *broadcast_extents(draft *self, weft_exprs left, weft_exprs right, int from_end)
{
    weft_expr *one = weft_index(self->context, 1);
    weft_expr *a = from_end <= left.count ? weft_simplify(left.items[left.count - from_end]) : one;
    weft_expr *b =
        from_end <= right.count ? weft_simplify(right.items[right.count - from_end]) : one;
    if (a == b || b == one)
        return a;
    if (a == one)
        return b;
    weft_expr *joint = joint_extent(a, b);
    draft_assume(self, weft_and(fits_extent(a, joint), fits_extent(b, joint)),
                 weft_format(self->context, "the shapes [%s] and [%s] do not broadcast",
                             shape_text(self->context, left), shape_text(self->context, right)));
    return joint;
}

void broadcast_shapes(draft *self, expr_list *shape, weft_exprs other)
{
    expr_list both = {0};
    for (int from_end = shape->count > other.count ? shape->count : other.count; from_end > 0;
         from_end--)
        push_expr(&both, broadcast_extents(self, exprs_of(shape), other, from_end));
    *shape = both;
}

void expect_broadcast_to(draft *self, const weft_tensor *tensor, weft_exprs shape)
{
    const char *message = weft_format(self->context, "%s does not broadcast to the shape [%s]",
                                      tensor_label(tensor), shape_text(self->context, shape));
    if (weft_rank(tensor) > shape.count)
        weft_fail(self->context, WEFT_BAD_ARGUMENT, "%s", message);
    for (int axis = -weft_rank(tensor); axis < 0 && !draft_failed(self); axis++)
        draft_assume(self, fits_extent(weft_dim(tensor, axis), shape.items[shape.count + axis]),
                     message);
}

weft_expr *broadcast_index(weft_expr *index, weft_expr *extent)
{
    weft_expr *is_long = weft_greater(extent, weft_like(extent, 1));
    if (is_known_as(extent, 0) || is_known_as(is_long, true))
        return index;
    if (is_known_as(is_long, false))
        return weft_like(extent, 0);
    if (is_known_as(weft_less(index, extent), true))
        return index;
    /* A stride of 0 or 1 keeps the index linear. */
    return weft_mul(index, weft_select(is_long, weft_like(extent, 1), weft_like(extent, 0)));
}

weft_expr *broadcast_at(weft_tensor *tensor, weft_exprs point)
{
    weft_context *context = weft_tensor_context(tensor);
    const weft_array *values = weft_tensor_values(tensor);
    weft_type type = weft_tensor_type(tensor);
    if (values && weft_array_count(values) == 1)
        return weft_type_is_float(type)
                   ? weft_real(context, type, weft_array_get_real(values, 0))
                   : weft_integer(context, type, weft_array_get_integer(values, 0));
    int rank = weft_rank(tensor);
    expr_list indices = {0};
    for (int i = 0; i < rank && rank <= point.count; i++)
        push_expr(&indices,
                  broadcast_index(point.items[point.count - rank + i], weft_dim(tensor, i)));
    weft_expr *element = weft_at(tensor, exprs_of(&indices));
    if (!element || rank == 0)
        return element;
    /* Along the last axis an unknown stride would rule out dense vector loads, so each of the two
     * strides gets its own read. */
    weft_expr **last = &indices.items[rank - 1], *index = point.items[point.count - 1];
    if (*last == index || is_known_as(*last, 0))
        return element;
    *last = index;
    weft_expr *dense = weft_at(tensor, exprs_of(&indices));
    *last = weft_index(context, 0);
    return weft_select(weft_less(index, weft_dim(tensor, -1)), dense,
                       weft_at(tensor, exprs_of(&indices)));
}
