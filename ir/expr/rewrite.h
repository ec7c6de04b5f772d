/* Walking, rewriting and simplifying expressions. Each walk sees a shared node once. */
#ifndef WEFT_IR_EXPR_REWRITE_H
#define WEFT_IR_EXPR_REWRITE_H

#include "ir/expr/expr.h"

/* A rewrite in progress. A pass that needs more state embeds this as its first member. */
typedef struct rewriter rewriter;
struct rewriter {
    /* Gives a node's replacement, calling rewrite_operands to go deeper. NULL only goes deeper. */
    weft_expr *(*rule)(rewriter *self, weft_expr *expr);
    /* The results so far. An entry put here beforehand is a substitution. Clear it when done. */
    pointer_map done;
};

weft_expr *rewrite(rewriter *self, weft_expr *expr);
weft_expr *rewrite_operands(rewriter *self, weft_expr *expr);
weft_expr *substitute(weft_expr *expr, const weft_expr *old, weft_expr *replacement);

/* Appends each distinct node of `kind` that is not in `found` yet, operands before their users. */
void collect(weft_expr *expr, expr_kind kind, pointer_list *found);
/* Appends every distinct node of the expressions in `exprs`, operands before their users. */
void collect_nodes(const pointer_list *exprs, pointer_list *nodes);
/* Whether `variable` occurs in `expr`. The ranges of other variables do not count. */
bool depends_on(weft_expr *expr, const weft_expr *variable_expr);
/* Appends the parts of a chain of `&&` that are not in `parts` yet, and not constantly true. */
void split_conjunction(weft_expr *condition, pointer_list *parts);

weft_expr *simplify(weft_expr *expr);
/* simplify(make_binary(...)) */
weft_expr *fold(expr_kind kind, weft_expr *left, weft_expr *right);
weft_expr *fold_int(expr_kind kind, weft_expr *left, int64_t right);
/* Whether `left <= right` follows from the ranges of their variables. Both are simplified. */
bool is_at_most(weft_expr *left, weft_expr *right);
/* A constant bound on `left - right` that sees through clamps, at a higher price. */
int64_t most_excess(weft_expr *left, weft_expr *right);
/* The index that is at least 0 just where an inequality of indices holds; otherwise NULL. */
weft_expr *inequality_margin(weft_expr *condition);

/* The most that an index can be, or -1 if it uses a size that was given no upper bound. */
int64_t known_upper_bound(weft_expr *expr);
/* A guess at an index. A size counts as `usual`, or if it has bounds as a value well within them,
 * and any other variable as its least. */
int64_t likely_value(weft_expr *expr, int64_t usual);
/* A bound on an index while `variable` runs through its range, as an expression without it. NULL
 * if none is known. */
weft_expr *bound_over(weft_expr *expr, weft_expr *variable_expr, bool upper);
/* If a simplified index is `base + stride * variable`, where neither uses the variable, gives the
 * stride, and the base if `base` is not NULL. Otherwise NULL. */
weft_expr *linear_stride(weft_expr *expr, weft_expr *variable_expr, weft_expr **base);

#endif
