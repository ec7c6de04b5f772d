/* Layouts, and long reductions in blocks. Neither depends on the number of threads, so results
 * do not. */
#include "schedules/rules/survey/survey.h"

#include <math.h>

/* The order that its reads are in: the stage's own store must not vote. */
static double read_stride(const weft_stage *stage, weft_expr *offset, int axis)
{
    weft_expr *stride = linear_stride(offset, stage->axes[axis], NULL);
    if (!stride) /* as in an adaptive window: take the step from the first output to the second */
        stride = fold(EXPR_SUB, substitute(offset, stage->axes[axis], make_like(offset, 1)),
                      substitute(offset, stage->axes[axis], make_like(offset, 0)));
    stride = simplify(stride);
    return is_constant(stride) ? fabs((double)stride->integer) : estimate(stride);
}

/* The offset of the largest read, with each reduction axis counted from its range's beginning. */
static weft_expr *main_offset(const weft_stage *stage)
{
    pointer_list reads = stage_reads(stage);
    weft_expr *best = NULL;
    FOR_EACH (weft_expr, read, reads)
        if (!best || estimate(tensor_element_count(read->tensor)) >
                         estimate(tensor_element_count(best->tensor)))
            best = read;
    weft_expr *offset = best ? read_offset(stage->schedule, best) : NULL;
    for (int i = stage->rank; offset && i < stage->axis_count; i++)
        offset = simplify(substitute(offset, stage->axes[i], stage->begins[i]));
    return offset;
}

/* A stage that a vendor's kernel reads as it is takes the layout that the kernel wants. */
static bool follow_call(planner *self, weft_stage *stage)
{
    FOR_EACH (const weft_stage, reader, stage->readers) {
        const weft_expr *read = reader->results[0].value;
        bool is_copy = is_pinned(reader) && read->kind == EXPR_READ && reader->rank == stage->rank;
        for (int i = 0; is_copy && i < stage->rank; i++)
            is_copy = read->operands[i] == simplify(reader->axes[i]);
        if (is_copy && !stage->is_laid_out &&
            accepted(self, weft_store_as(stage, stage->rank, reader->results[0].storage.order)))
            return true;
    }
    return false;
}

void follow_strides(planner *self, weft_stage *stage)
{
    if (follow_call(self, stage))
        return;
    weft_expr *offset = is_output_or_check(stage) || stage->places || stage->is_laid_out
                            ? NULL
                            : main_offset(stage);
    if (!offset || offset->contents & HAS_READ)
        return;
    layout wanted = stage->results[0].storage;
    double strides[WEFT_MAX_RANK];
    int slots[WEFT_MAX_RANK]; /* those of the axes that the read tells something about */
    int count = 0;
    bool differs = false;
    for (int slot = 0; slot < stage->rank; slot++) {
        int axis = wanted.order[slot];
        strides[axis] = read_stride(stage, offset, axis);
        if (strides[axis] == 0)
            continue;
        slots[count] = slot;
        int at = count++;
        for (; at > 0 && strides[wanted.order[slots[at - 1]]] < strides[axis]; at--) {
            wanted.order[slots[at]] = wanted.order[slots[at - 1]];
            differs = true;
        }
        wanted.order[slots[at]] = axis;
    }
    if (differs)
        accepted(self, weft_store_as(stage, stage->rank, wanted.order));
}

/* Whether rounding errors pile up in the state. */
static bool accumulates(const weft_stage *stage)
{
    pointer_list nodes = {0};
    collect_nodes(&(pointer_list){stage->reducing.state_count, (void **)stage->reducing.merged},
                  &nodes);
    FOR_EACH (const weft_expr, node, nodes)
        if (node->kind == EXPR_ADD && node->type != WEFT_F64 && weft_type_is_float(node->type))
            return true;
    return false;
}

/* How many taps a block should have, or 0 to leave the reduction whole. */
static double block_length(const survey *plan)
{
    const weft_stage *stage = plan->stage;
    const run *vector = plan->vector >= 0 ? &plan->runs[plan->vector] : NULL;
    double width = vector_width(plan);
    double lanes = vector && vector->reduces ? fmin(width, vector->extent) : 1;
    bool is_known = true;
    for (int i = plan->first_reducing; i < plan->run_count; i++)
        is_known &= plan->runs[i].is_constant;
    const weft_target *target = stage->schedule->target;
    lanes *= is_device(target) && is_known ? count_sharers(plan) : 1;
    double length = 0;
    if (accumulates(stage) && (plan->taps > 2 * LONGEST_CHAIN * lanes || !is_known))
        length = LONGEST_CHAIN * lanes;
    if (is_device(target) && is_known) {
        double blocks =
            target->device.resident_items / (count_output_items(plan) * count_sharers(plan));
        double even = fmax(16, exp2(floor(log2(plan->taps / blocks / lanes)))) * lanes;
        if (blocks >= 2 && plan->taps >= 4 * even)
            length = length > 0 ? fmin(length, even) : even;
    }
    /* Neighbouring outputs share cache lines and pages, so threads take them in long stretches. */
    double tasks = vector && !vector->reduces
                       ? plan->outputs / vector->extent * ceil(vector->extent / (16 * width))
                       : plan->outputs;
    if (target->has_threads && tasks < 8 && plan->work > LEAST_PARALLEL_WORK &&
        plan->taps >= 64 * lanes) {
        double even =
            fmax(16, exp2(floor(log2(plan->taps * tasks / ENOUGH_TASKS / lanes)))) * lanes;
        length = length > 0 ? fmin(length, even) : even;
    }
    return length;
}

/* Gives one loop over the blocks, outside those of the taps in a block; or NULL. */
static weft_loop *cut_blocks(planner *self, weft_stage *stage, const survey *plan, double length)
{
    weft_loop *loops[MAX_AXES];
    int count = plan->run_count - plan->first_reducing;
    for (int i = 0; i < count; i++)
        loops[i] = fuse_run(self, stage, &plan->runs[plan->first_reducing + i]);
    reorder_if_needed(self, count, loops);
    int cut = count - 1;
    for (; cut > 0; cut--) {
        const run *axes = &plan->runs[plan->first_reducing + cut];
        if (!axes->is_constant || axes->extent * 2 > length)
            break;
        length /= fmax(axes->extent, 1);
    }
    weft_loop *blocks = loops[cut];
    const run *axes = &plan->runs[plan->first_reducing + cut];
    if (!axes->is_constant || axes->extent > length)
        accepted(self, weft_split(loops[cut], (int64_t)length, &blocks, NULL));
    else
        blocks = cut > 0 ? loops[--cut] : NULL;
    while (blocks && cut > 0)
        accepted(self, weft_fuse(loops[--cut], blocks, &blocks));
    return blocks;
}

static bool has_fixed_ranges(const weft_stage *stage)
{
    for (int i = stage->rank; i < stage->axis_count; i++)
        if (axis_loop(stage, i)->extent->contents & ~HAS_SIZE)
            return false;
    return true;
}

/* The loops of axes of extent 1 go first, so that the others are neighbours. */
static void put_unit_loops_first(planner *self, weft_stage *stage)
{
    weft_loop *loops[MAX_AXES];
    int count = 0;
    for (int is_unit = 1; is_unit >= 0; is_unit--)
        for (int i = stage->rank; i < stage->axis_count; i++)
            if ((axis_loop(stage, i)->extent->high <= 1) == is_unit)
                loops[count++] = axis_loop(stage, i);
    reorder_if_needed(self, count, loops);
}

void block_reduction(planner *self, weft_stage *stage)
{
    for (int level = 0; level < 4; level++) {
        if (!stage->reduces || stage->reducing.is_scan || !has_fixed_ranges(stage) ||
            stage->rank == WEFT_MAX_RANK || stage->relations.count)
            return;
        survey plan = survey_stage(stage, UNCONSTRAINED);
        double length = plan.first_reducing < plan.run_count ? block_length(&plan) : 0;
        bool is_known = is_constant(axis_loop(stage, stage->axis_count - 1)->extent);
        bool is_along = plan.vector >= plan.first_reducing;
        if (length == 0 || (!is_known && level >= (is_along ? 1 : 2)))
            return;
        put_unit_loops_first(self, stage);
        weft_loop *blocks = cut_blocks(self, stage, &plan, length);
        weft_stage *partial = NULL;
        if (!blocks || !accepted(self, weft_rfactor(blocks, &partial))) {
            settle(self, stage);
            return;
        }
        follow_strides(self, partial);
    }
}

/* The most steps that one accumulator may take. */
static double longest_chain(const weft_stage *stage)
{
    double chain = 1;
    for (int i = 0; i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        if (loop->reduces && loop->kind != LOOP_VECTOR && loop->kind != LOOP_ITEMS)
            chain *= (double)loop->extent->high;
    }
    return chain;
}

/* Splits each loop that would take a block past its length. Gives the outer parts, from the inside
 * out. */
static loop_list split_into_blocks(planner *self, weft_stage *stage)
{
    loop_list blocks = {0};
    int64_t room = SUBTOTAL_STEPS;
    for (int i = stage->loop_count - 1; i >= 0; i--) {
        weft_loop *loop = stage->loops[i];
        if (!loop->reduces || loop->kind == LOOP_VECTOR || loop->kind == LOOP_ITEMS)
            continue;
        if (loop->extent->high <= room) {
            room /= greater(loop->extent->high, 1);
            continue;
        }
        if (room > 1 && !is_marked(loop))
            accepted(self, weft_split(loop, room, &loop, NULL));
        push_loop(&blocks, loop);
        room = SUBTOTAL_STEPS;
    }
    return blocks;
}

void bound_chains(planner *self, weft_stage *stage)
{
    if (!stage->reduces || stage->reducing.is_scan || count_subtotals(stage) ||
        longest_chain(stage) <= LONGEST_WHOLE_SUM || !accumulates(stage))
        return;
    loop_list blocks = split_into_blocks(self, stage);
    weft_loop *only = blocks.count == 1 ? blocks.items[0] : NULL;
    if (only && only->extent->high > LONGEST_WHOLE_SUM && !is_marked(only) &&
        accepted(self, weft_split(only, SUBTOTAL_STEPS, &blocks.items[1], &blocks.items[0])))
        blocks.count = 2;
    for (int i = 0; i < blocks.count; i++)
        accepted(self, weft_subtotal(blocks.items[i]));
}
