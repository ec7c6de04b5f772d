/* The report, as text and as JSON. */
#include "tests/support/models.h"
#include "tests/support/programs.h"

#include <jansson.h>

static weft_program *two_step_program(weft_type type, const char *middle)
{
    weft_tensor *x = vector_input("x", type, weft_index(context, 64));
    return kept_program(plain_host_schedule(x, doubled_vector("y", doubled_vector(middle, x))));
}

TEST(the_text_gives_the_signature_the_memory_and_each_kernel)
{
    assert_golden("report.txt", weft_program_report(two_step_program(WEFT_F32, "middle")));
}

TEST(the_json_gives_the_same)
{
    assert_golden("report.json", weft_program_report_json(two_step_program(WEFT_F32, "middle")));
}

TEST(a_kernel_has_its_fused_nodes_lanes_and_threads)
{
    weft_tensor *x = vector_input("x", WEFT_F32, weft_index(context, 64));
    weft_schedule *schedule = plain_host_schedule(x, doubled_vector("y", doubled_vector("t", x)));
    weft_loop *outer, *inner;
    weft_inline(weft_find_stage(schedule, "t"));
    weft_split(weft_find_loop(weft_find_stage(schedule, "y"), "i"), 4, &outer, &inner);
    weft_vectorize(inner);
    weft_parallel(outer);
    assert_contains(weft_program_report(kept_program(schedule)),
                    "  nodes    t, y\n  lanes    4\n  threads  all\n");
}

TEST(run_time_sizes_appear_as_formulas)
{
    const char *report = weft_program_report(doubling_program(weft_size(context, "n"), false));
    assert_contains(report, "x: float32[n]");
    assert_contains(report, "n * 4 read");
}

TEST(an_integer_graph_is_said_to_be_one)
{
    assert_contains(weft_program_report(two_step_program(WEFT_I8, "middle")),
                    "Every kernel computes in integers");
}

TEST(float_kernels_in_an_integer_graph_are_named)
{
    weft_tensor *x = vector_input("x", WEFT_U8, weft_index(context, 8));
    weft_expr *i = weft_axis("i", weft_dim(x, 0));
    weft_expr *root = weft_cast(WEFT_U8, weft_sqrt(weft_cast(WEFT_F32, WEFT_AT(x, i))));
    weft_tensor *y = doubled_vector("y", weft_compute("root", WEFT_EXPRS(i), root));
    assert_contains(weft_program_report(kept_program(plain_host_schedule(x, y))),
                    "still compute in float: root\n");
}

TEST_EACH(odd_names_stay_text, 2)
{
    weft_program *program = two_step_program(WEFT_F32, _i ? "\xff\033" : "\"\033\\");
    assert_lacks(weft_program_report(program), "\033");
    json_t *report = json_loads(weft_program_report_json(program), 0, NULL);
    const char *node = NULL;
    json_unpack(report, "{s[{s[s]}]}", "kernels", "nodes", &node);
    ck_assert_pstr_eq(node, _i ? "\"\\377\\033\"" : "\"\033\\");
    json_decref(report);
}

TEST(the_summary_of_a_long_graph_fits_a_screen)
{
    weft_tensor *x = vector_input("x", WEFT_U8, weft_index(context, 8));
    weft_expr *i = weft_axis("i", weft_dim(x, 0));
    weft_tensor *outputs[40];
    for (int k = 0; k < COUNT(outputs); k++)
        outputs[k] =
            weft_compute(formatted("y%d", k), WEFT_EXPRS(i), weft_cast(WEFT_F32, WEFT_AT(x, i)));
    weft_graph *graph = weft_graph_create(context, 1, &x, COUNT(outputs), outputs);
    weft_schedule *schedule = weft_schedule_create(graph, weft_find_target(context, "host"));
    assert_golden("summary.txt", weft_program_summary(kept_program(schedule)));
}

TEST(a_bounded_size_bounds_the_workspace)
{
    weft_tensor *x = vector_input("x", WEFT_F32, weft_size_between(context, "n", 1, 64));
    weft_tensor *y = doubled_vector("y", doubled_vector("t", x));
    assert_contains(weft_program_summary(kept_program(plain_host_schedule(x, y))),
                    "sizes      n from 1 to 64\nworkspace  at most 256 bytes\n");
}

static void note_activity(void *state, const char *activity, int done, int total)
{
    const char **finished = state;
    if (done == total)
        *finished = formatted("%s%s; ", *finished, activity);
}

TEST(each_part_of_a_compile_tells_its_progress)
{
    const char *finished = "";
    weft_observe_progress(context, note_activity, &finished);
    program_from("(float[4] x) => (y) { y = Relu(x) }", "host", NULL);
    assert_contains(finished, "converting nodes; scheduling stages; lowering stages; ");
}
