/* The simplifier. Indices get a normal form, a sum of terms, and conditions on them are settled by
 * the ranges of their variables. Other types only lose what is plainly redundant: float arithmetic
 * is never rearranged. A node remembers its result, since its variables carry all the context. */
#include "ir/expr/linear.h"
#include "ir/expr/rewrite.h"
#include "ir/support/number.h"
#include "ir/tensor/tensor.h"

/* How many minima and maxima, one inside another, a proof looks into. */
static const int MOST_CASES = 4;
/* The same for the two ends of a region, each of which may be a reflection. */
static const int MOST_CLAMP_CASES = 8;

/* Only a factor itself can cancel, so this does not look inside one. */
static bool has_dividing_factor(const weft_expr *product)
{
    if (product->kind == EXPR_MUL)
        return has_dividing_factor(product->operands[0]) ||
               has_dividing_factor(product->operands[1]);
    return product->kind == EXPR_FLOOR_DIV || product->kind == EXPR_FLOOR_MOD;
}

static int count_divisions(const linear *sum)
{
    int count = 0;
    for (int i = 0; i < sum->count; i++)
        count += has_dividing_factor(sum->terms[i].product);
    return count;
}

static weft_expr *find_remainder(weft_expr *product)
{
    if (product->kind != EXPR_MUL)
        return product->kind == EXPR_FLOOR_MOD ? product : NULL;
    weft_expr *found = find_remainder(product->operands[0]);
    return found ? found : find_remainder(product->operands[1]);
}

/* x % n is x - x / n * n. Writing it so pays if the quotient then cancels another term. */
static bool recombine_once(linear *sum)
{
    for (int i = 0; i < sum->count; i++) {
        term each = sum->terms[i];
        weft_expr *modulo = find_remainder(each.product);
        weft_expr *cofactor = modulo ? divide_product(each.product, modulo) : NULL;
        if (!cofactor || sum->count < 2)
            continue;
        weft_expr *value = modulo->operands[0];
        weft_expr *divisor = modulo->operands[1];
        weft_expr *whole = make_binary(EXPR_MUL, fold(EXPR_FLOOR_DIV, value, divisor), divisor);
        weft_expr *expanded = make_binary(EXPR_SUB, value, whole);
        linear trial = *sum;
        linear_add(&trial, each.product, -each.coefficient);
        linear_add(&trial, make_binary(EXPR_MUL, expanded, cofactor), each.coefficient);
        if (!trial.overflowed && count_divisions(&trial) < count_divisions(sum)) {
            *sum = trial;
            return true;
        }
    }
    return false;
}

static weft_expr *simplify_sum(weft_expr *expr)
{
    linear sum = linear_of(expr);
    while (!sum.overflowed && recombine_once(&sum))
        continue;
    return linear_expr(&sum);
}

/* The variable that was made last: no other one's range can use it. */
static weft_expr *latest_variable(weft_expr *expr)
{
    pointer_list variables = {0};
    collect(expr, EXPR_VARIABLE, &variables);
    weft_expr *latest = NULL;
    for (int i = 0; i < variables.count; i++) {
        weft_expr *each = variables.items[i];
        if (each->variable->begin && (!latest || each->id > latest->id))
            latest = each;
    }
    return latest;
}

/* A maximum that is added, or a minimum that is subtracted, only ever raises a sum. */
static bool raises(term each)
{
    return (each.product->kind == EXPR_MAX) == (each.coefficient > 0);
}

/* The minimum or maximum to take apart next, or NULL. One that lowers the sum goes first, so that
 * each of its cases can choose its own operand of one that raises it. The deepest of those goes
 * next, since it may hide more that lower it. */
static const term *next_case(const linear *sum, bool wants_lowering)
{
    const term *found = NULL;
    for (int i = 0; i < sum->count && !sum->overflowed; i++) {
        const term *each = &sum->terms[i];
        if (each->product->kind != EXPR_MIN && each->product->kind != EXPR_MAX)
            continue;
        if (!raises(*each) && wants_lowering)
            return each;
        bool is_better = !found || (wants_lowering && each->product->depth > found->product->depth);
        found = raises(*each) && is_better ? each : found;
    }
    return found;
}

static int64_t least_in_cases(weft_expr *index, int depth, bool wants_lowering)
{
    linear sum = linear_of(index);
    const term *split = depth > 0 ? next_case(&sum, wants_lowering) : NULL;
    if (!split)
        return index->low;
    int64_t least[2];
    for (int side = 0; side < 2; side++) {
        linear trial = sum;
        linear_add(&trial, split->product, -split->coefficient);
        linear_add(&trial, split->product->operands[side], split->coefficient);
        least[side] = trial.overflowed
                          ? INT64_MIN
                          : least_in_cases(linear_expr(&trial), depth - 1, wants_lowering);
    }
    return greater(index->low, (raises(*split) ? greater : lesser)(least[0], least[1]));
}

int64_t most_excess(weft_expr *left, weft_expr *right)
{
    return saturating_mul(least_in_cases(fold(EXPR_SUB, right, left), MOST_CLAMP_CASES, true), -1);
}

bool is_at_most(weft_expr *left, weft_expr *right)
{
    weft_expr *margin = fold(EXPR_SUB, right, left);
    /* Constant bounds lose that a variable's range moves with the rest of the sum. */
    unsigned unsettled = HAS_MOVING_RANGE;
    while (margin && margin->low < 0 && margin->high >= 0 && margin->contents & unsettled) {
        weft_expr *latest = latest_variable(margin);
        margin = latest ? bound_over(margin, latest, false) : NULL;
        /* What the range brings in may scale a size, as the end of an adaptive window does. */
        if (margin && margin->contents & HAS_SIZE && !(margin->contents & HAS_READ))
            unsettled |= HAS_AXIS;
        /* This is how a range that is read from data, and clamped, proves its accesses safe. */
        if (margin && margin->contents & HAS_READ && least_in_cases(margin, MOST_CASES, false) >= 0)
            return true;
    }
    return margin && margin->low >= 0;
}

/* The condition `margin >= 0`, in lowest terms and with no subtraction on either side. */
static weft_expr *simplify_inequality(weft_expr *margin)
{
    weft_context *context = margin->context;
    if (is_at_most(make_index(context, 0), margin))
        return make_bool(context, true);
    if (is_at_most(margin, make_index(context, -1)))
        return make_bool(context, false);
    linear sum = linear_of(margin);
    int64_t divisor = 0;
    for (int i = 0; i < sum.count; i++)
        divisor = common_divisor(divisor, sum.terms[i].coefficient);
    if (sum.overflowed || divisor == 0)
        return NULL;
    linear small = {.context = context};
    linear large = {.context = context};
    for (int i = 0; i < sum.count; i++) {
        int64_t coefficient = sum.terms[i].coefficient / divisor;
        linear_add(coefficient < 0 ? &small : &large, sum.terms[i].product, llabs(coefficient));
    }
    int64_t constant = floor_quotient(sum.constant, divisor);
    if (small.count == 0)
        small.constant = -constant;
    else
        large.constant = constant + 1;
    return make_binary(small.count ? EXPR_LESS : EXPR_LESS_EQUAL, linear_expr(&small),
                       linear_expr(&large));
}

static weft_expr *simplify_index_operation(weft_expr *expr)
{
    weft_expr *left = expr->operands[0];
    weft_expr *right = expr->operands[expr->operand_count - 1];
    switch (expr->kind) {
    case EXPR_ADD:
    case EXPR_SUB:
    case EXPR_MUL:
    case EXPR_NEG:
        return simplify_sum(expr);
    case EXPR_FLOOR_DIV:
    case EXPR_FLOOR_MOD:
        return simplify_division(expr->kind, left, right);
    case EXPR_MIN:
    case EXPR_MAX:
        if (is_at_most(left, right))
            return expr->kind == EXPR_MIN ? left : right;
        if (is_at_most(right, left)) /* NOLINT(*-suspicious-call-argument) */
            return expr->kind == EXPR_MIN ? right : left;
        return NULL;
    case EXPR_LESS:
        return simplify_inequality(fold_int(EXPR_SUB, make_binary(EXPR_SUB, right, left), 1));
    case EXPR_LESS_EQUAL:
        return simplify_inequality(fold(EXPR_SUB, right, left));
    case EXPR_EQUAL:
    case EXPR_NOT_EQUAL:
        return left == right ? make_bool(expr->context, expr->kind == EXPR_EQUAL) : NULL;
    default:
        return NULL;
    }
}

static weft_expr *simplify_cast(weft_expr *expr)
{
    weft_expr *value = expr->operands[0];
    if (is_constant(value) && weft_type_is_float(value->type))
        return make_real(expr->context, expr->type, value->real);
    if (value->low == value->high && expr->lanes == 1 && expr->type != WEFT_INDEX)
        return make_integer(expr->context, expr->type, value->low);
    /* An integer cast that changed no value need not have happened. */
    weft_expr *source = value->kind == EXPR_CAST ? value->operands[0] : NULL;
    bool is_bounded = value->low > -WEFT_MAX_ELEMENTS && value->high < WEFT_MAX_ELEMENTS;
    if (source && is_bounded && source->low >= value->low && source->high <= value->high)
        return simplify(make_cast(expr->type, source));
    return NULL;
}

static weft_expr *simplify_read(weft_expr *read)
{
    const weft_tensor *tensor = read->tensor;
    weft_expr *guard = read->operand_count > tensor->rank ? read->operands[tensor->rank] : NULL;
    if (guard && guard->high == 0)
        return make_like(read, 0);
    if (!tensor->values || (guard && guard->low == 0))
        return NULL;
    int64_t position = 0;
    for (int i = 0; i < tensor->rank; i++) {
        weft_expr *index = read->operands[i];
        if (!is_constant(index) || index->integer < 0 || index->integer >= tensor->shape[i]->low)
            return NULL;
        position = position * tensor->shape[i]->low + index->integer;
    }
    if (weft_type_is_float(read->type))
        return make_real(read->context, read->type, weft_array_get_real(tensor->values, position));
    return make_integer(read->context, read->type,
                        weft_array_get_integer(tensor->values, position));
}

static weft_expr *simplify_logic(weft_expr *expr)
{
    weft_expr *left = expr->operands[0];
    weft_expr *right = expr->operands[1];
    int64_t neutral = expr->kind == EXPR_AND;
    if (left == right || (right->low == neutral && right->high == neutral))
        return left;
    return left->low == neutral && left->high == neutral ? right : NULL;
}

static weft_expr *simplify_negation(weft_expr *condition)
{
    if (condition->kind == EXPR_NOT)
        return condition->operands[0];
    bool orders = condition->kind == EXPR_LESS || condition->kind == EXPR_LESS_EQUAL;
    if (!orders || condition->operands[0]->type != WEFT_INDEX)
        return NULL;
    expr_kind opposite = condition->kind == EXPR_LESS ? EXPR_LESS_EQUAL : EXPR_LESS;
    return fold(opposite, condition->operands[1], condition->operands[0]);
}

/* A simpler form of a node whose operands are simplified, or NULL. */
static weft_expr *simplify_node(weft_expr *expr)
{
    weft_expr *const *operands = expr->operands;
    if (expr->low == expr->high)
        return make_broadcast(make_integer(expr->context, expr->type, expr->low), expr->lanes);
    switch (expr->kind) {
    case EXPR_READ:
        return simplify_read(expr);
    case EXPR_LOAD:
        return operands[1]->high == 0 ? make_like(expr, 0) : NULL;
    case EXPR_CAST:
        return simplify_cast(expr);
    case EXPR_SELECT:
        if (operands[0]->low == 1 || operands[1] == operands[2])
            return operands[1];
        return operands[0]->high == 0 ? operands[2] : NULL;
    case EXPR_AND:
    case EXPR_OR:
        return expr->type == WEFT_BOOL ? simplify_logic(expr) : NULL;
    case EXPR_NOT:
        return simplify_negation(operands[0]);
    default:
        if (expr->operand_count && operands[0]->type == WEFT_INDEX && expr->lanes == 1)
            return simplify_index_operation(expr);
        return NULL;
    }
}

weft_expr *simplify(weft_expr *expr)
{
    if (expr->simplified)
        return expr->simplified;
    weft_expr *operands[WEFT_MAX_RANK + 1];
    for (int i = 0; i < expr->operand_count; i++)
        operands[i] = simplify(expr->operands[i]);
    weft_expr *rebuilt = remake_expr(expr, operands);
    if (!rebuilt->simplified) {
        weft_expr *simpler = simplify_node(rebuilt);
        rebuilt->simplified = simpler ? simpler : rebuilt;
    }
    expr->simplified = rebuilt->simplified;
    if (!expr->simplified->simplified)
        expr->simplified->simplified = expr->simplified;
    return expr->simplified;
}

weft_expr *fold(expr_kind kind, weft_expr *left, weft_expr *right)
{
    return simplify(make_binary(kind, left, right));
}

weft_expr *fold_int(expr_kind kind, weft_expr *left, int64_t right)
{
    return simplify(make_binary_int(kind, left, right));
}

weft_expr *inequality_margin(weft_expr *condition)
{
    bool orders = condition->kind == EXPR_LESS || condition->kind == EXPR_LESS_EQUAL;
    if (!orders || condition->operands[0]->type != WEFT_INDEX)
        return NULL;
    weft_expr *difference = make_binary(EXPR_SUB, condition->operands[1], condition->operands[0]);
    return fold_int(EXPR_SUB, difference, condition->kind == EXPR_LESS);
}
