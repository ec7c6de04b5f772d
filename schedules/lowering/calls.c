/* Calls of a vendor's kernels, and the buffers that they share with the stages beside them. */
#include "schedules/lowering/lowering.h"

#include "targets/vendors/vendor.h"

void share_outputs(lowering *self)
{
    for (const weft_stage *stage = self->schedule->stages; stage; stage = stage->next) {
        int output = stage->results[0].output;
        const weft_tensor *source = output >= 0 ? copied_for_call(stage) : NULL;
        if (source && !map_get(&self->buffers, source))
            map_put(&self->buffers, source, self->code->outputs.items[output]);
    }
}

bool share_buffer(lowering *self, const weft_stage *stage)
{
    const weft_tensor *source = copied_for_call(stage);
    if (!source)
        return false;
    if (is_kept_in_memory(stage))
        return buffer_of(self, source) == buffer_of(self, stage->results[0].tensor);
    map_put(&self->buffers, stage->results[0].tensor, buffer_of(self, source));
    return true;
}

statement *lower_call(lowering *self, const weft_stage *stage)
{
    weft_context *context = self->context;
    const vendor_call *call = stage->call;
    const char *function = call->kernel->function;
    kernel *made = ARENA_NEW(context, kernel, 1);
    *made =
        (kernel){.name = weft_format(context, "call%d", self->code->kernels.count), .call = call};
    list_append(context, &made->buffers, buffer_of(self, stage->inputs.items[0]));
    list_append(context, &made->buffers, buffer_of(self, stage->results[0].tensor));
    if (call->scratch_bytes)
        list_append(context, &made->buffers,
                    make_buffer(self, weft_format(context, "%s.scratch", stage->name), WEFT_U8,
                                BUFFER_WORKSPACE, make_index(context, call->scratch_bytes)));
    FOR_EACH (const vendor_value, value, call->values)
        if (value->constant && call_uses(call, value->name))
            list_append(context, &made->buffers, buffer_of(self, value->constant));
    collect(call->images, EXPR_VARIABLE, &made->variables);
    if (call->kernel->query)
        made->lacks_scratch = status_for(
            self, weft_format(context, "%s wants more scratch memory than weft planned for '%s'",
                              function, call->result->name));
    made->is_refused = status_for(self, weft_format(context, "%s refused its arguments for '%s'",
                                                    function, call->result->name));
    list_append(context, &self->code->kernels, made);
    return copy_statement(&(statement){STATEMENT_CALL, context, .kernel = made});
}

static offload_note note_for(const weft_schedule *schedule, weft_tensor *tensor)
{
    FOR_EACH (const vendor_call, call, schedule->calls)
        if (call->result == tensor)
            return (offload_note){tensor->name, call->kernel->function, NULL};
    int order[WEFT_MAX_RANK];
    vendor_call unused;
    natural_order(schedule, operation_of(tensor)->input.tensor, order);
    const char *reason = find_vendor_call(schedule->target, tensor, order, &unused);
    if (!reason && list_find(&schedule->declined, tensor) >= 0)
        reason = "generated code is preferred; --offload all would call the library";
    return (offload_note){tensor->name, NULL, reason ? reason : "the schedule does not offload it"};
}

void note_offloads(lowering *self)
{
    const weft_target *target = self->schedule->target;
    const char *fallbacks = "";
    FOR_EACH (const formula, definition, self->schedule->graph->formulas) {
        if (!target->vendor || !operation_of(definition->tensors[0]))
            continue;
        offload_note note = note_for(self->schedule, definition->tensors[0]);
        list_append(self->context, &self->code->offloads,
                    arena_copy(self->context, &note, sizeof note));
        if (note.reason)
            fallbacks =
                weft_format(self->context, "%s\n  '%s': %s", fallbacks, note.node, note.reason);
    }
    const char *is_allowed = target->options[WEFT_TARGET_FALLBACK];
    if (target->vendor && *fallbacks && is_allowed && *is_allowed == 'n')
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "falling back from %s to generated code is forbidden, and these would:%s",
                  target->vendor->name, fallbacks);
}
