/* Contexts, errors and element types.
 *
 * Ownership. A context owns every object and string that is made from it, until it is freed. The
 * exceptions are arrays and programs, which can be large: the caller frees those. Strings and
 * lists that are passed in are copied.
 *
 * Errors. The first error sticks to the context. From then on, calls that build or change
 * something do nothing and return NULL or that error's status, and all of them accept NULL for an
 * object. So a caller builds a whole expression or schedule, and checks once.
 *
 * Threads. A context and its objects belong to one thread at a time. Separate contexts share
 * nothing but the thread pool. */
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define WEFT_API extern "C" __attribute__((visibility("default")))
#else
#define WEFT_API extern __attribute__((visibility("default")))
#endif

/* The most axes that a tensor has, and the most that one reduction runs over. */
#define WEFT_MAX_RANK 16
/* The most elements in a tensor, and the largest run-time size. */
#define WEFT_MAX_ELEMENTS ((int64_t)1 << 44)

typedef struct weft_context weft_context;

typedef enum weft_status {
    WEFT_OK,
    WEFT_BAD_ARGUMENT,     /* a NULL object, or an ill-formed expression, tensor or graph */
    WEFT_ILLEGAL_SCHEDULE, /* a primitive refused */
    WEFT_BAD_FILE,         /* a model, tensor or schedule file is malformed */
    WEFT_BAD_DATA,         /* arrays do not fit the graph, or fail one of its checks */
    WEFT_UNSUPPORTED,      /* well-formed, but past a limit or outside what weft or a target does */
    WEFT_SYSTEM_ERROR,     /* memory, a file or another program failed */
} weft_status;

typedef enum weft_type {
    WEFT_BOOL, /* one byte, 0 or 1 */
    WEFT_I8,
    WEFT_I16,
    WEFT_I32,
    WEFT_I64,
    WEFT_U8,
    WEFT_U16,
    WEFT_U32,
    WEFT_U64,
    WEFT_F16,
    WEFT_F32,
    WEFT_F64,
    /* Sizes and positions: a signed integer whose arithmetic is taken not to overflow, so that it
     * can be rearranged. No tensor holds it; cast it first. */
    WEFT_INDEX,
} weft_type;

/* The release, as "major.minor.patch". */
WEFT_API const char *weft_version(void);

WEFT_API weft_context *weft_context_create(void);
/* Free the context's programs first. Its arrays may outlive it. */
WEFT_API void weft_context_free(weft_context *context);

WEFT_API weft_status weft_context_status(const weft_context *context);
/* The first error's message, or NULL. It is valid until the error is cleared. */
WEFT_API const char *weft_error(const weft_context *context);
/* Forgets the error. The call that failed changed nothing, so work can go on. */
WEFT_API void weft_clear_error(weft_context *context);
/* Records an error unless there is one, and returns the context's status. For operators. */
WEFT_API weft_status weft_fail(weft_context *context, weft_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Things that were accepted but look wrong, oldest first. NULL past the last. */
WEFT_API const char *weft_warning(const weft_context *context, int index);

/* Hears how far a long piece of work has come. The last call for each has `done` equal to `total`.
 */
typedef void weft_progress_observer(void *state, const char *activity, int done, int total);
/* Has the context tell `observe` about its compiles. NULL stops that. */
WEFT_API void weft_observe_progress(weft_context *context, weft_progress_observer *observe,
                                    void *state);

/* An array or a file that does not fit in memory is an error like any other. But where even a few
 * bytes for the compiler's own objects cannot be had, no call can finish, and the library calls
 * this function, which must not return. A program defines it to end in its own way. If the program
 * does not, it aborts. */
WEFT_API void weft_out_of_memory(void) __attribute__((noreturn));

/* Text that the context owns. Operators name their inner tensors with it. */
WEFT_API const char *weft_format(weft_context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* "float32", "uint8", "bool" and so on. */
WEFT_API const char *weft_type_name(weft_type type);
WEFT_API size_t weft_type_size(weft_type type);
WEFT_API bool weft_type_is_float(weft_type type);
/* True for WEFT_INDEX, false for WEFT_BOOL. */
WEFT_API bool weft_type_is_integer(weft_type type);
/* True for floats, signed integers and WEFT_INDEX. */
WEFT_API bool weft_type_is_signed(weft_type type);

#endif
