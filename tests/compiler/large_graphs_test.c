/* Graphs that are long or wide. They compile to code of a bounded shape, and stay right. */
#include "tests/support/models.h"

#include <stdlib.h>
#include <string.h>

/* `count` copies of `piece`, where '#' is the copy's number and '+' is the next one's. */
static const char *repeated(int count, const char *piece, const char *separator)
{
    const char *text = "";
    for (int i = 0; i < count; i++) {
        text = formatted("%s%s", text, i ? separator : "");
        for (const char *letter = piece; *letter; letter++)
            text = strchr("#+", *letter) ? formatted("%s%d", text, i + (*letter == '+'))
                                         : formatted("%s%c", text, *letter);
    }
    return text;
}

static void assert_runs_as_interpreted(const weft_graph *graph, weft_program *program)
{
    weft_array **inputs = random_inputs(graph, 5);
    weft_array **expected = new_outputs(graph, inputs);
    weft_array **actual = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, expected);
    weft_run(program, inputs, actual);
    assert_ok();
    for (int i = 0; i < weft_graph_output_count(graph); i++)
        assert_close(actual[i], expected[i], 1e-4);
}

static const struct {
    const char *input;
    const char *constants;
    const char *link;
} chains[] = {
    {"float[8, 64]", "", "n# = Neg(t#) t+ = Tanh(n#)"},
    {"float[840]", "<int64[3] s = {6, 10, 14}, int64[3] z = {15, 7, 8}>",
     "a# = Reshape(t#, s) b# = Transpose <perm = [2, 0, 1]> (a#)"
     " c# = Reshape(b#, z) t+ = Transpose <perm = [2, 0, 1]> (c#)"},
    {"float[9, 9]", "<int64[4] p = {1, 1, 1, 1}>", "t+ = Pad <mode = \"reflect\"> (t#, p)"},
};

TEST_EACH(a_long_chain_is_cut_into_several_stages, COUNT(chains))
{
    weft_graph *graph =
        graph_from(formatted("(%s t0) => (t30) %s { %s }", chains[_i].input, chains[_i].constants,
                             repeated(30, chains[_i].link, " ")));
    weft_schedule *schedule = scheduled(graph, level_at(_i), NULL);
    int stages = 0;
    for (weft_stage *stage = weft_first_stage(schedule); stage; stage = weft_next_stage(stage))
        stages++;
    ck_assert_int_ge(stages, 2);
    ck_assert_int_le(stages, 15);
    assert_runs_as_interpreted(graph, compiled(schedule));
}

static const char *const targets[] = {"host", "aarch64", "armv7", "cortex-m4"};

/* The size and the workspace come after the list, so they show whether it has the right length. */
TEST_EACH(an_entry_takes_any_number_of_tensors, COUNT(targets))
{
    weft_graph *graph = graph_from(
        formatted("(%s, float[n] last) => (%s, z) { %s c = Softmax(last) z = Softmax(c) }",
                  repeated(17, "float[3] x#", ", "), repeated(17, "y#", ", "),
                  repeated(17, "y# = Neg(x#)", " ")));
    assert_runs_as_interpreted(
        graph, compiled(scheduled(graph, weft_find_target(context, targets[_i]), NULL)));
}

TEST_EACH(a_wide_concatenation_branches_to_its_parts, 4)
{
    weft_graph *graph =
        graph_from(formatted("(%s) => (y) { c = Concat <axis = %d> (%s) y = Relu(c) }",
                             repeated(70, _i % 2 ? "float[n, 5] x#" : "float[n, 21] x#", ", "),
                             _i % 2, repeated(70, "x#", ", ")));
    weft_schedule *schedule = scheduled(graph, level_at(_i), NULL);
    for (const char *line = weft_schedule_lowered(schedule, "branch-selects"); *line;) {
        int length = (int)strcspn(line, "\n");
        ck_assert_int_le(count_in(formatted("%.*s", length, line), "select("), 7);
        line += length + 1;
    }
    assert_matches(compiled(schedule), graph, random_inputs(graph, 3), 0);
}

/* So many parts are found by halving the loop, here also in the middle of a part. */
TEST(a_concatenation_of_fixed_parts_needs_no_select)
{
    weft_graph *graph =
        graph_from(formatted("(%s, float[4] last) => (y) { y = Concat <axis = 0> (%s, last) }",
                             repeated(99, "float[3] x#", ", "), repeated(99, "x#", ", ")));
    weft_schedule *schedule = scheduled(graph, weft_find_target(context, "c"), NULL);
    ck_assert_int_eq(count_in(weft_schedule_lowered(schedule, "partition-loops"), "select("), 0);
    assert_runs_as_interpreted(graph, compiled(schedule));
}

/* Enough different kernels for several parts, and constants of sizes that need padding. */
static const char *network_of_several_parts(void)
{
    return formatted("(float[1, 3, 40, 41] t0) => (t12) <float[3, 1, 1] k = {1, 2, -3},"
                     " float[3, 1, 1] h = {0.5, 0.25, 2}> { %s }",
                     repeated(12,
                              "p# = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 0, 0]> (t#)"
                              " q# = Mul(p#, k) r# = Tanh(q#) t+ = Add(r#, h)",
                              " "));
}

TEST(an_object_in_parts_is_one_file_whatever_the_threads)
{
    weft_graph *graph = graph_from(network_of_several_parts());
    const char *folders[] = {"1", "3"};
    for (int i = 0; i < COUNT(folders); i++) {
        setenv("WEFT_NUM_THREADS", folders[i], 1);
        weft_ship(compiled(scheduled(graph, level_at(0), NULL)), "m", folders[i]);
    }
    assert_ok();
    assert_success(RUN("cmp", "1/m.o", "3/m.o"));
    ck_assert_int_gt(count_in(assert_success(RUN("readelf", "-S", "1/m.o")), " .text"), 1);
    const char *exported = assert_success(RUN("nm", "-g", "--defined-only", "-j", "1/m.o"));
    ck_assert_str_eq(exported, "m_run\nm_workspace_size\n");
}

TEST_EACH(an_object_in_parts_links_and_runs, 2)
{
    weft_graph *graph = graph_from(network_of_several_parts());
    assert_runs_as_interpreted(
        graph, compiled(scheduled(graph, weft_find_target(context, targets[_i]), NULL)));
}

static void count_objects(void *count, const char *activity, int done, int total)
{
    (void)total;
    *(int *)count += done == 0 && strcmp(activity, "making machine code") == 0;
}

TEST(a_firmware_and_its_report_share_one_object)
{
    int count = 0;
    weft_observe_progress(context, count_objects, &count);
    weft_program *program = program_from("(float[9] x) => (y) { y = Relu(x) }", "cortex-m4", NULL);
    weft_ship(program, "net", "out");
    assert_contains(weft_program_report(program), "flash");
    ck_assert_int_eq(count, 1);
}
