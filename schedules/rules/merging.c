/* Which stages there are. Each takes its cheapest form, cheap producers are inlined into their
 * readers, and post-ops are fused into the stages that are left. */
#include "schedules/rules/device/device.h"

/* The work of a form, with that of the tensors that only it reads. */
static double form_work(const planner *rules, const formula *definition, int depth)
{
    pointer_list reads = {0};
    formula_reads(definition, &reads);
    double work = formula_work(rules, definition);
    FOR_EACH (const weft_expr, read, reads)
        if (depth < rules->parameters->form_depth && read->tensor->formula &&
            !producer_of(rules->schedule, read->tensor))
            work += form_work(rules, read->tensor->formula, depth + 1);
    return work;
}

/* The form to take in place of the stage's own, or NULL. */
static const alternative *choose_form(const planner *rules, const weft_stage *stage)
{
    const weft_tensor *tensor = stage->results[0].tensor;
    if (!tensor->alternatives.count || is_integer_product(stage))
        return NULL;
    /* A ragged copy offers a form that shares its work out evenly. */
    bool shares_work = rules->target->has_threads || (is_device(rules->target) && stage->places &&
                                                      !has_short_segments(rules, stage));
    if (stage->places && shares_work && may_be_large(rules, stage))
        return tensor->alternatives.items[0];
    /* A reduction's other forms have more stages, which pay only if they stay in a cache. */
    if (!stage->reduces || !rules->target->has_large_caches)
        return NULL;
    double least = rules->parameters->most_form_work * formula_work(rules, tensor->formula);
    const alternative *best = NULL;
    FOR_EACH (const alternative, offer, tensor->alternatives) {
        double work = form_work(rules, offer->tensor->formula, 0);
        if (work < least) {
            least = work;
            best = offer;
        }
    }
    return best;
}

/* Whether one stage made of the two would still have a formula of a sensible size. */
static bool is_small_enough(const planner *rules, const weft_stage *stage, const weft_stage *reader,
                            int most_nodes)
{
    const rule_parameters *parameters = rules->parameters;
    pointer_list first = stage_exprs(stage);
    pointer_list second = stage_exprs(reader);
    double costs[] = {operation_cost(rules, &first), operation_cost(rules, &second)};
    return stage_node_count(stage) + stage_node_count(reader) <= most_nodes &&
           (costs[0] == 0 || costs[1] == 0 ||
            costs[0] + costs[1] <= parameters->most_merged_cost) &&
           index_nesting(&first) + index_nesting(&second) <= parameters->most_index_nesting;
}

static void take_form(const planner *rules, weft_stage *stage)
{
    const pointer_list *offers = &stage->results[0].tensor->alternatives;
    int usual = list_find(offers, choose_form(rules, stage));
    int64_t taken = decide(rules, stage, (rule_choice){TOPIC_FORM, usual, -1, offers->count - 1});
    if (taken >= 0)
        accepted(rules, weft_choose(stage, ((const alternative *)offers->items[taken])->name));
}

bool try_inline(planner *rules, weft_stage *stage)
{
    if (stage->reduces || stage->places || is_kept_in_memory(stage) || is_scheduled(rules, stage))
        return false;
    bool is_view = stage->results[0].value->kind == EXPR_READ && stage->inputs.count == 1;
    int most = is_view ? rules->parameters->most_inlined_view_nodes
                       : rules->parameters->most_inlined_nodes;
    FOR_EACH (const weft_stage, reader, stage->readers)
        if (!is_small_enough(rules, stage, reader, most))
            return false;
    return accepted(rules, weft_inline(stage));
}

/* The number of parts of a concatenation, which picks one of several reads by its indices alone.
 * It is 0 for any other value, and where a quotient interleaves the parts, as a shuffle does. */
static int count_parts(weft_expr *value)
{
    if (value->kind != EXPR_SELECT || value->operands[0]->contents & HAS_READ ||
        index_nesting(&(pointer_list){1, (void **)value->operands}))
        return value->kind == EXPR_READ;
    int early = count_parts(value->operands[1]);
    int late = count_parts(value->operands[2]);
    return early && late ? early + late : 0;
}

bool gathers_for_ragged_stage(const weft_stage *stage)
{
    bool has_ragged_reader = false;
    FOR_EACH (const weft_stage, reader, stage->readers)
        has_ragged_reader |= is_ragged_stage(reader);
    return has_ragged_reader && stage->inputs.count > 1;
}

/* Queries and keys are often views of one tensor. If both were inlined, a packed copy of the one
 * would be a copy of the other too. */
static bool keeps_factors_apart(const planner *rules, const weft_stage *stage)
{
    if (!rules->target->has_large_caches || stage->inputs.count != 1 || stage->readers.count != 1)
        return false;
    const weft_stage *reader = stage->readers.items[0];
    return reader->reduces && reader->reducing.element[0]->kind == EXPR_MUL &&
           list_find(&reader->inputs, stage->inputs.items[0]) >= 0 &&
           reuse_of(rules, stage) >= rules->parameters->least_rows_for_panels;
}

static bool is_worth_inlining(const planner *rules, const weft_stage *stage)
{
    const rule_parameters *parameters = rules->parameters;
    if (gathers_for_ragged_stage(stage) || is_operand(rules, stage) ||
        keeps_factors_apart(rules, stage))
        return false;
    /* Weights stay narrow in memory, and are widened in registers. */
    if (stage->results[0].tensor->widens_constant)
        return true;
    /* A concatenation of two costs nothing, since partitioning gives each part its own loop. */
    if (stage->result_count == 1 && count_parts(stage->results[0].value) == 2 &&
        stage->readers.count <= parameters->most_concatenation_readers)
        return true;
    pointer_list values = {0};
    value_exprs(stage, &values);
    /* Its readers would make one load of the stage anyway. */
    double cost = operation_cost(rules, &values) + reads_in(&values).count - 1;
    if (cost <= 0)
        return true;
    return is_read_in_own_scope(stage) &&
           stage->readers.count <= parameters->most_inlined_readers &&
           cost * (reuse_of(rules, stage) - 1) <= parameters->most_repeated_cost;
}

/* Whether nothing else needs those of the stage's results that `reader` reads. */
static bool is_only_reader(const weft_stage *reader, const weft_stage *stage)
{
    for (int k = 0; k < stage->result_count; k++) {
        const result *value = &stage->results[k];
        if (list_find(&reader->inputs, value->tensor) < 0)
            continue;
        if (value->output >= 0)
            return false;
        FOR_EACH (const weft_stage, other, stage->readers)
            if (other != reader && list_find(&other->inputs, value->tensor) >= 0)
                return false;
    }
    return true;
}

static bool is_post_op(const planner *rules, const weft_stage *reader, const weft_stage *stage)
{
    return !reader->reduces && !is_scheduled(rules, reader) && is_only_reader(reader, stage) &&
           output_count(rules, reader) == output_count(rules, stage) &&
           is_small_enough(rules, stage, reader, rules->parameters->most_post_op_nodes);
}

static bool fuse_one_post_op(planner *rules, weft_stage *stage)
{
    if (stage->places || stage->readers.count > stage->result_count)
        return false;
    FOR_EACH (weft_stage, reader, stage->readers)
        if (is_post_op(rules, reader, stage) &&
            decide_whether(rules, reader, TOPIC_POST_OP, true) &&
            accepted(rules, weft_fuse_post_ops(stage, reader)))
            return true;
    return false;
}

static void merge_stage(planner *rules, weft_stage *stage)
{
    if (!stage->reduces && !stage->places && !is_kept_in_memory(stage) &&
        decide_whether(rules, stage, TOPIC_INLINE, is_worth_inlining(rules, stage)) &&
        try_inline(rules, stage))
        return;
    while (!stage->removed_because && fuse_one_post_op(rules, stage))
        continue;
}

void merge_stages(planner *rules)
{
    for (int round = 0; round < rules->parameters->merging_rounds; round++) {
        pointer_list stages = list_stages(rules);
        FOR_EACH (weft_stage, stage, stages) {
            if (is_scheduled(rules, stage))
                continue;
            if (round == 0)
                take_form(rules, stage);
            merge_stage(rules, stage);
        }
    }
}
