/* The meaning of each operation, in C and libm. The simplifier and the back ends have their own,
 * and are tested against this one. */
#include "ir/interpret/interpret.h"
#include "ir/support/number.h"

#include <assert.h>
#include <math.h>

static double real_function(expr_kind kind, double value)
{
    switch (kind) {
    case EXPR_NEG:
        return -value;
    case EXPR_ABS:
        return fabs(value);
    case EXPR_FLOOR:
        return floor(value);
    case EXPR_CEIL:
        return ceil(value);
    case EXPR_ROUND:
        return nearbyint(value);
    case EXPR_SQRT:
        return sqrt(value);
    case EXPR_EXP:
        return exp(value);
    case EXPR_LOG:
        return log(value);
    case EXPR_TANH:
        return tanh(value);
    case EXPR_SIN:
        return sin(value);
    case EXPR_COS:
        return cos(value);
    case EXPR_ATAN:
        return atan(value);
    default:
        assert(kind == EXPR_ERF);
        return erf(value);
    }
}

static double real_arithmetic(expr_kind kind, double left, double right)
{
    switch (kind) {
    case EXPR_ADD:
        return left + right;
    case EXPR_SUB:
        return left - right;
    case EXPR_MUL:
        return left * right;
    case EXPR_DIV:
        return left / right;
    case EXPR_REMAINDER:
        return fmod(left, right);
    case EXPR_MIN:
        return isnan(left) || left < right ? left : right;
    case EXPR_MAX:
        return isnan(left) || left > right ? left : right;
    default:
        assert(kind == EXPR_POW);
        return pow(left, right);
    }
}

static bool is_below(weft_type type, int64_t left, int64_t right)
{
    return type == WEFT_U64 ? (uint64_t)left < (uint64_t)right : left < right;
}

static bool compare(expr_kind kind, weft_type type, number left, number right)
{
    bool is_real = weft_type_is_float(type);
    bool equal = is_real ? left.real == right.real : left.integer == right.integer;
    bool less = is_real ? left.real < right.real : is_below(type, left.integer, right.integer);
    if (kind == EXPR_EQUAL || kind == EXPR_NOT_EQUAL)
        return equal == (kind == EXPR_EQUAL);
    return less || (equal && kind == EXPR_LESS_EQUAL);
}

static uint64_t divide(expr_kind kind, weft_type type, int64_t left, int64_t right)
{
    bool wants_quotient = kind == EXPR_DIV || kind == EXPR_FLOOR_DIV;
    if (right == 0)
        return wants_quotient ? 0 : (uint64_t)left;
    if (type == WEFT_U64)
        return wants_quotient ? (uint64_t)left / (uint64_t)right : (uint64_t)left % (uint64_t)right;
    if (right == -1) /* C traps on the lowest integer over -1 */
        return wants_quotient ? -(uint64_t)left : 0;
    int64_t quotient = left / right;
    int64_t rest = left % right;
    bool rounds_down = kind == EXPR_FLOOR_DIV || kind == EXPR_FLOOR_MOD;
    if (rounds_down && rest != 0 && (rest < 0) != (right < 0)) {
        quotient--;
        rest += right;
    }
    return (uint64_t)(wants_quotient ? quotient : rest);
}

static uint64_t shift(expr_kind kind, weft_type type, int64_t value, int64_t count)
{
    uint64_t places = (uint64_t)count % (uint64_t)type_bits(type);
    if (kind == EXPR_SHIFT_LEFT)
        return (uint64_t)value << places;
    return is_below(type, value, 0) ? ~(~(uint64_t)value >> places) : (uint64_t)value >> places;
}

static uint64_t integer_function(expr_kind kind, weft_type type, int64_t value)
{
    if (kind == EXPR_NOT)
        return type == WEFT_BOOL ? value == 0 : ~(uint64_t)value;
    assert(kind == EXPR_NEG || kind == EXPR_ABS);
    return kind == EXPR_NEG || is_below(type, value, 0) ? -(uint64_t)value : (uint64_t)value;
}

/* Unsigned, so that overflow wraps. */
static uint64_t integer_arithmetic(expr_kind kind, weft_type type, int64_t left, int64_t right)
{
    switch (kind) {
    case EXPR_ADD:
        return (uint64_t)left + (uint64_t)right;
    case EXPR_SUB:
        return (uint64_t)left - (uint64_t)right;
    case EXPR_MUL:
        return (uint64_t)left * (uint64_t)right;
    case EXPR_MIN:
        return (uint64_t)(is_below(type, left, right) ? left : right);
    case EXPR_MAX:
        return (uint64_t)(is_below(type, left, right) ? right : left);
    case EXPR_AND:
        return (uint64_t)left & (uint64_t)right;
    case EXPR_OR:
        return (uint64_t)left | (uint64_t)right;
    case EXPR_XOR:
        return (uint64_t)left ^ (uint64_t)right;
    case EXPR_SHIFT_LEFT:
    case EXPR_SHIFT_RIGHT:
        return shift(kind, type, left, right);
    default:
        assert(family_of(kind) == FAMILY_DIVISION);
        return divide(kind, type, left, right);
    }
}

static double integer_to_real(weft_type from, weft_type to, int64_t value)
{
    /* Going through double would round a large integer twice. */
    if (to == WEFT_F32)
        return from == WEFT_U64 ? (float)(uint64_t)value : (float)value;
    return from == WEFT_U64 ? (double)(uint64_t)value : (double)value;
}

static number cast(weft_type from, weft_type to, number value)
{
    if (weft_type_is_float(from))
        return weft_type_is_float(to) ? value : (number){.integer = saturate_real(to, value.real)};
    if (weft_type_is_float(to))
        return (number){.real = integer_to_real(from, to, value.integer)};
    if (from == WEFT_U64 && to == WEFT_INDEX && value.integer < 0)
        return (number){.integer = WEFT_MAX_ELEMENTS};
    return (number){.integer = wrap_integer(to, value.integer)};
}

number interpret_operation(const weft_expr *operation, const number *operands)
{
    expr_kind kind = operation->kind;
    weft_type type = operation->operands[0]->type;
    if (kind == EXPR_SELECT)
        return operands[0].integer ? operands[1] : operands[2];
    if (kind == EXPR_CAST)
        return cast(type, operation->type, operands[0]);
    if (is_comparison(kind))
        return (number){.integer = compare(kind, type, operands[0], operands[1])};
    bool is_unary = operation->operand_count == 1;
    if (weft_type_is_float(type))
        return (number){.real = is_unary
                                    ? real_function(kind, operands[0].real)
                                    : real_arithmetic(kind, operands[0].real, operands[1].real)};
    uint64_t bits = is_unary
                        ? integer_function(kind, type, operands[0].integer)
                        : integer_arithmetic(kind, type, operands[0].integer, operands[1].integer);
    return (number){.integer =
                        type == WEFT_INDEX ? (int64_t)bits : wrap_integer(type, (int64_t)bits)};
}
