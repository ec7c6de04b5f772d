/* Loops of run-time extents are fused so that threads have work whichever of them turns out long.
 * Each iteration would then divide by those extents. This pass turns such a loop back into a nest,
 * which divides once, and whose inner loop can be partitioned:
 *
 *     for i in a..b:             for i in a / n..(b - 1) / n + 1:
 *       body(i / n, i % n)         for rest in 0..n:
 *                                    if a <= i * n + rest < b: body(i, rest)
 *
 * Partitioning trims the inner loop to that condition. */
#include "schedules/passes/passes.h"

/* A body of this many instructions hides its quotients, and is dear to copy for each border. */
static const int64_t LONG_BODY = 300;

static bool divides_by_sizes(const weft_expr *expr)
{
    return (expr->kind == EXPR_FLOOR_DIV || expr->kind == EXPR_FLOOR_MOD) &&
           expr->type == WEFT_INDEX && !(expr->operands[1]->contents & ~HAS_SIZE) &&
           expr->operands[1]->low >= 0;
}

static bool is_multiple(weft_expr *value, weft_expr *divisor)
{
    return is_integer(fold(EXPR_FLOOR_MOD, value, divisor), 0);
}

/* Whether a loop with this end is empty if the extent is, as a fused loop or a lot of one is. A
 * Concat's loop also divides by the extents of a part, but has to run when that part is empty. */
static bool vanishes_with(weft_expr *end, weft_expr *extent)
{
    return extent->low > 0 || is_multiple(end, extent) ||
           (end->kind == EXPR_FLOOR_DIV && is_multiple(end->operands[0], extent));
}

/* The extent of the innermost loop that went into this one. NULL unless a division of the counter,
 * or of its quotient, has a run-time divisor. */
static weft_expr *find_inner_extent(const statement *loop)
{
    pointer_list nodes = {0};
    collect_statement_nodes(loop->body, &nodes);
    weft_expr *least = NULL;
    bool is_slow = false;
    FOR_EACH (weft_expr, node, nodes) {
        if (!divides_by_sizes(node))
            continue;
        weft_expr *divisor = node->operands[1];
        const weft_expr *dividend = node->operands[0];
        if (dividend == loop->variable && (!least || is_multiple(least, divisor)))
            least = divisor;
        if (divides_by_sizes(dividend))
            dividend = dividend->operands[0];
        is_slow |= dividend == loop->variable && !is_constant(divisor);
    }
    return is_slow ? least : NULL;
}

/* counter = quotient * extent + rest */
typedef struct unfusing {
    rewriter base;
    weft_expr *counter;
    weft_expr *extent;
    weft_expr *quotient;
    weft_expr *rest;
} unfusing;

static weft_expr *joined(const unfusing *self, weft_expr *quotient)
{
    return make_binary(EXPR_ADD, make_binary(EXPR_MUL, quotient, self->extent), self->rest);
}

/* The simplifier cannot cancel a run-time extent from a multiple of it, so this does. */
static weft_expr *replace_counter(rewriter *base, weft_expr *expr)
{
    const unfusing *self = (unfusing *)base;
    if (expr == self->counter)
        return joined(self, self->quotient);
    if (!divides_by_sizes(expr) || expr->operands[0] != self->counter)
        return rewrite_operands(base, expr);
    weft_expr *divisor = expr->operands[1];
    if (divisor == self->extent)
        return expr->kind == EXPR_FLOOR_DIV ? self->quotient : self->rest;
    if (!is_multiple(divisor, self->extent))
        return rewrite_operands(base, expr);
    weft_expr *outer =
        make_binary(expr->kind, self->quotient, fold(EXPR_FLOOR_DIV, divisor, self->extent));
    return expr->kind == EXPR_FLOOR_DIV ? outer : joined(self, outer);
}

static statement *unfuse_once(const statement *loop, weft_expr *extent, int number)
{
    const variable *whole = loop->variable->variable;
    weft_expr *zero = make_like(extent, 0);
    weft_expr *last = fold(EXPR_FLOOR_DIV, make_binary_int(EXPR_SUB, whole->end, 1), extent);
    unfusing parts = {
        {.rule = replace_counter},
        loop->variable,
        extent,
        make_ranged(whole->name, VARIABLE_LOOP, fold(EXPR_FLOOR_DIV, whole->begin, extent),
                    fold_int(EXPR_ADD, last, 1)),
        make_ranged(weft_format(loop->context, "%s.rest%d", whole->name, number), VARIABLE_LOOP,
                    zero, extent),
    };
    statement *body = rewrite_statement(&parts.base, loop->body);
    map_clear(&parts.base.done);
    weft_expr *counter = joined(&parts, parts.quotient);
    body = make_if(make_both(make_binary(EXPR_LESS_EQUAL, whole->begin, counter),
                             make_binary(EXPR_LESS, counter, whole->end)),
                   body, NULL);
    return simplify_statement(
        make_for(parts.quotient, LOOP_SERIAL, make_for(parts.rest, LOOP_SERIAL, body)));
}

static statement *unfuse_within(statement *code, void *unused)
{
    code = change_children(code, unfuse_within, unused);
    if (!code || code->kind != STATEMENT_FOR || code_size(code->body) >= LONG_BODY)
        return code;
    weft_expr *end = code->variable->variable->end;
    /* One counter stands for at most as many loops as a stage has axes. */
    for (int i = 0; i < WEFT_MAX_RANK && code && code->kind == STATEMENT_FOR; i++) {
        weft_expr *extent = code->loop == LOOP_SERIAL ? find_inner_extent(code) : NULL;
        if (!extent || !vanishes_with(end, extent))
            break;
        code = unfuse_once(code, extent, i);
    }
    return code;
}

statement *unfuse_loops(statement *code, const weft_target *target)
{
    (void)target;
    return unfuse_within(code, NULL);
}
