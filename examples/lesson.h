/* What the examples about schedules share: trying several schedules of one graph in turn. */
#ifndef LESSON_H
#define LESSON_H

#include <weft/weft.h>

typedef struct attempt {
    const char *title;
    const char *steps; /* the lines of a schedule file, after its first */
} attempt;

/* Prints the steps, the loops and the time of each attempt, and checks its result against that of
 * the first. The graph has fixed sizes, at most two inputs and one output. Frees the context, and
 * gives the program's exit status. */
int give_lesson(weft_context *context, const weft_graph *graph, const attempt *attempts,
                size_t count);

#endif
