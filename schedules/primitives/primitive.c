/* Checking a primitive's arguments, refusing it, and recording it. */
#include "schedules/primitives/primitive.h"

#include <assert.h>

bool stage_is_ready(const weft_stage *stage, const char *primitive)
{
    if (!stage || context_failed(stage->context))
        return false;
    if (stage->removed_because)
        weft_fail(stage->context, WEFT_ILLEGAL_SCHEDULE, "cannot %s '%s': %s", primitive,
                  stage->name, stage->removed_because);
    return !stage->removed_because;
}

bool loop_is_ready(const weft_loop *loop, const char *primitive)
{
    if (!loop || !stage_is_ready(loop->stage, primitive))
        return false;
    if (loop_position(loop) < 0)
        refuse(loop->stage, primitive, loop,
               (objection){"an earlier step replaced that loop", "one of the present loops"});
    return loop_position(loop) >= 0;
}

bool partner_is_ready(const weft_stage *first, const weft_stage *stage, const char *primitive)
{
    if (stage && stage->schedule == first->schedule)
        return stage_is_ready(stage, primitive);
    weft_fail(first->context, WEFT_BAD_ARGUMENT,
              "cannot %s '%s': an argument is NULL, or belongs to another schedule", primitive,
              first->name);
    return false;
}

bool sibling_is_ready(const weft_stage *stage, const weft_loop *loop, const char *primitive)
{
    if (!partner_is_ready(stage, loop ? loop->stage : NULL, primitive) ||
        !loop_is_ready(loop, primitive))
        return false;
    if (loop->stage != stage)
        refuse(stage, primitive, NULL,
               (objection){weft_format(stage->context, "'%s' is a loop of '%s'", loop->name,
                                       loop->stage->name),
                           "loops of one stage"});
    return loop->stage == stage;
}

weft_status stage_status(const weft_stage *stage)
{
    return stage ? weft_context_status(stage->context) : WEFT_BAD_ARGUMENT;
}

weft_status loop_status(const weft_loop *loop)
{
    return stage_status(loop ? loop->stage : NULL);
}

const char *loop_names(const weft_stage *stage, const weft_loop *marked)
{
    const char *names = stage->loop_count ? "" : "none";
    for (int i = 0; i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        assert(loop);
        names = weft_format(stage->context, "%s%s%s%s%s", names, i ? ", " : "",
                            loop == marked ? "[" : "", loop->name, loop == marked ? "]" : "");
    }
    return names;
}

weft_status refuse(const weft_stage *stage, const char *primitive, const weft_loop *loop,
                   objection why)
{
    weft_context *context = stage->context;
    const char *subject = loop ? weft_format(context, "'%s' in ", loop->name) : "";
    return weft_fail(context, WEFT_ILLEGAL_SCHEDULE, "cannot %s %s'%s': %s\n  loops: %s\n  try: %s",
                     primitive, subject, stage->name, why.reason, loop_names(stage, loop),
                     why.advice);
}

void note_step_on(weft_stage *stage)
{
    stage->has_steps = true;
    stage->is_edited |= !stage->schedule->is_following_rules;
}

weft_status record_step(weft_stage *stage, const char *primitive, const char *arguments)
{
    note_step_on(stage);
    list_append(stage->context, &stage->schedule->trace,
                weft_format(stage->context, "%s %s%s%s", primitive, stage->name,
                            *arguments && *arguments != ' ' ? " " : "", arguments));
    return WEFT_OK;
}

weft_status record_arrangement(weft_stage *stage, const char *primitive, const char *arguments)
{
    stage->is_arranged = true;
    return record_step(stage, primitive, arguments);
}

weft_status weft_keep(weft_stage *stage)
{
    if (!stage_is_ready(stage, "keep"))
        return stage_status(stage);
    record_step(stage, "keep", "");
    stage->is_edited = false;
    stage->is_blocked_by_user &= stage->schedule->is_following_rules;
    return WEFT_OK;
}
