/* Resize, and Upsample, its forerunner. */
#include "compiler/model/integers.h"

#include <math.h>

/* The axis of each entry of the scales or the sizes. */
static bool resized_axes(const call *self, int count, int *axes)
{
    int rank = weft_rank(self->inputs[0]);
    integer_list given = integers_attribute(self, "axes");
    checked_axes(self, given, rank);
    if (count != (given.is_given ? given.count : rank))
        weft_fail(self->context, WEFT_BAD_FILE, "it has %d scales or sizes, but needs %d", count,
                  given.is_given ? given.count : rank);
    for (int i = 0; i < count && !call_failed(self); i++)
        axes[i] = given.is_given ? checked_axis(self, given.items[i], rank) : i;
    return !call_failed(self);
}

static void read_scales(const call *self, int index, float *scales)
{
    const model_attribute *listed = find_attribute(self->node, "scales");
    const weft_array *values = constant_input(self, index);
    if (!values && !(listed && listed->reals)) {
        weft_fail(self->context, WEFT_BAD_FILE, "it needs scales or sizes");
        return;
    }
    int64_t count = values ? weft_array_count(values) : listed->count;
    int axes[WEFT_MAX_RANK] = {0};
    if (!resized_axes(self, count > INT32_MAX ? INT32_MAX : (int)count, axes))
        return;
    for (int i = 0; i < count; i++)
        scales[axes[i]] = values ? (float)weft_array_get_real(values, i) : listed->reals[i];
}

/* One scale for all of `axes`: the least or the greatest that `shape` asks for. */
static void keep_aspect(const call *self, int count, const int *axes, bool is_greatest,
                        expr_list *shape, float *scales)
{
    int64_t from[WEFT_MAX_RANK] = {0}, to = 0;
    double scale = is_greatest ? 0 : INFINITY;
    for (int i = 0; i < count; i++) {
        if (!weft_as_integer(weft_dim(self->inputs[0], axes[i]), &from[i]) || from[i] == 0 ||
            !weft_as_integer(shape->items[axes[i]], &to)) {
            weft_fail(self->context, WEFT_UNSUPPORTED,
                      "'keep_aspect_ratio_policy' needs fixed sizes that are not 0");
            return;
        }
        scale = (is_greatest ? fmax : fmin)(scale, (double)to / (double)from[i]);
    }
    for (int i = 0; i < count; i++) {
        scales[axes[i]] = (float)scale;
        shape->items[axes[i]] =
            weft_real(self->context, WEFT_INDEX, round(scale * (double)from[i]));
    }
}

/* Whether it also sets the scales. */
static bool read_sizes(const call *self, expr_list *shape, float *scales)
{
    weft_exprs sizes = indices_argument(self, "sizes", 3);
    int axes[WEFT_MAX_RANK] = {0};
    if (!resized_axes(self, sizes.count, axes))
        return false;
    *shape = copy_exprs(weft_shape(self->inputs[0]));
    for (int i = 0; i < sizes.count; i++)
        shape->items[axes[i]] = sizes.items[i];
    int policy =
        choice_attribute(self, "keep_aspect_ratio_policy", "stretch not_larger not_smaller", 0);
    if (policy != 0)
        keep_aspect(self, sizes.count, axes, policy == 2, shape, scales);
    return policy != 0;
}

static bool is_linear(const call *self)
{
    return choice_attribute(self, "mode", "nearest linear", 0) == 1;
}

static void fill_with_ones(float *scales)
{
    for (int i = 0; i < WEFT_MAX_RANK; i++)
        scales[i] = 1;
}

static weft_tensor *convert_resize(call *self)
{
    int grid = choice_attribute(self, "coordinate_transformation_mode",
                                "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners "
                                "asymmetric tf_half_pixel_for_nn",
                                WEFT_GRID_HALF_PIXEL);
    int mode =
        choice_attribute(self, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil",
                         WEFT_RESIZE_NEAREST);
    if (is_linear(self))
        mode = WEFT_RESIZE_LINEAR;
    if (flag_attribute(self, "antialias", false) && mode == WEFT_RESIZE_LINEAR)
        return UNSUPPORTED(self, "weft does not resize with 'antialias'");
    float scales[WEFT_MAX_RANK];
    fill_with_ones(scales);
    expr_list shape = {0};
    bool has_scales = !self->inputs[3] || fixed_count(self->inputs[3]) == 0;
    if (has_scales)
        read_scales(self, 2, scales);
    else
        has_scales = read_sizes(self, &shape, scales);
    return weft_resize(self->name, self->inputs[0],
                       (weft_resize_options){(weft_resize_mode)mode, (weft_resize_grid)grid,
                                             exprs_of(&shape), has_scales ? scales : NULL});
}

static weft_tensor *scaled(const char *name, weft_tensor *input, weft_resize_mode mode,
                           const float *scales)
{
    return weft_resize(name, input,
                       (weft_resize_options){mode, WEFT_GRID_ASYMMETRIC, .scales = scales});
}

/* The nearest position is rounded up along an axis that shrinks, and down along one that grows. */
static weft_tensor *convert_upsample(call *self)
{
    float scales[WEFT_MAX_RANK], shrinking[WEFT_MAX_RANK], growing[WEFT_MAX_RANK];
    fill_with_ones(scales);
    read_scales(self, 1, scales);
    weft_tensor *result = self->inputs[0];
    if (is_linear(self))
        return scaled(self->name, result, WEFT_RESIZE_LINEAR, scales);
    bool shrinks = false, grows = false;
    for (int i = 0; i < WEFT_MAX_RANK; i++) {
        shrinking[i] = scales[i] < 1 ? scales[i] : 1;
        growing[i] = scales[i] < 1 ? 1 : scales[i];
        shrinks |= shrinking[i] != 1;
        grows |= growing[i] != 1;
    }
    if (shrinks)
        result = scaled(grows ? part_name(self, "shrunk") : self->name, result, WEFT_RESIZE_CEIL,
                        shrinking);
    return shrinks && !grows ? result : scaled(self->name, result, WEFT_RESIZE_FLOOR, growing);
}

static weft_tensor *quantize_resize(call *self, weft_quantization to)
{
    if (is_linear(self))
        return NULL;
    self->inputs[0] = input_in_integers(self, 0, NULL, to);
    return self->inputs[0] ? self->row->convert(self) : NULL;
}

static const model_operator rows[] = {
    {"Resize", 1, 4, ANY_TYPE, convert_resize,
     "mode nearest_mode coordinate_transformation_mode axes keep_aspect_ratio_policy antialias "
     "cubic_coeff_a exclude_outside extrapolation_value",
     .constant_inputs = INPUT(1) | INPUT(2) | INPUT(3), .quantize = quantize_resize,
     .note = "Nearest and linear, without `antialias` or `tf_crop_and_resize`."},
    {"Upsample", 1, 2, ANY_TYPE, convert_upsample, "mode scales", .constant_inputs = INPUT(1),
     .quantize = quantize_resize},
    {0},
};

const operator_table resize_operators = {"Resampling", "", rows};
