/* Makes a model of a draft: each name becomes a value, and each call of one of the model's own
 * functions becomes that function's nodes. A subgraph also sees the names around it. */
#include "compiler/onnx/draft.h"

#include <inttypes.h>

typedef struct resolver {
    draft_model *draft;
    weft_context *context;
    pointer_list values;
    pointer_list nodes; /* of all graphs */
} resolver;

/* The main graph, one call of a function, or a subgraph. */
typedef struct scope {
    struct scope *caller;
    pointer_list *nodes;    /* of the graph that its nodes join */
    pointer_list *captured; /* of a subgraph: the values that it reads from its caller */
    const draft_graph *graph;
    const model_node *call;
    int depth;
    pointer_map values; /* by name; an input that the call leaves out maps to the scope itself */
    pointer_map opsets; /* draft_opset, by domain */
} scope;

static bool is_defined(const model_value *value)
{
    return value->producer || value->initializer || value->is_listed_as_input ||
           value->is_subgraph_input;
}

static model_value *add_value(resolver *self, scope *place, const char *name)
{
    model_value *value = ARENA_NEW(self->context, model_value, 1);
    *value =
        (model_value){.name = name, .index = self->values.count, .declared.rank = MODEL_UNKNOWN};
    list_append(self->context, &self->values, value);
    map_put(&place->values, name, value);
    return value;
}

/* Nodes come in any order, so a value exists from its first mention. NULL if it is left out. */
static model_value *value_named(resolver *self, scope *place, const char *name)
{
    if (!*name)
        return NULL;
    void *known = map_get(&place->values, name);
    if (known)
        return known == place ? NULL : known;
    if (!place->captured)
        return add_value(self, place, name);
    model_value *outer = value_named(self, place->caller, name);
    if (outer && draft_count_items(self->draft, 1)) {
        list_append(self->context, place->captured, outer);
        map_put(&place->values, name, outer);
    }
    return outer;
}

static const model_value **values_named(resolver *self, scope *place, const pointer_list *names,
                                        int *count)
{
    const model_value **values = ARENA_NEW(self->context, const model_value *, names->count);
    *count = 0;
    for (int i = 0; i < names->count; i++) {
        values[i] = value_named(self, place, names->items[i]);
        if (values[i])
            *count = i + 1;
    }
    return values;
}

/* What `@name` stands for in a function: the call's attribute, else the function's default. */
static const model_attribute *follow_reference(const scope *place, const char *name)
{
    while (place->captured)
        place = place->caller;
    for (int i = 0; i < place->call->attribute_count; i++)
        if (place->call->attributes[i].name == name)
            return &place->call->attributes[i];
    for (int i = 0; i < place->graph->defaults.count; i++) {
        const draft_attribute *fallback = place->graph->defaults.items[i];
        if (fallback->value.name == name)
            return &fallback->value;
    }
    return NULL;
}

static const model_graph *resolve_subgraph(resolver *self, scope *place, const draft_graph *source,
                                           model_node *node);

static void resolve_attributes(resolver *self, scope *place, const draft_node *source,
                               model_node *node)
{
    model_attribute *attributes =
        ARENA_NEW(self->context, model_attribute, source->attributes.count);
    node->attributes = attributes;
    for (int i = 0; i < source->attributes.count; i++) {
        const draft_attribute *attribute = source->attributes.items[i];
        const model_attribute *value = &attribute->value;
        if (attribute->reference && !place->call) {
            weft_fail(self->context, WEFT_BAD_FILE,
                      "%s: attribute '%s' refers to '@%s' outside a function",
                      describe_node(self->context, node), value->name, attribute->reference);
            return;
        }
        if (attribute->reference)
            value = follow_reference(place, attribute->reference);
        if (value) {
            model_attribute *kept = &attributes[node->attribute_count++];
            *kept = *value;
            kept->name = attribute->value.name;
            /* Only an operator knows which of its integers are element types. */
            if (kept->kind == ATTRIBUTE_INTEGER)
                kept->element = onnx_element(kept->integers[0]);
            if (attribute->graph && !source->callee) {
                kept->kind = ATTRIBUTE_GRAPH;
                kept->graph = resolve_subgraph(self, place, attribute->graph, node);
            }
        }
    }
}

static int64_t imported_opset(const scope *place, const char *domain)
{
    for (; place; place = place->caller) {
        const draft_opset *opset = map_get(&place->opsets, domain);
        if (opset)
            return opset->version;
    }
    return 0;
}

static model_node *make_node(resolver *self, scope *place, const draft_node *source)
{
    model_node *node = ARENA_NEW(self->context, model_node, 1);
    *node = (model_node){.name = source->name,
                         .op_type = source->op_type,
                         .domain = source->domain,
                         .version = imported_opset(place, source->domain),
                         .line = source->line};
    node->row = find_registered_operator(self->context, node->domain, node->op_type);
    node->inputs = values_named(self, place, &source->inputs, &node->input_count);
    node->outputs = values_named(self, place, &source->outputs, &node->output_count);
    resolve_attributes(self, place, source, node);
    return node;
}

static void define_outputs(resolver *self, const scope *place, model_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        model_value *value = self->values.items[node->outputs[i]->index];
        if (is_defined(value))
            weft_fail(self->context, WEFT_BAD_FILE,
                      "%s: tensor '%s' is already defined; give each tensor its own name",
                      describe_node(self->context, node), value->name);
        value->producer = node;
    }
    onnx_choose_operator(self->context, node);
    list_append(self->context, &self->nodes, node);
    list_append(self->context, place->nodes, node);
}

static void add_operator(resolver *self, const scope *place, model_node *node)
{
    pointer_list parts =
        node->row ? (pointer_list){0} : onnx_spell_out(self->context, node, &self->values);
    if (!parts.count)
        define_outputs(self, place, node);
    FOR_EACH (model_node, part, parts)
        if (part_index == 0 || draft_count_node(self->draft))
            define_outputs(self, place, part);
}

static bool can_expand(resolver *self, const scope *callee)
{
    const draft_graph *function = callee->graph;
    const model_node *call = callee->call;
    if (callee->depth > ONNX_MAX_NESTING)
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "function '%s' calls itself, or calls nest past the limit of %d", function->name,
                  ONNX_MAX_NESTING);
    else if (call->input_count > function->inputs.count ||
             call->output_count > function->outputs.count)
        weft_fail(
            self->context, WEFT_BAD_FILE, "%s: the function has only %d inputs and %d outputs",
            describe_node(self->context, call), function->inputs.count, function->outputs.count);
    return draft_count_items(self->draft, (size_t)function->inputs.count + function->opsets.count);
}

/* Makes `copy` equal to `original`, on behalf of the call. */
static void add_identity(resolver *self, const scope *callee, const model_value *original,
                         const model_value *copy)
{
    const model_node *call = callee->call;
    const model_value **ends = ARENA_NEW(self->context, const model_value *, 2);
    ends[0] = original;
    ends[1] = copy;
    model_node node = {.name = call->name,
                       .op_type = "Identity",
                       .domain = "",
                       .version = 1,
                       .line = call->line,
                       .input_count = original != NULL,
                       .inputs = ends,
                       .output_count = 1,
                       .outputs = ends + 1};
    if (draft_count_node(self->draft))
        define_outputs(self, callee, arena_copy(self->context, &node, sizeof node));
}

static void bind_parameters(resolver *self, scope *callee)
{
    const model_node *call = callee->call;
    for (int i = 0; i < callee->graph->inputs.count; i++) {
        const draft_value *parameter = callee->graph->inputs.items[i];
        const void *argument = i < call->input_count ? call->inputs[i] : NULL;
        map_put(&callee->values, parameter->name, argument ? argument : callee);
    }
    for (int i = 0; i < call->output_count; i++) {
        const draft_value *result = callee->graph->outputs.items[i];
        if (!call->outputs[i])
            continue;
        /* A function may return one of its inputs, or one result twice. */
        if (map_get(&callee->values, result->name))
            add_identity(self, callee, value_named(self, callee, result->name), call->outputs[i]);
        else
            map_put(&callee->values, result->name, call->outputs[i]);
    }
}

/* Merged models import a domain more than once, and then ONNX takes the highest version. */
static void import_opsets(scope *place)
{
    for (int i = 0; i < place->graph->opsets.count; i++) {
        const draft_opset *opset = place->graph->opsets.items[i];
        const draft_opset *earlier = map_get(&place->opsets, opset->domain);
        if (!earlier || earlier->version < opset->version)
            map_put(&place->opsets, opset->domain, opset);
    }
}

static void close_scope(scope *place)
{
    map_clear(&place->values);
    map_clear(&place->opsets);
}

static void add_nodes(resolver *self, scope *place)
{
    import_opsets(place);
    for (int i = 0; i < place->graph->nodes.count; i++) {
        const draft_node *source = place->graph->nodes.items[i];
        size_t items = (size_t)source->inputs.count + source->outputs.count;
        if (!draft_count_node(self->draft) ||
            !draft_count_items(self->draft, items + source->attributes.count))
            return;
        model_node *node = make_node(self, place, source);
        if (node->row || !source->callee) {
            add_operator(self, place, node);
            continue;
        }
        scope callee = {.caller = place,
                        .nodes = place->nodes,
                        .graph = source->callee,
                        .call = node,
                        .depth = place->depth + 1};
        if (can_expand(self, &callee)) {
            bind_parameters(self, &callee);
            add_nodes(self, &callee);
        }
        close_scope(&callee);
    }
}

static const char *function_key(weft_context *context, const char *domain, const char *name,
                                const char *overload)
{
    return intern_text(context, weft_format(context, "%s.%s:%s", domain, name, overload));
}

static void link_graph(weft_context *context, const draft_graph *graph,
                       const pointer_map *functions)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        draft_node *node = graph->nodes.items[i];
        node->callee =
            map_get(functions, function_key(context, node->domain, node->op_type, node->overload));
        FOR_EACH (const draft_attribute, attribute, node->attributes)
            if (attribute->graph)
                link_graph(context, attribute->graph, functions);
    }
}

static void link_calls(draft_model *draft)
{
    pointer_map functions = {0};
    for (int i = 0; i < draft->functions.count; i++) {
        const draft_graph *function = draft->functions.items[i];
        const char *key =
            function_key(draft->context, function->domain, function->name, function->overload);
        if (map_get(&functions, key))
            weft_fail(draft->context, WEFT_BAD_FILE, "function '%s' is defined twice",
                      function->name);
        map_put(&functions, key, function);
    }
    if (draft->functions.count > 0 && !context_failed(draft->context)) {
        link_graph(draft->context, &draft->graph, &functions);
        for (int i = 0; i < draft->functions.count; i++)
            link_graph(draft->context, draft->functions.items[i], &functions);
    }
    map_clear(&functions);
}

/* The value that a graph declares, or NULL after an error. */
static model_value *declared_value(resolver *self, scope *place, const draft_value *declaration,
                                   const char *role)
{
    if (!*declaration->name)
        weft_fail(self->context, WEFT_BAD_FILE, "an %s has no name", role);
    return context_failed(self->context) ? NULL : value_named(self, place, declaration->name);
}

static void add_initializers(resolver *self, scope *place)
{
    for (int i = 0; i < place->graph->initializers.count; i++) {
        const draft_value *declaration = place->graph->initializers.items[i];
        model_value *value = declared_value(self, place, declaration, "initializer");
        if (!value)
            return;
        if (value->initializer)
            weft_fail(self->context, WEFT_BAD_FILE, "initializer '%s' is defined twice",
                      value->name);
        value->initializer = declaration->values;
    }
}

static void add_inputs(resolver *self, scope *place, model_graph *graph)
{
    graph->inputs = ARENA_NEW(self->context, const model_value *, place->graph->inputs.count);
    for (int i = 0; i < place->graph->inputs.count; i++) {
        const draft_value *declaration = place->graph->inputs.items[i];
        model_value *value = declared_value(self, place, declaration, "input");
        if (!value)
            return;
        if (value->is_listed_as_input || value->is_subgraph_input)
            weft_fail(self->context, WEFT_BAD_FILE, "input '%s' is listed twice", value->name);
        value->is_subgraph_input = place->captured != NULL;
        value->is_listed_as_input = !place->captured;
        value->declared = declaration->type;
        if (!value->initializer)
            graph->inputs[graph->input_count++] = value;
    }
}

static void add_outputs(resolver *self, scope *place, model_graph *graph)
{
    if (place->graph->outputs.count == 0)
        weft_fail(self->context, WEFT_BAD_FILE, "the graph has no outputs");
    graph->outputs = ARENA_NEW(self->context, const model_value *, place->graph->outputs.count);
    for (int i = 0; i < place->graph->outputs.count; i++) {
        const draft_value *declaration = place->graph->outputs.items[i];
        model_value *value = declared_value(self, place, declaration, "output");
        /* A captured value may be made further on, and is checked with its node's operands. */
        bool is_captured = value && place->captured && !is_defined(value) &&
                           list_find(place->captured, value) >= 0;
        if (!value || (!is_captured && !is_defined(value))) {
            weft_fail(self->context, WEFT_BAD_FILE, "output '%s' is undefined: no node makes it",
                      declaration->name);
            return;
        }
        if (!value->is_listed_as_input && !place->captured)
            value->declared = declaration->type;
        graph->outputs[graph->output_count++] = value;
    }
}

static void finish_graph(resolver *self, const pointer_list *nodes, model_graph *graph)
{
    graph->nodes = ARENA_NEW(self->context, const model_node *, nodes->count);
    FOR_EACH (const model_node, node, *nodes)
        graph->nodes[graph->node_count++] = node;
    if (!context_failed(self->context))
        sort_nodes(self->context, graph);
}

/* A subgraph's own names hide those around it, even before the node that defines them. */
static void declare_own_names(resolver *self, scope *inner)
{
    pointer_list names = {0};
    FOR_EACH (const draft_value, input, inner->graph->inputs)
        list_append(self->context, &names, input->name);
    FOR_EACH (const draft_value, initializer, inner->graph->initializers)
        list_append(self->context, &names, initializer->name);
    FOR_EACH (const draft_node, node, inner->graph->nodes)
        list_extend(self->context, &names, &node->outputs);
    if (!draft_count_items(self->draft, (size_t)names.count + inner->graph->outputs.count))
        return;
    FOR_EACH (const char, name, names)
        if (*name && !map_get(&inner->values, name))
            add_value(self, inner, name);
}

/* Adds what the subgraph captures to the operands of `node`. */
static const model_graph *resolve_subgraph(resolver *self, scope *place, const draft_graph *source,
                                           model_node *node)
{
    if (place->depth >= ONNX_MAX_NESTING)
        weft_fail(self->context, WEFT_UNSUPPORTED, "graphs and calls nest past the limit of %d",
                  ONNX_MAX_NESTING);
    if (!draft_count_items(self->draft, (size_t)operand_count(node)))
        return NULL;
    pointer_list nodes = {0}, captured = {0};
    scope inner = {place, &nodes, &captured, source, place->call, .depth = place->depth + 1};
    model_graph *graph = ARENA_NEW(self->context, model_graph, 1);
    declare_own_names(self, &inner);
    add_initializers(self, &inner);
    add_inputs(self, &inner, graph);
    add_nodes(self, &inner);
    add_outputs(self, &inner, graph);
    close_scope(&inner);
    finish_graph(self, &nodes, graph);
    int known = operand_count(node);
    const model_value **operands =
        ARENA_NEW(self->context, const model_value *, known + captured.count);
    for (int i = 0; i < known + captured.count; i++)
        operands[i] = i < known ? node->inputs[i] : captured.items[i - known];
    node->inputs = operands;
    node->captured_count += captured.count;
    return graph;
}

static void check_operands(resolver *self)
{
    for (int i = 0; i < self->nodes.count && !context_failed(self->context); i++) {
        const model_node *node = self->nodes.items[i];
        for (int k = 0; k < operand_count(node) && !context_failed(self->context); k++)
            if (node->inputs[k] && !is_defined(node->inputs[k]))
                weft_fail(self->context, WEFT_BAD_FILE,
                          "%s: tensor '%s' is undefined: it is no input or initializer, and no "
                          "node makes it",
                          describe_node(self->context, node), node->inputs[k]->name);
    }
}

static void warn_of_newer_opset(const model_file *model)
{
    int64_t newest = 0;
    for (int i = 0; i < model->graph.node_count; i++) {
        const model_node *node = model->graph.nodes[i];
        newest = node->row && !*node->domain && node->version > newest ? node->version : newest;
    }
    if (newest > ONNX_NEWEST_OPSET)
        context_warn(model->context,
                     "%s: opset %" PRId64 " is newer than weft, which reads it as %d",
                     model->file_name, newest, ONNX_NEWEST_OPSET);
}

model_file *onnx_resolve(draft_model *draft, const char *file_name)
{
    weft_context *context = draft->context;
    resolver self = {.draft = draft, .context = context};
    pointer_list nodes = {0};
    scope main_scope = {.nodes = &nodes, .graph = &draft->graph};
    model_file *model = ARENA_NEW(context, model_file, 1);
    /* The limits hold for the file, and again for the graph with its calls expanded. */
    draft->node_count = draft->item_count = 0;
    link_calls(draft);
    add_initializers(&self, &main_scope);
    add_inputs(&self, &main_scope, &model->graph);
    add_nodes(&self, &main_scope);
    check_operands(&self);
    add_outputs(&self, &main_scope, &model->graph);
    close_scope(&main_scope);
    model->context = context;
    model->file_name = intern_text(context, file_name);
    model->value_count = self.values.count;
    model->values = ARENA_NEW(context, model_value *, self.values.count);
    for (int i = 0; i < self.values.count; i++)
        model->values[i] = self.values.items[i];
    finish_graph(&self, &nodes, &model->graph);
    warn_of_newer_opset(model);
    context_locate_error(context, "%s", file_name);
    return context_failed(context) ? NULL : model;
}
