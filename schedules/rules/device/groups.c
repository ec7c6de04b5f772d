/* A fusion group on a device. Each row goes to one work-group, whose items compute every stage of
 * it, and hand results on through local memory. */
#include "schedules/rules/device/device.h"
#include "schedules/rules/grouping.h"

#include <math.h>

/* A row has to lie along memory and be long enough for a work-group. Long rows have to be many. */
bool group_pays_on_device(const planner *rules, const fusion_group *group)
{
    const rule_parameters *parameters = rules->parameters;
    double rows = count_rows(rules, group, group->shared);
    double length = 0;
    for (int i = 0; i < group->count; i++) {
        survey found = survey_stage(rules, group->members[i].stage, UNCONSTRAINED);
        length = fmax(length, found.outputs * found.terms / fmax(rows, 1));
        if (i > 0 && found.terms > 1 && !vectorizes_reduction(&found))
            return false;
    }
    return length >= parameters->least_device_row &&
           (length <= parameters->most_device_row || rows >= parameters->enough_device_rows) &&
           group_footprint(rules, group, group->shared) <=
               (double)rules->target->device.local_bytes * parameters->group_local_share;
}

void arrange_group_on_device(planner *rules, fusion_group *group)
{
    survey found = survey_root(rules, group);
    if (is_ragged_stage(found.stage)) {
        arrange_ragged_on_device(rules, &found);
        return;
    }
    weft_loop *rows = arrange_on_device(rules, &found, group->shared);
    for (int i = 1; i < group->count; i++) {
        /* A single row has no loop of groups, but the loops of its axes, of extent 1, are there. */
        weft_loop *place = rows ? rows : axis_loop(found.stage, __builtin_ctz(group->shared));
        if (!place_member(rules, group, i, place))
            continue;
        survey region = survey_region(rules, group, i, group->shared);
        arrange_on_device(rules, &region, 0);
    }
}
