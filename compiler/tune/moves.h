/* The tuner's moves: each makes a neighbour of a schedule by editing its trace. */
#ifndef WEFT_COMPILER_TUNE_MOVES_H
#define WEFT_COMPILER_TUNE_MOVES_H

#include "schedules/stage/schedule.h"

/* The state of erand48. */
typedef struct dice {
    unsigned short state[3];
} dice;

/* A new schedule with the same trace. */
weft_schedule *copy_schedule(const weft_schedule *schedule);
/* A new schedule that differs at random in the kernel of that name, or NULL if the move that was
 * drawn does not apply. It leaves no error. */
weft_schedule *random_neighbour(const weft_schedule *schedule, const char *kernel_name,
                                dice *chance);

#endif
