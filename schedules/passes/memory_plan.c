/* The memory plan. Buffers of constant size come first, packed to the byte: the largest takes the
 * lowest gap that is free for its whole life, then the next. Those whose size is known only at run
 * time follow, in slots that each holds one at a time. */
#include "schedules/passes/passes.h"

#include <stdlib.h>
#include <string.h>

/* Packing compares each buffer with every other, so a long graph is packed a batch at a time, and
 * only so many earlier buffers or slots are looked at. Real networks fit one batch. */
enum {
    BATCH = 512,
    MOST_REMEMBERED = 512,
};

enum {
    /* Buffers are matched to slots as if each run-time size were this. Any size is safe. */
    USUAL_SIZE = 128,
    /* The entry computes the maximum of a slot's sizes, so they have to be few. */
    MOST_SLOT_SIZES = 32,
};

/* Bytes that are taken for some steps. */
typedef struct claim {
    int64_t begin;
    int64_t end;
    int first_step;
    int last_step;
    int position; /* in the module's list, which breaks ties the same way everywhere */
    buffer *owner;
} claim;

typedef struct packing {
    int count;
    claim claims[BATCH + MOST_REMEMBERED]; /* in order of `begin` */
    int64_t end;
} packing;

static int by_first_step(const void *left, const void *right)
{
    const claim *a = left, *b = right;
    return a->first_step != b->first_step ? a->first_step - b->first_step
                                          : a->position - b->position;
}

static int by_falling_size(const void *left, const void *right)
{
    const claim *a = left, *b = right;
    return a->end != b->end ? (a->end < b->end ? 1 : -1) : by_first_step(left, right);
}

/* `wanted` starts at 0, and so ends at its size. */
static void place(packing *plan, claim wanted)
{
    int64_t size = wanted.end;
    for (int i = 0; i < plan->count && plan->claims[i].begin < wanted.end; i++) {
        const claim *other = &plan->claims[i];
        if (other->first_step <= wanted.last_step && wanted.first_step <= other->last_step) {
            wanted.begin = greater(wanted.begin, other->end);
            wanted.end = saturating_add(wanted.begin, size);
        }
    }
    int at = plan->count++;
    for (; at > 0 && plan->claims[at - 1].begin > wanted.begin; at--)
        plan->claims[at] = plan->claims[at - 1];
    plan->claims[at] = wanted;
    plan->end = greater(plan->end, wanted.end);
    wanted.owner->offset = make_index(wanted.owner->count->context, wanted.begin);
}

/* Drops the claims that end before `step_index`. If too many stay, neighbours become one. */
static void forget_before(packing *plan, int step_index)
{
    int alive = 0;
    for (int i = 0; i < plan->count; i++)
        if (plan->claims[i].last_step >= step_index)
            plan->claims[alive++] = plan->claims[i];
    plan->count = alive;
    if (alive <= MOST_REMEMBERED)
        return;
    plan->count = 0;
    for (int i = 0; i < alive; i += 2) {
        claim both = plan->claims[i];
        const claim *next = &plan->claims[i + 1 < alive ? i + 1 : i];
        both.end = greater(both.end, next->end);
        both.last_step = (int)greater(both.last_step, next->last_step);
        plan->claims[plan->count++] = both;
    }
}

static int64_t pack(weft_context *context, claim *wanted, int count)
{
    packing *plan = ARENA_NEW(context, packing, count > 0);
    for (int start = 0; start < count; start += BATCH) {
        int batch = (int)lesser(BATCH, count - start);
        forget_before(plan, wanted[start].first_step);
        qsort(wanted + start, (size_t)batch, sizeof *wanted, by_falling_size);
        for (int i = 0; i < batch; i++)
            place(plan, wanted[start + i]);
    }
    return count ? plan->end : 0;
}

/* It is as large as the largest buffer that it ever holds, whichever that is at run time. */
typedef struct slot {
    pointer_list sizes; /* in bytes; none is sure to be at most another */
    int64_t likely_bytes;
    int last_step;
    pointer_list buffers;
} slot;

static weft_expr *rounded_up(weft_expr *bytes, int alignment)
{
    weft_expr *blocks =
        fold_int(EXPR_FLOOR_DIV, fold_int(EXPR_ADD, bytes, alignment - 1), alignment);
    return fold_int(EXPR_MUL, blocks, alignment);
}

/* Whether a buffer that is likely to have that many bytes fits `first` better than `second`. It
 * wants the smallest slot that is large enough, or else the one that has to grow least. */
static bool fits_better(const slot *first, const slot *second, int64_t bytes)
{
    if (second->likely_bytes >= bytes)
        return first->likely_bytes >= bytes && first->likely_bytes < second->likely_bytes;
    return first->likely_bytes > second->likely_bytes;
}

static slot *choose_slot(pointer_list *slots, const claim *wanted, int64_t likely_bytes)
{
    slot *best = NULL;
    for (int i = (int)greater(0, slots->count - MOST_REMEMBERED); i < slots->count; i++) {
        slot *each = slots->items[i];
        if (each->last_step < wanted->first_step && each->sizes.count < MOST_SLOT_SIZES &&
            (!best || fits_better(each, best, likely_bytes)))
            best = each;
    }
    if (!best) {
        best = ARENA_NEW(wanted->owner->count->context, slot, 1);
        list_append(wanted->owner->count->context, slots, best);
    }
    return best;
}

static void include_size(pointer_list *sizes, weft_expr *bytes)
{
    for (int i = sizes->count - 1; i >= 0; i--) {
        if (is_at_most(bytes, sizes->items[i]))
            return;
        if (is_at_most(sizes->items[i], bytes))
            list_remove(sizes, sizes->items[i]);
    }
    list_append(bytes->context, sizes, bytes);
}

static weft_expr *fill_slots(const claim *wanted, int count, weft_expr *end, int alignment)
{
    pointer_list slots = {0};
    for (int i = 0; i < count; i++) {
        weft_expr *bytes = buffer_bytes(wanted[i].owner);
        int64_t likely_bytes = likely_value(bytes, USUAL_SIZE);
        slot *home = choose_slot(&slots, &wanted[i], likely_bytes);
        include_size(&home->sizes, bytes);
        home->likely_bytes = greater(home->likely_bytes, likely_bytes);
        home->last_step = wanted[i].last_step;
        list_append(end->context, &home->buffers, wanted[i].owner);
    }
    FOR_EACH (const slot, each, slots) {
        weft_expr *most = NULL;
        FOR_EACH (weft_expr, bytes, each->sizes)
            most = most ? fold(EXPR_MAX, most, bytes) : bytes;
        FOR_EACH (buffer, storage, each->buffers)
            storage->offset = end;
        end = fold(EXPR_ADD, end, rounded_up(most, alignment));
    }
    return end;
}

/* The buffers of constant size, or the others, in the order in which they come alive. One that
 * replaces another, which comes before it in the list, only prolongs that one's claim. */
static claim *claims_of(const module *code, bool are_constant, int alignment, int *count)
{
    claim *claims = ARENA_NEW(code->graph->context, claim, code->workspace.count + 1);
    pointer_map claimed = {0};
    *count = 0;
    for (int i = 0; i < code->workspace.count; i++) {
        buffer *storage = code->workspace.items[i];
        weft_expr *bytes = buffer_bytes(storage);
        if (is_constant(bytes) != are_constant)
            continue;
        if (storage->replaces) {
            claim *shared = map_get(&claimed, storage->replaces);
            shared->last_step = storage->last_step;
            map_put(&claimed, storage, shared);
            continue;
        }
        map_put(&claimed, storage, &claims[*count]);
        int64_t size = are_constant ? rounded_up(bytes, alignment)->integer : 0;
        claims[(*count)++] = (claim){0, size, storage->first_step, storage->last_step, i, storage};
    }
    map_clear(&claimed);
    qsort(claims, (size_t)*count, sizeof *claims, by_first_step);
    return claims;
}

void plan_memory(module *code, const weft_target *target)
{
    int alignment = target->buffer_alignment;
    weft_context *context = code->graph->context;
    int count = 0;
    claim *wanted = claims_of(code, true, alignment, &count);
    weft_expr *end = make_index(context, pack(context, wanted, count));
    wanted = claims_of(code, false, alignment, &count);
    code->workspace_bytes = fill_slots(wanted, count, end, alignment);
    FOR_EACH (buffer, storage, code->workspace)
        if (storage->replaces)
            storage->offset = storage->replaces->offset;
}
