/* Each integer operator against its definition in float64, which is written out here and shares
 * nothing with weft. Compiled code and the interpreter use the same fixed-point formulas, so
 * comparing those two cannot find an error in one.
 *
 * WEFT_RANDOM_COUNT sets the trials of each operator, and WEFT_RANDOM_SEED the first one's seed. */
#include "tests/schedules/oracle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_TRIALS = 150,
    SIDES = 3,
};

/* From the result before it is rounded. This is within one step of the rounded result, and unlike
 * that bound it also tells rounding from truncation. */
static const double MOST_STEPS_OFF = 0.9;

typedef struct operand {
    weft_array *integers;
    weft_quantized quantized;
} operand;

typedef struct trial {
    uint64_t seed;
    bool is_extreme; /* its scales may be very far apart */
    bool may_be_refused;
    int input_count;
    weft_tensor *inputs[2];
    weft_array *arrays[2];
    weft_array *reals; /* what the result stands for */
    weft_quantization to;
} trial;

static int between(int low, int high)
{
    return (int)random_between(low, high);
}

static bool one_in(int count)
{
    return between(1, count) == 1;
}

static int64_t lowest(weft_type type)
{
    return weft_type_is_signed(type) ? -(1 << (8 * weft_type_size(type) - 1)) : 0;
}

static int64_t highest(weft_type type)
{
    return lowest(type) + (1 << 8 * weft_type_size(type)) - 1;
}

static weft_type random_type(bool may_be_wide)
{
    static const weft_type types[] = {WEFT_I8, WEFT_U8, WEFT_I16, WEFT_U16};
    return types[between(0, may_be_wide ? 3 : 1)];
}

/* Powers of two make ties, and take other paths. */
static double random_scale(double near, int octaves)
{
    double exponent = log2(near) + between(-1000 * octaves, 1000 * octaves) / 1000.0;
    return exp2(one_in(4) ? round(exponent) : exponent);
}

static int64_t random_zero_point(weft_type type)
{
    const int64_t points[] = {0, lowest(type), highest(type)};
    return one_in(2) ? points[between(0, 2)] : random_between(lowest(type), highest(type));
}

/* Sums overflow at arrays of only the lowest or only the highest integer. */
static weft_array *random_integers(weft_type type, int rank, const int64_t *shape)
{
    weft_array *array = array_of(type, rank, shape, NULL);
    int style = between(0, 5);
    for (int64_t i = 0; i < weft_array_count(array); i++) {
        int64_t end = style == 0 || (style == 2 && one_in(2)) ? lowest(type) : highest(type);
        weft_array_set_integer(array, i,
                               style < 3 ? end : random_between(lowest(type), highest(type)));
    }
    return array;
}

/* `open_axis` is left to run time, unless it is -1. */
static operand add_input(trial *self, weft_type type, int rank, const int64_t *shape, int open_axis)
{
    int index = self->input_count++;
    weft_expr *extents[WEFT_MAX_RANK];
    for (int i = 0; i < rank; i++)
        extents[i] = i == open_axis ? weft_size(context, "n") : INDEX(shape[i]);
    self->inputs[index] = weft_input(context, index ? "b" : "a", type, (weft_exprs){rank, extents});
    self->arrays[index] = random_integers(type, rank, shape);
    return (operand){self->arrays[index],
                     {self->inputs[index], random_scale(0.05, self->is_extreme ? 20 : 3),
                      random_zero_point(type)}};
}

static double real_at(const operand *self, int64_t position)
{
    return (double)(weft_array_get_integer(self->integers, position) - self->quantized.zero_point) *
           self->quantized.scale;
}

static double *make_reals(trial *self, int rank, const int64_t *shape)
{
    self->reals = array_of(WEFT_F64, rank, shape, NULL);
    return weft_array_data(self->reals);
}

/* Near to what calibration on the reals would give, so that some results saturate. */
static weft_quantization calibrate(trial *self, double least_scale)
{
    weft_type type = random_type(true);
    double scale = least_scale;
    for (int64_t i = 0; i < weft_array_count(self->reals); i++)
        scale = fmax(scale, fabs(weft_array_get_real(self->reals, i)) / (double)highest(type));
    self->to = (weft_quantization){type, random_scale(scale, self->is_extreme ? 40 : 2),
                                   random_zero_point(type)};
    return self->to;
}

static weft_tensor *try_requantize(trial *self)
{
    operand a = add_input(self, random_type(true), SHAPE(64), -1);
    double *reals = make_reals(self, SHAPE(64));
    for (int i = 0; i < 64; i++)
        reals[i] = real_at(&a, i);
    return weft_requantize("y", a.quantized, calibrate(self, a.quantized.scale / 256));
}

static weft_tensor *try_pair(trial *self, bool adds)
{
    operand a = add_input(self, random_type(adds), SHAPE(8, 1), -1);
    operand b = add_input(self, random_type(adds), SHAPE(8), -1);
    double *reals = make_reals(self, SHAPE(8, 8));
    for (int i = 0; i < 64; i++)
        reals[i] = adds ? real_at(&a, i / 8) + real_at(&b, i % 8)
                        : real_at(&a, i / 8) * real_at(&b, i % 8);
    if (adds)
        return weft_quantized_add("y", a.quantized, b.quantized,
                                  calibrate(self, a.quantized.scale / 256));
    return weft_quantized_mul("y", a.quantized, b.quantized,
                              calibrate(self, a.quantized.scale * b.quantized.scale));
}

static weft_tensor *try_add(trial *self)
{
    return try_pair(self, true);
}

static weft_tensor *try_mul(trial *self)
{
    return try_pair(self, false);
}

/* Rows of about 128 and 256 elements are where sums stop fitting 16 bits. */
static int random_length(void)
{
    if (one_in(20))
        return between(1000, 3000);
    return one_in(4) ? 128 * between(1, 2) + between(-1, 1) : between(1, 40);
}

static weft_tensor *try_mean(trial *self)
{
    int length = random_length();
    operand a = add_input(self, random_type(true), SHAPE(length, 3), between(-2, 0));
    double *reals = make_reals(self, SHAPE(3));
    for (int i = 0; i < 3 * length; i++)
        reals[i % 3] += real_at(&a, i) / length;
    return weft_quantized_mean("y", a.quantized, WEFT_AXIS(0), false,
                               calibrate(self, a.quantized.scale / 16));
}

static weft_tensor *try_softmax(trial *self)
{
    int length = random_length();
    operand a = add_input(self, random_type(false), SHAPE(length), between(-2, 0));
    double *reals = make_reals(self, SHAPE(length));
    double top = -INFINITY;
    double total = 0;
    for (int i = 0; i < length; i++)
        top = fmax(top, real_at(&a, i));
    for (int i = 0; i < length; i++)
        total += exp(real_at(&a, i) - top);
    for (int i = 0; i < length; i++)
        reals[i] = exp(real_at(&a, i) - top) / total;
    return weft_quantized_softmax("y", a.quantized, WEFT_AXIS(0), calibrate(self, 4.0 / 65536));
}

/* Windows are written for three sides, of which the unused first ones have one element. */
typedef struct side {
    int extent;
    int places;
    int kernel; /* 0 if it is adaptive */
    int stride;
    int dilation;
    int before;
    int after;
} side;

typedef struct geometry {
    int rank;
    side sides[SIDES];
    weft_window window;
    int area;
    int places;
} geometry;

static side random_side(const weft_window *window, int longest)
{
    if (window->kind == WEFT_WINDOW_ADAPTIVE)
        return (side){between(1, 3 * longest), between(1, 4), 0, 1, 1, 0, 0};
    side self = {.kernel = between(1 + longest / 3, longest), .stride = between(1, 3)};
    self.dilation = one_in(4) ? 2 : 1;
    int span = (self.kernel - 1) * self.dilation + 1;
    if (window->kind != WEFT_WINDOW_EXPLICIT) {
        self.extent = between(1, 6);
        self.places = (self.extent + self.stride - 1) / self.stride;
        int total = (int)fmax((self.places - 1) * self.stride + span - self.extent, 0);
        self.before = (total + (window->kind == WEFT_WINDOW_SAME_LOWER)) / 2;
        self.after = total - self.before;
        return self;
    }
    self.before = between(0, 1) * between(0, span - 1);
    self.after = between(0, 1) * between(0, span - 1);
    self.extent = (int)fmax(span - self.before - self.after, 1) + between(0, 3);
    int room = self.extent + self.before + self.after - span;
    self.places = (room + (window->ceil_mode ? self.stride - 1 : 0)) / self.stride + 1;
    if (self.places > 1 && (self.places - 1) * self.stride >= self.extent + self.before)
        self.places--;
    return self;
}

static geometry random_geometry(bool is_pool)
{
    int count = one_in(8) ? 3 : between(1, 2);
    geometry self = {.rank = 2 + count, .area = 1, .places = 1};
    self.window.kind = one_in(2) ? WEFT_WINDOW_EXPLICIT : between(1, is_pool ? 3 : 2);
    self.window.ceil_mode = is_pool && self.window.kind == WEFT_WINDOW_EXPLICIT && one_in(2);
    /* An average of more than 1024 cells finds its factor in another way. */
    int longest = count == 1 && is_pool && one_in(4) ? 2000 : 6 - count;
    for (int i = 0; i < SIDES; i++) {
        int axis = i - (SIDES - count);
        side *made = &self.sides[i];
        *made = axis < 0 ? (side){1, 1, 1, 1, 1, 0, 0} : random_side(&self.window, longest);
        self.area *= made->extent;
        self.places *= made->places;
        if (axis < 0)
            continue;
        self.window.kernel[axis] = made->kernel;
        self.window.strides[axis] = made->stride;
        self.window.dilations[axis] = made->dilation;
        self.window.pads_begin[axis] = made->before;
        self.window.pads_end[axis] = made->after;
        self.window.output_size[axis] = made->places;
    }
    return self;
}

/* Puts two leading extents before those of the sides that are used. */
#define SIDES_SHAPE(shape, first, second, field)                                                   \
    (shape).rank, with_leading((shape).rank, first, second,                                        \
                               (int64_t[]){0, 0, (shape).sides[0].field, (shape).sides[1].field,   \
                                           (shape).sides[2].field})

static const int64_t *with_leading(int rank, int first, int second, int64_t *extents)
{
    extents += 2 + SIDES - rank;
    extents[0] = first;
    extents[1] = second;
    return extents;
}

enum {
    IN_PADDING = -1,
    PAST_PADDING = -2,
    NO_SUCH_TAP = -3,
};

/* The position in a plane of the input that one tap of one window reads, or one of those. */
static int position_of(const geometry *self, int place, int tap)
{
    int position = 0;
    int outside = 0;
    for (int i = SIDES - 1, stride = 1; i >= 0; stride *= self->sides[i--].extent) {
        const side *along = &self->sides[i];
        int index = place % along->places;
        int first = index * along->stride - along->before;
        int taps = along->kernel;
        if (taps == 0) {
            first = index * along->extent / along->places;
            taps = (int)ceil((double)(index + 1) * along->extent / along->places) - first;
        }
        int at = first + tap % taps * along->dilation;
        if (at >= along->extent + along->after)
            outside = PAST_PADDING;
        else if (!outside && (at < 0 || at >= along->extent))
            outside = IN_PADDING;
        position += at * stride;
        place /= along->places;
        tap /= taps;
    }
    if (tap > 0)
        return NO_SUCH_TAP;
    return outside ? outside : position;
}

static weft_tensor *try_average_pool(trial *self)
{
    geometry shape = random_geometry(true);
    weft_divisor divisor = {one_in(2), one_in(6) ? between(1, 50) : 0};
    operand a = add_input(self, random_type(true), SIDES_SHAPE(shape, 1, 2, extent),
                          one_in(3) ? shape.rank - 1 : -1);
    double *reals = make_reals(self, SIDES_SHAPE(shape, 1, 2, places));
    for (int i = 0; i < 2 * shape.places; i++) {
        int count = 0;
        for (int tap = 0, at; (at = position_of(&shape, i % shape.places, tap)) != NO_SUCH_TAP;
             tap++) {
            reals[i] += at < 0 ? 0 : real_at(&a, i / shape.places * shape.area + at);
            count += at >= 0 || (at == IN_PADDING && divisor.count_include_pad);
        }
        reals[i] /= divisor.fixed ? (double)divisor.fixed : fmax(count, 1);
    }
    return weft_quantized_average_pool("y", a.quantized, shape.window, divisor,
                                       calibrate(self, a.quantized.scale / 16));
}

enum {
    OUTPUTS = 4
};

/* The weights and the bias of a convolution or a product. */
typedef struct layer {
    bool rescales; /* or else it gives its int32 sums */
    weft_array *integers;
    weft_tensor *weights;
    weft_tensor *bias;
    int scale_count;
    double scales[OUTPUTS];
    double offsets[OUTPUTS]; /* the bias, in steps of the input */
    double least_step;       /* of the result; a finer one would magnify the sums */
} layer;

static layer random_layer(trial *self, operand *input, int rank, const int64_t *shape)
{
    layer made = {.rescales = !one_in(5), .scale_count = one_in(2) ? 1 : OUTPUTS};
    bool is_wide = made.rescales && one_in(8);
    made.integers = random_integers(random_type(is_wide), rank, shape);
    made.weights = weft_constant(context, "w", made.integers);
    if (one_in(4)) {
        operand varying = add_input(self, weft_array_type(made.integers), rank, shape, -1);
        made.integers = varying.integers;
        made.weights = varying.quantized.tensor;
    }
    if (!made.rescales)
        input->quantized = (weft_quantized){input->quantized.tensor, 1, 0};
    int largest_bias = between(0, 1) << between(0, self->is_extreme ? 30 : 16);
    for (int i = 0; i < OUTPUTS; i++) {
        double scale = made.rescales ? random_scale(0.01, self->is_extreme ? 20 : 3) : 1;
        made.scales[i] = i < made.scale_count ? scale : made.scales[0];
        made.least_step = fmax(made.least_step, 2 * input->quantized.scale * made.scales[i]);
        made.offsets[i] = between(-largest_bias, largest_bias);
    }
    if (largest_bias)
        made.bias =
            weft_constant(context, "bias", array_of(WEFT_I32, SHAPE(OUTPUTS), made.offsets));
    self->may_be_refused |= is_wide || weft_type_size(weft_array_type(input->integers)) > 1;
    self->to = (weft_quantization){WEFT_I32, 1, 0};
    return made;
}

static double finish_sum(const layer *self, const operand *input, int output, double sum)
{
    return (sum + self->offsets[output] * input->quantized.scale) * self->scales[output];
}

static weft_tensor *try_conv(trial *self)
{
    geometry shape = random_geometry(false);
    int groups = 1 << between(0, 2);
    int depth = between(1, 3);
    int taps = shape.sides[0].kernel * shape.sides[1].kernel * shape.sides[2].kernel;
    operand a =
        add_input(self, random_type(one_in(4)), SIDES_SHAPE(shape, 1, groups * depth, extent), -1);
    layer w = random_layer(self, &a, SIDES_SHAPE(shape, OUTPUTS, depth, kernel));
    double *reals = make_reals(self, SIDES_SHAPE(shape, 1, OUTPUTS, places));
    for (int i = 0; i < OUTPUTS * shape.places; i++) {
        int output = i / shape.places;
        for (int term = 0; term < depth * taps; term++) {
            int plane = output / (OUTPUTS / groups) * depth + term / taps;
            int at = position_of(&shape, i % shape.places, term % taps);
            if (at >= 0)
                reals[i] += real_at(&a, plane * shape.area + at) *
                            weft_array_get_real(w.integers, output * depth * taps + term);
        }
        reals[i] = finish_sum(&w, &a, output, reals[i]);
    }
    weft_conv_options options = {shape.window, groups, w.bias};
    if (!w.rescales)
        return weft_conv("y", a.quantized.tensor, w.weights, options);
    return weft_quantized_conv("y", a.quantized,
                               (weft_quantized_weights){w.weights, w.scale_count, w.scales},
                               options, calibrate(self, w.least_step));
}

static weft_tensor *try_matmul(trial *self)
{
    weft_type type = random_type(one_in(4));
    int depth = weft_type_size(type) == 1 ? random_length() : between(1, 40);
    bool swaps_left = one_in(2);
    bool swaps_right = one_in(2);
    operand a = add_input(self, type, SHAPE(swaps_left ? depth : 2, swaps_left ? 2 : depth), -1);
    layer w =
        random_layer(self, &a, SHAPE(swaps_right ? OUTPUTS : depth, swaps_right ? depth : OUTPUTS));
    double *reals = make_reals(self, SHAPE(2, OUTPUTS));
    for (int i = 0; i < 2 * OUTPUTS; i++) {
        int row = i / OUTPUTS;
        int output = i % OUTPUTS;
        for (int k = 0; k < depth; k++)
            reals[i] += real_at(&a, swaps_left ? k * 2 + row : row * depth + k) *
                        weft_array_get_real(w.integers, swaps_right ? output * depth + k
                                                                    : k * OUTPUTS + output);
        reals[i] = finish_sum(&w, &a, output, reals[i]);
    }
    weft_matmul_options options = {swaps_left, swaps_right, w.bias};
    if (!w.rescales)
        return weft_matmul("y", a.quantized.tensor, w.weights, options);
    return weft_quantized_matmul("y", a.quantized,
                                 (weft_quantized_weights){w.weights, w.scale_count, w.scales},
                                 options, calibrate(self, w.least_step));
}

static void assert_near_reals(const trial *self, const weft_graph *graph, const weft_array *actual)
{
    ck_assert_int_eq(weft_array_type(actual), self->to.type);
    ck_assert_msg(weft_array_count(actual) == weft_array_count(self->reals), "seed %d: shape",
                  (int)self->seed);
    for (int64_t i = 0; i < weft_array_count(actual); i++) {
        double steps =
            weft_array_get_real(self->reals, i) / self->to.scale + (double)self->to.zero_point;
        if (self->to.type != WEFT_I32)
            steps =
                fmin(fmax(steps, (double)lowest(self->to.type)), (double)highest(self->to.type));
        double given = weft_array_get_real(actual, i);
        if (!(fabs(given - steps) < MOST_STEPS_OFF))
            ck_abort_msg("WEFT_RANDOM_SEED=%d: element %d is %.0f, not %.3f, in\n%s",
                         (int)self->seed, (int)i, given, steps, weft_graph_text(graph));
    }
}

/* Gives false if the operator said that it cannot be accurate, in a trial that allows that. */
static bool run_trial(weft_tensor *(*define)(trial *self), uint64_t seed)
{
    seed_random(seed);
    trial self = {.seed = seed};
    self.is_extreme = self.may_be_refused = one_in(4);
    weft_tensor *result = define(&self);
    weft_graph *graph = weft_graph_create(context, self.input_count, self.inputs, 1, &result);
    weft_array *actual = NULL;
    weft_graph_create_outputs(graph, self.arrays, &actual);
    if (actual)
        weft_interpret(graph, self.arrays, (weft_array *[]){keep_array(actual)});
    const char *error = weft_error(context);
    if (!error) {
        assert_near_reals(&self, graph, actual);
        return true;
    }
    ck_assert_msg(self.may_be_refused &&
                      (strstr(error, "too far apart") || strstr(error, "takes at most")),
                  "WEFT_RANDOM_SEED=%d: %s, with the input %s", (int)seed, error,
                  weft_tensor_describe(self.inputs[0]));
    weft_clear_error(context);
    return false;
}

static weft_tensor *(*const operators[])(trial *self) = {
    try_requantize, try_add, try_mul, try_mean, try_softmax, try_average_pool, try_conv, try_matmul,
};

TEST_EACH(an_integer_operator_is_within_one_step_of_its_definition, COUNT(operators))
{
    const char *count = getenv("WEFT_RANDOM_COUNT");
    const char *first = getenv("WEFT_RANDOM_SEED");
    long trials = count ? strtol(count, NULL, 10) : USUAL_TRIALS;
    uint64_t seed = first ? strtoull(first, NULL, 10) : 1;
    long refused = 0;
    for (long i = 0; i < trials; i++)
        refused += !run_trial(operators[_i], seed++);
    ck_assert_int_le(refused, 1 + trials / 4);
}
