/* Tuning: a search for a faster schedule, one kernel at a time, from one that works. */
#ifndef WEFT_TUNE_H
#define WEFT_TUNE_H

#include <weft/schedule.h>

typedef struct weft_tuning {
    double seconds; /* spent so far */
    double budget;
    int timed;      /* candidates that gave the right results, and were timed */
    int disagreed;  /* candidates that were dropped since their results differed */
    double speedup; /* of the best so far, over the schedule that the search started from */
    bool is_final;  /* the search is over, and `speedup` comes from timing the two again */
} weft_tuning;

/* Is called after each candidate, and once at the end. Returning false ends the search early. */
typedef bool weft_tuning_observer(void *state, const weft_tuning *progress);

/* Searches from `start`, which does not change, for about `seconds`. 0 stands for ten seconds for
 * each kernel that takes a twentieth of the time or more. `inputs` and `outputs` are those of
 * weft_run. A candidate is timed only if its results agree with those of `start`, as
 * weft_compare_arrays judges by default; or with the interpreter's, if `start` and the default
 * rules disagree. The winner is timed again in turns with `start`, and unless it is clearly faster,
 * the result is a copy of `start`. The result names every stage, so the default rules leave it
 * alone. `observe` may be NULL. If it makes objects in the context, less of the search's memory is
 * freed. */
WEFT_API weft_schedule *weft_tune(const weft_schedule *start, weft_array *const *inputs,
                                  weft_array *const *outputs, double seconds,
                                  weft_tuning_observer *observe, void *state);

#endif
