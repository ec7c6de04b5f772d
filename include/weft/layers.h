/* Layers that are built from the convolutions and products of ops.h, whose rules they follow. */
#ifndef WEFT_LAYERS_H
#define WEFT_LAYERS_H

#include <weft/ops.h>

typedef struct weft_conv_transpose_options {
    /* Those of the convolution that is transposed. Its pads crop the result, and a "same" window
     * makes it extent * stride long. */
    weft_conv_options conv;
    int64_t output_padding[WEFT_MAX_SPATIAL]; /* more places at the end of each axis */
    /* The spatial extents of the result, in place of pads. An odd pad goes before, unless the
     * window is WEFT_WINDOW_SAME_UPPER. */
    weft_exprs output_shape;
} weft_conv_transpose_options;

/* Of floats. The weights are [inputs, outputs / groups, kernel...]. Each element of the input meets
 * each tap at most once, so no inserted zero is multiplied. float16 is rounded before the bias. */
WEFT_API weft_tensor *weft_conv_transpose(const char *name, weft_tensor *input,
                                          weft_tensor *weights,
                                          weft_conv_transpose_options options);

/* PyTorch's fold. `patches` is [n, c * taps, places of the window], and each is added to the
 * [n, c, image...] where the window, which must be explicit, would have read it. */
WEFT_API weft_tensor *weft_sum_patches(const char *name, weft_tensor *patches, weft_exprs image,
                                       weft_window window);

/* NumPy's einsum, such as "bij,bjk->bik", of inputs of one type. They are multiplied two at a time,
 * and each letter is summed as soon as nothing later needs it. */
WEFT_API weft_tensor *weft_einsum(const char *name, const char *equation, int count,
                                  weft_tensor *const *inputs);

typedef struct weft_attention_options {
    double scale;   /* of the products; default 1 / sqrt(width) */
    double softcap; /* if positive, a score becomes softcap * tanh(score / softcap) */
    /* Floats to add to the scores, or bools that say which keys count. It broadcasts to [batch,
     * heads, queries, keys], but its last axis may end early, and then later keys do not count. */
    weft_tensor *mask;
    bool is_causal;          /* query i sees the keys up to i + past_length */
    weft_expr *past_length;  /* default 0 */
    weft_tensor *key_counts; /* integers: how many keys count, for each of the batch */
} weft_attention_options;

/* The scores on their way, each [batch, heads, queries, keys] and in float32 at least. */
typedef struct weft_attention_scores {
    weft_tensor *scaled;
    weft_tensor *masked;
    weft_tensor *capped;
    weft_tensor *shares; /* after the softmax */
} weft_attention_scores;

/* softmax(queries keys' * scale + mask) values, where each is [batch, heads, length, width]. Keys
 * and values may have fewer heads, each of which serves a run of the queries' heads. A query for
 * which no key counts gives zeros. `scores` may be NULL. */
WEFT_API weft_tensor *weft_attention(const char *name, weft_tensor *queries, weft_tensor *keys,
                                     weft_tensor *values, weft_attention_options options,
                                     weft_attention_scores *scores);

/* Rotates pairs of elements along the last axis. The last axis of `cosines` and `sines` has an
 * entry for each of n pairs, and their other axes broadcast to the input's. Pair i is elements i
 * and n + i, or if `interleaved`, 2i and 2i + 1. Elements from 2n on stay as they are. */
WEFT_API weft_tensor *weft_rotary_embedding(const char *name, weft_tensor *input,
                                            weft_tensor *cosines, weft_tensor *sines,
                                            bool interleaved);

#endif
