/* TFLite's operators that read or write at positions which another tensor holds. */
#include "compiler/tflite/operators.h"

/* weft_gather_nd takes its positions along the axis that follows the batch, so the gathered axis
 * moves there, and the axes of the positions then move back to where it was. */
static weft_tensor *gather_in_batches(const call *self, int batch, int axis)
{
    weft_tensor *input = self->inputs[0], *positions = self->inputs[1];
    int listed = positions->rank - batch, order[2 * WEFT_MAX_RANK] = {0};
    if (batch < 0 || batch > axis || listed < 0 || positions->rank == WEFT_MAX_RANK)
        return MALFORMED(self, "'batch_dims' does not fit its inputs and its axis");
    for (int i = 0; i < input->rank; i++)
        order[i] = i == batch ? axis : i - (i > batch && i <= axis);
    input = weft_transpose(part_name(self, "source"), input, order);
    expr_list shape = copy_exprs(weft_shape(positions));
    push_expr(&shape, weft_index(self->context, 1));
    positions = weft_reshape(part_name(self, "positions"), positions, exprs_of(&shape));
    for (int i = 0; i < COUNT_OF(order); i++)
        order[i] = i >= batch && i < axis ? i + listed : i;
    for (int i = 0; i < listed; i++)
        order[axis + i] = batch + i;
    return weft_transpose(self->name, weft_gather_nd(self->name, input, positions, batch), order);
}

static weft_tensor *convert_gather(call *self)
{
    known_input(self, 1);
    int64_t batch = integer_attribute(self, "batch_dims", 0);
    int axis = axis_attribute(self, 0);
    if (batch == 0)
        return weft_gather(self->name, self->inputs[0], self->inputs[1], axis);
    return gather_in_batches(self, (int)(batch < 0 ? batch + self->inputs[1]->rank : batch), axis);
}

static weft_tensor *convert_gather_nd(call *self)
{
    known_input(self, 1);
    return weft_gather_nd(self->name, self->inputs[0], self->inputs[1], 0);
}

static weft_tensor *convert_embedding_lookup(call *self)
{
    if (weft_tensor_type(self->inputs[1]) != output_type(self))
        return UNSUPPORTED(self, "its table and its result must have one type");
    known_input(self, 0);
    return weft_gather(self->name, self->inputs[1], self->inputs[0], 0);
}

/* The start moves as far as it must for the update to fit. */
static weft_tensor *convert_update_slice(call *self)
{
    known_input(self, 2);
    weft_tensor *input = self->inputs[0], *update = self->inputs[1], *starts = self->inputs[2];
    if (!expect_axes(self, 1, input->rank) || !expect_axes(self, 2, 1))
        return NULL;
    draft result = {.context = self->context, .name = self->name};
    weft_exprs point = draft_axes(&result, weft_shape(input));
    weft_expr *zero = weft_index(self->context, 0), *is_updated = weft_equal(zero, zero);
    expr_list within = {0};
    for (int i = 0; i < input->rank; i++) {
        int64_t room = extent_of(input, i) - extent_of(update, i);
        if (room < 0 || extent_of(starts, 0) != input->rank)
            return MALFORMED(self, "%s at %s does not fit %s", tensor_label(update),
                             tensor_label(starts), tensor_label(input));
        weft_expr *start = weft_cast(WEFT_INDEX, WEFT_AT(starts, weft_index(self->context, i)));
        push_expr(&within,
                  weft_sub(point.items[i], weft_clamp(start, zero, weft_add_int(zero, room))));
        is_updated = weft_and(is_updated, weft_within(within.items[i], zero, weft_dim(update, i)));
    }
    return draft_finish(&result, weft_select(is_updated, weft_at(update, exprs_of(&within)),
                                             weft_at(input, point)));
}

const tflite_operator tflite_lookups[] = {
    VIEW("DYNAMIC_UPDATE_SLICE", 3, 3, convert_update_slice, .attributes = NULL),
    VIEW("EMBEDDING_LOOKUP", 2, 2, convert_embedding_lookup, .attributes = NULL),
    VIEW("GATHER", 2, 2, convert_gather, .attributes = "axis batch_dims"),
    VIEW("GATHER_ND", 2, 2, convert_gather_nd, .attributes = NULL),
    {.exact = NULL},
};
