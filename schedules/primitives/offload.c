/* offload: a stage becomes a call of a vendor's kernel, between a stage that lays its input out and
 * one that takes its result on. */
#include "schedules/primitives/primitive.h"
#include "targets/vendors/vendor.h"

#include <string.h>

static objection object_to_offloading(const weft_stage *stage, vendor_call *call)
{
    const weft_schedule *schedule = stage->schedule;
    const weft_tensor *tensor = stage->results[0].tensor;
    if (!schedule->target->vendor)
        return (objection){"the target calls no vendor's library", "hifi4, or a +cmsis-nn target"};
    if (list_find(&schedule->declined, tensor) >= 0)
        return (objection){"an earlier step says no_offload", "only one of the two steps"};
    if (stage->has_steps || stage->is_rewritten || stage->call)
        return (objection){"earlier steps on it would be lost", "offload before any other step"};
    if (!operation_of(tensor))
        return (objection){"it is not a stock operator that a library has", "schedule its loops"};
    int order[WEFT_MAX_RANK];
    natural_order(schedule, operation_of(tensor)->input.tensor, order);
    return (objection){find_vendor_call(schedule->target, tensor, order, call),
                       "schedule its loops"};
}

static weft_tensor *padded_input(const vendor_call *call, const char *name)
{
    const operation *what = call->what;
    weft_tensor *input = what->input.tensor;
    weft_expr *before[WEFT_MAX_RANK];
    weft_expr *after[WEFT_MAX_RANK];
    for (int i = 0; i < input->rank; i++) {
        before[i] = i < 2 ? make_index(call->context, 0) : what->axes[i - 2].pad_begin;
        after[i] = i < 2 ? before[i] : what->axes[i - 2].pad_end;
    }
    weft_expr *zero = weft_real(call->context, input->type, (double)what->input.zero_point);
    return weft_pad(
        name, input,
        (weft_pad_options){WEFT_PAD_CONSTANT, {input->rank, before}, {input->rank, after}, zero});
}

static void pin_layout(weft_stage *stage, const int *order)
{
    memcpy(stage->results[0].storage.order, order, sizeof(int) * WEFT_MAX_RANK);
    stage->is_laid_out = true;
    stage->origins = (pointer_list){0};
}

static weft_tensor *add_input_stage(weft_stage *stage, const vendor_call *call)
{
    const char *name = weft_format(stage->context, "%s.input", stage->name);
    weft_stage *input = NULL;
    if (call->pads_first) {
        input = add_stage(stage->schedule, name, stage);
        define_stage(input, padded_input(call, name)->formula);
    } else {
        input = add_copy(stage->schedule, name, call->what->input.tensor, stage);
    }
    resolve_inlined(input);
    pin_layout(input, call->input_order);
    return input->results[0].tensor;
}

static weft_tensor *add_call_stage(weft_stage *stage, const vendor_call *call, weft_tensor *input)
{
    weft_context *context = stage->context;
    formula shape = {weft_format(context, "%s.call", stage->name), stage->rank, .value_count = 1};
    weft_expr *first[WEFT_MAX_RANK];
    for (int i = 0; i < WEFT_MAX_RANK; i++) {
        shape.axes[i] = stage->axes[i];
        first[i] = make_index(context, 0);
    }
    weft_stage *made = add_stage(stage->schedule, shape.name, stage);
    shape.values[0] = make_read(input, first, NULL);
    define_stage(made, finish_formula(context, &shape));
    /* Even where the input is empty. */
    made->results[0].value = make_read(input, first, make_bool(context, true));
    update_reads(made);
    pin_layout(made, call->output_order);
    made->origins = stage->origins;
    made->call = call;
    made->loop_count = 0;
    made->has_steps = made->is_arranged = true;
    return made->results[0].tensor;
}

weft_status weft_offload(weft_stage *stage)
{
    if (!stage_is_ready(stage, "offload"))
        return stage_status(stage);
    vendor_call *call = ARENA_NEW(stage->context, vendor_call, 1);
    objection why = object_to_offloading(stage, call);
    if (why.reason)
        return refuse(stage, "offload", NULL, why);
    complete_vendor_call(call);
    if (context_failed(stage->context))
        return stage_status(stage);
    const operation *what = call->what;
    weft_quantized raw = what->input;
    raw.tensor = add_call_stage(stage, call, add_input_stage(stage, call));
    weft_tensor *finished = what->kind == OPERATION_AVERAGE_POOL && raw.scale > 0
                                ? weft_requantize(stage->name, raw, what->to)
                                : plain_copy(stage->name, raw.tensor);
    if (!finished)
        return stage_status(stage);
    redefine_stage(stage, finished->formula);
    stage->origins = (pointer_list){0};
    list_append(stage->context, &stage->schedule->calls, call);
    record_step(stage, "offload", "");
    /* What is left of it is still the default rules' to merge and arrange. */
    stage->has_steps = stage->is_edited = false;
    return WEFT_OK;
}

weft_status weft_no_offload(weft_stage *stage)
{
    if (!stage_is_ready(stage, "no_offload"))
        return stage_status(stage);
    const weft_tensor *tensor = stage->results[0].tensor;
    FOR_EACH (const vendor_call, call, stage->schedule->calls)
        if (call->result == tensor || call == stage->call)
            return refuse(stage, "no_offload", NULL,
                          (objection){"it is offloaded already", "only one of the two steps"});
    bool had_steps = stage->has_steps, was_edited = stage->is_edited;
    list_include(stage->context, &stage->schedule->declined, tensor);
    record_step(stage, "no_offload", "");
    stage->has_steps = had_steps;
    stage->is_edited = was_edited;
    return WEFT_OK;
}
