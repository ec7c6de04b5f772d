/* The defaults of one kernel. What the rules choose for it depends on what they choose around it,
 * such as the layouts of its inputs. So they run on a copy of the whole schedule, in scratch
 * memory, and the steps that belong to this kernel are then taken on the schedule itself. */
#include "schedules/primitives/primitive.h"

#include <string.h>

/* The tensor that a step names besides its stage, or NULL. */
static const char *tensor_of_step(weft_context *context, const char *line)
{
    const char *primitive = word_of_step(context, line, 0);
    if (strcmp(primitive, "cache_read") == 0 || strcmp(primitive, "prefetch_evenly") == 0)
        return word_of_step(context, line, 2);
    return strcmp(primitive, "prefetch") == 0 ? word_of_step(context, line, 3) : NULL;
}

/* A tensor takes its name from the stage that it was fused into. A step that uses such a name can
 * only follow that fusion, so the producer gets its defaults too. */
static void add_named_producers(const weft_schedule *copy, int first_step, pointer_map *kin)
{
    for (int i = copy->trace.count - 1; i >= first_step; i--) {
        const char *line = copy->trace.items[i];
        const weft_stage *source = map_get(copy->names, tensor_of_step(copy->context, line));
        if (source && source->is_rewritten && map_get(kin, stage_of_step(copy, line))) {
            add_with_heirs(kin, source);
            add_kin(copy, kin);
        }
    }
}

/* Appends each step with a NUL after it. */
static void find_default_steps(const weft_stage *stage, UT_string *steps)
{
    const weft_schedule *schedule = stage->schedule;
    weft_schedule *copy = weft_schedule_create(schedule->graph, schedule->target);
    FOR_EACH (const char, line, schedule->trace)
        try_trace_step(copy, line);
    weft_stage *same = weft_find_stage(copy, stage->name);
    if (!same)
        return;
    same->has_steps = false;
    int first_step = copy->trace.count;
    weft_apply_default_rules(copy);
    pointer_map kin = {0};
    add_with_heirs(&kin, same);
    add_kin(copy, &kin);
    add_named_producers(copy, first_step, &kin);
    FOR_EACH (const char, line, copy->trace)
        if (line_index >= first_step && map_get(&kin, stage_of_step(copy, line)))
            utstring_bincpy(steps, line, strlen(line) + 1);
    map_clear(&kin);
}

static pointer_list primitives_in(weft_context *context, const char *words)
{
    pointer_list names = {0};
    words += strspn(words, " ");
    for (const char *name; *(name = word_of_step(context, words, names.count));) {
        check_primitive_name(context, name);
        list_append(context, &names, name);
    }
    return names;
}

static void take_default_steps(weft_stage *stage, const pointer_list *left_out)
{
    weft_context *context = stage->context;
    UT_string steps;
    utstring_init(&steps);
    scratch_mark start = begin_scratch(context);
    find_default_steps(stage, &steps);
    end_scratch(context, &start);
    /* With some steps left out, the result is the user's own, and is warned of as such. */
    stage->schedule->is_following_rules = !left_out->count;
    stage->is_edited = false;
    const char *end = utstring_body(&steps) + utstring_len(&steps);
    for (const char *line = utstring_body(&steps); line < end; line += strlen(line) + 1)
        if (list_find(left_out, word_of_step(context, line, 0)) < 0)
            try_trace_step(stage->schedule, line);
    stage->schedule->is_following_rules = false;
    utstring_done(&steps);
    if (!stage->has_steps && !stage->removed_because)
        weft_keep(stage);
}

weft_status weft_apply_defaults(weft_stage *stage, const char *except)
{
    static const char primitive[] = "apply the defaults of";
    if (!stage_is_ready(stage, primitive))
        return stage_status(stage);
    pointer_list left_out = primitives_in(stage->context, except ? except : "");
    /* It may have got them already, with another stage of its kernel. */
    if (stage->is_arranged && (stage->is_edited || left_out.count))
        return refuse(stage, primitive, NULL,
                      (objection){"earlier steps have changed its loops or its place",
                                  "'defaults' before those steps"});
    if (!stage->is_arranged && !context_failed(stage->context))
        take_default_steps(stage, &left_out);
    return stage_status(stage);
}
