/* A 64-bit object is made in parts, which threads compile side by side and link.c joins. */
#ifndef WEFT_CODEGEN_LLVM_PARTS_H
#define WEFT_CODEGEN_LLVM_PARTS_H

#include "codegen/llvm/translator.h"

#include <llvm-c/TargetMachine.h>

/* generate.c */

/* NULL after an error. */
LLVMTargetMachineRef create_machine(weft_context *context, const weft_target *target);
/* Runs the passes within each function, and uses nothing but its arguments. Gives NULL, or a
 * message for LLVMDisposeMessage. */
char *optimize_functions(LLVMModuleRef code, LLVMTargetMachineRef machine);
void fail_with(weft_context *context, const char *activity, char *message);

/* parts.c */

/* The object for a translation whose functions are not optimised yet. NULL after an error. */
machine_code *emit_in_parts(const translator *translation, int thread_count);

/* link.c */

/* One object from those of the parts, which also defines the translation's outside constants. */
machine_code *link_objects(const translator *translation, int count, const char *const *objects);

#endif
