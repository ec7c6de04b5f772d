/* Warnings about a user's steps. They are given when a schedule is compiled, since until then a
 * later step could still put things right. */
#include "schedules/rules/survey/survey.h"

static double count_terms(const planner *rules, const weft_stage *stage)
{
    return output_count(rules, stage) * term_count(rules, stage);
}

static bool is_heavy(const planner *rules, weft_stage *stage)
{
    const rule_parameters *parameters = rules->parameters;
    double terms = count_terms(rules, stage);
    return terms >= parameters->least_heavy_terms &&
           terms >= parameters->least_heavy_share * count_terms(rules, outermost_stage(stage));
}

static bool is_scalar(const weft_stage *stage)
{
    return first_of_kind(stage, LOOP_VECTOR) == stage->loop_count &&
           first_of_kind(stage, LOOP_DOT) == stage->loop_count &&
           first_of_kind(stage, LOOP_ITEMS) == stage->loop_count;
}

static void warn_if_scalar(const planner *rules, weft_stage *stage)
{
    if (!is_scalar(stage) || stage->places || constant_copied(stage) || copied_for_call(stage) ||
        !is_heavy(rules, stage) || survey_stage(rules, stage, UNCONSTRAINED).vector.dimension < 0)
        return;
    context_warn(rules->context,
                 "'%s' takes about %.0f steps without vectors, since the default rules leave alone "
                 "a stage that the schedule names\n"
                 "  try: 'defaults %s' before the steps on its loops, or vectorize one of them; "
                 "'keep %s' after them says that this is meant",
                 stage->name, count_terms(rules, stage), stage->name, stage->name);
}

/* The device's rules pad rows of weights to whole vectors, and a saved schedule has that step. */
static bool pads_weights(const weft_stage *stage, int axis)
{
    const result *value = stage->results;
    return is_device(stage->schedule->target) && constant_copied(stage) &&
           value->tensor->shape[axis]->low % value->storage.blocks[axis];
}

static void warn_if_blocked_in_vain(const weft_stage *stage)
{
    const result *value = stage->results;
    const layout *storage = &value->storage;
    if (storage->blocked_count == 1 &&
        storage->order[value->tensor->rank - 1] == storage->blocked_axes[0] &&
        !pads_weights(stage, storage->blocked_axes[0]))
        context_warn(stage->context,
                     "store_blocked only pads the rows of '%s', since the elements of axis %d lie "
                     "side by side already\n"
                     "  try: another axis, or store_as to move this one further out",
                     stage->name, storage->blocked_axes[0]);
}

void warn_of_steps(const weft_schedule *schedule)
{
    rule_parameters parameters = default_parameters();
    planner rules = {(weft_schedule *)schedule, schedule->context, schedule->target,
                     .parameters = &parameters};
    for (weft_stage *stage = schedule->stages; stage; stage = stage->next) {
        if (stage->is_edited)
            warn_if_scalar(&rules, stage);
        if (stage->is_blocked_by_user)
            warn_if_blocked_in_vain(stage);
    }
}
