/* Building a model's shipped files into a program, with the target's toolchain. */
#ifndef WEFT_COMPILER_RUN_BUILD_H
#define WEFT_COMPILER_RUN_BUILD_H

#include "compiler/program.h"
#include "targets/target.h"

/* The executable in a folder that build_program made. */
#define PROGRAM_FILE "/program"

/* The words that come before the program's path to start it. There may be none. */
pointer_list launcher_words(weft_context *context, const weft_target *target);
/* Which of those two is missing, and where to get it; or NULL. */
const char *missing_tool(weft_context *context, const weft_target *target);

/* Ships the model to a new temporary folder, and builds it there with the driver. Gives the folder,
 * for the caller to remove, or NULL after an error. */
const char *build_program(weft_program *program);
/* Builds a file of runtime/ in that folder, as a plugin for the emulator. Gives its path. */
const char *build_plugin(weft_context *context, const char *folder, const char *source);
/* What the C compiler makes of the model's own C file. */
const char *compile_to_assembly(weft_program *program);

#endif
