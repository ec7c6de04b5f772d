/* The exact activation functions, and the operators that normalise rows. A function of int8 has 256
 * results, which are computed at compile time. One of int16 interpolates in a table. */
#include "ir/ops/exact_arithmetic.h"
#include "ir/ops/rows.h"

#include <math.h>

/* The logistic function, or tanh(x), which is 2 * logistic(2 * x) - 1. */
typedef enum curve {
    LOGISTIC,
    TANH,
} curve;

static bool begin_function(draft *result, const char *name, weft_quantized input, bool takes_int16)
{
    weft_type type = weft_tensor_type(input.tensor);
    if (!draft_begin(result, name, input.tensor) ||
        !expect_quantization(result, (weft_quantization){type, input.scale, input.zero_point}))
        return false;
    if (type != WEFT_I8 && !(takes_int16 && type == WEFT_I16 && input.zero_point == 0))
        weft_fail(result->context, WEFT_UNSUPPORTED, "%s must hold int8%s",
                  tensor_label(input.tensor),
                  takes_int16 ? ", or int16 with the zero point 0" : "");
    return !draft_failed(result);
}

/* Each int8 less the zero point, in the order of a table. */
static weft_expr *every_input(const draft *result, weft_quantized input, weft_expr **axis)
{
    return table_argument(result->context, INT8_MIN - input.zero_point, axis);
}

static weft_tensor *look_up(draft *result, weft_quantized input, weft_tensor *table)
{
    weft_expr *element = weft_at(input.tensor, draft_axes(result, weft_shape(input.tensor)));
    return draft_finish(result,
                        WEFT_AT(table, weft_add_int(weft_cast(WEFT_INDEX, element), -INT8_MIN)));
}

/* The least input that the factor might take past the largest whole number of its integer bits. */
static double input_radius(fixed_factor factor, int integer_bits)
{
    return floor(ldexp((1 << integer_bits) - 1, 31 - integer_bits - (int)factor.shift));
}

static weft_tensor *curve_of_bytes(draft *result, weft_quantized input, curve kind)
{
    const int integer_bits = 4;
    weft_expr *axis = NULL, *steps = every_input(result, input, &axis), *zero = weft_like(steps, 0);
    fixed_factor factor = exact_factor(ldexp(input.scale, 31 - integer_bits));
    weft_expr *radius = weft_like(steps, input_radius(factor, integer_bits));
    factor.shift = factor.shift > 30 ? 30 : factor.shift; /* every input is then past the radius */
    weft_expr *x = times_fixed(steps, factor), *is_negative = weft_less(x, zero);
    weft_expr *power = fixed_exp(weft_neg(weft_abs(x)), integer_bits + (kind == TANH));
    weft_expr *value = kind == TANH ? one_minus_over_one_plus(power) : one_over_one_plus(power);
    weft_expr *mirrored = weft_sub(weft_like(x, kind == TANH ? 0 : INT32_MAX), value);
    value = rounded_shift(weft_select(is_negative, mirrored, value), kind == TANH ? 24 : 23);
    value = weft_select(weft_less(steps, radius), value, weft_like(x, INT16_MAX));
    value = weft_select(weft_greater(steps, weft_neg(radius)), value, weft_like(x, INT16_MIN));
    weft_quantization to = {WEFT_I8, .zero_point = kind == TANH ? 0 : INT8_MIN};
    return look_up(result, input, tabulate(result, axis, stored_steps(value, to)));
}

/* 2^16 * logistic(position / 24) */
static double logistic_sample(double position)
{
    return 65536 / (1 + exp(-position / 24));
}

/* Each entry is raised by half of what interpolation then loses in the middle of its interval. */
static weft_tensor *logistic_table(const draft *result)
{
    int64_t count = UINT8_MAX + 1;
    weft_array *table = weft_array_create(result->context, WEFT_U16, 1, &count);
    for (int i = 0; table && i < count; i++) {
        double here = logistic_sample(i);
        double loss = logistic_sample(i + 0.5) - ((here + logistic_sample(i + 1)) / 2);
        weft_array_set_real(table, i, i == UINT8_MAX ? UINT16_MAX : round(here + (loss / 2)));
    }
    return constant_part(result, "table", table);
}

/* The input in steps of 1 / (3 * 2^12). A scale near the usual power of two counts as that. */
static weft_expr *table_steps(weft_expr *element, double scale, curve kind)
{
    double power = log2(scale), whole = round(power);
    if (fabs(power - whole) < 1e-3 && (whole == -12 || (whole == -11 && kind == TANH)))
        return weft_mul_int(element, whole == -12 ? 3 : 6);
    double multiplier = scale * 4096 * 3;
    int shift = 0;
    for (; multiplier <= INT16_MAX / 2.0 && shift <= 30; shift++)
        multiplier *= 2;
    weft_expr *product = weft_mul(element, weft_like(element, floor(multiplier)));
    return shift > 0 ? shift_and_halve(product, weft_like(product, shift - 1)) : product;
}

static weft_tensor *curve_of_int16(draft *result, weft_quantized input, curve kind)
{
    int fraction_bits = kind == TANH ? 8 : 9;
    weft_expr *element = weft_at(input.tensor, draft_axes(result, weft_shape(input.tensor)));
    weft_expr *x = table_steps(weft_cast(WEFT_I32, element), input.scale, kind);
    weft_expr *size = weft_abs(x), *entry = shifted_right(size, fraction_bits);
    weft_tensor *table = logistic_table(result);
    weft_expr *low = weft_cast(WEFT_I32, entry_at_byte(table, entry));
    weft_expr *high = weft_cast(WEFT_I32, entry_at_byte(table, weft_add_int(entry, 1)));
    weft_expr *share = weft_and(size, weft_like(x, (1 << fraction_bits) - 1));
    weft_expr *value =
        weft_add(shifted_left(low, fraction_bits), weft_mul(share, weft_sub(high, low)));
    value = weft_select(weft_less(entry, weft_like(x, UINT8_MAX)), value,
                        weft_like(x, kind == TANH ? UINT16_MAX << 8 : INT16_MAX << 10));
    /* The distance from one half, in steps of the result, is mirrored for a negative input. */
    int shift = kind == TANH ? 8 : 10;
    value =
        shifted_right(weft_add_int(value, (1 << (shift - 1)) - (1 << (15 + fraction_bits))), shift);
    value = weft_select(weft_less(x, weft_like(x, 0)), weft_neg(value), value);
    return draft_finish(result,
                        weft_cast(WEFT_I16, kind == TANH ? value : weft_add_int(value, 1 << 14)));
}

static weft_tensor *apply_curve(const char *name, weft_quantized input, curve kind)
{
    draft result;
    if (!begin_function(&result, name, input, true))
        return NULL;
    return weft_tensor_type(input.tensor) == WEFT_I8 ? curve_of_bytes(&result, input, kind)
                                                     : curve_of_int16(&result, input, kind);
}

weft_tensor *weft_exact_logistic(const char *name, weft_quantized input)
{
    return apply_curve(name, input, LOGISTIC);
}

weft_tensor *weft_exact_tanh(const char *name, weft_quantized input)
{
    return apply_curve(name, input, TANH);
}

/* The product of a number of 16 bits and the factor's multiplier, both taken as fractions. */
static weft_expr *times_short(weft_expr *value, fixed_factor factor)
{
    return shifted_right(weft_add_int(weft_mul_int(value, short_multiplier(factor)), 1 << 14), 15);
}

static weft_expr *shifted_within_int16(weft_expr *value, int64_t count)
{
    return weft_clamp(shifted_left(value, count > 16 ? 16 : count), weft_like(value, INT16_MIN),
                      weft_like(value, INT16_MAX));
}

/* x * (clamp(x / 3, -1, 1) + 1) / 2, in 16 bits. */
weft_tensor *weft_exact_hard_swish(const char *name, weft_quantized input, weft_quantization to)
{
    draft result;
    if (!begin_function(&result, name, input, false) || !expect_quantization(&result, to))
        return NULL;
    double fine_scale = input.scale / 128;
    fixed_factor outer = exact_factor(fine_scale / to.scale);
    fixed_factor third = exact_factor(fine_scale / (3.0 / 32768));
    if (outer.shift > 0)
        return REFUSE(&result, "the scale of '%s' must be above 1/128 of its input's", name);
    weft_expr *axis = NULL, *x = shifted_left(every_input(&result, input, &axis), 7);
    weft_expr *gate =
        third.shift > 0
            ? shifted_within_int16(times_short(shifted_within_int16(x, third.shift - 1), third), 1)
            : rounded_shift(times_short(x, third), -third.shift);
    gate = shifted_right(weft_add_int(gate, 1 << 15), 1);
    weft_expr *product = weft_div(weft_mul(gate, times_short(x, outer)), weft_like(x, 1 << 15));
    return look_up(&result, input,
                   tabulate(&result, axis, stored_steps(rounded_shift(product, -outer.shift), to)));
}

weft_tensor *weft_exact_reciprocal_root(const char *name, weft_quantized input,
                                        weft_quantization to)
{
    const int fraction_bits = 20;
    draft result;
    if (!begin_function(&result, name, input, false) || !expect_quantization(&result, to))
        return NULL;
    weft_expr *axis = NULL, *x = every_input(&result, input, &axis), *one = weft_like(x, 1);
    weft_expr *shift = NULL, *root = fixed_reciprocal_root(x, &shift);
    root =
        fraction_product(weft_shift_left(one, weft_sub(weft_like(x, fraction_bits), shift)), root);
    double factor = 1 / (sqrt(input.scale) * to.scale);
    weft_expr *value = stored_steps(times_exactly(root, ldexp(factor, -fraction_bits)), to);
    value = weft_select(weft_less(x, one), weft_highest(result.context, to.type), value);
    return look_up(&result, input, tabulate(&result, axis, value));
}

weft_tensor *weft_exact_elu(const char *name, weft_quantized input, weft_quantization to)
{
    draft result;
    if (!begin_function(&result, name, input, false) || !expect_quantization(&result, to))
        return NULL;
    int64_t count = UINT8_MAX + 1;
    weft_array *table = weft_array_create(result.context, to.type, 1, &count);
    for (int i = 0; table && i < count; i++) {
        float x = (float)input.scale * (float)(i + INT8_MIN - input.zero_point);
        float steps = roundf((x < 0 ? expf(x) - 1 : x) * (1 / (float)to.scale));
        weft_array_set_real(table, i, steps + (float)to.zero_point);
    }
    return look_up(&result, input, constant_part(&result, "table", table));
}

/* Softmax. Each row's sum of powers becomes a reciprocal and a shift. */

static weft_expr *distance_from_maximum(weft_tensor *input, weft_tensor *maxima, weft_exprs point)
{
    return weft_sub(weft_cast(WEFT_I32, broadcast_at(maxima, point)),
                    weft_cast(WEFT_I32, weft_at(input, point)));
}

static weft_axis_set last_axis(const weft_tensor *tensor)
{
    return WEFT_AXIS(weft_rank(tensor) - 1);
}

/* The sum of a row's terms, each of at most `bits` bits. It saturates. */
static weft_expr *sum_of_row(const rows *row, weft_expr *term, int bits)
{
    weft_expr *longest = weft_like(row->length, INT32_MAX >> bits);
    if (is_known_as(weft_less_equal(row->length, longest), true))
        return rows_reduce(row, &weft_sum, term);
    weft_expr *sum = rows_reduce(row, &weft_sum, weft_cast(WEFT_I64, term));
    return weft_cast(WEFT_I32, weft_min(sum, weft_like(sum, INT32_MAX)));
}

enum {
    /* The integer bits of a scaled distance from the maximum, and of a sum of powers. */
    DISTANCE_BITS = 5,
    SUM_BITS = 12,
};

/* -distance * scale in Q5. Sets the condition under which that might overflow. */
static weft_expr *scaled_distance(weft_expr *distance, double scale, weft_expr **is_far)
{
    fixed_factor factor = exact_factor(fmin(ldexp(scale, 31 - DISTANCE_BITS), INT32_MAX));
    *is_far = weft_greater(distance, weft_like(distance, input_radius(factor, DISTANCE_BITS)));
    factor.shift = factor.shift > 30 ? 30 : factor.shift; /* the radius is then 0 */
    return times_fixed(weft_neg(distance), factor);
}

/* exp(-distance * scale) in Q0. */
static weft_tensor *tabulate_powers(const draft *result, double scale)
{
    weft_expr *axis = NULL, *distance = table_argument(result->context, 0, &axis), *is_far = NULL;
    weft_expr *power = fixed_exp(scaled_distance(distance, scale, &is_far), DISTANCE_BITS);
    return tabulate(result, axis, weft_select(is_far, weft_like(power, 0), power));
}

static weft_expr *sum_of_powers(const rows *row, weft_tensor *powers, weft_tensor *input,
                                weft_tensor *maxima)
{
    weft_expr *term =
        entry_at_byte(powers, distance_from_maximum(input, maxima, exprs_of(&row->indices)));
    return sum_of_row(row, shift_and_halve(term, weft_like(term, SUM_BITS - 1)), 31 - SUM_BITS);
}

static weft_tensor *softmax_of_bytes(draft *result, weft_quantized input, weft_tensor *maxima,
                                     weft_type type)
{
    int bits = 8 * (int)weft_type_size(type);
    weft_tensor *powers = tabulate_powers(result, input.scale), *divisor[2] = {0};
    rows row = rows_begin(draft_part(result, "sum"), input.tensor, last_axis(input.tensor), true);
    weft_expr *sum = sum_of_powers(&row, powers, input.tensor, maxima);
    weft_expr *headroom = normalize_bits(&sum);
    weft_expr *reciprocal = one_over_one_plus(weft_and(sum, weft_like(sum, INT32_MAX)));
    weft_expr *shift = weft_sub(weft_like(sum, SUM_BITS + 30 - bits), headroom);
    weft_compute_tuple(row.result.name, exprs_of(&row.result.axes),
                       WEFT_EXPRS(reciprocal, weft_min(shift, weft_like(sum, 31))), divisor);
    weft_exprs point = draft_axes(result, weft_shape(input.tensor));
    weft_expr *power = entry_at_byte(powers, distance_from_maximum(input.tensor, maxima, point));
    weft_expr *share = shift_and_halve(fraction_product(power, broadcast_at(divisor[0], point)),
                                       broadcast_at(divisor[1], point));
    weft_quantization to = {type, .zero_point = -(1 << (bits - 1))};
    return draft_finish(result, stored_steps(share, to));
}

enum {
    INTERVALS = 512,
    INTERVAL_BITS = 7,
};

/* Samples of a function to 15 fraction bits, from `first` to `last`. Each is moved by half of the
 * error in the middle of its interval. The arithmetic is in float32. */
static weft_tensor *sample_function(const draft *result, const char *part, float (*function)(float),
                                    float first, float last)
{
    int64_t count = INTERVALS + 1;
    weft_array *table = weft_array_create(result->context, WEFT_I16, 1, &count);
    float unit = 2.0F / UINT16_MAX, step = (last - first) / INTERVALS;
    float gain = 65536 / ((unit * INT16_MAX) - (unit * INT16_MIN));
    for (int i = 0; table && i < INTERVALS; i++) {
        float place = first + ((float)i * step);
        float here = roundf(function(place) * gain);
        float next = function(first + ((float)(i + 1) * step)) * gain;
        float error = roundf((next + here) / 2) - roundf(function(place + (step / 2)) * gain);
        weft_array_set_real(table, i, here - roundf(error / 2));
    }
    if (table)
        weft_array_set_real(table, INTERVALS, roundf(function(last) * gain));
    return constant_part(result, part, table);
}

/* `position` runs from 0 to 65535 over the table, and is clamped to that. */
static weft_expr *interpolate(weft_tensor *table, weft_expr *position)
{
    position = weft_clamp(position, weft_like(position, 0), weft_like(position, UINT16_MAX));
    weft_expr *entry = weft_cast(WEFT_INDEX, shifted_right(position, INTERVAL_BITS));
    weft_expr *low = weft_cast(WEFT_I32, WEFT_AT(table, entry));
    weft_expr *high = weft_cast(WEFT_I32, WEFT_AT(table, weft_add_int(entry, 1)));
    weft_expr *share = weft_and(position, weft_like(position, (1 << INTERVAL_BITS) - 1));
    weft_expr *rise = weft_add_int(weft_mul(weft_sub(high, low), share), 1 << (INTERVAL_BITS - 1));
    return weft_add(low, shifted_right(rise, INTERVAL_BITS));
}

static float reciprocal_of_one_plus(float value)
{
    return 1 / (1 + value);
}

static weft_tensor *powers_of_int16(const draft *result, weft_quantized input, weft_tensor *maxima)
{
    const float reach = 10; /* a larger distance from the maximum counts as this */
    weft_tensor *table = sample_function(result, "exp", expf, reach / UINT16_MAX * -UINT16_MAX, 0);
    draft powers = draft_part(result, "powers");
    weft_exprs point = draft_axes(&powers, weft_shape(input.tensor));
    weft_expr *steps = times_exactly(weft_neg(distance_from_maximum(input.tensor, maxima, point)),
                                     input.scale / ((double)reach / UINT16_MAX));
    return draft_finish(&powers,
                        weft_cast(WEFT_I16, interpolate(table, weft_add_int(steps, UINT16_MAX))));
}

static weft_tensor *softmax_of_int16(draft *result, weft_quantized input, weft_tensor *maxima)
{
    weft_tensor *powers = powers_of_int16(result, input, maxima), *divisor[2] = {0};
    if (!powers)
        return NULL;
    weft_tensor *table = sample_function(result, "reciprocals", reciprocal_of_one_plus, 0,
                                         1.0F / UINT16_MAX * UINT16_MAX);
    rows row = rows_begin(draft_part(result, "sum"), powers, last_axis(powers), true);
    weft_expr *sum = sum_of_row(&row, weft_cast(WEFT_I32, row.element), 15);
    weft_expr *headroom = normalize_bits(&sum);
    weft_expr *past_one =
        shift_and_halve(weft_and(sum, weft_like(sum, INT32_MAX)), weft_like(sum, 14));
    weft_compute_tuple(
        row.result.name, exprs_of(&row.result.axes),
        WEFT_EXPRS(interpolate(table, past_one), weft_sub(weft_like(sum, 30), headroom)), divisor);
    weft_exprs point = draft_axes(result, weft_shape(powers));
    weft_expr *share =
        weft_mul(weft_cast(WEFT_I32, weft_at(powers, point)), broadcast_at(divisor[0], point));
    share = shift_and_halve(share, broadcast_at(divisor[1], point));
    return draft_finish(result, stored_steps(share, (weft_quantization){WEFT_I16, 1, 0}));
}

/* The largest element of each row along the last axis, or NULL after an error. */
static weft_tensor *row_maxima(const draft *result, weft_tensor *input)
{
    int axis = -1;
    if (!resolve_axis(result, input, &axis))
        return NULL;
    rows top = rows_begin(draft_part(result, "max"), input, WEFT_AXIS(axis), true);
    return draft_finish(&top.result, rows_reduce(&top, &weft_maximum, top.element));
}

weft_tensor *weft_exact_softmax(const char *name, weft_quantized input, weft_type type)
{
    draft result;
    if (!begin_function(&result, name, input, true))
        return NULL;
    if (type != WEFT_I16 && type != weft_tensor_type(input.tensor))
        return REFUSE(&result, "the softmax of %s cannot be %s", tensor_label(input.tensor),
                      weft_type_name(type));
    weft_tensor *maxima = row_maxima(&result, input.tensor);
    if (!maxima)
        return NULL;
    return weft_tensor_type(input.tensor) == WEFT_I8
               ? softmax_of_bytes(&result, input, maxima, type)
               : softmax_of_int16(&result, input, maxima);
}

weft_tensor *weft_exact_log_softmax(const char *name, weft_quantized input)
{
    const int fraction_bits = 4;
    draft result;
    weft_tensor *maxima =
        begin_function(&result, name, input, false) ? row_maxima(&result, input.tensor) : NULL;
    if (!maxima)
        return NULL;
    rows row = rows_begin(draft_part(&result, "sum"), input.tensor, last_axis(input.tensor), true);
    weft_expr *sum =
        sum_of_powers(&row, tabulate_powers(&result, input.scale), input.tensor, maxima);
    weft_tensor *logarithms = draft_finish(&row.result, fixed_log(sum, SUM_BITS));
    weft_exprs point = draft_axes(&result, weft_shape(input.tensor));
    weft_expr *is_far = NULL;
    weft_expr *x =
        scaled_distance(distance_from_maximum(input.tensor, maxima, point), input.scale, &is_far);
    /* From -16 down, every result saturates. */
    weft_expr *least = weft_like(x, INT32_MIN / 2.0);
    x = weft_sub(weft_select(is_far, least, weft_max(x, least)), broadcast_at(logarithms, point));
    x = rounded_shift(x, 31 - DISTANCE_BITS - fraction_bits);
    return draft_finish(&result,
                        stored_steps(x, (weft_quantization){WEFT_I8, .zero_point = INT8_MAX}));
}

weft_tensor *weft_exact_l2_normalize(const char *name, weft_quantized input)
{
    const int fraction_bits = 7;
    draft result;
    int axis = -1;
    if (!begin_function(&result, name, input, false) || !resolve_axis(&result, input.tensor, &axis))
        return NULL;
    rows row = rows_begin(draft_part(&result, "norm"), input.tensor, WEFT_AXIS(axis), true);
    weft_expr *term = centred_integer(input, row.element), *shift = NULL;
    weft_expr *root = fixed_reciprocal_root(sum_of_row(&row, weft_mul(term, term), 16), &shift);
    weft_tensor *factor[2] = {0};
    weft_compute_tuple(row.result.name, exprs_of(&row.result.axes),
                       WEFT_EXPRS(root, weft_add_int(shift, -fraction_bits)), factor);
    weft_exprs point = draft_axes(&result, weft_shape(input.tensor));
    weft_expr *right = broadcast_at(factor[1], point), *zero = weft_like(right, 0);
    weft_expr *steps = times_varying(centred_integer(input, weft_at(input.tensor, point)),
                                     broadcast_at(factor[0], point),
                                     weft_max(weft_neg(right), zero), weft_max(right, zero));
    return draft_finish(&result,
                        stored_steps(steps, (weft_quantization){WEFT_I8, .zero_point = 0}));
}
