/* Copies tensors, with some of those that they read replaced. The originals stay as they are. */
#include "compiler/model/importer.h"
#include "ir/expr/rewrite.h"
#include "ir/ops/operation.h"
#include "ir/tensor/tensor.h"

typedef struct copier {
    rewriter base;
    weft_context *context;
    const pointer_map *replacements;
    pointer_map copies;   /* of tensors, formulas, reductions and scopes */
    pointer_list pending; /* copies of tensors, which still point to the originals' parts */
} copier;

/* A copy is only begun here, and finished from the pending list, since chains of tensors are too
 * long for recursion. Inputs and constants read nothing, so they are shared. */
static weft_tensor *tensor_copy(copier *self, const weft_tensor *tensor)
{
    weft_tensor *known = map_get(self->replacements, tensor);
    if (known || !tensor || !tensor->formula)
        return known ? known : (weft_tensor *)tensor;
    weft_tensor *copy = map_get(&self->copies, tensor);
    if (!copy) {
        copy = arena_copy(self->context, tensor, sizeof *tensor);
        map_put(&self->copies, tensor, copy);
        list_append(self->context, &self->pending, copy);
    }
    return copy;
}

static void copy_in_place(copier *self, int count, weft_expr **exprs)
{
    for (int i = 0; i < count; i++)
        exprs[i] = rewrite(&self->base, exprs[i]);
}

static const reduction *reduction_copy(copier *self, const reduction *original)
{
    reduction *copy = map_get(&self->copies, original);
    if (copy || !original)
        return copy;
    copy = arena_copy(self->context, original, sizeof *original);
    map_put(&self->copies, original, copy);
    copy_in_place(self, copy->axis_count, copy->axes);
    copy_in_place(self, 1, &copy->condition);
    copy_in_place(self, copy->state_count, copy->element);
    return copy;
}

static weft_expr *copy_node(rewriter *base, weft_expr *expr)
{
    copier *self = (copier *)base;
    if (expr->kind == EXPR_STATE)
        return make_state(reduction_copy(self, expr->reduction), (int)expr->integer);
    /* A ragged axis reads its range from tensors. */
    if (expr->kind == EXPR_VARIABLE && expr->contents & HAS_MOVING_RANGE) {
        const variable *axis = expr->variable;
        weft_expr *begin = rewrite(base, axis->begin), *end = rewrite(base, axis->end);
        bool is_same = begin == axis->begin && end == axis->end;
        return is_same ? expr : make_ranged(axis->name, axis->role, begin, end);
    }
    expr = rewrite_operands(base, expr);
    if (expr->kind == EXPR_READ)
        return make_read(tensor_copy(self, expr->tensor), expr->operands, NULL);
    return expr;
}

static const scope *scope_copy(copier *self, const scope *original)
{
    scope *copy = map_get(&self->copies, original);
    if (copy || !original)
        return copy;
    copy = arena_copy(self->context, original, sizeof *original);
    map_put(&self->copies, original, copy);
    copy->condition = tensor_copy(self, original->condition);
    copy->exits = (pointer_list){0};
    FOR_EACH (const weft_tensor, exit, original->exits)
        list_append(self->context, &copy->exits, tensor_copy(self, exit));
    return copy;
}

static const formula *formula_copy(copier *self, const formula *original)
{
    formula *copy = map_get(&self->copies, original);
    if (copy)
        return copy;
    copy = arena_copy(self->context, original, sizeof *original);
    map_put(&self->copies, original, copy);
    copy_in_place(self, copy->rank, copy->axes);
    copy->reduction = reduction_copy(self, original->reduction);
    copy_in_place(self, copy->value_count, copy->values);
    for (int k = 0; k < copy->value_count; k++)
        copy->tensors[k] = tensor_copy(self, original->tensors[k]);
    copy->overwrites = tensor_copy(self, original->overwrites);
    copy->exit_of = scope_copy(self, original->exit_of);
    if (original->places) {
        int rank = original->tensors[0]->rank;
        copy->places = arena_copy(self->context, original->places, rank * sizeof(weft_expr *));
        copy_in_place(self, rank, copy->places);
    }
    return copy;
}

static void finish_copy(copier *self, weft_tensor *copy)
{
    weft_tensor original = *copy;
    copy->formula = formula_copy(self, original.formula);
    copy->overwritten_by = tensor_copy(self, original.overwritten_by);
    copy->requirements = copy->alternatives = (pointer_list){0};
    FOR_EACH (const requirement, each, original.requirements) {
        requirement changed = {each->message, rewrite(&self->base, each->condition),
                               tensor_copy(self, each->outcome)};
        list_append(self->context, &copy->requirements,
                    arena_copy(self->context, &changed, sizeof changed));
    }
    FOR_EACH (const alternative, each, original.alternatives) {
        alternative changed = {each->name, tensor_copy(self, each->tensor)};
        list_append(self->context, &copy->alternatives,
                    arena_copy(self->context, &changed, sizeof changed));
    }
    if (operation_of(&original)) {
        operation what = *operation_of(&original);
        what.input.tensor = tensor_copy(self, what.input.tensor);
        what.weights.tensor = tensor_copy(self, what.weights.tensor);
        what.bias = tensor_copy(self, what.bias);
        describe_as(copy, &what);
    }
}

void replace_tensors(int count, weft_tensor **roots, const pointer_map *replacements)
{
    copier self = {{.rule = copy_node}, roots[0]->context, .replacements = replacements};
    for (int i = 0; i < count; i++)
        roots[i] = tensor_copy(&self, roots[i]);
    FOR_EACH (weft_tensor, copy, self.pending)
        finish_copy(&self, copy);
    map_clear(&self.base.done);
    map_clear(&self.copies);
}
