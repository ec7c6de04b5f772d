/* Finding the rows and columns of a sum of products, and laying out its result and its weights. */
#include "schedules/rules/survey/product.h"

#include <math.h>

/* Rows that pay for copying weights that are not constant. */
static const double ROWS_FOR_COPY = 4;

static weft_expr *largest_read(weft_expr *factor)
{
    pointer_list reads = reads_in(&(pointer_list){1, (void *[]){factor}});
    weft_expr *best = NULL;
    FOR_EACH (weft_expr, read, reads)
        if (!best || estimate(tensor_element_count(read->tensor)) >
                         estimate(tensor_element_count(best->tensor)))
            best = read;
    return best;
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

static bool take_factors(product *self, weft_expr *weights, weft_expr *data)
{
    const weft_stage *stage = self->stage;
    uint32_t of_weights = axes_used(stage, weights);
    uint32_t of_data = axes_used(stage, data);
    self->weights = largest_read(weights);
    self->data = largest_read(data);
    self->column_axis = -1;
    self->rows = 1;
    self->row_axes = 0;
    for (int i = 0; i < stage->rank; i++) {
        bool is_better = self->column_axis < 0 || of_data >> self->column_axis & 1;
        if (of_weights >> i & 1 && (is_better || !(of_data >> i & 1)))
            self->column_axis = i;
        if (!(of_weights >> i & 1)) {
            self->row_axes |= 1U << i;
            self->rows *= estimate(axis_loop(stage, i)->extent);
        }
    }
    if (self->column_axis < 0 || !(of_weights >> stage->rank) || !(of_data >> stage->rank) ||
        !self->weights || !self->data)
        return false;
    self->columns = estimate(axis_loop(stage, self->column_axis)->extent);
    self->shared_columns = count_shared_columns(data, stage->axes[self->column_axis]);
    return self->rows > 1 || (self->weights->tensor->values && self->shared_columns > 1);
}

static bool is_plain_sum(const weft_stage *stage)
{
    const reduction *reducing = &stage->reducing;
    if (!stage->reduces || reducing->is_scan || reducing->state_count > 1 ||
        reducing->merged[0]->kind != EXPR_ADD || stage->relations.count)
        return false;
    for (int i = stage->rank; i < stage->axis_count; i++)
        if ((axis_loop(stage, i)->extent->contents | stage->begins[i]->contents) & ~HAS_SIZE)
            return false;
    return tap_count(stage) <= LONGEST_WHOLE_SUM;
}

bool find_product(weft_stage *stage, product *found)
{
    if (!is_plain_sum(stage) || stage->reducing.element[0]->kind != EXPR_MUL)
        return false;
    weft_expr *const *factors = stage->reducing.element[0]->operands;
    product each[2] = {{stage, NULL, NULL, 0, 0, 0, 0, 0}, {stage, NULL, NULL, 0, 0, 0, 0, 0}};
    double scores[2];
    for (int i = 0; i < 2; i++) {
        scores[i] = -1;
        if (take_factors(&each[i], factors[i], factors[1 - i]))
            scores[i] = fmin(each[i].columns, 16) * (each[i].weights->tensor->values ? 4 : 1) +
                        each[i].column_axis / (double)MAX_AXES;
    }
    /* The factor with a window in it is the data, even where the weights come at run time. */
    for (int i = 0; i < 2; i++)
        if (scores[i] >= 0 && scores[1 - i] >= 0 && weights_column_axis(&each[i]) < 0 &&
            stride_along(stage, each[i].weights, each[i].column_axis) == 1 &&
            __builtin_popcount(axes_used(stage, factors[i])) > each[i].weights->tensor->rank + 1)
            scores[i] = -1;
    *found = each[scores[1] >= scores[0]];
    return fmax(scores[0], scores[1]) >= 0;
}

int64_t stride_along(const weft_stage *stage, weft_expr *read, int axis)
{
    weft_expr *stride = linear_stride(read_offset(stage->schedule, read), stage->axes[axis], NULL);
    stride = stride ? simplify(stride) : NULL;
    return stride && is_constant(stride) && stride->integer >= 0 ? stride->integer : -1;
}

void store_columns_last(planner *rules, const product *self)
{
    weft_stage *stage = self->stage;
    if (is_output_or_check(stage) || stage->is_laid_out)
        return;
    int order[WEFT_MAX_RANK];
    int count = 0;
    for (int slot = 0; slot < stage->rank; slot++)
        if (stage->results[0].storage.order[slot] != self->column_axis)
            order[count++] = stage->results[0].storage.order[slot];
    order[count] = self->column_axis;
    if (stage->results[0].storage.order[count] != self->column_axis)
        accepted(rules, weft_store_as(stage, stage->rank, order));
}

int weights_column_axis(const product *self)
{
    weft_expr *column = self->stage->axes[self->column_axis];
    int found = -1;
    for (int i = 0; i < self->weights->tensor->rank; i++) {
        weft_expr *index = self->weights->operands[i];
        if (depends_on(index, column) && (index != column || found >= 0))
            return -1;
        found = index == column ? i : found;
    }
    return found;
}

/* How far apart the data lies along the taps that an index of the weights runs through. */
static double tap_distance(const product *self, weft_expr *index)
{
    const weft_stage *stage = self->stage;
    for (int i = stage->rank; i < stage->axis_count; i++) {
        int64_t stride = depends_on(index, stage->axes[i]) ? stride_along(stage, self->data, i) : 0;
        if (stride)
            return stride < 0 ? (double)WEFT_MAX_ELEMENTS * (MAX_AXES - i) : (double)stride;
    }
    return INFINITY;
}

weft_stage *copy_weights(planner *rules, product *self, bool columns_last)
{
    weft_stage *stage = self->stage;
    weft_tensor *tensor = self->weights->tensor;
    int column = weights_column_axis(self);
    bool is_near = !columns_last || stride_along(stage, self->weights, self->column_axis) == 1;
    weft_stage *copy = NULL;
    if (column < 0 || tensor == self->data->tensor ||
        (!tensor->values && (is_near || self->rows < ROWS_FOR_COPY)) ||
        !accepted(rules, weft_cache_read(stage, input_name(stage->schedule, tensor), &copy)))
        return NULL;
    int order[WEFT_MAX_RANK];
    double distances[WEFT_MAX_RANK];
    for (int axis = 0; axis < tensor->rank; axis++) {
        distances[axis] = tap_distance(self, self->weights->operands[axis]);
        if (axis == column)
            distances[axis] = columns_last ? 0 : INFINITY;
        int at = axis;
        for (; at > 0 && distances[order[at - 1]] < distances[axis]; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    accepted(rules, weft_store_as(copy, tensor->rank, order));
    self->weights =
        make_read(copy->results[0].tensor, self->weights->operands, read_guard(self->weights));
    /* With its loops left alone, the copy of a constant is made at compile time. */
    if (tensor->values)
        settle(rules, copy);
    return copy;
}

int nearest_rows(const product *self, const survey *plan)
{
    int best = -1;
    for (int i = 0; i < plan->first_reducing; i++)
        if (!(plan->runs[i].mask & ~self->row_axes))
            best = i;
    return best;
}
