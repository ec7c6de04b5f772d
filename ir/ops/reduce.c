/* Reductions over whole axes, and the running sum. */
#include "ir/ops/operation.h"
#include "ir/ops/rows.h"

#include <math.h>

rows rows_begin(draft blank, weft_tensor *input, weft_axis_set axes, bool keep_axes)
{
    rows self = {.result = blank};
    weft_context *context = blank.context;
    weft_expr *zero = weft_index(context, 0);
    weft_expr *one = weft_index(context, 1);
    expr_list extents = {0};
    for (int i = 0; i < weft_rank(input); i++) {
        weft_expr *extent = weft_dim(input, i);
        const char *name = weft_format(context, "i%d", i);
        if (!(axes & WEFT_AXIS(i))) {
            push_expr(&self.indices, draft_axis(&self.result, name, extent));
            continue;
        }
        if (keep_axes)
            draft_axis(&self.result, name, one);
        weft_expr *axis = weft_reduce_axis(weft_format(context, "r%d", i), zero, extent);
        push_expr(&self.indices, axis);
        push_expr(&self.reduce_axes, axis);
        push_expr(&extents, extent);
    }
    self.length = product_of(context, exprs_of(&extents));
    self.place = flat_position(context, exprs_of(&self.reduce_axes), exprs_of(&extents));
    self.element = weft_at(input, exprs_of(&self.indices));
    if (axes == 0) /* each element is a row */
        push_expr(&self.reduce_axes, weft_reduce_axis("r", zero, one));
    return self;
}

weft_expr *rows_reduce(const rows *self, const weft_reducer *reducer, weft_expr *element)
{
    return weft_reduce(reducer, exprs_of(&self->reduce_axes), WEFT_EXPRS(element));
}

weft_expr *rows_mean(const rows *self, weft_expr *element)
{
    weft_expr *sum = rows_reduce(self, &weft_sum, element);
    return sum ? weft_div(sum, weft_cast(weft_expr_type(sum), self->length)) : NULL;
}

/* An element in a type that has roots and logarithms. */
static weft_expr *as_real(weft_expr *element)
{
    bool is_float = !element || weft_type_is_float(weft_expr_type(element));
    return is_float ? widen_half(element) : weft_cast(WEFT_F64, element);
}

static weft_expr *integer_mean(const rows *row)
{
    weft_type wide = weft_type_is_signed(weft_expr_type(row->element)) ? WEFT_I64 : WEFT_U64;
    return weft_div(rows_reduce(row, &weft_sum, weft_cast(wide, row->element)),
                    weft_cast(wide, row->length));
}

static weft_expr *plain_reduction(const rows *row, weft_reduction kind)
{
    weft_expr *element = row->element;
    weft_expr *wide = widen_half(element);
    weft_expr *real = as_real(element);
    switch (kind) {
    case WEFT_REDUCE_MEAN:
        return weft_type_is_float(weft_expr_type(element)) ? rows_mean(row, element)
                                                           : integer_mean(row);
    case WEFT_REDUCE_PRODUCT:
        return rows_reduce(row, &weft_product, element);
    case WEFT_REDUCE_MAX:
        return rows_reduce(row, &weft_maximum, wide);
    case WEFT_REDUCE_MIN:
        return rows_reduce(row, &weft_minimum, wide);
    case WEFT_REDUCE_L1:
        return rows_reduce(row, &weft_sum, weft_abs(wide));
    case WEFT_REDUCE_L2:
        return weft_sqrt(rows_reduce(row, &weft_sum, weft_mul(real, real)));
    case WEFT_REDUCE_SUM_SQUARE:
        return rows_reduce(row, &weft_sum, weft_mul(wide, wide));
    case WEFT_REDUCE_LOG_SUM:
        return weft_log(rows_reduce(row, &weft_sum, real));
    default:
        return rows_reduce(row, &weft_sum, element);
    }
}

static weft_tensor *log_sum_exp(const draft *blank, weft_tensor *input, weft_axis_set axes,
                                bool keep_axes)
{
    weft_type type = weft_tensor_type(input);
    rows top = rows_begin(draft_part(blank, "max"), input, axes, keep_axes);
    weft_expr *largest = rows_reduce(&top, &largest_number, as_real(top.element));
    if (!largest)
        return NULL;
    /* Subtracting an infinite maximum would give NaN, where the answer is that infinity. */
    weft_expr *is_finite =
        weft_less(weft_abs(largest), weft_highest(blank->context, weft_expr_type(largest)));
    weft_tensor *shifts =
        draft_finish(&top.result, weft_select(is_finite, largest, weft_like(largest, 0)));

    rows row = rows_begin(*blank, input, axes, keep_axes);
    weft_expr *shift = weft_at(shifts, exprs_of(&row.result.axes));
    weft_expr *sum = rows_reduce(&row, &weft_sum, weft_exp(weft_sub(as_real(row.element), shift)));
    weft_tensor *result =
        draft_finish(&row.result, weft_cast(type, weft_add(weft_log(sum), shift)));

    rows once = rows_begin(*blank, input, axes, keep_axes);
    weft_expr *state = rows_reduce(&once, &weft_online_exp_sum, as_real(once.element));
    weft_expr *value = weft_add(weft_log(weft_state(state, 1)), state);
    return weft_offer(result, "online", draft_finish(&once.result, weft_cast(type, value)));
}

weft_tensor *weft_reduce_over(const char *name, weft_tensor *input, weft_reduction kind,
                              weft_axis_set axes, bool keep_axes)
{
    draft blank;
    if (!draft_begin(&blank, name, input) || !resolve_axes(&blank, input, &axes))
        return NULL;
    if ((unsigned)kind > WEFT_REDUCE_ARGMIN_LAST)
        return REFUSE(&blank, "%d is not a weft_reduction", (int)kind);
    weft_type type = weft_tensor_type(input);
    bool is_search = kind >= WEFT_REDUCE_ARGMAX;
    if (type == WEFT_BOOL && !is_search && kind != WEFT_REDUCE_MAX && kind != WEFT_REDUCE_MIN)
        return REFUSE(&blank, "%s must hold numbers; cast it first", tensor_label(input));
    if (kind == WEFT_REDUCE_LOG_SUM_EXP)
        return log_sum_exp(&blank, input, axes, keep_axes);
    if (is_search)
        return search_rows(&blank, input, (search_options){kind, axes, keep_axes});
    rows row = rows_begin(blank, input, axes, keep_axes);
    if (!row.element)
        return NULL;
    weft_tensor *result = draft_finish(&row.result, weft_cast(type, plain_reduction(&row, kind)));
    if (kind != WEFT_REDUCE_MAX || !weft_type_is_integer(type) || weft_type_size(type) > 2)
        return result;
    return describe_as(result, &(operation){OPERATION_MAXIMUM, {input, 0, 0}, .reduced = axes});
}

weft_tensor *weft_lp_norm(const char *name, weft_tensor *input, weft_axis_set axes, bool keep_axes,
                          double p)
{
    draft blank;
    if (!draft_begin(&blank, name, input) || !expect_floats(&blank, input) ||
        !resolve_axes(&blank, input, &axes))
        return NULL;
    if (!(p > 0) || isinf(p))
        return REFUSE(&blank, "p is %g, but must be positive and finite", p);
    rows row = rows_begin(blank, input, axes, keep_axes);
    weft_expr *sum = rows_reduce(&row, &weft_sum, weft_raise(weft_abs(widen_half(row.element)), p));
    return draft_finish(&row.result, weft_cast(weft_tensor_type(input), weft_raise(sum, 1 / p)));
}

static weft_tensor *running_sum(draft *result, weft_tensor *input, weft_scan_options options)
{
    expr_list indices = copy_exprs(draft_axes(result, weft_shape(input)));
    weft_expr *step = indices.items[options.axis];
    /* An exclusive sum starts one place outside the input, where it reads zero. */
    weft_expr *taken = options.exclusive ? weft_add_int(step, -1) : step;
    weft_expr *last = weft_add_int(weft_dim(input, options.axis), -1);
    indices.items[options.axis] = options.reverse ? weft_sub(last, taken) : taken;
    weft_expr *sum = weft_scan(&weft_sum, step, WEFT_EXPRS(weft_at(input, exprs_of(&indices))));
    return draft_finish(result, weft_cast(weft_tensor_type(input), sum));
}

weft_tensor *weft_cumulative_sum(const char *name, weft_tensor *input, weft_scan_options options)
{
    draft result;
    if (!draft_begin(&result, name, input) || !resolve_axis(&result, input, &options.axis))
        return NULL;
    if (!options.reverse)
        return running_sum(&result, input, options);
    draft backward = draft_part(&result, "reversed");
    weft_range ranges[WEFT_MAX_RANK] = {{0}};
    ranges[options.axis].begin = weft_add_int(weft_dim(input, options.axis), -1);
    ranges[options.axis].step = -1;
    return weft_slice(name, running_sum(&backward, input, options), ranges);
}
