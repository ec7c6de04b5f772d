/* Long reductions. One is factored into blocks to keep its rounding error small, or to make work
 * for more threads or work-items. A float sum that may still be long gets subtotals. Neither rule
 * asks how many threads there are, so no result depends on that. */
#include "schedules/rules/device/device.h"
#include "schedules/rules/review.h"

#include <math.h>

/* Whether rounding errors pile up in the accumulators. */
static bool has_float_sum(const weft_stage *stage)
{
    pointer_list nodes = {0};
    collect_nodes(&(pointer_list){stage->reducing.state_count, (void **)stage->reducing.merged},
                  &nodes);
    FOR_EACH (const weft_expr, node, nodes)
        if (node->kind == EXPR_ADD && node->type != WEFT_F64 && weft_type_is_float(node->type))
            return true;
    return false;
}

/* Each of these three gives the most steps that an accumulator should take in a block, for its own
 * reason, or infinity. `steps` is how many it takes without blocks. */

static double steps_for_accuracy(const planner *rules, const survey *found, double steps)
{
    const rule_parameters *parameters = rules->parameters;
    /* On a processor a run-time length gets subtotals, which cost a short sum nothing. */
    bool is_long = has_constant_terms(found)
                       ? steps > parameters->least_blocks * parameters->block_steps
                       : is_device(rules->target);
    return is_long && has_float_sum(found->stage) ? parameters->block_steps : INFINITY;
}

static double steps_to_fill_device(const planner *rules, const survey *found, double steps)
{
    const rule_parameters *parameters = rules->parameters;
    if (!is_device(rules->target) || !has_constant_terms(found))
        return INFINITY;
    double items = count_output_items(found) * choose_reduction_items(rules, found);
    double blocks = rules->target->device.resident_items / items;
    double each = fmax(parameters->least_block_steps, power_of_two_below(steps / blocks));
    bool pays =
        blocks >= parameters->least_blocks && steps >= parameters->least_device_blocks * each;
    return pays ? each : INFINITY;
}

static double steps_for_threads(const planner *rules, const survey *found, double steps)
{
    const rule_parameters *parameters = rules->parameters;
    double tasks = found->outputs;
    if (vectorizes_outputs(found)) {
        double extent = vector_dimension(found)->extent;
        tasks = tasks / extent * ceil(extent / (parameters->task_vectors * found->vector.width));
    }
    if (!rules->target->has_threads || tasks >= parameters->least_tasks)
        return INFINITY;
    if (!has_constant_terms(found))
        return may_grow_large(rules, found->stage) ? parameters->block_steps : INFINITY;
    bool pays =
        found->work > parameters->least_parallel_work && steps >= parameters->least_threaded_steps;
    double each = power_of_two_below(steps * tasks / parameters->enough_tasks);
    return pays ? fmax(parameters->least_block_steps, each) : INFINITY;
}

static block_config choose_blocks(const planner *rules, const survey *found)
{
    if (!has_reducing_dimension(found))
        return (block_config){0};
    /* Each lane and each work-item that shares the reduction has an accumulator of its own. */
    double accumulators = vectorizes_reduction(found)
                              ? fmin(found->vector.width, vector_dimension(found)->extent)
                              : 1;
    if (is_device(rules->target) && has_constant_terms(found))
        accumulators *= choose_reduction_items(rules, found);
    double whole = found->terms / accumulators;
    double steps = fmin(
        steps_for_accuracy(rules, found, whole),
        fmin(steps_to_fill_device(rules, found, whole), steps_for_threads(rules, found, whole)));
    return (block_config){isinf(steps) ? 0 : steps * accumulators};
}

/* Gives one loop over the blocks, outside the loops of a block's terms; or NULL. A block takes
 * whole dimensions from the inside out while two of them fit, and then a part of the next. */
static weft_loop *cut_into_blocks(planner *rules, const survey *found, block_config config)
{
    const dimension *dimensions = &found->dimensions[found->first_reducing];
    loop_list loops = {.count = found->dimension_count - found->first_reducing};
    for (int i = 0; i < loops.count; i++)
        loops.items[i] = fuse_dimension(rules, found->stage, &dimensions[i]);
    reorder_if_needed(rules, &loops);
    double room = config.terms;
    int cut = loops.count - 1;
    for (; cut > 0 && dimensions[cut].is_constant && dimensions[cut].extent * 2 <= room; cut--)
        room /= fmax(dimensions[cut].extent, 1);
    if (dimensions[cut].is_constant && dimensions[cut].extent <= room)
        cut--;
    else if (!split_off(rules, &loops.items[cut], (int64_t)room))
        return NULL;
    for (; cut > 0; cut--)
        if (!fuse_with_next(rules, &loops, cut - 1))
            return NULL;
    return cut < 0 ? NULL : loops.items[0];
}

/* The loops of axes of extent 1 go first, so that the others are neighbours. */
static void put_unit_loops_first(planner *rules, const survey *found)
{
    const weft_stage *stage = found->stage;
    loop_list order = {0};
    push_unit_loops(&order, found, true);
    for (int i = stage->rank; i < stage->axis_count; i++)
        if (axis_loop(stage, i)->extent->high > 1)
            push_loop(&order, axis_loop(stage, i));
    reorder_if_needed(rules, &order);
}

static bool can_be_factored(const weft_stage *stage)
{
    if (!stage->reduces || stage->reducing.is_scan || stage->rank == WEFT_MAX_RANK ||
        stage->relations.count)
        return false;
    for (int i = stage->rank; i < stage->axis_count; i++)
        if (!has_uniform_extent(axis_loop(stage, i)))
            return false;
    return true;
}

static int most_levels(const planner *rules, const survey *found)
{
    if (is_constant(axis_loop(found->stage, found->stage->axis_count - 1)->extent))
        return rules->parameters->most_block_levels;
    /* The lanes of a vectorized merge already serve as a further level, as subtotals do. */
    return vectorizes_reduction(found) || !is_device(rules->target)
               ? 1
               : rules->parameters->most_open_block_levels;
}

void block_reduction(planner *rules, weft_stage *stage)
{
    /* After each level, the stage is the merge of the blocks, and may be long in turn. */
    for (int level = 0; can_be_factored(stage); level++) {
        survey found = survey_stage(rules, stage, UNCONSTRAINED);
        block_config config = choose_blocks(rules, &found);
        if (level == 0)
            review_blocks(rules, &found, &config);
        if (config.terms == 0 || level >= most_levels(rules, &found))
            return;
        put_unit_loops_first(rules, &found);
        weft_loop *blocks = cut_into_blocks(rules, &found, config);
        weft_stage *partial = NULL;
        if (!blocks || !accepted(rules, weft_rfactor(blocks, &partial))) {
            /* Its loops no longer match its axes, which the later rules count on. */
            mark_scheduled(rules, stage);
            return;
        }
        lay_out_stage(rules, partial);
    }
}

/* Whether each iteration of the loop adds to the same accumulator. */
static bool is_sequential(const weft_loop *loop)
{
    return loop->reduces && loop->kind != LOOP_VECTOR && loop->kind != LOOP_ITEMS;
}

/* A run-time length has had no blocks, so it may take fewer steps than a constant one. */
static bool may_take_too_many_steps(const planner *rules, const weft_stage *stage)
{
    double steps = 1;
    int most = rules->parameters->longest_whole_sum;
    for (int i = 0; i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        steps *= is_sequential(loop) ? (double)loop->extent->high : 1;
        if (is_sequential(loop) && !is_constant(loop->extent))
            most = rules->parameters->subtotal_steps;
    }
    return steps > most;
}

/* Splits each loop that could take an accumulator past `steps`. Gives the outer parts, from the
 * inside out. */
static loop_list split_for_subtotals(planner *rules, weft_stage *stage, int64_t steps)
{
    loop_list blocks = {0};
    int64_t room = steps;
    for (int i = stage->loop_count - 1; i >= 0; i--) {
        weft_loop *loop = stage->loops[i];
        if (!is_sequential(loop))
            continue;
        if (loop->extent->high <= room) {
            room /= greater(loop->extent->high, 1);
            continue;
        }
        if (room > 1)
            split_off(rules, &loop, room);
        push_loop(&blocks, loop);
        room = steps;
    }
    return blocks;
}

void add_subtotals(planner *rules, weft_stage *stage)
{
    const rule_parameters *parameters = rules->parameters;
    if (!stage->reduces || stage->call || count_subtotals(stage) ||
        !may_take_too_many_steps(rules, stage) || !has_float_sum(stage))
        return;
    loop_list blocks = split_for_subtotals(rules, stage, parameters->subtotal_steps);
    /* Two levels of subtotals cover any length that fits in memory. */
    if (blocks.count == 1 && blocks.items[0]->extent->high > parameters->longest_whole_sum) {
        weft_loop *inner = split_off(rules, &blocks.items[0], parameters->subtotal_steps);
        if (inner)
            accepted(rules, weft_subtotal(inner));
    }
    for (int i = 0; i < blocks.count; i++)
        accepted(rules, weft_subtotal(blocks.items[i]));
}
