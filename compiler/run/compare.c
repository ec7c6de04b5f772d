/* Compares an array with the one that was expected, and describes the worst element. */
#include "ir/support/context.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <weft/golden.h>

typedef struct tolerance {
    double relative;
    double absolute;
    double scale; /* a smaller element is allowed as much as one of this size */
} tolerance;

/* The tuner compares millions of these for each candidate, so the usual type takes a short cut. */
static double real_at(const weft_array *array, int64_t position)
{
    return weft_array_type(array) == WEFT_F32 ? ((const float *)weft_array_data(array))[position]
                                              : weft_array_get_real(array, position);
}

/* The scale of an array of floats: the least power of two that is above a quarter of its finite
 * elements other than 0. A maximum or a mean would let a few huge elements, such as a mask's,
 * excuse any error in the rest. */
static double scale_of(const weft_array *array)
{
    enum {
        LEAST_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG
    };
    int64_t counts[DBL_MAX_EXP - LEAST_EXPONENT + 1] = {0}, total = 0;
    for (int64_t i = 0; i < weft_array_count(array); i++) {
        double value = real_at(array, i);
        if (value != 0 && isfinite(value)) {
            counts[ilogb(value) - LEAST_EXPONENT]++;
            total++;
        }
    }
    int exponent = LEAST_EXPONENT;
    for (int64_t below = 0; 4 * below < total; exponent++)
        below += counts[exponent - LEAST_EXPONENT];
    return fmin(ldexp(1, exponent), DBL_MAX);
}

static tolerance tolerance_for(const weft_array *expected, double relative, double absolute)
{
    weft_type type = weft_array_type(expected);
    tolerance usual = {0};
    if (type == WEFT_F16)
        usual = (tolerance){4e-3, 1e-3, 0};
    else if (type == WEFT_F32)
        usual = (tolerance){1e-3, 1e-5, 0};
    else if (type == WEFT_F64)
        usual = (tolerance){1e-9, 1e-12, 0};
    tolerance limit = {relative >= 0 && weft_type_is_float(type) ? relative : usual.relative,
                       absolute >= 0 && type != WEFT_BOOL ? absolute : usual.absolute, 0};
    /* An element near 0 is a sum of terms that are not, and it carries their rounding errors. */
    if (absolute < 0 && weft_type_is_float(type))
        limit.scale = scale_of(expected);
    return limit;
}

/* Integers are subtracted before they become reals, which cannot tell large neighbours apart. */
static double distance(const weft_array *actual, const weft_array *expected, int64_t position)
{
    weft_type type = weft_array_type(actual);
    if (weft_type_is_float(type)) {
        double left = real_at(actual, position);
        double right = real_at(expected, position);
        if (left == right || (isnan(left) && isnan(right)))
            return 0;
        return isfinite(left) && isfinite(right) ? fabs(left - right) : INFINITY;
    }
    uint64_t bias = type == WEFT_U64 ? 0 : (uint64_t)1 << 63;
    uint64_t left = (uint64_t)weft_array_get_integer(actual, position) ^ bias;
    uint64_t right = (uint64_t)weft_array_get_integer(expected, position) ^ bias;
    return (double)(left > right ? left - right : right - left);
}

static double allowance(const weft_array *expected, int64_t position, tolerance limit)
{
    double value = real_at(expected, position);
    return limit.absolute + (isfinite(value) ? limit.relative * fmax(fabs(value), limit.scale) : 0);
}

static const char *element_text(weft_context *context, const weft_array *array, int64_t position)
{
    weft_type type = weft_array_type(array);
    if (weft_type_is_float(type))
        return weft_format(context, "%.*g", type == WEFT_F64 ? 17 : 9, real_at(array, position));
    int64_t value = weft_array_get_integer(array, position);
    return type == WEFT_U64 ? weft_format(context, "%" PRIu64, (uint64_t)value)
                            : weft_format(context, "%" PRId64, value);
}

static const char *index_text(weft_context *context, const weft_array *array, int64_t position)
{
    const char *text = "";
    for (int axis = weft_array_rank(array) - 1; axis >= 0; axis--) {
        int64_t extent = weft_array_shape(array)[axis];
        text = weft_format(context, "%s%" PRId64 "%s", axis ? "," : "", position % extent, text);
        position /= extent;
    }
    return text;
}

static weft_status compare_elements(weft_context *context, const weft_array *actual,
                                    const weft_array *expected, tolerance limit)
{
    int64_t count = weft_array_count(actual);
    int64_t wrong = 0;
    int64_t worst = 0;
    double worst_excess = 0;
    for (int64_t i = 0; i < count; i++) {
        double excess = distance(actual, expected, i) - allowance(expected, i, limit);
        wrong += excess > 0;
        if (excess > worst_excess) {
            worst = i;
            worst_excess = excess;
        }
    }
    if (wrong == 0)
        return WEFT_OK;
    return weft_fail(context, WEFT_BAD_DATA,
                     "%" PRId64 " of %" PRId64 " elements differ; the worst, at [%s], is %s, "
                     "expected %s (off by %.3g, tolerance %.3g)",
                     wrong, count, index_text(context, actual, worst),
                     element_text(context, actual, worst), element_text(context, expected, worst),
                     distance(actual, expected, worst), allowance(expected, worst, limit));
}

weft_status weft_compare_arrays(weft_context *context, const weft_array *actual,
                                const weft_array *expected, double relative, double absolute)
{
    if (!actual || !expected || !isfinite(relative) || !isfinite(absolute) ||
        context_failed(context))
        return weft_fail(context, WEFT_BAD_ARGUMENT,
                         "a comparison needs two arrays and finite tolerances");
    const char *actual_form = weft_array_describe(context, actual);
    const char *expected_form = weft_array_describe(context, expected);
    if (strcmp(actual_form, expected_form) != 0)
        return weft_fail(context, WEFT_BAD_DATA, "it is %s, expected %s", actual_form,
                         expected_form);
    size_t bytes = weft_array_bytes(actual);
    if (!bytes || memcmp(weft_array_data(actual), weft_array_data(expected), bytes) == 0)
        return WEFT_OK;
    return compare_elements(context, actual, expected, tolerance_for(expected, relative, absolute));
}
