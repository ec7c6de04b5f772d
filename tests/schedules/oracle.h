/* Holding compiled code against the interpreter, and short ways to write graphs and schedules. */
#ifndef WEFT_TESTS_SCHEDULES_ORACLE_H
#define WEFT_TESTS_SCHEDULES_ORACLE_H

#include "tests/support/test.h"

#define INDEX(value) weft_index(context, value)
/* An input of constant shape, as in input_of("x", WEFT_F32, SHAPE(2, 3)). */
weft_tensor *input_of(const char *name, weft_type type, int rank, const int64_t *shape);
/* The graph of these outputs. Its inputs are those that they read, in the order of first use. */
weft_graph *graph_of(int count, weft_tensor *const *outputs);
#define GRAPH(...)                                                                                 \
    graph_of((int)(sizeof((weft_tensor *[]){__VA_ARGS__}) / sizeof(weft_tensor *)),                \
             (weft_tensor *[]){__VA_ARGS__})

/* A scan whose reducer is associative but not commutative: it composes maps x -> a * x + b of
 * wrapping integers, which it makes from `element`. The result is from 0 to 7. */
weft_expr *scan_affine_maps(weft_expr *axis, weft_expr *element);

/* How many levels of x86-64 this machine runs, and each of them in turn, round and round. */
int level_count(void);
const weft_target *level_at(int index);

/* A schedule with `steps`, the lines of a schedule file after its first. NULL: the default rules.
 */
weft_schedule *scheduled(const weft_graph *graph, const weft_target *target, const char *steps);
/* The program lasts until the test ends. */
weft_program *compiled(const weft_schedule *schedule);

enum {
    LARGEST_WHOLE = 9
};

/* Whole numbers up to that size, whose sums do not depend on their order. */
weft_array *whole_array(weft_type type, int rank, const int64_t *shape);
/* Such an array for each input, where every run-time size is `size`. */
weft_array **whole_inputs(const weft_graph *graph, int64_t size);
weft_array **new_outputs(const weft_graph *graph, weft_array *const *inputs);

/* Runs the program with a guard page after each array, and then with one before. Gives NULL, or
 * how the results differ from the interpreter's. */
const char *complaint_about_program(weft_program *program, const weft_graph *graph,
                                    weft_array *const *inputs, double tolerance);
#define assert_matches(program, graph, inputs, tolerance)                                          \
    assert_no_complaint(complaint_about_program(program, graph, inputs, tolerance))
/* The steps are accepted, and give exactly the interpreter's results on whole numbers. */
#define assert_right(graph, target, steps)                                                         \
    assert_matches(compiled(scheduled(graph, target, steps)), graph, whole_inputs(graph, 0), 0)

#endif
