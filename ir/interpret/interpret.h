/* The interpreter's arithmetic: one operation on single numbers, by the rules of weft/expr.h. */
#ifndef WEFT_IR_INTERPRET_H
#define WEFT_IR_INTERPRET_H

#include "ir/expr/expr.h"

/* Floats of every width are `real`. Everything else is `integer`, held as ir/support/number.h says.
 */
typedef union number {
    int64_t integer;
    double real;
} number;

/* The value of `operation`, which is not a leaf or a read. A float is not yet rounded to its
 * type. */
number interpret_operation(const weft_expr *operation, const number *operands);

#endif
