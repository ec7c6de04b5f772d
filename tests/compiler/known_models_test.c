/* The models of known_models.c, interpreted and compiled with their sizes left open. */
#include "tests/compiler/known_models.h"
#include "tests/support/models.h"

TEST_EACH(a_model_gives_its_known_result, known_model_count)
{
    assert_known_result(&known_models[_i]);
}

TEST(open_extents_that_do_not_broadcast_are_refused_at_run_time)
{
    weft_graph *graph = graph_from("(float[n] x, float[m] z) => (y) { y = Add(x, z) }");
    weft_array *inputs[] = {array_of(WEFT_F32, SHAPE(2), NULL), array_of(WEFT_F32, SHAPE(3), NULL)};
    result_of_run(compiled(scheduled(graph, level_at(0), NULL)), graph, inputs);
    assert_error(WEFT_BAD_DATA, "do not broadcast");
}

TEST(extents_do_not_grow_with_each_broadcast)
{
    weft_graph *graph =
        graph_from("(float[n] x, float[m] z, float[512] table) => (a, c, d) <int64[1] zero = {0}> {"
                   " a = Add(x, z) b = Add(x, a) c = Add(b, z)"
                   " s = Shape(x) part = Slice(table, zero, s) d = Add(x, part) }");
    assert_ok();
    ck_assert_ptr_eq(weft_dim(weft_graph_output(graph, 1), 0),
                     weft_dim(weft_graph_output(graph, 0), 0));
    ck_assert_str_eq(weft_tensor_describe(weft_graph_output(graph, 2)), "float32[n]");
}

/* 41 * (1 / 41) is just under 1 in float32. */
TEST(a_size_that_floats_would_round_differently_is_refused_at_run_time)
{
    weft_graph *graph = graph_from(
        "(float[n] x) => (y) <float c = {0.024390243}, int64[1] zero = {0}> { s = Shape(x)"
        " n = Cast <to = 1> (s) m = Mul(n, c) end = Cast <to = 7> (m) y = Slice(x, zero, end) }");
    weft_program *program = compiled(scheduled(graph, level_at(0), NULL));
    assert_matches(program, graph, whole_inputs(graph, 100), 0);
    result_of_run(program, graph, whole_inputs(graph, 41));
    assert_error(WEFT_BAD_DATA, "computes a size in floats");
}
