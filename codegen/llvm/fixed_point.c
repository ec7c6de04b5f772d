/* Dot products, products of fractions, and bytes in a word. LLVM finds these instructions in
 * portable code only while the widenings stand beside them, and it moves those that do not change
 * out of the loop. So each is called by name. */
#include "codegen/llvm/translator.h"

enum {
    ARM_VECTOR_WORDS = 4,
};

/* An EXPR_DOT whose factors have a group for each sum. */
typedef struct dot_operands {
    LLVMValueRef sums;
    LLVMValueRef left;
    LLVMValueRef right;
    int lanes;
    bool is_signed[2];
} dot_operands;

static LLVMValueRef as_type(translator *self, LLVMValueRef value, LLVMTypeRef type)
{
    return LLVMBuildBitCast(self->builder, value, type, "");
}

/* A group is repeated as one integer, so that a single instruction loads and broadcasts it. */
static LLVMValueRef for_each_sum(translator *self, const weft_expr *dot, int operand,
                                 LLVMValueRef factor)
{
    int group = dot->instruction->group;
    if (lanes_of(factor) == group * dot->lanes)
        return factor;
    int bits = 8 * (int)weft_type_size(dot->operands[operand]->type);
    LLVMValueRef whole = as_type(self, factor, integer_type(self, group * bits));
    return as_type(self, splat(self, whole, dot->lanes),
                   with_lanes(integer_type(self, bits), group * dot->lanes));
}

/* `names` are for registers of 4, 8 and 16 sums. */
static LLVMValueRef call_x86(translator *self, const char *const *names, int lanes,
                             LLVMValueRef *arguments)
{
    return call_intrinsic(
        self,
        (intrinsic_call){names[lanes / 8], {NULL}, {arguments[0], arguments[1], arguments[2]}});
}

static LLVMValueRef vpdpbusd(translator *self, dot_operands dot)
{
    static const char *const names[] = {"llvm.x86.avx512.vpdpbusd.128",
                                        "llvm.x86.avx512.vpdpbusd.256",
                                        "llvm.x86.avx512.vpdpbusd.512"};
    LLVMTypeRef words = LLVMTypeOf(dot.sums);
    return call_x86(self, names, dot.lanes,
                    (LLVMValueRef[]){dot.sums, as_type(self, dot.left, words),
                                     as_type(self, dot.right, words)});
}

static LLVMValueRef pmaddwd(translator *self, dot_operands dot)
{
    static const char *const names[] = {"llvm.x86.sse2.pmadd.wd", "llvm.x86.avx2.pmadd.wd",
                                        "llvm.x86.avx512.pmaddw.d.512"};
    LLVMValueRef pairs =
        call_x86(self, names, dot.lanes, (LLVMValueRef[]){dot.left, dot.right, NULL});
    return LLVMBuildAdd(self->builder, dot.sums, pairs, "");
}

static LLVMValueRef pmaddubsw(translator *self, dot_operands dot)
{
    static const char *const names[] = {"llvm.x86.ssse3.pmadd.ub.sw.128",
                                        "llvm.x86.avx2.pmadd.ub.sw",
                                        "llvm.x86.avx512.pmaddubs.w.512"};
    dot.left = call_x86(self, names, dot.lanes, (LLVMValueRef[]){dot.left, dot.right, NULL});
    dot.right = constant_of(LLVMTypeOf(dot.left), 1);
    return pmaddwd(self, dot);
}

static bool is_aarch64(const translator *self)
{
    return self->target->arm == ARM_AARCH64;
}

static LLVMValueRef sdot(translator *self, dot_operands dot)
{
    return call_intrinsic(self, (intrinsic_call){dot.is_signed[0] ? "llvm.aarch64.neon.sdot"
                                                                  : "llvm.aarch64.neon.udot",
                                                 {LLVMTypeOf(dot.sums), LLVMTypeOf(dot.left)},
                                                 {dot.sums, dot.left, dot.right}});
}

static LLVMValueRef smull_sadalp(translator *self, dot_operands dot)
{
    static const char *const products[2][2] = {
        {"llvm.arm.neon.vmullu", "llvm.arm.neon.vmulls"},
        {"llvm.aarch64.neon.umull", "llvm.aarch64.neon.smull"}};
    static const char *const pair_sums[2][2] = {
        {"llvm.arm.neon.vpadalu", "llvm.arm.neon.vpadals"},
        {"llvm.aarch64.neon.uaddlp", "llvm.aarch64.neon.saddlp"}};
    LLVMTypeRef halves = with_lanes(integer_type(self, WORD_BITS / 2), 2 * dot.lanes);
    LLVMValueRef wide = call_intrinsic(
        self, (intrinsic_call){
                  products[is_aarch64(self)][dot.is_signed[0]], {halves}, {dot.left, dot.right}});
    intrinsic_call call = {pair_sums[is_aarch64(self)][dot.is_signed[0]],
                           {LLVMTypeOf(dot.sums), halves},
                           {dot.sums, wide}};
    if (!is_aarch64(self))
        return call_intrinsic(self, call);
    call.arguments[0] = wide;
    return LLVMBuildAdd(self->builder, dot.sums, call_intrinsic(self, call), "");
}

static LLVMValueRef vmladav(translator *self, dot_operands dot)
{
    LLVMValueRef no = constant_32(self, 0);
    return call_intrinsic(self, (intrinsic_call){"llvm.arm.mve.vmldava",
                                                 {LLVMTypeOf(dot.left)},
                                                 {constant_32(self, !dot.is_signed[0]), no, no,
                                                  dot.sums, dot.left, dot.right}});
}

/* Bytes `first` and `first + 2` of four, each widened into half a word. */
static LLVMValueRef spread_bytes(translator *self, LLVMValueRef bytes, int first, bool is_signed)
{
    LLVMValueRef word = as_type(self, bytes, integer_type(self, WORD_BITS));
    if (first)
        word = call_intrinsic(
            self,
            (intrinsic_call){"llvm.fshr", {LLVMTypeOf(word)}, {word, word, constant_32(self, 8)}});
    return call_intrinsic(
        self, (intrinsic_call){is_signed ? "llvm.arm.sxtb16" : "llvm.arm.uxtb16", {NULL}, {word}});
}

static LLVMValueRef smlad(translator *self, dot_operands dot)
{
    for (int first = 0; first < 2; first++)
        dot.sums = call_intrinsic(
            self,
            (intrinsic_call){"llvm.arm.smlad",
                             {NULL},
                             {spread_bytes(self, dot.left, first, dot.is_signed[0]),
                              spread_bytes(self, dot.right, first, dot.is_signed[1]), dot.sums}});
    return dot.sums;
}

LLVMValueRef translate_dot(translator *self, const weft_expr *dot, LLVMValueRef *operands)
{
    static LLVMValueRef (*const writers[])(translator *, dot_operands) = {
        [DOT_VPDPBUSD] = vpdpbusd, [DOT_PMADDUBSW] = pmaddubsw,       [DOT_PMADDWD] = pmaddwd,
        [DOT_SDOT] = sdot,         [DOT_SMULL_SADALP] = smull_sadalp, [DOT_VMLADAV] = vmladav,
        [DOT_SMLAD] = smlad,
    };
    const weft_type *types = dot->instruction->types;
    return writers[dot->instruction->sequence](
        self, (dot_operands){operands[0],
                             for_each_sum(self, dot, 1, operands[1]),
                             for_each_sum(self, dot, 2, operands[2]),
                             dot->lanes,
                             {weft_type_is_signed(types[0]), weft_type_is_signed(types[1])}});
}

LLVMValueRef multiply_fractions(translator *self, LLVMValueRef left, LLVMValueRef right)
{
    const char *name = self->target->has_helium ? "llvm.arm.mve.vqrdmulh"
                       : is_aarch64(self)       ? "llvm.aarch64.neon.sqrdmulh"
                                                : "llvm.arm.neon.vqrdmulh";
    int count = (lanes_of(left) + ARM_VECTOR_WORDS - 1) / ARM_VECTOR_WORDS;
    LLVMValueRef *parts = ARENA_NEW(self->context, LLVMValueRef, count);
    for (int i = 0; i < count; i++) {
        LLVMValueRef one = slice(self, left, i * ARM_VECTOR_WORDS, ARM_VECTOR_WORDS);
        LLVMValueRef other = slice(self, right, i * ARM_VECTOR_WORDS, ARM_VECTOR_WORDS);
        parts[i] = call_intrinsic(self, (intrinsic_call){name, {LLVMTypeOf(one)}, {one, other}});
    }
    return slice(self, concatenate(self, parts, count), 0, lanes_of(left));
}

bool is_packed_word(const translator *self, const weft_expr *expr)
{
    return expr->lanes == self->target->packed_bytes &&
           (expr->type == WEFT_I8 || expr->type == WEFT_U8);
}

/* The subtraction sets a flag for each byte, by which `sel` then chooses. */
LLVMValueRef packed_extreme(translator *self, const weft_expr *expr, LLVMValueRef *operands)
{
    LLVMValueRef words[2];
    for (int i = 0; i < 2; i++)
        words[i] = as_type(self, operands[i], integer_type(self, WORD_BITS));
    call_intrinsic(self,
                   (intrinsic_call){expr->type == WEFT_I8 ? "llvm.arm.ssub8" : "llvm.arm.usub8",
                                    {NULL},
                                    {words[0], words[1]}});
    bool is_min = expr->kind == EXPR_MIN;
    LLVMValueRef chosen = call_intrinsic(
        self, (intrinsic_call){"llvm.arm.sel", {NULL}, {words[is_min], words[!is_min]}});
    return as_type(self, chosen, LLVMTypeOf(operands[0]));
}
