/* Whose storage an inner stage uses. On the stack, each thread has its own copy by itself. One that
 * is too large for the stack takes a slice of the workspace, whose size cannot depend on the number
 * of threads. So the parallel loop then runs as a bounded number of lots, with a slice for each. */
#include "schedules/lowering/lowering.h"

/* This many lots keep the threads of most machines busy. */
static const int64_t MOST_LOTS = 32;

worker worker_at(const nest *loops, int position)
{
    worker found = loops->around;
    for (int i = 0; i <= position; i++) {
        loop_kind kind = kind_at(loops, i);
        if (!is_concurrent(kind))
            continue;
        weft_expr *counter = kind == LOOP_PARALLEL && loops->lot ? loops->lot : loops->counters[i];
        weft_expr *extent = counter->variable->end;
        if (found.index) {
            counter = fold(EXPR_ADD, make_binary(EXPR_MUL, found.index, extent), counter);
            extent = fold(EXPR_MUL, found.count, extent);
        }
        found = (worker){counter, extent, kind == LOOP_ITEMS};
    }
    return found;
}

weft_expr *make_lot(const nest *loops)
{
    int position = first_of_kind(loops->stage, LOOP_PARALLEL);
    if (position == loops->stage->loop_count)
        return NULL;
    const variable *whole = loops->counters[position]->variable;
    if (whole->end->high <= MOST_LOTS)
        return NULL;
    return make_ranged("lot", VARIABLE_LOOP, whole->begin,
                       fold_int(EXPR_MIN, whole->end, MOST_LOTS));
}

/* The iteration with which a lot starts. */
static weft_expr *lot_start(const nest *loops, weft_expr *lot, weft_expr *iterations)
{
    weft_expr *lots = fold_int(EXPR_MAX, loops->lot->variable->end, 1);
    return fold(EXPR_FLOOR_DIV, make_binary(EXPR_MUL, lot, iterations), lots);
}

statement *run_in_lots(const nest *loops, int position, statement *body)
{
    const variable *whole = loops->counters[position]->variable;
    weft_expr *begin = lot_start(loops, loops->lot, whole->end);
    weft_expr *end = lot_start(loops, fold_int(EXPR_ADD, loops->lot, 1), whole->end);
    weft_expr *counter = make_ranged(whole->name, VARIABLE_LOOP, begin, end);
    rewriter renaming = {0};
    map_put(&renaming.done, loops->counters[position], counter);
    body = make_for(counter, LOOP_SERIAL, rewrite_statement(&renaming, body));
    map_clear(&renaming.done);
    return make_for(loops->lot, LOOP_PARALLEL, body);
}
