/* Computing part of a loop's body for all turns at once. A tensor that uses the turn and no carried
 * value gets a copy with one more axis, which uses neither and so runs before the loop:
 *
 *     gates[g] = sum(x[turn, i] * w[g, i])    becomes    gates.all[t, g] = sum(x[t, i] * w[g, i])
 *                                                        gates[g] = gates.all[turn, g]
 *
 * Many small products become one that can be tiled in registers. */
#include "ir/expr/rewrite.h"
#include "ir/tensor/tensor.h"

/* Past this, the memory for all turns costs more than batching gains. */
static const int64_t MOST_BATCHED_ELEMENTS = (int64_t)1 << 26;

typedef struct batcher {
    rewriter base; /* from one formula to its batched copy */
    const scope *loop;
    weft_expr *axis;     /* the present copy's first */
    pointer_map batched; /* tensor -> its copy for all turns */
    pointer_map serial;  /* the tensors that have to be computed turn by turn */
} batcher;

static weft_expr *for_all_turns(rewriter *base, weft_expr *expr)
{
    const batcher *self = (batcher *)base;
    expr = rewrite_operands(base, expr);
    weft_tensor *all = expr->kind == EXPR_READ ? map_get(&self->batched, expr->tensor) : NULL;
    if (!all)
        return expr;
    weft_expr *indices[WEFT_MAX_RANK] = {self->axis};
    for (int i = 0; i < expr->tensor->rank; i++)
        indices[i + 1] = expr->operands[i];
    return make_read(all, indices, NULL);
}

static const reduction *batch_reduction(batcher *self, const reduction *original)
{
    reduction *copy = arena_copy(self->axis->context, original, sizeof *original);
    for (int i = 0; !copy->is_scan && i < copy->axis_count; i++) {
        const variable *range = copy->axes[i]->variable;
        copy->axes[i] = make_ranged(range->name, range->role, rewrite(&self->base, range->begin),
                                    rewrite(&self->base, range->end));
        map_put(&self->base.done, original->axes[i], copy->axes[i]);
    }
    copy->condition = rewrite(&self->base, copy->condition);
    for (int k = 0; k < copy->state_count; k++) {
        copy->element[k] = rewrite(&self->base, copy->element[k]);
        map_put(&self->base.done, make_state(original, k), make_state(copy, k));
    }
    return copy;
}

static void batch_formula(batcher *self, const formula *definition)
{
    weft_context *context = self->loop->turn->context;
    const variable *turns = self->loop->turn->variable;
    self->axis = make_ranged("t", VARIABLE_AXIS, turns->begin, turns->end);
    map_put(&self->base.done, self->loop->turn, self->axis);
    formula all = {.name = weft_format(context, "%s.all", definition->name),
                   .rank = definition->rank + 1,
                   .axes = {self->axis},
                   .value_count = definition->value_count};
    for (int i = 0; i < definition->rank; i++)
        all.axes[i + 1] = definition->axes[i];
    if (definition->reduction)
        all.reduction = batch_reduction(self, definition->reduction);
    for (int k = 0; k < all.value_count; k++)
        all.values[k] = rewrite(&self->base, definition->values[k]);
    map_clear(&self->base.done);
    const formula *finished = finish_formula(context, &all);
    for (int k = 0; k < all.value_count; k++)
        map_put(&self->batched, definition->tensors[k], finished->tensors[k]);
}

/* The tensor no longer reads its sources, so it takes on what they require. */
static void inherit_requirements(const batcher *self, const formula *definition)
{
    pointer_list reads = {0};
    formula_reads(definition, &reads);
    FOR_EACH (const weft_expr, read, reads)
        for (int k = 0; map_get(&self->batched, read->tensor) && k < definition->value_count; k++)
            FOR_EACH (const requirement, wanted, read->tensor->requirements)
                list_include(read->context, &definition->tensors[k]->requirements, wanted);
}

/* The body made this formula a moment ago, and no graph has it yet. */
static void become_view(const batcher *self, formula *definition)
{
    weft_expr *indices[WEFT_MAX_RANK] = {self->loop->turn};
    for (int i = 0; i < definition->rank; i++)
        indices[i + 1] = definition->axes[i];
    definition->reduction = NULL;
    definition->is_batched = true;
    for (int k = 0; k < definition->value_count; k++) {
        weft_tensor *tensor = definition->tensors[k];
        definition->values[k] = make_read(map_get(&self->batched, tensor), indices, NULL);
        tensor->alternatives.count = 0;
    }
}

typedef enum variation {
    SAME_IN_EVERY_TURN,
    FOLLOWS_THE_TURN,
    NEEDS_ITS_TURN, /* it uses a carried value, or is no plain formula */
} variation;

static variation variation_of(const batcher *self, const formula *definition)
{
    const weft_tensor *first = definition->tensors[0];
    if (definition->places || is_stateful(definition) || first->overwritten_by)
        return NEEDS_ITS_TURN;
    pointer_list exprs = {0};
    pointer_list nodes = {0};
    formula_exprs(definition, &exprs);
    collect_nodes(&exprs, &nodes);
    weft_expr *turn = self->loop->turn;
    bool varies = false;
    FOR_EACH (const weft_expr, node, nodes) {
        bool is_inner_turn =
            node->kind == EXPR_VARIABLE && node->contents & HAS_TURN && node->id > turn->id;
        if (is_inner_turn || (node->kind == EXPR_READ && map_get(&self->serial, node->tensor)))
            return NEEDS_ITS_TURN;
        varies |=
            node == turn || (node->kind == EXPR_READ && map_get(&self->batched, node->tensor));
    }
    if (!varies)
        return SAME_IN_EVERY_TURN;
    bool is_too_large = saturating_mul(tensor_element_count(first)->low, turn->variable->end->low) >
                        MOST_BATCHED_ELEMENTS;
    return definition->rank == WEFT_MAX_RANK || is_too_large ? NEEDS_ITS_TURN : FOLLOWS_THE_TURN;
}

void batch_turns(const scope *loop)
{
    if (loop->turn->variable->end->contents & HAS_TURN)
        return;
    dependencies body = {.first_id = loop->turn->id};
    gather_dependencies(loop->exits.items[0], &body);
    map_clear(&body.seen);
    /* Work in an arm of a branch is wanted only in some turns. */
    FOR_EACH (const formula, definition, body.formulas)
        if (definition->exit_of && !definition->exit_of->turn)
            return;
    batcher self = {{.rule = for_all_turns}, loop, .axis = NULL};
    FOR_EACH (formula, definition, body.formulas) {
        variation kind = variation_of(&self, definition);
        for (int k = 0; kind == NEEDS_ITS_TURN && k < definition->value_count; k++)
            map_put(&self.serial, definition->tensors[k], definition);
        if (kind != FOLLOWS_THE_TURN)
            continue;
        inherit_requirements(&self, definition);
        batch_formula(&self, definition);
        if (definition->reduction)
            become_view(&self, definition);
    }
    map_clear(&self.batched);
    map_clear(&self.serial);
}
