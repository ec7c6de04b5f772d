/* Convolutions and matrix products. Each is one sum of products, and they differ only in where the
 * two factors are read. So the float, integer and quantised forms share one geometry. */
#include "ir/ops/fixed_point.h"
#include "ir/ops/operation.h"

#include <inttypes.h>
#include <math.h>

typedef struct contraction {
    draft result;
    expr_list reduce_axes;
    weft_expr *is_inside; /* NULL if there is no padding */
    weft_expr *left;
    weft_expr *right;
    weft_expr *channel; /* the output axis that scales and biases run along */
    int64_t taps;       /* in one sum; WEFT_MAX_ELEMENTS if a run-time size decides */
    operation what;
} contraction;

static bool is_narrow_integer(weft_type type)
{
    return weft_type_is_integer(type) && weft_type_size(type) <= 2;
}

static bool begin_contraction(contraction *self, const char *name, const weft_tensor *left,
                              const weft_tensor *right)
{
    *self = (contraction){.taps = 1};
    if (!draft_begin(&self->result, name, left) || !expect_tensor(&self->result, right))
        return false;
    if (weft_tensor_type(left) == WEFT_BOOL)
        weft_fail(self->result.context, WEFT_BAD_ARGUMENT, "%s must hold numbers; cast it first",
                  tensor_label(left));
    if (!is_narrow_integer(weft_tensor_type(left)) || !is_narrow_integer(weft_tensor_type(right)))
        expect_same_type(&self->result, left, right);
    return !draft_failed(&self->result);
}

static weft_expr *add_reduce_axis(contraction *self, const char *name, weft_expr *extent)
{
    weft_expr *axis = weft_reduce_axis(name, weft_like(extent, 0), extent);
    push_expr(&self->reduce_axes, axis);
    if (!weft_as_integer(extent, &self->taps))
        self->taps = WEFT_MAX_ELEMENTS;
    return axis;
}

static bool settle_kernel(const draft *result, const weft_tensor *input, const weft_tensor *weights,
                          weft_window *window)
{
    if (weft_rank(weights) != weft_rank(input) || window->kind == WEFT_WINDOW_ADAPTIVE)
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "the weights %s need as many axes as %s, and a window that is not adaptive",
                  tensor_label(weights), tensor_label(input));
    for (int i = 0; i + 2 < weft_rank(weights) && i < WEFT_MAX_SPATIAL; i++) {
        int64_t given = window->kernel[i];
        if (!weft_as_integer(weft_dim(weights, i + 2), &window->kernel[i]))
            weft_fail(result->context, WEFT_UNSUPPORTED, "the kernel of %s must have a fixed size",
                      tensor_label(weights));
        else if (given != 0 && given != window->kernel[i])
            weft_fail(result->context, WEFT_BAD_ARGUMENT,
                      "kernel_shape[%d] is %" PRId64 ", but the weights are %s", i, given,
                      tensor_label(weights));
    }
    return !draft_failed(result);
}

/* The input channel that the output channel reads at `within` its group. */
static weft_expr *grouped_channel(contraction *self, const weft_tensor *input,
                                  const weft_tensor *weights, int64_t groups, weft_expr *within)
{
    weft_context *context = self->result.context;
    if (groups < 1 || groups > INT32_MAX)
        return REFUSE(&self->result, "the number of groups must be from 1 to %d", INT32_MAX);
    weft_expr *count = weft_index(context, groups), *outputs = weft_dim(weights, 0);
    weft_expr *each = weft_floor_div(outputs, count);
    draft_assume(
        &self->result,
        weft_and(weft_equal(weft_dim(input, 1), weft_mul(weft_dim(weights, 1), count)),
                 weft_equal(weft_mul(each, count), outputs)),
        weft_format(context, "the weights %s do not fit the channels of %s in %" PRId64 " group%s",
                    tensor_label(weights), tensor_label(input), groups, groups == 1 ? "" : "s"));
    if (groups == 1)
        return within;
    weft_expr *group = weft_floor_div(self->channel, each);
    return weft_simplify(weft_add(weft_mul(group, weft_dim(weights, 1)), within));
}

static bool begin_conv(contraction *self, const char *name, weft_tensor *input,
                       weft_tensor *weights, weft_conv_options options)
{
    draft *result = &self->result;
    if (!begin_contraction(self, name, input, weights) ||
        !settle_kernel(result, input, weights, &options.window))
        return false;
    self->what = (operation){OPERATION_CONV,
                             {input, 0, 0},
                             .weights = {weights, 0, NULL},
                             .bias = options.bias,
                             .groups = options.groups ? options.groups : 1};
    window_axis *axes = self->what.axes;
    int spatial_count = self->what.spatial_count =
        window_axes(result, input, &options.window, axes);
    if (spatial_count == 0)
        return false;
    expr_list source = {0}, tap = {0};
    push_expr(&source, draft_axis(result, "n", weft_dim(input, 0)));
    self->channel = draft_axis(result, "c", weft_dim(weights, 0));
    weft_expr *within = add_reduce_axis(self, "rc", weft_dim(weights, 1));
    push_expr(&source, grouped_channel(self, input, weights, self->what.groups, within));
    push_expr(&tap, self->channel);
    push_expr(&tap, within);
    for (int i = 0; i < spatial_count && !draft_failed(result); i++) {
        window_tap along =
            window_tap_at(&axes[i], draft_axis(result, axes[i].name, axes[i].places));
        push_expr(&self->reduce_axes, along.reduce_axis);
        push_expr(&source, along.position);
        push_expr(&tap, along.reduce_axis);
        self->taps *= self->taps < WEFT_MAX_ELEMENTS ? axes[i].kernel : 1;
        if (along.is_inside)
            self->is_inside =
                self->is_inside ? weft_and(self->is_inside, along.is_inside) : along.is_inside;
    }
    self->left = weft_at(input, exprs_of(&source));
    self->right = weft_at(weights, exprs_of(&tap));
    return !draft_failed(result);
}

/* One factor of a matrix product. A vector has no free axis. */
typedef struct matrix {
    weft_tensor *tensor;
    weft_exprs batch;
    int free_axis;
    int summed_axis;
} matrix;

static matrix matrix_of(weft_tensor *tensor, bool sums_last_axis)
{
    int rank = weft_rank(tensor);
    if (rank < 2)
        return (matrix){tensor, WEFT_NO_EXPRS, -1, 0};
    return (matrix){tensor,
                    {rank - 2, weft_shape(tensor).items},
                    rank - 1 - sums_last_axis,
                    rank - 2 + sums_last_axis};
}

/* Adds the matrix's free axis to the result. */
static weft_expr *matrix_element(draft *result, const matrix *self, weft_exprs batch,
                                 const char *free_name, weft_expr *summed)
{
    expr_list indices = {.count = weft_rank(self->tensor)};
    for (int i = 0; i < self->batch.count; i++)
        indices.items[i] =
            broadcast_index(batch.items[batch.count - self->batch.count + i], self->batch.items[i]);
    indices.items[self->summed_axis] = summed;
    if (self->free_axis >= 0)
        indices.items[self->free_axis] =
            draft_axis(result, free_name, weft_dim(self->tensor, self->free_axis));
    return weft_at(self->tensor, exprs_of(&indices));
}

static bool begin_matmul(contraction *self, const char *name, weft_tensor *left, weft_tensor *right,
                         weft_matmul_options options)
{
    draft *result = &self->result;
    if (!begin_contraction(self, name, left, right))
        return false;
    const char *message = weft_format(result->context, "%s cannot be multiplied by %s",
                                      tensor_label(left), tensor_label(right));
    if (weft_rank(left) == 0 || weft_rank(right) == 0) {
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "%s", message);
        return false;
    }
    matrix a = matrix_of(left, !options.transpose_left),
           b = matrix_of(right, options.transpose_right);
    weft_expr *depth = weft_dim(right, b.summed_axis);
    draft_assume(result, weft_equal(weft_dim(left, a.summed_axis), depth), message);
    expr_list shape = copy_exprs(a.batch);
    broadcast_shapes(result, &shape, b.batch);
    weft_exprs batch = draft_axes(result, exprs_of(&shape));
    weft_expr *summed = add_reduce_axis(self, "rk", depth);
    self->left = matrix_element(result, &a, batch, "m", summed);
    self->right = matrix_element(result, &b, batch, "n", summed);
    self->what = (operation){OPERATION_MATMUL,
                             {left, 0, 0},
                             .weights = {right, 0, NULL},
                             .bias = options.bias,
                             .channel_axis = b.free_axis,
                             .groups = 1,
                             .transposes_input = options.transpose_left};
    self->channel = b.free_axis < 0 ? weft_index(result->context, 0)
                                    : result->axes.items[result->axes.count - 1];
    return !draft_failed(result);
}

static weft_expr *sum_of_products(const contraction *self, weft_expr *left, weft_expr *right)
{
    weft_exprs axes = exprs_of(&self->reduce_axes);
    weft_expr *product = weft_mul(left, right);
    return self->is_inside
               ? weft_reduce_where(&weft_sum, axes, self->is_inside, WEFT_EXPRS(product))
               : weft_reduce(&weft_sum, axes, WEFT_EXPRS(product));
}

static weft_type result_type(const contraction *self)
{
    weft_type type = weft_expr_type(self->left);
    return is_narrow_integer(type) ? WEFT_I32 : type;
}

static bool expect_bias_type(const contraction *self, const weft_tensor *bias)
{
    if (weft_tensor_type(bias) != result_type(self))
        weft_fail(self->result.context, WEFT_BAD_ARGUMENT, "the bias %s must hold %s",
                  tensor_label(bias), weft_type_name(result_type(self)));
    return !draft_failed(&self->result);
}

static weft_tensor *finish_contraction(const contraction *self, weft_expr *bias)
{
    weft_type type = result_type(self);
    weft_type wide = type == WEFT_F16 ? WEFT_F32 : type;
    weft_expr *sum =
        sum_of_products(self, weft_cast(wide, self->left), weft_cast(wide, self->right));
    if (bias)
        sum = weft_add(sum, weft_cast(wide, bias));
    return describe_as(draft_finish(&self->result, weft_cast(type, sum)), &self->what);
}

static weft_expr *channel_count(const contraction *self, const weft_tensor *weights)
{
    return self->what.channel_axis < 0 ? weft_index(self->result.context, 1)
                                       : weft_dim(weights, self->what.channel_axis);
}

static bool expect_channel_bias(contraction *self, const weft_tensor *weights,
                                const weft_tensor *bias)
{
    weft_context *context = self->result.context;
    draft_assume(&self->result,
                 weft_rank(bias) == 1 ? weft_equal(weft_dim(bias, 0), channel_count(self, weights))
                                      : weft_integer(context, WEFT_BOOL, false),
                 weft_format(context, "the bias %s must have an element for each output of %s",
                             tensor_label(bias), tensor_label(weights)));
    return expect_bias_type(self, bias);
}

weft_tensor *weft_conv(const char *name, weft_tensor *input, weft_tensor *weights,
                       weft_conv_options options)
{
    contraction self;
    if (!begin_conv(&self, name, input, weights, options) ||
        (options.bias && !expect_channel_bias(&self, weights, options.bias)))
        return NULL;
    return finish_contraction(&self, options.bias ? WEFT_AT(options.bias, self.channel) : NULL);
}

static weft_expr *broadcast_bias(contraction *self, weft_tensor *bias)
{
    weft_exprs point = exprs_of(&self->result.axes);
    /* Only a tensor can tell the extents of axes. */
    weft_tensor *shaped = weft_compute(self->result.name, point, weft_like(self->left, 0));
    expect_broadcast_to(&self->result, bias, weft_shape(shaped));
    return expect_bias_type(self, bias) ? broadcast_at(bias, point) : NULL;
}

weft_tensor *weft_matmul(const char *name, weft_tensor *left, weft_tensor *right,
                         weft_matmul_options options)
{
    contraction self;
    if (!begin_matmul(&self, name, left, right, options))
        return NULL;
    return finish_contraction(&self, options.bias ? broadcast_bias(&self, options.bias) : NULL);
}

/* What a quantised layer needs to know of each output channel. */
typedef struct channel_totals {
    int64_t count;
    double *sums;       /* of the weights, if they are constant */
    double *magnitudes; /* a bound on the sum of their sizes */
    channel_factors scaling;
} channel_totals;

static void total_weights(const contraction *self, const weft_tensor *weights,
                          const channel_totals *totals)
{
    const weft_array *values = weft_tensor_values(weights);
    if (!values || (weft_rank(weights) > 2 && self->what.channel_axis > 0)) {
        double largest = reach_of((weft_quantized){(weft_tensor *)weights, 1, 0});
        for (int64_t channel = 0; channel < totals->count; channel++) {
            totals->magnitudes[channel] = largest * (double)self->taps;
            totals->sums[channel] = NAN;
        }
        return;
    }
    int64_t run = self->what.channel_axis == 0 ? self->taps : 1;
    for (int64_t position = 0; position < weft_array_count(values); position++) {
        double weight = weft_array_get_real(values, position);
        totals->sums[position / run % totals->count] += weight;
        totals->magnitudes[position / run % totals->count] += fabs(weight);
    }
}

/* Fills `totals`, whose count is set. Gives the array that holds them, for the caller to free. */
static weft_array *measure_channels(const contraction *self, weft_quantized input,
                                    weft_quantized_weights weights, weft_quantization to,
                                    channel_totals *totals)
{
    int64_t count = totals->count;
    weft_array *room = weft_array_create(self->result.context, WEFT_F64, 2, (int64_t[]){3, count});
    if (!room)
        return NULL;
    double *rows = weft_array_data(room);
    *totals =
        (channel_totals){count, rows + count, rows + (2 * count), {weights.scale_count, rows, 0}};
    for (int64_t i = 0; i < weights.scale_count; i++)
        rows[i] = input.scale * weights.scales[i] / to.scale;
    total_weights(self, weights.tensor, totals);
    const weft_array *bias = weft_tensor_values(self->what.bias);
    for (int64_t i = 0; i < count; i++) {
        double given = bias ? weft_array_get_real(bias, i) : 0;
        totals->scaling.largest_sum = fmax(totals->scaling.largest_sum,
                                           fabs(given) + (reach_of(input) * totals->magnitudes[i]));
    }
    return room;
}

/* Where every tap is read, the input's zero point adds the same to each sum of a channel. Then it
 * moves into the bias, and the products are of the bytes as they are stored. */
static weft_tensor *finish_quantized(const contraction *self, weft_quantized input,
                                     const weft_array *bias, const channel_totals *totals,
                                     weft_quantization to)
{
    bool folds = !self->is_inside && !isnan(totals->sums[0]);
    weft_array *offsets = weft_array_create(self->result.context, WEFT_I32, 1, &totals->count);
    bool has_offsets = false;
    for (int64_t i = 0; offsets && i < totals->count; i++) {
        double given = bias ? weft_array_get_real(bias, i) : 0;
        double offset = given - (folds ? (double)input.zero_point * totals->sums[i] : 0);
        weft_array_set_integer(offsets, i, (int64_t)offset);
        has_offsets |= offset != 0;
    }
    weft_tensor *table = constant_part(&self->result, "bias", offsets);
    weft_expr *left = folds ? weft_cast(WEFT_I32, self->left) : centred_integer(input, self->left);
    weft_expr *sum = sum_of_products(self, left, weft_cast(WEFT_I32, self->right));
    if (has_offsets)
        sum = weft_add(sum, WEFT_AT(table, self->channel));
    return draft_finish(&self->result, rescaled_by_channel(&self->result, &totals->scaling, sum,
                                                           self->channel, to));
}

static bool has_fixed_channels(const contraction *self, int64_t *count)
{
    return weft_as_integer(channel_count(self, self->what.weights.tensor), count) && *count > 0 &&
           (!self->what.bias || weft_tensor_values(self->what.bias));
}

static bool has_scale_for_each(weft_quantized_weights weights, int64_t count)
{
    return weights.scales && (weights.scale_count == 1 || weights.scale_count == count);
}

static bool is_scale(double value)
{
    return value > 0 && isfinite(value);
}

static bool expect_layer(contraction *self, weft_quantized_weights weights, const weft_tensor *bias,
                         int64_t *count)
{
    weft_context *context = self->result.context;
    if (!has_fixed_channels(self, count))
        weft_fail(context, WEFT_UNSUPPORTED,
                  "'%s' needs a fixed, positive number of outputs, and a constant bias",
                  self->result.name);
    else if (!has_scale_for_each(weights, *count))
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s needs one scale, or one for each output",
                  tensor_label(weights.tensor));
    for (int64_t i = 0; i < weights.scale_count && !draft_failed(&self->result); i++)
        if (!is_scale(weights.scales[i]))
            weft_fail(context, WEFT_BAD_ARGUMENT,
                      "a scale of %s is %g, but must be positive and finite",
                      tensor_label(weights.tensor), weights.scales[i]);
    return !draft_failed(&self->result) &&
           (!bias || expect_channel_bias(self, weights.tensor, bias));
}

static weft_tensor *quantized_layer(contraction *self, weft_quantized input,
                                    weft_quantized_weights weights, weft_quantization to)
{
    const weft_tensor *bias = self->what.bias;
    channel_totals totals = {0};
    if (!expect_rescalable(&self->result, input, to) ||
        !expect_layer(self, weights, bias, &totals.count))
        return NULL;
    weft_array *room = measure_channels(self, input, weights, to, &totals);
    if (!room)
        return NULL;
    weft_tensor *result = finish_quantized(self, input, weft_tensor_values(bias), &totals, to);
    weft_array_free(room);
    self->what.input = input;
    self->what.to = to;
    self->what.weights = weights;
    return describe_as(result, &self->what);
}

weft_tensor *weft_quantized_conv(const char *name, weft_quantized input,
                                 weft_quantized_weights weights, weft_conv_options options,
                                 weft_quantization to)
{
    contraction self;
    if (!begin_conv(&self, name, input.tensor, weights.tensor, options))
        return NULL;
    return quantized_layer(&self, input, weights, to);
}

weft_tensor *weft_quantized_matmul(const char *name, weft_quantized left,
                                   weft_quantized_weights right, weft_matmul_options options,
                                   weft_quantization to)
{
    contraction self;
    if (!begin_matmul(&self, name, left.tensor, right.tensor, options))
        return NULL;
    return quantized_layer(&self, left, right, to);
}

static bool can_rescale_layer(const contraction *self, weft_quantized input,
                              weft_quantized_weights weights, weft_quantization to)
{
    channel_totals totals = {0};
    bool fits = is_scale(input.scale) && has_fixed_channels(self, &totals.count) &&
                has_scale_for_each(weights, totals.count);
    for (int64_t i = 0; fits && i < weights.scale_count; i++)
        fits = is_scale(weights.scales[i]);
    weft_array *room = fits ? measure_channels(self, input, weights, to, &totals) : NULL;
    fits = room && can_rescale_by_channel(&totals.scaling);
    weft_array_free(room);
    return fits;
}

bool can_rescale_conv(weft_quantized input, weft_quantized_weights weights,
                      weft_conv_options options, weft_quantization to)
{
    contraction self;
    return weights.tensor && begin_conv(&self, "layer", input.tensor, weights.tensor, options) &&
           can_rescale_layer(&self, input, weights, to);
}

bool can_rescale_matmul(weft_quantized left, weft_quantized_weights right,
                        weft_matmul_options options, weft_quantization to)
{
    contraction self;
    return right.tensor && begin_matmul(&self, "layer", left.tensor, right.tensor, options) &&
           can_rescale_layer(&self, left, right, to);
}
