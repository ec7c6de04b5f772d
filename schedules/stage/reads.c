/* A stage's expressions, and the reads among them, which are the edges between stages. */
#include "schedules/stage/schedule.h"

void range_exprs(const weft_stage *stage, pointer_list *exprs)
{
    for (int i = 0; i < stage->axis_count; i++) {
        list_append(stage->context, exprs, stage->begins[i]);
        list_append(stage->context, exprs, axis_loop(stage, i)->extent);
    }
}

void element_exprs(const weft_stage *stage, pointer_list *exprs)
{
    if (stage->reduces)
        list_append(stage->context, exprs, stage->reducing.condition);
    for (int k = 0; stage->reduces && k < stage->reducing.state_count; k++)
        list_append(stage->context, exprs, stage->reducing.element[k]);
}

void value_exprs(const weft_stage *stage, pointer_list *exprs)
{
    for (int k = 0; k < stage->result_count; k++)
        list_append(stage->context, exprs, stage->results[k].value);
    for (int i = 0; stage->places && stage->places[i]; i++)
        list_append(stage->context, exprs, stage->places[i]);
}

pointer_list stage_exprs(const weft_stage *stage)
{
    pointer_list exprs = {0};
    element_exprs(stage, &exprs);
    value_exprs(stage, &exprs);
    range_exprs(stage, &exprs);
    return exprs;
}

pointer_list reads_in(const pointer_list *exprs)
{
    pointer_list nodes = {0};
    collect_nodes(exprs, &nodes);
    int count = 0;
    FOR_EACH (weft_expr, node, nodes)
        if (node->kind == EXPR_READ)
            nodes.items[count++] = node;
    nodes.count = count;
    return nodes;
}

pointer_list stage_reads(const weft_stage *stage)
{
    pointer_list exprs = stage_exprs(stage);
    return reads_in(&exprs);
}

weft_expr *largest_read(const pointer_list *reads, count_measure *measure, const void *closure)
{
    weft_expr *largest = NULL;
    double most = -1;
    FOR_EACH (weft_expr, read, *reads) {
        double count = measure(closure, tensor_element_count(read->tensor));
        if (count > most) {
            largest = read;
            most = count;
        }
    }
    return largest;
}

int stage_node_count(const weft_stage *stage)
{
    pointer_list exprs = stage_exprs(stage);
    pointer_list nodes = {0};
    collect_nodes(&exprs, &nodes);
    return nodes.count;
}

weft_expr *read_guard(const weft_expr *read)
{
    return read->operands[read->tensor->rank];
}

weft_expr *guarded_read(weft_tensor *tensor, weft_expr *const *indices)
{
    weft_expr *guard = make_bool(tensor->context, true);
    for (int i = 0; i < tensor->rank; i++) {
        weft_expr *zero = make_index(tensor->context, 0);
        guard = make_both(guard, fold(EXPR_LESS_EQUAL, zero, indices[i]));
        guard = make_both(guard, fold(EXPR_LESS, indices[i], tensor->shape[i]));
    }
    return make_read(tensor, indices, guard);
}

/* The outer guard comes first, while the reads in its indices are still those in the axes' ranges.
 * Then a range that is read from data can show that no guard is needed. */
static weft_expr *add_guard(rewriter *self, weft_expr *expr)
{
    if (!(expr->contents & HAS_READ))
        return expr;
    return rewrite_operands(
        self, expr->kind == EXPR_READ ? guarded_read(expr->tensor, expr->operands) : expr);
}

weft_expr *guard_reads(weft_expr *expr)
{
    rewriter guarding = {.rule = add_guard};
    expr = rewrite(&guarding, expr);
    map_clear(&guarding.done);
    return simplify(expr);
}

/* An element is only computed where the reduction's condition holds. */
static void assume_condition(weft_stage *stage)
{
    reduction *reducing = &stage->reducing;
    pointer_list known = {0};
    split_conjunction(reducing->condition, &known);
    rewriter assumption = {0};
    FOR_EACH (weft_expr, part, known)
        map_put(&assumption.done, part, make_bool(stage->context, true));
    for (int k = 0; known.count && k < reducing->state_count; k++)
        reducing->element[k] = simplify(rewrite(&assumption, reducing->element[k]));
    map_clear(&assumption.done);
}

static void rewrite_in_place(rewriter *self, weft_expr **expr)
{
    *expr = simplify(rewrite(self, *expr));
}

void rewrite_stage(weft_stage *stage, rewriter *self)
{
    for (int i = 0; i < stage->axis_count; i++)
        rewrite_in_place(self, &stage->begins[i]);
    FOR_EACH (weft_loop, loop, stage->history)
        rewrite_in_place(self, &loop->extent);
    if (stage->reduces)
        rewrite_in_place(self, &stage->reducing.condition);
    for (int k = 0; stage->reduces && k < stage->reducing.state_count; k++)
        rewrite_in_place(self, &stage->reducing.element[k]);
    for (int k = 0; k < stage->result_count; k++)
        rewrite_in_place(self, &stage->results[k].value);
    for (int i = 0; stage->places && stage->places[i]; i++)
        rewrite_in_place(self, &stage->places[i]);
    if (stage->places)
        rewrite_in_place(self, &stage->is_inside);
    map_clear(&self->done);
}

void merge_states(const reduction *reducing, weft_expr *const *left, weft_expr *const *right,
                  weft_expr **merged)
{
    rewriter arguments = {0};
    for (int k = 0; k < reducing->state_count; k++) {
        map_put(&arguments.done, reducing->left[k], left[k]);
        map_put(&arguments.done, reducing->right[k], right[k]);
    }
    for (int k = 0; k < reducing->state_count; k++)
        merged[k] = rewrite(&arguments, reducing->merged[k]);
    map_clear(&arguments.done);
}

typedef struct finishing {
    rewriter base;
    weft_expr *const *state;
} finishing;

static weft_expr *read_state(rewriter *self, weft_expr *expr)
{
    if (expr->kind == EXPR_STATE)
        return ((finishing *)self)->state[expr->integer];
    return expr->contents & HAS_STATE ? rewrite_operands(self, expr) : expr;
}

weft_expr *apply_epilogue(weft_expr *value, weft_expr *const *state)
{
    finishing final = {{.rule = read_state}, state};
    value = rewrite(&final.base, value);
    map_clear(&final.base.done);
    return value;
}

void update_reads(weft_stage *stage)
{
    if (stage->reduces)
        assume_condition(stage);
    pointer_list before = stage->sources;
    pointer_list reads = stage_reads(stage);
    stage->inputs = stage->sources = (pointer_list){0};
    FOR_EACH (weft_expr, read, reads) {
        weft_stage *source = producer_of(stage->schedule, read->tensor);
        list_include(stage->context, &stage->inputs, read->tensor);
        if (source)
            list_include(stage->context, &stage->sources, source);
    }
    FOR_EACH (weft_stage, source, stage->sources)
        if (list_find(&before, source) < 0)
            list_append(stage->context, &source->readers, stage);
    FOR_EACH (weft_stage, source, before) {
        if (list_find(&stage->sources, source) >= 0)
            continue;
        list_remove(&source->readers, stage);
        if (!source->readers.count && !source->removed_because && !is_kept_in_memory(source))
            remove_stage(source, NULL);
    }
}

/* Puts a reader's indices in place of a stage's axes. The reads inside were only guarded for points
 * of that stage, so they take on the reader's guard. */
typedef struct instantiation {
    rewriter base;
    weft_expr *guard;
} instantiation;

static weft_expr *strengthen_guard(rewriter *self, weft_expr *expr)
{
    expr = rewrite_operands(self, expr);
    if (expr->kind != EXPR_READ)
        return expr;
    weft_expr *guard = make_both(((instantiation *)self)->guard, read_guard(expr));
    return make_read(expr->tensor, expr->operands, guard);
}

static weft_expr *value_at(weft_stage *stage, weft_expr *read)
{
    instantiation point = {{.rule = strengthen_guard}, read_guard(read)};
    for (int i = 0; i < stage->rank; i++)
        map_put(&point.base.done, stage->axes[i], read->operands[i]);
    weft_expr *value = rewrite(&point.base, result_of(stage, read->tensor)->value);
    map_clear(&point.base.done);
    return value->kind == EXPR_READ ? value : make_select(point.guard, value, make_like(value, 0));
}

typedef struct resolution {
    rewriter base;
    const weft_schedule *schedule;
} resolution;

static weft_expr *resolve_read(rewriter *self, weft_expr *expr)
{
    if (!(expr->contents & HAS_READ))
        return expr;
    expr = rewrite_operands(self, expr);
    if (expr->kind != EXPR_READ)
        return expr;
    weft_stage *source = producer_of(((resolution *)self)->schedule, expr->tensor);
    return source && source->removed_because ? rewrite(self, simplify(value_at(source, expr)))
                                             : expr;
}

void resolve_inlined(weft_stage *stage)
{
    resolution resolving = {{.rule = resolve_read}, stage->schedule};
    rewrite_stage(stage, &resolving.base);
    update_reads(stage);
}
