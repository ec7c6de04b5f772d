/* Reads a node's attributes and inputs for its converter, and checks them on the way. */
#include "compiler/model/call.h"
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

call begin_call(importer *owner, const model_node *node, const char *name)
{
    weft_context *context = owner->context;
    call self = {owner,
                 context,
                 node,
                 node->row,
                 name,
                 ARENA_NEW(context, weft_tensor *, greater(node->input_count, MOST_FIXED_INPUTS)),
                 ARENA_NEW(context, weft_tensor *, greater(node->output_count, MOST_FIXED_OUTPUTS)),
                 .items = NULL};
    for (int i = 0; i < node->input_count; i++)
        self.inputs[i] = node->inputs[i] ? imported(owner, node->inputs[i])->tensor : NULL;
    return self;
}

static void check_counts(const call *self)
{
    const model_node *node = self->node;
    const model_operator *row = self->row;
    bool is_variadic = row->most_inputs == ANY_NUMBER;
    if (node->input_count < row->least_inputs || node->input_count > row->most_inputs) {
        bool has_few = node->input_count < row->least_inputs;
        const char *bound = has_few ? "at least " : "at most ";
        weft_fail(self->context, WEFT_BAD_FILE, "it has %d input%s, but takes %s%d",
                  node->input_count, node->input_count == 1 ? "" : "s",
                  row->least_inputs == row->most_inputs ? "" : bound,
                  has_few ? row->least_inputs : row->most_inputs);
    }
    for (int i = 0; i < node->input_count; i++)
        if (!node->inputs[i] && (i < row->least_inputs || is_variadic) &&
            !(i < 32 && row->optional_inputs & INPUT(i)))
            weft_fail(self->context, WEFT_BAD_FILE, "its input %d is left out", i);
    if (node->output_count < 1)
        weft_fail(self->context, WEFT_BAD_FILE, "it has no output");
    else if (node->output_count - 1 > row->more_outputs)
        weft_fail(self->context, WEFT_UNSUPPORTED, "it has %d outputs, but weft computes only %d",
                  node->output_count, row->more_outputs + 1);
}

static void check_first_type(const call *self)
{
    static const char *const names[] = {"", "numbers", "floats", "integers", "bools"};
    weft_type type = weft_tensor_type(self->inputs[0]);
    const bool fits[] = {true, type != WEFT_BOOL, weft_type_is_float(type),
                         weft_type_is_integer(type), type == WEFT_BOOL};
    if (self->inputs[0] && !fits[self->row->types])
        weft_fail(self->context, WEFT_BAD_FILE, "it takes %s, but is given %s",
                  names[self->row->types], tensor_label(self->inputs[0]));
}

bool check_call(const call *self)
{
    check_counts(self);
    for (int i = 0; i < self->node->input_count; i++)
        if (self->node->inputs[i] && !(self->row->sequence_inputs & INPUT(lesser(i, 31))))
            plain_tensor(self->owner, self->node->inputs[i]);
    check_first_type(self);
    const char *known = self->row->attributes;
    for (int i = 0; i < self->node->attribute_count && !call_failed(self); i++) {
        const char *name = self->node->attributes[i].name;
        if (!known || (find_word(known, name) < 0 && strcmp(known, ANY_ATTRIBUTES) != 0))
            weft_fail(self->context, WEFT_BAD_FILE, "it has no attribute '%s'; it takes %s%s", name,
                      known ? "these: " : "none", known ? known : "");
    }
    return !call_failed(self);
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
    const model_node *node = self->node;
    return index < node->output_count && node->outputs[index] ? node->outputs[index]->name : NULL;
}

bool has_attribute(const call *self, const char *name)
{
    return find_attribute(self->node, name) != NULL;
}

bool expect_attribute(const call *self, const char *name)
{
    if (!has_attribute(self, name))
        weft_fail(self->context, WEFT_BAD_FILE, "it needs the attribute '%s'", name);
    return !call_failed(self);
}

/* NULL if it is not there, or is of neither kind, which is an error. */
static const model_attribute *attribute_of_kind(const call *self, const char *name,
                                                attribute_kind kind, attribute_kind other,
                                                const char *description)
{
    const model_attribute *found = find_attribute(self->node, name);
    if (found && found->kind != kind && found->kind != other)
        return MALFORMED(self, "the attribute '%s' must be %s", name, description);
    return found;
}

int64_t integer_attribute(const call *self, const char *name, int64_t otherwise)
{
    const model_attribute *found =
        attribute_of_kind(self, name, ATTRIBUTE_INTEGER, ATTRIBUTE_INTEGER, "an integer");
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
    const model_attribute *found =
        attribute_of_kind(self, name, ATTRIBUTE_REAL, ATTRIBUTE_INTEGER, "a number");
    if (!found)
        return otherwise;
    return found->kind == ATTRIBUTE_REAL ? (double)found->reals[0] : (double)found->integers[0];
}

integer_list integers_attribute(const call *self, const char *name)
{
    const model_attribute *found =
        attribute_of_kind(self, name, ATTRIBUTE_INTEGERS, ATTRIBUTE_INTEGERS, "a list of integers");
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
    const model_attribute *found =
        attribute_of_kind(self, name, ATTRIBUTE_STRING, ATTRIBUTE_STRING, "a string");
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
    const model_attribute *found =
        attribute_of_kind(self, name, ATTRIBUTE_INTEGER, ATTRIBUTE_INTEGER, "an integer");
    if (!found || !found->element.name)
        return otherwise;
    if (!found->element.is_supported)
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "'%s' is the element type %s, which weft does not support", name,
                  found->element.name);
    return found->element.is_supported ? found->element.type : otherwise;
}

const weft_array *known_input(const call *self, int index)
{
    if (!self->inputs[index])
        return NULL;
    imported_value *value = imported(self->owner, self->node->inputs[index]);
    if (value->depends == ON_NOTHING)
        self->inputs[index] = value->tensor = folded(self->owner, value->tensor);
    return weft_tensor_values(self->inputs[index]);
}

const weft_array *constant_input(const call *self, int index)
{
    const weft_array *values = known_input(self, index);
    if (values || !self->inputs[index])
        return values;
    static const char *const reasons[] = {
        [ON_NOTHING] = "is past the limit on what is computed at compile time",
        [ON_SIZES] = "depends on run-time sizes; fix them, as with --dim NAME=N",
        [ON_DATA] = "depends on data that changes from turn to turn of a loop"};
    return UNSUPPORTED(self, "its input %s must be a constant, but %s",
                       tensor_label(self->inputs[index]),
                       reasons[imported(self->owner, self->node->inputs[index])->depends]);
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
        return vector->values ? folded(self->owner, scalar) : scalar;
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

weft_tensor *copy_tensor(const char *name, weft_tensor *tensor)
{
    if (tensor && tensor->values)
        return make_constant(tensor->context, name, tensor->values);
    return plain_copy(name, tensor);
}

static weft_expr *cast_element(weft_expr *const *elements, const void *type)
{
    return weft_cast(*(const weft_type *)type, elements[0]);
}

weft_tensor *cast_tensor(const char *name, weft_tensor *tensor, weft_type type)
{
    return weft_elementwise(name, 1, &tensor, cast_element, &type);
}

weft_tensor *zeros_part(const call *self, weft_expr *length, weft_type type)
{
    return weft_compute(part_name(self, "zeros"), WEFT_EXPRS(weft_axis("i0", length)),
                        weft_real(self->context, type, 0));
}
