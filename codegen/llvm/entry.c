/* The functions that an object exports. */
#include "codegen/llvm/translator.h"

#include <string.h>

enum {
    /* LLVM's time grows faster than a function's length, so a long entry calls parts of itself. */
    STEPS_IN_A_PART = 128,
    /* It also grows faster than the number of parameters. On every target, those after the first
     * few lie side by side on the stack, just as an array that is passed by value does. So an entry
     * with more tensors than this takes the later ones as such a list, and callers cannot tell. */
    MOST_TENSOR_PARAMETERS = 32,
};

static int count_tensors(const module *code)
{
    return code->inputs.count + code->outputs.count;
}

static buffer *tensor_at(const module *code, int position)
{
    int inputs = code->inputs.count;
    return position < inputs ? code->inputs.items[position]
                             : code->outputs.items[position - inputs];
}

static void list_later_tensors(translator *self, LLVMValueRef entry)
{
    int count = count_tensors(self->code) - MOST_TENSOR_PARAMETERS;
    if (count <= 0)
        return;
    for (int i = 0; i < count; i++)
        map_put(&self->listed, tensor_at(self->code, MOST_TENSOR_PARAMETERS + i),
                constant_32(self, i));
    unsigned by_value = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
    LLVMTypeRef list = LLVMArrayType2(self->pointer, (uint64_t)count);
    LLVMAddAttributeAtIndex(entry, MOST_TENSOR_PARAMETERS + 1,
                            LLVMCreateTypeAttribute(self->llvm, by_value, list));
}

static LLVMTypeRef entry_type(translator *self)
{
    const module *code = self->code;
    int tensors = (int)lesser(count_tensors(code), MOST_TENSOR_PARAMETERS + 1);
    int count = tensors + code->graph->size_count;
    LLVMTypeRef *types = ARENA_NEW(self->context, LLVMTypeRef, count + 3);
    for (int i = 0; i < count; i++)
        types[i] = i < tensors ? self->pointer : integer_type(self, 64);
    if (code->graph->states.count)
        types[count++] = self->pointer;
    types[count++] = self->pointer;
    if (self->product == LLVM_LIVE_OBJECT)
        types[count++] = integer_type(self, 32);
    return LLVMFunctionType(integer_type(self, 32), types, (unsigned)count, false);
}

static LLVMValueRef take_parameter(translator *self, unsigned *position, const void *key,
                                   const char *name)
{
    LLVMValueRef parameter = LLVMGetParam(self->function, (*position)++);
    LLVMSetValueName2(parameter, name, strlen(name));
    map_put(&self->scope, key, parameter);
    return parameter;
}

static void bind_sizes(translator *self, unsigned *position)
{
    const weft_graph *graph = self->code->graph;
    for (int i = 0; i < graph->size_count; i++)
        take_parameter(self, position, graph->sizes[i], graph->sizes[i]->variable->name);
}

static void begin_entry(translator *self, LLVMValueRef function)
{
    begin_function(self, function);
    unsigned position = 0;
    for (int i = 0; i < count_tensors(self->code) && i < MOST_TENSOR_PARAMETERS; i++)
        take_parameter(self, &position, tensor_at(self->code, i), tensor_at(self->code, i)->name);
    if (count_tensors(self->code) > MOST_TENSOR_PARAMETERS)
        self->tensor_list = take_parameter(self, &position, &self->listed, "tensors");
    bind_sizes(self, &position);
    if (self->code->graph->states.count)
        self->state = take_parameter(self, &position, self->code->graph, "state");
    self->workspace = take_parameter(self, &position, self->code, "workspace");
}

static void declare_hooks(translator *self)
{
    LLVMTypeRef index = integer_type(self, 32);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(self->llvm), &index, 1, false);
    self->hooks[0] = add_function(self, "before_kernel", type, true);
    self->hooks[1] = add_function(self, "after_kernel", type, true);
}

static void call_hook(translator *self, LLVMValueRef hook, int number)
{
    if (hook && number >= 0)
        call_function(self, hook, (LLVMValueRef[]){constant_32(self, number)});
}

/* The checks are step -1, and so run only with all the others. */
static void translate_step(translator *self, const statement *code, int number)
{
    if (self->product != LLVM_LIVE_OBJECT) {
        call_hook(self, self->hooks[0], number);
        translate_statement(self, code);
        call_hook(self, self->hooks[1], number);
        return;
    }
    LLVMBuilderRef builder = self->builder;
    LLVMValueRef chosen = LLVMGetLastParam(self->function);
    LLVMValueRef runs =
        LLVMBuildOr(builder, LLVMBuildICmp(builder, LLVMIntEQ, chosen, constant_32(self, -1), ""),
                    LLVMBuildICmp(builder, LLVMIntEQ, chosen, constant_32(self, number), ""), "");
    fork_in_code blocks = begin_if(self, runs, false);
    translate_statement(self, code);
    begin_else(self, blocks);
    end_else(self, blocks);
}

static void translate_steps(translator *self, const pointer_list *steps, int first)
{
    for (int i = first; i < steps->count && i < first + STEPS_IN_A_PART; i++)
        translate_step(self, ((const step *)steps->items[i])->code, i);
}

static void call_part(translator *self, LLVMValueRef part)
{
    LLVMValueRef *arguments = ARENA_NEW(self->context, LLVMValueRef, LLVMCountParams(part));
    LLVMGetParams(self->function, arguments);
    return_if_nonzero(self, call_function(self, part, arguments));
}

static void define_entry(translator *self, LLVMValueRef entry)
{
    pointer_list steps = entry_steps(self->code);
    pointer_list parts = {0};
    for (int first = STEPS_IN_A_PART; first < steps.count; first += STEPS_IN_A_PART) {
        begin_entry(self, add_function(self, "steps", LLVMGlobalGetValueType(entry), false));
        translate_steps(self, &steps, first);
        LLVMBuildRet(self->builder, constant_32(self, 0));
        list_append(self->context, &parts, self->function);
    }
    begin_entry(self, entry);
    translate_step(self, self->code->checks, -1);
    translate_steps(self, &steps, 0);
    for (int i = 0; i < parts.count; i++)
        call_part(self, parts.items[i]);
    LLVMBuildRet(self->builder, constant_32(self, 0));
}

static void define_workspace_size(translator *self)
{
    int count = self->code->graph->size_count;
    int bits = 8 * self->target->pointer_bytes;
    LLVMTypeRef *sizes = ARENA_NEW(self->context, LLVMTypeRef, count + 1);
    for (int i = 0; i < count; i++)
        sizes[i] = integer_type(self, 64);
    LLVMTypeRef type = LLVMFunctionType(integer_type(self, bits), sizes, (unsigned)count, false);
    begin_function(self, add_function(self, "workspace_size", type, true));
    bind_sizes(self, &(unsigned){0});
    translate_statement(self, workspace_size_checks(self->code));
    translate_statement(self, make_return(self->code->workspace_bytes));
    LLVMBuildUnreachable(self->builder);
}

void translate_module(translator *self)
{
    /* The exported names are taken first, so that a kernel's gives way. */
    LLVMValueRef entry = add_function(self, "run", entry_type(self), true);
    define_workspace_size(self);
    if (calls_hooks(self->target))
        declare_hooks(self);
    for (int is_exported = 1; is_exported >= 0; is_exported--)
        FOR_EACH (kernel, function, self->code->kernels)
            if ((function->call != NULL) == is_exported)
                translate_kernel(self, function);
    list_later_tensors(self, entry);
    define_entry(self, entry);
    map_clear(&self->listed);
    map_clear(&self->globals);
    map_clear(&self->scope);
    map_clear(&self->computed);
}
