/* Runs a program in this process: ORC links its object, and libffi calls the entry, whose signature
 * is known only now. */
#include "codegen/llvm/llvm.h"
#include "compiler/run/call.h"
#include "runtime/shipped/threads.h"

#include <ffi.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <stdlib.h>
#include <string.h>
#include <weft/state.h>

typedef struct linked_code {
    LLVMOrcLLJITRef jit;
    void (*entry)(void);
} linked_code;

typedef union argument {
    void *pointer;
    int64_t size;
    int32_t step;
} argument;

typedef struct bound_call {
    ffi_cif signature;
    int count;
    ffi_type **types;
    argument *values;
    void **places; /* of the values */
    void *workspace;
    weft_array *own_state; /* if the graph has state, and the caller gave none */
} bound_call;

static bool succeeded(weft_context *context, LLVMErrorRef error)
{
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    weft_fail(context, WEFT_SYSTEM_ERROR, "the program's code could not be loaded: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static void hear_error(void *context, LLVMErrorRef error)
{
    succeeded(context, error);
}

/* The library hides its copy of the thread pool, so the linker would not find it. */
static LLVMErrorRef define_thread_pool(LLVMOrcLLJITRef jit)
{
    LLVMOrcCSymbolMapPair symbol = {
        LLVMOrcLLJITMangleAndIntern(jit, "weft_rt1_parallel_for"),
        {(LLVMOrcExecutorAddress)(uintptr_t)weft_rt1_parallel_for,
         {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0}},
    };
    return LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit),
                                 LLVMOrcAbsoluteSymbols(&symbol, 1));
}

static LLVMErrorRef add_object(LLVMOrcLLJITRef jit, const machine_code *object)
{
    LLVMMemoryBufferRef memory =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(object->bytes, object->size, "model");
    return LLVMOrcLLJITAddObjectFile(jit, LLVMOrcLLJITGetMainJITDylib(jit), memory);
}

static void load(weft_program *program)
{
    weft_context *context = program->context;
    const machine_code *object = llvm_generate(program->code, program->target, "model",
                                               LLVM_LIVE_OBJECT, weft_rt1_thread_count());
    linked_code linked = {0};
    if (!object || !succeeded(context, LLVMOrcCreateLLJIT(&linked.jit, NULL)))
        return;
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(linked.jit), hear_error,
                                            context);
    LLVMOrcExecutorAddress address = 0;
    if (succeeded(context, define_thread_pool(linked.jit)) &&
        succeeded(context, add_object(linked.jit, object)) &&
        succeeded(context, LLVMOrcLLJITLookup(linked.jit, &address, "model_run"))) {
        memcpy((void *)&linked.entry, &address, sizeof linked.entry);
        program->loaded = arena_copy(context, &linked, sizeof linked);
    } else {
        LLVMConsumeError(LLVMOrcDisposeLLJIT(linked.jit));
    }
}

static void unload(weft_program *program)
{
    LLVMConsumeError(LLVMOrcDisposeLLJIT(((linked_code *)program->loaded)->jit));
}

static void pass(bound_call *bound, ffi_type *type, argument value)
{
    int position = bound->count++;
    bound->types[position] = type;
    bound->values[position] = value;
    bound->places[position] = &bound->values[position];
}

static void unbind(program_call *call)
{
    bound_call *bound = call->bound;
    free((void *)bound->types);
    free(bound->values);
    free((void *)bound->places);
    free(bound->workspace);
    weft_array_free(bound->own_state);
    free(bound);
}

static bool allocate(program_call *call)
{
    const weft_graph *graph = call->program->code->graph;
    size_t count = (size_t)graph->inputs.count + graph->outputs.count + graph->size_count + 3;
    bound_call *bound = call->bound = calloc(1, sizeof *bound);
    if (!bound)
        return false;
    bound->types = (ffi_type **)calloc(count, sizeof(ffi_type *));
    bound->values = calloc(count, sizeof(argument));
    bound->places = (void **)calloc(count, sizeof(void *));
    return bound->types && bound->values && bound->places && call->workspace_bytes >= 0 &&
           posix_memalign(&bound->workspace, 64, (size_t)call->workspace_bytes) == 0;
}

static void point_at_entry(const program_call *call, int64_t entry)
{
    const weft_graph *graph = call->program->code->graph;
    argument *next = ((bound_call *)call->bound)->values;
    for (int i = 0; i < graph->inputs.count; i++)
        (next++)->pointer = entry_data(call->inputs[i], entry);
    for (int i = 0; i < graph->outputs.count; i++)
        (next++)->pointer = entry_data(call->outputs[i], entry);
}

static void bind(program_call *call)
{
    const weft_graph *graph = call->program->code->graph;
    if (!allocate(call)) {
        weft_fail(graph->context, WEFT_SYSTEM_ERROR,
                  "there is no memory for a workspace of %lld bytes",
                  (long long)call->workspace_bytes);
        return;
    }
    bound_call *bound = call->bound;
    for (int i = 0; i < graph->inputs.count + graph->outputs.count; i++)
        pass(bound, &ffi_type_pointer, (argument){.pointer = NULL});
    point_at_entry(call, 0);
    for (int i = 0; i < graph->size_count; i++)
        pass(bound, &ffi_type_sint64, (argument){.size = call->sizes[i]});
    if (graph->states.count) {
        bound->own_state = call->state ? NULL : weft_state_create(graph);
        const weft_array *state = call->state ? call->state : bound->own_state;
        pass(bound, &ffi_type_pointer, (argument){.pointer = weft_array_data(state)});
    }
    pass(bound, &ffi_type_pointer, (argument){.pointer = bound->workspace});
    pass(bound, &ffi_type_sint32, (argument){.step = EVERY_STEP});
    if (ffi_prep_cif(&bound->signature, FFI_DEFAULT_ABI, (unsigned)bound->count, &ffi_type_sint32,
                     bound->types) != FFI_OK)
        weft_fail(graph->context, WEFT_SYSTEM_ERROR, "libffi cannot call the program");
}

static void reset(program_call *call)
{
    weft_state_reset(call->program->code->graph, ((bound_call *)call->bound)->own_state);
}

static int run(program_call *call, int step_index)
{
    bound_call *bound = call->bound;
    ffi_sarg status = 0;
    bound->values[bound->count - 1].step = step_index;
    for (call->finished_count = 0; call->finished_count < call->entry_count;
         call->finished_count++) {
        /* A single call, which may be timed, keeps the pointers that it was bound with. */
        if (call->entry_count > 1)
            point_at_entry(call, call->finished_count);
        ffi_call(&bound->signature, ((linked_code *)call->program->loaded)->entry, &status,
                 bound->places);
        if (status)
            break;
    }
    return (int)status;
}

const runner jit_runner = {
    .obstacle = x86_obstacle,
    .load = load,
    .unload = unload,
    .bind = bind,
    .unbind = unbind,
    .run = run,
    .reset = reset,
};
