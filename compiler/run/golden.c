/* Golden cases: finds a folder's model and data sets, and checks or rewrites their outputs. */
#include "compiler/io/array_file.h"
#include "compiler/program.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/golden.h>
#include <weft/state.h>

/* What a case is about: a model, which makes a graph for each data set, or else one graph. */
typedef struct subject {
    weft_context *context;
    weft_model *model;
    const weft_graph *graph;
    int input_count;
    int output_count;
} subject;

/* One test_data_set_<N>, and the arrays that it owns. */
typedef struct data_set {
    weft_context *context;
    const subject *tested;
    const char *name;
    const char *folder;
    weft_array **inputs;
    weft_array **outputs;
} data_set;

static subject model_subject(weft_model *model)
{
    return (subject){weft_model_context(model), model, NULL, weft_model_input_count(model),
                     weft_model_output_count(model)};
}

static subject graph_subject(const weft_graph *graph)
{
    return (subject){weft_graph_context(graph), NULL, graph, weft_graph_input_count(graph),
                     weft_graph_output_count(graph)};
}

static const char *output_name(const subject *tested, int index)
{
    return tested->model ? weft_model_output_name(tested->model, index)
                         : weft_tensor_name(weft_graph_output(tested->graph, index));
}

static bool is_in_series(const char *name, const char *stem, const char *extension)
{
    size_t length = strlen(stem);
    if (strncmp(name, stem, length) != 0 || name[length] != '_')
        return false;
    const char *number = name + length + 1;
    size_t digits = strspn(number, "0123456789");
    return digits > 0 && strcmp(number + digits, extension) == 0;
}

/* Appends each name in the folder that is <stem>_<number><extension>, by rising number. */
static void list_series(weft_context *context, const char *folder, const char *stem,
                        const char *extension, pointer_list *names)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        weft_fail(context, WEFT_SYSTEM_ERROR, "cannot open the folder '%s': %s", folder,
                  strerror(errno));
    for (int i = 0; i < count; i++) {
        if (is_in_series(entries[i]->d_name, stem, extension))
            list_append(context, names, intern_text(context, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
}

/* The path of the one file that has `stem` and one of `extensions`, which end with NULL. */
static const char *find_one_of(weft_context *context, const char *folder, const char *stem,
                               const char *const *extensions)
{
    const char *found = NULL, *wanted = "";
    for (int i = 0; extensions[i]; i++) {
        const char *name = weft_format(context, "%s%s", stem, extensions[i]);
        wanted = weft_format(context, "%s%s%s", wanted, i > 0 ? " nor " : "", name);
        if (access(weft_format(context, "%s/%s", folder, name), F_OK) != 0)
            continue;
        if (found)
            weft_fail(context, WEFT_BAD_FILE, "%s has both %s and %s; remove one", folder, found,
                      name);
        found = name;
    }
    if (!found)
        weft_fail(context, WEFT_BAD_FILE, "%s has neither %s", folder, wanted);
    return weft_format(context, "%s/%s", folder, found ? found : stem);
}

weft_model *weft_golden_model(weft_context *context, const char *folder)
{
    if (!folder || context_failed(context)) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "the folder of a golden case is NULL");
        return NULL;
    }
    if (access(weft_format(context, "%s/.", folder), F_OK) != 0)
        weft_fail(context, WEFT_SYSTEM_ERROR, "cannot open the folder '%s': %s", folder,
                  strerror(errno));
    return weft_model_load(context,
                           find_one_of(context, folder, "model",
                                       (const char *[]){".onnx", ".onnxtxt", ".tflite", NULL}));
}

static int count_files(const data_set *set, const char *stem, const char *extension)
{
    pointer_list names = {0};
    list_series(set->context, set->folder, stem, extension, &names);
    return names.count;
}

static weft_array *load_numbered(const data_set *set, const char *stem, int index)
{
    const char *name = weft_format(set->context, "%s_%d", stem, index);
    return weft_array_load(set->context, find_one_of(set->context, set->folder, name,
                                                     (const char *[]){".npy", ".pb", NULL}));
}

/* A file that is never read would pass for one that is checked. */
static void refuse_extra_files(const data_set *set, const char *stem, int count)
{
    int found = count_files(set, stem, ".npy") + count_files(set, stem, ".pb");
    if (found > count)
        weft_fail(set->context, WEFT_BAD_FILE, "%s has %d %s files, but the model has %d %s%s",
                  set->folder, found, stem, count, stem, count == 1 ? "" : "s");
}

static void free_arrays(weft_array **arrays, int count)
{
    for (int i = 0; i < count; i++) {
        weft_array_free(arrays[i]);
        arrays[i] = NULL;
    }
}

/* A program, or NULL for the interpreter, with the state that goes from one data set to the next.
 */
typedef struct stream {
    weft_program *program;
    weft_array *state;
} stream;

static weft_status evaluate_next(void *data, const weft_graph *graph, weft_array *const *inputs,
                                 weft_array *const *outputs)
{
    stream *self = data;
    if (!self->state)
        self->state = weft_state_create(graph);
    return self->program ? weft_run_with_state(self->program, inputs, outputs, self->state)
                         : weft_interpret_with_state(graph, inputs, outputs, self->state);
}

/* Fills set->outputs. */
static void evaluate_set(data_set *set, weft_evaluator *evaluate, void *state)
{
    int count = set->tested->input_count;
    for (int i = 0; i < count; i++)
        set->inputs[i] = load_numbered(set, "input", i);
    refuse_extra_files(set, "input", count);
    if (!context_failed(set->context)) {
        weft_model *model = set->tested->model;
        weft_array **arguments = model ? ARENA_NEW(set->context, weft_array *, count) : set->inputs;
        const weft_graph *graph =
            model ? weft_model_graph_for(model, set->inputs, arguments) : set->tested->graph;
        if (graph && weft_graph_create_outputs(graph, arguments, set->outputs) == WEFT_OK) {
            weft_status status = evaluate(state, graph, arguments, set->outputs);
            if (status != WEFT_OK)
                weft_fail(set->context, status, "the model could not be evaluated");
        }
        context_locate_error(set->context, "%s", set->folder);
    }
    free_arrays(set->inputs, count);
}

/* The case's data sets, by rising number. There are none after an error. */
static data_set *find_sets(const subject *tested, const char *folder, int *count)
{
    weft_context *context = tested->context;
    pointer_list names = {0};
    *count = 0;
    if (!folder || context_failed(context)) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "the folder of a golden case is NULL");
        return NULL;
    }
    list_series(context, folder, "test_data_set", "", &names);
    if (names.count == 0)
        weft_fail(context, WEFT_BAD_FILE,
                  "%s has no data: put the inputs in test_data_set_0/input_0.npy, and so on",
                  folder);
    data_set *sets = ARENA_NEW(context, data_set, names.count);
    for (*count = 0; *count < names.count; ++*count) {
        const char *name = names.items[*count];
        sets[*count] =
            (data_set){.context = context,
                       .tested = tested,
                       .name = name,
                       .folder = weft_format(context, "%s/%s", folder, name),
                       .inputs = ARENA_NEW(context, weft_array *, tested->input_count),
                       .outputs = ARENA_NEW(context, weft_array *, tested->output_count)};
    }
    return sets;
}

static void compare_set(const data_set *set, double relative, double absolute)
{
    weft_context *context = set->context;
    int count = set->tested->output_count;
    const char *complaints = NULL;
    for (int i = 0; i < count && !context_failed(context); i++) {
        weft_array *expected = load_numbered(set, "output", i);
        if (expected && weft_compare_arrays(context, set->outputs[i], expected, relative,
                                            absolute) == WEFT_BAD_DATA) {
            complaints =
                weft_format(context, "%s%s%s: output %d ('%s'): %s", complaints ? complaints : "",
                            complaints ? "\n" : "", set->folder, i, output_name(set->tested, i),
                            weft_error(context));
            weft_clear_error(context);
        }
        weft_array_free(expected);
    }
    refuse_extra_files(set, "output", count);
    if (complaints)
        weft_fail(context, WEFT_BAD_DATA, "%s", complaints);
}

static weft_status check_sets(subject tested, const char *folder, weft_evaluator *evaluate,
                              void *state, double relative, double absolute)
{
    int count = 0;
    data_set *sets = find_sets(&tested, folder, &count);
    for (int i = 0; i < count && !context_failed(tested.context); i++) {
        evaluate_set(&sets[i], evaluate, state);
        compare_set(&sets[i], relative, absolute);
        free_arrays(sets[i].outputs, tested.output_count);
    }
    return weft_context_status(tested.context);
}

weft_status weft_golden_check(weft_model *model, const char *folder, weft_evaluator *evaluate,
                              void *state, double relative, double absolute)
{
    stream interpreted = {0};
    weft_status status =
        check_sets(model_subject(model), folder, evaluate ? evaluate : evaluate_next,
                   evaluate ? state : &interpreted, relative, absolute);
    weft_array_free(interpreted.state);
    return status;
}

weft_status weft_golden_check_program(weft_program *program, const char *folder, double relative,
                                      double absolute)
{
    stream compiled = {program, NULL};
    weft_status status = check_sets(graph_subject(program ? program->code->graph : NULL), folder,
                                    evaluate_next, &compiled, relative, absolute);
    weft_array_free(compiled.state);
    return status;
}

/* The outputs keep their format, or else take that of the inputs. */
static void plan_outputs(const data_set *set, const char *folder, pointer_list *plan)
{
    int onnx_files = count_files(set, "output", ".pb");
    bool is_onnx = onnx_files + count_files(set, "output", ".npy") > 0
                       ? onnx_files > 0
                       : count_files(set, "input", ".pb") > 0;
    const char *subfolder = weft_format(set->context, "%s/", set->name);
    int count = set->tested->output_count;
    plan_series(set->context, plan, count, set->outputs, folder, subfolder, "output",
                is_onnx ? ".pb" : ".npy");
    for (int i = 0; is_onnx && i < count; i++)
        plan_removal(set->context, plan,
                     weft_format(set->context, "%soutput_%d.npy", subfolder, i));
}

static weft_status update_sets(subject tested, const char *folder)
{
    weft_context *context = tested.context;
    pointer_list plan = {0};
    int count = 0;
    data_set *sets = find_sets(&tested, folder, &count);
    stream interpreted = {0};
    for (int i = 0; i < count && !context_failed(context); i++) {
        evaluate_set(&sets[i], evaluate_next, &interpreted);
        plan_outputs(&sets[i], folder, &plan);
    }
    weft_array_free(interpreted.state);
    if (!context_failed(context))
        carry_out_plan(context, &plan, folder);
    for (int i = 0; i < count; i++)
        free_arrays(sets[i].outputs, tested.output_count);
    return weft_context_status(context);
}

weft_status weft_golden_update(weft_model *model, const char *folder)
{
    return update_sets(model_subject(model), folder);
}

weft_status weft_golden_update_graph(const weft_graph *graph, const char *folder)
{
    return update_sets(graph_subject(graph), folder);
}
