/* Runs LLVM: the target machine, the passes, and what comes out. */
#include "codegen/llvm/parts.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The schedule has already chosen the loops and the vectors. What is left is to merge equal
 * kernels, to put accumulators in registers, and to hoist and tidy. */
#define COMBINE "instcombine<no-verify-fixpoint>"
static const char module_passes[] = "mergefunc,globaldce";
static const char function_passes[] =
    "function(simplifycfg,sroa<modify-cfg>,early-cse<memssa>," COMBINE
    ",simplifycfg,loop-mssa(licm),early-cse<memssa>,dse," COMBINE ",adce,simplifycfg)";

typedef struct generator {
    translator translation;
    LLVMTargetMachineRef machine;
    pointer_map functions; /* machine_function, by interned name */
    int function_count;
    int finished_count;
} generator;

static void tell_progress(const generator *self, int done)
{
    context_tell_progress(self->translation.context, "making machine code", done,
                          self->function_count);
}

static void start_targets(void)
{
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
}

/* Makes LLVM's targets ready, once in the process. */
static void llvm_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_targets);
}

void fail_with(weft_context *context, const char *activity, char *message)
{
    weft_fail(context, WEFT_UNSUPPORTED, "LLVM could not %s: %s", activity, message);
    LLVMDisposeMessage(message);
}

LLVMTargetMachineRef create_machine(weft_context *context, const weft_target *target)
{
    LLVMTargetRef architecture = NULL;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(target->llvm.triple, &architecture, &message)) {
        fail_with(context, "find the target", message);
        return NULL;
    }
    char *host_cpu = LLVMGetHostCPUName();
    char *host_features = LLVMGetHostCPUFeatures();
    const char *features = target->llvm.features;
    if (!target->llvm.cpu)
        features = weft_format(context, "%s%s%s", host_features, *features ? "," : "", features);
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
        architecture, target->llvm.triple, target->llvm.cpu ? target->llvm.cpu : host_cpu, features,
        LLVMCodeGenLevelDefault, target->is_bare_metal ? LLVMRelocStatic : LLVMRelocPIC,
        LLVMCodeModelDefault);
    LLVMDisposeMessage(host_cpu);
    LLVMDisposeMessage(host_features);
    return machine;
}

static machine_function *function_named(generator *self, const char *name)
{
    weft_context *context = self->translation.context;
    name = intern_text(context, name);
    machine_function *found = map_get(&self->functions, name);
    if (!found) {
        found = ARENA_NEW(context, machine_function, 1);
        found->name = name;
        map_put(&self->functions, name, found);
    }
    return found;
}

/* The C API tells a frame's size only as the warning that it has passed a limit, so the limit is 0:
 * "stack frame size (24) exceeds limit (0) in function 'name'". */
static void hear_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *data)
{
    static const char before_size[] = "stack frame size (";
    generator *self = data;
    char *text = LLVMGetDiagInfoDescription(diagnostic);
    const char *size = strstr(text, before_size);
    char *name = strchr(text, '\'');
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError) {
        fail_with(self->translation.context, "make machine code", text);
        return;
    }
    if (size && name) {
        name[1 + strcspn(name + 1, "'")] = '\0';
        function_named(self, name + 1)->frame_bytes = strtoll(size + strlen(before_size), NULL, 10);
        tell_progress(self, ++self->finished_count);
    }
    LLVMDisposeMessage(text);
}

static const char *name_of(LLVMValueRef value)
{
    size_t length = 0;
    return LLVMGetValueName2(value, &length);
}

/* A task counts as called by the function that hands it to the thread pool. */
static void note_callers(generator *self, LLVMValueRef function)
{
    machine_function *callee = function_named(self, name_of(function));
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef caller = LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use)));
        list_include(self->translation.context, &function_named(self, name_of(caller))->callees,
                     callee);
    }
}

static void prepare_functions(generator *self)
{
    static const char limit[] = "warn-stack-size";
    const translator *translation = &self->translation;
    for (LLVMValueRef function = LLVMGetFirstFunction(translation->output); function;
         function = LLVMGetNextFunction(function)) {
        if (LLVMIsDeclaration(function))
            continue;
        LLVMAddAttributeAtIndex(
            function, LLVMAttributeFunctionIndex,
            LLVMCreateStringAttribute(translation->llvm, limit, sizeof limit - 1, "0", 1));
        note_callers(self, function);
        self->function_count++;
    }
}

/* Unless the user has chosen a section, each part of a firmware gets its own, so that the linker
 * can drop or place it by itself. */
static void give_section(const translator *translation, LLVMValueRef value, const char *chosen,
                         const char *usual)
{
    if (LLVMIsDeclaration(value) || translation->product == LLVM_LIVE_OBJECT)
        return;
    if (chosen)
        LLVMSetSection(value, chosen);
    else if (translation->target->is_bare_metal)
        LLVMSetSection(value, weft_format(translation->context, "%s.%s", usual, name_of(value)));
}

static void give_sections(const translator *translation)
{
    const char *const *options = translation->target->options;
    for (LLVMValueRef function = LLVMGetFirstFunction(translation->output); function;
         function = LLVMGetNextFunction(function))
        give_section(translation, function, options[WEFT_TARGET_CODE_SECTION], ".text");
    for (LLVMValueRef global = LLVMGetFirstGlobal(translation->output); global;
         global = LLVMGetNextGlobal(global))
        give_section(translation, global, options[WEFT_TARGET_WEIGHTS_SECTION], ".rodata");
}

static void add_up_stack(machine_function *function)
{
    int64_t deepest = 0;
    FOR_EACH (machine_function, callee, function->callees) {
        add_up_stack(callee);
        deepest = greater(deepest, callee->stack_bytes);
    }
    function->stack_bytes = function->frame_bytes + deepest;
}

static char *run_llvm_passes(LLVMModuleRef code, const char *passes, LLVMTargetMachineRef machine)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(code, passes, machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!error)
        return NULL;
    char *text = LLVMGetErrorMessage(error);
    char *message = LLVMCreateMessage(text);
    LLVMDisposeErrorMessage(text);
    return message;
}

char *optimize_functions(LLVMModuleRef code, LLVMTargetMachineRef machine)
{
    return run_llvm_passes(code, function_passes, machine);
}

/* Leaves the functions of an object that is made in parts to those. */
static bool optimize(generator *self)
{
    const translator *translation = &self->translation;
    char *message = NULL;
    if (LLVMVerifyModule(translation->output, LLVMReturnStatusAction, &message)) {
        fail_with(translation->context, "accept the code, which is a fault in weft", message);
        return false;
    }
    LLVMDisposeMessage(message);
    message = run_llvm_passes(translation->output, module_passes, self->machine);
    if (!message && !is_made_in_parts(translation))
        message = optimize_functions(translation->output, self->machine);
    if (message)
        fail_with(translation->context, "optimise", message);
    return !message;
}

static machine_code *keep_bytes(weft_context *context, const char *bytes, size_t size)
{
    char *copy = malloc(size + 1);
    if (!copy) {
        weft_fail(context, WEFT_SYSTEM_ERROR, "there is no memory for %zu bytes of code", size);
        return NULL;
    }
    context_adopt(context, free, copy);
    memcpy(copy, bytes, size);
    copy[size] = '\0';
    return arena_copy(context, &(machine_code){.bytes = copy, .size = size}, sizeof(machine_code));
}

static machine_code *print_source(const translator *translation)
{
    char *text = LLVMPrintModuleToString(translation->output);
    machine_code *result = keep_bytes(translation->context, text, strlen(text));
    LLVMDisposeMessage(text);
    return result;
}

static machine_code *emit(generator *self)
{
    const translator *translation = &self->translation;
    weft_context *context = translation->context;
    prepare_functions(self);
    tell_progress(self, 0);
    LLVMCodeGenFileType kind =
        translation->product == LLVM_ASSEMBLY ? LLVMAssemblyFile : LLVMObjectFile;
    LLVMMemoryBufferRef memory = NULL;
    char *message = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(self->machine, translation->output, kind, &message,
                                            &memory))
        fail_with(context, "make machine code", message);
    machine_code *result = context_failed(context) ? NULL
                                                   : keep_bytes(context, LLVMGetBufferStart(memory),
                                                                LLVMGetBufferSize(memory));
    LLVMDisposeMemoryBuffer(memory);
    tell_progress(self, self->function_count);
    if (result) {
        result->entry = function_named(self, weft_format(context, "%s_run", translation->name));
        add_up_stack(result->entry);
    }
    return result;
}

static void open_module(generator *self)
{
    translator *translation = &self->translation;
    translation->llvm = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(translation->llvm, hear_diagnostic, self);
    LLVMContextSetDiscardValueNames(translation->llvm, translation->product != LLVM_SOURCE);
    translation->output = LLVMModuleCreateWithNameInContext(translation->name, translation->llvm);
    translation->builder = LLVMCreateBuilderInContext(translation->llvm);
    translation->pointer = LLVMPointerTypeInContext(translation->llvm, 0);
    LLVMSetTarget(translation->output, translation->target->llvm.triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(self->machine);
    LLVMSetModuleDataLayout(translation->output, layout);
    LLVMDisposeTargetData(layout);
}

machine_code *llvm_generate(const module *code, const weft_target *target, const char *name,
                            llvm_product product, int thread_count)
{
    weft_context *context = code->graph->context;
    llvm_start();
    generator self = {
        .translation =
            {.context = context, .target = target, .code = code, .name = name, .product = product},
        .machine = context_failed(context) ? NULL : create_machine(context, target),
    };
    if (!self.machine)
        return NULL;
    open_module(&self);
    translate_module(&self.translation);
    machine_code *result = NULL;
    if (optimize(&self)) {
        fence_widened_shuffles(&self.translation);
        give_sections(&self.translation);
        if (is_made_in_parts(&self.translation))
            result = emit_in_parts(&self.translation, thread_count);
        else
            result = product == LLVM_SOURCE ? print_source(&self.translation) : emit(&self);
    }
    map_clear(&self.functions);
    LLVMDisposeBuilder(self.translation.builder);
    LLVMDisposeModule(self.translation.output);
    LLVMContextDispose(self.translation.llvm);
    LLVMDisposeTargetMachine(self.machine);
    return result;
}
