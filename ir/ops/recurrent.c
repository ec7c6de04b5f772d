/* Recurrent layers. The product with the input is taken once, for all steps. Each direction is then
 * a loop, whose turn has one product with the hidden state for all the gates together. */
#include "ir/ops/draft.h"

#include <weft/control.h>
#include <weft/control_ops.h>

enum {
    HIDDEN,
    CELL,
    MOST_STATES
};

typedef struct layer layer;
typedef struct step step;

typedef struct cell_kind {
    int gate_count;
    int state_count;
    /* Gives each new state at the step's row and unit. */
    void (*advance)(const step *self, weft_expr **states);
} cell_kind;

struct layer {
    draft blank;
    const cell_kind *kind;
    weft_recurrent_options options;
    weft_tensor *input;
    int direction_count;
    weft_expr *steps;
    weft_expr *batch;
    weft_expr *units; /* of the hidden state */
};

/* One direction of a layer. */
typedef struct pass {
    const layer *owner;
    draft blank;
    int number;
    bool is_backward;
    weft_tensor *from_input; /* the input's share of the gates, for all steps */
    /* Each last state, and then the hidden state of each turn. */
    weft_tensor *results[MOST_STATES + 1];
} pass;

/* One turn, at one element of the state. */
struct step {
    const pass *along;
    weft_expr *time;
    weft_tensor *const *states;
    weft_expr *row;
    weft_expr *unit;
};

static const char *part_of(const pass *self, const char *part)
{
    return draft_part(&self->blank, part).name;
}

static weft_exprs in_layout(const layer *self, expr_list *list, weft_expr *outer, weft_expr *row,
                            weft_expr *last)
{
    *list = copy_exprs(self->options.batch_first ? WEFT_EXPRS(row, outer, last)
                                                 : WEFT_EXPRS(outer, row, last));
    return exprs_of(list);
}

/* This direction's rows of weights, or its biases, for `count` gates. */
static weft_tensor *gate_rows(const pass *self, const char *part, weft_tensor *parameter, int first,
                              int count)
{
    if (!parameter)
        return NULL;
    draft result = draft_part(&self->blank, part);
    weft_expr *units = self->owner->units;
    weft_expr *row = draft_axis(&result, NULL, weft_mul_int(units, count));
    expr_list source = {
        2, {weft_index(result.context, self->number), weft_add(row, weft_mul_int(units, first))}};
    if (weft_rank(parameter) == 3)
        push_expr(&source, draft_axis(&result, NULL, weft_dim(parameter, 2)));
    return draft_finish(&result, widen_half(weft_at(parameter, exprs_of(&source))));
}

/* The share that `state` has in `count` gates. */
static weft_tensor *hidden_product(const pass *along, const char *part, weft_tensor *state,
                                   int first, int count)
{
    const layer *owner = along->owner;
    weft_context *context = along->blank.context;
    weft_tensor *weights = gate_rows(along, weft_format(context, "%s.weights", part),
                                     owner->options.hidden_weights, first, count);
    weft_tensor *bias = gate_rows(along, weft_format(context, "%s.bias", part), owner->options.bias,
                                  owner->kind->gate_count + first, count);
    return weft_matmul(part_of(along, part), state, weights,
                       (weft_matmul_options){.transpose_right = true, .bias = bias});
}

static weft_expr *column_of(const step *self, int gate)
{
    return weft_add(weft_mul_int(self->along->owner->units, gate), self->unit);
}

static weft_expr *input_share(const step *self, int gate)
{
    expr_list indices;
    return weft_at(self->along->from_input, in_layout(self->along->owner, &indices, self->time,
                                                      self->row, column_of(self, gate)));
}

static weft_expr *both_shares(const step *self, weft_tensor *from_hidden, int gate)
{
    return weft_add(input_share(self, gate),
                    WEFT_AT(from_hidden, self->row, column_of(self, gate)));
}

static weft_expr *old_state(const step *self, int which)
{
    return WEFT_AT(self->states[which], self->row, self->unit);
}

static weft_expr *activated(const step *self, int which, weft_expr *value)
{
    const layer *owner = self->along->owner;
    weft_activation given = owner->options.activations[self->along->number][which];
    if (value && given.function)
        return given.function(value, given.data);
    return which == 0 && owner->kind->gate_count > 1 ? weft_sigmoid(value) : weft_tanh(value);
}

static weft_expr *gate_of(const step *self, int activation, weft_expr *sum)
{
    double clip = self->along->owner->options.clip;
    if (clip > 0)
        sum = weft_clamp(sum, weft_like(sum, -clip), weft_like(sum, clip));
    return activated(self, activation, sum);
}

static weft_expr *complement(weft_expr *gate)
{
    return weft_sub(weft_like(gate, 1), gate);
}

static void advance_rnn(const step *self, weft_expr **states)
{
    weft_tensor *gates = hidden_product(self->along, "gates", self->states[HIDDEN], 0, 1);
    states[HIDDEN] = gate_of(self, 0, both_shares(self, gates, 0));
}

static void advance_gru(const step *self, weft_expr **states)
{
    enum {
        UPDATE,
        RESET,
        CANDIDATE
    };
    const pass *along = self->along;
    bool resets_product = along->owner->options.linear_before_reset;
    weft_tensor *gates =
        hidden_product(along, "gates", self->states[HIDDEN], 0, resets_product ? 3 : 2);
    weft_expr *update = gate_of(self, 0, both_shares(self, gates, UPDATE));
    weft_expr *reset = gate_of(self, 0, both_shares(self, gates, RESET));
    weft_expr *recalled = NULL;
    if (resets_product) {
        recalled = weft_mul(reset, WEFT_AT(gates, self->row, column_of(self, CANDIDATE)));
    } else {
        weft_tensor *kept = weft_compute(part_of(along, "reset"), WEFT_EXPRS(self->row, self->unit),
                                         weft_mul(reset, old_state(self, HIDDEN)));
        recalled =
            WEFT_AT(hidden_product(along, "candidate", kept, CANDIDATE, 1), self->row, self->unit);
    }
    weft_expr *candidate = gate_of(self, 1, weft_add(input_share(self, CANDIDATE), recalled));
    states[HIDDEN] = weft_add(weft_mul(complement(update), candidate),
                              weft_mul(update, old_state(self, HIDDEN)));
}

static weft_expr *peeping_gate(const step *self, weft_tensor *gates, int gate, weft_expr *cell)
{
    weft_tensor *peepholes = self->along->owner->options.peepholes;
    weft_expr *sum = both_shares(self, gates, gate);
    if (peepholes) {
        weft_expr *direction = weft_index(self->along->blank.context, self->along->number);
        weft_expr *weight = widen_half(WEFT_AT(peepholes, direction, column_of(self, gate)));
        sum = weft_add(sum, weft_mul(weight, cell));
    }
    return gate_of(self, 0, sum);
}

static void advance_lstm(const step *self, weft_expr **states)
{
    enum {
        INPUT,
        OUTPUT,
        FORGET,
        CANDIDATE
    };
    weft_tensor *gates = hidden_product(self->along, "gates", self->states[HIDDEN], 0, 4);
    weft_expr *cell = old_state(self, CELL);
    weft_expr *input = peeping_gate(self, gates, INPUT, cell);
    weft_expr *forget = self->along->owner->options.input_forget
                            ? complement(input)
                            : peeping_gate(self, gates, FORGET, cell);
    weft_expr *candidate = gate_of(self, 1, both_shares(self, gates, CANDIDATE));
    cell = states[CELL] = weft_add(weft_mul(forget, cell), weft_mul(input, candidate));
    states[HIDDEN] = weft_mul(peeping_gate(self, gates, OUTPUT, cell), activated(self, 2, cell));
}

/* A backward pass takes the last step first. The same sum turns a step back into its turn. */
static weft_expr *time_of(const pass *self, weft_expr *turn)
{
    return self->is_backward ? weft_sub(weft_add_int(self->owner->steps, -1), turn) : turn;
}

/* `value` if the row's sequence reaches `time`. */
static weft_expr *within_length(const layer *self, weft_expr *time, weft_expr *row,
                                weft_expr *value, weft_expr *otherwise)
{
    if (!self->options.lengths)
        return value;
    weft_expr *length = weft_cast(WEFT_INDEX, WEFT_AT(self->options.lengths, row));
    return weft_select(weft_less(time, length), value, otherwise);
}

static void take_step(weft_turn *turn, void *data)
{
    const pass *along = data;
    const layer *owner = along->owner;
    step self = {along, time_of(along, turn->number), turn->carried, weft_axis("row", owner->batch),
                 weft_axis("unit", owner->units)};
    weft_expr *states[MOST_STATES] = {0};
    int count = owner->kind->state_count;
    owner->kind->advance(&self, states);
    for (int k = 0; k < count; k++)
        states[k] = within_length(owner, self.time, self.row, states[k], old_state(&self, k));
    weft_compute_tuple(part_of(along, "state"), WEFT_EXPRS(self.row, self.unit),
                       (weft_exprs){count, states}, turn->next);
    turn->stacked[0] = turn->next[HIDDEN];
}

static weft_tensor *initial_state(const pass *self, const char *part, weft_tensor *given)
{
    const layer *owner = self->owner;
    draft result = draft_part(&self->blank, part);
    weft_expr *row = draft_axis(&result, "row", owner->batch);
    weft_expr *unit = draft_axis(&result, "unit", owner->units);
    expr_list indices;
    in_layout(owner, &indices, weft_index(result.context, self->number), row, unit);
    weft_expr *value = given ? weft_at(given, exprs_of(&indices))
                             : weft_real(result.context, weft_tensor_type(owner->input), 0);
    return draft_finish(&result, widen_half(value));
}

static void run_pass(pass *self, weft_tensor *input)
{
    const layer *owner = self->owner;
    const weft_recurrent_options *options = &owner->options;
    int gates = owner->kind->gate_count, count = owner->kind->state_count;
    weft_tensor *weights = gate_rows(self, "input.weights", options->input_weights, 0, gates);
    weft_tensor *bias = gate_rows(self, "input.bias", options->bias, 0, gates);
    self->from_input = weft_matmul(part_of(self, "input"), input, weights,
                                   (weft_matmul_options){.transpose_right = true, .bias = bias});
    weft_tensor *initial[] = {initial_state(self, "first_hidden", options->initial_hidden),
                              initial_state(self, "first_cell", options->initial_cell)};
    if (!is_known_as(owner->steps, 1)) {
        weft_repeat(self->blank.name,
                    (weft_repeat_options){owner->steps, NULL, count, initial, 1, take_step, self},
                    self->results);
        return;
    }
    /* A streaming model takes one step in each call, and needs none of a loop's copies. */
    weft_tensor **stacked = &self->results[count];
    weft_turn only = {weft_index(self->blank.context, 0), initial, self->results, stacked, NULL};
    take_step(&only, self);
    *stacked = weft_reshape(part_of(self, "stacked"), *stacked,
                            WEFT_EXPRS(owner->steps, owner->batch, owner->units));
}

/* Joins one result of each pass. Past the states, that is the sequence. */
static weft_tensor *joined_result(const layer *self, const pass *passes, draft result, int which)
{
    bool is_sequence = which == self->kind->state_count;
    weft_expr *zero = weft_index(result.context, 0);
    weft_expr *row = self->options.batch_first ? draft_axis(&result, NULL, self->batch) : NULL;
    weft_expr *time = is_sequence ? draft_axis(&result, NULL, self->steps) : zero;
    weft_expr *direction =
        draft_axis(&result, NULL, weft_index(result.context, self->direction_count));
    row = row ? row : draft_axis(&result, NULL, self->batch);
    weft_expr *unit = draft_axis(&result, NULL, self->units);
    weft_expr *value = NULL;
    for (int i = 0; i < self->direction_count; i++) {
        weft_tensor *source = passes[i].results[which];
        weft_expr *own = is_sequence ? WEFT_AT(source, time_of(&passes[i], time), row, unit)
                                     : WEFT_AT(source, row, unit);
        value = i == 0 ? own : weft_select(weft_equal(direction, zero), value, own);
    }
    value = within_length(self, time, row, value, weft_like(value, 0));
    return draft_finish(&result, weft_cast(weft_tensor_type(self->input), value));
}

static void expect_parameter(layer *self, const weft_tensor *given, weft_exprs shape)
{
    if (given && expect_same_type(&self->blank, self->input, given))
        assume_shape(&self->blank, given, shape);
}

static void check_lengths(layer *self)
{
    draft *blank = &self->blank;
    weft_tensor *lengths = self->options.lengths;
    assume_shape(blank, lengths, WEFT_EXPRS(self->batch));
    if (!weft_type_is_integer(weft_tensor_type(lengths)))
        weft_fail(blank->context, WEFT_BAD_ARGUMENT, "the lengths %s must be integers",
                  tensor_label(lengths));
    weft_expr *zero = weft_index(blank->context, 0);
    weft_expr *row = weft_reduce_axis("row", zero, self->batch);
    weft_expr *fits = weft_within(weft_cast(WEFT_INDEX, WEFT_AT(lengths, row)), zero,
                                  weft_add_int(self->steps, 1));
    assume_everywhere(blank, "lengths_fit", WEFT_EXPRS(row), fits,
                      weft_format(blank->context, "a length in '%s' is out of range for %s",
                                  weft_tensor_name(lengths), tensor_label(self->input)));
}

static bool measure_layer(layer *self)
{
    const weft_recurrent_options *options = &self->options;
    weft_context *context = self->blank.context;
    if (weft_rank(self->input) != 3 || weft_rank(options->hidden_weights) != 3)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s and %s must each have three axes",
                  tensor_label(self->input), tensor_label(options->hidden_weights));
    if ((unsigned)options->direction > WEFT_BIDIRECTIONAL || !(options->clip >= 0))
        weft_fail(context, WEFT_BAD_ARGUMENT, "'%s' has a negative clip, or no weft_direction",
                  self->blank.name);
    if (self->kind->state_count == 1 && (options->initial_cell || options->peepholes))
        weft_fail(context, WEFT_BAD_ARGUMENT, "only an LSTM has a cell and peepholes");
    self->direction_count = options->direction == WEFT_BIDIRECTIONAL ? 2 : 1;
    self->steps = weft_dim(self->input, options->batch_first ? 1 : 0);
    self->batch = weft_dim(self->input, options->batch_first ? 0 : 1);
    self->units = weft_dim(options->hidden_weights, 2);
    weft_expr *directions = weft_index(context, self->direction_count);
    weft_expr *rows = weft_mul_int(self->units, self->kind->gate_count);
    expr_list state;
    in_layout(self, &state, directions, self->batch, self->units);
    expect_parameter(self, options->input_weights,
                     WEFT_EXPRS(directions, rows, weft_dim(self->input, 2)));
    expect_parameter(self, options->hidden_weights, WEFT_EXPRS(directions, rows, self->units));
    expect_parameter(self, options->bias, WEFT_EXPRS(directions, weft_mul_int(rows, 2)));
    expect_parameter(self, options->initial_hidden, exprs_of(&state));
    expect_parameter(self, options->initial_cell, exprs_of(&state));
    expect_parameter(self, options->peepholes,
                     WEFT_EXPRS(directions, weft_mul_int(self->units, 3)));
    if (options->lengths)
        check_lengths(self);
    return !draft_failed(&self->blank);
}

static weft_recurrence recurrent_layer(const char *name, const cell_kind *kind, weft_tensor *input,
                                       weft_recurrent_options options)
{
    layer self = {.kind = kind, .options = options, .input = input};
    draft *blank = &self.blank;
    if (!draft_begin(blank, name, input) || !expect_floats(blank, input) ||
        !expect_tensor(blank, options.input_weights) ||
        !expect_tensor(blank, options.hidden_weights) || !measure_layer(&self))
        return (weft_recurrence){0};
    /* Every result reads this copy, so it alone carries the checks. */
    weft_tensor *wide =
        draft_attach(blank, weft_map(draft_part(blank, "checked").name, input, widen_half));
    blank->assumption_count = 0;
    pass passes[2];
    for (int i = 0; i < self.direction_count; i++) {
        bool is_backward = i == 1 || options.direction == WEFT_BACKWARD;
        passes[i] = (pass){&self, draft_part(blank, is_backward ? "backward" : "forward"), i,
                           .is_backward = is_backward};
        run_pass(&passes[i], wide);
    }
    weft_recurrence result = {.sequence = joined_result(&self, passes, *blank, kind->state_count)};
    result.hidden = joined_result(&self, passes, draft_part(blank, "hidden"), HIDDEN);
    if (kind->state_count > CELL)
        result.cell = joined_result(&self, passes, draft_part(blank, "cell"), CELL);
    return draft_failed(blank) ? (weft_recurrence){0} : result;
}

weft_recurrence weft_lstm(const char *name, weft_tensor *input, weft_recurrent_options options)
{
    return recurrent_layer(name, &(cell_kind){4, 2, advance_lstm}, input, options);
}

weft_recurrence weft_gru(const char *name, weft_tensor *input, weft_recurrent_options options)
{
    return recurrent_layer(name, &(cell_kind){3, 1, advance_gru}, input, options);
}

weft_recurrence weft_rnn(const char *name, weft_tensor *input, weft_recurrent_options options)
{
    return recurrent_layer(name, &(cell_kind){1, 1, advance_rnn}, input, options);
}
