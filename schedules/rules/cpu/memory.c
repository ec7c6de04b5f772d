/* Hints for a processor's caches, on stages whose loops are arranged. */
#include "schedules/rules/cpu/cpu.h"

void stream_large_output(planner *rules, weft_stage *stage, const survey *found)
{
    const weft_tensor *tensor = stage->results[0].tensor;
    double bytes = found->outputs * (double)weft_type_size(tensor->type);
    bool is_large = is_constant(tensor_element_count(tensor)) &&
                    bytes >= (double)rules->target->shared_cache_bytes;
    if (rules->target->has_nontemporal_stores && vectorizes_outputs(found) &&
        decide_whether(rules, stage, TOPIC_NONTEMPORAL, is_large))
        accepted(rules, weft_store_nontemporal(stage));
}

void prefetch_next_rows(planner *rules, const survey *region, next_rows next)
{
    const weft_target *target = rules->target;
    if (!target->has_large_caches)
        return;
    FOR_EACH (const memory_access, access, region->accesses) {
        double bytes = stride_of(rules, access, next.axis) * access->element_bytes * next.rows;
        if (!access->is_store && access->bytes > (double)target->core_cache_bytes && bytes > 0 &&
            bytes <= rules->parameters->prefetched_cache_share * (double)target->core_cache_bytes)
            accepted(rules,
                     weft_prefetch(next.loop, input_name(rules->schedule, access->element->tensor),
                                   next.turns));
    }
}

/* Whether data picks the row that is read, from a table that may not fit in the cache. */
static bool gathers_from_memory(const planner *rules, const weft_expr *read)
{
    const weft_tensor *table = read->tensor;
    double bytes = (double)tensor_element_count(table)->high * (double)weft_type_size(table->type);
    return table->rank && read->operands[0]->contents & HAS_READ &&
           bytes > (double)rules->target->core_cache_bytes;
}

void prefetch_gathered_rows(planner *rules, weft_stage *stage)
{
    /* The loop over the rows, inside any loops over blocks of them. */
    int rows = first_reducing(stage);
    while (rows < stage->loop_count && stage->loops[rows]->has_subtotals)
        rows++;
    if (!rules->target->has_large_caches || rows == stage->loop_count)
        return;
    pointer_list terms = {0};
    element_exprs(stage, &terms);
    pointer_list reads = reads_in(&terms);
    FOR_EACH (const weft_expr, read, reads)
        if (gathers_from_memory(rules, read))
            accepted(rules,
                     weft_prefetch(stage->loops[rows], input_name(rules->schedule, read->tensor),
                                   rules->parameters->prefetched_rows));
}

void prefetch_next_panel(planner *rules, const product *shape, const tile_config *config)
{
    const rule_parameters *parameters = rules->parameters;
    double tiles = shape->rows / config->rows;
    if (!rules->target->has_large_caches || !config->has_columns_outermost || config->depth_block ||
        tiles < parameters->least_prefetching_tiles || tiles > parameters->most_prefetching_tiles)
        return;
    int64_t panel = (int64_t)term_count(rules, shape->stage) * config->columns /
                    greater(config->weights_per_byte, 1);
    accepted(rules, weft_prefetch_evenly(
                        shape->stage, input_name(rules->schedule, shape->weights->tensor), panel));
}
