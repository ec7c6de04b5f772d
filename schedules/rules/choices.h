/* The choices that the rules make. An adviser hears each of them with the rule's own answer, and
 * may give another. That is how the tuner searches. No answer can make a schedule wrong, since each
 * step still goes through a primitive. */
#ifndef WEFT_SCHEDULES_RULES_CHOICES_H
#define WEFT_SCHEDULES_RULES_CHOICES_H

#include <weft/schedule.h>

typedef enum topic {
    /* Which kernels there are, and what lies between them. */
    TOPIC_OFFLOAD,
    TOPIC_FORM, /* the position of one that its operator offers, or -1 */
    TOPIC_INLINE,
    TOPIC_RECOMPUTE,      /* it is inlined since it does not fit its reader's group */
    TOPIC_POST_OP,        /* it is fused into its producer */
    TOPIC_JOIN_GROUP,     /* it is computed row by row inside its reader */
    TOPIC_SLIDING_ROWS,   /* in a strip that it slides through inside its reader, or 0 */
    TOPIC_STRIP_ROWS,     /* in a strip of the chain of products that it ends, or 0 */
    TOPIC_INNERMOST_AXIS, /* in memory, or -1 to leave that to the rules */

    /* The fields of a configuration. */
    TOPIC_BLOCK_TERMS,
    TOPIC_PANELS,
    TOPIC_TILE_VECTORS,
    TOPIC_TILE_ROWS,
    TOPIC_COLUMNS_OUTERMOST,
    TOPIC_ROW_BLOCK,
    TOPIC_DEPTH_UNROLL,
    TOPIC_DEPTH_BLOCK,
    TOPIC_VECTOR_DIMENSION,
    TOPIC_VECTOR_WIDTH,
    TOPIC_ROW_TILE_VECTORS,
    TOPIC_ROW_TILE_ROWS,
    TOPIC_JAMMED_OUTPUTS,
    TOPIC_UNROLL_LIMIT,
    TOPIC_PARALLEL_LOOPS,
    TOPIC_CHUNK,
    TOPIC_NONTEMPORAL,
    TOPIC_REDUCTION_ITEMS,
    TOPIC_OUTPUT_ITEMS,
    TOPIC_COUNT,
} topic;

typedef struct rule_choice {
    topic subject;
    int64_t usual; /* the rule's own answer */
    int64_t least;
    int64_t most;
} rule_choice;

/* One that needs more state embeds this as its first member. */
typedef struct adviser adviser;
struct adviser {
    int64_t (*advise)(adviser *self, const weft_stage *stage, rule_choice asked);
};

#endif
