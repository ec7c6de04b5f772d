/* The text of each file in runtime/. The build embeds them, so that the library reads no file of
 * its own and works from wherever it is installed. */
#ifndef WEFT_COMPILER_SHIP_RUNTIME_FILES_H
#define WEFT_COMPILER_SHIP_RUNTIME_FILES_H

typedef struct runtime_file {
    const char *name;
    const char *text;
} runtime_file;

/* The last row's name is NULL. */
extern const runtime_file runtime_files[];

#endif
