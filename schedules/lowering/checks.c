/* What the entry checks before it runs anything: the run-time sizes are in range, no tensor is too
 * large to index, and the graph's assumptions hold. Each check may count on those before it. */
#include "schedules/lowering/lowering.h"

typedef struct checklist {
    lowering *owner;
    pointer_list checks;
    pointer_map known; /* the conditions so far */
} checklist;

weft_expr *status_for(lowering *self, const char *message)
{
    message = intern_text(self->context, message);
    weft_expr *status = map_get(&self->statuses, message);
    if (!status) {
        list_append(self->context, &self->code->messages, message);
        status = make_integer(self->context, WEFT_I32, self->code->messages.count);
        map_put(&self->statuses, message, status);
    }
    return status;
}

statement *make_check(lowering *self, weft_expr *condition, const char *message)
{
    if (condition->low == 1)
        return NULL;
    return make_if(simplify(make_unary(EXPR_NOT, condition)),
                   make_return(status_for(self, message)), NULL);
}

static void add_check(checklist *self, weft_expr *condition, const char *message)
{
    if (condition->low == 1 || map_get(&self->known, condition))
        return;
    if (condition->high == 0)
        weft_fail(condition->context, WEFT_UNSUPPORTED, "%s", message);
    map_put(&self->known, condition, condition);
    list_append(condition->context, &self->checks, make_check(self->owner, condition, message));
}

static int64_t most_elements(const checklist *self, weft_type type)
{
    if (self->owner->schedule->target->pointer_bytes < 8)
        return INT32_MAX / (int64_t)weft_type_size(type);
    return WEFT_MAX_ELEMENTS;
}

/* As unsigned bits, since the simplifier takes the range of a size for granted. */
static void check_size(checklist *self, weft_expr *size)
{
    weft_expr *bits = make_conversion(EXPR_BITCAST, WEFT_U64, size);
    int64_t most = lesser(size->high, most_elements(self, WEFT_U8));
    const char *message = weft_format(size->context, "the size '%s' must be from %lld to %lld",
                                      size->variable->name, (long long)size->low, (long long)most);
    add_check(self, make_binary_int(EXPR_LESS_EQUAL, bits, most), message);
    if (size->low > 0)
        add_check(self, make_unary(EXPR_NOT, make_binary_int(EXPR_LESS, bits, size->low)), message);
}

/* Empty axes count as 1, so that the strides of the others cannot overflow either. */
static void check_shape(checklist *self, const weft_tensor *tensor)
{
    weft_context *context = tensor->context;
    int64_t most = most_elements(self, tensor->type);
    for (int i = 0; i < tensor->rank; i++)
        if (is_constant(tensor->shape[i]))
            most /= greater(tensor->shape[i]->integer, 1);
    if (most > 0 && is_constant(tensor_element_count(tensor)))
        return;
    const char *message =
        weft_format(context, "'%s' is %s, which is negative or too large for the target",
                    tensor->name, weft_tensor_describe(tensor));
    add_check(self, make_bool(context, most > 0), message);
    weft_expr *room = make_index(context, most);
    for (int i = 0; i < tensor->rank; i++) {
        weft_expr *extent = tensor->shape[i];
        if (is_constant(extent))
            continue;
        add_check(self, fold(EXPR_LESS_EQUAL, make_index(context, 0), extent), message);
        add_check(self, fold(EXPR_LESS_EQUAL, extent, room), message);
        room = fold(EXPR_FLOOR_DIV, room, fold_int(EXPR_MAX, extent, 1));
    }
}

statement *check_sizes(lowering *self)
{
    const weft_graph *graph = self->schedule->graph;
    checklist list = {.owner = self};
    for (int i = 0; i < graph->size_count; i++)
        check_size(&list, graph->sizes[i]);
    FOR_EACH (const weft_tensor, input, graph->inputs)
        check_shape(&list, input);
    FOR_EACH (const requirement, wanted, graph->requirements)
        if (!wanted->outcome)
            add_check(&list, simplify(wanted->condition), wanted->message);
    for (const weft_stage *stage = self->schedule->stages; stage; stage = stage->next)
        for (int k = 0; !stage->computed_at && k < stage->result_count; k++)
            check_shape(&list, stage->results[k].tensor);
    map_clear(&list.known);
    return make_block(self->context, &list.checks);
}
