/* A transposed convolution, as plain convolutions whose results are interleaved.
 *
 * Along an axis, tap k carries input i to place i * stride + k * dilation. Taps that lie a period
 * apart reach the same places, and together they are a phase: a short convolution of stride 1. With
 * a kernel of 3 and a stride of 2, taps 0 and 2 make the even places, and tap 1 the odd ones.
 *
 * Phases with equally many taps form a family, and are the output channels of one convolution. An
 * axis has at most two families, since its phases differ by at most one tap. */
#include "ir/ops/draft.h"

#include <inttypes.h>
#include <weft/layers.h>

typedef struct family {
    int64_t first_phase;
    int64_t phase_count; /* may be 0 */
    int64_t taps;        /* likewise */
    /* The padding of its convolution, without what would only make places that are cropped. */
    int64_t pad_begin;
    int64_t pad_end;
} family;

enum {
    LONGER,
    SHORTER,
    FAMILY_COUNT
};

typedef struct transposed_axis {
    int64_t kernel;
    int64_t stride;
    int64_t dilation;
    int64_t spacing;      /* taps reach only its multiples: the gcd of stride and dilation */
    int64_t period;       /* stride / spacing, which is the number of phases */
    int64_t tap_distance; /* in the input, between the taps of a phase */
    weft_expr *extent;    /* of the input */
    weft_expr *places;    /* of the result */
    weft_expr *cropped;   /* before the result's first place */
    family families[FAMILY_COUNT];

    /* Of one place of the result. */
    weft_expr *phase;
    weft_expr *position; /* of the input that the phase's first tap reads */
} transposed_axis;

typedef struct transposition {
    draft result;
    weft_tensor *input;
    weft_tensor *weights;
    int64_t groups;
    weft_expr *group_inputs;
    weft_expr *group_outputs;
    int axis_count;
    transposed_axis axes[WEFT_MAX_SPATIAL];
    const family *chosen[WEFT_MAX_SPATIAL]; /* for the convolution that is being built */
} transposition;

/* Settings up to this keep every product of two of them within an index. */
static const int64_t LARGEST_SETTING = 1 << 20;

static int64_t clamped(int64_t value, int64_t low, int64_t high)
{
    return value < low ? low : value > high ? high : value;
}

static int64_t greatest_common_divisor(int64_t left, int64_t right)
{
    return right == 0 ? left : greatest_common_divisor(right, left % right);
}

static bool expect_setting(const draft *result, const char *setting, int64_t value, int64_t least)
{
    if (value < least || value > LARGEST_SETTING)
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, setting, value,
                  least, LARGEST_SETTING);
    return !draft_failed(result);
}

/* The last place that a tap reaches, plus one. */
static weft_expr *uncropped_extent(const transposed_axis *axis)
{
    return weft_add_int(weft_mul_int(weft_add_int(axis->extent, -1), axis->stride),
                        ((axis->kernel - 1) * axis->dilation) + 1);
}

static void plan_cropping(transposed_axis *axis, const weft_conv_transpose_options *options,
                          int index)
{
    const weft_window *window = &options->conv.window;
    weft_expr *whole = weft_add_int(uncropped_extent(axis), options->output_padding[index]);
    if (options->output_shape.count == 0 && window->kind == WEFT_WINDOW_EXPLICIT) {
        axis->cropped = weft_like(whole, (double)window->pads_begin[index]);
        axis->places = weft_add_int(whole, -window->pads_begin[index] - window->pads_end[index]);
        return;
    }
    axis->places = options->output_shape.count > 0 ? options->output_shape.items[index]
                                                   : weft_mul_int(axis->extent, axis->stride);
    weft_expr *excess = weft_relu(weft_sub(whole, axis->places));
    weft_expr *half = weft_floor_div(excess, weft_like(excess, 2));
    axis->cropped =
        weft_simplify(window->kind == WEFT_WINDOW_SAME_UPPER ? half : weft_sub(excess, half));
}

static int64_t span_of(const transposed_axis *axis, const family *phases)
{
    return (phases->taps - 1) * axis->tap_distance;
}

/* A full convolution is padded by its span on both sides. Where cropping is known now, the
 * positions that no place of the result reads are left out. */
static void plan_padding(const transposed_axis *axis, family *phases)
{
    int64_t span = span_of(axis, phases), before = 0, after = 0;
    phases->pad_begin = phases->pad_end = span;
    weft_expr *end = weft_add(axis->cropped, axis->places);
    if (span <= 0 || !weft_as_integer(axis->cropped, &before) ||
        !weft_as_integer(weft_sub(uncropped_extent(axis), end), &after))
        return;
    int64_t last_phase = phases->first_phase + phases->phase_count - 1;
    int64_t early = before - (last_phase * axis->dilation);
    int64_t late = ((axis->kernel - 1 - phases->first_phase) * axis->dilation) - after;
    int64_t begin = span - clamped((early + axis->stride - 1) / axis->stride, 0, span);
    int64_t finish = clamped(late / axis->stride, 0, span);
    /* A convolution needs room for one window. */
    bool has_room =
        begin + finish >= span ||
        is_known_as(weft_greater(axis->extent, weft_like(end, (double)(span - begin - finish))),
                    true);
    phases->pad_begin = begin;
    phases->pad_end = has_room ? finish : span - begin;
}

static bool plan_axis(transposition *self, const weft_conv_transpose_options *options, int index)
{
    draft *result = &self->result;
    const weft_window *window = &options->conv.window;
    transposed_axis *axis = &self->axes[index];
    *axis = (transposed_axis){.stride = window->strides[index] ? window->strides[index] : 1,
                              .dilation = window->dilations[index] ? window->dilations[index] : 1,
                              .extent = weft_dim(self->input, index + 2)};
    if (!weft_as_integer(weft_dim(self->weights, index + 2), &axis->kernel) ||
        (window->kernel[index] != 0 && window->kernel[index] != axis->kernel))
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "the kernel of %s must have a fixed size, which is that of the window",
                  tensor_label(self->weights));
    if (!expect_setting(result, "a kernel", axis->kernel, 1) ||
        !expect_setting(result, "a stride", axis->stride, 1) ||
        !expect_setting(result, "a dilation", axis->dilation, 1) ||
        !expect_setting(result, "a pad", window->pads_begin[index], 0) ||
        !expect_setting(result, "a pad", window->pads_end[index], 0) ||
        !expect_setting(result, "an output padding", options->output_padding[index], 0))
        return false;
    axis->spacing = greatest_common_divisor(axis->stride, axis->dilation);
    axis->period = axis->stride / axis->spacing;
    axis->tap_distance = axis->dilation / axis->spacing;
    plan_cropping(axis, options, index);
    draft_assume(result, weft_greater(axis->places, weft_like(axis->places, 0)),
                 "the pads leave nothing of the result");
    int64_t taps = axis->kernel / axis->period, longer = axis->kernel % axis->period;
    axis->families[LONGER] = (family){0, longer, .taps = taps + 1};
    axis->families[SHORTER] = (family){longer, axis->period - longer, .taps = taps};
    for (int i = 0; i < FAMILY_COUNT; i++)
        plan_padding(axis, &axis->families[i]);
    return !draft_failed(result);
}

/* Adds the axis to the result, and solves place = position * stride + phase * dilation. */
static void locate_place(draft *result, transposed_axis *axis, const char *name)
{
    weft_expr *place = weft_add(draft_axis(result, name, axis->places), axis->cropped);
    int64_t inverse = 1;
    while (axis->period > 1 && inverse * axis->tap_distance % axis->period != 1)
        inverse++;
    weft_expr *step = weft_floor_div(place, weft_like(place, (double)axis->spacing));
    axis->phase =
        weft_floor_mod(weft_mul_int(step, inverse), weft_like(place, (double)axis->period));
    weft_expr *reached = axis->tap_distance == 1
                             ? place
                             : weft_sub(place, weft_mul_int(axis->phase, axis->dilation));
    axis->position = weft_floor_div(reached, weft_like(place, (double)axis->stride));
}

/* The output channels of the chosen families' convolution are these, in row-major order: the group,
 * the phase along each axis, and the channel in the group. */
static expr_list channel_shape(const transposition *self)
{
    expr_list shape = {0};
    push_expr(&shape, weft_index(self->result.context, self->groups));
    for (int i = 0; i < self->axis_count; i++)
        push_expr(&shape, weft_index(self->result.context, self->chosen[i]->phase_count));
    push_expr(&shape, self->group_outputs);
    return shape;
}

/* A convolution's taps run forward through the input, so each phase's are reversed. */
static weft_tensor *family_weights(const transposition *self, const draft *convolution)
{
    draft result = draft_part(convolution, "weights");
    expr_list shape = channel_shape(self), parts = {0}, source = {0};
    weft_expr *output = draft_axis(&result, NULL, product_of(result.context, exprs_of(&shape)));
    push_unflattened(&parts, output, exprs_of(&shape));
    weft_expr *within = draft_axis(&result, NULL, self->group_inputs);
    push_expr(&source, weft_add(weft_mul(parts.items[0], self->group_inputs), within));
    push_expr(&source, parts.items[parts.count - 1]);
    for (int i = 0; i < self->axis_count; i++) {
        const family *phases = self->chosen[i];
        int64_t period = self->axes[i].period;
        weft_expr *tap = draft_axis(&result, NULL, weft_index(result.context, phases->taps));
        weft_expr *last =
            weft_add_int(parts.items[i + 1], phases->first_phase + ((phases->taps - 1) * period));
        push_expr(&source, weft_sub(last, weft_mul_int(tap, period)));
    }
    for (int i = 0; i < source.count; i++)
        source.items[i] = weft_simplify(source.items[i]);
    return draft_finish(&result, weft_at(self->weights, exprs_of(&source)));
}

/* Builds the chosen families' convolution, and reads what it has for one place of the result. */
static weft_expr *family_element(const transposition *self, const char *part)
{
    draft convolution = draft_part(&self->result, part);
    weft_conv_options options = {.groups = self->groups};
    weft_expr *channel = self->result.axes.items[1];
    expr_list shape = channel_shape(self), parts = {0}, source = {.count = 2};
    push_expr(&parts, weft_floor_div(channel, self->group_outputs));
    for (int i = 0; i < self->axis_count; i++) {
        const transposed_axis *axis = &self->axes[i];
        const family *phases = self->chosen[i];
        options.window.dilations[i] = axis->tap_distance;
        options.window.pads_begin[i] = phases->pad_begin;
        options.window.pads_end[i] = phases->pad_end;
        push_expr(&parts, phases->phase_count == 1
                              ? weft_like(channel, 0)
                              : weft_add_int(axis->phase, -phases->first_phase));
        push_expr(&source, weft_add_int(axis->position, phases->pad_begin - span_of(axis, phases)));
    }
    push_expr(&parts, weft_floor_mod(channel, self->group_outputs));
    source.items[0] = self->result.axes.items[0];
    source.items[1] =
        weft_simplify(flat_position(convolution.context, exprs_of(&parts), exprs_of(&shape)));
    weft_tensor *weights = family_weights(self, &convolution);
    return weft_at(weft_conv(convolution.name, self->input, weights, options), exprs_of(&source));
}

/* Picks among the families of axis `index` and of those after it. `part` names the earlier picks.
 */
static weft_expr *interleaved(transposition *self, int index, const char *part)
{
    if (index == self->axis_count)
        return family_element(self, part);
    weft_context *context = self->result.context;
    const transposed_axis *axis = &self->axes[index];
    weft_expr *zero = weft_real(context, weft_tensor_type(self->input), 0);
    weft_expr *elements[FAMILY_COUNT] = {zero, zero};
    for (int i = 0; i < FAMILY_COUNT; i++) {
        const family *phases = self->chosen[index] = &axis->families[i];
        if (phases->phase_count > 0 && phases->taps > 0)
            elements[i] = interleaved(
                self, index + 1,
                weft_format(context, "%s%s%" PRId64, part, index > 0 ? "x" : "", phases->taps));
    }
    weft_expr *value = elements[SHORTER];
    weft_expr *longer_count = weft_index(context, axis->families[LONGER].phase_count);
    if (axis->families[LONGER].phase_count > 0)
        value = weft_select(weft_less(axis->phase, longer_count), elements[LONGER], value);
    if (axis->spacing == 1)
        return value;
    weft_expr *place = weft_add(self->result.axes.items[index + 2], axis->cropped);
    weft_expr *offset = weft_floor_mod(place, weft_index(context, axis->spacing));
    return weft_select(weft_equal(offset, weft_index(context, 0)), value, zero);
}

static bool expect_operands(transposition *self, const weft_conv_transpose_options *options)
{
    draft *result = &self->result;
    if (!expect_floats(result, self->input) ||
        !expect_same_type(result, self->input, self->weights) ||
        !expect_indices(result, options->output_shape, "the output's shape") ||
        !expect_setting(result, "the number of groups", self->groups, 1))
        return false;
    if (self->axis_count < 1 || self->axis_count > WEFT_MAX_SPATIAL ||
        weft_rank(self->weights) != weft_rank(self->input))
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "%s and the weights %s must both have two axes and then 1 to %d spatial ones",
                  tensor_label(self->input), tensor_label(self->weights), WEFT_MAX_SPATIAL);
    if ((unsigned)options->conv.window.kind >= WEFT_WINDOW_ADAPTIVE ||
        (options->output_shape.count != 0 && options->output_shape.count != self->axis_count))
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "'%s' needs a window that is not adaptive, and no output shape but a spatial one",
                  result->name);
    return !draft_failed(result);
}

static void plan_channels(transposition *self, const weft_tensor *bias)
{
    draft *result = &self->result;
    weft_expr *groups = weft_index(result->context, self->groups);
    weft_expr *inputs = weft_dim(self->input, 1);
    self->group_inputs = weft_simplify(weft_floor_div(weft_dim(self->weights, 0), groups));
    self->group_outputs = weft_dim(self->weights, 1);
    weft_expr *outputs = weft_mul(self->group_outputs, groups);
    draft_assume(result,
                 weft_and(weft_equal(weft_dim(self->weights, 0), inputs),
                          weft_equal(weft_mul(self->group_inputs, groups), inputs)),
                 weft_format(result->context, "the weights %s do not fit the channels of %s",
                             tensor_label(self->weights), tensor_label(self->input)));
    if (bias && expect_same_type(result, self->input, bias))
        draft_assume(result,
                     weft_rank(bias) == 1 ? weft_equal(weft_dim(bias, 0), outputs)
                                          : weft_integer(result->context, WEFT_BOOL, false),
                     weft_format(result->context,
                                 "the bias %s must have an element for each output of %s",
                                 tensor_label(bias), tensor_label(self->weights)));
    draft_axis(result, "n", weft_dim(self->input, 0));
    draft_axis(result, "c", outputs);
}

weft_tensor *weft_conv_transpose(const char *name, weft_tensor *input, weft_tensor *weights,
                                 weft_conv_transpose_options options)
{
    static const char *const names[WEFT_MAX_SPATIAL] = {"z", "y", "x"};
    transposition self = {.input = input,
                          .weights = weights,
                          .groups = options.conv.groups ? options.conv.groups : 1,
                          .axis_count = weft_rank(input) - 2};
    if (!draft_begin(&self.result, name, input) || !expect_operands(&self, &options))
        return NULL;
    plan_channels(&self, options.conv.bias);
    for (int i = 0; i < self.axis_count; i++) {
        if (!plan_axis(&self, &options, i))
            return NULL;
        locate_place(&self.result, &self.axes[i], names[WEFT_MAX_SPATIAL - self.axis_count + i]);
    }
    weft_expr *value = interleaved(&self, 0, "taps");
    if (options.conv.bias)
        value = weft_add(value, WEFT_AT(options.conv.bias, self.result.axes.items[1]));
    return draft_finish(&self.result, value);
}
