/* Argmax and argmin. Keeping a position beside each value takes several times the instructions of a
 * plain maximum. So a long row also offers the form "blocked": take the maximum of each block, find
 * the best block, and search only that one. */
#include "ir/ops/rows.h"

enum {
    /* Each block ends with a merge of its lanes, and one block is searched element by element. The
     * two costs balance where the square of a block's length is about this many rows' lengths. */
    BLOCK_BALANCE = 64,
    /* A shorter block would not pay for that merge. */
    LEAST_BLOCK_LENGTH = 256,
    LEAST_BLOCKS = 4,
};

static weft_expr *comparable(weft_expr *element)
{
    bool is_bool = element && weft_expr_type(element) == WEFT_BOOL;
    return is_bool ? weft_cast(WEFT_U8, element) : widen_half(element);
}

static weft_expr *best_place(const rows *row, weft_reduction kind)
{
    static const weft_reducer *const reducers[] = {&argmax_from_zero, &weft_argmax_last,
                                                   &argmin_from_zero, &weft_argmin_last};
    weft_expr *place = weft_cast(position_type(row->length), row->place);
    weft_expr *best = weft_reduce(reducers[kind - WEFT_REDUCE_ARGMAX], exprs_of(&row->reduce_axes),
                                  WEFT_EXPRS(comparable(row->element), place));
    return weft_cast(WEFT_I64, weft_state(best, 1));
}

static weft_tensor *direct_search(draft blank, weft_tensor *input, search_options options)
{
    rows row = rows_begin(blank, input, options.axes, options.keep_axes);
    draft_assume(&row.result, weft_greater(row.length, weft_like(row.length, 0)),
                 "an empty axis has no largest or smallest element");
    return draft_finish(&row.result, best_place(&row, options.kind));
}

typedef struct blocking {
    weft_tensor *input;
    int axis;
    weft_expr *block_length;
} blocking;

/* The last block overlaps the one before it, so that all are equally long. An element that lies in
 * both does no harm: whichever of them wins a tie also holds the element that should. */
static weft_expr *block_start(const blocking *self, weft_expr *block)
{
    weft_expr *last = weft_sub(weft_dim(self->input, self->axis), self->block_length);
    return weft_clamp(weft_mul(block, self->block_length), weft_like(last, 0), last);
}

/* Makes the row that `indices` are on into its one block from `start`. */
static rows block_row(const blocking *self, draft result, expr_list indices, weft_expr *start)
{
    weft_expr *place = weft_reduce_axis("r", weft_like(start, 0), self->block_length);
    indices.items[self->axis] = weft_add(start, place);
    return (rows){result,  {1, {place}},
                  indices, self->block_length,
                  place,   weft_at(self->input, exprs_of(&indices))};
}

static weft_tensor *block_extremes(const blocking *self, draft result, weft_reduction kind)
{
    expr_list shape = copy_exprs(weft_shape(self->input));
    shape.items[self->axis] = weft_ceil_div(shape.items[self->axis], self->block_length);
    expr_list indices = copy_exprs(draft_axes(&result, exprs_of(&shape)));
    rows row = block_row(self, result, indices, block_start(self, indices.items[self->axis]));
    const weft_reducer *reducer = kind < WEFT_REDUCE_ARGMIN ? &weft_maximum : &weft_minimum;
    return draft_finish(&row.result, rows_reduce(&row, reducer, comparable(row.element)));
}

static weft_tensor *blocked_search(const blocking *self, const draft *blank, search_options options)
{
    weft_tensor *extremes = block_extremes(self, draft_part(blank, "extremes"), options.kind);
    weft_tensor *winners = direct_search(draft_part(blank, "winner"), extremes, options);
    rows whole = rows_begin(*blank, self->input, options.axes, options.keep_axes);
    weft_expr *winner = weft_cast(WEFT_INDEX, weft_at(winners, exprs_of(&whole.result.axes)));
    weft_expr *start = block_start(self, winner);
    rows row = block_row(self, whole.result, whole.indices, start);
    return draft_finish(&row.result,
                        weft_add(weft_cast(WEFT_I64, start), best_place(&row, options.kind)));
}

weft_tensor *search_rows(const draft *blank, weft_tensor *input, search_options options)
{
    weft_tensor *direct = direct_search(*blank, input, options);
    /* Along any other axis, neighbouring outputs would gather their blocks from different rows. */
    int axis = weft_rank(input) - 1;
    while (axis > 0 && is_known_as(weft_dim(input, axis), 1))
        axis--;
    int64_t length = 0;
    if (!direct || axis < 0 || options.axes != WEFT_AXIS(axis) ||
        !weft_as_integer(weft_dim(input, axis), &length) ||
        length / LEAST_BLOCK_LENGTH < LEAST_BLOCKS)
        return direct;
    int64_t block_length = LEAST_BLOCK_LENGTH;
    while (4 * block_length / BLOCK_BALANCE <= length / block_length)
        block_length *= 2;
    blocking blocks = {input, axis, weft_index(blank->context, block_length)};
    return weft_offer(direct, "blocked", blocked_search(&blocks, blank, options));
}
