/* The parts of weft_ship: the text of each file that it writes, and names that are safe in C. */
#ifndef WEFT_COMPILER_SHIP_H
#define WEFT_COMPILER_SHIP_H

#include "codegen/c/text.h"
#include "compiler/program.h"

/* The first line of every text file that is made for a model has this in it. That tells weft's
 * files, which it may replace, from the user's. */
#define SHIP_MARK "Written by weft"
/* A model's header has a line that lists the model's other files after this, each after a space.
 * It tells CMake what to build, and the next weft_ship what may have become stale. */
#define SHIP_LIST_START " * Files:"

/* The first line of a file of code. */
const char *ship_opening(const weft_program *program);
/* Adds the file NAME<suffix>, whose first line has the mark. */
void ship_text(shipment *out, const char *suffix, const char *text);
/* Adds NAME.o, which is program_object. */
void ship_object(weft_program *program, const char *name, shipment *out);
/* Adds runtime/<name>, under a versioned name. */
void ship_runtime_file(shipment *out, const char *name);
const char *runtime_file_text(const char *name);

const char *header_text(const weft_program *program, const char *name, const char *file_list);
const char *error_function_text(const weft_program *program, const char *name);
extern const char shipped_cmake_text[];

#endif
