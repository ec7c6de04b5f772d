/* Finding the rows, the columns and the two factors of a sum of products. */
#include "schedules/rules/survey/product.h"

#include <math.h>

static weft_expr *largest_read_in(const planner *rules, weft_expr *factor)
{
    pointer_list reads = reads_in(&(pointer_list){1, (void *[]){factor}});
    return likely_largest_read(rules, &reads);
}

static int count_shared_columns(weft_expr *factor, weft_expr *column)
{
    weft_expr *zero = make_index(column->context, 0);
    int count = MAX_LANES;
    for (; count > 1; count /= 2) {
        weft_expr *outer = make_ranged("outer", VARIABLE_LOOP, zero,
                                       ceil_quotient(simplify(column->variable->end), count));
        weft_expr *inner = make_ranged("inner", VARIABLE_LOOP, zero, make_like(zero, count));
        weft_expr *split = make_binary(EXPR_ADD, make_binary_int(EXPR_MUL, outer, count), inner);
        if (!depends_on(simplify(substitute(factor, column, split)), inner))
            break;
    }
    return count;
}

/* Fills in the product with the factors in these roles, and says whether they suit them. The rows
 * are the output axes that the weights do not use. The columns are the last one that they do use,
 * and one that the data does not use comes before any that it does. */
static bool assign_factors(const planner *rules, product *shape, weft_expr *weights,
                           weft_expr *data)
{
    const weft_stage *stage = shape->stage;
    uint32_t of_weights = axes_used(stage, weights);
    uint32_t of_data = axes_used(stage, data);
    shape->weights = largest_read_in(rules, weights);
    shape->data = largest_read_in(rules, data);
    shape->data_factor = data;
    for (int i = 0; i < stage->rank; i++) {
        if (!(of_weights >> i & 1)) {
            shape->row_axes |= 1U << i;
            shape->rows *= estimate(rules, axis_loop(stage, i)->extent);
        } else if (shape->column_axis < 0 || of_data >> shape->column_axis & 1 ||
                   !(of_data >> i & 1)) {
            shape->column_axis = i;
        }
    }
    bool both_use_depth = of_weights >> stage->rank && of_data >> stage->rank;
    if (shape->column_axis < 0 || !both_use_depth || !shape->weights || !shape->data)
        return false;
    shape->columns = estimate(rules, axis_loop(stage, shape->column_axis)->extent);
    shape->shared_columns = count_shared_columns(data, stage->axes[shape->column_axis]);
    return shape->rows > 1 || (has_constant_weights(shape) && shape->shared_columns > 1);
}

/* A sum that is known to be very long is left to be factored into blocks. */
static bool is_plain_sum(const planner *rules, const weft_stage *stage)
{
    const reduction *reducing = &stage->reducing;
    if (!stage->reduces || reducing->is_scan || reducing->state_count > 1 ||
        reducing->merged[0]->kind != EXPR_ADD || stage->relations.count)
        return false;
    for (int i = stage->rank; i < stage->axis_count; i++)
        if ((axis_loop(stage, i)->extent->contents | stage->begins[i]->contents) & ~HAS_SIZE)
            return false;
    return term_count(rules, stage) <= rules->parameters->longest_whole_sum;
}

/* How well the factors suit their roles. Between equals, the later column axis wins. */
static double score_roles(const planner *rules, const product *shape)
{
    const rule_parameters *parameters = rules->parameters;
    double bonus = has_constant_weights(shape) ? parameters->constant_weights_bonus : 1;
    /* With a dot product, which needs packed weights, even a few columns are enough. */
    bool has_dot =
        has_constant_weights(shape) && is_integer_product(shape->stage) &&
        choose_dot(rules, shape, &shape->stage->reducing, shape->data_factor).instruction;
    double columns = fmin(has_dot ? INFINITY : shape->columns, parameters->enough_columns);
    /* Vectors along the depth are full, and need no copy of the larger factor. */
    if (depth_vector_axis(rules, shape) >= 0)
        columns = parameters->enough_columns + 1;
    return columns * bonus + shape->column_axis / (double)MAX_AXES;
}

/* Whether what was taken for the weights is read through a sliding window. */
static bool has_window(const product *shape, weft_expr *weights)
{
    return weights_column_axis(shape) < 0 && is_dense_in_columns(shape, shape->weights) &&
           __builtin_popcount(axes_used(shape->stage, weights)) > shape->weights->tensor->rank + 1;
}

bool find_product(const planner *rules, weft_stage *stage, product *found)
{
    if (!is_plain_sum(rules, stage) || stage->reducing.element[0]->kind != EXPR_MUL)
        return false;
    weft_expr *const *factors = stage->reducing.element[0]->operands;
    product ways[2]; /* with factor i as the weights */
    double scores[2];
    for (int i = 0; i < 2; i++) {
        ways[i] = (product){.stage = stage, .column_axis = -1, .rows = 1, .depth_axis = -1};
        bool suits = assign_factors(rules, &ways[i], factors[i], factors[1 - i]);
        /* What a form has copied for the product is its data. */
        suits = suits && !is_operand(rules, producer_of(stage->schedule, ways[i].weights->tensor));
        scores[i] = suits ? score_roles(rules, &ways[i]) : -1;
    }
    /* The factor with a window in it is the data, even where the weights come at run time. */
    for (int i = 0; i < 2; i++)
        if (scores[i] >= 0 && scores[1 - i] >= 0 && has_window(&ways[i], factors[i]))
            scores[i] = -1;
    *found = ways[scores[1] >= scores[0]];
    return fmax(scores[0], scores[1]) >= 0;
}

product_survey survey_product(const planner *rules, const product *shape)
{
    constraints given = {.uncoalesced = 1U << shape->column_axis};
    /* The region of an inner stage is a box, which rows that wrap around would not be. */
    if (shape->has_inner_stage)
        given.uncoalesced |= shape->row_axes;
    if (shape->depth_axis >= 0)
        given.uncoalesced |= 1U << shape->depth_axis;
    product_survey found = {survey_stage(rules, shape->stage, given), .row_dimension = -1};
    for (int i = 0; i < found.loops.first_reducing; i++) {
        uint32_t axes = found.loops.dimensions[i].mask;
        if (!(axes & ~shape->row_axes))
            found.row_dimension = i;
        if (axes >> shape->column_axis & 1)
            found.column_dimension = i;
    }
    return found;
}

int64_t stride_along(const weft_stage *stage, weft_expr *read, int axis)
{
    weft_expr *stride = linear_stride(read_offset(stage->schedule, read), stage->axes[axis], NULL);
    stride = stride ? simplify(stride) : NULL;
    return stride && is_constant(stride) && stride->integer >= 0 ? stride->integer : -1;
}

int weights_axis(const product *shape, int axis)
{
    weft_expr *wanted = shape->stage->axes[axis];
    int found = -1;
    for (int i = 0; i < shape->weights->tensor->rank; i++) {
        weft_expr *index = shape->weights->operands[i];
        if (depends_on(index, wanted) && (index != wanted || found >= 0))
            return -1;
        found = index == wanted ? i : found;
    }
    return found;
}

bool can_pack_weights(const planner *rules, const product *shape)
{
    return weights_column_axis(shape) >= 0 &&
           (has_constant_weights(shape) ||
            shape->rows >= rules->parameters->least_rows_for_packing);
}

int depth_vector_axis(const planner *rules, const product *shape)
{
    const weft_stage *stage = shape->stage;
    weft_type type = stage->reducing.element[0]->type;
    double lanes = rules->target->vector_bytes / (double)weft_type_size(type);
    if (!rules->target->has_large_caches || !weft_type_is_float(type) || lanes < 2 ||
        shape->weights->type != type || shape->columns >= lanes ||
        shape->shared_columns < MAX_LANES || !can_pack_weights(rules, shape))
        return -1;
    /* Along a window that slides over the data, vectors of neighbouring outputs do better. */
    for (int axis = 0; axis < stage->rank; axis++)
        if (stride_along(stage, shape->data, axis) == 1)
            return -1;
    double terms = term_count(rules, stage);
    double merging = 2 * log2(lanes); /* a shuffle and a sum in each round */
    for (int axis = stage->rank; axis < stage->axis_count; axis++) {
        weft_expr *extent = axis_loop(stage, axis)->extent;
        if (!is_constant(extent) || extent->integer < 1 || weights_axis(shape, axis) < 0 ||
            stride_along(stage, shape->data, axis) != 1)
            continue;
        double length = (double)extent->integer;
        double steps = shape->columns * (terms / length * ceil(length / lanes) + merging);
        if (steps <= rules->parameters->most_depth_vector_steps * terms)
            return axis;
    }
    return -1;
}
