/* Finds the steps that may write their result over a tensor that dies in them: those that read each
 * of its elements only to compute the element in the same place. */
#include "schedules/passes/passes.h"

/* The one statement that stores to `result`, or NULL. */
static const statement *only_store(const pointer_list *statements, const buffer *result)
{
    const statement *found = NULL;
    FOR_EACH (const statement, code, *statements) {
        for (int k = 0; k < code->store_count; k++) {
            if (code->places[k]->buffer != result)
                continue;
            if (found || code->store_count > 1)
                return NULL;
            found = code;
        }
    }
    /* Places that come from data may repeat. */
    return found && !(found->places[0]->operands[0]->contents & HAS_READ) ? found : NULL;
}

static bool may_overwrite(const pointer_list *statements, const statement *store,
                          const buffer *source)
{
    const weft_expr *place = store->places[0];
    FOR_EACH (const statement, code, *statements) {
        pointer_list exprs = {0};
        pointer_list nodes = {0};
        if (code == store)
            list_append(code->context, &exprs, store->values[0]);
        else
            own_exprs(code, &exprs);
        collect_nodes(&exprs, &nodes);
        FOR_EACH (const weft_expr, node, nodes) {
            bool is_involved = node->kind == EXPR_LOAD &&
                               (node->buffer == source || node->buffer == place->buffer);
            if (is_involved && (code != store || node->buffer != source ||
                                node->operands[0] != place->operands[0]))
                return false;
        }
    }
    return true;
}

typedef struct renaming {
    rewriter base;
    buffer *result;
} renaming;

static weft_expr *read_result(rewriter *self, weft_expr *expr)
{
    buffer *result = ((renaming *)self)->result;
    if (!(expr->contents & HAS_READ))
        return expr;
    expr = rewrite_operands(self, expr);
    if (expr->kind != EXPR_LOAD || expr->buffer != result->replaces)
        return expr;
    return make_load(result, expr->operands[0], expr->operands[1]);
}

/* A kernel's buffers must not overlap, so it is given the two as one. */
static void merge_parameters(const statement *code, buffer *result)
{
    pointer_list statements = {0};
    collect_statements(code, &statements);
    FOR_EACH (const statement, call, statements) {
        kernel *function = (kernel *)call->kernel;
        if (!function || list_find(&function->buffers, result->replaces) < 0)
            continue;
        renaming rename = {{.rule = read_result}, result};
        function->body = rewrite_statement(&rename.base, function->body);
        map_clear(&rename.base.done);
        list_remove(&function->buffers, result->replaces);
        list_include(code->context, &function->buffers, result);
        merge_parameters(function->body, result);
    }
}

static void find_in_place(const step *work, int number)
{
    buffer *result = work->writes.count == 1 ? work->writes.items[0] : NULL;
    if (work->function || !result || result->home != BUFFER_WORKSPACE ||
        result->first_step != number)
        return;
    pointer_list statements = {0};
    collect_statements(work->loops, &statements);
    const statement *store = only_store(&statements, result);
    FOR_EACH (buffer, source, work->reads) {
        if (store && source->home == BUFFER_WORKSPACE && source->last_step == number &&
            source->type == result->type && source->count == result->count &&
            may_overwrite(&statements, store, source)) {
            result->replaces = source;
            merge_parameters(work->code, result);
            return;
        }
    }
}

void work_in_place(module *code, const weft_target *target)
{
    /* A device's kernels find their own tensors in the workspace, so two cannot be passed as one.
     */
    if (is_device(target))
        return;
    FOR_EACH (const step, work, code->steps)
        find_in_place(work, work_index);
}
