/* What the tables of operators say of a model before any of it is converted. */
#include "compiler/model/importer.h"

#include <inttypes.h>
#include <string.h>

/* Past this many nodes with one complaint, the rest are only counted. */
enum {
    MOST_NODES_LISTED = 3,
    MOST_COMPLAINTS = 100
};

const operator_table *const operator_tables[] = {&pool_operators,        &reduction_operators,
                                                 &elementwise_operators, &view_operators,
                                                 &constant_operators,    &network_operators,
                                                 &quantized_operators,   &weft_pool_operators,
                                                 &ragged_operators,      NULL};

const onnx_operator *find_newest_operator(const onnx_node *node)
{
    for (const operator_table *const *table = operator_tables; *table; table++) {
        if (strcmp((*table)->domain, node->domain) != 0)
            continue;
        for (const onnx_operator *row = (*table)->rows; row->name; row++)
            if (strcmp(row->name, node->op_type) == 0)
                return row;
    }
    return NULL;
}

const onnx_operator *find_operator(const onnx_node *node)
{
    for (const onnx_operator *row = old_operators; row->name && !*node->domain; row++)
        if (node->opset < row->until && strcmp(row->name, node->op_type) == 0)
            return row;
    return find_newest_operator(node);
}

static const char *advice_for(const onnx_node *node)
{
    if (strcmp(node->domain, "com.microsoft") == 0 && node->op_type[0] == 'Q')
        return "; quantise to the QDQ format instead";
    if (find_word("Loop Scan", node->op_type) >= 0)
        return "; unroll the loop, or write a ragged reduction as ai.weft.SegmentReduce";
    if (strcmp(node->op_type, "If") == 0)
        return "; export with fixed sizes, so that the exporter picks the branch";
    if (strcmp(node->op_type, "Attention") == 0)
        return "; export at opset 22 or older, which spells it out";
    return "";
}

/* Why weft cannot take the node, or NULL. */
static const char *complaint_about(weft_context *context, const onnx_node *node)
{
    const onnx_operator *row = find_operator(node);
    const char *domain = *node->domain ? node->domain : "ai.onnx";
    if (!row)
        return weft_format(context, "weft has no operator %s%s%s%s", node->domain,
                           *node->domain ? "." : "", node->op_type, advice_for(node));
    if (node->opset == 0)
        return weft_format(context, "the model does not import the domain '%s'", domain);
    if (node->opset < row->since)
        return weft_format(context, "%s needs opset %d or newer, and the model has %" PRId64,
                           row->name, row->since, node->opset);
    if (*node->domain && node->opset > 1)
        return weft_format(context, "'%s' has only version 1, and the model asks for %" PRId64,
                           domain, node->opset);
    return NULL;
}

typedef struct complaint {
    const char *text;
    const char *nodes;
    int node_count;
} complaint;

static void add_complaint(weft_context *context, pointer_list *list, const char *text,
                          const onnx_node *node)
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
            weft_format(context, "%s\n    %s", found->nodes, onnx_describe_node(context, node));
}

weft_status import_check_operators(const onnx_model *model)
{
    weft_context *context = model->context;
    pointer_list complaints = {0};
    int count = 0;
    int64_t newest = 0;
    for (int i = 0; i < model->node_count; i++) {
        const onnx_node *node = model->nodes[i];
        const char *text = complaint_about(context, node);
        newest = node->opset > newest ? node->opset : newest;
        if (text)
            add_complaint(context, &complaints, text, node);
        count += text != NULL;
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
    if (newest > NEWEST_OPSET)
        context_warn(context, "%s: opset %" PRId64 " is newer than weft, which reads it as %d",
                     model->file_name, newest, NEWEST_OPSET);
    return weft_context_status(context);
}

void import_find_constant_inputs(const onnx_model *model, bool *must_be_constant)
{
    bool *is_needed = ARENA_NEW(model->context, bool, model->value_count);
    for (int i = model->node_count - 1; i >= 0; i--) {
        const onnx_node *node = model->nodes[i];
        const onnx_operator *row = find_operator(node);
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
    for (int i = 0; i < model->input_count; i++)
        must_be_constant[i] = is_needed[model->inputs[i]->index];
}

static void check_counts(const call *self)
{
    const onnx_node *node = self->node;
    const onnx_operator *row = self->row;
    bool is_variadic = row->most_inputs == ANY_NUMBER;
    if (node->input_count < row->least_inputs || node->input_count > row->most_inputs) {
        bool has_few = node->input_count < row->least_inputs;
        const char *bound = has_few ? "at least " : "at most ";
        weft_fail(self->context, WEFT_BAD_FILE, "it has %d input%s, but takes %s%d",
                  node->input_count, node->input_count == 1 ? "" : "s",
                  row->least_inputs == row->most_inputs ? "" : bound,
                  has_few ? row->least_inputs : row->most_inputs);
    }
    for (int i = 0; i < node->input_count; i++)
        if (!node->inputs[i] && (i < row->least_inputs || is_variadic))
            weft_fail(self->context, WEFT_BAD_FILE, "its input %d is left out", i);
    if (node->output_count < 1)
        weft_fail(self->context, WEFT_BAD_FILE, "it has no output");
    else if (node->output_count - 1 > row->more_outputs)
        weft_fail(self->context, WEFT_UNSUPPORTED, "it has %d outputs, but weft computes only %d",
                  node->output_count, row->more_outputs + 1);
}

static void check_first_type(const call *self)
{
    static const char *const names[] = {"", "numbers", "floats", "integers", "bools"};
    weft_type type = weft_tensor_type(self->inputs[0]);
    const bool fits[] = {true, type != WEFT_BOOL, weft_type_is_float(type),
                         weft_type_is_integer(type), type == WEFT_BOOL};
    if (self->inputs[0] && !fits[self->row->types])
        weft_fail(self->context, WEFT_BAD_FILE, "it takes %s, but is given %s",
                  names[self->row->types], tensor_label(self->inputs[0]));
}

bool check_call(const call *self)
{
    check_counts(self);
    check_first_type(self);
    const char *known = self->row->attributes;
    for (int i = 0; i < self->node->attribute_count && !call_failed(self); i++) {
        const char *name = self->node->attributes[i].name;
        /* Before opset 6, many operators took this hint about memory. */
        if (self->node->opset < 6 && strcmp(name, "consumed_inputs") == 0)
            continue;
        if (!known || find_word(known, name) < 0)
            weft_fail(self->context, WEFT_BAD_FILE, "it has no attribute '%s'; it takes %s%s", name,
                      known ? "these: " : "none", known ? known : "");
    }
    return !call_failed(self);
}
