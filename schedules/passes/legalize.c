/* Rewrites what machines have no instruction for in terms of what they have, so that every back
 * end gives the same results from one definition. */
#include "ir/support/number.h"
#include "schedules/passes/math.h"
#include "schedules/passes/passes.h"

#include <math.h>

typedef struct legalizer {
    rewriter base;
    const weft_target *target;
} legalizer;

static weft_expr *convert(weft_type type, weft_expr *value)
{
    return make_conversion(EXPR_CONVERT, type, value);
}

static weft_expr *bitcast(weft_type type, weft_expr *value)
{
    return make_conversion(EXPR_BITCAST, type, value);
}

static weft_expr *is_nan(weft_expr *value)
{
    return make_binary(EXPR_NOT_EQUAL, value, value);
}

/* Landmarks among the bits of a float32, for converting float16. */
enum {
    EXTRA_FRACTION_BITS = 13,
    EXTRA_BIAS = (127 - 15) << 23,
    LEAST_NORMAL_HALF = (127 - 14) << 23,
    PAST_FINITE_HALVES = (127 + 16) << 23,
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7c00,
    HALF_NAN = 0x7e00,
};

static weft_expr *half_to_single(const weft_target *target, weft_expr *half)
{
    const weft_expr *scalar = half->kind == EXPR_BROADCAST ? half->operands[0] : half;
    if (is_constant(scalar))
        return make_broadcast(make_real(half->context, WEFT_F32, scalar->real), half->lanes);
    if (target->converts_halves)
        return convert(WEFT_F32, half);
    weft_expr *bits = make_cast(WEFT_I32, bitcast(WEFT_U16, half));
    weft_expr *size = make_binary_int(EXPR_AND, bits, HALF_SIGN - 1);
    weft_expr *normal = make_binary_int(
        EXPR_ADD, make_binary_int(EXPR_SHIFT_LEFT, size, EXTRA_FRACTION_BITS), EXTRA_BIAS);
    weft_expr *large = make_select(make_binary_int(EXPR_LESS, size, HALF_INFINITY), normal,
                                   make_binary_int(EXPR_ADD, normal, EXTRA_BIAS));
    weft_expr *units = convert(WEFT_F32, size);
    weft_expr *small = bitcast(WEFT_I32, make_binary(EXPR_MUL, units, make_like(units, 0x1p-24)));
    weft_expr *result = make_select(make_binary_int(EXPR_LESS, size, 1 << 10), small, large);
    weft_expr *sign = make_binary_int(EXPR_SHIFT_LEFT, make_binary(EXPR_XOR, bits, size), 16);
    return bitcast(WEFT_F32, make_binary(EXPR_OR, result, sign));
}

static weft_expr *single_to_half(const weft_target *target, weft_expr *single)
{
    if (target->converts_halves)
        return convert(WEFT_F16, single);
    weft_expr *magnitude = make_unary(EXPR_ABS, single);
    weft_expr *size = bitcast(WEFT_I32, magnitude);
    /* Beside 0.5, a float32 has the spacing of float16's denormals, so the sum rounds as needed. */
    weft_expr *rounder = make_like(single, 0.5);
    weft_expr *small =
        make_binary(EXPR_SUB, bitcast(WEFT_I32, make_binary(EXPR_ADD, magnitude, rounder)),
                    bitcast(WEFT_I32, rounder));
    weft_expr *is_odd =
        make_binary_int(EXPR_AND, make_binary_int(EXPR_SHIFT_RIGHT, size, EXTRA_FRACTION_BITS), 1);
    weft_expr *finite = make_binary_int(EXPR_MIN, size, PAST_FINITE_HALVES);
    weft_expr *rounded = make_binary_int(EXPR_ADD, make_binary(EXPR_ADD, finite, is_odd),
                                         (1 << (EXTRA_FRACTION_BITS - 1)) - 1 - EXTRA_BIAS);
    weft_expr *large = make_select(is_nan(single), make_like(size, HALF_NAN),
                                   make_binary_int(EXPR_SHIFT_RIGHT, rounded, EXTRA_FRACTION_BITS));
    weft_expr *result =
        make_select(make_binary_int(EXPR_LESS, size, LEAST_NORMAL_HALF), small, large);
    weft_expr *sign = make_binary_int(
        EXPR_AND, make_binary_int(EXPR_SHIFT_RIGHT, bitcast(WEFT_I32, single), 16), HALF_SIGN);
    return bitcast(WEFT_F16, make_cast(WEFT_U16, make_binary(EXPR_OR, result, sign)));
}

/* A float64 as a float32 that is odd unless it is exact, so that rounding it again does no harm. */
static weft_expr *narrow_to_odd(weft_expr *value)
{
    weft_expr *nearest = convert(WEFT_F32, value);
    weft_expr *size = make_unary(EXPR_ABS, value);
    weft_expr *kept = make_unary(EXPR_ABS, convert(WEFT_F64, nearest));
    weft_expr *bits = bitcast(WEFT_I32, nearest);
    weft_expr *truncated =
        make_select(make_binary(EXPR_LESS, size, kept), make_binary_int(EXPR_SUB, bits, 1), bits);
    return bitcast(WEFT_F32, make_select(make_binary(EXPR_EQUAL, size, kept), bits,
                                         make_binary_int(EXPR_OR, truncated, 1)));
}

static weft_expr *real_to_integer(weft_type type, weft_expr *value)
{
    bool is_index = type == WEFT_INDEX;
    double low = (double)(is_index ? -WEFT_MAX_ELEMENTS : integer_lowest(type));
    double past = ldexp(1, type_bits(type) - weft_type_is_signed(type));
    double high = is_index ? (double)WEFT_MAX_ELEMENTS : past - 1;
    bool holds_high = is_index || round_real(value->type, high) < past;
    if (!holds_high)
        high = value->type == WEFT_F32 ? nextafterf((float)past, 0) : nextafter(past, 0);
    weft_expr *zero = make_like(value, 0);
    /* One comparison sends both NaN and negative values to an unsigned 0. */
    weft_expr *is_kept =
        low == 0 ? make_binary(EXPR_LESS, zero, value) : make_binary(EXPR_EQUAL, value, value);
    weft_expr *clamped = clamp_real(make_select(is_kept, value, zero), low ? low : -INFINITY, high);
    weft_expr *result = make_cast(type, convert(type_bits(type) < 32 ? WEFT_I32 : type, clamped));
    if (holds_high)
        return result;
    return make_select(make_binary(EXPR_LESS, make_like(value, high), value),
                       make_like(result, INFINITY), result);
}

static weft_expr *integer_to_index(weft_expr *value)
{
    if (value->low < -WEFT_MAX_ELEMENTS && weft_type_is_signed(value->type))
        value = make_binary_int(EXPR_MAX, value, -WEFT_MAX_ELEMENTS);
    if (value->high > WEFT_MAX_ELEMENTS)
        value = make_binary_int(EXPR_MIN, value, WEFT_MAX_ELEMENTS);
    return convert(WEFT_INDEX, value);
}

static weft_expr *legal_cast(const weft_target *target, weft_type type, weft_expr *value)
{
    if (value->type == type)
        return value;
    if (value->type == WEFT_F16)
        return legal_cast(target, type, half_to_single(target, value));
    if (type == WEFT_F16)
        return single_to_half(target, value->type == WEFT_F64 ? narrow_to_odd(value)
                                                              : make_cast(WEFT_F32, value));
    if (type == WEFT_BOOL)
        return make_binary(EXPR_NOT_EQUAL, value, make_like(value, 0));
    if (weft_type_is_float(value->type) && !weft_type_is_float(type))
        return real_to_integer(type, value);
    return type == WEFT_INDEX ? integer_to_index(value) : make_cast(type, value);
}

static bool is_accumulated(const weft_expr *value)
{
    return value->kind == EXPR_LOAD && value->buffer->is_accumulator;
}

static weft_expr *fuse_product(weft_expr *sum)
{
    for (int i = 0; i < 2 && weft_type_is_float(sum->type); i++) {
        const weft_expr *product = sum->operands[1 - i];
        if (is_accumulated(sum->operands[i]) && product->kind == EXPR_MUL)
            return make_mul_add(product->operands[0], product->operands[1], sum->operands[i]);
    }
    return sum;
}

static bool can_scale(const weft_target *target, const weft_expr *value)
{
    return target->scales_floats && value->type == WEFT_F32 &&
           value->lanes * (int)sizeof(float) % target->vector_bytes == 0;
}

static weft_expr *legal_operation(const weft_target *target, weft_expr *expr)
{
    weft_expr *const *operands = expr->operands;
    switch (expr->kind) {
    case EXPR_ADD:
        return fuse_product(expr);
    case EXPR_EXP:
        return can_scale(target, expr) ? expand_scaled_exp(operands[0]) : expand_exp(operands[0]);
    case EXPR_LOG:
        return expand_log(operands[0]);
    case EXPR_TANH:
        return expand_tanh(operands[0]);
    case EXPR_ERF:
        return expand_erf(operands[0]);
    case EXPR_SIN:
        return expand_sin(operands[0]);
    case EXPR_COS:
        return expand_cos(operands[0]);
    case EXPR_ATAN:
        return expand_atan(operands[0]);
    case EXPR_POW: {
        weft_expr *simple = expand_simple_pow(operands[0], operands[1]);
        return simple ? simple : expand_pow(operands[0], operands[1]);
    }
    default:
        return expr;
    }
}

/* float32 has more than twice float16's bits, so rounding twice gives what rounding once would. */
static weft_expr *through_single(const weft_target *target, const weft_expr *expr)
{
    weft_expr *operands[2] = {0};
    for (int i = 0; i < expr->operand_count; i++)
        operands[i] = half_to_single(target, expr->operands[i]);
    weft_expr *single = expr->operand_count == 1
                            ? make_unary(expr->kind, operands[0])
                            : make_binary(expr->kind, operands[0], operands[1]);
    return legal_cast(target, expr->type, legal_operation(target, single));
}

/* Whether no lane is INT32_MIN. That of a table of constants is known from its values. */
static bool avoids_lowest(const weft_expr *value)
{
    if (value->kind == EXPR_BROADCAST || value->kind == EXPR_SHUFFLE)
        return avoids_lowest(value->operands[0]) &&
               avoids_lowest(value->operands[value->operand_count - 1]);
    const weft_array *table = value->kind == EXPR_LOAD ? value->buffer->values : NULL;
    for (int64_t i = 0; table && i < weft_array_count(table); i++)
        if (weft_array_get_integer(table, i) == INT32_MIN)
            return false;
    return table || value->low > INT32_MIN;
}

/* The left operand of an operation whose right one is that constant in each lane; or NULL. */
static weft_expr *operand_beside(const weft_expr *expr, expr_kind kind, int64_t constant)
{
    return expr && expr->kind == kind && expr->operands[1]->low == constant &&
                   expr->operands[1]->high == constant
               ? expr->operands[0]
               : NULL;
}

/* The int32 that a factor of 64 bits was widened from, or NULL. */
static weft_expr *as_word(weft_expr *factor)
{
    weft_expr *lane = factor->kind == EXPR_BROADCAST ? factor->operands[0] : factor;
    if (is_constant(lane) && lane->low >= INT32_MIN && lane->high <= INT32_MAX)
        return make_broadcast(make_integer(lane->context, WEFT_I32, lane->low), factor->lanes);
    return lane->kind == EXPR_CAST && lane->operands[0]->type == WEFT_I32
               ? make_broadcast(lane->operands[0], factor->lanes)
               : NULL;
}

/* Requantising is int32((int64(a) * int64(b) + 2^30) >> 31), for which vectors with no 64-bit
 * product may have an instruction. That saturates only if both factors are INT32_MIN. */
static weft_expr *find_fraction_product(const weft_expr *cast)
{
    const int fraction_bits = 31;
    const weft_expr *rounded = operand_beside(cast->operands[0], EXPR_SHIFT_RIGHT, fraction_bits);
    const weft_expr *product = operand_beside(rounded, EXPR_ADD, 1 << (fraction_bits - 1));
    if (cast->type != WEFT_I32 || !product || product->type != WEFT_I64 ||
        product->kind != EXPR_MUL)
        return NULL;
    weft_expr *left = as_word(product->operands[0]), *right = as_word(product->operands[1]);
    return left && right && (avoids_lowest(left) || avoids_lowest(right))
               ? make_binary(EXPR_MUL_FRACTIONS, left, right)
               : NULL;
}

/* These round once in float16, and so give what going through float32 gives. */
static bool stays_in_halves(const weft_target *target, expr_kind kind)
{
    return target->device.computes_halves &&
           (kind == EXPR_MIN || kind == EXPR_MAX || kind == EXPR_ADD || kind == EXPR_SUB ||
            kind == EXPR_MUL);
}

static weft_expr *legalize_node(rewriter *self, weft_expr *expr)
{
    const weft_target *target = ((legalizer *)self)->target;
    expr = rewrite_operands(self, expr);
    if (expr->kind == EXPR_CAST) {
        bool may_fuse = target->multiplies_fractions && expr->lanes > 1;
        weft_expr *product = may_fuse ? find_fraction_product(expr) : NULL;
        return product ? product : legal_cast(target, expr->type, expr->operands[0]);
    }
    if (is_computation(expr->kind) && expr->operands[0]->type == WEFT_F16)
        return stays_in_halves(target, expr->kind) ? expr : through_single(target, expr);
    return legal_operation(target, expr);
}

statement *legalize(statement *code, const weft_target *target)
{
    legalizer state = {{.rule = legalize_node}, target};
    code = rewrite_statement(&state.base, code);
    map_clear(&state.base.done);
    return code;
}
