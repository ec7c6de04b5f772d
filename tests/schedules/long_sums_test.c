/* Float sums whose length is known only at run time. Adding 0.1 a million times into one
 * accumulator is 1% off, so the default rules have to bound each chain of additions. */
#include "tests/support/models.h"

enum {
    LENGTH = 1 << 20
};

/* Every run-time size is LENGTH, and every element of an input is 0.1. */
static const struct {
    const char *graph;
    double expected;
} sums[] = {
    {"(float[2, k] a, float[k, 4] b) => (float y) { y = MatMul(a, b) }", 0.01 * LENGTH},
    {"(float[1, c, 3] x, float[2, c, 2] w) => (float y) { y = Conv(x, w) }", 0.02 * LENGTH},
    {"(float[n] x) => (float y) { y = ReduceSum(x) }", 0.1 * LENGTH},
    {"(float[n, 2, 3] x) => (float y) <int64[2] a = {0, 2}> { y = ReduceSum(x, a) }", 0.3 * LENGTH},
    {"(float[1, 1, 3, n] x) => (float y)"
     "{ y = ai.weft.AdaptiveAveragePool <output_size = [2, 2]> (x) }",
     0.1},
    {"(float[n, 2] x) => (float y) <int64[1] l = {1048576}> { y = ai.weft.SegmentReduce(x, l) }",
     0.1 * LENGTH},
};

static void assert_accurate(int index, const char *target_name)
{
    weft_graph *graph = graph_from(sums[index].graph);
    double expected = sums[index].expected;
    weft_array **inputs = whole_inputs(graph, LENGTH);
    for (int k = 0; k < weft_graph_input_count(graph); k++) {
        float *values = weft_array_data(inputs[k]);
        for (int64_t i = weft_array_count(inputs[k]) - 1; i >= 0; i--)
            values[i] = 0.1F;
    }
    const weft_target *target = weft_find_target(context, target_name);
    weft_array *result = result_of_run(compiled(scheduled(graph, target, NULL)), graph, inputs);
    assert_ok();
    const float *values = weft_array_data(result);
    for (int64_t i = 0; i < weft_array_count(result); i++)
        ck_assert_double_eq_tol(values[i], expected, 2e-4 * expected);
}

TEST_EACH(a_long_sum_is_accurate_on_a_processor, 2 * COUNT(sums))
{
    assert_accurate(_i / 2, _i % 2 ? "c" : "host");
}

TEST_EACH(a_long_sum_is_accurate_on_a_device, COUNT(sums))
{
    assert_accurate(_i, "opencl");
}

TEST(a_sum_that_cannot_be_long_has_no_subtotals)
{
    weft_graph *graph =
        graph_from("(float[n, 512] a, float[512, m] b) => (float y) { y = MatMul(a, b) }");
    assert_lacks(weft_schedule_text(scheduled(graph, level_at(0), NULL)), "subtotal");
}
