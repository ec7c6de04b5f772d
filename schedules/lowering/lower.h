/* From a schedule to a module. */
#ifndef WEFT_SCHEDULES_LOWERING_LOWER_H
#define WEFT_SCHEDULES_LOWERING_LOWER_H

#include "ir/loops/module.h"

#include <weft/schedule.h>

weft_context *schedule_context(const weft_schedule *schedule);
const weft_target *schedule_target(const weft_schedule *schedule);

/* The schedule's loop nests after the pass called `last_pass`, or after all if that is NULL. Gives
 * NULL after an error. */
module *lower_schedule(const weft_schedule *schedule, const char *last_pass);

/* Some of a schedule's stages, as a program of their own. Its graph is the schedule's, with further
 * inputs and outputs. Each of those holds one tensor of the schedule, in that tensor's layout. */
typedef struct section {
    const weft_graph *graph;
    const pointer_map *stages;
    pointer_list inputs; /* the tensors that the further inputs hold */
    pointer_list outputs;
} section;

module *lower_section(const weft_schedule *schedule, const section *part);

#endif
