/* Tensors as formulas: output axes, at most one reduction or scan, and an epilogue. A definition
 * says what is computed. How its loops run is the schedule's business. */
#ifndef WEFT_TENSOR_H
#define WEFT_TENSOR_H

#include <weft/array.h>
#include <weft/expr.h>

/* The most values in a reducer's state, and in a tuple of tensors. */
#define WEFT_MAX_TUPLE 4

typedef struct weft_tensor weft_tensor;

/* A tensor that the caller supplies at run time. Its shape is made of integers and sizes. */
WEFT_API weft_tensor *weft_input(weft_context *context, const char *name, weft_type type,
                                 weft_exprs shape);
/* A tensor that is compiled into the program. It holds a copy of `values`. */
WEFT_API weft_tensor *weft_constant(weft_context *context, const char *name,
                                    const weft_array *values);
/* The tensor whose element at `axes` is `value`. Names need not be unique, nor valid in C. */
WEFT_API weft_tensor *weft_compute(const char *name, weft_exprs axes, weft_expr *value);
/* Several tensors from one pass, such as a mean and a variance. Fills tensors[values.count]. */
WEFT_API weft_status weft_compute_tuple(const char *name, weft_exprs axes, weft_exprs values,
                                        weft_tensor **tensors);

/* The tensor of `shape` whose element at `places` is `value`, at each point of `axes`. Those may be
 * from weft_ragged_axis, so that the data decides the loops. `value` has no reduction. A place
 * outside the tensor is dropped. An element that no point or several points reach has no particular
 * value, so use weft_require to rule that out. */
WEFT_API weft_tensor *weft_compute_ragged(const char *name, weft_exprs shape, weft_exprs axes,
                                          weft_exprs places, weft_expr *value);

/* One element. Outside the tensor it is zero, and no memory is touched. */
WEFT_API weft_expr *weft_at(weft_tensor *tensor, weft_exprs indices);
#define WEFT_AT(tensor, ...) weft_at(tensor, WEFT_EXPRS(__VA_ARGS__))

/* How a reduction combines its elements. Schedules regroup and reorder the elements, so `merge`
 * must be associative and commutative, up to rounding. (Argmax is, as it breaks ties by index.)
 * A scan keeps its elements in order, with the earlier ones in `left`, so there `merge` need only
 * be associative.
 * The callbacks build expressions, and are only called inside weft_reduce and its relatives. */
typedef struct weft_reducer {
    const char *name;
    int input_count; /* values in an element */
    int state_count; /* values in the state */
    /* The state of one element alone, which also fixes the state's types. NULL: the element. */
    void (*lift)(weft_expr *const *element, weft_expr **state);
    /* The state of no elements. */
    void (*identity)(weft_context *context, const weft_type *types, weft_expr **state);
    void (*merge)(weft_expr *const *left, weft_expr *const *right, weft_expr **state);
} weft_reducer;

/* Reduces `element` over `axes`, and gives the first value of the final state. What a tensor then
 * does with it is its epilogue. */
WEFT_API weft_expr *weft_reduce(const weft_reducer *reducer, weft_exprs axes, weft_exprs element);
/* The same, over only those points where `condition` holds. This is how a window skips padding. */
WEFT_API weft_expr *weft_reduce_where(const weft_reducer *reducer, weft_exprs axes,
                                      weft_expr *condition, weft_exprs element);
/* The running reduction along the output axis `axis`, from 0 up to and including its value. */
WEFT_API weft_expr *weft_scan(const weft_reducer *reducer, weft_expr *axis, weft_exprs element);
/* Another value of the state that `reduced` is the first of. */
WEFT_API weft_expr *weft_state(weft_expr *reduced, int index);

/* Makes every graph that uses `tensor` check `condition` first, and stop with `message` if it is
 * false. The condition uses sizes and elements of other tensors, but no axes. Returns `tensor`. */
WEFT_API weft_tensor *weft_require(weft_tensor *tensor, weft_expr *condition, const char *message);
/* Offers the definition of `equivalent`, which has the same type, shape and values up to rounding,
 * as another way to compute `tensor`. weft_choose takes it by `name`. Returns `tensor`. */
WEFT_API weft_tensor *weft_offer(weft_tensor *tensor, const char *name, weft_tensor *equivalent);

/* Keeps a copy of `size` bytes with the tensor under `key`, in place of any earlier one, and gives
 * the copy. A note changes no result. Keys that start with "weft." are taken: with them the stock
 * operators say what they are, so that a vendor's kernel can be matched. */
WEFT_API const void *weft_attach_note(weft_tensor *tensor, const char *key, const void *bytes,
                                      size_t size);
/* NULL if there is none. */
WEFT_API const void *weft_find_note(const weft_tensor *tensor, const char *key);

/* These give NULL, 0 or an empty list for a NULL tensor. */
WEFT_API weft_context *weft_tensor_context(const weft_tensor *tensor);
WEFT_API const char *weft_tensor_name(const weft_tensor *tensor);
WEFT_API weft_type weft_tensor_type(const weft_tensor *tensor);
WEFT_API int weft_rank(const weft_tensor *tensor);
WEFT_API weft_exprs weft_shape(const weft_tensor *tensor);
/* The simplified extent of one axis. A negative `axis` counts from the end. */
WEFT_API weft_expr *weft_dim(const weft_tensor *tensor, int axis);
/* The values of a constant, which the context owns; NULL for any other tensor. */
WEFT_API const weft_array *weft_tensor_values(const weft_tensor *tensor);
/* The type and shape as text, such as "float32[batch,3]". */
WEFT_API const char *weft_tensor_describe(const weft_tensor *tensor);

#endif
