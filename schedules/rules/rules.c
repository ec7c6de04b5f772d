/* The order of the default rules. */
#include "schedules/rules/chains.h"
#include "schedules/rules/device/device.h"
#include "schedules/rules/review.h"

static void plan_stage_storage(planner *rules, weft_stage *stage)
{
    review_layout(rules, stage);
    if (tile_product(rules, stage))
        return;
    lay_out_stage(rules, stage);
    if (chain_of(rules, stage)) /* its strips are work enough for the threads */
        return;
    block_reduction(rules, stage);
    block_scan(rules, stage);
}

/* Producers go first, since a stage's layout follows the layouts of what it reads. The stages of a
 * chain wait for its root, by when all that the chain reads is laid out. */
static void plan_storage(planner *rules)
{
    pointer_list stages = list_stages(rules);
    FOR_EACH (weft_stage, stage, stages) {
        if (copied_for_call(stage))
            mark_scheduled(rules, stage);
        if (is_scheduled(rules, stage) || is_operand(rules, stage))
            continue;
        const chain *whole = chain_of(rules, stage);
        if (!whole) {
            plan_stage_storage(rules, stage);
        } else if (stage == whole->root) {
            confirm_chain(rules, whole);
            FOR_EACH (weft_stage, each, whole->stages)
                plan_stage_storage(rules, each);
        }
    }
}

/* Consumers go first, since they take their producers inside their loops. */
static void plan_loops(planner *rules)
{
    pointer_list stages = list_stages(rules);
    for (int i = stages.count - 1; i >= 0; i--) {
        place_in_chain(rules, stages.items[i]);
        if (!is_scheduled(rules, stages.items[i]))
            schedule_group(rules, stages.items[i]);
        context_tell_progress(rules->context, "scheduling stages", stages.count - i, stages.count);
    }
}

/* The rules that need the final loops of a stage, or of its readers. */
static void finish_stages(planner *rules, const pointer_list *by_user)
{
    pointer_list stages = list_stages(rules);
    FOR_EACH (weft_stage, stage, stages) {
        if (list_find(by_user, stage) >= 0)
            continue;
        add_subtotals(rules, stage);
        consider_texture(rules, stage);
    }
    /* A stage that the trace does not name would get the default rules again in a replay. */
    FOR_EACH (weft_stage, stage, stages)
        if (!stage->has_steps)
            weft_keep(stage);
}

weft_status apply_rules(weft_schedule *schedule, const rule_parameters *parameters, adviser *advice)
{
    if (!schedule || context_failed(schedule->context))
        return weft_context_status(schedule ? schedule->context : NULL);
    planner rules = {schedule, schedule->context, schedule->target, parameters, .advice = advice};
    pointer_list by_user = {0};
    for (weft_stage *stage = schedule->stages; stage; stage = stage->next)
        if (stage->has_steps)
            list_append(rules.context, &by_user, stage);
    FOR_EACH (const weft_stage, stage, by_user)
        mark_scheduled(&rules, stage);
    schedule->is_following_rules = true;
    if (rules.target->vendor)
        offload_stages(&rules);
    choose_product_forms(&rules);
    merge_stages(&rules);
    find_chains(&rules);
    plan_storage(&rules);
    plan_loops(&rules);
    finish_stages(&rules, &by_user);
    schedule->is_following_rules = false;
    map_clear(&rules.scheduled);
    map_clear(&rules.operands);
    map_clear(&rules.packed);
    map_clear(&rules.links);
    return weft_context_status(rules.context);
}

weft_status weft_apply_default_rules(weft_schedule *schedule)
{
    rule_parameters parameters = default_parameters();
    return apply_rules(schedule, &parameters, NULL);
}
