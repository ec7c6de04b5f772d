/* The Arm targets, under QEMU. */
#include "tests/support/models.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const char *const targets[] = {"aarch64", "armv7", "cortex-m4", "cortex-m55"};

static const char pool[] = "(int8[1, 12, 12, 19] x) => (int8 y) " CHANNELS_LAST(
    "pooled = MaxPool <kernel_shape = [3, 3], strides = [2, 2]> (planes)");
static const char sum[] =
    "(float[5, 203] x) => (float y) <int64[1] a = {1}> { y = ReduceSum(x, a) }";

static const weft_target *variant(const char *name, weft_target_option option, const char *value)
{
    return weft_target_with(context, weft_find_target(context, name), option, value);
}

TEST_EACH(the_samples_are_right, COUNT(targets) * SAMPLE_COUNT)
{
    assert_no_complaint(complaint_about_sample(
        _i % SAMPLE_COUNT, weft_find_target(context, targets[_i / SAMPLE_COUNT])));
}

TEST(a_soft_float_firmware_is_right)
{
    assert_no_complaint(
        complaint_about_sample(2, variant("cortex-m4", WEFT_TARGET_FLOAT_ABI, "soft")));
}

static const char *const instructions[][3] = {
    {"aarch64", pool, "smax\tv"},       {"aarch64", sum, "fadd\tv"},
    {"armv7", pool, "vmax.s8\tq"},      {"cortex-m55", pool, "vmax.s8\tq"},
    {"cortex-m55", sum, "vadd.f32\tq"}, {"cortex-m55", sum, "vldrwt.u32"},
};

TEST_EACH(kernels_use_the_vector_instructions, COUNT(instructions))
{
    assert_contains(
        weft_program_assembly(program_from(instructions[_i][1], instructions[_i][0], NULL)),
        instructions[_i][2]);
}

TEST(an_integer_network_uses_no_float_and_no_library)
{
    const weft_target *soft = variant("cortex-m4", WEFT_TARGET_FLOAT_ABI, "soft");
    const char *report =
        weft_program_report(compiled(scheduled(graph_from(sample_graph(3)), soft, NULL)));
    assert_contains(report, "Every kernel computes in integers");
    assert_lacks(report, "__aeabi_f");
}

/* Android's linker refuses an object that passes floats in VFP registers, and Debian's needs one.
 */
TEST_EACH(armv7_is_hard_float_unless_asked_for_androids_abi, 2)
{
    const weft_target *target =
        _i ? variant("armv7", WEFT_TARGET_FLOAT_ABI, "softfp") : weft_find_target(context, "armv7");
    assert_contains(weft_target_description(target), "Android needs --float-abi softfp");
    weft_program *program = compiled(scheduled(graph_from(sum), target, NULL));
    assert_contains(weft_program_assembly(program), "vadd.f32\tq");
    weft_ship(program, "model", ".");
    assert_ok();
    const char *tags = assert_success(RUN("arm-none-eabi-readelf", "-A", "model.o"));
    ck_assert_int_eq(count_in(tags, "Tag_ABI_VFP_args: VFP registers"), !_i);
}

TEST(an_unknown_processor_is_an_error)
{
    ck_assert_ptr_null(variant("aarch64", WEFT_TARGET_CPU, "cortex-z9"));
    assert_contains(weft_error(context), "cortex-z9");
}

static int64_t count_instructions(const char *steps)
{
    weft_graph *graph = graph_from(pool);
    weft_array **inputs = random_inputs(graph, 0);
    weft_program *program =
        compiled(scheduled(graph, weft_find_target(context, "cortex-m55"), steps));
    return weft_timing_instructions(weft_time(program, inputs, new_outputs(graph, inputs), 0));
}

TEST(instructions_are_counted_the_same_each_time)
{
    int64_t count = count_instructions(NULL);
    ck_assert_int_gt(count, 0);
    ck_assert_int_eq(count_instructions(NULL), count);
    ck_assert_int_gt(count_instructions(""), count);
}

static void run_pool_on(const weft_target *target)
{
    weft_graph *graph = graph_from(pool);
    result_of_run(compiled(scheduled(graph, target, NULL)), graph, random_inputs(graph, 0));
}

TEST(a_users_runner_starts_the_program)
{
    run_pool_on(variant("aarch64", WEFT_TARGET_RUNNER, "qemu-aarch64 -cpu 'cortex-a53'"));
    assert_ok();
    run_pool_on(variant("aarch64", WEFT_TARGET_RUNNER, "true"));
    assert_error(WEFT_SYSTEM_ERROR, "ended without writing its results");
}

TEST(a_hang_and_a_fault_are_errors)
{
    run_pool_on(weft_target_with(context, variant("armv7", WEFT_TARGET_RUNNER, "tail -f"),
                                 WEFT_TARGET_TIMEOUT, "1"));
    assert_error(WEFT_SYSTEM_ERROR, "1 s");
    save_text("crash.c", "int __wrap_model_run(void) { __builtin_trap(); }\n");
    run_pool_on(variant("cortex-m4", WEFT_TARGET_COMPILER,
                        "arm-none-eabi-gcc -Wl,--wrap=model_run crash.c"));
    assert_error(WEFT_SYSTEM_ERROR, "fault");
}

TEST(a_missing_tool_is_named_with_its_package)
{
    setenv("PATH", "/nowhere", 1);
    assert_contains(weft_target_obstacle(context, weft_find_target(context, "cortex-m4")),
                    "gcc-arm-none-eabi");
}

TEST(a_model_too_large_for_the_board_is_refused_with_both_sizes)
{
    weft_graph *graph = graph_from("(int8[20000000] x) => (int8 y) { y = Abs(x) }");
    weft_array *x = array_of(WEFT_I8, SHAPE(20000000), NULL);
    result_of_run(compiled(scheduled(graph, weft_find_target(context, "cortex-m4"), NULL)), graph,
                  &x);
    assert_error(WEFT_UNSUPPORTED, "take 40000000 bytes, and the board");
}

static long long figure(const json_t *report, const char *key)
{
    return json_integer_value(json_object_get(report, key));
}

/* The firmware wraps the model's entry, paints the stack and the workspace, and writes down how
 * much of each the model touched. */
TEST_EACH(the_reports_memory_figures_are_exact, 2)
{
    const char *painter = source_path("tests/targets/data/painter.c");
    const weft_target *target =
        variant(targets[2 + _i], WEFT_TARGET_COMPILER,
                formatted("arm-none-eabi-gcc -Wl,--wrap=model_run '%s'", painter));
    weft_graph *graph = graph_from(sample_graph(3));
    weft_program *program = compiled(scheduled(graph, target, NULL));
    result_of_run(program, graph, random_inputs(graph, 0));
    weft_ship(program, "model", ".");
    assert_ok();
    json_t *report = json_loads(weft_program_report_json(program), 0, NULL);
    char *rest = NULL;
    long long stack = strtoll(load_text("touched"), &rest, 10);
    long long workspace = strtoll(rest, NULL, 10);
    /* A frame may have words of padding that nothing writes, and so may the last buffer. */
    ck_assert_msg(stack <= figure(report, "stack_bytes") &&
                      stack + 8 >= figure(report, "stack_bytes"),
                  "%lld of %lld bytes of stack", stack, figure(report, "stack_bytes"));
    ck_assert_int_eq((workspace + 7) / 8 * 8, (figure(report, "workspace_bytes") + 7) / 8 * 8);

    assert_success(RUN("arm-none-eabi-ld", "-r", "model.o", "-o", "linked.o"));
    assert_success(RUN("arm-none-eabi-objcopy", "-R", ".ARM.exidx*", "linked.o"));
    const char *sizes = assert_success(RUN("arm-none-eabi-size", "linked.o"));
    ck_assert_int_eq(strtoll(strchr(sizes, '\n'), NULL, 10), figure(report, "flash_bytes"));
    json_decref(report);
}
