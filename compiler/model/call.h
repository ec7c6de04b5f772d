/* What a converter works with: one node, its inputs as tensors, and its attributes. Converters
 * build on after an error, as all users of the interface may. */
#ifndef WEFT_COMPILER_MODEL_CALL_H
#define WEFT_COMPILER_MODEL_CALL_H

#include "compiler/model/importer.h"
#include "compiler/model/operators/table.h"

/* A node that is being converted. */
struct call {
    importer *owner;
    weft_context *context;
    const model_node *node;
    const model_operator *row;
    const char *name;      /* for the first output */
    weft_tensor **inputs;  /* NULL for one that is left out, up to the operator's last */
    weft_tensor **outputs; /* a converter returns the first, and puts the others here */
    /* The values of a subgraph that the outputs are copies of, or NULL. */
    const model_value *const *same_values;
    const pointer_list *items; /* if the first output is a sequence */
};

/* A call of `node` on the tensors of its inputs, which the caller may still replace. */
call begin_call(importer *owner, const model_node *node, const char *name);
/* Checks the numbers of inputs and outputs, the first input's type, and the attributes' names. */
bool check_call(const call *self);
/* Each records an error, and gives NULL. */
#define MALFORMED(self, ...) (weft_fail((self)->context, WEFT_BAD_FILE, __VA_ARGS__), NULL)
#define UNSUPPORTED(self, ...) (weft_fail((self)->context, WEFT_UNSUPPORTED, __VA_ARGS__), NULL)
bool call_failed(const call *self);
/* "<name>.<part>" */
const char *part_name(const call *self, const char *part);
/* The name of an output, or NULL if the node does not ask for it. */
const char *output_name(const call *self, int index);

typedef struct integer_list {
    bool is_given;
    int count;
    const int64_t *items;
} integer_list;

bool has_attribute(const call *self, const char *name);
bool expect_attribute(const call *self, const char *name);
int64_t integer_attribute(const call *self, const char *name, int64_t otherwise);
bool flag_attribute(const call *self, const char *name, bool otherwise);
double real_attribute(const call *self, const char *name, double otherwise);
integer_list integers_attribute(const call *self, const char *name);
/* The position of the attribute's text among `choices`, which have spaces between them. */
int choice_attribute(const call *self, const char *name, const char *choices, int otherwise);
weft_type type_attribute(const call *self, const char *name, weft_type otherwise);
/* The position of `word` among `words`, which have spaces between them, or -1. */
int find_word(const char *words, const char *word);

/* The values of an input. An error unless they are known now; NULL too if it is left out. */
const weft_array *constant_input(const call *self, int index);
/* The same, where it is no error that they are not known. Both leave a constant in `inputs`. */
const weft_array *known_input(const call *self, int index);
/* A list that the node gives either as the attribute `name` or as an input. */
integer_list integers_argument(const call *self, const char *name, int index);
/* The same as indices, which may use run-time sizes. `items` is NULL if it is not given. */
weft_exprs indices_argument(const call *self, const char *name, int index);
/* An axis from 0 up to `rank`. 0 after an error. */
int checked_axis(const call *self, int64_t axis, int rank);
int axis_attribute(const call *self, int64_t otherwise);
weft_axis_set checked_axes(const call *self, integer_list axes, int rank);
/* Axes `first` to the last of the first input. */
weft_axis_set axes_from(const call *self, int first);
/* A view of a vector that broadcasts along `axis` of `model`. One element broadcasts as it is. */
weft_tensor *along_axis(const call *self, weft_tensor *vector, const weft_tensor *model, int axis);
/* The value of a tensor of one element. */
weft_expr *only_element(const call *self, weft_tensor *tensor);
weft_tensor *copy_tensor(const char *name, weft_tensor *tensor);
weft_tensor *cast_tensor(const char *name, weft_tensor *tensor, weft_type type);
/* The vector "<name>.zeros". */
weft_tensor *zeros_part(const call *self, weft_expr *length, weft_type type);

/* Cuts the first input into parts of these lengths, which must add up to its extent. */
void split_along(const call *self, int axis, weft_exprs lengths, weft_tensor **parts);
/* `count` lengths that add up to `extent`. All but the last are `each`. */
weft_exprs even_lengths(weft_expr *extent, weft_expr *each, int count);

/* The window that the attributes describe. Without `kernel_shape` its kernel is zero. */
weft_window window_attributes(const call *self);
/* The same where the first input does not tell the number of spatial axes. */
weft_window window_along_axes(const call *self, int count);
weft_conv_options conv_attributes(const call *self);

/* What operators/elementwise.c shares with other tables. */
weft_tensor *convert_unary(call *self);
weft_tensor *convert_where(call *self);
/* `value`, times `slope` if it is negative. */
weft_expr *leak(weft_expr *value, weft_expr *slope);

/* Rewrites that look at several nodes. */

/* If this Add ends a sum of every slice of one tensor, the reduction that it is. Otherwise NULL. */
weft_tensor *rolled_sum(const call *self);
/* A batch normalisation, folded into the convolution before it where that is possible. */
weft_tensor *convert_batch_norm(call *self);

#endif
