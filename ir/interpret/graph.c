/* Runs a graph's formulas in order, and its scopes turn by turn. A tensor is freed after its last
 * reader, or after the outermost scope that this lies in. */
#include "ir/interpret/interpret.h"

#include <string.h>
#include <weft/state.h>

static void allocate(interpreter *self, const weft_tensor *tensor)
{
    if (values_of(self, tensor))
        return;
    int64_t shape[WEFT_MAX_RANK] = {0};
    for (int i = 0; i < tensor->rank; i++)
        shape[i] = interpret_scalar(self, tensor->shape[i]);
    if (context_failed(self->context))
        return;
    map_put(&self->arrays, memory_owner(tensor),
            weft_array_create(self->context, tensor->type, tensor->rank, shape));
    context_locate_error(self->context, "tensor '%s'", tensor->formula->name);
}

static void release(interpreter *self, const weft_tensor *tensor)
{
    if (!tensor->formula)
        return;
    weft_array_free(values_of(self, tensor));
    map_put(&self->arrays, memory_owner(tensor), NULL);
}

static void run_formula(interpreter *self, const formula *definition)
{
    weft_array *results[WEFT_MAX_TUPLE] = {0};
    for (int k = 0; k < definition->value_count; k++) {
        allocate(self, definition->tensors[k]);
        results[k] = values_of(self, definition->tensors[k]);
    }
    interpret_formula(self, definition, results);
    const requirement *required = map_get(&self->checks, definition->tensors[0]);
    if (required && !context_failed(self->context) && !weft_array_get_integer(results[0], 0))
        weft_fail(self->context, WEFT_BAD_DATA, "%s", required->message);
}

static const scope *scope_at(const interpreter *self, int position)
{
    return map_get(self->graph->scopes, self->graph->formulas.items[position]);
}

static bool has_turn(const interpreter *self, const scope *home)
{
    return !context_failed(self->context) &&
           (!home->condition || weft_array_get_integer(values_of(self, home->condition), 0));
}

/* Runs the formula at `first`, or the whole scope inside `outer` that starts there. Gives the
 * position of what follows. */
static int run_item(interpreter *self, const scope *outer, int first)
{
    const scope *home = scope_toward(outer, scope_at(self, first));
    if (!home) {
        run_formula(self, self->graph->formulas.items[first]);
        return first + 1;
    }
    int end = first;
    while (end < self->graph->formulas.count && is_within(scope_at(self, end), home))
        end++;
    FOR_EACH (const weft_tensor, exit, home->exits)
        allocate(self, exit);
    int64_t count = home->turn ? interpret_scalar(self, home->turn->variable->end) : 1;
    int64_t turn = 0;
    if (home->turn)
        map_put(&self->variables, home->turn, &turn);
    for (; turn < count && has_turn(self, home); turn++)
        for (int next = first; next < end && !context_failed(self->context);)
            next = run_item(self, home, next);
    map_put(&self->variables, home->turn, NULL);
    return end;
}

/* The tensors that a formula reads or defines, and the conditions under which it runs. */
static pointer_list tensors_touched(const interpreter *self, int position)
{
    const formula *definition = self->graph->formulas.items[position];
    pointer_list touched = {0};
    formula_reads(definition, &touched);
    for (int i = 0; i < touched.count; i++)
        touched.items[i] = ((weft_expr *)touched.items[i])->tensor;
    for (int k = 0; k < definition->value_count; k++)
        list_append(self->context, &touched, definition->tensors[k]);
    for (const scope *home = scope_at(self, position); home; home = home->parent)
        if (home->condition)
            list_append(self->context, &touched, home->condition);
    return touched;
}

static void run_formulas(interpreter *self)
{
    const pointer_list *formulas = &self->graph->formulas;
    pointer_list *touched = ARENA_NEW(self->context, pointer_list, (size_t)formulas->count);
    for (int i = 0; i < formulas->count; i++) {
        touched[i] = tensors_touched(self, i);
        FOR_EACH (const weft_tensor, tensor, touched[i])
            map_put(&self->last_needed, memory_owner(tensor), formulas->items[i]);
    }
    FOR_EACH (const weft_tensor, output, self->graph->outputs)
        map_put(&self->last_needed, output, self->graph);
    FOR_EACH (const state_tensor, kept, self->graph->states)
        map_put(&self->last_needed, kept->after, self->graph);
    for (int done = 0; done < formulas->count && !context_failed(self->context);)
        for (int end = run_item(self, NULL, done); done < end; done++)
            FOR_EACH (const weft_tensor, tensor, touched[done])
                if (map_get(&self->last_needed, memory_owner(tensor)) == formulas->items[done])
                    release(self, tensor);
}

static void run_graph(interpreter *self, weft_array *const *inputs, weft_array *const *outputs)
{
    const weft_graph *graph = self->graph;
    FOR_EACH (const weft_tensor, input, graph->inputs)
        map_put(&self->arrays, input, inputs[input_index]);
    FOR_EACH (const requirement, required, graph->requirements) {
        if (required->outcome)
            map_put(&self->checks, required->outcome, required);
        else if (!interpret_scalar(self, required->condition))
            weft_fail(self->context, WEFT_BAD_DATA, "%s", required->message);
    }
    run_formulas(self);
    for (int i = 0; i < graph->outputs.count && !context_failed(self->context); i++)
        if (weft_array_bytes(outputs[i]) > 0)
            memcpy(weft_array_data(outputs[i]),
                   weft_array_data(values_of(self, graph->outputs.items[i])),
                   weft_array_bytes(outputs[i]));
}

static void read_state(interpreter *self, const weft_array *state)
{
    FOR_EACH (const state_tensor, kept, self->graph->states) {
        const weft_array *form = kept->initial;
        void *data = state ? state_address(kept, state) : weft_array_data(form);
        map_put(&self->arrays, kept->before,
                weft_array_wrap(self->context, weft_array_type(form), weft_array_rank(form),
                                weft_array_shape(form), data));
    }
}

static void write_state(const interpreter *self, weft_array *state)
{
    FOR_EACH (const state_tensor, kept, self->graph->states)
        memcpy(state_address(kept, state), weft_array_data(values_of(self, kept->after)),
               weft_array_bytes(kept->initial));
}

static void free_interpreter(interpreter *self)
{
    FOR_EACH (const state_tensor, kept, self->graph->states)
        weft_array_free(values_of(self, kept->before));
    for (int i = 0; i < self->graph->formulas.count; i++) {
        const formula *definition = self->graph->formulas.items[i];
        for (int k = 0; k < definition->value_count; k++)
            release(self, definition->tensors[k]);
    }
    map_clear(&self->variables);
    map_clear(&self->arrays);
    map_clear(&self->last_needed);
    map_clear(&self->checks);
}

weft_status weft_interpret(const weft_graph *graph, weft_array *const *inputs,
                           weft_array *const *outputs)
{
    return weft_interpret_with_state(graph, inputs, outputs, NULL);
}

weft_status weft_interpret_with_state(const weft_graph *graph, weft_array *const *inputs,
                                      weft_array *const *outputs, weft_array *state)
{
    if (!graph)
        return WEFT_BAD_ARGUMENT;
    weft_context *context = graph->context;
    if (!outputs)
        weft_fail(context, WEFT_BAD_ARGUMENT, "weft_interpret needs arrays for the outputs");
    if (!outputs || check_state_array(graph, state) != WEFT_OK)
        return weft_context_status(context);
    interpreter self = {.graph = graph, .context = context};
    int64_t *sizes = ARENA_NEW(context, int64_t, (size_t)graph->size_count);
    for (int i = 0; i < graph->size_count; i++)
        map_put(&self.variables, graph->sizes[i], &sizes[i]);
    read_state(&self, state);
    if (graph_bind_sizes(graph, inputs, outputs, sizes) == WEFT_OK)
        run_graph(&self, inputs, outputs);
    if (state && !context_failed(context))
        write_state(&self, state);
    free_interpreter(&self);
    return weft_context_status(context);
}
