/* Resizing. A position in the input is a fraction of two indices, so no rounding error can pick the
 * wrong element, and a whole scale becomes a plain stride.
 *
 * Nearest and linear resizing are one formula. The wider filters, cubic and antialiased, take one
 * axis at a time, each with a table of weights. */
#include "ir/ops/filter.h"

#include <math.h>
#include <weft/sampling.h>

enum {
    MOST_INTERPOLATED = 4
};
/* Within this, the terms of a scale's fraction are small enough not to overflow a position. */
static const double MOST_SCALED = 65536;
/* The same for the ends of a region, which are rounded to this many parts where they need more. */
static const int64_t MOST_REGION_PARTS = (int64_t)1 << 24;
static const double FARTHEST_REGION = 1024;

typedef struct resized_axis {
    weft_expr *from;
    weft_expr *to;
    fraction scale;
    bool is_unchanged;
    /* A region is from first / parts to last / parts. There is none if `parts` is 0. */
    int64_t first;
    int64_t last;
    int64_t parts;
} resized_axis;

typedef struct resizing {
    draft result;
    weft_tensor *input;
    weft_resample_options options;
    resized_axis axes[WEFT_MAX_RANK];
} resizing;

static weft_expr *at_least_one(weft_expr *index)
{
    return weft_max(index, weft_like(index, 1));
}

/* The corners of a region are aligned, but a result of one element takes its centre. */
static fraction region_position(const resized_axis *axis, weft_expr *place)
{
    weft_expr *steps = weft_add_int(axis->to, -1);
    weft_expr *is_single = weft_less(steps, weft_like(steps, 1));
    weft_expr *gone = weft_select(is_single, weft_like(place, 1), place);
    weft_expr *whole = weft_select(is_single, weft_like(place, 2), steps);
    weft_expr *share =
        weft_add(weft_mul_int(whole, axis->first), weft_mul_int(gone, axis->last - axis->first));
    return (fraction){weft_mul(share, weft_add_int(axis->from, -1)),
                      at_least_one(weft_mul_int(whole, axis->parts))};
}

static fraction source_position(const resizing *self, const resized_axis *axis, weft_expr *place)
{
    if (axis->parts > 0)
        return region_position(axis, place);
    weft_resize_grid grid = self->options.resize.grid;
    weft_expr *from = axis->from, *to = axis->to;
    fraction scale = axis->scale;
    if (grid == WEFT_GRID_ALIGN_CORNERS)
        return (fraction){weft_mul(place, weft_add_int(from, -1)),
                          at_least_one(weft_add_int(to, -1))};
    if (grid == WEFT_GRID_ASYMMETRIC)
        return (fraction){weft_mul(place, scale.below), at_least_one(scale.above)};
    weft_expr *above = weft_mul(weft_add_int(weft_mul_int(place, 2), 1), scale.below);
    if (grid != WEFT_GRID_TF_HALF_PIXEL)
        above = weft_sub(above, scale.above);
    if (grid == WEFT_GRID_HALF_PIXEL_SYMMETRIC)
        above = weft_add(above, weft_sub(weft_mul(from, scale.above), weft_mul(to, scale.below)));
    if (grid == WEFT_GRID_PYTORCH_HALF_PIXEL)
        above = weft_select(weft_greater(to, weft_like(to, 1)), above, weft_like(to, 0));
    return (fraction){above, at_least_one(weft_mul_int(scale.above, 2))};
}

static weft_expr *rounded_position(weft_resize_mode mode, fraction position)
{
    weft_expr *twice = weft_mul_int(position.above, 2), *whole = weft_mul_int(position.below, 2);
    switch (mode) {
    case WEFT_RESIZE_NEAREST:
        return weft_ceil_div(weft_sub(twice, position.below), whole);
    case WEFT_RESIZE_NEAREST_UP:
        return weft_floor_div(weft_add(twice, position.below), whole);
    case WEFT_RESIZE_CEIL:
        return weft_ceil_div(position.above, position.below);
    default:
        return weft_floor_div(position.above, position.below);
    }
}

static weft_expr *inside(weft_expr *index, weft_expr *extent)
{
    return weft_simplify(weft_min(weft_relu(index), weft_add_int(extent, -1)));
}

static weft_expr *as_real(weft_expr *element)
{
    return weft_cast(interpolation_type(weft_expr_type(element)), element);
}

static weft_expr *real_quotient(weft_type type, weft_expr *above, weft_expr *below)
{
    return weft_div(weft_cast(type, above), weft_cast(type, below));
}

typedef struct sampling {
    weft_tensor *input;
    expr_list low;
    weft_expr *high[WEFT_MAX_RANK]; /* NULL on an axis that is not interpolated */
    fraction shares[WEFT_MAX_RANK]; /* of the higher element */
} sampling;

static weft_expr *interpolate(const sampling *self, expr_list indices, int axis)
{
    while (axis < indices.count && !self->high[axis])
        axis++;
    if (axis == indices.count)
        return as_real(weft_at(self->input, exprs_of(&indices)));
    weft_expr *low = interpolate(self, indices, axis + 1);
    indices.items[axis] = self->high[axis];
    weft_expr *high = interpolate(self, indices, axis + 1);
    if (!high)
        return NULL;
    weft_expr *share =
        real_quotient(weft_expr_type(high), self->shares[axis].above, self->shares[axis].below);
    return weft_add(weft_mul(low, weft_sub(weft_like(share, 1), share)), weft_mul(high, share));
}

/* The nearest element to `point`, or the linear interpolation around it. */
static weft_expr *sampled_at(const resizing *self, weft_exprs point)
{
    weft_resize_mode mode = self->options.resize.mode;
    sampling around = {self->input, .low = copy_exprs(point)};
    int interpolated = 0;
    for (int i = 0; i < point.count; i++) {
        const resized_axis *axis = &self->axes[i];
        if (axis->is_unchanged)
            continue;
        fraction position = source_position(self, axis, point.items[i]);
        weft_expr *index = rounded_position(mode, position);
        around.low.items[i] = inside(index, axis->from);
        if (mode != WEFT_RESIZE_LINEAR)
            continue;
        interpolated++;
        around.high[i] = inside(weft_add_int(index, 1), axis->from);
        around.shares[i] = (fraction){weft_simplify(weft_floor_mod(position.above, position.below)),
                                      weft_simplify(position.below)};
    }
    if (interpolated > MOST_INTERPOLATED) {
        weft_fail(self->result.context, WEFT_UNSUPPORTED, "at most %d axes can be resized linearly",
                  MOST_INTERPOLATED);
        return NULL;
    }
    if (interpolated == 0)
        return weft_at(self->input, exprs_of(&around.low));
    return from_interpolated(weft_tensor_type(self->input), interpolate(&around, around.low, 0));
}

static filter filter_of(const resizing *self)
{
    return (filter){self->options.is_cubic, self->options.cubic_slope};
}

/* How many times wider than usual the filter is. */
static fraction stretch_of(const resizing *self, const resized_axis *axis)
{
    weft_expr *one = weft_like(axis->to, 1), *above = at_least_one(axis->scale.above);
    return self->options.antialias ? (fraction){weft_max(axis->scale.below, above), above}
                                   : (fraction){one, one};
}

/* The taps on each side of a position. */
static weft_expr *reach_of(const resizing *self, const resized_axis *axis)
{
    fraction stretch = stretch_of(self, axis);
    return weft_simplify(
        weft_ceil_div(weft_mul_int(stretch.above, filter_radius(filter_of(self))), stretch.below));
}

static weft_expr *tap_index(const resizing *self, const resized_axis *axis, weft_expr *place,
                            weft_expr *tap)
{
    weft_expr *below = rounded_position(WEFT_RESIZE_FLOOR, source_position(self, axis, place));
    return weft_add(weft_sub(weft_add_int(below, 1), reach_of(self, axis)), tap);
}

static weft_expr *tap_weight(const resizing *self, const resized_axis *axis, weft_expr *place,
                             weft_expr *tap)
{
    weft_type type = interpolation_type(weft_tensor_type(self->input));
    fraction position = source_position(self, axis, place), stretch = stretch_of(self, axis);
    weft_expr *index = tap_index(self, axis, place, tap);
    weft_expr *gap = weft_simplify(weft_sub(weft_mul(index, position.below), position.above));
    weft_expr *distance = weft_mul(real_quotient(type, gap, position.below),
                                   real_quotient(type, stretch.below, stretch.above));
    weft_expr *weight = filter_weight(filter_of(self), distance);
    if (!self->options.exclude_outside)
        return weight;
    return weft_select(weft_within(index, weft_like(index, 0), axis->from), weight,
                       weft_like(weight, 0));
}

static weft_expr *new_tap_axis(const resizing *self, const resized_axis *axis)
{
    return weft_reduce_axis("rt", weft_like(axis->to, 0), weft_mul_int(reach_of(self, axis), 2));
}

/* The weights [tap, place], which add up to 1 at each place. */
static weft_tensor *tabulate_weights(const resizing *self, const resized_axis *axis,
                                     const draft *pass)
{
    draft sums = draft_part(pass, "total"), table = draft_part(pass, "weights");
    weft_expr *each = new_tap_axis(self, axis);
    weft_expr *weight = tap_weight(self, axis, draft_axis(&sums, NULL, axis->to), each);
    weft_tensor *totals =
        draft_finish(&sums, weft_reduce(&weft_sum, WEFT_EXPRS(each), WEFT_EXPRS(weight)));
    weft_expr *tap = draft_axis(&table, NULL, weft_mul_int(reach_of(self, axis), 2));
    weft_expr *place = draft_axis(&table, NULL, axis->to);
    return draft_finish(&table,
                        weft_div(tap_weight(self, axis, place, tap), WEFT_AT(totals, place)));
}

static weft_tensor *filtered_along(const resizing *self, weft_tensor *input, int index)
{
    const resized_axis *axis = &self->axes[index];
    draft pass = draft_part(&self->result, weft_format(self->result.context, "axis%d", index));
    weft_tensor *weights = tabulate_weights(self, axis, &pass);
    expr_list shape = copy_exprs(weft_shape(input));
    shape.items[index] = axis->to;
    expr_list source = copy_exprs(draft_axes(&pass, exprs_of(&shape)));
    weft_expr *place = source.items[index], *tap = new_tap_axis(self, axis);
    source.items[index] = inside(tap_index(self, axis, place, tap), axis->from);
    weft_expr *product =
        weft_mul(as_real(weft_at(input, exprs_of(&source))), WEFT_AT(weights, tap, place));
    return draft_finish(&pass, weft_reduce(&weft_sum, WEFT_EXPRS(tap), WEFT_EXPRS(product)));
}

static weft_expr *filtered_at(const resizing *self, weft_exprs point)
{
    weft_tensor *filtered = self->input;
    for (int i = 0; i < point.count && filtered; i++)
        if (!self->axes[i].is_unchanged)
            filtered = filtered_along(self, filtered, i);
    weft_expr *value = weft_at(filtered, point);
    return filtered == self->input ? value
                                   : from_interpolated(weft_tensor_type(self->input), value);
}

static weft_expr *only_inside_input(const resizing *self, weft_exprs point, weft_expr *value)
{
    for (int i = 0; i < point.count; i++) {
        const resized_axis *axis = &self->axes[i];
        if (axis->is_unchanged)
            continue;
        fraction position = region_position(axis, point.items[i]);
        weft_expr *last = weft_mul(weft_add_int(axis->from, -1), position.below);
        weft_expr *is_inside =
            weft_within(position.above, weft_like(last, 0), weft_add_int(last, 1));
        value = weft_select(is_inside, value, weft_like(value, self->options.outside_value));
    }
    return value;
}

/* Each end stands for the simplest fraction that rounds to it, as a scale does. */
static void plan_region(weft_context *context, resized_axis *axis, float first, float last)
{
    const float ends[] = {first, last};
    axis->parts = 1;
    for (int i = 0; i < 2; i++) {
        int64_t below = MOST_REGION_PARTS;
        if (ends[i] == 0 || fabsf(ends[i]) * (float)MOST_REGION_PARTS >= 1)
            weft_as_integer(simplest_fraction(context, fabsf(ends[i])).below, &below);
        axis->parts =
            below < MOST_REGION_PARTS / axis->parts ? axis->parts * below : MOST_REGION_PARTS;
    }
    axis->first = llround((double)first * (double)axis->parts);
    axis->last = llround((double)last * (double)axis->parts);
    axis->is_unchanged &= first == 0 && last == 1;
}

static void plan_axis(resizing *self, int index)
{
    draft *result = &self->result;
    const weft_resample_options *options = &self->options;
    weft_exprs shape = options->resize.shape;
    weft_expr *from = weft_dim(self->input, index), *zero = weft_like(from, 0);
    weft_expr *to = shape.count > 0 ? weft_simplify(shape.items[index]) : NULL;
    fraction scale = {to, from};
    if (options->scale_numerators.count > 0) {
        scale = (fraction){weft_simplify(options->scale_numerators.items[index]),
                           weft_simplify(options->scale_denominators.items[index])};
        draft_assume(result, weft_greater(weft_min(scale.above, scale.below), zero),
                     "a scale must be positive");
    } else if (options->resize.scales) {
        scale = simplest_fraction(result->context, options->resize.scales[index]);
    }
    if (!to)
        to = weft_simplify(weft_floor_div(weft_mul(from, scale.above), scale.below));
    resized_axis *axis = &self->axes[index];
    *axis =
        (resized_axis){from, to, scale, .is_unchanged = to == from && scale.above == scale.below};
    if (options->region)
        plan_region(result->context, axis, options->region[index],
                    options->region[weft_rank(self->input) + index]);
    draft_axis(result, NULL, to);
    if (!axis->is_unchanged)
        draft_assume(result, weft_or(weft_greater(from, zero), weft_equal(to, zero)),
                     "an empty axis cannot be resized");
}

static bool expect_resizable(const resizing *self)
{
    weft_context *context = self->result.context;
    const weft_resize_options *options = &self->options.resize;
    weft_exprs numerators = self->options.scale_numerators,
               denominators = self->options.scale_denominators;
    int rank = weft_rank(self->input);
    if ((unsigned)options->mode > WEFT_RESIZE_LINEAR ||
        (unsigned)options->grid > WEFT_GRID_TF_HALF_PIXEL)
        weft_fail(context, WEFT_BAD_ARGUMENT, "'%s' has an unknown mode or grid",
                  self->result.name);
    bool has_scales = options->scales || numerators.count > 0;
    if ((options->shape.count != rank && (options->shape.count != 0 || !has_scales)) ||
        (numerators.count != 0 && numerators.count != rank) ||
        denominators.count != numerators.count)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s needs %d new extents, or as many scales",
                  tensor_label(self->input), rank);
    for (int i = 0; options->scales && i < rank; i++)
        if (!(options->scales[i] >= 1 / MOST_SCALED && options->scales[i] <= MOST_SCALED))
            weft_fail(context, WEFT_BAD_ARGUMENT, "scales[%d] is %g, but must be from 1/%g to %g",
                      i, options->scales[i], MOST_SCALED, MOST_SCALED);
    for (int i = 0; self->options.region && i < 2 * rank; i++)
        if (!(fabsf(self->options.region[i]) <= FARTHEST_REGION))
            weft_fail(context, WEFT_BAD_ARGUMENT,
                      "the region has an end at %g, but must be within %g of 0",
                      self->options.region[i], FARTHEST_REGION);
    if (options->mode == WEFT_RESIZE_LINEAR && weft_tensor_type(self->input) == WEFT_BOOL)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s must hold numbers to be interpolated",
                  tensor_label(self->input));
    return expect_indices(&self->result, options->shape, "the shape") &&
           expect_indices(&self->result, numerators, "the scales") &&
           expect_indices(&self->result, denominators, "the scales");
}

weft_tensor *weft_resample(const char *name, weft_tensor *input, weft_resample_options options)
{
    resizing self = {.input = input, .options = options};
    if (!draft_begin(&self.result, name, input) || !expect_resizable(&self))
        return NULL;
    for (int axis = 0; axis < weft_rank(input); axis++)
        plan_axis(&self, axis);
    weft_exprs point = exprs_of(&self.result.axes);
    bool is_wide =
        options.resize.mode == WEFT_RESIZE_LINEAR && (options.is_cubic || options.antialias);
    weft_expr *value = is_wide ? filtered_at(&self, point) : sampled_at(&self, point);
    return draft_finish(&self.result,
                        options.region ? only_inside_input(&self, point, value) : value);
}

weft_tensor *weft_resize(const char *name, weft_tensor *input, weft_resize_options options)
{
    return weft_resample(name, input, (weft_resample_options){.resize = options});
}
