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
        if (is_long || wants_whole_rows(rules, &whole))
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

/* Whether the members' regions fit in L1, and so does the input that each of them reads again. */
static bool stays_in_cache(const planner *rules, const fusion_group *group, uint32_t fixed)
{
    double terms = 1;
    for (int i = 0; i < group->count; i++) {
        const weft_stage *stage = group->members[i].stage;
        if (has_open_axis(&group->members[i], fixed))
            return false;
        terms = fmax(terms, output_count(rules, stage) * term_count(rules, stage));
    }
    double room = rules->parameters->group_cache_bytes;
    return rules->target->has_large_caches && group_footprint(rules, group, fixed) <= room &&
           terms / count_rows(rules, group, fixed) <= room;
}

/* The outermost loop at which the members' regions stay in the cache, or else the innermost loop
 * over rows. Larger regions give the core independent work, and give stores time to finish before
 * they are loaded. `fixed` receives the axes of the loops up to there. */
static weft_loop *choose_place(const planner *rules, const fusion_group *group,
                               const loop_list *outer, uint32_t *fixed)
{
    weft_loop *place = NULL;
    *fixed = 0;
    for (int i = 0; i < outer->count && !(outer->items[i]->axes & ~group->shared); i++) {
        place = outer->items[i];
        *fixed |= place->axes;
        bool ends_its_axes = i + 1 == outer->count || !(outer->items[i + 1]->axes & *fixed);
        if (ends_its_axes && stays_in_cache(rules, group, *fixed))
            break;
    }
    return place;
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
    share_among_threads(rules, &outer, count_fusable(group, &outer), work);
    stream_large_output(rules, root, &found);
    add_subtotals(rules, root); /* now, because a loop that prefetches cannot be split */
    prefetch_gathered_rows(rules, root);

    uint32_t fixed = 0;
    weft_loop *place = choose_place(rules, group, &outer, &fixed);
    for (int i = 1; place && i < group->count; i++) {
        if (!place_member(rules, group, i, place))
            continue;
        survey region = survey_region(rules, group, i, fixed);
        arrange_on_cpu(rules, &region, 0);
    }
}
