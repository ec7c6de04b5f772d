/* Control flow and updates: what one formula over a tensor's own axes cannot say. The tensors
 * inside a loop or a branch are ordinary ones, and are scheduled like any other. */
#ifndef WEFT_CONTROL_H
#define WEFT_CONTROL_H

#include <weft/tensor.h>

/* The most turns of one loop, and the deepest that loops and branches may nest. */
#define WEFT_MAX_TURNS INT32_MAX
#define WEFT_MAX_SCOPE_DEPTH 32

/* One turn of a loop, as its body sees it. The body fills in the last three fields. */
typedef struct weft_turn {
    weft_expr *number;           /* an index that counts from 0; no shape may use it */
    weft_tensor *const *carried; /* the carried values as the turn begins */
    weft_tensor **next;          /* the same as it ends, with the same types and shapes */
    weft_tensor **stacked;       /* values to keep from every turn */
    weft_expr *goes_on;          /* for a loop with a condition: whether another turn follows */
} weft_turn;

typedef struct weft_repeat_options {
    /* An index of sizes, and of the turns of loops around this one. NULL is WEFT_MAX_TURNS. */
    weft_expr *count;
    /* Whether there is a first turn, or NULL. A loop that has this stops as soon as `goes_on` is
     * false, and so cannot stack values: how many there are would depend on data. */
    weft_expr *condition;
    int carried_count;
    weft_tensor *const *initial; /* the carried values before the first turn */
    int stacked_count;
    /* Builds the tensors of one turn. It is called once, inside weft_repeat. */
    void (*body)(weft_turn *turn, void *data);
    void *data;
} weft_repeat_options;

/* A loop. `results` receives each carried value after the last turn, and then each stacked one,
 * with a new first axis for the turns. Nothing else that uses the turn may be read outside the
 * body.
 *
 * What uses neither the turn nor a carried value runs once, before the loop, even if that has no
 * turns. In a loop without a condition, so does a reduction that uses only the turn, such as the
 * product with an LSTM's input: it is computed for all turns together. */
WEFT_API weft_status weft_repeat(const char *name, weft_repeat_options options,
                                 weft_tensor **results);

/* results[k] is if_true[k] where `condition` holds, and otherwise if_false[k], which has the same
 * type and shape. The condition uses sizes, turns and elements of tensors, but no axes.
 *
 * What only one arm needs is computed, and its data checked, only if that arm is taken. What its
 * operators assume of run-time sizes has to hold either way. If the condition simplifies to a
 * constant, the other arm is not looked at, and may be NULL. */
WEFT_API weft_status weft_branch(const char *name, weft_expr *condition, int count,
                                 weft_tensor *const *if_true, weft_tensor *const *if_false,
                                 weft_tensor **results);

/* A copy of `start` in which, at each point of `axes`, the element at `places` is merged with
 * `value`. The reducer has one value in its state, and NULL replaces the element. `value` has the
 * type of `start`, and no reduction. A place outside the tensor stops the graph with a status.
 *
 * Points that reach one element do so in row-major order under every schedule, so the result is the
 * same on every run and target. An axis that is itself one of the places keeps its points apart,
 * and only the loops of such axes can be vectorized or shared among threads. */
WEFT_API weft_tensor *weft_update(const char *name, weft_tensor *start, const weft_reducer *reducer,
                                  weft_exprs axes, weft_exprs places, weft_expr *value);

#endif
