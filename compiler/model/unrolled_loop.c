/* A Loop that carries a sequence is unrolled while the model is imported, since compiled code has
 * no sequences. Its carried values may then change their shapes too. PyTorch's exporter writes such
 * a loop, over constants alone, for the indices of `as_strided`. */
#include "compiler/model/subgraphs.h"

#include <inttypes.h>

/* As many as a file may hold. */
static const int64_t MOST_UNROLLED_NODES = 200000;

bool count_unrolled(const call *self, int64_t count)
{
    self->owner->unrolled_nodes += count;
    if (self->owner->unrolled_nodes > MOST_UNROLLED_NODES)
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "unrolling the model's sequences passes the limit of %" PRId64 " nodes",
                  MOST_UNROLLED_NODES);
    return !call_failed(self);
}

bool carries_sequence(const call *self)
{
    for (int i = LOOP_FIRST_CARRIED; i < self->node->input_count; i++)
        if (imported(self->owner, self->node->inputs[i])->items)
            return true;
    return false;
}

/* Keeps only what the file says of the value. */
static void rebind(importer *owner, const model_value *value, imported_value now)
{
    imported_value *kept = imported(owner, value);
    *kept = (imported_value){now.tensor, now.depends, kept->use_count, kept->last_reader,
                             .items = now.items};
}

/* Drops what the last turn found out, and counts the nodes that the next one converts. */
static void begin_turn(const call *self, const model_graph *graph)
{
    count_unrolled(self, graph->node_count + graph->input_count);
    for (int i = 0; i < graph->node_count; i++) {
        const model_node *node = graph->nodes[i];
        for (int k = 0; k < node->output_count; k++)
            if (node->outputs[k])
                rebind(self->owner, node->outputs[k], (imported_value){0});
        for (int k = 0; k < node->attribute_count; k++)
            if (node->attributes[k].graph)
                begin_turn(self, node->attributes[k].graph);
    }
}

/* The sources may be among the inputs, so all are read before any is replaced. */
static void carry_over(const call *self, const model_graph *body, const model_value *const *sources)
{
    int count = carried_count_of(self->node);
    imported_value *next = ARENA_NEW(self->context, imported_value, count);
    for (int k = 0; k < count; k++)
        next[k] = *imported(self->owner, sources[k]);
    for (int k = 0; k < count; k++)
        rebind(self->owner, body->inputs[LOOP_FIRST_CARRIED + k], next[k]);
}

static void bind_scalar(const call *self, const model_value *input, weft_type type, int64_t number)
{
    weft_tensor *scalar =
        weft_compute(input->name, WEFT_NO_EXPRS, weft_integer(self->context, type, number));
    rebind(self->owner, input,
           (imported_value){folded(self->owner, scalar), .depends = ON_NOTHING});
}

/* The count or a condition. 0 after an error. */
static int64_t known_number(const call *self, const model_value *value)
{
    weft_tensor *tensor = plain_tensor(self->owner, value);
    const weft_array *values = weft_tensor_values(tensor);
    if (!values || weft_array_count(values) != 1 || weft_type_is_float(weft_array_type(values)))
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "it carries a sequence, so '%s' must be one constant that says how long it "
                  "runs; fix the sizes, as with --dim NAME=N, or use scan outputs instead",
                  value->name);
    return call_failed(self) ? 0 : weft_array_get_integer(values, 0);
}

bool unroll_loop(const call *self, const model_graph *body)
{
    const model_value *const *inputs = self->node->inputs;
    if (self->node->output_count > carried_count_of(self->node))
        weft_fail(self->context, WEFT_UNSUPPORTED, "it both carries a sequence and stacks values");
    int64_t count = inputs[LOOP_COUNT] ? known_number(self, inputs[LOOP_COUNT]) : INT64_MAX;
    bool goes_on = !inputs[LOOP_CONDITION] || known_number(self, inputs[LOOP_CONDITION]);
    carry_over(self, body, inputs + LOOP_FIRST_CARRIED);
    for (int64_t turn = 0; turn < count && goes_on && !call_failed(self); turn++) {
        begin_turn(self, body);
        bind_scalar(self, body->inputs[0], WEFT_I64, turn);
        bind_scalar(self, body->inputs[LOOP_CONDITION], WEFT_BOOL, true);
        convert_nodes(self->owner, body);
        goes_on = !inputs[LOOP_CONDITION] || known_number(self, body->outputs[0]);
        carry_over(self, body, body->outputs + 1);
    }
    return !call_failed(self);
}
