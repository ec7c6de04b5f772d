/* Stages that work on the same rows run row by row inside the last of them, so that each row comes
 * from memory once: the statistics of a softmax, the blocks of a sum, a separable window. */
#include "schedules/rules/survey/survey.h"

#include <math.h>

enum {
    MOST_MEMBERS = 8,
    MOST_TRIES = 32,
};

typedef struct member {
    weft_stage *stage;
    int host_axis[WEFT_MAX_RANK]; /* that each output axis always equals, or -1 */
} member;

typedef struct group {
    planner *rules;
    int count;
    member members[MOST_MEMBERS]; /* the host, then the others, readers first */
    uint32_t shared;              /* the host's axes that every member has */
    bool shares_no_vector;
    int width; /* how many of each run's points the host takes at a time */
    uint32_t vector_axes;
} group;

static const member *member_of(const group *self, const weft_stage *stage)
{
    for (int i = 0; i < self->count; i++)
        if (self->members[i].stage == stage)
            return &self->members[i];
    return NULL;
}

static int host_axis_of(const member *reader, const weft_expr *index)
{
    for (int i = 0; i < reader->stage->rank; i++)
        if (reader->stage->axes[i] == index)
            return reader->host_axis[i];
    return -1;
}

/* Finds the axes that all readers use as they are, and gives the host's axes among them. */
static uint32_t trace_axes(const group *self, member *inner)
{
    const weft_stage *stage = inner->stage;
    bool is_first = true;
    FOR_EACH (const weft_stage, reader, stage->readers) {
        const member *known = member_of(self, reader);
        if (!known)
            return 0;
        pointer_list reads = stage_reads(reader);
        FOR_EACH (const weft_expr, read, reads) {
            if (producer_of(stage->schedule, read->tensor) != stage)
                continue;
            for (int i = 0; i < stage->rank; i++) {
                int axis =
                    axis_loop(stage, i)->reduces ? -1 : host_axis_of(known, read->operands[i]);
                inner->host_axis[i] = is_first || inner->host_axis[i] == axis ? axis : -1;
            }
            is_first = false;
        }
    }
    uint32_t shared = 0;
    for (int i = 0; i < stage->rank; i++)
        shared |= inner->host_axis[i] >= 0 ? 1U << inner->host_axis[i] : 0;
    return shared & self->shared;
}

/* The extents of a member's region, where the host's loops outside it run through `fixed`. Gives
 * its size in bytes, which is infinite if it is not a constant. */
static double region_of(const group *self, const member *inner, uint32_t fixed, double *extents)
{
    const weft_stage *stage = inner->stage;
    double bytes = 0;
    for (int k = 0; k < stage->result_count; k++)
        bytes += (double)weft_type_size(stage->results[k].tensor->type);
    for (int i = 0; i < stage->rank; i++) {
        weft_expr *whole = axis_loop(stage, i)->extent;
        uint32_t bit = inner->host_axis[i] >= 0 ? 1U << inner->host_axis[i] : 0;
        extents[i] = estimate(whole);
        if (bit & fixed)
            extents[i] = fmin(extents[i], bit & self->vector_axes ? self->width : 1);
        bytes *= bit & fixed || is_constant(whole) ? extents[i] : INFINITY;
    }
    return bytes;
}

static double footprint(const group *self, uint32_t fixed)
{
    double extents[WEFT_MAX_RANK];
    double bytes = 0;
    for (int i = 1; i < self->count; i++)
        bytes += region_of(self, &self->members[i], fixed, extents);
    return bytes;
}

static double rows_in(const weft_stage *host, uint32_t shared)
{
    double rows = 1;
    for (int i = 0; i < host->rank; i++)
        rows *= shared >> i & 1 ? estimate(axis_loop(host, i)->extent) : 1;
    return rows;
}

static survey survey_host(group *self)
{
    constraints given = {self->shared, self->shares_no_vector ? self->shared : 0, NULL};
    survey plan = survey_stage(self->members[0].stage, given);
    self->vector_axes = plan.vector >= 0 ? plan.runs[plan.vector].mask : 0;
    self->width = vector_width(&plan);
    return plan;
}

/* On a device a row goes to one work-group. So it has to be long enough for the group's items and
 * lie along memory, and long rows have to be many. */
static bool suits_work_groups(const group *self)
{
    const weft_target *target = self->rules->target;
    double rows = rows_in(self->members[0].stage, self->shared);
    double length = 0;
    for (int i = 0; i < self->count; i++) {
        survey plan = survey_stage(self->members[i].stage, UNCONSTRAINED);
        length = fmax(length, plan.outputs * plan.taps / fmax(rows, 1));
        if (i > 0 && plan.vector < plan.first_reducing && plan.taps > 1)
            return false;
    }
    return length >= 128 && (length <= 16384 || rows >= 256) &&
           footprint(self, self->shared) <= (double)target->device.local_bytes / 4;
}

/* The group must leave the threads enough rows, and its members their vectors. */
static bool is_worthwhile(group *self)
{
    if (is_device(self->rules->target))
        return suits_work_groups(self);
    double before = survey_stage(self->members[0].stage, UNCONSTRAINED).work;
    double after = survey_host(self).work;
    for (int i = 1; i < self->count; i++) {
        double extents[WEFT_MAX_RANK];
        region_of(self, &self->members[i], self->shared, extents);
        survey alone = survey_stage(self->members[i].stage, UNCONSTRAINED);
        survey part = survey_stage(self->members[i].stage, (constraints){.extents = extents});
        if (wants_whole_rows(&alone))
            return false;
        before += alone.work;
        after += part.work * alone.outputs / fmax(part.outputs, 1);
    }
    const weft_target *target = self->rules->target;
    double rows = rows_in(self->members[0].stage, self->shared) /
                  (self->vector_axes & self->shared ? self->width : 1);
    return (rows >= 8 || !target->has_threads || before < LEAST_PARALLEL_WORK) &&
           after <= 1.3 * before &&
           footprint(self, self->shared) <= (double)target->stack_bytes / 2;
}

static bool try_to_join(group *self, weft_stage *stage)
{
    if (is_settled(self->rules, stage) || is_output_or_check(stage) || stage->places)
        return false;
    group larger = *self;
    member *inner = &larger.members[larger.count++];
    inner->stage = stage;
    larger.shared = trace_axes(self, inner);
    if (!larger.shared)
        return false;
    if (!is_worthwhile(&larger)) {
        larger.shares_no_vector = true;
        if (self->shares_no_vector || !is_worthwhile(&larger))
            return false;
    }
    *self = larger;
    return true;
}

/* What is too large to keep near is cheaper to compute twice than to fetch from memory. */
static void consider_recomputing(planner *rules, weft_stage *stage)
{
    double bytes = output_count(stage) * (double)weft_type_size(stage->results[0].tensor->type);
    bool is_large = bytes > (double)rules->target->stack_bytes / 2 ||
                    !is_constant(tensor_element_count(stage->results[0].tensor));
    if (!stage->reduces && is_large && stage->readers.count <= 2 && reuse_of(stage) <= 2)
        try_inline(rules, stage);
}

static weft_stage *latest_source(const group *self, const pointer_list *tried)
{
    weft_stage *latest = NULL;
    for (int i = 0; i < self->count; i++)
        FOR_EACH (weft_stage, source, self->members[i].stage->sources)
            if (list_find(tried, source) < 0 && (!latest || source->position > latest->position))
                latest = source;
    return latest;
}

static void gather_members(group *self)
{
    weft_stage *host = self->members[0].stage;
    for (int i = 0; i < host->rank; i++) {
        bool can_be_shared = !axis_loop(host, i)->reduces && !host->places;
        self->members[0].host_axis[i] = can_be_shared ? i : -1;
        self->shared |= (uint32_t)can_be_shared << i;
    }
    pointer_list tried = {0};
    while (self->count < MOST_MEMBERS && tried.count < MOST_TRIES) {
        weft_stage *stage = latest_source(self, &tried);
        if (!stage)
            break;
        list_append(host->context, &tried, stage);
        if (!try_to_join(self, stage))
            consider_recomputing(self->rules, stage);
    }
    if (self->count == 1)
        self->shared = 0;
}

/* Whether what the members take in, between two iterations of that loop, stays in the cache. */
static bool rereads_little(const group *self, uint32_t fixed, double near_bytes)
{
    const weft_stage *host = self->members[0].stage;
    double taps = 1;
    for (int i = 0; i < self->count; i++)
        taps = fmax(taps, output_count(self->members[i].stage) * tap_count(self->members[i].stage));
    return taps / rows_in(host, fixed) <= near_bytes;
}

/* The outermost loop at which the members' regions are still small. Larger regions give the core
 * independent work, and time for stores to finish before they are loaded. */
static int choose_level(const group *self, const arrangement *loops, uint32_t *fixed)
{
    const double near_bytes = 12288;
    int level = -1;
    *fixed = 0;
    for (int i = 0; i < loops->outer_count && !(loops->outer[i]->axes & ~self->shared); i++) {
        level = i;
        *fixed |= loops->outer[i]->axes;
        bool is_whole = i + 1 == loops->outer_count || !(loops->outer[i + 1]->axes & *fixed);
        if (is_whole && self->rules->target->has_threads && footprint(self, *fixed) <= near_bytes &&
            rereads_little(self, *fixed, near_bytes))
            break;
    }
    return level;
}

static double total_work(const group *self)
{
    double work = 0;
    for (int i = 0; i < self->count; i++)
        work += survey_stage(self->members[i].stage, UNCONSTRAINED).work;
    return work;
}

static void stream_large_output(planner *rules, weft_stage *stage, const survey *plan)
{
    double bytes = plan->outputs * (double)weft_type_size(stage->results[0].tensor->type);
    if (rules->target->has_nontemporal_stores && plan->vector >= 0 &&
        plan->vector < plan->first_reducing &&
        is_constant(tensor_element_count(stage->results[0].tensor)) &&
        bytes >= (double)rules->target->shared_cache_bytes)
        accepted(rules, weft_store_nontemporal(stage));
}

static void place_members(group *self, const arrangement *loops)
{
    uint32_t fixed = 0;
    int level = choose_level(self, loops, &fixed);
    for (int i = 1; level >= 0 && i < self->count; i++) {
        weft_stage *stage = self->members[i].stage;
        if (stage->removed_because ||
            !accepted(self->rules, weft_compute_at(stage, loops->outer[level])))
            continue;
        double extents[WEFT_MAX_RANK];
        region_of(self, &self->members[i], fixed, extents);
        survey plan = survey_stage(stage, (constraints){.extents = extents});
        arrange_loops(self->rules, stage, &plan, 0);
        settle(self->rules, stage);
    }
}

static void place_on_device(group *self, const survey *plan)
{
    if (plan->stage->places) {
        arrange_ragged_on_device(self->rules, plan);
        return;
    }
    weft_loop *rows = arrange_on_device(self->rules, plan, self->shared);
    for (int i = 1; i < self->count; i++) {
        weft_stage *stage = self->members[i].stage;
        /* If there is only one row, its axes are in no run. */
        weft_loop *place = rows ? rows : axis_loop(plan->stage, __builtin_ctz(self->shared));
        if (stage->removed_because || !accepted(self->rules, weft_compute_at(stage, place)))
            continue;
        double extents[WEFT_MAX_RANK];
        region_of(self, &self->members[i], self->shared, extents);
        survey part = survey_stage(stage, (constraints){.extents = extents});
        arrange_on_device(self->rules, &part, 0);
        settle(self->rules, stage);
    }
}

void schedule_group(planner *self, weft_stage *host)
{
    group members = {self, 1, {{host, {0}}}, .width = 1};
    members.shares_no_vector = is_device(self->target);
    gather_members(&members);
    survey plan = survey_host(&members);
    settle(self, host);
    if (is_device(self->target)) {
        place_on_device(&members, &plan);
        return;
    }
    if (host->places) {
        arrange_ragged(self, host, &plan);
        return;
    }
    double work = total_work(&members);
    arrangement loops = arrange_loops(self, host, &plan, members.shared);
    int most = 0;
    while (most < loops.outer_count &&
           (!members.shared || loops.outer[most]->axes & members.shared))
        most++;
    share_among_threads(self, &loops, most, work);
    stream_large_output(self, host, &plan);
    bound_chains(self, host); /* while its loops can still be split */
    prefetch_gathered_rows(self, host);
    place_members(&members, &loops);
}
