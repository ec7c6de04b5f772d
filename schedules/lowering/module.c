/* The driver: each stage at the top level becomes a step. */
#include "schedules/lowering/lower.h"
#include "schedules/lowering/lowering.h"
#include "schedules/passes/passes.h"
#include "targets/vendors/vendor.h"

static void note_buffer(lowering *self, pointer_list *list, buffer *storage)
{
    if (storage->home == BUFFER_STACK || storage->home == BUFFER_LOCAL)
        return;
    storage->last_step = self->code->steps.count;
    list_include(self->context, list, storage);
}

static void note_buffers(lowering *self, step *current)
{
    pointer_list written = buffers_stored_in(current->loops);
    pointer_list nodes = {0};
    collect_statement_nodes(current->loops, &nodes);
    FOR_EACH (buffer, each, written)
        note_buffer(self, &current->writes, each);
    FOR_EACH (const weft_expr, node, nodes)
        if (node->kind == EXPR_LOAD && list_find(&current->writes, node->buffer) < 0)
            note_buffer(self, &current->reads, node->buffer);
}

static statement *test_checks(lowering *self, const weft_stage *stage)
{
    statement *checks = NULL;
    for (int k = 0; k < stage->result_count; k++) {
        const result *value = &stage->results[k];
        if (!value->checked)
            continue;
        weft_expr *holds = make_load(buffer_of(self, value->tensor), make_index(self->context, 0),
                                     make_bool(self->context, true));
        checks = make_sequence(checks, make_check(self, holds, value->checked->message));
    }
    return checks;
}

static void add_step(lowering *self, const weft_stage *stage)
{
    const weft_target *target = self->schedule->target;
    step *current = self->current = ARENA_NEW(self->context, step, 1);
    *current = (step){.name = stage->name, .scope = stage->scope, .lanes = 1};
    self->slice_count = 0;
    self->stack_left = target->stack_bytes / 2;
    self->local_left = target->device.local_bytes - tree_bytes(stage);
    statement *code = flatten_reads(self, lower_stage(self, stage, NULL, (worker){0}));
    code = current->code = current->loops = code ? simplify_statement(code) : NULL;
    if (!code)
        return;
    note_buffers(self, current);
    if (target->device.lacks_float64 && uses_type(code, WEFT_F64))
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "'%s' computes in float64, which the target %s lacks; convert the model to "
                  "float32, or use the target opencl on a device that has it",
                  stage->name, target->name);
    current->checks = test_checks(self, stage);
    current->operations = count_operations(stage);
    list_append(self->context, &self->code->steps, current);
}

static void add_call(lowering *self, const weft_stage *stage)
{
    statement *call = lower_call(self, stage);
    step *current = ARENA_NEW(self->context, step, 1);
    *current =
        (step){stage->name,          stage->origins, .lanes = 1,
               .loops = call,        .code = call,   .function = stage->call->kernel->function,
               .scope = stage->scope};
    current->operations = count_operations(stage);
    FOR_EACH (buffer, storage, call->kernel->buffers) {
        bool is_read = storage_index == 0 || storage->home == BUFFER_CONSTANT;
        note_buffer(self, is_read ? &current->reads : &current->writes, storage);
    }
    list_append(self->context, &self->code->steps, current);
}

static void lower_top_level(lowering *self, const weft_stage *stage)
{
    if (stage->call)
        add_call(self, stage);
    else if (!share_buffer(self, stage) && !pack_constant(self, stage))
        add_step(self, stage);
}

/* `chosen` is NULL for all the stages. */
static void add_steps(lowering *self, const pointer_map *chosen)
{
    int count = 0;
    int done = 0;
    for (const weft_stage *stage = self->schedule->stages; stage; stage = stage->next)
        count++;
    for (const weft_stage *stage = self->schedule->stages; stage; stage = stage->next) {
        if (!context_failed(self->context) && !stage->computed_at &&
            (!chosen || map_get(chosen, stage)))
            lower_top_level(self, stage);
        context_tell_progress(self->context, "lowering stages", ++done, count);
    }
}

static void hold_in_last(lowering *self, const pointer_list *tensors, const pointer_list *buffers)
{
    FOR_EACH (const weft_tensor, tensor, *tensors)
        map_put(&self->buffers, tensor,
                buffers->items[buffers->count - tensors->count + tensor_index]);
}

static module *lower(const weft_schedule *schedule, const section *part, const char *last_pass)
{
    weft_context *context = schedule->context;
    lowering self = {context, schedule, ARENA_NEW(context, module, 1), .current = NULL};
    self.code->graph = part->graph;
    self.code->conditions = context_new_map(context);
    declare_signature(&self);
    hold_in_last(&self, &part->inputs, &self.code->inputs);
    hold_in_last(&self, &part->outputs, &self.code->outputs);
    self.code->checks = check_sizes(&self);
    note_offloads(&self);
    share_outputs(&self);
    add_steps(&self, part->stages);
    connect_scopes(&self);
    map_clear(&self.buffers);
    map_clear(&self.statuses);
    map_clear(&self.constants);
    run_passes(self.code, schedule->target, last_pass);
    return context_failed(context) ? NULL : self.code;
}

module *lower_schedule(const weft_schedule *schedule, const char *last_pass)
{
    return lower(schedule, &(section){.graph = schedule->graph}, last_pass);
}

module *lower_section(const weft_schedule *schedule, const section *part)
{
    return lower(schedule, part, NULL);
}
