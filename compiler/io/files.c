/* Whole files, read with a limit and written all or nothing.
 *
 * New content goes to a hidden folder beside its destination first. Only when all of it is written
 * do renames swap it in, and they keep the old files until the last has succeeded. */
#include "compiler/io/files.h"

#include "compiler/model/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    FIRST_PIPE_CAPACITY = 1 << 16
};

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

const char *folder_of(weft_context *context, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : weft_format(context, "%.*s", (int)(slash - path), path);
}

static bool fail_with_errno(weft_context *context, const char *action, const char *path)
{
    weft_fail(context, WEFT_SYSTEM_ERROR, "cannot %s '%s': %s", action, path, strerror(errno));
    return false;
}

/* Reads until the end, or until more than `limit` bytes have come. NULL leaves errno set. */
static char *read_to_end(int descriptor, size_t capacity, size_t limit, size_t *size)
{
    char *bytes = malloc(capacity + 1);
    *size = 0;
    while (bytes) {
        ssize_t count = read(descriptor, bytes + *size, capacity - *size);
        if (count < 0 && errno != EINTR)
            break;
        *size += count > 0 ? (size_t)count : 0;
        if (count == 0 || *size > limit) {
            bytes[*size] = '\0';
            return bytes;
        }
        if (*size == capacity) {
            capacity = capacity > limit / 2 ? limit + 1 : 2 * capacity;
            char *larger = realloc(bytes, capacity + 1);
            if (!larger)
                break;
            bytes = larger;
        }
    }
    free(bytes);
    return NULL;
}

static char *read_open_file(weft_context *context, int descriptor, const char *path, size_t limit,
                            size_t *size)
{
    struct stat status;
    bool is_regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    size_t known_size = is_regular ? (size_t)status.st_size : 0;
    if (known_size <= limit) {
        size_t capacity = known_size ? known_size + 1 : FIRST_PIPE_CAPACITY;
        char *bytes = read_to_end(descriptor, capacity, limit, size);
        if (!bytes)
            fail_with_errno(context, "read", path);
        if (!bytes || *size <= limit)
            return bytes;
        free(bytes);
    }
    weft_fail(context, WEFT_UNSUPPORTED,
              "cannot read '%s': it is larger than the limit of %zu bytes", path, limit);
    return NULL;
}

char *read_file(weft_context *context, const char *path, size_t limit, size_t *size)
{
    if (context_failed(context))
        return NULL;
    if (!path) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "the path of the file to read is NULL");
        return NULL;
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        fail_with_errno(context, "read", path);
        return NULL;
    }
    char *bytes = refuse_lfs_pointer(context, descriptor, path)
                      ? NULL
                      : read_open_file(context, descriptor, path, limit, size);
    close(descriptor);
    return bytes;
}

/* One file on its way in. */
typedef struct replacement {
    const char *path;
    const char *new_path; /* where the new content waits */
    const char *old_path; /* where the old content is kept, once it has made way */
    bool has_made_way;
    bool is_in_place;
} replacement;

/* Appends the folders that it made to `made`, outermost first. */
static bool make_folders(weft_context *context, const char *folder, pointer_list *made)
{
    size_t length = strlen(folder);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && folder[end] != '/')
            continue;
        const char *path = weft_format(context, "%.*s", (int)end, folder);
        if (mkdir(path, 0777) == 0)
            list_append(context, made, path);
        else if (errno != EEXIST)
            return fail_with_errno(context, "make the folder", path);
    }
    return true;
}

static bool write_part(FILE *stream, const void *bytes, size_t size)
{
    return size == 0 || fwrite(bytes, 1, size, stream) == size;
}

static bool write_aside(weft_context *context, const output_file *file, const replacement *change)
{
    struct stat status;
    if (lstat(change->path, &status) == 0 && !S_ISREG(status.st_mode)) {
        weft_fail(context, WEFT_SYSTEM_ERROR,
                  "cannot replace '%s': it is a folder, a link or a device; move it, or write "
                  "elsewhere",
                  change->path);
        return false;
    }
    if (file->is_stale)
        return true;
    FILE *stream = fopen(change->new_path, "wbe");
    if (!stream)
        return fail_with_errno(context, "write", change->path);
    bool is_well = write_part(stream, file->header, file->header_size) &&
                   write_part(stream, file->bytes, file->size);
    FOR_EACH (const struct iovec, piece, file->rest)
        is_well = is_well && write_part(stream, piece->iov_base, piece->iov_len);
    if (!is_well)
        fail_with_errno(context, "write", change->path);
    if (fclose(stream) != 0)
        fail_with_errno(context, "write", change->path);
    return !context_failed(context);
}

static bool swap_in(weft_context *context, const output_file *file, replacement *change)
{
    change->has_made_way = rename(change->path, change->old_path) == 0;
    if (!change->has_made_way && errno != ENOENT)
        return fail_with_errno(context, "replace", change->path);
    if (file->is_stale)
        return true;
    change->is_in_place = rename(change->new_path, change->path) == 0;
    return change->is_in_place || fail_with_errno(context, "write", change->path);
}

/* An old file that cannot be put back stays in the hidden folder, rather than being lost. */
static void undo(const replacement *change)
{
    unlink(change->is_in_place ? change->path : change->new_path);
    if (change->has_made_way)
        rename(change->old_path, change->path);
}

static void replace_all(weft_context *context, const char *folder, const char *hidden, int count,
                        const output_file *files)
{
    replacement *changes = ARENA_NEW(context, replacement, count);
    for (int i = 0; i < count; i++) {
        changes[i].path = weft_format(context, "%s/%s", folder, files[i].name);
        changes[i].new_path = weft_format(context, "%s/%d.new", hidden, i);
        changes[i].old_path = weft_format(context, "%s/%d.old", hidden, i);
    }
    bool is_well = true;
    for (int i = 0; is_well && i < count; i++)
        is_well = write_aside(context, &files[i], &changes[i]);
    for (int i = 0; is_well && i < count; i++)
        is_well = swap_in(context, &files[i], &changes[i]);
    for (int i = count - 1; i >= 0; i--) {
        if (is_well)
            unlink(changes[i].old_path);
        else
            undo(&changes[i]);
    }
}

weft_status write_files(weft_context *context, const char *folder, int count,
                        const output_file *files)
{
    if (context_failed(context))
        return weft_context_status(context);
    if (!folder || !*folder)
        return weft_fail(context, WEFT_BAD_ARGUMENT, "the folder to write to has no name");
    pointer_list made = {0};
    if (make_folders(context, folder, &made)) {
        const char *pattern = weft_format(context, "%s/.weft-XXXXXX", folder);
        char *hidden = mkdtemp(arena_copy(context, pattern, strlen(pattern) + 1));
        if (hidden) {
            replace_all(context, folder, hidden, count, files);
            rmdir(hidden);
        } else {
            fail_with_errno(context, "write to", folder);
        }
    }
    for (int i = made.count - 1; context_failed(context) && i >= 0; i--)
        rmdir(made.items[i]);
    return weft_context_status(context);
}
