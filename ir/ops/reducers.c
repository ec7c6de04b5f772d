/* The stock reducers. Every merge is commutative, so a schedule may take elements in any order. */
#include "ir/ops/rows.h"

static void lift_widened(weft_expr *const *element, weft_expr **state)
{
    state[0] = widen_half(element[0]);
}

static void start_at_zero(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = weft_real(context, types[0], 0);
}

static void start_at_one(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = weft_real(context, types[0], 1);
}

static void start_lowest(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = weft_lowest(context, types[0]);
}

static void start_highest(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = weft_highest(context, types[0]);
}

static void merge_sum(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    state[0] = weft_add(left[0], right[0]);
}

static void merge_product(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    state[0] = weft_mul(left[0], right[0]);
}

static void merge_maximum(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    bool is_bool = weft_expr_type(left[0]) == WEFT_BOOL;
    state[0] = is_bool ? weft_or(left[0], right[0]) : weft_max(left[0], right[0]);
}

static void merge_minimum(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    bool is_bool = weft_expr_type(left[0]) == WEFT_BOOL;
    state[0] = is_bool ? weft_and(left[0], right[0]) : weft_min(left[0], right[0]);
}

static void keep_larger(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    state[0] = weft_select(weft_less(left[0], right[0]), right[0], left[0]);
}

const weft_reducer largest_number = {"max", 1, 1, NULL, start_lowest, keep_larger};
const weft_reducer weft_sum = {"sum", 1, 1, lift_widened, start_at_zero, merge_sum};
const weft_reducer weft_product = {"product", 1, 1, lift_widened, start_at_one, merge_product};
const weft_reducer weft_maximum = {"max", 1, 1, NULL, start_lowest, merge_maximum};
const weft_reducer weft_minimum = {"min", 1, 1, NULL, start_highest, merge_minimum};

/* A search starts at the position that loses every tie, so that a row of -inf still finds one of
 * its own positions. */

static void start_argmax(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = weft_lowest(context, types[0]);
    state[1] = weft_highest(context, types[1]);
}

static void start_argmax_last(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = weft_lowest(context, types[0]);
    state[1] = weft_lowest(context, types[1]);
}

static void start_argmin(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = weft_highest(context, types[0]);
    state[1] = weft_highest(context, types[1]);
}

static void start_argmin_last(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = weft_highest(context, types[0]);
    state[1] = weft_lowest(context, types[1]);
}

static void start_argmax_from_zero(weft_context *context, const weft_type *types, weft_expr **state)
{
    start_lowest(context, types, state);
    start_at_zero(context, types + 1, state + 1);
}

static void start_argmin_from_zero(weft_context *context, const weft_type *types, weft_expr **state)
{
    start_highest(context, types, state);
    start_at_zero(context, types + 1, state + 1);
}

typedef weft_expr *comparison(weft_expr *left, weft_expr *right);

static void merge_search(weft_expr *const *left, weft_expr *const *right, comparison *is_no_better,
                         comparison *wins_tie, weft_expr **state)
{
    weft_expr *wins = weft_not(is_no_better(right[0], left[0]));
    weft_expr *ties = weft_equal(right[0], left[0]);
    /* NaN beats any number, and ties with another NaN. */
    if (weft_type_is_float(weft_expr_type(left[0]))) {
        wins = weft_and(wins, weft_not(weft_is_nan(left[0])));
        ties = weft_or(ties, weft_is_nan(right[0]));
    }
    weft_expr *takes_right = weft_or(wins, weft_and(ties, wins_tie(right[1], left[1])));
    state[0] = weft_select(takes_right, right[0], left[0]);
    state[1] = weft_select(takes_right, right[1], left[1]);
}

static void merge_argmax(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    merge_search(left, right, weft_less_equal, weft_less, state);
}

static void merge_argmax_last(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    merge_search(left, right, weft_less_equal, weft_greater, state);
}

static void merge_argmin(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    merge_search(left, right, weft_greater_equal, weft_less, state);
}

static void merge_argmin_last(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    merge_search(left, right, weft_greater_equal, weft_greater, state);
}

const weft_reducer weft_argmax = {"argmax", 2, 2, NULL, start_argmax, merge_argmax};
const weft_reducer weft_argmax_last = {
    "argmax_last", 2, 2, NULL, start_argmax_last, merge_argmax_last,
};
const weft_reducer weft_argmin = {"argmin", 2, 2, NULL, start_argmin, merge_argmin};
const weft_reducer weft_argmin_last = {
    "argmin_last", 2, 2, NULL, start_argmin_last, merge_argmin_last,
};
const weft_reducer argmax_from_zero = {"argmax", 2, 2, NULL, start_argmax_from_zero, merge_argmax};
const weft_reducer argmin_from_zero = {"argmin", 2, 2, NULL, start_argmin_from_zero, merge_argmin};

static void lift_welford(weft_expr *const *element, weft_expr **state)
{
    state[0] = widen_half(element[0]);
    state[1] = weft_like(state[0], 0);
    state[2] = weft_like(state[0], 1);
}

static void start_welford(weft_context *context, const weft_type *types, weft_expr **state)
{
    for (int i = 0; i < 3; i++)
        state[i] = weft_real(context, types[i], 0);
}

static void merge_welford(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    weft_expr *count = weft_add(left[2], right[2]);
    weft_expr *right_share = weft_div(right[2], weft_max(count, weft_like(count, 1)));
    weft_expr *gap = weft_sub(right[0], left[0]);
    weft_expr *shift = weft_mul(gap, right_share);
    /* Grouped so that an empty side gives 0 even where the square of the gap would overflow. */
    weft_expr *spread = weft_mul(weft_mul(gap, left[2]), shift);
    state[0] = weft_add(left[0], shift);
    state[1] = weft_add(weft_add(left[1], right[1]), spread);
    state[2] = count;
}

const weft_reducer weft_welford = {"welford", 1, 3, lift_welford, start_welford, merge_welford};

static void lift_exp_sum(weft_expr *const *element, weft_expr **state)
{
    state[0] = widen_half(element[0]);
    state[1] = weft_like(state[0], 1);
}

static void start_exp_sum(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = weft_lowest(context, types[0]);
    state[1] = weft_real(context, types[1], 0);
}

/* Only the side with the smaller maximum is rescaled, which takes one exponential. */
static void merge_exp_sum(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    weft_expr *drop = weft_neg(weft_abs(weft_sub(left[0], right[0])));
    /* Equal infinities differ by NaN. */
    drop = weft_select(weft_equal(left[0], right[0]), weft_like(drop, 0), drop);
    weft_expr *right_leads = weft_less(left[0], right[0]);
    weft_expr *leading = weft_select(right_leads, right[1], left[1]);
    weft_expr *trailing = weft_select(right_leads, left[1], right[1]);
    state[0] = weft_max(left[0], right[0]);
    state[1] = weft_add(leading, weft_mul(trailing, weft_exp(drop)));
}

const weft_reducer weft_online_exp_sum = {
    "online_exp_sum", 1, 2, lift_exp_sum, start_exp_sum, merge_exp_sum,
};
