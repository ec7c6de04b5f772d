/* Convolutions and matrix products. Each is one sum of products, and they differ only in where the
 * two factors are read. So the float, integer and quantised forms share one geometry. */
#include "ir/ops/contraction.h"

#include <inttypes.h>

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

bool begin_conv(contraction *self, const char *name, weft_tensor *input, weft_tensor *weights,
                weft_conv_options options)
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
    self->source = source;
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
static expr_list matrix_indices(draft *result, const matrix *self, weft_exprs batch,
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
    return indices;
}

bool begin_matmul(contraction *self, const char *name, weft_tensor *left, weft_tensor *right,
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
    self->source = matrix_indices(result, &a, batch, "m", summed);
    expr_list tap = matrix_indices(result, &b, batch, "n", summed);
    self->left = weft_at(left, exprs_of(&self->source));
    self->right = weft_at(right, exprs_of(&tap));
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

weft_expr *sum_of_products(const contraction *self, weft_expr *left, weft_expr *right)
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
    if (self->has_wide_sums)
        return WEFT_I64;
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

weft_expr *channel_count(const contraction *self, const weft_tensor *weights)
{
    return self->what.channel_axis < 0 ? weft_index(self->result.context, 1)
                                       : weft_dim(weights, self->what.channel_axis);
}

bool expect_channel_bias(contraction *self, const weft_tensor *weights, const weft_tensor *bias)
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
