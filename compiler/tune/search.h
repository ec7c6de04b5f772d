/* The state of a search. Each candidate is made in scratch memory, so whatever has to last is here:
 * on the heap, or from before the search. */
#ifndef WEFT_COMPILER_TUNE_SEARCH_H
#define WEFT_COMPILER_TUNE_SEARCH_H

#include "compiler/tune/advice.h"
#include "compiler/tune/excerpt.h"

#include <weft/tune.h>

typedef struct search {
    weft_context *context;
    const weft_schedule *start;
    workbench bench;
    char *best; /* as a schedule file */
    advice_memory advice;
    pointer_map seen;   /* the fingerprints of the candidates so far */
    pointer_map rounds; /* the hash of a part's name -> its place in the cycle of rounds */
    dice chance;

    weft_tuning progress;
    double began;
    bool is_stopped;
    weft_tuning_observer *observe;
    void *observer_state;
} search;

/* rounds.c */

weft_schedule *replay_best(const search *self);
void adopt_as_best(search *self, const weft_schedule *schedule);
/* Clears an error that only means that a candidate loses, and counts one that disagrees. */
void forgive_candidate(search *self);
/* Improves `best` until the budget is spent, the observer stops it, or nothing is left to try. */
void run_rounds(search *self);

#endif
