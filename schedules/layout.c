/* From a tensor's indices to a position in its buffer. Nothing else knows a layout. */
#include "schedules/schedule.h"

layout row_major(void)
{
    layout storage = {0};
    for (int i = 0; i < WEFT_MAX_RANK; i++)
        storage.order[i] = i;
    return storage;
}

static bool is_blocked(const layout *storage, int axis)
{
    return storage->block && storage->blocked_axis == axis;
}

static weft_expr *stored_extent(const layout *storage, weft_expr *const *shape, int axis)
{
    return is_blocked(storage, axis) ? ceil_quotient(shape[axis], storage->block) : shape[axis];
}

weft_expr *layout_count(const layout *storage, int rank, weft_expr *const *shape,
                        weft_context *context)
{
    weft_expr *count = make_index(context, greater(storage->block, 1));
    for (int axis = 0; axis < rank; axis++)
        count = fold(EXPR_MUL, count, stored_extent(storage, shape, axis));
    return count;
}

weft_expr *layout_offset(const layout *storage, int rank, weft_expr *const *shape,
                         weft_expr *const *indices, weft_context *context)
{
    weft_expr *offset = make_index(context, 0);
    for (int i = 0; i < rank; i++) {
        int axis = storage->order[i];
        weft_expr *index = is_blocked(storage, axis)
                               ? make_binary_int(EXPR_FLOOR_DIV, indices[axis], storage->block)
                               : indices[axis];
        offset = make_binary(EXPR_MUL, offset, stored_extent(storage, shape, axis));
        offset = fold(EXPR_ADD, offset, index);
    }
    if (!storage->block)
        return offset;
    weft_expr *lane =
        make_binary_int(EXPR_FLOOR_MOD, indices[storage->blocked_axis], storage->block);
    return fold(EXPR_ADD, make_binary_int(EXPR_MUL, offset, storage->block), lane);
}

weft_expr *read_offset(const weft_schedule *schedule, weft_expr *read)
{
    const weft_tensor *tensor = read->tensor;
    weft_stage *source = producer_of(schedule, tensor);
    layout storage = source ? result_of(source, tensor)->storage : row_major();
    return layout_offset(&storage, tensor->rank, tensor->shape, read->operands, read->context);
}
