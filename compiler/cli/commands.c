/* The short commands: compile, run, show and targets. */
#include "compiler/cli/cli.h"

#include <string.h>

static const char *chosen_report(const invocation *self, weft_program *program)
{
    if (has_option(self, "json"))
        return weft_program_report_json(program);
    if (has_option(self, "kernels"))
        return weft_program_report(program);
    const char *summary = weft_program_summary(program);
    return summary ? weft_format(self->context, "%s\n--kernels reports on each kernel.\n", summary)
                   : NULL;
}

void compile_command(invocation *self)
{
    const weft_target *target = chosen_target(self);
    const weft_graph *graph = weft_model_graph(load_model(self));
    weft_program *program = weft_compile(make_schedule(self, graph, target, 0));
    const char *name =
        option_or(self, "name", weft_name_from_path(self->context, self->operands[0]));
    /* The report comes second, and measures the object that was shipped. */
    weft_ship(program, name, option_at(self, "output", 0));
    const char *report = chosen_report(self, program);
    if (report)
        fputs(report, stdout);
    weft_program_free(program);
}

static json_t *output_json(const char *path, const char *name, const weft_array *array)
{
    json_t *shape = json_array();
    for (int axis = 0; axis < weft_array_rank(array); axis++)
        json_array_append_new(shape, json_integer(weft_array_shape(array)[axis]));
    return json_pack("{so so ss so}", "name", text_json(name), "file", text_json(path), "type",
                     weft_type_name(weft_array_type(array)), "shape", shape);
}

static void list_outputs(const invocation *self, const weft_model *model,
                         weft_array *const *outputs)
{
    json_t *list = has_option(self, "json") ? json_array() : NULL;
    for (int i = 0; i < weft_model_output_count(model); i++) {
        const char *name = weft_model_output_name(model, i);
        const char *path =
            weft_format(self->context, "%s/output_%d.npy", option_at(self, "output", 0), i);
        if (list)
            json_array_append_new(list, output_json(path, name, outputs[i]));
        else
            print_text(stdout, weft_format(self->context, "%s  %s: %s\n", path, name,
                                           weft_array_describe(self->context, outputs[i])));
    }
    if (list)
        print_json(json_pack("{so}", "outputs", list));
}

void run_command(invocation *self)
{
    const weft_target *target = chosen_target(self);
    weft_model *model = load_model(self);
    workload work = load_workload(self, model, false);
    weft_program *program = NULL;
    if (has_option(self, "interpret"))
        warn_of_code_options(self, "--interpret");
    else
        program = weft_compile(make_schedule(self, work.graph, target, 0));
    if (has_option(self, "stream"))
        run_stream(&work, program);
    else if (program)
        weft_run(program, work.arguments, work.outputs);
    else
        weft_interpret(work.graph, work.arguments, work.outputs);
    weft_program_free(program);
    weft_array **outputs = work.output_streams ? work.output_streams : work.outputs;
    if (weft_array_save_series(self->context, work.output_count, outputs,
                               option_at(self, "output", 0), "output", ".npy") == WEFT_OK)
        list_outputs(self, model, outputs);
    free_workload(&work);
}

/* A form has the function for the step that it shows. The graph's has neither. */
typedef struct form {
    const char *name;
    const char *(*of_schedule)(const weft_schedule *schedule);
    const char *(*of_program)(weft_program *program);
} form;

static const form forms[] = {
    {.name = "graph"},
    {"schedule", .of_schedule = weft_schedule_text},
    {"loops", .of_program = weft_program_loops},
    {"lowered", .of_program = weft_program_lowered},
    {"source", .of_program = weft_program_source},
    {"asm", .of_program = weft_program_assembly},
    {"dot", .of_schedule = weft_schedule_graphviz},
};

static const form *chosen_form(invocation *self)
{
    const char *name = option_or(self, "as", has_option(self, "after") ? "lowered" : "loops");
    if (has_option(self, "after") && strcmp(name, "lowered") != 0) {
        refuse_usage(self, "--after goes with --as lowered, not with --as %s", name);
        return NULL;
    }
    const char *known = "";
    for (int i = 0; i < COUNT_OF(forms); i++) {
        if (strcmp(forms[i].name, name) == 0)
            return &forms[i];
        known = weft_format(self->context, "%s%s%s", known, i ? ", " : "", forms[i].name);
    }
    refuse_usage(self, "--as takes one of %s, not '%s'", known, name);
    return NULL;
}

void show_command(invocation *self)
{
    const form *shown = chosen_form(self);
    const weft_target *target = chosen_target(self);
    const weft_graph *graph = weft_model_graph(load_model(self));
    if (!shown || !graph)
        return;
    weft_program *program = NULL;
    const char *text = NULL;
    if (has_option(self, "after")) {
        text = weft_schedule_lowered(make_schedule(self, graph, target, 0),
                                     option_at(self, "after", 0));
    } else if (shown->of_schedule) {
        text = shown->of_schedule(make_schedule(self, graph, target, 0));
    } else if (shown->of_program) {
        program = weft_compile(make_schedule(self, graph, target, 0));
        text = shown->of_program(program);
    } else {
        warn_of_code_options(self, "--as graph");
        text = weft_graph_text(graph);
    }
    if (!weft_error(self->context) && has_option(self, "json"))
        print_json(json_pack("{ss so}", "form", shown->name, "text", text_json(text)));
    else if (!weft_error(self->context))
        print_text(stdout, text);
    weft_program_free(program);
}

/* Adds the target to `list`, or prints it if there is no list. */
static void describe_target(weft_context *context, const weft_target *target, json_t *list)
{
    const char *name = weft_target_name(target);
    const char *description = weft_target_description(target);
    const char *obstacle = weft_target_obstacle(context, target);
    if (list)
        json_array_append_new(list,
                              json_pack("{ss ss sb so}", "name", name, "description", description,
                                        "runs_here", !obstacle, "obstacle", text_json(obstacle)));
    else if (obstacle)
        printf("%-21s%-14s%s\n%35s(%s)\n", name, "compile only", description, "", obstacle);
    else
        printf("%-21s%-14s%s\n", name, "runs here", description);
}

void targets_command(invocation *self)
{
    const weft_target *chosen = chosen_target(self);
    if (!chosen)
        return;
    json_t *list = has_option(self, "json") ? json_array() : NULL;
    if (has_option(self, "target"))
        describe_target(self->context, chosen, list);
    for (int i = 0; !has_option(self, "target") && weft_target_name_at(i); i++)
        describe_target(self->context, weft_find_target(self->context, weft_target_name_at(i)),
                        list);
    if (list)
        print_json(json_pack("{so}", "targets", list));
}
