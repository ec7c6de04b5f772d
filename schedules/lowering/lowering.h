/* Lowering builds each stage's loop nest from the inside out. Tensors are read by their indices
 * until the nest reaches the loop where they are stored; only there do they become buffers. */
#ifndef WEFT_SCHEDULES_LOWERING_LOWERING_H
#define WEFT_SCHEDULES_LOWERING_LOWERING_H

#include "schedules/schedule.h"

typedef struct lowering {
    weft_context *context;
    const weft_schedule *schedule;
    module *code;
    pointer_map buffers;  /* tensor -> its buffer, for those that are stored whole */
    pointer_map statuses; /* interned message -> the status that stands for it */
    step *current;
    int64_t stack_left; /* for the current step's inner stages */
} lowering;

/* A box of a tensor's elements. It may stick out of the tensor. */
typedef struct region {
    weft_expr *begins[WEFT_MAX_RANK];
    weft_expr *extents[WEFT_MAX_RANK];
    /* What is left to compute of it, in terms of the stage's axes. */
    weft_expr *is_new;
} region;

/* nest.c */

/* A stage's loops, and what they stand for. */
typedef struct nest {
    lowering *owner;
    const weft_stage *stage;
    weft_expr *thread; /* the counter of the parallel loop around the nest, or NULL */
    weft_expr *counters[MAX_LOOPS];
    rewriter axes;              /* from the stage's axes to their values */
    pointer_list output_guards; /* guard */
    pointer_list reduce_guards;
} nest;

/* A condition on a point of the nest, and the position of the loop directly around it. */
typedef struct guard {
    weft_expr *condition;
    int level;
} guard;

statement *lower_stage(lowering *owner, const weft_stage *stage, const region *box,
                       weft_expr *thread);

/* counters.c */

/* Fills in the counters, the axes' values and the guards. */
void bind_counters(nest *self, const region *box);
/* One of the stage's expressions in terms of the counters. */
weft_expr *at_point(nest *self, weft_expr *expr);

/* regions.c */

region whole_region(const weft_stage *stage);
/* Puts the stages that are computed or stored at a loop around that loop's body. */
statement *add_guests(const nest *host, int position, statement *body);

/* buffers.c */

buffer *make_buffer(lowering *self, const char *name, weft_type type, buffer_home home,
                    weft_expr *count);
/* Makes the buffers of the signature. */
void declare_signature(lowering *self);
/* Whether the stage only copies a constant. If so, this makes the copy. */
bool pack_constant(lowering *self, const weft_stage *stage);
/* Gives an inner stage storage for `box` around `body`. */
statement *store_region(lowering *self, const weft_stage *stage, const region *box,
                        weft_expr *thread, statement *body);
/* Turns the reads that are left into loads. */
statement *flatten_reads(lowering *self, statement *code);
buffer *buffer_of(lowering *self, const weft_tensor *tensor);

/* checks.c */

/* `if (!condition) return status`, where the status stands for `message`. */
statement *make_check(lowering *self, weft_expr *condition, const char *message);
/* What the entry checks of the sizes. */
statement *check_sizes(lowering *self);

#endif
