/* Kernels, calls of them, and the constants that they are given. */
#include "codegen/llvm/translator.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

enum {
    LONGEST_LABEL = 64,
    /* Each parameter is live all through a kernel, which LLVM pays for in each of its blocks. */
    MOST_BUFFER_PARAMETERS = 32,
};

/* A local symbol. LLVM numbers those that collide. */
static const char *symbol_for(const translator *self, const char *label)
{
    char clean[LONGEST_LABEL + 1] = "";
    for (int i = 0; i < LONGEST_LABEL && label[i]; i++)
        clean[i] = label[i] > 0 && isalnum((unsigned char)label[i]) ? label[i] : '_';
    return weft_format(self->context, "%s_%s", self->name, clean);
}

LLVMValueRef add_function(translator *self, const char *name, LLVMTypeRef type, bool is_exported)
{
    LLVMValueRef function = LLVMAddFunction(self->output, symbol_for(self, name), type);
    add_attribute(self, function, LLVMAttributeFunctionIndex, "nounwind");
    if (!is_exported) {
        LLVMSetLinkage(function, LLVMInternalLinkage);
        LLVMSetUnnamedAddress(function, LLVMGlobalUnnamedAddr);
    }
    return function;
}

void begin_function(translator *self, LLVMValueRef function)
{
    self->function = function;
    self->workspace = self->state = NULL;
    self->needs_fence = false;
    map_clear(&self->scope);
    map_clear(&self->computed);
    LLVMPositionBuilderAtEnd(self->builder, new_block(self, "entry"));
}

/* The bytes go in as one string, which no pass looks into. */
static LLVMValueRef define_constant(translator *self, const buffer *storage)
{
    const char *data = weft_array_data(storage->values);
    size_t bytes = weft_array_bytes(storage->values);
    if (self->product == LLVM_LIVE_OBJECT)
        return LLVMConstIntToPtr(constant_of(integer_type(self, 64), (int64_t)(uintptr_t)data),
                                 self->pointer);
    LLVMValueRef global = LLVMAddGlobal(self->output, LLVMArrayType2(integer_type(self, 8), bytes),
                                        symbol_for(self, storage->name));
    LLVMSetGlobalConstant(global, true);
    LLVMSetAlignment(global, (unsigned)self->target->buffer_alignment);
    if (self->product == LLVM_OBJECT && !is_made_in_parts(self)) {
        LLVMSetInitializer(global, LLVMConstStringInContext2(self->llvm, data, bytes, true));
        LLVMSetLinkage(global, LLVMInternalLinkage);
        return global;
    }
    LLVMSetVisibility(global, LLVMHiddenVisibility);
    outside_constant noted = {intern_text(self->context, LLVMGetValueName2(global, &(size_t){0})),
                              storage->values};
    list_append(self->context, &self->outside_constants,
                arena_copy(self->context, &noted, sizeof noted));
    return global;
}

LLVMValueRef buffer_address(translator *self, buffer *storage)
{
    LLVMValueRef address = map_get(&self->scope, storage);
    if (address)
        return address;
    LLVMValueRef position = map_get(&self->listed, storage);
    if (position) {
        address = LLVMBuildGEP2(self->builder, self->pointer, self->tensor_list, &position, 1, "");
        return LLVMBuildLoad2(self->builder, self->pointer, address, storage->name);
    }
    if (storage->home == BUFFER_CONSTANT) {
        if (!map_get(&self->globals, storage))
            map_put(&self->globals, storage, define_constant(self, storage));
        return map_get(&self->globals, storage);
    }
    LLVMValueRef start = storage->home == BUFFER_STATE ? self->state : self->workspace;
    assert(start && storage->offset);
    LLVMValueRef offset = translate_as(self, storage->offset, 8 * self->target->pointer_bytes);
    return LLVMBuildGEP2(self->builder, integer_type(self, 8), start, &offset, 1, storage->name);
}

/* The last of them is a list of the others, if there are many. */
static int pointer_count(const kernel *function)
{
    return (int)lesser(function->buffers.count, MOST_BUFFER_PARAMETERS + 1);
}

/* The buffers, the variables, and for a task the two ends of its share. */
static int parameter_count(const kernel *function)
{
    return pointer_count(function) + function->variables.count + (function->share_begin ? 2 : 0);
}

static weft_expr *variable_at(const kernel *function, int position)
{
    position -= pointer_count(function);
    if (position < function->variables.count)
        return function->variables.items[position];
    return position == function->variables.count ? function->share_begin : function->share_end;
}

static LLVMTypeRef *parameter_types(translator *self, const kernel *function)
{
    LLVMTypeRef *types = ARENA_NEW(self->context, LLVMTypeRef, parameter_count(function) + 1);
    for (int i = 0; i < parameter_count(function); i++)
        types[i] = i < pointer_count(function) ? self->pointer
                                               : value_type(self, variable_at(function, i));
    return types;
}

/* A closure holds a task's arguments, with the start of the whole loop in place of its share. */
static LLVMTypeRef closure_type(translator *self, const kernel *function)
{
    int count = parameter_count(function) - 1;
    LLVMTypeRef *fields = parameter_types(self, function);
    fields[count - 1] = integer_type(self, 64);
    return LLVMStructTypeInContext(self->llvm, fields, (unsigned)count, false);
}

/* The function that the thread pool calls. */
static LLVMValueRef define_task(translator *self, const kernel *function, LLVMValueRef body)
{
    LLVMTypeRef parameters[] = {self->pointer, integer_type(self, 64), integer_type(self, 64)};
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(self->llvm), parameters, 3, false);
    LLVMValueRef task =
        add_function(self, weft_format(self->context, "%s_task", function->name), type, false);
    begin_function(self, task);
    LLVMTypeRef closure = closure_type(self, function);
    int share = parameter_count(function) - 2;
    LLVMValueRef *arguments = ARENA_NEW(self->context, LLVMValueRef, share + 2);
    for (unsigned i = 0; i <= (unsigned)share; i++)
        arguments[i] = LLVMBuildLoad2(
            self->builder, LLVMStructGetTypeAtIndex(closure, i),
            LLVMBuildStructGEP2(self->builder, closure, LLVMGetParam(task, 0), i, ""), "");
    LLVMValueRef start = arguments[share];
    for (int i = 0; i < 2; i++) {
        LLVMValueRef end = LLVMBuildAdd(self->builder, start, LLVMGetParam(task, 1 + i), "");
        arguments[share + i] =
            resize(self, end, value_bits(variable_at(function, share + i), self->target));
    }
    call_function(self, body, arguments);
    LLVMBuildRetVoid(self->builder);
    return task;
}

static void bind_parameters(translator *self, const kernel *function)
{
    for (int i = 0; i < parameter_count(function); i++) {
        LLVMValueRef parameter = LLVMGetParam(self->function, (unsigned)i);
        const buffer *storage = i < pointer_count(function) ? function->buffers.items[i] : NULL;
        const char *name = storage ? storage->name : variable_at(function, i)->variable->name;
        LLVMSetValueName2(parameter, name, strlen(name));
        if (storage)
            add_attribute(self, self->function, (unsigned)i + 1, "noalias");
        if (storage && i == MOST_BUFFER_PARAMETERS)
            self->tensor_list = parameter;
        else
            map_put(&self->scope, storage ? (const void *)storage : variable_at(function, i),
                    parameter);
    }
    for (int i = MOST_BUFFER_PARAMETERS; i < function->buffers.count; i++)
        map_put(&self->listed, function->buffers.items[i],
                constant_32(self, i - MOST_BUFFER_PARAMETERS));
}

void translate_kernel(translator *self, const kernel *function)
{
    if (function->same_code_as) {
        map_put(&self->globals, function, map_get(&self->globals, function->same_code_as));
        return;
    }
    LLVMTypeRef type = LLVMFunctionType(
        function->call ? integer_type(self, 32) : LLVMVoidTypeInContext(self->llvm),
        parameter_types(self, function), (unsigned)parameter_count(function), false);
    LLVMValueRef result = add_function(self, function->name, type, function->call);
    if (function->call) {
        map_put(&self->globals, function, result);
        return;
    }
    begin_function(self, result);
    bind_parameters(self, function);
    translate_statement(self, function->body);
    map_clear(&self->listed);
    /* Only x86 has stores that pass the caches, and another thread may read them next. */
    if (self->needs_fence)
        call_intrinsic(self, (intrinsic_call){.name = "llvm.x86.sse.sfence"});
    LLVMBuildRetVoid(self->builder);
    map_put(&self->globals, function,
            function->share_begin ? define_task(self, function, result) : result);
}

static LLVMValueRef parallel_for(translator *self)
{
    const char *name = "weft_rt1_parallel_for";
    LLVMValueRef declared = LLVMGetNamedFunction(self->output, name);
    LLVMTypeRef parameters[] = {self->pointer, self->pointer, integer_type(self, 64)};
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(self->llvm), parameters, 3, false);
    return declared ? declared : LLVMAddFunction(self->output, name, type);
}

static void call_in_parallel(translator *self, const statement *call, LLVMValueRef *arguments)
{
    const variable *range = call->variable->variable;
    int share = parameter_count(call->kernel) - 2;
    arguments[share] = translate_as(self, range->begin, 64);
    LLVMValueRef count =
        LLVMBuildSub(self->builder, translate_as(self, range->end, 64), arguments[share], "");
    LLVMTypeRef type = closure_type(self, call->kernel);
    LLVMValueRef closure = reserve_stack(self, type, "closure");
    for (unsigned i = 0; i <= (unsigned)share; i++)
        LLVMBuildStore(self->builder, arguments[i],
                       LLVMBuildStructGEP2(self->builder, type, closure, i, ""));
    call_function(self, parallel_for(self),
                  (LLVMValueRef[]){map_get(&self->globals, call->kernel), closure, count});
}

void return_if_nonzero(translator *self, LLVMValueRef status)
{
    fork_in_code blocks = begin_if(self, LLVMBuildIsNull(self->builder, status, ""), true);
    begin_else(self, blocks);
    LLVMBuildRet(self->builder, status);
    end_else(self, blocks);
}

static LLVMValueRef list_later_buffers(translator *self, const kernel *callee)
{
    int count = callee->buffers.count - MOST_BUFFER_PARAMETERS;
    LLVMValueRef list = reserve_stack(self, LLVMArrayType2(self->pointer, (uint64_t)count), "list");
    for (int i = 0; i < count; i++) {
        LLVMValueRef position = constant_32(self, i);
        LLVMBuildStore(self->builder,
                       buffer_address(self, callee->buffers.items[MOST_BUFFER_PARAMETERS + i]),
                       LLVMBuildGEP2(self->builder, self->pointer, list, &position, 1, ""));
    }
    return list;
}

void translate_call(translator *self, const statement *call)
{
    const kernel *callee = call->kernel;
    LLVMValueRef *arguments = ARENA_NEW(self->context, LLVMValueRef, parameter_count(callee) + 1);
    int count = 0;
    for (; count < pointer_count(callee); count++)
        arguments[count] = count < MOST_BUFFER_PARAMETERS
                               ? buffer_address(self, callee->buffers.items[count])
                               : list_later_buffers(self, callee);
    FOR_EACH (weft_expr, each, callee->variables)
        arguments[count++] = translate_expr(self, each);
    if (call->variable)
        call_in_parallel(self, call, arguments);
    else if (callee->call)
        return_if_nonzero(self, call_function(self, map_get(&self->globals, callee), arguments));
    else
        call_function(self, map_get(&self->globals, callee), arguments);
}
