/* sin, cos and atan from arithmetic, selects and bit operations, with no branch or table in memory.
 *
 * sin and cos reduce their argument as Payne and Hanek do. They multiply its mantissa, in integers,
 * by just those bits of 1 / 2pi that decide the fraction of a turn. So they are as accurate for the
 * largest float as for 1. */
#include "schedules/passes/math.h"
#include "schedules/passes/math_notation.h"

#include <math.h>

/* The bits of 1 / 2pi after the point, as many as the largest float64 needs. */
static const uint64_t turns_in_a_radian[] = {
    0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410, 0x7f9458eaf7aef158,
    0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf, 0xba208d7d4baed121,
    0x3a671c09ad17df90, 0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e, 0xc7fe25fff7816603,
    0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b, 0x5d49eeb1faf97c5e,
    0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea};

/* The mantissa is multiplied by this many words. That leaves a float's worth of bits after the
 * worst cancellation, which is 30 bits in float32 and 61 in float64. */
enum {
    WINDOW_WORDS = 3
};

typedef struct format {
    weft_type word_type; /* unsigned, and as wide as the float */
    int word_bits;
    int fraction_bits;
    int bias;
    double half_pi_tail; /* what rounding pi / 2 to the format loses */
    polynomial sin;      /* (sin(r) / r - 1) / r^2 in r^2, for |r| <= pi / 4 */
    polynomial cos;      /* (cos(r) - 1) / r^2 in r^2, likewise */
    polynomial atan;     /* (atan(t) / t - 1) / t^2 in t^2, for |t| <= tan(pi / 8) */
} format;

static const format single_format = {
    WEFT_U32,
    32,
    23,
    127,
    -4.3711390001862426e-08,
    .sin = {3, {-0.000195878909, 0.00833274827, -0.166666647}},
    .cos = {4, {2.44637883e-05, -0.00138875892, 0.0416666506, -0.5}},
    .atan = {5, {-0.0645192821, 0.107437315, -0.142639556, 0.199995405, -0.333333318}},
};

static const format double_format = {
    WEFT_U64,
    64,
    52,
    1023,
    6.123233995736766e-17,
    .sin = {7,
            {-7.5866971177069183e-13, 1.6058531618986147e-10, -2.5052106232447578e-08,
             2.7557319219339167e-06, -0.00019841269841265065, 0.0083333333333333315,
             -0.16666666666666666}},
    .cos = {7,
            {-1.1367998654022494e-11, 2.0875886738047052e-09, -2.7557315566341895e-07,
             2.4801587293693459e-05, -0.0013888888888880775, 0.041666666666666637, -0.5}},
    .atan = {11,
             {-0.01917688711906226, 0.039231658295587189, -0.050854497379402598, 0.0585814891280221,
              -0.066645114473819475, 0.076921831908260865, -0.090909045781239026,
              0.11111111015256361, -0.14285714284666542, 0.19999999999995521,
              -0.33333333333333331}},
};

static const format *format_of(const weft_expr *value)
{
    return value->type == WEFT_F32 ? &single_format : &double_format;
}

static weft_expr *shifted_right(weft_expr *word, int places)
{
    return make_binary_int(EXPR_SHIFT_RIGHT, word, places);
}

static weft_expr *low_bits(weft_expr *word, int count)
{
    return make_binary_int(EXPR_AND, word, ((int64_t)1 << count) - 1);
}

/* Word `index` of 1 / 2pi, where word 0 is the zeros before the point. */
static weft_expr *turn_word(const format *facts, int index, const weft_expr *model)
{
    int first_bit = (index - 1) * facts->word_bits;
    uint64_t bits = index == 0 ? 0 : turns_in_a_radian[first_bit / 64] << (first_bit % 64);
    int64_t word = (int64_t)(bits >> (64 - facts->word_bits));
    return make_broadcast(make_integer(model->context, facts->word_type, word), model->lanes);
}

/* The leading words of the fraction of 2^exponent / 2pi, for the exponent of a float's last bit. */
static void choose_window(const format *facts, weft_expr *biased_exponent, weft_expr **window)
{
    int width = facts->word_bits;
    int to_first_bit = width - facts->bias - facts->fraction_bits;
    int last_start = ((2 * facts->bias) + to_first_bit) / width;
    weft_expr *first_bit = make_binary_int(EXPR_ADD, biased_exponent, to_first_bit);
    weft_expr *words[WINDOW_WORDS + 1];
    for (int i = 0; i <= WINDOW_WORDS; i++) {
        words[i] = turn_word(facts, last_start + i, first_bit);
        for (int start = last_start - 1; start >= 0; start--)
            words[i] = make_select(with(EXPR_LESS, first_bit, (start + 1) * width),
                                   turn_word(facts, start + i, first_bit), words[i]);
    }
    weft_expr *skipped = make_conversion(EXPR_BITCAST, facts->word_type,
                                         make_binary_int(EXPR_AND, first_bit, width - 1));
    /* One shift by width - skipped would be no shift at all where nothing is skipped. */
    weft_expr *all_but_one = make_binary_int(EXPR_XOR, skipped, width - 1);
    for (int i = 0; i < WINDOW_WORDS; i++)
        window[i] =
            make_binary(EXPR_OR, make_binary(EXPR_SHIFT_LEFT, words[i], skipped),
                        make_binary(EXPR_SHIFT_RIGHT, shifted_right(words[i + 1], 1), all_but_one));
}

/* The upper word of a product, from products of halves. `mantissa` is some bits short of a word,
 * so only one partial sum can carry. */
static weft_expr *high_product(weft_expr *mantissa, weft_expr *word, int half)
{
    weft_expr *mantissa_high = shifted_right(mantissa, half),
              *mantissa_low = low_bits(mantissa, half);
    weft_expr *word_high = shifted_right(word, half), *word_low = low_bits(word, half);
    weft_expr *middle = add(multiply(mantissa_low, word_high),
                            shifted_right(multiply(mantissa_low, word_low), half));
    weft_expr *carried = add(multiply(mantissa_high, word_low), low_bits(middle, half));
    return add(multiply(mantissa_high, word_high),
               add(shifted_right(middle, half), shifted_right(carried, half)));
}

/* A fraction of a turn in fixed point. Both words are signed, so that a small angle of either sign
 * converts to a float without cancellation. */
typedef struct turns {
    weft_expr *high;
    weft_expr *low;
} turns;

/* For a size of at least 1/2. */
static turns turns_of(weft_expr *size)
{
    const format *facts = format_of(size);
    weft_expr *bits = to_bits(size), *window[WINDOW_WORDS];
    choose_window(facts, shifted_right(bits, facts->fraction_bits), window);
    weft_expr *mantissa =
        make_conversion(EXPR_BITCAST, facts->word_type,
                        make_binary_int(EXPR_OR, low_bits(bits, facts->fraction_bits),
                                        (int64_t)1 << facts->fraction_bits));
    int half = facts->word_bits / 2;
    weft_expr *part = multiply(mantissa, window[1]);
    weft_expr *low = add(part, high_product(mantissa, window[2], half));
    /* The first word's upper product counts whole turns, so it is left out. */
    weft_expr *high = add(multiply(mantissa, window[0]), high_product(mantissa, window[1], half));
    high = make_select(make_binary(EXPR_LESS, low, part), make_binary_int(EXPR_ADD, high, 1), high);
    high = add(high, shifted_right(low, facts->word_bits - 1));
    return (turns){make_conversion(EXPR_BITCAST, bits->type, high),
                   make_conversion(EXPR_BITCAST, bits->type, low)};
}

/* An angle as quadrant * pi / 2 + rest, with the rest within pi / 4 of 0. */
typedef struct reduced {
    weft_expr *quadrant; /* only its two low bits count */
    weft_expr *rest;
} reduced;

static reduced reduce_by_half_pi(weft_expr *size)
{
    const format *facts = format_of(size);
    turns angle = turns_of(size);
    int places = facts->word_bits - 2;
    weft_expr *quadrant =
        shifted_right(make_binary_int(EXPR_ADD, angle.high, (int64_t)1 << (places - 1)), places);
    weft_expr *left_over = subtract(angle.high, make_binary_int(EXPR_SHIFT_LEFT, quadrant, places));
    weft_expr *high = make_conversion(EXPR_CONVERT, size->type, left_over);
    weft_expr *low = make_conversion(EXPR_CONVERT, size->type, angle.low);
    weft_expr *small = make_mul_add(high, make_like(size, ldexp(facts->half_pi_tail, -places)),
                                    with(EXPR_MUL, low, ldexp(M_PI_2, -places - facts->word_bits)));
    weft_expr *rest = make_mul_add(high, make_like(size, ldexp(M_PI_2, -places)), small);
    rest = make_select(with(EXPR_LESS, size, INFINITY), rest, make_like(size, NAN));
    weft_expr *is_reduced = with(EXPR_LESS, size, M_PI_4);
    return (reduced){make_select(is_reduced, make_like(quadrant, 0), quadrant),
                     make_select(is_reduced, size, rest)};
}

/* x + x^3 * fit(x^2) */
static weft_expr *odd_series(const polynomial *fit, weft_expr *x)
{
    weft_expr *square = multiply(x, x);
    return make_mul_add(multiply(x, square), evaluate(fit, square), x);
}

/* sin(|value| + quarter_turns * pi / 2) */
static weft_expr *advanced_sin(weft_expr *value, int quarter_turns)
{
    const format *facts = format_of(value);
    reduced angle = reduce_by_half_pi(make_unary(EXPR_ABS, value));
    weft_expr *quadrant = make_binary_int(EXPR_ADD, angle.quadrant, quarter_turns);
    weft_expr *square = multiply(angle.rest, angle.rest);
    weft_expr *cosine = make_mul_add(evaluate(&facts->cos, square), square, make_like(value, 1));
    weft_expr *is_even = with(EXPR_EQUAL, low_bits(quadrant, 1), 0);
    weft_expr *result = make_select(is_even, odd_series(&facts->sin, angle.rest), cosine);
    /* The quadrant's second bit is the sign. */
    return times_sign(result,
                      from_bits(make_binary_int(EXPR_SHIFT_LEFT, quadrant, facts->word_bits - 2)));
}

weft_expr *expand_sin(weft_expr *value)
{
    return times_sign(advanced_sin(value, 0), value);
}

weft_expr *expand_cos(weft_expr *value)
{
    return advanced_sin(value, 1);
}

/* atan(x) is pi / 4 + atan((x - 1) / (x + 1)), and also pi / 2 + atan(-1 / x). */
weft_expr *expand_atan(weft_expr *value)
{
    const format *facts = format_of(value);
    weft_expr *size = make_unary(EXPR_ABS, value), *one = make_like(value, 1);
    weft_expr *is_small = with(EXPR_LESS, size, M_SQRT2 - 1);
    weft_expr *is_moderate = with(EXPR_LESS, size, M_SQRT2 + 1);
    weft_expr *above = make_select(is_moderate, subtract(size, one), make_like(value, -1));
    weft_expr *below = make_select(is_moderate, add(size, one), size);
    weft_expr *rest =
        odd_series(&facts->atan, make_select(is_small, size, make_binary(EXPR_DIV, above, below)));
    weft_expr *quarter_turns = make_select(is_small, make_like(value, 0),
                                           make_select(is_moderate, make_like(value, 0.5), one));
    weft_expr *small = make_mul_add(quarter_turns, make_like(value, facts->half_pi_tail), rest);
    return times_sign(make_mul_add(quarter_turns, make_like(value, M_PI_2), small), value);
}
