/* Operators that rearrange elements. Their sizes and positions may use run-time sizes. */
#include "compiler/model/integers.h"
#include "ir/expr/expr.h"

#include <inttypes.h>

static weft_tensor *convert_identity(call *self)
{
    self->items = imported(self->owner, self->node->inputs[0])->items;
    return self->inputs[0];
}

static weft_tensor *convert_transpose(call *self)
{
    int rank = weft_rank(self->inputs[0]);
    integer_list given = integers_attribute(self, "perm");
    if (given.is_given && given.count != rank)
        return MALFORMED(self, "'perm' has %d entries, but %s needs %d", given.count,
                         tensor_label(self->inputs[0]), rank);
    int order[WEFT_MAX_RANK];
    for (int i = 0; i < rank; i++)
        order[i] = given.is_given ? checked_axis(self, given.items[i], rank) : rank - 1 - i;
    return weft_transpose(self->name, self->inputs[0], order);
}

static bool expect_rank(const call *self, int64_t rank)
{
    if (rank > WEFT_MAX_RANK)
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "its result has rank %" PRId64 ", past the limit of %d", rank, WEFT_MAX_RANK);
    return !call_failed(self);
}

static weft_tensor *convert_reshape(call *self)
{
    weft_tensor *input = self->inputs[0];
    weft_exprs given = indices_argument(self, "shape", 1);
    bool allows_zero = flag_attribute(self, "allowzero", false);
    if (!expect_rank(self, given.count))
        return NULL;
    expr_list shape = copy_exprs(given);
    int inferred = -1;
    for (int i = 0; i < shape.count; i++) {
        if (is_integer(shape.items[i], -1) && inferred < 0) {
            inferred = i;
            shape.items[i] = weft_index(self->context, 1);
        } else if (shape.items[i]->high < 0) {
            return MALFORMED(self, "the shape [%s] may have one -1, and no other negative entry",
                             shape_text(self->context, given));
        } else if (is_integer(shape.items[i], 0) && !allows_zero) {
            if (i >= weft_rank(input))
                return MALFORMED(self,
                                 "entry %d of the shape is 0, but %s has no such axis to copy", i,
                                 tensor_label(input));
            shape.items[i] = weft_dim(input, i);
        }
    }
    if (inferred >= 0 && is_known_as(product_of(self->context, exprs_of(&shape)), 0))
        return MALFORMED(self, "the shape [%s] is empty, so its -1 could be any extent",
                         shape_text(self->context, given));
    if (inferred >= 0)
        shape.items[inferred] =
            quotient_of_products(self->context, weft_shape(input), exprs_of(&shape));
    return weft_reshape(self->name, input, exprs_of(&shape));
}

static weft_tensor *convert_flatten(call *self)
{
    weft_exprs shape = weft_shape(self->inputs[0]);
    int64_t given = integer_attribute(self, "axis", 1);
    int axis = given == shape.count ? shape.count : checked_axis(self, given, shape.count);
    weft_exprs rest = {shape.count - axis, axis < shape.count ? shape.items + axis : NULL};
    return weft_reshape(self->name, self->inputs[0],
                        WEFT_EXPRS(product_of(self->context, (weft_exprs){axis, shape.items}),
                                   product_of(self->context, rest)));
}

static weft_tensor *convert_squeeze(call *self)
{
    weft_tensor *input = self->inputs[0];
    integer_list given = integers_argument(self, "axes", 1);
    weft_axis_set axes = checked_axes(self, given, weft_rank(input));
    draft result = {.context = self->context, .name = self->name};
    expr_list indices = {0};
    for (int i = 0; i < weft_rank(input); i++) {
        weft_expr *extent = weft_dim(input, i);
        bool is_dropped = given.count > 0 ? axes & WEFT_AXIS(i) : is_known_as(extent, 1);
        if (is_dropped || (given.count == 0 && !is_constant(extent))) {
            weft_expr *is_one = weft_equal(extent, weft_like(extent, 1));
            draft_assume(&result, is_dropped ? is_one : weft_not(is_one),
                         weft_format(self->context, "axis %d of %s must %s extent 1", i,
                                     tensor_label(input), is_dropped ? "have" : "not have"));
        }
        push_expr(&indices, is_dropped ? weft_like(extent, 0) : draft_axis(&result, NULL, extent));
    }
    return draft_finish(&result, weft_at(input, exprs_of(&indices)));
}

static weft_tensor *convert_unsqueeze(call *self)
{
    integer_list given = integers_argument(self, "axes", 1);
    int rank = weft_rank(self->inputs[0]) + given.count;
    if (!given.is_given)
        return MALFORMED(self, "it needs 'axes'");
    if (!expect_rank(self, rank))
        return NULL;
    weft_axis_set axes = checked_axes(self, given, rank);
    expr_list shape = {0};
    for (int i = 0, taken = 0; i < rank && !call_failed(self); i++)
        push_expr(&shape, axes & WEFT_AXIS(i) ? weft_index(self->context, 1)
                                              : weft_dim(self->inputs[0], taken++));
    return weft_reshape(self->name, self->inputs[0], exprs_of(&shape));
}

static weft_tensor *convert_expand(call *self)
{
    return weft_expand(self->name, self->inputs[0], indices_argument(self, "shape", 1));
}

static weft_tensor *convert_concat(call *self)
{
    expect_attribute(self, "axis");
    return weft_concat(self->name, self->node->input_count, self->inputs, axis_attribute(self, 0));
}

static weft_tensor *quantize_concat(call *self, weft_quantization to)
{
    for (int i = 0; i < self->node->input_count; i++) {
        self->inputs[i] = input_in_integers(self, i, NULL, to);
        if (!self->inputs[i])
            return NULL;
    }
    return convert_concat(self);
}

void split_along(const call *self, int axis, weft_exprs lengths, weft_tensor **parts)
{
    weft_tensor *input = self->inputs[0];
    weft_expr *zero = weft_index(self->context, 0), *end = zero, *shortest = zero;
    for (int part = 0; part < lengths.count; part++) {
        end = weft_simplify(weft_add(end, lengths.items[part]));
        shortest = weft_simplify(weft_min(shortest, lengths.items[part]));
    }
    weft_expr *fits = weft_and(weft_equal(end, weft_dim(input, axis)), weft_equal(shortest, zero));
    const char *message = weft_format(self->context, "the %d parts do not add up to axis %d of %s",
                                      lengths.count, axis, tensor_label(input));
    if (is_known_as(fits, false))
        weft_fail(self->context, WEFT_BAD_FILE, "%s", message);
    weft_range ranges[WEFT_MAX_RANK] = {{0}};
    ranges[axis].begin = zero;
    for (int part = 0; part < lengths.count && !call_failed(self); part++) {
        ranges[axis].count = lengths.items[part];
        const char *name = output_name(self, part);
        name = name ? name : weft_format(self->context, "%s.%d", self->name, part);
        parts[part] = weft_require(weft_slice(name, input, ranges), fits, message);
        ranges[axis].begin = weft_simplify(weft_add(ranges[axis].begin, ranges[axis].count));
    }
}

weft_exprs even_lengths(weft_expr *extent, weft_expr *each, int count)
{
    if (!each)
        return WEFT_NO_EXPRS;
    weft_expr **lengths = ARENA_NEW(each->context, weft_expr *, count + 1);
    for (int part = 0; part < count; part++)
        lengths[part] =
            weft_simplify(part + 1 < count ? each : weft_sub(extent, weft_mul_int(each, part)));
    return (weft_exprs){count, lengths};
}

static weft_tensor *convert_split(call *self)
{
    int axis = axis_attribute(self, 0), count = self->node->output_count;
    weft_exprs lengths = indices_argument(self, "split", 1);
    if (integer_attribute(self, "num_outputs", count) != count ||
        (lengths.count > 0 && lengths.count != count))
        return MALFORMED(self, "'%s' does not fit its %d outputs",
                         lengths.count > 0 ? "split" : "num_outputs", count);
    weft_expr *extent = weft_dim(self->inputs[0], axis);
    if (lengths.count == 0)
        lengths = even_lengths(extent, weft_ceil_div(extent, weft_like(extent, count)), count);
    split_along(self, axis, lengths, self->outputs);
    return self->outputs[0];
}

static weft_expr *slice_position(weft_expr *given, weft_expr *extent, int64_t least, int64_t past)
{
    if (is_integer(given, WEFT_MAX_ELEMENTS))
        return weft_add_int(extent, past);
    weft_expr *position =
        weft_select(weft_less(given, weft_like(given, 0)), weft_add(given, extent), given);
    if (is_integer(given, -WEFT_MAX_ELEMENTS))
        position = weft_like(given, -1);
    return weft_simplify(
        weft_clamp(position, weft_like(given, (double)least), weft_add_int(extent, past)));
}

static weft_range slice_range(weft_expr *start, weft_expr *end, int64_t step, weft_expr *extent)
{
    step = greater(lesser(step, WEFT_MAX_ELEMENTS), -WEFT_MAX_ELEMENTS);
    int64_t back = step < 0 ? -1 : 0;
    weft_expr *first = slice_position(start, extent, 0, back);
    weft_expr *last = slice_position(end, extent, back, back);
    weft_expr *span = step < 0 ? weft_sub(first, last) : weft_sub(last, first);
    weft_expr *stride = weft_like(extent, (double)(step < 0 ? -step : step));
    return (weft_range){first, weft_simplify(weft_relu(weft_ceil_div(span, stride))), step};
}

static weft_tensor *convert_slice(call *self)
{
    weft_tensor *input = self->inputs[0];
    weft_exprs starts = indices_argument(self, "starts", 1);
    weft_exprs ends = indices_argument(self, "ends", 2);
    integer_list axes = integers_argument(self, "axes", 3);
    integer_list steps = integers_argument(self, "steps", 4);
    if (!starts.items || !ends.items || ends.count != starts.count ||
        (axes.is_given && axes.count != starts.count) ||
        (steps.is_given && steps.count != starts.count))
        return MALFORMED(self, "it needs 'starts' and 'ends' of one length, which 'axes' and "
                               "'steps' must have too");
    checked_axes(self, axes, weft_rank(input));
    weft_range ranges[WEFT_MAX_RANK] = {{0}};
    for (int i = 0; i < starts.count && !call_failed(self); i++) {
        int axis = checked_axis(self, axes.is_given ? axes.items[i] : i, weft_rank(input));
        int64_t step = steps.is_given ? steps.items[i] : 1;
        if (step == 0)
            return MALFORMED(self, "steps[%d] is 0", i);
        ranges[axis] = slice_range(starts.items[i], ends.items[i], step, weft_dim(input, axis));
    }
    return weft_slice(self->name, input, ranges);
}

static weft_tensor *padded_with(const call *self, weft_expr *value)
{
    int rank = weft_rank(self->inputs[0]);
    weft_exprs pads = indices_argument(self, "pads", 1);
    integer_list axes = integers_argument(self, "axes", 3);
    int count = axes.is_given ? axes.count : rank;
    checked_axes(self, axes, rank);
    if (pads.count != 2 * count)
        return MALFORMED(self, "'pads' has %d entries, but needs %d", pads.count, 2 * count);
    weft_expr *before[WEFT_MAX_RANK], *after[WEFT_MAX_RANK];
    for (int i = 0; i < rank; i++)
        before[i] = after[i] = weft_index(self->context, 0);
    for (int i = 0; i < count; i++) {
        int axis = axes.is_given ? checked_axis(self, axes.items[i], rank) : i;
        before[axis] = pads.items[i];
        after[axis] = pads.items[count + i];
    }
    int mode = choice_attribute(self, "mode", "constant edge reflect wrap", WEFT_PAD_CONSTANT);
    return weft_pad(self->name, self->inputs[0],
                    (weft_pad_options){(weft_pad_mode)mode, {rank, before}, {rank, after}, value});
}

static weft_tensor *convert_pad(call *self)
{
    weft_expr *value = self->inputs[2] ? only_element(self, self->inputs[2]) : NULL;
    if (has_attribute(self, "value"))
        value = weft_real(self->context, weft_tensor_type(self->inputs[0]),
                          real_attribute(self, "value", 0));
    return padded_with(self, value);
}

static weft_tensor *quantize_pad(call *self, weft_quantization to)
{
    const weft_array *known = known_input(self, 2);
    if (self->inputs[2] && !known)
        return NULL;
    double value = known ? weft_array_get_real(known, 0) : real_attribute(self, "value", 0);
    self->inputs[0] = input_in_integers(self, 0, NULL, to);
    return self->inputs[0] ? padded_with(self, quantized_constant(self->context, value, to)) : NULL;
}

static weft_tensor *convert_gather(call *self)
{
    known_input(self, 1);
    return weft_gather(self->name, self->inputs[0], self->inputs[1], axis_attribute(self, 0));
}

static weft_tensor *convert_gather_nd(call *self)
{
    int64_t batch_axes = integer_attribute(self, "batch_dims", 0);
    if (batch_axes < 0 || batch_axes > WEFT_MAX_RANK)
        return MALFORMED(self, "'batch_dims' is %" PRId64 ", which is no number of axes",
                         batch_axes);
    known_input(self, 1);
    return weft_gather_nd(self->name, self->inputs[0], self->inputs[1], (int)batch_axes);
}

static const model_operator rows[] = {
    {"Concat", 1, ANY_NUMBER, ANY_TYPE, convert_concat, .attributes = "axis",
     .quantize = quantize_concat},
    {"Expand", 2, 2, ANY_TYPE, convert_expand, .constant_inputs = INPUT(1), .selects = true},
    {"Flatten", 1, 1, ANY_TYPE, convert_flatten, "axis", .selects = true},
    {"Gather", 2, 2, ANY_TYPE, convert_gather, "axis", .selects = true,
     .note = "An index that is out of range is a status."},
    {"GatherND", 2, 2, ANY_TYPE, convert_gather_nd, "batch_dims", .selects = true,
     .note = "An index that is out of range is a status."},
    {"Identity", 1, 1, ANY_TYPE, convert_identity, .sequence_inputs = INPUT(0), .selects = true},
    {"Pad", 1, 4, ANY_TYPE, convert_pad, "mode pads value", .constant_inputs = INPUT(1) | INPUT(3),
     .quantize = quantize_pad},
    {"Reshape", 2, 2, ANY_TYPE, convert_reshape, "allowzero", .constant_inputs = INPUT(1),
     .selects = true},
    {"Slice", 1, 5, ANY_TYPE, convert_slice, "starts ends axes",
     .constant_inputs = INPUT(1) | INPUT(2) | INPUT(3) | INPUT(4), .selects = true},
    {"Split", 1, 2, ANY_TYPE, convert_split, "axis split num_outputs", .more_outputs = ANY_NUMBER,
     .constant_inputs = INPUT(1), .selects = true},
    {"Squeeze", 1, 2, ANY_TYPE, convert_squeeze, "axes", .constant_inputs = INPUT(1),
     .selects = true},
    {"Transpose", 1, 1, ANY_TYPE, convert_transpose, "perm", .selects = true},
    {"Unsqueeze", 1, 2, ANY_TYPE, convert_unsqueeze, "axes", .constant_inputs = INPUT(1),
     .selects = true},
    {0},
};

const operator_table view_operators = {"Views", "", rows};
