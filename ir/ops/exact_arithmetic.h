/* The fixed-point arithmetic that weft/exact.h describes, as expressions of int32. A number with k
 * integer bits is called Qk, so Q0 has 31 fraction bits and runs from -1 up to 1. */
#ifndef WEFT_IR_OPS_EXACT_ARITHMETIC_H
#define WEFT_IR_OPS_EXACT_ARITHMETIC_H

#include "ir/ops/fixed_point.h"

#include <weft/exact.h>

/* A factor as multiplier * 2^(shift - 31). */
typedef struct fixed_factor {
    int64_t multiplier;
    int64_t shift;
} fixed_factor;

/* The multiplier has 31 significant bits. */
fixed_factor fix_factor(double factor);
/* The same, but zero where the shift would be below -31. */
fixed_factor exact_factor(double factor);
/* factor / count, as an exact mean has it. */
fixed_factor exact_mean_factor(double factor, int64_t count);
/* The multiplier, rounded to 15 bits. */
int64_t short_multiplier(fixed_factor factor);

weft_expr *shifted_left(weft_expr *value, int64_t count);
weft_expr *shifted_right(weft_expr *value, int64_t count);
/* value / 2^count, with ties away from zero. */
weft_expr *rounded_shift(weft_expr *value, int64_t count);
/* value / 2^(count + 1), with ties up. It cannot overflow, as adding a half first could. */
weft_expr *shift_and_halve(weft_expr *value, weft_expr *count);
/* left * right / 2^31, with ties up. */
weft_expr *fraction_product(weft_expr *left, weft_expr *right);
/* An error if the factor is too large. */
weft_expr *times_fixed(weft_expr *value, fixed_factor factor);
weft_expr *times_exactly(weft_expr *value, double factor);
/* The same for a factor that varies, given its multiplier and how far it shifts each way. */
weft_expr *times_varying(weft_expr *value, weft_expr *multiplier, weft_expr *left,
                         weft_expr *right);
/* Adds the zero point, and saturates. */
weft_expr *stored_steps(weft_expr *steps, weft_quantization to);
/* Shifts a positive value left until its top bit is set, and gives how far. */
weft_expr *normalize_bits(weft_expr **value);

/* A layer's sum, of int32 or int64, as its result. */
weft_expr *exactly_by_channel(const draft *result, const channel_factors *given, weft_expr *sum,
                              weft_expr *channel, weft_quantization to);

/* exp(value) in Q0, for a value of at most zero with at most five integer bits. */
weft_expr *fixed_exp(weft_expr *value, int integer_bits);
/* log(value) in Q5, for a value of at least one. */
weft_expr *fixed_log(weft_expr *value, int integer_bits);
/* 1 / (1 + value) and (1 - value) / (1 + value), for a value from 0 to 1. All are in Q0. */
weft_expr *one_over_one_plus(weft_expr *value);
weft_expr *one_minus_over_one_plus(weft_expr *value);
/* 1 / sqrt(value) for an integer, where 0 counts as 1, as the result / 2^(31 + *shift). */
weft_expr *fixed_reciprocal_root(weft_expr *value, weft_expr **shift);

/* The int32 that counts the entries of a table of 256, from `first`. Sets the table's axis. */
weft_expr *table_argument(weft_context *context, int64_t first, weft_expr **axis);
/* The constant "<name>.table", which holds `value` at each point of `axis`. */
weft_tensor *tabulate(const draft *result, weft_expr *axis, weft_expr *value);
/* The entry at the low byte of `position`. */
weft_expr *entry_at_byte(weft_tensor *table, weft_expr *position);

#endif
