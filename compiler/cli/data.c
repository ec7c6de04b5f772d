/* The arrays that a model runs on: matches files to inputs, and makes up the rest for timing. */
#include "compiler/cli/cli.h"

#include <stdlib.h>

weft_array **new_arrays(weft_context *context, int count)
{
    weft_array **arrays = calloc((size_t)count + 1, sizeof(weft_array *));
    if (!arrays)
        weft_fail(context, WEFT_SYSTEM_ERROR, "out of memory");
    return arrays;
}

void free_arrays(weft_array **arrays, int count)
{
    for (int i = 0; arrays && i < count; i++)
        weft_array_free(arrays[i]);
    free(arrays);
}

void free_workload(const workload *work)
{
    free_arrays(work->inputs, work->input_count);
    free_arrays(work->arguments, 0);
    free_arrays(work->outputs, work->output_count);
    free_arrays(work->input_streams, work->input_count);
    free_arrays(work->output_streams, work->output_count);
}

static bool is_wanted(const weft_model *model, const workload *work, int index)
{
    return !work->inputs[index] && !weft_model_input_is_bound(model, index);
}

static void load_named(weft_model *model, const workload *work, const char *name, const char *path)
{
    weft_context *context = weft_model_context(model);
    int index = weft_model_find_input(model, name);
    if (index >= 0 && !is_wanted(model, work, index))
        weft_fail(context, WEFT_BAD_ARGUMENT, "input '%s' is given twice", name);
    weft_array *values = weft_array_load(context, path);
    if (values && index >= 0) {
        work->inputs[index] = values;
        return;
    }
    /* It may be an input that has an initializer. If not, this lists the names. */
    weft_model_bind_constant(model, name, values);
    weft_array_free(values);
}

/* Named files go first, so that the others fill the places that are left. */
static void load_files(const invocation *self, weft_model *model, const workload *work)
{
    const char *name = NULL;
    for (int i = 1; i < self->operand_count; i++) {
        const char *path = split_named_file(model, self->operands[i], &name);
        if (path)
            load_named(model, work, name, path);
    }
    for (int i = 1, place = 0; i < self->operand_count; i++) {
        if (split_named_file(model, self->operands[i], &name))
            continue;
        while (place < work->input_count && !is_wanted(model, work, place))
            place++;
        if (place < work->input_count)
            work->inputs[place] = weft_array_load(self->context, self->operands[i]);
        else
            weft_fail(self->context, WEFT_BAD_ARGUMENT,
                      "%s has %d input%s, and none is left for '%s'", self->operands[0],
                      work->input_count, work->input_count == 1 ? "" : "s", self->operands[i]);
    }
}

/* The graph that `weft compile` would make, given the inputs that must be constants. */
static const weft_graph *open_graph(weft_model *model, const workload *work)
{
    for (int i = 0; i < work->input_count; i++)
        if (work->inputs[i] && weft_model_input_must_be_constant(model, i))
            weft_model_bind_constant(model, weft_model_input_name(model, i), work->inputs[i]);
    return weft_model_graph(model);
}

/* Floats are positive, so that roots and logarithms take their usual paths. Wide integers are
 * usually indices or lengths, where only 0 is sure to be valid. */
static void fill_with_noise(weft_array *array, const char *name, weft_context *context)
{
    weft_type type = weft_array_type(array);
    unsigned short state[3] = {1, 2, 3};
    for (const char *letter = name; *letter; letter++)
        state[1] = (unsigned short)(state[1] * 31 + *letter);
    if (weft_type_is_integer(type) && weft_type_size(type) > 2) {
        print_warning(weft_format(
            context, "input '%s' is all zeros; give a file if its values steer the work", name));
        return;
    }
    for (int64_t i = 0; i < weft_array_count(array); i++) {
        if (weft_type_is_float(type))
            weft_array_set_real(array, i, 0.01 + erand48(state));
        else
            weft_array_set_integer(array, i, nrand48(state) >> (type == WEFT_BOOL ? 30 : 15));
    }
}

static weft_array *invent_input(const invocation *self, const weft_tensor *input)
{
    int64_t shape[WEFT_MAX_RANK] = {0};
    for (int axis = 0; axis < weft_rank(input); axis++) {
        if (weft_as_integer(weft_dim(input, axis), &shape[axis]))
            continue;
        weft_fail(self->context, WEFT_BAD_ARGUMENT,
                  "%s: input '%s' is %s; give a file for it, or fix its size with --dim %s=N",
                  self->operands[0], weft_tensor_name(input), weft_tensor_describe(input),
                  weft_expr_text(weft_dim(input, axis)));
    }
    weft_array *array =
        weft_array_create(self->context, weft_tensor_type(input), weft_rank(input), shape);
    if (array)
        fill_with_noise(array, weft_tensor_name(input), self->context);
    return array;
}

static void invent_inputs(const invocation *self, weft_model *model, const workload *work)
{
    const weft_graph *graph = open_graph(model, work);
    for (int i = 0, taken = 0; graph && i < work->input_count; i++) {
        if (weft_model_input_is_bound(model, i)) {
            weft_array_free(work->inputs[i]);
            work->inputs[i] = NULL;
            continue;
        }
        const weft_tensor *input = weft_graph_input(graph, taken++);
        if (!work->inputs[i])
            work->inputs[i] = invent_input(self, input);
    }
}

static bool lacks_inputs(const weft_model *model, const workload *work)
{
    for (int i = 0; i < work->input_count; i++)
        if (is_wanted(model, work, i))
            return true;
    return false;
}

workload load_workload(const invocation *self, weft_model *model, bool may_invent)
{
    workload work = {.input_count = weft_model_input_count(model),
                     .output_count = weft_model_output_count(model)};
    work.inputs = new_arrays(self->context, work.input_count);
    work.arguments = new_arrays(self->context, work.input_count);
    work.outputs = new_arrays(self->context, work.output_count);
    if (!work.inputs || weft_error(self->context))
        return work;
    load_files(self, model, &work);
    if (has_option(self, "stream"))
        begin_stream(model, &work);
    if (may_invent && lacks_inputs(model, &work))
        invent_inputs(self, model, &work);
    bool has_entries = work.input_streams && !weft_error(self->context);
    work.graph = weft_model_graph_for(model, work.inputs, work.arguments);
    if (has_entries && weft_context_status(self->context) == WEFT_BAD_DATA)
        locate_in_stream(self->context, 0);
    /* The outputs come from this graph even if another runs, since only it knows the sizes that
     * depend on data. */
    if (work.graph)
        weft_graph_create_outputs(work.graph, work.arguments, work.outputs);
    if (has_option(self, "keep-dims"))
        work.graph = open_graph(model, &work);
    return work;
}
