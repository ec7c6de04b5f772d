/* The list of passes, and the one driver that runs and verifies them. */
#include "schedules/passes/passes.h"

#include <string.h>
#include <weft/program.h>

/* A pass has one of the two functions. */
typedef struct pass {
    const char *name;
    statement *(*on_step)(statement *code, const weft_target *target);
    void (*on_module)(module *code, const weft_target *target);
} pass;

static const pass passes[] = {
    {"unfuse-loops", .on_step = unfuse_loops},
    {"partition-loops", .on_step = partition_loops}, /* interiors lose their guards */
    {"branch-selects", .on_step = branch_selects},
    {"narrow-tails", .on_step = narrow_tails},
    {"unroll-loops", .on_step = unroll_loops},
    {"share-loads", .on_step = share_loads},
    {"vectorize-loops", .on_step = vectorize_loops}, /* the guards that remain become masks */
    {"skip-first-merges", .on_step = skip_first_merges},
    {"legalize", .on_step = legalize},
    {"split-selects", .on_step = split_selects},
    {"synchronize-items", .on_step = synchronize_items},
    {"merge-launches", .on_module = merge_launches},
    {"defer-checks", .on_module = defer_checks},
    {"outline-kernels",
     .on_module = outline_kernels}, /* late, so that it passes only live values */
    {"work-in-place", .on_module = work_in_place},
    {"share-equal-kernels", .on_module = share_equal_kernels},
    {"plan-memory", .on_module = plan_memory},
};

/* The tests' build verifies after each pass, to name the one at fault. Others verify once. */
#ifndef WEFT_VERIFY_EACH_PASS
#define WEFT_VERIFY_EACH_PASS 0
#endif

const char *weft_pass_name_at(int index)
{
    return index >= 0 && index < COUNT_OF(passes) ? passes[index].name : NULL;
}

/* How many passes there are up to and including `last`; 0 after an error. */
static int count_passes(weft_context *context, const char *last)
{
    const char *known = "";
    for (int i = 0; last && i < COUNT_OF(passes); i++) {
        if (strcmp(passes[i].name, last) == 0)
            return i + 1;
        known = weft_format(context, "%s%s%s", known, i ? ", " : "", passes[i].name);
    }
    if (last)
        weft_fail(context, WEFT_BAD_ARGUMENT, "there is no pass '%s'; the passes are %s", last,
                  known);
    return last ? 0 : COUNT_OF(passes);
}

static void run_pass(const pass *current, module *code, const weft_target *target)
{
    if (current->on_module) {
        current->on_module(code, target);
        return;
    }
    FOR_EACH (step, work, code->steps) {
        if (work->code && !work->function)
            work->code = current->on_step(work->code, target);
        context_tell_progress(code->graph->context, current->name, work_index + 1,
                              code->steps.count);
    }
}

void run_passes(module *code, const weft_target *target, const char *last)
{
    weft_context *context = code->graph->context;
    int count = count_passes(context, last);
    for (int i = 0; i < count && !context_failed(context); i++) {
        run_pass(&passes[i], code, target);
        const char *fault = WEFT_VERIFY_EACH_PASS || i == count - 1 ? verify_module(code) : NULL;
        if (fault)
            weft_fail(context, WEFT_SYSTEM_ERROR, "this is a fault in weft: after the pass %s, %s",
                      passes[i].name, fault);
    }
}
