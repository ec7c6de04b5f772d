/* Scans in lanes, in work-items, with subtotals and in blocks, by hand and by the default rules. */
#include "tests/support/models.h"
#include "tests/support/opencl.h"

/* y[row, i] scans x[row, i] along i, with a reducer that tells any two orders apart. */
static weft_graph *affine_scan(int64_t rows, weft_expr *length)
{
    weft_tensor *x = weft_input(context, "x", WEFT_I32, WEFT_EXPRS(INDEX(rows), length));
    weft_expr *row = weft_axis("row", INDEX(rows));
    weft_expr *i = weft_axis("i", length);
    return GRAPH(weft_compute("y", WEFT_EXPRS(row, i), scan_affine_maps(i, WEFT_AT(x, row, i))));
}

static void assert_right_at_any_length(const char *target, const char *steps)
{
    static const int64_t lengths[] = {0, 1, 7, 48, 101};
    weft_graph *graph = affine_scan(3, weft_size(context, "n"));
    weft_program *program = compiled(scheduled(graph, weft_find_target(context, target), steps));
    assert_ok();
    for (size_t i = 0; i < COUNT(lengths); i++)
        assert_matches(program, graph, whole_inputs(graph, lengths[i]), 0);
}

static const char *const for_any_target[] = {
    "split y i 8\nvectorize y i.inner",
    /* Lanes are off in the middle of the scan, and rows share the loop. */
    "split y i 7\nsplit y i.inner 5\nreorder y i.outer row\nvectorize y i.inner.inner",
    "split y i 4\nsplit y i.outer 3\nsplit y i.outer.outer 2\nvectorize y i.inner\n"
    "subtotal y i.outer.outer.outer\nsubtotal y i.outer.outer.inner",
    /* Both new scans are factored again. */
    "split y i 6\nrfactor y i.outer\nsplit y.carry i.outer 4\nrfactor y.carry i.outer.outer\n"
    "split y.partial i.inner 4\nrfactor y.partial i.inner.outer\n"
    "vectorize y.partial.partial i.inner.inner\nvectorize y i.inner",
};

TEST_EACH(a_scan_needs_only_associativity, 2 * COUNT(for_any_target))
{
    assert_right_at_any_length(_i % 2 ? "c" : "host", for_any_target[_i / 2]);
}

TEST(threads_scan_blocks)
{
    assert_right_at_any_length("host", "split y i 16\nrfactor y i.outer\n"
                                       "parallel y.partial i.outer\nparallel y i.outer");
}

static const char *const for_a_device[] = {
    "split y i 11\nbind y row groups\nbind y i.inner items",
    "split y i 3\nsplit y i.outer 4\nsplit y i.outer.outer 2\nvectorize y i.inner\n"
    "bind y i.outer.inner items\nsubtotal y i.outer.outer.outer",
    "split y i 16\nbind y i.outer groups\nbind y.partial i.inner items",
    "split y i 4\nvectorize y i.inner\nbind y row items",
    NULL,
};

TEST_EACH(items_and_groups_scan_without_a_race, COUNT(for_a_device))
{
    use_oclgrind();
    assert_right_at_any_length("adreno", for_a_device[_i]);
    assert_no_complaint(oclgrind_findings());
}

TEST_EACH(reversed_and_exclusive_sums_run_in_blocks_and_lanes, 4)
{
    weft_scan_options options = {0, _i % 2, _i / 2};
    weft_graph *graph =
        GRAPH(weft_cumulative_sum("y", input_of("x", WEFT_F32, SHAPE(45)), options));
    weft_schedule *schedule = weft_schedule_create(graph, level_at(_i));
    weft_loop *blocks = NULL;
    weft_stage *partial = NULL;
    weft_split(weft_loop_at(weft_first_stage(schedule), 0), 8, &blocks, NULL);
    weft_rfactor(blocks, &partial);
    weft_vectorize(weft_loop_at(partial, 1));
    assert_matches(compiled(schedule), graph, whole_inputs(graph, 0), 0);
}

static const struct {
    const char *target;
    const char *steps;
    const char *message;
} refusals[] = {
    {"host", "rfactor y i", "a scan is factored only into blocks of neighbouring elements"},
    {"host", "split y i 8\nrfactor y i.inner", "try: split the scan's loop once"},
    {"host", "split y i 8\nsplit y i.inner 2\nrfactor y i.outer",
     "try: split the scan's loop once"},
    {"host", "split y i 8\nvectorize y i.inner\nrfactor y i.outer", "'i.inner' would be lost"},
    {"host", "split y i 8\nparallel y i.outer", "try: split it, rfactor the outer part"},
    {"host", "split y i 8\nreorder y i.inner i.outer", "each step of a scan needs the one before"},
    {"adreno", "split y i 8\nbind y i.outer items", "'i.inner' lies inside the items of the scan"},
    {"adreno", "bind y i items\nbind y row items", "leaves none for 'row'"},
};

TEST_EACH(a_step_that_would_break_a_scan_is_refused, COUNT(refusals))
{
    scheduled(affine_scan(3, INDEX(100)), weft_find_target(context, refusals[_i].target),
              refusals[_i].steps);
    assert_error(WEFT_ILLEGAL_SCHEDULE, refusals[_i].message);
}

static const struct {
    const char *target;
    int64_t rows;
    int64_t length;
    const char *taken;
    const char *not_taken;
} defaults[] = {
    {"host", 1, 1000, "vectorize y i.inner", "rfactor"},
    {"host", 2, 200003, "parallel y.partial", "subtotal"},
    {"host", 16, 20000, "parallel y", "rfactor"},
    {"opencl", 1, 5000, "bind y i.outer.inner items", "rfactor"},
    {"opencl", 2, 50001, "bind y.partial i.inner.outer.inner items", "subtotal"},
};

TEST_EACH(the_rules_make_blocks_only_of_long_scans_with_few_rows, COUNT(defaults))
{
    weft_graph *graph = affine_scan(defaults[_i].rows, INDEX(defaults[_i].length));
    weft_schedule *schedule =
        scheduled(graph, weft_find_target(context, defaults[_i].target), NULL);
    assert_contains(weft_schedule_text(schedule), defaults[_i].taken);
    assert_lacks(weft_schedule_text(schedule), defaults[_i].not_taken);
    assert_matches(compiled(schedule), graph, whole_inputs(graph, 0), 0);
}

TEST_EACH(the_rules_make_blocks_of_long_columns, 2)
{
    weft_tensor *x = input_of("x", WEFT_I32, SHAPE(1, 70001, 3));
    weft_graph *graph = GRAPH(weft_cumulative_sum("y", x, (weft_scan_options){.axis = 1}));
    weft_schedule *schedule =
        scheduled(graph, weft_find_target(context, _i ? "opencl" : "host"), NULL);
    assert_contains(weft_schedule_text(schedule), "rfactor y");
    assert_matches(compiled(schedule), graph, whole_inputs(graph, 0), 0);
}

/* Adding 0.1 a million times into one accumulator is 1% off. */
TEST_EACH(a_long_running_sum_is_accurate, 3)
{
    enum {
        LENGTH = 1 << 20
    };
    static const char *const targets[] = {"host", "c", "opencl"};
    weft_graph *graph =
        graph_from("(float[n] x) => (float[n] y) <int64 axis = {0}> { y = CumSum(x, axis) }");
    weft_array **inputs = whole_inputs(graph, LENGTH);
    float *values = weft_array_data(inputs[0]);
    for (int i = 0; i < LENGTH; i++)
        values[i] = 0.1F;
    weft_schedule *schedule = scheduled(graph, weft_find_target(context, targets[_i]), NULL);
    weft_array *result = result_of_run(compiled(schedule), graph, inputs);
    assert_ok();
    const float *sums = weft_array_data(result);
    for (int count = LENGTH; count > 0; count -= 1009)
        ck_assert_double_eq_tol(sums[count - 1], 0.1 * count, 2e-4 * 0.1 * count);
}
