/* Schedules: how a graph's loops run.
 *
 * Each computed tensor starts as a stage of plain loops: its output axes, then its reduction axes.
 * A primitive checks first and changes last. If it accepts, the result is still the definition's
 * (float sums may be regrouped), and the step joins the trace. If it refuses, nothing has changed,
 * and the context's error says why and what to try. */
#ifndef WEFT_SCHEDULE_H
#define WEFT_SCHEDULE_H

#include <weft/graph.h>
#include <weft/target.h>

typedef struct weft_schedule weft_schedule;
typedef struct weft_stage weft_stage;
typedef struct weft_loop weft_loop;

WEFT_API weft_schedule *weft_schedule_create(const weft_graph *graph, const weft_target *target);
/* Schedules each stage that no primitive has been applied to, with the primitives below. */
WEFT_API weft_status weft_apply_default_rules(weft_schedule *schedule);
/* Takes, now, the steps that those rules would take for the kernel that the stage ends up in, so
 * that further steps go on from there. The trace gets the steps themselves. `except` is NULL, or
 * names primitives with spaces between them. Their steps are left out, and so are any that then no
 * longer apply. It comes before any step that changes the stage's loops or place. */
WEFT_API weft_status weft_apply_defaults(weft_stage *stage, const char *except);

/* The trace as a schedule file. */
WEFT_API const char *weft_schedule_text(const weft_schedule *schedule);
/* Writes that text. Missing folders are made. On an error nothing changes. */
WEFT_API weft_status weft_schedule_save(const weft_schedule *schedule, const char *path);
/* Applies the steps of a schedule file. Messages name `file_name` and the line. The steps before
 * a refused one stay applied. */
WEFT_API weft_status weft_replay(weft_schedule *schedule, const char *text, size_t length,
                                 const char *file_name);
WEFT_API weft_status weft_replay_file(weft_schedule *schedule, const char *path);
/* The stages, what was fused into each and what flows between them, for Graphviz. */
WEFT_API const char *weft_schedule_graphviz(const weft_schedule *schedule);

/* Stages and loops have the names of their tensors and axes, with `_` for any character that is
 * not a letter, a digit or a dot, and a number added to a name that is taken. */
WEFT_API weft_stage *weft_find_stage(weft_schedule *schedule, const char *name);
WEFT_API weft_loop *weft_find_loop(weft_stage *stage, const char *name);
/* The output axis that a loop of that name runs through, or ran through before it was split or
 * fused, for weft_store_as and weft_store_blocked. -1 after an error. */
WEFT_API int weft_find_axis(weft_stage *stage, const char *name);
/* Stages go producers first, and loops outermost first. Each gives NULL past the last. */
WEFT_API weft_stage *weft_first_stage(const weft_schedule *schedule);
WEFT_API weft_stage *weft_next_stage(const weft_stage *stage);
WEFT_API weft_loop *weft_loop_at(const weft_stage *stage, int position);
WEFT_API int weft_loop_count(const weft_stage *stage);
WEFT_API const char *weft_stage_name(const weft_stage *stage);
WEFT_API const char *weft_loop_name(const weft_loop *loop);
WEFT_API weft_expr *weft_loop_extent(const weft_loop *loop);
WEFT_API bool weft_loop_reduces(const weft_loop *loop);

/* for x in 0..10: f(x)   becomes, by 4,   for x.outer in 0..3: for x.inner in 0..4:
 *                                           if x.outer * 4 + x.inner < 10: f(...)
 * `outer` and `inner` receive the new loops, and may be NULL. */
WEFT_API weft_status weft_split(weft_loop *loop, int64_t factor, weft_loop **outer,
                                weft_loop **inner);

/* for y in 0..3: for x in 0..5: f(y, x)   becomes   for y.x in 0..15: f(y.x / 5, y.x % 5)
 * The loops are neighbours, and both are output loops or both reduce. */
WEFT_API weft_status weft_fuse(weft_loop *outer, weft_loop *inner, weft_loop **fused);

/* for y: for x: for c   becomes, with (c, y),   for c: for x: for y
 * The loops take each other's places in the order given, and the rest stay. Output loops that end
 * up inside a reduction loop make a tile of accumulators. */
WEFT_API weft_status weft_reorder(int count, weft_loop *const *loops);

/* for y: for x   becomes   for y.outer: for x.outer: for y.inner: for x.inner
 * `tiled`, if not NULL, receives those four loops. */
WEFT_API weft_status weft_tile(weft_loop *y, weft_loop *x, int64_t y_factor, int64_t x_factor,
                               weft_loop **tiled);

/* for k in 0..3: f(k)   becomes   f(0); f(1); f(2) */
WEFT_API weft_status weft_unroll(weft_loop *loop);

/* for c in 0..8: f(c)   becomes   f(<0, 1, ..., 7>)
 * The loop is the innermost, and its guards become masks. If it reduces, each lane has its own
 * accumulator, and a tree merges the lanes after the reduction's loops. If it scans:
 * for i in 0..4: { s += f(i); y[i] = s }   becomes   v = f(<0, 1, 2, 3>)
 *                                                    v += v shifted by 1; v += v shifted by 2
 *                                                    y[<0, 1, 2, 3>] = s + v; s += v[3] */
WEFT_API weft_status weft_vectorize(weft_loop *loop);

/* for k in 0..4: vector c in 0..16: sum[c] += x[k] * w[c, k]   becomes
 * sum[<0, ..., 15>] = dot(sum[<0, ..., 15>], x[<0, ..., 3>], w[<0, ..., 63>])
 * One dot-product instruction takes all the iterations of a loop in an int32 sum of products. The
 * target needs one for factors of that size, and for that many products. If it makes a vector of
 * sums, the loop lies directly around a vector loop of one register. Otherwise it is the innermost.
 * The sums stay exact. It is fast where each factor's group lies side by side in memory. */
WEFT_API weft_status weft_dot(weft_loop *loop);

/* for n in 0..64: f(n)   becomes   parallel n in 0..64: f(n)
 * A stage has one such loop: an output loop outside its reduction. */
WEFT_API weft_status weft_parallel(weft_loop *loop);

typedef enum weft_binding {
    WEFT_WORK_GROUPS,
    WEFT_WORK_ITEMS,
} weft_binding;

/* for o in 0..9: for i in 0..64: f(o, i)   becomes   groups o in 0..9: items i in 0..64: f(o, i)
 * On a device, each iteration becomes a work-group or a work-item. A stage has one loop of groups,
 * and inside it any loops of items, whose extents multiply. The items of a reduction loop merge
 * their states in a tree. Its groups cannot, so it is factored as by weft_rfactor, and the partial
 * stage's axis is bound. The same goes for the groups of a scan. Its items scan in rounds through
 * local memory, as lanes do; they are the stage's only items, with at most its vector loop inside.
 */
WEFT_API weft_status weft_bind(weft_loop *loop, weft_binding binding);

/* for b: for r: sum += f(b, r)   becomes, on b,   for b: for r: sum.partial[b] += f(b, r)
 *                                                 for b: sum += sum.partial[b]
 * The new stage, given in `partial` if that is not NULL, has the output axes, then the factored
 * loop as one more, then the other reduction loops.
 *
 * A scan is split once, and factored at the outer part:
 * for b: for r: { s += f(b, r); y[b, r] = s }   becomes
 * for b: { s = 0; for r: { s += f(b, r); y.partial[b, r] = s } }
 * for b: { y.carry[b] = s; s += y.partial[b, last] }
 * for b: for r: y[b, r] = y.carry[b] + y.partial[b, r]
 * Only in y.carry does a block wait for the one before, and that scan can be factored again. */
WEFT_API weft_status weft_rfactor(weft_loop *loop, weft_stage **partial);

/* for b: for r: sum += f(b, r)   becomes, on b,   for b: part = 0
 *                                                        for r: part += f(b, r)
 *                                                        sum += part
 * Each iteration of a loop that reduces or scans has accumulators of its own. So a float sum of any
 * length keeps its rounding error small, with no second stage and no workspace. */
WEFT_API weft_status weft_subtotal(weft_loop *loop);

/* for i: square[i] = x[i] * x[i]   becomes   for i: sum += x[i] * x[i]
 * for i: sum += square[i]
 * The stage is gone afterwards. */
WEFT_API weft_status weft_inline(weft_stage *stage);

/* for i: { for r: a += x[i, r]; sum[i] = a }   becomes   for i: { for r: a += x[i, r]
 * for i: y[i] = sqrt(sum[i])                                      y[i] = sqrt(a) }
 * `consumer` is the stage's only reader, and takes each element once; it may transpose or reshape.
 * It is gone afterwards. NULL fuses one reader after another, for as long as they qualify. */
WEFT_API weft_status weft_fuse_post_ops(weft_stage *stage, weft_stage *consumer);

/* for row: top[row] = ...                     becomes, at row,   for row:
 * for row: for i: y[row, i] = ... top[row]                         top[0] = ...
 *                                                                  for i: y[row, i] = ... top[0]
 * Each iteration of `loop` computes just the region that it reads. Every reader of the stage must
 * run inside `loop`. */
WEFT_API weft_status weft_compute_at(weft_stage *stage, weft_loop *loop);

/* for n: for y: { rows[y..y+3] = ...; use rows }   becomes, at n,
 * for n: { allocate 3 rows; for y: { rows[(y+2) % 3] = ... (all three when y is 0); use rows } }
 * For a stage that is computed at a loop inside `loop`: keeps its storage from one iteration to the
 * next, so that a window that slides along one axis computes each element once. The storage folds
 * to the size of the window, unless vectors run along that axis. */
WEFT_API weft_status weft_store_at(weft_stage *stage, weft_loop *loop);

/* t[n, c, x] at (n * C + c) * X + x   becomes, with (0, 2, 1),   t[n, c, x] at (n * X + x) * C + c
 * `order` lists the output axes from the slowest in memory to the fastest. Loops do not change. */
WEFT_API weft_status weft_store_as(weft_stage *stage, int count, const int *order);

/* t[c, x] at c * X + x   becomes, on axis 0 by 8,   t[c, x] at (c / 8 * X + x) * 8 + c % 8
 * Cuts one axis into blocks, whose elements lie side by side. The last block is padded. A second
 * step blocks a second axis, which then varies fastest within the tiles that the two make. */
WEFT_API weft_status weft_store_blocked(weft_stage *stage, int axis, int64_t block);

typedef enum weft_memory {
    WEFT_LOCAL_MEMORY,
    WEFT_TEXTURE,
} weft_memory;

/* t[i] in a buffer   becomes, in a texture,   component i % 4 of texel i / 4
 * On a device. Local memory is for a stage that is computed inside a work-group; such a stage is
 * there anyway while it fits, and this step makes it an error of weft_compile if it does not. A
 * texture is for a copy of a constant, or a stage whose vectors store whole texels. */
WEFT_API weft_status weft_store_in(weft_stage *stage, weft_memory memory);

/* for y: for x: for ry: for rx: max ...   becomes, with "separable",
 * for y: for x: for ry: max ...;  for y: for x: for rx: max ...
 * Swaps the definition for an equivalent one that its operator offers. */
WEFT_API weft_status weft_choose(weft_stage *stage, const char *name);

/* for i: y[i] = f(w[i])   becomes   for i: w.cache[i] = w[i]
 *                                   for i: y[i] = f(w.cache[i])
 * Gives the stage its own copy of a tensor that it reads, to place and lay out like any stage. A
 * copy of a constant is made at compile time, unless its loops are scheduled. */
WEFT_API weft_status weft_cache_read(weft_stage *stage, const char *tensor, weft_stage **cache);

/* for i: f(x[i])   becomes   for i: { prefetch x[i + distance]; f(x[i]) }
 * Asks for what iteration i + distance of `loop` reads of `tensor`; of a ragged segment, for its
 * start. */
WEFT_API weft_status weft_prefetch(weft_loop *loop, const char *tensor, int64_t distance);

/* for i in 0..2: for j in 0..4: f(w[i, ...])   becomes, for a `w` of 64 elements,
 * for i in 0..2: for j in 0..4: { prefetch w[i * 32 + j * 8 + distance]; f(w[i, ...]) }
 * Goes once through the memory of `tensor`, at an even pace over the stage's loops and `distance`
 * elements ahead. So while the loops reuse one panel of weights, the next one arrives. Each turn of
 * the innermost serial loop asks for one cache line, which may lie past the end. A stage has one
 * such hint. It follows later steps, and lapses if the stage stops reading the whole tensor. */
WEFT_API weft_status weft_prefetch_evenly(weft_stage *stage, const char *tensor, int64_t distance);

/* for i: y[<...>] = f(i)   becomes   for i: stream y[<...>] = f(i)
 * Whole, aligned vectors bypass the cache. For results that are too large to stay in it. */
WEFT_API weft_status weft_store_nontemporal(weft_stage *stage);

/* for y: for x: for c: for ry: for rx: max ...   becomes   for ...: pool.input[...] = ...
 *                                                          pool.call = arm_max_pool_s8(pool.input)
 *                                                          for ...: pool[...] = pool.call[...]
 * Hands a stock operator to the library of the target's vendor, or says which of the kernel's
 * conditions fails. The stages before and after the call are ordinary ones. They pad, change the
 * layout, rescale and take post-ops, and cost nothing where they would only copy. */
WEFT_API weft_status weft_offload(weft_stage *stage);

/* Keeps the default rules from offloading the stage. They still schedule it as on any target. */
WEFT_API weft_status weft_no_offload(weft_stage *stage);

/* Changes nothing, and so keeps the default rules away from a stage that has no other step. */
WEFT_API weft_status weft_keep(weft_stage *stage);

#endif
