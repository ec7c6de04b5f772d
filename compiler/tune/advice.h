/* Candidates from the rules. The steps of a part are thrown away, and the rules take them again
 * with other answers to one or two of their choices. Whatever follows from a choice is then
 * consistent with it: a wider tile gets wider panels of weights, and an inlined producer gets new
 * loops. */
#ifndef WEFT_COMPILER_TUNE_ADVICE_H
#define WEFT_COMPILER_TUNE_ADVICE_H

#include "compiler/tune/parts.h"
#include "schedules/rules/choices.h"

typedef struct answer {
    uint64_t question; /* a hash of a stage's name and a topic */
    int64_t value;
} answer;

enum {
    MOST_CHANGES = 2
};

/* What one candidate answers otherwise than the best schedule. */
typedef struct changes {
    int count;
    answer answers[MOST_CHANGES];
} changes;

/* What lasts through a search. It is on the heap. */
typedef struct advice_memory {
    int count;
    answer *answers; /* that have won, the latest last */
    pointer_map tried;
} advice_memory;

/* The choices that the rules have for one part of the best schedule. */
typedef struct consultation {
    advice_memory *memory;
    const divided_schedule *best;
    /* If so, it is about which kernels there are, and takes in the parts next to this one too.
     * Otherwise it is about the configurations of the loops. */
    bool is_about_structure;
    pointer_map *freed; /* the stages whose steps are thrown away */
    pointer_list questions;
    const weft_schedule *unchanged; /* what the rules give with the answers so far */
} consultation;

consultation consult_rules(advice_memory *memory, const divided_schedule *best, const part *subject,
                           bool is_about_structure);
/* Draws changes that have not been tried. It has none if none can be found. */
changes draw_changes(const consultation *self, dice *chance);
/* NULL after an error. */
const weft_schedule *schedule_with(const consultation *self, const changes *changed);
void keep_changes(advice_memory *memory, const changes *changed);
void forget_advice(advice_memory *memory);

#endif
