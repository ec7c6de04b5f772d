/* Fourier transforms, and the windows that cut a signal into frames for them. */
#include "compiler/model/call.h"

#include <math.h>
#include <weft/fourier.h>

/* A constant input of one integer, which may use run-time sizes. NULL if it is left out. */
static weft_expr *length_input(const call *self, const char *name, int index)
{
    weft_exprs given = indices_argument(self, name, index);
    if (given.items && given.count != 1)
        return MALFORMED(self, "'%s' must be one integer", name);
    return given.items ? given.items[0] : NULL;
}

static weft_tensor *convert_fourier_transform(call *self)
{
    integer_list given = self->inputs[2] ? integers_argument(self, "axis", 2) : (integer_list){0};
    if (given.is_given && given.count != 1)
        return MALFORMED(self, "'axis' must be one integer");
    int64_t usual =
        integer_attribute(self, "axis", self->row->variant == ALONG_THE_SECOND_AXIS ? 1 : -2);
    weft_fourier_options options = {
        checked_axis(self, given.is_given ? given.items[0] : usual, weft_rank(self->inputs[0])),
        length_input(self, "dft_length", 1), flag_attribute(self, "inverse", false),
        flag_attribute(self, "onesided", false)};
    return weft_fourier_transform(self->name, self->inputs[0], options);
}

/* The signal as [batch, frames, length, parts], times the window if there is one. */
static weft_tensor *windowed_frames(const call *self, weft_expr *step, weft_expr *length)
{
    weft_tensor *signal = self->inputs[0], *window = self->inputs[2];
    draft result = {.context = self->context, .name = part_name(self, "frames")};
    weft_expr *spare = weft_sub(weft_dim(signal, 1), length), *zero = weft_like(length, 0);
    draft_assume(&result, weft_and(weft_greater(step, zero), weft_greater_equal(spare, zero)),
                 "the step must be positive, and the signal at least one frame long");
    if (window && expect_same_type(&result, signal, window))
        assume_shape(&result, window, WEFT_EXPRS(length));
    bool has_parts = weft_rank(signal) == 3;
    weft_expr *n = draft_axis(&result, "n", weft_dim(signal, 0));
    weft_expr *frame = draft_axis(&result, "frame", weft_add_int(weft_floor_div(spare, step), 1));
    weft_expr *x = draft_axis(&result, "x", length), *place = weft_add(weft_mul(frame, step), x);
    weft_expr *part =
        draft_axis(&result, "part", has_parts ? weft_dim(signal, 2) : weft_like(length, 1));
    weft_expr *value = has_parts ? WEFT_AT(signal, n, place, part) : WEFT_AT(signal, n, place);
    return draft_finish(&result, window ? weft_mul(value, WEFT_AT(window, x)) : value);
}

/* PyTorch's exporter leaves the axis of the parts out. */
static weft_tensor *convert_short_time_transform(call *self)
{
    weft_expr *length = length_input(self, "frame_length", 3);
    int rank = weft_rank(self->inputs[0]);
    if (rank < 2 || rank > 3 || (!length && weft_rank(self->inputs[2]) != 1))
        return MALFORMED(self, "it needs a signal of [batch, length, parts], and a window or the "
                               "length of a frame");
    weft_tensor *frames = windowed_frames(self, length_input(self, "frame_step", 1),
                                          length ? length : weft_dim(self->inputs[2], 0));
    weft_fourier_options options = {2, .is_one_sided = flag_attribute(self, "onesided", true)};
    return weft_fourier_transform(self->name, frames, options);
}

enum {
    BLACKMAN,
    HAMMING,
    HANN
};

/* Each window is a sum of cos(0), cos(angle) and cos(2 angle), with these factors. */
static const double window_factors[][3] = {
    [BLACKMAN] = {0.42, -0.5, 0.08}, [HAMMING] = {25.0 / 46, -21.0 / 46}, [HANN] = {0.5, -0.5}};

static weft_tensor *convert_window(call *self)
{
    draft result = {.context = self->context, .name = self->name};
    weft_type type = type_attribute(self, "output_datatype", WEFT_F32);
    weft_type real = type == WEFT_F64 ? WEFT_F64 : WEFT_F32;
    weft_expr *size = length_input(self, "size", 0);
    weft_expr *period = weft_add_int(size, flag_attribute(self, "periodic", true) ? 0 : -1);
    weft_expr *share =
        weft_div(weft_cast(real, draft_axis(&result, NULL, size)), weft_cast(real, period));
    const double *factors = window_factors[self->row->variant];
    weft_expr *sum = weft_like(share, factors[0]);
    for (int i = 1; i < 3 && factors[i] != 0; i++)
        sum = weft_add(sum, weft_mul(weft_cos(weft_mul(share, weft_like(share, 2 * M_PI * i))),
                                     weft_like(share, factors[i])));
    return draft_finish(&result, weft_cast(type, sum));
}

#define WINDOW(kind)                                                                               \
    1, 1, INTEGERS, convert_window, "output_datatype periodic", .constant_inputs = INPUT(0),       \
        .variant = (kind)

static const model_operator rows[] = {
    {"BlackmanWindow", WINDOW(BLACKMAN)},
    {"DFT", 1, 3, FLOATS, convert_fourier_transform, "inverse onesided",
     .constant_inputs = INPUT(1) | INPUT(2),
     .note = "A fast transform if the length is fixed, and has no large prime factor."},
    {"HammingWindow", WINDOW(HAMMING)},
    {"HannWindow", WINDOW(HANN)},
    {"STFT", 2, 4, FLOATS, convert_short_time_transform, "onesided",
     .constant_inputs = INPUT(1) | INPUT(3)},
    {0},
};

const operator_table signal_operators = {"Signals", "", rows};
