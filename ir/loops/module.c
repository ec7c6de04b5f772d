/* Facts about a whole module. */
#include "ir/loops/module.h"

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
