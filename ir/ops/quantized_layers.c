/* Quantised convolutions and matrix products: integer sums, and a factor for each channel. The
 * exact forms differ only in how they apply that factor. */
#include "ir/ops/exact_arithmetic.h"
#include "ir/ops/integer_forms.h"

#include <math.h>

/* What a quantised layer needs to know of each output channel. */
typedef struct channel_totals {
    int64_t count;
    double *sums;       /* of the weights, if they are constant */
    double *magnitudes; /* a bound on the sum of their sizes */
    channel_factors scaling;
} channel_totals;

static void total_weights(const contraction *self, const weft_tensor *weights,
                          const channel_totals *totals)
{
    const weft_array *values = weft_tensor_values(weights);
    if (!values || (weft_rank(weights) > 2 && self->what.channel_axis > 0)) {
        double largest = reach_of((weft_quantized){(weft_tensor *)weights, 1, 0});
        for (int64_t channel = 0; channel < totals->count; channel++) {
            totals->magnitudes[channel] = largest * (double)self->taps;
            totals->sums[channel] = NAN;
        }
        return;
    }
    int64_t run = self->what.channel_axis == 0 ? self->taps : 1;
    for (int64_t position = 0; position < weft_array_count(values); position++) {
        double weight = weft_array_get_real(values, position);
        totals->sums[position / run % totals->count] += weight;
        totals->magnitudes[position / run % totals->count] += fabs(weight);
    }
}

/* Fills `totals`, whose count is set. Gives the array that holds them, for the caller to free. */
static weft_array *measure_channels(const contraction *self, weft_quantized input,
                                    weft_quantized_weights weights, weft_quantization to,
                                    channel_totals *totals)
{
    int64_t count = totals->count;
    weft_array *room = weft_array_create(self->result.context, WEFT_F64, 2, (int64_t[]){3, count});
    if (!room)
        return NULL;
    double *rows = weft_array_data(room);
    *totals =
        (channel_totals){count, rows + count, rows + (2 * count), {weights.scale_count, rows, 0}};
    for (int64_t i = 0; i < weights.scale_count; i++)
        rows[i] = input.scale * weights.scales[i] / to.scale;
    total_weights(self, weights.tensor, totals);
    const weft_array *bias = weft_tensor_values(self->what.bias);
    for (int64_t i = 0; i < count; i++) {
        double given = bias ? weft_array_get_real(bias, i) : 0;
        totals->scaling.largest_sum = fmax(totals->scaling.largest_sum,
                                           fabs(given) + (reach_of(input) * totals->magnitudes[i]));
    }
    return room;
}

/* Where the bias makes the sums wide, the products may still be added in 32 bits. */
static weft_type accumulator_type(const contraction *self, weft_quantized input,
                                  const channel_totals *totals)
{
    for (int64_t i = 0; self->has_wide_sums && i < totals->count; i++)
        if (reach_of(input) * totals->magnitudes[i] > INT32_MAX)
            return WEFT_I64;
    return WEFT_I32;
}

typedef struct rescaled_layer {
    integer_layer base;
    const channel_factors *scaling;
    weft_quantization to;
} rescaled_layer;

static weft_expr *rescale_sum(const integer_layer *base, weft_expr *sum)
{
    const rescaled_layer *self = (const rescaled_layer *)base;
    const contraction *shape = base->shape;
    return (shape->what.is_exact ? exactly_by_channel : rescaled_by_channel)(
        &shape->result, self->scaling, sum, shape->channel, self->to);
}

/* Where every tap is read, the input's zero point adds the same to each sum of a channel. Then it
 * moves into the bias, and the products are of the bytes as they are stored. */
static weft_tensor *finish_quantized(const contraction *self, weft_quantized input,
                                     const weft_array *bias, const channel_totals *totals,
                                     weft_quantization to)
{
    bool folds = !self->is_inside && !isnan(totals->sums[0]);
    weft_type type = self->has_wide_sums ? WEFT_I64 : WEFT_I32;
    weft_array *offsets = weft_array_create(self->result.context, type, 1, &totals->count);
    bool has_offsets = false;
    for (int64_t i = 0; offsets && i < totals->count; i++) {
        double given = bias ? weft_array_get_real(bias, i) : 0;
        double offset = given - (folds ? (double)input.zero_point * totals->sums[i] : 0);
        weft_array_set_integer(offsets, i, (int64_t)fmin(fmax(offset, -0x1p62), 0x1p62));
        has_offsets |= offset != 0;
    }
    weft_tensor *table = constant_part(&self->result, "bias", offsets);
    weft_expr *left = folds ? weft_cast(WEFT_I32, self->left) : centred_integer(input, self->left);
    weft_type narrow = accumulator_type(self, input, totals);
    weft_expr *sum = weft_cast(
        type, sum_of_products(self, weft_cast(narrow, left), weft_cast(narrow, self->right)));
    if (has_offsets)
        sum = weft_add(sum, WEFT_AT(table, self->channel));
    rescaled_layer layer = {{self, weft_integer(self->result.context, WEFT_I32, input.zero_point),
                             totals->count, totals->sums, bias, rescale_sum},
                            &totals->scaling,
                            to};
    weft_tensor *result = draft_finish(&self->result, rescale_sum(&layer.base, sum));
    return isnan(totals->sums[0]) ? result : offer_integer_forms(result, &layer.base);
}

static bool has_fixed_channels(const contraction *self, int64_t *count)
{
    return weft_as_integer(channel_count(self, self->what.weights.tensor), count) && *count > 0 &&
           (!self->what.bias || weft_tensor_values(self->what.bias));
}

static bool has_scale_for_each(weft_quantized_weights weights, int64_t count)
{
    return weights.scales && (weights.scale_count == 1 || weights.scale_count == count);
}

static bool is_scale(double value)
{
    return value > 0 && isfinite(value);
}

static bool expect_layer(contraction *self, weft_quantized_weights weights, const weft_tensor *bias,
                         int64_t *count)
{
    weft_context *context = self->result.context;
    if (!has_fixed_channels(self, count))
        weft_fail(context, WEFT_UNSUPPORTED,
                  "'%s' needs a fixed, positive number of outputs, and a constant bias",
                  self->result.name);
    else if (!has_scale_for_each(weights, *count))
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s needs one scale, or one for each output",
                  tensor_label(weights.tensor));
    for (int64_t i = 0; i < weights.scale_count && !draft_failed(&self->result); i++)
        if (!is_scale(weights.scales[i]))
            weft_fail(context, WEFT_BAD_ARGUMENT,
                      "a scale of %s is %g, but must be positive and finite",
                      tensor_label(weights.tensor), weights.scales[i]);
    return !draft_failed(&self->result) &&
           (!bias || expect_channel_bias(self, weights.tensor, bias));
}

static weft_tensor *quantized_layer(contraction *self, weft_quantized input,
                                    weft_quantized_weights weights, weft_quantization to)
{
    const weft_tensor *bias = self->what.bias;
    channel_totals totals = {0};
    if (!expect_rescalable(&self->result, input, to) ||
        !expect_layer(self, weights, bias, &totals.count))
        return NULL;
    weft_array *room = measure_channels(self, input, weights, to, &totals);
    if (!room)
        return NULL;
    weft_tensor *result = finish_quantized(self, input, weft_tensor_values(bias), &totals, to);
    weft_array_free(room);
    self->what.input = input;
    self->what.to = to;
    self->what.weights = weights;
    return describe_as(result, &self->what);
}

weft_tensor *weft_quantized_conv(const char *name, weft_quantized input,
                                 weft_quantized_weights weights, weft_conv_options options,
                                 weft_quantization to)
{
    contraction self;
    if (!begin_conv(&self, name, input.tensor, weights.tensor, options))
        return NULL;
    return quantized_layer(&self, input, weights, to);
}

weft_tensor *weft_quantized_matmul(const char *name, weft_quantized left,
                                   weft_quantized_weights right, weft_matmul_options options,
                                   weft_quantization to)
{
    contraction self;
    if (!begin_matmul(&self, name, left.tensor, right.tensor, options))
        return NULL;
    return quantized_layer(&self, left, right, to);
}

static weft_tensor *exact_layer(contraction *self, weft_quantized input,
                                weft_quantized_weights weights, weft_quantization to)
{
    const weft_tensor *bias = self->what.bias;
    if (!weft_type_is_integer(weft_tensor_type(weights.tensor)))
        return REFUSE(&self->result, "%s must hold integers", tensor_label(weights.tensor));
    self->what.is_exact = true;
    self->has_wide_sums =
        weft_tensor_type(input.tensor) == WEFT_I16 && (!bias || weft_tensor_type(bias) == WEFT_I64);
    return quantized_layer(self, input, weights, to);
}

weft_tensor *weft_exact_conv(const char *name, weft_quantized input, weft_quantized_weights weights,
                             weft_conv_options options, weft_quantization to)
{
    contraction self;
    if (!begin_conv(&self, name, input.tensor, weights.tensor, options))
        return NULL;
    return exact_layer(&self, input, weights, to);
}

weft_tensor *weft_exact_matmul(const char *name, weft_quantized left, weft_quantized_weights right,
                               weft_matmul_options options, weft_quantization to)
{
    contraction self;
    if (!begin_matmul(&self, name, left.tensor, right.tensor, options))
        return NULL;
    return exact_layer(&self, left, right, to);
}

static bool can_rescale_layer(const contraction *self, weft_quantized input,
                              weft_quantized_weights weights, weft_quantization to)
{
    channel_totals totals = {0};
    bool fits = is_scale(input.scale) && has_fixed_channels(self, &totals.count) &&
                has_scale_for_each(weights, totals.count);
    for (int64_t i = 0; fits && i < weights.scale_count; i++)
        fits = is_scale(weights.scales[i]);
    weft_array *room = fits ? measure_channels(self, input, weights, to, &totals) : NULL;
    fits = room && can_rescale_by_channel(&totals.scaling);
    weft_array_free(room);
    return fits;
}

bool can_rescale_conv(weft_quantized input, weft_quantized_weights weights,
                      weft_conv_options options, weft_quantization to)
{
    contraction self;
    return weights.tensor && begin_conv(&self, "layer", input.tensor, weights.tensor, options) &&
           can_rescale_layer(&self, input, weights, to);
}

bool can_rescale_matmul(weft_quantized left, weft_quantized_weights right,
                        weft_matmul_options options, weft_quantization to)
{
    contraction self;
    return right.tensor && begin_matmul(&self, "layer", left.tensor, right.tensor, options) &&
           can_rescale_layer(&self, left, right, to);
}

static weft_tensor *offer_for_sums(weft_tensor *sums, const contraction *self,
                                   weft_expr *zero_point)
{
    int64_t count = 0;
    if (!has_fixed_channels(self, &count))
        return sums;
    weft_array *room = weft_array_create(self->result.context, WEFT_F64, 2, (int64_t[]){2, count});
    if (!room)
        return NULL;
    double *rows = weft_array_data(room);
    total_weights(self, self->what.weights.tensor,
                  &(channel_totals){count, rows, rows + count, {0}});
    if (!isnan(rows[0]))
        sums =
            offer_integer_forms(sums, &(integer_layer){self, zero_point, count, rows, NULL, NULL});
    weft_array_free(room);
    return sums;
}

weft_tensor *offer_integer_conv(weft_tensor *sums, weft_tensor *input, weft_expr *zero_point,
                                weft_tensor *weights, weft_conv_options options)
{
    contraction self;
    return sums && begin_conv(&self, weft_tensor_name(sums), input, weights, options)
               ? offer_for_sums(sums, &self, zero_point)
               : NULL;
}

weft_tensor *offer_integer_matmul(weft_tensor *sums, weft_tensor *input, weft_expr *zero_point,
                                  weft_tensor *weights)
{
    contraction self;
    return sums && begin_matmul(&self, weft_tensor_name(sums), input, weights,
                                (weft_matmul_options){0})
               ? offer_for_sums(sums, &self, zero_point)
               : NULL;
}
