/* Streams: one call of a program for each entry along the first axis of its arrays. */
#include "compiler/run/call.h"

#include <inttypes.h>
#include <weft/state.h>

/* Fails unless each array has `*count` entries. The first one sets that, while it is negative. */
static void count_entries(const char *role, const pointer_list *tensors, weft_array *const *arrays,
                          int64_t *count)
{
    FOR_EACH (const weft_tensor, tensor, *tensors) {
        const weft_array *array = arrays ? arrays[tensor_index] : NULL;
        if (!array || weft_array_rank(array) != tensor->rank + 1)
            weft_fail(tensor->context, WEFT_BAD_DATA,
                      "%s '%s' of a stream must be %s with one more leading axis, but is %s", role,
                      tensor->name, weft_tensor_describe(tensor),
                      weft_array_describe(tensor->context, array));
        else if (*count < 0)
            *count = weft_array_shape(array)[0];
        else if (*count != weft_array_shape(array)[0])
            weft_fail(tensor->context, WEFT_BAD_DATA,
                      "%s '%s' has %" PRId64 " entries, but the stream has %" PRId64, role,
                      tensor->name, weft_array_shape(array)[0], *count);
    }
}

weft_status weft_run_stream(weft_program *program, weft_array *const *inputs,
                            weft_array *const *outputs, weft_array *state)
{
    weft_context *context = program ? program->context : NULL;
    if (!program || context_failed(context))
        return weft_context_status(context);
    const weft_graph *graph = program->code->graph;
    int64_t count = -1;
    count_entries("input", &graph->inputs, inputs, &count);
    count_entries("output", &graph->outputs, outputs, &count);
    if (context_failed(context) || count == 0)
        return weft_context_status(context);
    int input_count = graph->inputs.count, array_count = input_count + graph->outputs.count;
    weft_array **firsts = ARENA_NEW(context, weft_array *, array_count);
    for (int i = 0; i < array_count; i++)
        firsts[i] =
            weft_array_entry(context, i < input_count ? inputs[i] : outputs[i - input_count], 0);
    program_call *call = call_prepare(program, firsts, firsts + input_count, state);
    if (call) {
        call->entry_count = count;
        if (call_run(call) == WEFT_BAD_DATA)
            context_locate_error(context, "entry %" PRId64, call->finished_count);
    }
    call_free(call);
    for (int i = 0; i < array_count; i++)
        weft_array_free(firsts[i]);
    return weft_context_status(context);
}
