/* The index simplifier keeps every value, and cancels what split, fuse and reshape introduce. */
#include "tests/schedules/random.h"

#include "ir/expr/rewrite.h"

/* An expression, and its value worked out beside it. */
typedef struct sample {
    weft_expr *expr;
    int64_t value;
} sample;

static sample random_sample(const sample *leaves, int depth)
{
    if (depth == 0 || ONE_IN(6)) {
        int64_t number = random_between(-9, 9);
        return ONE_IN(3) ? (sample){INDEX(number), number} : leaves[random_between(0, 2)];
    }
    sample left = random_sample(leaves, depth - 1);
    sample right = random_sample(leaves, depth - 1);
    int64_t factor = ONE_OF(2, 3, 4, 6, 8, 12);
    int64_t rest = (left.value % factor + factor) % factor;
    switch (random_between(0, 6)) {
    case 0:
        return (sample){weft_add(left.expr, right.expr), left.value + right.value};
    case 1:
        return (sample){weft_sub(left.expr, right.expr), left.value - right.value};
    case 2:
        return (sample){weft_mul_int(left.expr, factor), left.value * factor};
    case 3:
        return (sample){weft_floor_div(left.expr, INDEX(factor)), (left.value - rest) / factor};
    case 4:
        return (sample){weft_floor_mod(left.expr, INDEX(factor)), rest};
    case 5:
        return (sample){weft_min(left.expr, right.expr), lesser(left.value, right.value)};
    default:
        return (sample){weft_max(left.expr, right.expr), greater(left.value, right.value)};
    }
}

TEST(a_simplified_index_has_the_same_value_within_its_bounds)
{
    for (int round = 0; round < 3000; round++) {
        sample leaves[3];
        for (int i = 0; i < 3; i++) {
            int64_t extent = ONE_OF(1, 2, 4, 6, 7, 24);
            leaves[i] = (sample){weft_axis("i", INDEX(extent)), random_between(0, extent - 1)};
        }
        sample whole = random_sample(leaves, 4);
        weft_expr *simple = weft_simplify(whole.expr);
        ck_assert_msg(simple->low <= whole.value && whole.value <= simple->high, "%s",
                      weft_expr_text(whole.expr));
        for (int i = 0; i < 3; i++)
            simple = substitute(simple, leaves[i].expr, INDEX(leaves[i].value));
        ck_assert_msg(is_integer(simplify(simple), whole.value), "%s", weft_expr_text(whole.expr));
    }
}

TEST(a_split_and_a_fuse_cancel)
{
    weft_expr *outer = weft_axis("outer", INDEX(5));
    weft_expr *inner = weft_axis("inner", INDEX(8));
    weft_expr *whole = weft_add(weft_mul_int(outer, 8), inner);
    ck_assert_ptr_eq(weft_simplify(weft_floor_div(whole, INDEX(8))), outer);
    ck_assert_ptr_eq(weft_simplify(weft_floor_mod(whole, INDEX(8))), inner);

    weft_expr *flat = weft_axis("flat", INDEX(40));
    weft_expr *rejoined =
        weft_add(weft_mul_int(weft_floor_div(flat, INDEX(8)), 8), weft_floor_mod(flat, INDEX(8)));
    ck_assert_ptr_eq(weft_simplify(rejoined), flat);
}

TEST(sizes_that_are_equal_as_polynomials_are_one_object)
{
    weft_expr *n = weft_size(context, "n");
    ck_assert_ptr_eq(weft_simplify(weft_mul(weft_add_int(n, 1), weft_add_int(n, -1))),
                     weft_simplify(weft_add_int(weft_mul(n, n), -1)));
}

TEST(the_first_error_in_an_expression_sticks)
{
    weft_expr *mixed = weft_add(weft_real(context, WEFT_F32, 1), INDEX(1));
    ck_assert_ptr_null(weft_sqrt(weft_mul(mixed, mixed)));
    assert_error(WEFT_BAD_ARGUMENT, "float32");
}
