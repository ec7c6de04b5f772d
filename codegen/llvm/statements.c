/* Statements. */
#include "codegen/llvm/translator.h"

/* The loop ends at `end`, or after the iteration whose condition fails. Gives that end. */
static LLVMValueRef translate_while(translator *self, const statement *loop, LLVMValueRef counter,
                                    LLVMValueRef end)
{
    map_clear(&self->computed);
    LLVMValueRef holds = translate_expr(self, loop->expr);
    fork_in_code blocks = begin_if(self, holds, false);
    translate_statement(self, loop->body);
    begin_else(self, blocks);
    end_else(self, blocks);
    LLVMValueRef next =
        LLVMBuildAdd(self->builder, counter, constant_of(LLVMTypeOf(counter), 1), "");
    return LLVMBuildSelect(self->builder, holds, end, next, "");
}

static void translate_for(translator *self, const statement *loop)
{
    const variable *range = loop->variable->variable;
    int bits = value_bits(loop->variable, self->target);
    LLVMValueRef begin = translate_as(self, range->begin, bits);
    LLVMValueRef end = translate_as(self, range->end, bits);
    LLVMValueRef runs = range->begin->high < range->end->low
                            ? constant_of(integer_type(self, 1), 1)
                            : LLVMBuildICmp(self->builder, LLVMIntSLT, begin, end, "");
    fork_in_code blocks = begin_if(self, runs, false);
    LLVMValueRef counter = begin_loop(self, begin, range->name);
    map_put(&self->scope, loop->variable, counter);
    if (loop->expr)
        end = translate_while(self, loop, counter, end);
    else
        translate_statement(self, loop->body);
    end_loop(self, counter, end);
    begin_else(self, blocks);
    end_else(self, blocks);
}

static void translate_if(translator *self, const statement *code)
{
    fork_in_code blocks = begin_if(self, translate_expr(self, code->expr), false);
    translate_statement(self, code->body);
    begin_else(self, blocks);
    translate_statement(self, code->otherwise);
    end_else(self, blocks);
}

static void mark_lifetime(translator *self, const char *marker, LLVMValueRef space, int64_t bytes)
{
    LLVMValueRef size = constant_of(integer_type(self, 64), bytes);
    call_intrinsic(self, (intrinsic_call){marker, {self->pointer}, {size, space}});
}

/* With their lifetimes marked, the buffers of loops that follow each other share their bytes. */
static void translate_allocate(translator *self, const statement *code)
{
    const buffer *storage = code->buffer;
    int64_t count = storage->count->high;
    int64_t alignment = (int64_t)weft_type_size(storage->type);
    int64_t bytes = count * alignment;
    LLVMTypeRef type = LLVMArrayType2(stored_type(self, storage->type), (uint64_t)count);
    LLVMValueRef space = reserve_stack(self, type, storage->name);
    while (alignment < self->target->buffer_alignment && 2 * alignment <= bytes)
        alignment *= 2;
    LLVMSetAlignment(space, (unsigned)alignment);
    map_put(&self->scope, storage, space);
    mark_lifetime(self, "llvm.lifetime.start", space, bytes);
    translate_statement(self, code->body);
    mark_lifetime(self, "llvm.lifetime.end", space, bytes);
}

static void translate_return(translator *self, weft_expr *result)
{
    LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(self->function));
    LLVMBuildRet(self->builder, translate_as(self, result, (int)LLVMGetIntTypeWidth(type)));
    LLVMBasicBlockRef unreached = new_block(self, "unreached");
    jump(self, unreached, unreached);
}

void translate_statement(translator *self, const statement *code)
{
    if (!code)
        return;
    map_clear(&self->computed);
    switch (code->kind) {
    case STATEMENT_BLOCK:
        FOR_EACH (statement, child, code->children)
            translate_statement(self, child);
        break;
    case STATEMENT_FOR:
        translate_for(self, code);
        break;
    case STATEMENT_IF:
        translate_if(self, code);
        break;
    case STATEMENT_ALLOCATE:
        translate_allocate(self, code);
        break;
    case STATEMENT_STORE:
        translate_store(self, code);
        break;
    case STATEMENT_PREFETCH:
        translate_prefetch(self, code->expr);
        break;
    case STATEMENT_BARRIER: /* only devices have them */
        break;
    case STATEMENT_CALL:
        translate_call(self, code);
        break;
    case STATEMENT_RETURN:
        translate_return(self, code->expr);
        break;
    }
}
