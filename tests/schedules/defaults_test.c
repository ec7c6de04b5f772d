/* The default rules: the loops that they give, and their results at every awkward size. */
#include "schedules/rules/parameters.h"
#include "tests/support/models.h"

#include <string.h>

#define MAX_POOL "MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>"

static const struct {
    const char *name;
    const char *target;
    const char *graph;
} nests[] = {
    {"pool-channels-last", "x86-64-v3",
     "(float[1, 56, 56, 19] x) => (float y) " CHANNELS_LAST("m = " MAX_POOL
                                                            " (planes) pooled = Relu(m)")},
    {"softmax", "x86-64-v3", "(float[64, 197] x) => (float y) { y = Softmax(x) }"},
    {"long-sum", "x86-64-v4", "(float[1000000] x) => (float y) { y = ReduceSum(x) }"},
    {"matmul", "aarch64", "(float[32, 48] a, float[48, 40] b) => (float y) { y = MatMul(a, b) }"},
    {"prime-mean", "adreno",
     "(float[3, 1009] x) => (float y) <int64[1] a = {1}> { m = ReduceMean(x, a) y = Sigmoid(m) }"},
};

TEST_EACH(the_loops_are_the_golden_ones, sizeof nests / sizeof *nests)
{
    weft_schedule *schedule =
        scheduled(graph_from(nests[_i].graph), weft_find_target(context, nests[_i].target), NULL);
    const char *loops = weft_program_loops(compiled(schedule));
    assert_ok();
    assert_golden(formatted("%s.loops", nests[_i].name),
                  formatted("%s\n%s", weft_schedule_text(schedule), loops));
}

/* `n` is the size that varies. */
static const char *const sized_graphs[] = {
    "(float[1, 5, 4, n] x) => (float y) " CHANNELS_LAST("pooled = " MAX_POOL " (planes)"),
    "(int8[1, 3, 3, n] x) => (int8 y) <float scale = {0.5}, int8 zero = {3}> " CHANNELS_LAST(
        QUANTIZED("AveragePool <kernel_shape = [2, 2], pads = [1, 0, 0, 1]>")),
    "(float[3, n] x) => (float y) <int64[1] a = {1}> { y = ReduceSum(x, a) }",
    "(int16[n, 3] x) => (int16 y) <int64[1] a = {1}> { y = ReduceMax(x, a) }",
    "(float[2, n] x) => (float y) { y = Softmax(x) }",
};

static const int64_t sizes[] = {0, 1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65};

TEST_EACH(one_program_is_right_either_side_of_each_vector_width, 3 * COUNT(sized_graphs))
{
    weft_graph *graph = graph_from(sized_graphs[_i / 3]);
    weft_program *program = compiled(scheduled(graph, level_at(_i), NULL));
    for (int i = 0; i < COUNT(sizes); i++)
        assert_matches(program, graph, random_inputs(graph, sizes[i]), 1e-5);
}

TEST_EACH(so_is_a_program_for_each_of_those_sizes, COUNT(sized_graphs))
{
    const char *text = model_text(sized_graphs[_i]);
    weft_model *model = weft_model_parse(context, text, strlen(text), "model.onnxtxt");
    for (int i = 0; i < COUNT(sizes); i++) {
        weft_model_bind_dim(model, "n", sizes[i]);
        weft_graph *graph = weft_model_graph(model);
        weft_program *program = compiled(scheduled(graph, level_at(i), NULL));
        assert_matches(program, graph, random_inputs(graph, 0), 1e-5);
    }
}

TEST_EACH(the_samples_are_right_on_each_level, 3 * SAMPLE_COUNT)
{
    assert_no_complaint(complaint_about_sample(_i / 3, level_at(_i)));
}

static const char *const chains[] = {
    "(float[64, 256] x) => (float y) <int64[1] a = {1}, float e = {0.001}> { p = Mul(x, x)"
    " m = ReduceMean(p, a) s = Add(m, e) r = Sqrt(s) y = Div(x, r) }",
    "(float[64, 256] x) => (float y) <int64[1] a = {1}> { m = ReduceMean(x, a) d = Sub(x, m)"
    " p = Mul(d, d) v = ReduceMean(p, a) y = Sqrt(v) }",
    "(float[8, 28, 28, 24] x) => (float y) " CHANNELS_LAST(
        "m = GlobalAveragePool(planes) pooled = Sigmoid(m)"),
    "(uint8[1, 14, 14, 19] x) => (uint8 y) <float scale = {0.5}, uint8 zero = {9}> " CHANNELS_LAST(
        QUANTIZED(MAX_POOL)),
};

TEST_EACH(a_chain_is_one_kernel_with_no_workspace, COUNT(chains))
{
    const char *report = report_on(chains[_i], "x86-64-v3");
    ck_assert_msg(count_in(report, "\nkernel ") == 1, "%s", report);
    assert_contains(report, "workspace  0 bytes");
}

TEST(short_rows_are_transposed_in_registers)
{
    weft_graph *graph =
        graph_from("(float[100, 12] x) => (float y) <int64[1] a = {1}> { y = ReduceMax(x, a) }");
    weft_schedule *schedule = scheduled(graph, weft_find_target(context, "x86-64-v4"), NULL);
    assert_contains(weft_schedule_text(schedule), "vectorize y i0.inner");
    ck_assert_int_eq(count_in(weft_program_assembly(compiled(schedule)), "gather"), 0);
}

/* No extent is a multiple of a tile's. */
static const char *const transpositions[] = {
    "(float[70, 90] x) => (y) { y = Transpose(x) }",
    "(int8[1, 19, 15, 21] x) => (y) { t = Transpose <perm = [0, 2, 3, 1]> (x) y = Cast <to = 1> "
    "(t) }",
    "(float16[2, 7, 7, 50] x) => (y) { y = Transpose <perm = [0, 3, 1, 2]> (x) }",
    "(float[n, 3, m] x, float[n] b) => (y) { t = Transpose(x) y = Add(t, b) }",
};

TEST_EACH(a_transposition_goes_through_tiles, 3 * COUNT(transpositions))
{
    weft_graph *graph = graph_from(transpositions[_i / 3]);
    weft_schedule *schedule = scheduled(graph, level_at(_i), NULL);
    assert_contains(weft_schedule_text(schedule), "compute_at x.cache");
    weft_program *program = compiled(schedule);
    bool is_open = _i / 3 == COUNT(transpositions) - 1;
    for (int i = 0; i < (is_open ? COUNT(sizes) : 1); i++)
        assert_matches(program, graph, random_inputs(graph, sizes[i]), 0);
}

/* A tile would hold every plane of the first, and a square for each diagonal of the second. */
static const char *const wide_reads[] = {
    "(float[900, 70, 90] x, int64 i) => (y) { plane = Gather(x, i) y = Transpose(plane) }",
    "(float[70, 70, 90] x) => (y) { y = Einsum <equation = \"iij->ji\"> (x) }",
};

TEST_EACH(a_transposition_copies_no_more_than_it_reads, COUNT(wide_reads))
{
    weft_schedule *schedule =
        scheduled(graph_from(wide_reads[_i]), weft_find_target(context, "x86-64-v3"), NULL);
    ck_assert_int_eq(count_in(weft_schedule_text(schedule), "cache_read"), 0);
}

/* Inlined, it would choose between its two parts again for each term of the convolution. */
TEST(a_channel_shuffle_is_copied_once)
{
    weft_graph *graph = graph_from(
        "(float[1, 6, 6, 20] a, float[1, 6, 6, 20] b, float[32, 40, 1, 1] w) => (y)"
        " <int64[5] groups = {1, 2, 20, 6, 6}, int64[4] planes = {1, 40, 6, 6}> {"
        " first = Transpose <perm = [0, 3, 1, 2]> (a) second = Transpose <perm = [0, 3, 1, 2]> (b)"
        " both = Concat <axis = 1> (first, second) apart = Reshape(both, groups)"
        " mixed = Transpose <perm = [0, 2, 1, 3, 4]> (apart) shuffled = Reshape(mixed, planes)"
        " y = Conv(shuffled, w) }");
    weft_schedule *schedule = scheduled(graph, level_at(0), NULL);
    assert_contains(weft_schedule_text(schedule), "store_as shuffled 0 2 3 1");
    assert_matches(compiled(schedule), graph, random_inputs(graph, 0), 1e-4);
}

TEST(a_small_kernel_does_not_wake_the_threads)
{
    assert_contains(report_on("(float[64] x) => (float y) { y = Relu(x) }", "host"),
                    "threads  one");
    assert_contains(report_on("(float[999999] x) => (float y) { y = Relu(x) }", "host"),
                    "threads  all");
}

TEST(equal_layers_share_one_function)
{
    const char *graph = "(float[4, 8] x, float[8, 8] v, float[8, 8] w) => (float y)"
                        "{ a = MatMul(x, v) b = MatMul(a, w) y = MatMul(b, v) }";
    weft_program *program = program_from(graph, "c", NULL);
    ck_assert_int_eq(count_in(weft_program_source(program), "static void model_kernel"), 1);
    weft_graph *parsed = graph_from(graph);
    assert_right(parsed, level_at(0), NULL);
}

static weft_schedule *scheduled_with(const weft_graph *graph, const rule_parameters *parameters)
{
    weft_schedule *schedule = weft_schedule_create(graph, level_at(0));
    apply_rules(schedule, parameters, NULL);
    assert_ok();
    return schedule;
}

TEST(a_parameter_changes_the_configuration)
{
    rule_parameters parameters = default_parameters();
    parameters.most_tile_rows = 2;
    weft_graph *graph =
        graph_from("(float[60, 48] a, float[48, 16] b) => (float y) { y = MatMul(a, b) }");
    assert_lacks(weft_schedule_text(scheduled(graph, level_at(0), NULL)), "split y m 2\n");
    assert_contains(weft_schedule_text(scheduled_with(graph, &parameters)), "split y m 2\n");
}

TEST_EACH(results_are_right_with_any_parameters, 2 * SAMPLE_COUNT)
{
    seed_random((uint64_t)_i);
    rule_parameters parameters;
    /* From half of its default to twice that. */
#define PARAMETER(type, name, value)                                                               \
    parameters.name = (type)((value) * (double)random_between(2, 8) / 4);
#include "schedules/rules/parameters.def"
#undef PARAMETER
    weft_graph *graph = graph_from(sample_graph(_i / 2));
    assert_matches(compiled(scheduled_with(graph, &parameters)), graph, random_inputs(graph, 3),
                   1e-4);
}

/* The same question gets the same answer, as it does from the tuner. */
static int64_t advise_at_random(adviser *self, const weft_stage *stage, rule_choice asked)
{
    uint64_t hash = (uint64_t)*(int *)(self + 1) * TOPIC_COUNT + asked.subject;
    for (const char *letter = weft_stage_name(stage); *letter; letter++)
        hash = hash * 31 + (uint64_t)*letter;
    seed_random(hash + 1);
    return random_between(0, 2) ? asked.usual : random_between(asked.least, asked.least + 4);
}

TEST_EACH(results_are_right_with_any_advice, 3 * SAMPLE_COUNT)
{
    struct {
        adviser base;
        int seed;
    } advice = {{advise_at_random}, _i};
    rule_parameters parameters = default_parameters();
    weft_graph *graph = graph_from(sample_graph(_i / 3));
    weft_schedule *schedule = weft_schedule_create(graph, level_at(_i));
    apply_rules(schedule, &parameters, &advice.base);
    ck_assert_str_ne(weft_schedule_text(schedule),
                     weft_schedule_text(scheduled(graph, level_at(_i), NULL)));
    assert_matches(compiled(schedule), graph, random_inputs(graph, 3), 1e-4);
}

static const char *const flattened[] = {
    "(float[7, 3, 50] x) => (y) { t = Transpose <perm = [1, 0, 2]> (x) y = Flatten(t) }",
    "(float[9, 50] x) => (y) <int64[2, 3] i = {8, 0, -2, 3, 3, 1}>"
    " { g = Gather(x, i) f = Flatten(g) y = Relu(f) }",
    "(int8[n, 3, 50] x) => (y) { t = Transpose <perm = [1, 0, 2]> (x) y = Flatten(t) }",
};

TEST_EACH(vectors_start_afresh_in_each_run_of_a_flattened_axis, COUNT(flattened))
{
    weft_graph *graph = graph_from(flattened[_i]);
    weft_schedule *schedule = scheduled(graph, level_at(_i), NULL);
    assert_contains(weft_schedule_text(schedule), "split y i1 50\nsplit y i1.inner ");
    assert_matches(compiled(schedule), graph, random_inputs(graph, 5), 0);
}
