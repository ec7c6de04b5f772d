/* Stock reducers and operators. They are written with the rest of this interface alone, so your own
 * can do all that these do.
 *
 * An operator takes the name of its result, and calls its inner tensors "<name>.max" and so on. Any
 * extent may be a run-time size; what an operator assumes of one, it checks with weft_require. A
 * negative axis counts from the end. float16 is computed in float32 and rounded once.
 *
 * functions.h, layers.h, rearrange.h and sampling.h have more operators, under the same rules.
 *
 * In the structs here, a field that is zero asks for its default. They will never gain fields. */
#ifndef WEFT_OPS_H
#define WEFT_OPS_H

#include <weft/tensor.h>

/* Reducers, for weft_reduce and weft_scan. */

/* These two keep the state of float16 elements in float32. */
WEFT_API const weft_reducer weft_sum;
WEFT_API const weft_reducer weft_product;
/* NaN wins. On bool these are "any" and "all". */
WEFT_API const weft_reducer weft_maximum;
WEFT_API const weft_reducer weft_minimum;
/* Element and state are (value, position), where the position is a signed integer. NaN wins, and a
 * tie goes to the first position, or with _last to the last. */
WEFT_API const weft_reducer weft_argmax;
WEFT_API const weft_reducer weft_argmax_last;
WEFT_API const weft_reducer weft_argmin;
WEFT_API const weft_reducer weft_argmin_last;
/* From floats, in one pass: (mean, sum of squared deviations, count), in float32 at least. */
WEFT_API const weft_reducer weft_welford;
/* From floats, in one pass: (maximum, sum of exp(element - maximum)), in float32 at least. */
WEFT_API const weft_reducer weft_online_exp_sum;

/* Functions of one element, for weft_map or any formula. The first two also take integers. */

WEFT_API weft_expr *weft_relu(weft_expr *value);
/* -1, 0 or 1. NaN stays NaN. */
WEFT_API weft_expr *weft_sign(weft_expr *value);
WEFT_API weft_expr *weft_sigmoid(weft_expr *value);
WEFT_API weft_expr *weft_softplus(weft_expr *value);
WEFT_API weft_expr *weft_gelu(weft_expr *value);
WEFT_API weft_expr *weft_gelu_tanh(weft_expr *value);
WEFT_API weft_expr *weft_hard_swish(weft_expr *value);
/* clamp(value * slope + offset, 0, 1) */
WEFT_API weft_expr *weft_hard_sigmoid(weft_expr *value, double slope, double offset);
WEFT_API weft_expr *weft_elu(weft_expr *value, double alpha);
/* weft_pow, but with products and a square root where the exponent is a small multiple of 1/2. */
WEFT_API weft_expr *weft_raise(weft_expr *base, double exponent);

/* Element-wise operators. Shapes broadcast as in NumPy, also where a run-time size is 1. */

/* The most inputs of weft_elementwise. */
#define WEFT_MAX_OPERANDS 8

WEFT_API weft_tensor *weft_map(const char *name, weft_tensor *input,
                               weft_expr *(*function)(weft_expr *value));
/* The inputs have one type. */
WEFT_API weft_tensor *weft_zip(const char *name, weft_tensor *left, weft_tensor *right,
                               weft_expr *(*function)(weft_expr *left, weft_expr *right));
/* `function` is called once, with an element of each input and with `data`. Only the first input
 * has to be there: the element of a NULL one is NULL. */
WEFT_API weft_tensor *weft_elementwise(const char *name, int count, weft_tensor *const *inputs,
                                       weft_expr *(*function)(weft_expr *const *elements,
                                                              const void *data),
                                       const void *data);

/* Reductions. Output axes are called i0, i1, ... and reduced ones r0, r1, ..., by their position
 * in the input. */

/* A set of axes, such as WEFT_AXIS(0) | WEFT_AXIS(-1). */
typedef uint32_t weft_axis_set;
#define WEFT_AXIS(axis) ((weft_axis_set)1 << ((weft_axis_set)(axis) % 32))
#define WEFT_ALL_AXES (~(weft_axis_set)0)

typedef enum weft_reduction {
    WEFT_REDUCE_SUM,
    WEFT_REDUCE_MEAN, /* of integers, rounded toward zero */
    WEFT_REDUCE_PRODUCT,
    WEFT_REDUCE_MAX,
    WEFT_REDUCE_MIN,
    WEFT_REDUCE_L1,
    WEFT_REDUCE_L2,
    WEFT_REDUCE_SUM_SQUARE,
    WEFT_REDUCE_LOG_SUM,
    WEFT_REDUCE_LOG_SUM_EXP, /* offers "online" */
    /* These give an int64 position, which is row-major over the reduced axes. Over a last axis of
     * 1,024 elements or more, they offer "blocked". */
    WEFT_REDUCE_ARGMAX,
    WEFT_REDUCE_ARGMAX_LAST,
    WEFT_REDUCE_ARGMIN,
    WEFT_REDUCE_ARGMIN_LAST,
} weft_reduction;

/* With `keep_axes`, the reduced axes stay in the result with extent 1. */
WEFT_API weft_tensor *weft_reduce_over(const char *name, weft_tensor *input, weft_reduction kind,
                                       weft_axis_set axes, bool keep_axes);

/* (sum of |element|^p)^(1/p), of floats. */
WEFT_API weft_tensor *weft_lp_norm(const char *name, weft_tensor *input, weft_axis_set axes,
                                   bool keep_axes, double p);

typedef struct weft_scan_options {
    int axis;
    bool exclusive; /* each sum leaves out its own element */
    bool reverse;
} weft_scan_options;

WEFT_API weft_tensor *weft_cumulative_sum(const char *name, weft_tensor *input,
                                          weft_scan_options options);

/* Normalisations, of floats. */

WEFT_API weft_tensor *weft_softmax(const char *name, weft_tensor *input, weft_axis_set axes);
WEFT_API weft_tensor *weft_log_softmax(const char *name, weft_tensor *input, weft_axis_set axes);

typedef struct weft_norm_options {
    weft_axis_set axes;
    double epsilon;     /* added under the square root */
    weft_tensor *scale; /* these broadcast to the input's shape, and may be NULL */
    weft_tensor *bias;
} weft_norm_options;

/* (input - mean) / deviation * scale + bias. Over other axes it is instance or group normalisation.
 * `statistics`, if not NULL, receives the mean and 1 / deviation, with the axes kept and in float32
 * at least. Offers "online". */
WEFT_API weft_tensor *weft_layer_norm(const char *name, weft_tensor *input,
                                      weft_norm_options options, weft_tensor **statistics);
/* input / (root mean square) * scale + bias */
WEFT_API weft_tensor *weft_rms_norm(const char *name, weft_tensor *input,
                                    weft_norm_options options);

/* These have no defaults. */
typedef struct weft_response_options {
    int64_t size;
    double alpha;
    double beta;
    double bias;
} weft_response_options;

/* input / (bias + alpha / size * the sum of squares over `size` places along axis 1)^beta */
WEFT_API weft_tensor *weft_local_response_norm(const char *name, weft_tensor *input,
                                               weft_response_options options);

/* Pools, of inputs shaped [n, c] and then [x], [y, x] or [z, y, x]. The window's axes are rz, ry
 * and rx. For channels-last data, transpose before and after; that costs nothing. With two or three
 * spatial axes, each pool but the one with indices offers "separable". */

#define WEFT_MAX_SPATIAL 3

typedef enum weft_window_kind {
    WEFT_WINDOW_EXPLICIT,
    /* Padded so that there are ceil(extent / stride) windows. An odd pad goes after or before. */
    WEFT_WINDOW_SAME_UPPER,
    WEFT_WINDOW_SAME_LOWER,
    /* Window i runs from floor(i * extent / output_size) to ceil((i + 1) * extent / output_size).
     */
    WEFT_WINDOW_ADAPTIVE,
} weft_window_kind;

/* Each list has an entry for each spatial axis, slowest first. */
typedef struct weft_window {
    weft_window_kind kind;
    int64_t kernel[WEFT_MAX_SPATIAL];
    int64_t strides[WEFT_MAX_SPATIAL];   /* default 1 */
    int64_t dilations[WEFT_MAX_SPATIAL]; /* default 1 */
    /* Only for explicit windows. `ceil_mode` adds a last window that overhangs the padding, unless
     * it would start past the data. */
    int64_t pads_begin[WEFT_MAX_SPATIAL];
    int64_t pads_end[WEFT_MAX_SPATIAL];
    bool ceil_mode;
    int64_t output_size[WEFT_MAX_SPATIAL]; /* all that an adaptive window uses */
} weft_window;

/* What an average divides by. The default is the number of elements that lie in the input. */
typedef struct weft_divisor {
    bool count_include_pad; /* padding counts too, but never the overhang of ceil_mode */
    int64_t fixed;          /* PyTorch's divisor_override */
} weft_divisor;

WEFT_API weft_tensor *weft_max_pool(const char *name, weft_tensor *input, weft_window window);
/* `indices` receives the int64 position of each first maximum in the whole input, or -1 for a
 * window of padding alone. `column_major` makes the first spatial axis the fastest in that
 * position. */
WEFT_API weft_tensor *weft_max_pool_with_indices(const char *name, weft_tensor *input,
                                                 weft_window window, bool column_major,
                                                 weft_tensor **indices);
WEFT_API weft_tensor *weft_average_pool(const char *name, weft_tensor *input, weft_window window,
                                        weft_divisor divisor);
/* (sum of |element|^p)^(1/p) */
WEFT_API weft_tensor *weft_lp_pool(const char *name, weft_tensor *input, weft_window window,
                                   double p);

/* Convolutions and matrix products. The two factors are floats of one type, or integers. Integers
 * of 8 or 16 bits may differ in type, and give int32. A bias has the result's type. */

typedef struct weft_conv_options {
    weft_window window; /* not adaptive; its kernel defaults to that of the weights */
    int64_t groups;     /* default 1 */
    weft_tensor *bias;  /* an element for each output channel, or NULL */
} weft_conv_options;

/* The input is shaped as a pool's, and the weights are [outputs, inputs / groups, kernel...]. The
 * reduction's axes are rc and the window's. */
WEFT_API weft_tensor *weft_conv(const char *name, weft_tensor *input, weft_tensor *weights,
                                weft_conv_options options);

typedef struct weft_matmul_options {
    bool transpose_left; /* these swap the last two axes */
    bool transpose_right;
    weft_tensor *bias; /* broadcasts to the result, and may be NULL */
} weft_matmul_options;

/* NumPy's matmul. The result's last axes are called m and n, and the reduced one rk. */
WEFT_API weft_tensor *weft_matmul(const char *name, weft_tensor *left, weft_tensor *right,
                                  weft_matmul_options options);

/* Resampling. */

typedef enum weft_resize_mode {
    WEFT_RESIZE_NEAREST, /* a tie goes down */
    WEFT_RESIZE_NEAREST_UP,
    WEFT_RESIZE_FLOOR,
    WEFT_RESIZE_CEIL,
    WEFT_RESIZE_LINEAR, /* along at most 4 axes; integers are rounded to the nearest */
} weft_resize_mode;

/* Where element i of the result lies in the input. These are ONNX's. */
typedef enum weft_resize_grid {
    WEFT_GRID_HALF_PIXEL,           /* (i + 1/2) / scale - 1/2 */
    WEFT_GRID_HALF_PIXEL_SYMMETRIC, /* the same, but centred where extent * scale is not whole */
    WEFT_GRID_PYTORCH_HALF_PIXEL,   /* the same, but 0 for a result of one element */
    WEFT_GRID_ALIGN_CORNERS,        /* the first and the last elements coincide */
    WEFT_GRID_ASYMMETRIC,           /* i / scale */
    WEFT_GRID_TF_HALF_PIXEL,        /* (i + 1/2) / scale */
} weft_resize_grid;

/* One of `shape` and `scales` is enough. Each has an entry for each axis. */
typedef struct weft_resize_options {
    weft_resize_mode mode;
    weft_resize_grid grid;
    weft_exprs shape;    /* default floor(extent * scale) */
    const float *scales; /* each stands for the simplest fraction that rounds to it */
} weft_resize_options;

/* Positions are exact fractions. One outside the input takes the value at its edge. */
WEFT_API weft_tensor *weft_resize(const char *name, weft_tensor *input,
                                  weft_resize_options options);

/* Views and other rearrangements. Each only changes indices, so once inlined it copies nothing. */

/* Axis k of the result is axis order[k] of the input. */
WEFT_API weft_tensor *weft_transpose(const char *name, weft_tensor *input, const int *order);
WEFT_API weft_tensor *weft_reshape(const char *name, weft_tensor *input, weft_exprs shape);
/* Broadcasts the input and `shape` against each other. */
WEFT_API weft_tensor *weft_expand(const char *name, weft_tensor *input, weft_exprs shape);

/* The positions begin, begin + step, ..., of which there are `count`. */
typedef struct weft_range {
    weft_expr *begin; /* default 0 */
    weft_expr *count; /* default the axis's extent */
    int64_t step;     /* default 1; may be negative */
} weft_range;

/* `ranges` has an entry for each axis. As with weft_at, a position outside the input gives zero. */
WEFT_API weft_tensor *weft_slice(const char *name, weft_tensor *input, const weft_range *ranges);
WEFT_API weft_tensor *weft_concat(const char *name, int count, weft_tensor *const *inputs,
                                  int axis);

typedef enum weft_pad_mode {
    WEFT_PAD_CONSTANT,
    WEFT_PAD_EDGE,    /* a a | a b c | c c */
    WEFT_PAD_REFLECT, /* c b | a b c | b a */
    WEFT_PAD_WRAP,    /* b c | a b c | a b */
} weft_pad_mode;

typedef struct weft_pad_options {
    weft_pad_mode mode;
    weft_exprs before; /* an index for each axis; a negative one crops */
    weft_exprs after;
    weft_expr *value; /* for WEFT_PAD_CONSTANT; default 0 */
} weft_pad_options;

WEFT_API weft_tensor *weft_pad(const char *name, weft_tensor *input, weft_pad_options options);

/* Replaces `axis` by the axes of `indices`. A negative index counts from the end, and one that is
 * out of range stops the graph with a status. Constant indices that follow a pattern become index
 * arithmetic. */
WEFT_API weft_tensor *weft_gather(const char *name, weft_tensor *input, weft_tensor *indices,
                                  int axis);
/* The same, where the last axis of `indices` holds a position in several axes of the input. Those
 * follow the first `batch_axes`, which the two tensors share. */
WEFT_API weft_tensor *weft_gather_nd(const char *name, weft_tensor *input, weft_tensor *indices,
                                     int batch_axes);

/* Ragged data: segments that lie end to end along the first axis of `values`, and may leave some of
 * it over. Lengths and orders are int32 or int64. A negative length, lengths that pass the end of
 * the values, and an order that is out of range each stop the graph with a status. */

typedef struct weft_ragged {
    weft_tensor *lengths;
    weft_tensor *values;
    weft_tensor *weights; /* in the same segments, or NULL */
} weft_ragged;

/* Segment i of the result is segment order[i]. Where the lengths have more than one axis, `order`
 * picks whole rows of segments. `total` is the first extent of the new values, and is checked; with
 * NULL, only the lengths are given. The values and the weights offer "blocked", whose outermost
 * axis is equal blocks of the result, so that threads get equal work whatever the lengths are. */
WEFT_API weft_ragged weft_permute_segments(const char *name, weft_ragged input, weft_tensor *order,
                                           weft_expr *total);
/* The sum, mean, maximum or minimum of each segment. An empty one gives 0. */
WEFT_API weft_tensor *weft_reduce_segments(const char *name, weft_tensor *values,
                                           weft_tensor *lengths, weft_reduction kind);

/* Quantised operators. They use no float, and are within one step of dequantising, applying the
 * operator and quantising. They saturate. A maximum or a view needs no such form: apply it to the
 * integers. WEFT_UNSUPPORTED means that 64 bits cannot hold that accuracy for these scales. */

/* The integer q, of 8 or 16 bits, stands for (q - zero_point) * scale. The scale is positive. */
typedef struct weft_quantization {
    weft_type type;
    double scale;
    int64_t zero_point;
} weft_quantization;

/* Integers and their meaning. */
typedef struct weft_quantized {
    weft_tensor *tensor;
    double scale;
    int64_t zero_point;
} weft_quantized;

WEFT_API weft_tensor *weft_requantize(const char *name, weft_quantized input, weft_quantization to);
WEFT_API weft_tensor *weft_quantized_add(const char *name, weft_quantized left,
                                         weft_quantized right, weft_quantization to);
WEFT_API weft_tensor *weft_quantized_mean(const char *name, weft_quantized input,
                                          weft_axis_set axes, bool keep_axes, weft_quantization to);
/* Padding that counts is the zero point. */
WEFT_API weft_tensor *weft_quantized_average_pool(const char *name, weft_quantized input,
                                                  weft_window window, weft_divisor divisor,
                                                  weft_quantization to);
/* The two factors are of 8 bits. */
WEFT_API weft_tensor *weft_quantized_mul(const char *name, weft_quantized left,
                                         weft_quantized right, weft_quantization to);
/* The input is of 8 bits. */
WEFT_API weft_tensor *weft_quantized_softmax(const char *name, weft_quantized input,
                                             weft_axis_set axes, weft_quantization to);

/* Integers of 8 or 16 bits whose zero point is 0. Subtract any other first. */
typedef struct weft_quantized_weights {
    weft_tensor *tensor;
    int64_t scale_count; /* 1, or one for each output channel or column */
    const double *scales;
} weft_quantized_weights;

/* The sums are exact, in int32; WEFT_UNSUPPORTED also means that they might not fit. The bias is a
 * constant of int32 with an element for each output channel or column, in steps of the input's
 * scale times that channel's. */
WEFT_API weft_tensor *weft_quantized_conv(const char *name, weft_quantized input,
                                          weft_quantized_weights weights, weft_conv_options options,
                                          weft_quantization to);
WEFT_API weft_tensor *weft_quantized_matmul(const char *name, weft_quantized left,
                                            weft_quantized_weights right,
                                            weft_matmul_options options, weft_quantization to);

#endif
