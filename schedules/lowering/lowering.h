/* Lowering builds each stage's loop nest from the inside out. Tensors are read by their indices
 * until the nest reaches the loop where they are stored; only there do they become buffers. */
#ifndef WEFT_SCHEDULES_LOWERING_LOWERING_H
#define WEFT_SCHEDULES_LOWERING_LOWERING_H

#include "schedules/stage/schedule.h"

typedef struct lowering {
    weft_context *context;
    const weft_schedule *schedule;
    module *code;
    pointer_map buffers;   /* tensor -> its buffer, for those that are stored whole */
    pointer_map statuses;  /* interned message -> the status that stands for it */
    pointer_map constants; /* an interned digest of a constant's values -> its buffer */
    step *current;
    int64_t stack_left; /* for the current step's inner stages */
    int64_t local_left; /* the same, of a device's local memory */
    int slice_count;    /* how many of those stages have gone in the workspace instead */
} lowering;

/* Which of the threads, work-groups or work-items that run at the same time a piece of code is. */
typedef struct worker {
    weft_expr *index; /* NULL if there is only one */
    weft_expr *count;
    bool is_item;
} worker;

/* A box of a tensor's elements. It may stick out of the tensor. */
typedef struct region {
    weft_expr *begins[WEFT_MAX_RANK];
    weft_expr *extents[WEFT_MAX_RANK];
    /* What is left to compute of it, in terms of the stage's axes. */
    weft_expr *is_new;
    /* A bit for each axis along which its storage is a ring, where an index has its place modulo
     * the extent. */
    uint32_t folded;
} region;

/* operations.c */

/* The arithmetic of the stage and of those inside it, in terms of the graph's sizes. */
weft_expr *count_operations(const weft_stage *stage);
/* Roughly the instructions that they take. NULL if that depends on data. */
weft_expr *estimate_work(const weft_stage *stage);

/* nest.c */

/* A stage's loops, and what they stand for. */
typedef struct nest {
    lowering *owner;
    const weft_stage *stage;
    worker around; /* from the loops outside the nest */
    weft_expr *counters[MAX_LOOPS];
    weft_expr *lot;             /* which lot of the parallel loop's iterations this is, or NULL */
    rewriter axes;              /* from the stage's axes to their values */
    pointer_list output_guards; /* guard */
    pointer_list reduce_guards;
    /* From the loop at this position inwards, a reduction's update has conditions on its loads in
     * place of guards. It is past every level if the guards stay. */
    int first_predicated;
} nest;

/* A condition on a point of the nest, and the position of the loop directly around it. */
typedef struct guard {
    weft_expr *condition;
    int level;
} guard;

statement *lower_stage(lowering *owner, const weft_stage *stage, const region *box, worker around);
/* How a loop runs. One of a single item is no loop of items. */
loop_kind kind_at(const nest *self, int position);
/* Wraps `body` in the conditions on the outputs that lie directly inside the loop, and in those on
 * the reduction if `is_update`. */
statement *guard_level(const nest *self, int position, bool is_update, statement *body);
/* Wraps `body` in the loops from position `first` up to `end`, with their guards, their prefetches
 * and the stages that are placed at them. */
statement *wrap_loops(nest *self, int first, int end, bool is_update, statement *body);
/* Stores the stage's values, where `state` is the result of its reduction. */
statement *store_results(nest *self, weft_expr *const *state);

/* prefetch.c */

/* Puts the prefetches that belong directly inside a loop before its body. */
statement *prefetch_segment(nest *self, int position, statement *body);
/* Puts the others before the innermost statement. */
statement *add_prefetches(nest *self, statement *store);

/* tile.c */

/* The accumulators: one for each point of the output loops inside the reduction, and for each lane
 * of a vector loop that reduces. Each work-item has its own. */
typedef struct tile {
    nest *loops;
    int first; /* the position of the outermost loop inside their lifetime */
    int state_count;
    buffer *buffers[WEFT_MAX_TUPLE];
    weft_expr *slot; /* of lane 0 */
    weft_expr *lane; /* the counter of the vector loop that reduces, or 0 */
    int64_t lanes;
    const struct tile *total; /* the tile that this one holds subtotals for, or NULL */
    bool has_scalar_states;   /* each output has one accumulator, beside those of its neighbours */
} tile;

int tile_start(const weft_stage *stage);
/* Accumulators that live for the loops from position `first` on. */
tile make_tile(nest *loops, int first);
/* The most iterations that a loop has. */
int64_t most_trips(const nest *loops, int position);
void load_state(const tile *self, weft_expr *lane, weft_expr **state);
statement *merge_into(const tile *self, weft_expr *lane, weft_expr *const *element);
/* The same for the reduction's own element, in the form that a dot product needs. */
statement *merge_element(const tile *self, weft_expr *const *element);
/* Wraps `body` in the tile's output loops, and its loops of items. */
statement *over_tile(const tile *self, bool is_guarded, statement *body);
statement *start_tile(const tile *self);
/* Merges each accumulator of `part`, a tile that starts further in, into its fellow in `total`. */
statement *merge_subtotals(const tile *total, const tile *part);
/* Wraps `body` in the lifetime of the tile's accumulators. */
statement *allocate_tile(const tile *self, statement *body);

/* lanes.c */

/* Folds the upper half of the lanes onto the lower, until lane 0 has them all. */
statement *merge_lanes(const tile *self);
/* Folding leaves more lanes idle in each round. The unrolled outputs of a tile can instead fill
 * whole registers with each other's lanes. That leaves one accumulator for each output. */
statement *merge_lanes_together(tile *self);
/* Whether the tile has several outputs, and suits merge_lanes_together. */
bool can_merge_together(const tile *self);

/* ties.c */

/* A merge of `element` without the comparisons of positions that the order of the loops decides. */
statement *settle_ties(const nest *loops, weft_expr *const *element, statement *merge);

/* items.c */

/* Leaves the whole state with the first of the work-items that share a reduction. */
statement *merge_items(const tile *self);

/* scan.c */

/* The position of the first loop whose iterations a scan takes at once, in work-items or lanes. It
 * is the number of loops if there is none, or if the stage is no scan. */
int scan_step_start(const weft_stage *stage);
/* The loops from there on: they take in `element`, store their results, and advance the carry. */
statement *scan_step(const tile *carry, weft_expr *const *element);

/* counters.c */

/* Fills in the counters, the axes' values and the guards. */
void bind_counters(nest *self, const region *box);
/* One of the stage's expressions in terms of the counters. */
weft_expr *at_point(nest *self, weft_expr *expr);

/* predicates.c */

/* The same condition without the counters of the innermost loops, where their values cannot change
 * it: `4 * i + lane < 12` is `i < 3`. */
weft_expr *without_idle_counters(const nest *self, weft_expr *condition);
/* Sets `first_predicated`. Gives what is left of the guards that the update drops: the condition
 * that some point of its register tile is an output. */
weft_expr *choose_predicated_loops(nest *self);
/* Makes the element safe to compute without those guards, and the identity where they fail. */
void predicate_element(const nest *self, weft_expr **element);

/* regions.c */

/* A stage that keeps its storage from one iteration of the loop that it is computed at to the next.
 */
typedef struct sliding_window {
    const weft_stage *stage;
    region box;      /* of one iteration */
    int moving_axis; /* or -1 */
} sliding_window;

/* Puts the stages that are computed at a loop before that loop's body. Those that slide go in
 * `windows`, and have no storage yet. */
statement *add_inner_stages(const nest *outer, int position, statement *body,
                            pointer_list *windows);
/* The loop around a body from add_inner_stages, inside the storage of its windows. */
statement *close_loop(const nest *outer, int position, statement *body,
                      const pointer_list *windows);

/* workers.c */

/* Who runs the body of the loop at that position. */
worker worker_at(const nest *loops, int position);
/* The variable for `lot`, if the parallel loop may have more iterations than there are slices. */
weft_expr *make_lot(const nest *loops);
/* The parallel loop at that position; or one over lots, each of which runs its iterations of that
 * loop in turn. */
statement *run_in_parallel(const nest *loops, int position, statement *body);

/* buffers.c */

buffer *make_buffer(lowering *self, const char *name, weft_type type, buffer_home home,
                    weft_expr *count);
/* Makes the buffers of the signature. */
void declare_signature(lowering *self);
/* Whether the stage only copies a constant. If so, this makes the copy. */
bool pack_constant(lowering *self, const weft_stage *stage);
/* Gives an inner stage storage for `box` around `body`. */
statement *store_region(lowering *self, const weft_stage *stage, const region *box, worker owner,
                        statement *body);
/* Turns the reads that are left into loads. */
statement *flatten_reads(lowering *self, statement *code);
buffer *buffer_of(lowering *self, const weft_tensor *tensor);

/* calls.c */

/* Has each call write straight into an output that would only copy its result. */
void share_outputs(lowering *self);
/* Whether the stage only copies for a call. If so, its tensor gets its source's buffer. */
bool share_buffer(lowering *self, const weft_stage *stage);
statement *lower_call(lowering *self, const weft_stage *stage);
/* Notes what became of each operator, and fails on a fallback that the target forbids. */
void note_offloads(lowering *self);

/* scopes.c */

/* Gives each scope the buffer of its condition. A later turn runs a scope's steps again, so this
 * also keeps each buffer that comes into it or leaves it alive all through. */
void connect_scopes(lowering *self);

/* checks.c */

weft_expr *status_for(lowering *self, const char *message);
/* `if (!condition) return status`, where the status stands for `message`. */
statement *make_check(lowering *self, weft_expr *condition, const char *message);
/* What the entry checks of the sizes. */
statement *check_sizes(lowering *self);

#endif
