/* TFLite's operators that resample an image. */
#include "compiler/tflite/operators.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* The longest side of a resized image, since its positions are listed. */
    LONGEST_RESIZED = 1 << 16,
};

/* The new height and width, or NULL after an error. */
static const int64_t *resized_sides(const call *self)
{
    integer_list sides = constant_integers(self, 1, 2);
    if (!expect_axes(self, 0, 4))
        return NULL;
    for (int i = 0; i < 2; i++)
        if (sides.items[i] < 1 || sides.items[i] > LONGEST_RESIZED)
            return UNSUPPORTED(self, "a new side is %" PRId64 ", but must be from 1 to %d",
                               sides.items[i], LONGEST_RESIZED);
    return sides.items;
}

/* The kernel finds each position in float32, whose rounding sometimes picks another element than
 * the true fraction would. weft_gather turns the list back into arithmetic where it can. */
static weft_tensor *nearest_positions(const call *self, int64_t from, int64_t to)
{
    bool aligns = flag_attribute(self, "align_corners", false);
    int64_t corner = aligns && to > 1;
    float scale = (float)(from - corner) / (float)(to - corner);
    float offset = flag_attribute(self, "half_pixel", false) ? 0.5F : 0;
    weft_array *positions = weft_array_create(self->context, WEFT_I32, 1, &to);
    for (int64_t i = 0; positions && i < to; i++) {
        float position = ((float)i + offset) * scale;
        position = aligns ? roundf(position) : floorf(position);
        weft_array_set_real(positions, i, fmin(position, (double)from - 1));
    }
    return constant_part(&(draft){.context = self->context, .name = self->name}, "positions",
                         positions);
}

static weft_tensor *convert_resize_nearest(call *self)
{
    const int64_t *sides = resized_sides(self);
    weft_tensor *result = sides ? self->inputs[0] : NULL;
    for (int axis = 1; result && axis <= 2; axis++)
        result =
            weft_gather(axis == 1 ? part_name(self, "rows") : self->name, result,
                        nearest_positions(self, extent_of(result, axis), sides[axis - 1]), axis);
    return result;
}

static weft_tensor *convert_resize_bilinear(call *self)
{
    const int64_t *sides = resized_sides(self);
    if (!sides)
        return NULL;
    weft_resize_grid grid = WEFT_GRID_ASYMMETRIC;
    if (flag_attribute(self, "half_pixel", false))
        grid = WEFT_GRID_HALF_PIXEL;
    if (flag_attribute(self, "align_corners", false))
        grid = WEFT_GRID_ALIGN_CORNERS;
    weft_tensor *input = self->inputs[0];
    if (weft_type_is_integer(input->type))
        return weft_exact_resize_bilinear(self->name, input, sides[0], sides[1], grid);
    weft_exprs shape = WEFT_EXPRS(weft_dim(input, 0), weft_index(self->context, sides[0]),
                                  weft_index(self->context, sides[1]), weft_dim(input, 3));
    return weft_resize(self->name, input,
                       (weft_resize_options){WEFT_RESIZE_LINEAR, grid, shape, NULL});
}

const tflite_operator tflite_resizes[] = {
    {{"RESIZE_BILINEAR", 2, 2, FLOATS, convert_resize_bilinear,
      "new_height new_width align_corners half_pixel", .constant_inputs = INPUT(1)},
     .exact = convert_resize_bilinear},
    {{"RESIZE_NEAREST_NEIGHBOR", 2, 2, ANY_TYPE, convert_resize_nearest, "align_corners half_pixel",
      .constant_inputs = INPUT(1)},
     .exact = convert_resize_nearest},
    {.exact = NULL},
};
