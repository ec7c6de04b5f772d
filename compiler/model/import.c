/* Converts a model's nodes in order, and makes the graph. */
#include "compiler/model/integers.h"
#include "ir/tensor/tensor.h"

#include <weft/state.h>

/* A constant this small is computed at once, since it may be an axis, a shape or a scale. Larger
 * ones wait until the graph is whole, when it is known which of them are needed. */
static const int64_t MOST_FOLDED_AT_ONCE = 1024;

imported_value *imported(const importer *owner, const model_value *value)
{
    return &owner->values[value->index];
}

weft_tensor *plain_tensor(const importer *owner, const model_value *value)
{
    if (imported(owner, value)->items)
        weft_fail(owner->context, WEFT_UNSUPPORTED,
                  "'%s' is a sequence, where weft takes only a tensor; join its tensors with "
                  "ConcatFromSequence",
                  value->name);
    return imported(owner, value)->tensor;
}

void name_operator(weft_tensor *tensor, const model_node *node)
{
    pointer_list pending = {0};
    if (tensor)
        list_append(tensor->context, &pending, tensor);
    FOR_EACH (const weft_tensor, each, pending) {
        if (!each->formula || each->formula->operator_name)
            continue;
        ((formula *)each->formula)->operator_name = node->op_type ? node->op_type : node->row->name;
        pointer_list reads = {0};
        formula_reads(each->formula, &reads);
        FOR_EACH (const weft_expr, read, reads)
            list_append(each->context, &pending, read->tensor);
    }
}

static dependence dependence_of(const call *self)
{
    dependence most = ON_NOTHING;
    for (int i = 0; i < operand_count(self->node); i++) {
        if (!self->node->inputs[i])
            continue;
        dependence depends = imported(self->owner, self->node->inputs[i])->depends;
        if (i < 32 && self->row->unread_inputs & INPUT(i))
            depends = fixed_count(self->inputs[i]) < 0 ? ON_SIZES : ON_NOTHING;
        most = depends > most ? depends : most;
    }
    return most;
}

/* A converter may give one of its inputs back, or a tensor that it named otherwise. */
static weft_tensor *named_result(const call *self, weft_tensor *tensor, const char *name)
{
    for (int i = 0; i < self->node->input_count; i++)
        if (tensor == self->inputs[i])
            return copy_tensor(name, tensor);
    tensor->name = intern_text(self->context, name);
    return tensor;
}

static void keep_result(const call *self, int index, dependence depends)
{
    const model_value *value = self->node->outputs[index];
    weft_tensor *tensor = self->outputs[index];
    const pointer_list *items = self->items;
    if (self->same_values) {
        depends = imported(self->owner, self->same_values[index])->depends;
        items = imported(self->owner, self->same_values[index])->items;
    }
    if (!tensor) {
        weft_fail(self->context, WEFT_UNSUPPORTED, "weft cannot compute its output '%s'",
                  value->name);
        return;
    }
    tensor = named_result(self, tensor, value->name);
    name_operator(tensor, self->node);
    if (tensor && depends == ON_SIZES)
        tensor = settle_entries(self->owner, tensor);
    else if (tensor && depends == ON_NOTHING && fixed_count(tensor) <= MOST_FOLDED_AT_ONCE)
        tensor = folded(self->owner, tensor);
    imported_value *kept = imported(self->owner, value);
    kept->tensor = tensor;
    if (tensor && value->meaning)
        tensor->meaning = *value->meaning;
    kept->depends = weft_tensor_values(tensor) && !items ? ON_NOTHING : depends;
    kept->items = items;
}

void convert_node(importer *owner, const model_node *node)
{
    if (node->refusal) {
        import_list_refusals(owner->model);
        return;
    }
    bool has_first = node->output_count > 0 && node->outputs[0];
    call self = begin_call(owner, node, has_first ? node->outputs[0]->name : node->op_type);
    if (check_call(&self)) {
        dependence depends = dependence_of(&self);
        self.outputs[0] = self.row->convert(&self);
        for (int k = 0; k < node->output_count && !call_failed(&self); k++)
            if (node->outputs[k])
                keep_result(&self, k, depends);
        if (!call_failed(&self))
            note_quantization(&self);
    }
    if (call_failed(&self))
        context_locate_error(owner->context, "%s", describe_node(owner->context, node));
}

void convert_nodes(importer *self, const model_graph *graph)
{
    for (int i = 0; i < graph->node_count; i++) {
        if (!context_failed(self->context))
            convert_node(self, graph->nodes[i]);
        context_tell_progress(self->context, "converting nodes", i + 1, graph->node_count);
    }
}

static void count_uses(importer *self, const model_graph *graph)
{
    for (int i = 0; i < graph->node_count; i++) {
        const model_node *node = graph->nodes[i];
        for (int k = 0; k < node->input_count; k++) {
            if (!node->inputs[k])
                continue;
            imported(self, node->inputs[k])->use_count++;
            imported(self, node->inputs[k])->last_reader = node;
        }
        for (int k = 0; k < node->attribute_count; k++)
            if (node->attributes[k].graph)
                count_uses(self, node->attributes[k].graph);
    }
    for (int i = 0; i < graph->output_count; i++)
        imported(self, graph->outputs[i])->use_count++;
    for (int i = 0; i < graph->state_count; i++) {
        imported(self, graph->states[i].initial)->use_count++;
        imported(self, graph->states[i].after)->use_count++;
    }
}

static void bind_state(importer *self, const model_value *before)
{
    const model_type *declared = &before->declared;
    weft_expr *shape[WEFT_MAX_RANK];
    bool is_declared = declared->element.is_supported && declared->rank != MODEL_UNKNOWN;
    for (int axis = 0; axis < declared->rank; axis++) {
        is_declared &= declared->dims[axis].size != MODEL_UNKNOWN;
        shape[axis] = make_index(self->context, declared->dims[axis].size);
    }
    if (!is_declared)
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "the state '%s' is %s, but needs a fixed shape and a type that weft has",
                  before->name, describe_type(self->context, declared));
    imported_value *kept = imported(self, before);
    kept->tensor = weft_input(self->context, before->name, declared->element.type,
                              (weft_exprs){declared->rank, shape});
    kept->depends = ON_DATA;
}

static void bind_values(importer *self)
{
    const model_file *model = self->model;
    for (int i = 0; i < model->value_count; i++) {
        const model_value *value = model->values[i];
        if (value->initializer)
            imported(self, value)->tensor =
                make_constant(self->context, value->name, value->initializer);
    }
    for (int i = 0; i < model->graph.state_count; i++)
        bind_state(self, model->graph.states[i].before);
    for (int i = 0; i < model->graph.input_count; i++) {
        imported_value *input = imported(self, model->graph.inputs[i]);
        input->tensor = self->bindings->inputs[i];
        if (input->tensor->values)
            continue;
        input->depends = ON_DATA;
        if (model->graph.inputs[i]->meaning)
            input->tensor->meaning = *model->graph.inputs[i]->meaning;
        list_append(self->context, &self->inputs, input->tensor);
    }
}

static void warn_of_declaration(const importer *self, const model_value *output,
                                const weft_tensor *tensor)
{
    model_type declared = output->declared;
    if (!declared.element.name)
        declared.element = (model_element){"", true, .type = tensor->type};
    bool agrees = declared.element.is_supported && declared.element.type == tensor->type &&
                  (declared.rank == MODEL_UNKNOWN || declared.rank == tensor->rank);
    for (int axis = 0; agrees && axis < declared.rank; axis++)
        agrees = declared.dims[axis].size == MODEL_UNKNOWN ||
                 is_integer(tensor->shape[axis], declared.dims[axis].size);
    if (!agrees)
        context_warn(self->context, "%s: output '%s' is declared as %s, but is %s",
                     self->model->file_name, output->name, describe_type(self->context, &declared),
                     weft_tensor_describe(tensor));
}

static const weft_state_tensor *list_states(const importer *self, weft_tensor *const *next_values)
{
    const model_graph *graph = &self->model->graph;
    weft_state_tensor *states = ARENA_NEW(self->context, weft_state_tensor, graph->state_count);
    for (int i = 0; i < graph->state_count; i++)
        states[i] =
            (weft_state_tensor){imported(self, graph->states[i].before)->tensor, next_values[i],
                                imported(self, graph->states[i].initial)->tensor};
    return states;
}

static weft_graph *finish_graph(importer *self)
{
    const model_graph *graph = &self->model->graph;
    /* The next values of the state follow the outputs. */
    int count = graph->output_count + graph->state_count;
    weft_tensor **outputs = ARENA_NEW(self->context, weft_tensor *, count);
    for (int i = 0; i < graph->output_count; i++) {
        outputs[i] = plain_tensor(self, graph->outputs[i]);
        warn_of_declaration(self, graph->outputs[i], outputs[i]);
    }
    for (int i = 0; i < graph->state_count; i++)
        outputs[graph->output_count + i] = imported(self, graph->states[i].after)->tensor;
    fold_constants(self, count, outputs);
    FOR_EACH (weft_expr, check, self->size_checks)
        weft_require(outputs[0], check,
                     "the model computes a size in floats, whose rounding changes it at these "
                     "sizes; fix them, as with --dim NAME=N");
    return weft_graph_create_with_state(self->context, self->inputs.count,
                                        (weft_tensor *const *)self->inputs.items,
                                        graph->output_count, outputs, graph->state_count,
                                        list_states(self, outputs + graph->output_count));
}

static weft_graph *convert_model(importer *self)
{
    convert_nodes(self, &self->model->graph);
    weft_graph *graph = context_failed(self->context) ? NULL : finish_graph(self);
    map_clear(&self->entries);
    map_clear(&self->folded);
    return graph;
}

/* A copy of an importer that has converted nothing yet. The arrays of its bindings are left out,
 * since the copy may outlive them. */
static importer *copy_importer(const importer *self)
{
    weft_context *context = self->context;
    importer *copy = arena_copy(context, self, sizeof *self);
    import_bindings bindings = {self->bindings->inputs, .dims = self->bindings->dims};
    copy->bindings = arena_copy(context, &bindings, sizeof bindings);
    copy->values =
        arena_copy(context, self->values, self->model->value_count * sizeof(imported_value));
    return copy;
}

static weft_graph *import_as_of_version_1(void *start)
{
    importer *self = copy_importer(start);
    self->keeps_to_version_1 = true;
    return convert_model(self);
}

weft_graph *import_graph(const model_file *model, const import_bindings *bindings)
{
    weft_context *context = model->context;
    importer self = {.context = context,
                     .model = model,
                     .bindings = bindings,
                     .values = ARENA_NEW(context, imported_value, model->value_count)};
    count_uses(&self, &model->graph);
    bind_values(&self);
    importer *start = copy_importer(&self);
    weft_graph *graph = convert_model(&self);
    if (graph && self.has_left_version_1) {
        graph->as_of_version_1 = import_as_of_version_1;
        graph->model = start;
    }
    return graph;
}
