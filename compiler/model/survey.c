/* What a model's nodes tell before any of them is converted. */
#include "compiler/model/subgraphs.h"

#include <string.h>

/* Past this many nodes with one complaint, the rest are only counted. */
enum {
    MOST_NODES_LISTED = 3,
    MOST_COMPLAINTS = 100
};

typedef struct complaint {
    const char *text;
    const char *nodes;
    int node_count;
} complaint;

static void add_complaint(weft_context *context, pointer_list *list, const char *text,
                          const model_node *node)
{
    complaint *found = NULL;
    FOR_EACH (complaint, earlier, *list)
        if (strcmp(earlier->text, text) == 0)
            found = earlier;
    if (!found && list->count == MOST_COMPLAINTS)
        return;
    if (!found) {
        found = ARENA_NEW(context, complaint, 1);
        *found = (complaint){text, "", 0};
        list_append(context, list, found);
    }
    if (found->node_count++ < MOST_NODES_LISTED)
        found->nodes =
            weft_format(context, "%s\n    %s", found->nodes, describe_node(context, node));
}

/* Gives the number of refused nodes. Adds each to `complaints`, unless that is NULL. */
static int find_refusals(weft_context *context, const model_graph *graph, bool enters_branches,
                         pointer_list *complaints)
{
    int count = 0;
    for (int i = 0; i < graph->node_count; i++) {
        const model_node *node = graph->nodes[i];
        if (node->refusal && complaints)
            add_complaint(context, complaints, node->refusal, node);
        count += node->refusal != NULL;
        for (int k = 0; k < node->attribute_count; k++)
            if (node->attributes[k].graph && (enters_branches || !is_operator(node, "If")))
                count +=
                    find_refusals(context, node->attributes[k].graph, enters_branches, complaints);
    }
    return count;
}

weft_status import_list_refusals(const model_file *model)
{
    weft_context *context = model->context;
    pointer_list complaints = {0};
    int count = find_refusals(context, &model->graph, true, &complaints);
    const char *list = "";
    FOR_EACH (complaint, each, complaints) {
        list = weft_format(context, "%s\n  %s:%s", list, each->text, each->nodes);
        if (each->node_count > MOST_NODES_LISTED)
            list = weft_format(context, "%s\n    and %d more", list,
                               each->node_count - MOST_NODES_LISTED);
    }
    if (count > 0)
        return weft_fail(context, WEFT_UNSUPPORTED, "%d %s not supported%s", count,
                         count == 1 ? "node is" : "nodes are", list);
    return weft_context_status(context);
}

weft_status import_check_operators(const model_file *model)
{
    return find_refusals(model->context, &model->graph, false, NULL)
               ? import_list_refusals(model)
               : weft_context_status(model->context);
}

/* A loop's count reaches a shape if it stacks values, or slices at its turn. */
static unsigned constant_inputs_of(const model_node *node, const bool *is_needed)
{
    const model_attribute *body = is_operator(node, "Loop") ? find_attribute(node, "body") : NULL;
    if (!body || !body->graph || body->graph->input_count == 0)
        return node->row->constant_inputs;
    if (node->output_count > carried_count_of(node))
        return INPUT(LOOP_COUNT) | INPUT(LOOP_CONDITION);
    return is_needed[body->graph->inputs[0]->index] ? INPUT(LOOP_COUNT) : 0;
}

static void mark_needed(const model_graph *graph, bool *is_needed);

static void mark_in_subgraphs(const model_node *node, bool *is_needed)
{
    /* The slices of a loop over bags never become tensors, so their bounds may be data. */
    if (is_operator(node, "Loop") && is_loop_over_bags(node))
        return;
    for (int i = 0; i < node->attribute_count; i++) {
        const model_graph *inner = node->attributes[i].graph;
        if (!inner)
            continue;
        for (int k = 0; is_operator(node, "If") && k < node->output_count; k++)
            if (k < inner->output_count && node->outputs[k] && is_needed[node->outputs[k]->index])
                is_needed[inner->outputs[k]->index] = true;
        mark_needed(inner, is_needed);
    }
}

static void mark_needed(const model_graph *graph, bool *is_needed)
{
    for (int i = graph->node_count - 1; i >= 0; i--) {
        const model_node *node = graph->nodes[i];
        if (!node->row)
            continue;
        bool gives_needed = false;
        for (int k = 0; k < node->output_count; k++)
            gives_needed |= node->outputs[k] && is_needed[node->outputs[k]->index];
        mark_in_subgraphs(node, is_needed);
        unsigned constants = constant_inputs_of(node, is_needed);
        for (int k = 0; k < node->input_count; k++) {
            unsigned bit = k < 32 ? INPUT(k) : 0;
            if (node->inputs[k] &&
                (constants & bit || (gives_needed && !(node->row->unread_inputs & bit))))
                is_needed[node->inputs[k]->index] = true;
        }
    }
}

void import_find_constant_inputs(const model_file *model, bool *must_be_constant)
{
    bool *is_needed = ARENA_NEW(model->context, bool, model->value_count);
    mark_needed(&model->graph, is_needed);
    for (int i = 0; i < model->graph.input_count; i++)
        must_be_constant[i] = is_needed[model->graph.inputs[i]->index];
}
