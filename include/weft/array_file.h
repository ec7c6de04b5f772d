/* Arrays in files: NumPy's .npy, and ONNX's tensor message as .pb. */
#ifndef WEFT_ARRAY_FILE_H
#define WEFT_ARRAY_FILE_H

#include <weft/array.h>

/* A name that ends in ".pb" is read as ONNX's format, and any other as NumPy's, in either byte
 * order and either axis order. The caller frees the array. */
WEFT_API weft_array *weft_array_load(weft_context *context, const char *path);
/* The same from memory. `file_name` picks the format and appears in messages. */
WEFT_API weft_array *weft_array_parse(weft_context *context, const void *bytes, size_t length,
                                      const char *file_name);

/* The name picks the format, as above. Missing folders are made. On an error nothing changes. */
WEFT_API weft_status weft_array_save(weft_context *context, const weft_array *array,
                                     const char *path);
/* Writes <folder>/<stem>_0<extension>, <stem>_1<extension> and so on, and removes the files that an
 * earlier, longer series left. On an error nothing changes. */
WEFT_API weft_status weft_array_save_series(weft_context *context, int count,
                                            weft_array *const *arrays, const char *folder,
                                            const char *stem, const char *extension);

#endif
