/* Rough costs. They only have to rank choices that differ by a good factor. */
#include "schedules/rules/rules.h"

static const int64_t LIKELY_SIZE = 64;

static weft_expr *guess_sizes(rewriter *self, weft_expr *expr)
{
    if (expr->kind != EXPR_VARIABLE)
        return rewrite_operands(self, expr);
    return make_index(expr->context,
                      expr->variable->role == VARIABLE_SIZE ? LIKELY_SIZE : expr->low);
}

double estimate(weft_expr *extent)
{
    if (extent->high <= MAX_LANES || is_constant(extent))
        return (double)extent->high;
    if (extent->contents & HAS_READ)
        return LIKELY_SEGMENT;
    rewriter guessing = {.rule = guess_sizes};
    weft_expr *guess = simplify(rewrite(&guessing, extent));
    map_clear(&guessing.done);
    return (double)greater(guess->high, 1);
}

static double node_cost(const weft_expr *node)
{
    if (node->kind == EXPR_READ || !node->operand_count ||
        !(node->contents & (HAS_READ | HAS_STATE | HAS_AXIS)))
        return 0;
    if (node->operands[0]->type == WEFT_INDEX && node->kind != EXPR_CAST)
        return 0;
    switch (node->kind) {
    case EXPR_AND:
        return node->type == WEFT_BOOL && !(node->contents & HAS_READ) ? 0 : 1;
    case EXPR_EXP:
    case EXPR_LOG:
    case EXPR_TANH:
    case EXPR_ERF:
        return 16;
    case EXPR_POW:
        return 48;
    case EXPR_SQRT:
    case EXPR_DIV:
    case EXPR_REMAINDER:
    case EXPR_FLOOR_DIV:
    case EXPR_FLOOR_MOD:
        return 6;
    default:
        return 1;
    }
}

double operation_cost(const pointer_list *exprs)
{
    pointer_list nodes = {0};
    collect_nodes(exprs, &nodes);
    double cost = 0;
    FOR_EACH (const weft_expr, node, nodes)
        cost += node_cost(node);
    return cost;
}

static double points_of(const weft_stage *stage, int first, int end)
{
    double count = 1;
    for (int i = first; i < end; i++)
        count *= estimate(axis_loop(stage, i)->extent);
    return count;
}

double output_count(const weft_stage *stage)
{
    return points_of(stage, 0, stage->rank);
}

double tap_count(const weft_stage *stage)
{
    return points_of(stage, stage->rank, stage->axis_count);
}

static int count_reads(const pointer_list *exprs, const weft_stage *source)
{
    pointer_list reads = reads_in(exprs);
    int count = 0;
    FOR_EACH (const weft_expr, read, reads)
        count += producer_of(source->schedule, read->tensor) == source;
    return count;
}

double reuse_of(const weft_stage *stage)
{
    double taken = 0;
    FOR_EACH (const weft_stage, reader, stage->readers) {
        pointer_list inside = {0};
        pointer_list outside = {0};
        element_exprs(reader, &inside);
        value_exprs(reader, &outside);
        range_exprs(reader, &outside);
        /* Segments lie end to end, however long they are. */
        double points = output_count(reader) * tap_count(reader);
        for (int i = reader->rank; i < reader->axis_count; i++)
            if (axis_loop(reader, i)->extent->contents & HAS_READ)
                points = output_count(stage);
        taken += count_reads(&inside, stage) * points +
                 count_reads(&outside, stage) * output_count(reader);
    }
    return taken / (output_count(stage) > 0 ? output_count(stage) : 1);
}
