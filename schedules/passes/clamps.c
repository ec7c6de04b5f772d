/* Recognising the clamps that partitioning removes from the interior of a loop. */
#include "schedules/passes/passes.h"

/* A position that leaves its axis only near the ends, moved by whole periods to lie mostly inside.
 * NULL for one that runs through many periods, as that of a reshape does. */
static weft_expr *unwrapped(weft_expr *position, const weft_expr *period)
{
    if (!is_constant(period))
        return position->low < 0 ? position : NULL;
    int64_t span = saturating_add(position->high, saturating_mul(position->low, -1));
    if (span / 2 >= period->integer || span < period->integer - 1)
        return NULL;
    int64_t turns = floor_quotient(position->low + span / 2, period->integer);
    return fold_int(EXPR_SUB, position, turns * period->integer);
}

weft_expr *inside_clamp(weft_expr *expr, pointer_list *conditions)
{
    if (expr->type != WEFT_INDEX || expr->operand_count != 2 || expr->contents & HAS_READ ||
        !(expr->contents & HAS_AXIS))
        return NULL;
    weft_expr *kept = expr->operands[0];
    weft_expr *limit = expr->operands[1];
    if (expr->kind == EXPR_FLOOR_MOD && (kept = unwrapped(kept, limit))) {
        list_append(expr->context, conditions, fold(EXPR_LESS_EQUAL, make_like(kept, 0), kept));
        list_append(expr->context, conditions, fold(EXPR_LESS, kept, limit));
        return kept;
    }
    if (expr->kind != EXPR_MIN && expr->kind != EXPR_MAX)
        return NULL;
    /* Where both sides move, as in a reflection, the position is written first. */
    if (!(kept->contents & HAS_AXIS)) {
        kept = limit;
        limit = expr->operands[0];
    }
    list_append(expr->context, conditions,
                expr->kind == EXPR_MIN ? fold(EXPR_LESS_EQUAL, kept, limit)
                                       : fold(EXPR_LESS_EQUAL, limit, kept));
    return kept;
}
