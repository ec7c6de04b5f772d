/* Operators against values that were worked out by hand. The input counts from 0. */
#include "tests/support/models.h"

#include <math.h>

static const struct {
    const char *graph;
    int count;
    double expected[6];
} cases[] = {
    /* With ceil_mode, a window that would start in the padding is dropped. */
    {"(float[1, 1, 5, 5] x) => (float y) { y = AveragePool <kernel_shape = [3, 3], strides = [3, "
     "3],"
     " pads = [1, 1, 1, 1], ceil_mode = 1, count_include_pad = 1> (x) }",
     4,
     {12 / 9.0, 33 / 9.0, 93 / 9.0, 162 / 9.0}},
    /* The overhang of ceil_mode never counts. */
    {"(float[1, 1, 5] x) => (float y) { y = AveragePool <kernel_shape = [2], strides = [2],"
     " ceil_mode = 1, count_include_pad = 1> (x) }",
     3,
     {0.5, 2.5, 4}},
    {"(float[1, 1, 4] x) => (float y) { y = ai.weft.AveragePool <kernel_shape = [2], strides = [2],"
     " divisor_override = 4> (x) }",
     2,
     {0.25, 1.25}},
    /* Padding is not zero for a maximum. */
    {"(float[1, 1, 3] x) => (float y) { n = Neg(x) y = MaxPool <kernel_shape = [2], pads = [0, 1]> "
     "(n) }",
     3,
     {0, -1, -2}},
    {"(float[1, 1, 6] x) => (float y) { y = MaxPool <kernel_shape = [2], dilations = [3]> (x) }",
     3,
     {3, 4, 5}},
    {"(float[1, 1, 5] x) => (float y) { y = ai.weft.AdaptiveAveragePool <output_size = [3]> (x) }",
     3,
     {0.5, 2, 3.5}},
    {"(float[2, 3] x) => (float y) <int64[1] a = {0}> { y = ReduceSumSquare(x, a) }",
     3,
     {9, 17, 29}},
    {"(float[2] x) => (float y) { y = Softmax(x) }", 2, {0.2689414, 0.7310586}},
    {"(float[1, 2] x) => (float y) <float[2] g = {2, 3}> { y = LayerNormalization <epsilon = 0.0> "
     "(x, g) }",
     2,
     {-2, 3}},
    /* Ties round to even. */
    {"(float[4] x) => (int8 y) <float s = {2}, int8 z = {0}> { y = QuantizeLinear(x, s, z) }",
     4,
     {0, 0, 1, 2}},
    {"(float[1, 1, 4] x) => (float y) <float[1, 1, 2] w = {1, 10}> { y = Conv <pads = [1, 0]> (x, "
     "w) }",
     4,
     {0, 10, 21, 32}},
    {"(float[5] x) => (float y) <int32[3] l = {2, 0, 3}> { y = ai.weft.SegmentReduce <mode = "
     "\"mean\"> (x, l) }",
     3,
     {0.5, 0, 3}},
};

static void assert_values(const weft_array *actual, int index)
{
    assert_ok();
    ck_assert_int_eq(weft_array_count(actual), cases[index].count);
    for (int i = 0; i < cases[index].count; i++)
        ck_assert_double_eq_tol(weft_array_get_real(actual, i), cases[index].expected[i], 1e-5);
}

TEST_EACH(the_interpreter_and_compiled_code_give_the_known_values, sizeof cases / sizeof *cases)
{
    weft_graph *graph = graph_from(cases[_i].graph);
    weft_array **inputs = whole_inputs(graph, 0);
    assert_ok();
    for (int64_t i = 0; i < weft_array_count(inputs[0]); i++)
        weft_array_set_integer(inputs[0], i, i);
    weft_array **outputs = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, outputs);
    assert_values(outputs[0], _i);
    assert_values(result_of_run(compiled(scheduled(graph, level_at(0), NULL)), graph, inputs), _i);
}

TEST(the_mean_of_two_to_the_25_equal_values_is_right)
{
    weft_graph *graph = graph_from("(float[33554432] x) => (float y) { y = ReduceMean(x) }");
    weft_array *x = array_of(WEFT_F32, SHAPE(1 << 25), NULL);
    float *values = weft_array_data(x);
    for (int i = 0; i < 1 << 25; i++)
        values[i] = 0.1F;
    weft_array *mean = result_of_run(compiled(scheduled(graph, level_at(0), NULL)), graph, &x);
    assert_ok();
    ck_assert_double_eq_tol(weft_array_get_real(mean, 0), 0.1, 1e-6);
}

TEST_EACH(a_nan_wins_wherever_it_is, 3)
{
    weft_graph *graph =
        graph_from("(float[37, 37] x) => (float top, int64 place) <int64[1] a = {1}>"
                   "{ top = ReduceMax(x, a) place = ArgMax <axis = 1> (x) }");
    weft_array **inputs = whole_inputs(graph, 0);
    for (int64_t i = 0; i < 37; i++)
        weft_array_set_real(inputs[0], i * 38, NAN);
    weft_array **outputs = new_outputs(graph, inputs);
    weft_run(compiled(scheduled(graph, level_at(_i), NULL)), inputs, outputs);
    assert_ok();
    for (int i = 0; i < 37; i++) {
        ck_assert(isnan(weft_array_get_real(outputs[0], i)));
        ck_assert_int_eq(weft_array_get_integer(outputs[1], i), i);
    }
}
