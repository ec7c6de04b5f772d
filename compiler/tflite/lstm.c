/* UNIDIRECTIONAL_SEQUENCE_LSTM, as a loop over time. The four gates share one product with the
 * input, which is made for all steps at once, and one with the hidden state.
 *
 * In integers, a gate has the scale 2^-12 before its activation and 2^-15 after it, and the cell is
 * int16. Every product and sum is rounded and saturated by itself. */
#include "compiler/tflite/operators.h"

#include <math.h>
#include <weft/control.h>

enum {
    INPUT_GATE,
    FORGET_GATE,
    CELL_GATE,
    OUTPUT_GATE,
    GATE_COUNT,
};

/* The operator's inputs. Each of the first three starts one for each gate. */
enum {
    INPUT_WEIGHTS = 1,
    RECURRENT_WEIGHTS = 5,
    BIASES = 12,
    HIDDEN = 18,
    CELL = 19,
    MOST_INPUTS = 24,
};

static const weft_quantization GATE_SUMS = {WEFT_I16, 0x1p-12, 0};
static const double GATE_SCALE = 0x1p-15;

typedef struct lstm {
    const call *source;
    bool is_exact;
    bool is_time_major;
    int64_t units;
    weft_quantized_weights recurrent;
    weft_tensor *from_input; /* the input's share of each gate, at every step */
    weft_quantization hidden;
    weft_quantization cell;
} lstm;

static const char *name_of(const lstm *self, const char *part)
{
    return part_name(self->source, part);
}

static weft_tensor *joined(const lstm *self, const char *part, weft_tensor *const *gates)
{
    return folded(self->source->owner, weft_concat(name_of(self, part), GATE_COUNT, gates, 0));
}

/* The weights of all gates, one below the other. */
static weft_quantized_weights join_weights(const lstm *self, int first, const char *part)
{
    const call *source = self->source;
    weft_tensor *gates[GATE_COUNT];
    int64_t count = self->is_exact ? GATE_COUNT * self->units : 0;
    double *scales = ARENA_NEW(source->context, double, count);
    for (int gate = 0; gate < GATE_COUNT; gate++) {
        gates[gate] = source->inputs[first + gate];
        if (!self->is_exact)
            continue;
        weft_quantized_weights each = scaled_weights_at(source, first + gate, -1);
        gates[gate] = each.tensor;
        for (int64_t i = 0; each.scales && i < self->units; i++)
            scales[(gate * self->units) + i] = each.scales[0];
    }
    return (weft_quantized_weights){joined(self, part, gates), count, scales};
}

static weft_tensor *gate_product(const lstm *self, const char *part, weft_quantized left,
                                 weft_quantized_weights right, weft_tensor *bias)
{
    weft_matmul_options options = {.transpose_right = true, .bias = bias};
    return self->is_exact ? weft_exact_matmul(name_of(self, part), left, right, options, GATE_SUMS)
                          : weft_matmul(name_of(self, part), left.tensor, right.tensor, options);
}

static weft_expr *saturating_sum(weft_expr *left, weft_expr *right)
{
    if (weft_type_is_float(weft_expr_type(left)))
        return weft_add(left, right);
    weft_expr *sum = weft_add(weft_cast(WEFT_I32, left), weft_cast(WEFT_I32, right));
    return weft_cast(WEFT_I16,
                     weft_clamp(sum, weft_like(sum, INT16_MIN), weft_like(sum, INT16_MAX)));
}

static weft_quantized squashed(const lstm *self, const char *part, weft_tensor *input, double scale,
                               bool is_tanh)
{
    const char *name = name_of(self, part);
    weft_quantized given = {input, scale, 0};
    weft_tensor *result = self->is_exact
                              ? (is_tanh ? weft_exact_tanh : weft_exact_logistic)(name, given)
                              : weft_map(name, input, is_tanh ? weft_tanh : weft_sigmoid);
    return (weft_quantized){result, GATE_SCALE, 0};
}

static weft_quantized gate_at(const lstm *self, int gate, weft_tensor *recurrent, weft_expr *step)
{
    static const char *const names[] = {"input_gate", "forget_gate", "cell_gate", "output_gate"};
    weft_expr *row = weft_axis("n", weft_dim(recurrent, 0));
    weft_expr *unit = weft_axis("unit", weft_index(self->source->context, self->units));
    weft_expr *column = weft_add_int(unit, gate * self->units);
    weft_expr *given = self->is_time_major ? WEFT_AT(self->from_input, step, row, column)
                                           : WEFT_AT(self->from_input, row, step, column);
    weft_tensor *sums = weft_compute(name_of(self, "sums"), WEFT_EXPRS(row, unit),
                                     saturating_sum(given, WEFT_AT(recurrent, row, column)));
    return squashed(self, names[gate], sums, GATE_SUMS.scale, gate == CELL_GATE);
}

static weft_tensor *product(const lstm *self, const char *part, weft_quantized left,
                            weft_quantized right, weft_quantization to)
{
    return self->is_exact ? weft_exact_mul(name_of(self, part), left, right, to)
                          : weft_zip(name_of(self, part), left.tensor, right.tensor, weft_mul);
}

static weft_expr *next_cell(weft_expr *const *elements, const void *data)
{
    const lstm *self = data;
    weft_expr *sum = saturating_sum(elements[0], elements[1]);
    double clip = real_attribute(self->source, "cell_clip", 0);
    if (!(clip > 0))
        return sum;
    weft_expr *bound = weft_like(sum, clip / self->cell.scale);
    return weft_clamp(sum, weft_neg(bound), bound);
}

/* It carries the hidden state and the cell. */
static void take_step(weft_turn *turn, void *data)
{
    const lstm *self = data;
    weft_quantized hidden = {turn->carried[0], self->hidden.scale, self->hidden.zero_point},
                   gates[GATE_COUNT];
    weft_tensor *recurrent = gate_product(self, "recurrent", hidden, self->recurrent, NULL);
    for (int gate = 0; gate < GATE_COUNT; gate++)
        gates[gate] = gate_at(self, gate, recurrent, turn->number);
    weft_quantized cell = {turn->carried[1], self->cell.scale, 0};
    weft_tensor *terms[] = {
        product(self, "kept", gates[FORGET_GATE], cell, self->cell),
        product(self, "added", gates[INPUT_GATE], gates[CELL_GATE], self->cell)};
    turn->next[1] = weft_elementwise(name_of(self, "cell"), 2, terms, next_cell, self);
    /* The kernel takes the cell's scale to be a power of two. */
    cell = squashed(self, "squashed", turn->next[1], exp2(round(log2(self->cell.scale))), true);
    turn->stacked[0] = turn->next[0] =
        product(self, "hidden", cell, gates[OUTPUT_GATE], self->hidden);
}

static bool is_needed(int input)
{
    return input < RECURRENT_WEIGHTS + GATE_COUNT || input == HIDDEN || input == CELL ||
           (input >= BIASES && input < BIASES + GATE_COUNT);
}

static bool expect_plain_lstm(const call *self)
{
    for (int i = 0; i < MOST_INPUTS; i++)
        if ((i < self->node->input_count && self->inputs[i]) != is_needed(i))
            weft_fail(self->context, WEFT_UNSUPPORTED,
                      "it must have four gates with biases, and no peepholes, projection or layer "
                      "normalisation");
    if (integer_attribute(self, "activation", 0) != FUSED_TANH ||
        flag_attribute(self, "diagonal", false))
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "its activation must be tanh, and its recurrent weights whole matrices");
    if (self->node->output_count != 3)
        weft_fail(self->context, WEFT_BAD_FILE, "it must have one output");
    if (call_failed(self) || !expect_axes(self, 0, 3) || !expect_axes(self, HIDDEN, 2))
        return false;
    int64_t units = extent_of(self->inputs[HIDDEN], 1);
    for (int i = INPUT_WEIGHTS; i < BIASES + GATE_COUNT; i++)
        if (is_needed(i) && expect_axes(self, i, i < BIASES ? 2 : 1) &&
            extent_of(self->inputs[i], 0) != units)
            weft_fail(self->context, WEFT_BAD_FILE, "%s does not fit the state %s",
                      tensor_label(self->inputs[i]), tensor_label(self->inputs[HIDDEN]));
    return !call_failed(self);
}

static weft_quantization quantization_at(const lstm *self, int index)
{
    weft_quantized given =
        self->is_exact ? scaled_input(self->source, index) : (weft_quantized){NULL, 1, 0};
    return (weft_quantization){self->source->inputs[index]->type, given.scale,
                               index == CELL ? 0 : given.zero_point};
}

static weft_tensor *convert_lstm(call *source)
{
    if (!expect_plain_lstm(source))
        return NULL;
    lstm self = {source, is_quantized_value(source->node->inputs[0]),
                 flag_attribute(source, "time_major", false),
                 .units = extent_of(source->inputs[HIDDEN], 1)};
    self.hidden = quantization_at(&self, HIDDEN);
    self.cell = quantization_at(&self, CELL);
    self.recurrent = join_weights(&self, RECURRENT_WEIGHTS, "recurrent_weights");
    weft_quantization given = quantization_at(&self, 0);
    weft_quantized input = {source->inputs[0], given.scale, given.zero_point};
    self.from_input =
        gate_product(&self, "from_input", input, join_weights(&self, INPUT_WEIGHTS, "weights"),
                     joined(&self, "biases", source->inputs + BIASES));
    weft_tensor *initial[] = {source->inputs[HIDDEN],
                              weft_reshape(name_of(&self, "first_cell"), source->inputs[CELL],
                                           weft_shape(source->inputs[HIDDEN]))};
    if (!call_failed(source) &&
        extent_of(input.tensor, self.is_time_major) != extent_of(initial[0], 0))
        return MALFORMED(source, "%s and the state %s have different batches",
                         tensor_label(input.tensor), tensor_label(initial[0]));
    weft_repeat_options loop = {weft_dim(input.tensor, !self.is_time_major),
                                .carried_count = 2,
                                initial,
                                1,
                                take_step,
                                &self};
    weft_tensor *results[3] = {0};
    weft_repeat(source->name, loop, results);
    source->outputs[1] = results[0];
    source->outputs[2] = weft_reshape(source->name, results[1], weft_shape(source->inputs[CELL]));
    return weft_transpose(source->name, results[2],
                          (int[]){!self.is_time_major, self.is_time_major, 2});
}

const tflite_operator tflite_lstm[] = {
    {{"UNIDIRECTIONAL_SEQUENCE_LSTM", 1, MOST_INPUTS, FLOATS, convert_lstm,
      "activation cell_clip projection_clip time_major asymmetric diagonal", .more_outputs = 2},
     .exact = convert_lstm,
     .changed_inputs = INPUT(HIDDEN) | INPUT(CELL)},
    {.exact = NULL},
};
