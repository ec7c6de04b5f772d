/* Scatters and selection. */
#include "compiler/model/call.h"

#include <weft/control.h>
#include <weft/control_ops.h>

static const weft_reducer *reducer_attribute(const call *self)
{
    const weft_reducer *const reducers[] = {NULL, &weft_sum, &weft_product, &weft_maximum,
                                            &weft_minimum};
    int choice = choice_attribute(self, "reduction", "none add mul max min", 0);
    /* ONNX adds bools as "or", and multiplies them as "and". */
    if (weft_tensor_type(self->inputs[0]) == WEFT_BOOL && (choice == 1 || choice == 2))
        choice += 2;
    return reducers[choice];
}

static weft_tensor *convert_scatter_elements(call *self)
{
    known_input(self, 1);
    int axis = axis_attribute(self, 0);
    return weft_scatter_elements(self->name, self->inputs[0], self->inputs[1], self->inputs[2],
                                 axis, reducer_attribute(self));
}

static weft_tensor *convert_scatter_nd(call *self)
{
    known_input(self, 1);
    return weft_scatter_nd(self->name, self->inputs[0], self->inputs[1], self->inputs[2],
                           reducer_attribute(self));
}

static bool expect_integers(const call *self, const weft_tensor *indices)
{
    if (!weft_type_is_integer(weft_tensor_type(indices)))
        weft_fail(self->context, WEFT_BAD_FILE, "the indices %s must be integers",
                  tensor_label(indices));
    return !call_failed(self);
}

/* Writes a run of steps into a cache, from a position that each row of the batch has. */
static weft_tensor *convert_tensor_scatter(call *self)
{
    weft_tensor *cache = self->inputs[0], *update = self->inputs[1], *starts = self->inputs[2];
    draft result = {.context = self->context, .name = self->name};
    int axis = axis_attribute(self, -2);
    if (axis == 0)
        return MALFORMED(self, "'axis' cannot be the batch axis of %s", tensor_label(cache));
    expr_list shape = copy_exprs(weft_shape(cache));
    shape.items[axis] = weft_dim(update, axis);
    assume_shape(&result, update, exprs_of(&shape));
    weft_exprs point = draft_axes(&result, exprs_of(&shape));
    expr_list places = copy_exprs(point);
    if (starts && expect_integers(self, starts)) {
        assume_shape(&result, starts, WEFT_EXPRS(shape.items[0]));
        places.items[axis] =
            weft_add(point.items[axis], weft_cast(WEFT_INDEX, WEFT_AT(starts, point.items[0])));
    }
    if (choice_attribute(self, "mode", "linear circular", 0))
        places.items[axis] = weft_floor_mod(places.items[axis], weft_dim(cache, axis));
    return draft_attach(&result, weft_update(self->name, cache, NULL, point, exprs_of(&places),
                                             weft_at(update, point)));
}

/* The shape that the node gives, or else the smallest that pools to its input's. */
static expr_list unpooled_shape(const call *self)
{
    expect_attribute(self, "kernel_shape");
    weft_window window = window_attributes(self);
    expr_list shape = copy_exprs(weft_shape(self->inputs[0]));
    weft_exprs given = indices_argument(self, "output_shape", 2);
    if (given.items && given.count != shape.count)
        weft_fail(self->context, WEFT_BAD_FILE, "'output_shape' needs %d entries", shape.count);
    for (int i = 0; i + 2 < shape.count && !call_failed(self); i++) {
        weft_expr *last = weft_add_int(shape.items[i + 2], -1);
        last = weft_mul_int(last, window.strides[i] ? window.strides[i] : 1);
        last = weft_add_int(weft_add_int(last, window.kernel[i]), -window.pads_begin[i]);
        shape.items[i + 2] = weft_add_int(last, -window.pads_end[i]);
    }
    return given.items ? copy_exprs(given) : shape;
}

static weft_tensor *convert_max_unpool(call *self)
{
    weft_tensor *input = self->inputs[0], *indices = self->inputs[1];
    expr_list shape = unpooled_shape(self);
    if (!expect_integers(self, indices))
        return NULL;
    weft_tensor *zeros =
        zeros_part(self, product_of(self->context, exprs_of(&shape)), weft_tensor_type(input));
    draft result = {.context = self->context, .name = self->name};
    assume_shape(&result, indices, weft_shape(input));
    weft_exprs point = draft_axes(&result, weft_shape(input));
    weft_tensor *flat = weft_update(part_name(self, "flat"), zeros, NULL, point,
                                    WEFT_EXPRS(weft_cast(WEFT_INDEX, weft_at(indices, point))),
                                    weft_at(input, point));
    return draft_attach(&result, weft_reshape(self->name, flat, exprs_of(&shape)));
}

static weft_tensor *convert_top_k(call *self)
{
    weft_top_options options = {.axis = axis_attribute(self, -1)};
    options.smallest = !flag_attribute(self, "largest", true);
    if (self->inputs[1]) {
        weft_exprs given = indices_argument(self, "k", 1);
        if (given.count != 1)
            return MALFORMED(self, "'k' must be one integer");
        options.count = given.items[0];
    } else if (expect_attribute(self, "k")) {
        options.count = weft_index(self->context, integer_attribute(self, "k", 0));
    }
    return weft_top_k(self->name, self->inputs[0], options, &self->outputs[1]);
}

#define IN_ORDER "Updates apply in row-major order. An index that is out of range is a status."

static const model_operator rows[] = {
    {"MaxUnpool", 2, 3, NUMBERS, convert_max_unpool, "kernel_shape strides pads",
     .constant_inputs = INPUT(2),
     .note = "The indices count through the whole result, also with `output_shape`."},
    {"Scatter", 3, 3, ANY_TYPE, convert_scatter_elements, "axis", .note = IN_ORDER},
    {"ScatterElements", 3, 3, ANY_TYPE, convert_scatter_elements, "axis reduction",
     .note = IN_ORDER},
    {"ScatterND", 3, 3, ANY_TYPE, convert_scatter_nd, "reduction", .note = IN_ORDER},
    {"TensorScatter", 2, 3, ANY_TYPE, convert_tensor_scatter, "axis mode",
     .note = "A linear write past the end is a status."},
    {"TopK", 1, 2, NUMBERS, convert_top_k, "axis k largest sorted", .more_outputs = 1,
     .constant_inputs = INPUT(1), .note = "Always sorted. NaN is the largest value."},
    {0},
};

const operator_table scatter_operators = {"Scatters and selection", "", rows};
