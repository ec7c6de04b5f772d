/* Dividing a schedule wherever a tensor can be handed over as a plain array. Stages that cannot be
 * parted are tied together, in a union-find forest. */
#include "compiler/tune/parts.h"

static const void *find_root(pointer_map *parents, const void *member)
{
    for (const void *parent; (parent = map_get(parents, member));) {
        const void *grandparent = map_get(parents, parent);
        if (grandparent)
            map_put(parents, member, grandparent);
        member = parent;
    }
    return member;
}

/* `other` is a stage, a scope or NULL. */
static void tie(pointer_map *parents, const weft_stage *stage, const void *other)
{
    const void *root = find_root(parents, stage);
    const void *other_root = other ? find_root(parents, other) : root;
    if (root != other_root)
        map_put(parents, root, other_root);
}

static bool can_be_handed_over(const weft_stage *stage)
{
    for (int k = 0; k < stage->result_count; k++)
        if (stage->results[k].is_held)
            return false;
    return !stage->computed_at && !stage->is_texture && !is_pinned(stage) &&
           !constant_copied(stage);
}

static void tie_stage(pointer_map *parents, const weft_stage *stage)
{
    const weft_schedule *schedule = stage->schedule;
    if (stage->computed_at)
        tie(parents, stage, stage->computed_at->stage);
    if (!can_be_handed_over(stage))
        FOR_EACH (const weft_stage, reader, stage->readers)
            tie(parents, stage, reader);
    for (int k = 0; k < stage->result_count; k++)
        tie(parents, stage, producer_of(schedule, memory_owner(stage->results[k].tensor)));
    for (const scope *home = stage->scope; home; home = home->parent) {
        tie(parents, stage, home);
        tie(parents, stage, home->condition ? producer_of(schedule, home->condition) : NULL);
    }
}

static uint64_t hash_loop(uint64_t hash, const weft_loop *loop)
{
    if (!loop)
        return hash_number(hash, 0);
    hash = hash_text(hash_text(hash, loop->stage->name), loop->name);
    hash = hash_number(hash, loop->extent->fingerprint);
    hash = hash_number(hash_number(hash, loop->kind), loop->has_subtotals);
    FOR_EACH (const prefetch, wanted, loop->prefetches)
        hash = hash_number(hash_text(hash, wanted->tensor->name), (uint64_t)wanted->distance);
    return hash;
}

/* Whether a tensor went past the cache matters to its reader's time, so that counts too. */
static uint64_t hash_access(uint64_t hash, const weft_schedule *schedule, weft_expr *read)
{
    const weft_stage *source = producer_of(schedule, read->tensor);
    hash = hash_number(hash, source && source->is_nontemporal);
    hash = hash_text(hash, input_name(schedule, read->tensor));
    return hash_number(hash, read_offset(schedule, read)->fingerprint);
}

static uint64_t hash_stage(uint64_t hash, const weft_stage *stage)
{
    hash = hash_number(hash, (uint64_t)stage->even_prefetch.distance);
    pointer_list exprs = stage_exprs(stage);
    FOR_EACH (const weft_expr, expr, exprs)
        hash = hash_number(hash, expr->fingerprint);
    pointer_list reads = reads_in(&exprs);
    FOR_EACH (weft_expr, read, reads)
        hash = hash_access(hash, stage->schedule, read);
    weft_expr *const *place = stage->places ? stage->places : stage->axes;
    for (int k = 0; k < stage->result_count; k++)
        hash = hash_access(hash, stage->schedule, make_read(stage->results[k].tensor, place, NULL));
    for (int i = 0; i < stage->loop_count; i++)
        hash = hash_loop(hash, stage->loops[i]);
    hash = hash_loop(hash_loop(hash, stage->computed_at), stage->stored_at);
    return hash_number(hash, stage->is_local | stage->is_texture << 1);
}

divided_schedule divide_schedule(const weft_schedule *schedule)
{
    weft_context *context = schedule->context;
    divided_schedule self = {schedule, .part_of = context_new_map(context),
                             .by_fingerprint = context_new_map(context)};
    pointer_map parents = {0};
    pointer_map of_root = {0};
    for (const weft_stage *stage = schedule->stages; stage; stage = stage->next)
        tie_stage(&parents, stage);
    for (const weft_stage *stage = schedule->stages; stage; stage = stage->next) {
        const void *root = find_root(&parents, stage);
        part *home = map_get(&of_root, root);
        if (!home) {
            home = ARENA_NEW(context, part, 1);
            map_put(&of_root, root, home);
            list_append(context, &self.parts, home);
        }
        home->name = stage->name;
        home->fingerprint += hash_stage(0, stage);
        list_append(context, &home->stages, stage);
        map_put(self.part_of, stage, home);
    }
    map_clear(&parents);
    map_clear(&of_root);
    FOR_EACH (const part, each, self.parts)
        map_put(self.by_fingerprint, as_key(each->fingerprint), each);
    self.fingerprint = fingerprint_of_parts(&self.parts);
    return self;
}

pointer_list differing_parts(const divided_schedule *subject, const divided_schedule *other)
{
    pointer_list found = {0};
    FOR_EACH (const part, each, subject->parts)
        if (!map_get(other->by_fingerprint, as_key(each->fingerprint)))
            list_append(subject->schedule->context, &found, each);
    return found;
}

uint64_t fingerprint_of_parts(const pointer_list *parts)
{
    uint64_t sum = 0;
    FOR_EACH (const part, each, *parts)
        sum += each->fingerprint;
    return sum;
}
