/* Weights ship as narrow as the file has them. What widens them is not folded at compile time, but
 * is left as a formula, which the default rules inline into each kernel that reads it. */
#include "compiler/model/integers.h"
#include "ir/tensor/tensor.h"

/* Fewer weights than this save too little to pay for widening them on every run. */
static const int64_t FEWEST_NARROW_WEIGHTS = 1025;

enum {
    NIBBLE_BITS = 4,
    NIBBLE_MASK = 15
};

static bool are_narrow_weights(const call *self, const weft_tensor *integers)
{
    return !self->owner->keeps_to_version_1 && weft_type_size(weft_tensor_type(integers)) == 1 &&
           fixed_count(integers) >= FEWEST_NARROW_WEIGHTS;
}

static bool depends_on_nothing(const call *self, const weft_tensor *input)
{
    for (int i = 0; i < self->node->input_count; i++)
        if (self->inputs[i] == input)
            return imported(self->owner, self->node->inputs[i])->depends == ON_NOTHING;
    return input->values != NULL;
}

weft_tensor *widened_at_run_time(const call *self, weft_tensor *wide, const weft_tensor *integers)
{
    if (wide && are_narrow_weights(self, integers) && depends_on_nothing(self, integers))
        wide->widens_constant = true;
    return wide;
}

weft_expr *bit_field(weft_expr *byte, weft_expr *index, int bits, bool is_signed)
{
    weft_expr *word = weft_cast(WEFT_I32, byte);
    weft_expr *start = weft_cast(WEFT_I32, weft_mul_int(index, bits));
    if (!is_signed)
        return weft_and(weft_shift_right(word, start), weft_like(word, (1 << bits) - 1));
    /* The field goes to the top of the word and back, which extends its sign. */
    weft_expr *rest = weft_like(word, 32 - bits);
    return weft_shift_right(weft_shift_left(word, weft_sub(rest, start)), rest);
}

static bool fit_in_nibbles(const weft_array *values)
{
    const uint8_t *bytes = weft_array_data(values);
    uint8_t bias = weft_type_is_signed(weft_array_type(values)) ? 1 << (NIBBLE_BITS - 1) : 0;
    int64_t count = weft_array_count(values);
    for (int64_t i = 0; i < count; i++)
        if ((uint8_t)(bytes[i] + bias) > NIBBLE_MASK)
            return false;
    return true;
}

static weft_array *pack_pairs(weft_context *context, const weft_array *values, int axis)
{
    int rank = weft_array_rank(values);
    int64_t shape[WEFT_MAX_RANK], stride = 1;
    for (int i = 0; i < rank; i++) {
        shape[i] = weft_array_shape(values)[i];
        stride *= i > axis ? shape[i] : 1;
    }
    int64_t length = shape[axis], rows = weft_array_count(values) / stride;
    shape[axis] = (length + 1) / 2;
    weft_array *packed = weft_array_create(context, WEFT_U8, rank, shape);
    const uint8_t *source = weft_array_data(values);
    for (int64_t row = 0; packed && row < rows; row++) {
        int64_t along = row % length, place = row / length * shape[axis] + along / 2;
        uint8_t *pairs = (uint8_t *)weft_array_data(packed) + place * stride;
        for (int64_t i = 0; i < stride; i++)
            pairs[i] |= (*source++ & NIBBLE_MASK) << along % 2 * NIBBLE_BITS;
    }
    return packed;
}

weft_tensor *packed_in_pairs(const call *self, weft_tensor *integers, int axis)
{
    draft result;
    if (!are_narrow_weights(self, integers) || !integers->values ||
        is_integer(weft_dim(integers, axis), 1) || !fit_in_nibbles(integers->values) ||
        !draft_begin(&result, part_name(self, "integers"), integers))
        return integers;
    weft_tensor *pairs =
        constant_part(&result, "pairs", pack_pairs(self->context, integers->values, axis));
    expr_list place = copy_exprs(draft_axes(&result, weft_shape(integers)));
    weft_expr *along = place.items[axis], *two = weft_index(self->context, 2);
    place.items[axis] = weft_floor_div(along, two);
    weft_expr *value = bit_field(weft_at(pairs, exprs_of(&place)), weft_floor_mod(along, two),
                                 NIBBLE_BITS, weft_type_is_signed(integers->type));
    return widened_at_run_time(self, draft_finish(&result, value), integers);
}
