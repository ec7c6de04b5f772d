/* Making, walking and rewriting statements. */
#include "ir/loops/statement.h"

weft_expr *make_load(buffer *source, weft_expr *index, weft_expr *predicate)
{
    return make_expr(index->context, (expr_parts){EXPR_LOAD, source->type, index->lanes, 0, source,
                                                  2, (weft_expr *[]){index, predicate}});
}

weft_expr *buffer_bytes(const buffer *storage)
{
    return fold_int(EXPR_MUL, storage->count, (int64_t)weft_type_size(storage->type));
}

statement *copy_statement(const statement *original)
{
    return arena_copy(original->context, original, sizeof *original);
}

statement *make_block(weft_context *context, const pointer_list *children)
{
    statement block = {.kind = STATEMENT_BLOCK, .context = context};
    for (int i = 0; i < children->count; i++) {
        statement *child = children->items[i];
        if (child && child->kind != STATEMENT_BLOCK)
            list_append(context, &block.children, child);
        for (int j = 0; child && j < child->children.count; j++)
            list_append(context, &block.children, child->children.items[j]);
    }
    if (block.children.count < 2)
        return block.children.count ? block.children.items[0] : NULL;
    return copy_statement(&block);
}

statement *make_sequence(statement *first, statement *second)
{
    if (!first || !second)
        return first ? first : second;
    return make_block(first->context, &(pointer_list){2, (void *[]){first, second}});
}

statement *make_for(weft_expr *counter, loop_kind loop, statement *body)
{
    if (!body)
        return NULL;
    return copy_statement(&(statement){STATEMENT_FOR, body->context, .body = body,
                                       .variable = counter, .loop = loop});
}

statement *make_if(weft_expr *condition, statement *body, statement *otherwise)
{
    if (condition->low == condition->high)
        return condition->low ? body : otherwise;
    if (!body && !otherwise)
        return NULL;
    return copy_statement(&(statement){STATEMENT_IF, condition->context, .body = body,
                                       .otherwise = otherwise, .expr = condition});
}

statement *make_allocate(buffer *storage, statement *body)
{
    if (!body)
        return NULL;
    return copy_statement(
        &(statement){STATEMENT_ALLOCATE, body->context, .body = body, .buffer = storage});
}

statement *make_store(int count, weft_expr *const *places, weft_expr *const *values)
{
    statement store = {STATEMENT_STORE, places[0]->context, .store_count = count};
    for (int k = 0; k < count; k++) {
        store.places[k] = places[k];
        store.values[k] = values[k];
    }
    return copy_statement(&store);
}

statement *make_prefetch(weft_expr *load)
{
    return copy_statement(&(statement){STATEMENT_PREFETCH, load->context, .expr = load});
}

statement *make_barrier(weft_context *context, bool orders_global)
{
    return copy_statement(&(statement){STATEMENT_BARRIER, context, .orders_global = orders_global});
}

statement *make_return(weft_expr *status)
{
    return copy_statement(&(statement){STATEMENT_RETURN, status->context, .expr = status});
}

statement *change_children(statement *code, statement_change *change, void *data)
{
    statement *body = code->body ? change(code->body, data) : NULL;
    pointer_list children = {0};
    switch (code->kind) {
    case STATEMENT_BLOCK:
        for (int i = 0; i < code->children.count; i++)
            list_append(code->context, &children, change(code->children.items[i], data));
        return make_block(code->context, &children);
    case STATEMENT_FOR:
        return make_for(code->variable, code->loop, body);
    case STATEMENT_IF:
        return make_if(code->expr, body, code->otherwise ? change(code->otherwise, data) : NULL);
    case STATEMENT_ALLOCATE:
        return make_allocate(code->buffer, body);
    default:
        return code;
    }
}

/* The statement with each of its own expressions rewritten, but not its loop's range. */
static statement *rewrite_own_exprs(rewriter *self, statement *code)
{
    if (!code->expr && !code->store_count)
        return code;
    statement *changed = copy_statement(code);
    if (code->expr)
        changed->expr = rewrite(self, code->expr);
    for (int k = 0; k < code->store_count; k++) {
        changed->places[k] = rewrite(self, code->places[k]);
        changed->values[k] = rewrite(self, code->values[k]);
    }
    return changed;
}

static statement *rewrite_nested(statement *code, void *data)
{
    rewriter *self = data;
    code = rewrite_own_exprs(self, code);
    if (code->variable) {
        /* A variable carries its range, so a new range takes a new variable. */
        const variable *old = code->variable->variable;
        weft_expr *begin = rewrite(self, old->begin);
        weft_expr *end = rewrite(self, old->end);
        if ((begin != old->begin || end != old->end) && !map_get(&self->done, code->variable))
            map_put(&self->done, code->variable, make_ranged(old->name, old->role, begin, end));
        code = copy_statement(code);
        code->variable = rewrite(self, code->variable);
    }
    return change_children(code, rewrite_nested, self);
}

statement *rewrite_statement(rewriter *self, statement *code)
{
    return code ? rewrite_nested(code, self) : NULL;
}

void own_exprs(const statement *code, pointer_list *exprs)
{
    if (code->variable) {
        list_append(code->context, exprs, code->variable->variable->begin);
        list_append(code->context, exprs, code->variable->variable->end);
    }
    if (code->expr)
        list_append(code->context, exprs, code->expr);
    for (int k = 0; k < code->store_count; k++) {
        list_append(code->context, exprs, code->places[k]);
        list_append(code->context, exprs, code->values[k]);
    }
}

void collect_statements(const statement *code, pointer_list *found)
{
    if (!code)
        return;
    list_append(code->context, found, code);
    for (int i = 0; i < code->children.count; i++)
        collect_statements(code->children.items[i], found);
    collect_statements(code->body, found);
    collect_statements(code->otherwise, found);
}

pointer_list buffers_stored_in(const statement *code)
{
    pointer_list statements = {0};
    pointer_list written = {0};
    collect_statements(code, &statements);
    FOR_EACH (const statement, each, statements)
        for (int k = 0; k < each->store_count; k++)
            list_include(code->context, &written, each->places[k]->buffer);
    return written;
}

void collect_statement_nodes(const statement *code, pointer_list *nodes)
{
    pointer_list statements = {0};
    pointer_list exprs = {0};
    collect_statements(code, &statements);
    for (int i = 0; i < statements.count; i++)
        own_exprs(statements.items[i], &exprs);
    collect_nodes(&exprs, nodes);
}

bool uses_type(const statement *code, weft_type type)
{
    pointer_list nodes = {0};
    collect_statement_nodes(code, &nodes);
    FOR_EACH (const weft_expr, node, nodes)
        if (node->type == type)
            return true;
    return false;
}

bool holds_statement(const statement *code, statement_kind kind)
{
    pointer_list statements = {0};
    collect_statements(code, &statements);
    FOR_EACH (const statement, each, statements)
        if (each->kind == kind)
            return true;
    return false;
}

bool holds_loop(const statement *code, loop_kind kind)
{
    pointer_list statements = {0};
    collect_statements(code, &statements);
    FOR_EACH (const statement, each, statements)
        if (each->kind == STATEMENT_FOR && each->loop == kind)
            return true;
    return false;
}

int64_t count_items(const statement *code)
{
    if (!code)
        return 1;
    int64_t most = greater(count_items(code->body), count_items(code->otherwise));
    FOR_EACH (const statement, child, code->children)
        most = greater(most, count_items(child));
    bool is_bound = code->kind == STATEMENT_FOR && code->loop == LOOP_ITEMS;
    return is_bound ? saturating_mul(most, code->variable->variable->end->integer) : most;
}

weft_expr *count_groups(const statement *code)
{
    pointer_list statements = {0};
    collect_statements(code, &statements);
    weft_expr *most = NULL;
    FOR_EACH (const statement, each, statements) {
        if (each->kind != STATEMENT_FOR || each->loop != LOOP_GROUPS)
            continue;
        weft_expr *extent = each->variable->variable->end;
        most = most ? fold(EXPR_MAX, most, extent) : extent;
    }
    return most ? most : make_index(code->context, 1);
}
