/* Schedules that change one thing and keep the rest, and the warnings about those that do not. */
#include "tests/support/models.h"

#include <string.h>

static const char product[] = "(float[64, 96] a, float[96, 80] b) => (float y)"
                              "{ t = Transpose(a) u = Transpose(t) c = MatMul(u, b) y = Relu(c) }";

static weft_schedule *completed(const weft_graph *graph, const weft_target *target,
                                const char *steps)
{
    weft_schedule *schedule = scheduled(graph, target, steps);
    weft_apply_default_rules(schedule);
    return schedule;
}

/* The importer's warnings come first, and are about the outputs that these models declare. */
static const char *warning_about_steps(void)
{
    const char *warning = NULL;
    for (int i = 0; (warning = weft_warning(context, i)) && strstr(warning, "is declared as");)
        i++;
    return warning;
}

static const char *const graphs[] = {
    product,
    "(float[64, 197] x) => (float y) { y = Softmax(x) }",
    "(float[300000] x) => (float y) { e = Abs(x) y = ReduceSum(e) }",
    /* The pool's loops follow the layout that the convolution chooses. */
    "(float[1, 4, 9, 9] x, float[16, 4, 3, 3] w) => (float y)"
    "{ c = Conv(x, w) r = Relu(c) y = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r) }",
    /* The second product packs a tensor that is named after the first. */
    "(float[32, 32] a, float[32, 32] b) => (float y)"
    "{ p = MatMul(a, b) r = Relu(p) t = Transpose(r) y = MatMul(a, t) }",
    "(int8[1, 4, 6, 6] x) => (int8 y) { m = MaxPool <kernel_shape = [2, 2]> (x) y = Abs(m) }",
};

TEST_EACH(the_defaults_of_any_stage_give_the_default_loops, COUNT(graphs))
{
    static const char *const targets[] = {"x86-64-v3", "hifi4", "adreno"};
    weft_graph *graph = graph_from(graphs[_i]);
    for (int i = 0; i < COUNT(targets); i++) {
        const weft_target *target = weft_find_target(context, targets[i]);
        const char *expected = weft_program_loops(compiled(scheduled(graph, target, NULL)));
        weft_stage *stage = weft_first_stage(scheduled(graph, target, ""));
        for (; stage; stage = weft_next_stage(stage)) {
            const char *step = formatted("defaults %s", weft_stage_name(stage));
            const char *loops = weft_program_loops(compiled(completed(graph, target, step)));
            assert_ok();
            ck_assert_msg(!strcmp(loops, expected), "%s on %s:\n%s", step, targets[i], loops);
        }
    }
    ck_assert_ptr_null(warning_about_steps());
}

TEST(later_steps_go_on_from_the_defaults_and_the_trace_has_them_all)
{
    weft_graph *graph = graph_from(product);
    weft_schedule *schedule = scheduled(graph, level_at(0), "defaults c\nsplit c rk 4");
    const char *text = weft_schedule_text(schedule);
    assert_ok();
    assert_contains(text, "fuse_post_ops c y\n");
    assert_contains(text, "vectorize c ");
    assert_contains(text, "split c rk 4\n");
    assert_lacks(text, "defaults");
    assert_matches(compiled(schedule), graph, whole_inputs(graph, 0), 0);
}

TEST(other_kernels_are_left_to_the_user)
{
    const char *text =
        weft_schedule_text(scheduled(graph_from(graphs[3]), level_at(0), "defaults y"));
    assert_contains(text, "vectorize y ");
    assert_lacks(text, "vectorize c ");
}

TEST(the_steps_of_a_primitive_can_be_left_out)
{
    weft_graph *graph = graph_from(product);
    assert_contains(weft_schedule_text(scheduled(graph, level_at(0), "defaults c")), "parallel");
    const char *text =
        weft_schedule_text(completed(graph, level_at(0), "defaults c except parallel unroll"));
    assert_contains(text, "vectorize c ");
    assert_lacks(text, "parallel");
    assert_lacks(text, "unroll");
}

TEST(a_step_that_leaves_the_loops_alone_may_come_first)
{
    const char *text = weft_schedule_text(
        scheduled(graph_from(graphs[3]), level_at(0), "store_as c 0 1 2 3\ndefaults c"));
    assert_contains(text, "vectorize c ");
    ck_assert_int_eq(count_in(text, "store_as c "), 1);
}

static const char *const mistakes[][2] = {
    {"parallel c m\ndefaults c", "try: 'defaults' before those steps"},
    {"defaults c except paralel", "there is no primitive 'paralel'"},
    {"defaults c parallel", "expected 'defaults STAGE [except PRIMITIVE...]'"},
    {"defaults c\nsplit y i0 2", "it was fused into 'c'"},
    {"store_as c n rk", "'rk' is not one output axis of 'c'"},
    {"store_blocked c q 8", "try: m, n, or a position from 0"},
};

TEST_EACH(a_mistake_says_what_to_try, COUNT(mistakes))
{
    scheduled(graph_from(product), level_at(0), mistakes[_i][0]);
    assert_contains(weft_error(context), mistakes[_i][1]);
}

TEST(axes_go_by_their_loops_names)
{
    weft_schedule *schedule = scheduled(graph_from(product), level_at(0),
                                        "split c n 8\nstore_as c n m\nstore_blocked c n.inner 8");
    assert_contains(weft_schedule_text(schedule), "store_as c 1 0\nstore_blocked c 1 8\n");
}

static const char *const warned[][2] = {
    {"parallel c m", "'c' takes about 491520 steps without vectors"},
    {"compute_at u c m", "try: 'defaults c'"},
    {"defaults c except vectorize", "without vectors"},
    {"store_blocked u 1 8", "store_blocked only pads the rows of 'u'"},
    {"store_blocked u 1 8\ndefaults u", "store_blocked only pads the rows of 'u'"},
    {"store_blocked u 1 8\nkeep u", NULL},
    {"parallel c m\nkeep c", NULL},
    {"vectorize c rk", NULL},
    {"parallel y i0", NULL},
    {"store_blocked u 1 8\nstore_as u 1 0", NULL},
};

TEST_EACH(steps_that_are_unlikely_to_be_meant_give_a_warning, COUNT(warned))
{
    compiled(completed(graph_from(product), level_at(0), warned[_i][0]));
    assert_ok();
    if (warned[_i][1])
        assert_contains(warning_about_steps(), warned[_i][1]);
    else
        ck_assert_ptr_null(warning_about_steps());
}

static const char with_weights[] = "(float[9, 2] a) => (float[9, 5] y)"
                                   "<float[2, 5] w = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}>"
                                   "{ y = MatMul(a, w) }";

TEST(the_defaults_do_not_hide_the_warning_about_padded_weights)
{
    compiled(completed(graph_from(with_weights), level_at(0),
                       "cache_read y w\nstore_blocked w.cache 1 4\ndefaults w.cache"));
    assert_ok();
    assert_contains(warning_about_steps(), "store_blocked only pads the rows of 'w.cache'");
}

TEST(a_devices_padded_weights_replay_without_a_warning)
{
    weft_graph *graph = graph_from(with_weights);
    const weft_target *target = weft_find_target(context, "intel-gpu");
    const char *text = weft_schedule_text(scheduled(graph, target, NULL));
    assert_contains(text, "store_blocked w.cache 1 4\n");
    compiled(scheduled(graph, target, strchr(text, '\n')));
    assert_ok();
    ck_assert_ptr_null(warning_about_steps());
}
