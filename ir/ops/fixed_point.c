/* Quantised operators in integers alone.
 *
 * A real factor f becomes the integer round(f * 2^shift), and the product is shifted back with
 * rounding. The type is the narrowest in which that cannot overflow and is accurate enough, since
 * a narrower type puts more lanes in a vector. */
#include "ir/ops/fixed_point.h"
#include "ir/ops/operation.h"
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

double reach_of(weft_quantized input)
{
    weft_type type = weft_tensor_type(input.tensor);
    double zero = (double)input.zero_point;
    return fmax(zero - lowest_of(type), highest_of(type) - zero);
}

bool expect_quantization(const draft *result, weft_quantization given)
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
    return !draft_failed(result);
}

bool expect_rescalable(const draft *result, weft_quantized from, weft_quantization to)
{
    if (!expect_tensor(result, from.tensor))
        return false;
    weft_type type = weft_tensor_type(from.tensor);
    expect_quantization(result, (weft_quantization){type, from.scale, from.zero_point});
    return expect_quantization(result, to);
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

/* Its shift is negative if no type will do. */
static format narrowest_format(const weighted_sum *sum, weft_type to)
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
    return (format){WEFT_I64, -1, false};
}

static format choose_format(const draft *result, const weighted_sum *sum, weft_type to)
{
    format found = narrowest_format(sum, to);
    if (found.shift >= 0)
        return found;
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
    return WEFT_AT(constant_part(result, "factors", factors), divisor);
}

/* For sums whose length is a run-time size: the longest that int64 rescales well enough. The error
 * grows as integers * (peak + 1), and under a fixed factor the peak itself grows with the length.
 */
static double assume_few_terms(const rescaling *self, draft *result, const weighted_sum *total)
{
    double room = ldexp(WORST_ERROR, 60);
    double integers = total->count > 0 ? fmin(room / 2, sqrt(room / 2 / total->factors[0]))
                                       : room / (total->peak + 1);
    double most = floor(fmin(integers / reach_of(self->from), ldexp(1, 42)));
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
    if (weft_as_integer(divisor, &fixed_divisor))
        total.factors[total.count++] = fixed_divisor > 0 ? ratio / (double)fixed_divisor : 0;
    if (most >= (double)WEFT_MAX_ELEMENTS)
        total.integers = reach * assume_few_terms(self, result, &total);
    if (total.count > 0)
        total.peak = total.integers * total.factors[0];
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

bool can_rescale_average(weft_quantized from, double terms, int64_t divisor, weft_quantization to)
{
    double gain = divisor > 0 ? fmax(terms / (double)divisor, 1) : 1;
    weighted_sum total = {.integers = reach_of(from) * terms,
                          .peak = reach_of(from) * gain * from.scale / to.scale};
    return from.tensor && narrowest_format(&total, to.type).shift >= 0;
}

double fixed_length(const weft_tensor *tensor, weft_axis_set axes)
{
    double length = 1;
    for (int axis = 0; axis < weft_rank(tensor); axis++) {
        int64_t extent = 0;
        if (axes & WEFT_AXIS(axis) && weft_as_integer(weft_dim(tensor, axis), &extent))
            length *= (double)extent;
    }
    return length;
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
    weft_expr *mean = rescaled_average(&rescale, &row.result, sum, row.length, row.length);
    return describe_as(draft_finish(&row.result, mean),
                       &(operation){OPERATION_MEAN, input, to, .reduced = axes});
}

static weighted_sum weigh_inputs(int count, const weft_quantized *inputs, weft_quantization to)
{
    weighted_sum total = {.count = count};
    for (int i = 0; i < count; i++) {
        total.factors[i] = inputs[i].scale / to.scale;
        total.integers += reach_of(inputs[i]);
        total.peak += reach_of(inputs[i]) * total.factors[i];
    }
    return total;
}

bool can_rescale_sum(int count, const weft_quantized *inputs, weft_quantization to)
{
    weighted_sum total = weigh_inputs(count, inputs, to);
    return inputs[0].tensor && inputs[count - 1].tensor &&
           narrowest_format(&total, to.type).shift >= 0;
}

static weft_tensor *rescaled_sum(const char *name, int count, const weft_quantized *inputs,
                                 weft_quantization to)
{
    draft result;
    if (!draft_begin(&result, name, inputs[0].tensor))
        return NULL;
    expr_list shape = {0};
    for (int i = 0; i < count; i++) {
        if (!expect_rescalable(&result, inputs[i], to))
            return NULL;
        broadcast_shapes(&result, &shape, weft_shape(inputs[i].tensor));
    }
    weighted_sum total = weigh_inputs(count, inputs, to);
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

weft_tensor *weft_requantize(const char *name, weft_quantized input, weft_quantization to)
{
    if (weft_tensor_type(input.tensor) == to.type && input.scale == to.scale &&
        input.zero_point == to.zero_point)
        return plain_copy(name, input.tensor);
    return rescaled_sum(name, 1, &input, to);
}

weft_tensor *weft_quantized_add(const char *name, weft_quantized left, weft_quantized right,
                                weft_quantization to)
{
    return rescaled_sum(name, 2, (weft_quantized[]){left, right}, to);
}

weft_expr *centred_integer(weft_quantized input, weft_expr *element)
{
    if (input.zero_point == 0)
        return weft_cast(WEFT_I32, element);
    bool is_byte = bits_of(weft_tensor_type(input.tensor)) == 8;
    weft_expr *wide = weft_cast(is_byte ? WEFT_I16 : WEFT_I32, element);
    return weft_cast(WEFT_I32, weft_add_int(wide, -input.zero_point));
}

static weft_expr *channel_multiplier(const draft *result, const channel_factors *given, int shift,
                                     weft_expr *channel)
{
    if (given->count == 1)
        return weft_integer(result->context, WEFT_I32, llround(ldexp(given->factors[0], shift)));
    weft_array *multipliers = weft_array_create(result->context, WEFT_I32, 1, &given->count);
    for (int64_t i = 0; multipliers && i < given->count; i++)
        weft_array_set_integer(multipliers, i, llround(ldexp(given->factors[i], shift)));
    return WEFT_AT(constant_part(result, "multipliers", multipliers), channel);
}

static double largest_factor(const channel_factors *given)
{
    double largest = ldexp(1, -31);
    for (int64_t i = 0; i < given->count; i++)
        largest = fmax(largest, given->factors[i]);
    return largest;
}

/* The most fraction bits with which the factor fits an int32. Negative if it never does. */
static int shift_for(double factor)
{
    return factor < 0.999 * INT32_MAX ? (int)floor(log2(0.999 * INT32_MAX / factor)) : -1;
}

bool can_rescale_by_channel(const channel_factors *given)
{
    int shift = shift_for(largest_factor(given));
    return shift >= 0 && given->largest_sum <= INT32_MAX &&
           ldexp(given->largest_sum / 2, -shift) <= WORST_ERROR;
}

/* The channels share one shift, which the largest factor decides. Where that is past 32 bits, only
 * the high half of each product is needed, and 32-bit cores have an instruction for it. */
weft_expr *rescaled_by_channel(const draft *result, const channel_factors *given, weft_expr *sum,
                               weft_expr *channel, weft_quantization to)
{
    double largest = largest_factor(given);
    int shift = shift_for(largest);
    if (!can_rescale_by_channel(given)) {
        weft_fail(result->context, WEFT_UNSUPPORTED,
                  "the scales of '%s' are too far apart, or its sums too long, for 32-bit integers",
                  result->name);
        return NULL;
    }
    weft_expr *multiplier = channel_multiplier(result, given, shift, channel);
    weft_expr *product = weft_mul(weft_cast(WEFT_I64, sum), weft_cast(WEFT_I64, multiplier));
    double peak = given->largest_sum * largest;
    if (shift <= 32)
        return to_steps(product, (format){WEFT_I64, shift, true}, peak, to);
    weft_expr *high = weft_cast(WEFT_I32, weft_shift_right(product, weft_like(product, 32)));
    return to_steps(high, (format){WEFT_I32, shift - 32, false}, peak, to);
}

static bool holds_bytes(weft_quantized input)
{
    return input.tensor && bits_of(weft_tensor_type(input.tensor)) == 8;
}

static bool expect_bytes(const draft *result, weft_quantized input, weft_quantization to)
{
    if (expect_rescalable(result, input, to) && !holds_bytes(input))
        weft_fail(result->context, WEFT_UNSUPPORTED, "%s must hold integers of 8 bits",
                  tensor_label(input.tensor));
    return !draft_failed(result);
}

bool can_rescale_product(weft_quantized left, weft_quantized right, weft_quantization to)
{
    double factor = left.scale * right.scale / to.scale;
    return holds_bytes(left) && holds_bytes(right) &&
           can_rescale_by_channel(&(channel_factors){1, &factor, reach_of(left) * reach_of(right)});
}

weft_tensor *weft_quantized_mul(const char *name, weft_quantized left, weft_quantized right,
                                weft_quantization to)
{
    draft result;
    if (!draft_begin(&result, name, left.tensor) || !expect_bytes(&result, left, to) ||
        !expect_bytes(&result, right, to))
        return NULL;
    expr_list shape = copy_exprs(weft_shape(left.tensor));
    broadcast_shapes(&result, &shape, weft_shape(right.tensor));
    weft_exprs point = draft_axes(&result, exprs_of(&shape));
    weft_expr *product = weft_mul(centred_integer(left, broadcast_at(left.tensor, point)),
                                  centred_integer(right, broadcast_at(right.tensor, point)));
    double factor = left.scale * right.scale / to.scale;
    channel_factors factors = {1, &factor, reach_of(left) * reach_of(right)};
    return draft_finish(&result, rescaled_by_channel(&result, &factors, product, NULL, to));
}

/* exp(-distance * scale) has this many fraction bits, for each distance from a row's maximum. */
static const int POWER_BITS = 30;

static weft_tensor *tabulate_powers(const draft *result, double scale)
{
    int64_t length = UINT8_MAX + 1;
    weft_array *powers = weft_array_create(result->context, WEFT_I32, 1, &length);
    for (int64_t i = 0; powers && i < length; i++)
        weft_array_set_integer(powers, i, llround(ldexp(exp((double)-i * scale), POWER_BITS)));
    return constant_part(result, "powers", powers);
}

static weft_expr *power_at(weft_tensor *powers, weft_tensor *input, weft_tensor *maxima,
                           weft_exprs point)
{
    weft_expr *distance = weft_sub(weft_cast(WEFT_I32, broadcast_at(maxima, point)),
                                   weft_cast(WEFT_I32, weft_at(input, point)));
    weft_expr *entry = weft_cast(WEFT_INDEX, weft_cast(WEFT_U8, distance));
    return weft_cast(WEFT_I64, WEFT_AT(powers, entry));
}

static double longest_softmax(weft_quantization to)
{
    return floor(fmin(ldexp(WORST_ERROR, POWER_BITS) * to.scale, INT32_MAX));
}

bool can_rescale_softmax(weft_quantized input, weft_axis_set axes, weft_quantization to)
{
    return holds_bytes(input) && fmax(fixed_length(input.tensor, axes), 1) <= longest_softmax(to);
}

weft_tensor *weft_quantized_softmax(const char *name, weft_quantized input, weft_axis_set axes,
                                    weft_quantization to)
{
    draft result;
    if (!draft_begin(&result, name, input.tensor) || !expect_bytes(&result, input, to) ||
        !resolve_axes(&result, input.tensor, &axes))
        return NULL;
    double peak = 1 / to.scale;
    double longest = longest_softmax(to);
    rows row = rows_begin(draft_part(&result, "sum"), input.tensor, axes, true);
    weft_expr *is_short = weft_less_equal(row.length, weft_like(row.length, longest));
    const char *message = weft_format(
        result.context, "at this scale, a quantised softmax takes at most %.0f elements", longest);
    if (longest < 1 || is_known_as(is_short, false)) {
        weft_fail(result.context, WEFT_UNSUPPORTED, "%s", message);
        return NULL;
    }
    draft_assume(&row.result, is_short, message);
    weft_tensor *powers = tabulate_powers(&result, input.scale);
    rows top = rows_begin(draft_part(&result, "max"), input.tensor, axes, true);
    weft_tensor *maxima = draft_finish(&top.result, rows_reduce(&top, &weft_maximum, top.element));
    weft_expr *sum = rows_reduce(&row, &weft_sum,
                                 power_at(powers, input.tensor, maxima, exprs_of(&row.indices)));
    format in = {WEFT_I64, 61 - (int)ceil(log2(fmax(peak, 1))), false};
    weft_tensor *factors =
        draft_finish(&row.result, weft_div(weft_like(sum, round(ldexp(peak, in.shift))), sum));
    weft_exprs point = draft_axes(&result, weft_shape(input.tensor));
    weft_expr *share =
        weft_mul(power_at(powers, input.tensor, maxima, point), broadcast_at(factors, point));
    return draft_finish(&result, to_steps(share, in, peak + 1, to));
}
