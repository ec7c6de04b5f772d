/* Long scans with few rows. One is factored into blocks, which threads or work-groups can scan at
 * the same time. The size of a block never depends on how many threads there are. */
#include "schedules/rules/cpu/cpu.h"
#include "schedules/rules/device/device.h"

#include <math.h>

/* Each of these two gives the elements in a block, or 0 where blocks do not pay. */

static double block_for_threads(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    double tasks = ceil(found->outputs / (vectorizes_outputs(found) ? found->vector.width : 1));
    bool pays = rules->target->has_threads && tasks < parameters->enough_scan_tasks &&
                found->work >= parameters->least_threaded_scan_work;
    return pays ? power_of_two_below(found->terms * tasks / parameters->enough_tasks) : 0;
}

/* Where the items of a group share the scan, a block is what they take in one step. */
static double block_for_device(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    int items = choose_reduction_items(rules, found);
    double lanes = vectorizes_reduction(found) ? found->vector.width : 1;
    double block = lanes * (items > 1 ? items : parameters->item_scan_steps);
    double room = rules->target->device.resident_items / fmax(count_output_items(found) * items, 1);
    bool pays = room > parameters->least_device_blocks &&
                found->terms > parameters->most_whole_scan_blocks * block;
    return pays ? block : 0;
}

static scan_config choose_scan(const planner *rules, const survey *found)
{
    if (!has_reducing_dimension(found))
        return (scan_config){0};
    double block =
        is_device(rules->target) ? block_for_device(rules, found) : block_for_threads(rules, found);
    return (scan_config){(int64_t)block, found->vector.width};
}

/* The stage that merges is element-wise, so its loops follow the order of its axes in memory. The
 * survey cannot arrange it: a carry is the same for a whole block, which no stride expresses. */
static void arrange_merge(planner *rules, weft_loop *blocks, weft_loop *within, scan_config config,
                          double work)
{
    weft_stage *stage = blocks->stage;
    loop_list units = {0};
    loop_list loops = {0};
    for (int i = 0; i < stage->rank; i++) {
        weft_loop *loop = axis_loop(stage, stage->results[0].storage.order[i]);
        if (loop->axes == blocks->axes)
            push_loops(&loops, 2, (weft_loop *[]){blocks, within});
        else
            push_loop(loop->extent->high > 1 ? &loops : &units, loop);
    }
    push_loops(&units, loops.count, loops.items);
    reorder_if_needed(rules, &units);
    weft_loop *vector = config.merge_lanes > 1
                            ? split_off(rules, &loops.items[loops.count - 1], config.merge_lanes)
                            : NULL;
    if (vector)
        accepted(rules, weft_vectorize(vector));
    if (is_device(rules->target))
        share_among_groups(rules, &loops);
    else
        share_among_threads(rules, &loops, loops.count, work);
}

void block_scan(planner *rules, weft_stage *stage)
{
    if (!stage->reducing.is_scan || stage->rank == WEFT_MAX_RANK)
        return;
    survey found = survey_stage(rules, stage, UNCONSTRAINED);
    scan_config config = choose_scan(rules, &found);
    if (config.block < 2)
        return;
    /* Its loops will no longer match its axes, which the later rules count on. */
    mark_scheduled(rules, stage);
    weft_loop *blocks = stage->loops[first_reducing(stage)];
    weft_loop *within = split_off(rules, &blocks, config.block);
    weft_stage *partial = NULL;
    if (!within || !accepted(rules, weft_rfactor(blocks, &partial)))
        return;
    arrange_merge(rules, blocks, within, config, found.work);
    weft_stage *carry = weft_next_stage(partial);
    lay_out_stage(rules, partial);
    lay_out_stage(rules, carry);
    block_scan(rules, carry);
}
