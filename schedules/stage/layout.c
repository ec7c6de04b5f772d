/* From a tensor's indices to a position in its buffer. Nothing else knows a layout. */
#include "schedules/stage/schedule.h"

layout row_major(void)
{
    layout storage = {0};
    for (int i = 0; i < WEFT_MAX_RANK; i++)
        storage.order[i] = i;
    return storage;
}

static int64_t block_elements(const layout *storage)
{
    int64_t size = 1;
    for (int i = 0; i < storage->blocked_count; i++)
        size *= storage->blocks[storage->blocked_axes[i]];
    return size;
}

static weft_expr *stored_extent(const layout *storage, weft_expr *const *shape, int axis)
{
    return storage->blocks[axis] ? ceil_quotient(shape[axis], storage->blocks[axis]) : shape[axis];
}

weft_expr *layout_count(const layout *storage, int rank, weft_expr *const *shape,
                        weft_context *context)
{
    weft_expr *count = make_index(context, block_elements(storage));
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
        int64_t block = storage->blocks[axis];
        offset = make_binary(EXPR_MUL, offset, stored_extent(storage, shape, axis));
        offset =
            fold(EXPR_ADD, offset,
                 block ? make_binary_int(EXPR_FLOOR_DIV, indices[axis], block) : indices[axis]);
    }
    for (int i = 0; i < storage->blocked_count; i++) {
        int axis = storage->blocked_axes[i];
        weft_expr *within = make_binary_int(EXPR_FLOOR_MOD, indices[axis], storage->blocks[axis]);
        offset = fold(EXPR_ADD, make_binary_int(EXPR_MUL, offset, storage->blocks[axis]), within);
    }
    return offset;
}

layout stored_layout(const weft_schedule *schedule, const weft_tensor *tensor)
{
    weft_stage *source = producer_of(schedule, tensor);
    return source ? result_of(source, tensor)->storage : row_major();
}

weft_expr *read_offset(const weft_schedule *schedule, weft_expr *read)
{
    const weft_tensor *tensor = read->tensor;
    layout storage = stored_layout(schedule, tensor);
    return layout_offset(&storage, tensor->rank, tensor->shape, read->operands, read->context);
}

bool moves_whole_texels(const weft_loop *loop, weft_expr *read)
{
    const weft_stage *stage = loop->stage;
    if ((loop->kind != LOOP_VECTOR && loop->kind != LOOP_UNROLLED) || loop->extent->high % TEXEL)
        return false;
    loop_table extents = {0};
    loop_table values = {0};
    weft_expr *zero = make_index(stage->context, 0);
    FOR_EACH (const weft_loop, each, stage->history)
        extents.of[each->index] = each->extent;
    for (int i = 0; i < stage->loop_count; i++)
        values.of[stage->loops[i]->index] = make_ranged(
            "loop", VARIABLE_LOOP, zero,
            make_index(stage->context, lesser(stage->loops[i]->extent->high, WEFT_MAX_ELEMENTS)));
    gather_values(stage, &extents, &values, &(pointer_list){0});
    weft_expr *offset = read_offset(stage->schedule, read);
    for (int i = stage->axis_count - 1; i >= 0; i--)
        offset = substitute(offset, stage->axes[i], fold(EXPR_ADD, stage->begins[i], values.of[i]));
    weft_expr *base = NULL;
    weft_expr *stride = linear_stride(simplify(offset), values.of[loop->index], &base);
    return stride && base && is_integer(simplify(stride), 1) &&
           is_integer(fold_int(EXPR_FLOOR_MOD, base, TEXEL), 0);
}
