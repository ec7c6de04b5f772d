/* The parts of weft_ship: the text of each file that it writes, and names that are safe in C. */
#ifndef WEFT_COMPILER_SHIP_SHIP_H
#define WEFT_COMPILER_SHIP_SHIP_H

#include "codegen/c/text.h"
#include "compiler/io/files.h"
#include "compiler/program.h"

/* The first line of every text file that is made for a model has this in it. That tells weft's
 * files, which it may replace, from the user's. */
#define SHIP_MARK "Written by weft"
/* A model's header has a line that lists the model's other files after this, each after a space.
 * It tells CMake what to build, and the next weft_ship what may have become stale. */
#define SHIP_LIST_START " * Files:"
#define RUNTIME_PREFIX "weft_rt"

/* shipment.c */

/* The files of a model while weft_ship gathers them. */
typedef struct shipment {
    weft_context *context;
    const char *name;
    const char *folder;
    pointer_list files; /* output_file */
} shipment;

output_file *add_file(shipment *out, const char *name, const void *bytes, size_t size);
/* The start of a regular file in the folder, or "" if there is none to read. */
const char *opening_of(const shipment *out, const char *name);
/* Whether the folder has such a file, which weft did not write. */
bool belongs_to_user(const shipment *out, const char *name);
/* The first line of a file of code. */
const char *ship_opening(const weft_program *program);
/* Adds the file NAME<suffix>, whose first line has the mark. */
void ship_text(shipment *out, const char *suffix, const char *text);
/* Adds runtime/<name>, under a versioned name. */
void ship_runtime_file(shipment *out, const char *name);
const char *runtime_file_text(const char *name);

/* code.c */

/* The C or OpenCL C of a program whose back end prints one of those. */
const char *source_text(const weft_program *program, const char *name);
/* Adds every file but the header and the CMake file. */
void ship_code(shipment *out, weft_program *program);

/* header.c and cmake.c */

const char *header_text(const weft_program *program, const char *name, const char *file_list);
/* What NAME_output_shape returns for an index past the outputs. */
int bad_output_status(const weft_program *program);
const char *error_function_text(const weft_program *program, const char *name);
extern const char shipped_cmake_text[];

#endif
