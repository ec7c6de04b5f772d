/* Indices as sums of terms: the normal form that the simplifier works in. A term is a product of
 * factors that are not sums or constants, such as variables and quotients. */
#ifndef WEFT_IR_EXPR_LINEAR_H
#define WEFT_IR_EXPR_LINEAR_H

#include "ir/expr/expr.h"

enum {
    MAX_TERMS = 40
};

typedef struct term {
    weft_expr *product;
    int64_t coefficient;
} term;

typedef struct linear {
    weft_context *context;
    bool overflowed; /* too many terms, or too large a number: the sum means nothing */
    int64_t constant;
    int count;
    term terms[MAX_TERMS];
} linear;

/* The sum for an index whose factors are simplified. */
linear linear_of(weft_expr *expr);
/* sum += expr * factor */
void linear_add(linear *sum, weft_expr *expr, int64_t factor);
/* The one expression for this sum; NULL if it overflowed. */
weft_expr *linear_expr(const linear *sum);
/* `product / divisor` if every factor of the divisor is one of the product's; otherwise NULL. */
weft_expr *divide_product(weft_expr *product, weft_expr *divisor);
int64_t common_divisor(int64_t left, int64_t right);

/* The simplest form of a quotient or remainder of simplified indices, or NULL for "as it is". */
weft_expr *simplify_division(expr_kind kind, weft_expr *dividend, weft_expr *divisor);

#endif
