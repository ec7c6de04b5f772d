/* The tuner climbs: it draws a neighbour of the best schedule so far, checks it, and keeps it if
 * it wins twice in turns. Timing in turns is what keeps a noisy machine from choosing. */
#include "compiler/tune/moves.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft/golden.h>
#include <weft/timing.h>
#include <weft/tune.h>

enum {
    /* After this many draws in a row that give nothing new, there is nothing left to try. */
    MOST_IDLE_DRAWS = 2000,
    DRAWS_BEFORE_LONGER_MOVES = 20,
};

static const double seconds_per_kernel = 10;
static const double least_kernel_share = 0.05;
static const double least_gain = 1.02;

typedef struct candidate {
    const weft_schedule *schedule;
    weft_program *program;
} candidate;

typedef struct search {
    weft_context *context;
    weft_array *const *inputs;
    weft_array *const *outputs;
    int output_count;
    weft_array **expected;
    candidate start;
    candidate best;
    const weft_timing *profile; /* of the best */
    pointer_map seen;           /* interned schedule texts */
    dice chance;
    weft_tuning progress;
} search;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void release(const search *self, candidate subject)
{
    if (subject.program != self->start.program)
        weft_program_free(subject.program);
}

static double default_budget(const weft_timing *profile)
{
    const weft_timing *part = NULL;
    int count = 0;
    for (int i = 0; (part = weft_timing_kernel(profile, i)); i++)
        count += weft_timing_quantile(part, 0.5) >=
                 least_kernel_share * weft_timing_quantile(profile, 0.5);
    return seconds_per_kernel * (count ? count : 1);
}

/* Each kernel is drawn in proportion to its time. */
static const char *draw_kernel(search *self)
{
    const weft_timing *part = NULL;
    const char *name = "";
    double total = 0;
    for (int i = 0; (part = weft_timing_kernel(self->profile, i)); i++) {
        total += weft_timing_quantile(part, 0.5);
        if (erand48(self->chance.state) * total <= weft_timing_quantile(part, 0.5))
            name = weft_timing_name(part);
    }
    return name;
}

static bool is_new(search *self, const weft_schedule *schedule)
{
    const char *text = intern_text(self->context, weft_schedule_text(schedule));
    bool was_seen = map_get(&self->seen, text) != NULL;
    map_put(&self->seen, text, text);
    return !was_seen;
}

/* Once single moves are used up, two in a row can cross a dip. */
static const weft_schedule *draw_schedule(search *self)
{
    for (int draws = 0; draws < MOST_IDLE_DRAWS; draws++) {
        const char *name = draw_kernel(self);
        const weft_schedule *drawn = random_neighbour(self->best.schedule, name, &self->chance);
        if (drawn && draws > DRAWS_BEFORE_LONGER_MOVES)
            drawn = random_neighbour(drawn, name, &self->chance);
        if (drawn && is_new(self, drawn))
            return drawn;
    }
    return NULL;
}

static bool gives_expected_results(search *self, weft_program *program)
{
    /* An element that is never written must not pass on the strength of an earlier run. */
    for (int i = 0; i < self->output_count; i++)
        if (weft_array_bytes(self->outputs[i]))
            memset(weft_array_data(self->outputs[i]), 0x7B, weft_array_bytes(self->outputs[i]));
    if (weft_run(program, self->inputs, self->outputs) != WEFT_OK)
        return false;
    for (int i = 0; i < self->output_count; i++)
        weft_compare_arrays(self->context, self->outputs[i], self->expected[i],
                            WEFT_DEFAULT_TOLERANCE, WEFT_DEFAULT_TOLERANCE);
    self->progress.disagreed += context_failed(self->context);
    return !context_failed(self->context);
}

/* How many times as fast the challenger is, or 0 unless it wins most of the turns clearly. */
static double gain_over(const search *self, candidate holder, candidate challenger, double seconds)
{
    const weft_comparison *turns = weft_time_in_turns(holder.program, challenger.program,
                                                      self->inputs, self->outputs, seconds);
    double ratio = weft_comparison_ratio(turns);
    return ratio >= least_gain && weft_comparison_quantile(turns, 0.25) > 1 ? ratio : 0;
}

static void try_schedule(search *self, const weft_schedule *schedule)
{
    candidate challenger = {schedule, weft_compile(schedule)};
    double gain = 0;
    if (challenger.program && gives_expected_results(self, challenger.program)) {
        self->progress.timed++;
        if (gain_over(self, self->best, challenger, 0.02) > 0)
            gain = gain_over(self, self->best, challenger, 0.1);
    }
    const weft_timing *profile =
        gain > 0 ? weft_time(challenger.program, self->inputs, self->outputs, 0.02) : NULL;
    release(self, profile ? self->best : challenger);
    if (profile) {
        self->best = challenger;
        self->profile = profile;
        self->progress.speedup *= gain;
    }
    /* A candidate that is past a limit of the target only loses. */
    weft_clear_error(self->context);
}

static void measure_start(search *self, double seconds)
{
    self->expected = ARENA_NEW(self->context, weft_array *, self->output_count);
    self->start.program = weft_compile(self->start.schedule);
    self->best = self->start;
    self->profile = weft_time(self->start.program, self->inputs, self->outputs, 0.1);
    for (int i = 0; self->profile && i < self->output_count; i++) {
        const weft_array *output = self->outputs[i];
        self->expected[i] = weft_array_create(self->context, weft_array_type(output),
                                              weft_array_rank(output), weft_array_shape(output));
    }
    weft_run(self->start.program, self->inputs, self->expected);
    self->progress.budget = seconds > 0 ? seconds : default_budget(self->profile);
}

static void climb(search *self, double began, weft_tuning_observer *observe, void *state)
{
    is_new(self, self->start.schedule);
    const weft_schedule *drawn = NULL;
    for (bool goes_on = true; goes_on && (drawn = draw_schedule(self));) {
        try_schedule(self, drawn);
        self->progress.seconds = now() - began;
        goes_on = (!observe || observe(state, &self->progress)) &&
                  self->progress.seconds < self->progress.budget;
    }
}

weft_schedule *weft_tune(const weft_schedule *start, weft_array *const *inputs,
                         weft_array *const *outputs, double seconds, weft_tuning_observer *observe,
                         void *state)
{
    if (!start || context_failed(start->context))
        return NULL;
    double began = now();
    search self = {.context = start->context,
                   .inputs = inputs,
                   .outputs = outputs,
                   .output_count = weft_graph_output_count(start->graph),
                   .start.schedule = start,
                   .chance = {{1, 2, 3}},
                   .progress.speedup = 1};
    if (!isfinite(seconds) || seconds < 0)
        weft_fail(self.context, WEFT_BAD_ARGUMENT, "cannot tune for %g seconds", seconds);
    measure_start(&self, seconds);
    if (!context_failed(self.context))
        climb(&self, began, observe, state);
    double gain = self.best.schedule == start ? 0 : gain_over(&self, self.start, self.best, 0.5);
    self.progress.speedup = gain > 0 ? gain : 1;
    self.progress.seconds = now() - began;
    self.progress.is_final = true;
    if (observe && !context_failed(self.context))
        observe(state, &self.progress);
    release(&self, self.best);
    weft_program_free(self.start.program);
    for (int i = 0; i < self.output_count; i++)
        weft_array_free(self.expected[i]);
    map_clear(&self.seen);
    return context_failed(self.context) ? NULL
                                        : copy_schedule(gain > 0 ? self.best.schedule : start);
}
