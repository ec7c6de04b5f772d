/* Run-time sizes that pass through floats, as in PyTorch's floor(height * 0.5).
 *
 * A shape must be made of indices, so the arithmetic is redone exactly, on fractions of indices.
 * Where the floats might round to another whole number, the graph checks that they do not. */
#include "compiler/model/importer.h"
#include "ir/expr/rewrite.h"

#include <math.h>

/* Floats hold small multiples of halves, quarters and so on exactly, down to this fraction. */
static const int64_t FINEST_EXACT_FRACTION = 64;
/* A larger term of a fraction could overflow when it is multiplied by a size. */
static const int64_t LARGEST_TERM = (int64_t)1 << 30;

typedef struct translation {
    pointer_map fractions; /* of the expressions that have been seen */
    bool may_round;
} translation;

static const fraction NO_FRACTION = {NULL, NULL};

static fraction whole(weft_expr *index)
{
    return (fraction){index, weft_like(index, 1)};
}

static fraction negated(fraction value)
{
    return (fraction){weft_neg(value.above), value.below};
}

static fraction constant_fraction(translation *self, weft_expr *constant)
{
    if (!weft_type_is_float(constant->type))
        return whole(simplify(make_cast(WEFT_INDEX, constant)));
    double size = fabs(constant->real);
    if (size != 0 && !(size >= 1.0 / (double)LARGEST_TERM && size <= (double)LARGEST_TERM))
        return NO_FRACTION;
    fraction found = simplest_fraction(constant->context, (float)size);
    self->may_round |= size != (float)size;
    return constant->real < 0 ? negated(found) : found;
}

static weft_expr *floor_of(fraction value)
{
    return weft_floor_div(value.above, value.below);
}

static weft_expr *ceiling_of(fraction value)
{
    return weft_ceil_div(value.above, value.below);
}

static fraction truncated(fraction value)
{
    weft_expr *is_negative = weft_less(value.above, weft_like(value.above, 0));
    return whole(weft_select(is_negative, ceiling_of(value), floor_of(value)));
}

/* A tie goes to the even neighbour. */
static weft_expr *nearest_to(fraction value)
{
    weft_expr *twice = weft_mul_int(value.above, 2), *step = weft_mul_int(value.below, 2);
    weft_expr *up = floor_of((fraction){weft_add(twice, value.below), step});
    weft_expr *down = ceiling_of((fraction){weft_sub(twice, value.below), step});
    weft_expr *is_odd = weft_floor_mod(up, weft_like(up, 2));
    return weft_max(weft_sub(up, is_odd), down);
}

static fraction unary_fraction(const weft_expr *operation, fraction value)
{
    switch (operation->kind) {
    case EXPR_NEG:
        return negated(value);
    case EXPR_FLOOR:
        return whole(floor_of(value));
    case EXPR_CEIL:
        return whole(ceiling_of(value));
    case EXPR_ROUND:
        return whole(nearest_to(value));
    case EXPR_CAST:
        if (weft_type_is_float(operation->type) || is_integer(value.below, 1))
            return value;
        return truncated(value);
    default:
        return NO_FRACTION;
    }
}

static fraction binary_fraction(const weft_expr *operation, fraction left, fraction right)
{
    weft_expr *first = weft_mul(left.above, right.below),
              *second = weft_mul(right.above, left.below);
    weft_expr *below = weft_mul(left.below, right.below);
    switch (operation->kind) {
    case EXPR_ADD:
    case EXPR_SUB:
    case EXPR_MIN:
    case EXPR_MAX:
        return (fraction){make_binary(operation->kind, first, second), below};
    case EXPR_MUL:
        return (fraction){weft_mul(left.above, right.above), below};
    case EXPR_DIV: {
        fraction quotient = right.above->high < 0 ? (fraction){weft_neg(first), weft_neg(second)}
                                                  : (fraction){first, second};
        if (quotient.below->low < 0)
            return NO_FRACTION;
        return weft_type_is_float(operation->type) ? quotient : truncated(quotient);
    }
    default:
        return NO_FRACTION;
    }
}

static fraction fraction_of(translation *self, weft_expr *expr);

static fraction translate(translation *self, weft_expr *expr)
{
    if (expr->type == WEFT_INDEX && !(expr->contents & HAS_FLOAT))
        return whole(expr);
    if (is_constant(expr))
        return constant_fraction(self, expr);
    if (expr->type == WEFT_BOOL || expr->operand_count < 1 || expr->operand_count > 2)
        return NO_FRACTION;
    fraction first = fraction_of(self, expr->operands[0]);
    fraction last = fraction_of(self, expr->operands[expr->operand_count - 1]);
    if (!first.above || !last.above)
        return NO_FRACTION;
    return expr->operand_count == 1 ? unary_fraction(expr, first)
                                    : binary_fraction(expr, first, last);
}

static bool is_exact_in_floats(const weft_expr *expr, fraction value)
{
    return weft_type_size(expr->type) >= sizeof(float) && is_constant(value.below) &&
           value.below->integer > 0 && FINEST_EXACT_FRACTION % value.below->integer == 0;
}

static fraction fraction_of(translation *self, weft_expr *expr)
{
    const fraction *known = map_get(&self->fractions, expr);
    if (known)
        return *known;
    fraction found = translate(self, expr);
    if (found.above && found.below) {
        found = (fraction){simplify(found.above), simplify(found.below)};
        self->may_round |= !is_exact_in_floats(expr, found);
    }
    if (!found.below || (is_constant(found.below) && found.below->integer > LARGEST_TERM))
        found = NO_FRACTION;
    map_put(&self->fractions, expr, arena_copy(expr->context, &found, sizeof found));
    return found;
}

weft_expr *index_without_floats(importer *owner, weft_expr *entry)
{
    translation self = {0};
    weft_expr *index = fraction_of(&self, entry).above;
    map_clear(&self.fractions);
    if (index && self.may_round)
        list_include(owner->context, &owner->size_checks,
                     make_binary(EXPR_EQUAL, make_cast(entry->type, index), entry));
    return index;
}

fraction exact_fraction(weft_expr *entry)
{
    translation self = {0};
    fraction found = fraction_of(&self, entry);
    map_clear(&self.fractions);
    return found;
}
