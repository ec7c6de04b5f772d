/* Schedules that other compilers have got wrong. Each is right here, or refused. */
#include "tests/support/models.h"

static weft_tensor *copy_of(const char *name, weft_tensor *x)
{
    weft_expr *i = weft_axis("i", weft_dim(x, 0));
    return weft_compute(name, WEFT_EXPRS(i), WEFT_AT(x, i));
}

TEST(an_inner_loop_split_by_more_than_its_extent)
{
    weft_graph *graph = GRAPH(copy_of("y", input_of("x", WEFT_F32, SHAPE(16))));
    assert_right(graph, level_at(0),
                 "split y i 2\nsplit y i.inner 4\nreorder y i.inner.inner i.inner.outer i.outer\n");
}

TEST_EACH(a_vectorized_box_sum_under_nested_splits_that_do_not_divide, 3)
{
    weft_tensor *in = input_of("in", WEFT_F32, SHAPE(132, 132));
    weft_expr *y = weft_axis("y", INDEX(128)), *x = weft_axis("x", INDEX(128));
    weft_expr *ry = weft_reduce_axis("ry", INDEX(0), INDEX(5));
    weft_expr *rx = weft_reduce_axis("rx", INDEX(0), INDEX(5));
    weft_expr *tap = WEFT_AT(in, weft_add(y, ry), weft_add(x, rx));
    weft_graph *graph = GRAPH(weft_compute(
        "box", WEFT_EXPRS(y, x), weft_reduce(&weft_sum, WEFT_EXPRS(ry, rx), WEFT_EXPRS(tap))));
    assert_right(graph, level_at(_i),
                 "split box x 30\nsplit box x.inner 8\nsplit box y 7\nsplit box y.inner 3\n"
                 "reorder box ry rx x.inner.inner\nvectorize box x.inner.inner\n");
}

TEST(a_producer_and_its_consumer_split_differently)
{
    weft_graph *graph = GRAPH(copy_of("b", copy_of("a", input_of("x", WEFT_I32, SHAPE(48)))));
    assert_right(graph, level_at(0), "split b i 32\ncompute_at a b i.outer\nsplit a i 10\n");
}

TEST(the_reduction_loop_of_128_ones)
{
    weft_graph *graph =
        graph_from("(float[128] x) => (float y) { y = ReduceSum <keepdims = 0> (x) }");
    weft_array *ones = array_of(WEFT_F32, SHAPE(128), NULL);
    for (int i = 0; i < 128; i++)
        weft_array_set_real(ones, i, 1);
    weft_program *vectorized = compiled(scheduled(graph, level_at(0), "vectorize y r0\n"));
    ck_assert_double_eq(weft_array_get_real(result_of_run(vectorized, graph, &ones), 0), 128);
    scheduled(graph, level_at(0), "parallel y r0\n");
    assert_error(WEFT_ILLEGAL_SCHEDULE, "its threads would share one accumulator");
}

TEST(stages_moved_into_each_other_with_a_producer_of_two_readers)
{
    weft_graph *graph = graph_from("(float[6, 9] a, float[6, 9] b) => (float e, float f)"
                                   "{ c = Add(a, b) d = Add(c, c) e = Add(d, a) f = Neg(b) }");
    assert_right(graph, level_at(0), "compute_at d e i0\ncompute_at c d i1\n");
    assert_right(graph, level_at(0), "compute_at d e i1\ncompute_at c e i0\n");
    scheduled(graph, level_at(0), "compute_at d e i0\ncompute_at c e i1\n");
    assert_error(WEFT_ILLEGAL_SCHEDULE, "'d' reads 'c' outside 'i1' of 'e'");

    graph = graph_from("(float[6] a) => (float d, float e) { c = Neg(a) d = Abs(c) e = Relu(c) }");
    scheduled(graph, level_at(0), "compute_at c d i0\n");
    assert_error(WEFT_ILLEGAL_SCHEDULE, "'e' reads 'c' outside");
}

TEST_EACH(argmax_keeps_its_tie_under_rfactor_on_either_loop, 4)
{
    bool takes_last = _i / 2;
    weft_graph *graph = graph_from(formatted(
        "(float[4] x) => (int64 y) { y = ArgMax <select_last_index = %d> (x) }", takes_last));
    const char *steps = formatted("split y r0 2\nrfactor y r0.%s\n", _i % 2 ? "inner" : "outer");
    weft_array *x = array_of(WEFT_F32, SHAPE(4), VALUES(0, 5, 5, 0));
    weft_array *place = result_of_run(compiled(scheduled(graph, level_at(0), steps)), graph, &x);
    assert_ok();
    ck_assert_int_eq(weft_array_get_integer(place, 0), takes_last ? 2 : 1);
}

TEST(a_transposition_that_was_fused_into_a_post_op_is_not_lost)
{
    weft_graph *graph = graph_from("(float[3, 5] x) => (float y)"
                                   "{ a = Neg(x) b = Abs(a) y = Transpose(b) }");
    assert_right(graph, level_at(0), "fuse_post_ops a b\nfuse_post_ops a y\n");
    scheduled(graph, level_at(0), "fuse_post_ops b y\nfuse_post_ops a b\n");
    assert_error(WEFT_ILLEGAL_SCHEDULE, "a post-op that transposes an output");
}

TEST(a_range_that_passes_through_floats_does_not_become_a_shape)
{
    weft_tensor *x = input_of("x", WEFT_F32, SHAPE(9));
    weft_expr *end = weft_cast(WEFT_INDEX, weft_sqrt(weft_cast(WEFT_F32, INDEX(30))));
    weft_expr *r = weft_reduce_axis("r", INDEX(0), end);
    weft_expr *sum = weft_reduce(&weft_sum, WEFT_EXPRS(r), WEFT_EXPRS(WEFT_AT(x, r)));
    weft_graph *graph = GRAPH(weft_compute("y", WEFT_NO_EXPRS, sum));
    assert_right(graph, level_at(0), "split y r 2\nrfactor y r.inner\n");
    scheduled(graph, level_at(0), "split y r 2\nrfactor y r.outer\n");
    assert_error(WEFT_ILLEGAL_SCHEDULE, "split it, then rfactor the inner loop");
}
