/* A stage that writes along one axis and reads along another. Each of its vectors would be a
 * gather. So it copies a tile of its input with plain loads, and takes the tile's columns instead.
 * Their stride is short, so they become shuffles, and the tile never leaves the registers. */
#include "schedules/rules/cpu/cpu.h"

#include <math.h>

typedef struct transposition {
    weft_expr *read;
    int write_axis; /* of the stage: its vectors run along this one */
    int read_axis;  /* and the tensor is dense along this one */
    int64_t lanes;  /* the tile's extent along each of them */
    int64_t rows;
} transposition;

/* The position of that axis of the stage among the read's indices, or -1. */
static int position_in(const weft_expr *read, const weft_stage *stage, int axis)
{
    for (int i = 0; i < read->tensor->rank; i++)
        if (read->operands[i] == stage->axes[axis])
            return i;
    return -1;
}

/* Whether the read's other indices stay put within a tile, and are known without a load. Otherwise
 * the box around a tile's reads is far larger than the tile, and may span a whole axis. */
static bool reads_one_tile(const weft_stage *stage, const transposition *self)
{
    int across = position_in(self->read, stage, self->write_axis);
    int along = position_in(self->read, stage, self->read_axis);
    for (int i = 0; i < self->read->tensor->rank; i++) {
        weft_expr *index = self->read->operands[i];
        bool moves = depends_on(index, stage->axes[self->write_axis]) ||
                     depends_on(index, stage->axes[self->read_axis]);
        if (i != across && i != along && (moves || index->contents & HAS_READ))
            return false;
    }
    return across >= 0 && along >= 0;
}

static int dense_axis(const planner *rules, const survey *found, const memory_access *access)
{
    for (int axis = 0; axis < found->stage->rank; axis++)
        if (stride_of(rules, access, axis) == 1 && axis_loop(found->stage, axis)->extent->high > 1)
            return axis;
    return -1;
}

/* The stage's one gather, if all its other accesses are dense or broadcast; or NULL. */
static const memory_access *only_gather(const planner *rules, const survey *found, int axis)
{
    const memory_access *strided = NULL;
    FOR_EACH (const memory_access, access, found->accesses) {
        if (stride_of(rules, access, axis) <= 1)
            continue;
        if (strided || access->is_store)
            return NULL;
        strided = access;
    }
    double stride = strided ? stride_of(rules, strided, axis) : 0;
    return isfinite(stride) && !is_shuffled(rules, stride, found->vector.lanes) ? strided : NULL;
}

static int64_t tile_extent(const planner *rules, const survey *found, int axis, double most)
{
    double extent = estimate(rules, axis_loop(found->stage, axis)->extent);
    return (int64_t)fmin(power_of_two_above(extent), most);
}

static bool find_transposition(const planner *rules, const survey *found, transposition *self)
{
    const rule_parameters *parameters = rules->parameters;
    const weft_stage *stage = found->stage;
    if (!rules->target->has_large_caches || stage->reduces || stage->places || stage->computed_at ||
        !vectorizes_outputs(found) || found->bordered_axes ||
        found->value_cost > parameters->long_formula_cost ||
        found->outputs < parameters->least_transposed_elements)
        return false;
    const memory_access *store = found->accesses.items[found->accesses.count - 1];
    self->write_axis = dense_axis(rules, found, store);
    const memory_access *gather =
        self->write_axis >= 0 ? only_gather(rules, found, self->write_axis) : NULL;
    self->read_axis = gather ? dense_axis(rules, found, gather) : -1;
    if (self->read_axis < 0)
        return false;
    self->read = gather->element;
    double register_lanes = rules->target->vector_bytes / gather->element_bytes;
    self->lanes = tile_extent(rules, found, self->write_axis, found->vector.lanes);
    self->rows = tile_extent(rules, found, self->read_axis,
                             fmin(register_lanes, parameters->most_transposed_rows));
    int reads = 0;
    FOR_EACH (const memory_access, access, found->accesses)
        reads += access->element->tensor == self->read->tensor;
    return reads == 1 && lesser(self->lanes, self->rows) >= parameters->least_transposed_side &&
           reads_one_tile(stage, self);
}

/* The tile is stored and filled with the dense axis innermost. */
static void arrange_tile(planner *rules, const weft_stage *stage, weft_stage *tile,
                         const transposition *self, weft_loop *place)
{
    int across = position_in(self->read, stage, self->write_axis);
    int along = position_in(self->read, stage, self->read_axis);
    int order[WEFT_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < tile->rank; axis++)
        if (axis != across && axis != along)
            order[count++] = axis;
    order[count++] = across;
    order[count++] = along;
    accepted(rules, weft_store_as(tile, count, order));
    accepted(rules, weft_compute_at(tile, place));
    loop_list loops = {0};
    for (int i = 0; i < count; i++)
        push_loop(&loops, axis_loop(tile, order[i]));
    weft_loop *rows = split_off(rules, &loops.items[count - 2], self->lanes);
    weft_loop *lanes = split_off(rules, &loops.items[count - 1], self->rows);
    push_loop(&loops, rows);
    push_loop(&loops, lanes);
    reorder_if_needed(rules, &loops);
    if (rows && lanes && accepted(rules, weft_vectorize(lanes)))
        accepted(rules, weft_unroll(rows));
    mark_scheduled(rules, tile);
}

bool arrange_transposition(planner *rules, weft_stage *stage, const survey *found)
{
    transposition self = {0};
    weft_stage *tile = NULL;
    if (!find_transposition(rules, found, &self) ||
        !accepted(rules,
                  weft_cache_read(stage, input_name(rules->schedule, self.read->tensor), &tile)))
        return false;
    loop_list order = {0};
    weft_loop *rows = NULL, *lanes = NULL;
    push_unit_loops(&order, found, false);
    int unit_count = order.count;
    for (int i = 0; i < found->dimension_count; i++) {
        for (int k = 0; k < found->dimensions[i].count; k++) {
            int axis = found->dimensions[i].axes[k];
            push_loop(&order, axis_loop(stage, axis));
            if (axis == self.read_axis)
                rows = split_off(rules, &order.items[order.count - 1], self.rows);
            if (axis == self.write_axis)
                lanes = split_off(rules, &order.items[order.count - 1], self.lanes);
        }
    }
    loop_list outer = {0};
    push_loops(&outer, order.count - unit_count, order.items + unit_count);
    push_loop(&order, rows);
    push_loop(&order, lanes);
    reorder_if_needed(rules, &order);
    share_among_threads(rules, &outer, outer.count,
                        found->outputs / (double)self.lanes * rules->parameters->transposing_cost);
    arrange_tile(rules, stage, tile, &self, outer.items[outer.count - 1]);
    if (rows && lanes && accepted(rules, weft_vectorize(lanes)))
        accepted(rules, weft_unroll(rows));
    return true;
}
