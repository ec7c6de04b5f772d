/* What a model's nodes tell before any of them is converted. */
#include "compiler/model/import.h"
#include "compiler/model/operators/table.h"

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

weft_status import_check_operators(const model_file *model)
{
    weft_context *context = model->context;
    pointer_list complaints = {0};
    int count = 0;
    for (int i = 0; i < model->graph.node_count; i++) {
        const model_node *node = model->graph.nodes[i];
        if (node->refusal)
            add_complaint(context, &complaints, node->refusal, node);
        count += node->refusal != NULL;
    }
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

void import_find_constant_inputs(const model_file *model, bool *must_be_constant)
{
    bool *is_needed = ARENA_NEW(model->context, bool, model->value_count);
    for (int i = model->graph.node_count - 1; i >= 0; i--) {
        const model_node *node = model->graph.nodes[i];
        const model_operator *row = node->row;
        bool gives_needed = false;
        for (int k = 0; k < node->output_count; k++)
            gives_needed |= node->outputs[k] && is_needed[node->outputs[k]->index];
        for (int k = 0; row && k < node->input_count; k++) {
            unsigned bit = k < 32 ? INPUT(k) : 0;
            if (node->inputs[k] &&
                (row->constant_inputs & bit || (gives_needed && !(row->unread_inputs & bit))))
                is_needed[node->inputs[k]->index] = true;
        }
    }
    for (int i = 0; i < model->graph.input_count; i++)
        must_be_constant[i] = is_needed[model->graph.inputs[i]->index];
}
