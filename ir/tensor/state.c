/* The tensors that a graph keeps between calls, and their places in the caller's bytes.
 *
 * A call is like one turn of a loop that carries them: every next value is complete before any of
 * them is overwritten. */
#include "ir/tensor/tensor.h"

#include <string.h>
#include <weft/state.h>

enum {
    /* Enough for any element and for a microcontroller's vectors. The layout is the same on every
     * target, so more would waste the memory of the smallest. */
    STATE_TENSOR_ALIGNMENT = 16
};

static void check_partner(const weft_tensor *before, const char *role, const weft_tensor *tensor)
{
    if (!tensor || tensor->context != before->context)
        weft_fail(before->context, WEFT_BAD_ARGUMENT,
                  "the %s value of the state '%s' is NULL or from another context", role,
                  before->name);
    else if (!have_same_form(before, tensor))
        weft_fail(before->context, WEFT_BAD_ARGUMENT,
                  "the state '%s' is %s, but its %s value '%s' is %s", before->name,
                  weft_tensor_describe(before), role, tensor->name, weft_tensor_describe(tensor));
}

static bool check_declaration(weft_context *context, const weft_state_tensor *declared)
{
    const weft_tensor *before = declared ? declared->before : NULL;
    if (!before || before->context != context) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "a graph's state is NULL or from another context");
        return false;
    }
    for (int axis = 0; axis < before->rank; axis++)
        if (!is_constant(before->shape[axis]))
            weft_fail(context, WEFT_UNSUPPORTED,
                      "the state '%s' is %s, but a state cannot have run-time sizes", before->name,
                      weft_tensor_describe(before));
    check_partner(before, "next", declared->after);
    if (declared->initial)
        check_partner(before, "initial", declared->initial);
    return !context_failed(context);
}

static weft_array *initial_values(const weft_state_tensor *declared)
{
    const weft_tensor *before = declared->before;
    weft_context *context = before->context;
    int64_t shape[WEFT_MAX_RANK] = {0};
    for (int axis = 0; axis < before->rank; axis++)
        shape[axis] = before->shape[axis]->integer;
    weft_array *values = weft_array_create(context, before->type, before->rank, shape);
    if (values && declared->initial)
        weft_interpret(weft_graph_create(context, 0, NULL, 1, &declared->initial), NULL, &values);
    context_locate_error(context, "the initial value of the state '%s'", before->name);
    return context_adopt_array(context, values);
}

static formula *copy_for(const weft_tensor *before, const char *part, weft_tensor *source)
{
    formula copy = draft_copy(weft_format(source->context, "%s.%s", before->name, part), source);
    return finish_formula(source->context, &copy);
}

static void add_state(weft_graph *graph, const weft_state_tensor *declared)
{
    state_tensor kept = {declared->before, declared->after, .initial = initial_values(declared)};
    if (context_failed(graph->context))
        return;
    /* The next value may be another tensor of the state, which could be overwritten first. */
    if (!kept.after->formula)
        kept.after = copy_for(kept.before, "next", kept.after)->tensors[0];
    formula *update = copy_for(kept.before, "update", kept.after);
    update->overwrites = kept.before;
    kept.update = update->tensors[0];
    kept.offset = (graph->state_bytes + STATE_TENSOR_ALIGNMENT - 1) / STATE_TENSOR_ALIGNMENT *
                  STATE_TENSOR_ALIGNMENT;
    graph->state_bytes = kept.offset + (int64_t)weft_array_bytes(kept.initial);
    list_append(graph->context, &graph->states, arena_copy(graph->context, &kept, sizeof kept));
}

void declare_states(weft_graph *graph, int count, const weft_state_tensor *states)
{
    for (int i = 0; i < count && check_declaration(graph->context, states ? &states[i] : NULL); i++)
        add_state(graph, &states[i]);
    /* An empty array could not be declared in C. */
    if (count > 0 && !graph->state_bytes)
        graph->state_bytes = 1;
}

weft_status check_state_array(const weft_graph *graph, const weft_array *state)
{
    if (state && (weft_array_type(state) != WEFT_U8 || weft_array_rank(state) != 1 ||
                  weft_array_count(state) != graph->state_bytes))
        weft_fail(graph->context, WEFT_BAD_DATA, "the state must be uint8[%lld], but is %s",
                  (long long)graph->state_bytes, weft_array_describe(graph->context, state));
    else if ((uintptr_t)weft_array_data(state) % STATE_TENSOR_ALIGNMENT)
        weft_fail(graph->context, WEFT_BAD_ARGUMENT, "the state must be aligned to %d bytes",
                  STATE_TENSOR_ALIGNMENT);
    return weft_context_status(graph->context);
}

void *state_address(const state_tensor *kept, const weft_array *state)
{
    return (char *)weft_array_data(state) + kept->offset;
}

weft_status weft_state_reset(const weft_graph *graph, weft_array *state)
{
    if (!graph || !state)
        return weft_fail(weft_graph_context(graph), WEFT_BAD_ARGUMENT,
                         "there is no state to reset");
    if (check_state_array(graph, state) != WEFT_OK || !graph->state_bytes)
        return weft_context_status(graph->context);
    memset(weft_array_data(state), 0, weft_array_bytes(state));
    FOR_EACH (const state_tensor, kept, graph->states)
        memcpy(state_address(kept, state), weft_array_data(kept->initial),
               weft_array_bytes(kept->initial));
    return WEFT_OK;
}

weft_array *weft_state_create(const weft_graph *graph)
{
    weft_array *state =
        graph ? weft_array_create(graph->context, WEFT_U8, 1, &graph->state_bytes) : NULL;
    if (state)
        weft_state_reset(graph, state);
    return state;
}
