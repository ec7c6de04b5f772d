/* What the operators that interpolate share: the weight of a tap, and the types to compute in. */
#ifndef WEFT_IR_OPS_FILTER_H
#define WEFT_IR_OPS_FILTER_H

#include "ir/ops/draft.h"

typedef struct filter {
    bool is_cubic; /* Keys's; otherwise a triangle */
    double slope;  /* of the cubic, at a distance of 1 */
} filter;

/* The distance from which the weights are zero. */
int filter_radius(filter self);
weft_expr *filter_weight(filter self, weft_expr *distance);

/* A float that is wide enough to interpolate elements of `type` in. */
weft_type interpolation_type(weft_type type);
/* An interpolated value as `type` again. Integers are rounded to the nearest. */
weft_expr *from_interpolated(weft_type type, weft_expr *value);

#endif
