/* Operators that repeat, mask, spread or reverse elements. */
#include "ir/ops/draft.h"

#include <weft/rearrange.h>

weft_tensor *weft_replicate(const char *name, weft_tensor *input, weft_exprs repeats)
{
    draft result;
    if (!draft_begin(&result, name, input) || !expect_indices(&result, repeats, "the repeats"))
        return NULL;
    if (repeats.count != weft_rank(input))
        return REFUSE(&result, "%s needs %d repeats, but has %d", tensor_label(input),
                      weft_rank(input), repeats.count);
    expr_list indices = {0};
    for (int i = 0; i < repeats.count; i++) {
        weft_expr *extent = weft_dim(input, i), *count = repeats.items[i];
        draft_assume(&result, weft_greater_equal(count, weft_like(count, 0)),
                     "a repeat is negative");
        weft_expr *place = draft_axis(&result, NULL, weft_mul(extent, count));
        bool is_once = is_known_as(count, 1) || is_known_as(extent, 0);
        push_expr(&indices, is_once ? place : weft_floor_mod(place, extent));
    }
    return draft_finish(&result, weft_at(input, exprs_of(&indices)));
}

weft_tensor *weft_triangle(const char *name, weft_tensor *input, bool is_upper, weft_expr *diagonal)
{
    draft result;
    if (!draft_begin(&result, name, input))
        return NULL;
    if (weft_rank(input) < 2)
        return REFUSE(&result, "%s needs two axes to have a triangle", tensor_label(input));
    weft_exprs point = draft_axes(&result, weft_shape(input));
    weft_expr *row = point.items[point.count - 2], *column = point.items[point.count - 1];
    weft_expr *edge = diagonal ? weft_add(row, diagonal) : row;
    weft_expr *is_kept = is_upper ? weft_less_equal(edge, column) : weft_less_equal(column, edge);
    weft_expr *element = weft_at(input, point);
    return draft_finish(&result, weft_select(is_kept, element, weft_like(element, 0)));
}

static bool expect_integers(const draft *result, const weft_tensor *tensor)
{
    if (expect_tensor(result, tensor) && !weft_type_is_integer(weft_tensor_type(tensor)))
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "%s must hold integers; cast it first",
                  tensor_label(tensor));
    return !draft_failed(result);
}

weft_tensor *weft_one_hot(const char *name, weft_tensor *indices, weft_expr *depth, int axis,
                          weft_expr *off, weft_expr *on)
{
    draft result;
    if (!draft_begin(&result, name, indices) || !expect_integers(&result, indices) ||
        !expect_indices(&result, WEFT_EXPRS(depth), "the depth"))
        return NULL;
    int rank = weft_rank(indices) + 1;
    if (axis < -rank || axis >= rank)
        return REFUSE(&result, "axis %d is out of range for a result of %d axes", axis, rank);
    axis += axis < 0 ? rank : 0;
    expr_list source = {0};
    weft_expr *place = NULL;
    for (int i = 0; i < rank; i++)
        if (i == axis)
            place = draft_axis(&result, NULL, depth);
        else
            push_expr(&source, draft_axis(&result, NULL, weft_dim(indices, source.count)));
    weft_expr *index = weft_cast(WEFT_INDEX, weft_at(indices, exprs_of(&source)));
    weft_expr *is_on = weft_or(weft_equal(index, place), weft_equal(weft_add(index, depth), place));
    return draft_finish(&result, weft_select(is_on, on, off));
}

static bool begin_blocks(draft *result, const char *name, const weft_tensor *input, int64_t block,
                         weft_block_order order)
{
    if (!draft_begin(result, name, input))
        return false;
    if (weft_rank(input) != 4)
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "%s must have four axes",
                  tensor_label(input));
    if (block < 1 || block > INT16_MAX || (unsigned)order > WEFT_BLOCKS_BY_CHANNEL)
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "'%s' needs a block size from 1 to %d, and a weft_block_order", name, INT16_MAX);
    return !draft_failed(result);
}

/* The extent of `axis` over `divisor`, which has to divide it. */
static weft_expr *divided_extent(draft *result, const weft_tensor *input, int axis,
                                 weft_expr *divisor)
{
    weft_expr *extent = weft_dim(input, axis);
    draft_assume(result, weft_equal(weft_floor_mod(extent, divisor), weft_like(extent, 0)),
                 weft_format(result->context, "axis %d of %s must be a multiple of %s", axis,
                             tensor_label(input), weft_expr_text(divisor)));
    return weft_simplify(weft_floor_div(extent, divisor));
}

weft_tensor *weft_depth_to_space(const char *name, weft_tensor *input, int64_t block,
                                 weft_block_order order)
{
    draft result;
    if (!begin_blocks(&result, name, input, block, order))
        return NULL;
    weft_expr *side = weft_index(result.context, block);
    weft_expr *area = weft_index(result.context, block * block);
    weft_expr *channels = divided_extent(&result, input, 1, area);
    weft_expr *n = draft_axis(&result, "n", weft_dim(input, 0));
    weft_expr *c = draft_axis(&result, "c", channels);
    weft_expr *y = draft_axis(&result, "y", weft_mul(weft_dim(input, 2), side));
    weft_expr *x = draft_axis(&result, "x", weft_mul(weft_dim(input, 3), side));
    weft_expr *pixel = weft_add(weft_mul(weft_floor_mod(y, side), side), weft_floor_mod(x, side));
    weft_expr *depth = order == WEFT_BLOCKS_BY_PIXEL ? weft_add(weft_mul(pixel, channels), c)
                                                     : weft_add(weft_mul(c, area), pixel);
    return draft_finish(&result,
                        WEFT_AT(input, n, depth, weft_floor_div(y, side), weft_floor_div(x, side)));
}

weft_tensor *weft_space_to_depth(const char *name, weft_tensor *input, int64_t block,
                                 weft_block_order order)
{
    draft result;
    if (!begin_blocks(&result, name, input, block, order))
        return NULL;
    weft_expr *side = weft_index(result.context, block);
    weft_expr *area = weft_index(result.context, block * block), *channels = weft_dim(input, 1);
    weft_expr *n = draft_axis(&result, "n", weft_dim(input, 0));
    weft_expr *depth = draft_axis(&result, "c", weft_mul(channels, area));
    weft_expr *y = draft_axis(&result, "y", divided_extent(&result, input, 2, side));
    weft_expr *x = draft_axis(&result, "x", divided_extent(&result, input, 3, side));
    bool by_pixel = order == WEFT_BLOCKS_BY_PIXEL;
    weft_expr *c = by_pixel ? weft_floor_mod(depth, channels) : weft_floor_div(depth, area);
    weft_expr *pixel = by_pixel ? weft_floor_div(depth, channels) : weft_floor_mod(depth, area);
    weft_expr *row = weft_add(weft_mul(y, side), weft_floor_div(pixel, side));
    weft_expr *column = weft_add(weft_mul(x, side), weft_floor_mod(pixel, side));
    return draft_finish(&result, WEFT_AT(input, n, c, row, column));
}

static void assume_lengths_within(draft *result, weft_tensor *lengths, weft_expr *longest)
{
    weft_expr *zero = weft_index(result->context, 0);
    weft_expr *each = weft_reduce_axis("r0", zero, weft_dim(lengths, 0));
    weft_expr *fits =
        weft_within(weft_cast(WEFT_INDEX, WEFT_AT(lengths, each)), zero, weft_add_int(longest, 1));
    assume_everywhere(result, "in_range", WEFT_EXPRS(each), fits,
                      weft_format(result->context, "a length in '%s' is not from 0 to %s",
                                  weft_tensor_name(lengths), weft_expr_text(longest)));
}

weft_tensor *weft_reverse_sequences(const char *name, weft_tensor *input, weft_tensor *lengths,
                                    int batch_axis, int time_axis)
{
    draft result;
    if (!draft_begin(&result, name, input) || !expect_integers(&result, lengths) ||
        !resolve_axis(&result, input, &batch_axis) || !resolve_axis(&result, input, &time_axis))
        return NULL;
    if (batch_axis == time_axis || weft_rank(lengths) != 1)
        return REFUSE(&result, "'%s' needs two different axes, and a vector of lengths", name);
    draft_assume(&result, weft_equal(weft_dim(lengths, 0), weft_dim(input, batch_axis)),
                 weft_format(result.context, "%s must have a length for each along axis %d of %s",
                             tensor_label(lengths), batch_axis, tensor_label(input)));
    assume_lengths_within(&result, lengths, weft_dim(input, time_axis));
    expr_list source = copy_exprs(draft_axes(&result, weft_shape(input)));
    weft_expr *time = source.items[time_axis];
    weft_expr *length = weft_cast(WEFT_INDEX, WEFT_AT(lengths, source.items[batch_axis]));
    source.items[time_axis] =
        weft_select(weft_less(time, length), weft_sub(weft_add_int(length, -1), time), time);
    return draft_finish(&result, weft_at(input, exprs_of(&source)));
}
