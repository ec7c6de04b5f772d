/* Element-wise operators. */
#include "ir/ops/draft.h"

weft_tensor *weft_elementwise(const char *name, int count, weft_tensor *const *inputs,
                              weft_expr *(*function)(weft_expr *const *elements, const void *data),
                              const void *data)
{
    draft result;
    if (count < 1 || !inputs || !draft_begin(&result, name, inputs[0]))
        return NULL;
    if (count > WEFT_MAX_OPERANDS || !function)
        return REFUSE(&result, "'%s' needs a function and at most %d inputs", name,
                      WEFT_MAX_OPERANDS);
    expr_list shape = {0};
    for (int i = 0; i < count; i++)
        broadcast_shapes(&result, &shape, weft_shape(inputs[i]));
    weft_exprs point = draft_axes(&result, exprs_of(&shape));
    weft_expr *elements[WEFT_MAX_OPERANDS] = {0};
    for (int i = 0; i < count; i++)
        elements[i] = inputs[i] ? broadcast_at(inputs[i], point) : NULL;
    return draft_failed(&result) ? NULL : draft_finish(&result, function(elements, data));
}

weft_tensor *weft_map(const char *name, weft_tensor *input,
                      weft_expr *(*function)(weft_expr *value))
{
    draft result;
    if (!draft_begin(&result, name, input))
        return NULL;
    weft_expr *element = weft_at(input, draft_axes(&result, weft_shape(input)));
    return draft_finish(&result, function && element ? function(element) : NULL);
}

weft_tensor *weft_zip(const char *name, weft_tensor *left, weft_tensor *right,
                      weft_expr *(*function)(weft_expr *left, weft_expr *right))
{
    draft result;
    if (!draft_begin(&result, name, left ? left : right) || !expect_tensor(&result, left) ||
        !expect_same_type(&result, left, right))
        return NULL;
    expr_list shape = copy_exprs(weft_shape(left));
    broadcast_shapes(&result, &shape, weft_shape(right));
    weft_exprs point = draft_axes(&result, exprs_of(&shape));
    weft_expr *a = broadcast_at(left, point);
    weft_expr *b = broadcast_at(right, point);
    return draft_finish(&result, function && a && b ? function(a, b) : NULL);
}
