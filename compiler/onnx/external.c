/* Tensor data that lies in a file beside the model. A model may come from anyone, and its weights
 * end up in the compiled object, so it must not be able to name any other file on the machine. */
#include "compiler/onnx/tensor.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Many tensors can name the same bytes, so the sizes of the files are no bound. */
#define MAX_EXTERNAL_GIB 64

void external_data_set(external_data *data, const char *key, const char *value)
{
    if (strcmp(key, "location") == 0)
        data->location = value;
    else if (strcmp(key, "offset") == 0)
        data->offset = value;
    else if (strcmp(key, "length") == 0)
        data->length = value;
}

static int64_t parse_bytes(weft_context *context, const char *key, const char *text,
                           int64_t fallback)
{
    if (!text)
        return fallback;
    char *end = NULL;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        weft_fail(context, WEFT_BAD_FILE,
                  "its external data has the %s '%s', not a number of bytes", key, text);
    return value;
}

/* Judged by the name alone, so that a refusal does not tell whether the file exists. */
static bool climbs_out(const char *location)
{
    int depth = 0;
    for (const char *part = location; *part && depth >= 0; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0)
            depth--;
        else if (length != 1 || *part != '.')
            depth++;
        part += length;
    }
    return *location == '/' || depth < 0;
}

static bool lies_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

/* A descriptor, or -1 with an error. */
static int open_within(weft_context *context, const char *folder, const char *location)
{
    char real_folder[PATH_MAX];
    char real_path[PATH_MAX];
    const char *path = weft_format(context, "%s/%s", folder, location);
    bool is_outside = climbs_out(location);
    int file = -1;
    if (!is_outside && realpath(folder, real_folder) && realpath(path, real_path)) {
        is_outside = !lies_within(real_path, real_folder);
        /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
        if (!is_outside)
            file = open(real_path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    }
    if (is_outside)
        weft_fail(context, WEFT_BAD_FILE,
                  "its external data '%s' is not inside the model's folder; keep the file itself "
                  "there, not a link, and name it by a relative path",
                  location);
    else if (file < 0)
        weft_fail(context, WEFT_BAD_FILE,
                  "cannot open its external data '%s': %s; keep that file beside the model", path,
                  strerror(errno));
    return file;
}

static bool holds_range(weft_context *context, int file, const char *location, int64_t offset,
                        int64_t length)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        weft_fail(context, WEFT_BAD_FILE, "its external data '%s' is not a plain file", location);
    else if (!refuse_lfs_pointer(context, file, location) &&
             (offset > status.st_size || length > status.st_size - offset))
        weft_fail(context, WEFT_BAD_FILE,
                  "its external data '%s' is cut short: the file has %" PRId64
                  " bytes, and the tensor takes %" PRId64 " from offset %" PRId64,
                  location, (int64_t)status.st_size, length, offset);
    return !context_failed(context);
}

static weft_array *read_range(weft_context *context, int file, const char *location, int64_t offset,
                              const tensor_layout *layout)
{
    weft_array *array = new_stored_array(context, layout);
    for (int64_t done = 0; array && done < layout->bytes;) {
        char *rest = (char *)weft_array_data(array) + done;
        ssize_t count = pread(file, rest, (size_t)(layout->bytes - done), offset + done);
        if (count <= 0) {
            weft_fail(context, WEFT_SYSTEM_ERROR, "cannot read its external data '%s': %s",
                      location, count ? strerror(errno) : "the file has shrunk");
            weft_array_free(array);
            return NULL;
        }
        done += count;
    }
    if (array)
        decode_stored_bytes(array);
    return array;
}

weft_array *onnx_read_external(draft_model *draft, const external_data *data,
                               const tensor_layout *layout)
{
    weft_context *context = draft->context;
    int64_t offset = parse_bytes(context, "offset", data->offset, 0);
    int64_t length = parse_bytes(context, "length", data->length, layout->bytes);
    draft->external_bytes += layout->bytes;
    if (!data->location || !*data->location || strlen(data->location) >= PATH_MAX)
        weft_fail(context, WEFT_BAD_FILE, "its external data has no usable location");
    else if (!draft->folder)
        weft_fail(context, WEFT_UNSUPPORTED,
                  "its data is in '%s', but only a model that is loaded from a file can have "
                  "external data",
                  data->location);
    else if (length != layout->bytes)
        weft_fail(context, WEFT_BAD_FILE,
                  "it has %" PRId64 " bytes of external data, but its shape needs %" PRId64, length,
                  layout->bytes);
    else if (draft->external_bytes > (int64_t)MAX_EXTERNAL_GIB << 30)
        weft_fail(context, WEFT_UNSUPPORTED, "the external data is past the limit of %d GiB",
                  MAX_EXTERNAL_GIB);
    const char *location = draft_text(draft, data->location ? data->location : "");
    int file = context_failed(context) ? -1 : open_within(context, draft->folder, location);
    if (file < 0)
        return NULL;
    weft_array *array = holds_range(context, file, location, offset, length)
                            ? read_range(context, file, location, offset, layout)
                            : NULL;
    close(file);
    return array;
}
