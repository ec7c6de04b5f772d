/* Choosing the stages of a fusion group. Producers join it one at a time, the latest first, for as
 * long as the target's rule finds that the larger group pays. */
#include "schedules/rules/grouping.h"

#include "schedules/rules/chains.h"

#include <math.h>

static const member *member_of(const fusion_group *group, const weft_stage *stage)
{
    for (int i = 0; i < group->count; i++)
        if (group->members[i].stage == stage)
            return &group->members[i];
    return NULL;
}

/* The root's axis that an index in one of a member's reads equals, or -1. */
static int root_axis_of(const member *reader, const weft_expr *index)
{
    for (int i = 0; i < reader->stage->rank; i++)
        if (reader->stage->axes[i] == index)
            return reader->root_axis[i];
    return -1;
}

uint32_t match_axes(const fusion_group *group, member *candidate)
{
    const weft_stage *stage = candidate->stage;
    bool is_first = true;
    FOR_EACH (const weft_stage, reader, stage->readers) {
        const member *known = member_of(group, reader);
        if (!known)
            return 0;
        pointer_list reads = stage_reads(reader);
        FOR_EACH (const weft_expr, read, reads) {
            if (producer_of(stage->schedule, read->tensor) != stage)
                continue;
            for (int i = 0; i < stage->rank; i++) {
                int axis =
                    axis_loop(stage, i)->reduces ? -1 : root_axis_of(known, read->operands[i]);
                candidate->root_axis[i] = is_first || candidate->root_axis[i] == axis ? axis : -1;
            }
            is_first = false;
        }
    }
    uint32_t matched = 0;
    for (int i = 0; i < stage->rank; i++)
        matched |= candidate->root_axis[i] >= 0 ? 1U << candidate->root_axis[i] : 0;
    return matched;
}

/* Fills in the extents of a member's region, and gives its bytes. */
static double measure_region(const planner *rules, const fusion_group *group, int index,
                             uint32_t fixed, double *extents)
{
    const member *inner = &group->members[index];
    const weft_stage *stage = inner->stage;
    const double *strip = strip_extents(rules, stage);
    double bytes = 0;
    for (int k = 0; k < stage->result_count; k++)
        bytes += (double)weft_type_size(stage->results[k].tensor->type);
    for (int i = 0; i < stage->rank; i++) {
        weft_expr *whole = axis_loop(stage, i)->extent;
        uint32_t axis = inner->root_axis[i] >= 0 ? 1U << inner->root_axis[i] : 0;
        extents[i] = strip ? strip[i] : estimate(rules, whole);
        int rows = axis & group->batched_axes ? group->batch : 1;
        if (axis & fixed)
            extents[i] = fmin(extents[i], axis & group->vector_axes ? group->width : rows);
        /* A processor keeps a region of run-time size in the workspace, and so in its caches. */
        bool is_known = axis & fixed || is_constant(whole) || !is_device(rules->target);
        bytes *= is_known ? extents[i] : INFINITY;
    }
    return bytes;
}

survey survey_region(const planner *rules, const fusion_group *group, int index, uint32_t fixed)
{
    double *extents = ARENA_NEW(rules->context, double, WEFT_MAX_RANK);
    measure_region(rules, group, index, fixed, extents);
    return survey_stage(rules, group->members[index].stage, (constraints){.extents = extents});
}

double group_footprint(const planner *rules, const fusion_group *group, uint32_t fixed)
{
    double extents[WEFT_MAX_RANK];
    double bytes = 0;
    for (int i = 1; i < group->count; i++)
        bytes += measure_region(rules, group, i, fixed, extents);
    return bytes;
}

double count_rows(const planner *rules, const fusion_group *group, uint32_t fixed)
{
    const weft_stage *root = group->members[0].stage;
    double rows = 1;
    for (int i = 0; i < root->rank; i++)
        rows *= fixed >> i & 1 ? estimate(rules, axis_loop(root, i)->extent) : 1;
    return rows;
}

survey survey_root(const planner *rules, fusion_group *group)
{
    constraints given = {.uncoalesced = group->shared,
                         .scalar = group->has_scalar_rows ? group->shared : 0};
    survey found = survey_stage(rules, group->members[0].stage, given);
    group->vector_axes = found.vector.dimension >= 0 ? vector_dimension(&found)->mask : 0;
    group->width = found.vector.width;
    return found;
}

bool place_member(planner *rules, const fusion_group *group, int index, weft_loop *loop)
{
    weft_stage *stage = group->members[index].stage;
    if (stage->removed_because || !accepted(rules, weft_compute_at(stage, loop)))
        return false;
    mark_scheduled(rules, stage);
    return true;
}

static bool group_pays(const planner *rules, fusion_group *group)
{
    return is_device(rules->target) ? group_pays_on_device(rules, group)
                                    : group_pays_on_cpu(rules, group);
}

bool can_move_inside(const planner *rules, const weft_stage *stage)
{
    return !is_scheduled(rules, stage) && !is_kept_in_memory(stage) && !stage->places &&
           is_read_in_own_scope(stage);
}

static bool try_to_join(const planner *rules, fusion_group *group, weft_stage *stage)
{
    if (!can_move_inside(rules, stage) ||
        chain_of(rules, stage) != chain_of(rules, group->members[0].stage))
        return false;
    fusion_group larger = *group;
    member *candidate = &larger.members[larger.count++];
    candidate->stage = stage;
    larger.shared &= match_axes(group, candidate);
    if (!larger.shared)
        return false;
    bool pays = group_pays(rules, &larger);
    if (!pays && !group->has_scalar_rows) {
        /* It may still pay one row at a time, where a vector of rows would not. */
        larger.has_scalar_rows = true;
        pays = group_pays(rules, &larger);
    }
    if (!decide_whether(rules, stage, TOPIC_JOIN_GROUP, pays))
        return false;
    *group = larger;
    return true;
}

/* A tensor that is too large to stay in a cache is cheaper to compute twice than to store. */
static bool is_worth_recomputing(const planner *rules, const weft_stage *stage)
{
    const rule_parameters *parameters = rules->parameters;
    const weft_tensor *tensor = stage->results[0].tensor;
    double bytes = output_count(rules, stage) * (double)weft_type_size(tensor->type);
    bool is_large = bytes > (double)rules->target->stack_bytes * parameters->group_stack_share ||
                    !is_constant(tensor_element_count(tensor));
    /* A device has other waves to run meanwhile, and would pay for one more launch. */
    if (gathers_for_ragged_stage(stage) && !is_device(rules->target))
        return false;
    return !stage->reduces && is_large && is_read_in_own_scope(stage) &&
           stage->readers.count <= parameters->most_recomputations &&
           reuse_of(rules, stage) <= parameters->most_recomputations;
}

weft_stage *next_candidate(const fusion_group *group, const pointer_list *tried)
{
    weft_stage *latest = NULL;
    for (int i = 0; i < group->count; i++)
        FOR_EACH (weft_stage, source, group->members[i].stage->sources)
            if (list_find(tried, source) < 0 && (!latest || source->position > latest->position))
                latest = source;
    return latest;
}

fusion_group group_of_root(const planner *rules, weft_stage *root)
{
    fusion_group group = {
        1, {{root, {0}}}, .has_scalar_rows = is_device(rules->target), .width = 1};
    for (int i = 0; i < root->rank; i++) {
        bool can_be_shared = !axis_loop(root, i)->reduces && !root->places;
        group.members[0].root_axis[i] = can_be_shared ? i : -1;
        group.shared |= (uint32_t)can_be_shared << i;
    }
    return group;
}

/* A candidate that cannot join may be inlined instead. That happens here, since it makes the
 * candidate's own producers the next ones to try. */
static fusion_group grow_group(planner *rules, weft_stage *root)
{
    fusion_group group = group_of_root(rules, root);
    pointer_list tried = {0};
    while (group.count < MAX_MEMBERS && tried.count < rules->parameters->most_group_candidates) {
        weft_stage *stage = next_candidate(&group, &tried);
        if (!stage)
            break;
        list_append(rules->context, &tried, stage);
        if (!try_to_join(rules, &group, stage) && is_worth_recomputing(rules, stage) &&
            decide_whether(rules, stage, TOPIC_RECOMPUTE, true))
            try_inline(rules, stage);
    }
    if (group.count == 1)
        group.shared = 0;
    return group;
}

void schedule_group(planner *rules, weft_stage *root)
{
    if (!is_device(rules->target) && !chain_of(rules, root) && slide_producer(rules, root))
        return;
    fusion_group group = grow_group(rules, root);
    mark_scheduled(rules, root);
    if (is_device(rules->target))
        arrange_group_on_device(rules, &group);
    else
        arrange_group_on_cpu(rules, &group);
}
