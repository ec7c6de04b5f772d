/* Batch normalisation, which scales and shifts each channel. After a convolution whose
 * weights are constants it moves into those, and costs nothing at run time. */
#include "compiler/model/call.h"

/* The elements are the scale and the variance. */
static weft_expr *normalizing_factor(weft_expr *const *elements, const void *data)
{
    weft_expr *variance = widen_half(elements[1]);
    weft_expr *epsilon = weft_like(variance, real_attribute(data, "epsilon", 1e-5F));
    weft_expr *deviation = weft_sqrt(weft_add(variance, epsilon));
    return weft_div(weft_cast(weft_expr_type(variance), elements[0]), deviation);
}

/* The elements are the value, the factor, the mean and the bias. The last two may be NULL. */
static weft_expr *normalize(weft_expr *const *elements, const void *data)
{
    (void)data;
    weft_expr *value = widen_half(elements[0]);
    weft_type wide = weft_expr_type(value);
    if (elements[2])
        value = weft_sub(value, weft_cast(wide, elements[2]));
    value = weft_mul(value, weft_cast(wide, elements[1]));
    if (elements[3])
        value = weft_add(value, weft_cast(wide, elements[3]));
    return weft_cast(weft_expr_type(elements[0]), value);
}

static weft_tensor *normalized_along(const call *self, const char *name, weft_tensor *input,
                                     weft_tensor *factors, int axis)
{
    weft_tensor *operands[] = {input, along_axis(self, factors, input, axis),
                               along_axis(self, self->inputs[3], input, axis),
                               along_axis(self, self->inputs[2], input, axis)};
    return weft_elementwise(name, COUNT_OF(operands), operands, normalize, NULL);
}

static bool has_constant_parameters(const importer *owner, const model_node *node)
{
    for (int i = 1; i < node->input_count; i++)
        if (node->inputs[i] && imported(owner, node->inputs[i])->depends != ON_NOTHING)
            return false;
    return true;
}

/* The convolution before the node, with the normalisation in its weights and bias. */
static weft_tensor *normalized_conv(const call *self, const model_node *node, weft_tensor *factors)
{
    call conv = begin_call(self->owner, node, self->name);
    weft_tensor *weights = conv.inputs[1];
    weft_tensor *operands[] = {weights, along_axis(self, factors, weights, 0)};
    conv.inputs[1] = weft_elementwise(part_name(self, "weights"), 2, operands, normalize, NULL);
    if (!conv.inputs[2])
        conv.inputs[2] = zeros_part(self, weft_dim(weights, 0), weft_tensor_type(weights));
    conv.inputs[2] = normalized_along(self, part_name(self, "bias"), conv.inputs[2], factors, 0);
    return conv.row->convert(&conv);
}

static weft_expr *squared_distance(weft_expr *value, weft_expr *mean)
{
    return weft_mul(weft_sub(value, mean), weft_sub(value, mean));
}

/* The elements are a running statistic and the batch's. */
static weft_expr *running_average(weft_expr *const *elements, const void *data)
{
    weft_expr *running = elements[0], *current = weft_cast(weft_expr_type(running), elements[1]);
    double momentum = real_attribute(data, "momentum", 0.9F);
    return weft_add(weft_mul(running, weft_like(running, momentum)),
                    weft_mul(current, weft_like(running, 1 - momentum)));
}

/* Puts the input's own mean and variance in place of the running ones. Networks that standardise
 * their weights, such as NFNet and BiT, are exported like this even for inference. */
static void use_batch_statistics(call *self)
{
    weft_tensor *input = self->inputs[0];
    int channels = checked_axis(self, 1, weft_rank(input));
    weft_axis_set axes = axes_from(self, 0) & ~WEFT_AXIS(channels);
    weft_tensor *mean =
        weft_reduce_over(part_name(self, "mean"), input, WEFT_REDUCE_MEAN, axes, false);
    weft_tensor *squares = weft_zip(part_name(self, "squares"), input,
                                    along_axis(self, mean, input, channels), squared_distance);
    weft_tensor *statistics[] = {mean, weft_reduce_over(part_name(self, "variance"), squares,
                                                        WEFT_REDUCE_MEAN, axes, false)};
    for (int i = 0; i < 2; i++) {
        weft_tensor *operands[] = {self->inputs[3 + i], statistics[i]};
        if (output_name(self, 1 + i))
            self->outputs[1 + i] =
                weft_elementwise(output_name(self, 1 + i), 2, operands, running_average, self);
        self->inputs[3 + i] = statistics[i];
    }
}

weft_tensor *convert_batch_norm(call *self)
{
    if (!flag_attribute(self, "spatial", true))
        return UNSUPPORTED(self, "weft takes only statistics for each channel");
    bool is_training = flag_attribute(self, "training_mode", false);
    if (is_training)
        use_batch_statistics(self);
    weft_tensor *input = self->inputs[0];
    weft_tensor *factors = weft_elementwise(part_name(self, "factors"), 2,
                                            (weft_tensor *[]){self->inputs[1], self->inputs[4]},
                                            normalizing_factor, self);
    weft_tensor *result = normalized_along(self, self->name, input, factors, weft_rank(input) > 1);
    const model_node *producer = self->node->inputs[0]->producer;
    bool folds = result && !is_training && is_operator(producer, "Conv") &&
                 imported(self->owner, self->node->inputs[0])->use_count == 1 &&
                 has_constant_parameters(self->owner, producer) &&
                 has_constant_parameters(self->owner, self->node);
    return folds ? normalized_conv(self, producer, factors) : result;
}
