/* The fast Fourier transform against the sum that defines it. */
#include "tests/support/models.h"

#include <math.h>

/* One pass, three, a large prime that remains, and an odd length. */
static const int64_t lengths[] = {1, 16, 400, 74, 45};

static weft_array *defining_sum(const weft_array *signal, int64_t length)
{
    weft_array *spectrum = array_of(WEFT_F64, SHAPE(length, 2), NULL);
    double *sums = weft_array_data(spectrum);
    for (int64_t k = 0; k < length; k++) {
        for (int64_t i = 0; i < length; i++) {
            double angle = -2 * M_PI * (double)(i * k % length) / (double)length;
            double real = weft_array_get_real(signal, 2 * i);
            double imaginary = weft_array_get_real(signal, (2 * i) + 1);
            sums[2 * k] += (real * cos(angle)) - (imaginary * sin(angle));
            sums[(2 * k) + 1] += (real * sin(angle)) + (imaginary * cos(angle));
        }
    }
    return spectrum;
}

static weft_array *interpreted_at(weft_tensor *input, weft_tensor *output, weft_array *values)
{
    weft_graph *graph = weft_graph_create(context, 1, &input, 1, &output);
    weft_array **outputs = new_outputs(graph, &values);
    weft_interpret(graph, &values, outputs);
    assert_ok();
    return outputs[0];
}

static weft_tensor *signal_of(weft_type type, int64_t length, int64_t parts)
{
    return weft_input(context, "x", type,
                      WEFT_EXPRS(weft_index(context, length), weft_index(context, parts)));
}

TEST_EACH(the_passes_give_the_defining_sum, COUNT(lengths))
{
    weft_tensor *x = signal_of(WEFT_F64, lengths[_i], 2);
    weft_array *signal = random_array(WEFT_F64, SHAPE(lengths[_i], 2));
    weft_tensor *y = weft_fourier_transform("y", x, (weft_fourier_options){0});
    assert_close(interpreted_at(x, y, signal), defining_sum(signal, lengths[_i]), 1e-12);
}

TEST_EACH(compiled_code_recovers_a_real_signal_from_half_of_its_spectrum, COUNT(lengths))
{
    weft_tensor *x = signal_of(WEFT_F32, lengths[_i], 1);
    weft_array *signal = random_array(WEFT_F32, SHAPE(lengths[_i], 1));
    weft_fourier_options options = {.length = weft_dim(x, 0), .is_one_sided = true};
    weft_tensor *spectrum = weft_fourier_transform("spectrum", x, options);
    options.is_inverse = true;
    weft_tensor *y = weft_fourier_transform("y", spectrum, options);
    weft_graph *graph = weft_graph_create(context, 1, &x, 1, &y);
    assert_close(result_of_run(compiled(scheduled(graph, level_at(0), NULL)), graph, &signal),
                 signal, 1e-5);
}
