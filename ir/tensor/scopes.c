/* Which scope each formula of a graph lies in. This is global code motion: a formula goes as deep
 * as the innermost scope that holds all of its users, so that an arm computes only what it needs,
 * and then moves out of each loop in which its value does not change.
 *
 * A scope is itself an item of its parent, and is placed in the same way. */
#include "ir/expr/rewrite.h"
#include "ir/tensor/tensor.h"

#include <weft/control.h>

/* A formula, or a scope as seen from outside. */
typedef struct item {
    const formula *definition; /* NULL for a scope */
    scope placed;              /* the graph's copy of a scope */
    pointer_list needs;        /* items, for a scope those that run before it begins */
    pointer_list loops;        /* the turns of the loops in which it changes */
    bool must_rerun;           /* it is overwritten, so each use needs a fresh one */
    bool has_user;
    const scope *home;
    pointer_list members; /* of a scope: its items in order */
} item;

typedef struct placer {
    weft_graph *graph;
    pointer_map items;  /* of each formula and scope */
    pointer_list order; /* items, each after those that it needs */
} placer;

bool is_within(const scope *inner, const scope *outer)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner == outer;
}

const scope *scope_toward(const scope *outer, const scope *inner)
{
    while (inner != outer && inner->parent != outer)
        inner = inner->parent;
    return inner == outer ? NULL : inner;
}

static item *add_item(placer *self, const void *key)
{
    item *added = ARENA_NEW(self->graph->context, item, 1);
    map_put(&self->items, key, added);
    list_append(self->graph->context, &self->order, added);
    return added;
}

/* Whoever needs an exit needs its whole scope. A reader of a carried value changes with its loop.
 */
static void add_need(placer *self, item *user, const weft_tensor *tensor, bool is_read)
{
    weft_context *context = self->graph->context;
    if (!tensor || !tensor->formula)
        return;
    const formula *source = tensor->formula;
    item *needed =
        map_get(&self->items, source->exit_of ? (void *)source->exit_of : (void *)source);
    if (!needed && source->exit_of)
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "a requirement on one result of '%s' cannot use another, '%s', since they are "
                  "computed together; put it on a tensor that reads them",
                  source->exit_of->name, tensor->name);
    if (!needed)
        return;
    list_append(context, &user->needs, needed);
    FOR_EACH (weft_expr, turn, needed->loops)
        list_include(context, &user->loops, turn);
    const formula *successor = tensor->overwritten_by ? tensor->overwritten_by->formula : NULL;
    if (is_read && successor && successor->exit_of)
        list_include(context, &user->loops, successor->exit_of->turn);
    needed->must_rerun |= successor != NULL;
}

static void add_turns(item *user, const pointer_list *exprs)
{
    pointer_list nodes = {0};
    collect_nodes(exprs, &nodes);
    FOR_EACH (weft_expr, node, nodes)
        if (node->kind == EXPR_VARIABLE && node->contents & HAS_TURN)
            list_include(node->context, &user->loops, node);
}

/* What has to be there before the formula's memory is written. */
static void add_preconditions(placer *self, item *user, const formula *definition)
{
    add_need(self, user, definition->overwrites, false);
    for (int k = 0; k < definition->value_count; k++)
        FOR_EACH (const requirement, wanted, definition->tensors[k]->requirements)
            add_need(self, user, wanted->outcome, true);
}

static void add_formula(placer *self, const formula *definition)
{
    item *added = add_item(self, definition);
    added->definition = definition;
    pointer_list exprs = {0};
    pointer_list reads = {0};
    formula_exprs(definition, &exprs);
    formula_reads(definition, &reads);
    add_turns(added, &exprs);
    FOR_EACH (const weft_expr, read, reads)
        add_need(self, added, read->tensor, true);
    if (!definition->exit_of)
        add_preconditions(self, added, definition);
}

/* Once the last of its exits has an item. */
static void add_scope_if_complete(placer *self, const scope *original)
{
    FOR_EACH (const weft_tensor, exit, original->exits)
        if (!map_get(&self->items, exit->formula))
            return;
    item *added = add_item(self, original);
    added->placed = *original;
    add_need(self, added, original->condition, false);
    FOR_EACH (const weft_tensor, exit, original->exits) {
        add_preconditions(self, added, exit->formula);
        FOR_EACH (weft_expr, turn, ((item *)map_get(&self->items, exit->formula))->loops)
            list_include(exit->context, &added->loops, turn);
    }
    if (original->turn)
        add_turns(added, &(pointer_list){1, (void *[]){original->turn->variable->end}});
    list_remove(&added->loops, original->turn);
}

static void add_user(item *needed, const scope *user)
{
    while (needed->has_user && !is_within(needed->home, user))
        user = user->parent;
    needed->home = user;
    needed->has_user = true;
}

static void check_home(const placer *self, const item *each)
{
    weft_context *context = self->graph->context;
    const char *name = each->definition ? each->definition->name : each->placed.name;
    FOR_EACH (const weft_expr, turn, each->loops) {
        const scope *loop = each->home;
        while (loop && loop->turn != turn)
            loop = loop->parent;
        if (!loop)
            weft_fail(context, WEFT_BAD_ARGUMENT,
                      "'%s' uses the turn or a carried value of a loop, but is needed outside that "
                      "loop; carry it or stack it",
                      name);
    }
    if (each->placed.depth > WEFT_MAX_SCOPE_DEPTH)
        weft_fail(context, WEFT_UNSUPPORTED,
                  "'%s' lies past the limit of %d loops and branches deep", name,
                  WEFT_MAX_SCOPE_DEPTH);
}

/* Its users have their homes, so `home` is the innermost scope that holds them all. */
static void settle_home(placer *self, item *each)
{
    const scope *exit_of = each->definition ? each->definition->exit_of : NULL;
    if (exit_of)
        each->home = &((item *)map_get(&self->items, exit_of))->placed;
    while (!exit_of && !each->must_rerun && each->home && each->home->turn &&
           list_find(&each->loops, each->home->turn) < 0)
        each->home = each->home->parent;
    each->placed.parent = each->home;
    each->placed.depth = each->definition ? 0 : each->home ? each->home->depth + 1 : 1;
    check_home(self, each);
    FOR_EACH (item, needed, each->needs)
        add_user(needed, each->home);
}

static void list_formulas(placer *self, const pointer_list *members)
{
    weft_graph *graph = self->graph;
    FOR_EACH (item, each, *members) {
        if (each->definition) {
            list_append(graph->context, &graph->formulas, each->definition);
            map_put(graph->scopes, each->definition, each->home);
            continue;
        }
        FOR_EACH (const weft_tensor, exit, each->placed.exits)
            list_append(graph->context, &each->members, map_get(&self->items, exit->formula));
        list_formulas(self, &each->members);
    }
}

static void reorder_formulas(placer *self)
{
    pointer_list outermost = {0};
    FOR_EACH (item, each, self->order) {
        item *parent = each->home ? (item *)((char *)each->home - offsetof(item, placed)) : NULL;
        if (!each->definition || !each->definition->exit_of)
            list_append(self->graph->context, parent ? &parent->members : &outermost, each);
    }
    self->graph->formulas = (pointer_list){0};
    list_formulas(self, &outermost);
}

void place_in_scopes(weft_graph *graph)
{
    graph->scopes = context_new_map(graph->context);
    placer self = {.graph = graph};
    FOR_EACH (const formula, definition, graph->formulas) {
        add_formula(&self, definition);
        if (definition->exit_of)
            add_scope_if_complete(&self, definition->exit_of);
    }
    const formula outputs = {.name = "an output"};
    item caller = {.definition = &outputs};
    FOR_EACH (const weft_tensor, output, graph->outputs)
        add_need(&self, &caller, output, true);
    FOR_EACH (const state_tensor, kept, graph->states)
        add_need(&self, &caller, kept->after, true);
    settle_home(&self, &caller);
    for (int i = self.order.count - 1; i >= 0 && !context_failed(graph->context); i--)
        settle_home(&self, self.order.items[i]);
    if (!context_failed(graph->context))
        reorder_formulas(&self);
    map_clear(&self.items);
}
