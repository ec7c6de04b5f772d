/* The cost model. It is rough, and only has to rank choices that differ by a good factor. */
#include "schedules/rules/survey/costs.h"

#include <math.h>

double estimate(const planner *rules, weft_expr *extent)
{
    if (extent->high <= MAX_LANES || is_constant(extent))
        return (double)extent->high;
    if (extent->contents & HAS_READ)
        return rules->parameters->likely_segment;
    int usual = is_device(rules->target) ? rules->parameters->likely_device_size
                                         : rules->parameters->likely_size;
    return (double)greater(likely_value(extent, usual), 1);
}

double likely_bytes(const planner *rules, const weft_tensor *tensor)
{
    return estimate(rules, tensor_element_count(tensor)) * (double)weft_type_size(tensor->type);
}

static double measure_likely(const void *rules, weft_expr *count)
{
    return estimate(rules, count);
}

weft_expr *likely_largest_read(const planner *rules, const pointer_list *reads)
{
    return largest_read(reads, measure_likely, rules);
}

static double count_points(const planner *rules, const weft_stage *stage, int first, int end)
{
    double count = 1;
    for (int i = first; i < end; i++)
        count *= estimate(rules, axis_loop(stage, i)->extent);
    return count;
}

double output_count(const planner *rules, const weft_stage *stage)
{
    return count_points(rules, stage, 0, stage->rank);
}

double term_count(const planner *rules, const weft_stage *stage)
{
    return count_points(rules, stage, stage->rank, stage->axis_count);
}

static int count_reads(const pointer_list *exprs, const weft_stage *source)
{
    pointer_list reads = reads_in(exprs);
    int count = 0;
    FOR_EACH (const weft_expr, read, reads)
        count += producer_of(source->schedule, read->tensor) == source;
    return count;
}

double reuse_of(const planner *rules, const weft_stage *stage)
{
    double elements = output_count(rules, stage);
    double taken = 0;
    FOR_EACH (const weft_stage, reader, stage->readers) {
        pointer_list per_term = {0};
        pointer_list per_output = {0};
        element_exprs(reader, &per_term);
        value_exprs(reader, &per_output);
        range_exprs(reader, &per_output);
        double terms = output_count(rules, reader) * term_count(rules, reader);
        /* Segments lie end to end, so a reduction over them takes each element once. */
        for (int i = reader->rank; i < reader->axis_count; i++)
            if (axis_loop(reader, i)->extent->contents & HAS_READ)
                terms = elements;
        taken += count_reads(&per_term, stage) * terms +
                 count_reads(&per_output, stage) * output_count(rules, reader);
    }
    return taken / (elements > 0 ? elements : 1);
}

bool is_read_in_own_scope(const weft_stage *stage)
{
    FOR_EACH (const weft_stage, reader, stage->readers)
        if (reader->scope != stage->scope)
            return false;
    return true;
}

static double node_cost(const rule_parameters *parameters, const weft_expr *node)
{
    if (node->kind == EXPR_READ || !node->operand_count ||
        !(node->contents & (HAS_READ | HAS_STATE | HAS_AXIS)))
        return 0;
    if (node->operands[0]->type == WEFT_INDEX && node->kind != EXPR_CAST)
        return 0;
    switch (node->kind) {
    case EXPR_AND:
        return node->type == WEFT_BOOL && !(node->contents & HAS_READ) ? 0 : 1;
    case EXPR_EXP:
    case EXPR_LOG:
    case EXPR_TANH:
    case EXPR_ERF:
    case EXPR_ATAN:
        return parameters->transcendental_cost;
    case EXPR_POW:
    case EXPR_SIN:
    case EXPR_COS:
        return parameters->power_cost;
    case EXPR_SQRT:
    case EXPR_DIV:
    case EXPR_REMAINDER:
    case EXPR_FLOOR_DIV:
    case EXPR_FLOOR_MOD:
        return parameters->division_cost;
    default:
        return 1;
    }
}

double operation_cost(const planner *rules, const pointer_list *exprs)
{
    pointer_list nodes = {0};
    collect_nodes(exprs, &nodes);
    double cost = 0;
    FOR_EACH (const weft_expr, node, nodes)
        cost += node_cost(rules->parameters, node);
    return cost;
}

static bool bends_index(const weft_expr *node)
{
    bool is_linear = node->kind != EXPR_FLOOR_DIV && node->kind != EXPR_FLOOR_MOD &&
                     node->kind != EXPR_MIN && node->kind != EXPR_MAX;
    return !is_linear && node->type == WEFT_INDEX && node->contents & HAS_AXIS;
}

int index_nesting(const pointer_list *exprs)
{
    pointer_list nodes = {0};
    pointer_map depths = {0};
    int deepest = 0;
    collect_nodes(exprs, &nodes);
    FOR_EACH (const weft_expr, node, nodes) {
        int depth = 0;
        for (int i = 0; i < node->operand_count; i++) {
            const int *inner = map_get(&depths, node->operands[i]);
            depth = inner ? (int)greater(depth, *inner) : depth;
        }
        depth += bends_index(node);
        if (depth)
            map_put(&depths, node, arena_copy(node->context, &depth, sizeof depth));
        deepest = (int)greater(deepest, depth);
    }
    map_clear(&depths);
    return deepest;
}

bool is_shuffled(const planner *rules, double stride, double lanes)
{
    /* A register is shuffled as a whole, so a wide one allows a stride of all its words. */
    double words = fmin(lanes, (double)rules->target->vector_bytes / sizeof(int32_t));
    return stride <= fmax(rules->parameters->most_shuffled_stride, words);
}

double access_cost(const planner *rules, double stride, double lanes, bool is_store)
{
    const rule_parameters *parameters = rules->parameters;
    if (stride <= 1)
        return 1;
    if (!is_store && is_shuffled(rules, stride, lanes))
        return 1 + stride * parameters->shuffle_cost;
    return parameters->gathered_lane_cost * lanes;
}

double tile_step_cost(const planner *rules, double rows, double vectors, bool is_depthwise)
{
    const rule_parameters *parameters = rules->parameters;
    double products = rows * vectors;
    double data_loads = is_depthwise ? products : rows;
    if (products == 0)
        return 0;
    if (rules->target->is_single_issue)
        return products + vectors + data_loads + 1;
    /* Arithmetic and loads run side by side, so the slower of the two sets the pace. */
    return fmax(fmax(products, parameters->busy_accumulators),
                parameters->weight_load_cost * vectors + data_loads) +
           (vectors + data_loads) * parameters->hidden_load_cost;
}

double formula_work(const planner *rules, const formula *definition)
{
    const reduction *reducing = definition->reduction;
    double outputs = 1;
    double terms = 1;
    for (int i = 0; i < definition->rank; i++)
        outputs *= estimate(rules, simplify(definition->axes[i]->variable->end));
    for (int i = 0; reducing && !reducing->is_scan && i < reducing->axis_count; i++) {
        const variable *range = reducing->axes[i]->variable;
        terms *= estimate(rules, fold(EXPR_SUB, range->end, range->begin));
    }
    pointer_list exprs = {0};
    formula_exprs(definition, &exprs);
    pointer_list merged = {0};
    for (int k = 0; reducing && k < reducing->state_count; k++)
        list_append(rules->context, &merged, reducing->merged[k]);
    double loads = terms;
    double merges = terms * operation_cost(rules, &merged);
    return outputs *
           (loads + merges + operation_cost(rules, &exprs) + rules->parameters->store_cost);
}

double tiled_work(const planner *rules, double outputs, double terms, int lanes)
{
    return outputs * (terms + rules->parameters->accumulator_cost) / lanes;
}

static double ragged_element_work(const planner *rules, const weft_stage *stage)
{
    return likely_bytes(rules, stage->results[0].tensor) /
           rules->parameters->ragged_bytes_per_instruction;
}

double ragged_copy_work(const planner *rules, const weft_stage *stage)
{
    double work = ragged_element_work(rules, stage) +
                  rules->parameters->segment_cost * estimate(rules, axis_loop(stage, 0)->extent);
    return may_be_large(rules, stage) ? fmax(work, rules->parameters->least_parallel_work) : work;
}

bool may_be_large(const planner *rules, const weft_stage *stage)
{
    return !is_constant(tensor_element_count(stage->results[0].tensor)) ||
           ragged_element_work(rules, stage) >= rules->parameters->least_parallel_work;
}

bool may_grow_large(const planner *rules, const weft_stage *stage)
{
    double points = 1;
    bool is_open = false;
    for (int i = 0; i < stage->axis_count; i++) {
        const weft_expr *extent = axis_loop(stage, i)->extent;
        points *= (double)extent->high;
        is_open |= extent->contents & HAS_SIZE;
    }
    return is_open && points >= rules->parameters->least_parallel_points;
}

double power_of_two_below(double value)
{
    return exp2(floor(log2(value)));
}

double power_of_two_above(double value)
{
    return exp2(ceil(log2(fmax(value, 1))));
}
