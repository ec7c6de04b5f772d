/* Looking up a kind of expression in the table of kinds. */
#include "ir/expr/kinds.h"

#define KIND_FAMILY(constant, name, family) family,

const char *expr_kind_name(expr_kind kind)
{
    static const char *const names[] = {EXPR_KINDS(KIND_NAME)};
    return names[kind];
}

expr_family family_of(expr_kind kind)
{
    static const expr_family families[] = {EXPR_KINDS(KIND_FAMILY)};
    return families[kind];
}

bool is_comparison(expr_kind kind)
{
    return family_of(kind) == FAMILY_COMPARISON;
}

bool is_computation(expr_kind kind)
{
    expr_family family = family_of(kind);
    return family == FAMILY_ARITHMETIC || family == FAMILY_DIVISION ||
           family == FAMILY_TRANSCENDENTAL || family == FAMILY_COMPARISON;
}
