/* Run-time sizes get the kernels and the workspace that fixed ones do, and are right at any size.
 */
#include "tests/support/models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LAST_AXIS "<int64[1] a = {-1}>"

static const char *const single_kernels[] = {
    "(float[a, b, c] x) => (y) " LAST_AXIS " { y = ReduceMean(x, a) }",
    "(float[a, b, c] x) => (y) { y = Softmax(x) }",
    "(float[a, b, c] x) => (y) " LAST_AXIS " { m = ReduceMax(x, a) d = Sub(x, m) y = Tanh(d) }",
    "(float[a, b, c] x) => (y) { t = Transpose <perm = [1, 0, 2]> (x) y = Exp(t) }",
    "(float[a, b, c] x) => (y) { y = MaxPool <kernel_shape = [3], pads = [1, 1]> (x) }",
};

/* The last ones have enough work for several lots, which end in the middle of rows. */
static const int64_t shapes[][3] = {
    {1, 1, 1}, {0, 2, 3}, {3, 0, 5}, {2, 3, 17}, {5, 1, 64}, {3, 7, 113}, {3, 5, 4099}, {41, 67, 9},
};

TEST_EACH(open_rows_are_one_kernel_that_is_right_for_any_shape, COUNT(single_kernels))
{
    weft_graph *graph = graph_from(single_kernels[_i]);
    weft_program *program = compiled(scheduled(graph, level_at(_i), NULL));
    ck_assert_int_eq(count_in(weft_program_report(program), "\nkernel "), 1);
    for (int i = 0; i < COUNT(shapes); i++)
        assert_matches(program, graph, (weft_array *[]){random_array(WEFT_F32, 3, shapes[i])},
                       1e-4);
}

static const char *lowered(const char *graph, const char *last_pass)
{
    const weft_target *target = weft_find_target(context, "x86-64-v3");
    return weft_schedule_lowered(scheduled(graph_from(graph), target, NULL), last_pass);
}

TEST(a_fused_loop_does_not_divide_for_each_vector)
{
    const char *code = lowered(single_kernels[3], "unfuse-loops");
    const char *store = strstr(code, "y[");
    assert_lacks(store, " / ");
    assert_lacks(store, " % ");
}

TEST(a_tail_takes_only_the_registers_that_it_needs)
{
    assert_contains(lowered(single_kernels[0], "narrow-tails"), "unrolled register in 0..4");
    assert_contains(lowered(single_kernels[2], "narrow-tails"), "for register in 0..(c + 7) / 8");
}

TEST(the_last_block_of_a_sum_ends_with_its_data)
{
    weft_schedule *schedule =
        scheduled(graph_from("(float[n] x) => (y) { y = ReduceSum(x) }"), level_at(0),
                  "split y r0 4096\nsplit y r0.inner 8\nvectorize y r0.inner.inner\n");
    assert_lacks(weft_schedule_lowered(schedule, "partition-loops"), "..512:");
}

TEST(small_work_is_a_single_lot)
{
    const char *code = lowered("(float[n] x) => (y) { y = Relu(x) }", "unfuse-loops");
    assert_contains(code, "parallel lot in 0..min(");
    assert_contains(code, " / 131072 * 8, 1))");
}

TEST(bounds_decide_whether_threads_can_pay)
{
    const char *text = model_text("(float[n] x) => (y) { y = Relu(x) }");
    weft_model *model = weft_model_parse(context, text, strlen(text), "model.onnxtxt");
    weft_model_bind_dim_range(model, "n", 1, 2000);
    assert_lacks(weft_schedule_text(scheduled(weft_model_graph(model), level_at(0), NULL)),
                 "parallel");
    weft_model_bind_dim_range(model, "n", 1, 2000000);
    assert_contains(weft_schedule_text(scheduled(weft_model_graph(model), level_at(0), NULL)),
                    "parallel");
}

/* Each axis is shorter than a block of subtotals, but together they are long. */
TEST(a_sum_over_two_open_axes_stays_accurate)
{
    weft_graph *graph = graph_from("(float[a, 8, b] x) => (y) <int64[2] axes = {0, 2}>"
                                   " { y = ReduceMean(x, axes) }");
    weft_array *tenths = array_of(WEFT_F32, SHAPE(500, 8, 500), NULL);
    for (int64_t i = 0; i < weft_array_count(tenths); i++)
        ((float *)weft_array_data(tenths))[i] = 0.1F;
    weft_program *program =
        compiled(scheduled(graph, level_at(0), "split y r2 4096\nsubtotal y r2.outer\n"));
    ck_assert_double_eq_tol(weft_array_get_real(result_of_run(program, graph, &tenths), 0), 0.1,
                            1e-5);
}

static int64_t workspace_at_most(weft_model *model, int64_t low, int64_t high)
{
    weft_model_bind_dim_range(model, "n", low, high);
    weft_program *program = compiled(scheduled(weft_model_graph(model), level_at(0), ""));
    const char *line = strstr(weft_program_summary(program), "\nworkspace");
    return strtoll(line + strcspn(line, "0123456789"), NULL, 10);
}

/* No tensor here is sure to fit in the place of an earlier one. */
TEST(tensors_of_growing_run_time_sizes_share_the_workspace)
{
    const char *nodes = "";
    for (int i = 0; i < 12; i++)
        nodes = formatted("%s t%d = Pad(t%d, p)", nodes, i + 1, i);
    const char *text =
        model_text(formatted("(float[n, n] t0) => (t12) <int64[4] p = {1, 0, 0, 1}> {%s }", nodes));
    weft_model *model = weft_model_parse(context, text, strlen(text), "model.onnxtxt");
    int64_t fixed = workspace_at_most(model, 100, 100);
    ck_assert_int_gt(fixed, 0);
    ck_assert_int_le(workspace_at_most(model, 1, 100), fixed + fixed / 10);
    weft_graph *graph = weft_model_graph(model);
    assert_matches(compiled(scheduled(graph, level_at(0), "")), graph, random_inputs(graph, 7), 0);
}

static const char *default_steps(const char *graph)
{
    const weft_target *target = weft_find_target(context, "x86-64-v3");
    return weft_schedule_text(scheduled(graph_from(graph), target, NULL));
}

TEST(a_window_of_run_time_length_takes_one_register_at_a_time)
{
    assert_contains(default_steps(single_kernels[4]), "split y x 8\n");
}

TEST(a_gather_prefers_an_axis_of_constant_length)
{
    assert_contains(default_steps("(float[n, 64] x) => (y) { y = Transpose(x) }"),
                    "split y i0 8\n");
}

TEST(open_columns_are_summed_in_whole_rows)
{
    const char *graph = "(float[n, m] x) => (y) <int64[1] a = {0}> { y = ReduceSum(x, a) }";
    assert_contains(default_steps(graph), "split y.partial i1.outer 64\n");
    weft_graph *parsed = graph_from(graph);
    assert_matches(compiled(scheduled(parsed, level_at(0), NULL)), parsed,
                   whole_inputs(parsed, 301), 0);
}

TEST(a_nan_anywhere_in_a_row_reaches_all_its_shares)
{
    weft_graph *graph = graph_from("(float[n, m] x) => (y) { y = Softmax(x) }");
    weft_array *rows = random_array(WEFT_F32, SHAPE(70, 70));
    for (int64_t i = 1; i < 70; i++)
        weft_array_set_real(rows, i * 70 + i, NAN);
    const weft_array *shares =
        result_of_run(compiled(scheduled(graph, level_at(0), NULL)), graph, &rows);
    for (int64_t i = 0; i < weft_array_count(shares); i++)
        ck_assert_int_eq(isnan(weft_array_get_real(shares, i)) != 0, i >= 70);
}

#define BEFORE_OTHER_ROWS "f = Flatten <axis = 2> (t) y = Concat <axis = 0> (f, z) }"

/* Sizes a, b and c for graphs whose first part has a * b rows. */
static const int64_t parts[][3] = {{0, 0, 2}, {0, 70, 19}, {70, 0, 19}, {3, 5, 0}, {3, 5, 19}};

static void assert_right_with_empty_parts(const char *nodes, int64_t width,
                                          const weft_target *target)
{
    weft_graph *graph = graph_from(
        formatted("(float[a, b, %d] x, float[c, %d] z) => (y) %s", (int)width, (int)width, nodes));
    weft_program *program = compiled(scheduled(graph, target, NULL));
    for (int i = 0; i < COUNT(parts); i++) {
        weft_array *inputs[] = {random_array(WEFT_F32, SHAPE(parts[i][0], parts[i][1], width)),
                                random_array(WEFT_F32, SHAPE(parts[i][2], width))};
        assert_matches(program, graph, inputs, 0);
    }
}

TEST(a_loop_that_divides_by_an_empty_extent_still_runs)
{
    assert_right_with_empty_parts("{ t = Transpose <perm = [1, 0, 2]> (x) " BEFORE_OTHER_ROWS, 16,
                                  level_at(0));
}

/* The index is all remainders, so it seems to lie in `x` whatever its guard says. */
TEST_EACH(an_empty_part_is_not_read, 2)
{
    assert_right_with_empty_parts("<int64[3] r = {2, 3, 1}> { t = Tile(x, r) " BEFORE_OTHER_ROWS,
                                  _i ? 16 : 1, level_at(_i));
}
