/* The rules for sliding windows on a processor, and their results at the borders. */
#include "tests/support/models.h"

#include <math.h>

#define PADDED(side, pad)                                                                          \
    "<kernel_shape = [" #side ", " #side "], pads = [" #pad ", " #pad ", " #pad ", " #pad "]>"
#define ADAPTIVE "ai.weft.AdaptiveAveragePool <output_size = [5, 6]>"

/* No extent is a multiple of the rows that are taken together. Each has its steps on AVX-512. */
static const struct {
    const char *graph;
    const char *steps;
} windows[] = {
    {"(float[1, 2, 11, 35] x) => (y) { y = AveragePool " PADDED(3, 1) " (x) }", "subtotal y ry"},
    {"(float[1, 2, 14, 9] x) => (y) { y = MaxPool " PADDED(3, 1) " (x) }", "subtotal y ry"},
    {"(float16[1, 7, 5, 19] x) => (y) " CHANNELS_LAST("pooled = MaxPool " PADDED(3, 1) " (planes)"),
     "subtotal pooled ry"},
    {"(float[1, 3, 19, 20] x) => (y) { y = MaxPool " PADDED(5, 2) " (x) }", "fuse y y.inner x"},
    {"(float[2, 2, 13, 10] x) => (y) { y = AveragePool " PADDED(9, 4) " (x) }",
     "fuse y.rows y.inner x"},
    {"(int8[1, 2, 11, 9] x) => (y) { y = MaxPool " PADDED(5, 2) " (x) }", "fuse y y.inner x"},
    {"(float[1, 11, 1, 20] x) => (y) { y = MaxPool <kernel_shape = [1, 3], pads = [0, 1, 0, 1]> "
     "(x) }",
     "vectorize y c.inner.x.inner"},
    {"(float[1, 3, 23, 65] x) => (y) { y = " ADAPTIVE " (x) }", "ry x.inner rx.outer"},
    {"(float[1, 11, 13, 40] x) => (y) " CHANNELS_LAST("pooled = " ADAPTIVE " (planes)"),
     "split pooled x 6"},
};

TEST_EACH(neighbouring_windows_are_taken_together, COUNT(windows))
{
    weft_graph *graph = graph_from(windows[_i].graph);
    assert_contains(
        weft_schedule_text(scheduled(graph, weft_find_target(context, "x86-64-v4"), NULL)),
        windows[_i].steps);
}

TEST_EACH(they_are_right_on_each_level, 3 * COUNT(windows))
{
    weft_graph *graph = graph_from(windows[_i / 3].graph);
    weft_program *program = compiled(scheduled(graph, level_at(_i), NULL));
    weft_array **inputs = random_inputs(graph, 0);
    assert_matches(program, graph, inputs, 1e-5);
    if (!weft_type_is_float(weft_array_type(inputs[0])))
        return;
    /* Each of these has to reach its own windows, and none of the next row's. */
    const double specials[] = {NAN, -INFINITY, INFINITY};
    for (int64_t i = 0; i < weft_array_count(inputs[0]); i += 97)
        weft_array_set_real(inputs[0], i, specials[i % COUNT(specials)]);
    assert_matches(program, graph, inputs, 1e-5);
}

static const char *assembly_of(const char *graph)
{
    return weft_program_assembly(program_from(graph, "x86-64-v4", NULL));
}

TEST(a_maximum_starts_at_its_first_term)
{
    const char *assembly =
        assembly_of("(float[1, 1, 3, 16] x) => (y) { y = MaxPool <kernel_shape = [3, 1]> (x) }");
    ck_assert_int_eq(count_in(assembly, "vmaxps"), 2);
}

/* Four windows have six rows of two merges, and two more merges each. Apart they would take 32. */
TEST(jammed_windows_merge_each_row_once)
{
    const char *assembly =
        assembly_of("(float[1, 1, 6, 18] x) => (y) { y = MaxPool <kernel_shape = [3, 3]> (x) }");
    ck_assert_int_eq(count_in(assembly, "vmaxps"), 6 * 2 + 4 * 2);
}
