/* Statements as C. Every kind of loop is a plain `for`: running in order is right for them all. */
#include "codegen/c/printer.h"

#include <inttypes.h>
#include <string.h>

enum {
    SMALL_ARRAY = 32
};

/* Prints `code` one level deeper. */
static void print_nested(c_printer *printer, const statement *code)
{
    printer->depth++;
    c_print_statement(printer, code);
    printer->depth--;
}

void c_release_name(c_printer *printer, const void *thing)
{
    const char *identifier = map_get(&printer->identifiers, thing);
    map_put(&printer->taken, identifier, NULL);
    map_put(&printer->identifiers, thing, NULL);
    map_put(&printer->used, thing, NULL);
}

static bool reads_only_earlier_steps(weft_expr *expr)
{
    pointer_list loads = {0};
    collect(expr, EXPR_LOAD, &loads);
    FOR_EACH (const weft_expr, load, loads)
        if (load->buffer->home == BUFFER_STACK || load->buffer->home == BUFFER_LOCAL ||
            load->buffer->is_sliced)
            return false;
    return true;
}

/* The body of a ragged loop uses the offsets that its range was read from. */
static pointer_list name_offsets(c_printer *printer, const statement *loop)
{
    pointer_list offsets = {0};
    pointer_list names = {0};
    collect(loop->variable->variable->end, EXPR_CONVERT, &offsets);
    FOR_EACH (weft_expr, offset, offsets)
        if (offset->type == WEFT_INDEX && offset->contents & HAS_READ &&
            reads_only_earlier_steps(offset))
            c_remember(printer, offset, &names);
    return names;
}

void c_print_for(c_printer *printer, const statement *code)
{
    const variable *range = code->variable->variable;
    pointer_list offsets = name_offsets(printer, code);
    weft_type type = c_type_of(printer, code->variable);
    c_value begin = c_translate(printer, range->begin);
    c_value end = c_translate(printer, range->end);
    if (end.binding != BINDS_AS_NAME || strpbrk(end.text, "(["))
        end = is_constant(range->end) ? end : c_hold(printer, end);
    const char *counter = c_variable_name(printer, code->variable);
    c_line(printer, "for (%s %s = %s; %s < %s; %s++) {", c_type_name(printer, type, 1), counter,
           begin.text, counter, c_operand(printer, end, BINDS_AS_SUM), counter);
    /* The condition is inside, since a long one has parts with names, which each turn needs anew.
     */
    if (code->expr) {
        printer->depth++;
        c_line(printer, "if (!%s)",
               c_operand(printer, c_translate_alone(printer, code->expr), BINDS_AS_NAME));
        c_line(printer, "    break;");
        printer->depth--;
    }
    print_nested(printer, code->body);
    c_line(printer, "}");
    c_release_name(printer, code->variable);
    c_forget(printer, &offsets);
}

static void print_if(c_printer *printer, const statement *code)
{
    c_line(printer, "if (%s) {", c_translate(printer, code->expr).text);
    print_nested(printer, code->body);
    if (code->otherwise) {
        c_line(printer, "} else {");
        print_nested(printer, code->otherwise);
    }
    c_line(printer, "}");
}

/* The zeros are never read. Compilers follow the elements of a small array one by one, and warn
 * where they cannot see that each was written. */
static void print_allocate(c_printer *printer, const statement *code)
{
    const buffer *storage = code->buffer;
    const char *name = c_buffer_name(printer, storage);
    c_line(printer, "%s %s[%" PRId64 "]%s;", c_type_name(printer, storage->type, 1), name,
           greater(storage->count->high, 1), storage->count->high <= SMALL_ARRAY ? " = {0}" : "");
    c_print_statement(printer, code->body);
    if (!map_get(&printer->used, storage))
        c_line(printer, "(void)%s;", name);
    /* C's scope runs on to the closing brace, so the name stays taken. */
    map_put(&printer->identifiers, storage, NULL);
    map_put(&printer->used, storage, NULL);
}

static void print_store(c_printer *printer, const statement *code)
{
    const char *elements[WEFT_MAX_TUPLE];
    const char *guards[WEFT_MAX_TUPLE];
    c_value values[WEFT_MAX_TUPLE];
    bool is_tuple = code->store_count > 1;
    for (int k = 0; k < code->store_count; k++) {
        weft_expr *predicate = code->places[k]->operands[1];
        elements[k] = c_element(printer, code->places[k]);
        guards[k] = predicate->low == 1 ? NULL : c_translate(printer, predicate).text;
        values[k] = c_translate(printer, code->values[k]);
        if (is_tuple && guards[k] && (predicate->contents & HAS_READ))
            guards[k] = c_hold(printer, c_translate(printer, predicate)).text;
        if (is_tuple && (code->values[k]->contents & HAS_READ))
            values[k] = c_hold(printer, values[k]);
    }
    for (int k = 0; k < code->store_count; k++) {
        if (guards[k])
            c_line(printer, "if (%s)", guards[k]);
        c_line(printer, "%s%s = %s;", guards[k] ? "    " : "", elements[k], values[k].text);
    }
}

/* With no threads, a task's share is its whole loop. */
static void print_call(c_printer *printer, const statement *code)
{
    weft_context *context = printer->context;
    const kernel *callee = code->kernel;
    pointer_list arguments = {0};
    FOR_EACH (buffer, storage, callee->buffers) {
        map_put(&printer->used, storage, storage);
        list_append(context, &arguments, c_buffer_name(printer, storage));
    }
    FOR_EACH (weft_expr, value, callee->variables)
        list_append(context, &arguments, c_translate(printer, value).text);
    if (callee->share_begin) {
        const variable *range = code->variable->variable;
        list_append(context, &arguments, c_translate(printer, range->begin).text);
        list_append(context, &arguments, c_translate(printer, range->end).text);
    }
    if (!callee->call) {
        c_list_line(printer, c_kernel_name(printer, callee), &arguments, ";");
        return;
    }
    const char *status = weft_format(context, "status%d", printer->temporary_count++);
    c_list_line(printer,
                weft_format(context, "const int %s = %s", status, c_kernel_name(printer, callee)),
                &arguments, ";");
    c_line(printer, "if (%s)", status);
    c_line(printer, "    return %s;", status);
}

/* A place is not read, so it does not make the same element's load a shared part. */
static pointer_list translated_exprs(const statement *code)
{
    pointer_list exprs = {0};
    if (code->kind != STATEMENT_STORE)
        own_exprs(code, &exprs);
    for (int k = 0; k < code->store_count; k++) {
        list_append(code->context, &exprs, code->places[k]->operands[0]);
        list_append(code->context, &exprs, code->places[k]->operands[1]);
        list_append(code->context, &exprs, code->values[k]);
    }
    return exprs;
}

void c_print_statement(c_printer *printer, const statement *code)
{
    if (!code)
        return;
    pointer_list exprs = translated_exprs(code);
    c_start_statement(printer, &exprs);
    if (printer->dialect->print_statement && printer->dialect->print_statement(printer, code))
        return;
    switch (code->kind) {
    case STATEMENT_BLOCK:
        FOR_EACH (statement, child, code->children)
            c_print_statement(printer, child);
        break;
    case STATEMENT_FOR:
        c_print_for(printer, code);
        break;
    case STATEMENT_IF:
        print_if(printer, code);
        break;
    case STATEMENT_ALLOCATE:
        print_allocate(printer, code);
        break;
    case STATEMENT_STORE:
        print_store(printer, code);
        break;
    case STATEMENT_PREFETCH: /* C has no way to say these */
    case STATEMENT_BARRIER:
        break;
    case STATEMENT_CALL:
        print_call(printer, code);
        break;
    case STATEMENT_RETURN:
        c_line(printer, "return %s;", c_translate(printer, code->expr).text);
        break;
    }
}
