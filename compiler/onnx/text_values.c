/* The types, tensors and attributes of ONNX's text syntax.
 *
 *   type      = element | element "[" [dim {"," dim}] "]" | container "(" type {"," type} ")"
 *   dim       = integer | name | "?"
 *   data      = "{" [number {"," number}] "}" | "[" string ":" string {"," ...} "]"
 *   attribute = name [":" kind] "=" (value | "[" [value {"," value}] "]" | "@" name)
 *   value     = number | string | type [name] ["="] data | type | name graph */
#include "compiler/onnx/tensor.h"
#include "compiler/onnx/text.h"

#include <inttypes.h>

/* One value of an attribute. */
typedef struct literal {
    attribute_kind kind;
    int64_t integer;
    float real;
    const char *string;
    const weft_array *tensor;
    draft_graph *graph;
} literal;

/* What an attribute is declared to hold. */
typedef struct annotation {
    const char *name;
    attribute_kind item;
    bool is_list;
} annotation;

static const annotation annotations[] = {
    {"int", ATTRIBUTE_INTEGER, false},         {"ints", ATTRIBUTE_INTEGER, true},
    {"float", ATTRIBUTE_REAL, false},          {"floats", ATTRIBUTE_REAL, true},
    {"string", ATTRIBUTE_STRING, false},       {"strings", ATTRIBUTE_STRING, true},
    {"tensor", ATTRIBUTE_TENSOR, false},       {"tensors", ATTRIBUTE_TENSOR, true},
    {"graph", ATTRIBUTE_OTHER, false},         {"graphs", ATTRIBUTE_OTHER, true},
    {"sparse_tensor", ATTRIBUTE_OTHER, false}, {"sparse_tensors", ATTRIBUTE_OTHER, true},
    {"type_proto", ATTRIBUTE_OTHER, false},    {"type_protos", ATTRIBUTE_OTHER, true},
};

/* Counts one more level of nesting, or fails at the limit. The caller takes it off again. */
static bool enter_nesting(scanner *self)
{
    if (++self->depth > ONNX_MAX_NESTING)
        weft_fail(self->context, WEFT_UNSUPPORTED, "graphs and types nest past the limit of %d",
                  ONNX_MAX_NESTING);
    return !context_failed(self->context);
}

static int element_at(const scanner *self)
{
    return at_kind(self, TOKEN_WORD) ? onnx_element_named(self->token.start, self->token.length)
                                     : 0;
}

bool at_type(const scanner *self)
{
    return element_at(self) || at_word(self, "seq") || at_word(self, "map") ||
           at_word(self, "optional") || at_word(self, "sparse_tensor");
}

static model_dim parse_dim(scanner *self)
{
    if (at_kind(self, TOKEN_INTEGER))
        return draft_dim(self->draft, expect_integer(self), "");
    const char *name = accept_symbol(self, '?') ? "" : expect_name(self, "a size, a name or '?'");
    return draft_dim(self->draft, MODEL_UNKNOWN, name);
}

/* `float` is a scalar, and `float[]` has an unknown rank. */
static void parse_shape(scanner *self, model_type *type)
{
    model_dim dims[WEFT_MAX_RANK];
    type->rank = 0;
    if (!accept_symbol(self, '['))
        return;
    while (list_continues(self, type->rank, ']') &&
           check_stored_rank(self->context, type->rank + 1U))
        dims[type->rank++] = parse_dim(self);
    if (type->rank == 0)
        type->rank = MODEL_UNKNOWN;
    else
        type->dims = arena_copy(self->context, dims, sizeof *dims * type->rank);
}

model_type parse_type(scanner *self)
{
    model_type type = {.element = onnx_element(element_at(self)), .rank = MODEL_UNKNOWN};
    if (!at_type(self))
        scanner_refuse(self, "a type");
    bool is_sequence = at_word(self, "seq");
    scanner_advance(self);
    if (type.element.name) {
        parse_shape(self, &type);
        return type;
    }
    if (enter_nesting(self)) {
        expect_symbol(self, '(');
        for (int i = 0; list_continues(self, i, ')') && draft_count_items(self->draft, 1); i++)
            parse_type(self);
    }
    self->depth--;
    type.element.name = is_sequence ? MODEL_SEQUENCE : NULL;
    return type;
}

static weft_array *parse_external_data(scanner *self, const tensor_layout *layout)
{
    external_data data = {0};
    token start = self->token;
    expect_symbol(self, '[');
    for (int i = 0; list_continues(self, i, ']'); i++) {
        const char *key = expect_string(self);
        expect_symbol(self, ':');
        external_data_set(&data, key, expect_string(self));
    }
    if (context_failed(self->context))
        return NULL;
    weft_array *array = onnx_read_external(self->draft, &data, layout);
    if (!array)
        self->token = start;
    return array;
}

static void parse_element(scanner *self, weft_array *array, int64_t position)
{
    weft_type type = weft_array_type(array);
    if (type == WEFT_F32 || type == WEFT_F64)
        weft_array_set_real(array, position, token_real(self, type));
    else if (type == WEFT_F16 && !at_kind(self, TOKEN_INTEGER))
        scanner_refuse(self, "the bits of a float16, as ONNX writes them (15360 is 1.0)");
    else
        onnx_set_element(self->context, array, position, token_integer(self, type));
    scanner_advance(self);
}

static weft_array *parse_elements(scanner *self, const tensor_layout *layout)
{
    token start = self->token;
    if (!accept_symbol(self, '{')) {
        scanner_refuse(self, "its values in braces");
        return NULL;
    }
    /* A shape that the rest of the file cannot fill gets no memory. */
    bool may_fit = layout->count <= self->end - self->token.start;
    weft_array *array = may_fit ? new_stored_array(self->context, layout) : NULL;
    int64_t count = 0;
    for (; list_continues(self, count, '}'); count++) {
        if (array && count < layout->count)
            parse_element(self, array, count);
        else
            scanner_advance(self);
    }
    if (count != layout->count && !context_failed(self->context)) {
        self->token = start;
        weft_fail(self->context, WEFT_BAD_FILE,
                  "it has %" PRId64 " values, but its shape needs %" PRId64, count, layout->count);
    }
    return array;
}

const weft_array *parse_tensor_data(scanner *self, const model_type *type)
{
    int64_t shape[WEFT_MAX_RANK];
    bool is_known = type->rank != MODEL_UNKNOWN;
    for (int axis = 0; axis < type->rank; axis++) {
        shape[axis] = type->dims[axis].size;
        is_known &= shape[axis] != MODEL_UNKNOWN;
    }
    if (!is_known)
        weft_fail(
            self->context, WEFT_BAD_FILE,
            "it has values, so it needs a type with a number for each size, as in float[2,3]");
    tensor_layout layout;
    if (!is_known || !draft_count_items(self->draft, 1) ||
        !find_stored_layout(self->context, type->element, (size_t)type->rank, shape, &layout))
        return NULL;
    weft_array *array =
        at_symbol(self, '[') ? parse_external_data(self, &layout) : parse_elements(self, &layout);
    return context_adopt_array(self->context, array);
}

static void parse_tensor_or_type(scanner *self, literal *value)
{
    model_type type = parse_type(self);
    if (at_symbol(self, ',') || at_symbol(self, '>') || at_symbol(self, ']'))
        return;
    if (at_name(self))
        scanner_advance(self);
    accept_symbol(self, '=');
    value->kind = ATTRIBUTE_TENSOR;
    value->tensor = parse_tensor_data(self, &type);
}

static void parse_string_or_graph(scanner *self, literal *value)
{
    token start = self->token;
    value->string = expect_name(self, "a value");
    if (at_symbol(self, '(')) {
        value->graph = ARENA_NEW(self->context, draft_graph, 1);
        if (enter_nesting(self))
            parse_graph(self, value->graph);
        self->depth--;
    } else if (start.kind == TOKEN_STRING) {
        value->kind = ATTRIBUTE_STRING;
    } else if (!context_failed(self->context)) {
        self->token = start;
        scanner_refuse(self, "a number, a string in double quotes, a tensor or a graph");
    }
}

static literal *parse_literal(scanner *self)
{
    literal *value = ARENA_NEW(self->context, literal, 1);
    value->kind = ATTRIBUTE_OTHER;
    if (at_number(self)) {
        value->kind = at_kind(self, TOKEN_INTEGER) ? ATTRIBUTE_INTEGER : ATTRIBUTE_REAL;
        value->integer = value->kind == ATTRIBUTE_INTEGER ? token_integer(self, WEFT_I64) : 0;
        value->real = (float)token_real(self, WEFT_F32);
        draft_count_items(self->draft, 1);
        scanner_advance(self);
    } else if (at_type(self)) {
        draft_count_items(self->draft, 1);
        parse_tensor_or_type(self, value);
    } else {
        parse_string_or_graph(self, value);
    }
    return value;
}

/* The kind that all the items have, where an integer passes for a real. */
static attribute_kind common_kind(scanner *self, const pointer_list *items,
                                  const annotation *declared)
{
    attribute_kind kind = declared ? declared->item : ATTRIBUTE_INTEGER;
    for (int i = 0; i < items->count; i++) {
        attribute_kind next = ((const literal *)items->items[i])->kind;
        if (!declared && (i == 0 || (kind == ATTRIBUTE_INTEGER && next == ATTRIBUTE_REAL)))
            kind = next;
        if (next == kind || (kind == ATTRIBUTE_REAL && next == ATTRIBUTE_INTEGER))
            continue;
        if (declared)
            weft_fail(self->context, WEFT_BAD_FILE, "its value is not of type %s", declared->name);
        else
            weft_fail(self->context, WEFT_BAD_FILE, "its values are of different types");
    }
    return kind;
}

static void store_items(weft_context *context, const pointer_list *items, attribute_kind kind,
                        model_attribute *attribute)
{
    int64_t *integers =
        kind == ATTRIBUTE_INTEGER ? ARENA_NEW(context, int64_t, items->count) : NULL;
    float *reals =
        integers || kind == ATTRIBUTE_REAL ? ARENA_NEW(context, float, items->count) : NULL;
    const char **strings =
        kind == ATTRIBUTE_STRING ? ARENA_NEW(context, const char *, items->count) : NULL;
    for (int i = 0; i < items->count; i++) {
        const literal *item = items->items[i];
        if (integers)
            integers[i] = item->integer;
        if (reals)
            reals[i] = item->real;
        if (strings)
            strings[i] = item->string;
        attribute->tensor = item->tensor;
    }
    attribute->count = items->count;
    attribute->integers = integers;
    attribute->reals = reals;
    attribute->strings = strings;
}

static attribute_kind list_kind(attribute_kind item)
{
    switch (item) {
    case ATTRIBUTE_INTEGER:
        return ATTRIBUTE_INTEGERS;
    case ATTRIBUTE_REAL:
        return ATTRIBUTE_REALS;
    case ATTRIBUTE_STRING:
        return ATTRIBUTE_STRINGS;
    default:
        return ATTRIBUTE_OTHER;
    }
}

static void parse_value(scanner *self, const annotation *declared, draft_attribute *parsed)
{
    model_attribute *attribute = &parsed->value;
    token start = self->token;
    pointer_list items = {0};
    bool is_list = accept_symbol(self, '[');
    if (!is_list)
        list_append(self->context, &items, parse_literal(self));
    while (is_list && list_continues(self, items.count, ']'))
        list_append(self->context, &items, parse_literal(self));
    if (context_failed(self->context))
        return;
    if (declared && declared->is_list != is_list)
        weft_fail(self->context, WEFT_BAD_FILE, "its value is not of type %s", declared->name);
    attribute_kind kind = common_kind(self, &items, declared);
    attribute->kind = is_list ? list_kind(kind) : kind;
    if (!is_list)
        parsed->graph = ((const literal *)items.items[0])->graph;
    if (attribute->kind != ATTRIBUTE_OTHER)
        store_items(self->context, &items, kind, attribute);
    if (context_failed(self->context))
        self->token = start;
}

static const annotation *parse_annotation(scanner *self)
{
    for (int i = 0; i < COUNT_OF(annotations); i++) {
        if (at_word(self, annotations[i].name)) {
            scanner_advance(self);
            return &annotations[i];
        }
    }
    scanner_refuse(self, "a type such as int or floats (the value follows '=')");
    return NULL;
}

void parse_attribute(scanner *self, const char *name, pointer_list *list)
{
    draft_attribute *attribute = ARENA_NEW(self->context, draft_attribute, 1);
    attribute->value.name = name;
    draft_add_attribute(self->draft, list, attribute);
    if (context_failed(self->context))
        return;
    const annotation *declared = accept_symbol(self, ':') ? parse_annotation(self) : NULL;
    expect_symbol(self, '=');
    if (accept_symbol(self, '@'))
        attribute->reference = expect_name(self, "the name of one of the function's attributes");
    else
        parse_value(self, declared, attribute);
    if (self->depth == 0)
        context_locate_error(self->context, "attribute '%s'", name);
}
