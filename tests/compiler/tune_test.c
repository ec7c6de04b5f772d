/* The tuner. Gains are asserted only where instructions are counted, since those do not vary. */
#include "tests/support/models.h"
#include "tests/support/opencl.h"

#include "compiler/tune/moves.h"
#include "compiler/tune/search.h"

#include <string.h>

static const char layers[] =
    "(float[1, 4, 10, 10] x, float[20, 4, 3, 3] w) => (float r, float y)"
    "{ c = Conv(x, w) p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (c) r = Relu(p)"
    " s = GlobalAveragePool(r) y = Softmax <axis = 1> (s) }";

static const char blur[] =
    "(float[1, 1, 20, 40] x) => (float y) <float three = {3}>"
    "{ e = Exp(x) rows = Div(e, three) y = AveragePool <kernel_shape = [3, 1]> (rows) }";

static const char recurrent[] =
    "(float[3, 1, 2] x, float[1, 4, 2] w, float[1, 4, 4] r) => (float y)"
    "{ a = Abs(x) h = RNN <hidden_size = 4> (a, w, r) y = Neg(h) }";

static workbench bench_for(const weft_graph *graph, int64_t size)
{
    weft_array **inputs = whole_inputs(graph, size);
    int64_t *sizes = ARENA_NEW(harness, int64_t, graph->size_count);
    workbench bench = {graph, sizes, inputs, new_outputs(graph, inputs),
                       .expected = new_outputs(graph, inputs)};
    graph_bind_sizes(graph, inputs, NULL, sizes);
    weft_interpret(graph, inputs, bench.expected);
    return bench;
}

static const struct {
    const char *graph;
    const char *target;
    const char *steps;
} divided[] = {
    {layers, "host", "store_blocked c 1 8\nstore_as p 0 2 3 1"},
    {layers, "c", NULL},
    {layers, "adreno", NULL},
    {"(float[n, 5] x) => (float y) { e = Abs(x) s = ReduceSum(e) y = Add(e, s) }", "host", ""},
    {"(int8[1, 4, 6, 6] x) => (int8 y) { a = Abs(x) m = MaxPool <kernel_shape = [2, 2]> (a)"
     " y = Neg(m) }",
     "hifi4", "offload m"},
    {recurrent, "host", ""},
};

TEST_EACH(each_part_runs_alone_on_the_recorded_values, COUNT(divided))
{
    use_oclgrind();
    weft_graph *graph = graph_from(divided[_i].graph);
    divided_schedule whole = divide_schedule(
        scheduled(graph, weft_find_target(context, divided[_i].target), divided[_i].steps));
    workbench bench = bench_for(graph, 7);
    record_parts(&bench, &whole);
    ck_assert_int_gt(whole.parts.count, 2);
    FOR_EACH (const part, each, whole.parts) {
        excerpt *alone = make_excerpt(&bench, &whole, &(pointer_list){1, (void *[]){(void *)each}});
        ck_assert_msg(alone && run_excerpt(alone), "%s: %s", each->name, weft_error(context));
        ck_assert_int_le(alone->program.code->steps.count, each->stages.count);
        ck_assert_double_gt(recorded_cost(&bench, each), 0);
        compare_excerpt(&bench, alone);
        assert_ok();
    }
    forget_records(&bench);
}

TEST(an_excerpt_with_other_results_is_caught)
{
    weft_graph *graph = graph_from(blur);
    divided_schedule whole = divide_schedule(scheduled(graph, level_at(0), ""));
    workbench bench = bench_for(graph, 0);
    record_parts(&bench, &whole);
    weft_array_set_real(map_get(bench.values, intern_text(context, "e")), 7, -1);
    excerpt *first = make_excerpt(&bench, &whole, &(pointer_list){1, whole.parts.items});
    run_excerpt(first);
    compare_excerpt(&bench, first);
    ck_assert_int_eq(weft_context_status(context), WEFT_BAD_DATA);
    forget_records(&bench);
}

static const char *const differences[][2] = {
    {"split p c 4", "p "},
    {"store_as c 0 2 3 1", "c p "},
    {"fuse_post_ops p r", "p s "},
    {"keep c", ""},
};

TEST_EACH(a_step_changes_only_the_parts_that_it_touches, COUNT(differences))
{
    weft_graph *graph = graph_from(layers);
    divided_schedule plain = divide_schedule(scheduled(graph, level_at(0), ""));
    divided_schedule other = divide_schedule(scheduled(graph, level_at(0), differences[_i][0]));
    pointer_list parts = differing_parts(&other, &plain);
    const char *names = "";
    FOR_EACH (const part, each, parts)
        names = formatted("%s%s ", names, each->name);
    ck_assert_str_eq(names, differences[_i][1]);
}

static const struct {
    const char *graph;
    const char *target;
    bool is_about_structure;
    const char *step; /* that the default has and a candidate lacks, or the other way round */
} reachable[] = {
    {blur, "x86-64-v3", true, "inline e\ninline rows\n"},
    {blur, "x86-64-v3", true, "store_at rows y "},
    {layers, "x86-64-v3", true, "store_as c 0 1 3 2\n"},
    {"(int8[1, 4, 6, 6] x) => (int8 y) { y = MaxPool <kernel_shape = [2, 2]> (x) }", "hifi4", true,
     "\noffload y\n"},
    {"(float[60, 48] a, float[48, 64] b) => (float y) { y = MatMul(a, b) }", "x86-64-v3", false,
     "split y n 32\n"},
    {"(float[60, 48] a, float[48, 64] b) => (float y) { y = MatMul(a, b) }", "x86-64-v3", false,
     "store_blocked b.cache 1 16\n"},
};

TEST_EACH(the_search_reaches_other_choices_of_the_rules, COUNT(reachable))
{
    const weft_target *target = weft_find_target(context, reachable[_i].target);
    divided_schedule best =
        divide_schedule(scheduled(graph_from(reachable[_i].graph), target, NULL));
    bool is_usual = strstr(weft_schedule_text(best.schedule), reachable[_i].step);
    advice_memory memory = {0};
    dice chance = {{1, 2, 3}};
    consultation rules =
        consult_rules(&memory, &best, best.parts.items[0], reachable[_i].is_about_structure);
    ck_assert(divide_schedule(rules.unchanged).fingerprint == best.fingerprint);
    bool is_reached = false;
    for (int draws = 0; draws < 40 && !is_reached; draws++) {
        changes changed = draw_changes(&rules, &chance);
        const char *text = weft_schedule_text(schedule_with(&rules, &changed));
        is_reached = (strstr(text, reachable[_i].step) != NULL) != is_usual;
    }
    forget_advice(&memory);
    ck_assert(is_reached);
}

TEST(edits_reach_the_stages_of_a_loop)
{
    weft_schedule *start = scheduled(graph_from(recurrent), level_at(0), "");
    const weft_stage *inner = start->stages;
    while (!inner->scope)
        inner = inner->next;
    const part *loop = map_get(divide_schedule(start).part_of, inner);
    dice chance = {{1, 2, 3}};
    int changed = 0;
    for (int draw = 0; draw < 100; draw++) {
        const weft_schedule *drawn = random_neighbour(start, loop, &chance);
        changed += drawn && stage_of_step(drawn, drawn->trace.items[0])->scope;
    }
    ck_assert_int_gt(changed, 0);
}

typedef struct watch {
    int calls_left;
    weft_tuning last;
    const char *note;
} watch;

static bool count_down(void *state, const weft_tuning *progress)
{
    watch *self = state;
    self->last = *progress;
    if (!self->note)
        self->note = weft_format(context, "made during the search");
    return --self->calls_left > 0;
}

static weft_schedule *tuned(const weft_graph *graph, const char *target, weft_array **inputs,
                            watch *watcher)
{
    weft_schedule *start = scheduled(graph, weft_find_target(context, target), "");
    return weft_tune(start, inputs, new_outputs(graph, inputs), 1000, count_down, watcher);
}

TEST(a_search_gives_right_results_and_names_every_stage)
{
    weft_graph *graph = graph_from(layers);
    weft_array **inputs = random_inputs(graph, 0);
    watch watcher = {.calls_left = 8};
    weft_schedule *best = tuned(graph, "host", inputs, &watcher);
    assert_matches(compiled(best), graph, inputs, 1e-4);
    ck_assert(watcher.last.is_final && watcher.last.timed >= 8 && !watcher.last.disagreed);
    ck_assert_str_eq(watcher.note, "made during the search");
    const char *text = weft_schedule_text(best);
    weft_apply_default_rules(best);
    ck_assert_str_eq(weft_schedule_text(best), text);
}

TEST(the_gain_is_that_of_the_whole_program_and_at_least_the_defaults)
{
    weft_graph *graph = graph_from(blur);
    weft_array **inputs = random_inputs(graph, 0);
    watch watcher = {.calls_left = 2};
    weft_schedule *best = tuned(graph, "cortex-m55", inputs, &watcher);
    const weft_target *target = weft_find_target(context, "cortex-m55");
    const weft_schedule *schedules[] = {scheduled(graph, target, ""),
                                        scheduled(graph, target, NULL), best};
    double counts[COUNT(schedules)];
    for (int i = 0; i < COUNT(schedules); i++)
        counts[i] = (double)weft_timing_instructions(
            weft_time(compiled(schedules[i]), inputs, new_outputs(graph, inputs), 0));
    assert_ok();
    ck_assert_double_le(counts[2], counts[1]);
    ck_assert_double_eq_tol(watcher.last.speedup, counts[0] / counts[2], 0.01);
}

TEST(a_start_whose_sum_is_inaccurate_rules_no_candidate_out)
{
    weft_graph *graph = graph_from("(float[20000] x) => (float y) { y = ReduceSum(x) }");
    /* One accumulator that starts at 2^24 loses every 1 that follows. */
    weft_array *x = array_of(WEFT_F32, SHAPE(20000), NULL);
    for (int i = 0; i < 20000; i++)
        weft_array_set_real(x, i, i ? 1 : 1 << 24);
    watch watcher = {.calls_left = 1};
    weft_schedule *best = tuned(graph, "cortex-m55", &x, &watcher);
    assert_contains(weft_schedule_text(best), "vectorize");
}

TEST(only_a_candidates_own_fault_is_forgiven)
{
    search self = {.context = context};
    weft_fail(context, WEFT_UNSUPPORTED, "past a limit");
    forgive_candidate(&self);
    assert_ok();
    weft_fail(context, WEFT_SYSTEM_ERROR, "out of memory");
    forgive_candidate(&self);
    assert_error(WEFT_SYSTEM_ERROR, "out of memory");
}

TEST(arrays_that_do_not_fit_give_an_error_and_no_schedule)
{
    weft_graph *graph = graph_from(blur);
    weft_array *wrong = array_of(WEFT_F32, SHAPE(3), NULL);
    ck_assert_ptr_null(weft_tune(scheduled(graph, level_at(0), ""), &wrong, &wrong, 1, NULL, NULL));
    assert_error(WEFT_BAD_DATA, "input 'x' has the wrong shape");
}
