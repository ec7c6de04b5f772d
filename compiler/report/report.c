/* The facts of the report on a program, as JSON. text.c prints from these, so the two forms cannot
 * disagree. */

#include "compiler/report/report.h"
#include "ir/expr/print.h"
#include "ir/expr/rewrite.h"
#include "ir/loops/operators.h"
#include "ir/ops/draft.h"
#include "targets/target.h"

#include <jansson.h>
#include <stdlib.h>
#include <weft/ship.h>

static pointer_list stored_values(const step *work)
{
    pointer_list statements = {0}, values = {0};
    collect_statements(work->loops, &statements);
    FOR_EACH (const statement, code, statements)
        for (int k = 0; k < code->store_count; k++)
            list_append(code->context, &values, code->values[k]);
    return values;
}

/* Such a kernel is a change of layout, or a view that had to be stored. */
static bool only_moves_data(const step *work)
{
    pointer_list values = stored_values(work);
    FOR_EACH (const weft_expr, value, values)
        if (value->kind != EXPR_LOAD)
            return false;
    return values.count > 0;
}

static bool computes_in_float(const step *work)
{
    if (work->function)
        return weft_type_is_float(((const buffer *)work->reads.items[0])->type);
    pointer_list values = stored_values(work), nodes = {0};
    collect_nodes(&values, &nodes);
    FOR_EACH (const weft_expr, node, nodes)
        if (weft_type_is_float(node->type))
            return true;
    return false;
}

static bool has_narrow_integers(const pointer_list *tensors)
{
    FOR_EACH (const weft_tensor, tensor, *tensors)
        if (is_narrow_integer(tensor->type))
            return true;
    return false;
}

/* Whether the graph takes, reads or gives 8- or 16-bit integers. */
static bool is_quantized(const weft_graph *graph)
{
    pointer_list read = {0};
    for (int i = 0; i < graph->formulas.count; i++) {
        pointer_list reads = {0};
        formula_reads(graph->formulas.items[i], &reads);
        for (int k = 0; k < reads.count; k++)
            list_append(graph->context, &read, ((const weft_expr *)reads.items[k])->tensor);
    }
    return has_narrow_integers(&read) || has_narrow_integers(&graph->inputs) ||
           has_narrow_integers(&graph->outputs);
}

static json_t *sizes_json(int count, weft_expr *const *sizes)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, size_json(sizes[i]));
    return list;
}

static json_t *tensors_json(const pointer_list *tensors)
{
    json_t *list = json_array();
    for (int i = 0; i < tensors->count; i++) {
        const weft_tensor *tensor = tensors->items[i];
        json_array_append_new(list, json_pack("{so ss so}", "name",
                                              name_json(tensor->context, tensor->name), "type",
                                              weft_type_name(tensor->type), "shape",
                                              sizes_json(tensor->rank, tensor->shape)));
    }
    return list;
}

static json_t *kernel_json(const weft_program *program, const step *work, const char *operator_name)
{
    weft_context *context = program->context;
    json_t *nodes = json_array();
    for (int i = 0; i < work->origins.count; i++)
        json_array_append_new(nodes, name_json(context, work->origins.items[i]));
    json_t *facts = json_object();
    json_object_set_new(facts, "name", name_json(context, work->name));
    json_object_set_new(facts, "operator", name_json(context, operator_name));
    json_object_set_new(facts, "nodes", nodes);
    if (work->function)
        json_object_set_new(facts, "calls", json_string(work->function));
    json_object_set_new(facts, "only_moves_data", json_boolean(only_moves_data(work)));
    json_object_set_new(facts, "lanes", json_integer(work->lanes));
    json_object_set_new(facts, "parallel", json_boolean(work->is_parallel));
    if (is_device(program->target)) {
        json_object_set_new(facts, "groups", size_json(count_groups(work->loops)));
        json_object_set_new(facts, "group_items", json_integer(count_items(work->loops)));
    }
    json_object_set_new(facts, "computes_in_float", json_boolean(computes_in_float(work)));
    json_object_set_new(facts, "bytes_read", size_json(total_bytes(context, &work->reads)));
    json_object_set_new(facts, "bytes_written", size_json(total_bytes(context, &work->writes)));
    return facts;
}

static json_t *offloads_json(weft_context *context, const module *code)
{
    json_t *list = json_array();
    FOR_EACH (const offload_note, note, code->offloads)
        json_array_append_new(list,
                              json_pack("{so ss* ss*}", "node", name_json(context, note->node),
                                        "calls", note->function, "falls_back", note->reason));
    return list;
}

static void add_bounds(json_t *report, const module *code)
{
    const weft_graph *graph = code->graph;
    if (!graph->size_count)
        return;
    json_t *bounds = json_array();
    for (int i = 0; i < graph->size_count; i++)
        json_array_append_new(bounds, json_pack("{so sI sI}", "name", size_json(graph->sizes[i]),
                                                "low", (json_int_t)graph->sizes[i]->low, "high",
                                                (json_int_t)graph->sizes[i]->high));
    json_object_set_new(report, "size_bounds", bounds);
    int64_t most = known_upper_bound(code->workspace_bytes);
    if (most >= 0)
        json_object_set_new(report, "max_workspace_bytes", json_integer(most));
}

json_t *report_json(weft_program *program)
{
    weft_context *context = program->context;
    const module *code = program->code;
    const weft_graph *graph = code->graph;
    const char **operators = kernel_operators(graph, &code->steps);
    json_t *kernels = json_array();
    for (int i = 0; i < code->steps.count; i++)
        json_array_append_new(kernels, kernel_json(program, code->steps.items[i], operators[i]));
    json_t *report = json_object();
    json_object_set_new(report, "target", json_string(weft_target_name(program->target)));
    json_object_set_new(report, "inputs", tensors_json(&graph->inputs));
    json_object_set_new(report, "outputs", tensors_json(&graph->outputs));
    json_object_set_new(report, "sizes", sizes_json(graph->size_count, graph->sizes));
    json_object_set_new(report, "quantized", json_boolean(is_quantized(graph)));
    json_object_set_new(report, "workspace_bytes", size_json(code->workspace_bytes));
    if (graph->states.count)
        json_object_set_new(report, "state_bytes", json_integer(graph->state_bytes));
    add_bounds(report, code);
    json_object_set_new(report, "constant_bytes",
                        size_json(total_bytes(context, &code->constants)));
    add_memory_figures(report, program);
    json_object_set_new(report, "kernels", kernels);
    if (program->target->vendor)
        json_object_set_new(report, "offloads", offloads_json(context, code));
    return report;
}

const char *weft_program_report_json(weft_program *program)
{
    if (!is_usable(program))
        return NULL;
    json_t *report = report_json(program);
    char *dumped = json_dumps(report, JSON_INDENT(2));
    json_decref(report);
    if (!dumped) {
        weft_fail(program->context, WEFT_SYSTEM_ERROR, "there is no memory for the report");
        return NULL;
    }
    const char *text = weft_format(program->context, "%s\n", dumped);
    free(dumped);
    return text;
}
