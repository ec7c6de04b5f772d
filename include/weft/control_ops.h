/* Stock operators that are made of loops and updates: recurrent layers, scatters and selection.
 * What ops.h says of all operators holds for these too. */
#ifndef WEFT_CONTROL_OPS_H
#define WEFT_CONTROL_OPS_H

#include <weft/ops.h>

/* Recurrent layers, of floats. The shapes and the order of the gates are ONNX's. The number of
 * steps and the batch may be run-time sizes, and the code does not grow with either. */

typedef enum weft_direction {
    WEFT_FORWARD,
    WEFT_BACKWARD,
    WEFT_BIDIRECTIONAL, /* two directions, the forward one first */
} weft_direction;

typedef struct weft_activation {
    weft_expr *(*function)(weft_expr *value, const void *data);
    const void *data;
} weft_activation;

/* Only the first two fields are required. */
typedef struct weft_recurrent_options {
    weft_tensor *input_weights;  /* [directions, gates * hidden, features] */
    weft_tensor *hidden_weights; /* [directions, gates * hidden, hidden] */
    weft_tensor *bias;           /* [directions, 2 * gates * hidden]: one for each of the above */
    /* [batch] integers, each from 0 to the number of steps. Past its length a sequence gives zeros
     * and keeps its state. The last state of an empty one is zero. */
    weft_tensor *lengths;
    weft_tensor *initial_hidden; /* [directions, batch, hidden] */
    weft_tensor *initial_cell;   /* the same, for an LSTM */
    weft_tensor *peepholes;      /* for an LSTM, [directions, 3 * hidden]: input, output, forget */
    weft_direction direction;
    bool batch_first;         /* the batch is the first axis of the input, states and results */
    bool input_forget;        /* an LSTM's forget gate is 1 - its input gate */
    bool linear_before_reset; /* a GRU resets the hidden product, as PyTorch's does */
    double clip;              /* bounds the size of each gate before its activation */
    weft_activation activations[2][3]; /* for each direction */
} weft_recurrent_options;

typedef struct weft_recurrence {
    weft_tensor *sequence; /* [steps, directions, batch, hidden]: every step's hidden state */
    weft_tensor *hidden;   /* the last states, shaped as the initial ones */
    weft_tensor *cell;     /* NULL unless it is an LSTM */
} weft_recurrence;

/* The input of each is [steps, batch, features]. */

/* The gates are input, output, forget and candidate. The activations are for the first three, the
 * candidate and the cell; by default sigmoid, tanh and tanh. */
WEFT_API weft_recurrence weft_lstm(const char *name, weft_tensor *input,
                                   weft_recurrent_options options);
/* The gates are update, reset and candidate. The activations are for the first two and the
 * candidate; by default sigmoid and tanh. */
WEFT_API weft_recurrence weft_gru(const char *name, weft_tensor *input,
                                  weft_recurrent_options options);
/* There is one gate and one activation, by default tanh. */
WEFT_API weft_recurrence weft_rnn(const char *name, weft_tensor *input,
                                  weft_recurrent_options options);

/* Scatters. Each gives a copy of the input into which `reducer` has merged the updates, in their
 * row-major order. A NULL reducer replaces the element, so the last update wins. A negative index
 * counts from the end, and one that is out of range stops the graph with a status. */

/* The indices and the updates have one shape. Each update goes to its own position, except along
 * `axis`, where its index says. */
WEFT_API weft_tensor *weft_scatter_elements(const char *name, weft_tensor *input,
                                            weft_tensor *indices, weft_tensor *updates, int axis,
                                            const weft_reducer *reducer);
/* The last axis of `indices` holds a position in the first axes of the input. The updates have the
 * shape that weft_gather_nd would give. */
WEFT_API weft_tensor *weft_scatter_nd(const char *name, weft_tensor *input, weft_tensor *indices,
                                      weft_tensor *updates, const weft_reducer *reducer);

/* Selection. */

typedef struct weft_top_options {
    weft_expr *count; /* k: an index of sizes, no more than the axis's extent */
    int axis;         /* of at most 2^30 elements */
    bool smallest;
} weft_top_options;

/* The k largest or smallest elements along an axis, the best first. Of equal ones the earlier comes
 * first, and NaN is the largest value. `indices`, if not NULL, receives their int64 positions. */
WEFT_API weft_tensor *weft_top_k(const char *name, weft_tensor *input, weft_top_options options,
                                 weft_tensor **indices);

/* weft_reduce_segments, where segment i is from begins[i] up to ends[i], so that segments may
 * overlap or leave gaps. As in a slice, a negative bound counts from the end, and one outside the
 * values is moved to their edge. */
WEFT_API weft_tensor *weft_reduce_ranges(const char *name, weft_tensor *values, weft_tensor *begins,
                                         weft_tensor *ends, weft_reduction kind);

#endif
