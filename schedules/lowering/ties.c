/* A search breaks ties by position, so that a schedule may take its elements in any order. Most
 * schedules give each accumulator its elements in rising order. Then the position that it holds is
 * never the later one, and that comparison is settled at compile time. */
#include "schedules/lowering/lowering.h"

/* Whether state k only ever holds its identity, or the element of some earlier step. */
static bool is_copied(const reduction *reducing, int k)
{
    const weft_expr *merged = reducing->merged[k];
    return merged->kind == EXPR_SELECT && merged->operands[1] == reducing->right[k] &&
           merged->operands[2] == reducing->left[k];
}

/* Whether the value is an index, in a type that holds all of its range. */
static bool is_position(const weft_expr *value)
{
    return value->kind == EXPR_CAST && value->operands[0]->type == WEFT_INDEX &&
           !weft_type_is_float(value->type) && value->low <= value->operands[0]->low &&
           value->high >= value->operands[0]->high;
}

/* Whether each step of one accumulator has a greater index than the step before. */
static bool rises(const nest *loops, weft_expr *index)
{
    int64_t span = 0; /* of the loops further in */
    for (int i = loops->stage->loop_count - 1; i >= 0; i--) {
        const weft_loop *loop = loops->stage->loops[i];
        weft_expr *counter = loops->counters[i];
        if (!loop->reduces || loop->kind == LOOP_VECTOR || loop->kind == LOOP_ITEMS ||
            counter->high == 0)
            continue;
        const weft_expr *stride = linear_stride(index, counter, NULL);
        if (!stride || !is_constant(stride) || stride->integer <= span)
            return false;
        span = saturating_add(span, saturating_mul(stride->integer, counter->high));
    }
    return true;
}

statement *settle_ties(const nest *loops, weft_expr *const *element, statement *merge)
{
    const reduction *reducing = &loops->stage->reducing;
    rewriter facts = {0};
    for (int k = 0; k < reducing->state_count; k++) {
        /* Until the first step the state holds its identity, so that must not be later either. */
        int64_t start = reducing->identity[k]->high;
        int64_t least = reducing->element[k]->low;
        if (!is_copied(reducing, k) || !is_position(reducing->element[k]) || start > least ||
            element[k]->kind != EXPR_CAST || element[k]->operands[0]->type != WEFT_INDEX ||
            !rises(loops, element[k]->operands[0]))
            continue;
        weft_expr *held = merge->places[k];
        map_put(&facts.done, make_binary(EXPR_LESS, element[k], held),
                make_bool(merge->context, false));
        if (start < least)
            map_put(&facts.done, make_binary(EXPR_LESS, held, element[k]),
                    make_bool(merge->context, true));
        merge = rewrite_statement(&facts, merge);
        map_clear(&facts.done);
    }
    return merge;
}
