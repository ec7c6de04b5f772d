/* The primitives that change which loops there are, and in what order: split, fuse, reorder, tile.
 */
#include "schedules/primitives/primitive.h"

#include <inttypes.h>
#include <string.h>

static objection object_to_replacing(const weft_loop *loop, int added)
{
    const weft_stage *stage = loop->stage;
    if (is_marked(loop))
        return OBJECT(stage, "split and fuse first, and take those steps afterwards",
                      "'%s' is already unrolled, vectorized, parallel, bound, prefetching, "
                      "taking subtotals, or the place of a stage",
                      loop->name);
    if (stage->loop_count + added > MAX_LOOPS || stage->history.count + 2 * added + 1 > MAX_HISTORY)
        return OBJECT(stage, "fewer splits",
                      "a stage has at most %d loops at a time, and %d in all", MAX_LOOPS,
                      MAX_HISTORY);
    return NO_OBJECTION;
}

/* A stage's loops, to go back to if a change is refused. */
typedef struct checkpoint {
    int loop_count;
    weft_loop *loops[MAX_LOOPS];
    int history_count;
    int relation_count;
} checkpoint;

static checkpoint save_loops(const weft_stage *stage)
{
    checkpoint saved = {stage->loop_count, {0}, stage->history.count, stage->relations.count};
    memcpy((void *)saved.loops, (const void *)stage->loops, sizeof saved.loops);
    return saved;
}

/* Keeps the change if it is legal, and otherwise refuses it. */
static weft_status keep_if_legal(weft_stage *stage, const checkpoint *saved, const char *primitive,
                                 const weft_loop *loop, const char *arguments)
{
    objection why = object_to_loops(stage);
    int64_t trips = 1;
    for (int i = 0; i < stage->loop_count; i++)
        trips = saturating_mul(trips, greater(stage->loops[i]->extent->low, 1));
    if (!why.reason && trips == INT64_MAX)
        why = OBJECT(stage, "smaller factors", "the loops would run more than 2^63 times");
    if (!why.reason)
        return record_arrangement(stage, primitive, arguments);
    stage->loop_count = saved->loop_count;
    memcpy((void *)stage->loops, (const void *)saved->loops, sizeof saved->loops);
    stage->history.count = saved->history_count;
    stage->relations.count = saved->relation_count;
    return refuse(stage, primitive, loop, why);
}

static void relate(relation parts)
{
    weft_stage *stage = parts.whole->stage;
    list_append(stage->context, &stage->relations,
                arena_copy(stage->context, &parts, sizeof parts));
}

static objection object_to_split(const weft_loop *loop, int64_t factor)
{
    if (factor < 1 || factor > INT32_MAX)
        return OBJECT(loop->stage, "a positive factor, such as the vector width",
                      "the factor is %" PRId64 ", but must be from 1 to %d", factor, INT32_MAX);
    return object_to_replacing(loop, 2);
}

/* The parts take the loop's position and the next. */
static relation split_loop(weft_loop *loop, int64_t factor)
{
    weft_stage *stage = loop->stage;
    weft_context *context = stage->context;
    relation parts = {.is_split = true, .whole = loop};
    parts.outer = add_loop(stage, weft_format(context, "%s.outer", loop->name),
                           ceil_quotient(loop->extent, factor), loop->reduces, loop->axes);
    parts.inner = add_loop(stage, weft_format(context, "%s.inner", loop->name),
                           make_index(context, factor), loop->reduces, loop->axes);
    relate(parts);
    int position = loop_position(loop);
    for (int i = stage->loop_count++; i > position + 1; i--)
        stage->loops[i] = stage->loops[i - 1];
    stage->loops[position] = parts.outer;
    stage->loops[position + 1] = parts.inner;
    return parts;
}

static void give(weft_loop **place, weft_loop *loop)
{
    if (place)
        *place = loop;
}

weft_status weft_split(weft_loop *loop, int64_t factor, weft_loop **outer, weft_loop **inner)
{
    give(outer, NULL);
    give(inner, NULL);
    if (!loop_is_ready(loop, "split"))
        return loop_status(loop);
    weft_stage *stage = loop->stage;
    objection why = object_to_split(loop, factor);
    if (why.reason)
        return refuse(stage, "split", loop, why);
    checkpoint saved = save_loops(stage);
    relation parts = split_loop(loop, factor);
    const char *arguments = weft_format(stage->context, "%s %" PRId64, loop->name, factor);
    if (keep_if_legal(stage, &saved, "split", loop, arguments) == WEFT_OK) {
        give(outer, parts.outer);
        give(inner, parts.inner);
    }
    return stage_status(stage);
}

static objection object_to_fuse(const weft_loop *outer, const weft_loop *inner)
{
    const weft_stage *stage = outer->stage;
    if (loop_position(inner) != loop_position(outer) + 1)
        return OBJECT(stage, "reorder them to be neighbours, and name the outer one first",
                      "'%s' is not directly inside it", inner->name);
    if (outer->reduces != inner->reduces)
        return OBJECT(stage, "fuse two output loops, or two reduction loops",
                      "only one of '%s' and '%s' reduces", outer->name, inner->name);
    if (!inner->reduces && (inner->extent->contents | outer->extent->contents) & HAS_AXIS)
        return OBJECT(stage, "leave them apart", "the extent of a ragged loop varies");
    objection why = object_to_replacing(outer, 0);
    return why.reason ? why : object_to_replacing(inner, 0);
}

weft_status weft_fuse(weft_loop *outer, weft_loop *inner, weft_loop **fused)
{
    give(fused, NULL);
    if (!loop_is_ready(outer, "fuse") || !sibling_is_ready(outer->stage, inner, "fuse"))
        return loop_status(outer);
    weft_stage *stage = outer->stage;
    objection why = object_to_fuse(outer, inner);
    if (why.reason)
        return refuse(stage, "fuse", outer, why);
    checkpoint saved = save_loops(stage);
    weft_loop *whole = add_loop(
        stage, weft_format(stage->context, "%s.%s", outer->name, inner->name),
        fold(EXPR_MUL, outer->extent, inner->extent), outer->reduces, outer->axes | inner->axes);
    relate((relation){false, whole, outer, inner});
    int position = loop_position(outer);
    stage->loops[position] = whole;
    stage->loop_count--;
    for (int i = position + 1; i < stage->loop_count; i++)
        stage->loops[i] = stage->loops[i + 1];
    const char *arguments = weft_format(stage->context, "%s %s", outer->name, inner->name);
    if (keep_if_legal(stage, &saved, "fuse", outer, arguments) == WEFT_OK)
        give(fused, whole);
    return stage_status(stage);
}

static objection object_to_order(const weft_stage *stage, int count, weft_loop *const *loops,
                                 weft_loop **reordered)
{
    bool is_listed[MAX_LOOPS] = {0};
    for (int i = 0; i < count; i++) {
        if (is_listed[loop_position(loops[i])])
            return OBJECT(stage, "list each loop once", "'%s' is listed twice", loops[i]->name);
        is_listed[loop_position(loops[i])] = true;
    }
    int last_scanned = -1;
    for (int i = 0, taken = 0; i < stage->loop_count; i++) {
        reordered[i] = is_listed[i] ? loops[taken++] : stage->loops[i];
        if (!reordered[i]->reduces || !stage->reducing.is_scan)
            continue;
        if (loop_position(reordered[i]) < last_scanned)
            return OBJECT(stage, "keep those loops in order",
                          "each step of a scan needs the one before");
        last_scanned = loop_position(reordered[i]);
    }
    return NO_OBJECTION;
}

weft_status weft_reorder(int count, weft_loop *const *loops)
{
    weft_loop *first = count > 0 && loops ? loops[0] : NULL;
    if (!loop_is_ready(first, "reorder") || !first)
        return loop_status(first);
    weft_stage *stage = first->stage;
    const char *arguments = "";
    for (int i = 0; i < count && i <= MAX_LOOPS; i++) {
        if (!sibling_is_ready(stage, loops[i], "reorder"))
            return stage_status(stage);
        arguments = weft_format(stage->context, "%s %s", arguments, loops[i]->name);
    }
    weft_loop *reordered[MAX_LOOPS] = {0};
    objection why = object_to_order(stage, count, loops, reordered);
    if (why.reason)
        return refuse(stage, "reorder", NULL, why);
    checkpoint saved = save_loops(stage);
    memcpy((void *)stage->loops, (const void *)reordered, sizeof reordered);
    return keep_if_legal(stage, &saved, "reorder", NULL, arguments);
}

static objection object_to_tiling(const weft_loop *y, const weft_loop *x, int64_t y_factor,
                                  int64_t x_factor)
{
    if (loop_position(x) <= loop_position(y))
        return OBJECT(y->stage, "name two loops, the outer one first", "'%s' is not inside it",
                      x->name);
    if (y->stage->reducing.is_scan && (x->reduces || y->reduces))
        return OBJECT(y->stage, "split and reorder the loops one by one",
                      "each step of a scan needs the one before");
    objection why = object_to_split(y, y_factor);
    return why.reason ? why : object_to_split(x, x_factor);
}

weft_status weft_tile(weft_loop *y, weft_loop *x, int64_t y_factor, int64_t x_factor,
                      weft_loop **tiled)
{
    for (int i = 0; tiled && i < 4; i++)
        tiled[i] = NULL;
    if (!loop_is_ready(y, "tile") || !sibling_is_ready(y->stage, x, "tile"))
        return loop_status(y);
    weft_stage *stage = y->stage;
    objection why = object_to_tiling(y, x, y_factor, x_factor);
    if (why.reason)
        return refuse(stage, "tile", y, why);
    checkpoint saved = save_loops(stage);
    relation rows = split_loop(y, y_factor);
    relation columns = split_loop(x, x_factor);
    int row_position = loop_position(rows.inner);
    stage->loops[loop_position(columns.outer)] = rows.inner;
    stage->loops[row_position] = columns.outer;
    const char *arguments = weft_format(stage->context, "%s %s %" PRId64 " %" PRId64, y->name,
                                        x->name, y_factor, x_factor);
    weft_loop *made[] = {rows.outer, columns.outer, rows.inner, columns.inner};
    if (keep_if_legal(stage, &saved, "tile", y, arguments) == WEFT_OK && tiled)
        memcpy((void *)tiled, (const void *)made, sizeof made);
    return stage_status(stage);
}
