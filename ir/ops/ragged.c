/* Operators on ragged segments. Their offsets are scans of the lengths, and their checks are small
 * reductions that run before any value is touched. */
#include "ir/ops/indices.h"
#include "ir/ops/rows.h"

#include <weft/control_ops.h>

/* Elements in a block of the "blocked" form: enough to pay for finding its first segment. */
static const int64_t BLOCK_ELEMENTS = 4096;
/* Offsets stop here, past any tensor's end, so that no lengths can make them wrap. */
static const int64_t PAST_ANY_END = WEFT_MAX_ELEMENTS + 1;

static void start_at_zero(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = weft_integer(context, types[0], 0);
}

static weft_expr *capped(weft_expr *length)
{
    return weft_min(length, weft_like(length, (double)PAST_ANY_END));
}

static void add_capped(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    state[0] = capped(weft_add(left[0], right[0]));
}

static const weft_reducer capped_sum = {"capped_sum", 1, 1, NULL, start_at_zero, add_capped};

/* The plain sum has a shorter chain of dependent steps, so it is used where it cannot overflow. */
static const weft_reducer *length_adder(weft_expr *count, weft_expr **length)
{
    bool is_safe = *length && weft_expr_type(*length) == WEFT_I32 &&
                   is_known_as(weft_less_equal(count, weft_like(count, INT32_MAX)), true);
    *length = weft_cast(WEFT_I64, *length);
    if (is_safe)
        return &weft_sum;
    *length = capped(weft_relu(*length));
    return &capped_sum;
}

/* Where each row of `lengths` begins, and then where the last one ends. */
static weft_tensor *offsets_of(const draft *blank, const char *part, weft_tensor *lengths)
{
    draft offsets = draft_part(blank, part);
    if (weft_rank(lengths) > 1) {
        weft_axis_set inner = WEFT_AXIS(weft_rank(lengths)) - 2;
        rows row = rows_begin(draft_part(&offsets, "rows"), lengths, inner, false);
        const weft_reducer *adder = length_adder(row.length, &row.element);
        lengths = draft_finish(&row.result, rows_reduce(&row, adder, row.element));
        offsets.assumption_count = 0;
    }
    weft_expr *count = weft_dim(lengths, 0);
    weft_expr *segment = draft_axis(&offsets, "segment", weft_add_int(count, 1));
    weft_expr *before = WEFT_AT(lengths, weft_add_int(segment, -1));
    const weft_reducer *adder = length_adder(count, &before);
    return draft_finish(&offsets, weft_scan(adder, segment, WEFT_EXPRS(before)));
}

static weft_expr *index_in(weft_tensor *table, weft_expr *position)
{
    return weft_cast(WEFT_INDEX, WEFT_AT(table, position));
}

static weft_expr *last_of(weft_tensor *offsets)
{
    return WEFT_AT(offsets, weft_add_int(weft_dim(offsets, 0), -1));
}

static bool expect_counts(const draft *result, const weft_tensor *counts, const char *role,
                          bool is_vector)
{
    weft_type type = weft_tensor_type(counts);
    if (expect_tensor(result, counts) &&
        ((type != WEFT_I32 && type != WEFT_I64) || weft_rank(counts) < 1 ||
         (is_vector && weft_rank(counts) > 1)))
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "the %s %s must be a %s of int32 or int64",
                  role, tensor_label(counts), is_vector ? "vector" : "tensor");
    return !draft_failed(result);
}

static bool expect_segments(const draft *result, const weft_tensor *values)
{
    if (expect_tensor(result, values) && weft_rank(values) < 1)
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "%s has no axis for segments to lie along",
                  tensor_label(values));
    return !draft_failed(result);
}

static rows whole_of(const draft *result, const char *part, weft_tensor *tensor)
{
    draft blank = {.context = result->context, .name = draft_part(result, part).name};
    return rows_begin(blank, tensor, WEFT_AXIS(weft_rank(tensor)) - 1, false);
}

/* Gives the offsets, and adds the checks of the lengths to the draft. */
static weft_tensor *checked_offsets(draft *result, weft_tensor *lengths, weft_tensor *values)
{
    rows all = whole_of(result, "shortest", lengths);
    weft_expr *shortest = weft_at(
        draft_finish(&all.result, rows_reduce(&all, &weft_minimum, all.element)), WEFT_NO_EXPRS);
    draft_assume(
        result, weft_greater_equal(shortest, weft_like(shortest, 0)),
        weft_format(result->context, "a length in '%s' is negative", weft_tensor_name(lengths)));
    weft_tensor *offsets = offsets_of(result, "offsets", lengths);
    result->assumption_count = 0; /* whatever reads the offsets waits for their checks */
    draft_assume(result,
                 weft_less_equal(last_of(offsets), weft_cast(WEFT_I64, weft_dim(values, 0))),
                 weft_format(result->context, "the lengths in '%s' pass the end of %s",
                             weft_tensor_name(lengths), tensor_label(values)));
    return offsets;
}

/* As an unsigned number, a negative entry is larger than any other, so one maximum checks both
 * ends.
 */
static void assume_order_in_range(draft *result, weft_tensor *order, const weft_tensor *lengths)
{
    bool is_narrow = weft_tensor_type(order) == WEFT_I32;
    rows all = whole_of(result, "highest", order);
    weft_expr *entry = weft_cast(is_narrow ? WEFT_U32 : WEFT_U64, all.element);
    weft_tensor *highest = draft_finish(&all.result, rows_reduce(&all, &weft_maximum, entry));
    weft_expr *limit = weft_dim(lengths, 0);
    if (is_narrow)
        limit = weft_min(limit, weft_index(result->context, (int64_t)INT32_MAX + 1));
    weft_expr *fits = weft_less(weft_cast(WEFT_U64, weft_at(highest, WEFT_NO_EXPRS)),
                                weft_cast(WEFT_U64, weft_simplify(limit)));
    draft_assume(result, weft_or(weft_equal(all.length, weft_like(all.length, 0)), fits),
                 weft_format(result->context, "an index in '%s' is out of range for %s",
                             weft_tensor_name(order), tensor_label(lengths)));
}

typedef struct permutation {
    draft blank;
    weft_expr *count; /* of the result's segments */
    weft_expr *total;
    weft_tensor *sources; /* where each of them begins in the input */
    weft_tensor *targets; /* and in the result */
    int64_t block;
    weft_tensor *first_segments; /* of each block of that length */
} permutation;

/* Copies the part of `segment` that lies from `begin` up to `end` in the result. The checks have
 * ruled out what the further bounds cut off; they are there so that no access needs a guard. */
static weft_tensor *copy_segments(const permutation *self, draft result, weft_tensor *values,
                                  weft_expr *segment, weft_expr *begin, weft_expr *end)
{
    weft_expr *target = index_in(self->targets, segment);
    weft_expr *shift = weft_sub(index_in(self->sources, segment), target);
    begin = weft_max(weft_max(target, weft_neg(shift)), begin);
    end = weft_min(weft_min(index_in(self->targets, weft_add_int(segment, 1)),
                            weft_sub(weft_dim(values, 0), shift)),
                   end);
    weft_expr *position = weft_ragged_axis("position", begin, end);
    push_expr(&result.axes, segment);
    push_expr(&result.axes, position);
    expr_list shape = copy_exprs(weft_shape(values)), places = {1, {position}};
    shape.items[0] = self->total;
    for (int i = 1; i < shape.count; i++)
        push_expr(&places,
                  draft_axis(&result, weft_format(result.context, "i%d", i), shape.items[i]));
    expr_list source = places;
    source.items[0] = weft_add(position, shift);
    return draft_attach(&result,
                        weft_compute_ragged(result.name, exprs_of(&shape), exprs_of(&result.axes),
                                            exprs_of(&places), weft_at(values, exprs_of(&source))));
}

static void plan_blocks(permutation *self, const weft_tensor *values)
{
    weft_context *context = self->blank.context;
    int64_t row = 1;
    weft_as_integer(
        product_of(context, (weft_exprs){weft_rank(values) - 1, weft_shape(values).items + 1}),
        &row);
    int64_t block = BLOCK_ELEMENTS;
    while (block > 1 && block * row > 4 * BLOCK_ELEMENTS)
        block /= 2;
    if (block == self->block)
        return;
    self->block = block;
    weft_expr *length = weft_index(context, block);
    weft_expr *count = weft_ceil_div(self->total, length);
    weft_expr *segment = weft_axis("segment", self->count);
    weft_expr *begin = weft_ceil_div(index_in(self->targets, segment), length);
    weft_expr *end = weft_ceil_div(index_in(self->targets, weft_add_int(segment, 1)), length);
    weft_expr *each = weft_ragged_axis("block", weft_relu(begin), weft_min(end, count));
    self->first_segments = weft_compute_ragged(draft_part(&self->blank, "blocks").name,
                                               WEFT_EXPRS(count), WEFT_EXPRS(segment, each),
                                               WEFT_EXPRS(each), weft_cast(WEFT_I64, segment));
}

static weft_tensor *permuted_values(permutation *self, draft result, weft_tensor *values)
{
    weft_expr *zero = weft_index(result.context, 0);
    weft_tensor *plain =
        copy_segments(self, result, values, weft_axis("segment", self->count), zero, self->total);
    plan_blocks(self, values);
    weft_expr *count = weft_dim(self->first_segments, 0);
    weft_expr *block = draft_axis(&result, "block", count), *next = weft_add_int(block, 1);
    weft_expr *past = weft_select(
        weft_less(next, count), weft_add_int(index_in(self->first_segments, next), 1), self->count);
    weft_expr *segment = weft_ragged_axis(
        "segment", weft_relu(index_in(self->first_segments, block)), weft_min(past, self->count));
    result.assumption_count = 0;
    return weft_offer(plain, "blocked",
                      copy_segments(self, result, values, segment, weft_mul_int(block, self->block),
                                    weft_min(weft_mul_int(next, self->block), self->total)));
}

/* table[order[i], ...] for each i. */
static weft_tensor *picked_rows(draft result, weft_tensor *table, weft_tensor *order)
{
    expr_list indices = {0};
    push_expr(&indices, index_in(order, draft_axis(&result, "segment", weft_dim(order, 0))));
    for (int i = 1; i < weft_rank(table); i++)
        push_expr(&indices, draft_axis(&result, NULL, weft_dim(table, i)));
    return draft_finish(&result, weft_at(table, exprs_of(&indices)));
}

weft_ragged weft_permute_segments(const char *name, weft_ragged input, weft_tensor *order,
                                  weft_expr *total)
{
    permutation self = {.total = total};
    draft *blank = &self.blank;
    if (!draft_begin(blank, name, input.lengths ? input.lengths : order) ||
        !expect_counts(blank, order, "order", true) ||
        !expect_counts(blank, input.lengths, "lengths", false) ||
        !expect_segments(blank, input.values) ||
        (input.weights && !expect_segments(blank, input.weights)))
        return (weft_ragged){0};
    if (input.weights)
        draft_assume(blank, weft_equal(weft_dim(input.weights, 0), weft_dim(input.values, 0)),
                     weft_format(blank->context, "%s and %s must have the same first extent",
                                 tensor_label(input.values), tensor_label(input.weights)));
    weft_tensor *offsets = checked_offsets(blank, input.lengths, input.values);
    assume_order_in_range(blank, order, input.lengths);
    weft_ragged result = {.lengths =
                              picked_rows(draft_part(blank, "lengths"), input.lengths, order)};
    if (!total || !result.lengths)
        return result;
    blank->assumption_count = 0;
    self.count = weft_dim(order, 0);
    self.sources = picked_rows(draft_part(blank, "sources"), offsets, order);
    self.targets = offsets_of(blank, "targets", result.lengths);
    draft_assume(blank, weft_equal(last_of(self.targets), weft_cast(WEFT_I64, total)),
                 weft_format(blank->context, "the permuted lengths do not add up to its size, %s",
                             weft_expr_text(total)));
    /* Both copies wait for the one check, which their sources carry. */
    draft_attach(blank, self.sources);
    blank->assumption_count = 0;
    result.values = permuted_values(&self, *blank, input.values);
    if (input.weights)
        result.weights = permuted_values(&self, draft_part(blank, "weights"), input.weights);
    return draft_failed(blank) ? (weft_ragged){0} : result;
}

static weft_expr *reduce_segment(weft_reduction kind, weft_expr *axis, weft_expr *length,
                                 weft_expr *element)
{
    weft_type type = weft_expr_type(element);
    if (kind == WEFT_REDUCE_MAX || kind == WEFT_REDUCE_MIN) {
        weft_expr *best = weft_reduce(kind == WEFT_REDUCE_MAX ? &weft_maximum : &weft_minimum,
                                      WEFT_EXPRS(axis), WEFT_EXPRS(widen_half(element)));
        best = weft_cast(type, best);
        return weft_select(weft_greater(length, weft_like(length, 0)), best, weft_like(best, 0));
    }
    if (kind == WEFT_REDUCE_MEAN && !weft_type_is_float(type))
        element = weft_cast(weft_type_is_signed(type) ? WEFT_I64 : WEFT_U64, element);
    weft_expr *sum = weft_reduce(&weft_sum, WEFT_EXPRS(axis), WEFT_EXPRS(element));
    if (sum && kind == WEFT_REDUCE_MEAN)
        sum = weft_div(sum, weft_cast(weft_expr_type(sum), weft_max(length, weft_like(length, 1))));
    return weft_cast(type, sum);
}

static bool begin_segments(draft *result, const char *name, const weft_tensor *values,
                           const weft_tensor *bounds, weft_reduction kind)
{
    if (!draft_begin(result, name, values ? values : bounds) || !expect_segments(result, values))
        return false;
    if (kind != WEFT_REDUCE_SUM && kind != WEFT_REDUCE_MEAN && kind != WEFT_REDUCE_MAX &&
        kind != WEFT_REDUCE_MIN)
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "a segment has only a sum, a mean, a maximum and a minimum");
    return !draft_failed(result);
}

/* The draft has the axis of the segments, which the bounds use. */
static weft_tensor *finish_segments(draft *result, weft_tensor *values, weft_expr *begin,
                                    weft_expr *end, weft_reduction kind)
{
    begin = weft_relu(begin);
    end = weft_min(end, weft_dim(values, 0));
    expr_list indices = {1, {weft_reduce_axis("r0", begin, end)}};
    for (int i = 1; i < weft_rank(values); i++)
        push_expr(&indices, draft_axis(result, NULL, weft_dim(values, i)));
    weft_expr *element = weft_at(values, exprs_of(&indices));
    if (!element)
        return NULL;
    return draft_finish(result,
                        reduce_segment(kind, indices.items[0], weft_sub(end, begin), element));
}

weft_tensor *weft_reduce_segments(const char *name, weft_tensor *values, weft_tensor *lengths,
                                  weft_reduction kind)
{
    draft result;
    if (!begin_segments(&result, name, values, lengths, kind) ||
        !expect_counts(&result, lengths, "lengths", true))
        return NULL;
    weft_tensor *offsets = checked_offsets(&result, lengths, values);
    weft_expr *segment = draft_axis(&result, "segment", weft_dim(lengths, 0));
    weft_expr *begin = index_in(offsets, segment);
    return finish_segments(&result, values, begin, index_in(offsets, weft_add_int(segment, 1)),
                           kind);
}

weft_tensor *weft_reduce_ranges(const char *name, weft_tensor *values, weft_tensor *begins,
                                weft_tensor *ends, weft_reduction kind)
{
    draft result;
    if (!begin_segments(&result, name, values, begins, kind) ||
        !expect_counts(&result, begins, "beginnings", true) ||
        !expect_counts(&result, ends, "ends", true))
        return NULL;
    assume_shape(&result, ends, weft_shape(begins));
    weft_expr *segment = draft_axis(&result, "segment", weft_dim(begins, 0));
    weft_expr *begin = from_the_start(index_in(begins, segment), weft_dim(values, 0));
    weft_expr *end = from_the_start(index_in(ends, segment), weft_dim(values, 0));
    return finish_segments(&result, values, begin, end, kind);
}
