/* Which stages go to a vendor's library. A kernel there pays at run time for what weft does at
 * compile time, such as ordering the weights, and no post-op fuses into it. So it is often slower.
 */
#include "schedules/rules/operands.h"
#include "targets/vendors/vendor.h"

#include <string.h>

static bool offloads_all(const weft_target *target)
{
    const char *fallback = target->options[WEFT_TARGET_FALLBACK];
    const char *which = target->options[WEFT_TARGET_OFFLOAD];
    return !target->vendor->term_cost || (fallback && strcmp(fallback, "no") == 0) ||
           (which && strcmp(which, "all") == 0);
}

static bool is_faster_generated(const planner *rules, weft_stage *stage)
{
    weft_tensor *tensor = stage->results[0].tensor;
    int order[WEFT_MAX_RANK];
    vendor_call call;
    natural_order(rules->schedule, operation_of(tensor)->input.tensor, order);
    if (find_vendor_call(rules->target, tensor, order, &call))
        return false;
    product shape;
    double generated = is_integer_product(stage) && find_product(rules, stage, &shape)
                           ? integer_product_work(rules, &shape)
                           : survey_stage(rules, stage, UNCONSTRAINED).work;
    double terms = output_count(rules, stage) * term_count(rules, stage);
    return generated < terms * rules->target->vendor->term_cost(&call) +
                           output_count(rules, stage) * rules->parameters->vendor_output_cost;
}

void offload_stages(planner *rules)
{
    pointer_list stages = list_stages(rules);
    FOR_EACH (weft_stage, stage, stages) {
        const weft_tensor *tensor = stage->results[0].tensor;
        if (is_scheduled(rules, stage) || !operation_of(tensor) ||
            list_find(&rules->schedule->declined, tensor) >= 0)
            continue;
        bool pays = offloads_all(rules->target) || !is_faster_generated(rules, stage);
        accepted(rules, decide_whether(rules, stage, TOPIC_OFFLOAD, pays) ? weft_offload(stage)
                                                                          : weft_no_offload(stage));
    }
}
