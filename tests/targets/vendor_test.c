/* Portable C, and calls into the vendors' libraries. A fallback gives the right results too, so
 * these tests also look at what is called. */
#include "tests/support/models.h"

#include "targets/vendors/vendor.h"

static const char *const targets[] = {"c", "hifi4", "hifi5", "cortex-m4+cmsis-nn",
                                      "cortex-m55+cmsis-nn"};

TEST_EACH(the_samples_are_right, COUNT(targets) * SAMPLE_COUNT)
{
    const weft_target *target = offloading_target(targets[_i / SAMPLE_COUNT]);
    if (_i < 3 * SAMPLE_COUNT)
        target = weft_target_with(context, target, WEFT_TARGET_COMPILER,
                                  "cc -O1 -fsanitize=undefined -fno-sanitize-recover=all");
    assert_no_complaint(complaint_about_sample(_i % SAMPLE_COUNT, target));
}

TEST_EACH(portable_c_draws_no_warning_from_three_compilers, SAMPLE_COUNT)
{
    static const char *const compilers[] = {"gcc", "clang-19", "xtensa-lx106-elf-gcc"};
    weft_ship(program_from(sample_graph(_i), "c", NULL), "model", ".");
    assert_ok();
    for (int i = 0; i < COUNT(compilers); i++)
        assert_success(RUN(compilers[i], "-std=c99", "-ffreestanding", "-O2", "-Wall", "-Wextra",
                           "-pedantic", "-Werror", "-c", "model.c", "model-error.c",
                           i == 2 ? "--specs=/usr/lib/xtensa-lx106-elf/picolibc.specs" : "-pipe"));
}

#define POOL(type, shape, attributes)                                                              \
    "(" type shape " x) => (" type                                                                 \
    " y) " CHANNELS_LAST("pooled = MaxPool <kernel_shape = [3, 3]" attributes "> (planes)")
#define AVERAGE(type, shape, operator)                                                             \
    "(" type shape " x) => (" type " y) <float scale = {1}, " type                                 \
    " zero = {0}> " CHANNELS_LAST(QUANTIZED(operator))
#define REVIEWED_POOL                                                                              \
    AVERAGE("int8", "[1, 5, 5, 1]",                                                                \
            "AveragePool <kernel_shape = [3, 3], strides = [3, 3], pads = [1, 1, 1, 1],"           \
            " ceil_mode = 1, count_include_pad = 1>")

/* The target, the model, and what the report says of it. */
static const char *const outcomes[][3] = {
    {"hifi4", POOL("int8", "[2, 7, 9, 5]", ", strides = [2, 3], pads = [0, 1, 2, 1]"),
     "pooled: xa_nn_maxpool_8"},
    {"hifi4", POOL("uint8", "[1, 7, 9, 5]", ""), "pooled: xa_nn_maxpool_asym8"},
    {"hifi5", "(float[n, 3, 6, 7] x) => (float y) { y = AveragePool <kernel_shape = [2, 3]> (x) }",
     "y: xa_nn_avgpool_f32"},
    {"hifi5", AVERAGE("int16", "[2, 5, 4, 8]", "AveragePool <kernel_shape = [1, 3]>"),
     "xa_nn_avgpool_16"},
    {"hifi5", AVERAGE("int16", "[2, 5, 5, 3]", "AveragePool <kernel_shape = [1, 3]>"),
     "multiples of 16 bytes"},
    {"hifi4", "(int8[3, 4, 5] x) => (int8 y) <int64[2] a = {0, 2}> { y = ReduceMax(x, a) }",
     "xa_nn_reduce_max_4D_asym8s_asym8s"},
    {"hifi4", POOL("int8", "[1, 2, 2, 5]", ", pads = [1, 1, 1, 1]"), "larger than its input"},
    {"hifi5", POOL("int8", "[1, 2, 2, 5]", ", pads = [1, 1, 1, 1]"), "xa_nn_maxpool_8"},
    {"hifi4", POOL("int8", "[1, 7, 9, 5]", ", dilations = [2, 1]"),
     "fallback   pooled: it is dilated"},
    {"hifi4",
     "(float[1, 2, 5] x) => (float y, int64 i) { y, i = MaxPool <kernel_shape = [2]> (x) }",
     "it gives indices"},
    {"hifi4",
     "(float[1, 2, 5] x) => (float y) { y = ai.weft.AveragePool <kernel_shape = [2], "
     "divisor_override = 3> (x) }",
     "it has a divisor_override"},
    {"cortex-m4+cmsis-nn", POOL("int8", "[1, 4, 4, 2]", ", pads = [3, 0, 0, 0]"), "padding alone"},
    {"cortex-m4+cmsis-nn", POOL("uint8", "[1, 4, 4, 2]", ""),
     "weft calls no max pool of uint8 in CMSIS-NN"},
    {"cortex-m55+cmsis-nn", POOL("int16", "[n, 6, 4, 2]", ", strides = [2, 2], ceil_mode = 1"),
     "arm_max_pool_s16"},
};

TEST_EACH(the_report_names_the_kernel_or_the_condition_that_failed, COUNT(outcomes))
{
    weft_graph *graph = graph_from(outcomes[_i][1]);
    weft_program *program = compiled(scheduled(graph, offloading_target(outcomes[_i][0]), NULL));
    assert_ok();
    assert_contains(weft_program_report(program), outcomes[_i][2]);
    assert_matches(program, graph, random_inputs(graph, 2), 1e-5);
}

TEST_EACH(padding_that_counts_does_not_change_the_size_of_the_result, 2)
{
    weft_graph *graph = graph_from(REVIEWED_POOL);
    weft_program *program = compiled(scheduled(graph, offloading_target(targets[3 + _i]), NULL));
    weft_array *x = array_of(WEFT_I8, SHAPE(1, 5, 5, 1), NULL);
    for (int i = 0; i < 25; i++)
        weft_array_set_integer(x, i, i);
    assert_close(result_of_run(program, graph, &x),
                 array_of(WEFT_I8, SHAPE(1, 2, 2, 1), VALUES(1, 4, 10, 18)), 0);
    weft_ship(program, "model", ".");
    assert_contains(load_text("model-calls.c"), "if (arm_avgpool_s8(");
}

TEST_EACH(each_layer_of_an_int8_network_is_a_call, 4)
{
    const char *report = report_on(sample_graph(3), targets[1 + _i]);
    ck_assert_int_eq(count_in(report, "\noffloaded  "), 3);
    assert_contains(report, "depthwise");
    assert_contains(report, "fully_connected");
}

TEST(neighbouring_calls_need_no_copy_and_post_ops_are_one_kernel)
{
    const char *calls = "(int8[1, 9, 9, 4] x) => (int8 y) " CHANNELS_LAST(
        "a = MaxPool <kernel_shape = [2, 2]> (planes) pooled = MaxPool <kernel_shape = [3, 3]> "
        "(a)");
    ck_assert_int_eq(count_in(report_on(calls, "cortex-m4+cmsis-nn"), "\nkernel "), 2);
    const char *post_ops = "(int8[1, 9, 9, 4] x) => (int8 y) " CHANNELS_LAST(
        "a = MaxPool <kernel_shape = [2, 2]> (planes) b = Abs(a) pooled = Neg(b)");
    ck_assert_int_eq(count_in(report_on(post_ops, "hifi4"), "\nkernel "), 2);
}

TEST(a_forbidden_fallback_is_an_error_with_its_reason)
{
    const weft_target *strict =
        weft_target_with(context, offloading_target("hifi4"), WEFT_TARGET_FALLBACK, "no");
    compiled(scheduled(graph_from(POOL("int8", "[1, 7, 9, 5]", "")), strict, NULL));
    assert_ok();
    compiled(
        scheduled(graph_from(POOL("int8", "[1, 7, 9, 5]", ", dilations = [2, 1]")), strict, NULL));
    assert_error(WEFT_UNSUPPORTED, "'pooled': it is dilated");
}

/* The user's library here asks for too much scratch memory, or refuses every call. */
TEST_EACH(what_the_users_library_answers_becomes_a_status, 2)
{
    save_text("tree/include/xa_type_def.h", "int xa_nn_maxpool_getsize(), xa_nn_maxpool_8();\n");
    save_text("tree/include/nnlib/xa_nnlib_standards.h", "\n");
    save_text("tree/include/nnlib/xa_nnlib_api.h", "\n");
    save_text("library.c", formatted("int xa_nn_maxpool_getsize() { return %d; }\n"
                                     "int xa_nn_maxpool_8() { return -1; }\n",
                                     _i ? 1 : 1 << 20));
    save_text("tree/build/library.o", "");
    assert_success(RUN(C_COMPILER, "-c", "library.c", "-o", "tree/build/library.o"));
    const weft_target *target = weft_target_with(
        context, offloading_target("hifi4"), WEFT_TARGET_VENDOR_LIBRARY, "tree/build/library.o");
    weft_graph *graph = graph_from(POOL("int8", "[1, 7, 9, 5]", ""));
    result_of_run(compiled(scheduled(graph, target, NULL)), graph, random_inputs(graph, 0));
    assert_error(WEFT_BAD_DATA,
                 _i ? "xa_nn_maxpool_8 refused its arguments" : "wants more scratch");
}

/* The stand-in's header, without the type that version 7 added, stands for version 6. */
TEST(cmsis_nn_6_is_refused_when_the_calls_are_compiled)
{
    weft_ship(program_from(sample_graph(3), "cortex-m55+cmsis-nn", NULL), "model", ".");
    assert_ok();
    const char *header = source_path("runtime/stand_ins/stand_in_cmsis_nn.h");
    save_text("arm_nnfunctions.h", load_text(header));
    assert_success(RUN(C_COMPILER, "-c", "model-calls.c"));
    save_text("arm_nnfunctions.h",
              assert_success(RUN("grep", "-v", "cmsis_nn_transpose_params", header)));
    outcome build = RUN(C_COMPILER, "-c", "model-calls.c");
    ck_assert_int_ne(build.status, 0);
    assert_contains(build.errors, "this_model_needs_cmsis_nn_7_or_later");
}

/* A core's configuration and nnlib's headers define these two macros. */
TEST_EACH(a_core_without_the_vector_fpu_is_told_how_to_get_generated_pools, 2)
{
    const weft_target *target =
        weft_target_with(context, offloading_target(targets[1 + _i]), WEFT_TARGET_COMPILER,
                         "cc -DXCHAL_HAVE_HIFI4=1 -DHIFI_VFPU=0");
    weft_graph *graph = graph_from("(float[1, 3, 6] x, int8[1, 3, 6] q) => (float y, int8 z) {"
                                   " y = MaxPool <kernel_shape = [2]> (x)"
                                   " z = MaxPool <kernel_shape = [2]> (q) }");
    result_of_run(compiled(scheduled(graph, target, NULL)), graph, random_inputs(graph, 0));
    assert_contains(weft_error(context), "give weft --features=-vfpu");
    weft_clear_error(context);

    weft_target_with(context, target, WEFT_TARGET_FEATURES, "-neon");
    assert_error(WEFT_BAD_ARGUMENT, "its features are +vfpu or -vfpu");
    target = weft_target_with(context, target, WEFT_TARGET_FEATURES, "-vfpu");
    weft_program *program = compiled(scheduled(graph, target, NULL));
    assert_matches(program, graph, random_inputs(graph, 0), 0);
    assert_contains(weft_program_report(program), "y: the core has no vector FPU");
    assert_contains(weft_program_report(program), "z: xa_nn_maxpool_8");
}

TEST(the_descriptor_of_a_float_layer_has_its_weights_and_its_bias)
{
    weft_tensor *x = input_of("x", WEFT_F32, SHAPE(1, 2, 2));
    weft_tensor *w = input_of("w", WEFT_F32, SHAPE(2, 2, 2));
    weft_tensor *b = input_of("b", WEFT_F32, SHAPE(2));
    const weft_tensor *layers[] = {weft_conv("conv", x, w, (weft_conv_options){.bias = b}),
                                   weft_matmul("product", x, w, (weft_matmul_options){.bias = b})};
    assert_ok();
    for (int i = 0; i < COUNT(layers); i++) {
        ck_assert_ptr_eq(operation_of(layers[i])->weights.tensor, w);
        ck_assert_ptr_eq(operation_of(layers[i])->bias, b);
    }
}
