/* Argmax and argmin, where their schedules differ most from the plain formula. */
#include "ir/support/context.h"
#include "tests/support/models.h"

#include <math.h>

/* A row of this length has blocks of 256, and the last one starts at 774. */
enum {
    LENGTH = 1030
};

static const int64_t places[] = {0, 255, 256, 773, 774, 1023, 1024, LENGTH - 1};

static const char *const searches[] = {
    "ArgMax <axis = 1>",
    "ArgMin <axis = 1>",
    "ArgMax <axis = 1, keepdims = 0, select_last_index = 1>",
    "ArgMin <axis = 1, keepdims = 0, select_last_index = 1>",
};

/* Each row is zero but for one pair of places. The pairs tie, or one of the two should win. */
static const double pairs[][2] = {{1, 1}, {-1, -1}, {NAN, NAN}, {INFINITY, NAN}, {NAN, -INFINITY}};

enum {
    PLACE_COUNT = sizeof places / sizeof *places,
    PAIR_COUNT = sizeof pairs / sizeof *pairs,
    ROWS = PLACE_COUNT * PLACE_COUNT * PAIR_COUNT,
};

static weft_array *rows_with_pairs(weft_type type)
{
    weft_array *rows = context_adopt_array(
        context, weft_array_create(context, type, 2, (int64_t[]){ROWS, LENGTH}));
    for (int64_t row = 0; row < ROWS; row++) {
        const double *pair = pairs[row / PLACE_COUNT / PLACE_COUNT];
        weft_array_set_real(rows, row * LENGTH + places[row % PLACE_COUNT], pair[0]);
        weft_array_set_real(rows, row * LENGTH + places[row / PLACE_COUNT % PLACE_COUNT], pair[1]);
    }
    return rows;
}

TEST_EACH(a_long_row_is_searched_in_blocks, 2 * COUNT(searches))
{
    weft_type type = _i < COUNT(searches) ? WEFT_F32 : WEFT_I8;
    weft_graph *graph = graph_from(formatted("(%s[%d, %d] x) => (y) { y = %s (x) }",
                                             type == WEFT_F32 ? "float" : "int8", ROWS, LENGTH,
                                             searches[_i % COUNT(searches)]));
    weft_schedule *schedule = scheduled(graph, level_at(_i), NULL);
    assert_contains(weft_schedule_text(schedule), "choose y blocked");
    assert_matches(compiled(schedule), graph, (weft_array *[]){rows_with_pairs(type)}, 0);
}

TEST(a_search_across_rows_does_not_pack_its_comparisons)
{
    weft_graph *graph = graph_from("(float[21, 64] x) => (y) { y = ArgMax(x) }");
    const char *assembly = weft_program_assembly(
        compiled(scheduled(graph, weft_find_target(context, "x86-64-v3"), NULL)));
    assert_contains(assembly, "vblendvps");
    ck_assert_int_eq(count_in(assembly, "vpackss"), 0);
}

/* In the last two, an accumulator meets a lower position after a higher one. */
static const char *const orders[] = {
    "keep y",
    "split y r1 4\nvectorize y r1.inner",
    "split y r1 4\nreorder y r1.inner r1.outer",
    "split y r1 2\nsplit y r1.outer 3\nreorder y r1.outer.inner r1.outer.outer\nvectorize y "
    "r1.inner",
};

/* Few distinct values make many ties. The first rows hold one value each. */
TEST_EACH(ties_go_by_position_in_any_order, COUNT(orders) * COUNT(searches))
{
    const double values[] = {-INFINITY, INFINITY, NAN, -0.0, 0.0};
    const int length = 13;
    weft_graph *graph = graph_from(formatted("(float[200, %d] x) => (y) { y = %s (x) }", length,
                                             searches[_i % COUNT(searches)]));
    weft_array **inputs = random_inputs(graph, 0);
    for (int64_t i = 0; i < weft_array_count(inputs[0]); i++) {
        int64_t row = i / length;
        bool is_mixed = row >= COUNT(values) && random_between(0, 3) == 0;
        weft_array_set_real(inputs[0], i, values[(is_mixed ? i : row) % COUNT(values)]);
    }
    weft_schedule *schedule = scheduled(graph, level_at(_i), orders[_i / COUNT(searches)]);
    assert_matches(compiled(schedule), graph, inputs, 0);
}

TEST(a_search_in_rising_order_compares_no_positions)
{
    const char *assembly = weft_program_assembly(
        program_from("(float[21, 64] x) => (y) { y = ArgMax(x) }", "x86-64-v4", NULL));
    assert_contains(assembly, "vcmp");
    assert_lacks(assembly, "vpcmp");
}
