/* Up to here, a loop of items means what any loop means: all of it is done before what follows.
 * This pass keeps that true when the items run at once. Every item runs the loops and branches
 * around the loops of items, and all of them take the same way through those. */
#include "schedules/passes/passes.h"

/* The memory that some code uses, of that through which items hand values on. */
typedef struct accesses {
    pointer_list reads;
    pointer_list writes;
} accesses;

typedef struct synchronizer {
    pointer_list shared; /* the buffers that the kernel both writes and reads */
    bool has_global;     /* not all of those are in local memory */
    accesses pending;    /* since the last barrier */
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

static accesses accesses_in(const statement *code)
{
    pointer_list statements = {0};
    accesses found = {.writes = buffers_stored_in(code)};
    collect_statements(code, &statements);
    FOR_EACH (const statement, each, statements)
        list_reads(each, &found.reads);
    return found;
}

static synchronizer find_shared(const statement *code)
{
    accesses all = accesses_in(code);
    synchronizer self = {.has_global = false};
    FOR_EACH (const buffer, storage, all.writes) {
        if (storage->home == BUFFER_STACK || list_find(&all.reads, storage) < 0)
            continue;
        list_append(code->context, &self.shared, storage);
        self.has_global |= storage->home != BUFFER_LOCAL;
    }
    return self;
}

static bool has(const pointer_list *buffers, const buffer *storage)
{
    return list_find(buffers, storage) >= 0;
}

/* A barrier if code with those accesses has to wait for what is pending; otherwise NULL. Two writes
 * need none between them: until a stage's region is read, each element has one writer. */
static statement *wait_for_pending(synchronizer *self, const accesses *next, weft_context *context)
{
    FOR_EACH (const buffer, storage, self->shared) {
        if ((has(&self->pending.writes, storage) && has(&next->reads, storage)) ||
            (has(&self->pending.reads, storage) && has(&next->writes, storage))) {
            self->pending = (accesses){0};
            return make_barrier(context, self->has_global);
        }
    }
    return NULL;
}

static void add_accesses(accesses *self, const accesses *more, weft_context *context)
{
    FOR_EACH (const buffer, storage, more->reads)
        list_include(context, &self->reads, storage);
    FOR_EACH (const buffer, storage, more->writes)
        list_include(context, &self->writes, storage);
}

statement *for_first_item(statement *code)
{
    weft_expr *first = make_ranged("first", VARIABLE_LOOP, make_index(code->context, 0),
                                   make_index(code->context, 1));
    return make_for(first, LOOP_ITEMS, code);
}

static statement *synchronize_nested(statement *code, void *data);

/* An arm may not run, so a barrier in it settles nothing for what follows. */
static statement *synchronize_arm(statement *body, void *data)
{
    synchronizer *self = data;
    accesses before = {0};
    add_accesses(&before, &self->pending, body->context);
    body = synchronize_nested(body, self);
    add_accesses(&self->pending, &before, body->context);
    return body;
}

/* A serial loop may not run either, and its body also follows itself. */
static statement *synchronize_loop(synchronizer *self, const statement *loop, const accesses *used)
{
    accesses before = {0};
    add_accesses(&before, &self->pending, loop->context);
    statement *body = synchronize_nested(loop->body, self);
    if (loop->loop != LOOP_GROUPS)
        body = make_sequence(body, wait_for_pending(self, used, loop->context));
    add_accesses(&self->pending, &before, loop->context);
    return make_for(loop->variable, loop->loop, body);
}

static statement *synchronize_nested(statement *code, void *data)
{
    synchronizer *self = data;
    bool is_loop = code->kind == STATEMENT_FOR;
    bool is_items = is_loop && code->loop == LOOP_ITEMS;
    bool is_piece = is_items || (!holds_loop(code, LOOP_ITEMS) && !holds_loop(code, LOOP_GROUPS));
    if (!is_piece && !is_loop && code->kind != STATEMENT_IF)
        return change_children(code, synchronize_nested, self);
    accesses used = accesses_in(code);
    statement *wait = wait_for_pending(self, &used, code->context);
    if (is_piece) {
        add_accesses(&self->pending, &used, code->context);
        return make_sequence(wait, is_items ? code : for_first_item(code));
    }
    list_reads(code, &self->pending.reads);
    statement *inner = is_loop ? synchronize_loop(self, code, &used)
                               : change_children(code, synchronize_arm, self);
    /* Once barriers are lifted out of a branch, its condition is read again after each. */
    list_reads(code, &self->pending.reads);
    return make_sequence(wait, inner);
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
    if (holds_statement(code, STATEMENT_BARRIER) && is_safe_to_enter(code))
        return change_children(code, guard_between_barriers, condition);
    return make_if(condition, code, NULL);
}

statement *run_only_if(weft_expr *condition, statement *code)
{
    return guard_between_barriers(code, condition);
}

/* OpenCL allows a barrier in a branch that the whole group takes, but drivers that run a group's
 * items as loops, such as PoCL, miscompile that. Whether there are sub-groups is known when the
 * kernel is built, so no driver sees that branch. */
static statement *lift_barriers(statement *code, void *data)
{
    code = change_children(code, lift_barriers, data);
    if (code->kind != STATEMENT_IF || code->expr->kind == EXPR_HAS_SUB_GROUPS ||
        !holds_statement(code, STATEMENT_BARRIER))
        return code;
    weft_expr *fails = simplify(make_unary(EXPR_NOT, code->expr));
    return make_sequence(code->body ? guard_between_barriers(code->body, code->expr) : NULL,
                         code->otherwise ? guard_between_barriers(code->otherwise, fails) : NULL);
}

statement *synchronize_items(statement *code, const weft_target *target)
{
    if (!is_device(target) || count_items(code) == 1)
        return code;
    synchronizer self = find_shared(code);
    return lift_barriers(synchronize_nested(code, &self), NULL);
}
