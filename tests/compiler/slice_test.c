/* Slice against ONNX's definition, with the extreme bounds and steps that exporters write. */
#include "tests/support/models.h"

#include "ir/expr/expr.h"

#include <inttypes.h>

static const int64_t bounds[] = {INT64_MIN, INT64_MIN + 1, -2, 0, 1, INT32_MAX, INT64_MAX};
static const int64_t steps[] = {1, 2, -1, -3, INT64_MAX, INT64_MIN};
static const int64_t lengths[] = {0, 1, 5};

static int64_t clamped(int64_t given, int64_t length, int64_t least, int64_t most)
{
    return lesser(greater(given < 0 ? given + length : given, least), most);
}

/* The slice of 1, 2, ..., `length`. */
static weft_array *expected_slice(int64_t length, int64_t start, int64_t end, int64_t step)
{
    int64_t back = step < 0 ? -1 : 0, count = 0;
    int64_t last = clamped(end, length, back, length + back);
    double values[5];
    for (int64_t i = clamped(start, length, 0, length + back); step < 0 ? i > last : i < last;
         i += lesser(greater(step, -length), length))
        values[count++] = (double)i + 1;
    return array_of(WEFT_F32, SHAPE(count), values);
}

/* An output for each pair of bounds. */
static weft_graph *all_slices(const char *extent, int64_t step)
{
    const char *outputs = "", *constants = "", *nodes = "";
    for (int i = 0; i < COUNT(bounds); i++)
        constants = formatted("%s, int64[1] b%d = {%" PRId64 "}", constants, i, bounds[i]);
    for (int i = 0; i < COUNT(bounds) * COUNT(bounds); i++) {
        outputs = formatted("%s%sy%d", outputs, i ? ", " : "", i);
        nodes = formatted("%s y%d = Slice(x, b%d, b%d, axis, step)", nodes, i, i / COUNT(bounds),
                          i % COUNT(bounds));
    }
    return graph_from(formatted("(float[%s] x) => (%s) <int64[1] axis = {0},"
                                " int64[1] step = {%" PRId64 "}%s> {%s }",
                                extent, outputs, step, constants, nodes));
}

TEST_EACH(any_bounds_and_step_slice_a_fixed_or_open_extent, 2 * COUNT(steps))
{
    int64_t step = steps[_i / 2];
    for (int k = 0; k < COUNT(lengths); k++) {
        weft_graph *graph = all_slices(_i % 2 ? "n" : formatted("%" PRId64, lengths[k]), step);
        weft_array *x = array_of(WEFT_F32, SHAPE(lengths[k]), VALUES(1, 2, 3, 4, 5));
        weft_array **outputs = new_outputs(graph, &x);
        weft_interpret(graph, &x, outputs);
        assert_ok();
        for (int i = 0; i < weft_graph_output_count(graph); i++)
            assert_close(outputs[i],
                         expected_slice(lengths[k], bounds[i / COUNT(bounds)],
                                        bounds[i % COUNT(bounds)], step),
                         0);
    }
}

TEST(compiled_slices_take_no_bound_beside_a_run_time_one)
{
    weft_graph *graph = graph_from(
        "(float[n, m] x) => (y, z) <int64[2] ones = {1, 1}, int64[1] most = {9223372036854775807},"
        " int64[2] least = {-9223372036854775808, -9223372036854775807}, int64[2] back = {-1, -2},"
        " int64[2] axes = {0, 1}> { rows = Shape <end = 1> (x) ends = Concat <axis = 0> (rows, "
        "most)"
        " y = Slice(x, ones, ends) z = Slice(x, back, least, axes, back) }");
    weft_array *x = array_of(WEFT_F32, SHAPE(2, 3), VALUES(1, 2, 3, 4, 5, 6));
    weft_program *program = compiled(scheduled(graph, level_at(0), NULL));
    assert_close(result_of_run(program, graph, &x), array_of(WEFT_F32, SHAPE(1, 2), VALUES(5, 6)),
                 0);
    assert_matches(program, graph, whole_inputs(graph, 19), 0);
}
