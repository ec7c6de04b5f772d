/* What an integer product costs with each of the target's dot-product instructions, and without. */
#include "schedules/rules/survey/product.h"

#include <math.h>

/* Whether the data has the axis in one index with an output axis, as a window's taps are. Those
 * need not lie side by side. An index that is only offset by a quotient, as in a group, still can.
 */
static bool is_window_axis(weft_expr *data, weft_expr *axis)
{
    pointer_list reads = reads_in(&(pointer_list){1, (void *[]){data}});
    FOR_EACH (weft_expr, read, reads) {
        for (int i = 0; i < read->tensor->rank; i++) {
            weft_expr *index = simplify(read->operands[i]);
            pointer_list variables = {0};
            collect(index, EXPR_VARIABLE, &variables);
            FOR_EACH (weft_expr, other, variables)
                if (other->variable->role == VARIABLE_AXIS && depends_on(index, axis) &&
                    linear_stride(index, other, NULL))
                    return true;
        }
    }
    return false;
}

static double axis_extent(const planner *rules, const weft_expr *axis)
{
    return estimate(rules, fold(EXPR_SUB, axis->variable->end, axis->variable->begin));
}

/* The longest of the reduction's axes that is no window's, or -1. */
static int find_depth(const planner *rules, const reduction *reducing, weft_expr *data)
{
    int depth = -1;
    for (int i = 0; i < reducing->axis_count; i++)
        if (!is_window_axis(data, reducing->axes[i]) &&
            (depth < 0 ||
             axis_extent(rules, reducing->axes[i]) > axis_extent(rules, reducing->axes[depth])))
            depth = i;
    return depth;
}

/* The operations on each load of the data, before it is a factor of that type. */
static double preparing_cost(const planner *rules, weft_expr *data, weft_type type)
{
    weft_expr *value = data->kind == EXPR_CAST ? data->operands[0] : data;
    return operation_cost(rules, &(pointer_list){1, (void *[]){value}}) +
           (type != WEFT_I32 && type != value->type);
}

/* A tile's columns have to share their data, and to fill enough of a vector of sums. */
static bool suits_columns(const planner *rules, const product *shape, const dot_instruction *row,
                          double lanes)
{
    if (row->is_vector)
        return shape->shared_columns >= lanes &&
               shape->columns > lanes * rules->parameters->least_lane_use;
    return shape->shared_columns >= rules->parameters->dot_product_columns && shape->columns > 1;
}

dot_choice choose_dot(const planner *rules, const product *shape, const reduction *reducing,
                      weft_expr *data)
{
    const rule_parameters *parameters = rules->parameters;
    weft_expr *term = integer_product(reducing);
    double lanes = fmax((double)rules->target->vector_bytes / sizeof(int32_t), 1);
    double sharing = shape->shared_columns == 1 ? 1 : parameters->dot_product_columns;
    dot_choice best = {
        NULL, -1,
        (parameters->plain_product_cost + preparing_cost(rules, data, WEFT_I32) / sharing) / lanes};
    int depth = find_depth(rules, reducing, data);
    for (const dot_instruction *row = rules->target->dots; depth >= 0 && row && row->group; row++) {
        if (!suits_columns(rules, shape, row, lanes))
            continue;
        dot_match match = match_dot(rules->schedule, row, term);
        if (!match.instruction)
            continue;
        weft_type type = row->types[term->operands[match.first_factor] != data];
        double extent = fmax(axis_extent(rules, reducing->axes[depth]), 1);
        double cost = (row->cost + preparing_cost(rules, data, type) / sharing) *
                      ceil(extent / row->group) / extent / (row->is_vector ? lanes : 1);
        if (cost < best.cost)
            best = (dot_choice){row, depth, cost};
    }
    return best;
}
