/* Where each intermediate lies in the workspace. */
#ifndef WEFT_COMPILER_MEMORY_PLAN_H
#define WEFT_COMPILER_MEMORY_PLAN_H

#include "ir/loops/statement.h"

/* Sets each workspace buffer's offset, a multiple of `alignment`, and the module's workspace_bytes.
 * Buffers share space unless some step has both alive. */
void plan_memory(module *code, int alignment);

/* Before the plan: has each element-wise step write over a tensor that dies in it, where it can. */
void work_in_place(module *code);

#endif
