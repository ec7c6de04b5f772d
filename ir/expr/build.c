/* The public makers of expressions. They check what a user gives them, and simplify nothing, so
 * that the interpreter sees formulas as they were written. */
#include "ir/expr/build.h"

#include "ir/expr/rewrite.h"
#include "ir/support/number.h"

#include <math.h>

/* The classes of type that an operation takes. */
enum {
    BOOLS = 1 << 0,
    INTEGERS = 1 << 1,
    INDICES = 1 << 2,
    FLOATS = 1 << 3,
    NUMBERS = INTEGERS | INDICES | FLOATS,
    ANYTHING = BOOLS | NUMBERS,
};

static unsigned class_of(weft_type type)
{
    if (type == WEFT_BOOL)
        return BOOLS;
    if (type == WEFT_INDEX)
        return INDICES;
    return weft_type_is_float(type) ? FLOATS : INTEGERS;
}

bool check_exprs(weft_context *context, const char *user, weft_exprs exprs)
{
    if (exprs.count < 0 || (exprs.count && !exprs.items))
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s: a list of expressions is malformed", user);
    for (int i = 0; i < exprs.count && !context_failed(context); i++) {
        const weft_expr *expr = exprs.items[i];
        if (!expr)
            weft_fail(context, WEFT_BAD_ARGUMENT, "%s: an expression is NULL", user);
        else if (expr->context != context)
            weft_fail(context, WEFT_BAD_ARGUMENT, "%s: an expression is from another context",
                      user);
        else if (expr->depth >= WEFT_MAX_DEPTH)
            weft_fail(context, WEFT_UNSUPPORTED,
                      "%s: the expression nests past the limit of %d; make part of it a tensor",
                      user, WEFT_MAX_DEPTH);
    }
    return !context_failed(context);
}

weft_context *context_of(weft_exprs exprs)
{
    for (int i = 0; exprs.items && i < exprs.count; i++)
        if (exprs.items[i])
            return exprs.items[i]->context;
    return NULL;
}

bool check_type(const char *user, const char *what, const weft_expr *expr, weft_type type)
{
    if (expr->type != type)
        weft_fail(expr->context, WEFT_BAD_ARGUMENT, "%s: %s is %s, not %s; try weft_cast", user,
                  what, weft_type_name(expr->type), weft_type_name(type));
    return expr->type == type;
}

weft_expr *checked_extent(const char *user, weft_expr *extent)
{
    if (!check_type(user, "an extent", extent, WEFT_INDEX))
        return NULL;
    weft_context *context = extent->context;
    extent = simplify(extent);
    if (extent->contents & ~HAS_SIZE)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s: the extent %s is not made of integers and sizes",
                  user, weft_expr_text(extent));
    else if (extent->high < 0)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s: the extent %s is negative", user,
                  weft_expr_text(extent));
    else if (extent->low > WEFT_MAX_ELEMENTS || (!extent->contents && !is_constant(extent)))
        weft_fail(context, WEFT_UNSUPPORTED, "%s: the extent %s is past the limit of 2^44", user,
                  weft_expr_text(extent));
    return context_failed(context) ? NULL : extent;
}

static bool check_operands(expr_kind kind, unsigned classes, weft_exprs operands)
{
    const char *name = expr_kind_name(kind);
    weft_context *context = context_of(operands);
    if (!check_exprs(context, name, operands))
        return false;
    weft_type type = operands.items[0]->type;
    if (operands.count > 1 && operands.items[1]->type != type)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s: the operands are %s and %s; cast one of them",
                  name, weft_type_name(type), weft_type_name(operands.items[1]->type));
    else if (!(class_of(type) & classes))
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s does not take %s operands", name,
                  weft_type_name(type));
    return !context_failed(context);
}

static weft_expr *unary(expr_kind kind, unsigned classes, weft_expr *value)
{
    return check_operands(kind, classes, WEFT_EXPRS(value)) ? make_unary(kind, value) : NULL;
}

static weft_expr *binary(expr_kind kind, unsigned classes, weft_expr *left, weft_expr *right)
{
    bool fits = check_operands(kind, classes, WEFT_EXPRS(left, right));
    return fits ? make_binary(kind, left, right) : NULL;
}

static bool check_valid_type(weft_context *context, weft_type type)
{
    if (!type_is_valid(type))
        weft_fail(context, WEFT_BAD_ARGUMENT, "%d is not a weft_type", (int)type);
    return !context_failed(context);
}

weft_expr *weft_index(weft_context *context, int64_t value)
{
    return weft_integer(context, WEFT_INDEX, value);
}

weft_expr *weft_integer(weft_context *context, weft_type type, int64_t value)
{
    return check_valid_type(context, type) ? make_integer(context, type, value) : NULL;
}

weft_expr *weft_real(weft_context *context, weft_type type, double value)
{
    return check_valid_type(context, type) ? make_real(context, type, value) : NULL;
}

weft_expr *weft_like(weft_expr *model, double value)
{
    return model ? weft_real(model->context, model->type, value) : NULL;
}

weft_expr *weft_lowest(weft_context *context, weft_type type)
{
    return weft_real(context, type, type == WEFT_BOOL ? 0 : -INFINITY);
}

weft_expr *weft_highest(weft_context *context, weft_type type)
{
    return weft_real(context, type, INFINITY);
}

weft_expr *weft_size(weft_context *context, const char *name)
{
    return weft_size_between(context, name, 0, WEFT_MAX_ELEMENTS);
}

weft_expr *weft_size_between(weft_context *context, const char *name, int64_t low, int64_t high)
{
    if (!name || !*name)
        weft_fail(context, WEFT_BAD_ARGUMENT, "a size needs a name");
    else if (low < 0 || low > high || high > WEFT_MAX_ELEMENTS)
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "the size '%s' cannot be from %lld to %lld: its bounds rise, within 0 and 2^44",
                  name, (long long)low, (long long)high);
    if (context_failed(context))
        return NULL;
    return low == high ? make_index(context, low) : make_size_between(context, name, low, high);
}

weft_expr *weft_axis(const char *name, weft_expr *extent)
{
    weft_context *context = weft_expr_context(extent);
    const char *user = weft_format(context, "axis '%s'", name ? name : "");
    if (!check_exprs(context, user, WEFT_EXPRS(extent)))
        return NULL;
    extent = checked_extent(user, extent);
    if (!extent)
        return NULL;
    return make_ranged(intern_text(context, name ? name : "i"), VARIABLE_AXIS,
                       make_index(context, 0), extent);
}

static weft_expr *axis_between(const char *name, variable_role role, weft_expr *begin,
                               weft_expr *end)
{
    weft_context *context = context_of(WEFT_EXPRS(begin, end));
    const char *user = weft_format(context, "axis '%s'", name ? name : "");
    if (!check_exprs(context, user, WEFT_EXPRS(begin, end)) ||
        !check_type(user, "its beginning", begin, WEFT_INDEX) ||
        !check_type(user, "its end", end, WEFT_INDEX))
        return NULL;
    return make_ranged(intern_text(context, name ? name : "r"), role, begin, end);
}

weft_expr *weft_reduce_axis(const char *name, weft_expr *begin, weft_expr *end)
{
    return axis_between(name, VARIABLE_REDUCE_AXIS, begin, end);
}

weft_expr *weft_ragged_axis(const char *name, weft_expr *begin, weft_expr *end)
{
    return axis_between(name ? name : "i", VARIABLE_AXIS, begin, end);
}

weft_expr *weft_cast(weft_type type, weft_expr *value)
{
    if (!check_operands(EXPR_CAST, ANYTHING, WEFT_EXPRS(value)))
        return NULL;
    return check_valid_type(value->context, type) ? make_cast(type, value) : NULL;
}

#define DEFINE_UNARY(name, kind, classes)                                                          \
    weft_expr *name(weft_expr *value)                                                              \
    {                                                                                              \
        return unary(kind, classes, value);                                                        \
    }

#define DEFINE_BINARY(name, kind, classes)                                                         \
    weft_expr *name(weft_expr *left, weft_expr *right)                                             \
    {                                                                                              \
        return binary(kind, classes, left, right);                                                 \
    }

DEFINE_UNARY(weft_neg, EXPR_NEG, NUMBERS)
DEFINE_UNARY(weft_abs, EXPR_ABS, NUMBERS)
DEFINE_UNARY(weft_not, EXPR_NOT, BOOLS | INTEGERS)
DEFINE_UNARY(weft_floor, EXPR_FLOOR, FLOATS)
DEFINE_UNARY(weft_ceil, EXPR_CEIL, FLOATS)
DEFINE_UNARY(weft_round, EXPR_ROUND, FLOATS)
DEFINE_UNARY(weft_sqrt, EXPR_SQRT, FLOATS)
DEFINE_UNARY(weft_exp, EXPR_EXP, FLOATS)
DEFINE_UNARY(weft_log, EXPR_LOG, FLOATS)
DEFINE_UNARY(weft_tanh, EXPR_TANH, FLOATS)
DEFINE_UNARY(weft_erf, EXPR_ERF, FLOATS)
DEFINE_UNARY(weft_sin, EXPR_SIN, FLOATS)
DEFINE_UNARY(weft_cos, EXPR_COS, FLOATS)
DEFINE_UNARY(weft_atan, EXPR_ATAN, FLOATS)
DEFINE_BINARY(weft_add, EXPR_ADD, NUMBERS)
DEFINE_BINARY(weft_sub, EXPR_SUB, NUMBERS)
DEFINE_BINARY(weft_mul, EXPR_MUL, NUMBERS)
DEFINE_BINARY(weft_div, EXPR_DIV, INTEGERS | FLOATS)
DEFINE_BINARY(weft_remainder, EXPR_REMAINDER, INTEGERS | FLOATS)
DEFINE_BINARY(weft_floor_div, EXPR_FLOOR_DIV, INTEGERS | INDICES)
DEFINE_BINARY(weft_floor_mod, EXPR_FLOOR_MOD, INTEGERS | INDICES)
DEFINE_BINARY(weft_min, EXPR_MIN, ANYTHING)
DEFINE_BINARY(weft_max, EXPR_MAX, ANYTHING)
DEFINE_BINARY(weft_equal, EXPR_EQUAL, ANYTHING)
DEFINE_BINARY(weft_not_equal, EXPR_NOT_EQUAL, ANYTHING)
DEFINE_BINARY(weft_less, EXPR_LESS, ANYTHING)
DEFINE_BINARY(weft_less_equal, EXPR_LESS_EQUAL, ANYTHING)
DEFINE_BINARY(weft_and, EXPR_AND, BOOLS | INTEGERS)
DEFINE_BINARY(weft_or, EXPR_OR, BOOLS | INTEGERS)
DEFINE_BINARY(weft_xor, EXPR_XOR, BOOLS | INTEGERS)

weft_expr *weft_pow(weft_expr *base, weft_expr *exponent)
{
    return binary(EXPR_POW, FLOATS, base, exponent);
}

weft_expr *weft_shift_left(weft_expr *value, weft_expr *count)
{
    return binary(EXPR_SHIFT_LEFT, INTEGERS, value, count);
}

weft_expr *weft_shift_right(weft_expr *value, weft_expr *count)
{
    return binary(EXPR_SHIFT_RIGHT, INTEGERS, value, count);
}

weft_expr *weft_add_int(weft_expr *left, int64_t right)
{
    return left ? weft_add(left, weft_integer(left->context, left->type, right)) : NULL;
}

weft_expr *weft_mul_int(weft_expr *left, int64_t right)
{
    return left ? weft_mul(left, weft_integer(left->context, left->type, right)) : NULL;
}

weft_expr *weft_ceil_div(weft_expr *left, weft_expr *right)
{
    if (left && left->type == WEFT_INDEX)
        return weft_floor_div(weft_add(left, weft_add_int(right, -1)), right);
    weft_expr *is_inexact = weft_not_equal(weft_floor_mod(left, right), weft_like(left, 0));
    weft_expr *rounds_up = weft_and(is_inexact, weft_not_equal(right, weft_like(right, 0)));
    return weft_add(weft_floor_div(left, right), weft_cast(weft_expr_type(left), rounds_up));
}

weft_expr *weft_clamp(weft_expr *value, weft_expr *low, weft_expr *high)
{
    return weft_min(weft_max(value, low), high);
}

weft_expr *weft_greater(weft_expr *left, weft_expr *right)
{
    return binary(EXPR_LESS, ANYTHING, right, left); /* NOLINT(*-suspicious-call-argument) */
}

weft_expr *weft_greater_equal(weft_expr *left, weft_expr *right)
{
    return binary(EXPR_LESS_EQUAL, ANYTHING, right, left); /* NOLINT(*-suspicious-call-argument) */
}

weft_expr *weft_is_nan(weft_expr *value)
{
    return weft_not_equal(value, value);
}

weft_expr *weft_within(weft_expr *value, weft_expr *begin, weft_expr *end)
{
    weft_expr *has_begun = weft_less_equal(begin, value);
    return weft_and(has_begun, weft_less(value, end));
}

weft_expr *weft_select(weft_expr *condition, weft_expr *if_true, weft_expr *if_false)
{
    weft_exprs all = WEFT_EXPRS(condition, if_true, if_false);
    if (!check_exprs(context_of(all), "select", all) ||
        !check_operands(EXPR_SELECT, ANYTHING, WEFT_EXPRS(if_true, if_false)) ||
        !check_type("select", "the condition", condition, WEFT_BOOL))
        return NULL;
    return make_select(condition, if_true, if_false);
}

weft_expr *weft_simplify(weft_expr *expr)
{
    return expr ? simplify(expr) : NULL;
}

bool weft_as_integer(weft_expr *expr, int64_t *value)
{
    expr = weft_simplify(expr);
    if (!expr || !is_constant(expr) || weft_type_is_float(expr->type))
        return false;
    if (value)
        *value = expr->integer;
    return true;
}

weft_context *weft_expr_context(const weft_expr *expr)
{
    return expr ? expr->context : NULL;
}

weft_type weft_expr_type(const weft_expr *expr)
{
    return expr ? expr->type : WEFT_INDEX;
}

weft_expr *weft_substitute(weft_expr *expr, weft_expr *part, weft_expr *replacement)
{
    const char *user = "weft_substitute";
    weft_exprs all = WEFT_EXPRS(expr, part, replacement);
    if (!check_exprs(context_of(all), user, all) ||
        !check_type(user, "the replacement", replacement, part->type))
        return NULL;
    expr = substitute(expr, part, replacement);
    return check_exprs(expr->context, user, WEFT_EXPRS(expr)) ? expr : NULL;
}

weft_exprs weft_variables(weft_expr *expr)
{
    pointer_list found = {0};
    if (expr)
        collect(expr, EXPR_VARIABLE, &found);
    return (weft_exprs){found.count, (weft_expr **)found.items};
}
