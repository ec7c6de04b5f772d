/* Loops, branches and updates: known values from the interpreter, and then from every kind of back
 * end. */
#include "tests/support/models.h"
#include "tests/support/opencl.h"

#include "ir/tensor/tensor.h"

#include <string.h>

static const char *const targets[] = {"host", "c", "cortex-m55", "adreno"};
#define TEST_ON_TARGETS(name) TEST_EACH(name, COUNT(targets))

static weft_program *program_on(int index, const weft_graph *graph)
{
    use_oclgrind();
    return compiled(scheduled(graph, weft_find_target(context, targets[index]), NULL));
}

/* The interpreter and the program both give `expected` as their first output. */
static void assert_gives(weft_program *program, const weft_graph *graph, weft_array **inputs,
                         const weft_array *expected)
{
    weft_array **outputs = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, outputs);
    assert_ok();
    assert_close(outputs[0], expected, 0);
    assert_close(result_of_run(program, graph, inputs), expected, 0);
}

static void assert_stops(weft_program *program, const weft_graph *graph, weft_array **inputs,
                         const char *message)
{
    weft_interpret(graph, inputs, new_outputs(graph, inputs));
    assert_error(WEFT_BAD_DATA, message);
    result_of_run(program, graph, inputs);
    assert_error(WEFT_BAD_DATA, message);
}

#define INPUTS(...) ((weft_array *[]){__VA_ARGS__})
#define SCALAR(type, value) array_of(type, 0, NULL, VALUES(value))

static weft_expr *value_of(weft_tensor *scalar)
{
    return weft_at(scalar, WEFT_NO_EXPRS);
}

static weft_tensor *scalar(const char *name, weft_expr *value)
{
    return weft_compute(name, WEFT_NO_EXPRS, value);
}

/* (a, b) becomes (b, a + b), which goes wrong if either is overwritten too early. */
static void fibonacci(weft_turn *turn, void *unused)
{
    (void)unused;
    turn->next[0] = turn->carried[1];
    turn->next[1] = weft_zip("sum", turn->carried[0], turn->carried[1], weft_add);
    turn->stacked[0] = turn->carried[0];
}

TEST_ON_TARGETS(a_loop_carries_and_stacks_for_a_run_time_count)
{
    weft_tensor *initial[] = {input_of("a", WEFT_I32, SHAPE(1)), input_of("b", WEFT_I32, SHAPE(1))};
    weft_tensor *length =
        weft_input(context, "length", WEFT_U8, WEFT_EXPRS(weft_size(context, "n")));
    weft_tensor *results[3];
    weft_repeat("fibonacci",
                (weft_repeat_options){weft_dim(length, 0), NULL, 2, initial, 1, fibonacci, NULL},
                results);
    weft_tensor *last = weft_reshape("last", results[0], WEFT_EXPRS(INDEX(1), INDEX(1)));
    weft_tensor *all = weft_concat("all", 2, (weft_tensor *[]){results[2], last}, 0);
    weft_graph *graph =
        weft_graph_create(context, 3, (weft_tensor *[]){initial[0], initial[1], length}, 1, &all);
    weft_program *program = program_on(_i, graph);
    weft_array *two = array_of(WEFT_I32, SHAPE(1), VALUES(2));
    weft_array *one = array_of(WEFT_I32, SHAPE(1), VALUES(1));
    assert_gives(program, graph, INPUTS(two, one, array_of(WEFT_U8, SHAPE(6), NULL)),
                 array_of(WEFT_I32, SHAPE(7, 1), VALUES(2, 1, 3, 4, 7, 11, 18)));
    assert_gives(program, graph, INPUTS(two, one, array_of(WEFT_U8, SHAPE(0), NULL)),
                 array_of(WEFT_I32, SHAPE(1, 1), VALUES(2)));
}

static weft_expr *is_above_one(weft_tensor *number)
{
    return weft_less(weft_like(value_of(number), 1), value_of(number));
}

static void collatz(weft_turn *turn, void *unused)
{
    (void)unused;
    weft_expr *number = value_of(turn->carried[1]);
    weft_expr *two = weft_like(number, 2);
    weft_tensor *half = scalar("half", weft_div(number, two));
    weft_tensor *triple = scalar("triple", weft_add_int(weft_mul_int(number, 3), 1));
    weft_branch("parity", weft_equal(weft_remainder(number, two), weft_like(number, 0)), 1, &half,
                &triple, &turn->next[1]);
    turn->next[0] = scalar("steps", weft_cast(WEFT_I32, weft_add_int(turn->number, 1)));
    turn->goes_on = is_above_one(turn->next[1]);
}

TEST_ON_TARGETS(a_loop_with_a_branch_runs_while_its_condition_holds)
{
    weft_tensor *initial[] = {scalar("none", weft_integer(context, WEFT_I32, 0)),
                              input_of("number", WEFT_I32, 0, NULL)};
    weft_tensor *results[2];
    weft_repeat("collatz",
                (weft_repeat_options){NULL, is_above_one(initial[1]), 2, initial, 0, collatz, NULL},
                results);
    weft_graph *graph = GRAPH(results[0]);
    weft_program *program = program_on(_i, graph);
    assert_gives(program, graph, INPUTS(SCALAR(WEFT_I32, 27)), SCALAR(WEFT_I32, 111));
    assert_gives(program, graph, INPUTS(SCALAR(WEFT_I32, 1)), SCALAR(WEFT_I32, 0));
}

static void add_turns(weft_turn *turn, void *outer)
{
    weft_expr *both = weft_add(weft_mul_int(outer, 10), turn->number);
    turn->next[0] = scalar("sum", weft_add(value_of(turn->carried[0]), weft_cast(WEFT_I32, both)));
}

/* The inner loop starts from the same value in each turn, and has to be given it afresh. */
static void count_up_to_turn(weft_turn *turn, void *start)
{
    weft_repeat("inner",
                (weft_repeat_options){turn->number, NULL, 1, (weft_tensor *[]){start}, 0, add_turns,
                                      turn->number},
                turn->stacked);
}

TEST_ON_TARGETS(an_inner_loop_may_count_to_the_outer_turn)
{
    weft_tensor *result = NULL;
    weft_repeat("outer",
                (weft_repeat_options){INDEX(4), .stacked_count = 1, .body = count_up_to_turn,
                                      .data = input_of("start", WEFT_I32, 0, NULL)},
                &result);
    weft_graph *graph = GRAPH(result);
    assert_gives(program_on(_i, graph), graph, INPUTS(SCALAR(WEFT_I32, 100)),
                 array_of(WEFT_I32, SHAPE(4), VALUES(100, 110, 141, 193)));
}

TEST_ON_TARGETS(only_the_arm_that_is_taken_checks_its_indices)
{
    weft_tensor *takes = input_of("takes", WEFT_BOOL, 0, NULL);
    weft_tensor *x = input_of("x", WEFT_F32, SHAPE(2));
    weft_tensor *picks = input_of("picks", WEFT_I32, SHAPE(2));
    weft_tensor *picked = weft_gather("picked", x, picks, 0);
    weft_tensor *negated = weft_map("negated", x, weft_neg);
    weft_tensor *result = NULL;
    weft_branch("choice", value_of(takes), 1, &picked, &negated, &result);
    weft_graph *graph =
        weft_graph_create(context, 3, (weft_tensor *[]){takes, x, picks}, 1, &result);
    weft_program *program = program_on(_i, graph);
    weft_array *values = array_of(WEFT_F32, SHAPE(2), VALUES(3, 4));
    weft_array *good = array_of(WEFT_I32, SHAPE(2), VALUES(1, 1));
    weft_array *bad = array_of(WEFT_I32, SHAPE(2), VALUES(1, 2));
    assert_gives(program, graph, INPUTS(SCALAR(WEFT_BOOL, 1), values, good),
                 array_of(WEFT_F32, SHAPE(2), VALUES(4, 4)));
    assert_gives(program, graph, INPUTS(SCALAR(WEFT_BOOL, 0), values, bad),
                 array_of(WEFT_F32, SHAPE(2), VALUES(-3, -4)));
    assert_stops(program, graph, INPUTS(SCALAR(WEFT_BOOL, 1), values, bad), "out of range");
}

TEST(a_known_condition_needs_no_other_arm)
{
    weft_tensor *x = input_of("x", WEFT_F32, SHAPE(2));
    weft_tensor *result = NULL;
    weft_branch("choice", weft_less(weft_dim(x, 0), INDEX(2)), 1, NULL, &x, &result);
    ck_assert_ptr_eq(result, x);
}

/* bins[picks[i], c] is merged with rows[i, c]. */
static weft_graph *scatter_rows(const weft_reducer *reducer)
{
    weft_tensor *inputs[] = {input_of("bins", WEFT_F32, SHAPE(3, 2)),
                             input_of("picks", WEFT_I32, SHAPE(4)),
                             input_of("rows", WEFT_F32, SHAPE(4, 2))};
    weft_expr *i = weft_axis("i", INDEX(4));
    weft_expr *c = weft_axis("c", INDEX(2));
    weft_tensor *result = weft_update("y", inputs[0], reducer, WEFT_EXPRS(i, c),
                                      WEFT_EXPRS(weft_cast(WEFT_INDEX, WEFT_AT(inputs[1], i)), c),
                                      WEFT_AT(inputs[2], i, c));
    return weft_graph_create(context, 3, inputs, 1, &result);
}

static weft_array **scatter_inputs(double last_pick)
{
    weft_array **inputs = ARENA_NEW(harness, weft_array *, 3);
    inputs[0] = array_of(WEFT_F32, SHAPE(3, 2), VALUES(1, 2, 3, 4, 0, 6));
    inputs[1] = array_of(WEFT_I32, SHAPE(4), VALUES(2, 0, 2, last_pick));
    inputs[2] = array_of(WEFT_F32, SHAPE(4, 2), VALUES(1e8, 10, 20, 30, -1e8, 40, 1, 50));
    return inputs;
}

/* In any other order, 1e8 would swallow the 1. */
TEST_ON_TARGETS(an_update_merges_its_points_in_order)
{
    weft_graph *graph = scatter_rows(&weft_sum);
    weft_program *program = program_on(_i, graph);
    assert_gives(program, graph, scatter_inputs(2),
                 array_of(WEFT_F32, SHAPE(3, 2), VALUES(21, 32, 3, 4, 1, 106)));
    assert_stops(program, graph, scatter_inputs(3), "an index is out of range for 'y'");
    assert_stops(program, graph, scatter_inputs(-1), "an index is out of range for 'y'");
}

TEST(without_a_reducer_the_last_point_wins)
{
    weft_graph *graph = scatter_rows(NULL);
    assert_gives(program_on(0, graph), graph, scatter_inputs(2),
                 array_of(WEFT_F32, SHAPE(3, 2), VALUES(20, 30, 3, 4, 1, 50)));
}

TEST_EACH(points_that_may_meet_stay_serial_and_in_order, 3)
{
    const char *const steps[] = {"parallel y i", "reorder y c i\nvectorize y i",
                                 "split y i 2\nreorder y i.inner i.outer"};
    scheduled(scatter_rows(&weft_sum), level_at(0), "reorder y c i\nparallel y c\nunroll y i");
    assert_ok();
    scheduled(scatter_rows(&weft_sum), level_at(0), steps[_i]);
    assert_error(WEFT_ILLEGAL_SCHEDULE, "points of the update may reach the same element");
}

typedef struct cell_weights {
    weft_tensor *sequence;
    weft_tensor *for_input;
    weft_tensor *for_state;
} cell_weights;

static void recurrent_cell(weft_turn *turn, void *data)
{
    const cell_weights *given = data;
    weft_range row[] = {{turn->number, INDEX(1), 1}, {0}};
    weft_tensor *input = weft_slice("input", given->sequence, row);
    weft_matmul_options options = {0};
    options.bias = weft_matmul("from_input", input, given->for_input, options);
    weft_tensor *twice = weft_zip("twice", given->for_state, given->for_state, weft_add);
    turn->next[0] = turn->stacked[0] =
        weft_map("state", weft_matmul("mixed", turn->carried[0], twice, options), weft_tanh);
}

static weft_graph *recurrent_network(int64_t steps)
{
    cell_weights given = {input_of("x", WEFT_F32, SHAPE(steps, 8)),
                          weft_constant(context, "w", random_array(WEFT_F32, SHAPE(8, 16))),
                          input_of("r", WEFT_F32, SHAPE(16, 16))};
    weft_tensor *initial = input_of("h", WEFT_F32, SHAPE(1, 16));
    weft_tensor *results[2];
    weft_repeat("cell",
                (weft_repeat_options){INDEX(steps), NULL, 1, &initial, 1, recurrent_cell, &given},
                results);
    return GRAPH(results[1], results[0]);
}

TEST(what_needs_no_carried_value_runs_before_the_loop)
{
    weft_graph *graph = recurrent_network(3);
    const char *text = weft_graph_text(graph);
    const char *loop = strstr(text, "repeat cell for turn in 0..3:");
    ck_assert_ptr_nonnull(loop);
    assert_contains(text, "\nfrom_input.all: float32[3,1,16]");
    assert_contains(text, "\ntwice: ");
    assert_contains(loop, "\n  mixed: ");
    weft_program *program = program_on(0, graph);
    assert_matches(program, graph, random_inputs(graph, 0), 1e-3);
    const char *turns = strstr(weft_program_loops(program), "for turn in 0..3:");
    assert_lacks(turns, "x[");
    assert_lacks(turns, " r[");
}

static void sum_distances(weft_turn *turn, void *points)
{
    weft_expr *i = weft_axis("i", weft_dim(points, 0));
    weft_expr *gap = weft_sub(WEFT_AT(points, i), WEFT_AT(points, turn->number));
    weft_tensor *distances = weft_compute("distances", WEFT_EXPRS(i), weft_abs(gap));
    turn->stacked[0] = weft_reduce_over("total", distances, WEFT_REDUCE_SUM, WEFT_AXIS(0), false);
}

TEST_EACH(a_small_result_is_batched_only_if_its_sources_are_small, 2)
{
    weft_tensor *points = input_of("points", WEFT_F32, SHAPE(_i ? 30000 : 30));
    weft_tensor *result = NULL;
    weft_repeat("loop",
                (weft_repeat_options){weft_dim(points, 0), .stacked_count = 1,
                                      .body = sum_distances, .data = points},
                &result);
    ck_assert_int_eq(strstr(weft_graph_text(GRAPH(result)), "distances.all") == NULL, _i);
}

/* An int8 layer from 8 elements to 8, for which the vendors have kernels. */
static weft_tensor *dense(weft_tensor *input)
{
    weft_tensor *weights = weft_constant(context, "w", random_array(WEFT_I8, SHAPE(8, 8)));
    return weft_quantized_matmul("dense", (weft_quantized){input, 0.1, 0},
                                 (weft_quantized_weights){weights, 1, (double[]){0.01}},
                                 (weft_matmul_options){0}, (weft_quantization){WEFT_I8, 0.3, 0});
}

TEST(a_vendors_call_before_a_branch_keeps_its_result_apart)
{
    weft_tensor *inputs[] = {input_of("takes", WEFT_BOOL, 0, NULL),
                             input_of("x", WEFT_I8, SHAPE(1, 8))};
    weft_tensor *layer = dense(inputs[1]);
    weft_tensor *outputs[2] = {0};
    weft_branch("choice", value_of(inputs[0]), 1, &inputs[1], &layer, outputs);
    outputs[1] = weft_zip("least", outputs[0], layer, weft_min);
    weft_graph *graph = weft_graph_create(context, 2, inputs, 2, outputs);
    weft_schedule *schedule = scheduled(graph, weft_find_target(context, "hifi4"), NULL);
    assert_contains(weft_schedule_text(schedule), "offload dense");
    assert_matches(compiled(schedule), graph,
                   INPUTS(SCALAR(WEFT_BOOL, 1), random_array(WEFT_I8, SHAPE(1, 8))), 0);
}

static void dense_row(weft_turn *turn, void *rows)
{
    turn->stacked[0] =
        dense(weft_slice("row", rows, (weft_range[]){{turn->number, INDEX(1), 1}, {0}}));
}

TEST(a_batched_layer_counts_as_a_fallback)
{
    weft_tensor *result = NULL;
    weft_repeat("loop",
                (weft_repeat_options){INDEX(3), .stacked_count = 1, .body = dense_row,
                                      .data = input_of("x", WEFT_I8, SHAPE(3, 8))},
                &result);
    weft_graph *graph = GRAPH(result);
    const weft_target *target = weft_find_target(context, "hifi4");
    assert_matches(compiled(scheduled(graph, target, NULL)), graph, random_inputs(graph, 0), 0);
    target = weft_target_with(context, target, WEFT_TARGET_FALLBACK, "no");
    compiled(scheduled(graph, target, NULL));
    assert_error(WEFT_UNSUPPORTED, "'dense': it is computed for all turns of its loop together");
}

static weft_repeat_options fibonacci_from(weft_tensor **pair)
{
    pair[0] = input_of("a", WEFT_I32, 0, NULL);
    pair[1] = input_of("b", WEFT_I32, 0, NULL);
    return (weft_repeat_options){INDEX(4), NULL, 2, pair, 1, fibonacci, NULL};
}

TEST(the_results_may_replace_the_initial_values)
{
    weft_tensor *state[3];
    weft_repeat("fibonacci", fibonacci_from(state), state);
    weft_graph *graph = GRAPH(state[0]);
    assert_gives(program_on(0, graph), graph, INPUTS(SCALAR(WEFT_I32, 1), SCALAR(WEFT_I32, 1)),
                 SCALAR(WEFT_I32, 5));
}

TEST(a_requirement_on_one_result_cannot_use_another)
{
    weft_tensor *initial[2];
    weft_tensor *results[3];
    weft_repeat("fibonacci", fibonacci_from(initial), results);
    GRAPH(weft_require(results[0], is_above_one(results[1]), "too small"));
    assert_error(WEFT_BAD_ARGUMENT, "on one result of 'fibonacci' cannot use another");
}

static void leak(weft_turn *turn, void *place)
{
    *(weft_tensor **)place = turn->next[0] = weft_map("leaked", turn->carried[0], weft_neg);
}

static void grow(weft_turn *turn, void *unused)
{
    (void)unused;
    turn->next[0] = weft_concat("longer", 2, (weft_tensor *[]){*turn->carried, *turn->carried}, 0);
}

TEST(mistakes_in_a_loop_are_explained)
{
    weft_tensor *x = input_of("x", WEFT_F32, SHAPE(2));
    weft_tensor *results[2];
    weft_tensor *leaked = NULL;
    weft_repeat("loop", (weft_repeat_options){INDEX(2), NULL, 1, &x, 0, leak, (void *)&leaked},
                results);
    GRAPH(results[0], leaked);
    assert_error(WEFT_BAD_ARGUMENT, "is needed outside that loop; carry it or stack it");
    weft_repeat("loop", (weft_repeat_options){INDEX(2), NULL, 1, &x, 0, grow, NULL}, results);
    assert_error(WEFT_BAD_ARGUMENT,
                 "'longer' is float32[4], but one has to take the other's place");
    weft_expr *always = weft_integer(context, WEFT_BOOL, 1);
    weft_repeat("loop", (weft_repeat_options){NULL, always, 1, &x, 1, grow, NULL}, results);
    assert_error(WEFT_UNSUPPORTED, "a result's size would depend on data");
    weft_repeat("loop", (weft_repeat_options){NULL, NULL, 1, &x, 0, grow, NULL}, results);
    assert_error(WEFT_BAD_ARGUMENT, "needs a count or a condition");
}
