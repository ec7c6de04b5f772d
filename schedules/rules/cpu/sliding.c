/* A producer as a sliding window inside its reader. The reader's rows are cut into strips for the
 * threads, and within a strip each row computes only the part of the window that is new. Whether
 * that beats two passes depends on the machine's caches, so the rules leave it to the tuner. */
#include "schedules/rules/cpu/cpu.h"
#include "schedules/rules/grouping.h"

/* The region of a stage is a box, which a loop over coalesced axes would make too large. */
static survey survey_by_axis(const planner *rules, const weft_stage *stage)
{
    return survey_stage(rules, stage, (constraints){.uncoalesced = (1U << stage->rank) - 1});
}

static bool can_slide(const planner *rules, const weft_stage *stage)
{
    return !is_scheduled(rules, stage) && !is_kept_in_memory(stage) && !stage->places &&
           stage->readers.count == 1 && is_read_in_own_scope(stage) && reuse_of(rules, stage) > 1;
}

static void slide(planner *rules, weft_stage *stage, weft_stage *root, int64_t strip)
{
    survey found = survey_by_axis(rules, root);
    loop_list outer = arrange_on_cpu(rules, &found, 0);
    stream_large_output(rules, root, &found);
    mark_scheduled(rules, root);
    if (outer.count < 2)
        return;
    /* The last of those loops runs along a row, and the one before it through the rows. */
    outer.count--;
    weft_loop *rows = split_off(rules, &outer.items[outer.count - 1], strip);
    share_among_threads(rules, &outer, outer.count, found.work);
    if (!rows || !accepted(rules, weft_compute_at(stage, rows)))
        return;
    accepted(rules, weft_store_at(stage, outer.items[outer.count - 1]));
    mark_scheduled(rules, stage);
    survey region = survey_by_axis(rules, stage);
    arrange_on_cpu(rules, &region, 0);
}

bool slide_producer(planner *rules, weft_stage *root)
{
    if (!rules->advice || root->places || root->rank < 2)
        return false;
    rule_choice rows = {TOPIC_SLIDING_ROWS, .most = rules->parameters->most_sliding_rows};
    FOR_EACH (weft_stage, source, root->sources) {
        int64_t strip = can_slide(rules, source) ? decide(rules, source, rows) : 0;
        if (strip) {
            slide(rules, source, root, strip);
            return true;
        }
    }
    return false;
}
