/* Operators that repeat, mask, spread or reverse elements. */
#include "compiler/model/call.h"

#include <weft/layers.h>
#include <weft/rearrange.h>

/* An integer attribute as an int. One that is too large for an axis stays too large. */
static int small_attribute(const call *self, const char *name, int otherwise)
{
    int64_t given = integer_attribute(self, name, otherwise);
    return given < -INT16_MAX ? -INT16_MAX : given > INT16_MAX ? INT16_MAX : (int)given;
}

/* An input of one element, which may be data, as an index. */
static weft_expr *index_input(const call *self, int index)
{
    weft_expr *element = only_element(self, self->inputs[index]);
    if (element && entry_at(self->owner, self->inputs[index], 0))
        return entry_as_index(self->owner, element);
    return weft_cast(WEFT_INDEX, element);
}

static weft_tensor *convert_tile(call *self)
{
    return weft_replicate(self->name, self->inputs[0], indices_argument(self, "repeats", 1));
}

static weft_tensor *convert_triangle(call *self)
{
    return weft_triangle(self->name, self->inputs[0], flag_attribute(self, "upper", true),
                         self->inputs[1] ? index_input(self, 1) : NULL);
}

static weft_tensor *convert_eye(call *self)
{
    weft_tensor *model = self->inputs[0];
    if (weft_rank(model) != 2)
        return MALFORMED(self, "%s must be a matrix", tensor_label(model));
    draft result = {.context = self->context, .name = self->name};
    weft_exprs point = draft_axes(&result, weft_shape(model));
    weft_expr *is_one =
        weft_equal(weft_add_int(point.items[0], integer_attribute(self, "k", 0)), point.items[1]);
    return draft_finish(&result,
                        weft_cast(type_attribute(self, "dtype", weft_tensor_type(model)), is_one));
}

static weft_expr *to_int64(weft_expr *value)
{
    return weft_cast(WEFT_I64, value);
}

static weft_tensor *convert_one_hot(call *self)
{
    weft_tensor *indices = self->inputs[0], *values = self->inputs[2];
    if (weft_rank(values) != 1 || fixed_count(values) != 2)
        return MALFORMED(self, "%s must hold the two values, off and on", tensor_label(values));
    if (!map_get(&self->owner->entries, self->inputs[1]) && !constant_input(self, 1))
        return NULL;
    if (weft_type_is_float(weft_tensor_type(indices)))
        indices = weft_map(part_name(self, "indices"), indices, to_int64);
    return weft_one_hot(self->name, indices, index_input(self, 1),
                        small_attribute(self, "axis", -1),
                        WEFT_AT(values, weft_index(self->context, 0)),
                        WEFT_AT(values, weft_index(self->context, 1)));
}

static weft_tensor *convert_depth_to_space(call *self)
{
    expect_attribute(self, "blocksize");
    int order = choice_attribute(self, "mode", "DCR CRD", WEFT_BLOCKS_BY_PIXEL);
    return weft_depth_to_space(self->name, self->inputs[0], integer_attribute(self, "blocksize", 0),
                               (weft_block_order)order);
}

static weft_tensor *convert_space_to_depth(call *self)
{
    expect_attribute(self, "blocksize");
    return weft_space_to_depth(self->name, self->inputs[0], integer_attribute(self, "blocksize", 0),
                               WEFT_BLOCKS_BY_PIXEL);
}

static weft_tensor *convert_gather_elements(call *self)
{
    known_input(self, 1);
    return weft_gather_elements(self->name, self->inputs[0], self->inputs[1],
                                axis_attribute(self, 0));
}

static weft_tensor *convert_reverse_sequence(call *self)
{
    return weft_reverse_sequences(self->name, self->inputs[0], self->inputs[1],
                                  small_attribute(self, "batch_axis", 1),
                                  small_attribute(self, "time_axis", 0));
}

static weft_tensor *convert_columns_to_image(call *self)
{
    weft_exprs image = indices_argument(self, "image_shape", 1);
    integer_list patch = integers_argument(self, "block_shape", 2);
    if (image.count < 1 || image.count > WEFT_MAX_SPATIAL || patch.count != image.count)
        return UNSUPPORTED(self, "its image and its blocks must both have 1 to %d axes",
                           WEFT_MAX_SPATIAL);
    weft_window window = window_along_axes(self, image.count);
    for (int i = 0; i < patch.count; i++)
        window.kernel[i] = patch.items[i];
    return weft_sum_patches(self->name, self->inputs[0], image, window);
}

static const model_operator rows[] = {
    {"Col2Im", 3, 3, NUMBERS, convert_columns_to_image, "dilations pads strides",
     .constant_inputs = INPUT(1) | INPUT(2)},
    {"DepthToSpace", 1, 1, ANY_TYPE, convert_depth_to_space, "blocksize mode", .selects = true},
    {"EyeLike", 1, 1, ANY_TYPE, convert_eye, "dtype k", .unread_inputs = INPUT(0)},
    {"GatherElements", 2, 2, ANY_TYPE, convert_gather_elements, "axis", .selects = true,
     .note = "An index that is out of range is a status."},
    {"OneHot", 3, 3, NUMBERS, convert_one_hot, "axis", .constant_inputs = INPUT(1)},
    {"ReverseSequence", 2, 2, ANY_TYPE, convert_reverse_sequence, "batch_axis time_axis",
     .selects = true, .note = "A length that is out of range is a status."},
    {"SpaceToDepth", 1, 1, ANY_TYPE, convert_space_to_depth, "blocksize", .selects = true},
    {"Tile", 2, 2, ANY_TYPE, convert_tile, .constant_inputs = INPUT(1), .selects = true},
    {"Trilu", 1, 2, ANY_TYPE, convert_triangle, .attributes = "upper"},
    {0},
};

const operator_table rearranging_operators = {"Rearrangements", "", rows};
