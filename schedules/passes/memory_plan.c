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

typedef struct slot {
    weft_expr *offset;
    weft_expr *bytes;
    int last_step;
} slot;

static weft_expr *rounded_up(weft_expr *bytes, int alignment)
{
    weft_expr *blocks =
        fold_int(EXPR_FLOOR_DIV, fold_int(EXPR_ADD, bytes, alignment - 1), alignment);
    return fold_int(EXPR_MUL, blocks, alignment);
}

/* The smallest of the latest slots that is free, and large enough at every size. */
static slot *free_slot(const pointer_list *slots, const buffer *storage)
{
    weft_expr *bytes = buffer_bytes(storage);
    slot *best = NULL;
    for (int i = (int)greater(0, slots->count - MOST_REMEMBERED); i < slots->count; i++) {
        slot *each = slots->items[i];
        if (each->last_step >= storage->first_step)
            continue;
        if (each->bytes == bytes)
            return each;
        if (is_at_most(bytes, each->bytes) && (!best || is_at_most(each->bytes, best->bytes)))
            best = each;
    }
    return best;
}

static weft_expr *fill_slots(const claim *wanted, int count, weft_expr *end, int alignment)
{
    pointer_list slots = {0};
    for (int i = 0; i < count; i++) {
        buffer *storage = wanted[i].owner;
        slot *home = free_slot(&slots, storage);
        if (!home) {
            home = ARENA_NEW(end->context, slot, 1);
            *home = (slot){.offset = end, .bytes = buffer_bytes(storage)};
            list_append(end->context, &slots, home);
            end = fold(EXPR_ADD, end, rounded_up(home->bytes, alignment));
        }
        home->last_step = wanted[i].last_step;
        storage->offset = home->offset;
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
