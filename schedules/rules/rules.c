/* The order of the default rules. */
#include "schedules/rules/survey/survey.h"

bool accepted(const planner *self, weft_status status)
{
    if (status == WEFT_ILLEGAL_SCHEDULE)
        weft_clear_error(self->context);
    return status == WEFT_OK;
}

bool is_settled(const planner *self, const weft_stage *stage)
{
    return stage->removed_because || stage->call || map_get(&self->settled, stage);
}

void settle(planner *self, const weft_stage *stage)
{
    map_put(&self->settled, stage, stage);
}

pointer_list list_stages(const planner *self)
{
    pointer_list stages = {0};
    for (weft_stage *stage = self->schedule->stages; stage; stage = stage->next)
        list_append(self->context, &stages, stage);
    return stages;
}

static void offload_stages(planner *self)
{
    pointer_list stages = list_stages(self);
    FOR_EACH (weft_stage, stage, stages)
        if (!is_settled(self, stage) && stage->results[0].tensor->operation)
            accepted(self, weft_offload(stage));
}

/* Producers first, since a stage's layout follows those of what it reads. */
static void plan_storage(planner *self)
{
    pointer_list stages = list_stages(self);
    FOR_EACH (weft_stage, stage, stages) {
        if (copied_for_call(stage))
            settle(self, stage);
        if (is_settled(self, stage) || tile_product(self, stage))
            continue;
        follow_strides(self, stage);
        block_reduction(self, stage);
    }
}

/* Consumers first, since they take their producers inside. */
static void plan_loops(planner *self)
{
    pointer_list stages = list_stages(self);
    for (int i = stages.count - 1; i >= 0; i--)
        if (!is_settled(self, stages.items[i]))
            schedule_group(self, stages.items[i]);
}

weft_status weft_apply_default_rules(weft_schedule *schedule)
{
    if (!schedule || context_failed(schedule->context))
        return weft_context_status(schedule ? schedule->context : NULL);
    planner self = {schedule, schedule->context, schedule->target, {0}};
    pointer_list by_user = {0};
    for (weft_stage *stage = schedule->stages; stage; stage = stage->next)
        if (stage->has_steps)
            list_append(self.context, &by_user, stage);
    FOR_EACH (const weft_stage, stage, by_user)
        settle(&self, stage);
    if (self.target->vendor)
        offload_stages(&self);
    merge_stages(&self);
    plan_storage(&self);
    plan_loops(&self);
    for (weft_stage *stage = schedule->stages; stage; stage = stage->next) {
        if (list_find(&by_user, stage) >= 0)
            continue;
        if (!stage->call)
            bound_chains(&self, stage);
        consider_texture(&self, stage);
    }
    /* So that replaying the trace leaves these alone too. */
    for (weft_stage *stage = schedule->stages; stage; stage = stage->next)
        if (!stage->has_steps)
            weft_keep(stage);
    map_clear(&self.settled);
    return weft_context_status(self.context);
}
