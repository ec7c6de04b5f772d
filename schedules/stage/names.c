/* The names of stages and loops. They are words of a schedule file, so they hold no blank, and
 * they depend only on the graph and the steps taken.
 *
 * Converters from TensorFlow make names of 500 characters, which are shortened. The first release
 * only cut them off, and its schedule files hold those long names, so they are still accepted. */
#include "ir/support/text.h"
#include "schedules/primitives/primitive.h"

#include <string.h>

enum {
    MAX_NAME_LENGTH = 200
};

const char *clean_name(weft_context *context, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.";
    char cleaned[MAX_NAME_LENGTH + 1] = "_";
    for (int i = 0; name[i] && i < MAX_NAME_LENGTH; i++)
        cleaned[i] = (char)(strchr(plain, name[i]) ? name[i] : '_');
    return intern_text(context, cleaned);
}

const char *name_as_word(const weft_tensor *tensor)
{
    return clean_name(tensor->context, short_name(tensor->context, tensor->name));
}

static const char *numbered(weft_context *context, const char *stem, int number)
{
    return intern_text(context, weft_format(context, "%s_%d", stem, number));
}

static const char *claim_name(weft_stage *stage, const char *stem)
{
    weft_schedule *schedule = stage->schedule;
    const char *name = stem;
    int *last = map_get(schedule->suffixes, stem);
    if (!last) {
        last = ARENA_NEW(stage->context, int, 1);
        *last = 1;
        map_put(schedule->suffixes, stem, last);
    }
    while (map_get(schedule->names, name))
        name = numbered(stage->context, stem, ++*last);
    map_put(schedule->names, name, stage);
    return name;
}

/* A stage that a primitive adds is named after another, as in "conv.partial". Its long name comes
 * from that one's. */
static const char *spelled_out(const weft_schedule *schedule, const char *name)
{
    weft_context *context = schedule->context;
    size_t length = strnlen(name, MAX_NAME_LENGTH);
    for (const char *dot; (dot = memrchr(name, '.', length));) {
        length = (size_t)(dot - name);
        const char *start = intern_text(context, weft_format(context, "%.*s", (int)length, name));
        const weft_stage *parent = map_get(schedule->names, start);
        if (parent && parent->name == start && parent->long_name != start)
            return weft_format(context, "%s%s", parent->long_name, dot);
    }
    return name;
}

void name_stage(weft_stage *stage, const char *wanted)
{
    const char *stem = clean_name(stage->context, short_name(stage->context, wanted));
    const char *long_stem = clean_name(stage->context, spelled_out(stage->schedule, wanted));
    stage->name = claim_name(stage, stem);
    stage->long_name = long_stem == stem ? stage->name : claim_name(stage, long_stem);
}

static weft_loop *loop_named(const weft_stage *stage, const char *name)
{
    FOR_EACH (weft_loop, loop, stage->history)
        if (strcmp(loop->name, name) == 0)
            return loop;
    return NULL;
}

const char *name_loop(const weft_stage *stage, const char *wanted)
{
    const char *stem = clean_name(stage->context, wanted);
    const char *name = stem;
    for (int number = 2; loop_named(stage, name); number++)
        name = numbered(stage->context, stem, number);
    return name;
}

const char *input_name(const weft_schedule *schedule, const weft_tensor *tensor)
{
    weft_stage *producer = producer_of(schedule, tensor);
    if (!producer)
        return name_as_word(tensor);
    int index = (int)(result_of(producer, tensor) - producer->results);
    return producer->result_count > 1
               ? weft_format(schedule->context, "%s.%d", producer->name, index)
               : producer->name;
}

static const char *long_input_name(const weft_schedule *schedule, const weft_tensor *tensor)
{
    const weft_stage *producer = producer_of(schedule, tensor);
    if (!producer)
        return clean_name(schedule->context, tensor->name);
    const char *suffix = input_name(schedule, tensor) + strlen(producer->name);
    return weft_format(schedule->context, "%s%s", producer->long_name, suffix);
}

weft_tensor *find_named_input(const weft_stage *stage, const char *name, objection *why)
{
    name = name ? name : "";
    const char *cleaned = clean_name(stage->context, name);
    const char *shortened = clean_name(stage->context, short_name(stage->context, name));
    const char *names = "";
    FOR_EACH (weft_tensor, tensor, stage->inputs) {
        const char *known = input_name(stage->schedule, tensor);
        const char *long_name = long_input_name(stage->schedule, tensor);
        if (strcmp(known, shortened) == 0 || strcmp(known, name) == 0 ||
            strcmp(long_name, cleaned) == 0 || strcmp(long_name, name) == 0)
            return tensor;
        names = weft_format(stage->context, "%s %s", names, known);
    }
    *why = OBJECT(stage, *names ? weft_format(stage->context, "one of%s", names) : "another stage",
                  "it reads no tensor called '%s'", name);
    return NULL;
}

static const char *stage_names(const weft_schedule *schedule)
{
    enum {
        MOST_LISTED = 24
    };
    const char *names = "";
    int count = 0;
    for (weft_stage *stage = schedule->stages; stage; stage = stage->next) {
        if (count == MOST_LISTED)
            return weft_format(schedule->context, "%s, ...", names);
        names = weft_format(schedule->context, "%s%s%s", names, count++ ? ", " : "", stage->name);
    }
    return names;
}

weft_stage *weft_find_stage(weft_schedule *schedule, const char *name)
{
    if (!schedule || context_failed(schedule->context))
        return NULL;
    weft_context *context = schedule->context;
    name = name ? name : "";
    weft_stage *stage = map_get(schedule->names, intern_text(context, name));
    if (!stage)
        stage = map_get(schedule->names, clean_name(context, short_name(context, name)));
    if (!stage)
        stage = map_get(schedule->names, clean_name(context, name));
    if (stage && !stage->removed_because)
        return stage;
    weft_fail(context, WEFT_ILLEGAL_SCHEDULE, "there is no stage '%s'%s%s\n  stages: %s", name,
              stage ? " any more: " : "", stage ? stage->removed_because : "",
              stage_names(schedule));
    return NULL;
}

weft_loop *weft_find_loop(weft_stage *stage, const char *name)
{
    if (!stage || context_failed(stage->context))
        return NULL;
    name = name ? name : "";
    weft_loop *loop = loop_named(stage, name);
    if (!loop)
        loop = loop_named(stage, clean_name(stage->context, name));
    if (loop && loop_position(loop) >= 0)
        return loop;
    weft_fail(stage->context, WEFT_ILLEGAL_SCHEDULE, "there is no loop '%s' in '%s'%s\n  loops: %s",
              name, stage->name, loop ? " any more" : "", loop_names(stage, NULL));
    return NULL;
}

int weft_find_axis(weft_stage *stage, const char *name)
{
    if (!stage || context_failed(stage->context))
        return -1;
    name = name ? name : "";
    const weft_loop *loop = loop_named(stage, clean_name(stage->context, name));
    /* The axes of a ragged stage or an update are not those of its tensor. */
    int rank = stage->places ? 0 : stage->rank;
    const char *names = "";
    for (int axis = 0; axis < rank; axis++) {
        if (loop && loop->axes == 1U << axis)
            return axis;
        names = weft_format(stage->context, "%s%s, ", names, axis_loop(stage, axis)->name);
    }
    weft_fail(stage->context, WEFT_ILLEGAL_SCHEDULE,
              "'%s' is not one output axis of '%s'\n  loops: %s\n  try: %s%sa position from 0",
              name, stage->name, loop_names(stage, NULL), names, rank ? "or " : "");
    return -1;
}

weft_stage *weft_first_stage(const weft_schedule *schedule)
{
    return schedule ? schedule->stages : NULL;
}

weft_stage *weft_next_stage(const weft_stage *stage)
{
    return stage && !stage->removed_because ? stage->next : NULL;
}

weft_loop *weft_loop_at(const weft_stage *stage, int position)
{
    return position >= 0 && position < weft_loop_count(stage) ? stage->loops[position] : NULL;
}

int weft_loop_count(const weft_stage *stage)
{
    return stage ? stage->loop_count : 0;
}

const char *weft_stage_name(const weft_stage *stage)
{
    return stage ? stage->name : NULL;
}

const char *weft_loop_name(const weft_loop *loop)
{
    return loop ? loop->name : NULL;
}

weft_expr *weft_loop_extent(const weft_loop *loop)
{
    return loop ? loop->extent : NULL;
}

bool weft_loop_reduces(const weft_loop *loop)
{
    return loop && loop->reduces;
}
