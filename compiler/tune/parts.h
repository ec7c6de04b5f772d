/* A schedule in parts, each of which can be compiled and run without the others. A part is usually
 * one kernel. Two schedules of a graph have most parts in common, so only the rest need be timed.
 */
#ifndef WEFT_COMPILER_TUNE_PARTS_H
#define WEFT_COMPILER_TUNE_PARTS_H

#include "compiler/tune/chance.h"
#include "schedules/stage/schedule.h"

typedef struct part {
    const char *name;     /* of its last stage */
    pointer_list stages;  /* producers first */
    uint64_t fingerprint; /* of its formulas, its loops, and the layouts that it reads and writes */
} part;

typedef struct divided_schedule {
    const weft_schedule *schedule;
    pointer_list parts;
    pointer_map *part_of;        /* stage -> part */
    pointer_map *by_fingerprint; /* -> part */
    uint64_t fingerprint;
} divided_schedule;

divided_schedule divide_schedule(const weft_schedule *schedule);
/* The parts of `subject` that `other` lacks. */
pointer_list differing_parts(const divided_schedule *subject, const divided_schedule *other);
uint64_t fingerprint_of_parts(const pointer_list *parts);

#endif
