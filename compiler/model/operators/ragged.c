/* Operators on ragged data. */
#include "compiler/model/call.h"
#include "ir/tensor/tensor.h"

/* Runs as much of the graph as gives the new lengths, on the arrays that it is being made for. */
static weft_expr *measured_total(const call *self, weft_tensor *lengths)
{
    const importer *owner = self->owner;
    pointer_list arguments = {0};
    for (int i = 0; i < owner->model->graph.input_count; i++)
        if (!owner->bindings->inputs[i]->values)
            list_append(self->context, &arguments, owner->bindings->arrays[i]);
    weft_array *const *given = (weft_array *const *)arguments.items;
    weft_graph *graph = weft_graph_create(self->context, owner->inputs.count,
                                          (weft_tensor *const *)owner->inputs.items, 1, &lengths);
    weft_array *found = NULL;
    int64_t total = 0;
    if (graph && weft_graph_create_outputs(graph, given, &found) == WEFT_OK &&
        weft_interpret(graph, given, &found) == WEFT_OK)
        for (int64_t i = 0; i < weft_array_count(found); i++)
            total = saturating_add(total, weft_array_get_integer(found, i));
    weft_array_free(found);
    return weft_index(self->context, total);
}

/* The first extent of `output`. This is the one declared shape that binds. */
static weft_expr *permuted_total(const call *self, const model_value *output, weft_ragged input)
{
    const model_dim *dim = output->declared.rank > 0 ? &output->declared.dims[0] : NULL;
    if (dim && dim->size != MODEL_UNKNOWN)
        return weft_index(self->context, dim->size);
    const char *name = dim ? dim->name : NULL;
    weft_expr *bound = name ? map_get(self->owner->bindings->dims, name) : NULL;
    if (bound)
        return bound;
    if (!self->owner->bindings->arrays)
        return weft_size(self->context,
                         name ? name : weft_format(self->context, "%s_dim0", output->name));
    return measured_total(
        self, weft_permute_segments(output->name, input, self->inputs[0], NULL).lengths);
}

static weft_tensor *convert_permute(call *self)
{
    weft_ragged input = {self->inputs[1], self->inputs[2], self->inputs[3]};
    if (weft_rank(input.lengths) != self->row->variant)
        return MALFORMED(self, "its lengths %s must have %s", tensor_label(input.lengths),
                         self->row->variant == 1 ? "one axis" : "two axes");
    if (!output_name(self, 1) || (output_name(self, 2) && !input.weights))
        return MALFORMED(self, "its outputs are lengths, values and, if it is given some, weights");
    const model_value *values = self->node->outputs[1];
    weft_ragged result = weft_permute_segments(values->name, input, self->inputs[0],
                                               permuted_total(self, values, input));
    self->outputs[1] = result.values;
    self->outputs[2] = result.weights;
    return result.lengths;
}

static weft_tensor *convert_segment_reduce(call *self)
{
    static const weft_reduction kinds[] = {WEFT_REDUCE_SUM, WEFT_REDUCE_MEAN, WEFT_REDUCE_MAX};
    return weft_reduce_segments(self->name, self->inputs[0], self->inputs[1],
                                kinds[choice_attribute(self, "mode", "sum mean max", 0)]);
}

static const model_operator rows[] = {
    {"PermuteSparse1D", 3, 4, INTEGERS, convert_permute, .more_outputs = 2, .variant = 1,
     .note = "(order, lengths, values[, weights]) gives (lengths, values[, weights])."},
    {"PermuteSparse2D", 3, 4, INTEGERS, convert_permute, .more_outputs = 2, .variant = 2,
     .note = "The same, where `order` picks rows of a matrix of lengths."},
    {"SegmentReduce", 2, 2, NUMBERS, convert_segment_reduce, "mode",
     .note = "(values, lengths). The mode is `sum`, the default, `mean` or `max`."},
    {0},
};

const operator_table ragged_operators = {"Ragged data", WEFT_DOMAIN, rows};
