/* How a stage's loops derive from its axes. */
#include "schedules/stage/schedule.h"

weft_loop *add_loop(weft_stage *stage, const char *name, weft_expr *extent, bool reduces,
                    uint32_t axes)
{
    weft_loop *loop = ARENA_NEW(stage->context, weft_loop, 1);
    *loop = (weft_loop){stage, name_loop(stage, name), stage->history.count, extent, reduces,
                        axes,  .kind = LOOP_SERIAL};
    list_append(stage->context, &stage->history, loop);
    return loop;
}

bool has_uniform_extent(const weft_loop *loop)
{
    return !(loop->extent->contents & ~HAS_SIZE);
}

int loop_position(const weft_loop *loop)
{
    for (int i = 0; i < loop->stage->loop_count; i++)
        if (loop->stage->loops[i] == loop)
            return i;
    return -1;
}

int first_reducing(const weft_stage *stage)
{
    int position = 0;
    while (position < stage->loop_count && !stage->loops[position]->reduces)
        position++;
    return position;
}

int first_of_kind(const weft_stage *stage, loop_kind kind)
{
    int position = 0;
    while (position < stage->loop_count && stage->loops[position]->kind != kind)
        position++;
    return position;
}

int shared_reduction(const weft_stage *stage)
{
    for (int i = 0; i < stage->loop_count; i++)
        if (stage->loops[i]->reduces && stage->loops[i]->kind == LOOP_ITEMS)
            return i;
    return -1;
}

/* All work-items have to reach the barriers of a shared reduction, so those stand outside every
 * loop of items. */
int first_tiled(const weft_stage *stage)
{
    int first = first_reducing(stage);
    return shared_reduction(stage) < 0 ? first
                                       : (int)lesser(first, first_of_kind(stage, LOOP_ITEMS));
}

int count_subtotals(const weft_stage *stage)
{
    int count = 0;
    for (int i = 0; i < stage->loop_count; i++)
        count += stage->loops[i]->has_subtotals;
    return count;
}

uint32_t axes_used(const weft_stage *stage, weft_expr *expr)
{
    uint32_t used = 0;
    for (int i = 0; expr->contents & HAS_AXIS && i < stage->axis_count; i++)
        used |= (uint32_t)depends_on(expr, stage->axes[i]) << i;
    return used;
}

uint32_t axes_needed(const weft_stage *stage, weft_expr *expr)
{
    uint32_t needed = axes_used(stage, expr);
    for (int i = stage->axis_count - 1; i >= 0; i--)
        if (needed >> i & 1)
            needed |=
                axes_used(stage, stage->begins[i]) | axes_used(stage, axis_loop(stage, i)->extent);
    return needed;
}

weft_loop *axis_loop(const weft_stage *stage, int axis)
{
    return stage->history.items[axis];
}

bool is_marked(const weft_loop *loop)
{
    return loop->kind != LOOP_SERIAL || loop->computed.count || loop->stored.count ||
           loop->prefetches.count || loop->has_subtotals;
}

weft_expr *ceil_quotient(weft_expr *dividend, int64_t divisor)
{
    return fold_int(EXPR_FLOOR_DIV, make_binary_int(EXPR_ADD, dividend, divisor - 1), divisor);
}

void spread_extents(const weft_stage *stage, loop_table *extents)
{
    weft_expr **of = extents->of;
    FOR_EACH (const relation, parts, stage->relations) {
        int whole = parts->whole->index, outer = parts->outer->index, inner = parts->inner->index;
        if (parts->is_split) {
            of[inner] = parts->inner->extent;
            of[outer] = ceil_quotient(of[whole], of[inner]->integer);
        } else {
            of[whole] = fold(EXPR_MUL, of[outer], of[inner]);
        }
    }
}

bool is_outer_part(const weft_loop *loop)
{
    FOR_EACH (const relation, parts, loop->stage->relations)
        if (parts->is_split && parts->outer == loop)
            return true;
    return false;
}

void gather_values(const weft_stage *stage, const loop_table *extents, loop_table *values,
                   pointer_list *overruns)
{
    weft_expr **of = values->of;
    for (int i = stage->relations.count - 1; i >= 0; i--) {
        const relation *parts = stage->relations.items[i];
        int whole = parts->whole->index, outer = parts->outer->index, inner = parts->inner->index;
        weft_expr *span = extents->of[inner];
        if (parts->is_split && of[outer] && of[inner]) {
            of[whole] = fold(EXPR_ADD, make_binary(EXPR_MUL, of[outer], span), of[inner]);
            /* The guard of the loop that an outer part came from implies the part's own. But the
             * blocks of subtotals are long, and only their own guard can end the last one early. */
            if (!is_outer_part(parts->whole) || (parts->whole->reduces && count_subtotals(stage)))
                list_append(stage->context, overruns, parts->whole);
        } else if (!parts->is_split && of[whole]) {
            of[outer] = fold(EXPR_FLOOR_DIV, of[whole], span);
            of[inner] = fold(EXPR_FLOOR_MOD, of[whole], span);
        }
    }
}

int64_t tile_bytes(const weft_stage *stage)
{
    /* The rounds of a scan in lanes go back and forth between two more copies. */
    int vector = first_of_kind(stage, LOOP_VECTOR);
    bool scans_lanes =
        stage->reducing.is_scan && vector < stage->loop_count && stage->loops[vector]->reduces;
    int64_t bytes = state_bytes(stage) * (1 + count_subtotals(stage) + 2 * scans_lanes);
    for (int i = first_tiled(stage); i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        if ((!loop->reduces && loop->kind != LOOP_ITEMS) || loop->kind == LOOP_VECTOR)
            bytes = saturating_mul(bytes, greater(loop->extent->high, 1));
    }
    return bytes;
}

int64_t tree_bytes(const weft_stage *stage)
{
    int64_t bytes = shared_reduction(stage) >= 0 ? state_bytes(stage) : 0;
    if (stage->reducing.is_scan)
        bytes *= 2; /* each round reads one copy and writes the other */
    for (int i = first_tiled(stage); i < stage->loop_count; i++)
        if (!stage->loops[i]->reduces || stage->loops[i]->kind == LOOP_ITEMS)
            bytes = saturating_mul(bytes, greater(stage->loops[i]->extent->high, 1));
    for (int i = 0; i < stage->loop_count; i++)
        FOR_EACH (const weft_stage, inner, stage->loops[i]->computed)
            bytes = saturating_add(bytes, tree_bytes(inner));
    return bytes;
}
