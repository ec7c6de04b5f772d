/* Graphs: what the outputs need, in order, and which sizes the caller supplies. */
#include "ir/expr/rewrite.h"
#include "ir/tensor/tensor.h"

#include <weft/state.h>

/* A tensor whose needs are being visited. The walk keeps its own stack, since chains are long. */
typedef struct visit {
    struct visit *caller;
    weft_tensor *tensor;
    pointer_list needs;
    int next;
} visit;

/* What a formula reads or overwrites, and the outcomes of the checks that guard the tensor. */
static void list_needs(const weft_tensor *tensor, pointer_list *needs)
{
    FOR_EACH (const requirement, wanted, tensor->requirements)
        if (wanted->outcome)
            list_append(tensor->context, needs, wanted->outcome);
    if (!tensor->formula)
        return;
    if (tensor->formula->overwrites)
        list_append(tensor->context, needs, tensor->formula->overwrites);
    pointer_list reads = {0};
    formula_reads(tensor->formula, &reads);
    FOR_EACH (const weft_expr, read, reads)
        list_append(tensor->context, needs, read->tensor);
}

/* A scope runs as a whole, so the first of its exits that is needed needs all the others. */
static visit *begin_visit(visit *caller, weft_tensor *tensor, dependencies *found)
{
    weft_context *context = tensor->context;
    visit *current = ARENA_NEW(context, visit, 1);
    *current = (visit){.caller = caller, .tensor = tensor};
    map_put(&found->seen, tensor, tensor);
    list_needs(tensor, &current->needs);
    const scope *home = tensor->formula ? tensor->formula->exit_of : NULL;
    if (home && !map_get(&found->seen, home)) {
        map_put(&found->seen, home, tensor);
        if (home->condition)
            list_append(context, &current->needs, home->condition);
        list_extend(context, &current->needs, &home->exits);
    }
    return current;
}

static void end_visit(weft_tensor *tensor, dependencies *found)
{
    for (int i = 0; i < tensor->requirements.count; i++)
        list_append(tensor->context, &found->requirements, tensor->requirements.items[i]);
    if (!tensor->formula && !tensor->values)
        list_append(tensor->context, &found->inputs, tensor);
    if (tensor->formula && !map_get(&found->seen, tensor->formula)) {
        map_put(&found->seen, tensor->formula, tensor);
        list_append(tensor->context, &found->formulas, tensor->formula);
    }
}

void gather_dependencies(weft_tensor *root, dependencies *found)
{
    visit *current = map_get(&found->seen, root) ? NULL : begin_visit(NULL, root, found);
    while (current) {
        if (current->next == current->needs.count) {
            end_visit(current->tensor, found);
            current = current->caller;
            continue;
        }
        weft_tensor *needed = current->needs.items[current->next++];
        if (needed->id >= found->first_id && !map_get(&found->seen, needed))
            current = begin_visit(current, needed, found);
    }
}

/* A requirement can read what is computed from the tensor that it guards, and nothing else can
 * make a cycle. */
static void check_order(const weft_graph *graph)
{
    pointer_map ready = {0};
    for (int i = 0; i < graph->formulas.count; i++) {
        const formula *definition = graph->formulas.items[i];
        pointer_list reads = {0};
        formula_reads(definition, &reads);
        for (int j = 0; j < reads.count; j++) {
            const weft_tensor *source = ((weft_expr *)reads.items[j])->tensor;
            if (source->formula && !map_get(&ready, source->formula))
                weft_fail(graph->context, WEFT_BAD_ARGUMENT,
                          "'%s' reads '%s', which has to wait for it: a requirement cannot use the "
                          "tensor that it guards",
                          definition->name, source->name);
        }
        map_put(&ready, definition, definition);
    }
    map_clear(&ready);
}

static void check_inputs(const weft_graph *graph, const pointer_list *used)
{
    pointer_map listed = {0};
    pointer_list given = {0};
    list_extend(graph->context, &given, &graph->inputs);
    FOR_EACH (const state_tensor, kept, graph->states)
        list_append(graph->context, &given, kept->before);
    FOR_EACH (const weft_tensor, input, given) {
        if (input->formula || input->values || map_get(&listed, input))
            weft_fail(graph->context, WEFT_BAD_ARGUMENT,
                      "graph %s '%s' is repeated, or is not from weft_input",
                      input_index < graph->inputs.count ? "input" : "state", input->name);
        map_put(&listed, input, input);
    }
    for (int i = 0; i < used->count; i++)
        if (!map_get(&listed, used->items[i]))
            weft_fail(graph->context, WEFT_BAD_ARGUMENT,
                      "the outputs read '%s', which is not among the graph's inputs",
                      weft_tensor_name(used->items[i]));
    map_clear(&listed);
}

static void collect_shape_sizes(const pointer_list *tensors, pointer_list *sizes)
{
    for (int i = 0; i < tensors->count; i++) {
        const weft_tensor *tensor = tensors->items[i];
        for (int axis = 0; axis < tensor->rank; axis++)
            collect(tensor->shape[axis], EXPR_VARIABLE, sizes);
    }
}

static void check_sizes_are_given(const weft_graph *graph, const pointer_list *given)
{
    pointer_list exprs = {0};
    for (int i = 0; i < graph->formulas.count; i++) {
        const formula *definition = graph->formulas.items[i];
        formula_exprs(definition, &exprs);
        if (definition->exit_of && definition->exit_of->turn)
            list_append(graph->context, &exprs, definition->exit_of->turn->variable->end);
        for (int axis = 0; axis < definition->tensors[0]->rank; axis++)
            list_append(graph->context, &exprs, definition->tensors[0]->shape[axis]);
    }
    for (int i = 0; i < graph->requirements.count; i++)
        list_append(graph->context, &exprs,
                    ((requirement *)graph->requirements.items[i])->condition);
    pointer_list nodes = {0};
    collect_nodes(&exprs, &nodes);
    for (int i = 0; i < nodes.count; i++) {
        const weft_expr *node = nodes.items[i];
        if (node->kind == EXPR_VARIABLE && node->contents & HAS_SIZE && list_find(given, node) < 0)
            weft_fail(graph->context, WEFT_BAD_ARGUMENT,
                      "the size '%s' is not in the shape of any input or output",
                      node->variable->name);
    }
}

static pointer_list checked_tensors(weft_context *context, const char *what, int count,
                                    weft_tensor *const *tensors)
{
    pointer_list list = {0};
    for (int i = 0; i < count && !context_failed(context); i++) {
        if (!tensors || !tensors[i] || tensors[i]->context != context)
            weft_fail(context, WEFT_BAD_ARGUMENT, "graph %s %d is NULL or from another context",
                      what, i);
        else
            list_append(context, &list, tensors[i]);
    }
    return list;
}

weft_graph *weft_graph_create(weft_context *context, int input_count, weft_tensor *const *inputs,
                              int output_count, weft_tensor *const *outputs)
{
    return weft_graph_create_with_state(context, input_count, inputs, output_count, outputs, 0,
                                        NULL);
}

weft_graph *weft_graph_create_with_state(weft_context *context, int input_count,
                                         weft_tensor *const *inputs, int output_count,
                                         weft_tensor *const *outputs, int state_count,
                                         const weft_state_tensor *states)
{
    weft_graph graph = {.context = context};
    graph.inputs = checked_tensors(context, "input", input_count, inputs);
    graph.outputs = checked_tensors(context, "output", output_count, outputs);
    if (output_count < 1)
        weft_fail(context, WEFT_BAD_ARGUMENT, "a graph needs an output");
    declare_states(&graph, state_count, states);
    if (context_failed(context))
        return NULL;
    dependencies found = {0};
    for (int i = 0; i < output_count; i++)
        gather_dependencies(outputs[i], &found);
    FOR_EACH (const state_tensor, kept, graph.states)
        gather_dependencies(kept->after, &found);
    map_clear(&found.seen);
    graph.formulas = found.formulas;
    graph.requirements = found.requirements;

    pointer_list sizes = {0};
    collect_shape_sizes(&graph.inputs, &sizes);
    collect_shape_sizes(&graph.outputs, &sizes);
    graph.size_count = sizes.count;
    graph.sizes = ARENA_NEW(context, weft_expr *, (size_t)sizes.count);
    for (int i = 0; i < sizes.count; i++)
        graph.sizes[i] = sizes.items[i];

    check_inputs(&graph, &found.inputs);
    check_order(&graph);
    check_sizes_are_given(&graph, &sizes);
    if (!context_failed(context))
        place_in_scopes(&graph);
    return context_failed(context) ? NULL : arena_copy(context, &graph, sizeof graph);
}

bool is_given(const weft_graph *graph, const weft_tensor *tensor)
{
    FOR_EACH (const state_tensor, kept, graph->states)
        if (kept->before == tensor)
            return true;
    return list_find(&graph->inputs, tensor) >= 0;
}

weft_context *weft_graph_context(const weft_graph *graph)
{
    return graph ? graph->context : NULL;
}

int weft_graph_input_count(const weft_graph *graph)
{
    return graph ? graph->inputs.count : 0;
}

int weft_graph_output_count(const weft_graph *graph)
{
    return graph ? graph->outputs.count : 0;
}

weft_tensor *weft_graph_input(const weft_graph *graph, int index)
{
    return index >= 0 && index < weft_graph_input_count(graph) ? graph->inputs.items[index] : NULL;
}

weft_tensor *weft_graph_output(const weft_graph *graph, int index)
{
    return index >= 0 && index < weft_graph_output_count(graph) ? graph->outputs.items[index]
                                                                : NULL;
}

weft_exprs weft_graph_sizes(const weft_graph *graph)
{
    return graph ? (weft_exprs){graph->size_count, graph->sizes} : WEFT_NO_EXPRS;
}
