/* State that a graph keeps between calls, and streams of calls. */
#include "tests/schedules/random.h"
#include "tests/support/models.h"
#include "tests/support/opencl.h"

#include "compiler/model/call.h"
#include "compiler/model/model.h"

static const char *const targets[] = {"host", "c", "cortex-m55", "adreno"};
#define TEST_ON_TARGETS(name) TEST_EACH(name, COUNT(targets))
#define ARRAYS(...) ((weft_array *[]){__VA_ARGS__})

static weft_program *program_on(int index, const weft_graph *graph)
{
    use_oclgrind();
    return compiled(scheduled(graph, weft_find_target(context, targets[index]), NULL));
}

static weft_tensor *constant_of(weft_type type, int rank, const int64_t *shape,
                                const double *values)
{
    return weft_constant(context, "start", array_of(type, rank, shape, values));
}

/* (a, b) becomes (b, a + b + x), and the output is the old a. It goes wrong if either is
 * overwritten too early. */
static weft_graph *fibonacci(void)
{
    weft_tensor *x = input_of("x", WEFT_I16, SHAPE(2));
    weft_tensor *a = input_of("a", WEFT_I16, SHAPE(2)), *b = input_of("b", WEFT_I16, SHAPE(2));
    weft_tensor *sum = weft_zip("sum", weft_zip("pair", a, b, weft_add), x, weft_add);
    weft_state_tensor states[] = {{b, sum, constant_of(WEFT_I16, SHAPE(2), VALUES(1, 10))},
                                  {a, b, constant_of(WEFT_I16, SHAPE(2), VALUES(-1, -1))}};
    return weft_graph_create_with_state(context, 1, &x, 1, &a, COUNT(states), states);
}

TEST_ON_TARGETS(a_stream_carries_the_state_from_a_reset_one)
{
    weft_array *x = array_of(WEFT_I16, SHAPE(5, 2), VALUES(5, 0, 0, 0, 0, 100, 0, 0, 0, 0));
    weft_array *y = array_of(WEFT_I16, SHAPE(5, 2), NULL);
    weft_run_stream(program_on(_i, fibonacci()), &x, &y, NULL);
    assert_ok();
    assert_close(y, array_of(WEFT_I16, SHAPE(5, 2), VALUES(-1, -1, 1, 10, 5, 9, 6, 19, 11, 128)),
                 0);
    if (_i == COUNT(targets) - 1)
        assert_no_complaint(oclgrind_findings());
}

/* counts[index] += 1, and the output is the new counts. */
static weft_graph *histogram(void)
{
    weft_tensor *index = input_of("index", WEFT_I32, 0, NULL);
    weft_tensor *counts = input_of("counts", WEFT_I32, SHAPE(3));
    weft_tensor *calls = input_of("calls", WEFT_U8, 0, NULL);
    weft_tensor *more =
        weft_compute("more", WEFT_NO_EXPRS, weft_add_int(weft_at(calls, WEFT_NO_EXPRS), 1));
    weft_expr *place = weft_cast(WEFT_INDEX, weft_at(index, WEFT_NO_EXPRS));
    weft_tensor *counted = weft_update("counted", counts, &weft_sum, WEFT_NO_EXPRS,
                                       WEFT_EXPRS(place), weft_cast(WEFT_I32, INDEX(1)));
    weft_state_tensor states[] = {{calls, more, NULL}, {counts, counted, NULL}};
    return weft_graph_create_with_state(context, 1, &index, 1, &counted, COUNT(states), states);
}

TEST_ON_TARGETS(a_call_that_fails_leaves_the_state_as_it_was)
{
    weft_graph *graph = histogram();
    weft_program *program = program_on(_i, graph);
    weft_array *expected = keep_array(weft_state_create(graph));
    weft_array *counts = array_of(WEFT_I32, SHAPE(3), NULL);
    weft_interpret_with_state(graph, ARRAYS(array_of(WEFT_I32, 0, NULL, VALUES(2))), &counts,
                              expected);
    weft_interpret_with_state(graph, ARRAYS(array_of(WEFT_I32, 0, NULL, VALUES(3))), &counts,
                              expected);
    assert_error(WEFT_BAD_DATA, "out of range");
    weft_array *state = keep_array(weft_state_create(graph));
    weft_run_stream(program, ARRAYS(array_of(WEFT_I32, SHAPE(3), VALUES(2, 3, 0))),
                    ARRAYS(array_of(WEFT_I32, SHAPE(3, 3), NULL)), state);
    assert_error(WEFT_BAD_DATA, "entry 1: an index is out of range");
    assert_close(state, expected, 0);
    ck_assert_int_eq(weft_array_get_integer(state, 0), 1);
    weft_run_with_state(program, ARRAYS(array_of(WEFT_I32, 0, NULL, VALUES(2))), &counts, state);
    assert_ok();
    assert_close(counts, array_of(WEFT_I32, SHAPE(3), VALUES(0, 0, 2)), 0);
}

/* log[position++] = x, which fails once the log is full. */
TEST_EACH(each_timed_run_starts_from_a_reset_state, 2)
{
    weft_tensor *x = input_of("x", WEFT_F32, 0, NULL), *log = input_of("log", WEFT_F32, SHAPE(2));
    weft_tensor *position = input_of("position", WEFT_I32, 0, NULL);
    weft_expr *place = weft_at(position, WEFT_NO_EXPRS);
    weft_tensor *longer =
        weft_update("longer", log, NULL, WEFT_NO_EXPRS, WEFT_EXPRS(weft_cast(WEFT_INDEX, place)),
                    weft_at(x, WEFT_NO_EXPRS));
    weft_state_tensor states[] = {
        {log, longer, NULL},
        {position, weft_compute("next", WEFT_NO_EXPRS, weft_add_int(place, 1)), NULL}};
    weft_graph *graph = weft_graph_create_with_state(context, 1, &x, 1, &longer, 2, states);
    weft_array *input = array_of(WEFT_F32, 0, NULL, VALUES(7));
    const weft_timing *timing =
        weft_time(program_on(_i, graph), &input, new_outputs(graph, &input), 0.01);
    assert_ok();
    ck_assert_int_gt(weft_timing_runs(timing), 2);
}

/* A window that slides over the input, and its transpose from the call before. */
static weft_graph *sliding_window(void)
{
    weft_tensor *x = input_of("x", WEFT_F32, SHAPE(1, 9));
    weft_tensor *past = input_of("past", WEFT_F32, SHAPE(9, 9));
    weft_tensor *echo = input_of("echo", WEFT_F32, SHAPE(9, 9));
    weft_tensor *both = weft_concat("both", 2, (weft_tensor *[]){past, x}, 0);
    weft_expr *i = weft_axis("i", INDEX(9)), *j = weft_axis("j", INDEX(9));
    weft_expr *r = weft_reduce_axis("r", INDEX(0), INDEX(9));
    weft_tensor *slid =
        weft_compute("slid", WEFT_EXPRS(i, j), WEFT_AT(both, weft_add_int(i, 1), j));
    weft_tensor *turned = weft_compute("turned", WEFT_EXPRS(i, j), WEFT_AT(slid, j, i));
    weft_expr *term = weft_mul(WEFT_AT(both, r, i), WEFT_AT(echo, j, r));
    weft_tensor *y = weft_compute("y", WEFT_EXPRS(i, j),
                                  weft_reduce(&weft_sum, WEFT_EXPRS(r), WEFT_EXPRS(term)));
    weft_array *start = whole_array(WEFT_F32, SHAPE(9, 9));
    weft_state_tensor states[] = {{past, slid, weft_constant(context, "start", start)},
                                  {echo, turned, NULL}};
    return weft_graph_create_with_state(context, 1, &x, 1, &y, COUNT(states), states);
}

TEST_EACH(any_schedule_reads_the_old_state_throughout, 12)
{
    seed_random(_i);
    weft_graph *graph = sliding_window();
    weft_schedule *schedule = weft_schedule_create(graph, level_at(_i));
    apply_random_steps(schedule, &(tally){0});
    if (_i % 2)
        weft_apply_default_rules(schedule);
    weft_program *program = compiled(schedule);
    weft_array *state = guarded_copy(keep_array(weft_state_create(graph)), GUARD_BEFORE);
    weft_array *expected_state = keep_array(weft_state_create(graph));
    for (int turn = 0; turn < 3; turn++) {
        weft_array **inputs = whole_inputs(graph, 0);
        weft_array **outputs = new_outputs(graph, inputs), **expected = new_outputs(graph, inputs);
        weft_run_with_state(program, inputs, outputs, state);
        weft_interpret_with_state(graph, inputs, expected, expected_state);
        assert_ok();
        assert_close(outputs[0], expected[0], 0);
        assert_close(state, expected_state, 0);
    }
}

TEST(a_state_that_does_not_fit_is_refused)
{
    weft_tensor *x = input_of("x", WEFT_F32, SHAPE(2)), *s = input_of("s", WEFT_F32, SHAPE(2));
    weft_tensor *open = weft_input(context, "open", WEFT_F32, WEFT_EXPRS(weft_size(context, "n")));
    const struct {
        weft_state_tensor state;
        weft_status status;
        const char *message;
    } cases[] = {
        {{s, open, NULL}, WEFT_BAD_ARGUMENT, "but its next value 'open' is float32[n]"},
        {{s, NULL, NULL}, WEFT_BAD_ARGUMENT, "the next value of the state 's' is NULL"},
        {{s, x, x}, WEFT_BAD_ARGUMENT, "the initial value of the state 's': the outputs read 'x'"},
        {{x, x, NULL}, WEFT_BAD_ARGUMENT, "graph state 'x' is repeated"},
        {{open, open, NULL}, WEFT_UNSUPPORTED, "a state cannot have run-time sizes"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        ck_assert_ptr_null(weft_graph_create_with_state(context, 1, &x, 1, &x, 1, &cases[i].state));
        assert_error(cases[i].status, cases[i].message);
    }
    weft_graph *graph = fibonacci();
    weft_array **inputs = whole_inputs(graph, 0);
    weft_run_with_state(program_on(0, graph), inputs, new_outputs(graph, inputs),
                        array_of(WEFT_U8, SHAPE(3), NULL));
    assert_error(WEFT_BAD_DATA, "the state must be uint8[20], but is uint8[3]");
}

/* total = before + x, which starts from -(-100), and is also the output. */
static weft_model *running_total(void)
{
    static const model_dim one = {1, NULL};
    static const model_type number = {{"int", true, .type = WEFT_I32}, 1, &one};
    static model_value x = {"x", 0, .is_listed_as_input = true}, before = {"before", .index = 1},
                       total = {"total", .index = 2}, seed = {"seed", .index = 3},
                       start = {"start", .index = 4};
    static model_value *values[] = {&x, &before, &total, &seed, &start};
    static const model_value *operands[] = {&x, &before, &total, &seed, &start};
    static model_node add = {.input_count = 2, operands, .output_count = 1, operands + 2},
                      negate = {.input_count = 1, operands + 3, .output_count = 1, operands + 4};
    static const model_node *nodes[] = {&negate, &add};
    static const model_state state = {&before, &start, &total};
    static model_file file = {
        NULL, "made", COUNT(values), values, {1, operands, 1, operands + 2, 2, nodes, 1, &state}};
    file.context = context;
    x.declared = before.declared = total.declared = number;
    seed.initializer = array_of(WEFT_I32, SHAPE(1), VALUES(-100));
    add.row = find_operator("", "Add");
    negate.row = find_operator("", "Neg");
    total.producer = &add;
    start.producer = &negate;
    return model_create(&file);
}

TEST(a_golden_case_carries_the_state_through_its_data_sets_by_number)
{
    for (int set = 0; set < 11; set++)
        weft_array_save(context, array_of(WEFT_I32, SHAPE(1), VALUES(set)),
                        formatted("case/test_data_set_%d/input_0.npy", set));
    weft_model *model = running_total();
    weft_golden_update(model, "case");
    weft_golden_check(model, "case", NULL, NULL, 0, 0);
    assert_ok();
    assert_close(keep_array(weft_array_load(context, "case/test_data_set_10/output_0.npy")),
                 array_of(WEFT_I32, SHAPE(1), VALUES(155)), 0);
}

TEST_EACH(an_application_keeps_two_states, 3)
{
    const char *target = (const char *[]){"host", "c", "opencl"}[_i];
    bool is_device = _i == 2;
    use_oclgrind();
    weft_program *program = compiled(
        scheduled(weft_model_graph(running_total()), weft_find_target(context, target), NULL));
    weft_ship(program, "total", ".");
    assert_ok();
    assert_contains(weft_program_summary(program), "\nstate      4 bytes\n");
    const char *application = source_path("tests/targets/data/two_states.c");
    /* Without OpenCL, the list ends early. */
    assert_success(RUN(C_COMPILER, "-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I.",
                       application, _i ? "total.c" : "total.o", "total-reset.c", "-pthread",
                       is_device ? "weft_rt1_opencl.c" : NULL, "weft_rt1_opencl_run.c",
                       "-lOpenCL"));
    const char *sums = "101 120 103 104 140 ";
    ck_assert_str_eq(assert_success(RUN("./a.out")),
                     formatted("%s%s", sums, is_device ? sums : ""));
}
