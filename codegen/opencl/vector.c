/* Expressions in OpenCL C: vectors, and the scalar operations that it has functions for. An
 * operation with no vector form that is defined for all operands is done lane by lane. */
#include "codegen/opencl/dialect.h"
#include "ir/support/number.h"

#include <stdarg.h>
#include <string.h>

enum {
    MOST_LANES = 16
};

int padded_lanes(int lanes)
{
    if (lanes <= 4)
        return lanes;
    return lanes <= 8 ? 8 : MOST_LANES;
}

c_value opencl_format(c_printer *printer, c_binding binding, weft_type type, int lanes,
                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    c_value value = c_format_list(printer, binding, type, lanes, format, arguments);
    va_end(arguments);
    return value;
}

c_value opencl_name(c_printer *printer, c_value value)
{
    return strpbrk(value.text, " (-!~") ? c_hold(printer, value) : value;
}

static weft_type integer_like(weft_type type, bool is_signed)
{
    static const weft_type by_size[2][9] = {
        {[1] = WEFT_U8, [2] = WEFT_U16, [4] = WEFT_U32, [8] = WEFT_U64},
        {[1] = WEFT_I8, [2] = WEFT_I16, [4] = WEFT_I32, [8] = WEFT_I64},
    };
    return by_size[is_signed][weft_type_size(type)];
}

static c_value apply(c_printer *printer, const char *prefix, weft_type type, c_value value)
{
    if (strcmp(c_type_name(printer, type, 1), c_type_name(printer, value.type, 1)) == 0)
        return (c_value){value.text, value.binding, type, value.lanes};
    return opencl_format(printer, BINDS_AS_NAME, type, value.lanes, "%s_%s(%s)", prefix,
                         c_type_name(printer, type, value.lanes), value.text);
}

c_value opencl_convert(c_printer *printer, c_value value, weft_type type)
{
    return apply(printer, "convert", type, value);
}

static c_value reinterpret(c_printer *printer, c_value value, weft_type type)
{
    return apply(printer, "as", type, value);
}

c_value opencl_literal(c_printer *printer, weft_type type, int count, const char *const *lanes)
{
    const char *list = lanes[0];
    for (int k = 1; k < padded_lanes(count); k++)
        list = weft_format(printer->context, "%s, %s", list, k < count ? lanes[k] : "0");
    return opencl_format(printer, BINDS_AS_PREFIX, type, padded_lanes(count), "(%s)(%s)",
                         c_type_name(printer, type, padded_lanes(count)), list);
}

static c_value splat(c_printer *printer, weft_type type, int lanes, const char *scalar)
{
    return opencl_format(printer, BINDS_AS_PREFIX, type, padded_lanes(lanes), "(%s)(%s)",
                         c_type_name(printer, type, padded_lanes(lanes)), scalar);
}

static const char *mask_lane(c_printer *printer, weft_expr *condition)
{
    if (condition->low == condition->high)
        return condition->low ? "-1" : "0";
    return weft_format(printer->context, "%s ? -1 : 0",
                       c_operand(printer, c_translate(printer, condition), BINDS_AS_CONJUNCTION));
}

c_value opencl_mask(c_printer *printer, weft_expr *condition, weft_type steered)
{
    weft_type type = integer_like(steered, true);
    if (condition->kind == EXPR_BROADCAST)
        return splat(printer, type, condition->lanes, mask_lane(printer, condition->operands[0]));
    return opencl_convert(printer, c_translate(printer, condition), type);
}

const char *opencl_swizzle(c_printer *printer, const char *vector, int first, int lanes)
{
    return weft_format(printer->context, "%s.s%.*s", vector, lanes, &"0123456789abcdef"[first]);
}

/* The translation of a vector, under a name that later uses of it find too. */
static c_value named(c_printer *printer, weft_expr *vector)
{
    c_value value = opencl_name(printer, c_translate(printer, vector));
    map_put(&printer->values, vector, arena_copy(printer->context, &value, sizeof value));
    return value;
}

weft_expr *opencl_lane(c_printer *printer, weft_expr *vector, int lane)
{
    if (vector->lanes == 1)
        return vector;
    if (vector->kind == EXPR_BROADCAST)
        return vector->operands[0];
    if (vector->kind == EXPR_RAMP)
        return fold(EXPR_ADD, vector->operands[0],
                    make_binary_int(EXPR_MUL, vector->operands[1], lane));
    c_value whole = named(printer, vector);
    c_value part = {opencl_swizzle(printer, whole.text, lane, 1), BINDS_AS_NAME, whole.type, 1};
    if (vector->type == WEFT_BOOL)
        part = c_format(printer, BINDS_AS_COMPARISON, WEFT_BOOL, "%s != 0", part.text);
    weft_expr *stand_in = make_value(printer->context, "lane", part.type);
    map_put(&printer->values, stand_in, arena_copy(printer->context, &part, sizeof part));
    return stand_in;
}

static c_value lane_by_lane(c_printer *printer, weft_expr *expr)
{
    weft_type type = c_type_of(printer, expr);
    weft_type common = common_index_type(printer, expr);
    const char *lanes[MOST_LANES] = {0};
    for (int k = 0; k < expr->lanes; k++) {
        weft_expr *operands[3];
        for (int i = 0; i < expr->operand_count; i++) {
            operands[i] = opencl_lane(printer, expr->operands[i], k);
            if (expr->type == WEFT_INDEX && operands[i]->type != common)
                operands[i] = make_conversion(EXPR_CONVERT, common, operands[i]);
        }
        weft_expr *scalar = make_expr(
            printer->context, (expr_parts){expr->kind, expr->type == WEFT_INDEX ? common : type, 1,
                                           expr->integer, NULL, expr->operand_count, operands});
        lanes[k] = type == WEFT_BOOL ? mask_lane(printer, scalar)
                                     : c_convert(printer, c_translate(printer, scalar), type).text;
    }
    return opencl_literal(printer, type == WEFT_BOOL ? WEFT_I8 : type, expr->lanes, lanes);
}

static c_value infix(c_printer *printer, weft_type type, c_value left, const char *symbol,
                     c_value right)
{
    return opencl_format(printer, BINDS_LOOSELY, type, left.lanes, "%s %s %s",
                         c_operand(printer, left, BINDS_AS_PREFIX), symbol,
                         c_operand(printer, right, BINDS_AS_PREFIX));
}

static c_value call(c_printer *printer, const char *function, int count, const c_value *arguments)
{
    const char *list = arguments[0].text;
    for (int i = 1; i < count; i++)
        list = weft_format(printer->context, "%s, %s", list, arguments[i].text);
    return opencl_format(printer, BINDS_AS_NAME, arguments[0].type, arguments[0].lanes, "%s(%s)",
                         function, list);
}

static const char *const symbols[EXPR_KIND_COUNT] = {
    [EXPR_ADD] = "+",         [EXPR_SUB] = "-",         [EXPR_MUL] = "*",
    [EXPR_DIV] = "/",         [EXPR_REMAINDER] = "%",   [EXPR_FLOOR_DIV] = "/",
    [EXPR_FLOOR_MOD] = "%",   [EXPR_AND] = "&",         [EXPR_OR] = "|",
    [EXPR_XOR] = "^",         [EXPR_SHIFT_LEFT] = "<<", [EXPR_SHIFT_RIGHT] = ">>",
    [EXPR_EQUAL] = "==",      [EXPR_NOT_EQUAL] = "!=",  [EXPR_LESS] = "<",
    [EXPR_LESS_EQUAL] = "<=",
};

static c_value negated(c_printer *printer, const char *symbol, c_value value)
{
    return opencl_format(printer, BINDS_AS_PREFIX, value.type, value.lanes, "%s%s", symbol,
                         c_operand(printer, value, BINDS_AS_NAME));
}

static c_value real_operation(c_printer *printer, const weft_expr *expr, c_value *operands)
{
    static const char *const functions[EXPR_KIND_COUNT] = {
        [EXPR_ABS] = "fabs",    [EXPR_FLOOR] = "floor", [EXPR_CEIL] = "ceil",
        [EXPR_ROUND] = "rint",  [EXPR_SQRT] = "sqrt",   [EXPR_REMAINDER] = "fmod",
        [EXPR_MUL_ADD] = "mad",
    };
    expr_kind kind = expr->kind;
    if (functions[kind])
        return call(printer, functions[kind], expr->operand_count, operands);
    if (kind == EXPR_NEG)
        return negated(printer, "-", operands[0]);
    if (kind != EXPR_MIN && kind != EXPR_MAX)
        return infix(printer, expr->type, operands[0], symbols[kind], operands[1]);
    /* fmin and fmax would drop a NaN. */
    const char *type = c_type_name(printer, expr->type, operands[0].lanes);
    const char *name = weft_format(printer->context, "weft_%s_%s", expr_kind_name(kind), type);
    c_define(printer, name,
             "static inline %s %s(%s a, %s b)\n{\n    return select(b, a, (a %s b) | isnan(a));\n}",
             type, name, type, type, kind == EXPR_MIN ? "<" : ">");
    return call(printer, name, 2, operands);
}

/* Signed lanes may not overflow, so whatever might is done on unsigned ones. */
static c_value wrapping_operation(c_printer *printer, const weft_expr *expr, c_value *operands)
{
    weft_type type = operands[0].type;
    bool may_wrap = expr->type != WEFT_INDEX &&
                    (expr->low <= integer_lowest(type) || expr->high >= integer_highest(type));
    weft_type inner = may_wrap || expr->kind == EXPR_SHIFT_LEFT ? integer_like(type, false) : type;
    for (int i = 0; i < expr->operand_count; i++)
        operands[i] = reinterpret(printer, operands[i], inner);
    c_value result;
    if (expr->kind == EXPR_NEG)
        result = negated(printer, "-", operands[0]);
    else if (expr->kind == EXPR_MUL_ADD)
        result = infix(printer, inner, infix(printer, inner, operands[0], "*", operands[1]), "+",
                       operands[2]);
    else
        result = infix(printer, inner, operands[0], symbols[expr->kind], operands[1]);
    return reinterpret(printer, result, type);
}

static c_value integer_operation(c_printer *printer, const weft_expr *expr, c_value *operands)
{
    weft_type type = operands[0].type;
    switch (expr->kind) {
    case EXPR_NOT:
        return negated(printer, "~", operands[0]);
    case EXPR_ABS: {
        c_value size = call(printer, "abs", 1, operands);
        size.type = integer_like(type, false);
        return reinterpret(printer, size, type);
    }
    case EXPR_MIN:
    case EXPR_MAX:
        return call(printer, expr_kind_name(expr->kind), 2, operands);
    case EXPR_NEG:
    case EXPR_ADD:
    case EXPR_SUB:
    case EXPR_MUL:
    case EXPR_MUL_ADD:
    case EXPR_SHIFT_LEFT:
        return wrapping_operation(printer, expr, operands);
    default:
        return infix(printer, type, operands[0], symbols[expr->kind], operands[1]);
    }
}

/* Padding lanes would divide by whatever they hold, so the divisor is the same in all. */
static bool divides_safely(const weft_expr *expr)
{
    const weft_expr *divisor = expr->operands[1];
    bool rounds_down = expr->kind == EXPR_FLOOR_DIV || expr->kind == EXPR_FLOOR_MOD;
    return divisor->kind == EXPR_BROADCAST && divisor->low > 0 &&
           (!rounds_down || expr->operands[0]->low >= 0);
}

static c_value mask_operation(c_printer *printer, weft_expr *expr)
{
    weft_expr *const *operands = expr->operands;
    if (expr->kind == EXPR_NOT)
        return negated(printer, "~", c_translate(printer, operands[0]));
    if (expr->kind != EXPR_AND && expr->kind != EXPR_OR && expr->kind != EXPR_XOR)
        return lane_by_lane(printer, expr);
    weft_type type = c_translate(printer, operands[operands[0]->kind == EXPR_BROADCAST]).type;
    c_value left = opencl_mask(printer, operands[0], type);
    return infix(printer, type, left, symbols[expr->kind], opencl_mask(printer, operands[1], type));
}

static c_value operation(c_printer *printer, weft_expr *expr)
{
    weft_type type = expr->operands[0]->type;
    if (type == WEFT_BOOL)
        return mask_operation(printer, expr);
    bool divides = family_of(expr->kind) == FAMILY_DIVISION;
    if (divides && !weft_type_is_float(type) && !divides_safely(expr))
        return lane_by_lane(printer, expr);
    if (type == WEFT_INDEX)
        type = common_index_type(printer, expr);
    c_value operands[3] = {0};
    for (int i = 0; i < expr->operand_count; i++)
        operands[i] = opencl_convert(printer, c_translate(printer, expr->operands[i]), type);
    if (is_comparison(expr->kind))
        return infix(printer, integer_like(type, true), operands[0], symbols[expr->kind],
                     operands[1]);
    if (weft_type_is_float(type))
        return real_operation(printer, expr, operands);
    return opencl_convert(printer, integer_operation(printer, expr, operands),
                          c_type_of(printer, expr));
}

static c_value selection(c_printer *printer, weft_expr *expr)
{
    weft_expr *condition = expr->operands[0];
    weft_type type = expr->type == WEFT_BOOL ? WEFT_I8 : c_type_of(printer, expr);
    c_value choices[3];
    for (int i = 0; i < 2; i++)
        choices[i] = opencl_convert(printer, c_translate(printer, expr->operands[2 - i]), type);
    if (condition->kind != EXPR_BROADCAST) {
        choices[2] = opencl_mask(printer, condition, type);
        return call(printer, "select", 3, choices);
    }
    c_value test = c_translate(printer, condition->operands[0]);
    return opencl_format(printer, BINDS_LOOSELY, type, choices[0].lanes, "%s ? %s : %s",
                         c_operand(printer, test, BINDS_AS_CONJUNCTION),
                         c_operand(printer, choices[1], BINDS_AS_PREFIX),
                         c_operand(printer, choices[0], BINDS_AS_PREFIX));
}

static c_value shuffle(c_printer *printer, weft_expr *expr)
{
    weft_type type = expr->type == WEFT_BOOL ? WEFT_I8 : c_type_of(printer, expr);
    int width = expr->operands[0]->lanes;
    const char *lanes[MOST_LANES] = {0};
    for (int k = 0; k < expr->lanes; k++) {
        weft_expr *lane =
            opencl_lane(printer, expr->operands[expr->picks[k] / width], expr->picks[k] % width);
        if (expr->lanes == 1)
            return c_convert(printer, c_translate(printer, lane), c_type_of(printer, expr));
        lanes[k] = expr->type == WEFT_BOOL
                       ? mask_lane(printer, lane)
                       : c_convert(printer, c_translate(printer, lane), type).text;
    }
    return opencl_literal(printer, type, expr->lanes, lanes);
}

static c_value ramp(c_printer *printer, weft_expr *expr)
{
    weft_type type = c_type_of(printer, expr);
    const char *lanes[MOST_LANES] = {0};
    for (int k = 0; k < expr->lanes; k++)
        lanes[k] = c_translate(printer, fold_int(EXPR_MUL, expr->operands[1], k)).text;
    c_value steps = opencl_literal(printer, type, expr->lanes, lanes);
    if (is_integer(expr->operands[0], 0))
        return steps;
    c_value base = splat(printer, type, expr->lanes, c_translate(printer, expr->operands[0]).text);
    return infix(printer, type, base, "+", steps);
}

static c_value conversion(c_printer *printer, weft_expr *expr)
{
    weft_expr *operand = expr->operands[0];
    weft_type type = c_type_of(printer, expr);
    bool is_half = expr->type == WEFT_F16 || operand->type == WEFT_F16;
    if (expr->lanes == 1 && !is_half && expr->kind != EXPR_BITCAST)
        return (c_value){0};
    c_value value = c_translate(printer, operand);
    if (operand->type == WEFT_INDEX && expr->kind == EXPR_BITCAST)
        value = expr->lanes > 1 ? opencl_convert(printer, value, WEFT_I64)
                                : c_convert(printer, value, WEFT_I64);
    if (expr->kind == EXPR_BITCAST && expr->lanes == 1 && weft_type_size(value.type) < 4)
        return c_format(printer, BINDS_AS_PREFIX, type, "(%s)%s", c_type_name(printer, type, 1),
                        c_operand(printer, value, BINDS_AS_PREFIX));
    if (expr->kind == EXPR_BITCAST)
        return reinterpret(printer, value, type);
    if (is_half)
        return convert_half(printer, value, type);
    return opencl_convert(printer,
                          operand->type == WEFT_BOOL ? negated(printer, "-", value) : value, type);
}

static c_value exchange(c_printer *printer, const weft_expr *expr)
{
    weft_type type = c_type_of(printer, expr);
    c_value value = c_translate(printer, expr->operands[0]);
    c_value passed = c_convert(printer, value, weft_type_size(type) < 4 ? WEFT_I32 : type);
    return c_convert(printer,
                     c_format(printer, BINDS_AS_NAME, passed.type, "WEFT_EXCHANGE(%s, %d)",
                              passed.text, (int)expr->integer),
                     type);
}

static c_value vector_operation(c_printer *printer, weft_expr *expr)
{
    switch (expr->kind) {
    case EXPR_BROADCAST:
        if (expr->type == WEFT_BOOL)
            return opencl_mask(printer, expr, WEFT_I32);
        return splat(printer, c_type_of(printer, expr), expr->lanes,
                     c_translate(printer, expr->operands[0]).text);
    case EXPR_RAMP:
        return ramp(printer, expr);
    case EXPR_SELECT:
        return selection(printer, expr);
    case EXPR_EXCHANGE:
        return lane_by_lane(printer, expr);
    default:
        return operation(printer, expr);
    }
}

c_value opencl_translate(c_printer *printer, weft_expr *expr)
{
    if (expr->kind == EXPR_LOAD) {
        c_value value = opencl_load(printer, expr);
        if (expr->type != WEFT_BOOL || expr->lanes == 1)
            return value;
        return infix(printer, WEFT_I8, value, "!=", splat(printer, WEFT_U8, expr->lanes, "0"));
    }
    if (expr->kind == EXPR_CAST || expr->kind == EXPR_CONVERT || expr->kind == EXPR_BITCAST)
        return conversion(printer, expr);
    if (expr->kind == EXPR_SHUFFLE)
        return shuffle(printer, expr);
    if (expr->type == WEFT_F16 && is_computation(expr->kind))
        return half_operation(printer, expr);
    if (expr->lanes > 1)
        return vector_operation(printer, expr);
    if (expr->kind == EXPR_HAS_SUB_GROUPS)
        return c_format(printer, BINDS_AS_NAME, WEFT_BOOL, "WEFT_HAS_SUB_GROUPS");
    return expr->kind == EXPR_EXCHANGE ? exchange(printer, expr) : index_operation(printer, expr);
}
