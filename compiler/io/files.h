/* Paths, reading a whole file, and writing several so that all of them change or none does. */
#ifndef WEFT_COMPILER_IO_FILES_H
#define WEFT_COMPILER_IO_FILES_H

#include "ir/support/context.h"

/* Whatever its case. */
bool has_extension(const char *path, const char *extension);
/* "." for a path without one. */
const char *folder_of(weft_context *context, const char *path);

/* The file's bytes with a NUL after them, for the caller to free(). A file of more than `limit`
 * bytes is refused. `path` may name a pipe. Messages name the path. */
char *read_file(weft_context *context, const char *path, size_t limit, size_t *size);

typedef struct output_file {
    const char *name; /* within the folder */
    /* The content is the header, which may be empty, then the bytes, and then the rest. */
    const void *header;
    size_t header_size;
    const void *bytes;
    size_t size;
    pointer_list rest; /* struct iovec */
    bool is_stale;     /* then it is removed, if it is there */
} output_file;

/* Makes `folder` and its parents if need be, and puts the files there. After an error, such as a
 * full disk, everything is as it was. */
weft_status write_files(weft_context *context, const char *folder, int count,
                        const output_file *files);

#endif
