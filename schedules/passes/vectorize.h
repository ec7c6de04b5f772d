/* What the parts of the vectoriser share. Expressions come in as scalars that use the lane
 * variable, and are analysed in that form. */
#ifndef WEFT_SCHEDULES_PASSES_VECTORIZE_H
#define WEFT_SCHEDULES_PASSES_VECTORIZE_H

#include "schedules/passes/passes.h"

typedef struct vector_loop {
    weft_context *context;
    const weft_target *target;
    weft_expr *lane;
    int lanes;
    pointer_map *lane_values; /* of expressions that use no variable but a lane */
    pointer_list contended;   /* buffers in which other work-items may be storing meanwhile */
} vector_loop;

/* An index as `base + offsets[lane]`, where the base has no constant term. */
typedef struct lane_pattern {
    weft_expr *base;
    int64_t *offsets;
} lane_pattern;

/* In an order that makes the state of a conjunction the least of its parts'. */
typedef enum lane_state {
    LANE_OFF,
    LANE_UNKNOWN,
    LANE_ON,
} lane_state;

/* The code under some branches that became masks. Its rewriter turns scalars into vectors. */
typedef struct mask_scope {
    rewriter widener;
    const vector_loop *loop;
    struct mask_scope *outer;
    pointer_list conditions; /* what it adds to the outer scope's mask */
    lane_state *states;      /* under the whole mask */
} mask_scope;

/* vectorize_lanes.c: what is known of each lane at compile time. */

weft_expr *at_lane(const vector_loop *loop, weft_expr *expr, int lane);
bool find_lane_pattern(const vector_loop *loop, weft_expr *index, lane_pattern *pattern);
/* The states once `conditions` hold too. `states` is NULL where every lane is on. */
lane_state *narrow_states(const vector_loop *loop, const lane_state *states,
                          const pointer_list *conditions);
int count_lanes(const vector_loop *loop, const lane_state *states, lane_state wanted);

/* vectorize.c */

/* The body of a loop has no `outer`, and no conditions. Clear the scope's widener when done. */
mask_scope open_scope(const vector_loop *loop, mask_scope *outer, pointer_list conditions);
weft_expr *widen(mask_scope *masking, weft_expr *expr);
/* A condition as a vector that will steer values of type `steered`. */
weft_expr *widen_condition(mask_scope *masking, weft_expr *condition, weft_type steered);
/* The scope's whole mask, and the conjunction of `more`. */
weft_expr *widen_mask(mask_scope *masking, const pointer_list *more, weft_type steered);
/* The vector that is true in the lanes below `limit`, or in the others. */
weft_expr *lanes_below(weft_expr *limit, int lanes, weft_type steered);
weft_expr *lanes_from(weft_expr *limit, int lanes, weft_type steered);
/* An expression that does not use the lane, made safe to compute when every lane is off. */
weft_expr *guard_invariant(mask_scope *masking, weft_expr *expr);

/* vectorize_memory.c */

weft_expr *widen_load(mask_scope *masking, weft_expr *load);
statement *widen_store(mask_scope *masking, const statement *store);

/* vectorize_dot.c */

/* A LOOP_DOT as one store of an EXPR_DOT. NULL if the passes before have left it another shape, as
 * where a region has fewer outputs than a vector. `shared` has no lanes yet. */
statement *vectorize_dot(const vector_loop *shared, const statement *loop);

/* vectorize_shuffle.c */

/* The `count` lanes of `vector` from `first` on. Those that it lacks hold any value. */
weft_expr *slice_lanes(weft_expr *vector, int first, int count);
/* Equally wide `vectors` laid end to end, and cut to `lanes`. Overwrites `vectors`. */
weft_expr *join_vectors(weft_expr **vectors, int count, int lanes);
/* The vector whose lane k is lane `positions[k]` of equally wide `vectors` laid end to end, or any
 * value where that is negative. Overwrites both arrays. */
weft_expr *pick_lanes(weft_expr **vectors, int count, int *positions, int lanes);

#endif
