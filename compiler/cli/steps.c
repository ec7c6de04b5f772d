/* The steps from the options to a schedule, which the commands share. */
#include "compiler/cli/cli.h"

#include <string.h>
#include <unistd.h>

const weft_target *chosen_target(invocation *self)
{
    if (weft_error(self->context))
        return NULL;
    const weft_target *target = weft_find_target(self->context, option_or(self, "target", "host"));
    target = apply_target_options(self, target);
    self->is_wrong_usage = !target;
    return target;
}

static const char *text_before(weft_context *context, const char *text, const char *end)
{
    return weft_format(context, "%.*s", (int)(end - text), text);
}

const char *split_named_file(const weft_model *model, const char *text, const char **name)
{
    weft_context *context = weft_model_context(model);
    const char *first = strchr(text, '=');
    for (const char *equals = first; equals; equals = strchr(equals + 1, '=')) {
        *name = text_before(context, text, equals);
        if (weft_model_find_input(model, *name) >= 0)
            return equals + 1;
    }
    if (!first || access(text, F_OK) == 0)
        return NULL;
    *name = text_before(context, text, first);
    return first + 1;
}

static void bind_constant(weft_model *model, const char *text)
{
    weft_context *context = weft_model_context(model);
    const char *name = NULL;
    const char *path = split_named_file(model, text, &name);
    if (!path)
        weft_fail(context, WEFT_BAD_ARGUMENT, "--const %s names a file, but no input", text);
    weft_array *values = weft_array_load(context, path);
    weft_model_bind_constant(model, name, values);
    weft_array_free(values);
}

weft_model *bind_options(const invocation *self, weft_model *model)
{
    const char *text = NULL;
    for (int i = 0; model && (text = option_at(self, "dim", i)); i++) {
        int64_t low = 0, high = 0;
        const char *end = split_dim(text, &low, &high);
        weft_model_bind_dim_range(model, text_before(weft_model_context(model), text, end), low,
                                  high);
    }
    for (int i = 0; model && (text = option_at(self, "const", i)); i++)
        bind_constant(model, text);
    return model;
}

weft_model *load_model(const invocation *self)
{
    return bind_options(self, weft_model_load(self->context, self->operands[0]));
}

weft_schedule *make_schedule(const invocation *self, const weft_graph *graph,
                             const weft_target *target, int index)
{
    if (!graph || !target)
        return NULL;
    const char *file = option_at(self, "schedule", index);
    bool is_none = file && strcmp(file, "none") == 0;
    weft_schedule *schedule = weft_schedule_create(graph, target);
    if (file && !is_none && strcmp(file, "default") != 0)
        weft_replay_file(schedule, file);
    if (!is_none && !has_option(self, "no-default-rules"))
        weft_apply_default_rules(schedule);
    return weft_error(weft_graph_context(graph)) ? NULL : schedule;
}
