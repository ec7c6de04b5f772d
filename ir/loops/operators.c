/* A kernel is named after the weightiest formula that went into it. */
#include "ir/loops/operators.h"

/* A reduction outweighs its post-ops, and any arithmetic outweighs a view. */
static int weight_of(const formula *definition)
{
    if (definition->reduction)
        return 3;
    if (definition->tensors[0]->widens_constant)
        return 0;
    return definition->values[0]->kind == EXPR_READ ? 1 : 2;
}

/* A graph that was built in C has no operators, so its formulas are described instead. */
static const char *operator_of(const formula *definition)
{
    if (definition && definition->operator_name)
        return definition->operator_name;
    return definition && definition->reduction ? definition->reduction->name : "element-wise";
}

const char **kernel_operators(const weft_graph *graph, const pointer_list *steps)
{
    weft_context *context = graph->context;
    pointer_map formulas = {0};
    FOR_EACH (const formula, definition, graph->formulas)
        map_put(&formulas, intern_text(context, definition->name), definition);
    const char **names = ARENA_NEW(context, const char *, steps->count);
    FOR_EACH (const step, work, *steps) {
        const formula *chief = NULL;
        FOR_EACH (const char, origin, work->origins) {
            const formula *each = map_get(&formulas, intern_text(context, origin));
            if (each && (!chief || weight_of(each) > weight_of(chief)))
                chief = each;
        }
        names[work_index] = operator_of(chief);
    }
    map_clear(&formulas);
    return names;
}
