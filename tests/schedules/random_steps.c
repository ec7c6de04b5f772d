/* Random schedules. Steps mostly come in the order that people take them, and aim at what looks
 * plausible, so that most are accepted. The rest come at any time and aim anywhere. */
#include "tests/schedules/random.h"

#include "schedules/stage/schedule.h"

/* A step returns false if the stage has nothing to try it on. `is_wild` skips those checks. */
typedef bool step_maker(weft_stage *stage, bool is_wild);

static weft_loop *any_loop(const weft_stage *stage)
{
    return stage->loops[random_between(0, stage->loop_count - 1)];
}

static void *any_of(const pointer_list *list)
{
    return list->count ? list->items[random_between(0, list->count - 1)] : NULL;
}

static int64_t any_factor(void)
{
    return ONE_OF(1, 2, 2, 3, 4, 4, 5, 7, 8, 8, 16, 16, 32);
}

static bool try_choose(weft_stage *stage, bool is_wild)
{
    const alternative *offer = any_of(&stage->results[0].tensor->alternatives);
    if (!offer || (stage->is_rewritten && !is_wild))
        return false;
    weft_choose(stage, offer->name);
    return true;
}

static bool try_inline(weft_stage *stage, bool is_wild)
{
    if (!is_wild && (stage->reduces || is_kept_in_memory(stage)))
        return false;
    weft_inline(stage);
    return true;
}

static bool try_fuse_post_ops(weft_stage *stage, bool is_wild)
{
    weft_stage *reader = any_of(&stage->readers);
    if (!reader || (reader->reduces && !is_wild))
        return false;
    weft_fuse_post_ops(stage, ONE_IN(3) ? NULL : reader);
    return true;
}

static bool try_cache_read(weft_stage *stage, bool is_wild)
{
    (void)is_wild;
    const weft_tensor *input = any_of(&stage->inputs);
    if (input)
        weft_cache_read(stage, input_name(stage->schedule, input), NULL);
    return input != NULL;
}

static bool try_split(weft_stage *stage, bool is_wild)
{
    weft_loop *loop = any_loop(stage);
    int64_t factor = any_factor();
    /* A factor far past the extent is worth a try, but several of them multiply the run time. */
    if (factor > 2 * loop->extent->high && !is_wild)
        return false;
    weft_split(loop, factor, NULL, NULL);
    return true;
}

static bool try_fuse(weft_stage *stage, bool is_wild)
{
    weft_loop *outer = any_loop(stage);
    weft_loop *inner = weft_loop_at(stage, loop_position(outer) + 1);
    if (!inner || (inner->reduces != outer->reduces && !is_wild))
        return false;
    weft_fuse(outer, inner, NULL);
    return true;
}

static bool try_reorder(weft_stage *stage, bool is_wild)
{
    (void)is_wild;
    weft_loop *loops[MAX_LOOPS];
    for (int i = 0; i < stage->loop_count; i++) {
        int64_t other = random_between(0, i);
        loops[i] = other < i ? loops[other] : NULL;
        loops[other] = stage->loops[i];
    }
    if (stage->loop_count > 1)
        weft_reorder((int)random_between(2, stage->loop_count), loops);
    return stage->loop_count > 1;
}

static bool try_tile(weft_stage *stage, bool is_wild)
{
    weft_loop *y = any_loop(stage);
    weft_loop *x = any_loop(stage);
    if (loop_position(x) <= loop_position(y) && !is_wild)
        return false;
    int64_t y_factor = random_between(2, 4);
    weft_tile(y, x, y_factor, ONE_OF(2, 3, 4, 8), NULL);
    return true;
}

static bool try_rfactor(weft_stage *stage, bool is_wild)
{
    weft_loop *loop = any_loop(stage);
    if (!is_wild && !loop->reduces)
        return false;
    /* A scan is factored at the outer part of its only split. */
    if (!is_wild && stage->reducing.is_scan && loop->index < stage->rank)
        weft_split(loop, any_factor(), &loop, NULL);
    else if (!is_wild && stage->reducing.is_scan && !is_outer_part(loop))
        return false;
    weft_rfactor(loop, NULL);
    return true;
}

static bool try_store_as(weft_stage *stage, bool is_wild)
{
    int rank = stage->results[0].tensor->rank;
    int order[WEFT_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        int64_t other = random_between(0, i);
        order[i] = order[other];
        order[other] = i;
    }
    if (!is_wild && (rank < 2 || is_kept_in_memory(stage)))
        return false;
    weft_store_as(stage, rank, order);
    return true;
}

static bool try_store_blocked(weft_stage *stage, bool is_wild)
{
    int rank = stage->results[0].tensor->rank;
    if (rank == 0 || (!is_wild && (is_kept_in_memory(stage) ||
                                   stage->results[0].storage.blocked_count == MAX_BLOCKED_AXES)))
        return false;
    int axis = (int)random_between(0, rank - 1);
    weft_store_blocked(stage, axis, ONE_OF(2, 3, 4, 8, 16));
    return true;
}

static bool try_compute_at(weft_stage *stage, bool is_wild)
{
    weft_stage *host = stage->readers.count ? stage->readers.items[stage->readers.count - 1] : NULL;
    if (host && host->computed_at && ONE_IN(2))
        host = host->computed_at->stage;
    if (!host || !host->loop_count ||
        (!is_wild && (is_kept_in_memory(stage) || stage->computed_at)))
        return false;
    weft_compute_at(stage, any_loop(host));
    return true;
}

static bool try_store_at(weft_stage *stage, bool is_wild)
{
    const weft_loop *at = stage->computed_at;
    if (!at || (stage->stored_at && !is_wild))
        return false;
    weft_store_at(stage, is_wild ? any_loop(at->stage)
                                 : at->stage->loops[random_between(0, loop_position(at))]);
    return true;
}

static bool try_unroll(weft_stage *stage, bool is_wild)
{
    enum {
        MOST_COPIES = 8
    };
    weft_loop *loop = any_loop(stage);
    bool is_long = loop->extent->high > MOST_COPIES && loop->extent->high <= MAX_UNROLL;
    if (is_long || (!is_wild && (loop->kind != LOOP_SERIAL || loop->extent->high > MAX_UNROLL)))
        return false;
    weft_unroll(loop);
    return true;
}

static bool try_vectorize(weft_stage *stage, bool is_wild)
{
    weft_loop *loop = is_wild ? any_loop(stage) : stage->loops[stage->loop_count - 1];
    if (!is_wild && (is_marked(loop) || loop->extent->high > MAX_LANES))
        return false;
    weft_vectorize(loop);
    return true;
}

static bool try_bind(weft_stage *stage, bool is_wild)
{
    weft_loop *loop = any_loop(stage);
    bool is_outermost = loop_position(loop) <= ONE_IN(3) && !stage->computed_at;
    if (!is_wild && (!is_device(stage->schedule->target) || loop->kind != LOOP_SERIAL))
        return false;
    weft_bind(loop, (is_wild || is_outermost) && !ONE_IN(4) ? WEFT_WORK_GROUPS : WEFT_WORK_ITEMS);
    return true;
}

static bool try_store_in(weft_stage *stage, bool is_wild)
{
    bool has_vector = stage->loops[stage->loop_count - 1]->kind == LOOP_VECTOR;
    if (!is_wild && (!is_device(stage->schedule->target) || is_kept_in_memory(stage) ||
                     !(stage->computed_at || has_vector || constant_copied(stage))))
        return false;
    weft_store_in(stage, stage->computed_at ? WEFT_LOCAL_MEMORY : WEFT_TEXTURE);
    return true;
}

static bool try_parallel(weft_stage *stage, bool is_wild)
{
    weft_loop *loop = any_loop(stage);
    if (!is_wild &&
        (!stage->schedule->target->has_threads || loop_position(loop) >= first_reducing(stage) ||
         stage->computed_at || loop->kind != LOOP_SERIAL))
        return false;
    weft_parallel(loop);
    return true;
}

static bool try_subtotal(weft_stage *stage, bool is_wild)
{
    weft_loop *loop = any_loop(stage);
    if (!is_wild && !loop->reduces)
        return false;
    weft_subtotal(loop);
    return true;
}

static bool try_prefetch(weft_stage *stage, bool is_wild)
{
    (void)is_wild;
    const weft_tensor *input = any_of(&stage->inputs);
    weft_loop *loop = any_loop(stage);
    if (input && random_between(0, 2) == 0)
        weft_prefetch_evenly(stage, input_name(stage->schedule, input), random_between(1, 9));
    else if (input)
        weft_prefetch(loop, input_name(stage->schedule, input), random_between(1, 9));
    return input != NULL;
}

static bool try_store_nontemporal(weft_stage *stage, bool is_wild)
{
    if (!is_wild &&
        (!stage->schedule->target->has_nontemporal_stores ||
         stage->loops[stage->loop_count - 1]->kind != LOOP_VECTOR || stage->computed_at))
        return false;
    weft_store_nontemporal(stage);
    return true;
}

typedef enum phase {
    PHASE_STAGES,
    PHASE_LOOPS,
    PHASE_PLACES,
    PHASE_KINDS,
    PHASE_COUNT,
} phase;

static const struct {
    const char *name;
    step_maker *make;
    phase when;
    int percent; /* the chance that a draw of it goes ahead */
} primitives[PRIMITIVE_COUNT] = {
    {"choose", try_choose, PHASE_STAGES, 100},
    {"inline", try_inline, PHASE_STAGES, 70},
    {"fuse_post_ops", try_fuse_post_ops, PHASE_STAGES, 70},
    {"cache_read", try_cache_read, PHASE_STAGES, 20},
    {"split", try_split, PHASE_LOOPS, 100},
    {"fuse", try_fuse, PHASE_LOOPS, 70},
    {"reorder", try_reorder, PHASE_LOOPS, 100},
    {"tile", try_tile, PHASE_LOOPS, 50},
    {"rfactor", try_rfactor, PHASE_LOOPS, 100},
    {"store_as", try_store_as, PHASE_PLACES, 20},
    {"store_blocked", try_store_blocked, PHASE_PLACES, 15},
    {"compute_at", try_compute_at, PHASE_PLACES, 80},
    {"store_at", try_store_at, PHASE_PLACES, 100},
    {"subtotal", try_subtotal, PHASE_KINDS, 100},
    {"unroll", try_unroll, PHASE_KINDS, 40},
    {"vectorize", try_vectorize, PHASE_KINDS, 100},
    {"parallel", try_parallel, PHASE_KINDS, 30},
    {"bind", try_bind, PHASE_KINDS, 100},
    {"store_in", try_store_in, PHASE_KINDS, 100},
    {"prefetch", try_prefetch, PHASE_KINDS, 10},
    {"store_nontemporal", try_store_nontemporal, PHASE_KINDS, 60},
};

const char *primitive_name(int index)
{
    return primitives[index].name;
}

static void try_step(weft_schedule *schedule, int index, bool is_wild, tally *counts)
{
    pointer_list stages = {0};
    for (weft_stage *stage = schedule->stages; stage; stage = stage->next)
        if (stage->loop_count)
            list_append(harness, &stages, stage);
    if (!stages.count || weft_error(context) || !primitives[index].make(any_of(&stages), is_wild))
        return;
    counts->tried[index]++;
    counts->accepted[index] += !weft_error(context);
    if (weft_context_status(context) == WEFT_ILLEGAL_SCHEDULE)
        weft_clear_error(context);
}

void apply_random_steps(weft_schedule *schedule, tally *counts)
{
    int stage_count = 0;
    for (weft_stage *stage = schedule->stages; stage; stage = stage->next)
        stage_count++;
    for (phase now = 0; now < PHASE_COUNT; now++) {
        for (int64_t draws = random_between(0, 30 * (int64_t)stage_count); draws > 0; draws--) {
            int index = (int)random_between(0, PRIMITIVE_COUNT - 1);
            if (ONE_IN(100))
                try_step(schedule, index, true, counts);
            else if (primitives[index].when == now &&
                     random_between(1, 100) <= primitives[index].percent)
                try_step(schedule, index, false, counts);
        }
    }
}
