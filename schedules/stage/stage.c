/* Making stages, keeping them in order, and removing those that nothing needs. */
#include "schedules/lowering/lower.h"
#include "schedules/stage/schedule.h"

#include <math.h>
#include <utlist.h>

/* Room between positions, so that putting a stage between two seldom moves the others. */
static const int64_t SPACING = (int64_t)1 << 32;

static void link_stage(weft_stage *stage, weft_stage *next)
{
    weft_schedule *schedule = stage->schedule;
    DL_PREPEND_ELEM(schedule->stages, next, stage);
    int64_t before = stage == schedule->stages ? 0 : stage->prev->position;
    stage->position = next ? before + (next->position - before) / 2 : before + SPACING;
    if (stage->position > before)
        return;
    int64_t position = 0;
    for (weft_stage *each = schedule->stages; each; each = each->next)
        each->position = position += SPACING;
}

weft_stage *add_stage(weft_schedule *schedule, const char *name, weft_stage *next)
{
    weft_stage *stage = ARENA_NEW(schedule->context, weft_stage, 1);
    stage->schedule = schedule;
    stage->context = schedule->context;
    name_stage(stage, name);
    stage->scope = next ? next->scope : NULL;
    stage->made_for = next;
    list_append(schedule->context, &schedule->history, stage);
    link_stage(stage, next);
    return stage;
}

void move_stage(weft_stage *stage, weft_stage *next)
{
    DL_DELETE(stage->schedule->stages, stage);
    link_stage(stage, next);
}

void add_axis(weft_stage *stage, weft_expr *axis, weft_expr *begin, weft_expr *extent, bool reduces)
{
    int index = stage->axis_count++;
    stage->axes[index] = axis;
    stage->begins[index] = begin;
    stage->loops[stage->loop_count++] =
        add_loop(stage, axis->variable->name, extent, reduces, (uint32_t)1 << index);
}

static void add_own_axis(weft_stage *stage, weft_expr *axis, bool reduces)
{
    weft_expr *begin = guard_reads(axis->variable->begin);
    weft_expr *extent = fold(EXPR_SUB, guard_reads(axis->variable->end), begin);
    add_axis(stage, axis, begin, fold_int(EXPR_MAX, extent, 0), reduces);
}

result *add_result(weft_stage *stage, weft_tensor *tensor, weft_expr *value)
{
    result *added = &stage->results[stage->result_count++];
    *added = (result){tensor, value, row_major(), .output = -1};
    map_put(stage->schedule->producers, tensor, stage);
    return added;
}

void put_scan_last(weft_stage *stage)
{
    int position = first_reducing(stage);
    weft_loop *scan = stage->loops[position];
    for (; position + 1 < stage->loop_count; position++)
        stage->loops[position] = stage->loops[position + 1];
    stage->loops[position] = scan;
}

static void define_reduction(weft_stage *stage, const reduction *original)
{
    reduction *reducing = &stage->reducing;
    *reducing = *original;
    reducing->condition = guard_reads(original->condition);
    for (int k = 0; k < original->state_count; k++)
        reducing->element[k] = guard_reads(original->element[k]);
    for (int i = 0; !original->is_scan && i < original->axis_count; i++)
        add_own_axis(stage, original->axes[i], true);
    if (original->is_scan)
        put_scan_last(stage);
}

/* Points that differ along an axis that is itself one of the places never meet. */
static uint32_t colliding_axes(const formula *update)
{
    uint32_t axes = 0;
    for (int i = 0; i < update->rank; i++) {
        bool is_apart = update->axes[i]->variable->end->high <= 1;
        for (int k = 0; k < update->tensors[0]->rank; k++)
            is_apart |= update->places[k] == update->axes[i];
        axes |= (uint32_t)!is_apart << i;
    }
    return axes;
}

/* A cast to an index saturates. Where either limit would fail the check of the places, it never
 * does so, and the update can take the integer as it is. */
static void drop_saturation(weft_stage *stage, const formula *update)
{
    rewriter trusting = {0};
    pointer_list casts = {0};
    collect(stage->is_inside, EXPR_CAST, &casts);
    FOR_EACH (weft_expr, cast, casts) {
        bool is_checked = cast->type == WEFT_INDEX && weft_type_is_integer(cast->operands[0]->type);
        for (int sign = -1; is_checked && sign <= 1; sign += 2) {
            weft_expr *limit = make_index(stage->context, sign * WEFT_MAX_ELEMENTS);
            is_checked = simplify(substitute(stage->is_inside, cast, limit))->high == 0;
        }
        if (is_checked)
            map_put(&trusting.done, cast,
                    make_conversion(EXPR_CONVERT, WEFT_INDEX, cast->operands[0]));
    }
    for (int i = 0; i < update->overwrites->rank; i++)
        stage->places[i] = rewrite(&trusting, stage->places[i]);
    stage->results[0].value = rewrite(&trusting, stage->results[0].value);
    map_clear(&trusting.done);
}

/* An update's places are checked before it runs, so they need no guard. With no axes that check is
 * no reduction, and fusion may move it, so then the guard stays. */
static void define_update(weft_stage *stage, const formula *update)
{
    stage->ordered = colliding_axes(update);
    if (update->rank == 0)
        return;
    weft_expr *always = make_bool(stage->context, true);
    weft_expr *guarded = guard_reads(make_read(update->overwrites, update->places, NULL));
    if (guarded->kind == EXPR_READ)
        stage->results[0].value = substitute(stage->results[0].value, guarded,
                                             make_read(guarded->tensor, guarded->operands, always));
    drop_saturation(stage, update);
    stage->is_inside = always;
}

static bool is_widened_half(const weft_expr *value)
{
    return value->kind == EXPR_CAST && value->type == WEFT_F32 &&
           value->operands[0]->type == WEFT_F16;
}

/* A maximum or a minimum of float16 is defined in float32, so that most targets convert each
 * element once. It is one of its elements, so a target with float16 arithmetic converts none. */
static void keep_extreme_in_halves(weft_stage *stage, const reduction *original)
{
    reduction *reducing = &stage->reducing;
    expr_kind kind = reducing->merged[0]->kind;
    if (reducing->state_count > 1 || (kind != EXPR_MAX && kind != EXPR_MIN) ||
        reducing->merged[0] != make_binary(kind, reducing->left[0], reducing->right[0]) ||
        !is_widened_half(reducing->element[0]) || !is_constant(reducing->identity[0]) ||
        !isinf(reducing->identity[0]->real))
        return;
    reducing->element[0] = reducing->element[0]->operands[0];
    reducing->identity[0] = make_real(stage->context, WEFT_F16, reducing->identity[0]->real);
    reducing->left[0] = make_value(stage->context, "left", WEFT_F16);
    reducing->right[0] = make_value(stage->context, "right", WEFT_F16);
    reducing->merged[0] = make_binary(kind, reducing->left[0], reducing->right[0]);
    weft_expr *wide = make_state(original, 0);
    weft_expr *narrow = make_state(reducing, 0);
    rewriter states = {0};
    map_put(&states.done, make_cast(WEFT_F16, wide), narrow);
    map_put(&states.done, wide, make_cast(WEFT_F32, narrow));
    for (int k = 0; k < stage->result_count; k++)
        stage->results[k].value = rewrite(&states, stage->results[k].value);
    map_clear(&states.done);
}

void define_stage(weft_stage *stage, const formula *definition)
{
    const reduction *reducing = definition->reduction;
    stage->rank = definition->rank;
    stage->axis_count = stage->loop_count = stage->result_count = 0;
    stage->history = (pointer_list){0};
    stage->reduces = reducing != NULL;
    for (int i = 0; i < definition->rank; i++) {
        weft_expr *axis = definition->axes[i];
        add_own_axis(stage, axis, reducing && reducing->is_scan && reducing->axes[0] == axis);
    }
    if (reducing)
        define_reduction(stage, reducing);
    int rank = definition->tensors[0]->rank;
    stage->places = definition->places ? ARENA_NEW(stage->context, weft_expr *, rank + 1) : NULL;
    for (int i = 0; stage->places && i < rank; i++)
        stage->places[i] = guard_reads(definition->places[i]);
    if (stage->places)
        stage->is_inside =
            guard_reads(read_guard(guarded_read(definition->tensors[0], definition->places)));
    for (int k = 0; k < definition->value_count; k++)
        add_result(stage, definition->tensors[k], guard_reads(definition->values[k]));
    if (reducing && stage->schedule->target->device.computes_halves)
        keep_extreme_in_halves(stage, reducing);
    if (definition->overwrites && stage->places)
        define_update(stage, definition);
    list_include(stage->context, &stage->origins, definition->name);
}

void redefine_stage(weft_stage *stage, const formula *definition)
{
    result kept = stage->results[0];
    formula renamed = *definition;
    renamed.tensors[0] = kept.tensor;
    define_stage(stage, &renamed);
    kept.value = stage->results[0].value;
    stage->results[0] = kept;
    stage->is_rewritten = true;
    resolve_inlined(stage);
}

weft_stage *add_copy(weft_schedule *schedule, const char *name, weft_tensor *source,
                     weft_stage *next)
{
    formula copy = draft_copy(name, source);
    weft_stage *stage = add_stage(schedule, name, next);
    define_stage(stage, finish_formula(schedule->context, &copy));
    update_reads(stage);
    return stage;
}

weft_stage *producer_of(const weft_schedule *schedule, const weft_tensor *tensor)
{
    return map_get(schedule->producers, tensor);
}

result *result_of(weft_stage *stage, const weft_tensor *tensor)
{
    for (int k = 0; k < stage->result_count; k++)
        if (stage->results[k].tensor == tensor)
            return &stage->results[k];
    return NULL;
}

bool is_kept_result(const result *value)
{
    return value->output >= 0 || value->checked || value->is_held;
}

bool is_kept_in_memory(const weft_stage *stage)
{
    for (int k = 0; k < stage->result_count; k++)
        if (is_kept_result(&stage->results[k]))
            return true;
    return false;
}

const char *reason_for_keeping(const weft_stage *stage)
{
    for (int k = 0; k < stage->result_count; k++)
        if (stage->results[k].is_held)
            return "it is a value that a loop, a branch, an update or the state keeps";
    return "it is an output of the graph";
}

bool is_ragged_stage(const weft_stage *stage)
{
    return stage->places && !is_stateful(stage->results[0].tensor->formula);
}

weft_stage *outermost_stage(weft_stage *stage)
{
    while (stage->computed_at)
        stage = stage->computed_at->stage;
    return stage;
}

static bool is_used(const weft_stage *stage, const result *value)
{
    FOR_EACH (weft_stage, reader, stage->readers)
        if (list_find(&reader->inputs, value->tensor) >= 0)
            return true;
    return is_kept_result(value);
}

void drop_unused_results(weft_stage *stage)
{
    int kept = 0;
    for (int k = 0; k < stage->result_count; k++) {
        if (is_used(stage, &stage->results[k]))
            stage->results[kept++] = stage->results[k];
        else
            map_put(stage->schedule->producers, stage->results[k].tensor, NULL);
    }
    stage->result_count = kept;
}

static void unlink_stage(weft_stage *stage, pointer_list *orphans)
{
    DL_DELETE(stage->schedule->stages, stage);
    if (stage->computed_at)
        list_remove(&stage->computed_at->computed, stage);
    if (stage->stored_at)
        list_remove(&stage->stored_at->stored, stage);
    FOR_EACH (weft_stage, source, stage->sources) {
        list_remove(&source->readers, stage);
        if (!source->readers.count && !source->removed_because && !is_kept_in_memory(source))
            list_append(stage->context, orphans, source);
    }
}

void remove_stage(weft_stage *stage, const char *removed_because)
{
    pointer_list orphans = {0};
    if (removed_because) {
        stage->removed_because = removed_because;
        unlink_stage(stage, &orphans);
    } else {
        list_append(stage->context, &orphans, stage);
    }
    FOR_EACH (weft_stage, orphan, orphans) {
        orphan->removed_because = "nothing reads it";
        drop_unused_results(orphan);
        unlink_stage(orphan, &orphans);
    }
}

static void claim_outputs(weft_schedule *schedule)
{
    FOR_EACH (weft_tensor, output, schedule->graph->outputs) {
        weft_stage *stage = producer_of(schedule, output);
        result *value = stage ? result_of(stage, output) : NULL;
        if (!value || value->output >= 0) {
            const char *name = weft_format(schedule->context, "%s.copy", output->name);
            value = add_copy(schedule, name, output, NULL)->results;
        }
        value->output = output_index;
    }
    FOR_EACH (const requirement, wanted, schedule->graph->requirements)
        if (wanted->outcome)
            producer_of(schedule, wanted->outcome)->results[0].checked = wanted;
}

static void hold(weft_schedule *schedule, const weft_tensor *tensor)
{
    weft_stage *stage = producer_of(schedule, tensor);
    if (stage) /* a next value may have been folded to a constant */
        result_of(stage, tensor)->is_held = true;
}

static void hold_control_values(weft_schedule *schedule)
{
    FOR_EACH (const formula, definition, schedule->graph->formulas) {
        const scope *home = definition->exit_of;
        if (home && home->condition)
            hold(schedule, home->condition);
        if (!definition->overwrites)
            continue;
        hold(schedule, definition->overwrites);
        hold(schedule, definition->tensors[0]);
        /* Inlined, a next value could read a carried one that has already been overwritten. */
        if (home && home->turn)
            hold(schedule, definition->values[0]->tensor);
    }
}

/* These come last, so every other stage reads the old state, and every check has passed before it
 * changes. Each reads only a value that is held, so no step can move a read of the state into it.
 */
static void add_state_updates(weft_schedule *schedule)
{
    FOR_EACH (const state_tensor, kept, schedule->graph->states) {
        weft_stage *stage = add_stage(schedule, kept->update->name, NULL);
        define_stage(stage, kept->update->formula);
        update_reads(stage);
        hold(schedule, kept->after);
        hold(schedule, kept->update);
    }
}

void restart_schedule(weft_schedule *schedule, const weft_graph *graph)
{
    if (!graph)
        return;
    weft_context *context = graph->context;
    const weft_target *target = schedule->target;
    *schedule = (weft_schedule){context,
                                graph,
                                target,
                                .producers = context_new_map(context),
                                .names = context_new_map(context),
                                .suffixes = context_new_map(context)};
    FOR_EACH (const formula, definition, graph->formulas) {
        weft_stage *stage = add_stage(schedule, definition->name, NULL);
        stage->scope = map_get(graph->scopes, definition);
        define_stage(stage, definition);
        update_reads(stage);
    }
    hold_control_values(schedule);
    claim_outputs(schedule);
    add_state_updates(schedule);
    for (weft_stage *stage = schedule->stages, *next; stage; stage = next) {
        next = stage->next;
        if (!stage->readers.count && !is_kept_in_memory(stage))
            remove_stage(stage, NULL);
        else
            drop_unused_results(stage);
    }
}

weft_schedule *weft_schedule_create(const weft_graph *graph, const weft_target *target)
{
    if (!graph || context_failed(graph->context))
        return NULL;
    weft_context *context = graph->context;
    if (!target) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "a schedule needs a target");
        return NULL;
    }
    weft_schedule *schedule = ARENA_NEW(context, weft_schedule, 1);
    schedule->target = target;
    restart_schedule(schedule, graph);
    return schedule;
}

weft_context *schedule_context(const weft_schedule *schedule)
{
    return schedule->context;
}

const weft_target *schedule_target(const weft_schedule *schedule)
{
    return schedule->target;
}

const weft_array *constant_copied(const weft_stage *stage)
{
    const weft_expr *read = stage->results[0].value;
    if (stage->is_arranged || stage->reduces || stage->places || stage->result_count > 1 ||
        is_kept_in_memory(stage) || read->kind != EXPR_READ || read->tensor->rank != stage->rank)
        return NULL;
    for (int i = 0; i < stage->rank; i++)
        if (read->tensor->shape[i] != stage->results[0].tensor->shape[i] ||
            read->operands[i] != simplify(stage->axes[i]))
            return NULL;
    return read_guard(read)->low == 1 ? read->tensor->values : NULL;
}

int64_t state_bytes(const weft_stage *stage)
{
    int64_t bytes = 0;
    for (int k = 0; stage->reduces && k < stage->reducing.state_count; k++)
        bytes += (int64_t)weft_type_size(stage->reducing.element[k]->type);
    return bytes;
}
