/* `weft bench`: the time of one schedule by kernel, or of two schedules in turns. */
#include "compiler/cli/cli.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A spread is the middle eight tenths of the samples. */
static const double low_share = 0.1;
static const double high_share = 0.9;

static const char *time_text(weft_context *context, double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    int unit = 0;
    for (; seconds < 1 && unit < COUNT_OF(units) - 1; unit++)
        seconds *= 1000;
    return weft_format(context, "%.*f %s", seconds < 10 ? 2 : seconds < 100, seconds, units[unit]);
}

static double billions_per_second(int64_t count, const weft_timing *timing)
{
    double seconds = weft_timing_seconds(timing);
    return seconds > 0 ? (double)count / seconds * 1e-9 : 0;
}

/* What was counted in place of time, or NULL. */
static const char *counted_unit(const weft_timing *timing)
{
    return weft_timing_instructions(timing) ? "instructions"
           : weft_timing_cycles(timing)     ? "cycles"
                                            : NULL;
}

static int64_t count_of(const weft_timing *timing)
{
    return weft_timing_instructions(timing) + weft_timing_cycles(timing);
}

/* Seconds, or whatever was counted. */
static double cost_of(const weft_timing *timing)
{
    return weft_timing_quantile(timing, 0.5);
}

static json_t *timing_json(const char *name, const weft_timing *timing)
{
    json_int_t bytes = weft_timing_bytes(timing), operations = weft_timing_operations(timing);
    if (counted_unit(timing))
        return json_pack("{so sI sI sI}", "name", text_json(name), counted_unit(timing),
                         (json_int_t)count_of(timing), "bytes", bytes, "operations", operations);
    return json_pack(
        "{so sf sf sf sI sf sI sf si sI}", "name", text_json(name), "seconds",
        weft_timing_seconds(timing), "seconds_low", weft_timing_quantile(timing, low_share),
        "seconds_high", weft_timing_quantile(timing, high_share), "bytes", bytes,
        "gigabytes_per_second", billions_per_second(bytes, timing), "operations", operations,
        "gigaflops_per_second", billions_per_second(operations, timing), "threads",
        weft_timing_threads(timing), "runs", (json_int_t)weft_timing_runs(timing));
}

/* The subject comes last, since it can be of any length. */
static void print_heading(const weft_timing *timing, const char *subject)
{
    if (counted_unit(timing))
        printf("%12s %12s %12s  %s\n", counted_unit(timing), "operations", "bytes", subject);
    else
        printf("%8s  %-18s %7s %7s %7s  %s\n", "time", "10% to 90%", "GFLOP/s", "GB/s", "threads",
               subject);
}

static void print_row(weft_context *context, const char *subject, const weft_timing *timing)
{
    int64_t bytes = weft_timing_bytes(timing), operations = weft_timing_operations(timing);
    const char *spread = weft_format(context, "%s to %s",
                                     time_text(context, weft_timing_quantile(timing, low_share)),
                                     time_text(context, weft_timing_quantile(timing, high_share)));
    if (counted_unit(timing))
        printf("%12" PRId64 " %12" PRId64 " %12" PRId64 "  ", count_of(timing), operations, bytes);
    else
        printf("%8s  %-18s %7.2f %7.2f %7d  ", time_text(context, weft_timing_seconds(timing)),
               spread, billions_per_second(operations, timing), billions_per_second(bytes, timing),
               weft_timing_threads(timing));
    print_text(stdout, weft_format(context, "%s\n", subject));
}

/* A program's kernels, and what they cost together. */
typedef struct profile {
    int count;
    const weft_timing **kernels;
    double cost;
} profile;

static double share_of(const profile *all, const weft_timing *kernel)
{
    return all->cost > 0 ? cost_of(kernel) / all->cost : 0;
}

static int slowest_first(const void *left, const void *right)
{
    double a = cost_of(*(const weft_timing *const *)left);
    double b = cost_of(*(const weft_timing *const *)right);
    return (a < b) - (a > b);
}

static void print_profile(weft_context *context, const profile *all, const weft_timing *whole)
{
    int width = (int)strlen("operator");
    for (int i = 0; i < all->count; i++) {
        int length = (int)strlen(weft_timing_operator(all->kernels[i]));
        width = length > width ? length : width;
    }
    qsort(all->kernels, all->count, sizeof(weft_timing *), slowest_first);
    print_heading(whole, weft_format(context, "%6s  %-*s  kernel", "share", width, "operator"));
    for (int i = 0; i < all->count; i++) {
        const weft_timing *kernel = all->kernels[i];
        print_row(context,
                  weft_format(context, "%5.1f%%  %-*s  %s", 100 * share_of(all, kernel), width,
                              weft_timing_operator(kernel), weft_timing_name(kernel)),
                  kernel);
    }
    print_row(context, weft_format(context, "%6s  %-*s  total", "", width, ""), whole);
}

/* JSON keeps the kernels in the order in which they run. */
static void print_profile_json(const profile *all, const weft_timing *whole)
{
    json_t *kernels = json_array();
    for (int i = 0; i < all->count; i++) {
        const weft_timing *kernel = all->kernels[i];
        json_t *facts = timing_json(weft_timing_name(kernel), kernel);
        json_object_set_new(facts, "operator", text_json(weft_timing_operator(kernel)));
        json_object_set_new(facts, "share", json_real(share_of(all, kernel)));
        json_array_append_new(kernels, facts);
    }
    print_json(json_pack("{so so}", "total", timing_json("total", whole), "kernels", kernels));
}

static void time_one(const invocation *self, weft_program *program, const workload *work)
{
    const weft_timing *whole =
        weft_time(program, work->arguments, work->outputs, number_option(self, "seconds", 0));
    if (!whole)
        return;
    profile all = {0};
    while (weft_timing_kernel(whole, all.count))
        all.cost += cost_of(weft_timing_kernel(whole, all.count++));
    all.kernels = calloc((size_t)all.count + 1, sizeof(weft_timing *));
    if (!all.kernels)
        weft_out_of_memory();
    for (int i = 0; i < all.count; i++)
        all.kernels[i] = weft_timing_kernel(whole, i);
    if (has_option(self, "json"))
        print_profile_json(&all, whole);
    else
        print_profile(self->context, &all, whole);
    free(all.kernels);
}

static void compare_outputs(const invocation *self, const weft_model *model, const workload *work,
                            weft_array *const *others)
{
    for (int i = 0; i < work->output_count && !weft_error(self->context); i++) {
        if (weft_compare_arrays(self->context, others[i], work->outputs[i],
                                number_option(self, "rtol", WEFT_DEFAULT_TOLERANCE),
                                number_option(self, "atol", WEFT_DEFAULT_TOLERANCE)) == WEFT_OK)
            continue;
        const char *difference = weft_format(self->context, "%s", weft_error(self->context));
        weft_clear_error(self->context);
        weft_fail(self->context, WEFT_BAD_DATA,
                  "the schedules disagree on output '%s': %s\n"
                  "  try: a wider --rtol or --atol, if a float sum was regrouped",
                  weft_model_output_name(model, i), difference);
    }
}

static void check_agreement(const invocation *self, const weft_model *model,
                            weft_program *const *programs, const workload *work)
{
    weft_array **others = new_arrays(self->context, work->output_count);
    for (int i = 0; others && i < work->output_count; i++)
        others[i] = weft_array_create(self->context, weft_array_type(work->outputs[i]),
                                      weft_array_rank(work->outputs[i]),
                                      weft_array_shape(work->outputs[i]));
    weft_run(programs[0], work->arguments, work->outputs);
    weft_run(programs[1], work->arguments, others);
    if (others)
        compare_outputs(self, model, work, others);
    free_arrays(others, work->output_count);
}

static void print_comparison(const invocation *self, const weft_comparison *result)
{
    const char *names[] = {option_at(self, "schedule", 0), option_at(self, "schedule", 1)};
    double ratio = weft_comparison_ratio(result);
    double low = weft_comparison_quantile(result, low_share);
    double high = weft_comparison_quantile(result, high_share);
    if (has_option(self, "json")) {
        print_json(json_pack("{s[oo] sf sf sf}", "schedules",
                             timing_json(names[0], weft_comparison_timing(result, 0)),
                             timing_json(names[1], weft_comparison_timing(result, 1)), "ratio",
                             ratio, "ratio_low", low, "ratio_high", high));
        return;
    }
    print_heading(weft_comparison_timing(result, 0), "schedule");
    for (int i = 0; i < 2; i++)
        print_row(self->context, names[i], weft_comparison_timing(result, i));
    const char *unit = counted_unit(weft_comparison_timing(result, 0));
    if (unit) {
        print_text(stdout, weft_format(self->context,
                                       "The results agree. '%s' takes %.2fx the %s of '%s'.\n",
                                       names[0], ratio, unit, names[1]));
        return;
    }
    print_text(stdout, weft_format(self->context,
                                   "The results agree. '%s' is %.2fx as fast as '%s' (%.2fx to "
                                   "%.2fx over the turns).\n",
                                   names[1], ratio, names[0], low, high));
}

void bench_command(invocation *self)
{
    if (option_at(self, "schedule", 2))
        refuse_usage(self, "'weft bench' compares two schedules at most");
    const weft_target *target = chosen_target(self);
    weft_model *model = load_model(self);
    workload work = load_workload(self, model, true);
    weft_program *programs[2] = {weft_compile(make_schedule(self, work.graph, target, 0))};
    if (programs[0] && option_at(self, "schedule", 1)) {
        programs[1] = weft_compile(make_schedule(self, work.graph, target, 1));
        check_agreement(self, model, programs, &work);
        const weft_comparison *result =
            weft_time_in_turns(programs[0], programs[1], work.arguments, work.outputs,
                               number_option(self, "seconds", 0));
        if (result)
            print_comparison(self, result);
    } else {
        time_one(self, programs[0], &work);
    }
    weft_program_free(programs[0]);
    weft_program_free(programs[1]);
    free_workload(&work);
}
