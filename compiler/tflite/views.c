/* TFLite's operators that rearrange elements or compute shapes. They take any type. As in TFLite
 * Micro, a new shape is the one that the file declares for the result. */
#include "compiler/tflite/operators.h"

#include <stdlib.h>

static weft_expr *index_of(const call *self, int64_t value)
{
    return weft_index(self->context, value);
}

static weft_tensor *as_declared(const call *self, int index, weft_tensor *tensor)
{
    return weft_reshape(output_name(self, index), tensor, declared_shape(self, index));
}

static weft_tensor *convert_reshape(call *self)
{
    return as_declared(self, 0, self->inputs[0]);
}

static weft_tensor *convert_broadcast(call *self)
{
    return weft_expand(self->name, self->inputs[0], declared_shape(self, 0));
}

static weft_tensor *convert_fill(call *self)
{
    return weft_expand(self->name, self->inputs[1], declared_shape(self, 0));
}

static weft_expr *zero_of_output(const call *self)
{
    bool has_zero_point = is_quantized_value(self->node->outputs[0]);
    return weft_integer(self->context, output_type(self),
                        has_zero_point ? output_quantization(self).zero_point : 0);
}

/* The kernel writes zeros, and not the zero point. */
static weft_tensor *convert_zeros_like(call *self)
{
    draft result = {.context = self->context, .name = self->name};
    draft_axes(&result, weft_shape(self->inputs[0]));
    return draft_finish(&result, weft_integer(self->context, output_type(self), 0));
}

static weft_tensor *convert_shape(call *self)
{
    int64_t rank = weft_rank(self->inputs[0]);
    weft_array *shape = weft_array_create(self->context, output_type(self), 1, &rank);
    for (int axis = 0; shape && axis < rank; axis++)
        weft_array_set_integer(shape, axis, extent_of(self->inputs[0], axis));
    return constant_part(&(draft){.context = self->context, .name = self->name}, "shape", shape);
}

/* Two shapes, aligned at their ends. The shorter reads as zeros before its start. */
static weft_tensor *convert_broadcast_shapes(call *self)
{
    if (!expect_axes(self, 0, 1) || !expect_axes(self, 1, 1))
        return NULL;
    int64_t rank = greater(extent_of(self->inputs[0], 0), extent_of(self->inputs[1], 0));
    weft_expr *axis = weft_axis("i0", index_of(self, rank)), *extents[2];
    for (int i = 0; i < 2; i++)
        extents[i] =
            WEFT_AT(self->inputs[i], weft_add_int(axis, extent_of(self->inputs[i], 0) - rank));
    return weft_compute(self->name, WEFT_EXPRS(axis), weft_max(extents[0], extents[1]));
}

static weft_tensor *convert_transpose(call *self)
{
    int rank = weft_rank(self->inputs[0]), order[WEFT_MAX_RANK] = {0};
    integer_list given = constant_integers(self, 1, rank);
    for (int i = 0; i < given.count; i++)
        order[i] = (int)given.items[i];
    return weft_transpose(self->name, self->inputs[0], order);
}

/* The kernels only copy, so an input that means something else would change its value. */
static bool expect_one_meaning(const call *self)
{
    for (int i = 0; is_quantized_value(self->node->outputs[0]) && i < self->node->input_count;
         i++) {
        weft_quantized input = scaled_input(self, i);
        weft_quantization to = output_quantization(self);
        if (to.type != WEFT_I16 && (input.scale != to.scale || input.zero_point != to.zero_point))
            weft_fail(self->context, WEFT_UNSUPPORTED,
                      "%s must have the scale and the zero point of the result",
                      tensor_label(input.tensor));
    }
    return !call_failed(self);
}

static weft_tensor *convert_concatenation(call *self)
{
    int axis = axis_attribute(self, 0);
    if (!expect_one_meaning(self))
        return NULL;
    return activated(self, weft_concat(self->name, self->node->input_count, self->inputs, axis));
}

static weft_tensor *convert_pack(call *self)
{
    int count = self->node->input_count, rank = weft_rank(self->inputs[0]);
    int axis = checked_axis(self, integer_attribute(self, "axis", 0), rank + 1);
    if (rank == WEFT_MAX_RANK)
        return UNSUPPORTED(self, "its result would have more than %d axes", WEFT_MAX_RANK);
    expr_list shape = {0};
    for (int i = 0; i <= rank; i++)
        push_expr(&shape,
                  i == axis ? index_of(self, 1) : weft_dim(self->inputs[0], i - (i > axis)));
    weft_tensor **slices = ARENA_NEW(self->context, weft_tensor *, count);
    for (int i = 0; i < count; i++)
        slices[i] = weft_reshape(part_name(self, "slice"), self->inputs[i], exprs_of(&shape));
    return weft_concat(self->name, count, slices, axis);
}

/* Cuts `input` into the outputs. Each takes as much of the axis as its declared size needs. */
static weft_tensor *cut_into_outputs(call *self, weft_tensor *input, int64_t given_axis)
{
    int axis = checked_axis(self, given_axis, weft_rank(input));
    if (call_failed(self))
        return NULL;
    int64_t extent = extent_of(input, axis), begin = 0;
    int64_t slice_size = greater(fixed_count(input) / greater(extent, 1), 1);
    weft_range ranges[WEFT_MAX_RANK] = {{0}};
    for (int i = 0; i < self->node->output_count && !call_failed(self); i++) {
        int64_t count = product_of(self->context, declared_shape(self, i))->integer / slice_size;
        ranges[axis] = (weft_range){index_of(self, begin), index_of(self, count), 1};
        self->outputs[i] = as_declared(self, i, weft_slice(output_name(self, i), input, ranges));
        begin += count;
    }
    if (begin != extent && fixed_count(input) > 0)
        return MALFORMED(self, "its outputs do not add up to axis %d of %s", axis,
                         tensor_label(input));
    return self->outputs[0];
}

static weft_tensor *convert_unpack(call *self)
{
    return cut_into_outputs(self, self->inputs[0], integer_attribute(self, "axis", 0));
}

/* SPLIT takes the axis and the data. SPLIT_V takes the data, the lengths and the axis. */
static weft_tensor *convert_split(call *self)
{
    bool has_lengths = self->node->input_count == 3;
    integer_list axis = constant_integers(self, has_lengths ? 2 : 0, 1);
    return axis.is_given ? cut_into_outputs(self, self->inputs[!has_lengths], axis.items[0]) : NULL;
}

static weft_tensor *convert_slice(call *self)
{
    weft_tensor *input = self->inputs[0];
    integer_list begins = constant_integers(self, 1, input->rank);
    integer_list sizes = constant_integers(self, 2, input->rank);
    weft_range ranges[WEFT_MAX_RANK] = {{0}};
    for (int i = 0; i < input->rank && !call_failed(self); i++) {
        int64_t begin = begins.items[i], rest = extent_of(input, i) - begin;
        int64_t count = sizes.items[i] == -1 ? rest : sizes.items[i];
        if (begin < 0 || count < 0 || count > rest)
            return MALFORMED(self, "it leaves axis %d of %s", i, tensor_label(input));
        ranges[i] = (weft_range){index_of(self, begin), index_of(self, count), 1};
    }
    return weft_slice(self->name, input, ranges);
}

static bool has_bit(const call *self, const char *mask, int entry)
{
    return entry < 32 && integer_attribute(self, mask, 0) >> entry & 1;
}

/* A position counts from the end if it is negative, and stops just outside the axis. */
static int64_t slice_position(int64_t given, int64_t extent, bool goes_back)
{
    return lesser(greater(given < 0 ? given + extent : given, -goes_back), extent - goes_back);
}

/* `given` is the entry's begin, end and stride. */
static weft_range strided_range(const call *self, int entry, const int64_t *given, int64_t extent)
{
    bool goes_back = given[2] < 0;
    int64_t begin = slice_position(given[0], extent, goes_back);
    if (has_bit(self, "begin_mask", entry))
        begin = goes_back ? extent - 1 : 0;
    if (has_bit(self, "shrink_mask", entry))
        return (weft_range){index_of(self, begin), index_of(self, begin >= 0 && begin < extent), 1};
    int64_t end = given[1] + (flag_attribute(self, "offset", false) ? begin : 0);
    end = slice_position(end, extent, goes_back);
    if (has_bit(self, "end_mask", entry))
        end = goes_back ? -1 : extent;
    int64_t span = greater(goes_back ? begin - end : end - begin, 0), step = llabs(given[2]);
    return (weft_range){index_of(self, begin), index_of(self, (span + step - 1) / step), given[2]};
}

static weft_tensor *convert_strided_slice(call *self)
{
    weft_tensor *input = self->inputs[0];
    integer_list begins = constant_integers(self, 1, -1);
    integer_list ends = constant_integers(self, 2, begins.count);
    integer_list strides = constant_integers(self, 3, begins.count);
    int unlisted = input->rank - begins.count; /* axes that no entry names */
    for (int entry = 0; entry < begins.count; entry++)
        unlisted += has_bit(self, "new_axis_mask", entry) || has_bit(self, "ellipsis_mask", entry);
    weft_range ranges[WEFT_MAX_RANK] = {{0}};
    for (int entry = 0, axis = 0; entry < begins.count && !call_failed(self); entry++) {
        int64_t given[] = {begins.items[entry], ends.items[entry], strides.items[entry]};
        if (has_bit(self, "ellipsis_mask", entry)) {
            axis += (int)greater(unlisted, 0);
        } else if (!has_bit(self, "new_axis_mask", entry)) {
            if (axis >= input->rank || given[2] == 0)
                return MALFORMED(self, "entry %d has the stride 0, or no axis", entry);
            ranges[axis] = strided_range(self, entry, given, extent_of(input, axis));
            axis++;
        }
    }
    return as_declared(self, 0, weft_slice(self->name, input, ranges));
}

static weft_tensor *convert_reverse(call *self)
{
    weft_tensor *input = self->inputs[0];
    weft_axis_set axes = checked_axes(self, constant_integers(self, 1, -1), input->rank);
    weft_range ranges[WEFT_MAX_RANK] = {{0}};
    for (int i = 0; i < input->rank; i++)
        if (axes & WEFT_AXIS(i))
            ranges[i] = (weft_range){index_of(self, extent_of(input, i) - 1), NULL, -1};
    return weft_slice(self->name, input, ranges);
}

/* `pairs` has what goes before and after each axis from `first` on. */
static weft_tensor *pad_by_pairs(const call *self, weft_tensor *input, integer_list pairs,
                                 int first, weft_pad_options options)
{
    weft_expr *sides[2][WEFT_MAX_RANK];
    int rank = weft_rank(input);
    for (int i = 0; i < 2 * rank; i++) {
        int entry = i - (2 * first);
        sides[i % 2][i / 2] =
            index_of(self, entry >= 0 && entry < pairs.count ? pairs.items[entry] : 0);
    }
    options.before = (weft_exprs){rank, sides[0]};
    options.after = (weft_exprs){rank, sides[1]};
    return weft_pad(self->name, input, options);
}

static weft_tensor *convert_pad(call *self)
{
    integer_list pairs = constant_integers(self, 1, 2 * weft_rank(self->inputs[0]));
    known_input(self, 2);
    weft_expr *value = self->inputs[2] ? only_element(self, self->inputs[2]) : zero_of_output(self);
    return pad_by_pairs(self, self->inputs[0], pairs, 0, (weft_pad_options){.value = value});
}

/* With the mode 1, the mirror image repeats the element at the edge. */
static weft_tensor *convert_mirror_pad(call *self)
{
    weft_tensor *input = self->inputs[0];
    integer_list pairs = constant_integers(self, 1, 2 * input->rank);
    int64_t repeats = flag_attribute(self, "mode", false);
    draft result = {.context = self->context, .name = self->name};
    expr_list indices = {0};
    for (int i = 0; i < input->rank && !call_failed(self); i++) {
        const int64_t *sides = &pairs.items[(ptrdiff_t)2 * i];
        int64_t extent = extent_of(input, i), last = extent - 1;
        if (lesser(sides[0], sides[1]) < 0 || greater(sides[0], sides[1]) > last + repeats)
            return MALFORMED(self, "axis %d of %s is too short to mirror", i, tensor_label(input));
        weft_expr *place = draft_axis(&result, NULL, index_of(self, sides[0] + extent + sides[1]));
        place = weft_add_int(place, -sides[0]);
        place = weft_max(place, weft_add_int(weft_neg(place), -repeats));
        push_expr(&indices, weft_min(place, weft_add_int(weft_neg(place), (2 * last) + repeats)));
    }
    return draft_finish(&result, weft_at(input, exprs_of(&indices)));
}

static weft_tensor *convert_tile(call *self)
{
    weft_tensor *input = self->inputs[0];
    integer_list counts = constant_integers(self, 1, input->rank);
    draft result = {.context = self->context, .name = self->name};
    expr_list indices = {0};
    for (int i = 0; i < counts.count; i++) {
        weft_expr *extent = weft_dim(input, i);
        weft_expr *place = draft_axis(&result, NULL, weft_mul_int(extent, counts.items[i]));
        push_expr(&indices, weft_floor_mod(place, index_of(self, greater(extent_of(input, i), 1))));
    }
    return draft_finish(&result, weft_at(input, exprs_of(&indices)));
}

/* Splits the input into the six axes `parts`, and puts them in `order`. */
static weft_tensor *shuffled(const call *self, weft_tensor *input, const int64_t *parts,
                             const int *order)
{
    expr_list shape = {0};
    for (int i = 0; i < 6; i++)
        push_expr(&shape, index_of(self, parts[i]));
    weft_tensor *split = weft_reshape(part_name(self, "blocks"), input, exprs_of(&shape));
    return weft_transpose(part_name(self, "shuffled"), split, order);
}

enum {
    TO_SPACE,
    FROM_SPACE,
};

static weft_tensor *convert_depth_and_space(call *self)
{
    int64_t block = integer_attribute(self, "block_size", 0);
    if (!expect_axes(self, 0, 4) || block < 1)
        return MALFORMED(self, "'block_size' must be positive");
    weft_tensor *input = self->inputs[0];
    int64_t n = extent_of(input, 0), y = extent_of(input, 1), x = extent_of(input, 2);
    int64_t channels = extent_of(input, 3);
    const int64_t parts[][6] = {
        [TO_SPACE] = {n, y, x, block, block, channels / block / block},
        [FROM_SPACE] = {n, y / block, block, x / block, block, channels},
    };
    return as_declared(self, 0,
                       shuffled(self, input, parts[self->row->variant], (int[]){0, 1, 3, 2, 4, 5}));
}

/* The sides of the block, for an input of one or two spatial axes. False after an error. */
static bool read_block(const call *self, int64_t *block, integer_list *pairs)
{
    int count = weft_rank(self->inputs[0]) - 2;
    if (count != 1 && !expect_axes(self, 0, 4))
        return false;
    integer_list given = constant_integers(self, 1, count);
    *pairs = constant_integers(self, 2, 2 * count);
    for (int i = 0; i < 2; i++) {
        block[i] = i < given.count ? given.items[i] : 1;
        if (block[i] < 1)
            weft_fail(self->context, WEFT_BAD_FILE, "the sides of its block must be positive");
    }
    return !call_failed(self);
}

static int64_t width_of(const weft_tensor *tensor)
{
    return tensor->rank == 4 ? extent_of(tensor, 2) : 1;
}

static weft_tensor *convert_space_to_batch(call *self)
{
    int64_t block[2];
    integer_list pairs;
    if (!read_block(self, block, &pairs))
        return NULL;
    /* TFLite Micro pads with 0, and not with the zero point. */
    weft_tensor *padded = pad_by_pairs(self, self->inputs[0], pairs, 1, (weft_pad_options){0});
    if (!padded)
        return NULL;
    int64_t parts[] = {extent_of(padded, 0),
                       extent_of(padded, 1) / block[0],
                       block[0],
                       width_of(padded) / block[1],
                       block[1],
                       extent_of(padded, -1)};
    return as_declared(self, 0, shuffled(self, padded, parts, (int[]){2, 4, 0, 1, 3, 5}));
}

static weft_tensor *convert_batch_to_space(call *self)
{
    int64_t block[2] = {0}, crops[4] = {0};
    integer_list pairs;
    if (!read_block(self, block, &pairs))
        return NULL;
    weft_tensor *input = self->inputs[0];
    int64_t parts[] = {block[0],
                       block[1],
                       extent_of(input, 0) / block[0] / block[1],
                       extent_of(input, 1),
                       width_of(input),
                       extent_of(input, -1)};
    expr_list shape = copy_exprs(weft_shape(input));
    shape.items[0] = index_of(self, parts[2]);
    for (int i = 0; i < pairs.count; i++)
        crops[i] = -pairs.items[i];
    for (int i = 0; i < input->rank - 2; i++)
        shape.items[i + 1] = weft_mul_int(shape.items[i + 1], block[i]);
    weft_tensor *whole =
        weft_reshape(part_name(self, "whole"),
                     shuffled(self, input, parts, (int[]){2, 3, 0, 4, 1, 5}), exprs_of(&shape));
    return pad_by_pairs(self, whole, (integer_list){true, pairs.count, crops}, 1,
                        (weft_pad_options){0});
}

#define SECOND_IS_CONSTANT .constant_inputs = INPUT(1)
#define SECOND_IS_UNREAD .unread_inputs = INPUT(1)

const tflite_operator tflite_views[] = {
    VIEW("BATCH_TO_SPACE_ND", 3, 3, convert_batch_to_space, .constant_inputs = INPUT(1) | INPUT(2)),
    VIEW("BROADCAST_ARGS", 2, 2, convert_broadcast_shapes, .attributes = NULL),
    VIEW("BROADCAST_TO", 2, 2, convert_broadcast, SECOND_IS_UNREAD),
    VIEW("CONCATENATION", 1, ANY_NUMBER, convert_concatenation, .attributes = "axis activation"),
    VIEW("DEPTH_TO_SPACE", 1, 1, convert_depth_and_space, "block_size", .variant = TO_SPACE),
    VIEW("EXPAND_DIMS", 2, 2, convert_reshape, SECOND_IS_UNREAD),
    VIEW("FILL", 2, 2, convert_fill, .unread_inputs = INPUT(0)),
    VIEW("MIRROR_PAD", 2, 2, convert_mirror_pad, "mode", SECOND_IS_CONSTANT),
    VIEW("PACK", 1, ANY_NUMBER, convert_pack, .attributes = "count axis"),
    VIEW("PAD", 2, 3, convert_pad, SECOND_IS_CONSTANT),
    VIEW("PADV2", 2, 3, convert_pad, SECOND_IS_CONSTANT),
    VIEW("READ_VARIABLE", 1, 1, convert_reshape, .attributes = NULL),
    VIEW("RESHAPE", 1, 2, convert_reshape, SECOND_IS_UNREAD),
    VIEW("REVERSE_V2", 2, 2, convert_reverse, SECOND_IS_CONSTANT),
    VIEW("SHAPE", 1, 1, convert_shape, .unread_inputs = INPUT(0)),
    VIEW("SLICE", 3, 3, convert_slice, .constant_inputs = INPUT(1) | INPUT(2)),
    VIEW("SPACE_TO_BATCH_ND", 3, 3, convert_space_to_batch, .constant_inputs = INPUT(1) | INPUT(2)),
    VIEW("SPACE_TO_DEPTH", 1, 1, convert_depth_and_space, "block_size", .variant = FROM_SPACE),
    VIEW("SPLIT", 2, 2, convert_split, .more_outputs = ANY_NUMBER, .constant_inputs = INPUT(0)),
    VIEW("SPLIT_V", 3, 3, convert_split, .more_outputs = ANY_NUMBER, .constant_inputs = INPUT(2),
         SECOND_IS_UNREAD),
    VIEW("SQUEEZE", 1, 1, convert_reshape, .attributes = NULL),
    VIEW("STRIDED_SLICE", 4, 4, convert_strided_slice,
         "begin_mask end_mask ellipsis_mask new_axis_mask shrink_mask offset",
         .constant_inputs = INPUT(1) | INPUT(2) | INPUT(3)),
    VIEW("TILE", 2, 2, convert_tile, SECOND_IS_CONSTANT),
    VIEW("TRANSPOSE", 2, 2, convert_transpose, SECOND_IS_CONSTANT),
    VIEW("UNPACK", 1, 1, convert_unpack, "count axis", .more_outputs = ANY_NUMBER),
    VIEW("ZEROS_LIKE", 1, 1, convert_zeros_like, .unread_inputs = INPUT(0)),
    {.exact = NULL},
};
