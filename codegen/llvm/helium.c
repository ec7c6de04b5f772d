/* What Arm's M-profile vectors need beyond LLVM's portable operations. LLVM 19 miscompiles some of
 * those for Helium, so each function here says which transformation it avoids, and why. LLVM can
 * switch these off only by options of the whole process, which a library must not set. */
#include "codegen/llvm/access.h"

enum {
    REGISTER_BITS = 128,
};

/* Two transformations need this:
 * - LLVM merges a conversion and a multiplication by a power of two into a fixed-point `vcvt`. If
 *   the block has another use for the number of fraction bits, it puts that number in a register,
 *   and encodes the register in place of the immediate.
 * - Helium's "greater" is false for NaN, but its "less" is true, and only the second operand may be
 *   a scalar. LLVM turns `broadcast > x` into `x < scalar` all the same. */
LLVMValueRef fence_on_helium(translator *self, LLVMValueRef real)
{
    return self->target->has_helium && lanes_of(real) > 1 ? fence(self, real) : real;
}

/* Whether the shuffle fills whole registers from evenly spaced lanes, and cannot merge with
 * another one. */
static bool is_regular(LLVMValueRef shuffle)
{
    int lanes = lanes_of(shuffle);
    int first = LLVMGetMaskValue(shuffle, 0);
    int stride = LLVMGetMaskValue(shuffle, 1) - first;
    for (int i = 0; i < lanes; i++) {
        int pick = LLVMGetMaskValue(shuffle, (unsigned)i);
        if (pick == LLVMGetUndefMaskElem() || pick != first + i * stride)
            return false;
    }
    return (lanes & (lanes - 1)) == 0 && !LLVMIsAShuffleVectorInst(LLVMGetOperand(shuffle, 0)) &&
           !LLVMIsAShuffleVectorInst(LLVMGetOperand(shuffle, 1));
}

/* LLVM widens a register into two halves, and has a shortcut for a half that a shuffle took from
 * the even or the odd lanes. If just one half can take it, instruction selection never ends. */
static void fence_widening(translator *self, LLVMValueRef cast)
{
    LLVMOpcode kind = LLVMGetInstructionOpcode(cast);
    if (kind != LLVMZExt && kind != LLVMSExt && kind != LLVMUIToFP && kind != LLVMSIToFP)
        return;
    LLVMValueRef narrow = LLVMGetOperand(cast, 0);
    if (!LLVMIsAShuffleVectorInst(narrow))
        return;
    LLVMTypeRef element = LLVMGetElementType(LLVMTypeOf(narrow));
    int bits = (int)LLVMGetIntTypeWidth(element);
    int lanes = lanes_of(narrow);
    if ((bits != 8 && bits != 16) || 2 * lanes * bits <= REGISTER_BITS || is_regular(narrow))
        return;
    /* A fence takes only floats. */
    int registers = (lanes * bits + REGISTER_BITS - 1) / REGISTER_BITS;
    LLVMTypeRef floats =
        with_lanes(stored_type(self, WEFT_F32), registers * REGISTER_BITS / WORD_BITS);
    LLVMPositionBuilderBefore(self->builder, cast);
    LLVMValueRef whole = slice(self, narrow, 0, registers * REGISTER_BITS / bits);
    LLVMValueRef fenced = fence(self, LLVMBuildBitCast(self->builder, whole, floats, ""));
    whole = LLVMBuildBitCast(self->builder, fenced, LLVMTypeOf(whole), "");
    LLVMSetOperand(cast, 0, slice(self, whole, 0, lanes));
}

void fence_widened_shuffles(translator *self)
{
    if (!self->target->has_helium)
        return;
    for (LLVMValueRef function = LLVMGetFirstFunction(self->output); function;
         function = LLVMGetNextFunction(function))
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
             block = LLVMGetNextBasicBlock(block))
            for (LLVMValueRef each = LLVMGetFirstInstruction(block); each;
                 each = LLVMGetNextInstruction(each))
                fence_widening(self, each);
}

/* LLVM turns a vector's test for NaN into one that never holds, so this test is on the bits. */
LLVMValueRef helium_is_number(translator *self, LLVMValueRef floats)
{
    const int64_t doubled_infinity = 0xff000000;
    LLVMTypeRef words = with_lanes(integer_type(self, WORD_BITS), lanes_of(floats));
    LLVMValueRef bits = LLVMBuildBitCast(self->builder, floats, words, "");
    return LLVMBuildICmp(self->builder, LLVMIntULE, LLVMBuildAdd(self->builder, bits, bits, ""),
                         constant_of(words, doubled_infinity), "");
}

/* Gathers and scatters name Helium's own instructions, one for each register. Given a portable one,
 * LLVM's pass `arm-mve-gather-scatter-lowering` folds the address arithmetic into the loop's
 * counter and leaves the exit test as it was, so the loop runs for the wrong count. */

/* An access in the instructions' terms. A lane holds an unsigned offset, and then an element. */
typedef struct indexed_access {
    LLVMValueRef base;
    LLVMValueRef offsets; /* in elements */
    LLVMValueRef mask;
    int element_bits;
    int lane_bits;
} indexed_access;

/* The narrowest lanes that hold the elements and the offsets, and do not leave half a register
 * empty. */
static int choose_lane_bits(const memory_access *where)
{
    int bits = 8 * where->element_bytes;
    while (bits < WORD_BITS && (where->offsets->low < 0 || where->offsets->high >> bits ||
                                2 * where->lanes * bits <= REGISTER_BITS))
        bits *= 2;
    return bits;
}

/* The lanes of `even` and `odd` in turn. */
static LLVMValueRef interleave(translator *self, LLVMValueRef even, LLVMValueRef odd)
{
    int lanes = 2 * lanes_of(even);
    LLVMValueRef *picks = ARENA_NEW(self->context, LLVMValueRef, lanes);
    for (int i = 0; i < lanes; i++)
        picks[i] = constant_32(self, i / 2 + i % 2 * lanes_of(even));
    return LLVMBuildShuffleVector(self->builder, even, odd, LLVMConstVector(picks, (unsigned)lanes),
                                  "");
}

/* An element of 64 bits is moved as its two words. */
static indexed_access describe(translator *self, const memory_access *where, LLVMValueRef mask)
{
    int bits = choose_lane_bits(where);
    if (bits <= WORD_BITS)
        return (indexed_access){where->base, translate_as(self, where->offsets, bits), mask,
                                8 * where->element_bytes, bits};
    LLVMValueRef offsets = translate_as(self, where->offsets, WORD_BITS);
    LLVMValueRef low = LLVMBuildAdd(self->builder, offsets, offsets, "");
    LLVMValueRef high = LLVMBuildAdd(self->builder, low, constant_of(LLVMTypeOf(low), 1), "");
    return (indexed_access){where->base, interleave(self, low, high), interleave(self, mask, mask),
                            WORD_BITS, WORD_BITS};
}

static LLVMTypeRef elements_type(const translator *self, const indexed_access *access)
{
    return with_lanes(integer_type(self, access->element_bits), lanes_of(access->offsets));
}

/* Scatters `values` from lane `first` on, or gathers those lanes if `values` is NULL. */
static LLVMValueRef move_register(translator *self, const indexed_access *access, int first,
                                  LLVMValueRef values)
{
    int width = REGISTER_BITS / access->lane_bits;
    LLVMValueRef offsets = slice(self, access->offsets, first, width);
    LLVMValueRef mask = unless_true(slice(self, access->mask, first, width));
    LLVMTypeRef type = LLVMTypeOf(offsets);
    if (mask && LLVMIsNull(mask))
        return LLVMConstNull(type);
    LLVMTypeRef mask_type = mask ? LLVMTypeOf(mask) : NULL;
    LLVMValueRef bits = constant_32(self, access->element_bits);
    LLVMValueRef shift = constant_32(self, __builtin_ctz((unsigned)access->element_bits / 8));
    if (values)
        return call_intrinsic(
            self, (intrinsic_call){mask ? "llvm.arm.mve.vstr.scatter.offset.predicated"
                                        : "llvm.arm.mve.vstr.scatter.offset",
                                   {self->pointer, type, type, mask_type},
                                   {access->base, offsets, slice(self, values, first, width), bits,
                                    shift, mask}});
    LLVMValueRef is_unsigned = constant_32(self, 1);
    return call_intrinsic(
        self, (intrinsic_call){mask ? "llvm.arm.mve.vldr.gather.offset.predicated"
                                    : "llvm.arm.mve.vldr.gather.offset",
                               {type, self->pointer, type, mask_type},
                               {access->base, offsets, bits, shift, is_unsigned, mask}});
}

LLVMValueRef helium_gather(translator *self, const memory_access *where, LLVMValueRef mask)
{
    indexed_access access = describe(self, where, mask);
    int lanes = lanes_of(access.offsets);
    int width = REGISTER_BITS / access.lane_bits;
    int count = (lanes + width - 1) / width;
    LLVMValueRef *parts = ARENA_NEW(self->context, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        parts[i] = move_register(self, &access, i * width, NULL);
    LLVMValueRef whole = slice(self, concatenate(self, parts, count), 0, lanes);
    return LLVMBuildBitCast(self->builder, resize(self, whole, access.element_bits),
                            with_lanes(where->element, where->lanes), "");
}

void helium_scatter(translator *self, const memory_access *where, LLVMValueRef mask,
                    LLVMValueRef value)
{
    indexed_access access = describe(self, where, mask);
    value = LLVMBuildBitCast(self->builder, value, elements_type(self, &access), "");
    value = resize(self, value, access.lane_bits);
    for (int first = 0; first < lanes_of(value); first += REGISTER_BITS / access.lane_bits)
        move_register(self, &access, first, value);
}
