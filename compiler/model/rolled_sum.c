/* Rolls a sum back up that an exporter has written out term by term. PyTorch does that to each
 * window of an adaptive pool whose windows differ in length: hundreds of Gather and Add nodes that
 * are one reduction. */
#include "compiler/model/call.h"

#include <assert.h>

/* Two terms are as good as they are. */
static const int FEWEST_TERMS = 3;

/* `whole`, at a constant position on each of `axes`. */
typedef struct term {
    const model_value *whole;
    weft_axis_set axes;
    int64_t position; /* row-major over those axes */
    int64_t count;    /* of such positions */
} term;

static bool is_partial_sum(const importer *owner, const model_value *value)
{
    const imported_value *known = imported(owner, value);
    return is_operator(value->producer, "Add") && known->use_count == 1 &&
           is_operator(known->last_reader, "Add");
}

/* The axis of the whole that is `axis` among those that are left. */
static int whole_axis(weft_axis_set picked, int axis)
{
    for (int i = 0; i <= axis; i++)
        axis += (picked & WEFT_AXIS(i)) != 0;
    return axis;
}

static const weft_array *scalar_index(const importer *owner, const model_node *node)
{
    const weft_array *index = is_operator(node, "Gather")
                                  ? weft_tensor_values(imported(owner, node->inputs[1])->tensor)
                                  : NULL;
    return index && weft_array_rank(index) == 0 ? index : NULL;
}

/* Its `count` is 0 if a run-time size is in the way. */
static term term_of(const importer *owner, const model_value *value)
{
    const model_node *picks[WEFT_MAX_RANK];
    int pick_count = 0;
    for (; scalar_index(owner, value->producer); value = value->producer->inputs[0])
        picks[pick_count++] = value->producer;
    const weft_tensor *whole = imported(owner, value)->tensor;
    term found = {.whole = value, .count = 1};
    int64_t indices[WEFT_MAX_RANK] = {0};
    for (int rank = weft_rank(whole); pick_count-- > 0; rank--) {
        const model_attribute *given = find_attribute(picks[pick_count], "axis");
        int axis = whole_axis(found.axes, (int)((given ? given->integers[0] : 0) + rank) % rank);
        found.axes |= WEFT_AXIS(axis);
        indices[axis] = weft_array_get_integer(scalar_index(owner, picks[pick_count]), 0);
    }
    for (int axis = 0; axis < weft_rank(whole); axis++) {
        int64_t extent = 0;
        if (!(found.axes & WEFT_AXIS(axis)))
            continue;
        weft_as_integer(weft_dim(whole, axis), &extent);
        found.position =
            (found.position * extent) + indices[axis] + (indices[axis] < 0 ? extent : 0);
        found.count *= extent;
    }
    return found;
}

static pointer_list terms_of(const call *self)
{
    pointer_list pending = {0}, terms = {0};
    list_append(self->context, &pending, self->node);
    FOR_EACH (const model_node, sum, pending)
        for (int i = 0; i < sum->input_count; i++) {
            const model_value *value = sum->inputs[i];
            if (is_partial_sum(self->owner, value))
                list_append(self->context, &pending, value->producer);
            else
                list_append(self->context, &terms, value);
        }
    return terms;
}

weft_tensor *rolled_sum(const call *self)
{
    if (is_partial_sum(self->owner, self->node->outputs[0]))
        return NULL;
    pointer_list terms = terms_of(self);
    assert(terms.items);
    term first = term_of(self->owner, terms.items[0]);
    if (terms.count < FEWEST_TERMS || terms.count != first.count)
        return NULL;
    bool *is_taken = ARENA_NEW(self->context, bool, terms.count);
    FOR_EACH (const model_value, value, terms) {
        term each = term_of(self->owner, value);
        if (each.whole != first.whole || each.axes != first.axes || is_taken[each.position])
            return NULL;
        is_taken[each.position] = true;
    }
    return weft_reduce_over(self->name, imported(self->owner, first.whole)->tensor, WEFT_REDUCE_SUM,
                            first.axes, false);
}
