/* From a schedule to a module. */
#ifndef WEFT_SCHEDULES_LOWER_H
#define WEFT_SCHEDULES_LOWER_H

#include "ir/loops/statement.h"

#include <weft/schedule.h>

weft_context *schedule_context(const weft_schedule *schedule);
const weft_target *schedule_target(const weft_schedule *schedule);

/* The schedule's loop nests, after every pass. Each workspace buffer has its lifetime, but no
 * offset yet. NULL after an error. */
module *lower_schedule(const weft_schedule *schedule);

#endif
