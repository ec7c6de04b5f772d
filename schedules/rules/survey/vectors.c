/* Choosing a stage's vectors: the dimension along which its work is least, and their width. */
#include "schedules/rules/survey/survey.h"

#include <math.h>

/* Sizes of a stage's elements, in bytes. */
typedef struct element_sizes {
    double narrowest;
    double widest;
} element_sizes;

static int innermost_axis(const dimension *axes)
{
    return axes->axes[axes->count - 1];
}

static element_sizes sizes_along(const planner *rules, const survey *found, int axis)
{
    element_sizes sizes = {sizeof(int64_t), 1};
    FOR_EACH (const memory_access, access, found->accesses) {
        bool is_minor = access->is_store &&
                        access->bytes * rules->parameters->minor_store_ratio < found->largest_bytes;
        if (is_minor || stride_of(rules, access, axis) == 0)
            continue;
        sizes.narrowest = fmin(sizes.narrowest, access->element_bytes);
        sizes.widest = fmax(sizes.widest, access->element_bytes);
    }
    pointer_list exprs = stage_exprs(found->stage);
    pointer_list nodes = {0};
    collect_nodes(&exprs, &nodes);
    FOR_EACH (const weft_expr, node, nodes)
        if (node->type != WEFT_INDEX && node->contents & HAS_READ && node->kind != EXPR_READ)
            sizes.widest = fmax(sizes.widest, (double)weft_type_size(node->type));
    sizes.narrowest =
        fmax(fmin(sizes.narrowest, sizes.widest), sizes.widest / rules->parameters->most_widening);
    return sizes;
}

/* The instructions for each point. A partial vector takes a whole one. A gather costs as much with
 * most lanes off, as they are if a run-time extent turns out short. */
static double share_of(const planner *rules, const survey *found, const dimension *vector,
                       double lanes)
{
    if (!vector || vector->extent <= 0)
        return 1;
    double share = ceil(vector->extent / lanes) / vector->extent;
    if (vector->is_constant || is_device(rules->target))
        return share;
    FOR_EACH (const memory_access, access, found->accesses) {
        double stride = stride_of(rules, access, innermost_axis(vector));
        if (isfinite(stride) && stride > rules->parameters->most_shuffled_stride)
            return share * rules->parameters->open_gather_penalty;
    }
    return share;
}

/* Processors divide indices by a run-time number one lane at a time. */
static double dividing_cost(const planner *rules, const survey *found, const dimension *vector,
                            double lanes)
{
    double cost = 0;
    FOR_EACH (weft_expr, quotient, found->slow_quotients)
        if (vector && axes_used(found->stage, quotient) & vector->mask)
            cost += rules->parameters->division_cost * (lanes - 1);
    return cost;
}

/* The work of the stage with `vector` vectorized, or in scalars if that is NULL. */
static double work_with(const planner *rules, const survey *found, const dimension *vector,
                        double lanes)
{
    double used_lanes = vector ? fmin(lanes, vector->extent) : 1;
    bool is_scan = found->stage->reducing.is_scan;
    double per_term = found->stage->reduces ? found->term_cost : 0;
    double per_output = found->value_cost;
    FOR_EACH (const memory_access, access, found->accesses) {
        bool is_vector = vector && (access->is_in_reduction || !vector->reduces || is_scan);
        double stride = is_vector ? stride_of(rules, access, innermost_axis(vector)) : 0;
        *(access->is_in_reduction ? &per_term : &per_output) +=
            access_cost(rules, stride, used_lanes, access->is_store);
    }
    *(found->stage->reduces ? &per_term : &per_output) +=
        dividing_cost(rules, found, vector, used_lanes) +
        rules->parameters->division_cost * found->slow_quotients.count;
    double share = share_of(rules, found, vector, lanes);
    if (vector && vector->reduces && is_scan) {
        /* Each round is a shuffle and a merge, and so is passing on the carry. */
        double rounds = (log2(used_lanes) + 1) * (1 + found->merge_cost);
        return found->outputs * found->terms * share * (per_term + rounds + per_output);
    }
    if (vector && vector->reduces) {
        double merging_lanes = log2(used_lanes) * (1 + found->merge_cost);
        return found->outputs * (found->terms * share * per_term + merging_lanes + 1 + per_output);
    }
    double stores = is_scan ? found->terms : 1;
    return found->outputs * share * (found->terms * per_term + stores * per_output);
}

static bool can_vectorize(const planner *rules, const survey *found, const dimension *axes)
{
    const weft_stage *stage = found->stage;
    if (is_ragged_stage(stage))
        return axes == last_dimension(found);
    /* Without shuffles, the rounds of a scan would only be extra passes over its elements. */
    if (axes->reduces)
        return !stage->reducing.is_scan || !rules->target->keeps_vector_loops;
    return !(axes->mask & found->limits.scalar);
}

int busy_registers(const planner *rules, const survey *found)
{
    const weft_stage *stage = found->stage;
    if (!stage->reduces || !rules->target->is_out_of_order)
        return found->vector.registers;
    int64_t bytes = 0;
    for (int k = 0; k < stage->reducing.state_count; k++)
        bytes = greater(bytes, (int64_t)weft_type_size(stage->reducing.element[k]->type));
    return (int)greater(bytes * found->vector.lanes / rules->target->vector_bytes, 1);
}

/* How many vectors to work on side by side, where one would leave the core waiting for its last
 * result. That happens in a reduction, and in a long formula. */
static int most_interleaving(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    const weft_stage *stage = found->stage;
    /* With no more operations than accesses it is a wide tree, as a concatenation is. */
    bool is_chain = found->value_cost > fmax(parameters->long_formula_cost, found->accesses.count);
    bool waits = stage->reduces || (is_chain && rules->target->is_out_of_order);
    if (!waits || is_device(rules->target))
        return 1;
    int registers = (int)(rules->target->vector_registers * parameters->accumulator_register_share);
    int states = stage->reduces ? stage->reducing.state_count : 1;
    int most = parameters->most_interleaving;
    if (found->term_cost > parameters->long_formula_cost)
        most = rules->target->vector_registers / parameters->long_formula_registers;
    return (int)lesser(registers / states, most) / busy_registers(rules, found);
}

static int choose_width(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    const dimension *axes = vector_dimension(found);
    int lanes = found->vector.lanes;
    int width = lanes;
    while (width > 2 && axes->extent * 2 <= width && axes->is_constant)
        width /= 2;
    if (axes->stride * lanes > parameters->most_dense_span * rules->target->vector_bytes)
        return width;
    /* More registers would add a round to a scan, whose vectors already wait only for a carry. */
    if (axes->reduces && found->stage->reducing.is_scan)
        return width;
    /* A row of run-time length needs narrow vectors to have an interior between its borders. */
    if (!axes->is_constant && axes->mask & found->bordered_axes)
        return width;
    double room = axes->extent;
    if (axes->reduces)
        room = fmin(room, found->terms / parameters->least_terms_per_lane);
    int most = most_interleaving(rules, found);
    for (int count = 2; count <= most && width < MAX_LANES && width * 2 <= room; count *= 2)
        width *= 2;
    return width;
}

/* Whether words can stand in for vectors: the stage only moves and compares bytes, of neighbouring
 * outputs that lie side by side. */
static bool suits_packed_bytes(const planner *rules, const survey *found, const dimension *axes)
{
    FOR_EACH (const memory_access, access, found->accesses)
        if (access->element_bytes > 1 || stride_of(rules, access, innermost_axis(axes)) != 1)
            return false;
    const weft_stage *stage = found->stage;
    pointer_list exprs = stage_exprs(stage);
    pointer_list nodes = {0};
    for (int k = 0; stage->reduces && k < stage->reducing.state_count; k++)
        list_append(stage->context, &exprs, stage->reducing.merged[k]);
    collect_nodes(&exprs, &nodes);
    FOR_EACH (weft_expr, node, nodes) {
        bool is_choice =
            node->kind == EXPR_SELECT || node->kind == EXPR_MIN || node->kind == EXPR_MAX;
        bool steers = node->type == WEFT_BOOL && !(node->contents & HAS_READ) &&
                      !(axes_used(stage, node) & axes->mask);
        if (node->type != WEFT_INDEX && node->operand_count && node->kind != EXPR_READ && !steers &&
            !(is_choice && weft_type_size(node->type) == 1))
            return false;
    }
    return !axes->reduces && axes->is_constant && !stage->places;
}

/* Takes vectors along that dimension, if it can have any and their work is less than `most_work`.
 */
static void try_dimension(const planner *rules, survey *found, int position, double most_work)
{
    const dimension *axes = &found->dimensions[position];
    element_sizes sizes = sizes_along(rules, found, innermost_axis(axes));
    /* A processor shuffles the states of a scan cheaply only within one register. */
    if (axes->reduces && found->stage->reducing.is_scan && !is_device(rules->target))
        sizes.narrowest = sizes.widest;
    double lanes = rules->target->vector_bytes / sizes.narrowest;
    if (rules->target->packed_bytes && suits_packed_bytes(rules, found, axes))
        lanes = rules->target->packed_bytes;
    if (lanes < 2 || !can_vectorize(rules, found, axes))
        return;
    double work = work_with(rules, found, axes, lanes);
    if (work >= most_work)
        return;
    found->work = work;
    found->vector = (vector_config){position, (int)lanes, (int)(sizes.widest / sizes.narrowest), 1};
}

void choose_vectors(const planner *rules, survey *found)
{
    vector_config *vector = &found->vector;
    *vector = (vector_config){.dimension = -1, .lanes = 1, .registers = 1, .width = 1};
    found->work = work_with(rules, found, NULL, 1);
    int last = found->dimension_count - 1;
    for (int i = last; i >= 0; i--)
        try_dimension(rules, found, i, found->work);
    int position = (int)decide(rules, found->stage,
                               (rule_choice){TOPIC_VECTOR_DIMENSION, vector->dimension, 0, last});
    if (position != vector->dimension)
        try_dimension(rules, found, position, rules->parameters->most_advised_work * found->work);
    if (vector->dimension < 0)
        return;
    int most = is_device(rules->target) ? MAX_DEVICE_LANES : MAX_LANES;
    vector->width = (int)decide(rules, found->stage,
                                (rule_choice){TOPIC_VECTOR_WIDTH, choose_width(rules, found),
                                              greater(vector->lanes / 2, 2), most});
}
