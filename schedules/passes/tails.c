/* A vector loop may be several registers wide. Where a run-time size ends inside it, masks alone
 * would make a few elements cost all those registers. So such a tail takes one register at a time,
 * and stops at the first that has nothing to do. */
#include "schedules/passes/passes.h"

/* A gather with this few instructions around it is no faster than scalars if lanes are off. */
static const int64_t SHORT_BODY = 12;

/* The lanes that fill a register with the narrowest elements that the loop moves. */
static int64_t register_lanes(const pointer_list *loads, const statement *loop,
                              const weft_target *target)
{
    int64_t narrowest = sizeof(int64_t);
    FOR_EACH (weft_expr, load, *loads)
        if (depends_on(load, loop->variable))
            narrowest = lesser(narrowest, (int64_t)weft_type_size(load->type));
    return target->vector_bytes / narrowest;
}

/* How many lanes are on at most, if the whole body has a guard that a run-time size decides. */
static weft_expr *find_tail_length(const statement *loop)
{
    pointer_list parts = {0};
    if (loop->body->kind == STATEMENT_IF && !loop->body->otherwise)
        split_conjunction(loop->body->expr, &parts);
    FOR_EACH (weft_expr, part, parts) {
        weft_expr *margin = inequality_margin(part);
        if (!margin || (margin->contents & (HAS_SIZE | HAS_READ)) != HAS_SIZE)
            continue;
        weft_expr *base = NULL;
        weft_expr *stride = linear_stride(margin, loop->variable, &base);
        if (stride && base && is_integer(stride, -1))
            return fold_int(EXPR_ADD, base, 1);
    }
    return NULL;
}

static statement *one_register(const statement *loop, weft_expr *number, int64_t lanes)
{
    const variable *whole = loop->variable->variable;
    weft_expr *lane =
        make_ranged(whole->name, whole->role, whole->begin, make_like(number, (double)lanes));
    pointer_map facts = {0};
    map_put(&facts, loop->variable, fold(EXPR_ADD, make_binary_int(EXPR_MUL, number, lanes), lane));
    return make_for(lane, LOOP_VECTOR, simplify_assuming(loop->body, &facts));
}

/* Whether some access has its lanes far apart. */
static bool has_gather(const pointer_list *loads, const statement *loop)
{
    FOR_EACH (weft_expr, load, *loads) {
        const weft_expr *stride = linear_stride(load->operands[0], loop->variable, NULL);
        if (stride && !is_constant(stride))
            return true;
    }
    return false;
}

static statement *in_scalars(const statement *loop, weft_expr *length)
{
    const variable *whole = loop->variable->variable;
    weft_expr *counter =
        make_ranged(whole->name, whole->role, whole->begin, fold(EXPR_MIN, length, whole->end));
    pointer_map facts = {0};
    map_put(&facts, loop->variable, counter);
    return make_for(counter, LOOP_SERIAL, simplify_assuming(loop->body, &facts));
}

static statement *narrow_tail(statement *loop, const weft_target *target)
{
    const variable *range = loop->variable->variable;
    weft_expr *length = is_integer(range->begin, 0) ? find_tail_length(loop) : NULL;
    if (!length)
        return loop;
    pointer_list nodes = {0};
    pointer_list loads = {0};
    bool has_accumulators = false;
    collect_statement_nodes(loop, &nodes);
    FOR_EACH (const weft_expr, node, nodes) {
        if (node->kind == EXPR_LOAD)
            list_append(loop->context, &loads, node);
        has_accumulators |= node->kind == EXPR_LOAD && node->buffer->is_accumulator;
    }
    if (!has_accumulators && code_size(loop->body) <= SHORT_BODY && has_gather(&loads, loop))
        return make_if(fold(EXPR_LESS, length, range->end), in_scalars(loop, length), loop);
    int64_t lanes = register_lanes(&loads, loop, target);
    if (lanes < 2 || range->end->integer <= lanes || range->end->integer % lanes)
        return loop;
    weft_expr *needed =
        fold_int(EXPR_FLOOR_DIV, make_binary_int(EXPR_ADD, length, lanes - 1), lanes);
    weft_expr *most = make_index(loop->context, range->end->integer / lanes);
    /* Accumulators stay in registers only if their indices are constants. */
    weft_expr *number = make_ranged("register", VARIABLE_LOOP, range->begin,
                                    has_accumulators ? most : fold(EXPR_MIN, needed, most));
    statement *body = one_register(loop, number, lanes);
    if (!has_accumulators)
        return make_for(number, LOOP_SERIAL, body);
    weft_expr *has_work = fold(EXPR_LESS, make_binary_int(EXPR_MUL, number, lanes), length);
    return make_for(number, LOOP_UNROLLED, make_if(has_work, body, NULL));
}

static statement *narrow_within(statement *code, void *target)
{
    bool is_vector = code->kind == STATEMENT_FOR && code->loop == LOOP_VECTOR;
    return is_vector ? narrow_tail(code, target) : change_children(code, narrow_within, target);
}

statement *narrow_tails(statement *code, const weft_target *target)
{
    return is_device(target) ? code : narrow_within(code, (void *)target);
}
