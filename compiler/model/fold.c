/* Constant folding. A tensor that depends on no input and no size is computed by the interpreter.
 * The constant is a new tensor, and the importer remembers which one it stands for. At the end the
 * graph is copied once, so that every formula reads the constants. */
#include "compiler/model/importer.h"
#include "ir/expr/rewrite.h"
#include "ir/tensor/tensor.h"

/* A constant may be this much larger than those it is made from. Past that it is a broadcast or a
 * fill, which is smaller and faster as a formula. */
static const int64_t MOST_GROWTH = 4;
static const int64_t ALWAYS_SMALL_ENOUGH = 1024;
static const int64_t STEPS_FOR_EACH_WEIGHT = 8;

/* What is known of a formula that can be computed now. */
typedef struct foldable {
    int64_t source_count; /* elements of the constants that it is made from */
    bool is_worth_folding;
} foldable;

int64_t fixed_count(const weft_tensor *tensor)
{
    int64_t count = 1;
    for (int i = 0; i < weft_rank(tensor); i++) {
        if (!is_constant(tensor->shape[i]))
            return -1;
        count *= tensor->shape[i]->integer;
    }
    return count;
}

static bool is_within_limits(const formula *definition)
{
    int64_t count = fixed_count(definition->tensors[0]);
    for (int k = 0; k < definition->value_count; k++)
        if (count < 0 ||
            count * (int64_t)weft_type_size(definition->tensors[k]->type) > MOST_FOLDED_BYTES)
            return false;
    return true;
}

static int64_t count_steps(const formula *definition)
{
    int64_t steps = fixed_count(definition->tensors[0]);
    const reduction *reducing = definition->reduction;
    for (int i = 0; reducing && !reducing->is_scan && i < reducing->axis_count; i++) {
        const weft_expr *axis = reducing->axes[i];
        int64_t extent =
            saturating_add(saturating_add(axis->high, 1), saturating_mul(axis->low, -1));
        steps = saturating_mul(steps, greater(extent, 1));
    }
    return steps;
}

/* Takes from the model's allowance what the graph costs beyond its constants' share. */
static bool afford(importer *owner, const weft_graph *graph)
{
    int64_t steps = 0, share = ALWAYS_SMALL_ENOUGH * graph->formulas.count;
    FOR_EACH (const formula, definition, graph->formulas) {
        pointer_list reads = {0};
        formula_reads(definition, &reads);
        FOR_EACH (weft_expr, read, reads)
            if (read->tensor->values)
                share += STEPS_FOR_EACH_WEIGHT * fixed_count(read->tensor);
        steps = saturating_add(steps, count_steps(definition));
    }
    int64_t excess = greater(steps - share, 0);
    if (excess > MOST_FOLDED_STEPS - owner->folded_steps)
        return false;
    owner->folded_steps += excess;
    return true;
}

static weft_tensor *constant_or_self(const importer *owner, const weft_tensor *tensor)
{
    weft_tensor *constant = map_get(&owner->folded, tensor);
    return constant ? constant : (weft_tensor *)tensor;
}

/* Adds the elements behind `source` to the count. False if it cannot be computed now. */
static bool count_source(const pointer_map *found, const weft_tensor *source, int64_t *count)
{
    const foldable *known = source->formula ? map_get(found, source->formula) : NULL;
    if (known || source->values)
        *count = greater(*count, known ? known->source_count : fixed_count(source));
    return known || source->values;
}

/* Whether it is a scope's exit or condition, or a carried value, which has its formula's value only
 * in the first turn. */
static bool belongs_to_scope(const formula *definition)
{
    const weft_tensor *tensor = definition->tensors[0];
    const weft_tensor *successor = tensor->overwritten_by;
    return definition->exit_of || tensor->is_condition ||
           (successor && (successor == tensor || successor->formula->exit_of));
}

/* A transpose or a reshape of widened weights is left to its readers too. */
static bool is_view_of_widened(const formula *definition)
{
    const weft_expr *value = definition->values[0];
    return value->kind == EXPR_READ && value->tensor->widens_constant &&
           fixed_count(definition->tensors[0]) >= fixed_count(value->tensor);
}

static void examine(const importer *owner, pointer_map *found, const formula *definition)
{
    pointer_list exprs = {0}, reads = {0};
    formula_exprs(definition, &exprs);
    formula_reads(definition, &reads);
    int64_t count = 0;
    if (belongs_to_scope(definition) ||
        (definition->overwrites && !count_source(found, definition->overwrites, &count)))
        return;
    FOR_EACH (weft_expr, read, reads)
        if (!count_source(found, constant_or_self(owner, read->tensor), &count))
            return;
    for (int k = 0; k < definition->value_count; k++)
        FOR_EACH (requirement, wanted, definition->tensors[k]->requirements)
            if (!wanted->outcome || !count_source(found, wanted->outcome, &count))
                return;
    pointer_list variables = {0};
    FOR_EACH (weft_expr, expr, exprs)
        collect(expr, EXPR_VARIABLE, &variables);
    FOR_EACH (weft_expr, used, variables)
        if (used->contents & (HAS_SIZE | HAS_TURN))
            return;
    if (!is_within_limits(definition))
        return;
    foldable *known = ARENA_NEW(definition->tensors[0]->context, foldable, 1);
    known->source_count = count;
    weft_tensor *result = definition->tensors[0];
    result->widens_constant |= is_view_of_widened(definition);
    /* An update needs a stage for its start, unless the update itself is folded. */
    known->is_worth_folding =
        !result->overwritten_by && !result->widens_constant &&
        fixed_count(result) <= greater(MOST_GROWTH * count, ALWAYS_SMALL_ENOUGH);
    map_put(found, definition, known);
}

/* Gives the formulas that `roots` need, producers first, and maps the foldable ones. */
static pointer_list examine_all(const importer *owner, pointer_map *found, int count,
                                weft_tensor *const *roots)
{
    dependencies needed = {0};
    for (int i = 0; i < count; i++)
        gather_dependencies(roots[i], &needed);
    map_clear(&needed.seen);
    FOR_EACH (const formula, definition, needed.formulas)
        examine(owner, found, definition);
    return needed.formulas;
}

static void compute_now(importer *owner, const pointer_list *formulas)
{
    weft_context *context = owner->context;
    pointer_list tensors = {0};
    FOR_EACH (const formula, definition, *formulas)
        for (int k = 0; k < definition->value_count; k++)
            list_append(context, &tensors, definition->tensors[k]);
    if (tensors.count == 0)
        return;
    weft_graph *graph =
        weft_graph_create(context, 0, NULL, tensors.count, (weft_tensor *const *)tensors.items);
    weft_array **arrays = ARENA_NEW(context, weft_array *, tensors.count);
    if (!graph || !afford(owner, graph) ||
        weft_graph_create_outputs(graph, NULL, arrays) != WEFT_OK)
        return;
    for (int i = 0; i < tensors.count; i++)
        context_adopt_array(context, arrays[i]);
    if (weft_interpret(graph, NULL, arrays) != WEFT_OK)
        return;
    FOR_EACH (weft_tensor, tensor, tensors) {
        weft_tensor *constant = make_constant(context, tensor->name, arrays[tensor_index]);
        constant->meaning = tensor->meaning;
        map_put(&owner->folded, tensor, constant);
    }
}

weft_tensor *folded(importer *owner, weft_tensor *tensor)
{
    if (!tensor || !tensor->formula || context_failed(tensor->context))
        return tensor;
    pointer_map found = {0};
    pointer_list chosen = {0};
    if (!map_get(&owner->folded, tensor))
        examine_all(owner, &found, 1, &tensor);
    if (map_get(&found, tensor->formula))
        list_append(tensor->context, &chosen, tensor->formula);
    map_clear(&found);
    compute_now(owner, &chosen);
    /* The results of one formula are computed together, and named one by one. */
    weft_tensor *result = constant_or_self(owner, tensor);
    result->name = tensor->name;
    return result;
}

static void mark_read(const importer *owner, pointer_map *is_read, const weft_tensor *tensor)
{
    if (constant_or_self(owner, tensor)->formula)
        map_put(is_read, tensor->formula, tensor);
}

void fold_constants(importer *owner, int count, weft_tensor **roots)
{
    pointer_map found = {0}, is_read = {0};
    pointer_list formulas = examine_all(owner, &found, count, roots), chosen = {0};
    for (int i = 0; i < count; i++)
        mark_read(owner, &is_read, roots[i]);
    /* Readers come first, so that only what run-time code reads is kept. */
    for (int i = formulas.count - 1; i >= 0; i--) {
        const formula *definition = formulas.items[i];
        const foldable *known = map_get(&found, definition);
        if (known && !map_get(&is_read, definition))
            continue;
        if (definition->overwrites && !(known && known->is_worth_folding))
            mark_read(owner, &is_read, definition->overwrites);
        if (known && known->is_worth_folding) {
            list_append(owner->context, &chosen, definition);
            continue;
        }
        owner->has_left_version_1 |= known && definition->tensors[0]->widens_constant;
        pointer_list reads = {0};
        formula_reads(definition, &reads);
        FOR_EACH (weft_expr, read, reads)
            mark_read(owner, &is_read, read->tensor);
    }
    map_clear(&found);
    map_clear(&is_read);
    compute_now(owner, &chosen);
    replace_tensors(count, roots, &owner->folded);
}
