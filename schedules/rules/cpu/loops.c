/* The loops of one stage on a processor: their order, the vector loop, unrolling and threads. */
#include "schedules/rules/survey/survey.h"

#include <math.h>

/* Accumulators that stay in the nearest cache while whole rows stream past them. */
static const double ROW_TILE_BYTES = 8192;

void push_loop(loop_list *list, weft_loop *loop)
{
    if (loop)
        list->items[list->count++] = loop;
}

void push_unit_loops(loop_list *list, const survey *plan, bool reducing)
{
    uint32_t in_runs = 0;
    for (int i = 0; i < plan->run_count; i++)
        in_runs |= plan->runs[i].mask;
    for (int i = 0; i < plan->stage->axis_count; i++)
        if (!(in_runs >> i & 1) && axis_loop(plan->stage, i)->reduces == reducing)
            push_loop(list, axis_loop(plan->stage, i));
}

void reorder_if_needed(planner *rules, int count, weft_loop *const *loops)
{
    for (int i = 1; i < count; i++) {
        if (loop_position(loops[i - 1]) > loop_position(loops[i])) {
            accepted(rules, weft_reorder(count, loops));
            return;
        }
    }
}

weft_loop *fuse_run(planner *rules, const weft_stage *stage, const run *axes)
{
    weft_loop *whole = axis_loop(stage, axes->axes[0]);
    for (int i = 1; whole && i < axes->count; i++) {
        weft_loop *next = axis_loop(stage, axes->axes[i]);
        loop_list order = {0};
        for (int at = 0; at < stage->loop_count; at++) {
            if (stage->loops[at] != next)
                push_loop(&order, stage->loops[at]);
            if (stage->loops[at] == whole)
                push_loop(&order, next);
        }
        reorder_if_needed(rules, order.count, order.items);
        accepted(rules, weft_fuse(whole, next, &whole));
    }
    return whole;
}

/* The loops, by what they will be for. */
typedef struct parts {
    planner *rules;
    const survey *plan;
    weft_loop *of_run[MAX_AXES]; /* for the vector run, its outer part */
    weft_loop *tile;             /* more of the vector run, inside the reduction */
    weft_loop *rows;             /* a few taps or outputs, unrolled inside that */
    weft_loop *vector;
} parts;

bool wants_whole_rows(const survey *plan)
{
    const weft_stage *stage = plan->stage;
    if (plan->vector < 0 || plan->vector >= plan->first_reducing ||
        plan->first_reducing == plan->run_count || stage->reducing.is_scan)
        return false;
    const run *rows = &plan->runs[plan->run_count - 1];
    return plan->taps >= 32 && rows->extent >= 16 && isfinite(rows->stride) &&
           plan->runs[plan->vector].extent >= 2 * vector_width(plan) &&
           plan->bytes_read >= (double)stage->schedule->target->core_cache_bytes &&
           !(axis_loop(stage, rows->axes[0])->extent->contents & ~HAS_SIZE);
}

static void tile_rows(parts *self, int width)
{
    const survey *plan = self->plan;
    const weft_stage *stage = plan->stage;
    const run *columns = &plan->runs[plan->vector];
    double most = fmin(ROW_TILE_BYTES, (double)self->rules->target->stack_bytes / 4) /
                  (double)state_bytes(stage);
    double tiles = ceil(columns->extent / most);
    int64_t vectors = (int64_t)ceil(ceil(columns->extent / width) / tiles);
    weft_loop **outer = &self->of_run[plan->vector];
    weft_loop **taps = &self->of_run[plan->run_count - 1];
    if (vectors > 1 && accepted(self->rules, weft_split(*outer, vectors, outer, &self->tile)))
        accepted(self->rules, weft_split(*taps, 4, taps, &self->rows));
}

/* Without vectors, a few neighbouring outputs share the cost of each turn of the reduction. */
static void jam_outputs(parts *self)
{
    const survey *plan = self->plan;
    const int64_t count = 4;
    int last = plan->first_reducing - 1;
    if (last < 0 || last + 1 == plan->run_count || plan->taps < 16 || plan->element_cost > 4 ||
        plan->stage->reducing.is_scan || plan->runs[last].extent < (double)count ||
        plan->runs[last].stride > plan->runs[plan->run_count - 1].stride)
        return;
    for (int i = plan->first_reducing; i < plan->run_count; i++)
        if (self->of_run[i]->extent->contents & HAS_AXIS)
            return;
    accepted(self->rules, weft_split(self->of_run[last], count, &self->of_run[last], &self->rows));
}

static loop_list order_loops(const parts *self, uint32_t shared, arrangement *made)
{
    const survey *plan = self->plan;
    loop_list order = {0};
    push_unit_loops(&order, plan, false);
    for (int is_shared = 1; is_shared >= 0; is_shared--) {
        for (int i = 0; i < plan->first_reducing; i++) {
            if (((plan->runs[i].mask & shared) != 0) != is_shared)
                continue;
            push_loop(&order, self->of_run[i]);
            made->outer[made->outer_count++] = self->of_run[i];
        }
    }
    push_unit_loops(&order, plan, true);
    for (int i = plan->first_reducing; i < plan->run_count; i++)
        push_loop(&order, self->of_run[i]);
    push_loop(&order, self->tile);
    push_loop(&order, self->rows);
    push_loop(&order, self->vector);
    return order;
}

/* Small windows become straight code, from the innermost loop out. */
static void unroll_taps(const parts *self, int width)
{
    const survey *plan = self->plan;
    if (self->rows) {
        accepted(self->rules, weft_unroll(self->rows));
        return;
    }
    double registers = fmax(1, (double)width * plan->registers / plan->lanes);
    double size = (plan->element_cost + 1) * registers;
    for (int i = plan->run_count - 1; i >= plan->first_reducing; i--) {
        weft_loop *loop = self->of_run[i];
        if (!is_constant(loop->extent))
            return;
        size *= (double)loop->extent->integer;
        if (size > self->rules->target->code_budget / 50.0)
            return;
        if (loop->extent->integer > 1)
            accepted(self->rules, weft_unroll(loop));
    }
}

arrangement arrange_loops(planner *rules, weft_stage *stage, const survey *plan, uint32_t shared)
{
    arrangement made = {.width = vector_width(plan)};
    parts loops = {rules, plan, .tile = NULL};
    for (int i = 0; i < plan->run_count; i++)
        if (!(loops.of_run[i] = fuse_run(rules, stage, &plan->runs[i])))
            return made;
    if (plan->vector >= 0) {
        weft_loop **outer = &loops.of_run[plan->vector];
        if (!accepted(rules, weft_split(*outer, made.width, outer, &loops.vector)))
            return made;
        if (!shared && !stage->computed_at && wants_whole_rows(plan))
            tile_rows(&loops, made.width);
    }
    if (!rules->target->vector_bytes && !shared && !stage->computed_at)
        jam_outputs(&loops);
    loop_list order = order_loops(&loops, shared, &made);
    reorder_if_needed(rules, order.count, order.items);
    if (loops.vector)
        accepted(rules, weft_vectorize(loops.vector));
    unroll_taps(&loops, made.width);
    return made;
}

static void remove_loop(arrangement *loops, int position)
{
    loops->outer_count--;
    for (int i = position; i < loops->outer_count; i++)
        loops->outer[i] = loops->outer[i + 1];
}

static void insert_loop(arrangement *loops, int position, weft_loop *loop)
{
    for (int i = loops->outer_count++; i > position; i--)
        loops->outer[i] = loops->outer[i - 1];
    loops->outer[position] = loop;
}

/* A loop with many short iterations keeps an inner part, which has no quotients to compute and can
 * be partitioned. */
static void coarsen(planner *rules, arrangement *loops, int position, double tasks, double work)
{
    weft_loop *loop = loops->outer[position];
    double extent = estimate(loop->extent);
    double each = work / (tasks * extent);
    double factor = exp2(floor(log2(fmin(tasks * extent / ENOUGH_TASKS, 2048 / each))));
    weft_loop *inner = NULL;
    if (factor >= 4 && factor < extent &&
        accepted(rules, weft_split(loop, (int64_t)factor, &loops->outer[position], &inner)))
        insert_loop(loops, position + 1, inner);
}

/* Work that looks small may be large at run time. Each task is then worth waking a thread for, so a
 * size that is small after all makes just one. */
static void share_open_loop(planner *rules, arrangement *loops, double work)
{
    weft_loop *loop = loops->outer[0];
    double each = fmax(work / estimate(loop->extent), 1);
    int64_t factor = (int64_t)exp2(ceil(log2(LEAST_PARALLEL_WORK / 2 / each)));
    weft_loop *inner = NULL;
    if (factor > 1 && accepted(rules, weft_split(loop, factor, &loops->outer[0], &inner)))
        insert_loop(loops, 1, inner);
    accepted(rules, weft_parallel(loops->outer[0]));
}

void share_among_threads(planner *rules, arrangement *loops, int most, double work)
{
    if (is_device(rules->target))
        share_among_groups(rules, loops);
    if (!rules->target->has_threads || most == 0)
        return;
    if (work < LEAST_PARALLEL_WORK) {
        if (loops->outer[0]->extent->contents == HAS_SIZE &&
            loops->outer[0]->extent->high > MAX_LANES)
            share_open_loop(rules, loops, work);
        return;
    }
    /* A run-time size may turn out to be 1. */
    double sure = 1;
    double likely = 1;
    int last = 0;
    for (;; last++) {
        weft_expr *extent = loops->outer[last]->extent;
        sure *= (double)greater(extent->low, 1);
        if (sure >= ENOUGH_TASKS || last + 1 == most ||
            loops->outer[last + 1]->extent->contents & HAS_AXIS)
            break;
        likely *= estimate(extent);
    }
    if (is_constant(loops->outer[last]->extent))
        coarsen(rules, loops, last, sure / (double)greater(loops->outer[last]->extent->low, 1),
                work * sure / (likely * estimate(loops->outer[last]->extent)));
    weft_loop *whole = loops->outer[0];
    for (; last > 0 && accepted(rules, weft_fuse(loops->outer[0], loops->outer[1], &whole));
         last--) {
        loops->outer[0] = whole;
        remove_loop(loops, 1);
    }
    if (loops->outer[0]->extent->high > 1)
        accepted(rules, weft_parallel(loops->outer[0]));
}
