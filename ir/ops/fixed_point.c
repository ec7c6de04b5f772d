/* Quantised operators in integers alone.
 *
 * A real factor f becomes the integer round(f * 2^shift), and the product is shifted back with
 * rounding. The type is the narrowest in which that cannot overflow and is accurate enough, since
 * a narrower type puts more lanes in a vector. */
#include "ir/ops/fixed_point.h"
#include "ir/ops/rows.h"

#include <inttypes.h>
#include <math.h>

/* How far rounding the factors may move a result, in steps. Rounding the result adds half a step,
 * so any error below one half keeps the promise. The stricter bound is there to make results that
 * differ at all rare, and gives way when there is no wider type to move to. */
static const double USUAL_ERROR = 1.0 / 64;
static const double WORST_ERROR = 1.0 / 4;
/* The longest table of factors, one for each divisor. */
static const double MOST_TABULATED = 1024;

/* The sum of each `factors[i]` times an integer, all of it in steps of the result. */
typedef struct weighted_sum {
    int count; /* 0 if the factors vary */
    double factors[2];
    double integers; /* a bound on the total size of the integers */
    double peak;     /* a bound on the size of the sum */
} weighted_sum;

typedef struct format {
    weft_type type;
    int shift;
    bool may_tie; /* whether a product can be exact, so that a tie is really one */
} format;

static int bits_of(weft_type type)
{
    return 8 * (int)weft_type_size(type);
}

static double lowest_of(weft_type type)
{
    return weft_type_is_signed(type) ? -ldexp(1, bits_of(type) - 1) : 0;
}

static double highest_of(weft_type type)
{
    return lowest_of(type) + ldexp(1, bits_of(type)) - 1;
}

/* The farthest that an element can be from its zero point. */
static double reach_of(weft_quantized input)
{
    weft_type type = weft_tensor_type(input.tensor);
    double zero = (double)input.zero_point;
    return fmax(zero - lowest_of(type), highest_of(type) - zero);
}

static void expect_quantization(const draft *result, weft_quantization given)
{
    weft_type type = given.type;
    if (type != WEFT_I8 && type != WEFT_U8 && type != WEFT_I16 && type != WEFT_U16)
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "quantised values are integers of 8 or 16 bits, not %s", weft_type_name(type));
    else if (!(given.scale > 0) || isinf(given.scale))
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "the scale is %g, but must be positive and finite", given.scale);
    else if ((double)given.zero_point < lowest_of(type) ||
             (double)given.zero_point > highest_of(type))
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "the zero point %" PRId64 " does not fit %s",
                  given.zero_point, weft_type_name(type));
}

bool expect_rescalable(const draft *result, weft_quantized from, weft_quantization to)
{
    if (!expect_tensor(result, from.tensor))
        return false;
    weft_type type = weft_tensor_type(from.tensor);
    expect_quantization(result, (weft_quantization){type, from.scale, from.zero_point});
    expect_quantization(result, to);
    return !draft_failed(result);
}

static bool is_exact(const weighted_sum *sum, int shift)
{
    for (int i = 0; i < sum->count; i++)
        if (ldexp(sum->factors[i], shift) != round(ldexp(sum->factors[i], shift)))
            return false;
    return sum->count > 0;
}

/* The most fraction bits that leave room for the sum, its rounding and any zero point of `result`.
 * Negative if there is no room. */
static int widest_shift(const weighted_sum *sum, weft_type type, weft_type result)
{
    double room = ldexp(0.99, bits_of(type) - 1) - sum->integers;
    if (sum->peak + ldexp(1, bits_of(result)) >= room)
        return -1;
    return (int)floor(log2(room / (sum->peak + 1)));
}

static format choose_format(const draft *result, const weighted_sum *sum, weft_type to)
{
    static const weft_type types[] = {WEFT_I16, WEFT_I32, WEFT_I64};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        int shift = widest_shift(sum, types[i], to);
        if (shift < 0)
            continue;
        if (is_exact(sum, shift)) {
            while (shift > 0 && is_exact(sum, shift - 1))
                shift--;
            return (format){types[i], shift, true};
        }
        double error = ldexp(sum->integers / 2, -shift);
        if (error <= (types[i] == WEFT_I64 ? WORST_ERROR : USUAL_ERROR))
            return (format){types[i], shift, sum->count == 0};
    }
    weft_fail(result->context, WEFT_UNSUPPORTED,
              "the scales of '%s' are too far apart, or its sums too long, for 64-bit integers",
              result->name);
    return (format){WEFT_I64, 0, false};
}

static weft_expr *times_factor(weft_expr *value, double factor, format in)
{
    double fixed = round(ldexp(factor, in.shift));
    return fixed == 1 ? value : weft_mul(value, weft_like(value, fixed));
}

static weft_expr *plus_integer(weft_expr *value, int64_t term)
{
    return term == 0 ? value : weft_add_int(value, term);
}

/* Drops the fraction bits, adds the zero point, and saturates where `peak` says that it may. */
static weft_expr *to_steps(weft_expr *fixed, format in, double peak, weft_quantization to)
{
    if (in.shift > 0) {
        weft_expr *shift = weft_like(fixed, in.shift);
        int64_t half = (int64_t)1 << (in.shift - 1);
        if (in.may_tie) /* just under a half rounds an even result down, and an odd one up */
            fixed = weft_add(plus_integer(fixed, half - 1),
                             weft_and(weft_shift_right(fixed, shift), weft_like(fixed, 1)));
        else
            fixed = weft_add_int(fixed, half);
        fixed = weft_shift_right(fixed, shift);
    }
    weft_expr *steps = plus_integer(fixed, to.zero_point);
    if ((double)to.zero_point - peak < lowest_of(to.type))
        steps = weft_max(steps, weft_like(steps, lowest_of(to.type)));
    if ((double)to.zero_point + peak > highest_of(to.type))
        steps = weft_min(steps, weft_like(steps, highest_of(to.type)));
    return weft_cast(to.type, steps);
}

weft_type rescaling_sum_type(const rescaling *self)
{
    weft_type type = weft_tensor_type(self->from.tensor);
    double largest = self->most_terms * fmax(-lowest_of(type), highest_of(type));
    return largest <= INT16_MAX ? WEFT_I16 : largest <= INT32_MAX ? WEFT_I32 : WEFT_I64;
}

/* ratio / divisor in fixed point. Vectors cannot divide integers, so a small divisor looks it up.
 * A large one pays for its division with the sum that it follows. */
static weft_expr *varying_factor(const draft *result, double ratio, weft_expr *divisor, double most,
                                 format in)
{
    double whole = ldexp(ratio, in.shift);
    if (most > MOST_TABULATED) {
        weft_expr *count = weft_cast(in.type, divisor);
        weft_expr *half = weft_shift_right(count, weft_like(count, 1));
        return weft_div(weft_add(weft_like(count, round(whole)), half), count);
    }
    int64_t length = (int64_t)most + 1;
    weft_array *factors = weft_array_create(result->context, in.type, 1, &length);
    for (int64_t i = 1; factors && i < length; i++)
        weft_array_set_integer(factors, i, llround(whole / (double)i));
    const char *name = weft_format(result->context, "%s.factors", result->name);
    weft_tensor *table = weft_constant(result->context, name, factors);
    weft_array_free(factors);
    return WEFT_AT(table, divisor);
}

/* For sums whose length is a run-time size: the longest that int64 rescales well enough. */
static double assume_few_terms(const rescaling *self, draft *result, double peak)
{
    double reach = reach_of(self->from);
    double most = floor(fmin(ldexp(WORST_ERROR, 60) / (peak + 1) / reach, ldexp(1, 42)));
    draft_assume(result, weft_less_equal(self->bound, weft_like(self->bound, most)),
                 weft_format(result->context,
                             "at these scales, a quantised average takes at most %.0f elements",
                             most));
    return most;
}

weft_expr *rescaled_average(const rescaling *self, draft *result, weft_expr *sum, weft_expr *terms,
                            weft_expr *divisor)
{
    double ratio = self->from.scale / self->to.scale;
    double reach = reach_of(self->from);
    double most = self->most_terms;
    weighted_sum total = {.integers = reach * most, .peak = reach * ratio};
    int64_t fixed_divisor = 0;
    if (weft_as_integer(divisor, &fixed_divisor)) {
        total.factors[total.count++] = fixed_divisor > 0 ? ratio / (double)fixed_divisor : 0;
        total.peak = total.integers * total.factors[0];
    } else if (most >= (double)WEFT_MAX_ELEMENTS) {
        total.integers = reach * assume_few_terms(self, result, total.peak);
    }
    format in = choose_format(result, &total, self->to.type);
    weft_expr *value = weft_cast(in.type, sum);
    if (self->from.zero_point != 0)
        value = weft_sub(value, weft_mul_int(weft_cast(in.type, terms), self->from.zero_point));
    if (draft_failed(result))
        return NULL;
    value = total.count > 0 ? times_factor(value, total.factors[0], in)
                            : weft_mul(value, varying_factor(result, ratio, divisor, most, in));
    return to_steps(value, in, total.peak, self->to);
}

weft_tensor *weft_quantized_mean(const char *name, weft_quantized input, weft_axis_set axes,
                                 bool keep_axes, weft_quantization to)
{
    draft blank;
    if (!draft_begin(&blank, name, input.tensor) || !expect_rescalable(&blank, input, to) ||
        !resolve_axes(&blank, input.tensor, &axes))
        return NULL;
    rows row = rows_begin(blank, input.tensor, axes, keep_axes);
    int64_t length = 0;
    if (!weft_as_integer(row.length, &length))
        length = WEFT_MAX_ELEMENTS;
    rescaling rescale = {input, to, (double)length, row.length};
    weft_expr *sum =
        rows_reduce(&row, &weft_sum, weft_cast(rescaling_sum_type(&rescale), row.element));
    return draft_finish(&row.result,
                        rescaled_average(&rescale, &row.result, sum, row.length, row.length));
}

static weft_tensor *rescaled_sum(const char *name, int count, const weft_quantized *inputs,
                                 weft_quantization to)
{
    draft result;
    if (!draft_begin(&result, name, inputs[0].tensor))
        return NULL;
    weighted_sum total = {.count = count};
    expr_list shape = {0};
    for (int i = 0; i < count; i++) {
        if (!expect_rescalable(&result, inputs[i], to))
            return NULL;
        broadcast_shapes(&result, &shape, weft_shape(inputs[i].tensor));
        total.factors[i] = inputs[i].scale / to.scale;
        total.integers += reach_of(inputs[i]);
        total.peak += reach_of(inputs[i]) * total.factors[i];
    }
    weft_exprs point = draft_axes(&result, exprs_of(&shape));
    format in = choose_format(&result, &total, to.type);
    weft_expr *sum = NULL;
    for (int i = 0; i < count; i++) {
        weft_expr *element = weft_cast(in.type, broadcast_at(inputs[i].tensor, point));
        weft_expr *term =
            times_factor(plus_integer(element, -inputs[i].zero_point), total.factors[i], in);
        sum = i > 0 ? weft_add(sum, term) : term;
    }
    return draft_finish(&result, to_steps(sum, in, total.peak, to));
}

static weft_expr *unchanged(weft_expr *value)
{
    return value;
}

weft_tensor *weft_requantize(const char *name, weft_quantized input, weft_quantization to)
{
    if (weft_tensor_type(input.tensor) == to.type && input.scale == to.scale &&
        input.zero_point == to.zero_point)
        return weft_map(name, input.tensor, unchanged);
    return rescaled_sum(name, 1, &input, to);
}

weft_tensor *weft_quantized_add(const char *name, weft_quantized left, weft_quantized right,
                                weft_quantization to)
{
    return rescaled_sum(name, 2, (weft_quantized[]){left, right}, to);
}
