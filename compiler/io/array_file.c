/* Loads and saves arrays, in the format that the file's name asks for. */
#include "compiler/io/array_file.h"

#include "compiler/io/npy.h"
#include "compiler/onnx/tensor.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_NPY_BYTES ((size_t)64 << 30)

weft_array *weft_array_parse(weft_context *context, const void *bytes, size_t length,
                             const char *file_name)
{
    if (!file_name || (!bytes && length))
        weft_fail(context, WEFT_BAD_ARGUMENT, "an array's bytes or file name is NULL");
    if (!file_name || context_failed(context))
        return NULL;
    weft_array *array = has_extension(file_name, ".pb") ? onnx_parse_tensor(context, bytes, length)
                                                        : npy_parse(context, bytes, length);
    context_locate_error(context, "%s", file_name);
    return array;
}

weft_array *weft_array_load(weft_context *context, const char *path)
{
    size_t limit = path && has_extension(path, ".pb") ? ONNX_MAX_BINARY_BYTES : MAX_NPY_BYTES;
    size_t length = 0;
    char *bytes = read_file(context, path, limit, &length);
    weft_array *array = weft_array_parse(context, bytes, length, path);
    free(bytes);
    return array;
}

static output_file file_of(weft_context *context, const weft_array *array, const char *name)
{
    output_file file = {
        .name = name, .bytes = weft_array_data(array), .size = weft_array_bytes(array)};
    if (!array)
        weft_fail(context, WEFT_BAD_ARGUMENT, "the array to save as '%s' is NULL", name);
    else if (has_extension(name, ".pb"))
        file.header = onnx_tensor_header(context, array, &file.header_size);
    else
        file.header = npy_header(context, array, &file.header_size);
    return file;
}

weft_status weft_array_save(weft_context *context, const weft_array *array, const char *path)
{
    if (!path || context_failed(context))
        return weft_fail(context, WEFT_BAD_ARGUMENT, "the path to save an array as is NULL");
    const char *slash = strrchr(path, '/');
    output_file file = file_of(context, array, slash ? slash + 1 : path);
    return write_files(context, folder_of(context, path), 1, &file);
}

static void plan_file(weft_context *context, pointer_list *plan, output_file file)
{
    list_append(context, plan, arena_copy(context, &file, sizeof file));
}

void plan_removal(weft_context *context, pointer_list *plan, const char *name)
{
    plan_file(context, plan, (output_file){.name = name, .is_stale = true});
}

void plan_series(weft_context *context, pointer_list *plan, int count, weft_array *const *arrays,
                 const char *folder, const char *subfolder, const char *stem, const char *extension)
{
    for (int i = 0; i < count; i++) {
        const char *name = weft_format(context, "%s%s_%d%s", subfolder, stem, i, extension);
        plan_file(context, plan, file_of(context, arrays[i], name));
    }
    /* Only names that an earlier series could have written are removed. */
    for (int i = count;; i++) {
        const char *name = weft_format(context, "%s%s_%d%s", subfolder, stem, i, extension);
        if (access(weft_format(context, "%s/%s", folder, name), F_OK) != 0)
            break;
        plan_removal(context, plan, name);
    }
}

weft_status carry_out_plan(weft_context *context, const pointer_list *plan, const char *folder)
{
    output_file *files = ARENA_NEW(context, output_file, plan->count);
    for (int i = 0; i < plan->count; i++)
        files[i] = *(const output_file *)plan->items[i];
    return write_files(context, folder, plan->count, files);
}

weft_status weft_array_save_series(weft_context *context, int count, weft_array *const *arrays,
                                   const char *folder, const char *stem, const char *extension)
{
    if (count < 0 || (count && !arrays) || !folder || !stem || !extension ||
        context_failed(context))
        return weft_fail(context, WEFT_BAD_ARGUMENT,
                         "a series needs its arrays, a folder, a stem and an extension");
    pointer_list plan = {0};
    plan_series(context, &plan, count, arrays, folder, "", stem, extension);
    return carry_out_plan(context, &plan, folder);
}
