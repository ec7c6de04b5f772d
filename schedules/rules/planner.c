/* The planner: the state that all the rules share. */
#include "schedules/rules/rules.h"

rule_parameters default_parameters(void)
{
    return (rule_parameters){
#define PARAMETER(type, name, value) .name = (value),
#include "schedules/rules/parameters.def"
#undef PARAMETER
    };
}

bool accepted(const planner *rules, weft_status status)
{
    if (status == WEFT_ILLEGAL_SCHEDULE)
        weft_clear_error(rules->context);
    return status == WEFT_OK;
}

bool is_scheduled(const planner *rules, const weft_stage *stage)
{
    return stage->removed_because || stage->call || map_get(&rules->scheduled, stage);
}

void mark_scheduled(planner *rules, const weft_stage *stage)
{
    map_put(&rules->scheduled, stage, stage);
}

pointer_list list_stages(const planner *rules)
{
    pointer_list stages = {0};
    for (weft_stage *stage = rules->schedule->stages; stage; stage = stage->next)
        list_append(rules->context, &stages, stage);
    return stages;
}

int64_t decide(const planner *rules, const weft_stage *stage, rule_choice asked)
{
    if (!rules->advice || asked.least >= asked.most)
        return asked.usual;
    int64_t advised = rules->advice->advise(rules->advice, stage, asked);
    return advised >= asked.least && advised <= asked.most ? advised : asked.usual;
}

bool decide_whether(const planner *rules, const weft_stage *stage, topic subject, bool usual)
{
    return decide(rules, stage, (rule_choice){subject, usual, false, true});
}
