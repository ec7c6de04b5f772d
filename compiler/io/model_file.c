/* Loads a model, in the format that the file's name asks for, or that its own mark shows. */
#include "compiler/io/files.h"
#include "compiler/model/model.h"
#include "compiler/onnx/onnx.h"
#include "compiler/tflite/tflite.h"

#include <stdlib.h>

typedef struct model_format {
    const char *extension;
    size_t most_bytes;
    model_file *(*read)(weft_context *context, const void *bytes, size_t length,
                        const char *file_name, const char *folder);
    /* The same, but it frees the bytes. NULL where that would save no memory. */
    model_file *(*consume)(weft_context *context, void *bytes, size_t length, const char *file_name,
                           const char *folder);
} model_format;

/* The first is also the format of a file with any other name. */
static const model_format formats[] = {
    {".onnx", ONNX_MAX_BINARY_BYTES, onnx_read_binary, onnx_consume_binary},
    {".onnxtxt", ONNX_MAX_TEXT_BYTES, onnx_read_text, NULL},
    {".onnxtext", ONNX_MAX_TEXT_BYTES, onnx_read_text, NULL},
    {".tflite", TFLITE_MAX_BYTES, tflite_read, NULL},
};

static const model_format *format_of(const char *file_name)
{
    for (int i = 0; file_name && i < COUNT_OF(formats); i++)
        if (has_extension(file_name, formats[i].extension))
            return &formats[i];
    return &formats[0];
}

static const model_format *format_of_bytes(const char *file_name, const void *bytes, size_t length)
{
    return format_of(is_tflite(bytes, length) ? "model.tflite" : file_name);
}

weft_model *weft_model_parse(weft_context *context, const void *bytes, size_t length,
                             const char *file_name)
{
    if (!file_name || (!bytes && length)) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "a model's bytes or file name is NULL");
        return NULL;
    }
    const model_format *format = format_of_bytes(file_name, bytes, length);
    return model_create(format->read(context, bytes, length, file_name, NULL));
}

weft_model *weft_model_load(weft_context *context, const char *path)
{
    size_t length = 0;
    char *bytes = read_file(context, path, format_of(path)->most_bytes, &length);
    if (!bytes)
        return NULL;
    const model_format *format = format_of_bytes(path, bytes, length);
    const char *folder = folder_of(context, path);
    if (format->consume)
        return model_create(format->consume(context, bytes, length, path, folder));
    model_file *file = format->read(context, bytes, length, path, folder);
    free(bytes);
    return model_create(file);
}
