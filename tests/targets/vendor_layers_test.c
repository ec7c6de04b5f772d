/* Convolutions and pools of awkward geometry, as calls of a vendor's kernels, against the
 * interpreter. Many layers share one program, because each program costs a build.
 *
 * WEFT_RANDOM_COUNT sets the number of random layers, and WEFT_RANDOM_SEED the first seed. With
 * WEFT_CMSIS_NN, the real library replaces the stand-in: that folder holds cortex-m4/libcmsis-nn.a
 * and cortex-m55/libcmsis-nn.a. */
#include "tests/support/models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LAYERS_IN_A_PROGRAM = 40
};

static const char *const targets[] = {"cortex-m4+cmsis-nn", "cortex-m55+cmsis-nn", "hifi4",
                                      "hifi5"};

typedef struct side {
    int extent;
    int kernel;
    int stride;
    int before;
    int after;
    int dilation;
} side;

typedef enum layer_kind {
    CONV,
    DEPTHWISE,
    MAX_POOL,
    AVERAGE_POOL,
} layer_kind;

typedef struct layer {
    layer_kind kind;
    int images;
    int channels;
    int out_channels;
    side y;
    side x;
} layer;

#define FLAT {1, 1, 1, 0, 0, 1}

static const char *side_text(const side *self)
{
    return formatted("{%d, %d, %d, %d, %d, %d}", self->extent, self->kernel, self->stride,
                     self->before, self->after, self->dilation);
}

/* As a row of the table below, so that a failure is easy to keep. */
static const char *layer_text(const layer *self)
{
    static const char *const kinds[] = {"CONV", "DEPTHWISE", "MAX_POOL", "AVERAGE_POOL"};
    return formatted("{%s, %d, %d, %d, %s, %s}", kinds[self->kind], self->images, self->channels,
                     self->out_channels, side_text(&self->y), side_text(&self->x));
}

static weft_tensor *convolve(const layer *self, const char *name, weft_quantized input,
                             weft_window window)
{
    int groups = self->kind == DEPTHWISE ? self->channels : 1;
    int depth = self->channels / groups;
    weft_array *weights =
        random_array(WEFT_I8, SHAPE(self->out_channels, depth, self->y.kernel, self->x.kernel));
    weft_array *bias = random_array(WEFT_I32, SHAPE(self->out_channels));
    /* Few results saturate at this scale, so a wrong term shows. */
    double scale = 1 / (200 * sqrt(depth * self->y.kernel * self->x.kernel));
    return weft_quantized_conv(
        name, input,
        (weft_quantized_weights){weft_constant(context, formatted("%s.w", name), weights), 1,
                                 &scale},
        (weft_conv_options){window, groups, weft_constant(context, formatted("%s.b", name), bias)},
        (weft_quantization){WEFT_I8, 1, random_between(-20, 20)});
}

/* Its input and its result have their channels last, as the libraries' do. */
static weft_tensor *define_layer(const layer *self, int index)
{
    const side *y = &self->y;
    const side *x = &self->x;
    weft_tensor *pixels = input_of(formatted("x%d", index), WEFT_I8,
                                   SHAPE(self->images, y->extent, x->extent, self->channels));
    weft_quantized input = {
        weft_transpose(formatted("planes%d", index), pixels, (const int[]){0, 3, 1, 2}), 1,
        random_between(-128, 127)};
    weft_window window = {.kernel = {y->kernel, x->kernel},
                          .strides = {y->stride, x->stride},
                          .dilations = {y->dilation, x->dilation},
                          .pads_begin = {y->before, x->before},
                          .pads_end = {y->after, x->after}};
    const char *name = formatted("%d %s", index, layer_text(self));
    weft_tensor *result = NULL;
    if (self->kind == MAX_POOL)
        result = weft_max_pool(name, input.tensor, window);
    else if (self->kind == AVERAGE_POOL)
        result = weft_quantized_average_pool(name, input, window, (weft_divisor){index % 2, 0},
                                             (weft_quantization){WEFT_I8, 1, input.zero_point});
    else
        result = convolve(self, name, input, window);
    return weft_transpose(formatted("y%d", index), result, (const int[]){0, 2, 3, 1});
}

static const weft_target *target_at(int index)
{
    const char *name = targets[index];
    const char *folder = getenv("WEFT_CMSIS_NN");
    const weft_target *target = offloading_target(name);
    if (!folder || !strchr(name, '+'))
        return target;
    return weft_target_with(
        context, target, WEFT_TARGET_VENDOR_LIBRARY,
        formatted("%s/%.*s/libcmsis-nn.a", folder, (int)strcspn(name, "+"), name));
}

/* Gives the program's report. */
static const char *assert_layers_are_right(const layer *layers, int count, int target)
{
    weft_tensor *results[LAYERS_IN_A_PROGRAM];
    for (int i = 0; i < count; i++)
        results[i] = define_layer(&layers[i], i);
    assert_ok();
    weft_graph *graph = graph_of(count, results);
    weft_program *program = compiled(scheduled(graph, target_at(target), NULL));
    assert_ok();
    weft_array **inputs = random_inputs(graph, 0);
    weft_array **expected = new_outputs(graph, inputs);
    weft_array **actual = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, expected);
    weft_run(program, inputs, actual);
    assert_ok();
    for (int i = 0; i < count; i++)
        ck_assert_msg(weft_compare_arrays(context, actual[i], expected[i], 0, 1) == WEFT_OK,
                      "%s: %s", layer_text(&layers[i]), weft_error(context));
    return weft_program_report(program);
}

static const struct {
    layer shape;
    const char *outcome; /* with CMSIS-NN */
} known[] = {
    /* One row: causal, with an element left over, and strided with padding of 2. */
    {{CONV, 1, 4, 5, FLAT, {12, 3, 1, 2, 0, 1}}, "arm_convolve_s8"},
    {{CONV, 1, 4, 5, FLAT, {12, 3, 2, 0, 0, 1}}, "arm_convolve_s8"},
    {{CONV, 1, 4, 5, FLAT, {13, 5, 2, 2, 2, 1}}, "arm_convolve_s8"},
    {{CONV, 1, 4, 5, {1, 1, 1, 1, 1, 1}, {9, 3, 1, 1, 1, 1}}, "arm_convolve_s8"},
    {{CONV, 1, 4, 5, FLAT, {12, 4, 1, 1, 2, 1}}, "arm_convolve_wrapper_s8"},
    {{CONV, 1, 4, 5, FLAT, {12, 3, 2, 0, 1, 1}}, "arm_convolve_wrapper_s8"},
    /* 1x1, with padding at the end. */
    {{CONV, 1, 3, 5, {4, 1, 1, 0, 1, 1}, {4, 1, 1, 0, 1, 1}}, "arm_convolve_s8"},
    {{CONV, 1, 3, 5, {4, 1, 2, 0, 1, 1}, {4, 1, 2, 0, 1, 1}}, "arm_convolve_s8"},
    {{CONV, 1, 3, 5, {5, 1, 2, 0, 1, 1}, {5, 1, 2, 0, 1, 1}}, "arm_convolve_wrapper_s8"},
    /* Depthwise: a middle column in the padding, and windows far above and below the input. */
    {{DEPTHWISE, 1, 5, 5, {5, 3, 1, 1, 1, 1}, {5, 3, 1, 0, 2, 1}}, "arm_depthwise_conv_s8"},
    {{DEPTHWISE, 1, 5, 5, {3, 2, 1, 4, 0, 1}, {5, 2, 1, 0, 0, 1}}, "arm_depthwise_conv_s8"},
    {{DEPTHWISE, 1, 5, 5, {3, 2, 1, 0, 4, 1}, {5, 2, 1, 0, 0, 1}}, "arm_depthwise_conv_s8"},
    {{DEPTHWISE, 1, 5, 5, {5, 3, 1, 1, 1, 1}, {5, 3, 1, 1, 1, 1}}, "arm_depthwise_conv_wrapper_s8"},
    /* Many channels of a small image, for which some HiFi 5 cores want more scratch memory. */
    {{DEPTHWISE, 1, 64, 64, {3, 3, 1, 0, 0, 1}, {3, 3, 1, 0, 0, 1}}, "arm_depthwise_conv_wrapper"},
    /* Each side of the limits of 16 bits. */
    {{CONV, 1, 1, 2, FLAT, {65535, 3, 4001, 0, 0, 1}}, "arm_convolve_wrapper_s8"},
    {{CONV, 1, 1, 2, FLAT, {65536, 3, 4001, 0, 0, 1}}, "the library keeps its sizes in 16 bits"},
    {{CONV, 1, 1, 2, FLAT, {70000, 1, 4001, 0, 0, 1}}, "arm_convolve_wrapper_s8"},
    {{DEPTHWISE, 1, 2, 4, FLAT, {32769, 2, 32767, 0, 0, 1}}, "arm_depthwise_conv_wrapper_s8"},
    {{DEPTHWISE, 1, 2, 4, FLAT, {32770, 2, 32768, 0, 0, 1}}, "the library keeps the positions"},
    /* Helium's special kernels have no such limits, so these are calls on one core only. */
    {{CONV, 1, 4, 2, FLAT, {68019, 3, 4001, 0, 1, 1}}, ""},
    {{DEPTHWISE, 1, 2, 2, FLAT, {70000, 2, 4001, 0, 0, 1}}, ""},
};

TEST_EACH(a_special_kernel_gets_only_the_layers_that_it_is_right_for, COUNT(targets))
{
    layer layers[COUNT(known)];
    for (int i = 0; i < COUNT(known); i++)
        layers[i] = known[i].shape;
    const char *report = assert_layers_are_right(layers, COUNT(known), _i);
    for (int i = 0; i < COUNT(known) && strstr(targets[_i], "cmsis"); i++)
        assert_contains(report, formatted("%s: %s", layer_text(&layers[i]), known[i].outcome));
}

static int between(int low, int high)
{
    return (int)random_between(low, high);
}

/* Half of the sides have the padding that frameworks write, which the special kernels are for. */
static side random_side(int kernel, bool is_pool)
{
    side self = {.kernel = kernel, .stride = between(0, 1) ? 1 : between(2, 4), .dilation = 1};
    if (!is_pool && between(0, 7) == 0)
        self.dilation = between(2, 3);
    int span = (kernel - 1) * self.dilation + 1;
    int widest = is_pool ? span - 1 : span + 1;
    bool is_usual = between(0, 1);
    self.before = is_usual ? between(0, (span - 1) / 2) : between(0, 1) * between(0, widest);
    self.after = is_usual ? self.before + between(0, span > 1) : between(0, widest);
    int least = span - self.before - self.after;
    self.extent = (least > 1 ? least : 1) + between(0, 7);
    return self;
}

static layer random_layer(void)
{
    static const layer_kind kinds[] = {CONV,      CONV,      CONV,      CONV,     CONV,
                                       DEPTHWISE, DEPTHWISE, DEPTHWISE, MAX_POOL, AVERAGE_POOL};
    layer self = {.kind = kinds[between(0, COUNT(kinds) - 1)], .images = between(0, 3) ? 1 : 2};
    bool is_pool = self.kind == MAX_POOL || self.kind == AVERAGE_POOL;
    self.channels = between(0, 1) ? 4 : between(self.kind == DEPTHWISE ? 2 : 1, 9);
    self.out_channels = self.kind == CONV ? between(1, 6) : self.channels;
    if (self.kind == DEPTHWISE && between(0, 2) == 0)
        self.out_channels *= between(2, 4);
    int square = between(0, 2) ? 0 : self.kind == CONV ? 1 : 3;
    self.x = random_side(square ? square : between(1, 5), is_pool);
    self.y = random_side(square ? square : between(1, 3), is_pool);
    if (!square && between(0, self.kind == CONV ? 1 : 3) == 0)
        self.y = (side)FLAT;
    return self;
}

TEST_EACH(random_layers_are_within_one_step, COUNT(targets))
{
    const char *count = getenv("WEFT_RANDOM_COUNT");
    const char *first = getenv("WEFT_RANDOM_SEED");
    uint64_t seed = first ? strtoull(first, NULL, 10) : 1;
    for (long left = count ? strtol(count, NULL, 10) : 1; left > 0; left -= LAYERS_IN_A_PROGRAM) {
        seed_random(seed++);
        layer layers[LAYERS_IN_A_PROGRAM];
        for (int i = 0; i < LAYERS_IN_A_PROGRAM; i++)
            layers[i] = random_layer();
        const char *report = assert_layers_are_right(layers, LAYERS_IN_A_PROGRAM, _i);
        /* Only nnlib falls back here: for dilation, and for a pool that is wider than its input. */
        ck_assert_int_ge(count_in(report, "\noffloaded  "),
                         LAYERS_IN_A_PROGRAM / (strstr(targets[_i], "cmsis") ? 1 : 2));
    }
}
