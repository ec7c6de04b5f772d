/* Sums of terms, and their way back to expressions. */
#include "ir/expr/linear.h"

#include <stdlib.h>

enum {
    MAX_FACTORS = 2 * WEFT_MAX_RANK
};

/* Keeps clear of the ends of the int64 range, so that negating a coefficient is safe. */
static int64_t checked(linear *sum, int64_t value)
{
    if (value != INT64_MIN && value != INT64_MAX)
        return value;
    sum->overflowed = true;
    return 1;
}

static void add_term(linear *sum, weft_expr *product, int64_t coefficient)
{
    for (int i = 0; i < sum->count; i++) {
        term *known = &sum->terms[i];
        if (known->product != product)
            continue;
        known->coefficient = checked(sum, saturating_add(known->coefficient, coefficient));
        if (known->coefficient == 0)
            *known = sum->terms[--sum->count];
        return;
    }
    if (sum->count == MAX_TERMS)
        sum->overflowed = true;
    else
        sum->terms[sum->count++] = (term){product, coefficient};
}

static int compare_exprs(const weft_expr *left, const weft_expr *right)
{
    if (left->contents != right->contents)
        return (left->contents & HAS_AXIS) != (right->contents & HAS_AXIS)
                   ? (int)(right->contents & HAS_AXIS) - (int)(left->contents & HAS_AXIS)
                   : (int)left->contents - (int)right->contents;
    if (left->fingerprint != right->fingerprint)
        return left->fingerprint < right->fingerprint ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

static int compare_factors(const void *left, const void *right)
{
    return compare_exprs(*(weft_expr *const *)left, *(weft_expr *const *)right);
}

/* Gives the new count, which is past MAX_FACTORS if they do not fit. */
static int list_factors(weft_expr *product, weft_expr **factors, int count)
{
    if (count >= MAX_FACTORS)
        return MAX_FACTORS + 1;
    if (product->kind == EXPR_MUL)
        return list_factors(product->operands[1], factors,
                            list_factors(product->operands[0], factors, count));
    factors[count] = product;
    return count + 1;
}

static weft_expr *multiply_factors(weft_context *context, weft_expr **factors, int count)
{
    qsort(factors, (size_t)count, sizeof(weft_expr *), compare_factors);
    weft_expr *product = count ? factors[0] : make_index(context, 1);
    for (int i = 1; i < count; i++)
        product = make_binary(EXPR_MUL, product, factors[i]);
    return product;
}

weft_expr *divide_product(weft_expr *product, weft_expr *divisor)
{
    weft_expr *factors[MAX_FACTORS];
    weft_expr *removed[MAX_FACTORS];
    int count = list_factors(product, factors, 0);
    int removed_count = list_factors(divisor, removed, 0);
    if (count > MAX_FACTORS || removed_count > count)
        return NULL;
    for (int i = 0; i < removed_count; i++) {
        int position = 0;
        while (position < count && factors[position] != removed[i])
            position++;
        if (position == count)
            return NULL;
        factors[position] = factors[--count];
    }
    return multiply_factors(product->context, factors, count);
}

static void add_product(linear *sum, weft_expr *left, weft_expr *right, int64_t factor)
{
    linear first = linear_of(left);
    linear second = linear_of(right);
    sum->overflowed |= first.overflowed || second.overflowed;
    linear_add(sum, right, checked(sum, saturating_mul(first.constant, factor)));
    for (int i = 0; i < first.count && !sum->overflowed; i++) {
        int64_t scale = checked(sum, saturating_mul(first.terms[i].coefficient, factor));
        if (second.constant)
            add_term(sum, first.terms[i].product,
                     checked(sum, saturating_mul(scale, second.constant)));
        for (int j = 0; j < second.count; j++) {
            weft_expr *factors[MAX_FACTORS];
            int count = list_factors(second.terms[j].product, factors,
                                     list_factors(first.terms[i].product, factors, 0));
            sum->overflowed |= count > MAX_FACTORS;
            if (!sum->overflowed)
                add_term(sum, multiply_factors(sum->context, factors, count),
                         checked(sum, saturating_mul(scale, second.terms[j].coefficient)));
        }
    }
}

void linear_add(linear *sum, weft_expr *expr, int64_t factor)
{
    weft_expr *const *operands = expr->operands;
    if (factor == 0 || sum->overflowed)
        return;
    switch (expr->kind) {
    case EXPR_CONSTANT:
        sum->constant =
            checked(sum, saturating_add(sum->constant, saturating_mul(expr->integer, factor)));
        break;
    case EXPR_ADD:
    case EXPR_SUB:
        linear_add(sum, operands[0], factor);
        linear_add(sum, operands[1], expr->kind == EXPR_ADD ? factor : -factor);
        break;
    case EXPR_NEG:
        linear_add(sum, operands[0], -factor);
        break;
    case EXPR_MUL:
        if (is_constant(operands[1]))
            linear_add(sum, operands[0],
                       checked(sum, saturating_mul(operands[1]->integer, factor)));
        else
            add_product(sum, operands[0], operands[1], factor);
        break;
    default:
        add_term(sum, expr, factor);
    }
}

linear linear_of(weft_expr *expr)
{
    linear sum = {.context = expr->context};
    linear_add(&sum, expr, 1);
    return sum;
}

/* Additions before subtractions, and long strides first: the order in which people write them. */
static int compare_terms(const void *first, const void *second)
{
    const term *left = first;
    const term *right = second;
    if ((left->coefficient < 0) != (right->coefficient < 0))
        return left->coefficient < 0 ? 1 : -1;
    if (left->coefficient != right->coefficient)
        return llabs(left->coefficient) > llabs(right->coefficient) ? -1 : 1;
    return compare_exprs(left->product, right->product);
}

static weft_expr *append_term(weft_expr *total, weft_expr *product, int64_t coefficient)
{
    int64_t size = llabs(coefficient);
    weft_expr *scaled = size == 1 ? product : make_binary_int(EXPR_MUL, product, size);
    if (!total)
        return coefficient < 0 ? make_unary(EXPR_NEG, scaled) : scaled;
    return make_binary(coefficient < 0 ? EXPR_SUB : EXPR_ADD, total, scaled);
}

static weft_expr *assemble(linear sum)
{
    qsort(sum.terms, (size_t)sum.count, sizeof(term), compare_terms);
    bool constant_leads = sum.count == 0 || (sum.terms[0].coefficient < 0 && sum.constant > 0);
    weft_expr *total = constant_leads ? make_index(sum.context, sum.constant) : NULL;
    for (int i = 0; i < sum.count; i++)
        total = append_term(total, sum.terms[i].product, sum.terms[i].coefficient);
    if (constant_leads || sum.constant == 0)
        return total;
    return make_binary_int(sum.constant < 0 ? EXPR_SUB : EXPR_ADD, total, llabs(sum.constant));
}

static int64_t constant_divisor(const weft_expr *product)
{
    bool divides = product->kind == EXPR_FLOOR_DIV && is_constant(product->operands[1]);
    return divides ? product->operands[1]->integer : 0;
}

/* Bounds taken term by term miss that (13x + 18) / 6 - 13x / 6 is about 3. Multiplying the sum by
 * the divisor lets the dividends cancel, and leaves only their remainders unknown. */
static void tighten_bounds(const linear *sum, weft_expr *total)
{
    int64_t divisor = 0;
    for (int i = 0; i < sum->count && divisor <= 0; i++)
        divisor = constant_divisor(sum->terms[i].product);
    if (divisor <= 0 || sum->count < 2)
        return;
    linear scaled = {.context = sum->context};
    linear_add(&scaled, make_index(sum->context, sum->constant), divisor);
    int64_t below = 0;
    int64_t above = 0;
    for (int i = 0; i < sum->count; i++) {
        term each = sum->terms[i];
        if (constant_divisor(each.product) != divisor) {
            linear_add(&scaled, each.product,
                       checked(&scaled, saturating_mul(each.coefficient, divisor)));
            continue;
        }
        linear_add(&scaled, each.product->operands[0], each.coefficient);
        int64_t *slack = each.coefficient > 0 ? &below : &above;
        *slack = saturating_add(*slack, saturating_mul(-each.coefficient, divisor - 1));
    }
    if (scaled.overflowed)
        return;
    weft_expr *estimate = assemble(scaled);
    int64_t low = saturating_add(saturating_add(estimate->low, below), divisor - 1);
    int64_t high = saturating_add(estimate->high, above);
    if (low != INT64_MIN && low != INT64_MAX)
        total->low = greater(total->low, floor_quotient(low, divisor));
    if (high != INT64_MIN && high != INT64_MAX)
        total->high = lesser(total->high, floor_quotient(high, divisor));
}

weft_expr *linear_expr(const linear *sum)
{
    if (sum->overflowed)
        return NULL;
    weft_expr *total = assemble(*sum);
    if (!total->simplified)
        tighten_bounds(sum, total);
    return total->low == total->high ? make_index(sum->context, total->low) : total;
}

int64_t common_divisor(int64_t left, int64_t right)
{
    return right == 0 ? llabs(left) : common_divisor(right, left % right);
}
