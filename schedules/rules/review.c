/* Each field of a configuration as a choice, with the bounds within which it can be applied. */
#include "schedules/rules/review.h"

#include <math.h>

/* A size of which `extent` is the most that means anything. */
static int64_t decide_size(const planner *rules, const weft_stage *stage, topic subject,
                           int64_t usual, double extent)
{
    return decide(rules, stage, (rule_choice){subject, usual, 0, (int64_t)fmin(extent, INT32_MAX)});
}

static int decide_count(const planner *rules, const weft_stage *stage, topic subject, int usual,
                        int most)
{
    return (int)decide(rules, stage, (rule_choice){subject, usual, 1, most});
}

static void review_unrolling(const planner *rules, const survey *found, unroll_config *config)
{
    int usual = (int)config->limit;
    int limit = has_reducing_dimension(found)
                    ? decide_count(rules, found->stage, TOPIC_UNROLL_LIMIT, usual, MAX_UNROLL)
                    : usual;
    if (limit != usual)
        config->limit = limit;
}

void review_layout(const planner *rules, weft_stage *stage)
{
    if (!rules->advice || stage->is_laid_out || is_kept_in_memory(stage) || stage->places)
        return;
    int axes[WEFT_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < stage->rank; axis++)
        if (axis_loop(stage, axis)->extent->high > 1)
            axes[count++] = axis;
    int64_t picked =
        count < 2 ? -1
                  : decide(rules, stage, (rule_choice){TOPIC_INNERMOST_AXIS, -1, -1, count - 1});
    if (picked < 0)
        return;
    int order[WEFT_MAX_RANK];
    int slot = 0;
    for (int axis = 0; axis < stage->rank; axis++)
        if (axis != axes[picked])
            order[slot++] = axis;
    order[slot] = axes[picked];
    accepted(rules, weft_store_as(stage, stage->rank, order));
}

void review_blocks(const planner *rules, const survey *found, block_config *config)
{
    int64_t usual = (int64_t)config->terms;
    int64_t terms = decide_size(rules, found->stage, TOPIC_BLOCK_TERMS, usual, found->terms / 2);
    if (terms != usual)
        config->terms = (double)terms;
}

void review_packing(const planner *rules, const product *shape, tile_config *config)
{
    config->packs_panels = !has_constant_weights(shape) && !config->dot_group &&
                           can_pack_weights(rules, shape) &&
                           decide_whether(rules, shape->stage, TOPIC_PANELS, config->packs_panels);
}

/* A wider tile starts with fewer rows, so that it takes about as many registers. */
void review_tile(const planner *rules, const product_survey *found, tile_config *config)
{
    const weft_stage *stage = found->loops.stage;
    int lanes = config->column_lanes;
    int usual = (int)greater(config->columns / lanes, 1);
    int accumulators = config->rows * usual;
    int vectors =
        decide_count(rules, stage, TOPIC_TILE_VECTORS, usual, rules->parameters->most_tile_vectors);
    if (vectors != usual)
        config->columns = vectors * lanes;
    if (found->row_dimension >= 0)
        config->rows =
            decide_count(rules, stage, TOPIC_TILE_ROWS, (int)greater(accumulators / vectors, 1),
                         2 * rules->parameters->most_tile_rows);
    config->unroll.body_size *= (double)(config->rows * vectors) / accumulators;
    config->has_columns_outermost =
        decide_whether(rules, stage, TOPIC_COLUMNS_OUTERMOST, config->has_columns_outermost);
    if (config->has_columns_outermost && found->row_dimension >= 0)
        config->row_block =
            decide_size(rules, stage, TOPIC_ROW_BLOCK, 0,
                        found->loops.dimensions[found->row_dimension].extent / config->rows / 2);
    config->depth_unroll = (int)decide_size(rules, stage, TOPIC_DEPTH_UNROLL, config->depth_unroll,
                                            rules->parameters->most_depth_copies);
    if (config->depth_block)
        config->depth_block = (int)decide_size(rules, stage, TOPIC_DEPTH_BLOCK, config->depth_block,
                                               found->loops.terms / 2);
    review_unrolling(rules, &found->loops, &config->unroll);
}

/* Outputs can only move inside a reduction whose range is the same for all of them. */
static bool has_uniform_reduction(const survey *found)
{
    const weft_stage *stage = found->stage;
    for (int i = stage->rank; i < stage->axis_count; i++)
        if (!has_uniform_extent(axis_loop(stage, i)))
            return false;
    return has_reducing_dimension(found) && found->first_reducing && !stage->reducing.is_scan;
}

void review_loops(const planner *rules, const survey *found, cpu_config *config)
{
    const weft_stage *stage = found->stage;
    int most_copies = rules->parameters->most_tile_rows;
    review_unrolling(rules, found, &config->unroll);
    if (!has_uniform_reduction(found))
        return;
    if (vectorizes_outputs(found))
        config->tile_vectors =
            decide_size(rules, stage, TOPIC_ROW_TILE_VECTORS, config->tile_vectors,
                        ceil(vector_dimension(found)->extent / config->vector.width));
    if (config->tile_vectors > 1)
        config->tile_rows =
            decide_count(rules, stage, TOPIC_ROW_TILE_ROWS, config->tile_rows, most_copies);
    else
        config->jammed_outputs =
            (int)decide_size(rules, stage, TOPIC_JAMMED_OUTPUTS, config->jammed_outputs,
                             fmin(found->dimensions[config->jammed_dimension].extent, most_copies));
}

void review_threads(const planner *rules, const weft_stage *stage, int fusable,
                    thread_config *config)
{
    config->loop_count = (int)decide_size(rules, stage, TOPIC_PARALLEL_LOOPS, config->loop_count,
                                          rules->target->has_threads ? fusable : 0);
    if (config->loop_count)
        config->chunk =
            decide_size(rules, stage, TOPIC_CHUNK, config->chunk, rules->parameters->most_chunk);
}

void review_items(const planner *rules, const survey *found, device_config *config)
{
    const weft_stage *stage = found->stage;
    int most = rules->target->device.group_items;
    if (has_reducing_dimension(found))
        config->reduction_items =
            decide_count(rules, stage, TOPIC_REDUCTION_ITEMS, config->reduction_items, most);
    int *outputs =
        config->coalesced_output_items ? &config->coalesced_output_items : &config->output_items;
    *outputs = decide_count(rules, stage, TOPIC_OUTPUT_ITEMS, *outputs, most);
    review_unrolling(rules, found, &config->unroll);
}

void review_device_tile(const planner *rules, const weft_stage *stage, device_tile_config *config)
{
    config->rows = decide_count(rules, stage, TOPIC_TILE_ROWS, config->rows,
                                rules->parameters->most_tile_rows);
    config->column_items = decide_count(
        rules, stage, TOPIC_OUTPUT_ITEMS, config->column_items,
        (int)lesser(rules->parameters->group_items, rules->target->device.group_items));
}
