/* What a device needs of a kernel: its loops of groups and items nest in order, and it stays within
 * the target's limits. */
#include "schedules/primitives/primitive.h"

#include <inttypes.h>

static const device_limits *limits_of(const weft_stage *stage)
{
    return &stage->schedule->target->device;
}

static objection object_to_groups(const weft_loop *loop, int position)
{
    const weft_stage *stage = loop->stage;
    if (stage->computed_at)
        return OBJECT(stage, "bind it to items",
                      "a stage that is computed inside another has no loop of groups");
    if (!has_uniform_extent(loop))
        return OBJECT(stage, "bind a loop further out", "the extent of '%s' varies", loop->name);
    for (int i = 0; i < position; i++) {
        const weft_loop *outer = stage->loops[i];
        if (outer->kind == LOOP_GROUPS)
            return OBJECT(stage, "fuse the two loops, then bind the result",
                          "'%s' and '%s' would both be loops of groups", outer->name, loop->name);
        if (outer->reduces || outer->kind == LOOP_ITEMS || has_inner_stages(outer))
            return OBJECT(stage, "reorder the loop of groups to come first",
                          "the groups of '%s' would lie inside '%s', which reduces, is bound to "
                          "items, or has a stage placed at it",
                          loop->name, outer->name);
    }
    return NO_OBJECTION;
}

/* The loop of items that each run of the stage lies inside, or NULL. */
static const weft_loop *items_around(const weft_stage *stage)
{
    for (const weft_loop *at = stage->computed_at; at; at = at->stage->computed_at) {
        int first = first_of_kind(at->stage, LOOP_ITEMS);
        if (first <= loop_position(at))
            return at->stage->loops[first];
    }
    return NULL;
}

/* The items of a scan meet at barriers in each step, and those stand outside every loop of items.
 */
static objection object_to_shared_scan(const weft_loop *loop, int position)
{
    const weft_stage *stage = loop->stage;
    for (int i = 0; i < stage->loop_count; i++) {
        const weft_loop *other = stage->loops[i];
        if (i != position && other->kind == LOOP_ITEMS)
            return OBJECT(
                stage, "bind the other loop to groups",
                "the scan over '%s' takes all of a group's items, and leaves none for '%s'",
                loop->name, other->name);
        if (i > position && !(other->reduces && other->kind == LOOP_VECTOR))
            return OBJECT(stage, "bind the scan's innermost loop, or vectorize that one first",
                          "'%s' lies inside the items of the scan, and is not its vector loop",
                          other->name);
    }
    return NO_OBJECTION;
}

static objection object_to_items(const weft_loop *loop, int position)
{
    const weft_stage *stage = loop->stage;
    objection why = loop->reduces && stage->reducing.is_scan ? object_to_shared_scan(loop, position)
                                                             : NO_OBJECTION;
    if (why.reason)
        return why;
    if (loop->reduces && shared_reduction(stage) != position)
        return OBJECT(stage, "fuse the reduction's loops, then split and bind the result",
                      "two reduction loops would be bound to items");
    if (items_around(stage))
        return OBJECT(stage, "compute it outside that loop",
                      "'%s' runs inside '%s', which is bound to items already", stage->name,
                      items_around(stage)->name);
    for (int i = first_of_kind(stage, LOOP_ITEMS); i < position; i++)
        if (has_inner_stages(stage->loops[i]))
            return OBJECT(stage, "place that stage outside all loops of items, or inside them all",
                          "a stage is placed at '%s', between two loops of items",
                          stage->loops[i]->name);
    return NO_OBJECTION;
}

/* The loops of an inner stage run through a region, which only lowering knows. So this counts just
 * those whose extent is the factor of a split, and lowering counts again. */
static int64_t least_items(const weft_stage *stage)
{
    int64_t items = 1;
    for (int i = 0; i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        bool is_known = !stage->computed_at || loop->reduces;
        FOR_EACH (const relation, parts, stage->relations)
            is_known |= parts->is_split && parts->inner == loop;
        if (loop->kind == LOOP_ITEMS && is_known)
            items = saturating_mul(items, greater(loop->extent->high, 1));
    }
    return items;
}

int64_t spare_items(const weft_stage *stage)
{
    return greater(limits_of(stage)->group_items / least_items(stage), 1);
}

static objection object_to_texels(const weft_stage *stage)
{
    const weft_loop *last = stage->loop_count ? stage->loops[stage->loop_count - 1] : NULL;
    for (int k = 0; k < stage->result_count; k++)
        if (stage->places || !last || last->reduces || last->kind != LOOP_VECTOR ||
            !moves_whole_texels(last, make_read(stage->results[k].tensor, stage->axes,
                                                make_bool(stage->context, true))))
            return OBJECT(stage,
                          "vectorize its fastest axis by 4, after store_blocked by 4 if that does "
                          "not divide it",
                          "a texture is written in whole texels of %d elements", TEXEL);
    return NO_OBJECTION;
}

objection object_to_texture(const weft_stage *stage)
{
    int64_t side = limits_of(stage)->texture_side;
    if (!side)
        return OBJECT(stage, "leave it in a buffer", "the target has no textures");
    if (stage->computed_at)
        return OBJECT(stage, "local memory", "it is computed inside another stage");
    for (int k = 0; k < stage->result_count; k++) {
        const weft_tensor *tensor = stage->results[k].tensor;
        weft_expr *count =
            layout_count(&stage->results[k].storage, tensor->rank, tensor->shape, stage->context);
        if (weft_type_size(tensor->type) > 4 || tensor->type == WEFT_BOOL)
            return OBJECT(stage, "leave it in a buffer", "a texture cannot hold %s",
                          weft_type_name(tensor->type));
        if (!is_constant(count) || count->integer < 1 || count->integer > side * side * TEXEL)
            return OBJECT(stage, "leave it in a buffer",
                          "it has %s elements, and a texture has a fixed size of 1 to %" PRId64
                          " by %" PRId64 " texels",
                          weft_expr_text(count), side, side);
    }
    return constant_copied(stage) ? NO_OBJECTION : object_to_texels(stage);
}

static objection object_to_stage(const weft_stage *stage)
{
    objection why = NO_OBJECTION;
    for (int i = 0; i < stage->loop_count && !why.reason; i++) {
        const weft_loop *loop = stage->loops[i];
        if (loop->kind == LOOP_GROUPS)
            why = object_to_groups(loop, i);
        if (loop->kind == LOOP_ITEMS)
            why = object_to_items(loop, i);
        FOR_EACH (const weft_stage, inner, loop->computed)
            why = why.reason ? why : object_to_stage(inner);
    }
    if (why.reason)
        return why;
    if (least_items(stage) > limits_of(stage)->group_items)
        return OBJECT(stage, "split the loop, then bind the inner part",
                      "a work-group of the target has at most %d items",
                      limits_of(stage)->group_items);
    if (stage->is_local && items_around(stage))
        return OBJECT(stage, "compute it outside the loops of items",
                      "each item of '%s' would have its own '%s', which is in local memory",
                      items_around(stage)->name, stage->name);
    if (stage->is_texture && stage->computed_at)
        return OBJECT(stage, "leave it at the top level", "'%s' is in a texture", stage->name);
    return stage->is_texture ? object_to_texels(stage) : NO_OBJECTION;
}

objection object_on_device(const weft_stage *stage)
{
    const weft_stage *outer = outermost_stage((weft_stage *)stage);
    objection why = object_to_stage(outer);
    if (!why.reason && tree_bytes(outer) > limits_of(stage)->local_bytes)
        return OBJECT(stage, "fewer items, or a smaller tile for each",
                      "merging the items' states would take more than the target's %" PRId64
                      " bytes of local memory",
                      limits_of(stage)->local_bytes);
    return why;
}
