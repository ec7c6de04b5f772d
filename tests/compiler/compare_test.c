/* The tolerances of `weft check`. */
#include "tests/support/test.h"

#include <math.h>

/* Compares the values with a copy whose first is `first`. */
static bool passes(const double *values, double first, double relative, double absolute)
{
    weft_array *actual = array_of(WEFT_F32, SHAPE(6), values);
    weft_array_set_real(actual, 0, first);
    weft_status status = weft_compare_arrays(context, actual, array_of(WEFT_F32, SHAPE(6), values),
                                             relative, absolute);
    weft_clear_error(context);
    return status == WEFT_OK;
}

#define USUAL WEFT_DEFAULT_TOLERANCE

TEST(an_element_near_zero_may_be_off_by_a_share_of_the_outputs_scale)
{
    const double *logits = VALUES(0.001, 50, -80, 120, 60, -200);
    ck_assert(passes(logits, 0.002, USUAL, USUAL));
    ck_assert(!passes(logits, 0.5, USUAL, USUAL));
    ck_assert(!passes(VALUES(0.001, 0.05, -0.08, 0.12, 0.06, -0.2), 0.002, USUAL, USUAL));
}

TEST(huge_elements_excuse_no_error_in_the_others)
{
    ck_assert(!passes(VALUES(1, 2, -1e38, -1e38, -1e38, -INFINITY), 1.1, USUAL, USUAL));
    ck_assert(!passes(VALUES(0, 0, 0, 0, 0, 0), 0.001, USUAL, USUAL));
}

TEST(given_tolerances_hold_as_they_are)
{
    const double *logits = VALUES(0.001, 50, -80, 120, 60, -200);
    ck_assert(!passes(logits, 0.002, USUAL, 1e-4));
    ck_assert(!passes(logits, 0.002, 0, USUAL));
    ck_assert(passes(logits, 0.5, 0, 1));
}
