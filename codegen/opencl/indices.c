/* Indices, in 32 bits wherever the run-time sizes allow. A GPU takes several instructions for a
 * 64-bit product, and dozens for a quotient, but a size's own bounds seldom rule out either. So
 * each index gets a bound in terms of the sizes, and is printed as an int. The host compares those
 * bounds with the sizes of each call, and builds kernels with 64-bit indices for a call that passes
 * one. */
#include "codegen/opencl/dialect.h"

weft_type common_index_type(const c_printer *printer, const weft_expr *expr)
{
    bool is_wide = c_type_of(printer, expr) == WEFT_I64;
    for (int i = 0; i < expr->operand_count; i++)
        is_wide |= c_type_of(printer, expr->operands[i]) == WEFT_I64;
    return is_wide ? WEFT_I64 : WEFT_I32;
}

/* The built-in min and max take two integers of one type. */
static c_value extreme(c_printer *printer, const weft_expr *expr)
{
    weft_type type = common_index_type(printer, expr);
    c_value left = c_convert(printer, c_translate(printer, expr->operands[0]), type);
    c_value right = c_convert(printer, c_translate(printer, expr->operands[1]), type);
    return c_format(printer, BINDS_AS_NAME, type, "%s(%s, %s)", expr_kind_name(expr->kind),
                    left.text, right.text);
}

/* OpenCL's shift keeps the sign, and so rounds down. `/` would need a correction for a negative
 * dividend, which a driver cannot rule out. */
static c_value divide_by_power_of_two(c_printer *printer, const weft_expr *expr, int64_t divisor)
{
    c_value dividend = c_translate(printer, expr->operands[0]);
    bool is_quotient = expr->kind == EXPR_FLOOR_DIV;
    return c_format(printer, BINDS_LOOSELY, dividend.type, "%s %s %d",
                    c_operand(printer, dividend, BINDS_AS_PREFIX), is_quotient ? ">>" : "&",
                    is_quotient ? __builtin_ctzll((uint64_t)divisor) : (int)divisor - 1);
}

c_value index_operation(c_printer *printer, const weft_expr *expr)
{
    if (expr->type != WEFT_INDEX && expr->type != WEFT_I64)
        return (c_value){0};
    if (expr->kind == EXPR_MIN || expr->kind == EXPR_MAX)
        return c_convert(printer, extreme(printer, expr), c_type_of(printer, expr));
    bool divides = expr->kind == EXPR_FLOOR_DIV || expr->kind == EXPR_FLOOR_MOD;
    int64_t divisor = divides && is_constant(expr->operands[1]) ? expr->operands[1]->integer : 0;
    if (divisor < 2 || divisor > INT32_MAX || divisor & (divisor - 1))
        return (c_value){0};
    return c_convert(printer, divide_by_power_of_two(printer, expr, divisor),
                     c_type_of(printer, expr));
}

/* How far an index can lie above zero and below it, as expressions of the sizes that are never
 * negative. Each is NULL if data decides it. */
typedef struct reach {
    weft_expr *above;
    weft_expr *below;
} reach;

static reach reach_of(narrowing *self, const weft_expr *index);

static weft_expr *combine(expr_kind kind, weft_expr *left, weft_expr *right)
{
    if (kind == EXPR_MUL && ((left && is_integer(left, 0)) || (right && is_integer(right, 0))))
        return make_like(left ? left : right, 0);
    return left && right ? fold(kind, left, right) : NULL;
}

/* Sums of products stay comparable with each other, which maxima and minima would not. So these two
 * give a looser bound than they could. */

static weft_expr *at_least_both(weft_expr *left, weft_expr *right)
{
    if (left && right && is_at_most(left, right))
        return right;
    return left && right && is_at_most(right, left) ? left : combine(EXPR_ADD, left, right);
}

static weft_expr *at_least_one(weft_expr *left, weft_expr *right)
{
    if (!left || !right)
        return left ? left : right;
    if (is_at_most(left, right))
        return left;
    return is_at_most(right, left) || is_constant(left) ? right : left;
}

static reach either(reach left, reach right)
{
    return (reach){at_least_both(left.above, right.above), at_least_both(left.below, right.below)};
}

static reach sum_of(reach left, reach right)
{
    return (reach){combine(EXPR_ADD, left.above, right.above),
                   combine(EXPR_ADD, left.below, right.below)};
}

static reach negated(reach value)
{
    return (reach){value.below, value.above};
}

static reach product_of(reach left, reach right)
{
    reach by_positive = {combine(EXPR_MUL, left.above, right.above),
                         combine(EXPR_MUL, left.below, right.above)};
    reach by_negative = {combine(EXPR_MUL, left.below, right.below),
                         combine(EXPR_MUL, left.above, right.below)};
    return either(by_positive, by_negative);
}

static reach quotient_of(reach dividend, weft_expr *divisor)
{
    if (divisor->kind == EXPR_BROADCAST)
        divisor = divisor->operands[0];
    if (divisor->low < 0)
        return (reach){0};
    if (!(divisor->contents & ~HAS_SIZE) && divisor->lanes == 1)
        dividend.above = combine(EXPR_FLOOR_DIV, dividend.above, divisor);
    return dividend;
}

/* A loop starts at its beginning even if that is past its end, so both have to be bounded. */
static reach variable_reach(narrowing *self, const weft_expr *index)
{
    const variable *range = index->variable;
    if (range->role == VARIABLE_SIZE)
        return (reach){(weft_expr *)index, make_index(index->context, 0)};
    if (!range->begin)
        return (reach){0};
    reach begin = reach_of(self, range->begin);
    weft_expr *end = reach_of(self, range->end).above;
    if (end && end->low > 0)
        end = fold_int(EXPR_SUB, end, 1);
    return (reach){at_least_both(begin.above, end), begin.below};
}

static reach operation_reach(narrowing *self, const weft_expr *index)
{
    if (index->kind == EXPR_VARIABLE)
        return variable_reach(self, index);
    if (!index->operand_count || index->operands[index->operand_count - 1]->type != WEFT_INDEX)
        return (reach){0};
    reach left = reach_of(self, index->operands[index->kind == EXPR_SELECT]);
    reach right = reach_of(self, index->operands[index->operand_count - 1]);
    weft_expr *zero = make_index(index->context, 0);
    switch (index->kind) {
    case EXPR_NEG:
        return negated(left);
    case EXPR_ADD:
        return sum_of(left, right);
    case EXPR_SUB:
        return sum_of(left, negated(right));
    case EXPR_MUL:
        return product_of(left, right);
    case EXPR_RAMP:
        return sum_of(left, product_of(right, (reach){make_like(zero, index->lanes), zero}));
    case EXPR_FLOOR_DIV:
        return quotient_of(left, index->operands[1]);
    case EXPR_FLOOR_MOD:
        return index->operands[1]->low >= 0 ? right : (reach){0};
    case EXPR_MIN:
        return (reach){at_least_one(left.above, right.above),
                       at_least_both(left.below, right.below)};
    case EXPR_MAX:
        return (reach){at_least_both(left.above, right.above),
                       at_least_one(left.below, right.below)};
    case EXPR_SELECT:
    case EXPR_BROADCAST:
    case EXPR_SHUFFLE:
        return either(left, right);
    default:
        return (reach){0};
    }
}

/* A bound that passes the limit at any sizes is of no use. The node's own may do in its place. */
static weft_expr *usable(weft_expr *bound, int64_t own, weft_context *context)
{
    if (own <= 0 || (bound && is_constant(bound) && own < bound->integer))
        bound = make_index(context, greater(own, 0));
    if (bound && bound->low <= LARGEST_NARROW_INDEX)
        return bound;
    return own <= LARGEST_NARROW_INDEX ? make_index(context, own) : NULL;
}

static reach reach_of(narrowing *self, const weft_expr *index)
{
    const reach *known = map_get(&self->reaches, index);
    if (known)
        return *known;
    reach found = operation_reach(self, index);
    found.above = usable(found.above, index->high, index->context);
    found.below = usable(found.below, saturating_mul(index->low, -1), index->context);
    map_put(&self->reaches, index, arena_copy(index->context, &found, sizeof found));
    return found;
}

/* Keeps only the limits that no other implies. */
static void add_limit(narrowing *self, weft_expr *limit)
{
    if (limit->high <= LARGEST_NARROW_INDEX || list_find(&self->current, limit) >= 0)
        return;
    FOR_EACH (weft_expr, other, self->current)
        if (is_at_most(limit, other))
            return;
    for (int i = self->current.count - 1; i >= 0; i--)
        if (is_at_most(self->current.items[i], limit))
            list_remove(&self->current, self->current.items[i]);
    list_append(limit->context, &self->current, limit);
}

bool narrow_index(narrowing *self, const weft_expr *index)
{
    reach found = reach_of(self, index);
    if (!found.above || !found.below)
        return false;
    add_limit(self, found.above);
    add_limit(self, found.below);
    return true;
}

void collect_limits(narrowing *self)
{
    FOR_EACH (const weft_expr, limit, self->current)
        list_include(limit->context, &self->limits, limit);
    self->current.count = 0;
    map_clear(&self->reaches);
}

weft_expr *limit_as_real(weft_expr *limit)
{
    expr_kind kind = limit->kind;
    if (kind != EXPR_ADD && kind != EXPR_SUB && kind != EXPR_MUL && kind != EXPR_FLOOR_DIV)
        return is_constant(limit) ? make_real(limit->context, WEFT_F64, (double)limit->integer)
                                  : make_cast(WEFT_F64, limit);
    weft_expr *left = limit_as_real(limit->operands[0]);
    if (kind != EXPR_FLOOR_DIV)
        return make_binary(kind, left, limit_as_real(limit->operands[1]));
    weft_expr *divisor = limit_as_real(fold_int(EXPR_MAX, limit->operands[1], 1));
    return make_unary(EXPR_FLOOR, make_binary(EXPR_DIV, left, divisor));
}
