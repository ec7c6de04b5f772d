/* The primitives that say where a stage is computed and how it is stored. */
#include "schedules/primitives/primitive.h"

#include <inttypes.h>

static objection object_to_moving(const weft_stage *stage, const weft_loop *loop)
{
    if (is_kept_in_memory(stage))
        return OBJECT(stage, "fuse_post_ops, or leave it at the top level",
                      "%s, so all of it is needed", reason_for_keeping(stage));
    if (is_pinned(stage))
        return OBJECT(stage, "leave it at the top level", "a vendor's kernel takes all of it");
    if (stage->places)
        return OBJECT(stage, "leave it at the top level", "%s has no regions",
                      is_ragged_stage(stage) ? "a ragged stage" : "a stack of turns");
    if (stage->computed_at)
        return OBJECT(stage, "one compute_at for each stage", "it is already computed at '%s'",
                      stage->computed_at->name);
    if (outermost_stage(loop->stage) == stage)
        return OBJECT(stage, "a loop of a stage that reads it", "'%s' runs inside it", loop->name);
    if (stage->is_nontemporal)
        return OBJECT(stage, "only one of the two steps", "it is stored past the cache");
    objection why = NO_OBJECTION;
    FOR_EACH (const weft_stage, reader, stage->readers)
        for (int k = 0; k < stage->result_count && !why.reason; k++)
            why = object_to_rereading(reader, stage->results[k].tensor);
    return why;
}

static const char *place_words(const weft_loop *loop)
{
    return weft_format(loop->stage->context, "%s %s", loop->stage->name, loop->name);
}

static bool place_is_ready(const weft_stage *stage, const weft_loop *loop, const char *primitive)
{
    return stage_is_ready(stage, primitive) &&
           partner_is_ready(stage, loop ? loop->stage : NULL, primitive) &&
           loop_is_ready(loop, primitive);
}

/* Stages at one loop run in the schedule's order. */
static void add_in_order(pointer_list *stages, weft_stage *stage)
{
    list_append(stage->context, stages, stage);
    int i = stages->count - 1;
    for (; i > 0 && ((weft_stage *)stages->items[i - 1])->position > stage->position; i--)
        stages->items[i] = stages->items[i - 1];
    stages->items[i] = stage;
}

weft_status weft_compute_at(weft_stage *stage, weft_loop *loop)
{
    if (!place_is_ready(stage, loop, "compute_at"))
        return stage_status(stage);
    objection why = object_to_moving(stage, loop);
    if (why.reason)
        return refuse(stage, "compute_at", NULL, why);
    stage->computed_at = loop;
    add_in_order(&loop->computed, stage);
    why = object_to_loops(loop->stage);
    if (!why.reason)
        why = object_to_loops(stage);
    if (!why.reason) {
        note_step_on(loop->stage);
        loop->stage->is_arranged = true;
        return record_arrangement(stage, "compute_at", place_words(loop));
    }
    stage->computed_at = NULL;
    list_remove(&loop->computed, stage);
    return refuse(stage, "compute_at", NULL, why);
}

weft_status weft_store_at(weft_stage *stage, weft_loop *loop)
{
    if (!place_is_ready(stage, loop, "store_at"))
        return stage_status(stage);
    if (!stage->computed_at || stage->stored_at)
        return refuse(stage, "store_at", NULL,
                      stage->stored_at
                          ? (objection){"its storage is already placed", "one store_at"}
                          : (objection){"it is computed at the top level", "compute_at first"});
    stage->stored_at = loop;
    objection why = object_to_placement(stage);
    if (why.reason) {
        stage->stored_at = NULL;
        return refuse(stage, "store_at", NULL, why);
    }
    list_append(stage->context, &loop->stored, stage);
    return record_arrangement(stage, "store_at", place_words(loop));
}

static objection object_to_layout(const weft_stage *stage)
{
    if (is_kept_in_memory(stage))
        return OBJECT(stage, "cache_read in its readers, and lay out the copy",
                      "%s, and those are row-major", reason_for_keeping(stage));
    if (is_pinned(stage))
        return OBJECT(stage, "another stage", "a vendor's kernel fixes its layout");
    if (stage->is_texture)
        return OBJECT(stage, "store_in last", "it is in a texture already");
    return NO_OBJECTION;
}

weft_status weft_store_as(weft_stage *stage, int count, const int *order)
{
    if (!stage_is_ready(stage, "store_as"))
        return stage_status(stage);
    int rank = stage->results[0].tensor->rank;
    uint32_t seen = 0;
    const char *arguments = "";
    for (int i = 0; order && count == rank && i < count && order[i] >= 0 && order[i] < rank; i++) {
        seen |= (uint32_t)1 << order[i];
        arguments = weft_format(stage->context, "%s %d", arguments, order[i]);
    }
    objection why = object_to_layout(stage);
    if (count != rank || seen != ((uint32_t)1 << rank) - 1)
        why = OBJECT(stage, "list each axis by its loop's name or its position, the slowest first",
                     "the order must have each of the %d axes once, counting from 0", rank);
    if (why.reason)
        return refuse(stage, "store_as", NULL, why);
    for (int k = 0; k < stage->result_count; k++)
        for (int i = 0; order && i < rank; i++)
            stage->results[k].storage.order[i] = order[i];
    stage->is_laid_out = true;
    return record_step(stage, "store_as", arguments);
}

weft_status weft_store_blocked(weft_stage *stage, int axis, int64_t block)
{
    if (!stage_is_ready(stage, "store_blocked"))
        return stage_status(stage);
    int rank = stage->results[0].tensor->rank;
    objection why = object_to_layout(stage);
    if (axis < 0 || axis >= rank || block < 1 || block > MAX_BLOCK)
        why = OBJECT(stage, "the axis that its readers vectorize, and their vector width",
                     "it needs one of the %d axes, counting from 0, and a block of 1 to %d", rank,
                     MAX_BLOCK);
    else if (stage->results[0].storage.blocks[axis] ||
             stage->results[0].storage.blocked_count == MAX_BLOCKED_AXES)
        why = OBJECT(stage, "one store_blocked for each of at most two axes", "it already has %s",
                     stage->results[0].storage.blocks[axis] ? "blocks along that axis"
                                                            : "two blocked axes");
    if (why.reason)
        return refuse(stage, "store_blocked", NULL, why);
    for (int k = 0; k < stage->result_count; k++) {
        layout *storage = &stage->results[k].storage;
        storage->blocked_axes[storage->blocked_count++] = axis;
        storage->blocks[axis] = block;
    }
    stage->is_laid_out = true;
    stage->is_blocked_by_user |= !stage->schedule->is_following_rules;
    return record_step(stage, "store_blocked",
                       weft_format(stage->context, "%d %" PRId64, axis, block));
}

static objection object_to_memory(weft_stage *stage, weft_memory memory)
{
    if (memory != WEFT_LOCAL_MEMORY && memory != WEFT_TEXTURE)
        return (objection){"there is no such memory", "local or texture"};
    if (!is_device(stage->schedule->target))
        return (objection){"the target has one kind of memory", "an OpenCL target"};
    objection why = object_to_layout(stage);
    if (why.reason || memory == WEFT_TEXTURE)
        return why.reason ? why : object_to_texture(stage);
    if (!stage->computed_at)
        return (objection){"local memory lasts only for one work-group", "compute_at first"};
    bool was_local = stage->is_local;
    stage->is_local = true;
    why = object_on_device(stage);
    stage->is_local = was_local;
    return why;
}

weft_status weft_store_in(weft_stage *stage, weft_memory memory)
{
    if (!stage_is_ready(stage, "store_in"))
        return stage_status(stage);
    objection why = object_to_memory(stage, memory);
    if (why.reason)
        return refuse(stage, "store_in", NULL, why);
    stage->is_local = memory == WEFT_LOCAL_MEMORY;
    stage->is_texture = memory == WEFT_TEXTURE;
    stage->is_laid_out = true;
    return record_step(stage, "store_in", stage->is_local ? "local" : "texture");
}

weft_status weft_store_nontemporal(weft_stage *stage)
{
    if (!stage_is_ready(stage, "store_nontemporal"))
        return stage_status(stage);
    objection why = NO_OBJECTION;
    if (!stage->schedule->target->has_nontemporal_stores)
        why = (objection){"the target has no such stores", "leave the step out"};
    else if (stage->computed_at)
        why = (objection){"it is read at once by the stage that it is computed in",
                          "take this step on that stage"};
    else if (!stage->loop_count || stage->loops[stage->loop_count - 1]->kind != LOOP_VECTOR ||
             stage->loops[stage->loop_count - 1]->reduces)
        why = (objection){"only vectors can bypass the cache", "vectorize an output loop first"};
    if (why.reason)
        return refuse(stage, "store_nontemporal", NULL, why);
    stage->is_nontemporal = true;
    return record_arrangement(stage, "store_nontemporal", "");
}

typedef struct redirection {
    rewriter base;
    const weft_tensor *from;
    weft_tensor *to;
} redirection;

static weft_expr *redirect_read(rewriter *self, weft_expr *expr)
{
    const redirection *reads = (redirection *)self;
    expr = rewrite_operands(self, expr);
    if (expr->kind != EXPR_READ || expr->tensor != reads->from)
        return expr;
    return make_read(reads->to, expr->operands, read_guard(expr));
}

/* A copy is made before each loop in which its source does not change. */
static void hoist_copy(weft_stage *copy, const weft_tensor *original)
{
    const weft_stage *source = producer_of(copy->schedule, original);
    while (copy->scope && copy->scope->turn && !original->overwritten_by &&
           !(source && is_within(source->scope, copy->scope))) {
        weft_stage *first = copy;
        while (first != copy->schedule->stages && is_within(first->prev->scope, copy->scope))
            first = first->prev;
        if (first != copy)
            move_stage(copy, first);
        copy->scope = copy->scope->parent;
    }
}

weft_status weft_cache_read(weft_stage *stage, const char *tensor, weft_stage **cache)
{
    if (cache)
        *cache = NULL;
    if (!stage_is_ready(stage, "cache_read"))
        return stage_status(stage);
    weft_schedule *schedule = stage->schedule;
    objection why = NO_OBJECTION;
    weft_tensor *original = find_named_input(stage, tensor, &why);
    const weft_stage *source = original ? producer_of(schedule, original) : NULL;
    if (original)
        why = object_to_rereading(stage, original);
    if (stage->call)
        why = (objection){"it is a call of a vendor's kernel", "the stage of its input"};
    if (original && original->overwritten_by == stage->results[0].tensor)
        why = (objection){"it changes that tensor as it runs", "another tensor that it reads"};
    if (source && source->computed_at)
        why = OBJECT(stage, "cache_read before compute_at", "'%s' is computed at '%s'",
                     source->name, source->computed_at->name);
    if (why.reason || !original)
        return refuse(stage, "cache_read", NULL, why);
    const char *name = input_name(schedule, original);
    const char *stem = source ? name : original->name;
    weft_stage *copy =
        add_copy(schedule, weft_format(stage->context, "%s.cache", stem), original, stage);
    hoist_copy(copy, original);
    redirection reads = {{.rule = redirect_read}, original, copy->results[0].tensor};
    rewrite_stage(stage, &reads.base);
    update_reads(stage);
    if (cache)
        *cache = copy;
    return record_step(stage, "cache_read", name);
}
