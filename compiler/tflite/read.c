/* Reads a TFLite file into a model. Its operators run in the order of the file, and each becomes
 * one node. Those that only manage variables become none.
 *
 * A tensor's name in the file may be missing, or be the names of everything that the converter
 * fused into it. So only inputs and outputs keep theirs. Any other value is called after its
 * operator and that operator's position, as in "conv_2d_3". */
#include "compiler/tflite/operators.h"
#include "compiler/tflite/reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    LONGEST_KEPT_NAME = 48,
    SCHEMA_VERSION = 3,
};

/* The fields of the schema's tables. */
enum {
    MODEL_VERSION = 0,
    MODEL_CODES = 1,
    MODEL_SUBGRAPHS = 2,
    MODEL_BUFFERS = 4,
};
enum {
    SUBGRAPH_TENSORS,
    SUBGRAPH_INPUTS,
    SUBGRAPH_OUTPUTS,
    SUBGRAPH_OPERATORS,
};
enum {
    OPERATOR_CODE = 0,
    OPERATOR_INPUTS = 1,
    OPERATOR_OUTPUTS = 2,
    OPERATOR_OPTIONS = 4,
};
enum {
    CODE_IN_ONE_BYTE = 0,
    CODE_CUSTOM_NAME = 1,
    CODE_IN_FOUR_BYTES = 3,
};

/* One of the file's operators. */
typedef struct file_operator {
    const subgraph *graph;
    int position;
    flat_vector inputs;
    flat_vector outputs;
    flat_table options;
    model_node *node;
} file_operator;

static void read_operators(const subgraph *graph);

static bool expect_few(weft_context *context, flat_vector list, const char *what)
{
    if (list.count > TFLITE_MAX_ITEMS)
        weft_fail(context, WEFT_UNSUPPORTED, "it has %" PRId64 " %s, past the limit of %d",
                  list.count, what, TFLITE_MAX_ITEMS);
    return !context_failed(context);
}

static bool open_subgraph(reader *self, int64_t index, subgraph *graph)
{
    if (index < 0 || index >= self->subgraphs.count) {
        weft_fail(self->context, WEFT_BAD_FILE, "it has no subgraph %" PRId64, index);
        return false;
    }
    flat_table table = flat_table_at(self->subgraphs, index);
    *graph = (subgraph){self, table, flat_list(table, SUBGRAPH_TENSORS, 4), NULL, index > 0};
    if (!expect_few(self->context, graph->tensors, "tensors"))
        return false;
    graph->slots = ARENA_NEW(self->context, tensor_slot, graph->tensors.count);
    return true;
}

static void read_code(const reader *self, int64_t index, model_node *node)
{
    if (index < 0 || index >= self->codes.count) {
        weft_fail(self->context, WEFT_BAD_FILE,
                  "it refers to operator code %" PRId64 ", but has %" PRId64, index,
                  self->codes.count);
        return;
    }
    flat_table code = flat_table_at(self->codes, index);
    /* Old files have only the first field, which stops at 127 in new ones. */
    int64_t number =
        greater(flat_integer(code, CODE_IN_ONE_BYTE, 1), flat_integer(code, CODE_IN_FOUR_BYTES, 4));
    node->op_type = tflite_operator_name(number);
    if (!node->op_type)
        node->op_type = weft_format(self->context, "OPERATOR_%" PRId64, number);
    if (strcmp(node->op_type, "CUSTOM") == 0)
        node->refusal = weft_format(self->context, "the custom operator '%.200s' is not supported",
                                    flat_text(code, CODE_CUSTOM_NAME));
}

/* The row lists its attributes in the order of the fields of its options. */
static void read_options(const file_operator *source)
{
    weft_context *context = source->graph->owner->context;
    const char *names = source->node->row->attributes;
    model_attribute *list = ARENA_NEW(context, model_attribute, TFLITE_MOST_OPTIONS);
    source->node->attributes = list;
    for (int field = 0; names && *names; field++) {
        size_t length = strcspn(names, " ");
        const char *name = weft_format(context, "%.*s", (int)length, names);
        names += length + (names[length] == ' ');
        if (!flat_has(source->options, field))
            continue;
        int size = tflite_option_size(name);
        int64_t integer = size ? flat_integer(source->options, field, size) : 0;
        float real = size ? (float)integer : flat_real(source->options, field);
        list[source->node->attribute_count++] =
            (model_attribute){name, size ? ATTRIBUTE_INTEGER : ATTRIBUTE_REAL, 1,
                              arena_copy(context, &integer, sizeof integer),
                              .reals = arena_copy(context, &real, sizeof real)};
    }
}

static void read_inputs(const file_operator *source)
{
    model_node *node = source->node;
    node->inputs =
        ARENA_NEW(source->graph->owner->context, const model_value *, source->inputs.count);
    for (int i = 0; i < source->inputs.count; i++) {
        int64_t index = flat_integer_at(source->inputs, i);
        if (index != -1)
            node->inputs[i] = read_tensor(source->graph, index);
        if (node->inputs[i])
            node->input_count = i + 1;
    }
}

static void add_output(const file_operator *source, int64_t index)
{
    reader *self = source->graph->owner;
    model_node *node = source->node;
    tensor_slot *slot = slot_at(source->graph, index);
    if (!slot)
        return;
    char *name = (char *)weft_format(self->context, "%s_%d", node->op_type, source->position);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    bool is_named = slot->name && !slot->value;
    model_value *value =
        declare_value(source->graph, index, is_named ? slot->name : unique_name(self, name));
    if (!value)
        return;
    value->producer = node;
    node->outputs[node->output_count++] = value;
    write_tensor(source->graph, index, value);
}

/* An operator that changes variable tensors gets their new values as more outputs. */
static void add_node(const file_operator *source)
{
    reader *self = source->graph->owner;
    model_node *node = source->node;
    node->outputs =
        ARENA_NEW(self->context, const model_value *, source->outputs.count + source->inputs.count);
    for (int i = 0; i < source->outputs.count && !context_failed(self->context); i++)
        add_output(source, flat_integer_at(source->outputs, i));
    const tflite_operator *known = find_tflite_operator(node->op_type);
    for (int i = 0; known && i < lesser(node->input_count, 32); i++)
        if (known->changed_inputs & INPUT(i) && node->inputs[i])
            add_output(source, flat_integer_at(source->inputs, i));
    if (context_failed(self->context))
        return;
    if (!node->refusal)
        choose_tflite_row(self->context, node);
    if (node->row)
        read_options(source);
    list_append(self->context, &self->nodes, node);
}

static bool expect_counts(const file_operator *source, int inputs, int outputs)
{
    if (source->inputs.count != inputs || source->outputs.count != outputs)
        weft_fail(source->graph->owner->context, WEFT_BAD_FILE,
                  "it must have %d inputs and %d outputs", inputs, outputs);
    return !context_failed(source->graph->owner->context);
}

/* The variable whose handle is the first input, or NULL after an error. */
static tflite_variable *handled_variable(const file_operator *source, int inputs, int outputs)
{
    const tensor_slot *slot = expect_counts(source, inputs, outputs)
                                  ? slot_at(source->graph, flat_integer_at(source->inputs, 0))
                                  : NULL;
    if (slot && slot->is_handle)
        return slot->variable;
    weft_fail(source->graph->owner->context, WEFT_BAD_FILE, "its first input is no VAR_HANDLE's");
    return NULL;
}

static void read_handle(const file_operator *source)
{
    reader *self = source->graph->owner;
    tensor_slot *slot = expect_counts(source, 0, 1)
                            ? slot_at(source->graph, flat_integer_at(source->outputs, 0))
                            : NULL;
    const char *container = flat_text(source->options, 0);
    const char *key =
        intern_text(self->context, weft_format(self->context, "%zu %s%s", strlen(container),
                                               container, flat_text(source->options, 1)));
    if (!map_get(self->resources, key))
        map_put(self->resources, key, add_variable(self));
    if (slot)
        *slot = (tensor_slot){.variable = map_get(self->resources, key), .is_handle = true};
}

static void read_assignment(const file_operator *source)
{
    tflite_variable *kept = handled_variable(source, 2, 0);
    if (kept)
        *(source->graph->is_initializer ? &kept->initial : &kept->current) =
            read_tensor(source->graph, flat_integer_at(source->inputs, 1));
}

static void read_variable_read(const file_operator *source)
{
    tflite_variable *kept = handled_variable(source, 1, 1);
    if (!kept)
        return;
    model_node *node = source->node;
    node->inputs = ARENA_NEW(source->graph->owner->context, const model_value *, 1);
    node->inputs[node->input_count++] =
        read_variable(source->graph, kept, flat_integer_at(source->outputs, 0));
    add_node(source);
}

/* The subgraph's nodes join the others. They depend on no input, so they become constants. */
static void read_call_once(const file_operator *source)
{
    reader *self = source->graph->owner;
    int64_t index = flat_integer(source->options, 0, 4);
    subgraph initializer;
    if (self->has_initialized || index == 0)
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "weft takes one CALL_ONCE, from the first subgraph to another");
    self->has_initialized = true;
    if (open_subgraph(self, index, &initializer))
        read_operators(&initializer);
}

static void read_operator(const subgraph *graph, flat_table table, int position)
{
    static void (*const of_variables[])(const file_operator *) = {
        read_handle, read_assignment, read_variable_read, read_call_once};
    weft_context *context = graph->owner->context;
    model_node *node = ARENA_NEW(context, model_node, 1);
    *node = (model_node){.name = "", .op_type = "", .domain = ""};
    file_operator source = {graph,
                            position,
                            flat_list(table, OPERATOR_INPUTS, 4),
                            flat_list(table, OPERATOR_OUTPUTS, 4),
                            flat_child(table, OPERATOR_OPTIONS),
                            node};
    read_code(graph->owner, flat_integer(table, OPERATOR_CODE, 4), node);
    int kind = find_word("VAR_HANDLE ASSIGN_VARIABLE READ_VARIABLE CALL_ONCE", node->op_type);
    if (kind >= 0) {
        of_variables[kind](&source);
    } else if (expect_few(context, source.inputs, "inputs") &&
               expect_few(context, source.outputs, "outputs")) {
        /* One that is refused may take a handle, as WHILE does, or scratch memory without data. */
        if (find_tflite_operator(node->op_type))
            read_inputs(&source);
        add_node(&source);
    }
    if (graph->owner->values.count > TFLITE_MAX_ITEMS)
        weft_fail(context, WEFT_UNSUPPORTED, "it makes more than %d values", TFLITE_MAX_ITEMS);
    context_locate_error(context, "operator %d%s%s", position, *node->op_type ? ", " : "",
                         node->op_type);
}

static void read_operators(const subgraph *graph)
{
    weft_context *context = graph->owner->context;
    flat_vector list = flat_list(graph->table, SUBGRAPH_OPERATORS, 4);
    expect_few(context, list, "operators");
    for (int i = 0; i < list.count && !context_failed(context); i++) {
        flat_table table = flat_table_at(list, i);
        if (!context_failed(context))
            read_operator(graph, table, i);
    }
}

static void name_tensors(const subgraph *graph, flat_vector list, const char *role)
{
    reader *self = graph->owner;
    for (int i = 0; i < list.count && expect_few(self->context, list, role); i++) {
        tensor_slot *slot = slot_at(graph, flat_integer_at(list, i));
        if (!slot || slot->name)
            continue;
        const char *name = name_in_file(graph, flat_integer_at(list, i));
        if (!*name || strlen(name) > LONGEST_KEPT_NAME)
            name = weft_format(self->context, "%.*s_%d", (int)strlen(role) - 1, role, i);
        slot->name = unique_name(self, name);
    }
}

static void declare_inputs(const subgraph *graph, flat_vector list, model_graph *made)
{
    weft_context *context = graph->owner->context;
    made->inputs = ARENA_NEW(context, const model_value *, list.count);
    for (int i = 0; i < list.count && !context_failed(context); i++) {
        int64_t index = flat_integer_at(list, i);
        if (graph->slots[index].value)
            weft_fail(context, WEFT_BAD_FILE, "it lists tensor %" PRId64 " as two inputs", index);
        graph->slots[index].value = made->inputs[made->input_count++] =
            declare_value(graph, index, graph->slots[index].name);
    }
}

/* A value that an operator makes has been checked with that operator. */
static void check_element(weft_context *context, const model_value *value)
{
    if (value && !value->producer && !value->declared.element.is_supported)
        weft_fail(context, WEFT_UNSUPPORTED, "%s", refusal_of_element(context, value));
}

static void read_main_graph(reader *self, model_graph *made)
{
    subgraph graph;
    if (!open_subgraph(self, 0, &graph))
        return;
    flat_vector inputs = flat_list(graph.table, SUBGRAPH_INPUTS, 4);
    flat_vector outputs = flat_list(graph.table, SUBGRAPH_OUTPUTS, 4);
    name_tensors(&graph, inputs, "inputs");
    name_tensors(&graph, outputs, "outputs");
    if (outputs.count == 0)
        weft_fail(self->context, WEFT_BAD_FILE, "it has no output");
    if (context_failed(self->context))
        return;
    declare_inputs(&graph, inputs, made);
    read_operators(&graph);
    made->outputs = ARENA_NEW(self->context, const model_value *, outputs.count);
    for (int i = 0; i < outputs.count && !context_failed(self->context); i++) {
        const model_value *value = read_tensor(&graph, flat_integer_at(outputs, i));
        check_element(self->context, value);
        made->outputs[made->output_count++] = value;
    }
    made->node_count = self->nodes.count;
    made->nodes = (const model_node **)self->nodes.items;
}

static void list_states(const reader *self, model_graph *made)
{
    model_state *states = ARENA_NEW(self->context, model_state, self->variables.count);
    made->states = states;
    FOR_EACH (const tflite_variable, kept, self->variables) {
        if (!kept->before)
            continue;
        check_element(self->context, kept->before);
        check_element(self->context, kept->initial);
        check_element(self->context, kept->current);
        states[made->state_count++] = (model_state){kept->before, kept->initial, kept->current};
    }
}

bool is_tflite(const void *bytes, size_t length)
{
    return length >= 8 && memcmp((const char *)bytes + 4, "TFL3", 4) == 0;
}

static void read_model(flatbuffer *file, model_file *model)
{
    weft_context *context = file->context;
    if (!is_tflite(file->bytes, file->length)) {
        weft_fail(context, WEFT_BAD_FILE, "it is no TFLite model: it lacks \"TFL3\" at byte 4");
        return;
    }
    flat_table root = flat_root(file);
    int64_t version = flat_integer(root, MODEL_VERSION, 4);
    if (version != SCHEMA_VERSION)
        weft_fail(context, WEFT_UNSUPPORTED, "its schema has version %" PRId64 ", and not %d",
                  version, SCHEMA_VERSION);
    reader self = {context,
                   flat_list(root, MODEL_CODES, 4),
                   flat_list(root, MODEL_SUBGRAPHS, 4),
                   flat_list(root, MODEL_BUFFERS, 4),
                   .resources = context_new_map(context),
                   .names = context_new_map(context)};
    read_main_graph(&self, &model->graph);
    list_states(&self, &model->graph);
    model->value_count = self.values.count;
    model->values = (model_value **)self.values.items;
}

model_file *tflite_read(weft_context *context, const void *bytes, size_t length,
                        const char *file_name, const char *folder)
{
    (void)folder;
    if (context_failed(context))
        return NULL;
    model_file *model = ARENA_NEW(context, model_file, 1);
    *model = (model_file){context, .file_name = weft_format(context, "%s", file_name)};
    flatbuffer file = flat_open(context, bytes, length);
    if (length > TFLITE_MAX_BYTES)
        weft_fail(context, WEFT_UNSUPPORTED, "it is past the limit of 2 GiB");
    else
        read_model(&file, model);
    context_locate_error(context, "%s", file_name);
    return context_failed(context) ? NULL : model;
}
