/* The inside of a schedule. A stage is its own copy of a formula, with a list of loops that split
 * and fuse have derived from the formula's axes. Nothing is lowered until the schedule is done. */
#ifndef WEFT_SCHEDULES_STAGE_SCHEDULE_H
#define WEFT_SCHEDULES_STAGE_SCHEDULE_H

#include "ir/loops/module.h"
#include "targets/target.h"

#include <weft/schedule.h>

enum {
    MAX_AXES = 2 * WEFT_MAX_RANK,
    MAX_LOOPS = 64,    /* in a stage at one time */
    MAX_LANES = 256,   /* in a vector loop */
    MAX_UNROLL = 1024, /* copies of a stage's body */
    MAX_NESTING = 16,  /* stages computed inside each other */
    MAX_BLOCK = 4096,  /* of a blocked axis */
    MAX_BLOCKED_AXES = 2,
    MAX_DEVICE_LANES = 16,
    TEXEL = 4,         /* elements */
    MAX_HISTORY = 256, /* loops that a stage has had in all */
};

typedef struct prefetch {
    weft_tensor *tensor;
    int64_t distance;
} prefetch;

/* An instruction that can multiply the factors of a sum of products. */
typedef struct dot_match {
    const dot_instruction *instruction; /* or NULL */
    int first_factor;                   /* which of the two is its first operand */
} dot_match;

/* A loop runs from 0 up to its extent. */
struct weft_loop {
    weft_stage *stage;
    const char *name;
    int index;         /* in the stage's `history` */
    weft_expr *extent; /* in terms of sizes, the stage's axes and guarded reads */
    bool reduces;      /* or scans */
    uint32_t axes;     /* a bit for each of the stage's axes that it helps to run through */
    loop_kind kind;
    dot_match dot;         /* of a LOOP_DOT */
    bool has_subtotals;    /* by weft_subtotal */
    pointer_list computed; /* the stages that are computed at it */
    pointer_list stored;   /* and those that are stored at it, by weft_store_at */
    pointer_list prefetches;
};

/* whole = outer * inner->extent + inner. A split starts from the whole, and a fuse ends with it. */
typedef struct relation {
    bool is_split;
    weft_loop *whole;
    weft_loop *outer;
    weft_loop *inner;
} relation;

/* Where each element of a tensor lies in its buffer. */
typedef struct layout {
    int order[WEFT_MAX_RANK]; /* the axes, from the slowest to the fastest */
    int blocked_count;
    int blocked_axes[MAX_BLOCKED_AXES]; /* within a block, from the slowest to the fastest */
    int64_t blocks[WEFT_MAX_RANK];      /* the length of each axis's blocks, or 0 */
} layout;

/* One of the values that a stage computes. */
typedef struct result {
    weft_tensor *tensor; /* what its readers read */
    weft_expr *value;
    layout storage;
    int output;                 /* its position among the graph's outputs, or -1 */
    const requirement *checked; /* or NULL */
    /* A loop, a branch, an update or the graph's state needs it in memory: as a condition, because
     * it overwrites or is overwritten, or as the next value of one that is carried. */
    bool is_held;
} result;

/* Every read in a stage's expressions has a guard, which fails outside the tensor. */
struct weft_stage {
    weft_schedule *schedule;
    weft_context *context;
    const char *name;
    const char *long_name; /* another that finds it, if `name` was shortened; otherwise the same */
    weft_stage *prev, *next;
    int64_t position;            /* grows along the list */
    const char *removed_because; /* what became of it; NULL while it is in the list */

    const scope *scope; /* the innermost loop or arm that it lies in, or NULL */

    int rank;       /* output axes */
    int axis_count; /* those, and then the reduction's */
    weft_expr *axes[MAX_AXES];
    weft_expr *begins[MAX_AXES]; /* axes[i] is begins[i] plus the counter of history[i] */
    bool reduces;
    reduction reducing;
    weft_expr **places;   /* as in a formula */
    weft_expr *is_inside; /* with those, whether they lie in the tensors */
    uint32_t ordered;     /* of an update: a bit for each axis whose points may reach one element */
    int result_count;
    result results[WEFT_MAX_TUPLE];

    pointer_list origins; /* the names of the tensors that went into it */
    pointer_list inputs;  /* every tensor that it reads */
    pointer_list sources; /* the stages of those */
    pointer_list readers;
    weft_stage *made_for; /* the one whose step added it, or NULL */
    pointer_list heirs;   /* those that it was inlined or fused into */

    int loop_count;
    weft_loop *loops[MAX_LOOPS];
    pointer_list history; /* every loop that it has had, first those of its axes */
    pointer_list relations;
    weft_loop *computed_at; /* NULL at the top level */
    weft_loop *stored_at;   /* NULL if where it is computed */
    bool is_nontemporal;
    prefetch even_prefetch; /* its tensor is NULL without weft_prefetch_evenly */
    bool is_local;          /* by weft_store_in */
    bool is_texture;
    /* Then it has no loops, and its value only says what it reads. */
    const struct vendor_call *call;

    bool has_steps;    /* the trace names it */
    bool is_edited;    /* a user has taken a step on it, and not said `keep` since */
    bool is_arranged;  /* its loops or its place are not as they began */
    bool is_laid_out;  /* a step has set its layout */
    bool is_rewritten; /* its values are not those of its formula */
    /* As is_edited, for store_blocked alone. It still holds once the stage has its defaults. */
    bool is_blocked_by_user;
};

struct weft_schedule {
    weft_context *context;
    const weft_graph *graph;
    const weft_target *target;
    weft_stage *stages;      /* producers first */
    pointer_map *producers;  /* tensor -> its stage, which may have been inlined since */
    pointer_map *names;      /* interned name -> stage */
    pointer_map *suffixes;   /* interned name -> the last number added to it */
    pointer_list calls;      /* vendor_call */
    pointer_list declined;   /* the tensors of weft_no_offload */
    pointer_list trace;      /* lines of a schedule file */
    pointer_list history;    /* every stage that it has had */
    bool is_following_rules; /* the present steps are not a user's */
};

/* names.c */

const char *clean_name(weft_context *context, const char *name);
/* The tensor's own name, shortened and cleaned. */
const char *name_as_word(const weft_tensor *tensor);
void name_stage(weft_stage *stage, const char *wanted);
const char *name_loop(const weft_stage *stage, const char *wanted);
/* What a schedule calls it: its stage's name, or else its own, cleaned. */
const char *input_name(const weft_schedule *schedule, const weft_tensor *tensor);

/* stage.c */

/* Gives the schedule the first stages of `graph`, unless that is NULL, and no steps. */
void restart_schedule(weft_schedule *schedule, const weft_graph *graph);
/* A stage with no axes or values yet, before `next` and in the same scope; or at the end if
 * that is NULL. */
weft_stage *add_stage(weft_schedule *schedule, const char *name, weft_stage *next);
/* Gives the stage the axes, values and plain loops of `definition`. Call update_reads next. */
void define_stage(weft_stage *stage, const formula *definition);
/* The same for a stage that has readers: its one result keeps its tensor and its place. */
void redefine_stage(weft_stage *stage, const formula *definition);
void add_axis(weft_stage *stage, weft_expr *axis, weft_expr *begin, weft_expr *extent,
              bool reduces);
/* Moves a scan's one loop to the end, where one running state is enough. */
void put_scan_last(weft_stage *stage);
result *add_result(weft_stage *stage, weft_tensor *tensor, weft_expr *value);
/* A new stage that copies `source` into a new tensor. */
weft_stage *add_copy(weft_schedule *schedule, const char *name, weft_tensor *source,
                     weft_stage *next);
void move_stage(weft_stage *stage, weft_stage *next);
/* Takes the stage out of the list, and then any that only it needed. With a `removed_because` it
 * has been inlined, and its values stay known. With NULL, nothing reads it. */
void remove_stage(weft_stage *stage, const char *removed_because);
void drop_unused_results(weft_stage *stage);

weft_stage *producer_of(const weft_schedule *schedule, const weft_tensor *tensor);
result *result_of(weft_stage *stage, const weft_tensor *tensor);
/* Whether one of its values is an output, the outcome of a check, or held. Such a value is stored
 * whole and row-major, even if no stage reads it. */
bool is_kept_result(const result *value);
bool is_kept_in_memory(const weft_stage *stage);
/* Which of those it is, for a refusal. */
const char *reason_for_keeping(const weft_stage *stage);
/* Whether it has places, and is neither an update nor a stack, whose loops are rectangular. */
bool is_ragged_stage(const weft_stage *stage);
/* The size of one accumulator, or 0 without a reduction. */
int64_t state_bytes(const weft_stage *stage);
/* The values of the constant that the stage only copies, with its loops untouched; or NULL. */
const weft_array *constant_copied(const weft_stage *stage);
/* The stage at the top level that it runs in, which may be itself. */
weft_stage *outermost_stage(weft_stage *stage);

/* kin.c. The kin of some stages are all those whose steps shape the same kernels. */

/* Adds the stage to a set, or if it is gone, the stages that took it over. */
void add_with_heirs(pointer_map *stages, const weft_stage *stage);
/* Adds their kin to a set of stages. */
void add_kin(const weft_schedule *schedule, pointer_map *stages);
/* One word of a line of the trace, interned; "" past the last. */
const char *word_of_step(weft_context *context, const char *line, int index);
/* The stage that a line of the trace names, which may be gone. */
weft_stage *stage_of_step(const weft_schedule *schedule, const char *line);

/* reads.c */

/* Each of these appends expressions of the stage: those that its loops' ranges use, those inside
 * the reduction, those that it stores, and all of them. */
void range_exprs(const weft_stage *stage, pointer_list *exprs);
void element_exprs(const weft_stage *stage, pointer_list *exprs);
void value_exprs(const weft_stage *stage, pointer_list *exprs);
pointer_list stage_exprs(const weft_stage *stage);
/* The distinct reads among `exprs`, inner ones first. */
pointer_list reads_in(const pointer_list *exprs);
pointer_list stage_reads(const weft_stage *stage);
/* Turns a count of elements, which may depend on run-time sizes, into a number. */
typedef double count_measure(const void *closure, weft_expr *count);
/* The first of the reads whose tensor has the most elements by that measure; NULL if none. */
weft_expr *largest_read(const pointer_list *reads, count_measure *measure, const void *closure);
int stage_node_count(const weft_stage *stage);
weft_expr *read_guard(const weft_expr *read);
/* A read that is zero outside the tensor. */
weft_expr *guarded_read(weft_tensor *tensor, weft_expr *const *indices);
/* A formula's expression as a stage holds it. */
weft_expr *guard_reads(weft_expr *expr);
/* Rewrites and simplifies each expression of the stage, and clears the rewriter. */
void rewrite_stage(weft_stage *stage, rewriter *self);
/* The reducer's merge of two states, of which `left` stands for the earlier elements. `merged` may
 * be either of them. */
void merge_states(const reduction *reducing, weft_expr *const *left, weft_expr *const *right,
                  weft_expr **merged);
/* One of a stage's values, with `state` as the result of its reduction. */
weft_expr *apply_epilogue(weft_expr *value, weft_expr *const *state);
/* Brings `inputs`, `sources` and the sources' `readers` up to date. */
void update_reads(weft_stage *stage);
/* Replaces each read of a stage that has been inlined by that stage's value. */
void resolve_inlined(weft_stage *stage);

/* calls.c */

/* The axes of a tensor from the slowest to the fastest, as what it is computed from lies in
 * memory. Channels go last where nothing has decided yet. */
void natural_order(const weft_schedule *schedule, weft_tensor *tensor, int *order);
/* Whether a vendor's kernel reads or writes the stage's buffer, which fixes its layout. */
bool is_pinned(const weft_stage *stage);
/* The tensor that a stage beside a call would copy byte for byte, so that one buffer can be both;
 * or NULL. */
weft_tensor *copied_for_call(const weft_stage *stage);

/* loops.c */

weft_loop *add_loop(weft_stage *stage, const char *name, weft_expr *extent, bool reduces,
                    uint32_t axes);
/* -1 if the loop has been split or fused. */
int loop_position(const weft_loop *loop);
/* Whether the loop's extent is the same for every output: it uses no axis, and reads no data. */
bool has_uniform_extent(const weft_loop *loop);
/* The position of the first loop that reduces, or the number of loops. */
int first_reducing(const weft_stage *stage);
/* The position of the first loop of that kind, or the number of loops. */
int first_of_kind(const weft_stage *stage, loop_kind kind);
/* The position of the reduction loop that is bound to work-items, or -1. */
int shared_reduction(const weft_stage *stage);
/* The position from which on the loops lie inside the accumulators' lifetime. */
int first_tiled(const weft_stage *stage);
/* How many of its loops have subtotals. */
int count_subtotals(const weft_stage *stage);
/* The accumulators of one thread or work-item. */
int64_t tile_bytes(const weft_stage *stage);
/* The local memory in which the items of the stage, and of those inside it, merge their states. */
int64_t tree_bytes(const weft_stage *stage);
/* A bit for each axis that `expr` uses. */
uint32_t axes_used(const weft_stage *stage, weft_expr *expr);
/* Those, and the axes that their ranges use in turn. */
uint32_t axes_needed(const weft_stage *stage, weft_expr *expr);
/* The loop that ran through the axis before any split or fuse. */
weft_loop *axis_loop(const weft_stage *stage, int axis);
/* Whether the loop has a kind, subtotals, a prefetch or a stage inside it. */
bool is_marked(const weft_loop *loop);
weft_expr *ceil_quotient(weft_expr *dividend, int64_t divisor);

/* Something about each loop in a stage's history. */
typedef struct loop_table {
    weft_expr *of[MAX_HISTORY];
} loop_table;

/* From the extents of the axes' loops, those of the rest. */
void spread_extents(const weft_stage *stage, loop_table *extents);
/* From the values of present loops, those of each earlier one that they settle. The extents are in
 * terms of the axes, and so may the values be. Appends each split loop whose value has to be
 * kept below its extent. */
void gather_values(const weft_stage *stage, const loop_table *extents, loop_table *values,
                   pointer_list *overruns);
/* Whether running past its extent would take the loop that it was split from past its own. */
bool is_outer_part(const weft_loop *loop);

/* dots.c */

/* The product that a reduction sums in int32, or NULL if it does anything else. */
weft_expr *integer_product(const reduction *reducing);
/* Whether the instruction takes every value of the product's factors, and cannot saturate. */
dot_match match_dot(const weft_schedule *schedule, const dot_instruction *instruction,
                    weft_expr *product);

/* layout.c */

layout row_major(void);
weft_expr *layout_count(const layout *storage, int rank, weft_expr *const *shape,
                        weft_context *context);
weft_expr *layout_offset(const layout *storage, int rank, weft_expr *const *shape,
                         weft_expr *const *indices, weft_context *context);
/* Where a read's element lies if its tensor is stored whole. */
weft_expr *read_offset(const weft_schedule *schedule, weft_expr *read);
/* How any tensor lies in memory. One that no stage computes is row-major. */
layout stored_layout(const weft_schedule *schedule, const weft_tensor *tensor);
/* Whether the loop is a vector loop or an unrolled one whose iterations lie side by side in what
 * `read` reads, from the start of a texel on. */
bool moves_whole_texels(const weft_loop *loop, weft_expr *read);

#endif
