/* Expressions as text for people to read. */
#ifndef WEFT_IR_EXPR_PRINT_H
#define WEFT_IR_EXPR_PRINT_H

#include "ir/expr/expr.h"
#include "ir/support/text.h"

/* Prints expressions that share parts. */
typedef struct expr_printer {
    UT_string *text;
    pointer_map names; /* of the parts that have been given one */
    int name_count;
} expr_printer;

void print_expr(expr_printer *printer, weft_expr *expr);
/* With commas between them. */
void print_list(expr_printer *printer, int count, weft_expr *const *exprs);
/* Prints a `let` line for each large part that `exprs` use more than once, so that the text grows
 * with the number of nodes and not with the number of paths to them. */
void print_shared_parts(expr_printer *printer, const pointer_list *exprs, int depth);

#endif
