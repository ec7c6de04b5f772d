/* More operators that move or pick elements, under the rules of ops.h. */
#ifndef WEFT_REARRANGE_H
#define WEFT_REARRANGE_H

#include <weft/ops.h>

/* NumPy's tile, which repeats the whole input. `repeats` has an index for each axis. */
WEFT_API weft_tensor *weft_replicate(const char *name, weft_tensor *input, weft_exprs repeats);

/* Keeps the upper or the lower triangle of the last two axes, and makes the rest zero. It includes
 * the diagonal where column - row is the index `diagonal`, which may read a tensor; NULL is 0. */
WEFT_API weft_tensor *weft_triangle(const char *name, weft_tensor *input, bool is_upper,
                                    weft_expr *diagonal);

/* Has a new axis `axis` of extent `depth`, with `on` where the integer in `indices` points and
 * `off` elsewhere. A negative index counts from the end, and one out of range points nowhere. */
WEFT_API weft_tensor *weft_one_hot(const char *name, weft_tensor *indices, weft_expr *depth,
                                   int axis, weft_expr *off, weft_expr *on);

/* Where a block's pixels lie among the channels. */
typedef enum weft_block_order {
    WEFT_BLOCKS_BY_PIXEL,   /* (row, column, channel), as in TensorFlow */
    WEFT_BLOCKS_BY_CHANNEL, /* (channel, row, column), as in PyTorch's pixel_shuffle */
} weft_block_order;

/* From [n, c * block * block, y, x] to [n, c, y * block, x * block], and back. */
WEFT_API weft_tensor *weft_depth_to_space(const char *name, weft_tensor *input, int64_t block,
                                          weft_block_order order);
WEFT_API weft_tensor *weft_space_to_depth(const char *name, weft_tensor *input, int64_t block,
                                          weft_block_order order);

/* PyTorch's gather. The result has the shape of `indices`, each of which replaces its own position
 * along `axis`. They are checked as weft_gather's are. */
WEFT_API weft_tensor *weft_gather_elements(const char *name, weft_tensor *input,
                                           weft_tensor *indices, int axis);

/* For each i along `batch_axis`, reverses the first lengths[i] elements along `time_axis`. A length
 * that is out of range stops the graph with a status. */
WEFT_API weft_tensor *weft_reverse_sequences(const char *name, weft_tensor *input,
                                             weft_tensor *lengths, int batch_axis, int time_axis);

#endif
