/* Reductions, scans and normalisations. */
#include "compiler/model/integers.h"
#include "ir/ops/fixed_point.h"

#include <inttypes.h>

static weft_axis_set reduced_axes(const call *self)
{
    integer_list axes = integers_argument(self, "axes", 1);
    bool is_idle_when_empty = flag_attribute(self, "noop_with_empty_axes", false);
    if (axes.count == 0 && !is_idle_when_empty)
        return WEFT_ALL_AXES;
    return checked_axes(self, axes, weft_rank(self->inputs[0]));
}

static weft_tensor *convert_reduce(call *self)
{
    weft_axis_set axes = reduced_axes(self);
    return weft_reduce_over(self->name, self->inputs[0], (weft_reduction)self->row->variant, axes,
                            flag_attribute(self, "keepdims", true));
}

weft_tensor *mean_in_integers(const call *self, weft_axis_set axes, bool keep_axes,
                              weft_quantization to)
{
    weft_quantized input = quantized_input(self, 0);
    if (!can_rescale_average(input, fixed_length(input.tensor, axes), 0, to))
        return NULL;
    return weft_quantized_mean(self->name, input, axes, keep_axes, to);
}

static weft_tensor *quantize_mean(call *self, weft_quantization to)
{
    weft_axis_set axes = reduced_axes(self);
    return mean_in_integers(self, axes, flag_attribute(self, "keepdims", true), to);
}

static weft_tensor *convert_search(call *self)
{
    int axis = axis_attribute(self, 0);
    int kind = self->row->variant + flag_attribute(self, "select_last_index", false);
    return weft_reduce_over(self->name, self->inputs[0], (weft_reduction)kind, WEFT_AXIS(axis),
                            flag_attribute(self, "keepdims", true));
}

static weft_tensor *convert_cumulative_sum(call *self)
{
    integer_list axis = integers_argument(self, "axis", 1);
    if (axis.count != 1)
        return MALFORMED(self, "'axis' must be one integer");
    weft_scan_options options = {checked_axis(self, axis.items[0], weft_rank(self->inputs[0])),
                                 flag_attribute(self, "exclusive", false),
                                 flag_attribute(self, "reverse", false)};
    return weft_cumulative_sum(self->name, self->inputs[0], options);
}

static weft_axis_set softmax_axes(const call *self)
{
    return self->row->variant == OVER_TRAILING_AXES ? axes_from(self, axis_attribute(self, 1))
                                                    : WEFT_AXIS(axis_attribute(self, -1));
}

static weft_tensor *convert_softmax(call *self)
{
    return weft_softmax(self->name, self->inputs[0], softmax_axes(self));
}

static weft_tensor *quantize_softmax(call *self, weft_quantization to)
{
    weft_quantized input = quantized_input(self, 0);
    weft_axis_set axes = softmax_axes(self);
    return can_rescale_softmax(input, axes, to)
               ? weft_quantized_softmax(self->name, input, axes, to)
               : NULL;
}

static weft_tensor *convert_log_softmax(call *self)
{
    return weft_log_softmax(self->name, self->inputs[0], softmax_axes(self));
}

static weft_tensor *convert_hardmax(call *self)
{
    weft_tensor *input = self->inputs[0];
    weft_axis_set axes = softmax_axes(self);
    weft_tensor *winners =
        weft_reduce_over(part_name(self, "argmax"), input, WEFT_REDUCE_ARGMAX, axes, true);
    draft result;
    if (!draft_begin(&result, self->name, winners))
        return NULL;
    weft_exprs point = draft_axes(&result, weft_shape(input));
    weft_expr *place = weft_index(self->context, 0);
    for (int i = 0; i < point.count; i++)
        if (axes & WEFT_AXIS(i))
            place = weft_add(weft_mul(place, weft_dim(input, i)), point.items[i]);
    weft_expr *wins = weft_equal(weft_cast(WEFT_I64, place), broadcast_at(winners, point));
    return draft_finish(&result, weft_cast(weft_tensor_type(input), wins));
}

static double epsilon_of(const call *self)
{
    return real_attribute(self, "epsilon", 1e-5F);
}

static weft_norm_options trailing_norm(const call *self)
{
    return (weft_norm_options){axes_from(self, axis_attribute(self, -1)), epsilon_of(self),
                               self->inputs[1], self->inputs[2]};
}

static weft_expr *to_float32(weft_expr *value)
{
    return weft_cast(WEFT_F32, value);
}

static weft_tensor *convert_layer_norm(call *self)
{
    weft_tensor *statistics[2];
    weft_tensor *result =
        weft_layer_norm(self->name, self->inputs[0], trailing_norm(self), statistics);
    for (int k = 1; k <= 2; k++)
        if (output_name(self, k))
            self->outputs[k] = weft_map(output_name(self, k), statistics[k - 1], to_float32);
    return result;
}

static weft_tensor *convert_rms_norm(call *self)
{
    return weft_rms_norm(self->name, self->inputs[0], trailing_norm(self));
}

static weft_tensor *convert_instance_norm(call *self)
{
    weft_tensor *input = self->inputs[0];
    int channels = checked_axis(self, 1, weft_rank(input));
    weft_norm_options options = {axes_from(self, 2), epsilon_of(self),
                                 along_axis(self, self->inputs[1], input, channels),
                                 along_axis(self, self->inputs[2], input, channels)};
    return weft_layer_norm(self->name, input, options, NULL);
}

/* A scale or a bias, in a shape that broadcasts to the grouped input. */
static weft_tensor *group_parameter(const call *self, weft_tensor *vector, weft_tensor *grouped)
{
    if (self->row->variant == PARAMETERS_FOR_EACH_GROUP)
        return along_axis(self, vector, grouped, 1);
    expr_list shape = {0};
    for (int i = 1; i < weft_rank(grouped); i++)
        push_expr(&shape, i < 3 ? weft_dim(grouped, i) : weft_index(self->context, 1));
    return weft_reshape(part_name(self, "parameter"), vector, exprs_of(&shape));
}

static weft_tensor *convert_group_norm(call *self)
{
    weft_tensor *input = self->inputs[0];
    int64_t groups = integer_attribute(self, "num_groups", 0);
    if (groups < 1 || groups > WEFT_MAX_ELEMENTS)
        return MALFORMED(self, "'num_groups' must be given, and positive");
    if (weft_rank(input) < 2 || weft_rank(input) == WEFT_MAX_RANK)
        return UNSUPPORTED(self, "%s must have 2 to %d axes", tensor_label(input),
                           WEFT_MAX_RANK - 1);
    weft_expr *count = weft_index(self->context, groups);
    expr_list shape = copy_exprs(
        WEFT_EXPRS(weft_dim(input, 0), count, weft_floor_div(weft_dim(input, 1), count)));
    int64_t channels = 0;
    if (weft_as_integer(weft_dim(input, 1), &channels) && channels % groups != 0)
        return MALFORMED(self,
                         "'num_groups' is %" PRId64 ", which does not divide the channels of %s",
                         groups, tensor_label(input));
    for (int i = 2; i < weft_rank(input); i++)
        push_expr(&shape, weft_dim(input, i));
    weft_tensor *grouped = weft_reshape(part_name(self, "groups"), input, exprs_of(&shape));
    weft_norm_options options = {axes_from(self, 1) << 1, epsilon_of(self),
                                 group_parameter(self, self->inputs[1], grouped),
                                 group_parameter(self, self->inputs[2], grouped)};
    return weft_reshape(self->name,
                        weft_layer_norm(part_name(self, "norm"), grouped, options, NULL),
                        weft_shape(input));
}

static weft_tensor *convert_mean_variance_norm(call *self)
{
    static const int64_t usual[] = {0, 2, 3};
    integer_list axes = integers_attribute(self, "axes");
    if (!axes.is_given)
        axes = (integer_list){true, COUNT_OF(usual), usual};
    /* The definition adds 1e-9 to the deviation, which only keeps 0 / 0 away. */
    weft_norm_options options = {.axes = checked_axes(self, axes, weft_rank(self->inputs[0])),
                                 .epsilon = 1e-18};
    return weft_layer_norm(self->name, self->inputs[0], options, NULL);
}

static weft_expr *divide_unless_zero(weft_expr *value, weft_expr *norm)
{
    weft_expr *zero = weft_like(norm, 0);
    return weft_select(weft_equal(norm, zero), zero, weft_div(value, norm));
}

static weft_tensor *convert_lp_normalization(call *self)
{
    weft_axis_set axes = WEFT_AXIS(axis_attribute(self, -1));
    weft_tensor *norms = weft_lp_norm(part_name(self, "norm"), self->inputs[0], axes, true,
                                      real_attribute(self, "p", 2));
    return weft_zip(self->name, self->inputs[0], norms, divide_unless_zero);
}

static weft_tensor *convert_local_response_norm(call *self)
{
    expect_attribute(self, "size");
    weft_response_options options = {
        integer_attribute(self, "size", 0), real_attribute(self, "alpha", 1e-4F),
        real_attribute(self, "beta", 0.75), real_attribute(self, "bias", 1)};
    return weft_local_response_norm(self->name, self->inputs[0], options);
}

#define REDUCE(kind)                                                                               \
    convert_reduce, "axes keepdims noop_with_empty_axes", .constant_inputs = INPUT(1),             \
        .variant = (kind)

static const model_operator rows[] = {
    {"ArgMax", 1, 1, ANY_TYPE, convert_search, "axis keepdims select_last_index",
     .variant = WEFT_REDUCE_ARGMAX},
    {"ArgMin", 1, 1, ANY_TYPE, convert_search, "axis keepdims select_last_index",
     .variant = WEFT_REDUCE_ARGMIN},
    {"CumSum", 2, 2, NUMBERS, convert_cumulative_sum, "exclusive reverse",
     .constant_inputs = INPUT(1)},
    {"GroupNormalization", 3, 3, FLOATS, convert_group_norm,
     .attributes = "num_groups epsilon stash_type"},
    {"Hardmax", 1, 1, FLOATS, convert_hardmax, .attributes = "axis"},
    {"InstanceNormalization", 3, 3, FLOATS, convert_instance_norm, .attributes = "epsilon"},
    {"LayerNormalization", 2, 3, FLOATS, convert_layer_norm, "axis epsilon stash_type",
     .more_outputs = 2},
    {"LogSoftmax", 1, 1, FLOATS, convert_log_softmax, .attributes = "axis"},
    {"LpNormalization", 1, 1, FLOATS, convert_lp_normalization, .attributes = "axis p"},
    {"LRN", 1, 1, FLOATS, convert_local_response_norm, .attributes = "size alpha beta bias"},
    {"MeanVarianceNormalization", 1, 1, FLOATS, convert_mean_variance_norm, .attributes = "axes"},
    {"ReduceL1", 1, 2, NUMBERS, REDUCE(WEFT_REDUCE_L1)},
    {"ReduceL2", 1, 2, NUMBERS, REDUCE(WEFT_REDUCE_L2)},
    {"ReduceLogSum", 1, 2, NUMBERS, REDUCE(WEFT_REDUCE_LOG_SUM)},
    {"ReduceLogSumExp", 1, 2, NUMBERS, REDUCE(WEFT_REDUCE_LOG_SUM_EXP)},
    {"ReduceMax", 1, 2, ANY_TYPE, REDUCE(WEFT_REDUCE_MAX), .selects = true},
    {"ReduceMean", 1, 2, NUMBERS, REDUCE(WEFT_REDUCE_MEAN), .quantize = quantize_mean},
    {"ReduceMin", 1, 2, ANY_TYPE, REDUCE(WEFT_REDUCE_MIN), .selects = true},
    {"ReduceProd", 1, 2, NUMBERS, REDUCE(WEFT_REDUCE_PRODUCT)},
    {"ReduceSum", 1, 2, NUMBERS, REDUCE(WEFT_REDUCE_SUM)},
    {"ReduceSumSquare", 1, 2, NUMBERS, REDUCE(WEFT_REDUCE_SUM_SQUARE)},
    {"RMSNormalization", 2, 2, FLOATS, convert_rms_norm, .attributes = "axis epsilon stash_type"},
    {"Softmax", 1, 1, FLOATS, convert_softmax, .attributes = "axis", .quantize = quantize_softmax},
    {0},
};

const operator_table reduction_operators = {"Reductions and normalisations", "", rows};
