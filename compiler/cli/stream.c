/* `weft run --stream`. The first entry settles the graph, and every entry then goes through it. */
#include "compiler/cli/cli.h"

#include <inttypes.h>
#include <string.h>

static bool has_equal_entries(const weft_array *stream)
{
    const char *bytes = weft_array_data(stream);
    size_t size = weft_array_bytes(stream);
    size_t entry_size = size ? size / (size_t)weft_array_shape(stream)[0] : 0;
    return memcmp(bytes, bytes + entry_size, size - entry_size) == 0;
}

/* An empty stream still needs an entry to settle the graph, and gets one of zeros. */
static weft_array *first_entry(weft_context *context, const weft_array *stream)
{
    const int64_t *shape = weft_array_shape(stream);
    return shape[0] ? weft_array_entry(context, stream, 0)
                    : weft_array_create(context, weft_array_type(stream),
                                        weft_array_rank(stream) - 1, shape + 1);
}

/* The number of entries, or -1 if there is no input to give it. */
static int64_t count_entries(const workload *work)
{
    for (int i = 0; i < work->input_count; i++)
        if (work->input_streams[i])
            return weft_array_shape(work->input_streams[i])[0];
    return -1;
}

static void begin_input(const weft_model *model, workload *work, int index)
{
    weft_context *context = weft_model_context(model);
    const char *name = weft_model_input_name(model, index);
    const weft_array *stream = work->input_streams[index];
    if (weft_array_rank(stream) < 1)
        weft_fail(context, WEFT_BAD_DATA,
                  "input '%s' is a scalar, but --stream needs a first axis to run along", name);
    else if (weft_array_shape(stream)[0] != count_entries(work))
        weft_fail(context, WEFT_BAD_DATA,
                  "input '%s' has %" PRId64 " entries, but the first input has %" PRId64, name,
                  weft_array_shape(stream)[0], count_entries(work));
    else if (weft_model_input_must_be_constant(model, index) && !has_equal_entries(stream))
        weft_fail(context, WEFT_UNSUPPORTED,
                  "input '%s' gives a shape or an axis, so it must be the same in every entry",
                  name);
    else
        work->inputs[index] = first_entry(context, stream);
}

void begin_stream(const weft_model *model, workload *work)
{
    weft_context *context = weft_model_context(model);
    work->input_streams = work->inputs;
    work->inputs = new_arrays(context, work->input_count);
    bool has_stream = false;
    for (int i = 0; i < work->input_count && !weft_error(context); i++) {
        if (work->input_streams[i])
            begin_input(model, work, i);
        has_stream |= work->input_streams[i] != NULL;
    }
    if (!has_stream)
        weft_fail(context, WEFT_BAD_ARGUMENT, "--stream needs an input to count its entries by");
}

void locate_in_stream(weft_context *context, int64_t entry)
{
    weft_status status = weft_context_status(context);
    const char *cause = weft_format(context, "%s", weft_error(context));
    weft_clear_error(context);
    weft_fail(context, status, "entry %" PRId64 ": %s", entry, cause);
}

static weft_array *stream_like(weft_context *context, const weft_array *entry, int64_t count)
{
    int64_t shape[WEFT_MAX_RANK + 1] = {count};
    for (int axis = 0; axis < weft_array_rank(entry); axis++)
        shape[axis + 1] = weft_array_shape(entry)[axis];
    return weft_array_create(context, weft_array_type(entry), weft_array_rank(entry) + 1, shape);
}

static weft_array **entries_at(weft_context *context, int count, weft_array *const *streams,
                               int64_t index)
{
    weft_array **entries = new_arrays(context, count);
    for (int i = 0; entries && i < count; i++)
        entries[i] = weft_array_entry(context, streams[i], index);
    return entries;
}

static void interpret_stream(const workload *work, weft_array *const *arguments)
{
    weft_context *context = weft_graph_context(work->graph);
    int input_count = weft_graph_input_count(work->graph);
    weft_array *state = weft_state_create(work->graph);
    for (int64_t entry = 0; entry < count_entries(work) && !weft_error(context); entry++) {
        weft_array **inputs = entries_at(context, input_count, arguments, entry);
        weft_array **outputs = entries_at(context, work->output_count, work->output_streams, entry);
        if (weft_interpret_with_state(work->graph, inputs, outputs, state) != WEFT_OK)
            locate_in_stream(context, entry);
        free_arrays(inputs, input_count);
        free_arrays(outputs, work->output_count);
    }
    weft_array_free(state);
}

void run_stream(workload *work, weft_program *program)
{
    weft_context *context = weft_graph_context(work->graph);
    if (!context || weft_error(context))
        return;
    work->output_streams = new_arrays(context, work->output_count);
    for (int i = 0; work->output_streams && i < work->output_count; i++)
        work->output_streams[i] = stream_like(context, work->outputs[i], count_entries(work));
    /* The graph takes some of the model's inputs, in their order. */
    weft_array **arguments = new_arrays(context, work->input_count);
    for (int i = 0, taken = 0; arguments && i < work->input_count; i++)
        if (work->inputs[i] && work->inputs[i] == work->arguments[taken])
            arguments[taken++] = work->input_streams[i];
    if (program)
        weft_run_stream(program, arguments, work->output_streams, NULL);
    else if (arguments && work->output_streams)
        interpret_stream(work, arguments);
    free_arrays(arguments, 0);
}
