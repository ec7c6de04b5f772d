/* What loops and branches around steps mean for the buffers of those steps. */
#include "schedules/lowering/lowering.h"

/* The steps that a scope runs. */
typedef struct span {
    int first;
    int last;
} span;

static void keep_alive(buffer *storage, const span *steps)
{
    if (storage->first_step >= steps->first && storage->last_step <= steps->last)
        return;
    storage->first_step = (int)lesser(storage->first_step, steps->first);
    storage->last_step = (int)greater(storage->last_step, steps->last);
}

static void find_spans(lowering *self, pointer_map *spans)
{
    FOR_EACH (const step, work, self->code->steps) {
        for (const scope *home = work->scope; home; home = home->parent) {
            if (!map_get(spans, home))
                map_put(spans, home,
                        arena_copy(self->context, &(span){work_index, work_index}, sizeof(span)));
            ((span *)map_get(spans, home))->last = work_index;
        }
    }
}

void connect_scopes(lowering *self)
{
    pointer_map spans = {0};
    find_spans(self, &spans);
    FOR_EACH (const step, work, self->code->steps) {
        pointer_list used = {0};
        for (const scope *home = work->scope; home; home = home->parent) {
            if (home == work->scope) {
                list_extend(self->context, &used, &work->reads);
                list_extend(self->context, &used, &work->writes);
            }
            if (home->condition) {
                map_put(self->code->conditions, home, buffer_of(self, home->condition));
                list_append(self->context, &used, buffer_of(self, home->condition));
            }
            FOR_EACH (buffer, storage, used)
                keep_alive(storage, map_get(&spans, home));
        }
    }
    map_clear(&spans);
}
