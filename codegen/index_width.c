/* The widths of indices. */
#include "codegen/index_width.h"

#include "ir/support/number.h"

/* Without the lowest value, which has no negation. */
static bool fits_32_bits(const weft_expr *expr)
{
    return expr->low > INT32_MIN && expr->high <= INT32_MAX;
}

int value_bits(const weft_expr *expr, const weft_target *target)
{
    if (expr->type != WEFT_INDEX)
        return type_bits(expr->type);
    bool is_narrow =
        (expr->lanes > 1 || target->pointer_bytes == 4 || is_device(target)) && fits_32_bits(expr);
    if (is_narrow && expr->kind == EXPR_VARIABLE && expr->variable->begin)
        is_narrow = fits_32_bits(expr->variable->begin) && fits_32_bits(expr->variable->end);
    /* A size arrives as 64 bits, whatever its bounds, and all of them have to be checked. */
    bool is_size = expr->kind == EXPR_VARIABLE && expr->variable->role == VARIABLE_SIZE;
    return is_narrow && !is_size ? 32 : 64;
}

static bool ignores_high_bits(expr_kind kind)
{
    return kind == EXPR_ADD || kind == EXPR_SUB || kind == EXPR_MUL || kind == EXPR_NEG ||
           kind == EXPR_MUL_ADD || kind == EXPR_SELECT || kind == EXPR_RAMP ||
           kind == EXPR_BROADCAST || kind == EXPR_SHUFFLE;
}

int operation_bits(const weft_expr *expr, const weft_target *target)
{
    int bits = value_bits(expr, target);
    for (int i = 0; i < expr->operand_count && !ignores_high_bits(expr->kind); i++)
        bits = (int)greater(bits, value_bits(expr->operands[i], target));
    return bits;
}

bool truncates_operands(const weft_expr *expr, const weft_target *target)
{
    if (expr->type != WEFT_INDEX || operation_bits(expr, target) == 64)
        return false;
    for (int i = 0; i < expr->operand_count; i++)
        if (!fits_32_bits(expr->operands[i]))
            return true;
    return false;
}
