/* Printing loop nests and modules. Indentation shows the nesting. */
#include "ir/expr/print.h"
#include "ir/loops/module.h"
#include "ir/support/number.h"

static void print_range(expr_printer *printer, const char *word, const statement *code)
{
    const weft_expr *counter = code->variable;
    append_text(printer->text, "%s %s in ", word, counter->variable->name);
    print_expr(printer, counter->variable->begin);
    append_text(printer->text, "..");
    print_expr(printer, counter->variable->end);
    if (code->expr) {
        append_text(printer->text, " while ");
        print_expr(printer, code->expr);
    }
    append_text(printer->text, ":");
}

static void print_store(expr_printer *printer, const statement *store)
{
    append_text(printer->text, "%s", store->is_nontemporal ? "stream " : "");
    for (int side = 0; side < 2; side++) {
        for (int k = 0; k < store->store_count; k++) {
            append_text(printer->text, "%s", k ? ", " : "");
            print_expr(printer, side ? store->values[k] : store->places[k]);
        }
        append_text(printer->text, "%s", side ? "" : " = ");
    }
}

static void print_signature(UT_string *text, const kernel *function)
{
    append_text(text, "%s(", function->name);
    for (int i = 0; i < function->buffers.count; i++)
        append_text(text, "%s%s", i ? ", " : "", ((buffer *)function->buffers.items[i])->name);
    for (int i = 0; i < function->variables.count; i++)
        append_text(text, ", %s", weft_expr_text(function->variables.items[i]));
    append_text(text, ")");
}

static void print_line(expr_printer *printer, const statement *code)
{
    static const char *const loop_words[] = {
        [LOOP_SERIAL] = "for",        [LOOP_UNROLLED] = "unrolled", [LOOP_VECTOR] = "vector",
        [LOOP_PARALLEL] = "parallel", [LOOP_GROUPS] = "groups",     [LOOP_ITEMS] = "items",
        [LOOP_DOT] = "dot",
    };
    UT_string *text = printer->text;
    switch (code->kind) {
    case STATEMENT_FOR:
        print_range(printer, loop_words[code->loop], code);
        break;
    case STATEMENT_IF:
        append_text(text, "if ");
        print_expr(printer, code->expr);
        append_text(text, ":");
        break;
    case STATEMENT_ALLOCATE:
        append_text(text, "allocate %s: %s[%s]", code->buffer->name,
                    weft_type_name(code->buffer->type), weft_expr_text(code->buffer->count));
        break;
    case STATEMENT_STORE:
        print_store(printer, code);
        break;
    case STATEMENT_BARRIER:
        append_text(text, "barrier%s", code->orders_global ? " on global memory" : "");
        break;
    case STATEMENT_CALL:
        if (code->variable)
            print_range(printer, loop_words[LOOP_PARALLEL], code);
        append_text(text, "%s", code->variable ? " " : "");
        print_signature(text, code->kernel);
        break;
    default:
        append_text(text, "%s ", code->kind == STATEMENT_RETURN ? "return" : "prefetch");
        print_expr(printer, code->expr);
    }
}

void print_statement(UT_string *text, const statement *code, int depth)
{
    if (!code)
        return;
    for (int i = 0; i < code->children.count; i++)
        print_statement(text, code->children.items[i], depth);
    if (code->kind == STATEMENT_BLOCK)
        return;
    expr_printer printer = {.text = text};
    pointer_list exprs = {0};
    own_exprs(code, &exprs);
    print_shared_parts(&printer, &exprs, depth);
    append_text(text, "%*s", 2 * depth, "");
    print_line(&printer, code);
    append_text(text, "\n");
    map_clear(&printer.names);
    print_statement(text, code->body, depth + (code->kind != STATEMENT_ALLOCATE));
    if (code->otherwise)
        append_text(text, "%*selse:\n", 2 * depth, "");
    print_statement(text, code->otherwise, depth + 1);
}

void print_module(UT_string *text, const module *code)
{
    for (int i = 0; i < code->kernels.count; i++) {
        const kernel *function = code->kernels.items[i];
        append_text(text, "kernel ");
        print_signature(text, function);
        append_text(text, ":\n");
        print_statement(text, function->body, 1);
        append_text(text, "\n");
    }
    append_text(text, "entry:\n");
    for (int i = 0; i < code->workspace.count; i++) {
        const buffer *storage = code->workspace.items[i];
        append_text(text, "  %s: %s[%s] at workspace + %s\n", storage->name,
                    weft_type_name(storage->type), weft_expr_text(storage->count),
                    storage->offset ? weft_expr_text(storage->offset) : "?");
    }
    print_statement(text, code->checks, 1);
    pointer_list steps = entry_steps(code);
    FOR_EACH (const step, work, steps)
        print_statement(text, work->code, 1);
}
