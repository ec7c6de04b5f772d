/* Which stages there are: each takes its cheapest form, cheap producers go into their readers, and
 * post-ops go into what is left. */
#include "schedules/rules/rules.h"

enum {
    /* Merging stops here, so that a long chain costs time in proportion to its length. */
    MOST_NODES = 160,
    MOST_READERS = 64,
};

/* What may be computed again for each element, to save storing and loading it. */
static const double MOST_REPEATED_COST = 6;

static double formula_work(const formula *definition)
{
    const reduction *reducing = definition->reduction;
    double points = 1;
    double taps = 1;
    for (int i = 0; i < definition->rank; i++)
        points *= estimate(simplify(definition->axes[i]->variable->end));
    for (int i = 0; reducing && !reducing->is_scan && i < reducing->axis_count; i++) {
        const variable *range = reducing->axes[i]->variable;
        taps *= estimate(fold(EXPR_SUB, range->end, range->begin));
    }
    pointer_list exprs = {0};
    formula_exprs(definition, &exprs);
    for (int k = 0; reducing && k < reducing->state_count; k++)
        list_append(reducing->condition->context, &exprs, reducing->merged[k]);
    const double store_cost = 3;
    return points * (taps * (1 + (reducing ? 1 : 0)) + operation_cost(&exprs) + store_cost);
}

/* The work of a form, with that of the tensors that only it reads. */
static double form_work(const planner *self, const formula *definition, int depth)
{
    pointer_list reads = {0};
    formula_reads(definition, &reads);
    double work = formula_work(definition);
    FOR_EACH (const weft_expr, read, reads)
        if (depth < 3 && read->tensor->formula && !producer_of(self->schedule, read->tensor))
            work += form_work(self, read->tensor->formula, depth + 1);
    return work;
}

/* Another form has more stages, so it has to save a good part of the work. */
static void choose_form(planner *self, weft_stage *stage)
{
    const weft_tensor *tensor = stage->results[0].tensor;
    bool shares_work = self->target->has_threads || is_device(self->target);
    /* What a ragged formula offers is an order in which its work is even. */
    if (tensor->alternatives.count && stage->places && shares_work && may_be_large(stage))
        accepted(self, weft_choose(stage, ((alternative *)tensor->alternatives.items[0])->name));
    if (!tensor->alternatives.count || !stage->reduces)
        return;
    double least = 0.62 * formula_work(tensor->formula);
    const char *best = NULL;
    FOR_EACH (const alternative, offer, tensor->alternatives) {
        double work = form_work(self, offer->tensor->formula, 0);
        if (work < least) {
            least = work;
            best = offer->name;
        }
    }
    /* Without threads there is no cache to keep the extra stage in, and little memory. */
    if (best && self->target->has_threads)
        accepted(self, weft_choose(stage, best));
}

bool try_inline(planner *self, weft_stage *stage)
{
    if (stage->reduces || stage->places || is_output_or_check(stage) || is_settled(self, stage))
        return false;
    int size = stage_node_count(stage);
    bool is_view = stage->results[0].value->kind == EXPR_READ && stage->inputs.count == 1;
    FOR_EACH (const weft_stage, reader, stage->readers)
        if (size + stage_node_count(reader) > (is_view ? 4 : 1) * MOST_NODES)
            return false;
    return accepted(self, weft_inline(stage));
}

/* How many reads a value picks one of by their indices, as a Concat does; 0 for anything else. */
static int count_parts(const weft_expr *value)
{
    if (value->kind != EXPR_SELECT || value->operands[0]->contents & HAS_READ)
        return value->kind == EXPR_READ;
    int early = count_parts(value->operands[1]);
    int late = count_parts(value->operands[2]);
    return early && late ? early + late : 0;
}

/* A ragged loop cannot start before its range is known, so it should not wait for a gather. */
static bool gathers_for_ragged_stage(const weft_stage *stage)
{
    bool has_ragged_reader = false;
    FOR_EACH (const weft_stage, reader, stage->readers)
        has_ragged_reader |= reader->places != NULL;
    return has_ragged_reader && stage->inputs.count > 1;
}

static bool is_worth_inlining(const weft_stage *stage)
{
    if (gathers_for_ragged_stage(stage))
        return false;
    /* Partitioning gives each part a loop of its own. */
    if (stage->result_count == 1 && count_parts(stage->results[0].value) == 2 &&
        stage->readers.count <= 2)
        return true;
    pointer_list values = {0};
    value_exprs(stage, &values);
    double cost = operation_cost(&values) + reads_in(&values).count - 1;
    if (cost <= 0)
        return true;
    return stage->readers.count <= MOST_READERS &&
           cost * (reuse_of(stage) - 1) <= MOST_REPEATED_COST;
}

static bool takes_unshared_values(const weft_stage *reader, const weft_stage *stage)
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

static bool fuse_next(planner *self, weft_stage *stage)
{
    if (stage->places || stage->readers.count > stage->result_count)
        return false;
    FOR_EACH (weft_stage, reader, stage->readers)
        if (!reader->reduces && !is_settled(self, reader) && takes_unshared_values(reader, stage) &&
            output_count(reader) == output_count(stage) &&
            stage_node_count(stage) + stage_node_count(reader) <= 2 * MOST_NODES &&
            accepted(self, weft_fuse_post_ops(stage, reader)))
            return true;
    return false;
}

static void merge_stage(planner *self, weft_stage *stage)
{
    if (!stage->reduces && !stage->places && is_worth_inlining(stage) && try_inline(self, stage))
        return;
    while (!stage->removed_because && fuse_next(self, stage))
        continue;
}

void merge_stages(planner *self)
{
    /* Where two paths from one stage meet again, the first round leaves it with one reader. */
    for (int round = 0; round < 2; round++) {
        pointer_list stages = list_stages(self);
        FOR_EACH (weft_stage, stage, stages) {
            if (round == 0 && !is_settled(self, stage))
                choose_form(self, stage);
            if (!is_settled(self, stage))
                merge_stage(self, stage);
        }
    }
}
