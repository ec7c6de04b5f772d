/* Which of a target's dot-product instructions compute a sum of products exactly. */
#include "ir/support/number.h"
#include "schedules/stage/schedule.h"

#include <stdlib.h>

weft_expr *integer_product(const reduction *reducing)
{
    weft_expr *element = reducing->element[0];
    bool is_sum =
        !reducing->is_scan && reducing->state_count == 1 && element->type == WEFT_I32 &&
        reducing->merged[0] == make_binary(EXPR_ADD, reducing->left[0], reducing->right[0]);
    return is_sum && element->kind == EXPR_MUL ? element : NULL;
}

static bool fits(const weft_expr *factor, weft_type type)
{
    return factor->low >= integer_lowest(type) && factor->high <= integer_highest(type);
}

/* The largest size of a factor. The values of constant weights say more than their type does. */
static int64_t magnitude(const weft_schedule *schedule, const weft_expr *factor)
{
    const weft_expr *read = factor->kind == EXPR_CAST ? factor->operands[0] : factor;
    const weft_array *values = NULL;
    if (read->kind == EXPR_READ && read->type == WEFT_I8) {
        const weft_stage *copy = producer_of(schedule, read->tensor);
        values = copy ? constant_copied(copy) : read->tensor->values;
    }
    if (!values)
        return greater(-factor->low, factor->high);
    const int8_t *weights = weft_array_data(values);
    int64_t largest = 0;
    for (int64_t i = weft_array_count(values) - 1; i >= 0; i--)
        largest = greater(largest, abs(weights[i]));
    return largest;
}

dot_match match_dot(const weft_schedule *schedule, const dot_instruction *instruction,
                    weft_expr *product)
{
    for (int first = 0; first < 2; first++) {
        const weft_expr *left = product->operands[first], *right = product->operands[1 - first];
        if (fits(left, instruction->types[0]) && fits(right, instruction->types[1]) &&
            (!instruction->saturates_pairs ||
             2 * left->high * magnitude(schedule, right) <= INT16_MAX))
            return (dot_match){instruction, first};
    }
    return (dot_match){NULL, 0};
}
