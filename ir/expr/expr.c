/* Making and interning expression nodes. */
#include "ir/expr/expr.h"

#include "ir/loops/statement.h"
#include "ir/support/number.h"

#include <assert.h>
#include <string.h>

/* A read has the most operands: its indices and a guard. */
enum {
    MAX_OPERANDS = WEFT_MAX_RANK + 1
};

static uint32_t mix(uint32_t hash, uint64_t value)
{
    return (uint32_t)((hash ^ value) * 0x9e3779b97f4a7c15U >> 32);
}

static const char *subject_name(const weft_expr *expr)
{
    switch (expr->kind) {
    case EXPR_VARIABLE:
        return expr->variable->name;
    case EXPR_READ:
        return expr->tensor->name;
    case EXPR_LOAD:
        return expr->buffer->name;
    default:
        return "";
    }
}

static unsigned own_contents(const weft_expr *expr)
{
    if (expr->kind == EXPR_READ || expr->kind == EXPR_LOAD)
        return HAS_READ;
    if (expr->kind == EXPR_STATE)
        return HAS_STATE;
    if (expr->kind != EXPR_VARIABLE)
        return 0;
    const variable *facts = expr->variable;
    if (facts->role == VARIABLE_SIZE)
        return HAS_SIZE;
    bool moves = facts->begin && !(is_constant(facts->begin) && is_constant(facts->end));
    return (facts->role == VARIABLE_TURN ? HAS_TURN : HAS_AXIS) | (moves ? HAS_MOVING_RANGE : 0);
}

static void summarise(weft_expr *expr)
{
    expr->id = context_next_id(expr->context);
    expr->contents = own_contents(expr) | (weft_type_is_float(expr->type) ? HAS_FLOAT : 0);
    expr->variable_bits = expr->kind == EXPR_VARIABLE ? (uint64_t)1 << expr->id % 64 : 0;
    expr->fingerprint = mix(mix(expr->kind, expr->type), (uint64_t)expr->integer);
    for (const char *letter = subject_name(expr); *letter; letter++)
        expr->fingerprint = mix(expr->fingerprint, (unsigned char)*letter);
    for (int i = 0; i < expr->operand_count; i++) {
        const weft_expr *operand = expr->operands[i];
        expr->contents |= operand->contents;
        expr->variable_bits |= operand->variable_bits;
        expr->fingerprint = mix(expr->fingerprint, operand->fingerprint);
        if (operand->depth >= expr->depth)
            expr->depth = operand->depth + 1;
    }
    infer_bounds(expr);
}

weft_expr *make_expr(weft_context *context, expr_parts parts)
{
    assert(parts.operand_count <= MAX_OPERANDS);
    union {
        weft_expr node;
        char room[sizeof(weft_expr) + MAX_OPERANDS * sizeof(weft_expr *)];
    } probe;
    size_t bytes = sizeof(weft_expr) + (size_t)parts.operand_count * sizeof(weft_expr *);
    memset(&probe, 0, bytes);
    probe.node.context = context;
    probe.node.kind = parts.kind;
    probe.node.type = parts.type;
    probe.node.lanes = parts.lanes ? parts.lanes : 1;
    probe.node.operand_count = parts.operand_count;
    probe.node.integer = parts.integer;
    probe.node.subject = parts.subject;
    for (int i = 0; i < parts.operand_count; i++)
        probe.node.operands[i] = parts.operands[i];

    size_t start = offsetof(weft_expr, kind);
    weft_expr **table = context_expr_table(context);
    weft_expr *node = NULL;
    HASH_FIND(hh, *table, probe.room + start, bytes - start, node);
    if (!node) {
        node = arena_copy(context, &probe, bytes);
        summarise(node);
        HASH_ADD_KEYPTR(hh, *table, (char *)node + start, bytes - start, node);
    }
    return node;
}

weft_expr *remake_expr(weft_expr *expr, weft_expr *const *operands)
{
    if (!memcmp(operands, expr->operands, (size_t)expr->operand_count * sizeof(weft_expr *)))
        return expr;
    return make_expr(expr->context, (expr_parts){expr->kind, expr->type, expr->lanes, expr->integer,
                                                 expr->subject, expr->operand_count, operands});
}

weft_expr *make_index(weft_context *context, int64_t value)
{
    return make_expr(context,
                     (expr_parts){.kind = EXPR_CONSTANT, .type = WEFT_INDEX, .integer = value});
}

weft_expr *make_integer(weft_context *context, weft_type type, int64_t value)
{
    if (type == WEFT_INDEX)
        return make_index(context, value);
    if (weft_type_is_float(type))
        return make_real(context, type, type == WEFT_F32 ? (float)value : (double)value);
    int64_t wrapped = wrap_integer(type, value);
    return make_expr(context,
                     (expr_parts){.kind = EXPR_CONSTANT, .type = type, .integer = wrapped});
}

weft_expr *make_real(weft_context *context, weft_type type, double value)
{
    if (!weft_type_is_float(type))
        return make_integer(context, type, saturate_real(type, value));
    expr_parts parts = {.kind = EXPR_CONSTANT, .type = type};
    double rounded = round_real(type, value);
    memcpy(&parts.integer, &rounded, sizeof rounded);
    return make_expr(context, parts);
}

weft_expr *make_bool(weft_context *context, bool value)
{
    return make_integer(context, WEFT_BOOL, value);
}

weft_expr *make_like(weft_expr *model, double value)
{
    return make_broadcast(make_real(model->context, model->type, value), model->lanes);
}

static weft_expr *make_variable(weft_context *context, weft_type type, variable facts)
{
    const variable *kept = arena_copy(context, &facts, sizeof facts);
    return make_expr(context, (expr_parts){.kind = EXPR_VARIABLE, .type = type, .subject = kept});
}

weft_expr *make_ranged(const char *name, variable_role role, weft_expr *begin, weft_expr *end)
{
    return make_variable(begin->context, WEFT_INDEX,
                         (variable){name, role, .begin = begin, .end = end});
}

weft_expr *make_value(weft_context *context, const char *name, weft_type type)
{
    return make_variable(context, type, (variable){.name = name, .role = VARIABLE_VALUE});
}

weft_expr *make_size_between(weft_context *context, const char *name, int64_t low, int64_t high)
{
    const char *key = intern_text(
        context, weft_format(context, "%lld %lld %s", (long long)low, (long long)high, name));
    weft_expr *size = map_get(context_sizes(context), key);
    if (!size) {
        variable facts = {intern_text(context, name), VARIABLE_SIZE, .least = low, .most = high};
        size = make_variable(context, WEFT_INDEX, facts);
        map_put(context_sizes(context), key, size);
    }
    return size;
}

/* An operation that works lane by lane. */
static weft_expr *make_operation(expr_kind kind, weft_type type, weft_exprs operands)
{
    const weft_expr *first = operands.items[0];
    return make_expr(first->context, (expr_parts){kind, type, first->lanes, 0, NULL, operands.count,
                                                  operands.items});
}

weft_expr *make_unary(expr_kind kind, weft_expr *value)
{
    return make_operation(kind, value->type, WEFT_EXPRS(value));
}

weft_expr *make_binary(expr_kind kind, weft_expr *left, weft_expr *right)
{
    assert(left->type == right->type && left->lanes == right->lanes);
    weft_type type = is_comparison(kind) ? WEFT_BOOL : left->type;
    return make_operation(kind, type, WEFT_EXPRS(left, right));
}

weft_expr *make_binary_int(expr_kind kind, weft_expr *left, int64_t right)
{
    weft_expr *constant = make_integer(left->context, left->type, right);
    return make_binary(kind, left, make_broadcast(constant, left->lanes));
}

weft_expr *make_conversion(expr_kind kind, weft_type type, weft_expr *value)
{
    return value->type == type ? value : make_operation(kind, type, WEFT_EXPRS(value));
}

weft_expr *make_cast(weft_type type, weft_expr *value)
{
    return make_conversion(EXPR_CAST, type, value);
}

weft_expr *make_select(weft_expr *condition, weft_expr *if_true, weft_expr *if_false)
{
    return make_operation(EXPR_SELECT, if_true->type, WEFT_EXPRS(condition, if_true, if_false));
}

weft_expr *make_mul_add(weft_expr *left, weft_expr *right, weft_expr *addend)
{
    return make_operation(EXPR_MUL_ADD, left->type, WEFT_EXPRS(left, right, addend));
}

weft_expr *make_both(weft_expr *left, weft_expr *right)
{
    if (left->low == 1 || left == right)
        return right;
    return right->low == 1 ? left : make_binary(EXPR_AND, left, right);
}

weft_expr *make_read(weft_tensor *tensor, weft_expr *const *indices, weft_expr *guard)
{
    weft_expr *operands[MAX_OPERANDS];
    for (int i = 0; i < tensor->rank; i++)
        operands[i] = indices[i];
    operands[tensor->rank] = guard;
    return make_expr(tensor->context, (expr_parts){EXPR_READ, tensor->type, 1, 0, tensor,
                                                   tensor->rank + (guard != NULL), operands});
}

weft_expr *make_ramp(weft_expr *base, weft_expr *stride, int lanes)
{
    return make_expr(base->context, (expr_parts){EXPR_RAMP, base->type, lanes, 0, NULL, 2,
                                                 (weft_expr *[]){base, stride}});
}

weft_expr *make_broadcast(weft_expr *value, int lanes)
{
    if (value->lanes == lanes)
        return value;
    return make_expr(value->context,
                     (expr_parts){EXPR_BROADCAST, value->type, lanes, 0, NULL, 1, &value});
}

weft_expr *make_shuffle(int count, weft_expr *const *vectors, int lanes, const int *picks)
{
    weft_context *context = vectors[0]->context;
    const int *kept = intern_bytes(context, picks, (size_t)lanes * sizeof *picks);
    return make_expr(context,
                     (expr_parts){EXPR_SHUFFLE, vectors[0]->type, lanes, 0, kept, count, vectors});
}

bool is_constant(const weft_expr *expr)
{
    return expr->kind == EXPR_CONSTANT;
}

bool is_integer(const weft_expr *expr, int64_t value)
{
    return is_constant(expr) && !weft_type_is_float(expr->type) && expr->integer == value;
}
