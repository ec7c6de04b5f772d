/* Nearest and linear resampling. A position in the input is a fraction of two indices, so no
 * rounding error can pick the wrong element, and a whole scale becomes a plain stride. */
#include "ir/ops/draft.h"

enum {
    MOST_INTERPOLATED = 4
};
/* Within this, the terms of a scale's fraction are small enough not to overflow a position. */
static const double MOST_SCALED = 65536;

static weft_expr *at_least_one(weft_expr *index)
{
    return weft_max(index, weft_like(index, 1));
}

static fraction source_position(weft_resize_grid grid, weft_expr *place, weft_expr *from,
                                weft_expr *to, fraction scale)
{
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

typedef struct sampling {
    weft_tensor *input;
    expr_list low;
    weft_expr *high[WEFT_MAX_RANK]; /* NULL on an axis that is not interpolated */
    fraction shares[WEFT_MAX_RANK]; /* of the higher element */
} sampling;

/* The element as a float that is wide enough to interpolate in. */
static weft_expr *as_real(weft_expr *element)
{
    weft_type type = weft_expr_type(element);
    if (!weft_type_is_integer(type))
        return widen_half(element);
    return weft_cast(weft_type_size(type) <= 2 ? WEFT_F32 : WEFT_F64, element);
}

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
    weft_type type = weft_expr_type(high);
    weft_expr *share = weft_div(weft_cast(type, self->shares[axis].above),
                                weft_cast(type, self->shares[axis].below));
    return weft_add(weft_mul(low, weft_sub(weft_like(share, 1), share)), weft_mul(high, share));
}

static void sample_axis(draft *result, sampling *self, const weft_resize_options *options, int axis)
{
    weft_expr *from = weft_dim(self->input, axis);
    weft_expr *to = options->shape.count > 0 ? weft_simplify(options->shape.items[axis]) : NULL;
    fraction scale = options->scales ? simplest_fraction(result->context, options->scales[axis])
                                     : (fraction){to, from};
    if (!to)
        to = weft_simplify(weft_floor_div(weft_mul(from, scale.above), scale.below));
    weft_expr *place = draft_axis(result, NULL, to);
    if (to == from && scale.above == scale.below) {
        push_expr(&self->low, place);
        return;
    }
    weft_expr *zero = weft_like(from, 0);
    draft_assume(result, weft_or(weft_greater(from, zero), weft_equal(to, zero)),
                 "an empty axis cannot be resized");
    fraction position = source_position(options->grid, place, from, to, scale);
    weft_expr *index = rounded_position(options->mode, position);
    push_expr(&self->low, inside(index, from));
    if (options->mode != WEFT_RESIZE_LINEAR)
        return;
    self->high[axis] = inside(weft_add_int(index, 1), from);
    self->shares[axis] = (fraction){weft_simplify(weft_floor_mod(position.above, position.below)),
                                    weft_simplify(position.below)};
}

static bool expect_resizable(const draft *result, const weft_tensor *input,
                             const weft_resize_options *options)
{
    int rank = weft_rank(input);
    if ((unsigned)options->mode > WEFT_RESIZE_LINEAR ||
        (unsigned)options->grid > WEFT_GRID_TF_HALF_PIXEL)
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "'%s' has an unknown mode or grid",
                  result->name);
    if (options->shape.count != rank && (options->shape.count != 0 || !options->scales))
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "%s needs %d new extents, or as many scales",
                  tensor_label(input), rank);
    for (int i = 0; options->scales && i < rank; i++)
        if (!(options->scales[i] >= 1 / MOST_SCALED && options->scales[i] <= MOST_SCALED))
            weft_fail(result->context, WEFT_BAD_ARGUMENT,
                      "scales[%d] is %g, but must be from 1/%g to %g", i, options->scales[i],
                      MOST_SCALED, MOST_SCALED);
    if (options->mode == WEFT_RESIZE_LINEAR && weft_tensor_type(input) == WEFT_BOOL)
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "%s must hold numbers to be interpolated",
                  tensor_label(input));
    return expect_indices(result, options->shape, "the shape");
}

weft_tensor *weft_resize(const char *name, weft_tensor *input, weft_resize_options options)
{
    draft result;
    if (!draft_begin(&result, name, input) || !expect_resizable(&result, input, &options))
        return NULL;
    sampling self = {.input = input};
    int interpolated = 0;
    for (int axis = 0; axis < weft_rank(input); axis++) {
        sample_axis(&result, &self, &options, axis);
        interpolated += self.high[axis] != NULL;
    }
    if (interpolated > MOST_INTERPOLATED) {
        weft_fail(result.context, WEFT_UNSUPPORTED, "at most %d axes can be resized linearly",
                  MOST_INTERPOLATED);
        return NULL;
    }
    weft_expr *value =
        interpolated > 0 ? interpolate(&self, self.low, 0) : weft_at(input, exprs_of(&self.low));
    if (interpolated > 0 && weft_type_is_integer(weft_tensor_type(input)))
        value = weft_round(value);
    return draft_finish(&result, weft_cast(weft_tensor_type(input), value));
}
