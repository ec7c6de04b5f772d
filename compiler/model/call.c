/* Reads a node's attributes and inputs for its converter, and checks them on the way. */
#include "compiler/model/importer.h"
#include "ir/tensor/tensor.h"

#include <inttypes.h>
#include <string.h>

/* The most inputs that an operator has, unless it takes any number, and the most outputs. */
enum {
    MOST_FIXED_INPUTS = 9,
    MOST_FIXED_OUTPUTS = 3
};
/* The longest list of sizes or axes. Only Split's is longer than two ranks. */
static const int64_t MOST_LISTED = 1 << 20;

imported_value *imported(const importer *owner, const onnx_value *value)
{
    return &owner->values[value->index];
}

call begin_call(importer *owner, const onnx_node *node, const char *name)
{
    weft_context *context = owner->context;
    call self = {
        owner,
        context,
        node,
        find_operator(node),
        name,
        ARENA_NEW(context, weft_tensor *, greater(node->input_count, MOST_FIXED_INPUTS)),
        ARENA_NEW(context, weft_tensor *, greater(node->output_count, MOST_FIXED_OUTPUTS))};
    for (int i = 0; i < node->input_count; i++)
        self.inputs[i] = node->inputs[i] ? imported(owner, node->inputs[i])->tensor : NULL;
    return self;
}

bool call_failed(const call *self)
{
    return context_failed(self->context);
}

const char *part_name(const call *self, const char *part)
{
    return weft_format(self->context, "%s.%s", self->name, part);
}

const char *output_name(const call *self, int index)
{
    const onnx_node *node = self->node;
    return index < node->output_count && node->outputs[index] ? node->outputs[index]->name : NULL;
}

bool has_attribute(const call *self, const char *name)
{
    return onnx_find_attribute(self->node, name) != NULL;
}

bool expect_attribute(const call *self, const char *name)
{
    if (!has_attribute(self, name))
        weft_fail(self->context, WEFT_BAD_FILE, "it needs the attribute '%s'", name);
    return !call_failed(self);
}

/* NULL if it is not there, or is of neither kind, which is an error. */
static const onnx_attribute *attribute_of_kind(const call *self, const char *name,
                                               onnx_attribute_kind kind, onnx_attribute_kind other,
                                               const char *description)
{
    const onnx_attribute *found = onnx_find_attribute(self->node, name);
    if (found && found->kind != kind && found->kind != other)
        return MALFORMED(self, "the attribute '%s' must be %s", name, description);
    return found;
}

int64_t integer_attribute(const call *self, const char *name, int64_t otherwise)
{
    const onnx_attribute *found =
        attribute_of_kind(self, name, ONNX_INTEGER, ONNX_INTEGER, "an integer");
    return found ? found->integers[0] : otherwise;
}

bool flag_attribute(const call *self, const char *name, bool otherwise)
{
    int64_t value = integer_attribute(self, name, otherwise);
    if (value != 0 && value != 1)
        weft_fail(self->context, WEFT_BAD_FILE, "'%s' is %" PRId64 ", but must be 0 or 1", name,
                  value);
    return value != 0;
}

double real_attribute(const call *self, const char *name, double otherwise)
{
    const onnx_attribute *found =
        attribute_of_kind(self, name, ONNX_REAL, ONNX_INTEGER, "a number");
    if (!found)
        return otherwise;
    return found->kind == ONNX_REAL ? (double)found->reals[0] : (double)found->integers[0];
}

integer_list integers_attribute(const call *self, const char *name)
{
    const onnx_attribute *found =
        attribute_of_kind(self, name, ONNX_INTEGERS, ONNX_INTEGERS, "a list of integers");
    return found ? (integer_list){true, found->count, found->integers} : (integer_list){0};
}

int find_word(const char *words, const char *word)
{
    for (int position = 0; *words; position++) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return position;
        words += length + (words[length] == ' ');
    }
    return -1;
}

int choice_attribute(const call *self, const char *name, const char *choices, int otherwise)
{
    const onnx_attribute *found =
        attribute_of_kind(self, name, ONNX_STRING, ONNX_STRING, "a string");
    if (!found || !*found->strings[0])
        return otherwise;
    int position = find_word(choices, found->strings[0]);
    if (position < 0)
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "'%s' is \"%s\", but weft takes one of these: %s", name, found->strings[0],
                  choices);
    return position < 0 ? otherwise : position;
}

weft_type type_attribute(const call *self, const char *name, weft_type otherwise)
{
    int64_t element = integer_attribute(self, name, 0);
    weft_type type = otherwise;
    if (element != 0 && !onnx_element_type(element, &type))
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "'%s' is the element type %s (%" PRId64 "), which weft does not support", name,
                  onnx_element_name(element), element);
    return type;
}

const weft_array *known_input(const call *self, int index)
{
    weft_tensor *input = self->inputs[index];
    if (input && imported(self->owner, self->node->inputs[index])->depends == ON_NOTHING)
        fold_tensor(self->owner, input);
    return weft_tensor_values(input);
}

const weft_array *constant_input(const call *self, int index)
{
    const weft_array *values = known_input(self, index);
    if (values || !self->inputs[index])
        return values;
    bool is_large = imported(self->owner, self->node->inputs[index])->depends == ON_NOTHING;
    return UNSUPPORTED(self, "its input %s must be a constant, but %s",
                       tensor_label(self->inputs[index]),
                       is_large ? "is past the limit on what is computed at compile time"
                                : "depends on run-time sizes; fix them, as with --dim NAME=N");
}

/* The length of the input that holds the list `name`, or -1 after an error. */
static int list_length(const call *self, const char *name, const weft_tensor *input)
{
    int64_t count = fixed_count(input);
    if (has_attribute(self, name))
        weft_fail(self->context, WEFT_BAD_FILE, "it has '%s' as an attribute and as an input",
                  name);
    if (!weft_type_is_integer(input->type) || input->rank > 1 || count < 0 || count > MOST_LISTED)
        weft_fail(self->context, WEFT_BAD_FILE,
                  "'%s' must be a short list of integers, of a fixed length, but is %s", name,
                  tensor_label(input));
    return call_failed(self) ? -1 : (int)count;
}

integer_list integers_argument(const call *self, const char *name, int index)
{
    if (!self->inputs[index])
        return integers_attribute(self, name);
    int count = list_length(self, name, self->inputs[index]);
    const weft_array *values = count < 0 ? NULL : constant_input(self, index);
    if (!values)
        return (integer_list){0};
    int64_t *items = ARENA_NEW(self->context, int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = weft_array_get_integer(values, i);
    return (integer_list){true, count, items};
}

weft_exprs indices_argument(const call *self, const char *name, int index)
{
    const weft_tensor *input = self->inputs[index];
    if (input && map_get(&self->owner->entries, input)) {
        int count = list_length(self, name, input);
        weft_expr **items = count < 0 ? NULL : ARENA_NEW(self->context, weft_expr *, count + 1);
        for (int i = 0; i < count; i++)
            items[i] = entry_as_index(self->owner, entry_at(self->owner, input, i));
        return items ? (weft_exprs){count, items} : WEFT_NO_EXPRS;
    }
    integer_list list = integers_argument(self, name, index);
    if (!list.is_given)
        return WEFT_NO_EXPRS;
    weft_expr **items = ARENA_NEW(self->context, weft_expr *, list.count + 1);
    for (int i = 0; i < list.count; i++)
        items[i] =
            entry_as_index(self->owner, make_integer(self->context, WEFT_I64, list.items[i]));
    return (weft_exprs){list.count, items};
}

int checked_axis(const call *self, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    weft_fail(self->context, WEFT_BAD_FILE, "axis %" PRId64 " is out of range for %s", axis,
              tensor_label(self->inputs[0]));
    return 0;
}

int axis_attribute(const call *self, int64_t otherwise)
{
    return checked_axis(self, integer_attribute(self, "axis", otherwise),
                        weft_rank(self->inputs[0]));
}

weft_axis_set checked_axes(const call *self, integer_list axes, int rank)
{
    weft_axis_set set = 0;
    for (int i = 0; i < axes.count && !call_failed(self); i++) {
        int axis = checked_axis(self, axes.items[i], rank);
        if (set & WEFT_AXIS(axis))
            weft_fail(self->context, WEFT_BAD_FILE, "'axes' has axis %d twice", axis);
        set |= WEFT_AXIS(axis);
    }
    return set;
}

weft_axis_set axes_from(const call *self, int first)
{
    return (WEFT_AXIS(weft_rank(self->inputs[0])) - 1) & ~(WEFT_AXIS(first) - 1);
}

weft_tensor *along_axis(const call *self, weft_tensor *vector, const weft_tensor *model, int axis)
{
    draft result;
    if (!draft_begin(&result, part_name(self, "parameter"), vector))
        return NULL;
    if (fixed_count(vector) == 1) {
        weft_tensor *scalar =
            vector->rank == 0 ? vector : weft_reshape(result.name, vector, WEFT_NO_EXPRS);
        if (vector->values)
            fold_tensor(self->owner, scalar);
        return scalar;
    }
    weft_expr *extent = weft_dim(model, axis);
    draft_assume(&result,
                 vector->rank == 1 ? weft_equal(weft_dim(vector, 0), extent)
                                   : make_bool(self->context, false),
                 weft_format(self->context, "%s must have an element for each along axis %d of %s",
                             tensor_label(vector), axis, tensor_label(model)));
    weft_expr *position = draft_axis(&result, NULL, extent);
    for (int i = axis + 1; i < weft_rank(model); i++)
        draft_axis(&result, NULL, weft_index(self->context, 1));
    return draft_finish(&result, WEFT_AT(vector, position));
}

weft_expr *only_element(const call *self, weft_tensor *tensor)
{
    if (fixed_count(tensor) != 1)
        return MALFORMED(self, "%s must have one element", tensor_label(tensor));
    weft_expr *entry = entry_at(self->owner, tensor, 0);
    return entry ? entry : broadcast_at(tensor, weft_shape(tensor));
}

static weft_expr *unchanged(weft_expr *value)
{
    return value;
}

weft_tensor *copy_tensor(const char *name, weft_tensor *tensor)
{
    if (tensor && tensor->values)
        return make_constant(tensor->context, name, tensor->values);
    return weft_map(name, tensor, unchanged);
}
