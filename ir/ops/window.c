/* The geometry of windows. */
#include "ir/ops/window.h"

#include <inttypes.h>

/* Adaptive windows are compared one by one, to see whether they have one length. */
static const int64_t MOST_PLACES_COMPARED = 4096;

static bool expect_setting(const draft *result, const char *setting, int axis, int64_t value,
                           int64_t least)
{
    if (value < least || value > INT32_MAX)
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "%s[%d] is %" PRId64 ", but must be from %" PRId64 " to %d", setting, axis, value,
                  least, INT32_MAX);
    return !draft_failed(result);
}

static weft_expr *adaptive_begin(const window_axis *axis, weft_expr *place)
{
    return weft_floor_div(weft_mul(place, axis->extent), axis->places);
}

static weft_expr *adaptive_end(const window_axis *axis, weft_expr *place)
{
    return weft_ceil_div(weft_mul(weft_add_int(place, 1), axis->extent), axis->places);
}

/* The length that all of the windows have, or 0. */
static int64_t common_length(int64_t extent, int64_t places)
{
    int64_t first = (extent + places - 1) / places;
    for (int64_t i = 1; i < places; i++)
        if (places > MOST_PLACES_COMPARED ||
            ((i + 1) * extent + places - 1) / places - i * extent / places != first)
            return 0;
    return first;
}

static void plan_adaptive(draft *result, window_axis *axis, int64_t places)
{
    draft_assume(result, weft_greater(axis->extent, weft_like(axis->extent, 0)),
                 "an adaptive pool needs at least one element on each spatial axis");
    axis->places = weft_index(result->context, places);
    axis->is_adaptive = true;
    axis->most_taps = WEFT_MAX_ELEMENTS;
    int64_t extent = 0;
    if (!weft_as_integer(axis->extent, &extent))
        return;
    if (extent % places == 0) {
        axis->is_adaptive = false;
        axis->kernel = axis->stride = extent / places;
    } else {
        axis->kernel = common_length(extent, places);
    }
    axis->most_taps = axis->kernel ? axis->kernel : extent / places + 2;
}

static int64_t span_of(const window_axis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

/* How far the last window reaches past the end of the input. */
static weft_expr *overhang(const window_axis *axis)
{
    weft_expr *last_start = weft_mul_int(weft_add_int(axis->places, -1), axis->stride);
    return weft_sub(weft_add_int(last_start, span_of(axis)),
                    weft_add(axis->extent, axis->pad_begin));
}

static void plan_same(window_axis *axis, bool is_upper)
{
    weft_expr *extent = axis->extent;
    axis->places = weft_ceil_div(extent, weft_like(extent, (double)axis->stride));
    weft_expr *total = weft_simplify(weft_relu(overhang(axis)));
    weft_expr *half = weft_floor_div(total, weft_like(total, 2));
    axis->pad_begin = weft_simplify(is_upper ? half : weft_sub(total, half));
    axis->pad_end = weft_simplify(weft_sub(total, axis->pad_begin));
    axis->may_leave_input = !is_known_as(total, 0);
}

static void plan_explicit(draft *result, window_axis *axis, int64_t pad_begin, int64_t pad_end,
                          bool ceil_mode)
{
    weft_context *context = result->context;
    axis->pad_begin = weft_index(context, pad_begin);
    axis->pad_end = weft_index(context, pad_end);
    weft_expr *stride = weft_index(context, axis->stride);
    weft_expr *room = weft_add_int(axis->extent, pad_begin + pad_end - span_of(axis));
    weft_expr *steps = ceil_mode ? weft_ceil_div(room, stride) : weft_floor_div(room, stride);
    draft_assume(
        result, weft_greater_equal(room, weft_index(context, ceil_mode ? 1 - axis->stride : 0)),
        weft_format(context,
                    "the window spans %" PRId64 " on axis %s, but the input has only %s "
                    "there, and %" PRId64 " of padding",
                    span_of(axis), axis->name, weft_expr_text(axis->extent), pad_begin + pad_end));
    axis->places = weft_add_int(steps, 1);
    if (ceil_mode) {
        weft_expr *starts = weft_ceil_div(weft_add_int(axis->extent, pad_begin), stride);
        axis->places = weft_min(axis->places, starts);
        if (pad_end >= span_of(axis)) /* only the last window is ever dropped */
            axis->places = weft_max(axis->places, steps);
        axis->may_leave_padding =
            axis->stride > 1 && !is_known_as(weft_less_equal(overhang(axis), axis->pad_end), true);
    }
    axis->may_leave_input = pad_begin > 0 || pad_end > 0 || axis->may_leave_padding;
}

static void plan_axis(draft *result, const weft_window *window, int index, window_axis *axis)
{
    if (window->kind == WEFT_WINDOW_ADAPTIVE) {
        if (expect_setting(result, "output_size", index, window->output_size[index], 1))
            plan_adaptive(result, axis, window->output_size[index]);
        return;
    }
    axis->kernel = axis->most_taps = window->kernel[index];
    axis->stride = window->strides[index] ? window->strides[index] : 1;
    axis->dilation = window->dilations[index] ? window->dilations[index] : 1;
    if (!expect_setting(result, "kernel", index, axis->kernel, 1) ||
        !expect_setting(result, "strides", index, axis->stride, 1) ||
        !expect_setting(result, "dilations", index, axis->dilation, 1) ||
        !expect_setting(result, "pads_begin", index, window->pads_begin[index], 0) ||
        !expect_setting(result, "pads_end", index, window->pads_end[index], 0))
        return;
    if (span_of(axis) > WEFT_MAX_ELEMENTS)
        weft_fail(result->context, WEFT_UNSUPPORTED, "the window spans more than any tensor");
    else if (window->kind == WEFT_WINDOW_EXPLICIT)
        plan_explicit(result, axis, window->pads_begin[index], window->pads_end[index],
                      window->ceil_mode);
    else
        plan_same(axis, window->kind == WEFT_WINDOW_SAME_UPPER);
}

int window_axes(draft *result, const weft_tensor *input, const weft_window *window,
                window_axis *axes)
{
    static const char *const names[WEFT_MAX_SPATIAL] = {"z", "y", "x"};
    int count = weft_rank(input) - 2;
    if (count < 1 || count > WEFT_MAX_SPATIAL) {
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "%s must have a batch axis, a channel axis and 1 to %d spatial axes",
                  tensor_label(input), WEFT_MAX_SPATIAL);
        return 0;
    }
    if ((unsigned)window->kind > WEFT_WINDOW_ADAPTIVE)
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "%d is not a weft_window_kind",
                  (int)window->kind);
    weft_expr *zero = weft_index(result->context, 0);
    double taps = 1;
    for (int i = 0; i < count; i++) {
        axes[i] = (window_axis){
            .name = names[WEFT_MAX_SPATIAL - count + i],
            .extent = weft_dim(input, i + 2),
            .stride = 1,
            .dilation = 1,
            .pad_begin = zero,
            .pad_end = zero,
        };
        plan_axis(result, window, i, &axes[i]);
        taps *= axes[i].kernel > 0 ? (double)axes[i].kernel : 1;
    }
    if (taps > (double)WEFT_MAX_ELEMENTS)
        weft_fail(result->context, WEFT_UNSUPPORTED, "the window has more taps than any tensor");
    return draft_failed(result) ? 0 : count;
}

static weft_expr *first_position(const window_axis *axis, weft_expr *place)
{
    if (axis->is_adaptive)
        return adaptive_begin(axis, place);
    return weft_sub(weft_mul_int(place, axis->stride), axis->pad_begin);
}

window_tap window_tap_at(const window_axis *axis, weft_expr *place)
{
    weft_context *context = weft_expr_context(axis->extent);
    const char *name = weft_format(context, "r%s", axis->name);
    weft_expr *first = first_position(axis, place);
    if (axis->kernel == 0) {
        weft_expr *position = weft_reduce_axis(name, first, adaptive_end(axis, place));
        return (window_tap){position, position, NULL};
    }
    weft_expr *zero = weft_index(context, 0);
    weft_expr *tap = weft_reduce_axis(name, zero, weft_index(context, axis->kernel));
    weft_expr *position = weft_add(first, weft_mul_int(tap, axis->dilation));
    return (window_tap){tap, position,
                        axis->may_leave_input ? weft_within(position, zero, axis->extent) : NULL};
}

weft_expr *window_count(const window_axis *axis, weft_expr *place, bool counts_padding)
{
    weft_context *context = weft_expr_context(axis->extent);
    weft_expr *first = first_position(axis, place);
    if (axis->kernel == 0)
        return weft_sub(adaptive_end(axis, place), first);
    weft_expr *kernel = weft_index(context, axis->kernel);
    if (!(counts_padding ? axis->may_leave_padding : axis->may_leave_input))
        return kernel;
    weft_expr *dilation = weft_index(context, axis->dilation);
    weft_expr *limit = counts_padding ? weft_add(axis->extent, axis->pad_end) : axis->extent;
    weft_expr *count = weft_min(kernel, weft_ceil_div(weft_sub(limit, first), dilation));
    if (!counts_padding)
        count = weft_sub(count, weft_relu(weft_ceil_div(weft_neg(first), dilation)));
    return weft_simplify(weft_relu(count));
}
