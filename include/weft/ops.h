/* Stock reducers and operators. They are written with the rest of this interface alone, so your own
 * can do all that these do. */
#ifndef WEFT_OPS_H
#define WEFT_OPS_H

#include <weft/tensor.h>

/* Reducers, for weft_reduce and weft_scan. */

/* These two keep the state of float16 elements in float32. */
WEFT_API const weft_reducer weft_sum;
WEFT_API const weft_reducer weft_product;
/* NaN wins. On bool these are "any" and "all". */
WEFT_API const weft_reducer weft_maximum;
WEFT_API const weft_reducer weft_minimum;
/* Element and state are (value, position), where the position is a signed integer. NaN wins, and a
 * tie goes to the first position, or with _last to the last. */
WEFT_API const weft_reducer weft_argmax;
WEFT_API const weft_reducer weft_argmax_last;
WEFT_API const weft_reducer weft_argmin;
WEFT_API const weft_reducer weft_argmin_last;
/* From floats, in one pass: (mean, sum of squared deviations, count), in float32 at least. */
WEFT_API const weft_reducer weft_welford;
/* From floats, in one pass: (maximum, sum of exp(element - maximum)), in float32 at least. */
WEFT_API const weft_reducer weft_online_exp_sum;

#endif
