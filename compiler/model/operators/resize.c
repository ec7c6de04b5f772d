/* Resize, its forerunner Upsample, and sampling on a grid. */
#include "compiler/model/integers.h"
#include "ir/tensor/tensor.h"

#include <math.h>
#include <weft/sampling.h>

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

/* Scales that run-time sizes decide, as fractions for every axis. */
typedef struct open_scales {
    expr_list above;
    expr_list below;
} open_scales;

/* False unless the input holds such scales. */
static bool read_open_scales(const call *self, int index, open_scales *scales)
{
    const weft_tensor *given = self->inputs[index];
    int axes[WEFT_MAX_RANK] = {0};
    if (!given || given->values || !map_get(&self->owner->entries, given) ||
        !resized_axes(self, (int)fixed_count(given), axes))
        return false;
    for (int i = 0; i < weft_rank(self->inputs[0]); i++) {
        push_expr(&scales->above, weft_index(self->context, 1));
        push_expr(&scales->below, weft_index(self->context, 1));
    }
    for (int i = 0; i < fixed_count(given); i++) {
        fraction scale = exact_fraction(entry_at(self->owner, given, i));
        if (!scale.above)
            return false;
        scales->above.items[axes[i]] = scale.above;
        scales->below.items[axes[i]] = scale.below;
    }
    return true;
}

/* Fills `region` with the start along every axis, and then the ends. */
static void read_region(const call *self, float *region)
{
    const weft_array *values = constant_input(self, 1);
    int rank = weft_rank(self->inputs[0]), axes[WEFT_MAX_RANK] = {0};
    integer_list given = integers_attribute(self, "axes");
    int count = given.is_given ? given.count : rank;
    if (!values || weft_array_count(values) != 2 * (int64_t)count) {
        weft_fail(self->context, WEFT_BAD_FILE, "tf_crop_and_resize needs a 'roi' of %d numbers",
                  2 * count);
        return;
    }
    for (int i = 0; i < 2 * rank; i++)
        region[i] = i < rank ? 0 : 1;
    if (!resized_axes(self, count, axes))
        return;
    for (int i = 0; i < count; i++) {
        region[axes[i]] = (float)weft_array_get_real(values, i);
        region[rank + axes[i]] = (float)weft_array_get_real(values, count + i);
    }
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

enum {
    NEAREST,
    LINEAR,
    CUBIC
};

static int filter_attribute(const call *self)
{
    return choice_attribute(self, "mode", "nearest linear cubic", NEAREST);
}

static void fill_with_ones(float *scales)
{
    for (int i = 0; i < WEFT_MAX_RANK; i++)
        scales[i] = 1;
}

/* The choice that follows the grids of weft_resize_grid. */
enum {
    CROP_AND_RESIZE = WEFT_GRID_TF_HALF_PIXEL + 1
};

static int grid_attribute(const call *self)
{
    return choice_attribute(self, "coordinate_transformation_mode",
                            "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners "
                            "asymmetric tf_half_pixel_for_nn tf_crop_and_resize",
                            WEFT_GRID_HALF_PIXEL);
}

static weft_tensor *convert_resize(call *self)
{
    int mode =
        choice_attribute(self, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil",
                         WEFT_RESIZE_NEAREST);
    weft_resample_options options = {
        .resize.mode =
            filter_attribute(self) == NEAREST ? (weft_resize_mode)mode : WEFT_RESIZE_LINEAR,
        .is_cubic = filter_attribute(self) == CUBIC,
        .cubic_slope = real_attribute(self, "cubic_coeff_a", -0.75),
        .antialias = flag_attribute(self, "antialias", false),
        .exclude_outside = flag_attribute(self, "exclude_outside", false),
        .outside_value = real_attribute(self, "extrapolation_value", 0)};
    float scales[WEFT_MAX_RANK], region[2 * WEFT_MAX_RANK];
    if (grid_attribute(self) == CROP_AND_RESIZE) {
        read_region(self, region);
        options.region = region;
    } else {
        options.resize.grid = (weft_resize_grid)grid_attribute(self);
    }
    fill_with_ones(scales);
    expr_list shape = {0};
    open_scales open = {0};
    if (self->inputs[3] && fixed_count(self->inputs[3]) != 0) {
        options.resize.scales = read_sizes(self, &shape, scales) ? scales : NULL;
        options.resize.shape = exprs_of(&shape);
    } else if (read_open_scales(self, 2, &open)) {
        options.scale_numerators = exprs_of(&open.above);
        options.scale_denominators = exprs_of(&open.below);
    } else {
        read_scales(self, 2, scales);
        options.resize.scales = scales;
    }
    return weft_resample(self->name, self->inputs[0], options);
}

static weft_tensor *scaled(const char *name, weft_tensor *input, weft_resize_mode mode,
                           const float *scales)
{
    return weft_resize(name, input,
                       (weft_resize_options){mode, WEFT_GRID_ASYMMETRIC, .scales = scales});
}

static weft_tensor *upsampled_by_open_scales(const call *self, const open_scales *scales,
                                             bool is_linear)
{
    weft_resample_options options = {
        {is_linear ? WEFT_RESIZE_LINEAR : WEFT_RESIZE_FLOOR, .grid = WEFT_GRID_ASYMMETRIC},
        .scale_numerators = exprs_of(&scales->above),
        .scale_denominators = exprs_of(&scales->below)};
    draft checks = {.context = self->context, .name = self->name};
    for (int i = 0; i < scales->above.count && !is_linear; i++)
        draft_assume(&checks, weft_greater_equal(scales->above.items[i], scales->below.items[i]),
                     "a scale that run-time sizes decide must be at least 1; fix them, as with "
                     "--dim NAME=N");
    return draft_attach(&checks, weft_resample(self->name, self->inputs[0], options));
}

/* The nearest position is rounded up along an axis that shrinks, and down along one that grows. */
static weft_tensor *convert_upsample(call *self)
{
    float scales[WEFT_MAX_RANK], shrinking[WEFT_MAX_RANK], growing[WEFT_MAX_RANK];
    bool is_linear = choice_attribute(self, "mode", "nearest linear", NEAREST) == LINEAR;
    open_scales open = {0};
    if (read_open_scales(self, 1, &open))
        return upsampled_by_open_scales(self, &open, is_linear);
    fill_with_ones(scales);
    read_scales(self, 1, scales);
    weft_tensor *result = self->inputs[0];
    if (is_linear)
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
    if (filter_attribute(self) != NEAREST || grid_attribute(self) == CROP_AND_RESIZE)
        return NULL;
    self->inputs[0] = input_in_integers(self, 0, NULL, to);
    return self->inputs[0] ? self->row->convert(self) : NULL;
}

static weft_tensor *convert_grid_sample(call *self)
{
    /* Before opset 20, the first and the last had "bi" in their names. */
    static const weft_sample_filter filters[] = {WEFT_SAMPLE_LINEAR, WEFT_SAMPLE_NEAREST,
                                                 WEFT_SAMPLE_CUBIC, WEFT_SAMPLE_LINEAR,
                                                 WEFT_SAMPLE_CUBIC};
    weft_grid_sample_options options = {
        filters[choice_attribute(self, "mode", "linear nearest cubic bilinear bicubic", 0)],
        (weft_sample_padding)choice_attribute(self, "padding_mode", "zeros border reflection", 0),
        flag_attribute(self, "align_corners", false)};
    return weft_grid_sample(self->name, self->inputs[0], self->inputs[1], options);
}

/* Where a place lies between -1 and 1. */
static weft_expr *normalized_place(weft_type type, weft_expr *place, weft_expr *extent, bool aligns)
{
    weft_expr *steps = weft_add_int(extent, -1), *one = weft_like(extent, 1);
    weft_expr *width = aligns ? weft_max(steps, one) : extent;
    weft_expr *from_centre = weft_sub(weft_mul_int(place, 2), aligns ? width : steps);
    return weft_div(weft_cast(type, from_centre), weft_cast(type, width));
}

/* The grid that GridSample takes, from a matrix for each of the batch. */
static weft_tensor *convert_affine_grid(call *self)
{
    weft_tensor *matrices = self->inputs[0];
    weft_exprs size = indices_argument(self, "size", 1);
    int count = size.count - 2;
    if (count < 2 || count > 3 || weft_rank(matrices) != 3 ||
        !is_known_as(weft_dim(matrices, 1), count) ||
        !is_known_as(weft_dim(matrices, 2), count + 1))
        return MALFORMED(self, "%s must be [n, 2, 3] for 4 sizes, or [n, 3, 4] for 5",
                         tensor_label(matrices));
    draft result = {.context = self->context, .name = self->name};
    weft_expr *n = draft_axis(&result, NULL, weft_dim(matrices, 0));
    draft_axes(&result, (weft_exprs){count, size.items + 2});
    weft_expr *row = draft_axis(&result, NULL, weft_index(self->context, count));
    weft_expr *sum = widen_half(WEFT_AT(matrices, n, row, weft_index(self->context, count)));
    for (int i = 0; i < count; i++) {
        weft_expr *factor = widen_half(WEFT_AT(matrices, n, row, weft_index(self->context, i)));
        weft_expr *place = normalized_place(weft_expr_type(factor), result.axes.items[count - i],
                                            size.items[count + 1 - i],
                                            flag_attribute(self, "align_corners", false));
        sum = weft_add(sum, weft_mul(factor, place));
    }
    return draft_finish(&result, weft_cast(weft_tensor_type(matrices), sum));
}

static const model_operator rows[] = {
    {"AffineGrid", 2, 2, FLOATS, convert_affine_grid, "align_corners", .constant_inputs = INPUT(1)},
    {"GridSample", 2, 2, ANY_TYPE, convert_grid_sample,
     .attributes = "mode padding_mode align_corners"},
    {"Resize", 1, 4, ANY_TYPE, convert_resize,
     "mode nearest_mode coordinate_transformation_mode axes keep_aspect_ratio_policy antialias "
     "cubic_coeff_a exclude_outside extrapolation_value",
     .constant_inputs = INPUT(1) | INPUT(2) | INPUT(3), .quantize = quantize_resize,
     .note = "In integers only if it is `nearest`, with no `roi`."},
    {"Upsample", 1, 2, ANY_TYPE, convert_upsample, "mode scales", .constant_inputs = INPUT(1),
     .quantize = quantize_resize},
    {0},
};

const operator_table resize_operators = {"Resampling", "", rows};
