/* What a timing holds. How long anything takes is not asserted. */
#include "tests/support/programs.h"

#include <math.h>
#include <stdlib.h>

static const double briefly = 0.002;

TEST(each_kernel_is_timed_with_its_bytes_at_the_sizes_given)
{
    weft_tensor *x = vector_input("x", WEFT_F32, weft_size(context, "n"));
    weft_program *program =
        kept_program(plain_host_schedule(x, doubled_vector("y", doubled_vector("t", x))));
    weft_array *in = array_of(WEFT_F32, SHAPE(2), VALUES(1, 2));
    weft_array *out = array_of(WEFT_F32, SHAPE(2), NULL);
    const weft_timing *whole = weft_time(program, &in, &out, briefly);
    assert_ok();
    assert_close(out, array_of(WEFT_F32, SHAPE(2), VALUES(4, 8)), 0);
    ck_assert_int_eq(weft_timing_bytes(whole), 32);
    for (int i = 0; i < 2; i++) {
        const weft_timing *part = weft_timing_kernel(whole, i);
        ck_assert_str_eq(weft_timing_name(part), i ? "y" : "t");
        ck_assert_int_eq(weft_timing_bytes(part), 16);
        ck_assert_double_gt(weft_timing_seconds(part), 0);
    }
    ck_assert_ptr_null(weft_timing_kernel(whole, 2));
}

TEST(quantiles_are_in_order_however_short_the_time)
{
    weft_array *in = random_array(WEFT_F32, SHAPE(9)), *out = random_array(WEFT_F32, SHAPE(9));
    weft_program *program = doubling_program(weft_index(context, 9), false);
    const weft_timing *whole = weft_time(program, &in, &out, 1e-12);
    ck_assert_int_eq(weft_timing_runs(whole), 5);
    ck_assert_double_gt(weft_timing_quantile(whole, 0), 0);
    ck_assert_double_le(weft_timing_quantile(whole, 0), weft_timing_seconds(whole));
    ck_assert_double_le(weft_timing_seconds(whole), weft_timing_quantile(whole, 1));
    ck_assert_double_eq(weft_timing_quantile(whole, 7), weft_timing_quantile(whole, 1));
}

TEST(a_ratio_is_the_first_time_over_the_second)
{
    setenv("WEFT_NUM_THREADS", "3", 1);
    weft_array *in = random_array(WEFT_F32, SHAPE(9)), *out = random_array(WEFT_F32, SHAPE(9));
    weft_expr *nine = weft_index(context, 9);
    const weft_comparison *both = weft_time_in_turns(
        doubling_program(nine, false), doubling_program(nine, true), &in, &out, briefly);
    assert_ok();
    const weft_timing *first = weft_comparison_timing(both, 0);
    const weft_timing *second = weft_comparison_timing(both, 1);
    ck_assert_int_eq(weft_timing_threads(first), 1);
    ck_assert_int_eq(weft_timing_threads(second), 3);
    ck_assert_double_ge(weft_comparison_ratio(both),
                        weft_timing_quantile(first, 0) / weft_timing_quantile(second, 1));
    ck_assert_double_le(weft_comparison_ratio(both),
                        weft_timing_quantile(first, 1) / weft_timing_quantile(second, 0));
}

TEST(arrays_that_do_not_fit_give_an_error_and_no_timing)
{
    weft_array *in = random_array(WEFT_F32, SHAPE(8)), *out = random_array(WEFT_F32, SHAPE(9));
    weft_program *program = doubling_program(weft_index(context, 9), false);
    ck_assert_ptr_null(weft_time(program, &in, &out, briefly));
    assert_error(WEFT_BAD_DATA, "'x'");
    ck_assert_ptr_null(weft_time_in_turns(program, program, &in, &out, briefly));
    assert_error(WEFT_BAD_DATA, "'x'");
}

TEST_EACH(a_time_that_is_no_duration_is_refused, 3)
{
    weft_array *in = random_array(WEFT_F32, SHAPE(9)), *out = random_array(WEFT_F32, SHAPE(9));
    weft_time(doubling_program(weft_index(context, 9), false), &in, &out,
              VALUES(-1, NAN, INFINITY)[_i]);
    assert_error(WEFT_BAD_ARGUMENT, "cannot time a program for");
}
