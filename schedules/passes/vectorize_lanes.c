/* What is known of each lane at compile time: where it points, and whether it is on. */
#include "ir/expr/linear.h"
#include "schedules/passes/vectorize.h"

weft_expr *at_lane(const vector_loop *loop, weft_expr *expr, int lane)
{
    return simplify(substitute(expr, loop->lane, make_index(loop->context, lane)));
}

/* The value in each lane of an index that uses only the lane; otherwise NULL. */
static const int64_t *lane_values(const vector_loop *loop, weft_expr *index)
{
    int64_t *values = map_get(loop->lane_values, index);
    if (values)
        return values;
    pointer_list variables = {0};
    collect(index, EXPR_VARIABLE, &variables);
    if (variables.count > 1 || index->contents & HAS_READ)
        return NULL;
    values = ARENA_NEW(loop->context, int64_t, loop->lanes);
    for (int k = 0; k < loop->lanes; k++) {
        weft_expr *value = at_lane(loop, index, k);
        if (!is_constant(value))
            return NULL;
        values[k] = value->integer;
    }
    map_put(loop->lane_values, index, values);
    return values;
}

bool find_lane_pattern(const vector_loop *loop, weft_expr *index, lane_pattern *pattern)
{
    linear sum = linear_of(index);
    linear base = {.context = loop->context};
    if (sum.overflowed)
        return false;
    int64_t *offsets = ARENA_NEW(loop->context, int64_t, loop->lanes);
    for (int i = 0; i < sum.count; i++) {
        term each = sum.terms[i];
        if (!depends_on(each.product, loop->lane)) {
            linear_add(&base, each.product, each.coefficient);
            continue;
        }
        const int64_t *values = lane_values(loop, each.product);
        if (!values)
            return false;
        for (int k = 0; k < loop->lanes; k++)
            offsets[k] = saturating_add(offsets[k], saturating_mul(values[k], each.coefficient));
    }
    for (int k = 0; k < loop->lanes; k++) {
        offsets[k] = saturating_add(offsets[k], sum.constant);
        if (offsets[k] < -WEFT_MAX_ELEMENTS || offsets[k] > WEFT_MAX_ELEMENTS)
            return false;
    }
    *pattern = (lane_pattern){linear_expr(&base), offsets};
    return pattern->base != NULL;
}

static lane_state state_of(bool is_on, bool may_be_on)
{
    if (is_on)
        return LANE_ON;
    return may_be_on ? LANE_UNKNOWN : LANE_OFF;
}

static void narrow_by_margin(const vector_loop *loop, lane_pattern margin, lane_state *states)
{
    int64_t widest = INT64_MIN;
    for (int k = 0; k < loop->lanes; k++)
        widest = greater(widest, margin.offsets[k]);
    /* The first lane of a tail is on even when the size is not known, which bounds do not show. */
    int64_t low = margin.base->low;
    if (low < -widest && is_at_most(make_index(loop->context, -widest), margin.base))
        low = -widest;
    for (int k = 0; k < loop->lanes; k++) {
        int64_t needed = -margin.offsets[k];
        states[k] = lesser(states[k], state_of(low >= needed, margin.base->high >= needed));
    }
}

static void narrow_by(const vector_loop *loop, weft_expr *condition, lane_state *states)
{
    weft_expr *margin = inequality_margin(condition);
    lane_pattern pattern;
    if (margin && find_lane_pattern(loop, margin, &pattern)) {
        narrow_by_margin(loop, pattern, states);
        return;
    }
    for (int k = 0; k < loop->lanes; k++) {
        weft_expr *known = condition->contents & HAS_READ ? condition : at_lane(loop, condition, k);
        states[k] = lesser(states[k], state_of(known->low, known->high));
    }
}

lane_state *narrow_states(const vector_loop *loop, const lane_state *states,
                          const pointer_list *conditions)
{
    lane_state *narrowed = ARENA_NEW(loop->context, lane_state, loop->lanes);
    for (int k = 0; k < loop->lanes; k++)
        narrowed[k] = states ? states[k] : LANE_ON;
    FOR_EACH (weft_expr, condition, *conditions)
        narrow_by(loop, condition, narrowed);
    return narrowed;
}

int count_lanes(const vector_loop *loop, const lane_state *states, lane_state wanted)
{
    int count = 0;
    for (int k = 0; k < loop->lanes; k++)
        count += states[k] == wanted;
    return count;
}
