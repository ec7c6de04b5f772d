/* The filters that interpolate. */
#include "ir/ops/filter.h"

int filter_radius(filter self)
{
    return self.is_cubic ? 2 : 1;
}

weft_expr *filter_weight(filter self, weft_expr *distance)
{
    weft_expr *size = weft_abs(distance), *one = weft_like(distance, 1);
    weft_expr *to_one = weft_sub(one, size);
    if (!self.is_cubic)
        return weft_relu(to_one);
    /* In factors, so that the weights at whole distances are exactly 1 and 0. */
    weft_expr *bend = weft_sub(one, weft_mul(size, weft_like(size, self.slope + 2)));
    weft_expr *near = weft_mul(to_one, weft_add(one, weft_mul(size, bend)));
    weft_expr *to_two = weft_relu(weft_add(to_one, one));
    weft_expr *far =
        weft_mul(weft_mul(to_one, weft_like(size, -self.slope)), weft_mul(to_two, to_two));
    return weft_select(weft_less(size, one), near, far);
}

weft_type interpolation_type(weft_type type)
{
    return type == WEFT_F32 || weft_type_size(type) <= 2 ? WEFT_F32 : WEFT_F64;
}

weft_expr *from_interpolated(weft_type type, weft_expr *value)
{
    return weft_cast(type, weft_type_is_integer(type) ? weft_round(value) : value);
}
