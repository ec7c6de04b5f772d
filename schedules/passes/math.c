/* exp, log, tanh, erf and pow from arithmetic, selects and bit operations, with no branch or table.
 * Each reduces its argument to a short interval, where a Chebyshev fit takes over. */
#include "schedules/passes/math.h"

#include "schedules/passes/math_notation.h"

#include <math.h>

typedef struct format {
    int fraction_bits;
    int bias;
    /* ln 2 in two parts. The first is short enough to multiply any exponent exactly. */
    double ln2_head;
    double ln2_tail;
    double exp_zero;     /* exp is 0 from here down */
    double exp_infinite; /* and infinite from here up */
    double tanh_one;     /* tanh is 1 from here up */
    double erf_one;
    double erfc_centre;
    polynomial exp;  /* (exp(r) - 1 - r) / r^2, for |r| <= ln 2 / 2 */
    polynomial log;  /* (2 atanh(s) - 2s - 2s^3 / 3) / s^5 in s^2, for |s| <= 3 - 2 sqrt 2 */
    polynomial erf;  /* erf(x) / x - 1 in x^2, for |x| <= 1 */
    polynomial erfc; /* log(erfc(x)) + x^2 in x - erfc_centre, from 1 to erf_one */
} format;

static const format single_format = {
    23,
    127,
    0x1.62ep-1,
    3.1946184945309415e-05,
    .exp_zero = -176,
    .exp_infinite = 89,
    .tanh_one = 10,
    .erf_one = 4,
    .erfc_centre = 2.5,
    .exp = {5, {0.00139262508, 0.00836323288, 0.0416665542, 0.166665767, 0.5}},
    .log = {3, {0.230490028, 0.285622192, 0.400000151}},
    .erf = {7,
            {7.87587506e-05, -0.000801686429, 0.00518908742, -0.026854212, 0.112835947,
             -0.376126267, 0.128379166}},
    .erfc = {8,
             {-1.32723618e-05, 8.46706908e-05, -0.000420293531, 0.00215490297, -0.0108583441,
              0.0561109919, -0.352680732, -1.5568156}},
};

static const format double_format = {
    52,
    1023,
    0x1.62e42ffp-1,
    -4.2009150726810846e-11,
    .exp_zero = -1418,
    .exp_infinite = 710,
    .tanh_one = 20,
    .erf_one = 6,
    .erfc_centre = 3.5,
    .exp = {11,
            {2.0914755325893202e-09, 2.5105312729622103e-08, 2.7557273478718582e-07,
             2.7557255170000888e-06, 2.4801587325677461e-05, 0.00019841269875002279,
             0.0013888888888883711, 0.0083333333333260838, 0.041666666666666671,
             0.16666666666666671, 0.5}},
    .log = {8,
            {0.11724327060846747, 0.11706126464563398, 0.13334808798812339, 0.1538459488700718,
             0.18181818336099848, 0.22222222221652765, 0.28571428571429369, 0.4}},
    .erf = {12,
            {-7.7958988270021425e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
             1.6447424703317362e-06, -1.4924736907419661e-05, 0.00012055294904839707,
             -0.00085483259753896918, 0.0052239776071164225, -0.02686617064323777,
             0.11283791670945006, -0.37612638903183543, 0.12837916709551256}},
    .erfc = {24, {-5.0381750908202161e-18, 3.1699970935435263e-17,  1.8647709480120564e-17,
                  -4.1375063538440009e-16, 5.5078692024683032e-16,  -5.2529946716340726e-15,
                  6.703248087615219e-14,   -4.1568031971878565e-13, 2.0554075993038623e-12,
                  -9.0945681535273904e-12, 3.065185473437961e-11,   -2.5027567470717578e-11,
                  -7.7489493826231499e-10, 9.5320609471550059e-09,  -8.0693032400069652e-08,
                  5.8561390327677912e-07,  -3.889557155325179e-06,  2.4386373823313104e-05,
                  -0.00014729777489954873, 0.00087368732354521097,  -0.0052256582219399814,
                  0.03324694525778242,     -0.26609958836519088,    -1.862437402148174}},
};

static const format *format_of(const weft_expr *value)
{
    return value->type == WEFT_F32 ? &single_format : &double_format;
}

/* The form of select that x86 has as its min instruction. */
static weft_expr *at_most(weft_expr *value, double high)
{
    weft_expr *limit = make_like(value, high);
    return make_select(make_binary(EXPR_LESS, limit, value), limit, value);
}

weft_expr *clamp_real(weft_expr *value, double low, double high)
{
    if (low > -INFINITY)
        value = make_select(with(EXPR_LESS, value, low), make_like(value, low), value);
    return at_most(value, high);
}

/* A value as n ln 2 + rest. */
typedef struct reduced {
    weft_expr *exponent; /* an integer whose low bits hold n + the bias that was asked for */
    weft_expr *rest;
    weft_expr *whole; /* n, as a float */
} reduced;

static reduced reduce_by_ln2(weft_expr *value, int bias)
{
    const format *facts = format_of(value);
    /* Adding this rounds to an integer, and leaves it in the low bits. */
    weft_expr *rounder = make_like(value, ldexp(1.5, facts->fraction_bits) + bias);
    weft_expr *shifted = make_mul_add(value, make_like(value, M_LOG2E), rounder);
    weft_expr *whole = subtract(shifted, rounder);
    weft_expr *rest = make_mul_add(whole, make_like(value, -facts->ln2_head), value);
    return (reduced){to_bits(shifted),
                     make_mul_add(whole, make_like(value, -facts->ln2_tail), rest), whole};
}

static weft_expr *power_of_two(weft_expr *biased_exponent, const format *facts)
{
    return from_bits(make_binary_int(EXPR_SHIFT_LEFT, biased_exponent, facts->fraction_bits));
}

static reduced reduce_for_exp(weft_expr *value)
{
    const format *facts = format_of(value);
    return reduce_by_ln2(clamp_real(value, facts->exp_zero, facts->exp_infinite), 2 * facts->bias);
}

static weft_expr *exp_near_zero(weft_expr *rest)
{
    weft_expr *one = make_like(rest, 1);
    return make_mul_add(make_mul_add(evaluate(&format_of(rest)->exp, rest), rest, one), rest, one);
}

/* exp(value + correction). The correction is tiny, or NULL. */
static weft_expr *corrected_exp(weft_expr *value, weft_expr *correction)
{
    const format *facts = format_of(value);
    reduced parts = reduce_for_exp(value);
    weft_expr *near_one = exp_near_zero(correction ? add(parts.rest, correction) : parts.rest);
    /* 2^n comes as two normal factors, so that the last product overflows or goes denormal. At
     * `exp_zero` both are 0. So the masked scores of a softmax never underflow, which some
     * processors take a hundred cycles over. */
    weft_expr *half = make_binary_int(EXPR_SHIFT_RIGHT, parts.exponent, 1);
    return multiply(multiply(near_one, power_of_two(half, facts)),
                    power_of_two(subtract(parts.exponent, half), facts));
}

weft_expr *expand_exp(weft_expr *value)
{
    return corrected_exp(value, NULL);
}

/* This needs no clamp. Far from zero the rest is meaningless and the polynomial may overflow, but
 * it is never negative, and there EXPR_SCALE gives 0 or infinity by the exponent alone. */
weft_expr *expand_scaled_exp(weft_expr *value)
{
    reduced parts = reduce_by_ln2(value, 2 * format_of(value)->bias);
    return make_binary(EXPR_SCALE, exp_near_zero(parts.rest), parts.whole);
}

/* exp(value) - 1, for a value whose exp is a normal number. */
static weft_expr *exp_minus_one(weft_expr *value)
{
    const format *facts = format_of(value);
    reduced parts = reduce_by_ln2(value, facts->bias);
    weft_expr *small = make_mul_add(multiply(parts.rest, parts.rest),
                                    evaluate(&facts->exp, parts.rest), parts.rest);
    weft_expr *scale = power_of_two(parts.exponent, facts);
    return make_mul_add(small, scale, with(EXPR_SUB, scale, 1));
}

weft_expr *expand_tanh(weft_expr *value)
{
    weft_expr *size = at_most(make_unary(EXPR_ABS, value), format_of(value)->tanh_one);
    weft_expr *growth = exp_minus_one(add(size, size));
    return times_sign(make_binary(EXPR_DIV, growth, with(EXPR_ADD, growth, 2)), value);
}

weft_expr *expand_erf(weft_expr *value)
{
    const format *facts = format_of(value);
    weft_expr *size = at_most(make_unary(EXPR_ABS, value), facts->erf_one);
    weft_expr *square = multiply(size, size);
    weft_expr *near = make_mul_add(evaluate(&facts->erf, square), size, size);
    weft_expr *fit = evaluate(&facts->erfc, with(EXPR_SUB, size, facts->erfc_centre));
    weft_expr *far = make_unary(EXPR_NEG, exp_minus_one(subtract(fit, square)));
    return times_sign(make_select(with(EXPR_LESS, size, 1), near, far), value);
}

/* A positive, finite value as mantissa * 2^exponent, with the mantissa within sqrt 2 of 1. */
typedef struct scientific {
    weft_expr *mantissa;
    weft_expr *exponent;
} scientific;

static scientific split_exponent(weft_expr *value)
{
    const format *facts = format_of(value);
    int places = facts->fraction_bits;
    weft_expr *is_denormal = with(EXPR_LESS, value, ldexp(1, 1 - facts->bias));
    weft_expr *bits =
        to_bits(make_select(is_denormal, with(EXPR_MUL, value, ldexp(1, places)), value));
    weft_expr *above_root = subtract(bits, to_bits(make_like(value, M_SQRT1_2)));
    weft_expr *exponent = make_binary_int(EXPR_SHIFT_RIGHT, above_root, places);
    weft_expr *mantissa = subtract(bits, make_binary_int(EXPR_SHIFT_LEFT, exponent, places));
    /* Few machines convert 64-bit integers. */
    weft_expr *real = make_conversion(EXPR_CONVERT, value->type, make_cast(WEFT_I32, exponent));
    return (scientific){from_bits(mantissa),
                        make_select(is_denormal, with(EXPR_SUB, real, places), real)};
}

static weft_expr *has_finite_log(weft_expr *value)
{
    return both(make_binary(EXPR_LESS, make_like(value, 0), value),
                with(EXPR_LESS, value, INFINITY));
}

static weft_expr *infinite_log(weft_expr *value)
{
    weft_expr *other = make_select(with(EXPR_LESS, value, 0), make_like(value, NAN), value);
    return make_select(with(EXPR_EQUAL, value, 0), make_like(value, -INFINITY), other);
}

/* With f = mantissa - 1 and s = f / (2 + f), log(mantissa) is 2 atanh(s), and 2s is f - sf. */
weft_expr *expand_log(weft_expr *value)
{
    const format *facts = format_of(value);
    scientific parts = split_exponent(value);
    weft_expr *excess = with(EXPR_SUB, parts.mantissa, 1);
    weft_expr *ratio = make_binary(EXPR_DIV, excess, with(EXPR_ADD, parts.mantissa, 1));
    weft_expr *square = multiply(ratio, ratio);
    weft_expr *series =
        make_mul_add(evaluate(&facts->log, square), square, make_like(value, 2.0 / 3));
    weft_expr *small = make_mul_add(ratio, subtract(multiply(series, square), excess),
                                    with(EXPR_MUL, parts.exponent, facts->ln2_tail));
    weft_expr *result =
        make_mul_add(parts.exponent, make_like(value, facts->ln2_head), add(excess, small));
    return make_select(has_finite_log(value), result, infinite_log(value));
}

/* A sum that is left undone, for half as many bits again as one float has. pow needs them, since
 * exp magnifies the error of its argument. */
typedef struct wide_real {
    weft_expr *head;
    weft_expr *tail;
} wide_real;

/* The leading half of the bits. The product of two such is exact. */
static weft_expr *leading_half(weft_expr *value)
{
    int64_t dropped = (int64_t)1 << (format_of(value)->fraction_bits / 2 + 1);
    return from_bits(make_binary_int(EXPR_AND, to_bits(value), -dropped));
}

static wide_real exact_sum(weft_expr *left, weft_expr *right)
{
    weft_expr *sum = add(left, right);
    weft_expr *taken = subtract(sum, left);
    return (wide_real){sum, add(subtract(left, subtract(sum, taken)), subtract(right, taken))};
}

static wide_real wide_sum(wide_real left, wide_real right)
{
    wide_real heads = exact_sum(left.head, right.head);
    return (wide_real){heads.head, add(heads.tail, add(left.tail, right.tail))};
}

static wide_real with_short_head(wide_real value)
{
    weft_expr *head = leading_half(add(value.head, value.tail));
    return (wide_real){head, add(subtract(value.head, head), value.tail)};
}

static wide_real wide_product(wide_real left, wide_real right)
{
    left = with_short_head(left);
    right = with_short_head(right);
    return (wide_real){
        multiply(left.head, right.head),
        make_mul_add(left.head, right.tail, multiply(left.tail, add(right.head, right.tail)))};
}

/* (mantissa - 1) / (mantissa + 1) */
static wide_real wide_ratio(weft_expr *mantissa)
{
    weft_expr *excess = with(EXPR_SUB, mantissa, 1);
    weft_expr *divisor = with(EXPR_ADD, mantissa, 1);
    weft_expr *divisor_head = leading_half(divisor);
    weft_expr *divisor_tail = subtract(mantissa, with(EXPR_SUB, divisor_head, 1));
    weft_expr *head = leading_half(make_binary(EXPR_DIV, excess, divisor));
    weft_expr *left_over =
        subtract(subtract(excess, multiply(head, divisor_head)), multiply(head, divisor_tail));
    return (wide_real){head, make_binary(EXPR_DIV, left_over, divisor)};
}

static wide_real wide_log(weft_expr *value)
{
    const format *facts = format_of(value);
    scientific parts = split_exponent(value);
    wide_real ratio = wide_ratio(parts.mantissa);
    wide_real square = wide_product(ratio, ratio);
    weft_expr *rounded = add(square.head, square.tail);
    const double two_thirds_head = 0x1.554p-1;
    wide_real series = exact_sum(
        make_like(value, two_thirds_head),
        make_mul_add(evaluate(&facts->log, rounded), rounded, make_like(value, 0x1p-12 * 2 / 3)));
    wide_real twice = {add(ratio.head, ratio.head), add(ratio.tail, ratio.tail)};
    wide_real whole = {with(EXPR_MUL, parts.exponent, facts->ln2_head),
                       with(EXPR_MUL, parts.exponent, facts->ln2_tail)};
    return wide_sum(whole, wide_sum(twice, wide_product(wide_product(square, ratio), series)));
}

/* pow for a base that is not negative. */
static weft_expr *unsigned_pow(weft_expr *base, weft_expr *exponent)
{
    const format *facts = format_of(base);
    /* An exponent this large already takes the neighbours of 1 out of range. */
    double huge = ldexp(1, facts->fraction_bits + 16);
    weft_expr *zero = make_like(base, 0);
    wide_real product =
        wide_product(wide_log(base), (wide_real){clamp_real(exponent, -huge, huge), zero});
    product = exact_sum(product.head, product.tail);
    weft_expr *head =
        make_select(has_finite_log(base), product.head, multiply(infinite_log(base), exponent));
    weft_expr *is_in_range = with(EXPR_LESS, make_unary(EXPR_ABS, head), -facts->exp_zero);
    return corrected_exp(head, make_select(is_in_range, product.tail, zero));
}

static weft_expr *is_whole(weft_expr *value)
{
    return make_binary(EXPR_EQUAL, make_unary(EXPR_FLOOR, value), value);
}

weft_expr *expand_pow(weft_expr *base, weft_expr *exponent)
{
    weft_expr *size = unsigned_pow(make_unary(EXPR_ABS, base), exponent);
    weft_expr *is_even = is_whole(with(EXPR_MUL, exponent, 0.5));
    weft_expr *of_whole = make_select(is_even, size, times_sign(size, base));
    weft_expr *has_no_root = has_finite_log(make_unary(EXPR_NEG, base));
    weft_expr *of_fraction = make_select(has_no_root, make_like(base, NAN), size);
    weft_expr *is_one =
        make_binary(EXPR_OR, with(EXPR_EQUAL, base, 1), with(EXPR_EQUAL, exponent, 0));
    return make_select(is_one, make_like(base, 1),
                       make_select(is_whole(exponent), of_whole, of_fraction));
}

weft_expr *expand_simple_pow(weft_expr *base, weft_expr *exponent)
{
    const weft_expr *constant = exponent->kind == EXPR_BROADCAST ? exponent->operands[0] : exponent;
    double power = is_constant(constant) ? constant->real : NAN;
    if (power == 1 || power == 2)
        return power == 1 ? base : multiply(base, base);
    if (power == 3 || power == 4)
        return multiply(multiply(base, base), power == 3 ? base : multiply(base, base));
    if (power == -1)
        return make_binary(EXPR_DIV, make_like(base, 1), base);
    if (power != 0.5 && power != -0.5)
        return NULL;
    /* Unlike sqrt, pow drops the sign of -0 and of -infinity. */
    weft_expr *root = make_select(with(EXPR_EQUAL, base, -INFINITY), make_like(base, INFINITY),
                                  make_unary(EXPR_ABS, make_unary(EXPR_SQRT, base)));
    return power > 0 ? root : make_binary(EXPR_DIV, make_like(base, 1), root);
}
