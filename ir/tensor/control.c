/* Loops, branches and updates. Two small things carry all three: a scope, which runs formulas some
 * number of times, and a formula that overwrites a tensor.
 *
 *     update:  start = copy;  result overwrites start, at its places
 *     loop:    start = copy;  repeat { ...; next = copy; result overwrites start with next }
 *     branch:  if c { first = copy };  if !c { result overwrites first }
 *
 * The copies are ordinary stages, into which a schedule can inline or fuse what they copy. */
#include "ir/expr/build.h"
#include "ir/expr/rewrite.h"
#include "ir/tensor/tensor.h"

#include <weft/control.h>
#include <weft/ops.h>

static const char *part_name(weft_context *context, const char *name, const char *part, int index)
{
    return weft_format(context, index ? "%s.%s%d" : "%s.%s", name, part, index);
}

static weft_tensor *copy_of(const char *name, weft_tensor *source)
{
    formula copy = draft_copy(name, source);
    return finish_formula(source->context, &copy)->tensors[0];
}

/* `tensor` is new, so nothing else has seen its formula. */
static weft_tensor *overwriting(weft_tensor *tensor, weft_tensor *old)
{
    ((formula *)tensor->formula)->overwrites = old;
    old->overwritten_by = tensor;
    return tensor;
}

static weft_tensor *add_exit(scope *home, weft_tensor *tensor)
{
    ((formula *)tensor->formula)->exit_of = home;
    list_append(tensor->context, &home->exits, tensor);
    return tensor;
}

static bool check_tensors(weft_context *context, const char *user, const char *what, int count,
                          weft_tensor *const *tensors)
{
    for (int k = 0; k < count; k++)
        if (!tensors || !tensors[k] || tensors[k]->context != context)
            weft_fail(context, WEFT_BAD_ARGUMENT, "%s: %s %d is NULL or from another context", user,
                      what, k);
    return !context_failed(context);
}

static bool check_forms(weft_context *context, const char *user, int count,
                        weft_tensor *const *left, weft_tensor *const *right)
{
    for (int k = 0; k < count; k++)
        if (!have_same_form(left[k], right[k]))
            weft_fail(context, WEFT_BAD_ARGUMENT,
                      "%s: '%s' is %s and '%s' is %s, but one has to take the other's place", user,
                      left[k]->name, weft_tensor_describe(left[k]), right[k]->name,
                      weft_tensor_describe(right[k]));
    return !context_failed(context);
}

static weft_tensor *flag_of(weft_context *context, const char *user, const char *name,
                            weft_expr *condition)
{
    bool is_valid = check_exprs(context, user, WEFT_EXPRS(condition)) &&
                    check_type(user, "the condition", condition, WEFT_BOOL);
    return is_valid ? weft_compute(name, WEFT_NO_EXPRS, condition) : NULL;
}

/* Loops. */

static weft_expr *checked_count(weft_context *context, const char *user,
                                const weft_repeat_options *options)
{
    weft_expr *count = options->count ? options->count : make_index(context, WEFT_MAX_TURNS);
    if (!check_exprs(context, user, WEFT_EXPRS(count)) ||
        !check_type(user, "the count", count, WEFT_INDEX))
        return NULL;
    count = fold_int(EXPR_MAX, count, 0);
    unsigned allowed = HAS_SIZE | (options->stacked_count ? 0 : HAS_TURN | HAS_MOVING_RANGE);
    if (count->contents & ~allowed || count->low > WEFT_MAX_TURNS)
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "%s: the count is %s, but has to be made of sizes, and at most 2^31 - 1; let the "
                  "condition end the loop instead",
                  user, weft_expr_text(count));
    if (!options->condition && !options->count)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s needs a count or a condition", user);
    if (options->condition && options->stacked_count)
        weft_fail(context, WEFT_UNSUPPORTED,
                  "%s stacks values and has a condition, so a result's size would depend on data; "
                  "run a fixed count, and mask the turns that are not wanted",
                  user);
    return context_failed(context) ? NULL : count;
}

/* stack[turn, ...] = value[...] */
static weft_tensor *stack_of(const char *name, weft_expr *turn, weft_tensor *value)
{
    formula copy = draft_copy(name, value);
    weft_expr *shape[WEFT_MAX_RANK + 1] = {turn->variable->end};
    weft_expr *places[WEFT_MAX_RANK + 1] = {turn};
    for (int i = 0; i < value->rank; i++) {
        shape[i + 1] = value->shape[i];
        places[i + 1] = copy.axes[i];
    }
    return weft_compute_ragged(name, (weft_exprs){value->rank + 1, shape},
                               (weft_exprs){value->rank, copy.axes},
                               (weft_exprs){value->rank + 1, places}, copy.values[0]);
}

/* Every next value is complete before any carried one changes, since it may read them all. */
static weft_tensor *carry_on(scope *loop, const char *name, weft_tensor *carried, weft_tensor *next)
{
    weft_tensor *held = copy_of(weft_format(next->context, "%s.next", name), next);
    return add_exit(loop, overwriting(copy_of(name, held), carried));
}

static void close_loop(scope *loop, const char *user, const weft_repeat_options *options,
                       const weft_turn *turn, weft_tensor **results)
{
    weft_context *context = turn->number->context;
    int carried_count = options->carried_count;
    if (!check_tensors(context, user, "next value", carried_count, turn->next) ||
        !check_tensors(context, user, "stacked value", options->stacked_count, turn->stacked) ||
        !check_forms(context, user, carried_count, turn->carried, turn->next))
        return;
    for (int k = 0; k < options->stacked_count; k++) {
        weft_tensor *stack =
            stack_of(part_name(context, loop->name, "stacked", k), loop->turn, turn->stacked[k]);
        results[carried_count + k] = stack ? add_exit(loop, stack) : NULL;
    }
    for (int k = 0; k < carried_count; k++)
        results[k] = carry_on(loop, part_name(context, loop->name, "carried", k), turn->carried[k],
                              turn->next[k]);
    const char *name = part_name(context, loop->name, "goes_on", 0);
    weft_tensor *goes_on = loop->condition ? flag_of(context, user, name, turn->goes_on) : NULL;
    if (goes_on)
        carry_on(loop, part_name(context, loop->name, "condition", 0), loop->condition, goes_on);
    else if (!context_failed(context))
        batch_turns(loop);
}

static weft_context *context_of_loop(const weft_repeat_options *options)
{
    if (options->count || options->condition)
        return weft_expr_context(options->count ? options->count : options->condition);
    return options->carried_count > 0 && options->initial ? weft_tensor_context(*options->initial)
                                                          : NULL;
}

static void build_loop(const char *name, const char *user, const weft_repeat_options *options,
                       weft_expr *count, weft_tensor **results)
{
    weft_context *context = count->context;
    scope *loop = ARENA_NEW(context, scope, 1);
    loop->name = intern_text(context, name);
    loop->turn = make_ranged("turn", VARIABLE_TURN, make_index(context, 0), count);
    if (options->condition)
        loop->condition =
            flag_of(context, user, part_name(context, name, "begins", 0), options->condition);
    weft_tensor **carried = ARENA_NEW(context, weft_tensor *, options->carried_count + 1);
    for (int k = 0; k < options->carried_count; k++) {
        carried[k] = copy_of(part_name(context, name, "start", k), options->initial[k]);
        /* Until its successor exists, this tells the body that the value is not its formula's. */
        carried[k]->overwritten_by = carried[k];
    }
    weft_turn turn = {loop->turn, carried,
                      ARENA_NEW(context, weft_tensor *, options->carried_count + 1),
                      ARENA_NEW(context, weft_tensor *, options->stacked_count + 1), NULL};
    if (!context_failed(context))
        options->body(&turn, options->data);
    close_loop(loop, user, options, &turn, results);
}

weft_status weft_repeat(const char *name, weft_repeat_options options, weft_tensor **results)
{
    weft_context *context = context_of_loop(&options);
    name = name ? name : "loop";
    const char *user = weft_format(context, "loop '%s'", name);
    int64_t total = (int64_t)options.carried_count + options.stacked_count;
    if (!results || !options.body || options.carried_count < 0 || options.stacked_count < 0 ||
        total < 1)
        return weft_fail(context, WEFT_BAD_ARGUMENT,
                         "%s needs a body, a value to carry or stack, and a place for the results",
                         user);
    /* `results` may be the array of initial values, so it is written last. */
    weft_tensor **made = context ? ARENA_NEW(context, weft_tensor *, total) : NULL;
    weft_expr *count =
        !made || context_failed(context) ? NULL : checked_count(context, user, &options);
    if (count &&
        check_tensors(context, user, "initial value", options.carried_count, options.initial))
        build_loop(name, user, &options, count, made);
    for (int64_t k = 0; k < total; k++)
        results[k] = made && !context_failed(context) ? made[k] : NULL;
    return weft_context_status(context);
}

/* Branches. */

static void add_arm(const char *name, weft_tensor *condition, int count, weft_tensor *const *values,
                    weft_tensor **results)
{
    weft_context *context = condition->context;
    scope *arm = ARENA_NEW(context, scope, 1);
    *arm = (scope){.name = name, .condition = condition};
    condition->is_condition = true;
    for (int k = 0; k < count; k++) {
        weft_tensor *exit =
            add_exit(arm, copy_of(part_name(context, name, "result", k), values[k]));
        results[k] = results[k] ? overwriting(exit, results[k]) : exit;
    }
}

weft_status weft_branch(const char *name, weft_expr *condition, int count,
                        weft_tensor *const *if_true, weft_tensor *const *if_false,
                        weft_tensor **results)
{
    weft_context *context = weft_expr_context(condition);
    name = name ? name : "branch";
    const char *user = weft_format(context, "branch '%s'", name);
    if (!results || count < 1)
        return weft_fail(context, WEFT_BAD_ARGUMENT, "%s needs a value, and a place for it", user);
    weft_tensor **made = context ? ARENA_NEW(context, weft_tensor *, count) : NULL;
    weft_tensor *holds = flag_of(context, user, part_name(context, name, "holds", 0), condition);
    int64_t known = -1;
    if (holds && !weft_as_integer(condition, &known))
        known = -1;
    bool is_valid = holds && made &&
                    (known == 0 || check_tensors(context, user, "true value", count, if_true)) &&
                    (known == 1 || check_tensors(context, user, "false value", count, if_false));
    if (is_valid && known < 0 && check_forms(context, user, count, if_true, if_false)) {
        weft_tensor *fails = weft_compute(part_name(context, name, "fails", 0), WEFT_NO_EXPRS,
                                          weft_not(weft_at(holds, WEFT_NO_EXPRS)));
        add_arm(part_name(context, name, "then", 0), holds, count, if_true, made);
        add_arm(part_name(context, name, "else", 0), fails, count, if_false, made);
    }
    for (int k = 0; k < count; k++)
        results[k] = !is_valid ? NULL : known < 0 ? made[k] : (known ? if_true : if_false)[k];
    return weft_context_status(context);
}

/* Updates. */

/* The reducer's own state may be wider than the element, as a sum of float16 is. */
static weft_expr *merged_with(const char *user, const weft_reducer *reducer, weft_expr *old,
                              weft_expr *value)
{
    weft_expr *left = weft_reduce(reducer, WEFT_NO_EXPRS, WEFT_EXPRS(old));
    weft_expr *right = weft_reduce(reducer, WEFT_NO_EXPRS, WEFT_EXPRS(value));
    if (!left || !right)
        return NULL;
    const reduction *reducing = left->reduction;
    if (reducing->state_count > 1) {
        weft_fail(old->context, WEFT_BAD_ARGUMENT, "%s: %s has more than one value in its state",
                  user, reducing->name);
        return NULL;
    }
    /* The element so far is a state already, so only its type changes. */
    weft_expr *state = make_cast(reducing->left[0]->type, old);
    weft_expr *merged = substitute(reducing->merged[0], reducing->left[0], state);
    return make_cast(old->type,
                     substitute(merged, reducing->right[0], right->reduction->element[0]));
}

static weft_tensor *require_inside(weft_tensor *update, weft_exprs axes, weft_exprs places)
{
    weft_context *context = update->context;
    weft_expr *fits = make_bool(context, true);
    for (int i = 0; i < places.count; i++)
        fits =
            weft_and(fits, weft_within(places.items[i], make_index(context, 0), update->shape[i]));
    fits = weft_simplify(fits);
    /* Only the axes that the places use are run through, but any empty one means no point at all.
     */
    weft_expr *every[WEFT_MAX_RANK];
    int count = 0;
    for (int i = 0; fits && fits->low < 1 && i < axes.count; i++) {
        const variable *axis = axes.items[i]->variable;
        weft_expr *end =
            depends_on(fits, axes.items[i]) ? axis->end : fold_int(EXPR_MIN, axis->end, 1);
        every[count] = weft_reduce_axis(axis->name, axis->begin, end);
        fits = substitute(fits, axes.items[i], every[count++]);
    }
    if (count)
        fits = weft_reduce(&weft_minimum, (weft_exprs){count, every}, WEFT_EXPRS(fits));
    return weft_require(update, fits,
                        weft_format(context, "an index is out of range for '%s', which is %s",
                                    update->name, weft_tensor_describe(update)));
}

weft_tensor *weft_update(const char *name, weft_tensor *start, const weft_reducer *reducer,
                         weft_exprs axes, weft_exprs places, weft_expr *value)
{
    weft_context *context = start ? start->context : weft_expr_context(value);
    name = name ? name : "update";
    const char *user = weft_format(context, "update '%s'", name);
    if (!check_tensors(context, user, "start value", 1, &start) || !start ||
        !check_exprs(context, user, WEFT_EXPRS(value)) || !check_exprs(context, user, axes) ||
        !check_type(user, "the value", value, start->type) ||
        !check_axes(user, axes, VARIABLE_AXIS))
        return NULL;
    for (int i = 0; i < axes.count; i++)
        check_not_ragged(user, axes.items[i]->variable);
    weft_tensor *own = copy_of(part_name(context, name, "start", 0), start);
    weft_expr *old = weft_at(own, places);
    if (old && reducer)
        value = merged_with(user, reducer, old, value);
    weft_tensor *update = weft_compute_ragged(name, weft_shape(own), axes, places, value);
    return update ? require_inside(overwriting(update, own), axes, places) : NULL;
}
