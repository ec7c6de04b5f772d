/* Outlining: a step's code becomes a kernel, and each parallel loop in it a task. */
#include "schedules/passes/passes.h"

typedef struct outliner {
    module *home;
    const char *name;
    int task_count;
} outliner;

/* Lists what the body uses but does not declare. */
static void find_parameters(kernel *function)
{
    weft_context *context = function->body->context;
    pointer_list statements = {0};
    pointer_list nodes = {0};
    pointer_map declared = {0};
    collect_statements(function->body, &statements);
    collect_statement_nodes(function->body, &nodes);
    map_put(&declared, function->share_begin, function);
    map_put(&declared, function->share_end, function);
    FOR_EACH (const statement, code, statements) {
        map_put(&declared, code->variable ? (void *)code->variable : (void *)code->buffer, code);
        for (int i = 0; code->kernel && i < code->kernel->buffers.count; i++)
            list_append(context, &nodes,
                        make_load(code->kernel->buffers.items[i], make_index(context, 0),
                                  make_bool(context, true)));
        if (code->kernel)
            list_extend(context, &nodes, &code->kernel->variables);
    }
    FOR_EACH (weft_expr, node, nodes) {
        if (node->kind == EXPR_VARIABLE && !map_get(&declared, node))
            list_include(context, &function->variables, node);
        if (node->kind == EXPR_LOAD && !map_get(&declared, node->buffer))
            list_include(context, &function->buffers, node->buffer);
    }
    map_clear(&declared);
}

static statement *make_call(module *home, kernel function, weft_expr *counter)
{
    weft_context *context = function.body->context;
    kernel *kept = arena_copy(context, &function, sizeof function);
    find_parameters(kept);
    list_append(context, &home->kernels, kept);
    return copy_statement(
        &(statement){STATEMENT_CALL, context, .variable = counter, .kernel = kept});
}

static statement *outline_tasks(statement *code, void *data)
{
    outliner *self = data;
    if (code->kind != STATEMENT_FOR || code->loop != LOOP_PARALLEL)
        return change_children(code, outline_tasks, self);
    const variable *whole = code->variable->variable;
    kernel task = {
        .name = weft_format(code->context, "%s.task%d", self->name, self->task_count++),
        .share_begin = make_ranged("begin", VARIABLE_LOOP, whole->begin, whole->end),
        .share_end =
            make_ranged("end", VARIABLE_LOOP, whole->begin, fold_int(EXPR_ADD, whole->end, 1)),
    };
    weft_expr *counter = make_ranged(whole->name, VARIABLE_LOOP, task.share_begin, task.share_end);
    rewriter renaming = {0};
    map_put(&renaming.done, code->variable, counter);
    task.body = make_for(counter, LOOP_SERIAL, rewrite_statement(&renaming, code->body));
    map_clear(&renaming.done);
    return make_call(self->home, task, code->variable);
}

void outline_kernels(module *code, const weft_target *target)
{
    (void)target;
    FOR_EACH (step, work, code->steps) {
        if (work->code && !work->function) {
            statement *body = outline_tasks(work->code, &(outliner){code, work->name, 0});
            work->code = make_call(code, (kernel){.name = work->name, .body = body}, NULL);
        }
        work->code = make_sequence(work->code, work->checks);
    }
}
