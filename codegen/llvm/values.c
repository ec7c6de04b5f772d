/* Expressions: constants, conversions and the making of vectors. */
#include "codegen/llvm/translator.h"
#include "ir/support/number.h"

#include <assert.h>

static LLVMValueRef translate_constant(translator *self, const weft_expr *expr)
{
    if (expr->type == WEFT_F16)
        return constant_of(value_type(self, expr), real_to_half(expr->real));
    if (weft_type_is_float(expr->type))
        return splat(self, LLVMConstReal(stored_type(self, expr->type), expr->real), expr->lanes);
    return constant_of(value_type(self, expr), expr->integer);
}

static LLVMValueRef real_to_integer(translator *self, const weft_expr *expr, LLVMValueRef value)
{
    LLVMTypeRef type = value_type(self, expr);
    bool is_signed = weft_type_is_signed(expr->type);
    value = fence_on_helium(self, value);
    if (expr->kind == EXPR_CAST)
        return call_intrinsic(self,
                              (intrinsic_call){is_signed ? "llvm.fptosi.sat" : "llvm.fptoui.sat",
                                               {type, LLVMTypeOf(value)},
                                               {value}});
    /* Every machine converts to int32, and few to anything narrower. */
    if (type_bits(expr->type) < 32) {
        LLVMTypeRef words = with_lanes(integer_type(self, 32), expr->lanes);
        return LLVMBuildTrunc(self->builder, LLVMBuildFPToSI(self->builder, value, words, ""), type,
                              "");
    }
    return LLVMBuildCast(self->builder, is_signed ? LLVMFPToSI : LLVMFPToUI, value, type, "");
}

static LLVMValueRef integer_to_real(translator *self, const weft_expr *source, LLVMValueRef value,
                                    LLVMTypeRef type)
{
    bool is_signed = weft_type_is_signed(source->type);
    if (source->low >= INT32_MIN && source->high <= INT32_MAX) {
        LLVMTypeRef words = with_lanes(integer_type(self, 32), source->lanes);
        value = LLVMBuildIntCast2(self->builder, value, words, is_signed, "");
        is_signed = true;
    }
    return fence_on_helium(
        self, LLVMBuildCast(self->builder, is_signed ? LLVMSIToFP : LLVMUIToFP, value, type, ""));
}

static LLVMValueRef translate_conversion(translator *self, const weft_expr *expr)
{
    LLVMBuilderRef builder = self->builder;
    weft_expr *source = expr->operands[0];
    LLVMValueRef value = translate_expr(self, source);
    LLVMTypeRef halves = with_lanes(LLVMHalfTypeInContext(self->llvm), expr->lanes);
    if (source->type == WEFT_F16)
        value = LLVMBuildBitCast(builder, value, halves, "");
    bool from_real = weft_type_is_float(source->type);
    if (expr->type == WEFT_BOOL) {
        LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(value));
        return from_real ? LLVMBuildFCmp(builder, LLVMRealUNE, value, zero, "")
                         : LLVMBuildICmp(builder, LLVMIntNE, value, zero, "");
    }
    LLVMTypeRef type = value_type(self, expr);
    if (!weft_type_is_float(expr->type))
        return from_real
                   ? real_to_integer(self, expr, value)
                   : LLVMBuildIntCast2(builder, value, type, weft_type_is_signed(source->type), "");
    LLVMTypeRef real = expr->type == WEFT_F16 ? halves : type;
    value = from_real ? LLVMBuildFPCast(builder, value, real, "")
                      : integer_to_real(self, source, value, real);
    /* LLVM would narrow the arithmetic back to float16, and then compare lane by lane. */
    if (source->type == WEFT_F16 && expr->lanes > 1)
        value = fence(self, value);
    return LLVMBuildBitCast(builder, value, type, "");
}

static LLVMValueRef translate_bitcast(translator *self, const weft_expr *expr)
{
    weft_expr *source = expr->operands[0];
    LLVMValueRef value =
        source->type == WEFT_INDEX ? translate_as(self, source, 64) : translate_expr(self, source);
    return LLVMBuildBitCast(self->builder, value, value_type(self, expr), "");
}

static LLVMValueRef translate_ramp(translator *self, int lanes, LLVMValueRef base,
                                   LLVMValueRef stride)
{
    LLVMValueRef *numbers = ARENA_NEW(self->context, LLVMValueRef, lanes);
    for (int i = 0; i < lanes; i++)
        numbers[i] = constant_of(LLVMTypeOf(base), i);
    LLVMValueRef offsets = LLVMBuildMul(self->builder, splat(self, stride, lanes),
                                        LLVMConstVector(numbers, (unsigned)lanes), "");
    return LLVMBuildAdd(self->builder, splat(self, base, lanes), offsets, "");
}

static LLVMValueRef translate_shuffle(translator *self, const weft_expr *expr,
                                      LLVMValueRef *operands)
{
    LLVMValueRef first = operands[0];
    LLVMValueRef second = operands[expr->operand_count - 1];
    if (expr->operands[0]->lanes == 1) {
        first = LLVMBuildInsertElement(self->builder, splat(self, first, 2), second,
                                       constant_32(self, 1), "");
        second = first;
    }
    LLVMValueRef *picks = ARENA_NEW(self->context, LLVMValueRef, expr->lanes);
    for (int i = 0; i < expr->lanes; i++)
        picks[i] = constant_32(self, expr->picks[i]);
    LLVMValueRef picked = LLVMBuildShuffleVector(self->builder, first, second,
                                                 LLVMConstVector(picks, (unsigned)expr->lanes), "");
    if (expr->lanes > 1)
        return picked;
    return LLVMBuildExtractElement(self->builder, picked, constant_32(self, 0), "");
}

static LLVMValueRef combine(translator *self, const weft_expr *expr, LLVMValueRef *operands)
{
    switch (expr->kind) {
    case EXPR_SELECT:
        return LLVMBuildSelect(self->builder, operands[0], operands[1], operands[2], "");
    case EXPR_BROADCAST:
        return splat(self, operands[0], expr->lanes);
    case EXPR_RAMP:
        return translate_ramp(self, expr->lanes, operands[0], operands[1]);
    case EXPR_DOT:
        return translate_dot(self, expr, operands);
    case EXPR_MUL_FRACTIONS:
        return multiply_fractions(self, operands[0], operands[1]);
    case EXPR_SHUFFLE:
        return translate_shuffle(self, expr, operands);
    default:
        return translate_arithmetic(self, expr, operands);
    }
}

static LLVMValueRef translate_operation(translator *self, const weft_expr *expr)
{
    LLVMValueRef operands[3] = {0};
    assert(expr->operand_count <= COUNT_OF(operands));
    for (int i = 0; i < expr->operand_count; i++) {
        operands[i] = translate_expr(self, expr->operands[i]);
        if (expr->operands[i]->type == WEFT_INDEX)
            operands[i] = resize(self, operands[i], operation_bits(expr, self->target));
    }
    LLVMValueRef result = combine(self, expr, operands);
    return expr->type == WEFT_INDEX ? resize(self, result, value_bits(expr, self->target)) : result;
}

static LLVMValueRef translate_node(translator *self, weft_expr *expr)
{
    switch (expr->kind) {
    case EXPR_CONSTANT:
        return translate_constant(self, expr);
    case EXPR_VARIABLE:
        return map_get(&self->scope, expr);
    case EXPR_LOAD:
        return translate_load(self, expr);
    case EXPR_CAST:
    case EXPR_CONVERT:
        return translate_conversion(self, expr);
    case EXPR_BITCAST:
        return translate_bitcast(self, expr);
    default:
        return translate_operation(self, expr);
    }
}

LLVMValueRef translate_expr(translator *self, weft_expr *expr)
{
    LLVMValueRef value = map_get(&self->computed, expr);
    if (!value) {
        value = translate_node(self, expr);
        assert(value);
        map_put(&self->computed, expr, value);
    }
    return value;
}

LLVMValueRef translate_as(translator *self, weft_expr *expr, int bits)
{
    return resize(self, translate_expr(self, expr), bits);
}
