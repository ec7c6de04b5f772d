/* Random networks of the stock operators, as models have them: several layers with views between,
 * tensors that are used twice, quantised parts and run-time sizes.
 *
 * A comparison with the interpreter must not depend on how sums are grouped. So each tensor records
 * whether it is exact, and only exact ones go into a step function such as argmax or rounding. */
#include "tests/schedules/random.h"

#include "ir/tensor/tensor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LAYERS = 7,
    MAX_ELEMENTS = 2500,
    /* Exact values are multiples of 1/32, so float32 holds every sum of them up to here. */
    LARGEST_EXACT = 1 << 18,
    /* Past this, cancellation could turn a rounding error into a difference that counts. */
    LARGEST_ROUNDED = 500,
};

typedef struct value {
    weft_tensor *tensor; /* NULL if the layer does not suit its input */
    double bound;        /* on the magnitudes */
    bool is_rounded;
} value;

/* One layer in the making. */
typedef struct layer {
    const char *name;
    value input;
    value other; /* any value so far */
    int rank;
    int axis; /* a random one */
    bool may_be_offloaded;
} layer;

static weft_type type_of(const layer *self)
{
    return self->input.tensor->type;
}

static bool is_single(const layer *self)
{
    return type_of(self) == WEFT_F32;
}

static bool is_exact_bytes(const layer *self)
{
    return (type_of(self) == WEFT_I8 || type_of(self) == WEFT_U8) && !self->input.is_rounded;
}

/* The extent of an axis, or 0 if it is a run-time size. */
static int64_t fixed_extent(const layer *self, int axis)
{
    const weft_expr *extent = weft_dim(self->input.tensor, axis);
    return is_constant(extent) ? extent->integer : 0;
}

/* A result that is as exact as the input, and at most `gain` times as large. */
static value from_input(const layer *self, weft_tensor *tensor, double gain)
{
    return (value){tensor, self->input.bound * gain, self->input.is_rounded};
}

static value rounded(weft_tensor *tensor, double bound)
{
    return (value){tensor, bound, true};
}

static value transpose(const layer *self)
{
    int order[WEFT_MAX_RANK] = {0};
    for (int i = 0; i < self->rank; i++) {
        int64_t other = random_between(0, i);
        order[i] = order[other];
        order[other] = i;
    }
    return from_input(self, weft_transpose(self->name, self->input.tensor, order), 1);
}

/* Joins an axis with the next, or splits it, as a channel shuffle does. */
static value reshape(const layer *self)
{
    int64_t groups = ONE_OF(2, 3, 4);
    int64_t extent = fixed_extent(self, self->axis);
    bool splits = extent && extent % groups == 0 && self->rank < 5;
    weft_expr *shape[WEFT_MAX_RANK] = {0};
    int rank = 0;
    for (int i = 0; i < self->rank; i++) {
        weft_expr *size = weft_dim(self->input.tensor, i);
        if (splits && i == self->axis) {
            shape[rank++] = INDEX(groups);
            shape[rank++] = INDEX(extent / groups);
        } else if (!splits && i == self->axis + 1) {
            shape[rank - 1] = weft_mul(shape[rank - 1], size);
        } else {
            shape[rank++] = size;
        }
    }
    return from_input(self, weft_reshape(self->name, self->input.tensor, (weft_exprs){rank, shape}),
                      1);
}

static value slice(const layer *self)
{
    weft_expr *extent = weft_dim(self->input.tensor, self->axis);
    int64_t step = ONE_OF(1, 2, 3, -1, -2);
    weft_range ranges[WEFT_MAX_RANK] = {0};
    ranges[self->axis] = (weft_range){step < 0 ? weft_add_int(extent, -1) : INDEX(ONE_OF(0, 1)),
                                      weft_ceil_div(extent, INDEX(llabs(step))), step};
    return from_input(self, weft_slice(self->name, self->input.tensor, ranges), 1);
}

static value pad(const layer *self)
{
    weft_expr *before[WEFT_MAX_RANK];
    weft_expr *after[WEFT_MAX_RANK];
    for (int i = 0; i < self->rank; i++) {
        before[i] = INDEX(ONE_OF(0, 0, 0, 1, 2));
        after[i] = INDEX(ONE_OF(0, 0, 0, 1, 3));
    }
    weft_pad_options options = {random_between(0, WEFT_PAD_WRAP), .before = {self->rank, before},
                                .after = {self->rank, after}};
    return from_input(self, weft_pad(self->name, self->input.tensor, options), 1);
}

static value gather(const layer *self)
{
    int64_t extent = greater(fixed_extent(self, self->axis), 1);
    weft_array *indices = array_of(WEFT_I64, 1, (int64_t[]){random_between(1, 9)}, NULL);
    for (int64_t i = 0; i < weft_array_count(indices); i++)
        weft_array_set_integer(indices, i, random_between(-extent, extent - 1));
    weft_tensor *picks = weft_constant(context, formatted("%s.picks", self->name), indices);
    return from_input(self, weft_gather(self->name, self->input.tensor, picks, self->axis), 1);
}

/* The other value if it has the input's type and shape, and otherwise the input itself. */
static value partner_of(const layer *self)
{
    const char *form = weft_tensor_describe(self->input.tensor);
    return strcmp(form, weft_tensor_describe(self->other.tensor)) ? self->input : self->other;
}

static value concatenate(const layer *self)
{
    value partner = partner_of(self);
    weft_tensor *parts[] = {self->input.tensor, partner.tensor};
    return (value){weft_concat(self->name, 2, parts, self->axis),
                   fmax(self->input.bound, partner.bound),
                   self->input.is_rounded || partner.is_rounded};
}

static weft_tensor *constant_of(const layer *self, const char *role, weft_type type, int rank,
                                const int64_t *shape, int64_t largest)
{
    weft_array *values = array_of(type, rank, shape, NULL);
    for (int64_t i = 0; i < weft_array_count(values); i++)
        weft_array_set_real(values, i, (double)random_between(-largest, largest));
    return weft_constant(context, formatted("%s.%s", self->name, role), values);
}

/* A residual connection, or a bias that is broadcast. */
static value add(const layer *self)
{
    if (!is_single(self))
        return (value){0};
    value partner = partner_of(self);
    if (partner.tensor == self->input.tensor) {
        int64_t shape[WEFT_MAX_RANK];
        for (int i = 0; i < self->rank; i++)
            shape[i] = i == self->axis ? greater(fixed_extent(self, i), 1) : 1;
        partner = (value){constant_of(self, "bias", WEFT_F32, self->rank, shape, 5), 5, false};
    }
    return (value){weft_zip(self->name, self->input.tensor, partner.tensor, weft_add),
                   self->input.bound + partner.bound, self->input.is_rounded || partner.is_rounded};
}

static value activate(const layer *self)
{
    if (!is_single(self) || ONE_IN(2))
        return from_input(self, weft_map(self->name, self->input.tensor, weft_relu), 1);
    weft_expr *(*const functions[])(weft_expr *) = {weft_sigmoid, weft_tanh, weft_erf};
    return rounded(weft_map(self->name, self->input.tensor, functions[random_between(0, 2)]), 1);
}

static value normalize(const layer *self)
{
    if (!is_single(self) || self->input.bound > LARGEST_ROUNDED)
        return (value){0};
    weft_axis_set axes = WEFT_AXIS(self->axis);
    if (ONE_IN(2))
        return rounded(weft_softmax(self->name, self->input.tensor, axes), 1);
    weft_norm_options options = {.axes = axes, .epsilon = 1};
    return rounded(weft_layer_norm(self->name, self->input.tensor, options, NULL),
                   sqrt(MAX_ELEMENTS));
}

/* Scales that are powers of two have instructions of their own on some processors. */
static weft_expr *dequantize_element(weft_expr *const *elements, const void *scale)
{
    weft_expr *real = weft_cast(WEFT_F32, elements[0]);
    return weft_mul(real, weft_like(real, *(const double *)scale));
}

static weft_expr *quantize_element(weft_expr *const *elements, const void *scale)
{
    weft_expr *steps = weft_div(elements[0], weft_like(elements[0], *(const double *)scale));
    return weft_cast(ONE_IN(4) ? WEFT_U8 : WEFT_I8, weft_round(steps));
}

static value convert(const layer *self)
{
    if (self->input.is_rounded)
        return (value){0};
    double scale = type_of(self) == WEFT_F16 ? 1 : 1.0 / ONE_OF(1, 2, 8, 32);
    weft_tensor *tensor =
        weft_elementwise(self->name, 1, &self->input.tensor,
                         is_single(self) ? quantize_element : dequantize_element, &scale);
    return (value){tensor, is_single(self) ? UINT8_MAX : self->input.bound * scale, false};
}

static weft_quantized quantized_input(const layer *self)
{
    return (weft_quantized){self->input.tensor, 0.05, random_between(0, 20)};
}

static weft_quantization quantized_result(const layer *self, double scale)
{
    return (weft_quantization){type_of(self), scale, random_between(0, 100)};
}

/* A vendor's kernel may be one step off, so then such a result counts as rounded. */
static value requantized(const layer *self, weft_tensor *tensor)
{
    return (value){tensor, UINT8_MAX, self->may_be_offloaded};
}

static value reduce(const layer *self)
{
    weft_tensor *input = self->input.tensor;
    weft_axis_set axes = WEFT_AXIS(self->axis) | WEFT_AXIS(random_between(0, self->rank - 1));
    bool keeps_axes = self->rank < 3 || ONE_IN(2);
    weft_reduction kind = ONE_OF(WEFT_REDUCE_MAX, WEFT_REDUCE_MIN, WEFT_REDUCE_ARGMAX);
    if (is_single(self) && ONE_IN(2))
        kind = ONE_OF(WEFT_REDUCE_SUM, WEFT_REDUCE_MEAN);
    if (kind == WEFT_REDUCE_ARGMAX && self->input.is_rounded)
        return (value){0};
    weft_tensor *result = weft_reduce_over(self->name, input, kind, axes, keeps_axes);
    if (kind == WEFT_REDUCE_MEAN)
        return rounded(result, self->input.bound);
    if (kind == WEFT_REDUCE_ARGMAX)
        return (value){result, MAX_ELEMENTS, false};
    double terms = (double)typical_count(input) / (double)typical_count(result);
    return from_input(self, result, kind == WEFT_REDUCE_SUM ? terms : 1);
}

static bool has_planes(const layer *self)
{
    return self->rank == 3 || self->rank == 4;
}

/* The padding is enough for an extent of 1, and no window lies in it alone. */
static weft_window random_window(const layer *self)
{
    weft_window window = {.kind = ONE_OF(WEFT_WINDOW_EXPLICIT, WEFT_WINDOW_SAME_UPPER)};
    for (int i = 0; i + 2 < self->rank; i++) {
        window.kernel[i] = random_between(1, 3);
        window.strides[i] = ONE_OF(1, 1, 2);
        if (window.kind != WEFT_WINDOW_EXPLICIT)
            continue;
        window.pads_begin[i] = random_between(0, window.kernel[i] - 1);
        if (fixed_extent(self, i + 2) < window.kernel[i] || ONE_IN(2))
            window.pads_end[i] = window.kernel[i] - 1 - window.pads_begin[i];
    }
    return window;
}

static value pool(const layer *self)
{
    if (!has_planes(self))
        return (value){0};
    weft_window window = random_window(self);
    weft_divisor divisor = {.count_include_pad = ONE_IN(2)};
    if (is_single(self) && ONE_IN(2))
        return rounded(weft_average_pool(self->name, self->input.tensor, window, divisor),
                       self->input.bound);
    if (is_exact_bytes(self) && ONE_IN(2))
        return requantized(self,
                           weft_quantized_average_pool(self->name, quantized_input(self), window,
                                                       divisor, quantized_result(self, 0.05)));
    return from_input(self, weft_max_pool(self->name, self->input.tensor, window), 1);
}

static const double weight_scale = 0.01;

static value convolve(const layer *self)
{
    int64_t channels = has_planes(self) ? fixed_extent(self, 1) : 0;
    if (!channels || channels > 40 || !(is_single(self) || is_exact_bytes(self)))
        return (value){0};
    weft_conv_options options = {random_window(self), .groups = ONE_IN(3) ? channels : 1};
    int64_t outputs = options.groups > 1 ? channels * ONE_OF(1, 1, 2) : ONE_OF(1, 3, 8, 16, 19);
    int64_t shape[] = {outputs, channels / options.groups, options.window.kernel[0],
                       options.window.kernel[1]};
    if (is_single(self)) {
        options.bias = ONE_IN(2) ? constant_of(self, "bias", WEFT_F32, 1, shape, 1) : NULL;
        weft_tensor *weights = constant_of(self, "weights", WEFT_F32, self->rank, shape, 1);
        double terms = (double)typical_count(weights) / (double)outputs;
        return from_input(self, weft_conv(self->name, self->input.tensor, weights, options),
                          terms + 1);
    }
    options.bias = constant_of(self, "bias", WEFT_I32, 1, shape, 1000);
    weft_quantized_weights weights = {
        constant_of(self, "weights", WEFT_I8, self->rank, shape, INT8_MAX), 1, &weight_scale};
    return requantized(self, weft_quantized_conv(self->name, quantized_input(self), weights,
                                                 options, quantized_result(self, 0.3)));
}

static value multiply(const layer *self)
{
    int64_t shape[] = {fixed_extent(self, -1), ONE_OF(1, 2, 5, 16, 21)};
    if (!shape[0] || self->rank < 2)
        return (value){0};
    weft_matmul_options options = {0};
    if (is_single(self)) {
        weft_tensor *weights =
            ONE_IN(3) ? input_of(formatted("%s.right", self->name), WEFT_F32, 2, shape)
                      : constant_of(self, "weights", WEFT_F32, 2, shape, LARGEST_WHOLE);
        return from_input(self, weft_matmul(self->name, self->input.tensor, weights, options),
                          (double)shape[0] * LARGEST_WHOLE);
    }
    if (!is_exact_bytes(self))
        return (value){0};
    weft_quantized_weights weights = {constant_of(self, "weights", WEFT_I8, 2, shape, INT8_MAX), 1,
                                      &weight_scale};
    return requantized(self, weft_quantized_matmul(self->name, quantized_input(self), weights,
                                                   options, quantized_result(self, 0.3)));
}

static value quantized_elementwise(const layer *self)
{
    value partner = partner_of(self);
    if (!is_exact_bytes(self) || partner.is_rounded)
        return (value){0};
    weft_quantized left = quantized_input(self);
    weft_quantized right = {partner.tensor, 0.03, 1};
    switch (random_between(0, 2)) {
    case 0:
        return requantized(
            self, weft_quantized_add(self->name, left, right, quantized_result(self, 0.1)));
    case 1:
        return requantized(
            self, weft_quantized_mul(self->name, left, right, quantized_result(self, 0.1)));
    default:
        return requantized(self, weft_quantized_softmax(self->name, left, WEFT_AXIS(self->axis),
                                                        quantized_result(self, 1.0 / 256)));
    }
}

/* The largest of the input's elements at the places that a constant table sends them to. */
static value scatter(const layer *self)
{
    int64_t extent = fixed_extent(self, self->axis);
    if (!extent)
        return (value){0};
    weft_tensor *table = constant_of(self, "places", WEFT_I32, 1, &extent, extent - 1);
    weft_expr *axes[WEFT_MAX_RANK];
    weft_expr *places[WEFT_MAX_RANK];
    for (int i = 0; i < self->rank; i++)
        axes[i] = places[i] = weft_axis(formatted("i%d", i), weft_dim(self->input.tensor, i));
    places[self->axis] = weft_cast(WEFT_INDEX, weft_abs(WEFT_AT(table, axes[self->axis])));
    weft_exprs point = {self->rank, axes};
    return from_input(self,
                      weft_update(self->name, self->input.tensor, ONE_IN(2) ? &weft_maximum : NULL,
                                  point, (weft_exprs){self->rank, places},
                                  weft_at(self->input.tensor, point)),
                      1);
}

static weft_expr *wrap_around(weft_expr *sum)
{
    return weft_remainder(sum, weft_like(sum, LARGEST_WHOLE));
}

/* state = (x[turn] W + state R) mod 9, which is a recurrent cell that never rounds. */
static void recurrent_cell(weft_turn *turn, void *data)
{
    const layer *self = data;
    int64_t width = fixed_extent(self, 1);
    weft_range row[] = {{turn->number, INDEX(1), 1}, {0}};
    weft_matmul_options options = {0};
    options.bias = weft_matmul(formatted("%s.in", self->name),
                               weft_slice(formatted("%s.row", self->name), self->input.tensor, row),
                               constant_of(self, "w", WEFT_F32, SHAPE(width, 12), 1), options);
    weft_tensor *sum = weft_matmul(formatted("%s.sum", self->name), turn->carried[0],
                                   constant_of(self, "r", WEFT_F32, SHAPE(12, 12), 1), options);
    turn->next[0] = turn->stacked[0] = weft_map(formatted("%s.h", self->name), sum, wrap_around);
}

static value recur(const layer *self)
{
    if (!is_single(self) || self->input.is_rounded || self->rank != 2 || !fixed_extent(self, 1) ||
        self->input.bound * (double)fixed_extent(self, 1) > LARGEST_EXACT / 2.0)
        return (value){0};
    weft_tensor *initial = constant_of(self, "initial", WEFT_F32, SHAPE(1, 12), 1);
    weft_tensor *results[2] = {0};
    weft_repeat(self->name,
                (weft_repeat_options){weft_dim(self->input.tensor, 0), NULL, 1, &initial, 1,
                                      recurrent_cell, (void *)self},
                results);
    return (value){results[!ONE_IN(4)], LARGEST_WHOLE, false};
}

/* Takes a ReLU only if the first element is positive. */
static value branch(const layer *self)
{
    if (self->input.is_rounded)
        return (value){0};
    weft_expr *origin[WEFT_MAX_RANK];
    for (int i = 0; i < self->rank; i++)
        origin[i] = INDEX(0);
    weft_expr *first = weft_at(self->input.tensor, (weft_exprs){self->rank, origin});
    weft_tensor *clipped =
        weft_map(formatted("%s.relu", self->name), self->input.tensor, weft_relu);
    weft_tensor *result = NULL;
    weft_branch(self->name, weft_greater(first, weft_like(first, 0)), 1, &clipped,
                &self->input.tensor, &result);
    return from_input(self, result, 1);
}

static value random_input(const char *name)
{
    weft_type type = ONE_OF(WEFT_F32, WEFT_F32, WEFT_F32, WEFT_I8, WEFT_I8, WEFT_U8, WEFT_F16);
    for (;;) {
        weft_expr *shape[4];
        int rank = ONE_OF(2, 2, 3, 4, 4, 4);
        for (int i = 0; i < rank; i++)
            shape[i] =
                INDEX(rank == 2 && ONE_IN(4) ? ONE_OF(64, 100, 256, 301)
                                             : ONE_OF(1, 1, 2, 3, 4, 5, 6, 8, 9, 13, 16, 17));
        if (ONE_IN(3))
            shape[random_between(0, rank - 1)] = weft_size(context, "n");
        weft_tensor *input = weft_input(context, name, type, (weft_exprs){rank, shape});
        if (typical_count(input) <= MAX_ELEMENTS * 2 / 3)
            return (value){input, weft_type_is_float(type) ? LARGEST_WHOLE : UINT8_MAX, false};
    }
}

static bool is_usable(value result)
{
    return result.tensor && typical_count(result.tensor) <= MAX_ELEMENTS &&
           result.bound <= (result.is_rounded ? LARGEST_ROUNDED : LARGEST_EXACT);
}

void add_random_network(const char *name, bool may_be_offloaded, pointer_list *outputs)
{
    value (*const makers[])(const layer *) = {transpose,
                                              reshape,
                                              slice,
                                              pad,
                                              gather,
                                              concatenate,
                                              add,
                                              add,
                                              activate,
                                              normalize,
                                              convert,
                                              reduce,
                                              pool,
                                              convolve,
                                              convolve,
                                              multiply,
                                              transpose,
                                              convert,
                                              quantized_elementwise,
                                              scatter,
                                              recur,
                                              recur,
                                              branch};
    value values[MAX_LAYERS + 1] = {random_input(name)};
    int count = (int)random_between(2, MAX_LAYERS);
    for (int i = 1; i <= count && !weft_error(context);) {
        value input = values[ONE_IN(6) ? random_between(0, i - 1) : i - 1];
        layer self = {formatted("%s.%d", name, i),
                      input,
                      values[random_between(0, i - 1)],
                      weft_rank(input.tensor),
                      (int)random_between(0, weft_rank(input.tensor) - 1),
                      may_be_offloaded};
        values[i] = makers[random_between(0, COUNT_OF(makers) - 1)](&self);
        i += is_usable(values[i]);
    }
    list_append(harness, outputs, values[count].tensor);
    list_include(harness, outputs, values[random_between(1, count)].tensor);
}
