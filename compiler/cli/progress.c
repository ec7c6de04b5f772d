/* One line on a terminal that says how far a long compile has come. */
#include "compiler/cli/cli.h"

#include <time.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

static const double quiet_seconds = 1;
static const double seconds_between_updates = 0.1;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void show_progress(void *state, const char *activity, int done, int total)
{
    progress_line *line = state;
    if (done == total && line->is_shown) {
        fputs(CLEAR_LINE, stderr);
        line->is_shown = false;
    } else if (done < total && now() >= line->next_update) {
        fprintf(stderr, CLEAR_LINE "%s: %d of %d", activity, done, total);
        line->is_shown = true;
        line->next_update = now() + seconds_between_updates;
    }
}

void watch_progress(weft_context *context, progress_line *line)
{
    *line = (progress_line){.next_update = now() + quiet_seconds};
    if (isatty(STDERR_FILENO))
        weft_observe_progress(context, show_progress, line);
}
