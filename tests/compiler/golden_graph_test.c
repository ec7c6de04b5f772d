/* Golden cases for a graph that was defined in C. */
#include "tests/schedules/oracle.h"
#include "tests/support/programs.h"

static weft_graph *doubling_graph(void)
{
    return GRAPH(doubled_vector("y", vector_input("x", WEFT_F32, weft_size(context, "n"))));
}

static void save_one(const char *folder, const char *stem, weft_array *array)
{
    weft_array_save_series(context, 1, &array, folder, stem, ".npy");
}

static weft_status check_on(const weft_graph *graph, const char *target)
{
    weft_program *program = compiled(scheduled(graph, weft_find_target(context, target), NULL));
    return weft_golden_check_program(program, "case", WEFT_DEFAULT_TOLERANCE,
                                     WEFT_DEFAULT_TOLERANCE);
}

TEST_EACH(a_case_is_written_by_the_interpreter_and_checked_on_a_target, 3)
{
    const char *target = (const char *[]){"host", "c", "cortex-m55"}[_i];
    weft_graph *graph = doubling_graph();
    save_one("case/test_data_set_0", "input", array_of(WEFT_F32, SHAPE(2), VALUES(1, 2)));
    save_one("case/test_data_set_1", "input", array_of(WEFT_F32, SHAPE(3), VALUES(3, 4, 5)));
    weft_golden_update_graph(graph, "case");
    check_on(graph, target);
    assert_ok();
    assert_close(keep_array(weft_array_load(context, "case/test_data_set_1/output_0.npy")),
                 array_of(WEFT_F32, SHAPE(3), VALUES(6, 8, 10)), 0);

    save_one("case/test_data_set_1", "output", array_of(WEFT_F32, SHAPE(3), VALUES(6, 9, 10)));
    ck_assert_int_eq(check_on(graph, target), WEFT_BAD_DATA);
    assert_error(WEFT_BAD_DATA, "test_data_set_1: output 0 ('y')");
}

TEST(state_goes_from_one_data_set_to_the_next)
{
    weft_tensor *x = input_of("x", WEFT_F32, SHAPE(1));
    weft_tensor *before = input_of("total", WEFT_F32, SHAPE(1));
    weft_expr *i = weft_axis("i", INDEX(1));
    weft_tensor *y = weft_compute("y", WEFT_EXPRS(i), weft_add(WEFT_AT(x, i), WEFT_AT(before, i)));
    weft_graph *graph = weft_graph_create_with_state(context, 1, &x, 1, &y, 1,
                                                     &(weft_state_tensor){before, y, NULL});
    for (int set = 0; set < 2; set++) {
        const char *folder = formatted("case/test_data_set_%d", set);
        save_one(folder, "input", array_of(WEFT_F32, SHAPE(1), VALUES(3)));
        save_one(folder, "output", array_of(WEFT_F32, SHAPE(1), VALUES(3 + 3 * set)));
    }
    check_on(graph, "host");
    assert_ok();
}

TEST(an_input_that_does_not_fit_is_named_and_nothing_is_written)
{
    save_one("case/test_data_set_0", "input", array_of(WEFT_I32, SHAPE(2), NULL));
    weft_golden_update_graph(doubling_graph(), "case");
    assert_error(WEFT_BAD_DATA, "input 'x' has the wrong type");
    save_one("case/test_data_set_0", "input", array_of(WEFT_I32, SHAPE(2, 1), NULL));
    weft_golden_update_graph(doubling_graph(), "case");
    assert_error(WEFT_BAD_DATA, "input 'x' has the wrong shape and type");
    ck_assert_str_eq(folder_listing("case/test_data_set_0"), "input_0.npy");
    ck_assert_int_eq(weft_golden_check_program(NULL, "case", 0, 0), WEFT_BAD_ARGUMENT);
    ck_assert_int_eq(weft_golden_update_graph(NULL, "case"), WEFT_BAD_ARGUMENT);
}
