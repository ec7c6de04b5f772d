/* The loops of a stage on a device. Neighbouring work-items take neighbouring vectors. They also
 * share a reduction if it runs along memory, or if it is long and its outputs are too few to fill
 * the device. */
#include "schedules/rules/survey/survey.h"

#include <math.h>

enum {
    GROUP_ITEMS = 64,
    /* Up to here one item takes less time than the barriers of a tree. */
    LONGEST_UNSHARED = 48,
    STEPS_PER_ITEM = 4,
    /* That many vectors side by side make a whole transaction with memory. */
    ITEMS_ALONG_MEMORY = 16,
    SEGMENTS_PER_GROUP = 4,
};

static double power_of_two_above(double value)
{
    return exp2(ceil(log2(fmax(value, 1))));
}

static bool is_along_memory(const survey *plan)
{
    if (plan->first_reducing == plan->run_count)
        return false;
    if (plan->vector >= 0)
        return plan->vector >= plan->first_reducing;
    return plan->first_reducing == 0 ||
           plan->runs[plan->run_count - 1].stride < plan->runs[plan->first_reducing - 1].stride;
}

static double lanes_along(const survey *plan, bool reducing)
{
    bool is_there = plan->vector >= 0 && plan->runs[plan->vector].reduces == reducing;
    return is_there ? fmin(vector_width(plan), plan->runs[plan->vector].extent) : 1;
}

double count_output_items(const survey *plan)
{
    return ceil(plan->outputs / fmax(lanes_along(plan, false), 1));
}

/* The items whose states fit in half the local memory. */
static int most_sharers(const survey *plan)
{
    const weft_stage *stage = plan->stage;
    const device_limits *device = &stage->schedule->target->device;
    double bytes = (double)state_bytes(stage) * power_of_two_above(lanes_along(plan, false));
    return (int)exp2(
        floor(log2(fmin(device->group_items, (double)device->local_bytes / 2 / bytes))));
}

int count_sharers(const survey *plan)
{
    const weft_stage *stage = plan->stage;
    const device_limits *device = &stage->schedule->target->device;
    if (!stage->reduces || stage->reducing.is_scan || plan->taps <= LONGEST_UNSHARED ||
        plan->first_reducing == plan->run_count)
        return 1;
    double steps = plan->taps / fmax(lanes_along(plan, true), 1);
    double wanted = device->resident_items / fmax(count_output_items(plan), 1);
    wanted = fmax(wanted, is_along_memory(plan) ? ITEMS_ALONG_MEMORY : 1);
    wanted = fmax(wanted, steps / LONGEST_CHAIN);
    return (int)fmin(power_of_two_above(fmin(wanted, steps / STEPS_PER_ITEM)), most_sharers(plan));
}

/* Fuses neighbouring loops of the list into its first, as far as that is allowed. */
static void fuse_loops(planner *rules, loop_list *loops)
{
    weft_loop *whole = NULL;
    while (loops->count > 1 &&
           accepted(rules, weft_fuse(loops->items[0], loops->items[1], &whole))) {
        loops->items[0] = whole;
        loops->count--;
        for (int i = 1; i < loops->count; i++)
            loops->items[i] = loops->items[i + 1];
    }
}

/* Splits off the part of a loop that will be bound to at most `most` items; NULL if that is one. */
static weft_loop *split_items(planner *rules, weft_loop **loop, double extent, double most)
{
    weft_loop *inner = NULL;
    double count = fmin(power_of_two_above(extent), most);
    if (count >= 2)
        accepted(rules, weft_split(*loop, (int64_t)count, loop, &inner));
    return inner;
}

static void bind(planner *rules, weft_loop *loop, weft_binding binding)
{
    if (loop && loop->extent->high > 1)
        accepted(rules, weft_bind(loop, binding));
}

void share_among_groups(planner *rules, arrangement *loops)
{
    loop_list outer = {0};
    for (int i = 0; i < loops->outer_count; i++)
        push_loop(&outer, loops->outer[i]);
    if (!outer.count)
        return;
    fuse_loops(rules, &outer);
    weft_loop *items =
        split_items(rules, &outer.items[0], estimate(outer.items[0]->extent), GROUP_ITEMS);
    bind(rules, outer.items[0], WEFT_WORK_GROUPS);
    bind(rules, items, WEFT_WORK_ITEMS);
}

/* The loops of a stage, from the outside in. */
typedef struct device_loops {
    planner *rules;
    const survey *plan;
    loop_list rows;    /* those that the stages of a group share */
    loop_list outputs; /* the other output loops */
    weft_loop *output_items;
    loop_list taps;
    weft_loop *tap_items;
    weft_loop *vector;
} device_loops;

static void put_in_order(const device_loops *self, bool has_outputs_inside)
{
    loop_list order = {0};
    push_unit_loops(&order, self->plan, false);
    for (int i = 0; i < self->rows.count; i++)
        push_loop(&order, self->rows.items[i]);
    for (int i = 0; i < self->outputs.count; i++)
        push_loop(&order, self->outputs.items[i]);
    push_loop(&order, has_outputs_inside ? NULL : self->output_items);
    push_unit_loops(&order, self->plan, true);
    for (int i = 0; i < self->taps.count; i++)
        push_loop(&order, self->taps.items[i]);
    push_loop(&order, self->tap_items);
    push_loop(&order, has_outputs_inside ? self->output_items : NULL);
    push_loop(&order, self->vector);
    reorder_if_needed(self->rules, order.count, order.items);
}

static bool sort_runs(device_loops *self, uint32_t shared)
{
    const survey *plan = self->plan;
    for (int i = 0; i < plan->run_count; i++) {
        const run *axes = &plan->runs[i];
        weft_loop *loop = fuse_run(self->rules, plan->stage, axes);
        if (!loop ||
            (i == plan->vector &&
             !accepted(self->rules, weft_split(loop, vector_width(plan), &loop, &self->vector))))
            return false;
        push_loop(axes->reduces         ? &self->taps
                  : axes->mask & shared ? &self->rows
                                        : &self->outputs,
                  loop);
    }
    return true;
}

/* The innermost loops of the reduction, as many as it takes to have work for each sharer. */
static void share_taps(device_loops *self, int sharers)
{
    loop_list *taps = &self->taps;
    weft_loop *whole = NULL;
    while (taps->count > 1 && estimate(taps->items[taps->count - 1]->extent) < 2 * sharers &&
           accepted(self->rules,
                    weft_fuse(taps->items[taps->count - 2], taps->items[taps->count - 1], &whole)))
        taps->items[--taps->count - 1] = whole;
    self->tap_items = split_items(self->rules, &taps->items[taps->count - 1], sharers, sharers);
}

static void unroll_window(const device_loops *self)
{
    double size = self->plan->element_cost + 1;
    for (int i = self->taps.count - 1; i >= 0; i--) {
        weft_loop *loop = self->taps.items[i];
        size *= is_constant(loop->extent) ? (double)loop->extent->integer : INFINITY;
        if (size > self->rules->target->code_budget / 20.0)
            return;
        if (loop->extent->integer > 1)
            accepted(self->rules, weft_unroll(loop));
    }
}

static bool has_fixed_taps(const device_loops *self)
{
    for (int i = 0; i < self->taps.count; i++)
        if (self->taps.items[i]->extent->contents & ~HAS_SIZE)
            return false;
    return true;
}

weft_loop *arrange_on_device(planner *rules, const survey *plan, uint32_t shared)
{
    device_loops self = {rules, plan, .vector = NULL};
    if (!sort_runs(&self, shared))
        return NULL;
    put_in_order(&self, false);
    fuse_loops(rules, &self.rows);
    fuse_loops(rules, &self.outputs);
    bool is_in_group = shared || plan->stage->computed_at;
    int sharers = count_sharers(plan);
    if (is_in_group && sharers > GROUP_ITEMS)
        sharers = GROUP_ITEMS;
    if (sharers > 1)
        share_taps(&self, sharers);
    double each =
        count_output_items(plan) / (self.rows.count ? estimate(self.rows.items[0]->extent) : 1);
    double most = (double)GROUP_ITEMS / sharers;
    bool is_across = sharers > 1 && !is_along_memory(plan) && has_fixed_taps(&self);
    if (is_across)
        most = fmax(most, fmin(ITEMS_ALONG_MEMORY, (double)most_sharers(plan) / sharers));
    if (self.outputs.count)
        self.output_items = split_items(rules, &self.outputs.items[0], each, most);
    put_in_order(&self, is_across);
    if (self.vector)
        accepted(rules, weft_vectorize(self.vector));
    weft_loop *groups = is_in_group ? self.rows.items[0] : self.outputs.items[0];
    bind(rules, groups, WEFT_WORK_GROUPS);
    bind(rules, self.output_items, WEFT_WORK_ITEMS);
    bind(rules, self.tap_items, WEFT_WORK_ITEMS);
    if (!self.tap_items)
        unroll_window(&self);
    return groups;
}

/* The loops of a ragged stage keep their order. The innermost that has enough steps gets most of
 * the items, and the loop of segments a few more, so that short segments do not idle a group. */
void arrange_ragged_on_device(planner *rules, const survey *plan)
{
    device_loops self = {rules, plan, .vector = NULL};
    if (!sort_runs(&self, 0) || !self.outputs.count)
        return;
    loop_list *loops = &self.outputs;
    int inner = loops->count - 1;
    while (inner > 0 && !(loops->items[inner]->extent->contents & HAS_AXIS) &&
           estimate(loops->items[inner]->extent) < ITEMS_ALONG_MEMORY / 2.0)
        inner--;
    bool has_groups = !(loops->items[0]->extent->contents & HAS_AXIS) && plan->runs[0].mask & 1;
    double elements = estimate(tensor_element_count(plan->stage->results[0].tensor));
    if (has_groups && is_constant(loops->items[0]->extent) && elements < 2 * plan->runs[0].extent)
        inner = 0;
    weft_loop *along = split_items(rules, &loops->items[inner], INFINITY,
                                   inner ? 2 * ITEMS_ALONG_MEMORY : GROUP_ITEMS);
    weft_loop *segments = NULL;
    if (inner > 0)
        segments = split_items(rules, &loops->items[inner - 1],
                               estimate(loops->items[inner - 1]->extent), SEGMENTS_PER_GROUP);
    if (self.vector)
        accepted(rules, weft_vectorize(self.vector));
    bind(rules, has_groups ? loops->items[0] : NULL, WEFT_WORK_GROUPS);
    bind(rules, segments, WEFT_WORK_ITEMS);
    bind(rules, along, WEFT_WORK_ITEMS);
}

/* A texture has a cache of its own, which pays where elements are read several times. */
void consider_texture(planner *rules, weft_stage *stage)
{
    if (!rules->target->device.texture_side || is_output_or_check(stage) || reuse_of(stage) < 1.5)
        return;
    FOR_EACH (const weft_stage, reader, stage->readers) {
        pointer_list reads = stage_reads(reader);
        FOR_EACH (weft_expr, read, reads)
            if (producer_of(rules->schedule, read->tensor) == stage &&
                !moves_whole_texels(reader, read))
                return;
    }
    accepted(rules, weft_store_in(stage, WEFT_TEXTURE));
}
