/* The IR as text for people to read. */
#ifndef WEFT_IR_PRINT_H
#define WEFT_IR_PRINT_H

#include "ir/loops/statement.h"

#include <utstring.h>

/* Moves the text into the context's arena, and frees `text`. */
const char *finish_text(weft_context *context, UT_string *text);
/* A growing text. utstring grows by what is added, so this reserves ahead to stay linear. */
void append_text(UT_string *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

void print_formula(UT_string *text, const formula *definition);
void print_statement(UT_string *text, const statement *code, int depth);
void print_module(UT_string *text, const module *code);

/* Prints expressions that share parts. */
typedef struct expr_printer {
    UT_string *text;
    pointer_map names; /* of the parts that have been given one */
    int name_count;
} expr_printer;

void print_expr(expr_printer *printer, weft_expr *expr);
/* Prints a `let` line for each large part that `exprs` use more than once, so that the text grows
 * with the number of nodes and not with the number of paths to them. */
void print_shared_parts(expr_printer *printer, const pointer_list *exprs, int depth);

#endif
