/* What real devices need of OpenCL code: few launches and no waits, 32-bit indices, float16
 * arithmetic, and their own limits. */
#include "tests/support/models.h"
#include "tests/support/opencl.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const weft_target *adreno(void)
{
    return weft_find_target(context, "adreno");
}

static const char *host_code(weft_program *program)
{
    weft_ship(program, "model", ".");
    assert_ok();
    return load_text("model.c");
}

enum {
    SEGMENTS = 300
};

/* Segments of 0, 1, ..., 9 times `scale` elements in turn, which the order reverses. */
static weft_graph *permute(int scale, weft_array ***inputs)
{
    int total = SEGMENTS / 10 * 45 * scale;
    weft_graph *graph = graph_from(
        formatted("(int32[%d] order, int32[%d] lengths, int64[%d] values, float[%d] weights) =>"
                  "(int32[%d] l, int64[%d] v, float[%d] w)"
                  "{ l, v, w = ai.weft.PermuteSparse1D(order, lengths, values, weights) }",
                  SEGMENTS, SEGMENTS, total, total, SEGMENTS, total, total));
    *inputs = whole_inputs(graph, 0);
    for (int i = 0; i < SEGMENTS; i++) {
        weft_array_set_integer((*inputs)[0], i, SEGMENTS - 1 - i);
        weft_array_set_integer((*inputs)[1], i, (int64_t)(i % 10) * scale);
    }
    return graph;
}

TEST_EACH(a_permute_takes_five_launches_and_one_read_after_the_last, 2)
{
    weft_array **inputs = NULL;
    weft_graph *graph = permute(_i ? 17 : 1, &inputs);
    weft_schedule *schedule = scheduled(graph, adreno(), NULL);
    assert_right_on_oclgrind(schedule, graph, inputs);
    const char *host = host_code(compiled(schedule));
    ck_assert_int_eq(count_in(host, "weft_rt1_opencl_launch("), 5);
    ck_assert_int_eq(count_in(host, "weft_rt1_opencl_read("), 1);
    assert_lacks(strstr(host, "weft_rt1_opencl_read("), "weft_rt1_opencl_launch(");
    assert_lacks(host, "weft_rt1_opencl_holds(");
    /* Long segments move 16 bytes at a time, and short ones an element. */
    ck_assert_int_eq(count_in(host, "vstore2(vload2("), _i);
}

TEST_EACH(the_first_check_that_fails_gives_the_status, 2)
{
    _i ? use_pocl() : use_oclgrind();
    weft_array **inputs = NULL;
    weft_graph *graph = permute(1, &inputs);
    weft_program *program = compiled(scheduled(graph, adreno(), NULL));
    weft_array_set_integer(inputs[0], 7, SEGMENTS);
    result_of_run(program, graph, inputs);
    assert_error(WEFT_BAD_DATA, "an index in 'order' is out of range");
    weft_array_set_integer(inputs[1], 7, -1);
    result_of_run(program, graph, inputs);
    assert_error(WEFT_BAD_DATA, "a length in 'lengths' is negative");
    assert_no_complaint(_i ? NULL : oclgrind_findings());
}

TEST_EACH(items_share_the_segments_of_a_reduction_by_their_mean_length, 2)
{
    int scale = _i ? 40 : 2;
    weft_graph *graph = graph_from(formatted("(float[%d] values, int32[10] lengths) => (float y)"
                                             "{ y = ai.weft.SegmentReduce(values, lengths) }",
                                             45 * scale));
    weft_array **inputs = whole_inputs(graph, 0);
    for (int i = 0; i < 10; i++)
        weft_array_set_integer(inputs[1], i, (int64_t)i * scale);
    weft_schedule *schedule = scheduled(graph, weft_find_target(context, "intel-gpu"), NULL);
    assert_contains(weft_schedule_text(schedule), formatted("split y r0.outer %d\n", _i ? 16 : 4));
    assert_right_on_oclgrind(schedule, graph, inputs);
}

/* PoCL gave wrong sums here when the test of the status was one branch around the barriers. */
TEST(a_tree_after_a_check_is_right_on_pocl)
{
    use_pocl();
    weft_graph *graph = graph_from("(float[91, 19] values, int32[6] lengths) => (float y)"
                                   "{ y = ai.weft.SegmentReduce(values, lengths) }");
    weft_array **inputs = whole_inputs(graph, 0);
    inputs[1] = array_of(WEFT_I32, SHAPE(6), VALUES(3, 0, 40, 7, 33, 8));
    weft_array **expected = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, expected);
    weft_program *program = compiled(scheduled(graph, adreno(), NULL));
    assert_close(result_of_run(program, graph, inputs), expected[0], 0);
    const char *source = weft_program_source(program);
    ck_assert_int_eq(count_in(source, "barrier("), count_in(source, "\n    barrier("));
}

/* The places of an update have no guard of their own. */
TEST(a_failed_check_stops_the_later_kernels)
{
    use_oclgrind();
    weft_graph *graph = graph_from("(float[4] x, int64[2] at, float[2] u) => (float y)"
                                   "{ y = ScatterElements(x, at, u) }");
    weft_array **inputs = whole_inputs(graph, 0);
    inputs[1] = array_of(WEFT_I64, SHAPE(2), VALUES(1, 100000));
    result_of_run(compiled(scheduled(graph, adreno(), NULL)), graph, inputs);
    assert_error(WEFT_BAD_DATA, "out of range");
    assert_no_complaint(oclgrind_findings());
}

TEST(a_failed_check_ends_a_loop_that_only_its_condition_would)
{
    use_oclgrind();
    weft_graph *graph =
        graph_from("(float[3] x, bool go, float start) => (float y) <float bound = {1000}> {"
                   " y = Loop(\"\", go, start) <body = turn (int64 i, bool on, float sum) =>"
                   " (bool more, float next) {"
                   "  picked = Gather(x, i) next = Add(sum, picked) more = Less(next, bound) }> }");
    weft_array **inputs = whole_inputs(graph, 0);
    weft_array_set_integer(inputs[1], 0, 1);
    result_of_run(compiled(scheduled(graph, adreno(), NULL)), graph, inputs);
    assert_error(WEFT_BAD_DATA, "out of range");
    assert_no_complaint(oclgrind_findings());
}

static const char open_pool[] = "(float[n, h, w, 128] x) => (float y) " CHANNELS_LAST(
    "pooled = ai.weft.AdaptiveAveragePool <output_size = [3, 3]> (planes)");

TEST(open_sizes_get_32_bit_indices_and_no_division_for_each_tap)
{
    weft_graph *graph = graph_from(open_pool);
    weft_schedule *schedule = scheduled(graph, adreno(), NULL);
    const char *source = weft_program_source(compiled(schedule));
    ck_assert_int_eq(count_in(source, "long"), 3); /* the three arguments */
    const char *loops = strstr(source, "for (");
    assert_lacks(formatted("%.*s", (int)(strstr(source, "} else") - loops), loops), " / ");
    assert_right_on_oclgrind(schedule, graph, whole_inputs(graph, 4));
}

/* No tensor is large, but a window begins at x * w / 40000, whose product passes 2^31. */
TEST(sizes_that_pass_32_bits_get_kernels_with_64)
{
    use_oclgrind();
    weft_graph *graph = graph_from("(float[1, 1, w] x) => (float y) <int64[1] axis = {2}> {"
                                   " p = ai.weft.AdaptiveMaxPool <output_size = [40000]> (x)"
                                   " y = ReduceMax(p, axis) }");
    weft_array *x = array_of(WEFT_F32, SHAPE(1, 1, 60000), NULL);
    weft_array_set_real(x, 59999, 5);
    unsetenv("OCLGRIND_BUILD_OPTIONS");
    unsetenv("OCLGRIND_DATA_RACES");
    assert_close(result_of_run(compiled(scheduled(graph, adreno(), NULL)), graph, &x),
                 array_of(WEFT_F32, SHAPE(1, 1, 1), VALUES(5)), 0);
    assert_no_complaint(oclgrind_findings());
}

TEST(bounded_sizes_need_no_second_set_of_kernels)
{
    const char *text = model_text("(float[n, 8] x) => (float y) { y = Neg(x) }");
    weft_model *model = weft_model_parse(context, text, strlen(text), "model.onnxtxt");
    weft_model_bind_dim_range(model, "n", 1, 1000);
    assert_lacks(host_code(compiled(scheduled(weft_model_graph(model), adreno(), NULL))), "wide");
}

static const char halves[] = "(float16[1, 4, 4, 8] x) => (float16 y) " CHANNELS_LAST(
    "top = MaxPool <kernel_shape = [2, 2]> (planes) square = Mul(top, top)"
    " pooled = Sub(square, top)");

TEST(float16_stays_float16_where_that_changes_nothing)
{
    weft_graph *graph = graph_from(halves);
    weft_array **inputs = random_inputs(graph, 0);
    weft_array_set_real(inputs[0], 40, NAN);
    weft_schedule *schedule = scheduled(graph, weft_find_target(context, "intel-gpu"), NULL);
    assert_right_on_oclgrind(schedule, graph, inputs);
    const char *kernel = strstr(weft_program_source(compiled(schedule)), "__kernel");
    assert_contains(kernel, "weft_max_half8(");
    assert_contains(kernel, "vload8(");
    assert_lacks(kernel, "float");
    assert_no_spills(compiled(schedule), "-DWEFT_EXACT_HALVES");
    assert_lacks(weft_program_source(program_from(halves, "opencl", NULL)), "cl_khr_fp16");
}

static const weft_target *limited(const char *name, const char *items, const char *bytes)
{
    const weft_target *target = weft_find_target(context, name);
    target = weft_target_with(context, target, WEFT_TARGET_GROUP_ITEMS, items);
    target = weft_target_with(context, target, WEFT_TARGET_LOCAL_BYTES, bytes);
    return weft_target_with(context, target, WEFT_TARGET_TEXTURE_SIDE, "0");
}

TEST_EACH(the_samples_keep_to_a_small_devices_limits, SAMPLE_COUNT)
{
    use_oclgrind();
    setenv("OCLGRIND_MAX_WGSIZE", "24", 1);
    setenv("OCLGRIND_LOCAL_MEM_SIZE", "256", 1);
    assert_no_complaint(
        complaint_about_sample(_i, limited(_i % 2 ? "intel-gpu" : "adreno", "24", "256")));
    assert_no_complaint(oclgrind_findings());
}

TEST(a_device_with_fewer_items_names_the_option_that_fits_it)
{
    use_oclgrind();
    setenv("OCLGRIND_MAX_WGSIZE", "32", 1);
    save_text("m.onnxtxt", model_text("(float[4096] x) => (float[1] y) { y = ReduceSum(x) }"));
    weft_array_save(context, array_of(WEFT_F32, SHAPE(4096), NULL), "x.npy");
    outcome refused = RUN_WEFT("run", "m.onnxtxt", "x.npy", "-o", "out", "--target", "adreno");
    assert_contains(refused.errors, "compile the model with --group-items 32");
    assert_success(RUN_WEFT("run", "m.onnxtxt", "x.npy", "-o", "out", "--target", "adreno",
                            "--group-items", "32"));
}

TEST(a_limit_is_a_whole_number_for_a_device)
{
    limited("adreno", "0", "256");
    assert_error(WEFT_BAD_ARGUMENT, "a work-group has at least one item");
    limited("adreno", "64", "16K");
    assert_error(WEFT_BAD_ARGUMENT, "cannot take '16K': a limit is a whole number");
    limited("c", "64", "256");
    assert_error(WEFT_BAD_ARGUMENT, "only the OpenCL targets have the limits of a device");
}
