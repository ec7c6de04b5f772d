/* Timing programs. A sample is the mean of a batch of runs, so that a short program is not lost in
 * the cost of reading the clock, and a result is the median sample, so that interruptions do not
 * count. */

#include "compiler/run/call.h"
#include "ir/loops/operators.h"
#include "runtime/shipped/threads.h"
#include "targets/target.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <weft/timing.h>

enum {
    FEWEST_SAMPLES = 5,
    MOST_SAMPLES = 200,
};

static const double default_seconds = 0.5;

typedef struct samples {
    int count;
    double values[MOST_SAMPLES]; /* in order of size, once they are complete */
} samples;

struct weft_timing {
    const char *name;
    samples seconds;
    clock_unit unit; /* a count of instructions or cycles has one sample */
    int64_t runs;
    int64_t bytes;
    int64_t operations;
    const char *operator_name;
    int threads;
    int kernel_count;
    weft_timing *kernels;
};

struct weft_comparison {
    weft_timing timings[2];
    samples ratios;
};

/* A program that is being timed. */
typedef struct trial {
    weft_context *context;
    program_call *call;
    int64_t batch;
    weft_timing *result;
} trial;

static bool is_counted(const weft_timing *timing)
{
    return timing->unit != IN_NANOSECONDS;
}

double seconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int compare_reals(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void sort_samples(samples *set)
{
    qsort(set->values, set->count, sizeof *set->values, compare_reals);
}

static double quantile(const samples *set, double share)
{
    double position = fmin(fmax(share, 0), 1) * (set->count - 1);
    double below = set->values[(int)position];
    return below + (position - floor(position)) * (set->values[(int)ceil(position)] - below);
}

/* Each timed run starts from a reset state, since one that is carried on for ever may leave the
 * range that the model is made for. Gives the seconds that this took. */
static double reset_state(program_call *call)
{
    if (!call->program->code->graph->states.count)
        return 0;
    double start = seconds_now();
    call_reset(call);
    return seconds_now() - start;
}

double call_time(program_call *call, int64_t runs)
{
    if (call_measures_itself(call)) {
        double elapsed = 0;
        call_measure(call, runs, 1, &elapsed);
        return elapsed;
    }
    double start = seconds_now();
    for (int64_t i = 0; i < runs; i++) {
        start += reset_state(call);
        if (call_run(call) != WEFT_OK)
            break;
    }
    return seconds_now() - start;
}

static double record(weft_timing *timing, double seconds, int64_t runs)
{
    timing->runs += runs;
    return timing->seconds.values[timing->seconds.count++] = seconds / (double)runs;
}

static double sample_runs(const trial *subject)
{
    return record(subject->result, call_time(subject->call, subject->batch), subject->batch);
}

/* The kernels run in order, so that each finds the caches as it does in a real run. */
void call_time_steps(program_call *call, int64_t runs, int count, double *elapsed)
{
    if (call_measures_itself(call)) {
        if (count)
            call_measure(call, runs, count, elapsed);
        return;
    }
    double before = seconds_now();
    for (int64_t run = 0; run < runs; run++) {
        before += reset_state(call);
        for (int i = 0; i < count; i++) {
            call_run_step(call, i);
            double after = seconds_now();
            elapsed[i] = (run ? elapsed[i] : 0) + (after - before);
            before = after;
        }
    }
}

static void sample_kernels(const trial *subject, double *elapsed)
{
    const weft_timing *whole = subject->result;
    call_time_steps(subject->call, subject->batch, whole->kernel_count, elapsed);
    for (int i = 0; i < whole->kernel_count; i++)
        record(&whole->kernels[i], elapsed[i], subject->batch);
}

static clock_unit unit_of(const weft_program *program)
{
    return program->target->toolchain ? program->target->toolchain->unit : IN_NANOSECONDS;
}

bool call_is_counted(const program_call *call)
{
    return unit_of(call->program) != IN_NANOSECONDS;
}

static void describe(const weft_program *program, const int64_t *sizes, weft_timing *whole)
{
    weft_context *context = program->context;
    const module *code = program->code;
    whole->name = "total";
    whole->unit = unit_of(program);
    whole->threads =
        uses_threads(program->code) && !is_counted(whole) ? weft_rt1_thread_count() : 1;
    pointer_list steps = entry_steps(code);
    const char **operators = kernel_operators(code->graph, &steps);
    whole->kernel_count = steps.count;
    whole->kernels = ARENA_NEW(context, weft_timing, whole->kernel_count);
    for (int i = 0; i < whole->kernel_count; i++) {
        const step *work = steps.items[i];
        weft_timing *part = &whole->kernels[i];
        part->name = work->name;
        part->unit = whole->unit;
        part->threads = work->is_parallel ? whole->threads : 1;
        part->bytes = graph_evaluate_size(code->graph, sizes, total_bytes(context, &work->reads)) +
                      graph_evaluate_size(code->graph, sizes, total_bytes(context, &work->writes));
        part->operator_name = operators[i];
        part->operations = graph_evaluate_size(code->graph, sizes, work->operations);
        whole->bytes += part->bytes;
        whole->operations += part->operations;
    }
}

/* Warms the program up, and finds the batch of which MOST_SAMPLES take about `seconds`. */
static trial start_trial(weft_program *program, weft_array *const *inputs,
                         weft_array *const *outputs, double seconds, weft_timing *result)
{
    weft_context *context = program->context;
    trial subject = {context, NULL, 1, result};
    if (context_failed(context))
        return subject;
    subject.call = call_prepare(program, inputs, outputs, NULL);
    if (!subject.call || call_run(subject.call) != WEFT_OK)
        return subject;
    describe(program, subject.call->sizes, result);
    while (!is_counted(result) && call_time(subject.call, subject.batch) < seconds / MOST_SAMPLES &&
           !context_failed(context))
        subject.batch *= 2;
    return subject;
}

static void end_trial(const trial *subject)
{
    call_free(subject->call);
    sort_samples(&subject->result->seconds);
}

static bool wants_sample(const trial *subject, double deadline)
{
    int count = subject->result->seconds.count;
    return !context_failed(subject->context) &&
           count < (is_counted(subject->result) ? 1 : MOST_SAMPLES) &&
           (count < FEWEST_SAMPLES || seconds_now() < deadline);
}

static double checked_seconds(weft_context *context, double seconds)
{
    if (!isfinite(seconds) || seconds < 0)
        weft_fail(context, WEFT_BAD_ARGUMENT, "cannot time a program for %g seconds", seconds);
    return seconds > 0 ? seconds : default_seconds;
}

const weft_timing *weft_time(weft_program *program, weft_array *const *inputs,
                             weft_array *const *outputs, double seconds)
{
    if (!program)
        return NULL;
    weft_context *context = program->context;
    seconds = checked_seconds(context, seconds);
    weft_timing *whole = ARENA_NEW(context, weft_timing, 1);
    trial subject = start_trial(program, inputs, outputs, seconds, whole);
    double *elapsed = ARENA_NEW(context, double, whole->kernel_count);
    for (double deadline = seconds_now() + seconds; wants_sample(&subject, deadline);) {
        double per_run = sample_runs(&subject);
        if (whole->kernel_count == 1)
            record(whole->kernels, per_run * (double)subject.batch, subject.batch);
        else
            sample_kernels(&subject, elapsed);
    }
    end_trial(&subject);
    for (int i = 0; i < whole->kernel_count; i++)
        sort_samples(&whole->kernels[i].seconds);
    return context_failed(context) ? NULL : whole;
}

const weft_comparison *weft_time_in_turns(weft_program *first, weft_program *second,
                                          weft_array *const *inputs, weft_array *const *outputs,
                                          double seconds)
{
    weft_context *context = first ? first->context : second ? second->context : NULL;
    if (!first || !second || first->context != second->context) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "timing in turns takes two programs of one context");
        return NULL;
    }
    seconds = checked_seconds(context, seconds);
    if (unit_of(first) != unit_of(second))
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "a time cannot be compared with a count of instructions or cycles, nor those "
                  "with each other");
    weft_comparison *result = ARENA_NEW(context, weft_comparison, 1);
    trial subjects[2];
    for (int i = 0; i < 2; i++)
        subjects[i] =
            start_trial(i ? second : first, inputs, outputs, seconds / 2, &result->timings[i]);
    for (double deadline = seconds_now() + seconds; wants_sample(subjects, deadline);) {
        /* They also take turns at going first. */
        int leader = result->ratios.count % 2;
        double taken[2];
        taken[leader] = sample_runs(&subjects[leader]);
        taken[1 - leader] = sample_runs(&subjects[1 - leader]);
        result->ratios.values[result->ratios.count++] = taken[0] / taken[1];
    }
    for (int i = 0; i < 2; i++) {
        end_trial(&subjects[i]);
        result->timings[i].kernel_count = 0;
    }
    sort_samples(&result->ratios);
    return context_failed(context) ? NULL : result;
}

double weft_timing_seconds(const weft_timing *timing)
{
    return timing && !is_counted(timing) ? quantile(&timing->seconds, 0.5) : 0;
}

int64_t weft_timing_instructions(const weft_timing *timing)
{
    return timing && timing->unit == IN_INSTRUCTIONS
               ? (int64_t)fmax(quantile(&timing->seconds, 0.5), 1)
               : 0;
}

int64_t weft_timing_cycles(const weft_timing *timing)
{
    return timing && timing->unit == IN_CYCLES ? (int64_t)fmax(quantile(&timing->seconds, 0.5), 1)
                                               : 0;
}

double weft_timing_quantile(const weft_timing *timing, double share)
{
    return timing ? quantile(&timing->seconds, share) : 0;
}

int64_t weft_timing_runs(const weft_timing *timing)
{
    return timing ? timing->runs : 0;
}

int64_t weft_timing_bytes(const weft_timing *timing)
{
    return timing ? timing->bytes : 0;
}

int64_t weft_timing_operations(const weft_timing *timing)
{
    return timing ? timing->operations : 0;
}

const char *weft_timing_operator(const weft_timing *timing)
{
    if (!timing)
        return NULL;
    return timing->operator_name ? timing->operator_name : "";
}

int weft_timing_threads(const weft_timing *timing)
{
    return timing ? timing->threads : 0;
}

const weft_timing *weft_timing_kernel(const weft_timing *timing, int index)
{
    return timing && index >= 0 && index < timing->kernel_count ? &timing->kernels[index] : NULL;
}

const char *weft_timing_name(const weft_timing *timing)
{
    return timing ? timing->name : NULL;
}

const weft_timing *weft_comparison_timing(const weft_comparison *comparison, int index)
{
    return comparison && (index == 0 || index == 1) ? &comparison->timings[index] : NULL;
}

double weft_comparison_ratio(const weft_comparison *comparison)
{
    return weft_comparison_quantile(comparison, 0.5);
}

double weft_comparison_quantile(const weft_comparison *comparison, double share)
{
    return comparison ? quantile(&comparison->ratios, share) : 0;
}
