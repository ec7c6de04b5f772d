/* Facts about a whole module. */
#include "ir/loops/module.h"

static statement *run_in_scope(const module *code, const scope *home, statement *body)
{
    weft_context *context = code->graph->context;
    buffer *flag = map_get(code->conditions, home);
    weft_expr *holds =
        flag ? make_load(flag, make_index(context, 0), make_bool(context, true)) : NULL;
    if (!home->turn)
        return make_if(holds, body, NULL);
    /* After a failed check no kernel runs, so nothing would ever change the condition. */
    if (holds && code->status) {
        weft_expr *status =
            make_load(code->status, make_index(context, 0), make_bool(context, true));
        holds = make_both(holds, make_binary_int(EXPR_EQUAL, status, 0));
    }
    statement *loop = make_for(home->turn, LOOP_SERIAL, body);
    if (loop)
        loop->expr = holds;
    return loop;
}

static void absorb_step(weft_context *context, step *whole, const step *part)
{
    list_extend(context, &whole->reads, &part->reads);
    list_extend(context, &whole->writes, &part->writes);
    whole->is_parallel |= part->is_parallel;
    list_extend(context, &whole->origins, &part->origins);
    whole->operations = make_binary(EXPR_ADD, whole->operations, part->operations);
}

/* How often a scope runs, or 0 if the sizes alone do not decide that. */
static weft_expr *certain_turns(weft_context *context, const scope *home)
{
    weft_expr *turns = home->turn && !home->condition ? home->turn->variable->end : NULL;
    return turns && !(turns->contents & ~HAS_SIZE) ? turns : make_index(context, 0);
}

static void drop_repeats(pointer_list *buffers)
{
    pointer_map seen = {0};
    int count = 0;
    FOR_EACH (buffer, storage, *buffers) {
        if (!map_get(&seen, storage))
            buffers->items[count++] = storage;
        map_put(&seen, storage, storage);
    }
    buffers->count = count;
    map_clear(&seen);
}

/* Gives the step at `*next`, or one step for the whole scope inside `outer` that starts there. */
static step *take_step(const module *code, const scope *outer, int *next)
{
    weft_context *context = code->graph->context;
    step *const *steps = (step **)code->steps.items;
    const scope *home = scope_toward(outer, steps[*next]->scope);
    if (!home)
        return steps[(*next)++];
    step whole = {.name = short_name(context, home->name), .operations = make_index(context, 0)};
    pointer_list loops = {0};
    pointer_list calls = {0};
    while (*next < code->steps.count && is_within(steps[*next]->scope, home)) {
        const step *part = take_step(code, home, next);
        absorb_step(context, &whole, part);
        list_append(context, &loops, part->loops);
        list_append(context, &calls, part->code);
    }
    whole.operations = make_binary(EXPR_MUL, whole.operations, certain_turns(context, home));
    drop_repeats(&whole.reads);
    drop_repeats(&whole.writes);
    whole.loops = run_in_scope(code, home, make_block(context, &loops));
    whole.code = run_in_scope(code, home, make_block(context, &calls));
    return arena_copy(context, &whole, sizeof whole);
}

pointer_list entry_steps(const module *code)
{
    pointer_list steps = {0};
    for (int next = 0; next < code->steps.count;)
        list_append(code->graph->context, &steps, take_step(code, NULL, &next));
    return steps;
}

bool uses_threads(const module *code)
{
    FOR_EACH (const step, work, code->steps)
        if (work->is_parallel)
            return true;
    return false;
}

bool calls_vendor(const module *code)
{
    FOR_EACH (const step, work, code->steps)
        if (work->function)
            return true;
    return false;
}

weft_expr *total_bytes(weft_context *context, const pointer_list *buffers)
{
    weft_expr *total = make_index(context, 0);
    FOR_EACH (const buffer, storage, *buffers)
        total = fold(EXPR_ADD, total, buffer_bytes(storage));
    return total;
}

static statement *returning_zero(statement *code, void *unused)
{
    if (code->kind == STATEMENT_RETURN)
        return make_return(make_index(code->context, 0));
    return change_children(code, returning_zero, unused);
}

statement *workspace_size_checks(const module *code)
{
    if (!code->checks || is_integer(code->workspace_bytes, 0))
        return NULL;
    return returning_zero(code->checks, NULL);
}
