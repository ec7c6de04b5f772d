/* Models with subgraphs, recurrent layers, scatters and selection. */
#include "tests/support/models.h"

#include <math.h>
#include <string.h>

static void assert_gives(const char *model, weft_array **inputs, const weft_array *expected)
{
    weft_graph *graph = graph_from(model);
    weft_array *result =
        result_of_run(compiled(scheduled(graph, level_at(0), NULL)), graph, inputs);
    assert_ok();
    assert_close(result, expected, 0);
}

#define INPUTS(...) ((weft_array *[]){__VA_ARGS__})
#define IF_FROB(condition)                                                                         \
    "(float[2] x) => (float y) <bool c = {" condition "}> { y = If <then_branch = a () => (p)"     \
    " { p = Frob(x) }, else_branch = b () => (q) { q = Neg(x) }> (c) }"

TEST(only_a_live_branch_has_to_be_supported)
{
    assert_gives(IF_FROB("0"), INPUTS(array_of(WEFT_F32, SHAPE(2), VALUES(1, 2))),
                 array_of(WEFT_F32, SHAPE(2), VALUES(-1, -2)));
    graph_from(IF_FROB("1"));
    assert_error(WEFT_UNSUPPORTED, "weft has no operator Frob");
}

TEST(what_has_a_size_that_data_decides_is_refused_with_advice)
{
    graph_from("(float[2] x) => (int64 y) { y = NonZero(x) }");
    assert_error(WEFT_UNSUPPORTED, "NonZero, since the size of its result depends on data");
    graph_from("(seq(float[2]) x) => (float y) { y = Identity(x) }");
    assert_error(WEFT_UNSUPPORTED, "input 'x' is a sequence");
}

TEST(a_loop_ends_at_its_condition_or_at_a_count_that_is_data)
{
    const char *model = "(int64 n, float x) => (float y) <bool go = {1}, float most = {20}> {"
                        " y = Loop <body = b (i, c, a) => (on, d) { d = Add(a, a)"
                        " on = Less(d, most) }> (n, go, x) }";
    weft_array *three = array_of(WEFT_F32, 0, NULL, VALUES(3));
    assert_gives(model, INPUTS(array_of(WEFT_I64, 0, NULL, VALUES(2)), three),
                 array_of(WEFT_F32, 0, NULL, VALUES(12)));
    assert_gives(model, INPUTS(array_of(WEFT_I64, 0, NULL, VALUES(9)), three),
                 array_of(WEFT_F32, 0, NULL, VALUES(24)));
}

TEST(a_loop_over_bags_takes_bounds_that_are_data)
{
    assert_gives(
        "(int64[3] ids, int64[3, 1] both) => (float y) <float[3] table = {1, 10, 100},"
        " int64 n = {3}, int64[1] z = {0}, int64[3] ends = {2, 2, 3}, int64[1] one = {1}> {"
        " begins = Squeeze(both, one) y = Loop <body = b (i, c) => (c, sum) {"
        " p = Gather(begins, i) q = Gather(ends, i) s = Unsqueeze(p, z) e = Unsqueeze(q, z)"
        " bag = Slice(ids, s, e, z) rows = Gather(table, bag)"
        " sum = ReduceSum <keepdims = 0> (rows, z) }> (n) }",
        INPUTS(array_of(WEFT_I64, SHAPE(3), VALUES(2, 0, 1)),
               array_of(WEFT_I64, SHAPE(3, 1), VALUES(0, 2, 2))),
        array_of(WEFT_F32, SHAPE(3), VALUES(101, 0, 10)));
}

TEST(a_backward_pass_begins_at_the_end_of_each_sequence)
{
    assert_gives("(float[n, 2, 1] x, int32[2] lengths) => (float y) <float[1, 1, 1] w = {1},"
                 " float[1, 1, 1] r = {10}> { y = RNN <direction = \"reverse\","
                 " activations = [\"Relu\"]> (x, w, r, , lengths) }",
                 INPUTS(array_of(WEFT_F32, SHAPE(3, 2, 1), VALUES(1, 4, 2, 5, 3, 6)),
                        array_of(WEFT_I32, SHAPE(2), VALUES(3, 2))),
                 array_of(WEFT_F32, SHAPE(3, 1, 2, 1), VALUES(321, 54, 32, 5, 3, 0)));
}

/* The sizes of the code and of the constants, from the C that ships. */
static size_t shipped_lstm_size(int steps)
{
    weft_recurrent_options options = {
        .input_weights = weft_constant(context, "w", array_of(WEFT_F32, SHAPE(1, 64, 8), NULL)),
        .hidden_weights = weft_constant(context, "r", array_of(WEFT_F32, SHAPE(1, 64, 16), NULL))};
    weft_graph *graph =
        GRAPH(weft_lstm("y", input_of("x", WEFT_F32, SHAPE(steps, 1, 8)), options).sequence);
    weft_ship(compiled(scheduled(graph, weft_find_target(context, "c"), NULL)), "net", ".");
    assert_ok();
    return strlen(load_text("net.c"));
}

TEST(an_lstm_of_1000_steps_is_no_larger_than_one_of_10)
{
    size_t few = shipped_lstm_size(10);
    ck_assert_uint_le(shipped_lstm_size(1000), few + (few / 20));
}

TEST(a_scatter_counts_back_from_the_end_and_stops_at_a_bad_index)
{
    const char *model = "(float[3] x, int64[2] i) => (float y) <float[2] u = {10, 20}>"
                        "{ y = ScatterElements <reduction = \"add\"> (x, i, u) }";
    weft_array *x = array_of(WEFT_F32, SHAPE(3), VALUES(1, 2, 3));
    assert_gives(model, INPUTS(x, array_of(WEFT_I64, SHAPE(2), VALUES(-1, 2))),
                 array_of(WEFT_F32, SHAPE(3), VALUES(1, 2, 33)));
    result_of_run(program_from(model, "host", NULL), graph_from(model),
                  INPUTS(x, array_of(WEFT_I64, SHAPE(2), VALUES(-4, 2))));
    assert_error(WEFT_BAD_DATA, "out of range");
}

/* The extent as declared, its value, and k. */
static const struct {
    const char *extent;
    int length;
    int count;
} selections[] = {{"7", 7, 7}, {"101", 101, 1}, {"101", 101, 5}, {"999", 999, 40}, {"n", 333, 6}};

TEST_EACH(top_k_breaks_ties_by_position_and_takes_nan_as_largest, 2 * COUNT(selections))
{
    int largest = _i % 2, length = selections[_i / 2].length, count = selections[_i / 2].count;
    weft_array *x = whole_array(WEFT_F32, SHAPE(length));
    weft_array_set_real(x, 3, NAN);
    weft_array *expected = array_of(WEFT_I64, SHAPE(count), NULL);
    for (int i = 0; i < length; i++) {
        int rank = 0;
        double own = fmin(weft_array_get_real(x, i), INFINITY);
        for (int j = 0; j < length; j++) {
            double other = fmin(weft_array_get_real(x, j), INFINITY);
            rank += other == own ? j < i : (other > own) == largest;
        }
        if (rank < count)
            weft_array_set_integer(expected, rank, i);
    }
    assert_gives(formatted("(float[%s] x) => (int64 i) <int64[1] k = {%d}>"
                           "{ y, i = TopK <largest = %d> (x, k) }",
                           selections[_i / 2].extent, count, largest),
                 &x, expected);
}
