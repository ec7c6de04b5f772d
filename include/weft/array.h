/* Arrays: dense, row-major data in this process's memory. The caller owns each one. */
#ifndef WEFT_ARRAY_H
#define WEFT_ARRAY_H

#include <weft/context.h>

typedef struct weft_array weft_array;

/* A zeroed array whose data is aligned to 64 bytes. `context` only receives errors. */
WEFT_API weft_array *weft_array_create(weft_context *context, weft_type type, int rank,
                                       const int64_t *shape);
/* An array over the caller's `data`, which must outlive it. */
WEFT_API weft_array *weft_array_wrap(weft_context *context, weft_type type, int rank,
                                     const int64_t *shape, void *data);
/* An array over one entry along the first axis of `array`, which must outlive it. */
WEFT_API weft_array *weft_array_entry(weft_context *context, const weft_array *array,
                                      int64_t index);
WEFT_API void weft_array_free(weft_array *array);

WEFT_API weft_type weft_array_type(const weft_array *array);
WEFT_API int weft_array_rank(const weft_array *array);
WEFT_API const int64_t *weft_array_shape(const weft_array *array);
WEFT_API int64_t weft_array_count(const weft_array *array);
WEFT_API size_t weft_array_bytes(const weft_array *array);
WEFT_API void *weft_array_data(const weft_array *array);
/* The type and shape as text, such as "float32[2,3]". */
WEFT_API const char *weft_array_describe(weft_context *context, const weft_array *array);

/* The element at a row-major position, whatever its type. A float that is read or written as an
 * integer is converted as by weft_cast; a uint64 keeps its bits as an int64_t. */
WEFT_API double weft_array_get_real(const weft_array *array, int64_t position);
WEFT_API int64_t weft_array_get_integer(const weft_array *array, int64_t position);
WEFT_API void weft_array_set_real(weft_array *array, int64_t position, double value);
WEFT_API void weft_array_set_integer(weft_array *array, int64_t position, int64_t value);

#endif
