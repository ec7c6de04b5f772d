/* The LLVM back end: from a module to optimised LLVM IR, assembly or an object. */
#ifndef WEFT_CODEGEN_LLVM_LLVM_H
#define WEFT_CODEGEN_LLVM_LLVM_H

#include "ir/loops/module.h"
#include "targets/target.h"

#include <sys/uio.h>

typedef enum llvm_product {
    /* Text to read, in which the constants are only declared. */
    LLVM_SOURCE,
    LLVM_ASSEMBLY,
    /* An object that holds the constants, and defines <name>_run and <name>_workspace_size. */
    LLVM_OBJECT,
    /* An object for this process, which reads the constants where they lie. <name>_run takes one
     * more argument, last: an int, the number of the only step to run, or -1 for all. */
    LLVM_LIVE_OBJECT,
} llvm_product;

/* A function of the machine code. */
typedef struct machine_function {
    const char *name;
    int64_t frame_bytes;
    int64_t stack_bytes; /* its frame, and the deepest of its callees in the same object */
    pointer_list callees;
} machine_function;

typedef struct machine_code {
    const char *bytes; /* with a zero after them */
    size_t size;
    pointer_list rest;       /* struct iovec: what follows those bytes in a 64-bit LLVM_OBJECT */
    machine_function *entry; /* of a 32-bit object */
} machine_code;

/* The context owns the result, which is the same for any `thread_count`. NULL after an error. */
machine_code *llvm_generate(const module *code, const weft_target *target, const char *name,
                            llvm_product product, int thread_count);

/* What a bare-metal object needs of a device. */
typedef struct footprint {
    int64_t code_bytes;
    int64_t constant_bytes;
    int64_t stack_bytes;
    pointer_list library_calls; /* the names of the functions that it does not define */
} footprint;

footprint object_footprint(weft_context *context, const machine_code *object);

#endif
