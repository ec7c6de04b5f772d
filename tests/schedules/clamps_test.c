/* Borders that are clamped, reflected or wrapped: their regions, and their interiors. */
#include "tests/support/models.h"

#include <string.h>

static const char *const modes[] = {"edge", "reflect", "wrap"};

static weft_graph *blur(const char *mode, const char *shape)
{
    return graph_from(formatted("(float[1, 1, %s] x) => (y) <int64[8] p = {0, 0, 1, 2, 0, 0, 1, 2}>"
                                " { e = Abs(x) q = Pad <mode = \"%s\"> (e, p)"
                                " y = MaxPool <kernel_shape = [3, 5]> (q) }",
                                shape, mode));
}

static const char *const shapes[] = {"9, 200", "9, n"};

TEST_EACH(the_interior_of_a_row_has_dense_loads, COUNT(modes) * COUNT(shapes))
{
    weft_graph *graph = blur(modes[_i / 2], shapes[_i % 2]);
    weft_schedule *schedule = scheduled(graph, level_at(_i),
                                        "inline e\ninline q\nsplit y x 8\n"
                                        "reorder y x.outer ry rx x.inner\nvectorize y x.inner\n");
    bool has_plain_row = false;
    for (const char *load = weft_schedule_lowered(schedule, "vectorize-loops");
         (load = strstr(load, "abs(x[")); load++)
        has_plain_row |= strncmp(load, "abs(x[ramp(x.outer * 8", strlen("abs(x[ramp(")) == 0 &&
                         strstr(formatted("%.*s", (int)strcspn(load, "\n"), load), "x.outer * 8");
    ck_assert(has_plain_row);
    weft_program *program = compiled(schedule);
    for (int size = 3; size < 40; size += 7)
        assert_matches(program, graph, random_inputs(graph, size), 0);
}

TEST_EACH(the_default_rules_are_right_at_the_borders, COUNT(modes) * COUNT(shapes))
{
    weft_graph *graph = blur(modes[_i / 2], shapes[_i % 2]);
    weft_program *program = compiled(scheduled(graph, level_at(_i), NULL));
    for (int size = 3; size < 300; size *= 4)
        assert_matches(program, graph, random_inputs(graph, size), 0);
}

#define IN_STRIPS "inline q\nsplit y y 8\ncompute_at e y y.outer\n"

TEST_EACH(a_strip_computes_only_the_rows_that_it_reads, 3)
{
    weft_graph *graph = blur(modes[_i / 2], _i % 2 ? "n, 16" : "100, 16");
    weft_program *program = compiled(scheduled(graph, level_at(_i), IN_STRIPS));
    assert_contains(weft_program_loops(program), "allocate e: float32[160]");
    ck_assert_ptr_null(weft_warning(context, 0));
    assert_matches(program, graph, random_inputs(graph, 19), 0);
}

TEST_EACH(a_window_slides_under_a_clamp, 2)
{
    weft_graph *graph = blur("edge", _i ? "n, 16" : "100, 16");
    weft_program *program =
        compiled(scheduled(graph, level_at(_i), "inline q\ncompute_at e y y\nstore_at e y c\n"));
    assert_contains(weft_program_loops(program), "allocate e: float32[48]");
    assert_contains(weft_program_loops(program), "select(y < 1");
    assert_matches(program, graph, random_inputs(graph, 19), 0);
}

/* The first strip reads the last row, so no box is smaller than the image. */
TEST(a_region_that_is_the_whole_tensor_gets_a_warning)
{
    weft_graph *graph = blur("wrap", "100, 16");
    assert_right(graph, level_at(0), IN_STRIPS);
    assert_contains(weft_warning(context, 0),
                    "each iteration of 'y.outer' in 'y' computes all 100 elements of 'e' along "
                    "axis 2, and reads at most 24");
    ck_assert_ptr_null(weft_warning(context, 1));
}
