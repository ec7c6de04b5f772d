/* Fixed-point products, quotients and elementary functions. Other formulas would be as accurate,
 * but the order of the roundings here is what makes results exact, so none may be rearranged. */
#include "ir/ops/exact_arithmetic.h"

#include <math.h>
#include <weft/graph.h>

enum {
    FRACTION_BITS = 31,
    /* The largest shifts of a factor for sums of 32 bits and of 64. */
    LARGEST_SHIFT = 30,
    LARGEST_WIDE_SHIFT = 14,
};
static const int64_t HALF = (int64_t)1 << (FRACTION_BITS - 1);

fixed_factor fix_factor(double factor)
{
    int exponent = 0;
    int64_t multiplier = llround(ldexp(frexp(factor, &exponent), FRACTION_BITS));
    return multiplier > INT32_MAX ? (fixed_factor){multiplier / 2, exponent + 1}
                                  : (fixed_factor){multiplier, exponent};
}

fixed_factor exact_factor(double factor)
{
    /* A ratio of scales can overflow. Its shift is then refused like any that is too large. */
    fixed_factor fixed = fix_factor(fmin(factor, 0x1p62));
    return fixed.shift < -FRACTION_BITS ? (fixed_factor){0, 0} : fixed;
}

fixed_factor exact_mean_factor(double factor, int64_t count)
{
    fixed_factor whole = exact_factor(factor);
    int64_t shift = (int64_t)fmin(fmin(ilogb((double)count), 32), FRACTION_BITS + (int)whole.shift);
    return (fixed_factor){(whole.multiplier << shift) / count, whole.shift - shift};
}

int64_t short_multiplier(fixed_factor factor)
{
    int64_t rounded = (factor.multiplier + (1 << 15)) >> 16;
    return rounded > INT16_MAX ? INT16_MAX : rounded;
}

weft_expr *shifted_left(weft_expr *value, int64_t count)
{
    return count == 0 ? value : weft_shift_left(value, weft_like(value, (double)count));
}

weft_expr *shifted_right(weft_expr *value, int64_t count)
{
    return count == 0 ? value : weft_shift_right(value, weft_like(value, (double)count));
}

weft_expr *shift_and_halve(weft_expr *value, weft_expr *count)
{
    weft_expr *doubled = weft_shift_right(value, count);
    return weft_sub(doubled, shifted_right(doubled, 1));
}

/* One less if it is negative, so that ties which go up then go away from zero. */
static weft_expr *lowered_if_negative(weft_expr *value)
{
    return weft_add(value,
                    shifted_right(value, (8 * (int)weft_type_size(weft_expr_type(value))) - 1));
}

weft_expr *rounded_shift(weft_expr *value, int64_t count)
{
    if (count == 0 || !value)
        return value;
    return shift_and_halve(lowered_if_negative(value), weft_like(value, (double)count - 1));
}

weft_expr *fraction_product(weft_expr *left, weft_expr *right)
{
    weft_expr *product = weft_mul(weft_cast(WEFT_I64, left), weft_cast(WEFT_I64, right));
    return weft_cast(WEFT_I32, shifted_right(weft_add_int(product, HALF), FRACTION_BITS));
}

static bool expect_shift(weft_context *context, fixed_factor factor, int largest)
{
    if (factor.shift > largest)
        weft_fail(context, WEFT_UNSUPPORTED,
                  "its scales are too far apart: they multiply by 2^%d or more", largest);
    return factor.shift <= largest;
}

weft_expr *times_fixed(weft_expr *value, fixed_factor factor)
{
    if (!value || !expect_shift(weft_expr_context(value), factor, LARGEST_SHIFT))
        return NULL;
    /* A power of two needs no product. */
    if (factor.multiplier == HALF && factor.shift > 0)
        return shifted_left(value, factor.shift - 1);
    value = shifted_left(value, factor.shift > 0 ? factor.shift : 0);
    value = factor.multiplier == HALF
                ? weft_sub(value, shifted_right(value, 1))
                : fraction_product(value, weft_like(value, (double)factor.multiplier));
    return rounded_shift(value, factor.shift < 0 ? -factor.shift : 0);
}

weft_expr *times_exactly(weft_expr *value, double factor)
{
    return times_fixed(value, exact_factor(factor));
}

weft_expr *times_varying(weft_expr *value, weft_expr *multiplier, weft_expr *left, weft_expr *right)
{
    weft_expr *product = fraction_product(weft_shift_left(value, left), multiplier);
    return weft_select(weft_equal(right, weft_like(right, 0)), product,
                       shift_and_halve(lowered_if_negative(product), weft_add_int(right, -1)));
}

weft_expr *stored_steps(weft_expr *steps, weft_quantization to)
{
    if (!steps)
        return NULL;
    weft_context *context = weft_expr_context(steps);
    if (to.zero_point != 0)
        steps = weft_add_int(steps, to.zero_point);
    if (to.type == WEFT_I32)
        return steps;
    weft_expr *low = weft_simplify(weft_cast(WEFT_I32, weft_lowest(context, to.type)));
    weft_expr *high = weft_simplify(weft_cast(WEFT_I32, weft_highest(context, to.type)));
    return weft_cast(to.type, weft_clamp(steps, low, high));
}

weft_expr *normalize_bits(weft_expr **value)
{
    weft_expr *count = weft_like(*value, 0);
    for (int step = 16; step > 0; step /= 2) {
        weft_expr *zero = weft_like(*value, 0);
        weft_expr *has_room = weft_equal(shifted_right(*value, 32 - step), zero);
        weft_expr *shift = weft_select(has_room, weft_like(zero, step), zero);
        *value = weft_shift_left(*value, shift);
        count = weft_add(count, shift);
    }
    return count;
}

/* The ways to take one number from a channel's factor. A factor of zero can have any shift. */

static int64_t whole_multiplier(fixed_factor factor)
{
    return factor.multiplier;
}

static int64_t left_shift(fixed_factor factor)
{
    return factor.shift > 0 ? factor.shift : 0;
}

static int64_t right_shift(fixed_factor factor)
{
    return factor.shift < 0 ? -factor.shift : 0;
}

static int64_t right_shift_less_one(fixed_factor factor)
{
    return factor.shift < 0 ? -factor.shift - 1 : 0;
}

static int64_t wide_shift_less_one(fixed_factor factor)
{
    return LARGEST_WIDE_SHIFT - factor.shift;
}

typedef struct channel_lookup {
    const draft *result;
    const channel_factors *given;
    weft_expr *channel;
    weft_type type; /* of the sum */
} channel_lookup;

/* The channel's number, from a table of `stored` unless all channels have the same. */
static weft_expr *number_of_channel(const channel_lookup *self, const char *part, weft_type stored,
                                    int64_t (*take)(fixed_factor factor))
{
    const channel_factors *given = self->given;
    weft_context *context = self->result->context;
    int64_t first = take(exact_factor(given->factors[0])), same = 1;
    while (same < given->count && take(exact_factor(given->factors[same])) == first)
        same++;
    if (same == given->count)
        return weft_integer(context, self->type, first);
    weft_array *numbers = weft_array_create(context, stored, 1, &given->count);
    for (int64_t i = 0; numbers && i < given->count; i++)
        weft_array_set_integer(numbers, i, take(exact_factor(given->factors[i])));
    return weft_cast(self->type,
                     WEFT_AT(constant_part(self->result, part, numbers), self->channel));
}

weft_expr *exactly_by_channel(const draft *result, const channel_factors *given, weft_expr *sum,
                              weft_expr *channel, weft_quantization to)
{
    if (!sum)
        return NULL;
    channel_lookup lookup = {result, given, channel, weft_expr_type(sum)};
    bool is_wide = lookup.type == WEFT_I64, all_shift_right = true;
    for (int64_t i = 0; i < given->count; i++) {
        fixed_factor factor = exact_factor(given->factors[i]);
        if (!expect_shift(result->context, factor, is_wide ? LARGEST_WIDE_SHIFT : LARGEST_SHIFT))
            return NULL;
        all_shift_right &= factor.shift < 0 || factor.multiplier == 0;
    }
    if (is_wide) {
        weft_expr *product =
            weft_mul(sum, number_of_channel(&lookup, "multipliers", WEFT_I16, short_multiplier));
        weft_expr *shift = number_of_channel(&lookup, "shifts", WEFT_I8, wide_shift_less_one);
        return stored_steps(weft_cast(WEFT_I32, shift_and_halve(product, shift)), to);
    }
    weft_expr *multiplier = number_of_channel(&lookup, "multipliers", WEFT_I32, whole_multiplier);
    if (!all_shift_right) {
        weft_expr *left = number_of_channel(&lookup, "left_shifts", WEFT_I8, left_shift);
        weft_expr *right = number_of_channel(&lookup, "shifts", WEFT_I8, right_shift);
        return stored_steps(times_varying(sum, multiplier, left, right), to);
    }
    weft_expr *product = fraction_product(sum, multiplier);
    /* After a ReLU the zero point is the least value, so negative ties do not matter. */
    if (!is_known_as(weft_lowest(result->context, to.type), to.zero_point))
        product = lowered_if_negative(product);
    weft_expr *shift = number_of_channel(&lookup, "shifts", WEFT_I8, right_shift_less_one);
    return stored_steps(shift_and_halve(product, shift), to);
}

static weft_expr *fixed_constant(weft_expr *model, double value, int integer_bits)
{
    return weft_like(model, round(ldexp(value, FRACTION_BITS - integer_bits)));
}

static weft_expr *saturating_shift(weft_expr *value, int count)
{
    weft_expr *limit = weft_like(value, INT32_MAX >> count);
    weft_expr *least = weft_like(value, -(INT32_MAX >> count) - 1);
    return weft_select(weft_greater(value, limit), weft_like(value, INT32_MAX),
                       shifted_left(weft_max(value, least), count));
}

/* From -1/4 up to 0, by Taylor's series of the fourth order around -1/8. */
static weft_expr *exp_of_last_quarter(weft_expr *value)
{
    weft_expr *x = weft_add(value, fixed_constant(value, 1.0 / 8, 0));
    weft_expr *square = fraction_product(x, x);
    weft_expr *higher =
        weft_add(rounded_shift(fraction_product(square, square), 2), fraction_product(square, x));
    higher = fraction_product(higher, fixed_constant(x, 1.0 / 3, 0));
    weft_expr *series = weft_add(x, rounded_shift(weft_add(higher, square), 1));
    weft_expr *centre = fixed_constant(x, exp(-1.0 / 8), 0);
    return weft_add(centre, fraction_product(centre, series));
}

/* Each bit of the whole quarters multiplies the result by a constant. */
weft_expr *fixed_exp(weft_expr *value, int integer_bits)
{
    weft_expr *zero = weft_like(value, 0), *quarter = fixed_constant(value, 0.25, integer_bits);
    weft_expr *rest = weft_sub(weft_and(value, weft_add_int(quarter, -1)), quarter);
    weft_expr *quarters = weft_sub(rest, value);
    weft_expr *result = exp_of_last_quarter(shifted_left(rest, integer_bits));
    for (int bit = -2; bit < integer_bits; bit++) {
        weft_expr *mask = fixed_constant(value, ldexp(1, bit), integer_bits);
        weft_expr *smaller =
            fraction_product(result, fixed_constant(value, exp(-ldexp(1, bit)), 0));
        result = weft_select(weft_equal(weft_and(quarters, mask), zero), result, smaller);
    }
    return weft_select(weft_equal(value, zero), weft_like(value, INT32_MAX), result);
}

/* 2 / (1 + value) in Q2, by three of Newton's steps from the best straight line. */
static weft_expr *two_over_one_plus(weft_expr *value)
{
    weft_expr *divisor = weft_add_int(shifted_right(value, 1), HALF);
    weft_expr *x = weft_add(fixed_constant(value, 48.0 / 17, 2),
                            fraction_product(divisor, fixed_constant(value, -32.0 / 17, 2)));
    for (int step = 0; step < 3; step++) {
        weft_expr *error = weft_sub(fixed_constant(x, 1, 2), fraction_product(divisor, x));
        x = weft_add(x, shifted_left(fraction_product(x, error), 2));
    }
    return x;
}

weft_expr *one_over_one_plus(weft_expr *value)
{
    return saturating_shift(two_over_one_plus(value), 1);
}

weft_expr *one_minus_over_one_plus(weft_expr *value)
{
    return saturating_shift(weft_sub(two_over_one_plus(value), fixed_constant(value, 1, 2)), 2);
}

/* An even shift brings the value between 2^27 and 2^29. Five of Newton's steps in Q3 follow. */
weft_expr *fixed_reciprocal_root(weft_expr *value, weft_expr **shift)
{
    weft_expr *normal = value;
    weft_expr *pairs = shifted_right(weft_add_int(normalize_bits(&normal), -3), 1);
    weft_expr *scaled = weft_select(weft_less(pairs, weft_like(pairs, 0)), shifted_right(value, 2),
                                    weft_shift_left(value, shifted_left(pairs, 1)));
    weft_expr *half = rounded_shift(shifted_right(scaled, 1), 1);
    weft_expr *x = fixed_constant(value, 1, 3);
    for (int step = 0; step < 5; step++) {
        weft_expr *cube = saturating_shift(fraction_product(fraction_product(x, x), x), 6);
        x = saturating_shift(
            weft_sub(fraction_product(fixed_constant(x, 1.5, 3), x), fraction_product(half, cube)),
            3);
    }
    weft_expr *is_small = weft_less(value, weft_like(value, 2));
    *shift = weft_select(is_small, weft_like(value, 0), weft_sub(weft_like(value, 11), pairs));
    return weft_select(is_small, weft_like(x, INT32_MAX),
                       fraction_product(x, fixed_constant(x, sqrt(0.5), 0)));
}

/* log(value / centre) in Q6, for a value in Q0 from 2^-1/2 up to 1, whose centre is 2^-1/4. It is a
 * ratio of two cubics. */
static weft_expr *log_near_centre(weft_expr *value)
{
    double root = sqrt(sqrt(2));
    weft_expr *centre = fixed_constant(value, 1 / root, 0);
    weft_expr *mean = weft_add(shifted_right(value, 1), rounded_shift(centre, 1));
    weft_expr *x = shifted_left(weft_sub(value, centre), 1), *square = fraction_product(x, x);
    weft_expr *above = weft_add(
        fraction_product(x, value),
        fraction_product(fraction_product(x, square), fixed_constant(x, root * 11 / 240, 0)));
    weft_expr *below = weft_add(weft_add(fixed_constant(x, (2 / root) - root, 0), x),
                                fraction_product(square, fixed_constant(x, root / 20, 0)));
    below = weft_add(fraction_product(mean, below),
                     fraction_product(x, fixed_constant(x, root / 4, 0)));
    return fraction_product(rounded_shift(above, 6), one_over_one_plus(below));
}

/* The value is a power of the square root of two, times a fraction near the centre. */
weft_expr *fixed_log(weft_expr *value, int integer_bits)
{
    weft_expr *mantissa = value, *root_half = fixed_constant(value, sqrt(0.5), 0);
    weft_expr *zeros = normalize_bits(&mantissa), *shift = weft_add_int(zeros, -1);
    mantissa = weft_shift_left(value, shift);
    weft_expr *is_high = weft_greater_equal(
        weft_shift_left(fraction_product(value, root_half), shift), fixed_constant(value, 0.5, 0));
    mantissa =
        weft_select(is_high, mantissa, saturating_shift(fraction_product(mantissa, root_half), 1));
    weft_expr *power = weft_add(
        shifted_left(weft_sub(weft_like(value, integer_bits), zeros), FRACTION_BITS - 6),
        weft_select(is_high, fixed_constant(value, 0.75, 6), fixed_constant(value, 0.25, 6)));
    return shifted_left(weft_add(fraction_product(power, fixed_constant(value, log(2), 0)),
                                 log_near_centre(mantissa)),
                        1);
}

weft_expr *table_argument(weft_context *context, int64_t first, weft_expr **axis)
{
    *axis = weft_axis("i0", weft_index(context, UINT8_MAX + 1));
    return weft_add_int(weft_cast(WEFT_I32, *axis), first);
}

weft_tensor *tabulate(const draft *result, weft_expr *axis, weft_expr *value)
{
    weft_tensor *formula = weft_compute(result->name, WEFT_EXPRS(axis), value);
    weft_graph *graph = weft_graph_create(result->context, 0, NULL, 1, &formula);
    weft_array *values = NULL;
    if (weft_graph_create_outputs(graph, NULL, &values) != WEFT_OK || !values)
        return NULL;
    weft_interpret(graph, NULL, &values);
    return constant_part(result, "table", values);
}

weft_expr *entry_at_byte(weft_tensor *table, weft_expr *position)
{
    return WEFT_AT(table, weft_cast(WEFT_INDEX, weft_cast(WEFT_U8, position)));
}
