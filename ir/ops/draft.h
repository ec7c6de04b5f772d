/* What the operators share: a tensor in the making, checks of arguments, and broadcasting. Like
 * the operators, it uses only the public interface. */
#ifndef WEFT_IR_OPS_DRAFT_H
#define WEFT_IR_OPS_DRAFT_H

#include <weft/ops.h>

enum {
    MAX_ASSUMPTIONS = 2 * WEFT_MAX_RANK
};

/* Axes, indices or extents. Zeroed, it is empty. */
typedef struct expr_list {
    int count;
    weft_expr *items[WEFT_MAX_RANK];
} expr_list;

typedef struct draft {
    weft_context *context;
    const char *name;
    expr_list axes;
    int assumption_count;
    weft_expr *conditions[MAX_ASSUMPTIONS];
    const char *messages[MAX_ASSUMPTIONS];
} draft;

/* False if there is nothing to build on: no name, no input, or an earlier error. */
bool draft_begin(draft *self, const char *name, const weft_tensor *input);
/* A draft of the inner tensor "<name>.<part>", with the assumptions made so far and no axes. */
draft draft_part(const draft *self, const char *part);
/* Adds an output axis. If `name` is NULL, it is called i0, i1, ... by its position. */
weft_expr *draft_axis(draft *self, const char *name, weft_expr *extent);
/* Adds an output axis for each extent, and gives all of the draft's axes. */
weft_exprs draft_axes(draft *self, weft_exprs shape);
/* Fails now if `condition` is known to be false, and has it checked at run time if it may be. */
void draft_assume(draft *self, weft_expr *condition, const char *message);
/* The same at every point of the reduction axes `axes`, in the inner tensor "<name>.<part>". */
void assume_everywhere(draft *self, const char *part, weft_exprs axes, weft_expr *condition,
                       const char *message);
/* Assumes that `tensor` has this shape. */
void assume_shape(draft *self, const weft_tensor *tensor, weft_exprs shape);
/* Gives the draft's assumptions to `tensor`, and returns it. */
weft_tensor *draft_attach(const draft *self, weft_tensor *tensor);
weft_tensor *draft_finish(const draft *self, weft_expr *value);
/* A formula that only reads `input`. */
weft_tensor *plain_copy(const char *name, weft_tensor *input);
/* The constant "<name>.<part>". Frees `values`. */
weft_tensor *constant_part(const draft *self, const char *part, weft_array *values);

bool draft_failed(const draft *self);
/* Records WEFT_BAD_ARGUMENT, and gives NULL. */
#define REFUSE(self, ...) (weft_fail((self)->context, WEFT_BAD_ARGUMENT, __VA_ARGS__), NULL)
/* "'x' (float32[2,3])" */
const char *tensor_label(const weft_tensor *tensor);
/* "2,batch" */
const char *shape_text(weft_context *context, weft_exprs shape);
/* Each of these fails and gives false unless its argument is as it should be. */
bool expect_tensor(const draft *self, const weft_tensor *tensor);
bool expect_floats(const draft *self, const weft_tensor *tensor);
bool expect_same_type(const draft *self, const weft_tensor *left, const weft_tensor *right);
bool expect_indices(const draft *self, weft_exprs list, const char *what);
/* These also turn negative axes into positions. */
bool resolve_axis(const draft *self, const weft_tensor *tensor, int *axis);
bool resolve_axes(const draft *self, const weft_tensor *tensor, weft_axis_set *axes);

void push_expr(expr_list *list, weft_expr *item);
weft_exprs exprs_of(const expr_list *list);
expr_list copy_exprs(weft_exprs list);
bool is_known_as(weft_expr *expr, int64_t value);
weft_expr *product_of(weft_context *context, weft_exprs factors);
/* The row-major position of `indices` in `shape`. */
weft_expr *flat_position(weft_context *context, weft_exprs indices, weft_exprs shape);
/* The reverse: appends an index for each extent. */
void push_unflattened(expr_list *indices, weft_expr *position, weft_exprs shape);
/* The narrower of int32 and int64 that holds any position among `count`. */
weft_type position_type(weft_expr *count);
/* Whether it is an integer of 8 or 16 bits, as quantised values are. */
bool is_narrow_integer(weft_type type);
/* float16 as float32, and anything else as it is. */
weft_expr *widen_half(weft_expr *value);

/* A quotient of two indices. */
typedef struct fraction {
    weft_expr *above;
    weft_expr *below;
} fraction;

/* The fraction with the smallest terms that rounds to `scale`. */
fraction simplest_fraction(weft_context *context, float scale);

/* Widens `shape` to its broadcast with `other`. */
void broadcast_shapes(draft *self, expr_list *shape, weft_exprs other);
void expect_broadcast_to(draft *self, const weft_tensor *tensor, weft_exprs shape);
/* The index to read along an axis of `extent`, for `index` along the axis that it broadcasts to. */
weft_expr *broadcast_index(weft_expr *index, weft_expr *extent);
/* The element of `tensor` for a point in a shape that it broadcasts to. A constant of one element
 * gives its value. */
weft_expr *broadcast_at(weft_tensor *tensor, weft_exprs point);

#endif
