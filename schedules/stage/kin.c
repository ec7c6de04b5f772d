/* Which steps of a trace belong to a kernel. They are those on the stages that run inside it, on
 * the stages that were merged into those, and on the copies and partial stages made for them. */
#include "schedules/stage/schedule.h"

#include <string.h>

static bool include(pointer_map *stages, const weft_stage *stage)
{
    bool is_new = !map_get(stages, stage);
    map_put(stages, stage, stage);
    return is_new;
}

void add_with_heirs(pointer_map *stages, const weft_stage *stage)
{
    pointer_list pending = {0};
    list_append(stage->context, &pending, stage);
    FOR_EACH (const weft_stage, each, pending)
        if (include(stages, each))
            list_extend(stage->context, &pending, &each->heirs);
}

/* If either is in the set, both are. Says whether that added one. */
static bool tie(pointer_map *stages, const weft_stage *stage, const weft_stage *other)
{
    if (!other || !map_get(stages, stage) == !map_get(stages, other))
        return false;
    return include(stages, stage) || include(stages, other);
}

void add_kin(const weft_schedule *schedule, pointer_map *stages)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int i = schedule->history.count - 1; i >= 0; i--) {
            const weft_stage *stage = schedule->history.items[i];
            has_grown |= tie(stages, stage, stage->made_for);
            has_grown |= tie(stages, stage, stage->computed_at ? stage->computed_at->stage : NULL);
            FOR_EACH (const weft_stage, heir, stage->heirs)
                has_grown |= map_get(stages, heir) && include(stages, stage);
        }
    }
}

const char *word_of_step(weft_context *context, const char *line, int index)
{
    for (; index > 0; index--) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return intern_text(context, weft_format(context, "%.*s", (int)strcspn(line, " "), line));
}

weft_stage *stage_of_step(const weft_schedule *schedule, const char *line)
{
    return map_get(schedule->names, word_of_step(schedule->context, line, 1));
}
