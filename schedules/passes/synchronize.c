/* Up to here, a loop of items means what any loop means: all of it is done before what follows.
 * This pass keeps that true when the items run at once. Every item runs the loops and branches
 * around the loops of items, and all of them take the same way through those. */
#include "schedules/passes/passes.h"

typedef struct synchronizer {
    pointer_list shared; /* the buffers that the kernel both writes and reads */
} synchronizer;

/* Appends the buffers of the loads in the statement's own expressions, without its places. */
static void list_reads(const statement *code, pointer_list *buffers)
{
    pointer_list exprs = {0};
    pointer_list nodes = {0};
    if (!code->store_count)
        own_exprs(code, &exprs);
    for (int k = 0; k < code->store_count; k++) {
        list_append(code->context, &exprs, code->places[k]->operands[0]);
        list_append(code->context, &exprs, code->places[k]->operands[1]);
        list_append(code->context, &exprs, code->values[k]);
    }
    collect_nodes(&exprs, &nodes);
    FOR_EACH (const weft_expr, node, nodes)
        if (node->kind == EXPR_LOAD)
            list_include(code->context, buffers, node->buffer);
}

static pointer_list find_shared(const statement *code)
{
    pointer_list statements = {0};
    pointer_list read = {0};
    pointer_list shared = {0};
    collect_statements(code, &statements);
    FOR_EACH (const statement, each, statements)
        list_reads(each, &read);
    FOR_EACH (const statement, each, statements) {
        for (int k = 0; k < each->store_count; k++) {
            buffer *storage = each->places[k]->buffer;
            if (storage->home != BUFFER_STACK && list_find(&read, storage) >= 0)
                list_include(code->context, &shared, storage);
        }
    }
    return shared;
}

static statement *barrier_if_shared(const synchronizer *self, const pointer_list *nodes)
{
    FOR_EACH (const weft_expr, node, *nodes)
        if (node->kind == EXPR_LOAD && list_find(&self->shared, node->buffer) >= 0)
            return make_barrier(node->context);
    return NULL;
}

static statement *for_first_item(statement *code)
{
    weft_expr *first = make_ranged("first", VARIABLE_LOOP, make_index(code->context, 0),
                                   make_index(code->context, 1));
    return make_for(first, LOOP_ITEMS, code);
}

static statement *synchronize_nested(statement *code, void *data)
{
    pointer_list nodes = {0};
    bool is_items = code->kind == STATEMENT_FOR && code->loop == LOOP_ITEMS;
    if (is_items || (!holds_loop(code, LOOP_ITEMS) && !holds_loop(code, LOOP_GROUPS))) {
        collect_statement_nodes(code, &nodes);
        return make_sequence(is_items ? code : for_first_item(code),
                             barrier_if_shared(data, &nodes));
    }
    pointer_list exprs = {0};
    own_exprs(code, &exprs);
    collect_nodes(&exprs, &nodes);
    return make_sequence(change_children(code, synchronize_nested, data),
                         barrier_if_shared(data, &nodes));
}

/* The end of the kernel waits for every item anyway. */
static statement *drop_last_barrier(statement *code, void *data)
{
    if (code->kind == STATEMENT_BARRIER)
        return NULL;
    if (code->kind == STATEMENT_FOR && code->loop != LOOP_GROUPS)
        return code;
    if (code->kind != STATEMENT_BLOCK)
        return change_children(code, drop_last_barrier, data);
    pointer_list before = {code->children.count - 1, code->children.items};
    return make_sequence(make_block(code->context, &before),
                         drop_last_barrier(code->children.items[before.count], data));
}

static bool holds_barrier(const statement *code)
{
    pointer_list statements = {0};
    collect_statements(code, &statements);
    FOR_EACH (const statement, each, statements)
        if (each->kind == STATEMENT_BARRIER)
            return true;
    return false;
}

/* Whether all items can enter the statement even where a condition around it fails. A branch or a
 * range that reads memory cannot, since that condition may be what makes the read safe. */
static bool is_safe_to_enter(const statement *code)
{
    pointer_list exprs = {0};
    own_exprs(code, &exprs);
    FOR_EACH (const weft_expr, expr, exprs)
        if (expr->contents & HAS_READ)
            return false;
    return true;
}

/* if c: {A; barrier; B}   becomes   {if c: A; barrier; if c: B} */
static statement *guard_between_barriers(statement *code, void *condition)
{
    if (holds_barrier(code) && is_safe_to_enter(code))
        return change_children(code, guard_between_barriers, condition);
    return make_if(condition, code, NULL);
}

/* OpenCL allows a barrier in a branch that the whole group takes, but drivers that run a group's
 * items as loops, such as PoCL, miscompile that. Whether there are sub-groups is known when the
 * kernel is built, so no driver sees that branch. */
static statement *lift_barriers(statement *code, void *data)
{
    code = change_children(code, lift_barriers, data);
    if (code->kind != STATEMENT_IF || code->expr->kind == EXPR_HAS_SUB_GROUPS ||
        !holds_barrier(code))
        return code;
    weft_expr *fails = simplify(make_unary(EXPR_NOT, code->expr));
    return make_sequence(code->body ? guard_between_barriers(code->body, code->expr) : NULL,
                         code->otherwise ? guard_between_barriers(code->otherwise, fails) : NULL);
}

statement *synchronize_items(statement *code, const weft_target *target)
{
    if (!is_device(target) || count_items(code) == 1)
        return code;
    code = synchronize_nested(code, &(synchronizer){find_shared(code)});
    return lift_barriers(drop_last_barrier(code, NULL), NULL);
}
