/* Operators that read at indices which another tensor holds.
 *
 * Indices that arrive at run time are checked before they are used. Constant ones are checked now,
 * and often follow a pattern: exporters write slices and adaptive windows as tables. Such a table
 * becomes arithmetic, so that the scheduler sees strides instead of loads. */
#include "ir/ops/indices.h"

#include <inttypes.h>
#include <weft/rearrange.h>

/* Tables are fitted only within these bounds, which keep the products below from overflowing. */
static const int64_t MOST_FITTED = INT32_MAX;

/* index = min(first + the sum over axes of floor(i * rise / run), limit) */
typedef struct pattern {
    int64_t first;
    int64_t limit;
    int64_t rises[WEFT_MAX_RANK];
    int64_t runs[WEFT_MAX_RANK];
    bool needs_limit;
} pattern;

static int64_t table_entry(const coordinate *self, int64_t position)
{
    return weft_array_get_integer(weft_tensor_values(self->indices),
                                  position * self->count + self->which);
}

static int64_t table_length(const coordinate *self)
{
    return weft_array_count(weft_tensor_values(self->indices)) / self->count;
}

static int64_t floor_quotient(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

/* Each slope is the least that reaches every entry along its axis. */
static void fit_slopes(const coordinate *self, pattern *fit)
{
    const int64_t *shape = weft_array_shape(weft_tensor_values(self->indices));
    int64_t stride = 1;
    for (int axis = self->rank - 1; axis >= 0; stride *= shape[axis--]) {
        fit->rises[axis] = 0;
        fit->runs[axis] = 1;
        for (int64_t i = 1; i < shape[axis]; i++) {
            int64_t rise = table_entry(self, i * stride) - fit->first;
            if (i == 1 || rise * fit->runs[axis] > fit->rises[axis] * i) {
                fit->rises[axis] = rise;
                fit->runs[axis] = i;
            }
        }
    }
}

static bool fit_pattern(const coordinate *self, pattern *fit)
{
    const int64_t *shape = weft_array_shape(weft_tensor_values(self->indices));
    fit->first = table_entry(self, 0);
    fit_slopes(self, fit);
    for (int64_t position = 0; position < table_length(self); position++) {
        int64_t index = fit->first;
        int64_t rest = position;
        for (int axis = self->rank - 1; axis >= 0; rest /= shape[axis--])
            index += floor_quotient(rest % shape[axis] * fit->rises[axis], fit->runs[axis]);
        fit->needs_limit |= index > fit->limit;
        if ((index > fit->limit ? fit->limit : index) != table_entry(self, position))
            return false;
    }
    return true;
}

static weft_expr *pattern_at(weft_context *context, const pattern *fit, weft_exprs point)
{
    weft_expr *index = weft_index(context, fit->first);
    for (int i = 0; i < point.count; i++)
        index = weft_add(index, weft_floor_div(weft_mul_int(point.items[i], fit->rises[i]),
                                               weft_index(context, fit->runs[i])));
    return weft_simplify(fit->needs_limit ? weft_min(index, weft_index(context, fit->limit))
                                          : index);
}

static weft_expr *loaded_index(const coordinate *self, weft_exprs point)
{
    expr_list indices = copy_exprs(point);
    if (weft_rank(self->indices) > self->rank)
        push_expr(&indices, weft_index(weft_tensor_context(self->input), self->which));
    return weft_cast(WEFT_INDEX, weft_at(self->indices, exprs_of(&indices)));
}

weft_expr *from_the_start(weft_expr *index, weft_expr *extent)
{
    return weft_select(weft_less(index, weft_like(index, 0)), weft_add(index, extent), index);
}

static void assume_in_range(draft *result, const coordinate *self, int64_t index)
{
    weft_expr *extent = weft_dim(self->input, self->axis);
    weft_expr *value = weft_cast(WEFT_INDEX, weft_integer(result->context, WEFT_I64, index));
    draft_assume(result, weft_within(value, weft_neg(extent), extent),
                 weft_format(result->context, "index %" PRId64 " is out of range for axis %d of %s",
                             index, self->axis, tensor_label(self->input)));
}

static weft_expr *constant_index(draft *result, const coordinate *self, weft_exprs point)
{
    if (table_length(self) == 0)
        return weft_index(result->context, 0);
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    for (int64_t position = 0; position < table_length(self); position++) {
        int64_t entry = table_entry(self, position);
        lowest = entry < lowest ? entry : lowest;
        highest = entry > highest ? entry : highest;
    }
    assume_in_range(result, self, lowest);
    assume_in_range(result, self, highest);
    pattern fit = {.limit = highest};
    bool is_small = lowest >= -MOST_FITTED / 2 && highest <= MOST_FITTED / 2 &&
                    table_length(self) < MOST_FITTED;
    weft_expr *index = is_small && fit_pattern(self, &fit)
                           ? pattern_at(result->context, &fit, point)
                           : loaded_index(self, point);
    weft_expr *extent = weft_dim(self->input, self->axis);
    if (lowest >= 0)
        return index;
    return highest < 0 ? weft_add(index, extent) : from_the_start(index, extent);
}

static void check_indices(draft *result, const coordinate *self)
{
    weft_context *context = result->context;
    weft_expr *extent = weft_dim(self->input, self->axis);
    weft_expr *zero = weft_index(context, 0);
    expr_list every = {0};
    for (int i = 0; i < self->rank; i++)
        push_expr(&every, weft_reduce_axis(weft_format(context, "r%d", i), zero,
                                           weft_dim(self->indices, i)));
    weft_expr *fits = weft_within(loaded_index(self, exprs_of(&every)), weft_neg(extent), extent);
    assume_everywhere(result, "in_range", exprs_of(&every), fits,
                      weft_format(context, "an index in '%s' is out of range for axis %d of %s",
                                  weft_tensor_name(self->indices), self->axis,
                                  tensor_label(self->input)));
}

/* A uint64 past int64's range would pass for a negative entry. */
static bool is_table(const weft_tensor *indices)
{
    return weft_tensor_values(indices) && weft_tensor_type(indices) != WEFT_U64;
}

weft_expr *coordinate_at(draft *result, const coordinate *self, weft_exprs point)
{
    if (is_table(self->indices))
        return constant_index(result, self, point);
    weft_expr *index = loaded_index(self, point), *extent = weft_dim(self->input, self->axis);
    return weft_type_is_signed(weft_tensor_type(self->indices)) ? from_the_start(index, extent)
                                                                : index;
}

static weft_expr *index_at(draft *result, const coordinate *self, weft_exprs point)
{
    if (!is_table(self->indices))
        check_indices(result, self);
    return coordinate_at(result, self, point);
}

bool begin_indexing(draft *result, const char *name, const weft_tensor *input,
                    const weft_tensor *indices)
{
    if (!draft_begin(result, name, input) || !expect_tensor(result, indices))
        return false;
    if (!weft_type_is_integer(weft_tensor_type(indices)))
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "the indices %s must be integers",
                  tensor_label(indices));
    return !draft_failed(result);
}

weft_tensor *weft_gather(const char *name, weft_tensor *input, weft_tensor *indices, int axis)
{
    draft result;
    if (!begin_indexing(&result, name, input, indices) || !resolve_axis(&result, input, &axis))
        return NULL;
    expr_list source = {0};
    for (int i = 0; i < weft_rank(input); i++) {
        if (i != axis) {
            push_expr(&source, draft_axis(&result, NULL, weft_dim(input, i)));
            continue;
        }
        draft_axes(&result, weft_shape(indices));
        if (draft_failed(&result))
            return NULL;
        coordinate only = {indices, weft_rank(indices), 1, 0, input, axis};
        weft_exprs point = {only.rank, result.axes.items + axis};
        push_expr(&source, index_at(&result, &only, point));
    }
    return draft_finish(&result, weft_at(input, exprs_of(&source)));
}

weft_tensor *weft_gather_elements(const char *name, weft_tensor *input, weft_tensor *indices,
                                  int axis)
{
    draft result;
    if (!begin_indexing(&result, name, input, indices) || !resolve_axis(&result, input, &axis))
        return NULL;
    if (weft_rank(indices) != weft_rank(input))
        return REFUSE(&result, "the indices %s need as many axes as %s", tensor_label(indices),
                      tensor_label(input));
    weft_exprs point = draft_axes(&result, weft_shape(indices));
    for (int i = 0; i < point.count; i++)
        if (i != axis)
            draft_assume(&result, weft_less_equal(weft_dim(indices, i), weft_dim(input, i)),
                         weft_format(result.context, "the indices %s pass the end of axis %d of %s",
                                     tensor_label(indices), i, tensor_label(input)));
    expr_list source = copy_exprs(point);
    source.items[axis] =
        index_at(&result, &(coordinate){indices, point.count, 1, 0, input, axis}, point);
    return draft_finish(&result, weft_at(input, exprs_of(&source)));
}

weft_tensor *weft_gather_nd(const char *name, weft_tensor *input, weft_tensor *indices,
                            int batch_axes)
{
    draft result;
    if (!begin_indexing(&result, name, input, indices))
        return NULL;
    coordinate each = {.indices = indices, .rank = weft_rank(indices) - 1, .input = input};
    if (batch_axes < 0 || batch_axes > each.rank || batch_axes >= weft_rank(input))
        return REFUSE(&result, "%s and %s need more axes than their %d batch axes",
                      tensor_label(input), tensor_label(indices), batch_axes);
    if (!weft_as_integer(weft_dim(indices, -1), &each.count) || each.count < 1 ||
        each.count > weft_rank(input) - batch_axes)
        return REFUSE(&result, "the last extent of %s must be a constant from 1 to %d",
                      tensor_label(indices), weft_rank(input) - batch_axes);
    weft_exprs point = draft_axes(&result, (weft_exprs){each.rank, weft_shape(indices).items});
    expr_list source = {0};
    for (int i = 0; i < batch_axes; i++) {
        draft_assume(&result, weft_equal(weft_dim(input, i), weft_dim(indices, i)),
                     weft_format(result.context, "%s and %s differ on batch axis %d",
                                 tensor_label(input), tensor_label(indices), i));
        push_expr(&source, point.items[i]);
    }
    for (each.which = 0; each.which < each.count; each.which++) {
        each.axis = source.count;
        push_expr(&source, index_at(&result, &each, point));
    }
    while (source.count < weft_rank(input))
        push_expr(&source, draft_axis(&result, NULL, weft_dim(input, source.count)));
    return draft_finish(&result, weft_at(input, exprs_of(&source)));
}
