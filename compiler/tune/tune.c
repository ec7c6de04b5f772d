/* A search from start to end. The default rules get the first try, since they are hard to beat from
 * far away. Then the rounds improve one part at a time. Last, the whole winner is checked and timed
 * afresh against the start, and only that gain is reported. */
#include "compiler/tune/race.h"
#include "compiler/tune/search.h"

#include <math.h>
#include <weft/golden.h>

static const double DEFAULTS_RACE_SECONDS = 0.15;
static const double FINAL_RACE_SECONDS = 1;

/* Runs the start, whose results are the expected ones. Gives its call, or NULL after an error. */
static program_call *run_start(search *self, weft_program *program)
{
    workbench *bench = &self->bench;
    program_call *call = call_prepare(program, bench->inputs, bench->outputs, NULL);
    int count = bench->graph->outputs.count;
    bench->expected = ARENA_NEW(self->context, weft_array *, count);
    if (!call)
        return NULL;
    bench->sizes = call->sizes;
    for (int i = 0; i < count; i++)
        spoil(bench->outputs[i]);
    prepare_to_race(call);
    call_run(call);
    for (int i = 0; i < count; i++)
        bench->expected[i] = copy_array(self->context, bench->outputs[i]);
    return call;
}

/* A long float sum in plain loops can be too far off to judge a better schedule by. So if the
 * default rules disagree with the start, the interpreter gives the expected results instead. */
static void settle_disagreement(search *self, const excerpt *by_default)
{
    const workbench *bench = &self->bench;
    if (weft_context_status(self->context) != WEFT_BAD_DATA)
        return;
    weft_clear_error(self->context);
    weft_interpret(bench->graph, bench->inputs, bench->expected);
    compare_excerpt(bench, by_default);
}

/* How many times as fast as the start the whole schedule is, or 0 unless it clearly wins. */
static double gain_over_start(search *self, program_call *start, const weft_schedule *schedule,
                              bool is_default)
{
    divided_schedule whole = divide_schedule(schedule);
    if (whole.fingerprint == divide_schedule(self->start).fingerprint)
        return 0;
    excerpt *challenger = make_excerpt(&self->bench, &whole, &whole.parts);
    if (challenger && run_excerpt(challenger)) {
        compare_excerpt(&self->bench, challenger);
        if (is_default)
            settle_disagreement(self, challenger);
    }
    double gain = 0;
    if (challenger && !context_failed(self->context)) {
        self->progress.timed += is_default;
        gain =
            race(start, challenger->call, is_default ? DEFAULTS_RACE_SECONDS : FINAL_RACE_SECONDS);
    }
    forgive_candidate(self);
    return gain;
}

static void try_default_rules(search *self, program_call *start)
{
    scratch_mark mark = begin_scratch(self->context);
    weft_schedule *schedule = weft_schedule_create(self->start->graph, self->start->target);
    double gain = weft_apply_default_rules(schedule) == WEFT_OK
                      ? gain_over_start(self, start, schedule, true)
                      : 0;
    adopt_as_best(self, gain > 0 ? schedule : self->start);
    self->progress.speedup = fmax(gain, 1);
    end_scratch(self->context, &mark);
}

static void confirm_best(search *self, program_call *start)
{
    scratch_mark mark = begin_scratch(self->context);
    const weft_schedule *best = replay_best(self);
    double gain = best ? gain_over_start(self, start, best, false) : 0;
    if (gain == 0)
        adopt_as_best(self, self->start);
    self->progress.speedup = fmax(gain, 1);
    end_scratch(self->context, &mark);
}

static void end_search(search *self)
{
    for (int i = 0; i < self->bench.graph->outputs.count; i++)
        weft_array_free(self->bench.expected[i]);
    forget_records(&self->bench);
    forget_advice(&self->advice);
    map_clear(&self->seen);
    map_clear(&self->rounds);
    free(self->best);
}

weft_schedule *weft_tune(const weft_schedule *start, weft_array *const *inputs,
                         weft_array *const *outputs, double seconds, weft_tuning_observer *observe,
                         void *state)
{
    if (!start || context_failed(start->context))
        return NULL;
    search self = {.context = start->context,
                   .start = start,
                   .bench = {.graph = start->graph, .inputs = inputs, .outputs = outputs},
                   .chance = {{1, 2, 3}},
                   .progress = {.budget = seconds, .speedup = 1},
                   .began = seconds_now(),
                   .observe = observe,
                   .observer_state = state};
    if (!isfinite(seconds) || seconds < 0)
        weft_fail(self.context, WEFT_BAD_ARGUMENT, "cannot tune for %g seconds", seconds);
    weft_program *program = weft_compile(start);
    program_call *call = run_start(&self, program);
    if (call) {
        try_default_rules(&self, call);
        run_rounds(&self);
        confirm_best(&self, call);
    }
    call_free(call);
    weft_program_free(program);
    self.progress.seconds = seconds_now() - self.began;
    self.progress.is_final = true;
    if (observe && !context_failed(self.context))
        observe(state, &self.progress);
    weft_schedule *best = replay_best(&self);
    end_search(&self);
    return best;
}
