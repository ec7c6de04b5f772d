/* The operators that a user registers. Each is a row like any other, whose converter hands the node
 * to the user's function. */
#include "compiler/model/call.h"

#include <string.h>
#include <weft/operator.h>

typedef struct registered_operator {
    model_operator row;
    weft_operator *build;
    void *state;
} registered_operator;

struct weft_node {
    const call *site;
};

/* No stock operator has such a name, so no converter takes this one for a producer that it knows.
 */
static const char *row_name(weft_context *context, const char *domain, const char *name)
{
    return intern_text(
        context, weft_format(context, "%s:%s", strcmp(domain, "ai.onnx") ? domain : "", name));
}

/* A tensor is given its output's name, so one that serves twice is copied. */
static weft_tensor *checked_output(const call *self, int index)
{
    weft_tensor *tensor = self->outputs[index];
    if (!tensor && !output_name(self, index))
        return NULL;
    if (weft_tensor_context(tensor) != self->context) {
        weft_fail(self->context, WEFT_BAD_ARGUMENT,
                  "the registered operator left output %d NULL, or made it in another context",
                  index);
        return NULL;
    }
    for (int earlier = 0; earlier < index; earlier++)
        if (self->outputs[earlier] == tensor)
            return copy_tensor(self->name, tensor);
    return tensor;
}

static weft_tensor *convert_registered(call *self)
{
    const registered_operator *known = (const registered_operator *)self->row;
    for (int i = 0; i < self->node->input_count; i++)
        known_input(self, i);
    known->build(&(weft_node){self}, self->outputs, known->state);
    for (int i = 0; i < self->node->output_count && !call_failed(self); i++)
        self->outputs[i] = checked_output(self, i);
    return self->outputs[0];
}

weft_status weft_register_operator(weft_context *context, const char *domain, const char *name,
                                   weft_operator *build, void *state)
{
    if (!domain || !name || !build || context_failed(context))
        return weft_fail(context, WEFT_BAD_ARGUMENT,
                         "the domain, the name or the function of an operator is NULL");
    registered_operator made = {.row = {.name = row_name(context, domain, name),
                                        .most_inputs = ANY_NUMBER,
                                        .convert = convert_registered,
                                        .attributes = ANY_ATTRIBUTES,
                                        .more_outputs = ANY_NUMBER,
                                        .optional_inputs = ~0U},
                                .build = build,
                                .state = state};
    map_put(context_operators(context), made.row.name, arena_copy(context, &made, sizeof made));
    return WEFT_OK;
}

const model_operator *find_registered_operator(weft_context *context, const char *domain,
                                               const char *name)
{
    const pointer_map *operators = context_operators(context);
    return operators->entries ? map_get(operators, row_name(context, domain, name)) : NULL;
}

weft_context *weft_node_context(const weft_node *node)
{
    return node ? node->site->context : NULL;
}

int weft_node_input_count(const weft_node *node)
{
    return node ? node->site->node->input_count : 0;
}

int weft_node_output_count(const weft_node *node)
{
    return node ? node->site->node->output_count : 0;
}

weft_tensor *weft_node_input(const weft_node *node, int index)
{
    return index >= 0 && index < weft_node_input_count(node) ? node->site->inputs[index] : NULL;
}

static const model_attribute *attribute_named(const weft_node *node, const char *name)
{
    return node && name ? find_attribute(node->site->node, name) : NULL;
}

int64_t weft_node_integer(const weft_node *node, const char *name, int64_t otherwise)
{
    return attribute_named(node, name) ? integer_attribute(node->site, name, otherwise) : otherwise;
}

double weft_node_real(const weft_node *node, const char *name, double otherwise)
{
    return attribute_named(node, name) ? real_attribute(node->site, name, otherwise) : otherwise;
}

const char *weft_node_text(const weft_node *node, const char *name, const char *otherwise)
{
    const model_attribute *found = attribute_named(node, name);
    if (found && found->kind == ATTRIBUTE_STRING)
        return found->strings[0];
    if (found)
        weft_fail(node->site->context, WEFT_BAD_FILE, "the attribute '%s' must be a string", name);
    return otherwise;
}

const weft_array *weft_node_array(const weft_node *node, const char *name)
{
    const model_attribute *found = attribute_named(node, name);
    if (!found || found->kind == ATTRIBUTE_TENSOR)
        return found ? found->tensor : NULL;
    bool has_integers = found->kind == ATTRIBUTE_INTEGERS;
    if (!has_integers && found->kind != ATTRIBUTE_REALS)
        return MALFORMED(node->site, "the attribute '%s' must be a list of numbers, or a tensor",
                         name);
    weft_context *context = node->site->context;
    weft_array *list =
        weft_array_create(context, has_integers ? WEFT_I64 : WEFT_F32, 1, &(int64_t){found->count});
    if (list && found->count)
        memcpy(weft_array_data(list), has_integers ? (void *)found->integers : (void *)found->reals,
               weft_array_bytes(list));
    return context_adopt_array(context, list);
}
