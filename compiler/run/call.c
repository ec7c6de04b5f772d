/* Calls of programs, through whichever runner the target names. */
#include "compiler/run/call.h"

#include "targets/target.h"

#include <assert.h>
#include <stdlib.h>
#include <weft/state.h>

static const runner *const runners[] = {
    [RUNNER_JIT] = &jit_runner,
    [RUNNER_CHILD] = &child_runner,
};

static const runner *runner_of(const weft_program *program)
{
    return runners[program->target->runner];
}

const char *weft_target_obstacle(weft_context *context, const weft_target *target)
{
    if (!context || !target)
        return "there is no such target";
    return runners[target->runner]->obstacle(context, target);
}

void weft_program_free(weft_program *program)
{
    if (!program || !program->loaded)
        return;
    runner_of(program)->unload(program);
    program->loaded = NULL;
}

static void load_program(weft_program *program)
{
    const char *obstacle = weft_target_obstacle(program->context, program->target);
    if (obstacle)
        weft_fail(program->context, WEFT_UNSUPPORTED, "cannot run code for %s here: %s",
                  program->target->name, obstacle);
    else
        runner_of(program)->load(program);
}

program_call *call_prepare(weft_program *program, weft_array *const *inputs,
                           weft_array *const *outputs, weft_array *state)
{
    if (!is_usable(program) || check_state_array(program->code->graph, state) != WEFT_OK)
        return NULL;
    weft_context *context = program->context;
    const weft_graph *graph = program->code->graph;
    /* Not from the arena, which would grow with every run. */
    program_call *call = malloc(sizeof *call + (size_t)graph->size_count * sizeof(int64_t));
    if (!call) {
        weft_fail(context, WEFT_SYSTEM_ERROR, "there is no memory to run the program");
        return NULL;
    }
    int64_t *sizes = (int64_t *)(call + 1);
    *call = (program_call){program, inputs, outputs, state, sizes, .entry_count = 1};
    if (!outputs && graph->outputs.count)
        weft_fail(context, WEFT_BAD_ARGUMENT, "there is no place for the outputs");
    if (graph_bind_sizes(graph, inputs, outputs, sizes) == WEFT_OK && !program->loaded)
        load_program(program);
    if (!context_failed(context)) {
        call->workspace_bytes = graph_evaluate_size(graph, sizes, program->code->workspace_bytes);
        runner_of(program)->bind(call);
    }
    if (!context_failed(context))
        return call;
    call_free(call);
    return NULL;
}

void *entry_data(const weft_array *array, int64_t entry)
{
    size_t offset = weft_array_bytes(array) * (size_t)entry;
    return offset ? (char *)weft_array_data(array) + offset : weft_array_data(array);
}

void call_reset(program_call *call)
{
    runner_of(call->program)->reset(call);
}

weft_status call_run_step(program_call *call, int index)
{
    const weft_program *program = call->program;
    int status = runner_of(program)->run(call, index);
    if (status == 0 || context_failed(program->context))
        return weft_context_status(program->context);
    const pointer_list *messages = &program->code->messages;
    assert(status > 0 && status <= messages->count);
    return weft_fail(program->context, WEFT_BAD_DATA, "%s", (char *)messages->items[status - 1]);
}

weft_status call_run(program_call *call)
{
    return call_run_step(call, EVERY_STEP);
}

bool call_measures_itself(const program_call *call)
{
    return runner_of(call->program)->measure;
}

weft_status call_measure(program_call *call, int64_t runs, int parts, double *elapsed)
{
    runner_of(call->program)->measure(call, runs, parts, elapsed);
    return weft_context_status(call->program->context);
}

void call_free(program_call *call)
{
    if (call && call->bound)
        runner_of(call->program)->unbind(call);
    free(call);
}

weft_status weft_run(weft_program *program, weft_array *const *inputs, weft_array *const *outputs)
{
    return weft_run_with_state(program, inputs, outputs, NULL);
}

weft_status weft_run_with_state(weft_program *program, weft_array *const *inputs,
                                weft_array *const *outputs, weft_array *state)
{
    program_call *call = call_prepare(program, inputs, outputs, state);
    if (call)
        call_run(call);
    call_free(call);
    return weft_context_status(program ? program->context : NULL);
}
