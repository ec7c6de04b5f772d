/* The default rules for float products: chains of them, packed weights, blocks of the depth, and
 * vectors along it. Each case says which steps it must get, so that none passes by plain loops. */
#include "schedules/rules/rules.h"
#include "tests/support/models.h"

#include <stdlib.h>
#include <string.h>

typedef struct product_case {
    const char *steps; /* a part of the schedule */
    const char *graph; /* a last input `w` becomes a constant, and `n` is a run-time size */
} product_case;

static weft_graph *with_constant_weights(const char *graph)
{
    const char *text = formatted("<ir_version: 11, opset_import: [\"\" : 23]>\nmodel %s\n", graph);
    weft_model *model = weft_model_parse(context, text, strlen(text), "model.onnxtxt");
    weft_array **inputs = random_inputs(weft_model_graph(model), 1);
    if (strstr(graph, "] w)"))
        weft_model_bind_constant(model, "w", inputs[weft_model_find_input(model, "w")]);
    return weft_model_graph(model);
}

/* The rules take small weights for large ones, which spares the interpreter large products. */
static weft_schedule *with_tiny_caches(const weft_graph *graph, const weft_target *target)
{
    rule_parameters parameters = default_parameters();
    parameters.most_unpacked_bytes = 0;
    parameters.least_rows_for_panels = 4;
    parameters.cache_slack = 0.001;
    parameters.depth_block_cache_share = 1.0 / 256;
    parameters.depth_block_stack_share = 1.0 / 16;
    parameters.least_parallel_work = 100;
    weft_schedule *schedule = weft_schedule_create(graph, target);
    apply_rules(schedule, &parameters, NULL);
    assert_ok();
    return schedule;
}

static void assert_steps_and_results(const weft_schedule *schedule, const weft_graph *graph,
                                     const product_case *tried)
{
    assert_contains(weft_schedule_text(schedule), tried->steps);
    weft_program *program = compiled(schedule);
    assert_matches(program, graph, random_inputs(graph, 29), 1e-4);
    for (int64_t size = 1; strstr(tried->graph, " n,") && size < 29; size += 11)
        assert_matches(program, graph, random_inputs(graph, size), 1e-4);
}

#define SCORES "t = Transpose <perm = [0, 2, 1]> (k) s = MatMul(q, t) "
#define MIXING "p = Softmax <axis = -1> (s) y = MatMul(p, v) }"

static const product_case attentions[] = {
    {"compute_at s y", "(float[2, 29, 5] q, float[2, 37, 5] k, float[2, 37, 19] v) => (float y)"
                       "{" SCORES MIXING},
    {"compute_at s y", "(float[2, n, 5] q, float[2, n, 5] k, float[2, n, 16] v) => (float y)"
                       "{" SCORES MIXING},
    /* One head of keys and values serves all the queries, and the scores have a bias. */
    {"compute_at s y",
     "(float[3, 32, 4] q, float[1, 17, 4] k, float[1, 17, 16] v, float[32, 17] bias) => (float y)"
     "{" SCORES "b = Add(s, bias) p = Softmax <axis = -1> (b) y = MatMul(p, v) }"},
    {"compute_at s y", "(float[2, 14, 3] q, float[2, 20, 3] k, float[2, 20, 16] v) => (float y)"
                       "{" SCORES "y = MatMul(s, v) }"},
    /* Grouped heads, a mask and a cache. */
    {"compute_at y.products y",
     "(float[1, 4, 13, 4] q, float[1, 2, 13, 4] k, float[1, 2, 13, 16] v, bool[13, 20] mask,"
     " float[1, 2, 7, 4] old_k, float[1, 2, 7, 16] old_v) => (float y, float all_k, float all_v)"
     "{ y, all_k, all_v = Attention <is_causal = 1> (q, k, v, mask, old_k, old_v) }"},
    /* Queries, keys and values are parts of one tensor. */
    {"cache_read s", "(float[3, 33, 16] x) => (float y)"
                     "{ q, k, v = Split <num_outputs = 3> (x) " SCORES MIXING},
};

TEST_EACH(attention_runs_in_strips, COUNT(attentions))
{
    weft_graph *graph = with_constant_weights(attentions[_i].graph);
    assert_steps_and_results(scheduled(graph, level_at(_i), NULL), graph, &attentions[_i]);
}

TEST(strips_are_right_with_threads_panels_and_blocks)
{
    weft_graph *graph = graph_from(attentions[0].graph);
    weft_schedule *schedule = with_tiny_caches(graph, weft_find_target(context, "x86-64-v2"));
    assert_contains(weft_schedule_text(schedule), "parallel y");
    assert_contains(weft_schedule_text(schedule), "store_blocked k.cache");
    assert_steps_and_results(schedule, graph, &(product_case){"split y rk", ""});
}

/* A strip and tiles that divide neither the rows nor each other. */
static int64_t advise_odd_sizes(adviser *self, const weft_stage *stage, rule_choice asked)
{
    (void)self;
    (void)stage;
    if (asked.subject == TOPIC_STRIP_ROWS)
        return 7;
    return asked.subject == TOPIC_TILE_ROWS ? 3 : asked.usual;
}

TEST(the_tuner_may_choose_any_strip)
{
    weft_graph *graph = graph_from(attentions[0].graph);
    weft_schedule *schedule = weft_schedule_create(graph, level_at(1));
    rule_parameters parameters = default_parameters();
    apply_rules(schedule, &parameters, &(adviser){advise_odd_sizes});
    assert_steps_and_results(schedule, graph, &(product_case){"split y m 7\n", ""});
}

TEST(a_user_can_write_the_strips)
{
    weft_graph *graph = graph_from(attentions[0].graph);
    weft_schedule *schedule =
        scheduled(graph, level_at(0),
                  "split y m 12\nfuse y i0 m.outer\nparallel y i0.m.outer\n"
                  "compute_at p y i0.m.outer\ncompute_at p.sum p i1\ncompute_at p.exp p i1\n"
                  "compute_at p.max p i1\ncompute_at s y i0.m.outer\n");
    weft_program *program = compiled(schedule);
    assert_contains(weft_program_loops(program), formatted("allocate s: float32[%d]", 12 * 37));
    assert_matches(program, graph, random_inputs(graph, 0), 1e-4);
}

TEST(the_steps_of_a_chain_replay)
{
    weft_graph *graph = graph_from(attentions[0].graph);
    weft_schedule *schedule = scheduled(graph, level_at(0), NULL);
    const char *steps = strchr(weft_schedule_text(schedule), '\n') + 1;
    ck_assert_str_eq(weft_program_loops(compiled(scheduled(graph, level_at(0), steps))),
                     weft_program_loops(compiled(schedule)));
}

TEST(long_attention_stores_no_matrix_of_scores)
{
    const char *report =
        report_on("(float[4, 1200, 64] q, float[4, 1200, 64] k, float[4, 1200, 64] v) => (float y)"
                  "{" SCORES MIXING,
                  "x86-64-v4");
    long bytes = strtol(strstr(report, "workspace  ") + strlen("workspace"), NULL, 10);
    ck_assert_int_gt(bytes, 0);
    ck_assert_int_lt(bytes, 1200L * 1200 * (long)sizeof(float));
}

TEST(scores_that_are_an_output_stay_whole)
{
    weft_graph *graph = graph_from("(float[1, 14, 3] q, float[1, 16, 3] k, float[1, 16, 16] v)"
                                   " => (float y, float s) {" SCORES MIXING);
    weft_schedule *schedule = scheduled(graph, level_at(0), NULL);
    assert_lacks(weft_schedule_text(schedule), "compute_at p y");
    assert_matches(compiled(schedule), graph, random_inputs(graph, 0), 1e-4);
}

static const product_case large_products[] = {
    {"store_blocked b.cache 1",
     "(float[33, 7] a, float[7, 70] b) => (float y) { y = MatMul(a, b) }"},
    {"store_blocked b.cache 0", "(float[33, 7] a, float[70, 7] b) => (float y)"
                                "{ y = Gemm <transB = 1> (a, b) }"},
    {"store_blocked b.cache 2", "(float[2, n, 3] a, float[2, 3, 67] b) => (float y)"
                                "{ y = MatMul(a, b) }"},
    {"split y rk", "(float[75, 50] a, float[50, 17] b) => (float y) { y = MatMul(a, b) }"},
    {"split y rk", "(float[1, n, 45] a, float[45, 16] w) => (float y) { y = MatMul(a, w) }"},
};

TEST_EACH(large_weights_are_packed_and_taken_in_blocks, COUNT(large_products))
{
    weft_graph *graph = with_constant_weights(large_products[_i].graph);
    assert_steps_and_results(with_tiny_caches(graph, level_at(_i)), graph, &large_products[_i]);
}

TEST(one_row_reads_its_weights_in_several_streams)
{
    product_case tried = {"store_blocked w.cache 1 16\n",
                          "(float[1, 300] a, float[300, 500] w) => (float y) { y = MatMul(a, w) }"};
    weft_graph *graph = with_constant_weights(tried.graph);
    weft_schedule *schedule = scheduled(graph, level_at(0), NULL);
    assert_lacks(weft_schedule_text(schedule), "split y n 16\n");
    assert_steps_and_results(schedule, graph, &tried);
}

static const product_case narrow_products[] = {
    {"vectorize y rc.inner", "(float[1, 4, 19, 30] x, float[3, 30, 3, 3] w) => (float y)"
                             "{ planes = Transpose <perm = [0, 3, 1, 2]> (x)"
                             " y = Conv <pads = [1, 1, 1, 1]> (planes, w) }"},
    {"vectorize y rk.inner",
     "(float[1, n, 77] a, float[77, 2] b) => (float y) { y = MatMul(a, b) }"},
};

TEST_EACH(few_columns_take_vectors_along_the_depth, 3 * COUNT(narrow_products))
{
    const product_case *tried = &narrow_products[_i / 3];
    weft_graph *graph = with_constant_weights(tried->graph);
    weft_schedule *schedule = scheduled(graph, weft_find_target(context, "x86-64-v4"), NULL);
    assert_contains(weft_schedule_text(schedule), tried->steps);
    assert_steps_and_results(scheduled(graph, level_at(_i), NULL), graph,
                             &(product_case){"vectorize", tried->graph});
}

TEST(large_weights_are_fetched_one_panel_ahead)
{
    weft_graph *graph = with_constant_weights(
        "(float[30, 600] a, float[600, 640] w) => (float y) { y = MatMul(a, w) }");
    weft_schedule *schedule = scheduled(graph, weft_find_target(context, "x86-64-v3"), NULL);
    assert_contains(weft_schedule_text(schedule), "split y n 16\n");
    assert_contains(weft_schedule_text(schedule),
                    formatted("prefetch_evenly y w.cache %d\n", 600 * 16));
    /* The hint does not stand in the way of a user's steps. */
    schedule = scheduled(graph, weft_find_target(context, "x86-64-v3"),
                         "defaults y\nsplit y rk 4\nunroll y rk.inner");
    assert_contains(weft_program_loops(compiled(schedule)), "prefetch w.cache[");
}

/* The 48 elements of `b` go by once in the 4 * 3 * 2 iterations. */
TEST(an_even_prefetch_walks_through_the_tensor_once)
{
    weft_graph *graph =
        graph_from("(float[3, 12] a, float[12, 4] b) => (float y) { y = MatMul(a, b) }");
    const char *steps = "prefetch_evenly y b 5\nsplit y rk 6\nunroll y rk.inner\nreorder y n m";
    assert_contains(weft_program_loops(compiled(scheduled(graph, level_at(0), steps))),
                    "prefetch b[n * 12 + m * 4 + rk.outer * 2 + 5]");
    assert_right(graph, level_at(0), steps);
}
