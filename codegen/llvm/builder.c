/* Types, constants and control flow: short ways to say what LLVM's C API says at length. */
#include "codegen/llvm/translator.h"

#include <assert.h>
#include <string.h>

LLVMTypeRef integer_type(const translator *self, int bits)
{
    return LLVMIntTypeInContext(self->llvm, (unsigned)bits);
}

LLVMTypeRef with_lanes(LLVMTypeRef element, int lanes)
{
    return lanes > 1 ? LLVMVectorType(element, (unsigned)lanes) : element;
}

LLVMTypeRef stored_type(const translator *self, weft_type type)
{
    if (type == WEFT_F32)
        return LLVMFloatTypeInContext(self->llvm);
    if (type == WEFT_F64)
        return LLVMDoubleTypeInContext(self->llvm);
    return integer_type(self, 8 * (int)weft_type_size(type));
}

LLVMTypeRef value_type(const translator *self, const weft_expr *expr)
{
    LLVMTypeRef lane = weft_type_is_float(expr->type)
                           ? stored_type(self, expr->type)
                           : integer_type(self, value_bits(expr, self->target));
    return with_lanes(lane, expr->lanes);
}

static bool is_vector(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

int lanes_of(LLVMValueRef value)
{
    return is_vector(LLVMTypeOf(value)) ? (int)LLVMGetVectorSize(LLVMTypeOf(value)) : 1;
}

LLVMValueRef constant_of(LLVMTypeRef type, int64_t value)
{
    if (!is_vector(type))
        return LLVMConstInt(type, (unsigned long long)value, true);
    unsigned lanes = LLVMGetVectorSize(type);
    LLVMValueRef one = constant_of(LLVMGetElementType(type), value);
    LLVMTypeRef picks = LLVMVectorType(LLVMInt32TypeInContext(LLVMGetTypeContext(type)), lanes);
    LLVMValueRef single = LLVMConstVector(&one, 1);
    return LLVMConstShuffleVector(single, single, LLVMConstNull(picks));
}

LLVMValueRef constant_32(const translator *self, int value)
{
    return constant_of(integer_type(self, 32), value);
}

LLVMValueRef splat(translator *self, LLVMValueRef value, int lanes)
{
    if (lanes == 1)
        return value;
    LLVMValueRef nothing = LLVMGetPoison(with_lanes(LLVMTypeOf(value), lanes));
    LLVMValueRef first =
        LLVMBuildInsertElement(self->builder, nothing, value, constant_32(self, 0), "");
    LLVMValueRef picks = LLVMConstNull(with_lanes(integer_type(self, 32), lanes));
    return LLVMBuildShuffleVector(self->builder, first, nothing, picks, "");
}

static LLVMValueRef pick_run(translator *self, LLVMValueRef left, LLVMValueRef right, int first,
                             int count, int available)
{
    LLVMValueRef *picks = ARENA_NEW(self->context, LLVMValueRef, count);
    for (int i = 0; i < count; i++) {
        bool is_there = first + i >= 0 && first + i < available;
        picks[i] = constant_32(self, is_there ? first + i : available);
    }
    return LLVMBuildShuffleVector(self->builder, left, right,
                                  LLVMConstVector(picks, (unsigned)count), "");
}

LLVMValueRef slice(translator *self, LLVMValueRef vector, int first, int count)
{
    int lanes = lanes_of(vector);
    if (first == 0 && count == lanes)
        return vector;
    return pick_run(self, vector, LLVMConstNull(LLVMTypeOf(vector)), first, count, lanes);
}

LLVMValueRef concatenate(translator *self, LLVMValueRef *parts, int count)
{
    if (count == 1)
        return parts[0];
    int half = (count + 1) / 2;
    LLVMValueRef left = concatenate(self, parts, half);
    LLVMValueRef right = concatenate(self, parts + half, count - half);
    int lanes = lanes_of(left) + lanes_of(right);
    return pick_run(self, left, slice(self, right, 0, lanes_of(left)), 0, lanes, lanes);
}

LLVMValueRef resize(translator *self, LLVMValueRef value, int bits)
{
    LLVMTypeRef type = with_lanes(integer_type(self, bits), lanes_of(value));
    return LLVMBuildIntCast2(self->builder, value, type, true, "");
}

LLVMValueRef call_function(translator *self, LLVMValueRef callee, LLVMValueRef *arguments)
{
    return LLVMBuildCall2(self->builder, LLVMGlobalGetValueType(callee), callee, arguments,
                          LLVMCountParams(callee), "");
}

LLVMValueRef call_intrinsic(translator *self, intrinsic_call call)
{
    unsigned id = LLVMLookupIntrinsicID(call.name, strlen(call.name));
    assert(id);
    size_t overloads = 0;
    while (overloads < (size_t)COUNT_OF(call.overloads) && call.overloads[overloads])
        overloads++;
    LLVMValueRef callee = LLVMGetIntrinsicDeclaration(self->output, id, call.overloads, overloads);
    return call_function(self, callee, call.arguments);
}

LLVMValueRef fence(translator *self, LLVMValueRef real)
{
    return call_intrinsic(self,
                          (intrinsic_call){"llvm.arithmetic.fence", {LLVMTypeOf(real)}, {real}});
}

void add_attribute(translator *self, LLVMValueRef function, unsigned place, const char *name)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(function, place, LLVMCreateEnumAttribute(self->llvm, kind, 0));
}

LLVMBasicBlockRef new_block(translator *self, const char *name)
{
    return LLVMAppendBasicBlockInContext(self->llvm, self->function, name);
}

void jump(translator *self, LLVMBasicBlockRef block, LLVMBasicBlockRef next)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(self->builder);
    if (!LLVMGetBasicBlockTerminator(current))
        LLVMBuildBr(self->builder, block);
    LLVMMoveBasicBlockAfter(next, current);
    LLVMPositionBuilderAtEnd(self->builder, next);
}

LLVMValueRef reserve_stack(translator *self, LLVMTypeRef type, const char *name)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(self->builder);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(self->function);
    LLVMPositionBuilder(self->builder, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef space = LLVMBuildAlloca(self->builder, type, name);
    LLVMPositionBuilderAtEnd(self->builder, current);
    return space;
}

fork_in_code begin_if(translator *self, LLVMValueRef condition, bool is_likely)
{
    LLVMBasicBlockRef then = new_block(self, "then");
    fork_in_code blocks = {new_block(self, "else"), new_block(self, "after")};
    LLVMValueRef branch = LLVMBuildCondBr(self->builder, condition, then, blocks.otherwise);
    if (is_likely) {
        LLVMMetadataRef weights[] = {
            LLVMMDStringInContext2(self->llvm, "branch_weights", strlen("branch_weights")),
            LLVMValueAsMetadata(constant_32(self, 100)),
            LLVMValueAsMetadata(constant_32(self, 1)),
        };
        LLVMMetadataRef node = LLVMMDNodeInContext2(self->llvm, weights, COUNT_OF(weights));
        LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(self->llvm, "prof", strlen("prof")),
                        LLVMMetadataAsValue(self->llvm, node));
    }
    jump(self, then, then);
    return blocks;
}

void begin_else(translator *self, fork_in_code blocks)
{
    jump(self, blocks.after, blocks.otherwise);
}

void end_else(translator *self, fork_in_code blocks)
{
    jump(self, blocks.after, blocks.after);
}

LLVMValueRef begin_loop(translator *self, LLVMValueRef first, const char *name)
{
    LLVMBasicBlockRef before = LLVMGetInsertBlock(self->builder);
    LLVMBasicBlockRef body = new_block(self, "loop");
    jump(self, body, body);
    LLVMValueRef counter = LLVMBuildPhi(self->builder, LLVMTypeOf(first), name);
    LLVMAddIncoming(counter, &first, &before, 1);
    return counter;
}

void end_loop(translator *self, LLVMValueRef counter, LLVMValueRef end)
{
    LLVMValueRef one = constant_of(LLVMTypeOf(counter), 1);
    LLVMValueRef next = LLVMBuildNSWAdd(self->builder, counter, one, "");
    LLVMBasicBlockRef last = LLVMGetInsertBlock(self->builder);
    LLVMAddIncoming(counter, &next, &last, 1);
    LLVMBasicBlockRef after = new_block(self, "done");
    LLVMValueRef goes_on = LLVMBuildICmp(self->builder, LLVMIntNE, next, end, "");
    LLVMBuildCondBr(self->builder, goes_on, LLVMGetInstructionParent(counter), after);
    jump(self, after, after);
}
