/* What each element type can hold, and conversions of single numbers into it. */
#ifndef WEFT_IR_SUPPORT_NUMBER_H
#define WEFT_IR_SUPPORT_NUMBER_H

#include <weft/context.h>

bool type_is_valid(weft_type type);
/* 1 for bool. */
int type_bits(weft_type type);

/* An integer of any type is held in an int64_t: extended by its sign or by zeros, and for uint64
 * as its bits. */
int64_t integer_lowest(weft_type type);
int64_t integer_highest(weft_type type);
/* The conversions of weft_cast. The first two give an integer, index or bool type. */
int64_t wrap_integer(weft_type type, int64_t value);
int64_t saturate_real(weft_type type, double value);
double round_real(weft_type type, double value);

double half_to_real(uint16_t bits);
uint16_t real_to_half(double value);

#endif
