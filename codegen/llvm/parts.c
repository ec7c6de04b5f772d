/* Compiles a module on several threads. LLVM's contexts are not thread-safe, so each part reads the
 * module's bitcode into a context of its own, and keeps only its share of the functions. The shares
 * depend on the module alone, so the object is the same with any number of threads. */
#include "codegen/llvm/parts.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    /* Each part reads the whole module, so more of them would cost more than they save. */
    MOST_PARTS = 8,
    /* Compiling this many takes much longer than setting up a part. */
    LEAST_PART_INSTRUCTIONS = 2000,
    /* LLVM recurses through long expressions, and counts on a main thread's stack. */
    THREAD_STACK_BYTES = 8 << 20,
};

typedef struct part {
    int64_t instructions;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef object;
    char *error;
} part;

typedef struct assignment {
    const char *function;
    const part *owner;
} assignment;

typedef struct workshop {
    LLVMMemoryBufferRef bitcode;
    pointer_list assignments;
    int count;
    part parts[MOST_PARTS];
    atomic_int started;
    atomic_int finished;
} workshop;

static int64_t count_instructions(LLVMValueRef function)
{
    int64_t count = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef each = LLVMGetFirstInstruction(block); each;
             each = LLVMGetNextInstruction(each))
            count++;
    return count;
}

static int choose_part_count(LLVMModuleRef code)
{
    int64_t total = 0;
    for (LLVMValueRef function = LLVMGetFirstFunction(code); function;
         function = LLVMGetNextFunction(function))
        total += count_instructions(function);
    return (int)lesser(1 + total / LEAST_PART_INSTRUCTIONS, MOST_PARTS);
}

/* Each function goes to the part that has the least so far. An internal one becomes hidden, so that
 * other parts can call it. */
static void assign_functions(workshop *self, const translator *translation)
{
    int most = choose_part_count(translation->output);
    for (LLVMValueRef function = LLVMGetFirstFunction(translation->output); function;
         function = LLVMGetNextFunction(function)) {
        if (LLVMIsDeclaration(function))
            continue;
        int lightest = 0;
        for (int i = 1; i < most; i++)
            if (self->parts[i].instructions < self->parts[lightest].instructions)
                lightest = i;
        self->parts[lightest].instructions += count_instructions(function);
        self->count = (int)greater(self->count, lightest + 1);
        assignment made = {LLVMGetValueName2(function, &(size_t){0}), &self->parts[lightest]};
        list_append(translation->context, &self->assignments,
                    arena_copy(translation->context, &made, sizeof made));
        if (LLVMGetLinkage(function) == LLVMInternalLinkage) {
            LLVMSetLinkage(function, LLVMExternalLinkage);
            LLVMSetVisibility(function, LLVMHiddenVisibility);
        }
    }
}

static void leave_declaration(LLVMModuleRef code, const char *name)
{
    LLVMValueRef definition = LLVMGetNamedFunction(code, name);
    LLVMSetValueName2(definition, "", 0);
    if (LLVMGetFirstUse(definition)) {
        LLVMValueRef declaration = LLVMAddFunction(code, name, LLVMGlobalGetValueType(definition));
        LLVMSetVisibility(declaration, LLVMHiddenVisibility);
        LLVMReplaceAllUsesWith(definition, declaration);
    }
    LLVMDeleteFunction(definition);
}

static void keep_first_error(LLVMDiagnosticInfoRef diagnostic, void *data)
{
    part *own = data;
    if (!own->error && LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        own->error = LLVMGetDiagInfoDescription(diagnostic);
}

static void compile_part(const workshop *self, part *own)
{
    LLVMContextRef llvm = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(llvm, keep_first_error, own);
    LLVMContextSetDiscardValueNames(llvm, true);
    LLVMModuleRef code = NULL;
    if (!LLVMParseBitcodeInContext2(llvm, self->bitcode, &code)) {
        FOR_EACH (const assignment, each, self->assignments)
            if (each->owner != own)
                leave_declaration(code, each->function);
        own->error = optimize_functions(code, own->machine);
        if (!own->error)
            LLVMTargetMachineEmitToMemoryBuffer(own->machine, code, LLVMObjectFile, &own->error,
                                                &own->object);
        LLVMDisposeModule(code);
    }
    LLVMContextDispose(llvm);
}

static bool compile_next_part(workshop *self)
{
    int next = atomic_fetch_add(&self->started, 1);
    if (next >= self->count)
        return false;
    compile_part(self, &self->parts[next]);
    atomic_fetch_add(&self->finished, 1);
    return true;
}

static void *help(void *self)
{
    while (compile_next_part(self))
        continue;
    return NULL;
}

/* The caller works too, so it does not matter how many threads the system grants. */
static void compile_parts(workshop *self, weft_context *context, int thread_count)
{
    pthread_t helpers[MOST_PARTS];
    int helper_count = 0;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
        while (helper_count + 1 < lesser(thread_count, self->count) &&
               pthread_create(&helpers[helper_count], &attributes, help, self) == 0)
            helper_count++;
        pthread_attr_destroy(&attributes);
    }
    do {
        int finished = (int)lesser(atomic_load(&self->finished), self->count - 1);
        context_tell_progress(context, "making machine code", finished, self->count);
    } while (compile_next_part(self));
    while (helper_count > 0)
        pthread_join(helpers[--helper_count], NULL);
    context_tell_progress(context, "making machine code", self->count, self->count);
}

machine_code *emit_in_parts(const translator *translation, int thread_count)
{
    weft_context *context = translation->context;
    workshop self = {.count = 0};
    assign_functions(&self, translation);
    self.bitcode = LLVMWriteBitcodeToMemoryBuffer(translation->output);
    for (int i = 0; i < self.count; i++)
        self.parts[i].machine = create_machine(context, translation->target);
    if (!context_failed(context))
        compile_parts(&self, context, thread_count);
    const char *objects[MOST_PARTS] = {0};
    for (int i = 0; i < self.count; i++) {
        if (self.parts[i].error)
            fail_with(context, "make machine code", self.parts[i].error);
        else if (self.parts[i].object)
            objects[i] = LLVMGetBufferStart(self.parts[i].object);
    }
    machine_code *joined =
        context_failed(context) ? NULL : link_objects(translation, self.count, objects);
    for (int i = 0; i < self.count; i++) {
        LLVMDisposeMemoryBuffer(self.parts[i].object);
        LLVMDisposeTargetMachine(self.parts[i].machine);
    }
    LLVMDisposeMemoryBuffer(self.bitcode);
    return joined;
}
