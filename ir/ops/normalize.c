/* Softmax and the norms: statistics of each row, then each element adjusted by its row's. The
 * statistics keep their axes, so they broadcast back. Whatever is needed once a row, such as a
 * reciprocal, is in their epilogue. */
#include "ir/ops/rows.h"

static weft_tensor *row_maxima(const draft *blank, weft_tensor *input, weft_axis_set axes)
{
    rows row = rows_begin(draft_part(blank, "max"), input, axes, true);
    return draft_finish(&row.result, rows_reduce(&row, &largest_number, widen_half(row.element)));
}

static weft_expr *centred(weft_tensor *input, weft_tensor *centres, weft_exprs point)
{
    weft_expr *element = widen_half(weft_at(input, point));
    return centres ? weft_sub(element, broadcast_at(centres, point)) : element;
}

weft_tensor *weft_softmax(const char *name, weft_tensor *input, weft_axis_set axes)
{
    draft result;
    if (!draft_begin(&result, name, input) || !expect_floats(&result, input) ||
        !resolve_axes(&result, input, &axes))
        return NULL;
    weft_tensor *maxima = row_maxima(&result, input, axes);
    draft raised = draft_part(&result, "exp");
    weft_tensor *powers = draft_finish(
        &raised, weft_exp(centred(input, maxima, draft_axes(&raised, weft_shape(input)))));

    rows row = rows_begin(draft_part(&result, "sum"), powers, axes, true);
    weft_expr *sum = rows_reduce(&row, &weft_sum, row.element);
    weft_tensor *factors = draft_finish(&row.result, weft_div(weft_like(sum, 1), sum));

    weft_exprs point = draft_axes(&result, weft_shape(input));
    weft_expr *share = weft_mul(weft_at(powers, point), broadcast_at(factors, point));
    return draft_finish(&result, weft_cast(weft_tensor_type(input), share));
}

weft_tensor *weft_log_softmax(const char *name, weft_tensor *input, weft_axis_set axes)
{
    draft result;
    if (!draft_begin(&result, name, input) || !expect_floats(&result, input) ||
        !resolve_axes(&result, input, &axes))
        return NULL;
    weft_tensor *maxima = row_maxima(&result, input, axes);
    rows row = rows_begin(draft_part(&result, "sum"), input, axes, true);
    weft_expr *power = weft_exp(centred(input, maxima, exprs_of(&row.indices)));
    weft_tensor *logarithms =
        draft_finish(&row.result, weft_log(rows_reduce(&row, &weft_sum, power)));

    weft_exprs point = draft_axes(&result, weft_shape(input));
    weft_expr *value = weft_sub(centred(input, maxima, point), broadcast_at(logarithms, point));
    return draft_finish(&result, weft_cast(weft_tensor_type(input), value));
}

static bool begin_norm(draft *result, const char *name, weft_tensor *input,
                       weft_norm_options *options)
{
    if (!draft_begin(result, name, input) || !expect_floats(result, input) ||
        !resolve_axes(result, input, &options->axes))
        return false;
    weft_tensor *parameters[] = {options->scale, options->bias};
    for (int i = 0; i < 2; i++)
        if (parameters[i] && expect_floats(result, parameters[i]))
            expect_broadcast_to(result, parameters[i], weft_shape(input));
    return !draft_failed(result);
}

static weft_expr *inverse_root(weft_expr *mean_square, double epsilon)
{
    return weft_raise(weft_add(mean_square, weft_like(mean_square, epsilon)), -0.5);
}

/* `means` is NULL for deviations from zero. */
static weft_tensor *inverse_deviations(const draft *blank, weft_tensor *input, weft_tensor *means,
                                       const weft_norm_options *options)
{
    rows row = rows_begin(draft_part(blank, "deviation"), input, options->axes, true);
    weft_expr *deviation = centred(input, means, exprs_of(&row.indices));
    weft_expr *mean_square = rows_mean(&row, weft_mul(deviation, deviation));
    return draft_finish(&row.result, inverse_root(mean_square, options->epsilon));
}

static weft_tensor *normalized(draft result, weft_tensor *input, weft_tensor *const *statistics,
                               const weft_norm_options *options)
{
    weft_exprs point = draft_axes(&result, weft_shape(input));
    weft_expr *value =
        weft_mul(centred(input, statistics[0], point), broadcast_at(statistics[1], point));
    if (!value)
        return NULL;
    weft_type wide = weft_expr_type(value);
    if (options->scale)
        value = weft_mul(value, weft_cast(wide, broadcast_at(options->scale, point)));
    if (options->bias)
        value = weft_add(value, weft_cast(wide, broadcast_at(options->bias, point)));
    return draft_finish(&result, weft_cast(weft_tensor_type(input), value));
}

static weft_tensor *online_layer_norm(const draft *blank, weft_tensor *input,
                                      const weft_norm_options *options)
{
    rows row = rows_begin(draft_part(blank, "moments"), input, options->axes, true);
    weft_expr *mean = rows_reduce(&row, &weft_welford, row.element);
    if (!mean)
        return NULL;
    weft_expr *variance =
        weft_div(weft_state(mean, 1), weft_cast(weft_expr_type(mean), row.length));
    weft_tensor *statistics[2] = {0};
    weft_compute_tuple(row.result.name, exprs_of(&row.result.axes),
                       WEFT_EXPRS(mean, inverse_root(variance, options->epsilon)), statistics);
    return normalized(*blank, input, statistics, options);
}

weft_tensor *weft_layer_norm(const char *name, weft_tensor *input, weft_norm_options options,
                             weft_tensor **statistics)
{
    weft_tensor *unwanted[2];
    statistics = statistics ? statistics : unwanted;
    statistics[0] = statistics[1] = NULL;
    draft blank;
    if (!begin_norm(&blank, name, input, &options))
        return NULL;
    rows row = rows_begin(draft_part(&blank, "mean"), input, options.axes, true);
    statistics[0] = draft_finish(&row.result, rows_mean(&row, row.element));
    statistics[1] = inverse_deviations(&blank, input, statistics[0], &options);
    weft_tensor *result = normalized(blank, input, statistics, &options);
    return weft_offer(result, "online", online_layer_norm(&blank, input, &options));
}

weft_tensor *weft_rms_norm(const char *name, weft_tensor *input, weft_norm_options options)
{
    draft blank;
    if (!begin_norm(&blank, name, input, &options))
        return NULL;
    weft_tensor *statistics[2] = {NULL, inverse_deviations(&blank, input, NULL, &options)};
    return normalized(blank, input, statistics, &options);
}

weft_tensor *weft_local_response_norm(const char *name, weft_tensor *input,
                                      weft_response_options options)
{
    draft result;
    int axis = 1;
    if (!draft_begin(&result, name, input) || !expect_floats(&result, input) ||
        !resolve_axis(&result, input, &axis))
        return NULL;
    if (options.size < 1 || options.size > INT32_MAX)
        return REFUSE(&result, "size must be from 1 to %d", INT32_MAX);
    weft_exprs point = draft_axes(&result, weft_shape(input));
    weft_expr *zero = weft_index(result.context, 0);
    weft_expr *tap = weft_reduce_axis("r1", zero, weft_index(result.context, options.size));
    expr_list near = copy_exprs(point);
    near.items[axis] = weft_add_int(weft_add(point.items[axis], tap), -((options.size - 1) / 2));
    weft_expr *neighbour = widen_half(weft_at(input, exprs_of(&near)));
    weft_expr *sum = weft_reduce_where(&weft_sum, WEFT_EXPRS(tap),
                                       weft_within(near.items[axis], zero, weft_dim(input, axis)),
                                       WEFT_EXPRS(weft_mul(neighbour, neighbour)));
    weft_expr *base = weft_add(weft_mul(sum, weft_like(sum, options.alpha / (double)options.size)),
                               weft_like(sum, options.bias));
    weft_expr *value = weft_mul(widen_half(weft_at(input, point)), weft_raise(base, -options.beta));
    return draft_finish(&result, weft_cast(weft_tensor_type(input), value));
}
