/* Checks of users' arguments. Each records an error that starts with `user`, if it fails. */
#ifndef WEFT_IR_EXPR_BUILD_H
#define WEFT_IR_EXPR_BUILD_H

#include "ir/expr/expr.h"

/* The context of the first expression that is not NULL, if there is one. */
weft_context *context_of(weft_exprs exprs);
/* Whether the context is free of errors, and each expression is its own and can be built on. */
bool check_exprs(weft_context *context, const char *user, weft_exprs exprs);
bool check_type(const char *user, const char *what, const weft_expr *expr, weft_type type);
/* Whether these are distinct axes of one role, and not too many. */
bool check_axes(const char *user, weft_exprs axes, variable_role role);
/* The simplified extent, or NULL. */
weft_expr *checked_extent(const char *user, weft_expr *extent);

#endif
