/* Applying a declared reducer to particular axes and elements. */
#include "ir/expr/build.h"
#include "ir/expr/rewrite.h"
#include "ir/tensor/tensor.h"

static bool check_reducer(weft_context *context, const weft_reducer *reducer, int element_count)
{
    if (!reducer || !reducer->name || !reducer->identity || !reducer->merge ||
        reducer->state_count < 1 || reducer->state_count > WEFT_MAX_TUPLE ||
        (!reducer->lift && reducer->input_count != reducer->state_count)) {
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "a reducer needs a name, an identity, a merge, 1 to %d state values, and a lift "
                  "unless its element is its state",
                  WEFT_MAX_TUPLE);
        return false;
    }
    if (element_count != reducer->input_count)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s takes %d values in an element, not %d",
                  reducer->name, reducer->input_count, element_count);
    return !context_failed(context);
}

static bool is_argument(const reduction *reducing, const weft_expr *expr)
{
    for (int k = 0; k < reducing->state_count; k++)
        if (expr == reducing->left[k] || expr == reducing->right[k])
            return true;
    return false;
}

/* Checks a state from one of the reducer's callbacks. It may use the merge's arguments at most. */
static bool check_state(weft_context *context, const reduction *reducing, const char *what,
                        weft_expr *const *state, bool is_merged)
{
    if (!check_exprs(context, reducing->name, (weft_exprs){reducing->state_count, state}))
        return false;
    for (int k = 0; k < reducing->state_count; k++) {
        pointer_list variables = {0};
        collect(state[k], EXPR_VARIABLE, &variables);
        bool is_closed = !(state[k]->contents & (HAS_READ | HAS_STATE));
        for (int i = 0; i < variables.count; i++)
            is_closed &= is_merged && is_argument(reducing, variables.items[i]);
        if (!is_closed)
            weft_fail(context, WEFT_BAD_ARGUMENT, "%s: %s uses more than its arguments",
                      reducing->name, what);
        check_type(reducing->name, what, state[k], reducing->element[k]->type);
    }
    return !context_failed(context);
}

static bool instantiate(weft_context *context, const weft_reducer *reducer, weft_exprs element,
                        reduction *reducing)
{
    if (reducer->lift)
        reducer->lift(element.items, reducing->element);
    for (int k = 0; !reducer->lift && k < element.count; k++)
        reducing->element[k] = element.items[k];
    if (!check_exprs(context, reducer->name, (weft_exprs){reducer->state_count, reducing->element}))
        return false;
    weft_type types[WEFT_MAX_TUPLE];
    for (int k = 0; k < reducer->state_count; k++) {
        types[k] = reducing->element[k]->type;
        reducing->left[k] = make_value(context, "left", types[k]);
        reducing->right[k] = make_value(context, "right", types[k]);
        if (types[k] == WEFT_INDEX)
            weft_fail(context, WEFT_BAD_ARGUMENT,
                      "%s: a state cannot hold an index; cast it to int32 or int64", reducer->name);
    }
    reducer->identity(context, types, reducing->identity);
    reducer->merge(reducing->left, reducing->right, reducing->merged);
    return check_state(context, reducing, "the identity", reducing->identity, false) &&
           check_state(context, reducing, "the merge", reducing->merged, true);
}

weft_expr *make_state(const reduction *reducing, int index)
{
    const weft_expr *element = reducing->element[index];
    return make_expr(element->context,
                     (expr_parts){EXPR_STATE, element->type, 1, index, reducing, 0, NULL});
}

static weft_expr *apply(const weft_reducer *reducer, weft_exprs axes, weft_expr *condition,
                        weft_exprs element, bool is_scan)
{
    weft_context *context = context_of(element) ? context_of(element) : context_of(axes);
    if (!check_reducer(context, reducer, element.count))
        return NULL;
    const char *name = intern_text(context, reducer->name);
    if (!check_exprs(context, name, axes) || !check_exprs(context, name, element) ||
        !check_exprs(context, name, WEFT_EXPRS(condition)) ||
        !check_type(name, "the condition", condition, WEFT_BOOL) ||
        !check_axes(name, axes, is_scan ? VARIABLE_AXIS : VARIABLE_REDUCE_AXIS))
        return NULL;
    reduction *reducing = ARENA_NEW(context, reduction, 1);
    *reducing = (reduction){name, reducer->state_count, .is_scan = is_scan,
                            .axis_count = axes.count, .condition = condition};
    unsigned contents = condition->contents;
    for (int i = 0; i < axes.count; i++) {
        const variable *range = axes.items[i]->variable;
        reducing->axes[i] = axes.items[i];
        contents |= range->begin->contents | range->end->contents;
    }
    for (int k = 0; k < element.count; k++)
        contents |= element.items[k]->contents;
    if (contents & HAS_STATE) {
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "%s has another reduction inside it; give that one its own tensor", name);
        return NULL;
    }
    return instantiate(context, reducer, element, reducing) ? make_state(reducing, 0) : NULL;
}

weft_expr *weft_reduce_where(const weft_reducer *reducer, weft_exprs axes, weft_expr *condition,
                             weft_exprs element)
{
    return apply(reducer, axes, condition, element, false);
}

weft_expr *weft_reduce(const weft_reducer *reducer, weft_exprs axes, weft_exprs element)
{
    return apply(reducer, axes, weft_integer(context_of(element), WEFT_BOOL, 1), element, false);
}

weft_expr *weft_scan(const weft_reducer *reducer, weft_expr *axis, weft_exprs element)
{
    weft_expr *always = weft_integer(context_of(element), WEFT_BOOL, 1);
    return apply(reducer, WEFT_EXPRS(axis), always, element, true);
}

weft_expr *weft_state(weft_expr *reduced, int index)
{
    if (!reduced || context_failed(reduced->context))
        return NULL;
    if (reduced->kind == EXPR_STATE && index >= 0 && index < reduced->reduction->state_count)
        return make_state(reduced->reduction, index);
    weft_fail(reduced->context, WEFT_BAD_ARGUMENT, "%s is no reduction with a state value %d",
              weft_expr_text(reduced), index);
    return NULL;
}
