/* Each dot-product instruction wants its data in one type, side by side, with nothing subtracted.
 * So a layer offers a form for each such type, and the default rules take the one that suits.
 *
 * The form "int8" or "uint8" first copies the input into that type, if it differs, and pads it with
 * its zero point. The zero point then adds the same to each sum of a channel, and moves into the
 * bias. "int16" subtracts it in the copy instead. A convolution with few channels has too few terms
 * side by side, so forms such as "int8_patches" also copy each window into a row (im2col). */
#include "ir/ops/integer_forms.h"

/* No instruction takes more terms at once, so this many channels need no patches. */
static const int64_t ENOUGH_CHANNELS = 16;
/* Patches hold their weights again at compile time, and a row must fit a small memory. */
static const int64_t LONGEST_PATCH = 1024;

/* Padding that reaches further than this would make a copy of mostly nothing. */
static const int64_t WIDEST_PADDING = 1024;

/* The input as a form holds it. */
typedef struct operand {
    weft_tensor *tensor;
    weft_expr *zero_point; /* an int32 */
    expr_list source;      /* where each term reads it */
    weft_expr *is_inside;  /* NULL unless the sum still has to skip the padding */
} operand;

static weft_expr *lowest_of(weft_context *context, weft_type type)
{
    return weft_simplify(weft_cast(WEFT_I32, weft_lowest(context, type)));
}

/* What a copy into `type` takes from each element. */
static weft_expr *shift_for(const integer_layer *layer, weft_type type)
{
    weft_context *context = layer->shape->result.context;
    weft_type stored = weft_tensor_type(layer->shape->what.input.tensor);
    return type == WEFT_I16 ? layer->zero_point
                            : weft_sub(lowest_of(context, stored), lowest_of(context, type));
}

/* The axes of a copy, and the input's indices there. Padding reaches as far as the windows do. */
static weft_expr *add_copy_axes(const contraction *shape, bool pads, draft *copy,
                                expr_list *indices, expr_list *source)
{
    const weft_tensor *input = shape->what.input.tensor;
    weft_expr *is_inside = weft_integer(copy->context, WEFT_BOOL, true);
    for (int i = 0; i < weft_rank(input); i++) {
        const window_axis *axis = pads && i >= 2 ? &shape->what.axes[i - 2] : NULL;
        if (!axis || !axis->may_leave_input) {
            push_expr(indices, draft_axis(copy, NULL, weft_dim(input, i)));
            continue;
        }
        weft_expr *extent = weft_add_int(weft_mul_int(weft_add_int(axis->places, -1), axis->stride),
                                         ((axis->kernel - 1) * axis->dilation) + 1);
        extent = weft_simplify(weft_max(extent, weft_like(extent, 0)));
        weft_expr *index = weft_sub(draft_axis(copy, NULL, extent), axis->pad_begin);
        push_expr(indices, index);
        is_inside = weft_and(is_inside, weft_within(index, weft_like(index, 0), axis->extent));
        source->items[i] = weft_add(source->items[i], axis->pad_begin);
    }
    return is_inside;
}

static operand convert_input(const integer_layer *layer, weft_type type, bool must_pad)
{
    const contraction *shape = layer->shape;
    weft_tensor *input = shape->what.input.tensor;
    weft_expr *shift = weft_simplify(shift_for(layer, type));
    weft_expr *zero = type == WEFT_I16 ? weft_like(shift, 0) : weft_sub(layer->zero_point, shift);
    operand made = {input, weft_simplify(zero), shape->source, shape->is_inside};
    bool pads = shape->is_inside && (must_pad || !is_known_as(made.zero_point, 0));
    if (!pads && type == weft_tensor_type(input))
        return made;
    draft copy = draft_part(&shape->result, weft_type_name(type));
    expr_list indices = {0};
    weft_expr *is_inside = add_copy_axes(shape, pads, &copy, &indices, &made.source);
    weft_expr *value = weft_cast(type, weft_at(input, exprs_of(&indices)));
    if (!is_known_as(shift, 0)) /* between bytes, this wraps */
        value = weft_sub(value, weft_simplify(weft_cast(type, shift)));
    if (pads)
        value = weft_select(is_inside, value, weft_simplify(weft_cast(type, made.zero_point)));
    made.tensor = draft_finish(&copy, value);
    made.is_inside = pads ? NULL : made.is_inside;
    return made;
}

/* A table of `bias - zero_point * weight_sums`, read at the channel; NULL if it is all zeros. */
static weft_expr *channel_offset(const integer_layer *layer, const char *part,
                                 const weft_array *bias, int64_t zero_point)
{
    const draft *result = &layer->shape->result;
    weft_array *offsets = weft_array_create(result->context, WEFT_I32, 1, &layer->channels);
    bool has_offsets = false;
    for (int64_t i = 0; offsets && i < layer->channels; i++) {
        int64_t offset = (bias ? weft_array_get_integer(bias, i) : 0) -
                         (zero_point * (int64_t)layer->weight_sums[i]);
        weft_array_set_integer(offsets, i, offset);
        has_offsets |= offset != 0;
    }
    weft_tensor *table = constant_part(result, part, offsets);
    return has_offsets ? WEFT_AT(table, layer->shape->channel) : NULL;
}

/* Each step wraps at 32 bits, so the sum ends as the first form's does. */
static weft_tensor *finish_form(const integer_layer *layer, const contraction *terms,
                                weft_expr *zero_point)
{
    weft_expr *sum =
        sum_of_products(terms, weft_cast(WEFT_I32, terms->left), weft_cast(WEFT_I32, terms->right));
    int64_t known = 0;
    bool is_known = weft_as_integer(zero_point, &known);
    weft_expr *bias = channel_offset(layer, "bias", layer->bias, is_known ? known : 0);
    weft_expr *sums = is_known ? NULL : channel_offset(layer, "weight_sums", NULL, -1);
    if (bias)
        sum = weft_add(sum, bias);
    if (sums)
        sum = weft_sub(sum, weft_mul(zero_point, sums));
    return draft_finish(&layer->shape->result, layer->finish ? layer->finish(layer, sum) : sum);
}

static weft_tensor *plain_form(const integer_layer *layer, weft_type type)
{
    operand data = convert_input(layer, type, false);
    contraction terms = *layer->shape;
    terms.left = weft_at(data.tensor, exprs_of(&data.source));
    terms.is_inside = data.is_inside;
    return finish_form(layer, &terms, data.zero_point);
}

/* Weights [outputs, channels, taps...] as a matrix whose rows have the channels last. */
static weft_tensor *flatten_weights(const contraction *shape, int64_t outputs, int64_t channels)
{
    const weft_array *values = weft_tensor_values(shape->what.weights.tensor);
    weft_type type = weft_array_type(values);
    int64_t taps = shape->taps / channels;
    weft_array *flat =
        weft_array_create(shape->result.context, type, 2, (int64_t[]){outputs, shape->taps});
    for (int64_t i = 0; flat && i < outputs * shape->taps; i++) {
        int64_t within = i % shape->taps;
        weft_array_set_integer(flat, i - within + (within % taps * channels) + (within / taps),
                               weft_array_get_integer(values, i));
    }
    return constant_part(&shape->result, "rows", flat);
}

/* patches[n, places..., taps..., channel] */
static weft_tensor *copy_patches(const contraction *shape, weft_tensor *padded)
{
    draft copy = draft_part(&shape->result, "patches");
    const window_axis *axes = shape->what.axes;
    expr_list indices = {.count = weft_rank(padded)};
    indices.items[0] = draft_axis(&copy, "n", weft_dim(padded, 0));
    for (int i = 0; i < shape->what.spatial_count; i++)
        indices.items[i + 2] =
            weft_mul_int(draft_axis(&copy, axes[i].name, axes[i].places), axes[i].stride);
    for (int i = 0; i < shape->what.spatial_count; i++) {
        weft_expr *tap = draft_axis(&copy, weft_format(copy.context, "k%s", axes[i].name),
                                    weft_index(copy.context, axes[i].kernel));
        weft_expr *index = weft_add(indices.items[i + 2], weft_mul_int(tap, axes[i].dilation));
        indices.items[i + 2] = axes[i].may_leave_input ? index : weft_sub(index, axes[i].pad_begin);
    }
    indices.items[1] = draft_axis(&copy, "c", weft_dim(padded, 1));
    return draft_finish(&copy, weft_at(padded, exprs_of(&indices)));
}

static weft_tensor *patch_form(const integer_layer *layer, weft_type type, weft_tensor *rows)
{
    const contraction *shape = layer->shape;
    weft_context *context = shape->result.context;
    operand data = convert_input(layer, type, true);
    weft_tensor *patches = copy_patches(shape, data.tensor);
    if (!patches)
        return NULL;
    weft_expr *term =
        weft_reduce_axis("rk", weft_index(context, 0), weft_index(context, shape->taps));
    expr_list source = {0};
    for (int i = 0; i < shape->result.axes.count; i++)
        if (i != 1)
            push_expr(&source, shape->result.axes.items[i]);
    push_unflattened(&source, term,
                     (weft_exprs){source.count, weft_shape(patches).items + source.count});
    contraction terms = {.reduce_axes = {1, {term}},
                         .left = weft_at(patches, exprs_of(&source)),
                         .right = WEFT_AT(rows, shape->channel, term)};
    return finish_form(layer, &terms, data.zero_point);
}

/* The weights for the forms with patches, or NULL if the layer has no use for those. */
static weft_tensor *weights_for_patches(const integer_layer *layer)
{
    const contraction *shape = layer->shape;
    int64_t channels = 0;
    if (shape->what.kind != OPERATION_CONV || shape->what.groups != 1 ||
        !weft_as_integer(weft_dim(shape->what.weights.tensor, 1), &channels) ||
        channels >= ENOUGH_CHANNELS || shape->taps <= channels || shape->taps > LONGEST_PATCH)
        return NULL;
    return flatten_weights(shape, layer->channels, channels);
}

static bool has_wide_padding(const operation *what)
{
    for (int i = 0; i < what->spatial_count; i++) {
        const window_axis *axis = &what->axes[i];
        int64_t before = 0, after = 0;
        bool is_fixed =
            weft_as_integer(axis->pad_begin, &before) && weft_as_integer(axis->pad_end, &after);
        if ((is_fixed ? before + after : axis->kernel * axis->dilation) > WIDEST_PADDING)
            return true;
    }
    return false;
}

weft_tensor *offer_integer_forms(weft_tensor *result, const integer_layer *layer)
{
    static const weft_type types[] = {WEFT_I8, WEFT_U8, WEFT_I16};
    if (!result || weft_type_size(weft_tensor_type(layer->shape->what.input.tensor)) != 1 ||
        has_wide_padding(&layer->shape->what))
        return result;
    weft_context *context = layer->shape->result.context;
    weft_tensor *rows = weights_for_patches(layer);
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        const char *name = weft_type_name(types[i]);
        result = weft_offer(result, name, plain_form(layer, types[i]));
        if (rows)
            result = weft_offer(result, weft_format(context, "%s_patches", name),
                                patch_form(layer, types[i], rows));
    }
    return result;
}
