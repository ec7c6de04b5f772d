/* Recurrent layers. */
#include "compiler/model/call.h"

#include <weft/control_ops.h>

#include <inttypes.h>

/* The variant of a row is the number of its activations. */
enum {
    RNN = 1,
    GRU,
    LSTM
};

typedef enum activation_kind {
    RELU,
    TANH,
    SIGMOID,
    SOFTSIGN,
    SOFTPLUS,
    LEAKY_RELU, /* from here on they take an alpha */
    THRESHOLDED_RELU,
    ELU,
    AFFINE, /* and from here on a beta too */
    SCALED_TANH,
    HARD_SIGMOID,
} activation_kind;

static const char *const ACTIVATION_NAMES = "Relu Tanh Sigmoid Softsign Softplus LeakyRelu "
                                            "ThresholdedRelu Elu Affine ScaledTanh HardSigmoid";

typedef struct activation {
    activation_kind kind;
    double alpha;
    double beta;
} activation;

static weft_expr *activate(weft_expr *x, const void *data)
{
    const activation *self = data;
    weft_expr *alpha = weft_like(x, self->alpha), *beta = weft_like(x, self->beta);
    weft_expr *zero = weft_like(x, 0);
    switch (self->kind) {
    case RELU:
        return weft_relu(x);
    case TANH:
        return weft_tanh(x);
    case SIGMOID:
        return weft_sigmoid(x);
    case SOFTSIGN:
        return weft_div(x, weft_add(weft_like(x, 1), weft_abs(x)));
    case SOFTPLUS:
        return weft_softplus(x);
    case LEAKY_RELU:
        return leak(x, alpha);
    case THRESHOLDED_RELU:
        return weft_select(weft_greater(x, alpha), x, zero);
    case ELU:
        return weft_elu(x, self->alpha);
    case AFFINE:
        return weft_add(weft_mul(x, alpha), beta);
    case SCALED_TANH:
        return weft_mul(alpha, weft_tanh(weft_mul(x, beta)));
    default:
        return weft_hard_sigmoid(x, self->alpha, self->beta);
    }
}

/* Each activation that has such a parameter takes the next of the list. */
static double next_parameter(const call *self, const char *name, int *taken, double otherwise)
{
    const model_attribute *list = find_attribute(self->node, name);
    if (list && list->kind != ATTRIBUTE_REALS && list->kind != ATTRIBUTE_INTEGERS)
        weft_fail(self->context, WEFT_BAD_FILE, "the attribute '%s' must be a list of numbers",
                  name);
    return list && !call_failed(self) && *taken < list->count ? list->reals[(*taken)++] : otherwise;
}

static void read_activations(const call *self, weft_recurrent_options *options)
{
    static const float usual_alphas[] = {
        [LEAKY_RELU] = 0.01F, [THRESHOLDED_RELU] = 1, [ELU] = 1,
        [AFFINE] = 1,         [SCALED_TANH] = 1,      [HARD_SIGMOID] = 0.2F};
    static const float usual_betas[] = {[SCALED_TANH] = 1, [HARD_SIGMOID] = 0.5F};
    const model_attribute *names = find_attribute(self->node, "activations");
    int each = self->row->variant, alphas = 0, betas = 0;
    int count = options->direction == WEFT_BIDIRECTIONAL ? 2 * each : each;
    if (names && (names->kind != ATTRIBUTE_STRINGS || names->count < count))
        weft_fail(self->context, WEFT_BAD_FILE, "'activations' must be a list of %d names", count);
    for (int i = 0; names && i < count && !call_failed(self); i++) {
        int kind = find_word(ACTIVATION_NAMES, names->strings[i]);
        if (kind < 0) {
            weft_fail(self->context, WEFT_UNSUPPORTED,
                      "an activation is \"%s\", but weft takes one of these: %s", names->strings[i],
                      ACTIVATION_NAMES);
            return;
        }
        activation *chosen = ARENA_NEW(self->context, activation, 1);
        chosen->kind = (activation_kind)kind;
        if (kind >= LEAKY_RELU)
            chosen->alpha = next_parameter(self, "activation_alpha", &alphas, usual_alphas[kind]);
        if (kind >= AFFINE)
            chosen->beta = next_parameter(self, "activation_beta", &betas, usual_betas[kind]);
        options->activations[i / each][i % each] = (weft_activation){activate, chosen};
    }
}

static weft_tensor *convert_recurrent(call *self)
{
    weft_recurrent_options options = {
        .input_weights = self->inputs[1],
        .hidden_weights = self->inputs[2],
        .bias = self->inputs[3],
        .lengths = self->inputs[4],
        .initial_hidden = self->inputs[5],
        .initial_cell = self->inputs[6],
        .peepholes = self->inputs[7],
        .direction = choice_attribute(self, "direction", "forward reverse bidirectional", 0),
        .batch_first = flag_attribute(self, "layout", false),
        .input_forget = flag_attribute(self, "input_forget", false),
        .linear_before_reset = integer_attribute(self, "linear_before_reset", 0) != 0,
        .clip = real_attribute(self, "clip", 0)};
    read_activations(self, &options);
    int64_t units = 0;
    if (weft_as_integer(weft_dim(options.hidden_weights, -1), &units) &&
        integer_attribute(self, "hidden_size", units) != units)
        return MALFORMED(self, "'hidden_size' must be %" PRId64 ", to fit the weights %s", units,
                         tensor_label(options.hidden_weights));
    int kind = self->row->variant;
    weft_recurrence result = (kind == LSTM  ? weft_lstm
                              : kind == GRU ? weft_gru
                                            : weft_rnn)(self->name, self->inputs[0], options);
    self->outputs[1] = result.hidden;
    self->outputs[2] = result.cell;
    return result.sequence;
}

#define RECURRENT                                                                                  \
    "activation_alpha activation_beta activations clip direction hidden_size layout "              \
    "output_sequence"

static const model_operator rows[] = {
    {"GRU", 3, 6, FLOATS, convert_recurrent, RECURRENT " linear_before_reset", .more_outputs = 1,
     .variant = GRU},
    {"LSTM", 3, 8, FLOATS, convert_recurrent, RECURRENT " input_forget", .more_outputs = 2,
     .variant = LSTM, .note = "`clip` bounds the gates, and not the cell."},
    {"RNN", 3, 6, FLOATS, convert_recurrent, RECURRENT, .more_outputs = 1, .variant = RNN},
    {0},
};

const operator_table recurrent_operators = {"Recurrent layers", "", rows};
