/* Shape arithmetic on run-time sizes.
 *
 * A small tensor that sizes decide is listed: it gets an expression for each element, by putting
 * constant indices into its formula. So every operator works on shapes, with no rule of its own.
 * Integer arithmetic is moved into indices, where the simplifier can see that sizes are equal. */
#include "compiler/model/importer.h"
#include "ir/expr/rewrite.h"
#include "ir/interpret/interpret.h"
#include "ir/support/number.h"
#include "ir/tensor/tensor.h"

enum {
    MOST_ENTRIES = 4 * WEFT_MAX_RANK,
    DEEPEST_ENTRY = 64,
    DEEPEST_READ = 4 /* among the inner tensors of one node */
};

typedef struct evaluation {
    rewriter base;
    importer *owner;
    int depth;
    bool has_failed;
} evaluation;

weft_expr *entry_at(const importer *owner, const weft_tensor *tensor, int64_t position)
{
    weft_expr **entries = map_get(&owner->entries, tensor);
    if (entries || !tensor->values)
        return entries ? entries[position] : NULL;
    if (weft_type_is_float(tensor->type))
        return make_real(owner->context, tensor->type,
                         weft_array_get_real(tensor->values, position));
    return make_integer(owner->context, tensor->type,
                        weft_array_get_integer(tensor->values, position));
}

static bool is_wide_integer(weft_type type)
{
    return type == WEFT_I32 || type == WEFT_I64;
}

/* The index that an integer is, or NULL. */
static weft_expr *exact_index(weft_expr *value)
{
    if (value->kind == EXPR_CAST && value->operands[0]->type == WEFT_INDEX)
        return value->operands[0];
    bool is_small = is_constant(value) && value->integer >= -WEFT_MAX_ELEMENTS &&
                    value->integer <= WEFT_MAX_ELEMENTS;
    return is_small ? make_index(value->context, value->integer) : NULL;
}

weft_expr *entry_as_index(importer *owner, weft_expr *entry)
{
    /* Exporters write the ends of int64 for "no bound". No extent is past the limit, so the limit
     * says the same, and it leaves room for arithmetic. */
    if (is_constant(entry) && weft_type_is_signed(entry->type) && weft_type_is_integer(entry->type))
        return make_index(entry->context, wrap_integer(WEFT_INDEX, entry->integer));
    weft_expr *index =
        entry->contents & HAS_FLOAT ? index_without_floats(owner, entry) : exact_index(entry);
    return simplify(index ? index : make_cast(WEFT_INDEX, entry));
}

static weft_expr *constant_result(weft_expr *operation)
{
    number operands[3] = {{0}};
    for (int i = 0; i < operation->operand_count; i++) {
        const weft_expr *operand = operation->operands[i];
        if (!is_constant(operand))
            return NULL;
        operands[i] = weft_type_is_float(operand->type) ? (number){.real = operand->real}
                                                        : (number){.integer = operand->integer};
    }
    number value = interpret_operation(operation, operands);
    return weft_type_is_float(operation->type)
               ? make_real(operation->context, operation->type, value.real)
               : make_integer(operation->context, operation->type, value.integer);
}

static weft_expr *binary_on_indices(expr_kind kind, weft_expr *left, weft_expr *right)
{
    bool truncates = kind == EXPR_DIV || kind == EXPR_REMAINDER;
    if (truncates && left->low >= 0 && right->low >= 0)
        return make_binary(kind == EXPR_DIV ? EXPR_FLOOR_DIV : EXPR_FLOOR_MOD, left, right);
    if (truncates && kind == EXPR_DIV && right->low >= 0)
        return make_select(make_binary_int(EXPR_LESS, left, 0), weft_ceil_div(left, right),
                           make_binary(EXPR_FLOOR_DIV, left, right));
    bool floors = (kind == EXPR_FLOOR_DIV || kind == EXPR_FLOOR_MOD) && right->low >= 0;
    bool is_plain = kind == EXPR_ADD || kind == EXPR_SUB || kind == EXPR_MUL || kind == EXPR_MIN ||
                    kind == EXPR_MAX || is_comparison(kind);
    return floors || is_plain ? make_binary(kind, left, right) : NULL;
}

/* The same operation on indices, or NULL. */
static weft_expr *on_indices(weft_expr *operation)
{
    int count = operation->operand_count;
    weft_expr *last = operation->operands[count - 1];
    weft_expr *right = is_wide_integer(last->type) ? exact_index(last) : NULL;
    if (right && count == 1 && operation->kind != EXPR_CAST)
        return operation->kind == EXPR_NEG ? make_unary(EXPR_NEG, right) : NULL;
    if (!right || count == 1)
        return right;
    weft_expr *left = exact_index(operation->operands[count - 2]);
    if (left && operation->kind == EXPR_SELECT)
        return make_select(operation->operands[0], left, right);
    return left ? binary_on_indices(operation->kind, left, right) : NULL;
}

static weft_expr *reduced_operation(weft_expr *operation)
{
    if (operation->operand_count == 0)
        return operation;
    if (operation->kind == EXPR_SELECT && is_constant(operation->operands[0]))
        return operation->operands[operation->operands[0]->integer ? 1 : 2];
    weft_expr *constant = constant_result(operation);
    if (constant)
        return constant;
    weft_expr *moved = on_indices(operation);
    if (!moved)
        return operation->type == WEFT_INDEX || operation->type == WEFT_BOOL ? simplify(operation)
                                                                             : operation;
    moved = simplify(moved);
    if (moved->type == operation->type)
        return moved;
    moved = make_cast(operation->type, moved);
    return is_constant(moved->operand_count ? moved->operands[0] : moved) ? simplify(moved) : moved;
}

static bool list_entries(importer *owner, weft_tensor *tensor, int depth);

static weft_expr *entry_read(evaluation *self, weft_expr *read)
{
    weft_tensor *source = read->tensor;
    self->has_failed |= !list_entries(self->owner, source, self->depth + 1);
    int64_t position = 0;
    bool is_inside = true;
    for (int i = 0; i < source->rank && !self->has_failed; i++) {
        const weft_expr *index = read->operands[i];
        self->has_failed = !is_constant(index);
        is_inside &= index->integer >= 0 && index->integer < source->shape[i]->integer;
        position = is_inside ? (position * source->shape[i]->integer) + index->integer : 0;
    }
    return is_inside && !self->has_failed ? entry_at(self->owner, source, position)
                                          : make_like(read, 0);
}

static weft_expr *evaluate_node(rewriter *base, weft_expr *expr)
{
    evaluation *self = (evaluation *)base;
    expr = rewrite_operands(base, expr);
    expr = expr->kind == EXPR_READ ? entry_read(self, expr) : reduced_operation(expr);
    self->has_failed |= expr->depth > DEEPEST_ENTRY;
    return expr;
}

/* A fresh evaluation, in which the axes are at row-major `position`. */
static void place_axes(evaluation *self, int count, weft_expr *const *axes, int64_t position)
{
    for (int i = count - 1; i >= 0; i--) {
        int64_t extent = axes[i]->variable->end->integer;
        map_put(&self->base.done, axes[i], make_index(self->owner->context, position % extent));
        position /= extent;
    }
}

/* The number of points of a plain reduction over a fixed box, or -1. */
static int64_t count_terms(const reduction *reducing)
{
    int64_t count = 1;
    for (int i = 0; i < reducing->axis_count; i++) {
        const variable *range = reducing->axes[i]->variable;
        if (!is_integer(range->begin, 0) || !is_constant(range->end))
            return -1;
        count = saturating_mul(count, greater(range->end->integer, 0));
    }
    bool is_plain =
        !reducing->is_scan && reducing->state_count == 1 && is_integer(reducing->condition, 1);
    return is_plain && count <= MOST_ENTRIES ? count : -1;
}

static weft_expr *evaluate_entry(evaluation *self, const formula *definition, int64_t position)
{
    const reduction *reducing = definition->reduction;
    weft_expr *state = reducing ? reducing->identity[0] : NULL;
    for (int64_t term = 0; reducing && term < count_terms(reducing); term++) {
        place_axes(self, definition->rank, definition->axes, position);
        place_axes(self, reducing->axis_count, reducing->axes, term);
        map_put(&self->base.done, reducing->left[0], state);
        map_put(&self->base.done, reducing->right[0], rewrite(&self->base, reducing->element[0]));
        state = rewrite(&self->base, reducing->merged[0]);
        map_clear(&self->base.done);
    }
    place_axes(self, definition->rank, definition->axes, position);
    if (reducing)
        map_put(&self->base.done, make_state(reducing, 0), state);
    weft_expr *entry = rewrite(&self->base, definition->values[0]);
    map_clear(&self->base.done);
    return entry;
}

static bool list_entries(importer *owner, weft_tensor *tensor, int depth)
{
    if (tensor->values || map_get(&owner->entries, tensor))
        return true;
    const formula *definition = tensor->formula;
    int64_t count = fixed_count(tensor);
    if (!definition || definition->value_count > 1 || definition->places ||
        is_stateful(definition) || tensor->overwritten_by || count < 0 || count > MOST_ENTRIES ||
        depth > DEEPEST_READ || tensor->requirements.count > 0 ||
        (definition->reduction && count_terms(definition->reduction) < 0))
        return false;
    evaluation self = {{.rule = evaluate_node}, owner, depth, false};
    weft_expr **entries = ARENA_NEW(owner->context, weft_expr *, count + 1);
    for (int64_t position = 0; position < count && !self.has_failed; position++)
        entries[position] = evaluate_entry(&self, definition, position);
    if (!self.has_failed)
        map_put(&owner->entries, tensor, entries);
    return !self.has_failed;
}

static weft_tensor *listed_tensor(importer *owner, const char *name, weft_type type,
                                  weft_exprs shape, weft_expr **entries)
{
    weft_context *context = owner->context;
    draft result = {.context = context, .name = name};
    weft_expr *position = flat_position(context, draft_axes(&result, shape), shape);
    int64_t count = product_of(context, shape)->integer;
    weft_expr *value = count > 0 ? entries[count - 1] : make_integer(context, type, 0);
    bool is_fixed = is_constant(value);
    for (int64_t i = count - 2; i >= 0; i--) {
        value = weft_select(weft_equal(position, make_index(context, i)), entries[i], value);
        is_fixed &= is_constant(entries[i]);
    }
    weft_tensor *tensor = draft_finish(&result, value);
    if (is_fixed)
        return folded(owner, tensor);
    if (tensor)
        map_put(&owner->entries, tensor, entries);
    return tensor;
}

weft_tensor *tensor_of_entries(importer *owner, const char *name, weft_exprs shape,
                               weft_expr **entries)
{
    return listed_tensor(owner, name, WEFT_I64, shape, entries);
}

weft_tensor *settle_entries(importer *owner, weft_tensor *tensor)
{
    if (tensor->values || map_get(&owner->entries, tensor) || fixed_count(tensor) <= 0 ||
        !list_entries(owner, tensor, 0))
        return tensor;
    return listed_tensor(owner, tensor->name, tensor->type, weft_shape(tensor),
                         map_get(&owner->entries, tensor));
}

static void append_factors(weft_expr *product, pointer_list *factors)
{
    if (product->kind != EXPR_MUL) {
        list_append(product->context, factors, product);
        return;
    }
    append_factors(product->operands[0], factors);
    append_factors(product->operands[1], factors);
}

weft_expr *quotient_of_products(weft_context *context, weft_exprs dividend, weft_exprs divisor)
{
    pointer_list above = {0}, below = {0};
    for (int i = 0; i < dividend.count; i++)
        append_factors(dividend.items[i], &above);
    for (int i = 0; i < divisor.count; i++)
        append_factors(divisor.items[i], &below);
    weft_expr *one = make_index(context, 1);
    weft_expr *left = one;
    FOR_EACH (weft_expr, factor, below) {
        int found = is_constant(factor) ? -1 : list_find(&above, factor);
        if (found < 0 || !above.items)
            left = weft_mul(left, factor);
        else
            above.items[found] = one;
    }
    weft_exprs kept = {above.count, (weft_expr *const *)above.items};
    return weft_simplify(weft_floor_div(product_of(context, kept), left));
}
