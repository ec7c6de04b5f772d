/* The element types, and conversions of single numbers. */
#include "ir/support/number.h"

#include <math.h>

static const struct type_facts {
    const char *name;
    int bits;
    bool is_float;
    bool is_signed;
} type_facts[] = {
    [WEFT_BOOL] = {"bool", 1, false, false},   [WEFT_I8] = {"int8", 8, false, true},
    [WEFT_I16] = {"int16", 16, false, true},   [WEFT_I32] = {"int32", 32, false, true},
    [WEFT_I64] = {"int64", 64, false, true},   [WEFT_U8] = {"uint8", 8, false, false},
    [WEFT_U16] = {"uint16", 16, false, false}, [WEFT_U32] = {"uint32", 32, false, false},
    [WEFT_U64] = {"uint64", 64, false, false}, [WEFT_F16] = {"float16", 16, true, true},
    [WEFT_F32] = {"float32", 32, true, true},  [WEFT_F64] = {"float64", 64, true, true},
    [WEFT_INDEX] = {"index", 64, false, true},
};

bool type_is_valid(weft_type type)
{
    return (unsigned)type <= WEFT_INDEX;
}

int type_bits(weft_type type)
{
    return type_is_valid(type) ? type_facts[type].bits : 0;
}

const char *weft_type_name(weft_type type)
{
    return type_is_valid(type) ? type_facts[type].name : "unknown";
}

size_t weft_type_size(weft_type type)
{
    return (size_t)(type_bits(type) + 7) / 8;
}

bool weft_type_is_float(weft_type type)
{
    return type_is_valid(type) && type_facts[type].is_float;
}

bool weft_type_is_integer(weft_type type)
{
    return type_is_valid(type) && type != WEFT_BOOL && !type_facts[type].is_float;
}

bool weft_type_is_signed(weft_type type)
{
    return type_is_valid(type) && type_facts[type].is_signed;
}

int64_t integer_highest(weft_type type)
{
    return (int64_t)(UINT64_MAX >> (64 - type_bits(type) + weft_type_is_signed(type)));
}

int64_t integer_lowest(weft_type type)
{
    return weft_type_is_signed(type) ? -integer_highest(type) - 1 : 0;
}

int64_t wrap_integer(weft_type type, int64_t value)
{
    if (type == WEFT_BOOL)
        return value != 0;
    if (type == WEFT_INDEX) {
        if (value < -WEFT_MAX_ELEMENTS)
            return -WEFT_MAX_ELEMENTS;
        return value > WEFT_MAX_ELEMENTS ? WEFT_MAX_ELEMENTS : value;
    }
    int spare = 64 - type_bits(type);
    uint64_t top = (uint64_t)value << spare;
    return weft_type_is_signed(type) ? (int64_t)top >> spare : (int64_t)(top >> spare);
}

int64_t saturate_real(weft_type type, double value)
{
    if (type == WEFT_BOOL)
        return value != 0;
    if (isnan(value))
        return 0;
    int64_t result;
    if (value <= (double)integer_lowest(type))
        result = integer_lowest(type);
    else if (value >= ldexp(1, type_bits(type) - weft_type_is_signed(type)))
        result = integer_highest(type);
    else
        result = type == WEFT_U64 ? (int64_t)(uint64_t)value : (int64_t)value;
    return wrap_integer(type, result);
}

double round_real(weft_type type, double value)
{
    if (type == WEFT_F16)
        return half_to_real(real_to_half(value));
    return type == WEFT_F32 ? (float)value : value;
}

double half_to_real(uint16_t bits)
{
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double magnitude;
    if (exponent == 31)
        magnitude = fraction ? NAN : INFINITY;
    else
        magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

uint16_t real_to_half(double value)
{
    unsigned sign = signbit(value) ? 0x8000 : 0;
    double magnitude = fabs(value);
    if (isnan(value))
        return (uint16_t)(sign | 0x7e00);
    if (magnitude >= 65520)
        return (uint16_t)(sign | 0x7c00);
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    /* The leading bit, and any carry from rounding, add themselves to the exponent. */
    unsigned units = (unsigned)nearbyint(ldexp(magnitude, 10 - exponent));
    return (uint16_t)(sign | (((unsigned)(exponent + 14) << 10) + units));
}
