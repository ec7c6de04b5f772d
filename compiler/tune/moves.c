/* A move edits the lines of a trace, which are then replayed. It need not know what is legal: the
 * primitives refuse what is not, and later steps that no longer fit are left out. */
#include "compiler/tune/moves.h"
#include "ir/support/text.h"

#include "schedules/primitives/primitive.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct edit {
    weft_context *context;
    const weft_stage *stage; /* as the unedited trace leaves it */
    pointer_list lines;
    dice *chance;
} edit;

static const weft_loop *random_loop(const edit *self, const weft_stage *stage)
{
    return stage->loops[roll(self->chance, stage->loop_count)];
}

/* The position of a random step of that primitive on the stage, or -1. */
static int find_step(const edit *self, const char *primitive)
{
    const char *start = weft_format(self->context, "%s %s", primitive, self->stage->name);
    size_t length = strlen(start);
    int found = -1, seen = 0;
    FOR_EACH (const char, line, self->lines)
        if (strncmp(line, start, length) == 0 && (line[length] == ' ' || !line[length]) &&
            roll(self->chance, ++seen) == 0)
            found = line_index;
    return found;
}

static bool drop_step(edit *self, const char *primitive)
{
    int position = find_step(self, primitive);
    if (position >= 0)
        list_remove(&self->lines, self->lines.items[position]);
    return position >= 0;
}

static bool add_step(edit *self, const char *primitive, const char *arguments)
{
    list_append(self->context, &self->lines,
                weft_format(self->context, "%s %s %s", primitive, self->stage->name, arguments));
    return true;
}

static bool change_number(edit *self)
{
    static const char *const primitives[] = {"split", "split",    "split",
                                             "tile",  "prefetch", "prefetch_evenly"};
    int position = find_step(self, primitives[roll(self->chance, COUNT_OF(primitives))]);
    if (position < 0)
        return false;
    const char *line = self->lines.items[position];
    const char *last_word = strrchr(line, ' ') + 1;
    int64_t old = strtoll(last_word, NULL, 10) % WEFT_MAX_ELEMENTS;
    int64_t choices[] = {old * 2, old / 2, old * 2, old / 2, old * 4, old / 4, old + 1, old - 1};
    int64_t number = choices[roll(self->chance, COUNT_OF(choices))];
    self->lines.items[position] =
        (void *)weft_format(self->context, "%.*s%" PRId64, (int)(last_word - line), line, number);
    return number > 0;
}

static bool drop_optional_step(edit *self)
{
    static const char *const primitives[] = {"unroll",          "parallel",          "prefetch",
                                             "prefetch_evenly", "store_nontemporal", "reorder",
                                             "store_at",        "compute_at"};
    return drop_step(self, primitives[roll(self->chance, COUNT_OF(primitives))]);
}

static bool swap_loops(edit *self)
{
    const weft_loop *first = random_loop(self, self->stage);
    const weft_loop *second = random_loop(self, self->stage);
    return loop_position(first) > loop_position(second) &&
           add_step(self, "reorder",
                    weft_format(self->context, "%s %s", first->name, second->name));
}

static bool unroll_loop(edit *self)
{
    const weft_loop *loop = random_loop(self, self->stage);
    int64_t extent = 0;
    return weft_as_integer(loop->extent, &extent) && extent > 1 && extent <= 16 &&
           add_step(self, "unroll", loop->name);
}

/* Splits a few iterations off a loop, and unrolls them around the vector loop: more accumulators
 * if they land inside a reduction, and otherwise less overhead. */
static bool unroll_and_jam(edit *self)
{
    const weft_stage *stage = self->stage;
    const weft_loop *loop = random_loop(self, stage);
    const char *inner = weft_format(self->context, "%s.inner", loop->name);
    const char *order = "";
    for (int i = loop_position(loop) + 1; i < stage->loop_count; i++)
        if (stage->loops[i]->kind != LOOP_VECTOR && stage->loops[i]->kind != LOOP_DOT)
            order = weft_format(self->context, "%s%s ", order, stage->loops[i]->name);
    add_step(self, "split",
             weft_format(self->context, "%s %d", loop->name, 2 + roll(self->chance, 3)));
    if (*order)
        add_step(self, "reorder", weft_format(self->context, "%s%s", order, inner));
    return add_step(self, "unroll", inner);
}

static bool move_threads(edit *self)
{
    const weft_stage *stage = self->stage;
    if (!stage->schedule->target->has_threads || stage->computed_at)
        return false;
    drop_step(self, "parallel");
    const char *name = stage->loops[roll(self->chance, stage->loop_count > 1 ? 2 : 1)]->name;
    if (stage->loop_count > 2 && roll(self->chance, 2)) {
        const char *outer = stage->loops[0]->name, *inner = stage->loops[1]->name;
        add_step(self, "fuse", weft_format(self->context, "%s %s", outer, inner));
        name = weft_format(self->context, "%s.%s", outer, inner);
    }
    return add_step(self, "parallel", name);
}

static bool move_stage_in_host(edit *self)
{
    const weft_loop *place = self->stage->computed_at;
    if (!place)
        return false;
    drop_step(self, "compute_at");
    return add_step(self, "compute_at",
                    weft_format(self->context, "%s %s", place->stage->name,
                                random_loop(self, place->stage)->name));
}

static bool add_prefetch(edit *self)
{
    const weft_stage *stage = self->stage;
    if (stage->inputs.count == 0)
        return false;
    const weft_tensor *tensor = stage->inputs.items[roll(self->chance, stage->inputs.count)];
    const char *loop = random_loop(self, stage)->name;
    return add_step(self, "prefetch",
                    weft_format(self->context, "%s %s %d", loop,
                                input_name(stage->schedule, tensor), 1 << roll(self->chance, 6)));
}

static bool stream_stores(edit *self)
{
    return self->stage->schedule->target->has_nontemporal_stores && !self->stage->is_nontemporal &&
           add_step(self, "store_nontemporal", "");
}

/* A move's share of the draws is how often it is listed. */
static bool (*const moves[])(edit *self) = {
    change_number,      change_number, change_number, change_number,      drop_optional_step,
    drop_optional_step, swap_loops,    unroll_loop,   unroll_and_jam,     unroll_and_jam,
    move_threads,       add_prefetch,  stream_stores, move_stage_in_host,
};

/* A refused step that `original` has too is left out. A refused new one gives NULL. */
static weft_schedule *replay_lines(const weft_schedule *original, const pointer_list *lines)
{
    weft_schedule *schedule = weft_schedule_create(original->graph, original->target);
    FOR_EACH (const char, line, *lines)
        if (schedule && !try_trace_step(schedule, line) && list_find(&original->trace, line) < 0)
            return NULL;
    return context_failed(original->context) ? NULL : schedule;
}

const weft_schedule *random_neighbour(const weft_schedule *schedule, const part *subject,
                                      dice *chance)
{
    edit self = {.context = schedule->context, .chance = chance};
    self.stage = subject->stages.items[roll(chance, subject->stages.count)];
    if (!self.stage->loop_count || constant_copied(self.stage))
        return NULL;
    list_extend(self.context, &self.lines, &schedule->trace);
    return moves[roll(chance, COUNT_OF(moves))](&self) ? replay_lines(schedule, &self.lines) : NULL;
}
