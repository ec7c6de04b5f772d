/* Tensors and their formulas. */
#include "ir/tensor/tensor.h"

#include "ir/expr/build.h"
#include "ir/expr/rewrite.h"
#include "ir/support/number.h"

#include <string.h>

weft_tensor *make_tensor(weft_context *context, const char *name, weft_type type, int rank,
                         weft_expr *const *shape)
{
    weft_tensor tensor = {.context = context,
                          .name = intern_text(context, name),
                          .type = type,
                          .rank = rank,
                          .id = context_next_id(context),
                          .shape = arena_copy(context, shape, (size_t)rank * sizeof(weft_expr *))};
    return arena_copy(context, &tensor, sizeof tensor);
}

weft_tensor *make_constant(weft_context *context, const char *name, const weft_array *values)
{
    weft_expr *shape[WEFT_MAX_RANK];
    int rank = weft_array_rank(values);
    for (int i = 0; i < rank; i++)
        shape[i] = make_index(context, weft_array_shape(values)[i]);
    weft_tensor *tensor = make_tensor(context, name, weft_array_type(values), rank, shape);
    tensor->values = values;
    return tensor;
}

formula *finish_formula(weft_context *context, const formula *draft)
{
    formula *definition = arena_copy(context, draft, sizeof *draft);
    definition->name = intern_text(context, draft->name);
    weft_expr *shape[WEFT_MAX_RANK];
    for (int i = 0; i < draft->rank; i++)
        shape[i] = draft->axes[i]->variable->end;
    for (int k = 0; k < draft->value_count; k++) {
        const char *name =
            draft->value_count > 1 ? weft_format(context, "%s.%d", draft->name, k) : draft->name;
        definition->tensors[k] =
            make_tensor(context, name, draft->values[k]->type, draft->rank, shape);
        definition->tensors[k]->formula = definition;
    }
    return definition;
}

formula draft_copy(const char *name, weft_tensor *source)
{
    weft_context *context = source->context;
    formula copy = {.name = name, .rank = source->rank, .value_count = 1};
    for (int i = 0; i < source->rank; i++)
        copy.axes[i] = make_ranged(weft_format(context, "i%d", i), VARIABLE_AXIS,
                                   make_index(context, 0), source->shape[i]);
    copy.values[0] = make_read(source, copy.axes, NULL);
    return copy;
}

weft_expr *tensor_element_count(const weft_tensor *tensor)
{
    weft_expr *count = make_index(tensor->context, 1);
    for (int i = 0; i < tensor->rank; i++)
        count = fold(EXPR_MUL, count, tensor->shape[i]);
    return count;
}

void formula_exprs(const formula *definition, pointer_list *exprs)
{
    weft_context *context = definition->values[0]->context;
    const reduction *reducing = definition->reduction;
    for (int i = 0; definition->places && i < definition->rank; i++) {
        list_append(context, exprs, definition->axes[i]->variable->begin);
        list_append(context, exprs, definition->axes[i]->variable->end);
    }
    for (int i = 0; definition->places && i < definition->tensors[0]->rank; i++)
        list_append(context, exprs, definition->places[i]);
    for (int i = 0; reducing && i < reducing->axis_count; i++) {
        list_append(context, exprs, reducing->axes[i]->variable->begin);
        list_append(context, exprs, reducing->axes[i]->variable->end);
    }
    if (reducing)
        list_append(context, exprs, reducing->condition);
    for (int k = 0; reducing && k < reducing->state_count; k++)
        list_append(context, exprs, reducing->element[k]);
    for (int k = 0; k < definition->value_count; k++)
        list_append(context, exprs, definition->values[k]);
}

void formula_reads(const formula *definition, pointer_list *reads)
{
    pointer_list exprs = {0};
    formula_exprs(definition, &exprs);
    for (int i = 0; i < exprs.count; i++)
        collect(exprs.items[i], EXPR_READ, reads);
}

static bool check_element_type(weft_context *context, const char *user, weft_type type)
{
    if (!type_is_valid(type) || type == WEFT_INDEX)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s cannot hold %s; cast it to an element type", user,
                  weft_type_name(type));
    return !context_failed(context);
}

static bool check_rank(weft_context *context, const char *user, int rank)
{
    if (rank > WEFT_MAX_RANK)
        weft_fail(context, WEFT_UNSUPPORTED, "%s has rank %d, past the limit of %d", user, rank,
                  WEFT_MAX_RANK);
    return !context_failed(context);
}

/* Empty axes count as 1, so that the strides of the others cannot overflow. */
static weft_tensor *within_limit(weft_tensor *tensor)
{
    int64_t least = 1;
    for (int i = 0; i < tensor->rank; i++)
        least = saturating_mul(least, greater(tensor->shape[i]->low, 1));
    if (least <= WEFT_MAX_ELEMENTS)
        return tensor;
    weft_fail(tensor->context, WEFT_UNSUPPORTED,
              "tensor '%s' is %s, past the limit of 2^44 elements", tensor->name,
              weft_tensor_describe(tensor));
    return NULL;
}

static weft_tensor *checked_tensor(weft_context *context, const char *user, const char *name,
                                   weft_type type, weft_exprs shape)
{
    weft_expr *extents[WEFT_MAX_RANK];
    for (int i = 0; i < shape.count; i++) {
        extents[i] = checked_extent(user, shape.items[i]);
        if (!extents[i])
            return NULL;
    }
    return within_limit(make_tensor(context, name, type, shape.count, extents));
}

weft_tensor *weft_input(weft_context *context, const char *name, weft_type type, weft_exprs shape)
{
    name = name ? name : "input";
    const char *user = weft_format(context, "input '%s'", name);
    if (!check_exprs(context, user, shape) || !check_rank(context, user, shape.count) ||
        !check_element_type(context, user, type))
        return NULL;
    return checked_tensor(context, user, name, type, shape);
}

weft_tensor *weft_constant(weft_context *context, const char *name, const weft_array *values)
{
    name = name ? name : "constant";
    if (!values)
        weft_fail(context, WEFT_BAD_ARGUMENT, "constant '%s' has no values", name);
    weft_array *copy = context_adopt_array(context, copy_array(context, values));
    return copy ? make_constant(context, name, copy) : NULL;
}

static bool is_among(const weft_expr *expr, int count, weft_expr *const *exprs)
{
    for (int i = 0; i < count; i++)
        if (exprs[i] == expr)
            return true;
    return false;
}

bool check_axes(const char *user, weft_exprs axes, variable_role role)
{
    for (int i = 0; i < axes.count; i++) {
        weft_expr *axis = axes.items[i];
        if (axis->kind != EXPR_VARIABLE || axis->variable->role != role)
            weft_fail(axis->context, WEFT_BAD_ARGUMENT, "%s: '%s' is not from %s", user,
                      weft_expr_text(axis),
                      role == VARIABLE_AXIS ? "weft_axis" : "weft_reduce_axis");
        else if (is_among(axis, i, axes.items))
            weft_fail(axis->context, WEFT_BAD_ARGUMENT, "%s: axis '%s' is listed twice", user,
                      axis->variable->name);
        else if (check_rank(axis->context, user, axes.count))
            continue;
        return false;
    }
    return true;
}

/* Checks that `expr` uses no axes but the formula's own, and those of `inside` if it is given. */
static void check_scope(const char *user, const formula *draft, const reduction *inside,
                        weft_expr *expr)
{
    pointer_list variables = {0};
    collect(expr, EXPR_VARIABLE, &variables);
    for (int i = 0; i < variables.count; i++) {
        const weft_expr *used = variables.items[i];
        if (used->contents & HAS_AXIS && !is_among(used, draft->rank, draft->axes) &&
            !(inside && is_among(used, inside->axis_count, inside->axes)))
            weft_fail(expr->context, WEFT_BAD_ARGUMENT,
                      "%s uses the axis '%s', which is neither one of its output axes nor reduced "
                      "over there",
                      user, used->variable->name);
    }
}

static void check_scopes(const char *user, const formula *draft)
{
    const reduction *reducing = draft->reduction;
    for (int k = 0; k < draft->value_count; k++)
        check_scope(user, draft, NULL, draft->values[k]);
    if (!reducing)
        return;
    for (int i = 0; i < reducing->axis_count; i++) {
        check_scope(user, draft, NULL, reducing->axes[i]->variable->begin);
        check_scope(user, draft, NULL, reducing->axes[i]->variable->end);
    }
    if (reducing->is_scan)
        check_scope(user, draft, NULL, reducing->axes[0]);
    check_scope(user, draft, reducing, reducing->condition);
    for (int k = 0; k < reducing->state_count; k++)
        check_scope(user, draft, reducing, reducing->element[k]);
}

static const reduction *find_reduction(const char *user, weft_exprs values)
{
    pointer_list states = {0};
    for (int k = 0; k < values.count; k++)
        collect(values.items[k], EXPR_STATE, &states);
    const reduction *found = NULL;
    for (int i = 0; i < states.count; i++) {
        const weft_expr *state = states.items[i];
        if (found && state->reduction != found)
            weft_fail(state->context, WEFT_BAD_ARGUMENT,
                      "%s has two reductions; give each its own tensor", user);
        found = state->reduction;
    }
    return found;
}

void check_not_ragged(const char *user, const variable *axis)
{
    if (!is_integer(axis->begin, 0) || axis->end->contents & ~HAS_SIZE ||
        axis->end != checked_extent(user, axis->end))
        weft_fail(axis->end->context, WEFT_BAD_ARGUMENT,
                  "%s has the ragged axis '%s'; make it with weft_compute_ragged", user,
                  axis->name);
}

weft_status weft_compute_tuple(const char *name, weft_exprs axes, weft_exprs values,
                               weft_tensor **tensors)
{
    weft_context *context = context_of(values) ? context_of(values) : context_of(axes);
    formula draft = {
        .name = name ? name : "tensor", .rank = axes.count, .value_count = values.count};
    const char *user = weft_format(context, "tensor '%s'", draft.name);
    if (values.count < 1 || values.count > WEFT_MAX_TUPLE || !tensors)
        return weft_fail(context, WEFT_BAD_ARGUMENT,
                         "%s needs 1 to %d values, and a place for the results", user,
                         WEFT_MAX_TUPLE);
    for (int k = 0; k < values.count; k++)
        tensors[k] = NULL;
    if (!check_exprs(context, user, axes) || !check_exprs(context, user, values) ||
        !check_axes(user, axes, VARIABLE_AXIS))
        return weft_context_status(context);
    for (int i = 0; i < axes.count; i++) {
        draft.axes[i] = axes.items[i];
        check_not_ragged(user, axes.items[i]->variable);
    }
    for (int k = 0; k < values.count; k++) {
        draft.values[k] = values.items[k];
        check_element_type(context, user, values.items[k]->type);
    }
    draft.reduction = find_reduction(user, values);
    check_scopes(user, &draft);
    if (context_failed(context))
        return weft_context_status(context);
    const formula *definition = finish_formula(context, &draft);
    for (int k = 0; k < values.count; k++)
        tensors[k] = within_limit(definition->tensors[k]);
    return weft_context_status(context);
}

weft_tensor *weft_compute(const char *name, weft_exprs axes, weft_expr *value)
{
    weft_tensor *tensor = NULL;
    weft_compute_tuple(name, axes, WEFT_EXPRS(value), &tensor);
    return tensor;
}

static bool check_ragged(const char *user, formula *draft, weft_exprs axes, weft_exprs places)
{
    weft_context *context = draft->values[0]->context;
    unsigned contents = draft->values[0]->contents;
    for (draft->rank = 0; draft->rank < axes.count; draft->rank++) {
        const variable *range = axes.items[draft->rank]->variable;
        check_scope(user, draft, NULL, range->begin);
        check_scope(user, draft, NULL, range->end);
        contents |= range->begin->contents | range->end->contents;
        draft->axes[draft->rank] = axes.items[draft->rank];
    }
    for (int i = 0; i < places.count; i++) {
        check_type(user, "a place", places.items[i], WEFT_INDEX);
        check_scope(user, draft, NULL, places.items[i]);
        contents |= places.items[i]->contents;
    }
    check_scopes(user, draft);
    if (contents & HAS_STATE)
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "%s is ragged, and has a reduction; give that its own tensor", user);
    return check_element_type(context, user, draft->values[0]->type);
}

weft_tensor *weft_compute_ragged(const char *name, weft_exprs shape, weft_exprs axes,
                                 weft_exprs places, weft_expr *value)
{
    weft_context *context = value ? value->context : context_of(axes);
    formula draft = {.name = name ? name : "tensor", .value_count = 1, .values = {value}};
    const char *user = weft_format(context, "tensor '%s'", draft.name);
    if (places.count != shape.count || places.count < 1)
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s needs a shape, and a place for each extent",
                  user);
    if (!check_exprs(context, user, WEFT_EXPRS(value)) || !value ||
        !check_exprs(context, user, shape) || !check_exprs(context, user, axes) ||
        !check_exprs(context, user, places) || !check_rank(context, user, shape.count) ||
        !check_axes(user, axes, VARIABLE_AXIS) || !check_ragged(user, &draft, axes, places))
        return NULL;
    weft_tensor *tensor = checked_tensor(context, user, draft.name, value->type, shape);
    if (!tensor)
        return NULL;
    draft.name = tensor->name;
    draft.tensors[0] = tensor;
    draft.places = arena_copy(context, places.items, (size_t)places.count * sizeof(weft_expr *));
    tensor->formula = arena_copy(context, &draft, sizeof draft);
    return tensor;
}

weft_expr *weft_at(weft_tensor *tensor, weft_exprs indices)
{
    if (!tensor) {
        weft_fail(context_of(indices), WEFT_BAD_ARGUMENT, "the tensor to read is NULL");
        return NULL;
    }
    if (!check_exprs(tensor->context, tensor->name, indices))
        return NULL;
    if (indices.count != tensor->rank) {
        weft_fail(tensor->context, WEFT_BAD_ARGUMENT, "'%s' is %s, but is read with %d indices",
                  tensor->name, weft_tensor_describe(tensor), indices.count);
        return NULL;
    }
    for (int i = 0; i < indices.count; i++)
        if (!check_type(tensor->name, "an index", indices.items[i], WEFT_INDEX))
            return NULL;
    return make_read(tensor, indices.items, NULL);
}

weft_tensor *weft_require(weft_tensor *tensor, weft_expr *condition, const char *message)
{
    weft_context *context = tensor ? tensor->context : weft_expr_context(condition);
    if (!tensor || !message)
        weft_fail(context, WEFT_BAD_ARGUMENT, "a requirement needs a tensor and a message");
    if (!tensor || !message || !check_exprs(context, tensor->name, WEFT_EXPRS(condition)) ||
        !check_type(tensor->name, "a requirement", condition, WEFT_BOOL))
        return NULL;
    requirement wanted = {intern_text(context, message), condition, NULL};
    if (condition->contents & ~HAS_SIZE) {
        const char *name = weft_format(context, "%s.check", tensor->name);
        wanted.outcome = weft_compute(name, WEFT_NO_EXPRS, condition);
    } else if (is_integer(simplify(condition), 0)) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "%s", message);
    }
    if (context_failed(context))
        return NULL;
    if (wanted.outcome || !is_integer(simplify(condition), 1))
        list_append(context, &tensor->requirements, arena_copy(context, &wanted, sizeof wanted));
    return tensor;
}

bool have_same_form(const weft_tensor *left, const weft_tensor *right)
{
    return left->type == right->type && left->rank == right->rank &&
           !memcmp(left->shape, right->shape, (size_t)left->rank * sizeof(weft_expr *));
}

weft_tensor *weft_offer(weft_tensor *tensor, const char *name, weft_tensor *equivalent)
{
    weft_context *context = weft_tensor_context(tensor ? tensor : equivalent);
    if (!tensor || !name || !equivalent || !tensor->formula || !equivalent->formula ||
        equivalent->context != context || tensor->formula->value_count > 1 ||
        is_stateful(tensor->formula) || is_stateful(equivalent->formula)) {
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "an offer needs a name and two tensors from weft_compute");
        return NULL;
    }
    if (!have_same_form(tensor, equivalent))
        weft_fail(context, WEFT_BAD_ARGUMENT, "'%s' is %s, but its '%s' form is %s", tensor->name,
                  weft_tensor_describe(tensor), name, weft_tensor_describe(equivalent));
    if (context_failed(context))
        return NULL;
    alternative offer = {intern_text(context, name), equivalent};
    list_append(context, &tensor->alternatives, arena_copy(context, &offer, sizeof offer));
    return tensor;
}

const void *weft_attach_note(weft_tensor *tensor, const char *key, const void *bytes, size_t size)
{
    if (!tensor || !key || !bytes) {
        weft_fail(weft_tensor_context(tensor), WEFT_BAD_ARGUMENT, "a note needs a key and bytes");
        return NULL;
    }
    weft_context *context = tensor->context;
    tensor_note added = {intern_text(context, key), arena_copy(context, bytes, size),
                         tensor->notes};
    tensor->notes = arena_copy(context, &added, sizeof added);
    return added.bytes;
}

const void *weft_find_note(const weft_tensor *tensor, const char *key)
{
    for (const tensor_note *each = tensor && key ? tensor->notes : NULL; each; each = each->older)
        if (strcmp(each->key, key) == 0)
            return each->bytes;
    return NULL;
}

weft_context *weft_tensor_context(const weft_tensor *tensor)
{
    return tensor ? tensor->context : NULL;
}

const char *weft_tensor_name(const weft_tensor *tensor)
{
    return tensor ? tensor->name : NULL;
}

weft_type weft_tensor_type(const weft_tensor *tensor)
{
    return tensor ? tensor->type : WEFT_BOOL;
}

int weft_rank(const weft_tensor *tensor)
{
    return tensor ? tensor->rank : 0;
}

weft_exprs weft_shape(const weft_tensor *tensor)
{
    return tensor ? (weft_exprs){tensor->rank, tensor->shape} : WEFT_NO_EXPRS;
}

weft_expr *weft_dim(const weft_tensor *tensor, int axis)
{
    if (!tensor)
        return NULL;
    if (axis >= -tensor->rank && axis < tensor->rank)
        return tensor->shape[axis < 0 ? axis + tensor->rank : axis];
    weft_fail(tensor->context, WEFT_BAD_ARGUMENT, "'%s' is %s, and has no axis %d", tensor->name,
              weft_tensor_describe(tensor), axis);
    return NULL;
}

const weft_array *weft_tensor_values(const weft_tensor *tensor)
{
    return tensor ? tensor->values : NULL;
}

const char *weft_tensor_describe(const weft_tensor *tensor)
{
    if (!tensor)
        return "no tensor";
    const char *extents = "";
    for (int i = 0; i < tensor->rank; i++)
        extents = weft_format(tensor->context, "%s%s%s", extents, i ? "," : "",
                              weft_expr_text(tensor->shape[i]));
    return weft_format(tensor->context, "%s[%s]", weft_type_name(tensor->type), extents);
}
