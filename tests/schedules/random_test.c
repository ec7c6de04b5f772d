/* Accepted means right: random schedules of random definitions give the interpreter's results.
 *
 * WEFT_RANDOM_COUNT sets the number of cases, WEFT_RANDOM_SEED the first one's seed, and
 * WEFT_RANDOM_TARGET the target. A failure prints a schedule file, with its seed and graph. */
#include "tests/schedules/random.h"

#include "targets/target.h"
#include "tests/support/opencl.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SECONDS_PER_CASE = 200,
};

/* Each case has its own process, and keeps this up to date, so that a crash is reported too. */
typedef struct record {
    tally counts;
    bool is_on_device;
    char schedule_file[1 << 15];
    char complaint[1 << 10];
} record;

static const char *as_comment(const char *text)
{
    const char *comment = "";
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        comment = formatted("%s# %.*s\n", comment, (int)length, text);
    }
    return comment;
}

static weft_schedule *replayed(const weft_graph *graph, const weft_target *target, const char *text)
{
    weft_schedule *schedule = weft_schedule_create(graph, target);
    weft_replay(schedule, text, strlen(text), "the trace");
    return schedule;
}

/* Only lowering knows a region's size, and so whether it fits. If not, the rest must still work. */
static const char *without_local_memory(const char *text)
{
    const char *kept = "";
    char *rest = (char *)formatted("%s", text);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (!strstr(line, " local"))
            kept = formatted("%s%s\n", kept, line);
    return kept;
}

/* The same goes for the items of a region, and for a tile whose loops were never bound. */
static bool is_past_a_devices_limit(const weft_target *target)
{
    return is_device(target) && weft_context_status(context) == WEFT_ILLEGAL_SCHEDULE &&
           (strstr(weft_error(context), "its region takes") ||
            strstr(weft_error(context), "cannot keep the accumulators"));
}

static const char *complaint_about_replay(const weft_graph *graph, const weft_target *target,
                                          const char *text, weft_program *original)
{
    const char *loops = weft_program_loops(compiled(replayed(graph, target, text)));
    if (!loops)
        return weft_error(context);
    return strcmp(loops, weft_program_loops(original)) ? "its trace gives other loops" : NULL;
}

static const char *complaint_about_sizes(weft_program *program, const weft_graph *graph,
                                         bool is_on_device)
{
    const int64_t sizes[] = {random_between(2, 20), 1, 0, ONE_OF(8, 16, 17, 33)};
    for (int i = 0; i < (weft_graph_sizes(graph).count ? COUNT_OF(sizes) : 1); i++) {
        const char *complaint =
            complaint_about_program(program, graph, whole_inputs(graph, sizes[i]), 1e-4);
        if (!complaint && is_on_device)
            complaint = oclgrind_findings();
        if (complaint)
            return formatted("with any size at %" PRId64 ", %s", sizes[i], complaint);
    }
    return NULL;
}

static const weft_target *target_for(const weft_graph *graph, int64_t seed, bool is_on_device)
{
    const char *name = getenv("WEFT_RANDOM_TARGET");
    if (!name && is_on_device)
        name = seed % 2 ? "adreno" : "intel-gpu";
    const weft_target *target = name ? weft_find_target(context, name) : level_at((int)(seed % 6));
    bool needs_doubles = graph && strstr(weft_graph_text(graph), "float64");
    return target && target->device.lacks_float64 && needs_doubles
               ? weft_find_target(context, "opencl")
               : target;
}

static const char *complaint_about_case(int64_t seed, record *shared)
{
    seed_random((uint64_t)seed);
    weft_graph *graph = random_graph();
    const weft_target *target = target_for(graph, seed, shared->is_on_device);
    weft_schedule *schedule = weft_schedule_create(graph, target);
    if (!schedule)
        return weft_error(context);
    const char *heading =
        formatted("# for %s\n%s", weft_target_name(target), as_comment(weft_graph_text(graph)));
    snprintf(shared->schedule_file, sizeof shared->schedule_file, "%s", heading);
    bool uses_rules = ONE_IN(4);
    if (!uses_rules || ONE_IN(2))
        apply_random_steps(schedule, &shared->counts);
    if (uses_rules)
        weft_apply_default_rules(schedule);
    const char *text = weft_schedule_text(schedule);
    if (!text)
        return weft_error(context);
    snprintf(shared->schedule_file, sizeof shared->schedule_file, "%s%s", heading, text);
    weft_program *program = compiled(schedule);
    if (!program && strstr(text, " local\n") && !is_past_a_devices_limit(target)) {
        assert_error(WEFT_ILLEGAL_SCHEDULE, "in local memory: it has");
        text = without_local_memory(text);
        program = compiled(replayed(graph, target, text));
    }
    if (!program && is_past_a_devices_limit(target))
        return NULL;
    const char *complaint = complaint_about_sizes(program, graph, shared->is_on_device);
    return complaint || !ONE_IN(4) ? complaint
                                   : complaint_about_replay(graph, target, text, program);
}

static bool case_passes(int64_t seed, record *shared)
{
    shared->schedule_file[0] = '\0';
    snprintf(shared->complaint, sizeof shared->complaint, "it crashed or hung");
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        signal(SIGALRM, SIG_DFL);
        alarm(SECONDS_PER_CASE);
        const char *complaint = complaint_about_case(seed, shared);
        snprintf(shared->complaint, sizeof shared->complaint, "%s", complaint ? complaint : "");
        _exit(complaint != NULL);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    if (status != 0)
        fprintf(stderr, "# WEFT_RANDOM_SEED=%" PRId64 " fails:\n%s%s\n", seed,
                as_comment(shared->complaint), shared->schedule_file);
    return status == 0;
}

/* Gives the share of all steps that were accepted. */
static double print_tally(const tally *counts)
{
    int64_t tried = 0;
    int64_t accepted = 0;
    for (int i = 0; i < PRIMITIVE_COUNT; i++) {
        printf("%-18s %" PRId64 " of %" PRId64 " accepted\n", primitive_name(i),
               counts->accepted[i], counts->tried[i]);
        tried += counts->tried[i];
        accepted += counts->accepted[i];
    }
    printf("%-18s %" PRId64 " of %" PRId64 " accepted\n", "in all", accepted, tried);
    fflush(stdout);
    return (double)accepted / (double)tried;
}

static void try_cases(int64_t usual_count, bool is_on_device)
{
    record *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(shared != MAP_FAILED);
    shared->is_on_device = is_on_device;
    /* So that no case pays for starting LLVM. */
    weft_graph *first = GRAPH(weft_map("y", input_of("x", WEFT_F32, SHAPE(1)), weft_neg));
    assert_right(first, level_at(0), "");

    int64_t count = random_setting("WEFT_RANDOM_COUNT", usual_count);
    int64_t seed = random_setting("WEFT_RANDOM_SEED", 1);
    int64_t failures = 0;
    for (int64_t i = 0; i < count; i++)
        failures += !case_passes(seed + i, shared);
    double accepted = print_tally(&shared->counts);
    ck_assert_msg(failures == 0, "%" PRId64 " of %" PRId64 " cases failed", failures, count);
    /* Steps that are mostly refused would test nothing. */
    ck_assert(count < usual_count || accepted > 0.7);
    munmap(shared, sizeof *shared);
}

TEST(every_accepted_schedule_gives_the_interpreters_results)
{
    try_cases(100, false);
}

TEST(bound_schedules_have_no_race_and_no_stray_access)
{
    use_oclgrind();
    try_cases(16, true);
}
