/* Counts a stage's arithmetic, for timings. What a schedule wastes or repeats is not counted, so
 * that a better schedule always shows as more operations in a second. */
#include "schedules/lowering/lowering.h"
#include "targets/vendors/vendor.h"

static int count_arithmetic(const weft_stage *stage)
{
    pointer_list values = {0}, nodes = {0};
    value_exprs(stage, &values);
    collect_nodes(&values, &nodes);
    int count = 0;
    FOR_EACH (const weft_expr, node, nodes)
        count += node->operand_count > 0 && node->kind != EXPR_READ && node->kind != EXPR_CAST &&
                 node->type != WEFT_INDEX && node->type != WEFT_BOOL;
    return count;
}

/* A range that moves with the output counts as its longest, and one that data decides as empty. */
static weft_expr *times_length(weft_expr *count, weft_expr *length)
{
    if (length->contents & ~HAS_SIZE) {
        bool is_known = !(length->contents & HAS_READ) && length->high < WEFT_MAX_ELEMENTS;
        length = make_index(count->context, is_known ? length->high : 0);
    }
    return make_binary(EXPR_MUL, count, length);
}

static weft_expr *count_terms(const reduction *reducing)
{
    bool is_product = reducing->element[0]->kind == EXPR_MUL;
    weft_expr *count = make_index(reducing->condition->context, is_product ? 2 : 1);
    for (int i = 0; i < reducing->axis_count && !reducing->is_scan; i++) {
        const variable *range = reducing->axes[i]->variable;
        count = times_length(count, fold(EXPR_SUB, range->end, range->begin));
    }
    return count;
}

weft_expr *count_operations(const weft_stage *stage)
{
    const reduction *reducing = stage->reduces ? &stage->reducing : NULL;
    weft_expr *each = make_index(stage->context, 0);
    if (stage->call)
        reducing = stage->call->result->formula->reduction;
    else
        each = make_index(stage->context, count_arithmetic(stage));
    if (reducing)
        each = make_binary(EXPR_ADD, each, count_terms(reducing));
    weft_expr *count = make_binary(EXPR_MUL, each, tensor_element_count(stage->results[0].tensor));
    for (int i = 0; i < stage->loop_count; i++)
        FOR_EACH (const weft_stage, inner, stage->loops[i]->computed)
            count = make_binary(EXPR_ADD, count, count_operations(inner));
    return count;
}
