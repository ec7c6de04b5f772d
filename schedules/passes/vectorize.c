/* Turns vector loops into statements on vectors. A branch that all lanes take together stays a
 * branch. Any other becomes a mask on the loads and stores under it; the arithmetic needs none,
 * since no operation traps. */
#include "schedules/passes/vectorize.h"

#include <assert.h>
#include <stdlib.h>

static weft_expr *guard_load(rewriter *self, weft_expr *expr)
{
    if (!(expr->contents & HAS_READ))
        return expr;
    expr = rewrite_operands(self, expr);
    if (expr->kind != EXPR_LOAD)
        return expr;
    weft_expr *index = expr->operands[0];
    return make_load(expr->buffer, index,
                     make_both(expr->operands[1], within_buffer(expr->buffer, index)));
}

weft_expr *guard_invariant(mask_scope *masking, weft_expr *expr)
{
    if (!(expr->contents & HAS_READ) || count_lanes(masking->loop, masking->states, LANE_ON))
        return expr;
    rewriter guard = {.rule = guard_load};
    expr = rewrite(&guard, expr);
    map_clear(&guard.done);
    return expr;
}

/* Without mask registers, a mask is cheapest when its lanes are as wide as those it steers. */
static weft_type lane_number_type(int lanes, weft_type steered)
{
    size_t bytes = weft_type_size(steered);
    if (bytes == 1 && lanes <= INT8_MAX)
        return WEFT_I8;
    return bytes <= 2 ? WEFT_I16 : WEFT_I32;
}

static weft_expr *compare_lane_numbers(bool below, weft_expr *limit, int lanes, weft_type steered)
{
    weft_context *context = limit->context;
    weft_type type = lane_number_type(lanes, steered);
    weft_expr *clamped = fold_int(EXPR_MIN, make_binary_int(EXPR_MAX, limit, 0), lanes);
    weft_expr *bound =
        make_broadcast(is_constant(clamped) ? make_integer(context, type, clamped->integer)
                                            : make_conversion(EXPR_CONVERT, type, clamped),
                       lanes);
    weft_expr *numbers =
        make_ramp(make_integer(context, type, 0), make_integer(context, type, 1), lanes);
    return below ? make_binary(EXPR_LESS, numbers, bound)
                 : make_binary(EXPR_LESS_EQUAL, bound, numbers);
}

weft_expr *lanes_below(weft_expr *limit, int lanes, weft_type steered)
{
    return compare_lane_numbers(true, limit, lanes, steered);
}

weft_expr *lanes_from(weft_expr *limit, int lanes, weft_type steered)
{
    return compare_lane_numbers(false, limit, lanes, steered);
}

/* NULL unless the condition is `base + stride * lane >= 0` with a constant stride. */
static weft_expr *widen_inequality(mask_scope *masking, weft_expr *condition, weft_type steered)
{
    weft_expr *margin = inequality_margin(condition);
    weft_expr *base = NULL;
    weft_expr *stride = margin ? linear_stride(margin, masking->loop->lane, &base) : NULL;
    if (!stride || !base || !is_constant(stride) || stride->integer == 0)
        return NULL;
    weft_expr *steps =
        fold_int(EXPR_FLOOR_DIV, guard_invariant(masking, base), llabs(stride->integer));
    if (stride->integer < 0)
        return lanes_below(fold_int(EXPR_ADD, steps, 1), masking->loop->lanes, steered);
    return lanes_from(simplify(make_unary(EXPR_NEG, steps)), masking->loop->lanes, steered);
}

static weft_expr *widen_conditions(mask_scope *masking, const pointer_list *parts,
                                   weft_type steered)
{
    weft_expr *all = make_broadcast(make_bool(masking->loop->context, true), masking->loop->lanes);
    FOR_EACH (weft_expr, part, *parts) {
        weft_expr *narrow = widen_inequality(masking, part, steered);
        all = make_both(all, narrow ? narrow : widen(masking, part));
    }
    return all;
}

weft_expr *widen_condition(mask_scope *masking, weft_expr *condition, weft_type steered)
{
    pointer_list parts = {0};
    split_conjunction(condition, &parts);
    return widen_conditions(masking, &parts, steered);
}

weft_expr *widen_mask(mask_scope *masking, const pointer_list *more, weft_type steered)
{
    weft_expr *added = widen_conditions(masking, more, steered);
    if (!masking->outer)
        return added;
    return make_both(widen_mask(masking->outer, &masking->conditions, steered), added);
}

/* NULL unless the index is linear in the lane. */
static weft_expr *widen_linear(mask_scope *masking, weft_expr *index)
{
    weft_expr *base = NULL;
    weft_expr *stride = linear_stride(index, masking->loop->lane, &base);
    if (!stride || !base)
        return NULL;
    return make_ramp(guard_invariant(masking, base), guard_invariant(masking, stride),
                     masking->loop->lanes);
}

static weft_expr *widen_node(rewriter *self, weft_expr *expr)
{
    mask_scope *masking = (mask_scope *)self;
    const vector_loop *loop = masking->loop;
    if (!depends_on(expr, loop->lane))
        return make_broadcast(guard_invariant(masking, expr), loop->lanes);
    if (expr->kind == EXPR_LOAD)
        return widen_load(masking, expr);
    weft_expr *direct = expr->type == WEFT_INDEX ? widen_linear(masking, expr)
                                                 : widen_inequality(masking, expr, WEFT_I32);
    if (direct)
        return direct;
    weft_expr *operands[3];
    for (int i = 0; i < expr->operand_count; i++)
        operands[i] = expr->kind == EXPR_SELECT && i == 0
                          ? widen_condition(masking, expr->operands[0], expr->type)
                          : widen(masking, expr->operands[i]);
    return make_expr(loop->context, (expr_parts){expr->kind, expr->type, loop->lanes, expr->integer,
                                                 NULL, expr->operand_count, operands});
}

weft_expr *widen(mask_scope *masking, weft_expr *expr)
{
    return rewrite(&masking->widener, expr);
}

static statement *widen_statement(statement *code, void *data);

mask_scope open_scope(const vector_loop *loop, mask_scope *outer, pointer_list conditions)
{
    return (mask_scope){{.rule = widen_node},
                        loop,
                        outer,
                        conditions,
                        narrow_states(loop, outer ? outer->states : NULL, &conditions)};
}

/* `outer` is NULL for the body of the loop itself. */
static statement *widen_under(const vector_loop *loop, mask_scope *outer, pointer_list conditions,
                              statement *code)
{
    mask_scope masking = open_scope(loop, outer, conditions);
    if (!code || count_lanes(loop, masking.states, LANE_OFF) == loop->lanes)
        return NULL;
    code = widen_statement(code, &masking);
    map_clear(&masking.widener.done);
    return code;
}

static statement *widen_branch(mask_scope *masking, statement *branch)
{
    const vector_loop *loop = masking->loop;
    pointer_list parts = {0};
    pointer_list varying = {0};
    weft_expr *shared = make_bool(loop->context, true);
    split_conjunction(branch->expr, &parts);
    FOR_EACH (weft_expr, part, parts) {
        if (depends_on(part, loop->lane))
            list_append(loop->context, &varying, part);
        else
            shared = make_both(shared, guard_invariant(masking, part));
    }
    statement *taken = widen_under(loop, masking, varying, branch->body);
    if (!varying.count)
        return make_if(shared, taken, widen_under(loop, masking, varying, branch->otherwise));
    pointer_list opposite = {0};
    if (branch->otherwise)
        list_append(loop->context, &opposite, simplify(make_unary(EXPR_NOT, branch->expr)));
    return make_sequence(make_if(shared, taken, NULL),
                         widen_under(loop, masking, opposite, branch->otherwise));
}

static statement *guard_lane(const mask_scope *masking, int lane, statement *code)
{
    for (; masking; masking = masking->outer)
        FOR_EACH (weft_expr, condition, masking->conditions)
            code = make_if(at_lane(masking->loop, condition, lane), code, NULL);
    return code;
}

static statement *widen_prefetch(const mask_scope *masking, const statement *prefetch)
{
    const vector_loop *loop = masking->loop;
    weft_expr *load = prefetch->expr;
    weft_expr *stride = linear_stride(simplify(load->operands[0]), loop->lane, NULL);
    int64_t lanes_in_line = 1;
    if (stride && is_constant(stride)) {
        int64_t bytes = saturating_mul(llabs(stride->integer), (int64_t)weft_type_size(load->type));
        lanes_in_line = bytes ? greater(CACHE_LINE_BYTES / bytes, 1) : loop->lanes;
    }
    /* Any address may be prefetched, but the loads that compute it need their guards. */
    bool needs_guards = (load->operands[0]->contents | load->operands[1]->contents) & HAS_READ;
    pointer_list lines = {0};
    for (int k = 0; k < loop->lanes; k += (int)lanes_in_line) {
        weft_expr *line = at_lane(loop, load, k);
        if (masking->states[k] != LANE_OFF && line->kind == EXPR_LOAD)
            list_append(loop->context, &lines,
                        guard_lane(needs_guards ? masking : NULL, k, make_prefetch(line)));
    }
    return make_block(loop->context, &lines);
}

static statement *widen_statement(statement *code, void *data)
{
    switch (code->kind) {
    case STATEMENT_IF:
        return widen_branch(data, code);
    case STATEMENT_STORE:
        return widen_store(data, code);
    case STATEMENT_PREFETCH:
        return widen_prefetch(data, code);
    default:
        assert(code->kind == STATEMENT_BLOCK);
        return change_children(code, widen_statement, data);
    }
}

static statement *vectorize_within(statement *code, void *data)
{
    if (code->kind == STATEMENT_FOR && code->loop == LOOP_DOT) {
        statement *dot = vectorize_dot(data, code);
        if (dot)
            return dot;
        code = unroll_loops(make_for(code->variable, LOOP_UNROLLED, code->body), NULL);
        return code ? vectorize_within(code, data) : NULL;
    }
    if (code->kind != STATEMENT_FOR || code->loop != LOOP_VECTOR)
        return change_children(code, vectorize_within, data);
    const variable *range = code->variable->variable;
    assert(is_constant(range->begin) && is_constant(range->end));
    vector_loop loop = *(const vector_loop *)data;
    loop.lanes = (int)(range->end->integer - range->begin->integer);
    loop.lane = code->variable;
    if (loop.lanes < 1)
        return NULL;
    statement *body = code->body;
    if (is_device(loop.target))
        loop.contended = shared_buffers_stored_in(body);
    if (loop.lanes == 1 || range->begin->integer != 0) {
        loop.lane = make_ranged(range->name, range->role, make_index(loop.context, 0),
                                make_index(loop.context, loop.lanes));
        rewriter shift = {0};
        map_put(&shift.done, code->variable, fold(EXPR_ADD, loop.lane, range->begin));
        body = rewrite_statement(&shift, body);
        map_clear(&shift.done);
    }
    return loop.lanes == 1 ? body : widen_under(&loop, NULL, (pointer_list){0}, body);
}

statement *vectorize_loops(statement *code, const weft_target *target)
{
    if (!code || target->keeps_vector_loops)
        return code;
    pointer_map lane_values = {0};
    vector_loop shared = {code->context, target, .lane_values = &lane_values};
    code = vectorize_within(code, &shared);
    map_clear(&lane_values);
    return code;
}
