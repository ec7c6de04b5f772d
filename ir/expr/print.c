/* Printing expressions. */
#include "ir/expr/print.h"
#include "ir/expr/rewrite.h"
#include "ir/loops/statement.h"
#include "ir/support/number.h"

#include <inttypes.h>

typedef struct infix {
    const char *symbol;
    int strength;
} infix;

enum {
    STRONGEST = 9
};

static infix infix_of(const weft_expr *expr)
{
    bool is_index = expr->type == WEFT_INDEX;
    bool is_bool = expr->type == WEFT_BOOL;
    const infix table[EXPR_KIND_COUNT] = {
        [EXPR_OR] = {is_bool ? "||" : NULL, 1},
        [EXPR_AND] = {is_bool ? "&&" : NULL, 2},
        [EXPR_EQUAL] = {"==", 3},
        [EXPR_NOT_EQUAL] = {"!=", 3},
        [EXPR_LESS] = {"<", 4},
        [EXPR_LESS_EQUAL] = {"<=", 4},
        [EXPR_ADD] = {"+", 5},
        [EXPR_SUB] = {"-", 5},
        [EXPR_MUL] = {"*", 6},
        [EXPR_DIV] = {"/", 6},
        [EXPR_FLOOR_DIV] = {is_index ? "/" : NULL, 6},
        [EXPR_FLOOR_MOD] = {is_index ? "%" : NULL, 6},
    };
    return table[expr->kind];
}

static void print_constant(UT_string *text, const weft_expr *expr)
{
    if (expr->type == WEFT_BOOL)
        append_text(text, "%s", expr->integer ? "true" : "false");
    else if (weft_type_is_float(expr->type))
        append_text(text, "%.*g", expr->type == WEFT_F64 ? 17 : 9, expr->real);
    else if (expr->type == WEFT_U64)
        append_text(text, "%" PRIu64, (uint64_t)expr->integer);
    else
        append_text(text, "%" PRId64, expr->integer);
}

void print_list(expr_printer *printer, int count, weft_expr *const *exprs)
{
    for (int i = 0; i < count; i++) {
        append_text(printer->text, "%s", i ? ", " : "");
        print_expr(printer, exprs[i]);
    }
}

static void print_access(expr_printer *printer, const char *name, int rank, const weft_expr *access)
{
    append_text(printer->text, "%s[", name);
    print_list(printer, rank, access->operands);
    if (access->operand_count > rank && access->operands[rank]->low != 1) {
        append_text(printer->text, " if ");
        print_expr(printer, access->operands[rank]);
    }
    append_text(printer->text, "]");
}

static void print_call(expr_printer *printer, const weft_expr *expr)
{
    const char *type = weft_type_name(expr->type);
    if (expr->kind == EXPR_CAST || expr->kind == EXPR_CONVERT)
        append_text(printer->text, "%s(", type);
    else if (expr->kind == EXPR_BITCAST)
        append_text(printer->text, "as_%s(", type);
    else
        append_text(printer->text, "%s(", expr_kind_name(expr->kind));
    print_list(printer, expr->operand_count, expr->operands);
    if (expr->kind == EXPR_RAMP || expr->kind == EXPR_BROADCAST)
        append_text(printer->text, ", %d", expr->lanes);
    if (expr->kind == EXPR_EXCHANGE)
        append_text(printer->text, ", %d", (int)expr->integer);
    for (int i = 0; expr->kind == EXPR_SHUFFLE && i < expr->lanes; i++)
        append_text(printer->text, "%s%d", i ? " " : ", ", expr->picks[i]);
    append_text(printer->text, ")");
}

/* Prints `expr` where an operator of `strength` is waiting for it. */
static void print_operand(expr_printer *printer, weft_expr *expr, int strength)
{
    const char *name = map_get(&printer->names, expr);
    infix operator_facts = infix_of(expr);
    if (name || expr->kind == EXPR_VARIABLE) {
        append_text(printer->text, "%s", name ? name : expr->variable->name);
    } else if (operator_facts.symbol) {
        bool is_weaker = operator_facts.strength < strength;
        append_text(printer->text, "%s", is_weaker ? "(" : "");
        print_operand(printer, expr->operands[0], operator_facts.strength);
        append_text(printer->text, " %s ", operator_facts.symbol);
        print_operand(printer, expr->operands[1], operator_facts.strength + 1);
        append_text(printer->text, "%s", is_weaker ? ")" : "");
    } else if (expr->kind == EXPR_NEG || (expr->kind == EXPR_NOT && expr->type == WEFT_BOOL)) {
        append_text(printer->text, "%s", expr->kind == EXPR_NEG ? "-" : "!");
        print_operand(printer, expr->operands[0], STRONGEST);
    } else if (expr->kind == EXPR_CONSTANT) {
        print_constant(printer->text, expr);
    } else if (expr->kind == EXPR_READ) {
        print_access(printer, expr->tensor->name, expr->tensor->rank, expr);
    } else if (expr->kind == EXPR_LOAD) {
        print_access(printer, expr->buffer->name, 1, expr);
    } else if (expr->kind == EXPR_STATE) {
        append_text(printer->text, expr->reduction->state_count > 1 ? "%s.%d" : "%s",
                    expr->reduction->name, (int)expr->integer);
    } else {
        print_call(printer, expr);
    }
}

void print_expr(expr_printer *printer, weft_expr *expr)
{
    print_operand(printer, expr, 0);
}

/* The length of a node's text in nodes, counted no further than `limit`. */
static int printed_size(const expr_printer *printer, const weft_expr *expr, int limit)
{
    int size = 1;
    for (int i = 0; i < expr->operand_count && size < limit && !map_get(&printer->names, expr); i++)
        size += printed_size(printer, expr->operands[i], limit - size);
    return size;
}

void print_shared_parts(expr_printer *printer, const pointer_list *exprs, int depth)
{
    enum {
        WORTH_A_NAME = 14
    };
    pointer_list nodes = {0};
    pointer_map used_once = {0};
    pointer_map used_again = {0};
    collect_nodes(exprs, &nodes);
    for (int i = 0; i < nodes.count; i++) {
        const weft_expr *node = nodes.items[i];
        for (int j = 0; j < node->operand_count; j++)
            map_put(map_get(&used_once, node->operands[j]) ? &used_again : &used_once,
                    node->operands[j], node);
    }
    for (int i = 0; i < nodes.count; i++) {
        weft_expr *node = nodes.items[i];
        if (!map_get(&used_again, node) || printed_size(printer, node, WORTH_A_NAME) < WORTH_A_NAME)
            continue;
        const char *name = weft_format(node->context, "$%d", ++printer->name_count);
        append_text(printer->text, "%*slet %s = ", 2 * depth, "", name);
        print_expr(printer, node);
        append_text(printer->text, "\n");
        map_put(&printer->names, node, name);
    }
    map_clear(&used_once);
    map_clear(&used_again);
}

const char *weft_expr_text(weft_expr *expr)
{
    if (!expr)
        return "NULL";
    UT_string text = {0};
    expr_printer printer = {.text = &text};
    print_shared_parts(&printer, &(pointer_list){1, (void *[]){expr}}, 0);
    print_expr(&printer, expr);
    map_clear(&printer.names);
    return finish_text(expr->context, &text);
}
