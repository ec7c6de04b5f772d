/* The parallel loop of a stage. Each of its iterations is a task for the thread pool. */
#include "schedules/rules/cpu/cpu.h"
#include "schedules/rules/review.h"

#include <math.h>

/* Many short iterations are taken in chunks. The loop inside a chunk has no quotients to compute,
 * and can be partitioned. `tasks` and `work` count the loops outside this one too. */
static int64_t choose_chunk(const planner *rules, const weft_loop *loop, double tasks, double work)
{
    const rule_parameters *parameters = rules->parameters;
    double chunk = power_of_two_below(
        fmin(tasks / parameters->enough_tasks, parameters->enough_task_work / (work / tasks)));
    bool pays = is_constant(loop->extent) && chunk >= parameters->least_chunk &&
                chunk < (double)loop->extent->integer;
    return pays ? (int64_t)chunk : 0;
}

/* Takes loops from the outside in until there are sure to be enough tasks. A run-time size may turn
 * out to be 1, so it adds nothing to that count. */
static thread_config choose_threads(const planner *rules, const loop_list *outer, int fusable,
                                    double work)
{
    if (!rules->target->has_threads || fusable == 0)
        return (thread_config){0};
    /* Lowering wakes the threads only if the run-time sizes make enough work. */
    if (work < rules->parameters->least_parallel_work &&
        !may_grow_large(rules, outer->items[0]->stage))
        return (thread_config){0};
    double sure_tasks = 1;
    double likely_tasks = 1;
    int count = 0;
    do {
        weft_expr *extent = outer->items[count++]->extent;
        sure_tasks *= (double)greater(extent->low, 1);
        likely_tasks *= estimate(rules, extent);
    } while (sure_tasks < rules->parameters->enough_tasks && count < fusable &&
             !(outer->items[count]->extent->contents & HAS_AXIS));
    double sure_work = work * sure_tasks / likely_tasks;
    return (thread_config){count,
                           choose_chunk(rules, outer->items[count - 1], sure_tasks, sure_work)};
}

void share_among_threads(planner *rules, loop_list *outer, int fusable, double work)
{
    if (fusable && outer->items[0]->stage->computed_at)
        return;
    thread_config config = choose_threads(rules, outer, fusable, work);
    if (fusable)
        review_threads(rules, outer->items[0]->stage, fusable, &config);
    if (!config.loop_count)
        return;
    if (config.chunk > 1)
        split_in_list(rules, outer, config.loop_count - 1, config.chunk);
    for (int i = 1; i < config.loop_count && fuse_with_next(rules, outer, 0); i++)
        continue;
    if (outer->items[0]->extent->high > 1)
        accepted(rules, weft_parallel(outer->items[0]));
}
