/* Finding a stage's accesses, and ordering and coalescing its axes by their strides. The strides
 * are those of the offsets that it really reads and writes, after fusion. That is why a transpose
 * before or after an operator changes its loops and costs nothing. */
#include "schedules/rules/survey/survey.h"

#include "schedules/rules/chains.h"

#include <math.h>

static void add_access(const planner *rules, survey *found, weft_expr *read, memory_access access)
{
    const weft_stage *stage = found->stage;
    weft_expr *offset = read_offset(stage->schedule, read);
    access.element = read;
    access.element_bytes = (double)weft_type_size(read->type);
    access.bytes = likely_bytes(rules, read->tensor);
    for (int i = 0; i < stage->axis_count; i++) {
        weft_expr *stride = linear_stride(offset, stage->axes[i], NULL);
        access.strides[i] = stride ? simplify(stride) : NULL;
    }
    found->largest_bytes = fmax(found->largest_bytes, access.bytes);
    if (!access.is_store)
        found->bytes_read = fmax(found->bytes_read, access.bytes);
    list_append(stage->context, &found->accesses,
                arena_copy(stage->context, &access, sizeof access));
}

static void find_accesses_and_costs(const planner *rules, survey *found)
{
    const weft_stage *stage = found->stage;
    pointer_list per_term = {0};
    pointer_list per_output = {0};
    element_exprs(stage, &per_term);
    value_exprs(stage, &per_output);
    pointer_list reads = reads_in(&per_term);
    FOR_EACH (weft_expr, read, reads)
        add_access(rules, found, read, (memory_access){.is_in_reduction = true});
    reads = reads_in(&per_output);
    FOR_EACH (weft_expr, read, reads)
        add_access(rules, found, read, (memory_access){.is_in_reduction = false});
    for (int k = 0; k < stage->result_count; k++) {
        weft_expr *place =
            make_read(stage->results[k].tensor, stage->places ? stage->places : stage->axes,
                      make_bool(stage->context, true));
        add_access(rules, found, place, (memory_access){.is_store = true});
    }
    pointer_list merges = {stage->reduces ? stage->reducing.state_count : 0,
                           (void **)stage->reducing.merged};
    found->merge_cost = operation_cost(rules, &merges);
    found->term_cost = operation_cost(rules, &per_term) + found->merge_cost;
    found->value_cost = operation_cost(rules, &per_output);
}

/* An axis that a condition or a range uses is not coalesced, since it would turn into a quotient
 * there. One that a range uses is not vectorized either, since its lanes' ranges would differ. */
static void find_constraints(survey *found)
{
    const weft_stage *stage = found->stage;
    /* Points of an update that may meet run one after the other. */
    found->limits.scalar |= stage->ordered;
    found->limits.uncoalesced |= stage->ordered;
    pointer_list exprs = stage_exprs(stage);
    pointer_list nodes = {0};
    collect_nodes(&exprs, &nodes);
    FOR_EACH (weft_expr, node, nodes) {
        bool compares =
            is_comparison(node->kind) || node->kind == EXPR_MIN || node->kind == EXPR_MAX;
        if (compares && node->operands[0]->type == WEFT_INDEX)
            found->bordered_axes |= axes_used(stage, node);
        if (node->kind == EXPR_FLOOR_DIV && node->type == WEFT_INDEX &&
            node->operands[1]->contents & HAS_SIZE && node->contents & HAS_AXIS &&
            !is_device(stage->schedule->target))
            list_append(stage->context, &found->slow_quotients, node);
    }
    found->limits.uncoalesced |= found->bordered_axes;
    for (int i = 0; i < stage->axis_count; i++) {
        weft_expr *extent = axis_loop(stage, i)->extent;
        uint32_t used = axes_used(stage, stage->begins[i]) | axes_used(stage, extent);
        bool has_varying_range = used || extent->contents & HAS_READ;
        found->limits.scalar |= used;
        found->limits.uncoalesced |= used | (uint32_t)has_varying_range << i;
    }
}

double stride_of(const planner *rules, const memory_access *access, int axis)
{
    weft_expr *stride = access->strides[axis];
    if (!stride)
        return INFINITY;
    if (is_constant(stride))
        return fabs((double)stride->integer);
    return fmax(estimate(rules, stride), rules->parameters->least_open_stride);
}

static double shortest_stride(const planner *rules, const survey *found, int axis)
{
    double load_handicap = rules->parameters->load_handicap;
    double among_large = INFINITY;
    double among_all = INFINITY;
    FOR_EACH (const memory_access, access, found->accesses) {
        double bytes = stride_of(rules, access, axis) * access->element_bytes;
        if (bytes == 0)
            continue;
        if (access->bytes * rules->parameters->minor_access_ratio >= found->largest_bytes)
            among_large = fmin(among_large, bytes + (access->is_store ? 0 : load_handicap));
        among_all = fmin(among_all, bytes);
    }
    return isinf(among_large) ? among_all : among_large;
}

/* The largest access that moves along both axes, and is linear in both; or NULL. */
static const memory_access *largest_along(const planner *rules, const survey *found, int first,
                                          int second)
{
    const memory_access *largest = NULL;
    FOR_EACH (const memory_access, access, found->accesses) {
        double one = stride_of(rules, access, first);
        double other = stride_of(rules, access, second);
        if (one > 0 && other > 0 && isfinite(one + other) &&
            (!largest || access->bytes > largest->bytes))
            largest = access;
    }
    return largest;
}

/* Whether the loop of `left` belongs outside that of `right`. Each is still a single axis. */
static bool goes_outside(const planner *rules, const survey *found, const dimension *left,
                         const dimension *right)
{
    if (left->reduces != right->reduces)
        return right->reduces;
    if (found->stage->places) /* the loops of a ragged stage or an update keep their order */
        return false;
    int first = left->axes[0];
    int second = right->axes[0];
    /* A reduction reads far more than it writes, so its outputs follow its largest access. */
    const memory_access *largest =
        !left->reduces && found->stage->reduces ? largest_along(rules, found, first, second) : NULL;
    if (largest)
        return stride_of(rules, largest, first) > stride_of(rules, largest, second);
    return isfinite(left->stride) && left->stride > right->stride;
}

static void insert_axis(const planner *rules, survey *found, int axis, double extent)
{
    const weft_loop *loop = axis_loop(found->stage, axis);
    dimension added = {.count = 1,
                       .axes = {axis},
                       .mask = 1U << axis,
                       .reduces = loop->reduces,
                       .is_constant = is_constant(loop->extent),
                       .extent = extent,
                       .stride = shortest_stride(rules, found, axis)};
    *(loop->reduces ? &found->terms : &found->outputs) *= extent;
    int at = found->dimension_count++;
    for (; at > 0 && goes_outside(rules, found, &added, &found->dimensions[at - 1]); at--)
        found->dimensions[at] = found->dimensions[at - 1];
    found->dimensions[at] = added;
}

static void order_axes(const planner *rules, survey *found)
{
    const weft_stage *stage = found->stage;
    const double *region = found->limits.extents;
    for (int i = 0; i < stage->axis_count; i++) {
        weft_expr *whole = axis_loop(stage, i)->extent;
        double extent = estimate(rules, whole);
        bool is_part = region && i < stage->rank && region[i] < extent;
        found->limits.uncoalesced |= (uint32_t)is_part << i;
        if (is_part ? region[i] > 1 : whole->high > 1)
            insert_axis(rules, found, i, is_part ? region[i] : extent);
    }
}

bool lie_end_to_end(const survey *found, const dimension *outer, const dimension *inner)
{
    int last = outer->axes[outer->count - 1];
    int next = inner->axes[0];
    weft_expr *extent = axis_loop(found->stage, next)->extent;
    FOR_EACH (const memory_access, access, found->accesses)
        if (!access->strides[last] || !access->strides[next] ||
            access->strides[last] != fold(EXPR_MUL, access->strides[next], extent))
            return false;
    return true;
}

static bool can_coalesce(const survey *found, const dimension *outer, const dimension *inner)
{
    return outer->reduces == inner->reduces &&
           !((outer->mask | inner->mask) & found->limits.uncoalesced) &&
           lie_end_to_end(found, outer, inner);
}

static void coalesce_axes(survey *found)
{
    int kept = 0;
    for (int i = 0; i < found->dimension_count; i++) {
        const dimension *next = &found->dimensions[i];
        dimension *last = kept ? &found->dimensions[kept - 1] : NULL;
        if (!last || !can_coalesce(found, last, next)) {
            found->first_reducing += !next->reduces;
            found->dimensions[kept++] = *next;
            continue;
        }
        last->axes[last->count++] = next->axes[0];
        last->mask |= next->mask;
        last->is_constant &= next->is_constant;
        last->extent *= next->extent;
        last->stride = next->stride;
    }
    found->dimension_count = kept;
}

bool has_constant_terms(const survey *found)
{
    for (int i = found->first_reducing; i < found->dimension_count; i++)
        if (!found->dimensions[i].is_constant)
            return false;
    return true;
}

survey survey_stage(const planner *rules, const weft_stage *stage, constraints given)
{
    survey found = {.stage = stage, .limits = given, .outputs = 1, .terms = 1};
    if (!given.extents)
        found.limits.extents = strip_extents(rules, stage);
    find_accesses_and_costs(rules, &found);
    find_constraints(&found);
    order_axes(rules, &found);
    coalesce_axes(&found);
    choose_vectors(rules, &found);
    return found;
}
