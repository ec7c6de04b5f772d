/* Sequences of tensors, which exporters write for Python's lists. They exist only while a model is
 * imported, so their lengths and the positions in them must be known then. */
#include "compiler/model/subgraphs.h"

#include <inttypes.h>

/* Each change copies the list, so building one takes memory in the square of its length. */
static const int64_t MOST_ITEMS = 4096;
/* In all of a model's lists together. Building the longest one item by item takes half of this. */
static const int64_t MOST_LISTED_ITEMS = (int64_t)1 << 24;

static pointer_list input_sequence(const call *self)
{
    const pointer_list *items = imported(self->owner, self->node->inputs[0])->items;
    if (!items)
        weft_fail(self->context, WEFT_BAD_FILE, "it takes a sequence, but is given %s",
                  tensor_label(self->inputs[0]));
    return items ? *items : (pointer_list){0};
}

static bool expect_length(const call *self, int64_t length)
{
    if (length > MOST_ITEMS)
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "its sequence is past the limit of %" PRId64 " tensors", MOST_ITEMS);
    return !call_failed(self);
}

/* The sequence keeps `tensors`, and nothing is ever appended to it. */
static weft_tensor *give_sequence(call *self, int count, weft_tensor **tensors)
{
    self->owner->listed_items += count;
    if (self->owner->listed_items > MOST_LISTED_ITEMS)
        return UNSUPPORTED(self,
                           "the model's sequences together pass the limit of %" PRId64 " tensors",
                           MOST_LISTED_ITEMS);
    if (!expect_length(self, count))
        return NULL;
    pointer_list items = {count, count ? (void **)tensors : NULL};
    self->items = arena_copy(self->context, &items, sizeof items);
    weft_expr *length = weft_integer(self->context, WEFT_I64, count);
    return folded(self->owner, weft_compute(self->name, WEFT_NO_EXPRS, length));
}

/* The position at input `index`, which may be at most `last`, and is that if it is left out. */
static int position_input(const call *self, int index, const pointer_list *items, int last)
{
    integer_list given = integers_argument(self, "position", index);
    int64_t position = given.count == 1 ? given.items[0] : last;
    position += position < 0 ? items->count : 0;
    if ((given.is_given && given.count != 1) || position < 0 || position > last)
        weft_fail(self->context, WEFT_BAD_FILE,
                  "it needs one position that lies in its sequence of %d tensors", items->count);
    return call_failed(self) ? 0 : (int)position;
}

static weft_tensor *convert_construct(call *self)
{
    return give_sequence(self, self->node->input_count, self->inputs);
}

static weft_tensor *convert_length(call *self)
{
    input_sequence(self);
    return self->inputs[0];
}

static weft_tensor *convert_at(call *self)
{
    pointer_list items = input_sequence(self);
    int position = position_input(self, 1, &items, items.count - 1);
    return items.items ? copy_tensor(self->name, items.items[position]) : NULL;
}

static weft_tensor *convert_insert(call *self)
{
    pointer_list items = input_sequence(self);
    int position = position_input(self, 2, &items, items.count);
    weft_tensor **tensors = ARENA_NEW(self->context, weft_tensor *, items.count + 1);
    tensors[position] = self->inputs[1];
    FOR_EACH (weft_tensor, item, items)
        tensors[item_index + (item_index >= position)] = item;
    return give_sequence(self, items.count + 1, tensors);
}

static weft_tensor *convert_erase(call *self)
{
    pointer_list items = input_sequence(self);
    int position = position_input(self, 1, &items, items.count - 1);
    if (call_failed(self))
        return NULL;
    weft_tensor **tensors = ARENA_NEW(self->context, weft_tensor *, items.count);
    FOR_EACH (weft_tensor, item, items)
        if (item_index != position)
            tensors[item_index - (item_index > position)] = item;
    return give_sequence(self, items.count - 1, tensors);
}

/* A view that has one more axis of extent 1 at `axis`, or has lost the one there. */
static weft_tensor *with_unit_axis(const call *self, weft_tensor *tensor, int axis, bool is_added)
{
    weft_exprs given = weft_shape(tensor);
    if (given.count < axis || given.count + is_added > WEFT_MAX_RANK)
        return MALFORMED(self, "%s cannot have an axis %d", tensor_label(tensor), axis);
    expr_list shape = {0};
    for (int i = 0; i <= given.count; i++) {
        if (i == axis && is_added)
            push_expr(&shape, weft_index(self->context, 1));
        if (i < given.count && (i != axis || is_added))
            push_expr(&shape, given.items[i]);
    }
    return weft_reshape(part_name(self, "item"), tensor, exprs_of(&shape));
}

/* The lengths are a list, or one for all parts, which is 1 by default. */
static weft_exprs part_lengths(const call *self, weft_expr *extent)
{
    weft_exprs given = indices_argument(self, "split", 1);
    if (weft_rank(self->inputs[1]) > 0 || call_failed(self))
        return given;
    weft_expr *each = given.count ? given.items[0] : weft_like(extent, 1);
    int64_t count = 0;
    if (is_known_as(weft_less(each, weft_like(each, 1)), true))
        weft_fail(self->context, WEFT_BAD_FILE, "the length of a part must be positive");
    else if (!weft_as_integer(weft_ceil_div(extent, each), &count))
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "run-time sizes decide how many parts it makes; fix them, as with --dim NAME=N");
    return expect_length(self, count) ? even_lengths(extent, each, (int)count) : WEFT_NO_EXPRS;
}

static weft_tensor *convert_split(call *self)
{
    int axis = axis_attribute(self, 0);
    weft_exprs lengths = part_lengths(self, weft_dim(self->inputs[0], axis));
    if (!expect_length(self, lengths.count) || !count_unrolled(self, lengths.count))
        return NULL;
    weft_tensor **parts = ARENA_NEW(self->context, weft_tensor *, lengths.count + 1);
    split_along(self, axis, lengths, parts);
    bool drops_axis = !self->inputs[1] && !flag_attribute(self, "keepdims", true);
    for (int i = 0; i < lengths.count && drops_axis; i++)
        parts[i] = with_unit_axis(self, parts[i], axis, false);
    return give_sequence(self, lengths.count, parts);
}

static weft_tensor *convert_concat(call *self)
{
    pointer_list items = input_sequence(self), parts = {0};
    if (!expect_attribute(self, "axis") || items.count == 0)
        return MALFORMED(self, "its sequence is empty");
    if (!count_unrolled(self, items.count))
        return NULL;
    bool adds_axis = flag_attribute(self, "new_axis", false);
    int axis = checked_axis(self, integer_attribute(self, "axis", 0),
                            weft_rank(items.items[0]) + adds_axis);
    FOR_EACH (weft_tensor, item, items)
        list_append(self->context, &parts,
                    adds_axis ? with_unit_axis(self, item, axis, true) : item);
    return weft_concat(self->name, parts.count, (weft_tensor *const *)parts.items, axis);
}

#define OF_A_SEQUENCE .sequence_inputs = INPUT(0)

static const model_operator rows[] = {
    {"ConcatFromSequence", 1, 1, ANY_TYPE, convert_concat, "axis new_axis", OF_A_SEQUENCE},
    {"SequenceAt", 2, 2, ANY_TYPE, convert_at, .constant_inputs = INPUT(1), OF_A_SEQUENCE},
    {"SequenceConstruct", 1, ANY_NUMBER, ANY_TYPE, .convert = convert_construct},
    {"SequenceEmpty", 0, 0, ANY_TYPE, convert_construct, .attributes = "dtype"},
    {"SequenceErase", 1, 2, ANY_TYPE, convert_erase, .constant_inputs = INPUT(1), OF_A_SEQUENCE},
    {"SequenceInsert", 2, 3, ANY_TYPE, convert_insert, .constant_inputs = INPUT(2), OF_A_SEQUENCE},
    {"SequenceLength", 1, 1, ANY_TYPE, convert_length, .unread_inputs = INPUT(0), OF_A_SEQUENCE},
    {"SplitToSequence", 1, 2, ANY_TYPE, convert_split, "axis keepdims",
     .constant_inputs = INPUT(1)},
    {0},
};

const operator_table sequence_operators = {"Sequences", "", rows};
