/* Operators that only rearrange elements. Each is a read of its input at other indices. */
#include "ir/ops/draft.h"

weft_tensor *weft_transpose(const char *name, weft_tensor *input, const int *order)
{
    draft result;
    if (!draft_begin(&result, name, input))
        return NULL;
    expr_list indices = {.count = weft_rank(input)};
    if (!order && indices.count > 0)
        return REFUSE(&result, "the order of the axes of '%s' is NULL", name);
    for (int i = 0; i < indices.count; i++) {
        int axis = order[i];
        if (!resolve_axis(&result, input, &axis))
            return NULL;
        if (indices.items[axis])
            return REFUSE(&result, "the new order of the axes has axis %d twice", axis);
        indices.items[axis] = draft_axis(&result, NULL, weft_dim(input, axis));
    }
    return draft_finish(&result, weft_at(input, exprs_of(&indices)));
}

static weft_exprs part_of(weft_exprs list, int begin, int end)
{
    return (weft_exprs){end - begin, end > begin ? list.items + begin : NULL};
}

/* Finds the shortest starts of two shapes that hold as many elements, or else takes them whole. */
static void match_groups(weft_context *context, weft_exprs from, weft_exprs to, int *from_count,
                         int *to_count)
{
    for (int total = 1; total < from.count + to.count; total++)
        for (*from_count = 0; *from_count <= from.count; ++*from_count) {
            *to_count = total - *from_count;
            if (*to_count >= 0 && *to_count <= to.count &&
                product_of(context, part_of(from, 0, *from_count)) ==
                    product_of(context, part_of(to, 0, *to_count)))
                return;
        }
    *from_count = from.count;
    *to_count = to.count;
}

/* Axes that a reshape leaves alone keep their index. The simplifier could find that for constant
 * extents, but it cannot cancel a division by a run-time size. */
static expr_list reshaped_indices(weft_context *context, weft_exprs from, weft_exprs to,
                                  weft_exprs point)
{
    expr_list indices = {0};
    expr_list last = {0};
    while (from.count > 0 && to.count > 0 &&
           from.items[from.count - 1] == weft_simplify(to.items[to.count - 1])) {
        push_expr(&last, point.items[--point.count]);
        from.count--;
        to.count--;
    }
    while (from.count > 0) {
        int from_count = 0, to_count = 0;
        match_groups(context, from, to, &from_count, &to_count);
        weft_expr *position =
            flat_position(context, part_of(point, 0, to_count), part_of(to, 0, to_count));
        push_unflattened(&indices, position, part_of(from, 0, from_count));
        from = part_of(from, from_count, from.count);
        to = part_of(to, to_count, to.count);
        point = part_of(point, to_count, point.count);
    }
    while (last.count > 0)
        push_expr(&indices, last.items[--last.count]);
    return indices;
}

weft_tensor *weft_reshape(const char *name, weft_tensor *input, weft_exprs shape)
{
    draft result;
    if (!draft_begin(&result, name, input) || !expect_indices(&result, shape, "the shape"))
        return NULL;
    weft_context *context = result.context;
    weft_exprs point = draft_axes(&result, shape);
    weft_expr *had = product_of(context, weft_shape(input));
    weft_expr *has = product_of(context, shape);
    if (had != has && !draft_failed(&result))
        draft_assume(&result, weft_equal(had, has),
                     weft_format(context, "%s has %s elements, but the shape [%s] has %s",
                                 tensor_label(input), weft_expr_text(had),
                                 shape_text(context, shape), weft_expr_text(has)));
    if (draft_failed(&result))
        return NULL;
    if (is_known_as(had, 0)) /* no index to divide by an extent of zero */
        return draft_finish(&result, weft_integer(context, weft_tensor_type(input), 0));
    expr_list indices = reshaped_indices(context, weft_shape(input), shape, point);
    return draft_finish(&result, weft_at(input, exprs_of(&indices)));
}

weft_tensor *weft_expand(const char *name, weft_tensor *input, weft_exprs shape)
{
    draft result;
    if (!draft_begin(&result, name, input) || !expect_indices(&result, shape, "the shape"))
        return NULL;
    expr_list both = copy_exprs(weft_shape(input));
    broadcast_shapes(&result, &both, shape);
    return draft_finish(&result, broadcast_at(input, draft_axes(&result, exprs_of(&both))));
}

weft_tensor *weft_slice(const char *name, weft_tensor *input, const weft_range *ranges)
{
    draft result;
    if (!draft_begin(&result, name, input))
        return NULL;
    int rank = weft_rank(input);
    if (!ranges && rank > 0)
        return REFUSE(&result, "the ranges of '%s' are NULL", name);
    expr_list indices = {0};
    for (int i = 0; i < rank; i++) {
        weft_range range = ranges[i];
        weft_expr *index =
            draft_axis(&result, NULL, range.count ? range.count : weft_dim(input, i));
        if (range.step != 0 && range.step != 1)
            index = weft_mul_int(index, range.step);
        push_expr(&indices, range.begin ? weft_add(index, range.begin) : index);
    }
    return draft_finish(&result, weft_at(input, exprs_of(&indices)));
}

static void expect_joinable(draft *result, const weft_tensor *first, const weft_tensor *other,
                            int axis)
{
    if (!expect_same_type(result, first, other))
        return;
    bool has_rank = weft_rank(other) == weft_rank(first);
    for (int i = 0; i < weft_rank(first) && !draft_failed(result); i++) {
        if (has_rank && (i == axis || weft_dim(first, i) == weft_dim(other, i)))
            continue;
        draft_assume(result,
                     has_rank ? weft_equal(weft_dim(first, i), weft_dim(other, i))
                              : weft_integer(result->context, WEFT_BOOL, false),
                     weft_format(result->context, "%s and %s may differ only on axis %d",
                                 tensor_label(first), tensor_label(other), axis));
    }
}

/* Picks among `inputs` by halves, so that the expression stays shallow however many there are.
 * `offset` holds where the first of them begins, and receives where the last ends. */
static weft_expr *joined_element(int count, weft_tensor *const *inputs, weft_exprs point, int axis,
                                 weft_expr **offset)
{
    if (count == 1) {
        expr_list indices = copy_exprs(point);
        indices.items[axis] = weft_sub(point.items[axis], *offset);
        *offset = weft_simplify(weft_add(*offset, weft_dim(inputs[0], axis)));
        return weft_at(inputs[0], exprs_of(&indices));
    }
    int half = count / 2;
    weft_expr *early = joined_element(half, inputs, point, axis, offset);
    weft_expr *is_early = weft_less(point.items[axis], *offset);
    weft_expr *late = joined_element(count - half, inputs + half, point, axis, offset);
    return weft_select(is_early, early, late);
}

weft_tensor *weft_concat(const char *name, int count, weft_tensor *const *inputs, int axis)
{
    draft result;
    if (count < 1 || !inputs || !draft_begin(&result, name, inputs[0]) ||
        !resolve_axis(&result, inputs[0], &axis))
        return NULL;
    expr_list shape = copy_exprs(weft_shape(inputs[0]));
    for (int i = 1; i < count; i++) {
        expect_joinable(&result, inputs[0], inputs[i], axis);
        if (draft_failed(&result))
            return NULL;
        shape.items[axis] = weft_simplify(weft_add(shape.items[axis], weft_dim(inputs[i], axis)));
    }
    weft_exprs point = draft_axes(&result, exprs_of(&shape));
    weft_expr *offset = weft_index(result.context, 0);
    return draft_finish(&result, joined_element(count, inputs, point, axis, &offset));
}

/* Brings `position` into an axis of `extent`. `is_near` says that it is less than one extent out.
 */
static weft_expr *folded_position(weft_pad_mode mode, weft_expr *position, weft_expr *extent,
                                  bool is_near)
{
    weft_expr *last = weft_add_int(extent, -1);
    if (mode == WEFT_PAD_EDGE)
        return weft_min(weft_relu(position), last);
    if (mode == WEFT_PAD_WRAP)
        return weft_floor_mod(position, extent);
    weft_expr *period = weft_mul_int(last, 2);
    weft_expr *ahead = is_near ? weft_max(position, weft_neg(position))
                               : weft_floor_mod(position, weft_max(period, weft_like(period, 1)));
    return weft_min(ahead, weft_sub(period, ahead));
}

/* Adds a padded axis to the draft, and gives the index to read. Cropping comes before padding. */
static weft_expr *padded_index(draft *result, weft_pad_mode mode, weft_expr *extent,
                               weft_expr *before, weft_expr *after)
{
    weft_expr *zero = weft_like(extent, 0);
    weft_expr *padded = weft_add(extent, weft_add(before, after));
    draft_assume(result, weft_greater_equal(padded, zero), "the pads crop more than there is");
    weft_expr *position = weft_sub(draft_axis(result, NULL, padded), before);
    if (mode == WEFT_PAD_CONSTANT ||
        is_known_as(weft_less_equal(weft_max(before, after), zero), true))
        return position;
    weft_expr *skipped = weft_relu(weft_neg(before));
    weft_expr *kept = weft_simplify(weft_add(weft_sub(extent, skipped), weft_min(after, zero)));
    draft_assume(result, weft_greater(kept, zero),
                 "an empty axis can only be padded by a constant");
    bool is_near = is_known_as(weft_less(weft_max(before, after), kept), true);
    return weft_add(folded_position(mode, weft_sub(position, skipped), kept, is_near), skipped);
}

weft_tensor *weft_pad(const char *name, weft_tensor *input, weft_pad_options options)
{
    draft result;
    if (!draft_begin(&result, name, input) ||
        !expect_indices(&result, options.before, "the pads") ||
        !expect_indices(&result, options.after, "the pads"))
        return NULL;
    int rank = weft_rank(input);
    if (options.before.count != rank || options.after.count != rank)
        return REFUSE(&result, "%s needs %d pads on each side", tensor_label(input), rank);
    if ((unsigned)options.mode > WEFT_PAD_WRAP)
        return REFUSE(&result, "%d is not a weft_pad_mode", (int)options.mode);
    expr_list indices = {0};
    weft_expr *is_inside = weft_integer(result.context, WEFT_BOOL, true);
    for (int i = 0; i < rank; i++) {
        weft_expr *extent = weft_dim(input, i);
        weft_expr *index = padded_index(&result, options.mode, extent, options.before.items[i],
                                        options.after.items[i]);
        push_expr(&indices, index);
        is_inside = weft_and(is_inside, weft_within(index, weft_like(extent, 0), extent));
    }
    weft_expr *element = weft_at(input, exprs_of(&indices));
    if (options.mode == WEFT_PAD_CONSTANT && options.value)
        element = weft_select(is_inside, element, options.value);
    return draft_finish(&result, element);
}
