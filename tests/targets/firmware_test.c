/* What a firmware asks of shipped code: sections, hooks, short names and each Cortex-M core. */
#include "tests/support/models.h"

#include <string.h>

static const char two_kernels[] = "(float[3] x) => (float[1] y) <float[3] w = {4, 5, 6}>"
                                  "{ scaled = Mul(x, w) y = ReduceSum(scaled) }";

static const weft_target *with(const weft_target *target, weft_target_option option,
                               const char *value)
{
    return weft_target_with(context, target, option, value);
}

static void ship_plain(const weft_target *target)
{
    weft_ship(compiled(scheduled(graph_from(two_kernels), target, "")), "net", ".");
    assert_ok();
}

TEST_EACH(the_hooks_surround_each_kernel, 2)
{
    ship_plain(with(weft_find_target(context, _i ? "c" : "host"), WEFT_TARGET_KERNEL_HOOKS, "yes"));
    assert_success(RUN(C_COMPILER, "-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I.",
                       source_path("tests/targets/data/hooks.c"), _i ? "net.c" : "net.o"));
    ck_assert_str_eq(assert_success(RUN("./a.out")), "<scaled 0 0 of 2 0> <y 0 1 of 2 32> ");
}

TEST_EACH(code_and_weights_go_to_the_sections_that_are_asked_for, 3)
{
    const char *name = (const char *[]){"cortex-m4", "host", "c"}[_i];
    const weft_target *target =
        with(weft_find_target(context, name), WEFT_TARGET_CODE_SECTION, ".itcm");
    ship_plain(with(target, WEFT_TARGET_WEIGHTS_SECTION, ".flash2"));
    if (_i == 2)
        assert_success(RUN(C_COMPILER, "-std=c99", "-Wall", "-pedantic", "-Werror", "-c", "net.c"));
    const char *symbols = assert_success(RUN("nm", "-f", "sysv", "net.o"));
    ck_assert_int_ge(count_in(symbols, "|.itcm\n"), 4);
    assert_lacks(symbols, "|.text");
    ck_assert_int_eq(count_in(symbols, "OBJECT|"), 1);
    ck_assert_int_eq(count_in(symbols, "|.flash2\n"), 1);
}

TEST(a_section_that_cannot_work_is_refused)
{
    const weft_target *target =
        with(weft_find_target(context, "cortex-m4"), WEFT_TARGET_CODE_SECTION, ".fast");
    const char *const cases[][2] = {{"a\")))", "letters, digits"},
                                    {".bss.weights", "another use"},
                                    {".text", "another use"},
                                    {".fast", "sections of their own"}};
    for (int i = 0; i < COUNT(cases); i++) {
        with(target, WEFT_TARGET_WEIGHTS_SECTION, cases[i][0]);
        assert_error(WEFT_BAD_ARGUMENT, cases[i][1]);
    }
    with(weft_find_target(context, "opencl"), WEFT_TARGET_CODE_SECTION, ".fast");
    assert_error(WEFT_BAD_ARGUMENT, "no sections");
}

static const weft_timing *time_on(const weft_target *target)
{
    weft_graph *graph =
        graph_from("(int32[4000] x) => (y) { a = Abs(x) b = Neg(a) y = ReduceSum(b) }");
    weft_array **inputs = random_inputs(graph, 0);
    const weft_timing *timing =
        weft_time(compiled(scheduled(graph, target, "")), inputs, new_outputs(graph, inputs), 0);
    assert_ok();
    return timing;
}

/* The runner stands for a board whose clock of 25 MHz ticks 3.2 times in each instruction. */
TEST(a_users_board_is_timed_in_cycles_by_kernel)
{
    const weft_target *target = weft_find_target(context, "cortex-m4");
    const weft_timing *counted = time_on(target);
    const weft_timing *timed =
        time_on(with(target, WEFT_TARGET_RUNNER,
                     "qemu-system-arm -M mps2-an386 -display none -monitor none -serial none "
                     "-semihosting -icount shift=7,sleep=off -kernel"));
    ck_assert_int_eq(weft_timing_instructions(timed), 0);
    ck_assert_int_eq(weft_timing_cycles(counted), 0);
    double sum = 0;
    for (int i = 0; i < 3; i++) {
        double cycles = (double)weft_timing_cycles(weft_timing_kernel(timed, i));
        ck_assert_double_eq_tol(
            cycles / 3.2, (double)weft_timing_instructions(weft_timing_kernel(counted, i)), 10);
        sum += cycles;
    }
    ck_assert_double_eq_tol(sum / (double)weft_timing_cycles(timed), 1, 0.005);
}

static const char *const cores[] = {"cortex-m0",  "cortex-m0plus", "cortex-m1",  "cortex-m3",
                                    "cortex-m7",  "cortex-m23",    "cortex-m33", "cortex-m35p",
                                    "cortex-m52", "cortex-m85"};

TEST_EACH(an_integer_network_is_right_on_each_core, COUNT(cores))
{
    assert_no_complaint(complaint_about_sample(
        3, with(weft_find_target(context, "cortex-m4"), WEFT_TARGET_CPU, cores[_i])));
}

/* 500 characters, of which only the last tells two apart. */
static const char *long_name(char last)
{
    char name[501] = "";
    for (int i = 0; i < 499; i++)
        name[i] = "model/conv;"[i % 11];
    name[499] = last;
    return formatted("%s", name);
}

/* Two sums of an input, which all have long names. */
static weft_graph *long_named_sums(bool has_first)
{
    weft_tensor *x = input_of(long_name('x'), WEFT_F32, SHAPE(16));
    weft_tensor *sums[2];
    for (int i = 0; i < 2; i++) {
        weft_expr *r = weft_reduce_axis("r", INDEX(0), INDEX(16));
        sums[i] = weft_compute(long_name("ab"[i]), WEFT_NO_EXPRS,
                               weft_reduce(&weft_sum, WEFT_EXPRS(r), WEFT_EXPRS(WEFT_AT(x, r))));
    }
    return has_first ? GRAPH(sums[0], sums[1]) : GRAPH(sums[1]);
}

TEST_EACH(a_long_name_is_shortened_the_same_whatever_else_the_model_has, 2)
{
    weft_schedule *schedule = scheduled(long_named_sums(_i), level_at(0), "");
    ck_assert_str_eq(weft_stage_name(weft_find_stage(schedule, long_name('b'))),
                     "model_conv_model_conv_mode_28aeb8e9_l_conv_modeb");
    assert_lacks(weft_program_loops(compiled(schedule)), "model_conv_model_conv_model_conv");
}

TEST(a_schedule_file_of_the_first_release_still_finds_long_names)
{
    char cut[201] = "";
    for (int i = 0; i < 200; i++)
        cut[i] = "model_conv_"[i % 11];
    /* The first sum has the name that was cut off, and each later stage a number after it. */
    const char *steps = formatted("split %s_2 r 4\nrfactor %s_2 r.inner\nunroll %s_3 r.inner\n"
                                  "cache_read %s %s\nunroll %s_4 i0\n",
                                  cut, cut, cut, cut, cut, cut);
    weft_graph *graph = long_named_sums(true);
    weft_schedule *schedule = scheduled(graph, level_at(0), steps);
    assert_ok();
    const char *text = weft_schedule_text(schedule);
    assert_contains(text,
                    "unroll model_conv_model_conv_mode_28aeb8e9_l_conv_modeb.partial r.inner\n");
    assert_lacks(text, cut);
    assert_right(graph, level_at(0), strchr(text, '\n') + 1);
}
