/* `weft tune`: runs the search, shows how it goes, and writes the winner. */
#include "compiler/cli/cli.h"

#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int number)
{
    is_interrupted = number;
}

/* A terminal gets one line that is rewritten, and a log a line for each gain. */
static bool show_progress(void *state, const weft_tuning *progress)
{
    weft_tuning *last = state;
    bool is_terminal = isatty(STDERR_FILENO);
    if (is_terminal)
        fputs("\r\033[K", stderr);
    if (!progress->is_final && (is_terminal || progress->speedup > last->speedup))
        fprintf(stderr, "%.0f of %.0f s, %d candidates, best %.2fx%s", progress->seconds,
                progress->budget, progress->timed, progress->speedup, is_terminal ? "" : "\n");
    *last = *progress;
    return !is_interrupted;
}

static void print_result(const invocation *self, const char *path, const weft_tuning *result)
{
    if (result->disagreed)
        print_warning(weft_format(self->context,
                                  "%d candidates were dropped, since their results differed by "
                                  "more than the usual tolerance",
                                  result->disagreed));
    if (has_option(self, "json")) {
        print_json(json_pack("{so sf si si sf sb}", "file", text_json(path), "speedup",
                             result->speedup, "timed", result->timed, "disagreed",
                             result->disagreed, "seconds", result->seconds, "interrupted",
                             is_interrupted != 0));
        return;
    }
    const char *verdict =
        result->speedup > 1
            ? weft_format(self->context, "%.2fx as fast as the starting schedule", result->speedup)
            : "the starting schedule, since none was clearly faster";
    print_text(stdout,
               weft_format(self->context, "%s: %s (%d candidates in %.1f s%s)\n", path, verdict,
                           result->timed, result->seconds, is_interrupted ? ", interrupted" : ""));
}

void tune_command(invocation *self)
{
    const char *path = option_at(self, "output", 0);
    const weft_target *target = chosen_target(self);
    workload work = load_workload(self, load_model(self), true);
    const weft_schedule *start = make_schedule(self, work.graph, target, 0);
    /* The first Ctrl-C ends the search and keeps its best. A second ends the command. */
    struct sigaction action = {.sa_handler = note_interrupt,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    weft_tuning result = {.speedup = 1};
    const weft_schedule *best =
        weft_tune(start, work.arguments, work.outputs, number_option(self, "seconds", 0),
                  show_progress, &result);
    if (best && weft_schedule_save(best, path) == WEFT_OK)
        print_result(self, path, &result);
    free_workload(&work);
}
