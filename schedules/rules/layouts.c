/* The order of a stage's axes in memory. It follows that of the stage's largest input, so that one
 * order of loops reads and writes along memory. */
#include "schedules/rules/survey/costs.h"

#include <math.h>
#include <string.h>

/* The offset of the largest read, at the first term of the reduction; or NULL. */
static weft_expr *main_offset(const planner *rules, const weft_stage *stage)
{
    pointer_list reads = stage_reads(stage);
    weft_expr *largest = likely_largest_read(rules, &reads);
    weft_expr *offset = largest ? read_offset(stage->schedule, largest) : NULL;
    for (int i = stage->rank; offset && i < stage->axis_count; i++)
        offset = simplify(substitute(offset, stage->axes[i], stage->begins[i]));
    return offset;
}

static double likely_length(const planner *rules, weft_expr *gap)
{
    gap = simplify(gap);
    return is_constant(gap) ? fabs((double)gap->integer) : estimate(rules, gap);
}

/* Where the offset is not linear in the axis, as in an adaptive window or a channel shuffle, this
 * is the shortest step from the first output to one of the next few. */
static double likely_stride(const planner *rules, weft_expr *offset, weft_expr *axis)
{
    weft_expr *stride = linear_stride(offset, axis, NULL);
    if (stride)
        return likely_length(rules, stride);
    weft_expr *first = substitute(offset, axis, make_like(offset, 0));
    double shortest = 0;
    for (int next = 1; next <= rules->parameters->probed_steps; next++) {
        double gap = likely_length(
            rules, fold(EXPR_SUB, substitute(offset, axis, make_like(offset, next)), first));
        shortest = gap > 0 && shortest > 0 ? fmin(gap, shortest) : fmax(gap, shortest);
    }
    return shortest;
}

/* Sorts the axes by their strides in the largest read. An axis that this read does not move along
 * keeps its place. */
static layout choose_layout(const planner *rules, const weft_stage *stage)
{
    layout chosen = stage->results[0].storage;
    weft_expr *offset = main_offset(rules, stage);
    if (!offset || offset->contents & HAS_READ)
        return chosen;
    double strides[WEFT_MAX_RANK];
    int slots[WEFT_MAX_RANK]; /* the places in the order that take part in the sort */
    int count = 0;
    for (int slot = 0; slot < stage->rank; slot++) {
        int axis = chosen.order[slot];
        strides[axis] = likely_stride(rules, offset, stage->axes[axis]);
        if (strides[axis] == 0)
            continue;
        slots[count] = slot;
        int at = count++;
        for (; at > 0 && strides[chosen.order[slots[at - 1]]] < strides[axis]; at--)
            chosen.order[slots[at]] = chosen.order[slots[at - 1]];
        chosen.order[slots[at]] = axis;
    }
    return chosen;
}

/* The layout in which a vendor's kernel takes a plain copy of the stage, or NULL. With that layout
 * the copy is not needed. */
static const layout *layout_for_call(const weft_stage *stage)
{
    FOR_EACH (const weft_stage, reader, stage->readers) {
        const weft_expr *read = reader->results[0].value;
        bool is_copy = is_pinned(reader) && read->kind == EXPR_READ && reader->rank == stage->rank;
        for (int i = 0; is_copy && i < stage->rank; i++)
            is_copy = read->operands[i] == simplify(reader->axes[i]);
        if (is_copy)
            return &reader->results[0].storage;
    }
    return NULL;
}

void lay_out_stage(planner *rules, weft_stage *stage)
{
    if (stage->is_laid_out || is_kept_in_memory(stage))
        return;
    const layout *for_call = layout_for_call(stage);
    if (for_call && accepted(rules, weft_store_as(stage, stage->rank, for_call->order)))
        return;
    if (stage->places)
        return;
    layout chosen = choose_layout(rules, stage);
    if (memcmp(chosen.order, stage->results[0].storage.order, sizeof chosen.order) != 0)
        accepted(rules, weft_store_as(stage, stage->rank, chosen.order));
}
