/* Arithmetic and comparisons. Each has a value for all operands, where LLVM's own may not. */
#include "codegen/llvm/translator.h"
#include "ir/support/number.h"

#include <assert.h>
#include <math.h>

static LLVMValueRef call_on(translator *self, const char *name, LLVMValueRef *operands)
{
    return call_intrinsic(
        self,
        (intrinsic_call){name, {LLVMTypeOf(operands[0])}, {operands[0], operands[1], operands[2]}});
}

static const weft_expr *one_lane(const weft_expr *expr)
{
    return expr->kind == EXPR_BROADCAST ? expr->operands[0] : expr;
}

static bool is_never_nan(const weft_expr *expr)
{
    expr = one_lane(expr);
    if (expr->kind == EXPR_CAST || expr->kind == EXPR_CONVERT)
        return !weft_type_is_float(expr->operands[0]->type);
    return expr->kind == EXPR_CONSTANT && !isnan(expr->real);
}

static LLVMValueRef is_number(translator *self, const weft_expr *expr, LLVMValueRef value)
{
    if (self->target->has_helium && expr->lanes > 1 && expr->type == WEFT_F32)
        return helium_is_number(self, value);
    return LLVMBuildFCmp(self->builder, LLVMRealORD, value, value, "");
}

/* Every ordering of floats is built here. It is false where either operand is NaN. */
static LLVMValueRef is_below(translator *self, LLVMRealPredicate predicate, LLVMValueRef lower,
                             LLVMValueRef upper)
{
    return LLVMBuildFCmp(self->builder, predicate, lower, fence_on_helium(self, upper), "");
}

/* `a > b ? a : b` is one instruction on x86, and keeps a NaN in b. That leaves a NaN in a, which is
 * tested apart from b, so that an accumulator as the left operand waits for two instructions. */
static LLVMValueRef real_extreme(translator *self, const weft_expr *expr, LLVMValueRef *operands)
{
    bool is_max = expr->kind == EXPR_MAX;
    bool fits_word = (int)weft_type_size(expr->type) <= self->target->pointer_bytes;
    if (self->target->min_max_keep_nan && fits_word)
        return call_on(self, is_max ? "llvm.maximum" : "llvm.minimum", operands);
    int a = is_never_nan(expr->operands[0]) ? 0 : 1;
    int lower = is_max ? 1 - a : a;
    LLVMValueRef wins = is_below(self, LLVMRealOLT, operands[lower], operands[1 - lower]);
    LLVMValueRef best = LLVMBuildSelect(self->builder, wins, operands[a], operands[1 - a], "");
    if (is_never_nan(expr->operands[a]))
        return best;
    return LLVMBuildSelect(self->builder, is_number(self, expr, operands[a]), best, operands[a],
                           "");
}

/* Only AVX-512 has this, and LLVM would call ldexp for each lane of its portable form. An underflow
 * takes it two hundred cycles, so lanes that are sure to give 0 are masked off. exp also relies on
 * that mask, since the instruction leaves an infinite factor infinite under any finite exponent. */
static LLVMValueRef scale(translator *self, LLVMValueRef *operands)
{
    enum {
        LANES = 16,
        CURRENT_ROUNDING = 4,
        VANISHING_EXPONENT = -151,
    };
    int count = lanes_of(operands[0]) / LANES;
    LLVMValueRef *registers = ARENA_NEW(self->context, LLVMValueRef, count);
    LLVMValueRef least =
        splat(self, LLVMConstReal(stored_type(self, WEFT_F32), VANISHING_EXPONENT), LANES);
    for (int i = 0; i < count; i++) {
        LLVMValueRef exponent = slice(self, operands[1], i * LANES, LANES);
        LLVMValueRef remains = LLVMBuildFCmp(self->builder, LLVMRealUGT, exponent, least, "");
        intrinsic_call call = {
            "llvm.x86.avx512.mask.scalef.ps.512",
            .arguments = {slice(self, operands[0], i * LANES, LANES), exponent,
                          LLVMConstNull(LLVMTypeOf(least)),
                          LLVMBuildBitCast(self->builder, remains, integer_type(self, LANES), ""),
                          constant_32(self, CURRENT_ROUNDING)}};
        registers[i] = call_intrinsic(self, call);
    }
    return concatenate(self, registers, count);
}

static LLVMValueRef real_arithmetic(translator *self, const weft_expr *expr, LLVMValueRef *operands)
{
    static const char *const intrinsics[EXPR_KIND_COUNT] = {
        [EXPR_ABS] = "llvm.fabs",   [EXPR_FLOOR] = "llvm.floor", [EXPR_CEIL] = "llvm.ceil",
        [EXPR_ROUND] = "llvm.rint", [EXPR_SQRT] = "llvm.sqrt",   [EXPR_MUL_ADD] = "llvm.fmuladd",
    };
    static const LLVMOpcode opcodes[EXPR_KIND_COUNT] = {
        [EXPR_ADD] = LLVMFAdd, [EXPR_SUB] = LLVMFSub,       [EXPR_MUL] = LLVMFMul,
        [EXPR_DIV] = LLVMFDiv, [EXPR_REMAINDER] = LLVMFRem,
    };
    assert(expr->type != WEFT_F16);
    if (intrinsics[expr->kind])
        return call_on(self, intrinsics[expr->kind], operands);
    if (opcodes[expr->kind])
        return LLVMBuildBinOp(self->builder, opcodes[expr->kind], operands[0], operands[1], "");
    if (expr->kind == EXPR_SCALE)
        return scale(self, operands);
    if (expr->kind == EXPR_NEG)
        return LLVMBuildFNeg(self->builder, operands[0], "");
    assert(expr->kind == EXPR_MIN || expr->kind == EXPR_MAX);
    return real_extreme(self, expr, operands);
}

static LLVMValueRef compare(translator *self, const weft_expr *expr, LLVMValueRef *operands)
{
    static const struct {
        LLVMRealPredicate real;
        LLVMIntPredicate with_sign;
        LLVMIntPredicate without_sign;
    } predicates[] = {
        [EXPR_EQUAL] = {LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ},
        [EXPR_NOT_EQUAL] = {LLVMRealUNE, LLVMIntNE, LLVMIntNE},
        [EXPR_LESS] = {LLVMRealOLT, LLVMIntSLT, LLVMIntULT},
        [EXPR_LESS_EQUAL] = {LLVMRealOLE, LLVMIntSLE, LLVMIntULE},
    };
    weft_type type = expr->operands[0]->type;
    assert(type != WEFT_F16);
    bool is_equality = expr->kind == EXPR_EQUAL || expr->kind == EXPR_NOT_EQUAL;
    if (weft_type_is_float(type) && is_equality && operands[0] == operands[1]) {
        LLVMValueRef equals = is_number(self, expr->operands[0], operands[0]);
        return expr->kind == EXPR_EQUAL ? equals : LLVMBuildNot(self->builder, equals, "");
    }
    if (weft_type_is_float(type) && !is_equality)
        return is_below(self, predicates[expr->kind].real, operands[0], operands[1]);
    if (weft_type_is_float(type))
        return LLVMBuildFCmp(self->builder, predicates[expr->kind].real, operands[0], operands[1],
                             "");
    LLVMIntPredicate predicate = weft_type_is_signed(type) ? predicates[expr->kind].with_sign
                                                           : predicates[expr->kind].without_sign;
    return LLVMBuildICmp(self->builder, predicate, operands[0], operands[1], "");
}

static LLVMValueRef test(translator *self, LLVMValueRef value, LLVMIntPredicate predicate,
                         int64_t number)
{
    return LLVMBuildICmp(self->builder, predicate, value, constant_of(LLVMTypeOf(value), number),
                         "");
}

/* The divisor is neither 0 nor, with a sign, -1. */
static LLVMValueRef divide_safely(translator *self, const weft_expr *expr, LLVMValueRef dividend,
                                  LLVMValueRef divisor)
{
    LLVMBuilderRef builder = self->builder;
    bool wants_quotient = expr->kind == EXPR_DIV || expr->kind == EXPR_FLOOR_DIV;
    bool divisor_is_positive = expr->operands[1]->low >= 0;
    if (!weft_type_is_signed(expr->type) || (expr->operands[0]->low >= 0 && divisor_is_positive))
        return LLVMBuildBinOp(builder, wants_quotient ? LLVMUDiv : LLVMURem, dividend, divisor, "");
    if (expr->kind == EXPR_DIV || expr->kind == EXPR_REMAINDER)
        return LLVMBuildBinOp(builder, wants_quotient ? LLVMSDiv : LLVMSRem, dividend, divisor, "");
    LLVMTypeRef type = LLVMTypeOf(dividend);
    int64_t known = expr->operands[1]->low;
    if (known > 0 && known == expr->operands[1]->high && (known & (known - 1)) == 0)
        return wants_quotient
                   ? LLVMBuildAShr(builder, dividend, constant_of(type, __builtin_ctzll(known)), "")
                   : LLVMBuildAnd(builder, dividend, constant_of(type, known - 1), "");
    LLVMValueRef rest = LLVMBuildSRem(builder, dividend, divisor, "");
    LLVMValueRef is_over = test(self, rest, LLVMIntSLT, 0);
    if (!divisor_is_positive)
        is_over =
            LLVMBuildAnd(builder, test(self, rest, LLVMIntNE, 0),
                         test(self, LLVMBuildXor(builder, rest, divisor, ""), LLVMIntSLT, 0), "");
    if (!wants_quotient)
        return LLVMBuildSelect(builder, is_over, LLVMBuildAdd(builder, rest, divisor, ""), rest,
                               "");
    return LLVMBuildSub(builder, LLVMBuildSDiv(builder, dividend, divisor, ""),
                        LLVMBuildZExt(builder, is_over, type, ""), "");
}

static LLVMValueRef divide(translator *self, const weft_expr *expr, LLVMValueRef dividend,
                           LLVMValueRef divisor)
{
    if (expr->operands[1]->low > 0)
        return divide_safely(self, expr, dividend, divisor);
    LLVMBuilderRef builder = self->builder;
    /* A lane that nothing wrote must not trap either. */
    divisor = LLVMBuildFreeze(builder, divisor, "");
    LLVMValueRef is_zero = test(self, divisor, LLVMIntEQ, 0);
    LLVMValueRef is_unsafe = is_zero;
    if (weft_type_is_signed(expr->type) && expr->operands[1]->low < 0)
        is_unsafe = LLVMBuildOr(builder, is_zero, test(self, divisor, LLVMIntEQ, -1), "");
    LLVMValueRef one = constant_of(LLVMTypeOf(divisor), 1);
    LLVMValueRef result =
        divide_safely(self, expr, dividend, LLVMBuildSelect(builder, is_unsafe, one, divisor, ""));
    if (expr->kind == EXPR_DIV || expr->kind == EXPR_FLOOR_DIV)
        return LLVMBuildSelect(builder, is_unsafe, LLVMBuildMul(builder, dividend, divisor, ""),
                               result, "");
    /* The bounds of an index's remainder count on 0 here. */
    return expr->type == WEFT_INDEX ? result
                                    : LLVMBuildSelect(builder, is_zero, dividend, result, "");
}

static LLVMValueRef shift(translator *self, const weft_expr *expr, LLVMValueRef *operands)
{
    LLVMValueRef limit = constant_of(LLVMTypeOf(operands[1]), type_bits(expr->type) - 1);
    const weft_expr *count = expr->operands[1];
    bool is_in_range = count->low >= 0 && count->high < type_bits(expr->type);
    LLVMValueRef places =
        is_in_range ? operands[1] : LLVMBuildAnd(self->builder, operands[1], limit, "");
    LLVMOpcode right = weft_type_is_signed(expr->type) ? LLVMAShr : LLVMLShr;
    return LLVMBuildBinOp(self->builder, expr->kind == EXPR_SHIFT_LEFT ? LLVMShl : right,
                          operands[0], places, "");
}

/* Telling LLVM that an index does not overflow lets it turn the index into a pointer. */
static LLVMValueRef ring_operation(translator *self, const weft_expr *expr, LLVMValueRef *operands)
{
    bool wraps = expr->type != WEFT_INDEX || truncates_operands(expr, self->target);
    LLVMBuilderRef builder = self->builder;
    if (expr->kind == EXPR_ADD)
        return (wraps ? LLVMBuildAdd : LLVMBuildNSWAdd)(builder, operands[0], operands[1], "");
    if (expr->kind == EXPR_SUB)
        return (wraps ? LLVMBuildSub : LLVMBuildNSWSub)(builder, operands[0], operands[1], "");
    if (expr->kind == EXPR_MUL)
        return (wraps ? LLVMBuildMul : LLVMBuildNSWMul)(builder, operands[0], operands[1], "");
    assert(expr->kind == EXPR_MUL_ADD);
    return LLVMBuildAdd(builder, LLVMBuildMul(builder, operands[0], operands[1], ""), operands[2],
                        "");
}

static LLVMValueRef integer_arithmetic(translator *self, const weft_expr *expr,
                                       LLVMValueRef *operands)
{
    bool is_signed = weft_type_is_signed(expr->type);
    if ((expr->kind == EXPR_MIN || expr->kind == EXPR_MAX) && is_packed_word(self, expr))
        return packed_extreme(self, expr, operands);
    switch (expr->kind) {
    case EXPR_NEG:
        return LLVMBuildNeg(self->builder, operands[0], "");
    case EXPR_NOT:
        return LLVMBuildNot(self->builder, operands[0], "");
    case EXPR_ABS:
        operands[1] = constant_of(integer_type(self, 1), 0); /* the lowest value wraps */
        return is_signed ? call_on(self, "llvm.abs", operands) : operands[0];
    case EXPR_MIN:
        return call_on(self, is_signed ? "llvm.smin" : "llvm.umin", operands);
    case EXPR_MAX:
        return call_on(self, is_signed ? "llvm.smax" : "llvm.umax", operands);
    case EXPR_AND:
        return LLVMBuildAnd(self->builder, operands[0], operands[1], "");
    case EXPR_OR:
        return LLVMBuildOr(self->builder, operands[0], operands[1], "");
    case EXPR_XOR:
        return LLVMBuildXor(self->builder, operands[0], operands[1], "");
    case EXPR_SHIFT_LEFT:
    case EXPR_SHIFT_RIGHT:
        return shift(self, expr, operands);
    case EXPR_DIV:
    case EXPR_REMAINDER:
    case EXPR_FLOOR_DIV:
    case EXPR_FLOOR_MOD:
        return divide(self, expr, operands[0], operands[1]);
    default:
        return ring_operation(self, expr, operands);
    }
}

LLVMValueRef translate_arithmetic(translator *self, const weft_expr *expr, LLVMValueRef *operands)
{
    if (is_comparison(expr->kind))
        return compare(self, expr, operands);
    return weft_type_is_float(expr->type) ? real_arithmetic(self, expr, operands)
                                          : integer_arithmetic(self, expr, operands);
}
