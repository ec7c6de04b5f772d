/* Reads ONNX's text syntax into a draft. A name is a word, or any text in double quotes.
 *
 *   model    = header name graph {header name ["<" attribute-or-name, ... ">"] graph}
 *   header   = ["<" word ":" value, ... ">"]
 *   graph    = "(" tensor, ... ")" "=>" "(" tensor, ... ")" ["<" tensor, ... ">"] "{" {node} "}"
 *   tensor   = [type] name ["=" data]
 *   node     = ["[" name "]"] name, ... "=" {name "."} name [":" name] attributes
 *              "(" name, ... ")" attributes */
#include "compiler/onnx/text.h"

static void parse_opsets(scanner *self, draft_graph *graph)
{
    expect_symbol(self, '[');
    for (int i = 0; list_continues(self, i, ']'); i++) {
        draft_opset *opset = ARENA_NEW(self->context, draft_opset, 1);
        opset->domain = draft_domain(self->draft, expect_string(self));
        expect_symbol(self, ':');
        opset->version = expect_integer(self);
        list_append(self->context, &graph->opsets, opset);
    }
}

static void skip_metadata(scanner *self)
{
    expect_symbol(self, '[');
    for (int i = 0; list_continues(self, i, ']'); i++) {
        expect_string(self);
        expect_symbol(self, ':');
        expect_string(self);
    }
}

static bool accept_key(scanner *self, const char *key)
{
    if (!at_word(self, key))
        return false;
    scanner_advance(self);
    expect_symbol(self, ':');
    return true;
}

/* The header and the name, of the model or of a function. */
static void parse_heading(scanner *self, draft_graph *graph)
{
    graph->domain = graph->overload = intern_text(self->context, "");
    bool has_header = accept_symbol(self, '<');
    for (int i = 0; has_header && list_continues(self, i, '>'); i++) {
        if (accept_key(self, "opset_import"))
            parse_opsets(self, graph);
        else if (accept_key(self, "domain"))
            graph->domain = draft_domain(self->draft, expect_string(self));
        else if (accept_key(self, "overload"))
            graph->overload = expect_string(self);
        else if (accept_key(self, "ir_version") || accept_key(self, "model_version"))
            expect_integer(self);
        else if (accept_key(self, "producer_name") || accept_key(self, "producer_version") ||
                 accept_key(self, "doc_string"))
            expect_string(self);
        else if (accept_key(self, "metadata_props"))
            skip_metadata(self);
        else
            scanner_refuse(self, "a key such as ir_version or opset_import");
    }
    graph->name = expect_name(self, "the name of a graph or a function");
}

static draft_value *parse_declaration(scanner *self)
{
    draft_value *value = ARENA_NEW(self->context, draft_value, 1);
    token start = self->token;
    bool is_typed = at_type(self);
    value->type = is_typed ? parse_type(self) : (model_type){.rank = MODEL_UNKNOWN};
    value->name = expect_name(self, is_typed ? "a tensor's name" : "a type and a tensor's name");
    if (!is_typed && (at_symbol(self, '[') || at_name(self))) {
        self->token = start;
        scanner_refuse(self, "one of ONNX's types, such as float, double, float16, int64 or bool");
    }
    return value;
}

/* Those with values join the initializers. All of them join `declared`, unless that is NULL. */
static void parse_declarations(scanner *self, char close, pointer_list *declared,
                               pointer_list *initializers)
{
    for (int i = 0; list_continues(self, i, close); i++) {
        draft_value *value = parse_declaration(self);
        if (declared)
            list_append(self->context, declared, value);
        if (initializers && accept_symbol(self, '=')) {
            value->values = parse_tensor_data(self, &value->type);
            context_locate_error(self->context, "initializer '%s'", value->name);
            list_append(self->context, initializers, value);
        }
    }
}

/* Nothing before a comma is a tensor that is left out, as "" is. */
static void parse_operands(scanner *self, char close, pointer_list *names)
{
    while (list_continues(self, names->count, close)) {
        const char *name = at_symbol(self, ',') ? draft_text(self->draft, "")
                                                : expect_name(self, "a tensor's name");
        list_append(self->context, names, name);
    }
}

static void parse_attributes(scanner *self, draft_node *node)
{
    bool has_list = accept_symbol(self, '<');
    for (int i = 0; has_list && list_continues(self, i, '>'); i++)
        parse_attribute(self, expect_name(self, "an attribute's name"), &node->attributes);
}

static void parse_operator(scanner *self, draft_node *node)
{
    node->domain = draft_domain(self->draft, "");
    node->op_type = expect_name(self, "an operator");
    const char *domain = NULL;
    for (int parts = 0; parts < ONNX_MAX_NESTING && accept_symbol(self, '.'); parts++) {
        domain = domain ? draft_text(self->draft,
                                     weft_format(self->context, "%s.%s", domain, node->op_type))
                        : node->op_type;
        node->op_type = expect_name(self, "an operator");
    }
    if (domain)
        node->domain = draft_domain(self->draft, domain);
    node->overload = accept_symbol(self, ':') ? expect_name(self, "the name of an overload") : "";
}

static draft_node *parse_node(scanner *self)
{
    draft_node *node = ARENA_NEW(self->context, draft_node, 1);
    node->line = self->token.line;
    node->name = "";
    if (accept_symbol(self, '[')) {
        if (at_name(self))
            node->name = expect_name(self, "a node's name");
        expect_symbol(self, ']');
    } else if (!at_name(self) && !at_symbol(self, ',') && !at_symbol(self, '=')) {
        scanner_refuse(self, "a node, as in y = Relu(x), or '}'");
    }
    parse_operands(self, '=', &node->outputs);
    parse_operator(self, node);
    parse_attributes(self, node);
    expect_symbol(self, '(');
    parse_operands(self, ')', &node->inputs);
    parse_attributes(self, node);
    return node;
}

void parse_graph(scanner *self, draft_graph *graph)
{
    expect_symbol(self, '(');
    parse_declarations(self, ')', &graph->inputs, &graph->initializers);
    if (!accept_symbol(self, '=') || !accept_symbol(self, '>'))
        scanner_refuse(self, "'=>'");
    expect_symbol(self, '(');
    parse_declarations(self, ')', &graph->outputs, NULL);
    if (accept_symbol(self, '<'))
        parse_declarations(self, '>', NULL, &graph->initializers);
    expect_symbol(self, '{');
    while (!accept_symbol(self, '}') && draft_count_node(self->draft))
        list_append(self->context, &graph->nodes, parse_node(self));
}

static void parse_function(scanner *self)
{
    draft_graph *function = ARENA_NEW(self->context, draft_graph, 1);
    parse_heading(self, function);
    bool has_attributes = accept_symbol(self, '<');
    for (int i = 0; has_attributes && list_continues(self, i, '>'); i++) {
        const char *name = expect_name(self, "an attribute's name");
        if (at_symbol(self, ':') || at_symbol(self, '='))
            parse_attribute(self, name, &function->defaults);
    }
    parse_graph(self, function);
    if (function->initializers.count > 0)
        weft_fail(self->context, WEFT_BAD_FILE,
                  "function '%s' has initializers; use Constant nodes", function->name);
    list_append(self->context, &self->draft->functions, function);
}

static void parse_model(scanner *self)
{
    token start = self->token;
    parse_heading(self, &self->draft->graph);
    parse_graph(self, &self->draft->graph);
    while (at_symbol(self, '<') || at_name(self))
        parse_function(self);
    if (!at_kind(self, TOKEN_END))
        scanner_refuse(self, "a function or the end of the file");
    if (self->draft->graph.opsets.count == 0 && !context_failed(self->context)) {
        self->token = start;
        weft_fail(self->context, WEFT_BAD_FILE,
                  "the model does not say which opset it uses; start it with "
                  "<opset_import: [\"\" : 22]>");
    }
}

model_file *onnx_read_text(weft_context *context, const void *text, size_t length,
                           const char *file_name, const char *folder)
{
    if (length == 0)
        weft_fail(context, WEFT_BAD_FILE, "%s: the file is empty", file_name);
    if (length > ONNX_MAX_TEXT_BYTES)
        weft_fail(context, WEFT_UNSUPPORTED, "%s: the file is past the limit of %zu MiB for text",
                  file_name, ONNX_MAX_TEXT_BYTES >> 20);
    if (context_failed(context))
        return NULL;
    draft_model draft = {.context = context, .folder = folder};
    scanner self;
    scanner_start(&self, &draft, text, length);
    parse_model(&self);
    scanner_locate_error(&self, file_name);
    return context_failed(context) ? NULL : onnx_resolve(&draft, file_name);
}
