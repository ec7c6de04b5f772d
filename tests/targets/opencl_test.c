/* The OpenCL targets without a GPU: results on PoCL, accesses on Oclgrind, spills through ocloc. */
#include "tests/support/models.h"
#include "tests/support/opencl.h"

#include <weft/control.h>

static const char *const targets[] = {"opencl", "adreno", "intel-gpu"};

/* PoCL takes seconds to build a kernel, so each sample goes to one target. */
TEST_EACH(the_samples_are_right_on_pocl, SAMPLE_COUNT)
{
    use_pocl();
    assert_no_complaint(complaint_about_sample(_i, weft_find_target(context, targets[2 - _i % 3])));
}

TEST_EACH(the_samples_have_no_race_and_no_stray_access, 2 * SAMPLE_COUNT)
{
    use_oclgrind();
    assert_no_complaint(
        complaint_about_sample(_i / 2, weft_find_target(context, targets[1 + _i % 2])));
    assert_no_complaint(oclgrind_findings());
}

/* Each item's vector has a stride of four, with the other item's elements between its lanes. */
TEST(an_update_reads_no_element_of_another_item)
{
    weft_tensor *x = input_of("x", WEFT_F16, SHAPE(8, 2, 2));
    weft_tensor *table =
        weft_constant(context, "table", array_of(WEFT_I32, SHAPE(2), (double[]){1, 1}));
    weft_expr *i = weft_axis("i", INDEX(8));
    weft_expr *j = weft_axis("j", INDEX(2));
    weft_expr *k = weft_axis("k", INDEX(2));
    weft_expr *row = weft_cast(WEFT_INDEX, WEFT_AT(table, j));
    weft_graph *graph = GRAPH(weft_update("y", x, &weft_maximum, WEFT_EXPRS(i, j, k),
                                          WEFT_EXPRS(i, row, k), WEFT_AT(x, i, j, k)));
    assert_right_on_oclgrind(scheduled(graph, weft_find_target(context, "adreno"), NULL), graph,
                             whole_inputs(graph, 0));
}

static weft_array *run_bound(const char *text, const char *target, const char *steps, weft_array *x)
{
    use_oclgrind();
    weft_graph *graph = graph_from(text);
    weft_array *y = result_of_run(
        compiled(scheduled(graph, weft_find_target(context, target), steps)), graph, &x);
    assert_ok();
    assert_no_complaint(oclgrind_findings());
    return y;
}

TEST_EACH(the_maximum_of_negative_rows_of_11_on_11_items, 3)
{
    weft_array *x = array_of(WEFT_F32, SHAPE(2, 11), NULL);
    for (int i = 0; i < 22; i++)
        weft_array_set_real(x, i, i - 30);
    assert_close(
        run_bound("(float[2, 11] x) => (float y) <int64[1] a = {1}> { y = ReduceMax(x, a) }",
                  targets[_i], "bind y i0 groups\nbind y r1 items\n", x),
        array_of(WEFT_F32, SHAPE(2, 1), VALUES(-20, -9)), 0);
}

TEST_EACH(the_sum_of_1_to_48_on_48_items_or_groups, 4)
{
    weft_array *x = array_of(WEFT_I32, SHAPE(48), NULL);
    for (int i = 0; i < 48; i++)
        weft_array_set_integer(x, i, i + 1);
    assert_close(run_bound("(int32[48] x) => (int32 y) { y = ReduceSum(x) }", targets[_i % 3],
                           _i < 3 ? "bind y r0 items\n" : "bind y r0 groups\n", x),
                 array_of(WEFT_I32, SHAPE(1), VALUES(1176)), 0);
}

/* Five rows do not fill the last group, so partitioning makes two versions of the loads. */
static const char row_sums[] =
    "(float[5, 256] x) => (float y) <int64[1] a = {1}> { y = ReduceSum(x, a) }";

TEST_EACH(the_row_sums_of_a_partial_group_are_right_on_pocl, 2)
{
    use_pocl();
    weft_graph *graph = graph_from(row_sums);
    weft_array *x = array_of(WEFT_F32, SHAPE(5, 256), NULL);
    for (int i = 0; i < 5 * 256; i++)
        weft_array_set_real(x, i, 1);
    weft_program *program =
        compiled(scheduled(graph, weft_find_target(context, targets[1 + _i]), NULL));
    assert_close(result_of_run(program, graph, &x),
                 array_of(WEFT_F32, SHAPE(5, 1), VALUES(256, 256, 256, 256, 256)), 0);
}

TEST_EACH(barriers_stand_outside_every_branch, 2)
{
    const char *guarded_rows =
        "split y i0 2\nbind y i0.outer groups\nunroll y i0.inner\nbind y r1 items\n";
    const char *lowered =
        weft_program_lowered(program_from(row_sums, "adreno", _i ? guarded_rows : NULL));
    assert_contains(lowered, "if ");
    /* This indentation is that of the kernel and the loop of groups alone. */
    int outside = count_in(lowered, "\n    barrier");
    ck_assert_int_gt(outside, 0);
    ck_assert_int_eq(count_in(lowered, "barrier"), outside);
}

TEST(a_loop_of_groups_may_lie_inside_an_unrolled_loop)
{
    weft_array *x = array_of(WEFT_F32, SHAPE(2, 2, 2), VALUES(1, -2, 3, -4, -5, 6, -7, 8));
    assert_close(run_bound("(float[2, 2, 2] x) => (float y) { y = Relu(x) }", "opencl",
                           "unroll y i0\nbind y i1 groups\nbind y i2 items\n", x),
                 array_of(WEFT_F32, SHAPE(2, 2, 2), VALUES(1, 0, 3, 0, 0, 6, 0, 8)), 0);
}

TEST(a_textures_border_is_not_the_padding_of_a_maximum)
{
    const char *graph = "(float[1, 2, 2, 4] x) => (float y) " CHANNELS_LAST(
        "n = Neg(planes) pooled = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (n)");
    const char *steps =
        "store_as n 0 2 3 1\nreorder n i0 i2 i3 i1\nvectorize n i1\nstore_in n texture\n"
        "reorder pooled n y x ry rx c\nvectorize pooled c\n";
    weft_array *x = array_of(WEFT_F32, SHAPE(1, 2, 2, 4), NULL);
    for (int i = 0; i < 16; i++)
        weft_array_set_real(x, i, i + 1);
    weft_array *y = run_bound(graph, "adreno", steps, x);
    for (int i = 0; i < 16; i++)
        ck_assert_double_eq(weft_array_get_real(y, i), -(i % 4) - 1);
    assert_contains(weft_program_source(program_from(graph, "adreno", steps)), "read_imagef");
}

TEST(a_networks_weights_go_in_textures_on_adreno)
{
    const char *graph = "(float[9, 2] x) => (float y) <float[2, 4] w = {1, 2, 3, 4, 5, 6, 7, 8}>"
                        "{ y = MatMul(x, w) }";
    assert_contains(weft_program_source(program_from(graph, "adreno", NULL)), "read_imagef");
    assert_lacks(weft_program_source(program_from(graph, "opencl", NULL)), "image2d_t");
}

TEST(what_is_past_the_targets_limits_is_refused)
{
    program_from("(double[4] x) => (double y) { y = Neg(x) }", "adreno", NULL);
    assert_error(WEFT_UNSUPPORTED, "'y' computes in float64, which the target adreno lacks");
    program_from("(float[2, 5000] x) => (float y) { e = Exp(x) y = Neg(e) }", "adreno",
                 "bind y i0 groups\ncompute_at e y i0\nstore_in e local\n");
    assert_error(WEFT_ILLEGAL_SCHEDULE, "16384 bytes");
}

static const char permute[] = "(int32[3] order, int32[3] lengths, float[3000] values) =>"
                              "(int32[3] l, float[3000] v)"
                              "{ l, v = ai.weft.PermuteSparse1D(order, lengths, values) }";

static weft_array **segments(double last_index)
{
    weft_array **inputs = whole_inputs(graph_from(permute), 0);
    inputs[0] = array_of(WEFT_I32, SHAPE(3), VALUES(2, 0, last_index));
    inputs[1] = array_of(WEFT_I32, SHAPE(3), VALUES(1001, 998, 1001));
    return inputs;
}

TEST(bad_ragged_data_is_a_status)
{
    use_oclgrind();
    weft_graph *graph = graph_from(permute);
    weft_program *program = compiled(scheduled(graph, weft_find_target(context, "adreno"), NULL));
    assert_matches(program, graph, segments(1), 0);
    result_of_run(program, graph, segments(3));
    assert_error(WEFT_BAD_DATA, "out of range");
    assert_no_complaint(oclgrind_findings());
}

static long count_loads(const char *text, const char *target, const char *steps,
                        weft_array **inputs)
{
    weft_graph *graph = graph_from(text);
    return count_global_loads(graph, target, steps, inputs ? inputs : random_inputs(graph, 0));
}

TEST_EACH(a_channels_last_pool_issues_a_quarter_of_the_loads, 2)
{
    const char *graph =
        formatted("(float[1, 5, 5, %d] x) => (float y) " CHANNELS_LAST(
                      "pooled = ai.weft.AdaptiveAveragePool <output_size = [3, 3]> (planes)"),
                  256 - _i);
    long scalar = count_loads(graph, "intel-gpu", "inline planes\nfuse_post_ops pooled\n", NULL);
    ck_assert_int_eq(scalar, 49L * (256 - _i));
    ck_assert_int_lt(count_loads(graph, "intel-gpu", NULL, NULL) * 100, scalar * 27);
}

TEST(so_does_a_permute_of_long_unaligned_segments)
{
    /* Each item also loads where its segment lies. */
    ck_assert_int_lt(count_loads(permute, "adreno", NULL, segments(1)) * 2, 3000);
}

TEST(a_mean_with_its_post_ops_reads_its_input_once_on_many_items)
{
    const char *graph = "(float[2, 1009] x) => (float y) <int64[1] a = {1}>"
                        "{ m = ReduceMean(x, a) y = Sigmoid(m) }";
    ck_assert_int_le(count_loads(graph, "adreno", NULL, NULL), 2L * (1009 / 4 + 1));
    const char *report = report_on(graph, "adreno");
    ck_assert_int_eq(count_in(report, "\nkernel "), 1);
    assert_contains(report, "items    64");
    assert_contains(report_on("(float[1009] x) => (int64 y) { y = ArgMax(x) }", "adreno"),
                    "items    64");
    assert_lacks(report_on("(float[51] x) => (float y) { y = ReduceSum(x) }", "adreno"),
                 "items    1\n");
}

TEST_EACH(intels_compiler_takes_the_kernels_without_spills, SAMPLE_COUNT)
{
    assert_no_spills(program_from(sample_graph(_i), "intel-gpu", NULL), "-cl-std=CL1.2");
    if (_i == 0)
        assert_contains(load_text("model.cl"), "intel_sub_group_shuffle_xor");
}

TEST(an_unknown_device_is_refused_with_the_list_of_devices)
{
    use_oclgrind();
    weft_graph *graph = graph_from("(float[4] x) => (float y) { y = Neg(x) }");
    const weft_target *target = weft_target_with(context, weft_find_target(context, "opencl"),
                                                 WEFT_TARGET_DEVICE, "abacus");
    result_of_run(compiled(scheduled(graph, target, NULL)), graph, random_inputs(graph, 0));
    assert_error(WEFT_SYSTEM_ERROR, "'abacus' is none of these:\n  0: Oclgrind");
}

TEST(an_application_uses_its_own_queue_and_buffers_and_keeps_the_binary)
{
    use_pocl();
    weft_ship(program_from("(float[n, 4] x) => (float y) { y = ReduceSum(x) }", "opencl", NULL),
              "sum", ".");
    assert_ok();
    assert_success(RUN(C_COMPILER, "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I.",
                       source_path("tests/targets/data/own_queue.c"), "sum.c", "sum-error.c",
                       "weft_rt1_opencl.c", "weft_rt1_opencl_run.c", "-lOpenCL", "-lm",
                       "-pthread"));
    ck_assert_str_eq(assert_success(RUN("./a.out")),
                     "36\n10\n0\na buffer is missing, or too small: tensor 0 takes 48 bytes, and "
                     "its buffer has 32\n36\n");
}
