/* Whose storage an inner stage uses. On the stack, each thread has its own copy by itself. One that
 * is too large for the stack takes a slice of the workspace, whose size cannot depend on the number
 * of threads. So the parallel loop then runs as a bounded number of lots, with a slice for each.
 * A loop whose work depends on run-time sizes runs in lots too, as many as that work is worth. */
#include "schedules/lowering/lowering.h"

/* This many lots keep the threads of most machines busy. */
static const int64_t MOST_SLICES = 32;
/* Lots that need no memory are only limited by what it costs to start one. */
static const int64_t MOST_LOTS = 256;
/* Below this many instructions, waking the threads takes about as long as they save. */
static const int64_t LEAST_SHARED_WORK = 16384;
/* That much work is cut into this many lots, which keeps a few threads even. */
static const int64_t FEWEST_SHARED_LOTS = 8;

worker worker_at(const nest *loops, int position)
{
    worker found = loops->around;
    for (int i = 0; i <= position; i++) {
        loop_kind kind = kind_at(loops, i);
        if (!is_concurrent(kind))
            continue;
        weft_expr *counter = kind == LOOP_PARALLEL && loops->lot ? loops->lot : loops->counters[i];
        weft_expr *extent = loops->counters[i]->variable->end;
        if (counter == loops->lot)
            extent = fold_int(EXPR_MIN, extent, MOST_SLICES);
        if (found.index) {
            counter = fold(EXPR_ADD, make_binary(EXPR_MUL, found.index, extent), counter);
            extent = fold(EXPR_MUL, found.count, extent);
        }
        found = (worker){counter, extent, kind == LOOP_ITEMS};
    }
    return found;
}

/* How many lots the parallel loop at that position takes, or NULL for one in each iteration. Work
 * that turns out too small to wake the threads for makes a single lot. */
static weft_expr *count_lots(const nest *loops, int position, int64_t most)
{
    weft_expr *iterations = loops->counters[position]->variable->end;
    weft_expr *lots = fold_int(EXPR_MIN, iterations, most);
    weft_expr *work = estimate_work(loops->stage);
    if (!work || is_constant(work))
        return iterations->high > most ? lots : NULL;
    weft_expr *worthwhile = make_binary_int(
        EXPR_MUL, make_binary_int(EXPR_FLOOR_DIV, work, LEAST_SHARED_WORK), FEWEST_SHARED_LOTS);
    return fold(EXPR_MIN, lots, make_binary_int(EXPR_MAX, worthwhile, 1));
}

static weft_expr *lot_among(weft_expr *count)
{
    return count ? make_ranged("lot", VARIABLE_LOOP, make_like(count, 0), count) : NULL;
}

weft_expr *make_lot(const nest *loops)
{
    int position = first_of_kind(loops->stage, LOOP_PARALLEL);
    if (position == loops->stage->loop_count)
        return NULL;
    return lot_among(count_lots(loops, position, MOST_SLICES));
}

/* The iteration with which the lot that lies `ahead` of this one starts. */
static weft_expr *lot_start(weft_expr *lot, int ahead, weft_expr *iterations)
{
    weft_expr *lots = fold_int(EXPR_MAX, lot->variable->end, 1);
    weft_expr *number = make_binary_int(EXPR_ADD, lot, ahead);
    return fold(EXPR_FLOOR_DIV, make_binary(EXPR_MUL, number, iterations), lots);
}

static weft_expr *choose_lot(const nest *loops, int position)
{
    if (loops->owner->slice_count)
        return loops->lot;
    weft_expr *work = estimate_work(loops->stage);
    return work && !is_constant(work) ? lot_among(count_lots(loops, position, MOST_LOTS)) : NULL;
}

statement *run_in_parallel(const nest *loops, int position, statement *body)
{
    weft_expr *lot = choose_lot(loops, position);
    if (!lot)
        return make_for(loops->counters[position], LOOP_PARALLEL, body);
    const variable *whole = loops->counters[position]->variable;
    weft_expr *counter = make_ranged(whole->name, VARIABLE_LOOP, lot_start(lot, 0, whole->end),
                                     lot_start(lot, 1, whole->end));
    rewriter renaming = {0};
    map_put(&renaming.done, loops->counters[position], counter);
    body = make_for(counter, LOOP_SERIAL, rewrite_statement(&renaming, body));
    map_clear(&renaming.done);
    return make_for(lot, LOOP_PARALLEL, body);
}
