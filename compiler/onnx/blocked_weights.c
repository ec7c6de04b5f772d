/* The weights of ONNX Runtime's MatMulNBits. Each column is stored as blocks of 2-, 4- or 8-bit
 * integers, and each block has a scale and a zero point. The bytes ship as they are. */
#include "compiler/model/integers.h"
#include "compiler/onnx/draft.h"

#include <inttypes.h>

enum {
    BYTES,
    SCALES,
    ZERO_POINTS,
    GROUP_INDICES
};

typedef struct blocking {
    int64_t rows;
    int64_t columns;
    int64_t block;  /* its length */
    int64_t blocks; /* in a column */
    int bits;
} blocking;

static bool read_blocking(const call *self, blocking *form)
{
    int64_t bits = integer_attribute(self, "bits", 4);
    *form = (blocking){integer_attribute(self, "K", 0), integer_attribute(self, "N", 0),
                       integer_attribute(self, "block_size", 0), .bits = (int)bits};
    if (bits != 2 && bits != 4 && bits != 8)
        weft_fail(self->context, WEFT_UNSUPPORTED, "'bits' is %" PRId64 ", but must be 2, 4 or 8",
                  bits);
    else if (form->rows < 1 || form->rows > INT32_MAX || form->columns < 1 ||
             form->columns > INT32_MAX || form->block < 1 || form->block > INT32_MAX ||
             form->block * bits % 8)
        weft_fail(self->context, WEFT_BAD_FILE,
                  "'K', 'N' and 'block_size' must be positive, and a block must fill whole bytes");
    else if (self->inputs[GROUP_INDICES])
        weft_fail(self->context, WEFT_UNSUPPORTED, "weft does not take reordered blocks (g_idx)");
    else
        form->blocks = (form->rows + form->block - 1) / form->block;
    return !call_failed(self);
}

/* Files differ in the rank that they give an input. This gives it `shape`. */
static weft_tensor *input_as(const call *self, int index, weft_exprs shape)
{
    weft_tensor *input = self->inputs[index];
    bool has_shape = weft_rank(input) == shape.count;
    for (int axis = 0; has_shape && axis < shape.count; axis++)
        has_shape = weft_dim(input, axis) == shape.items[axis];
    return has_shape ? input : weft_reshape(weft_tensor_name(input), input, shape);
}

static weft_expr *zero_point_at(const call *self, const blocking *form, weft_expr *column,
                                weft_expr *block)
{
    weft_expr *columns = weft_like(column, (double)form->columns);
    int each = 8 / form->bits;
    if (weft_tensor_type(self->inputs[ZERO_POINTS]) != WEFT_U8)
        return WEFT_AT(input_as(self, ZERO_POINTS,
                                WEFT_EXPRS(columns, weft_index(self->context, form->blocks))),
                       column, block);
    weft_expr *width = weft_index(self->context, (form->blocks + each - 1) / each);
    weft_expr *byte = WEFT_AT(input_as(self, ZERO_POINTS, WEFT_EXPRS(columns, width)), column,
                              weft_floor_div(block, weft_like(block, each)));
    weft_expr *field = weft_floor_mod(block, weft_like(block, each));
    return weft_cast(WEFT_U8, bit_field(byte, field, form->bits, false));
}

/* The scales or the zero points, with the columns side by side, as a vector wants them. */
static weft_tensor *block_parameters(const call *self, const blocking *form, int index)
{
    weft_expr *blocks = weft_index(self->context, form->blocks);
    weft_expr *columns = weft_index(self->context, form->columns);
    weft_expr *block = weft_axis("i0", blocks), *column = weft_axis("i1", columns);
    weft_expr *value =
        index == SCALES
            ? WEFT_AT(input_as(self, SCALES, WEFT_EXPRS(columns, blocks)), column, block)
            : zero_point_at(self, form, column, block);
    return weft_compute(part_name(self, index == SCALES ? "scales" : "zero_points"),
                        WEFT_EXPRS(block, column), value);
}

static weft_expr *integer_at(const call *self, const blocking *form, weft_expr *row,
                             weft_expr *column)
{
    weft_context *context = self->context;
    weft_expr *length = weft_index(context, form->block);
    weft_expr *each = weft_index(context, 8 / form->bits);
    weft_tensor *bytes =
        input_as(self, BYTES,
                 WEFT_EXPRS(weft_index(context, form->columns), weft_index(context, form->blocks),
                            weft_index(context, form->block * form->bits / 8)));
    weft_expr *byte = WEFT_AT(bytes, column, weft_floor_div(row, length),
                              weft_floor_div(weft_floor_mod(row, length), each));
    return bit_field(byte, weft_floor_mod(row, each), form->bits, false);
}

static weft_tensor *convert_blocked_weights(call *self)
{
    blocking form;
    if (!read_blocking(self, &form))
        return NULL;
    weft_type type = weft_tensor_type(self->inputs[SCALES]);
    if (weft_tensor_type(self->inputs[BYTES]) != WEFT_U8 || !weft_type_is_float(type))
        return MALFORMED(self, "the weights %s must hold uint8, and the scales %s floats",
                         tensor_label(self->inputs[BYTES]), tensor_label(self->inputs[SCALES]));
    weft_expr *row = weft_axis("i0", weft_index(self->context, form.rows));
    weft_expr *column = weft_axis("i1", weft_index(self->context, form.columns));
    weft_expr *block = weft_floor_div(row, weft_index(self->context, form.block));
    weft_expr *scale = widen_half(WEFT_AT(block_parameters(self, &form, SCALES), block, column));
    weft_type real = weft_expr_type(scale);
    weft_expr *zero_point = self->inputs[ZERO_POINTS]
                                ? WEFT_AT(block_parameters(self, &form, ZERO_POINTS), block, column)
                                : weft_like(scale, 1 << (form.bits - 1));
    weft_expr *steps = weft_sub(weft_cast(real, integer_at(self, &form, row, column)),
                                weft_cast(real, zero_point));
    weft_tensor *weights =
        weft_compute(self->name, WEFT_EXPRS(row, column), weft_cast(type, weft_mul(steps, scale)));
    return widened_at_run_time(self, weights, self->inputs[BYTES]);
}

const model_operator onnx_blocked_weights = {"MatMulNBits",
                                             2,
                                             4,
                                             INTEGERS,
                                             convert_blocked_weights,
                                             .attributes = "K N bits block_size accuracy_level"};
