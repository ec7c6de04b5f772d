/* What the primitives share: checks of their arguments, refusals, legality and the trace. */
#ifndef WEFT_SCHEDULES_PRIMITIVES_PRIMITIVE_H
#define WEFT_SCHEDULES_PRIMITIVES_PRIMITIVE_H

#include "schedules/stage/schedule.h"

/* Why a step cannot be taken, and what to try. There is no objection if the reason is NULL. */
typedef struct objection {
    const char *reason;
    const char *advice;
} objection;

#define NO_OBJECTION ((objection){NULL, NULL})
#define OBJECT(stage, advice, ...) ((objection){weft_format((stage)->context, __VA_ARGS__), advice})

/* Whether a primitive can go on with this argument. If not, stage_status or loop_status is what
 * it returns. */
bool stage_is_ready(const weft_stage *stage, const char *primitive);
bool loop_is_ready(const weft_loop *loop, const char *primitive);
/* The same for a further argument, which also has to belong to the schedule of `first`. */
bool partner_is_ready(const weft_stage *first, const weft_stage *stage, const char *primitive);
bool sibling_is_ready(const weft_stage *stage, const weft_loop *loop, const char *primitive);
weft_status stage_status(const weft_stage *stage);
weft_status loop_status(const weft_loop *loop);

/* The tensor that the stage reads under that name, or NULL with an objection. */
weft_tensor *find_named_input(const weft_stage *stage, const char *name, objection *why);

/* "n, x, [r]" */
const char *loop_names(const weft_stage *stage, const weft_loop *marked);
/* `loop` may be NULL. */
weft_status refuse(const weft_stage *stage, const char *primitive, const weft_loop *loop,
                   objection why);
/* Takes the stage away from the default rules. */
void note_step_on(weft_stage *stage);
/* Adds "<primitive> <stage><arguments>" to the trace. */
weft_status record_step(weft_stage *stage, const char *primitive, const char *arguments);
/* The same for a step that changes the stage's loops or place. */
weft_status record_arrangement(weft_stage *stage, const char *primitive, const char *arguments);

/* Takes a step that is written as in a trace. If it is refused, this gives false and leaves no
 * error. Any other error stays. */
bool try_trace_step(weft_schedule *schedule, const char *line);
/* Fails unless schedule files have a primitive of that name. */
void check_primitive_name(weft_context *context, const char *name);

/* What is wrong with the stage's loops as they stand, or with a stage placed at one of them. */
objection object_to_loops(const weft_stage *stage);
objection object_to_placement(const weft_stage *stage);
/* What is wrong with the bound loops and the storage of the kernel that the stage is part of. */
objection object_on_device(const weft_stage *stage);
/* By what factor more of the stage's loops could be bound to items; 1 on a processor. */
int64_t spare_items(const weft_stage *stage);
objection object_to_texture(const weft_stage *stage);
/* Why `reader` has to go on reading `tensor`: it prefetches it. */
objection object_to_rereading(const weft_stage *reader, const weft_tensor *tensor);
/* Whether a stage is computed or stored at the loop. */
bool has_inner_stages(const weft_loop *loop);

#endif
