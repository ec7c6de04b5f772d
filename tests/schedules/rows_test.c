/* Reductions along short rows on a processor, and groups that go through rows. */
#include "tests/support/models.h"

#include <string.h>

#define ALONG_ROWS(input, operator)                                                                \
    "(" input " x) => (y) <int64[1] a = {1}> { y = " operator" (x, a) }"

static const char *const short_rows[] = {
    ALONG_ROWS("float[21, 49]", "ReduceSum"),
    ALONG_ROWS("float[n, 24]", "ReduceMax"),
    ALONG_ROWS("int8[13, 70]", "ReduceMin"),
    ALONG_ROWS("double[9, 19]", "ReduceSum"),
    "(float[11, 40] x) => (y) { y = ArgMax <axis = 1> (x) }",
};

TEST_EACH(short_rows_are_jammed, 3 * COUNT(short_rows))
{
    weft_graph *graph = graph_from(short_rows[_i / 3]);
    weft_schedule *schedule = scheduled(graph, level_at(_i), NULL);
    assert_contains(weft_schedule_text(schedule), "unroll y i0.inner");
    assert_matches(compiled(schedule), graph, whole_inputs(graph, 13), 0);
}

/* The rows, and then the lanes. Only lanes that are a power of two can be merged in pairs. */
static const int tiles[][2] = {{2, 2}, {3, 4}, {8, 8}, {5, 16}, {4, 32}, {3, 6}};

TEST_EACH(jammed_rows_of_any_tile_merge_their_own_lanes, COUNT(tiles))
{
    weft_graph *graph = graph_from(ALONG_ROWS("float[11, 37]", "ReduceSum"));
    assert_right(graph, level_at(_i),
                 formatted("split y i0 %d\nsplit y r1 %d\n"
                           "reorder y i0.outer r1.outer i0.inner r1.inner\n"
                           "unroll y i0.inner\nvectorize y r1.inner",
                           tiles[_i][0], tiles[_i][1]));
}

/* Eight registers become four, two and one, and then half of one. Apart they would take 32. */
TEST(jammed_rows_share_the_merges_of_their_lanes)
{
    weft_graph *graph = graph_from(ALONG_ROWS("float[8, 16]", "ReduceMax"));
    weft_schedule *schedule =
        scheduled(graph, weft_find_target(context, "x86-64-v4"),
                  "split y r1 16\nreorder y r1.outer i0 r1.inner\nunroll y i0\n"
                  "vectorize y r1.inner");
    ck_assert_int_eq(count_in(weft_program_assembly(compiled(schedule)), "vmax"), 4 + 2 + 1 + 1);
}

TEST_EACH(a_group_takes_its_rows_in_batches, 3)
{
    weft_graph *graph = graph_from("(float[403, 70] x) => (y) { y = Softmax(x) }");
    weft_schedule *schedule = scheduled(graph, level_at(_i), NULL);
    assert_contains(weft_schedule_text(schedule), "split y i0 8\n");
    assert_contains(weft_schedule_text(schedule), "compute_at y.exp y i0.outer\n");
    assert_matches(compiled(schedule), graph, random_inputs(graph, 0), 1e-5);
}

/* Its region has one row, so the loop that prefetches has one iteration. */
TEST(the_exponentials_of_one_row_fetch_the_next)
{
    weft_graph *graph = graph_from("(float[150, 4000] x) => (y) { y = Softmax(x) }");
    weft_program *program = compiled(scheduled(graph, level_at(0), NULL));
    const char *line = strstr(weft_program_loops(program), "prefetch x[");
    ck_assert(line);
    assert_contains(formatted("%.*s", (int)strcspn(line, "\n"), line), " + 4000]");
    assert_matches(program, graph, random_inputs(graph, 0), 1e-5);
}
