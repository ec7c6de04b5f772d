/* Counts a stage's arithmetic, for timings. What a schedule wastes or repeats is not counted, so
 * that a better schedule always shows as more operations in a second. Also estimates its
 * instructions, for the threads. */
#include "schedules/lowering/lowering.h"
#include "schedules/passes/passes.h"
#include "targets/vendors/vendor.h"

/* A range that moves with the output, as an adaptive window does, counts as at most this long. */
static const int64_t LONGEST_WINDOW = 16;

static int count_arithmetic(const weft_stage *stage)
{
    pointer_list values = {0}, nodes = {0};
    value_exprs(stage, &values);
    collect_nodes(&values, &nodes);
    int count = 0;
    FOR_EACH (const weft_expr, node, nodes)
        count += node->operand_count > 0 && node->kind != EXPR_READ && node->kind != EXPR_CAST &&
                 node->type != WEFT_INDEX && node->type != WEFT_BOOL;
    return count;
}

/* A range that moves with the output counts as its longest, and one that data decides as empty. */
static weft_expr *times_length(weft_expr *count, weft_expr *length)
{
    if (length->contents & ~HAS_SIZE) {
        bool is_known = !(length->contents & HAS_READ) && length->high < WEFT_MAX_ELEMENTS;
        length = make_index(count->context, is_known ? length->high : 0);
    }
    return make_binary(EXPR_MUL, count, length);
}

static weft_expr *count_terms(const reduction *reducing)
{
    bool is_product = reducing->element[0]->kind == EXPR_MUL;
    weft_expr *count = make_index(reducing->condition->context, is_product ? 2 : 1);
    for (int i = 0; i < reducing->axis_count && !reducing->is_scan; i++) {
        const variable *range = reducing->axes[i]->variable;
        count = times_length(count, fold(EXPR_SUB, range->end, range->begin));
    }
    return count;
}

weft_expr *count_operations(const weft_stage *stage)
{
    const reduction *reducing = stage->reduces ? &stage->reducing : NULL;
    weft_expr *each = make_index(stage->context, 0);
    if (stage->call)
        reducing = stage->call->result->formula->reduction;
    else
        each = make_index(stage->context, count_arithmetic(stage));
    if (reducing)
        each = make_binary(EXPR_ADD, each, count_terms(reducing));
    weft_expr *count = make_binary(EXPR_MUL, each, tensor_element_count(stage->results[0].tensor));
    for (int i = 0; i < stage->loop_count; i++)
        FOR_EACH (const weft_stage, inner, stage->loops[i]->computed)
            count = make_binary(EXPR_ADD, count, count_operations(inner));
    return count;
}

static int64_t count_instructions(const pointer_list *exprs)
{
    pointer_list nodes = {0};
    collect_nodes(exprs, &nodes);
    int64_t count = 1; /* a store, or a merge */
    FOR_EACH (const weft_expr, node, nodes)
        count += instructions_for(node);
    return count;
}

static weft_expr *times_extents(const weft_stage *stage, int first, int end, weft_expr *count)
{
    for (int i = first; i < end; i++) {
        weft_expr *extent = axis_loop(stage, i)->extent;
        if (extent->contents & ~HAS_SIZE)
            extent = make_index(stage->context, lesser(extent->high, LONGEST_WINDOW));
        count = make_binary(EXPR_MUL, count, extent);
    }
    return count;
}

weft_expr *estimate_work(const weft_stage *stage)
{
    pointer_list ranges = {0}, terms = {0}, values = {0};
    range_exprs(stage, &ranges);
    element_exprs(stage, &terms);
    value_exprs(stage, &values);
    if (reads_in(&ranges).count)
        return NULL;
    weft_expr *work = make_index(stage->context, stage->reduces ? count_instructions(&terms) : 0);
    work = times_extents(stage, stage->rank, stage->axis_count, work);
    work = times_extents(stage, 0, stage->rank,
                         make_binary_int(EXPR_ADD, work, count_instructions(&values)));
    if (first_of_kind(stage, LOOP_VECTOR) < stage->loop_count) {
        int64_t lanes = stage->schedule->target->vector_bytes / (int64_t)sizeof(float);
        work = make_binary_int(EXPR_FLOOR_DIV, work, greater(lanes, 1));
    }
    for (int i = 0; i < stage->loop_count; i++)
        FOR_EACH (const weft_stage, inner, stage->loops[i]->computed) {
            weft_expr *more = estimate_work(inner);
            if (!more)
                return NULL;
            work = make_binary(EXPR_ADD, work, more);
        }
    return simplify(work);
}
