/* Expressions as C. An operation is its operator where the bounds of its operands show that to be
 * defined, and otherwise a helper function. The text of a narrow integer may have type int, but its
 * value is always in the narrow type's range. */
#include "codegen/c/printer.h"

#include "codegen/index_width.h"
#include "ir/support/number.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

enum {
    /* A longer part gets a name. That also keeps nesting within what C99 promises. */
    LONGEST_PART = 72
};

static const struct spelling {
    const char *symbol;
    c_binding binding;
    const char *helper;
    const char *real_function;
} operations[] = {
    [EXPR_NEG] = {"-", BINDS_AS_PREFIX, "neg", NULL},
    [EXPR_ABS] = {NULL, BINDS_AS_NAME, "abs", "fabs"},
    [EXPR_FLOOR] = {.real_function = "floor"},
    [EXPR_CEIL] = {.real_function = "ceil"},
    [EXPR_ROUND] = {.real_function = "rint"},
    [EXPR_SQRT] = {.real_function = "sqrt"},
    [EXPR_ADD] = {"+", BINDS_AS_SUM, "add", NULL},
    [EXPR_SUB] = {"-", BINDS_AS_SUM, "sub", NULL},
    [EXPR_MUL] = {"*", BINDS_AS_PRODUCT, "mul", NULL},
    [EXPR_DIV] = {"/", BINDS_AS_PRODUCT, "div", NULL},
    [EXPR_REMAINDER] = {"%", BINDS_AS_PRODUCT, "remainder", "fmod"},
    [EXPR_FLOOR_DIV] = {"/", BINDS_AS_PRODUCT, "floor_div", NULL},
    [EXPR_FLOOR_MOD] = {"%", BINDS_AS_PRODUCT, "floor_mod", NULL},
    [EXPR_MIN] = {.helper = "min"},
    [EXPR_MAX] = {.helper = "max"},
    [EXPR_AND] = {"&", BINDS_LOOSELY, NULL, NULL},
    [EXPR_OR] = {"|", BINDS_LOOSELY, NULL, NULL},
    [EXPR_XOR] = {"^", BINDS_LOOSELY, NULL, NULL},
    [EXPR_SHIFT_LEFT] = {"<<", BINDS_LOOSELY, "shift_left", NULL},
    [EXPR_SHIFT_RIGHT] = {">>", BINDS_LOOSELY, "shift_right", NULL},
    [EXPR_EQUAL] = {"==", BINDS_AS_COMPARISON, NULL, NULL},
    [EXPR_NOT_EQUAL] = {"!=", BINDS_AS_COMPARISON, NULL, NULL},
    [EXPR_LESS] = {"<", BINDS_AS_COMPARISON, NULL, NULL},
    [EXPR_LESS_EQUAL] = {"<=", BINDS_AS_COMPARISON, NULL, NULL},
};

c_value c_format_list(c_printer *printer, c_binding binding, weft_type type, int lanes,
                      const char *format, va_list arguments)
{
    UT_string text;
    utstring_init(&text);
    utstring_printf_va(&text, format, arguments);
    return (c_value){finish_text(printer->context, &text), binding, type, lanes};
}

c_value c_format(c_printer *printer, c_binding binding, weft_type type, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    c_value value = c_format_list(printer, binding, type, 1, format, arguments);
    va_end(arguments);
    return value;
}

const char *c_operand(const c_printer *printer, c_value value, c_binding binding)
{
    return value.binding >= binding ? value.text
                                    : weft_format(printer->context, "(%s)", value.text);
}

weft_type c_type_of(const c_printer *printer, const weft_expr *expr)
{
    if (expr->type != WEFT_INDEX)
        return expr->type;
    bool is_narrow = value_bits(expr, printer->target) == 32 ||
                     (printer->dialect->narrows && printer->dialect->narrows(printer, expr));
    return is_narrow ? WEFT_I32 : WEFT_I64;
}

static c_value cast_to(c_printer *printer, c_value value, weft_type type)
{
    return c_format(printer, BINDS_AS_PREFIX, type, "(%s)%s", c_type_name(printer, type, 1),
                    c_operand(printer, value, BINDS_AS_PREFIX));
}

c_value c_convert(c_printer *printer, c_value value, weft_type type)
{
    return value.type == type ? value : cast_to(printer, value, type);
}

c_value c_hold(c_printer *printer, c_value value)
{
    const char *name = weft_format(printer->context, "t%d", printer->temporary_count++);
    c_line(printer, "const %s %s = %s;", c_type_name(printer, value.type, value.lanes), name,
           value.text);
    return (c_value){name, BINDS_AS_NAME, value.type, value.lanes};
}

static c_value call(c_printer *printer, weft_type type, const char *function, int count,
                    const c_value *arguments)
{
    return c_format(printer, BINDS_AS_NAME, type, "%s(%s%s%s)", function, arguments[0].text,
                    count > 1 ? ", " : "", count > 1 ? arguments[1].text : "");
}

static c_value infix(c_printer *printer, weft_type type, c_value left, expr_kind kind,
                     c_value right)
{
    c_binding binding = operations[kind].binding;
    c_binding of_right = binding == BINDS_LOOSELY ? BINDS_AS_PREFIX : binding + 1;
    if (left.type == WEFT_BOOL)
        of_right = BINDS_AS_NAME;
    c_binding of_left = binding >= BINDS_AS_SUM ? binding : of_right;
    return c_format(printer, binding, type, "%s %s %s", c_operand(printer, left, of_left),
                    operations[kind].symbol, c_operand(printer, right, of_right));
}

static c_value choice(c_printer *printer, weft_type type, c_value condition, c_value if_true,
                      c_value if_false)
{
    return c_format(printer, BINDS_LOOSELY, type, "%s ? %s : %s",
                    c_operand(printer, condition, BINDS_AS_CONJUNCTION),
                    c_operand(printer, if_true, BINDS_AS_COMPARISON),
                    c_operand(printer, if_false, BINDS_AS_COMPARISON));
}

/* A result that may wrap has its type's whole range. */
static bool stays_in_range(const weft_expr *expr)
{
    if (expr->type == WEFT_INDEX || expr->type == WEFT_U32 || expr->type == WEFT_U64)
        return true;
    if (expr->type == WEFT_I64)
        return expr->low > INT64_MIN && expr->high < INT64_MAX;
    return expr->low > integer_lowest(expr->type) || expr->high < integer_highest(expr->type);
}

static bool has_plain_operator(const weft_expr *expr)
{
    const weft_expr *left = expr->operands[0];
    const weft_expr *right = expr->operands[expr->operand_count - 1];
    bool is_small_count = right->low >= 0 && right->high < type_bits(expr->type);
    bool is_natural = left->low >= 0 || !weft_type_is_signed(expr->type);
    switch (expr->kind) {
    case EXPR_DIV:
    case EXPR_REMAINDER:
        return right->low > 0;
    case EXPR_FLOOR_DIV:
    case EXPR_FLOOR_MOD:
        return right->low > 0 && is_natural;
    case EXPR_SHIFT_LEFT:
        return is_small_count && (expr->type == WEFT_U32 || expr->type == WEFT_U64);
    case EXPR_SHIFT_RIGHT:
        return is_small_count && is_natural;
    default:
        return operations[expr->kind].symbol &&
               (!operations[expr->kind].helper || stays_in_range(expr));
    }
}

static c_value integer_operation(c_printer *printer, const weft_expr *expr, c_value *operands)
{
    int last = expr->operand_count - 1;
    weft_type type = c_type_of(printer, expr);
    bool has_wide_operand = operands[0].type == WEFT_I64 || operands[last].type == WEFT_I64;
    if (has_wide_operand)
        type = WEFT_I64;
    expr_kind kind = expr->kind;
    bool is_signed = weft_type_is_signed(type);
    if (kind == EXPR_ABS && !is_signed)
        return operands[0];
    if (!has_plain_operator(expr)) {
        if (!is_signed && (kind == EXPR_FLOOR_DIV || kind == EXPR_FLOOR_MOD))
            kind = kind == EXPR_FLOOR_DIV ? EXPR_DIV : EXPR_REMAINDER;
        return call(printer, type, c_helper(printer, operations[kind].helper, type), last + 1,
                    operands);
    }
    if (!has_wide_operand)
        operands[0] = c_convert(printer, operands[0], type);
    if (kind == EXPR_NEG)
        return c_format(printer, BINDS_AS_PREFIX, type, "-%s",
                        c_operand(printer, operands[0], BINDS_AS_NAME));
    return infix(printer, type, operands[0], kind, operands[1]);
}

static c_value real_operation(c_printer *printer, const weft_expr *expr, const c_value *operands)
{
    const struct spelling *row = &operations[expr->kind];
    weft_type type = expr->type;
    if (row->real_function) {
        c_include(printer, printer->dialect->math_header);
        const char *suffix = type == WEFT_F32 ? printer->dialect->float_function_suffix : "";
        const char *name = weft_format(printer->context, "%s%s", row->real_function, suffix);
        return call(printer, type, name, expr->operand_count, operands);
    }
    if (!row->symbol)
        return call(printer, type, c_helper(printer, row->helper, type), 2, operands);
    if (expr->kind == EXPR_NEG)
        return c_format(printer, BINDS_AS_PREFIX, type, "-%s",
                        c_operand(printer, operands[0], BINDS_AS_NAME));
    return infix(printer, type, operands[0], expr->kind, operands[1]);
}

static c_value logical_operation(c_printer *printer, expr_kind kind, const c_value *operands)
{
    if (kind == EXPR_AND || kind == EXPR_MIN)
        return c_format(printer, BINDS_AS_CONJUNCTION, WEFT_BOOL, "%s && %s",
                        c_operand(printer, operands[0], BINDS_AS_CONJUNCTION),
                        c_operand(printer, operands[1], BINDS_AS_CONJUNCTION));
    if (kind == EXPR_OR || kind == EXPR_MAX)
        return c_format(printer, BINDS_LOOSELY, WEFT_BOOL, "%s || %s",
                        c_operand(printer, operands[0], BINDS_AS_COMPARISON),
                        c_operand(printer, operands[1], BINDS_AS_COMPARISON));
    return infix(printer, WEFT_BOOL, operands[0], kind == EXPR_XOR ? EXPR_NOT_EQUAL : kind,
                 operands[1]);
}

static c_value apply_helper(c_printer *printer, weft_type result, const char *operation,
                            weft_type type, c_value value)
{
    return call(printer, result, c_helper(printer, operation, type), 1, &value);
}

static c_value bitcast(c_printer *printer, c_value value, weft_type type)
{
    if (value.type == WEFT_F32 || value.type == WEFT_F64)
        value = apply_helper(printer, value.type == WEFT_F32 ? WEFT_U32 : WEFT_U64, "bits_of",
                             value.type, value);
    if (type == WEFT_F32 || type == WEFT_F64)
        return apply_helper(printer, type, "from_bits", type,
                            c_convert(printer, value, type == WEFT_F32 ? WEFT_U32 : WEFT_U64));
    return c_convert(printer, value, type);
}

static c_value conversion(c_printer *printer, c_value value, weft_type type)
{
    if (value.type == WEFT_F16 && type != WEFT_F16)
        value = apply_helper(printer, WEFT_F32, "from_half", WEFT_F32, value);
    if (value.type == type)
        return value;
    if (type == WEFT_F16)
        return apply_helper(printer, type, "to_half", WEFT_F64, value);
    if (type == WEFT_BOOL)
        return c_format(printer, BINDS_AS_COMPARISON, type, "%s != 0",
                        c_operand(printer, value, BINDS_AS_SUM));
    return cast_to(printer, value, type);
}

const char *c_element(c_printer *printer, weft_expr *load)
{
    return weft_format(printer->context, "%s[%s]", c_buffer_name(printer, load->buffer),
                       c_translate(printer, load->operands[0]).text);
}

static c_value translate_load(c_printer *printer, weft_expr *load)
{
    c_value zero = weft_type_is_float(load->type) ? c_real(printer, load->type, 0)
                                                  : c_integer(printer, load->type, 0);
    if (load->operands[1]->high == 0)
        return zero;
    map_put(&printer->used, load->buffer, load);
    c_value element = {c_element(printer, load), BINDS_AS_NAME, load->type, 1};
    if (load->operands[1]->low == 1)
        return element;
    return choice(printer, load->type, c_translate(printer, load->operands[1]), element, zero);
}

static c_value translate_operation(c_printer *printer, weft_expr *expr)
{
    c_value operands[3] = {0};
    for (int i = 0; i < expr->operand_count; i++)
        operands[i] = c_translate(printer, expr->operands[i]);
    weft_type type = c_type_of(printer, expr);
    switch (expr->kind) {
    case EXPR_CAST:
    case EXPR_CONVERT:
        return conversion(printer, operands[0], type);
    case EXPR_BITCAST:
        return bitcast(printer, operands[0], type);
    case EXPR_SELECT:
        return choice(printer, type, operands[0], c_convert(printer, operands[1], type),
                      c_convert(printer, operands[2], type));
    case EXPR_NOT:
        if (type != WEFT_BOOL)
            return infix(printer, type, operands[0], EXPR_XOR,
                         c_integer(printer, type, wrap_integer(type, -1)));
        return c_format(printer, BINDS_AS_PREFIX, type, "!%s",
                        c_operand(printer, operands[0], BINDS_AS_NAME));
    default:
        break;
    }
    assert((int)expr->kind < COUNT_OF(operations));
    if (is_comparison(expr->kind))
        return infix(printer, type, operands[0], expr->kind, operands[1]);
    if (type == WEFT_BOOL)
        return logical_operation(printer, expr->kind, operands);
    if (weft_type_is_float(type))
        return real_operation(printer, expr, operands);
    return c_convert(printer, integer_operation(printer, expr, operands), type);
}

/* Compilers warn of a comparison that its operands' type decides, and bounds miss these. */
static weft_expr *without_idle_comparison(weft_expr *expr)
{
    if (!is_comparison(expr->kind) || weft_type_is_float(expr->operands[0]->type))
        return expr;
    bool holds_if_equal = expr->kind == EXPR_EQUAL || expr->kind == EXPR_LESS_EQUAL;
    const weft_expr *bound = expr->operands[expr->kind == EXPR_LESS];
    bool is_order = expr->kind == EXPR_LESS || expr->kind == EXPR_LESS_EQUAL;
    if (expr->operands[0] == expr->operands[1] ||
        (is_order && bound->type == WEFT_U64 && is_integer(bound, 0)))
        return make_bool(expr->context, holds_if_equal);
    return expr;
}

static c_value translate_scalar(c_printer *printer, weft_expr *expr)
{
    assert(expr->lanes == 1);
    expr = without_idle_comparison(expr);
    weft_type type = c_type_of(printer, expr);
    if (expr->kind == EXPR_VARIABLE) {
        map_put(&printer->used, expr, expr);
        return (c_value){c_variable_name(printer, expr), BINDS_AS_NAME, type, 1};
    }
    if (expr->kind == EXPR_CONSTANT)
        return weft_type_is_float(type) ? c_real(printer, type, expr->real)
                                        : c_integer(printer, type, expr->integer);
    if (type == WEFT_BOOL && expr->low == expr->high)
        return c_integer(printer, type, expr->low);
    if (expr->kind == EXPR_LOAD)
        return translate_load(printer, expr);
    if (expr->kind != EXPR_MUL_ADD)
        return translate_operation(printer, expr);
    weft_expr *product = make_binary(EXPR_MUL, expr->operands[0], expr->operands[1]);
    return c_convert(printer,
                     translate_scalar(printer, make_binary(EXPR_ADD, expr->operands[2], product)),
                     type);
}

c_value c_translate(c_printer *printer, weft_expr *expr)
{
    const c_value *known = map_get(&printer->values, expr);
    known = known ? known : map_get(&printer->named, expr);
    if (known)
        return *known;
    c_value value = {0};
    if (printer->dialect->translate_expr)
        value = printer->dialect->translate_expr(printer, expr);
    if (!value.text)
        value = translate_scalar(printer, expr);
    size_t longest = map_get(&printer->shared, expr) ? LONGEST_PART / 4 : LONGEST_PART;
    if (expr->operand_count && strlen(value.text) > longest)
        value = c_hold(printer, value);
    map_put(&printer->values, expr, arena_copy(printer->context, &value, sizeof value));
    return value;
}

static void find_shared(c_printer *printer, const weft_expr *expr, pointer_map *seen)
{
    if (map_get(seen, expr)) {
        map_put(&printer->shared, expr, expr);
        return;
    }
    map_put(seen, expr, expr);
    for (int i = 0; i < expr->operand_count; i++)
        find_shared(printer, expr->operands[i], seen);
}

void c_start_statement(c_printer *printer, const pointer_list *exprs)
{
    map_clear(&printer->values);
    map_clear(&printer->shared);
    pointer_map seen = {0};
    FOR_EACH (weft_expr, expr, *exprs)
        find_shared(printer, expr, &seen);
    map_clear(&seen);
}

c_value c_translate_alone(c_printer *printer, weft_expr *expr)
{
    c_start_statement(printer, &(pointer_list){1, (void *[]){expr}});
    return c_translate(printer, expr);
}

void c_remember(c_printer *printer, weft_expr *expr, pointer_list *names)
{
    if (map_get(&printer->named, expr))
        return;
    c_value value = c_translate_alone(printer, expr);
    if (strpbrk(value.text, " (["))
        value = c_hold(printer, value);
    map_clear(&printer->values);
    map_put(&printer->named, expr, arena_copy(printer->context, &value, sizeof value));
    list_append(printer->context, names, expr);
}

void c_forget(c_printer *printer, const pointer_list *names)
{
    FOR_EACH (const weft_expr, expr, *names)
        map_put(&printer->named, expr, NULL);
}
