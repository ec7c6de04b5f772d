/* Cutting an excerpt out of a schedule, and running it. */
#include "compiler/tune/excerpt.h"

#include "schedules/lowering/lower.h"

#include <string.h>
#include <weft/golden.h>

/* An excerpt while it is being put together. */
typedef struct cutting {
    const workbench *bench;
    const divided_schedule *whole;
    excerpt *made;
    weft_graph *graph;
    section kept;
    bool hands_over_all; /* also what only its own parts read from each other */
} cutting;

static const char *name_of(const weft_stage *stage, const result *value)
{
    return intern_text(stage->context, input_name(stage->schedule, value->tensor));
}

/* A tensor for the signature, with room for the value as it is stored. */
static weft_tensor *flat_tensor(const weft_stage *stage, const result *value)
{
    const weft_tensor *tensor = value->tensor;
    weft_expr *count = layout_count(&value->storage, tensor->rank, tensor->shape, stage->context);
    return make_tensor(stage->context, name_of(stage, value), tensor->type, 1, &count);
}

static bool add_input(cutting *self, weft_stage *source, const weft_tensor *tensor)
{
    weft_context *context = source->context;
    const result *value = result_of(source, tensor);
    weft_array *array = value->output >= 0 ? self->bench->expected[value->output]
                                           : map_get(self->bench->values, name_of(source, value));
    if (!array || list_find(&self->kept.inputs, tensor) >= 0)
        return array != NULL;
    const weft_tensor *form =
        value->output >= 0 ? self->graph->outputs.items[value->output] : flat_tensor(source, value);
    list_append(context, &self->graph->inputs,
                make_tensor(context, name_of(source, value), form->type, form->rank, form->shape));
    list_append(context, &self->kept.inputs, tensor);
    list_append(context, &self->made->inputs, array);
    return true;
}

static bool is_handed_over(const cutting *self, const weft_stage *stage, const result *value)
{
    const pointer_map *part_of = self->whole->part_of;
    FOR_EACH (const weft_stage, reader, stage->readers) {
        bool is_apart = self->hands_over_all ? map_get(part_of, reader) != map_get(part_of, stage)
                                             : !map_get(self->kept.stages, reader);
        if (is_apart && list_find(&reader->inputs, value->tensor) >= 0)
            return true;
    }
    return false;
}

static void add_output(cutting *self, const weft_stage *stage, const result *value)
{
    weft_context *context = stage->context;
    weft_tensor *flat = flat_tensor(stage, value);
    int64_t count = graph_evaluate_size(self->bench->graph, self->bench->sizes, flat->shape[0]);
    list_append(context, &self->graph->outputs, flat);
    list_append(context, &self->kept.outputs, value->tensor);
    list_append(context, &self->made->handed_over, name_of(stage, value));
    list_append(context, &self->made->producers, map_get(self->whole->part_of, stage));
    list_append(context, &self->made->outputs,
                context_adopt_array(context, weft_array_create(context, flat->type, 1, &count)));
}

static bool connect_stage(cutting *self, const weft_stage *stage)
{
    FOR_EACH (const weft_tensor, tensor, stage->inputs) {
        weft_stage *source = producer_of(stage->schedule, tensor);
        if (source && !map_get(self->kept.stages, source) && !add_input(self, source, tensor))
            return false;
    }
    for (int k = 0; k < stage->result_count; k++) {
        const result *value = &stage->results[k];
        if (value->output >= 0)
            self->made->is_written[value->output] = true;
        else if (is_handed_over(self, stage, value))
            add_output(self, stage, value);
    }
    return true;
}

static void release_excerpt(void *object)
{
    excerpt *self = object;
    call_free(self->call);
    weft_program_free(&self->program);
}

/* The graph's own inputs and outputs stay in the signature, since they settle its sizes. */
static void copy_signature(cutting *self)
{
    const weft_graph *original = self->bench->graph;
    weft_context *context = original->context;
    self->kept.graph = self->graph = arena_copy(context, original, sizeof *original);
    self->graph->inputs = self->graph->outputs = (pointer_list){0};
    list_extend(context, &self->graph->inputs, &original->inputs);
    list_extend(context, &self->graph->outputs, &original->outputs);
    for (int i = 0; i < original->inputs.count; i++)
        list_append(context, &self->made->inputs, self->bench->inputs[i]);
    for (int i = 0; i < original->outputs.count; i++)
        list_append(context, &self->made->outputs, self->bench->outputs[i]);
    self->made->is_written = ARENA_NEW(context, bool, original->outputs.count);
}

static excerpt *cut_out(cutting *self, const pointer_list *parts)
{
    const weft_schedule *schedule = self->whole->schedule;
    weft_context *context = schedule->context;
    pointer_map *stages = context_new_map(context);
    FOR_EACH (const part, each, *parts)
        FOR_EACH (const weft_stage, stage, each->stages)
            map_put(stages, stage, stage);
    self->kept.stages = stages;
    self->made = ARENA_NEW(context, excerpt, 1);
    self->made->fingerprint = fingerprint_of_parts(parts);
    copy_signature(self);
    for (const weft_stage *stage = schedule->stages; stage; stage = stage->next)
        if (map_get(stages, stage) && !connect_stage(self, stage))
            return NULL;
    module *code = context_failed(context) ? NULL : lower_section(schedule, &self->kept);
    self->made->program = (weft_program){context, schedule->target, .code = code};
    context_adopt(context, release_excerpt, self->made);
    return code ? self->made : NULL;
}

excerpt *make_excerpt(const workbench *bench, const divided_schedule *whole,
                      const pointer_list *parts)
{
    return cut_out(&(cutting){bench, whole, .hands_over_all = false}, parts);
}

excerpt *make_open_excerpt(const workbench *bench, const divided_schedule *whole,
                           const pointer_list *parts)
{
    return cut_out(&(cutting){bench, whole, .hands_over_all = true}, parts);
}

void spoil(weft_array *array)
{
    if (weft_array_bytes(array))
        memset(weft_array_data(array), 0x7B, weft_array_bytes(array));
}

static int own_output_count(const excerpt *self)
{
    return self->outputs.count - self->handed_over.count;
}

bool run_excerpt(excerpt *self)
{
    FOR_EACH (weft_array, output, self->outputs)
        if (output_index >= own_output_count(self) || self->is_written[output_index])
            spoil(output);
    self->call = call_prepare(&self->program, (weft_array **)self->inputs.items,
                              (weft_array **)self->outputs.items, NULL);
    return self->call && call_run(self->call) == WEFT_OK;
}

void compare_excerpt(const workbench *bench, const excerpt *self)
{
    int own = own_output_count(self);
    FOR_EACH (const weft_array, output, self->outputs) {
        int i = output_index;
        if (i < own && !self->is_written[i])
            continue;
        const weft_array *expected =
            i < own ? bench->expected[i] : map_get(bench->values, self->handed_over.items[i - own]);
        weft_compare_arrays(self->program.context, output, expected, WEFT_DEFAULT_TOLERANCE,
                            WEFT_DEFAULT_TOLERANCE);
    }
}
