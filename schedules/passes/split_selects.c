/* Splitting selects whose vectors take several registers, where the condition combines comparisons
 * of data. LLVM would pack the outcome of each comparison into one register of narrow lanes,
 * combine those, and unpack the result. That takes more instructions than the comparisons do. */
#include "schedules/passes/passes.h"
#include "schedules/passes/vectorize.h"

typedef struct splitter {
    rewriter base;
    int vector_bytes;
} splitter;

/* Takes some lanes of a condition, by taking them from the operands of its comparisons. */
typedef struct slicer {
    rewriter base;
    int first;
    int count;
} slicer;

static bool is_logic(const weft_expr *expr)
{
    return expr->type == WEFT_BOOL &&
           (expr->kind == EXPR_AND || expr->kind == EXPR_OR || expr->kind == EXPR_NOT);
}

static weft_expr *slice_node(rewriter *self, weft_expr *expr)
{
    const slicer *part = (slicer *)self;
    if (!is_logic(expr) && !is_comparison(expr->kind))
        return slice_lanes(expr, part->first, part->count);
    weft_expr *left = rewrite(self, expr->operands[0]);
    return expr->kind == EXPR_NOT ? make_unary(EXPR_NOT, left)
                                  : make_binary(expr->kind, left, rewrite(self, expr->operands[1]));
}

/* The size of the elements that the condition compares, where it first compares data; or 0. */
static int compared_bytes(const weft_expr *condition)
{
    while (is_logic(condition))
        condition = condition->operands[0];
    bool compares_data = is_comparison(condition->kind) && condition->contents & HAS_READ;
    return compares_data ? (int)weft_type_size(condition->operands[0]->type) : 0;
}

static weft_expr *select_part(const weft_expr *select, int first, int count)
{
    slicer part = {{.rule = slice_node}, first, count};
    weft_expr *condition = rewrite(&part.base, select->operands[0]);
    map_clear(&part.base.done);
    return make_select(condition, slice_lanes(select->operands[1], first, count),
                       slice_lanes(select->operands[2], first, count));
}

static weft_expr *split_node(rewriter *self, weft_expr *expr)
{
    expr = rewrite_operands(self, expr);
    bool combines = expr->kind == EXPR_SELECT && is_logic(expr->operands[0]) &&
                    expr->operands[0]->kind != EXPR_NOT && expr->operands[0]->lanes > 1;
    int bytes = combines ? compared_bytes(expr->operands[0]) : 0;
    int width = bytes ? ((splitter *)self)->vector_bytes / bytes : 0;
    if (!width || expr->lanes <= width || expr->lanes % width)
        return expr;
    int count = expr->lanes / width;
    weft_expr **parts = ARENA_NEW(expr->context, weft_expr *, count);
    for (int i = 0; i < count; i++)
        parts[i] = select_part(expr, i * width, width);
    return join_vectors(parts, count, expr->lanes);
}

statement *split_selects(statement *code, const weft_target *target)
{
    if (target->back_end != BACK_END_LLVM || !target->is_out_of_order)
        return code;
    splitter state = {{.rule = split_node}, target->vector_bytes};
    code = rewrite_statement(&state.base, code);
    map_clear(&state.base.done);
    return code;
}
