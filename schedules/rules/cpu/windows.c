/* Sliding windows on a processor with vectors. One output at a time, a window would load and merge
 * again what its neighbours have, and a narrow image would leave many lanes idle. */
#include "schedules/rules/cpu/cpu.h"

#include <math.h>

/* The one read of the reduction's terms, or NULL if there are several. */
static const memory_access *only_term_read(const survey *found)
{
    const memory_access *only = NULL;
    FOR_EACH (const memory_access, access, found->accesses) {
        if (access->is_in_reduction && only)
            return NULL;
        only = access->is_in_reduction ? access : only;
    }
    return only;
}

static double unroll_limit(const planner *rules)
{
    return rules->target->code_budget / rules->parameters->jammed_unroll_divisor;
}

/* Whether so many vectors of outputs can have their whole window unrolled. */
static bool can_unroll(const planner *rules, const survey *found, double vectors)
{
    return vectors * found->vector.registers * found->terms * (found->term_cost + 1) <=
           unroll_limit(rules);
}

static double lane_use(double elements, int lanes)
{
    return elements / (ceil(elements / lanes) * lanes);
}

/* Rows that lie end to end can share vectors. Taken a few at a time, each lane has a known place in
 * its row, so the masks for the padding are constants. */
static void join_rows(const planner *rules, const survey *found, cpu_config *config)
{
    const rule_parameters *parameters = rules->parameters;
    int position = found->vector.dimension;
    if (position < 1 || position != found->first_reducing - 1)
        return;
    const dimension *rows = &found->dimensions[position - 1];
    const dimension *row = &found->dimensions[position];
    if (!rows->is_constant || !row->is_constant || !lie_end_to_end(found, rows, row) ||
        rows->extent * rows->stride > parameters->group_cache_bytes)
        return;
    int lanes = found->vector.lanes;
    double best = lane_use(row->extent, lanes) * parameters->least_joining_gain;
    for (int count = 2; count <= rows->extent; count++) {
        double vectors = ceil(count * row->extent / lanes);
        double use = lane_use(count * row->extent, lanes);
        if (vectors * found->vector.registers > parameters->most_joined_registers ||
            !can_unroll(rules, found, vectors))
            break;
        if (use <= best)
            continue;
        best = use;
        config->joined_rows = count;
        config->vector.width = lanes;
        config->unroll.limit = unroll_limit(rules);
    }
}

/* How many outputs along a dimension to jam, for the terms that their windows share; or 0. */
static int count_overlapping(const planner *rules, const survey *found, const memory_access *read,
                             const dimension *outputs)
{
    const rule_parameters *parameters = rules->parameters;
    const dimension *taps = &found->dimensions[found->first_reducing];
    weft_expr *stride = read->strides[outputs->axes[0]];
    if (outputs->count > 1 || !outputs->is_constant)
        return 0;
    /* Adaptive windows start at quotients, which are constants only if a whole row is jammed. */
    if (!stride)
        return outputs->extent <= parameters->most_adaptive_outputs ? (int)outputs->extent : 0;
    bool is_one_step = taps->count == 1 && stride == read->strides[taps->axes[0]];
    return is_one_step && outputs->extent >= parameters->jammed_outputs ? parameters->jammed_outputs
                                                                        : 0;
}

/* The windows of an adaptive row lie far apart, and memory delivers pairs of cache lines faster
 * than single ones. So each window takes two registers, if there are enough. */
static int adaptive_width(const planner *rules, const survey *found, int count)
{
    bool takes_pairs = found->vector.registers == 1 &&
                       2 * count < rules->target->vector_registers &&
                       can_unroll(rules, found, 2 * count);
    return takes_pairs ? 2 * found->vector.lanes : found->vector.lanes;
}

/* Jammed windows that overlap make the same loads. With a subtotal for each row of a window, they
 * also compute the same subtotals. The back end keeps one of each. This takes the innermost
 * dimension that has such windows. */
static void share_window_rows(const planner *rules, const survey *found, const memory_access *read,
                              cpu_config *config)
{
    for (int i = found->first_reducing - 1; i >= 0; i--) {
        int count = count_overlapping(rules, found, read, &found->dimensions[i]);
        if (!count || i == found->vector.dimension || !can_unroll(rules, found, count))
            continue;
        bool is_adaptive = !read->strides[found->dimensions[i].axes[0]];
        int width = is_adaptive ? adaptive_width(rules, found, count) : found->vector.lanes;
        config->jammed_dimension = i;
        config->jammed_outputs = count;
        config->has_row_subtotals = !is_adaptive;
        config->unroll.limit = unroll_limit(rules);
        config->vector.width = (int)lesser(found->vector.width, width);
        return;
    }
}

/* The windows of an adaptive pool start and end at quotients. Once a whole row of outputs is
 * jammed, those are constants, and each row of the input is read from one end to the other. */
static void jam_adaptive_row(const planner *rules, const survey *found, cpu_config *config)
{
    const weft_stage *stage = found->stage;
    const dimension *outputs = &found->dimensions[found->first_reducing - 1];
    int last = found->dimension_count - 1;
    if (found->vector.dimension != last || !outputs->is_constant ||
        outputs->extent > rules->parameters->most_adaptive_outputs)
        return;
    /* The last loop's range has to depend on those outputs alone, and no other range on them. */
    for (int i = found->first_reducing; i <= last; i++) {
        weft_expr *extent = axis_loop(stage, found->dimensions[i].axes[0])->extent;
        uint32_t used = axes_used(stage, extent);
        if (i < last ? used & outputs->mask : used != outputs->mask || extent->contents & ~HAS_AXIS)
            return;
    }
    config->jammed_outputs = (int)outputs->extent;
    config->jams_outside_last_loop = true;
}

void choose_window_loops(const planner *rules, const survey *found, bool is_in_group,
                         cpu_config *config)
{
    const memory_access *read = only_term_read(found);
    if (!read || !rules->target->has_large_caches || !found->first_reducing ||
        !has_reducing_dimension(found) || found->stage->reducing.is_scan || config->tile_vectors)
        return;
    bool has_fixed_window = vectorizes_outputs(found) && has_constant_terms(found);
    bool has_rows = found->dimension_count - found->first_reducing > 1;
    if (has_fixed_window && has_rows && !is_in_group)
        share_window_rows(rules, found, read, config);
    if (has_fixed_window && !config->jammed_outputs)
        join_rows(rules, found, config);
    if (vectorizes_reduction(found) && !is_in_group)
        jam_adaptive_row(rules, found, config);
}
