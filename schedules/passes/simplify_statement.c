/* Simplifying statements with what is known where they stand, and unrolling, which is the same
 * with a counter known to be each of its values in turn. */
#include "schedules/passes/passes.h"

typedef struct simplifier {
    rewriter base;
    pointer_map *facts; /* expression -> what it is here */
    bool unrolls;
} simplifier;

static weft_expr *apply_facts(rewriter *base, weft_expr *expr)
{
    const simplifier *self = (simplifier *)base;
    weft_expr *known = map_get(self->facts, expr);
    if (known)
        return known;
    expr = rewrite_operands(base, expr);
    if (expr->type != WEFT_BOOL)
        return expr;
    expr = simplify(expr);
    known = map_get(self->facts, expr);
    return known ? known : expr;
}

static weft_expr *simplify_here(simplifier *self, weft_expr *expr)
{
    return simplify(rewrite(&self->base, expr));
}

static statement *simplify_nested(statement *code, void *data);

/* Simplifies `body` where each of `subjects` is `value`. */
static statement *simplify_given(simplifier *self, const pointer_list *subjects, weft_expr *value,
                                 statement *body)
{
    if (!body)
        return NULL;
    weft_expr **before = ARENA_NEW(body->context, weft_expr *, (size_t)subjects->count + 1);
    FOR_EACH (weft_expr, subject, *subjects) {
        before[subject_index] = map_get(self->facts, subject);
        map_put(self->facts, subject, value);
    }
    map_clear(&self->base.done);
    body = simplify_nested(body, self);
    FOR_EACH (weft_expr, subject, *subjects)
        map_put(self->facts, subject, before[subject_index]);
    map_clear(&self->base.done);
    return body;
}

static statement *simplify_body(simplifier *self, const statement *loop, weft_expr *value)
{
    return simplify_given(self, &(pointer_list){1, (void *[]){loop->variable}}, value, loop->body);
}

static statement *simplify_loop(simplifier *self, const statement *loop)
{
    const variable *counter = loop->variable->variable;
    weft_expr *begin = simplify_here(self, counter->begin);
    weft_expr *end = simplify_here(self, counter->end);
    if (is_at_most(end, begin))
        return NULL;
    if (is_at_most(end, fold_int(EXPR_ADD, begin, 1)))
        return make_if(fold(EXPR_LESS, begin, end), simplify_body(self, loop, begin), NULL);
    if (self->unrolls && loop->loop == LOOP_UNROLLED) {
        pointer_list copies = {0};
        for (int64_t i = begin->integer; i < end->integer; i++)
            list_append(loop->context, &copies,
                        simplify_body(self, loop, make_index(loop->context, i)));
        return make_block(loop->context, &copies);
    }
    weft_expr *fresh = begin == counter->begin && end == counter->end
                           ? loop->variable
                           : make_ranged(counter->name, counter->role, begin, end);
    return make_for(fresh, loop->loop, simplify_body(self, loop, fresh));
}

static statement *simplify_branch(simplifier *self, const statement *branch)
{
    weft_context *context = branch->context;
    weft_expr *condition = simplify_here(self, branch->expr);
    if (is_constant(condition)) {
        statement *taken = condition->integer ? branch->body : branch->otherwise;
        return taken ? simplify_nested(taken, self) : NULL;
    }
    pointer_list parts = {0};
    split_conjunction(condition, &parts);
    statement *body = simplify_given(self, &parts, make_bool(context, true), branch->body);
    statement *otherwise = simplify_given(self, &(pointer_list){1, (void *[]){condition}},
                                          make_bool(context, false), branch->otherwise);
    return make_if(condition, body, otherwise);
}

/* A place stays a load, even one that would give zero. */
static weft_expr *simplify_place(simplifier *self, const weft_expr *place)
{
    return make_load(place->buffer, simplify_here(self, place->operands[0]),
                     simplify_here(self, place->operands[1]));
}

static statement *simplify_store(simplifier *self, const statement *store)
{
    statement *simpler = copy_statement(store);
    bool does_something = false;
    for (int k = 0; k < store->store_count; k++) {
        simpler->places[k] = simplify_place(self, store->places[k]);
        simpler->values[k] = simplify_here(self, store->values[k]);
        does_something |= simpler->places[k]->operands[1]->high > 0;
    }
    return does_something ? simpler : NULL;
}

static statement *simplify_nested(statement *code, void *data)
{
    simplifier *self = data;
    switch (code->kind) {
    case STATEMENT_FOR:
        return simplify_loop(self, code);
    case STATEMENT_IF:
        return simplify_branch(self, code);
    case STATEMENT_STORE:
        return simplify_store(self, code);
    case STATEMENT_PREFETCH:
        return make_prefetch(simplify_place(self, code->expr));
    default:
        return change_children(code, simplify_nested, self);
    }
}

static statement *run_simplifier(statement *code, pointer_map *facts, bool unrolls)
{
    simplifier self = {{.rule = apply_facts}, facts, unrolls};
    code = code ? simplify_nested(code, &self) : NULL;
    map_clear(&self.base.done);
    map_clear(facts);
    return code;
}

statement *simplify_assuming(statement *code, pointer_map *facts)
{
    return run_simplifier(code, facts, false);
}

statement *simplify_statement(statement *code)
{
    return run_simplifier(code, &(pointer_map){0}, false);
}

statement *unroll_loops(statement *code, const weft_target *target)
{
    (void)target;
    return run_simplifier(code, &(pointer_map){0}, true);
}
