/* Weights ship once, and as narrow as the file has them. */
#include "tests/support/models.h"

#include "ir/support/text.h"

#include <jansson.h>

/* "{...}" with `count` random integers. */
static const char *random_values(int count, int low, int high)
{
    UT_string text;
    utstring_init(&text);
    for (int i = 0; i < count; i++)
        append_text(&text, "%s%d", i ? ", " : "{", (int)random_between(low, high));
    append_text(&text, "}");
    return finish_text(harness, &text);
}

static int64_t shipped_bytes(weft_program *program)
{
    json_t *report = json_loads(weft_program_report_json(program), 0, NULL);
    int64_t bytes = json_integer_value(json_object_get(report, "constant_bytes"));
    json_decref(report);
    return bytes;
}

TEST(a_weight_that_products_of_several_shapes_share_ships_once)
{
    weft_graph *graph = graph_from(
        formatted("(float[1, 64] a, float[14, 64] b) => (x, y, z) <float[64, 64] w = %s> {"
                  " x = MatMul(a, w) y = MatMul(b, w) r = Relu(y) z = MatMul(r, w) }",
                  random_values(64 * 64, -2, 2)));
    weft_program *program = compiled(scheduled(graph, level_at(0), NULL));
    ck_assert_int_eq(shipped_bytes(program), sizeof(float[64][64]));
    assert_matches(program, graph, whole_inputs(graph, 0), 0);
}

/* Each has 4,096 weights `k` and a few scales `s`. */
static const struct {
    const char *input;
    const char *weights;
    int count, low, high;
    const char *scales;
    int scale_count;
    const char *nodes;
    int64_t bytes;
} narrow[] = {
    {"float[5, 64]", "int8[64, 64]", 4096, -127, 127, "64", 64,
     "w = DequantizeLinear <axis = 1> (k, s) y = MatMul(x, w)", 4096},
    {"float[5, 64]", "int8[64, 64]", 4096, -127, 127, "64", 64,
     "t = DequantizeLinear <axis = 0> (k, s) w = Transpose(t) y = MatMul(x, w)", 4096},
    {"float[1, 16, 3, 3]", "uint8[64, 16, 2, 2]", 4096, 0, 255, "1", 1,
     "w = DequantizeLinear(k, s) y = Conv <pads = [1, 1, 0, 0]> (x, w)", 4096},
    {"float[n, 64]", "int4[64, 64]", 4096, -8, 7, "2, 64", 128,
     "w = DequantizeLinear <axis = 0, block_size = 32> (k, s) y = MatMul(x, w)", 2048},
    {"float[2, 63]", "uint4[63, 64]", 4032, 0, 15, "4, 64", 256,
     "w = DequantizeLinear <axis = 0, block_size = 16> (k, s) y = MatMul(x, w)", 2048},
    {"float[n, 64]", "uint8[64, 2, 16]", 2048, 0, 255, "128", 128,
     "y = com.microsoft.MatMulNBits <K = 64, N = 64, block_size = 32> (x, k, s)", 2048},
};

static weft_graph *narrow_graph(int index)
{
    return graph_from(formatted(
        "(%s x) => (y) <%s k = %s, float[%s] s = %s> { %s }", narrow[index].input,
        narrow[index].weights,
        random_values(narrow[index].count, narrow[index].low, narrow[index].high),
        narrow[index].scales, random_values(narrow[index].scale_count, 1, 4), narrow[index].nodes));
}

/* A version 1 schedule has the weights widened at compile time, with no packing. */
static weft_program *as_of_version_1(const weft_graph *graph)
{
    static const char steps[] = "weft-schedule 1\ncache_read y w\n";
    weft_schedule *schedule = weft_schedule_create(graph, level_at(0));
    weft_replay(schedule, steps, sizeof steps - 1, "old");
    return compiled(schedule);
}

TEST_EACH(narrow_weights_are_widened_in_the_kernel, COUNT(narrow))
{
    weft_graph *graph = narrow_graph(_i);
    weft_program *program = compiled(scheduled(graph, level_at(0), NULL));
    int64_t scale_bytes = narrow[_i].scale_count * (int64_t)sizeof(float);
    ck_assert_int_le(shipped_bytes(program), narrow[_i].bytes + scale_bytes);
    ck_assert_int_eq(count_in(weft_program_report(program), "\nkernel "), 1);
    assert_matches(program, graph, whole_inputs(graph, 3), 0);
}

TEST_EACH(a_version_1_schedule_finds_wide_weights_and_the_same_results, COUNT(narrow) - 1)
{
    weft_graph *graph = narrow_graph(_i);
    weft_program *program = as_of_version_1(graph);
    ck_assert_int_eq(shipped_bytes(program), narrow[_i].count * (int64_t)sizeof(float));
    assert_matches(program, graph, whole_inputs(graph, 3), 0);
}
