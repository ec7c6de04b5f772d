/* The interpreter computes a graph straight from its definitions. It shares nothing with lowering
 * or the simplifier, because it is what they are tested against. */
#ifndef WEFT_IR_INTERPRET_INTERPRET_H
#define WEFT_IR_INTERPRET_INTERPRET_H

#include "ir/tensor/tensor.h"

/* Floats of every width are `real`. Everything else is `integer`, held as ir/support/number.h says.
 */
typedef union number {
    int64_t integer;
    double real;
} number;

/* operation.c: arithmetic on single numbers, by the rules of weft/expr.h. */

/* The value of `operation`, which is not a leaf or a read. A float is not yet rounded to its
 * type. */
number interpret_operation(const weft_expr *operation, const number *operands);

/* formula.c */

typedef struct interpreter {
    const weft_graph *graph;
    weft_context *context;
    pointer_map variables;   /* size or turn -> its int64_t */
    pointer_map arrays;      /* the memory_owner of an input or computed tensor -> its values */
    pointer_map last_needed; /* the same -> the last formula to use it, or the graph if an output */
    pointer_map checks;      /* outcome -> its requirement */
} interpreter;

/* NULL if they have not been computed. */
weft_array *values_of(const interpreter *self, const weft_tensor *tensor);
void interpret_formula(interpreter *owner, const formula *definition, weft_array *const *results);
/* The value of an index or a bool that uses no axes. */
int64_t interpret_scalar(interpreter *owner, const weft_expr *expr);

#endif
