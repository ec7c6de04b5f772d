/* TFLite's reductions, and the operators that normalise along the last axis. */
#include "compiler/tflite/operators.h"

/* An axis may be listed twice. */
static weft_axis_set reduced_axes(const call *self)
{
    integer_list axes = constant_integers(self, 1, -1);
    weft_axis_set set = 0;
    for (int i = 0; i < axes.count && weft_rank(self->inputs[0]) > 0; i++)
        set |= WEFT_AXIS(checked_axis(self, axes.items[i], weft_rank(self->inputs[0])));
    return set;
}

static weft_tensor *convert_reduction(call *self)
{
    return weft_reduce_over(self->name, self->inputs[0], (weft_reduction)self->row->variant,
                            reduced_axes(self), flag_attribute(self, "keep_dims", false));
}

static weft_tensor *exact_reduction(call *self)
{
    return (self->row->variant == WEFT_REDUCE_MEAN ? weft_exact_mean : weft_exact_sum)(
        self->name, scaled_input(self, 0), reduced_axes(self),
        flag_attribute(self, "keep_dims", false), output_quantization(self));
}

static weft_tensor *convert_search(call *self)
{
    return cast_tensor(self->name, convert_reduction(self), output_type(self));
}

static weft_tensor *convert_cumulative_sum(call *self)
{
    integer_list axis = constant_integers(self, 1, 1);
    if (!axis.is_given)
        return NULL;
    weft_scan_options options = {(int)axis.items[0], flag_attribute(self, "exclusive", false),
                                 flag_attribute(self, "reverse", false)};
    return weft_cumulative_sum(self->name, self->inputs[0], options);
}

static weft_tensor *exact_cumulative_sum(call *self)
{
    self->inputs[0] = widened_input(self, 0, SUM_FRACTION_BITS).tensor;
    return rescaled_total(self, convert_cumulative_sum(self));
}

static weft_expr *times_beta(weft_expr *const *elements, const void *beta)
{
    return weft_mul(elements[0], weft_like(elements[0], *(const double *)beta));
}

static weft_tensor *convert_softmax(call *self)
{
    double beta = real_attribute(self, "beta", 0);
    weft_tensor *input = self->inputs[0];
    if (beta != 1)
        input = weft_elementwise(part_name(self, "scaled"), 1, &input, times_beta, &beta);
    return weft_softmax(self->name, input, WEFT_AXIS(-1));
}

static weft_tensor *exact_softmax(call *self)
{
    weft_quantized input = scaled_input(self, 0);
    input.scale *= real_attribute(self, "beta", 0);
    return weft_exact_softmax(self->name, input, output_type(self));
}

static weft_tensor *convert_log_softmax(call *self)
{
    return weft_log_softmax(self->name, self->inputs[0], WEFT_AXIS(-1));
}

static weft_tensor *exact_log_softmax(call *self)
{
    return weft_exact_log_softmax(self->name, scaled_input(self, 0));
}

static weft_expr *divide_by_norm(weft_expr *value, weft_expr *norm)
{
    return weft_div(value, weft_max(norm, weft_like(norm, 1e-6)));
}

static weft_tensor *convert_l2_normalization(call *self)
{
    weft_tensor *norms = weft_reduce_over(part_name(self, "norm"), self->inputs[0], WEFT_REDUCE_L2,
                                          WEFT_AXIS(-1), true);
    return activated(self, weft_zip(self->name, self->inputs[0], norms, divide_by_norm));
}

static weft_tensor *exact_l2_normalization(call *self)
{
    return activated(self, weft_exact_l2_normalize(self->name, scaled_input(self, 0)));
}

#define REDUCTION(kind)                                                                            \
    convert_reduction, "keep_dims", .constant_inputs = INPUT(1), .variant = WEFT_REDUCE_##kind
#define SEARCH(kind) convert_search, .constant_inputs = INPUT(1), .variant = WEFT_REDUCE_##kind

const tflite_operator tflite_reductions[] = {
    {{"ARG_MAX", 2, 2, ANY_TYPE, SEARCH(ARGMAX)}, .exact = convert_search},
    {{"ARG_MIN", 2, 2, ANY_TYPE, SEARCH(ARGMIN)}, .exact = convert_search},
    {{"CUMSUM", 2, 2, NUMBERS, convert_cumulative_sum, "exclusive reverse",
      .constant_inputs = INPUT(1)},
     .exact = exact_cumulative_sum},
    {{"L2_NORMALIZATION", 1, 1, FLOATS, convert_l2_normalization, .attributes = "activation"},
     .exact = exact_l2_normalization},
    {{"LOG_SOFTMAX", 1, 1, FLOATS, .convert = convert_log_softmax}, .exact = exact_log_softmax},
    {{"MEAN", 2, 2, NUMBERS, REDUCTION(MEAN)}, .exact = exact_reduction},
    {{"REDUCE_ALL", 2, 2, BOOLS, REDUCTION(MIN)}, .exact = NULL},
    {{"REDUCE_ANY", 2, 2, BOOLS, REDUCTION(MAX)}, .exact = NULL},
    {{"REDUCE_MAX", 2, 2, NUMBERS, REDUCTION(MAX)}, .exact = convert_reduction},
    {{"REDUCE_MIN", 2, 2, NUMBERS, REDUCTION(MIN)}, .exact = convert_reduction},
    {{"REDUCE_PROD", 2, 2, NUMBERS, REDUCTION(PRODUCT)}, .exact = NULL},
    {{"SOFTMAX", 1, 1, FLOATS, convert_softmax, .attributes = "beta"}, .exact = exact_softmax},
    {{"SUM", 2, 2, NUMBERS, REDUCTION(SUM)}, .exact = exact_reduction},
    {.exact = NULL},
};
