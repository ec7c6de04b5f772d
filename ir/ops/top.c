/* The k best of n elements, without sorting all n.
 *
 * The elements are dealt into blocks of about sqrt(n / k), and one pass finds the best of each.
 * The k best elements lie in the k blocks whose best are best. So only two lists of about
 * sqrt(n * k) are sorted: the winners of the blocks, and the members of those k blocks.
 *
 * A list holds positions in the input, and has the input's other axes. Ties go by position, so no
 * two entries are equal, and the result does not depend on the schedule. */
#include "ir/ops/draft.h"

#include <weft/control.h>
#include <weft/control_ops.h>

#include <math.h>

/* Positions are int32, and the last members of some blocks lie past the end. */
static const int MOST_POSITION_BITS = 30;
static const int64_t LARGEST_BLOCK = 256;
/* Up to here, comparing all pairs in vectors is faster than a sorting network. */
static const int64_t LONGEST_RANKED_LIST = 128;

typedef struct selection {
    draft blank;
    weft_tensor *input;
    weft_top_options options;
    weft_expr *length; /* n */
} selection;

typedef struct entry {
    weft_expr *value;
    weft_expr *position;
} entry;

static weft_expr *is_above(weft_expr *high, weft_expr *low)
{
    if (!high || !weft_type_is_float(weft_expr_type(high)))
        return weft_greater(high, low);
    return weft_not(weft_or(weft_less_equal(high, low), weft_is_nan(low)));
}

static weft_expr *precedes(entry one, entry other, bool smallest)
{
    weft_expr *above = is_above(one.value, other.value), *below = is_above(other.value, one.value);
    weft_expr *wins_tie = weft_less(one.position, other.position);
    return weft_or(smallest ? below : above,
                   weft_and(weft_not(smallest ? above : below), wins_tie));
}

static weft_expr *worst_value(weft_context *context, weft_type type, bool smallest)
{
    if (!smallest)
        return weft_lowest(context, type);
    return weft_type_is_float(type) ? weft_real(context, type, NAN) : weft_highest(context, type);
}

static void start_least(weft_context *context, const weft_type *types, weft_expr **state)
{
    state[0] = worst_value(context, types[0], true);
    state[1] = weft_highest(context, types[1]);
}

static void merge_least(weft_expr *const *left, weft_expr *const *right, weft_expr **state)
{
    weft_expr *takes_right = precedes((entry){right[0], right[1]}, (entry){left[0], left[1]}, true);
    for (int k = 0; k < 2; k++)
        state[k] = weft_select(takes_right, right[k], left[k]);
}

/* weft_argmin would let NaN win. */
static const weft_reducer least_number = {"least_number", 2, 2, NULL, start_least, merge_least};

/* Gives the draft the input's axes, but `extent` along the chosen one. Returns that axis. */
static weft_expr *list_axes(const selection *self, draft *list, weft_expr *extent)
{
    expr_list shape = copy_exprs(weft_shape(self->input));
    shape.items[self->options.axis] = extent;
    return draft_axes(list, exprs_of(&shape)).items[self->options.axis];
}

static expr_list moved_to(const selection *self, const draft *at, weft_expr *index)
{
    expr_list indices = at->axes;
    indices.items[self->options.axis] = weft_cast(WEFT_INDEX, index);
    return indices;
}

/* Element `index` of the row of `tensor` that the draft's axes are in. */
static weft_expr *in_row(const selection *self, const draft *at, weft_tensor *tensor,
                         weft_expr *index)
{
    expr_list indices = moved_to(self, at, index);
    return weft_at(tensor, exprs_of(&indices));
}

/* A position past the end comes after all others. */
static entry entry_of(const selection *self, const draft *at, weft_expr *position)
{
    weft_expr *value = widen_half(in_row(self, at, self->input, position));
    weft_expr *worst = worst_value(at->context, weft_expr_type(value), self->options.smallest);
    weft_expr *is_inside = weft_less(weft_cast(WEFT_INDEX, position), self->length);
    return (entry){weft_select(is_inside, value, worst), weft_cast(WEFT_I32, position)};
}

/* An entry's rank is the number of those that precede it. */
static weft_tensor *best_by_rank(const selection *self, draft result, weft_tensor *list)
{
    weft_expr *length = weft_dim(list, self->options.axis);
    draft keys = draft_part(&result, "values"), ranks = draft_part(&result, "ranks");
    weft_expr *own = list_axes(self, &keys, length);
    weft_tensor *values =
        draft_finish(&keys, entry_of(self, &keys, in_row(self, &keys, list, own)).value);

    weft_expr *pair[] = {weft_reduce_axis("other", weft_like(length, 0), length),
                         list_axes(self, &ranks, length)};
    entry entries[2];
    for (int i = 0; i < 2; i++)
        entries[i] =
            (entry){in_row(self, &ranks, values, pair[i]), in_row(self, &ranks, list, pair[i])};
    weft_expr *counts =
        weft_cast(WEFT_I32, precedes(entries[0], entries[1], self->options.smallest));
    weft_tensor *rank =
        draft_finish(&ranks, weft_reduce(&weft_sum, WEFT_EXPRS(pair[0]), WEFT_EXPRS(counts)));

    own = list_axes(self, &result, length);
    expr_list places = moved_to(self, &result, in_row(self, &result, rank, own));
    expr_list shape = copy_exprs(weft_shape(list));
    shape.items[self->options.axis] = self->options.count;
    return weft_compute_ragged(result.name, exprs_of(&shape), exprs_of(&result.axes),
                               exprs_of(&places), in_row(self, &result, list, own));
}

/* A bitonic sorting network in which every comparison puts the better entry first. In each turn,
 * entry i meets entry i ^ mask, and stays if that lies past the end. So any length will do. */
typedef struct network {
    const selection *owner;
    draft blank;
    weft_tensor *masks;
} network;

static void compare_partners(weft_turn *turn, void *data)
{
    const network *sort = data;
    const selection *self = sort->owner;
    weft_tensor *list = turn->carried[0];
    weft_expr *length = weft_dim(list, self->options.axis);
    draft result = draft_part(&sort->blank, "compared");
    weft_expr *own = list_axes(self, &result, length);
    weft_expr *partner = weft_cast(
        WEFT_INDEX, weft_xor(weft_cast(WEFT_I32, own), WEFT_AT(sort->masks, turn->number)));
    partner = weft_select(weft_less(partner, length), partner, own);
    entry mine = entry_of(self, &result, in_row(self, &result, list, own));
    entry theirs = entry_of(self, &result, in_row(self, &result, list, partner));
    weft_expr *swaps =
        weft_xor(precedes(theirs, mine, self->options.smallest), weft_less(partner, own));
    turn->next[0] = draft_finish(&result, weft_select(swaps, theirs.position, mine.position));
}

/* Level l takes l turns to merge sorted runs into runs of 2^l. */
static weft_tensor *sorted_by_network(const selection *self, draft result, weft_tensor *list)
{
    weft_context *context = result.context;
    weft_expr *length = weft_dim(list, self->options.axis), *turns = weft_index(context, 0);
    int64_t levels = 0;
    for (; levels < MOST_POSITION_BITS; levels++) {
        weft_expr *is_needed = weft_greater(length, weft_index(context, (int64_t)1 << levels));
        if (is_known_as(is_needed, false))
            break;
        turns = weft_add(
            turns, weft_select(is_needed, weft_index(context, levels + 1), weft_index(context, 0)));
    }
    int64_t count = levels * (levels + 1) / 2;
    weft_array *masks = weft_array_create(context, WEFT_I32, 1, &count);
    for (int64_t run = 2, turn = 0; masks && turn < count; run *= 2) {
        weft_array_set_integer(masks, turn++, run - 1);
        for (int64_t stride = run / 4; stride > 0; stride /= 2)
            weft_array_set_integer(masks, turn++, stride);
    }
    network sort = {self, result, constant_part(&result, "masks", masks)};
    weft_tensor *sorted = NULL;
    weft_repeat(
        result.name,
        (weft_repeat_options){weft_simplify(turns), NULL, 1, &list, 0, compare_partners, &sort},
        &sorted);
    return sorted;
}

/* A list that begins with the k best of `list`, in order. */
static weft_tensor *best_of(const selection *self, const char *part, weft_tensor *list)
{
    weft_expr *length = weft_dim(list, self->options.axis);
    draft result = draft_part(&self->blank, part);
    if (!list)
        return NULL;
    weft_expr *is_short = weft_less_equal(length, weft_index(result.context, LONGEST_RANKED_LIST));
    return is_known_as(is_short, true) ? best_by_rank(self, result, list)
                                       : sorted_by_network(self, result, list);
}

/* Block b has the positions b, b + count, b + 2 * count and so on, so that a vector of neighbouring
 * blocks reads neighbouring elements. */
static weft_tensor *block_winners(const selection *self, weft_expr *count, weft_expr *size)
{
    draft result = draft_part(&self->blank, "winners");
    weft_expr *block = list_axes(self, &result, count);
    weft_expr *member = weft_reduce_axis("member", weft_like(size, 0), size);
    weft_expr *position = weft_add(weft_mul(member, count), block);
    weft_expr *best =
        weft_reduce_where(self->options.smallest ? &least_number : &weft_argmax, WEFT_EXPRS(member),
                          weft_less(position, self->length),
                          WEFT_EXPRS(widen_half(in_row(self, &result, self->input, position)),
                                     weft_cast(WEFT_I32, position)));
    return draft_finish(&result, weft_state(best, 1));
}

/* The largest power of two up to sqrt(n / k). */
static weft_expr *block_size(const selection *self)
{
    weft_context *context = self->blank.context;
    weft_expr *size = weft_index(context, 1), *wanted = weft_max(self->options.count, size);
    for (int64_t trial = 2; trial <= LARGEST_BLOCK; trial *= 2)
        size = weft_select(weft_less(self->length, weft_mul_int(wanted, trial * trial)), size,
                           weft_index(context, trial));
    return weft_simplify(size);
}

static weft_tensor *best_positions(const selection *self)
{
    weft_expr *wanted = self->options.count, *size = block_size(self);
    if (is_known_as(wanted, 1))
        return block_winners(self, wanted, self->length);
    draft members = draft_part(&self->blank, "members");
    if (is_known_as(size, 1)) {
        weft_expr *position = list_axes(self, &members, self->length);
        return best_of(self, "best", draft_finish(&members, weft_cast(WEFT_I32, position)));
    }
    weft_expr *count = weft_simplify(weft_ceil_div(self->length, size));
    weft_tensor *winners = best_of(self, "blocks", block_winners(self, count, size));
    weft_expr *each = list_axes(self, &members, weft_mul(wanted, size));
    weft_expr *winner = in_row(self, &members, winners, weft_floor_mod(each, wanted));
    weft_expr *block = weft_floor_mod(weft_cast(WEFT_INDEX, winner), count);
    weft_expr *position = weft_add(weft_mul(weft_floor_div(each, wanted), count), block);
    return best_of(self, "best", draft_finish(&members, weft_cast(WEFT_I32, position)));
}

static bool check_selection(selection *self)
{
    draft *blank = &self->blank;
    weft_context *context = blank->context;
    weft_expr *count = self->options.count;
    const char *label = tensor_label(self->input);
    if (weft_tensor_type(self->input) == WEFT_BOOL)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s must hold numbers; cast it first", label);
    draft_assume(blank, weft_within(count, weft_like(count, 0), weft_add_int(self->length, 1)),
                 weft_format(context, "k is %s, but must be from 0 to the extent of axis %d of %s",
                             weft_expr_text(count), self->options.axis, label));
    weft_expr *limit = weft_index(context, (int64_t)1 << MOST_POSITION_BITS);
    draft_assume(blank, weft_less_equal(self->length, limit),
                 weft_format(context, "axis %d of %s is past the limit of 2^%d for a selection",
                             self->options.axis, label, MOST_POSITION_BITS));
    return !draft_failed(blank);
}

weft_tensor *weft_top_k(const char *name, weft_tensor *input, weft_top_options options,
                        weft_tensor **indices)
{
    selection self = {.input = input, .options = options};
    if (indices)
        *indices = NULL;
    if (!draft_begin(&self.blank, name, input) ||
        !resolve_axis(&self.blank, input, &self.options.axis) ||
        !expect_indices(&self.blank, WEFT_EXPRS(options.count), "k"))
        return NULL;
    self.length = weft_dim(input, self.options.axis);
    if (!check_selection(&self))
        return NULL;
    draft values = self.blank, positions = draft_part(&self.blank, "indices");
    self.blank.assumption_count = 0;
    weft_tensor *best = best_positions(&self);
    weft_expr *place = list_axes(&self, &positions, options.count);
    if (indices)
        *indices =
            draft_finish(&positions, weft_cast(WEFT_I64, in_row(&self, &positions, best, place)));
    place = list_axes(&self, &values, options.count);
    return draft_finish(&values,
                        in_row(&self, &values, input, in_row(&self, &values, best, place)));
}
