/* The stages around a vendor's kernel: how their tensors lie in memory, and which need not run. */
#include "schedules/stage/schedule.h"

#include "targets/vendors/vendor.h"

static double upper_bound(const void *unused, weft_expr *count)
{
    (void)unused;
    return (double)count->high;
}

/* The read of stored data that a read of views and element-wise stages comes down to, or NULL if a
 * stage on the way is free to choose its layout. */
static weft_expr *stored_read(const weft_schedule *schedule, weft_expr *read)
{
    for (int depth = 0; read && depth < MAX_NESTING; depth++) {
        weft_stage *source = producer_of(schedule, read->tensor);
        if (!source || source->is_laid_out)
            return read;
        if (source->reduces || source->places)
            return is_kept_in_memory(source) ? read : NULL;
        rewriter indices = {0};
        for (int i = 0; i < source->rank; i++)
            map_put(&indices.done, source->axes[i], read->operands[i]);
        pointer_list reads =
            reads_in(&(pointer_list){1, (void *[]){result_of(source, read->tensor)->value}});
        read = largest_read(&reads, upper_bound, NULL);
        read = read ? rewrite(&indices, read) : NULL;
        map_clear(&indices.done);
    }
    return NULL;
}

void natural_order(const weft_schedule *schedule, weft_tensor *tensor, int *order)
{
    weft_expr *axes[WEFT_MAX_RANK];
    int64_t strides[WEFT_MAX_RANK];
    for (int i = 0; i < tensor->rank; i++)
        axes[i] = make_ranged("i", VARIABLE_AXIS, make_index(tensor->context, 0), tensor->shape[i]);
    weft_expr *read = stored_read(schedule, guarded_read(tensor, axes));
    weft_expr *offset = read ? read_offset(schedule, read) : NULL;
    for (int axis = 0; axis < tensor->rank; axis++) {
        weft_expr *stride = offset ? linear_stride(offset, axes[axis], NULL) : NULL;
        strides[axis] = stride && simplify(stride)->high > 0 ? simplify(stride)->high : INT64_MAX;
        if (!offset && axis == 1 && tensor->rank > 2)
            strides[axis] = 0;
        int at = axis;
        for (; at > 0 && strides[order[at - 1]] < strides[axis]; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

static const vendor_call *reading_call(const weft_stage *stage)
{
    FOR_EACH (const weft_stage, reader, stage->readers)
        if (reader->call)
            return reader->call;
    return NULL;
}

bool is_pinned(const weft_stage *stage)
{
    return stage->call || reading_call(stage);
}

weft_tensor *copied_for_call(const weft_stage *stage)
{
    weft_expr *read = stage->results[0].value;
    if (stage->is_arranged || stage->reduces || stage->places || stage->result_count > 1 ||
        read->kind != EXPR_READ || read_guard(read)->low != 1)
        return NULL;
    const weft_stage *source = producer_of(stage->schedule, read->tensor);
    const vendor_call *call = reading_call(stage);
    /* A branch's arms share their result's memory, so a call from before them cannot use it. */
    if (!call && source && source->scope == stage->scope && is_kept_in_memory(stage))
        call = source->call;
    /* The caller's tensors have only their elements' alignment. */
    if (!call || call->kernel->needs_alignment ||
        tensor_element_count(read->tensor) != tensor_element_count(stage->results[0].tensor))
        return NULL;
    weft_expr *own = guarded_read(stage->results[0].tensor, stage->axes);
    return read_offset(stage->schedule, own) == read_offset(stage->schedule, read) ? read->tensor
                                                                                   : NULL;
}
