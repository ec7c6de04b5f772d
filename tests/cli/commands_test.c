/* The command, as a user types it. */
#include "tests/support/models.h"

#include <jansson.h>
#include <string.h>

static const char *save_model(void)
{
    weft_array_save(context, array_of(WEFT_F32, SHAPE(2, 3), VALUES(1, 2, 3, 4, 5, 6)),
                    "case/test_data_set_0/input_0.npy");
    return save_text("case/model.onnxtxt",
                     model_text("(float[n, 3] x) => (float[n] y) <int64[1] a = {1}>"
                                "{ y = ReduceSum <keepdims = 0> (x, a) }"));
}

#define INPUT "case/test_data_set_0/input_0.npy"

static void assert_exit(outcome result, int status, const char *part)
{
    ck_assert_msg(result.status == status, "exit %d: %s", result.status, result.errors);
    assert_contains(result.errors, part);
}

TEST(run_writes_the_outputs)
{
    assert_success(RUN_WEFT("run", save_model(), "x=" INPUT, "-o", "out"));
    assert_close(keep_array(weft_array_load(context, "out/output_0.npy")),
                 array_of(WEFT_F32, SHAPE(2), VALUES(6, 15)), 0);
}

TEST_EACH(run_streams_each_entry_through_the_model, 4)
{
    const char *option =
        (const char *[]){"--target=host", "--interpret", "--target=cortex-m4", "--keep-dims"}[_i];
    const char *model =
        save_text("sum.onnxtxt",
                  model_text("(int64[1] axes, float[n, 2] x) => (y) { y = ReduceSum(x, axes) }"));
    weft_array_save(context, array_of(WEFT_F32, SHAPE(3, 1, 2), VALUES(1, 2, 3, 4, 5, 6)), "x.npy");
    weft_array_save(context, array_of(WEFT_I64, SHAPE(3, 1), VALUES(1, 1, 1)), "axes.npy");
    assert_success(RUN_WEFT("run", model, "axes.npy", "x.npy", "--stream", option, "-o", "out"));
    assert_close(keep_array(weft_array_load(context, "out/output_0.npy")),
                 array_of(WEFT_F32, SHAPE(3, 1, 1), VALUES(3, 7, 11)), 0);
    if (_i > 0)
        return;
    weft_array_save(context, array_of(WEFT_I64, SHAPE(3, 1), VALUES(1, 1, 0)), "axes.npy");
    assert_exit(RUN_WEFT("run", model, "axes.npy", "x.npy", "--stream", "-o", "out"), 1,
                "'axes' gives a shape or an axis, so it must be the same in every entry");
    weft_array_save(context, array_of(WEFT_I64, SHAPE(2, 1), VALUES(1, 1)), "axes.npy");
    assert_exit(RUN_WEFT("run", model, "axes.npy", "x.npy", "--stream", "-o", "out"), 1,
                "input 'x' has 3 entries, but the first input has 2");
}

TEST(a_stream_without_its_extra_axis_is_refused_by_its_first_entry)
{
    outcome result = RUN_WEFT("run", save_model(), INPUT, "--stream", "-o", "out");
    assert_exit(result, 1, "entry 0: ");
    assert_contains(result.errors, "it is float32[3]");
}

TEST(an_empty_stream_gives_empty_outputs)
{
    weft_array_save(context, array_of(WEFT_F32, SHAPE(0, 2, 3), NULL), "x.npy");
    assert_contains(assert_success(RUN_WEFT("run", save_model(), "x.npy", "--stream", "-o", "out")),
                    "y: float32[0,2]");
}

TEST(a_wrong_input_is_named_and_damages_no_earlier_output)
{
    const char *model = save_model();
    save_text("out/output_0.npy", "earlier");
    weft_array_save(context, array_of(WEFT_I32, SHAPE(2, 3), NULL), "wrong.npy");
    assert_exit(RUN_WEFT("run", model, "wrong.npy", "-o", "out"), 1, "'x'");
    weft_array_save(context, array_of(WEFT_I32, SHAPE(2, 3, 1), NULL), "wrong.npy");
    assert_exit(RUN_WEFT("run", model, "wrong.npy", "-o", "out"), 1, "wrong shape and type");
    ck_assert_str_eq(load_text("out/output_0.npy"), "earlier");
}

TEST(wrong_usage_exits_with_2)
{
    assert_exit(RUN_WEFT("frobnicate"), 2, "frobnicate");
    assert_exit(RUN_WEFT("compile", save_model()), 2, "-o");
    assert_exit(RUN_WEFT("show", save_model(), "--as", "poem"), 2, "poem");
}

TEST(compile_writes_the_files_and_reports_as_json)
{
    const char *report = assert_success(
        RUN_WEFT("compile", save_model(), "-o", "out", "--name", "sum", "--dim", "n=2", "--json"));
    ck_assert_str_eq(folder_listing("out"), "CMakeLists.txt sum-error.c sum.h sum.o");
    json_t *parsed = json_loads(report, 0, NULL);
    ck_assert_uint_eq(json_array_size(json_object_get(parsed, "kernels")), 1);
    json_decref(parsed);
}

TEST(compile_prints_a_summary_and_the_kernels_on_request)
{
    const char *model = save_model();
    const char *summary =
        assert_success(RUN_WEFT("compile", model, "-o", "out", "--dim", "n=1..8"));
    assert_contains(summary, "n from 1 to 8");
    assert_lacks(summary, "ReduceSum");
    assert_contains(assert_success(RUN_WEFT("compile", model, "-o", "out", "--kernels")),
                    "operator ReduceSum");
    static const char *const wrong[] = {"n=8..1", "n=1..", "n=..8", "n=1..-8", "n=1...8"};
    for (int i = 0; i < COUNT(wrong); i++)
        assert_exit(RUN_WEFT("compile", model, "-o", "out", "--dim", wrong[i]), 2, "batch=1..8");
}

TEST(bench_lists_the_slowest_kernel_first_with_its_operator_and_its_work)
{
    const char *model =
        save_text("two.onnxtxt", model_text("(float[4] v, float[32, 32] x) => (a, b) {"
                                            " a = Neg(v) b = MatMul(x, x) }"));
    /* Instructions are counted here, so the order does not depend on the machine's load. */
    const char *table = assert_success(RUN_WEFT("bench", model, "--target", "cortex-m4"));
    assert_contains(strstr(table, "%  MatMul    b\n"), "%  Neg       a\n");
    json_t *report = json_loads(
        assert_success(RUN_WEFT("bench", model, "--seconds", "0.01", "--json")), 0, NULL);
    int operations = 0;
    double shares[2], rate = 0;
    ck_assert_int_eq(json_unpack(report, "{s[{sf}{sf si sf}]}", "kernels", "share", &shares[0],
                                 "share", &shares[1], "operations", &operations,
                                 "gigaflops_per_second", &rate),
                     0);
    ck_assert_int_eq(operations, 2LL * 32 * 32 * 32);
    ck_assert_double_eq_tol(shares[0] + shares[1], 1, 1e-4);
    ck_assert_double_gt(rate, 0);
    json_decref(report);
}

TEST(check_updates_passes_and_names_the_worst_element)
{
    save_model();
    assert_success(RUN_WEFT("check", "case", "--update"));
    assert_success(RUN_WEFT("check", "case"));
    weft_array_save(context, array_of(WEFT_F32, SHAPE(2), VALUES(6.01, 17)),
                    "case/test_data_set_0/output_0.npy");
    assert_exit(RUN_WEFT("check", "case"), 1, "[1]");
    assert_success(RUN_WEFT("check", "case", "--atol", "2"));
}

TEST(a_printed_schedule_replays_and_an_unknown_primitive_exits_with_1)
{
    const char *model = save_model();
    save_text("mine", assert_success(RUN_WEFT("show", model, "--as", "schedule")));
    ck_assert_str_eq(assert_success(RUN_WEFT("show", model, "--schedule", "mine")),
                     assert_success(RUN_WEFT("show", model)));
    save_text("mine", "weft-schedule 1\nskew y i0\n");
    assert_exit(RUN_WEFT("show", model, "--schedule", "mine"), 1, "mine:2");
}

TEST(show_prints_each_form)
{
    static const char *const forms[][2] = {
        {"graph", "sum of x["}, {"source", "define"}, {"asm", "model_run:"}, {"dot", "digraph"}};
    for (int i = 0; i < COUNT(forms); i++)
        assert_contains(assert_success(RUN_WEFT("show", save_model(), "--as", forms[i][0])),
                        forms[i][1]);
}

TEST(bench_compares_two_schedules)
{
    assert_contains(assert_success(RUN_WEFT("bench", save_model(), INPUT, "--seconds", "0.05",
                                            "--schedule", "none", "--schedule", "default")),
                    "default");
}

TEST(tune_writes_a_schedule_that_gives_the_same_results)
{
    const char *model = save_model();
    assert_success(RUN_WEFT("check", "case", "--update"));
    assert_success(RUN_WEFT("tune", model, INPUT, "-o", "tuned", "--seconds", "1"));
    assert_contains(load_text("tuned"), "weft-schedule 1");
    assert_success(RUN_WEFT("check", "case", "--schedule", "tuned"));
}

TEST(targets_lists_every_target)
{
    const char *listing = assert_success(RUN_WEFT("targets"));
    for (int i = 0; weft_target_name_at(i); i++)
        assert_contains(listing, weft_target_name_at(i));
}

TEST(run_says_when_it_used_a_stand_in)
{
    save_text("pool.onnxtxt", model_text("(int8[1, 2, 4, 4] x) => (int8[1, 2, 3, 3] y) { y = "
                                         "MaxPool <kernel_shape = [2, 2]> (x) }"));
    weft_array_save(context, random_array(WEFT_I8, SHAPE(1, 2, 4, 4)), "x.npy");
    assert_exit(RUN_WEFT("run", "pool.onnxtxt", "x.npy", "-o", "out", "--target", "hifi4"), 0,
                "stand-in for nnlib");
}

/* Long rows share their reduction on a device, and the bytes have a vendor's kernel. */
static const char every_feature[] =
    "(float[8, 4096] x, int8[1, 4, 6, 6] bytes) => (float y, int8 top) <int64[1] a = {1}>"
    "{ y = ReduceSum(x, a) top = MaxPool <kernel_shape = [2, 2]> (bytes) }";

TEST(every_form_can_be_shown_on_every_target)
{
    for (int i = 0; weft_target_name_at(i); i++) {
        const weft_target *target = weft_find_target(context, weft_target_name_at(i));
        weft_graph *graph = graph_from(every_feature);
        weft_schedule *schedule = scheduled(graph, target, NULL);
        weft_program *program = compiled(schedule);
        assert_ok();
        assert_contains(weft_graph_text(graph), "output top");
        assert_contains(weft_schedule_text(schedule), "weft-schedule");
        assert_contains(weft_schedule_graphviz(schedule), "digraph");
        assert_contains(weft_program_loops(program), "top");
        assert_contains(weft_program_lowered(program), "entry:");
        for (int pass = 0; weft_pass_name_at(pass); pass++)
            assert_contains(weft_schedule_lowered(schedule, weft_pass_name_at(pass)), "entry:");
        const char *source = weft_program_source(program);
        assert_contains(source, "model");
        const char *assembly = weft_program_assembly(program);
        if (strstr(source, "__kernel"))
            assert_error(WEFT_UNSUPPORTED, "compiled by the device's driver");
        else
            assert_contains(assembly, "model_run");
    }
}

TEST(show_stops_after_a_named_pass)
{
    const char *model = save_text("sums.onnxtxt", model_text(every_feature));
    assert_lacks(assert_success(RUN_WEFT("show", model, "--after", "unroll-loops")), "ramp(");
    const char *vectors =
        assert_success(RUN_WEFT("show", model, "--as", "lowered", "--after", "vectorize-loops"));
    assert_contains(vectors, "ramp(");
    assert_lacks(vectors, "kernel ");
    assert_exit(RUN_WEFT("show", model, "--after", "polish"), 1, "unroll-loops, share-loads");
    assert_exit(RUN_WEFT("show", model, "--as", "asm", "--after", "legalize"), 2, "--as lowered");
}
