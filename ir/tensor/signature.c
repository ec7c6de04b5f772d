/* Fitting arrays to a graph's signature, which settles its run-time sizes. */
#include "ir/expr/rewrite.h"
#include "ir/tensor/tensor.h"

#include <stdlib.h>

enum {
    UNKNOWN_SIZE = -1
};

int64_t graph_evaluate_size(const weft_graph *graph, const int64_t *sizes, weft_expr *expr)
{
    if (is_constant(expr))
        return expr->integer;
    rewriter binding = {0};
    for (int i = 0; i < graph->size_count; i++)
        if (sizes[i] != UNKNOWN_SIZE)
            map_put(&binding.done, graph->sizes[i], make_index(graph->context, sizes[i]));
    expr = simplify(rewrite(&binding, expr));
    map_clear(&binding.done);
    return is_constant(expr) ? expr->integer : UNKNOWN_SIZE;
}

static void read_sizes(const weft_graph *graph, const pointer_list *tensors,
                       weft_array *const *arrays, int64_t *sizes)
{
    for (int i = 0; arrays && i < tensors->count; i++) {
        const weft_tensor *tensor = tensors->items[i];
        if (!arrays[i] || weft_array_rank(arrays[i]) != tensor->rank)
            continue;
        for (int axis = 0; axis < tensor->rank; axis++)
            for (int k = 0; k < graph->size_count; k++)
                if (tensor->shape[axis] == graph->sizes[k] && sizes[k] == UNKNOWN_SIZE)
                    sizes[k] = weft_array_shape(arrays[i])[axis];
    }
}

static void check_arrays(const weft_graph *graph, const char *role, const pointer_list *tensors,
                         weft_array *const *arrays, const int64_t *sizes)
{
    weft_context *context = graph->context;
    for (int i = 0; i < tensors->count && !context_failed(context); i++) {
        const weft_tensor *tensor = tensors->items[i];
        const weft_array *array = arrays ? arrays[i] : NULL;
        bool has_shape = array && weft_array_rank(array) == tensor->rank;
        for (int axis = 0; has_shape && axis < tensor->rank; axis++)
            has_shape = graph_evaluate_size(graph, sizes, tensor->shape[axis]) ==
                        weft_array_shape(array)[axis];
        bool has_type = !array || weft_array_type(array) == tensor->type;
        if (!has_shape || !has_type)
            weft_fail(context, WEFT_BAD_DATA, "%s '%s' has the wrong %s: it must be %s, but is %s",
                      role, tensor->name,
                      has_shape  ? "type"
                      : has_type ? "shape"
                                 : "shape and type",
                      weft_tensor_describe(tensor), weft_array_describe(context, array));
    }
}

static void check_size(const weft_expr *size, int64_t value)
{
    const char *name = size->variable->name;
    if (value == UNKNOWN_SIZE)
        weft_fail(size->context, WEFT_BAD_DATA, "the arrays do not settle the size '%s'", name);
    else if (value < size->low || value > size->high)
        weft_fail(size->context, WEFT_BAD_DATA,
                  "the size '%s' must be from %lld to %lld, but is %lld", name,
                  (long long)size->low, (long long)size->high, (long long)value);
}

weft_status graph_bind_sizes(const weft_graph *graph, weft_array *const *inputs,
                             weft_array *const *outputs, int64_t *sizes)
{
    for (int k = 0; k < graph->size_count; k++)
        sizes[k] = UNKNOWN_SIZE;
    read_sizes(graph, &graph->inputs, inputs, sizes);
    read_sizes(graph, &graph->outputs, outputs, sizes);
    check_arrays(graph, "input", &graph->inputs, inputs, sizes);
    for (int k = 0; k < graph->size_count; k++)
        check_size(graph->sizes[k], sizes[k]);
    /* A broken assumption explains a strange output shape better than the shape does. */
    for (int i = 0; i < graph->requirements.count && !context_failed(graph->context); i++) {
        const requirement *wanted = graph->requirements.items[i];
        if (!wanted->outcome && graph_evaluate_size(graph, sizes, wanted->condition) == 0)
            weft_fail(graph->context, WEFT_BAD_DATA, "%s", wanted->message);
    }
    if (outputs)
        check_arrays(graph, "output", &graph->outputs, outputs, sizes);
    return weft_context_status(graph->context);
}

weft_status weft_graph_create_outputs(const weft_graph *graph, weft_array *const *inputs,
                                      weft_array **outputs)
{
    weft_context *context = weft_graph_context(graph);
    if (!graph || !outputs)
        return weft_fail(context, WEFT_BAD_ARGUMENT, "there is no place for the outputs");
    /* Not from the arena, which would grow with every run. */
    int64_t *sizes = calloc((size_t)graph->size_count + 1, sizeof *sizes);
    if (!sizes)
        weft_out_of_memory();
    graph_bind_sizes(graph, inputs, NULL, sizes);
    for (int i = 0; i < graph->outputs.count; i++) {
        const weft_tensor *tensor = graph->outputs.items[i];
        int64_t shape[WEFT_MAX_RANK];
        for (int axis = 0; axis < tensor->rank; axis++)
            shape[axis] = graph_evaluate_size(graph, sizes, tensor->shape[axis]);
        outputs[i] = weft_array_create(context, tensor->type, tensor->rank, shape);
    }
    free(sizes);
    for (int i = 0; context_failed(context) && i < graph->outputs.count; i++) {
        weft_array_free(outputs[i]);
        outputs[i] = NULL;
    }
    return weft_context_status(context);
}
