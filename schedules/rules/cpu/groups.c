/* A fusion group on a processor. The root's outer loops run through the rows, and the other stages
 * are computed inside one of them. */
#include "schedules/rules/cpu/cpu.h"
#include "schedules/rules/grouping.h"

#include <math.h>

/* The group must leave its members their vectors, the threads enough rows, and fit on the stack. */
bool group_pays_on_cpu(const planner *rules, fusion_group *group)
{
    const rule_parameters *parameters = rules->parameters;
    const weft_target *target = rules->target;
    double work_apart = survey_stage(rules, group->members[0].stage, UNCONSTRAINED).work;
    double work_together = survey_root(rules, group).work;
    for (int i = 1; i < group->count; i++) {
        survey whole = survey_stage(rules, group->members[i].stage, UNCONSTRAINED);
        /* A long formula hides its loads, and as a kernel of its own it may share its code. */
        bool is_long = target->has_large_caches && whole.value_cost > parameters->most_grouped_cost;
        if (is_long ||
            (wants_whole_rows(rules, &whole) && whole.terms >= parameters->least_ungrouped_terms))
            return false;
        survey region = survey_region(rules, group, i, group->shared);
        work_apart += whole.work;
        work_together += region.work * whole.outputs / fmax(region.outputs, 1);
    }
    double tasks = count_rows(rules, group, group->shared) /
                   (group->vector_axes & group->shared ? group->width : 1);
    bool idles_threads = target->has_threads && tasks < parameters->least_tasks &&
                         work_apart >= parameters->least_parallel_work;
    return !idles_threads && work_together <= parameters->most_group_work * work_apart &&
           group_footprint(rules, group, group->shared) <=
               (double)target->stack_bytes * parameters->group_stack_share;
}

/* Whether the work of one region of the member grows with a run-time size. */
static bool has_open_axis(const member *inner, uint32_t fixed)
{
    for (int i = 0; i < inner->stage->axis_count; i++) {
        int axis = i < inner->stage->rank ? inner->root_axis[i] : -1;
        if (axis_loop(inner->stage, i)->extent->contents & HAS_SIZE &&
            (axis < 0 || !(fixed >> axis & 1)))
            return true;
    }
    return false;
}

/* The room that a row needs in the cache. That is the size of the members' regions, or of the input
 * that each member reads again if that is larger. Windows overlap, so a term is counted as only one
 * byte, whatever its type. */
static double row_bytes(const planner *rules, const fusion_group *group, uint32_t fixed)
{
    double terms = 1;
    for (int i = 0; i < group->count; i++) {
        const weft_stage *stage = group->members[i].stage;
        if (has_open_axis(&group->members[i], fixed))
            return INFINITY;
        terms = fmax(terms, output_count(rules, stage) * term_count(rules, stage));
    }
    return fmax(group_footprint(rules, group, fixed), terms / count_rows(rules, group, fixed));
}

static bool stays_in_cache(const planner *rules, const fusion_group *group, uint32_t fixed)
{
    return rules->target->has_large_caches &&
           row_bytes(rules, group, fixed) <= rules->parameters->group_cache_bytes;
}

/* The outermost loop at which the members' regions stay in the cache, or else the innermost loop
 * over rows. Larger regions give the core independent work, and give stores time to finish before
 * they are loaded. Gives its place in `outer`, or -1. `fixed` receives the axes up to there. */
static int choose_place(const planner *rules, const fusion_group *group, const loop_list *outer,
                        uint32_t *fixed)
{
    int place = -1;
    *fixed = 0;
    for (int i = 0; i < outer->count && !(outer->items[i]->axes & ~group->shared); i++) {
        place = i;
        *fixed |= outer->items[i]->axes;
        bool ends_its_axes = i + 1 == outer->count || !(outer->items[i + 1]->axes & *fixed);
        if (ends_its_axes && stays_in_cache(rules, group, *fixed))
            break;
    }
    return place;
}

/* One short row is a chain of steps that each wait for the last: a reduction, the merge of its
 * lanes, and then the stage that needs it. In a batch of rows, the core overlaps those waits. This
 * splits the loop that the members would go inside, and ends `outer` with its outer part. */
static void batch_rows(planner *rules, fusion_group *group, const survey *root, loop_list *outer)
{
    const rule_parameters *parameters = rules->parameters;
    uint32_t fixed = 0;
    int at = choose_place(rules, group, outer, &fixed);
    if (at < 0 || outer->items[at]->stage->computed_at || fixed & group->vector_axes ||
        !stays_in_cache(rules, group, fixed))
        return;
    double rows = 1;
    for (int i = 0; i <= at; i++)
        rows *= (double)outer->items[i]->extent->low;
    double read_bytes = root->bytes_read / count_rows(rules, group, fixed);
    double room = parameters->group_cache_bytes / fmax(row_bytes(rules, group, fixed), read_bytes);
    double batch = power_of_two_below(
        fmin(fmin(room, parameters->most_batched_rows), rows / parameters->enough_tasks));
    if (batch < 2 || batch >= (double)outer->items[at]->extent->low ||
        !split_in_list(rules, outer, at, (int64_t)batch))
        return;
    group->batched_axes = outer->items[at]->axes;
    group->batch = (int)batch;
    outer->count = at + 1;
}

static double total_work(const planner *rules, const fusion_group *group)
{
    double work = 0;
    for (int i = 0; i < group->count; i++)
        work += survey_stage(rules, group->members[i].stage, UNCONSTRAINED).work;
    return work;
}

/* Threads may share out only the loops over rows, since the other stages go inside those. Nor
 * may they share the points of an update that have to come in order. */
static int count_fusable(const fusion_group *group, const loop_list *outer)
{
    int count = 0;
    while (count < outer->count && (!group->shared || outer->items[count]->axes & group->shared) &&
           !(outer->items[count]->axes & group->members[0].stage->ordered))
        count++;
    return count;
}

/* The member's axis that the loop runs through, the innermost if there are several; or -1. */
static int axis_of_place(const member *each, const weft_loop *place)
{
    int axis = each->stage->rank - 1;
    while (axis >= 0 && (each->root_axis[axis] < 0 || !(place->axes >> each->root_axis[axis] & 1)))
        axis--;
    return axis;
}

/* The stage that runs first waits for its input, and the root for its stores. Those in between
 * leave memory idle, and so does any with a long formula. So they fetch the next rows meanwhile. */
static void overlap_next_rows(planner *rules, const fusion_group *group, int index,
                              weft_loop *place, const survey *region)
{
    double cost = region->stage->reduces ? region->term_cost : region->value_cost;
    int axis = axis_of_place(&group->members[index], place);
    bool is_between = index > 0 && index < group->count - 1;
    bool is_long = cost >= rules->parameters->long_formula_cost;
    if (!(is_between || is_long) || axis < 0 || place->axes & group->vector_axes)
        return;
    int rows = (int)greater(group->batch, 1);
    /* A turn of the root's loop is a whole region, and a turn of a member's is one row. */
    next_rows next = {axis, rows, .loop = index ? axis_loop(region->stage, axis) : place,
                      .turns = index ? rows : 1};
    prefetch_next_rows(rules, region, next);
}

static void arrange_members(planner *rules, const fusion_group *group, const loop_list *outer,
                            const survey *root)
{
    uint32_t fixed = 0;
    int place = choose_place(rules, group, outer, &fixed);
    if (place < 0)
        return;
    survey regions[MAX_MEMBERS] = {*root};
    for (int i = 1; i < group->count; i++) {
        if (!place_member(rules, group, i, outer->items[place]))
            continue;
        regions[i] = survey_region(rules, group, i, fixed);
        arrange_on_cpu(rules, &regions[i], 0);
    }
    /* A tensor that is prefetched can no longer be computed inside its reader. So this comes last,
     * and not in a chain, whose earlier stages have yet to be placed. */
    for (int i = 0; i < group->count && !root->stage->computed_at; i++)
        if (regions[i].stage)
            overlap_next_rows(rules, group, i, outer->items[place], &regions[i]);
}

void arrange_group_on_cpu(planner *rules, fusion_group *group)
{
    weft_stage *root = group->members[0].stage;
    survey found = survey_root(rules, group);
    if (is_ragged_stage(root)) {
        arrange_ragged_on_cpu(rules, root, &found);
        return;
    }
    if (group->count == 1 && arrange_transposition(rules, root, &found))
        return;
    double work = total_work(rules, group);
    loop_list outer = arrange_on_cpu(rules, &found, group->shared);
    batch_rows(rules, group, &found, &outer);
    share_among_threads(rules, &outer, count_fusable(group, &outer), work);
    stream_large_output(rules, root, &found);
    add_subtotals(rules, root); /* now, because a loop that prefetches cannot be split */
    prefetch_gathered_rows(rules, root);
    arrange_members(rules, group, &outer, &found);
}
