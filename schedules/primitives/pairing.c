/* The layout is guessed from a few sample points, and then proved by the simplifier. */
#include "schedules/primitives/pairing.h"

static weft_expr *const *shape_of(const weft_stage *stage)
{
    return stage->results[0].tensor->shape;
}

static void unflatten(weft_expr *position, int rank, weft_expr *const *shape, weft_expr **point)
{
    for (int i = rank - 1; i >= 0; i--) {
        point[i] = i > 0 ? fold(EXPR_FLOOR_MOD, position, shape[i]) : position;
        position = fold(EXPR_FLOOR_DIV, position, shape[i]);
    }
}

static weft_expr *give_sizes_a_value(rewriter *self, weft_expr *expr)
{
    const int64_t sample = 60;
    if (expr->kind == EXPR_VARIABLE && expr->variable->role == VARIABLE_SIZE)
        return make_index(expr->context, sample);
    return rewrite_operands(self, expr);
}

/* The axis of the read that is at 1 when the consumer is at a row-major position; or -1. */
static int axis_that_steps(const weft_stage *consumer, weft_expr *read, weft_expr *position)
{
    rewriter sampling = {.rule = give_sizes_a_value};
    weft_expr *point[WEFT_MAX_RANK];
    unflatten(position, consumer->rank, shape_of(consumer), point);
    for (int i = 0; i < consumer->rank; i++)
        map_put(&sampling.done, consumer->axes[i], simplify(rewrite(&sampling, point[i])));
    int found = -1;
    for (int axis = 0; axis < read->tensor->rank; axis++)
        if (is_integer(simplify(rewrite(&sampling, read->operands[axis])), 1))
            found = axis;
    map_clear(&sampling.done);
    return found;
}

static bool guess_order(const weft_stage *consumer, weft_expr *read, layout *order)
{
    const weft_tensor *tensor = read->tensor;
    uint32_t placed = 0;
    weft_expr *stride = make_index(read->context, 1);
    *order = row_major();
    for (int slot = tensor->rank - 1; slot >= 0; slot--) {
        if (is_integer(tensor->shape[slot], 1))
            continue; /* such an axis fits anywhere, so it stays */
        int axis = axis_that_steps(consumer, read, stride);
        if (axis < 0 || placed >> axis & 1 || is_integer(tensor->shape[axis], 1))
            return false;
        placed |= (uint32_t)1 << axis;
        order->order[slot] = axis;
        stride = fold(EXPR_MUL, stride, tensor->shape[axis]);
    }
    return true;
}

bool find_pairing(const weft_stage *consumer, weft_expr *read, layout *order)
{
    const weft_tensor *tensor = read->tensor;
    weft_context *context = read->context;
    if (consumer->places || read_guard(read)->low != 1 ||
        tensor_element_count(tensor) != tensor_element_count(consumer->results[0].tensor) ||
        !guess_order(consumer, read, order))
        return false;
    layout plain = row_major();
    return layout_offset(order, tensor->rank, tensor->shape, read->operands, context) ==
           layout_offset(&plain, consumer->rank, shape_of(consumer), consumer->axes, context);
}

void paired_point(const weft_stage *consumer, weft_expr *read, const layout *order,
                  weft_expr *const *indices, weft_expr **point)
{
    const weft_tensor *tensor = read->tensor;
    weft_expr *position = layout_offset(order, tensor->rank, tensor->shape, indices, read->context);
    unflatten(position, consumer->rank, shape_of(consumer), point);
    /* An axis that is used as it is needs no division, which run-time sizes could leave behind. */
    for (int i = 0; i < consumer->rank; i++)
        for (int axis = 0; axis < tensor->rank; axis++)
            if (read->operands[axis] == consumer->axes[i])
                point[i] = indices[axis];
}
