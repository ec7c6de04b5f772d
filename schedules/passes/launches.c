/* The launches on a device. Starting a kernel takes longer than a small one runs, and a wait for
 * the host takes longer still. So small neighbours share a launch, and the host reads the outcome
 * of all checks once, after the last. */
#include "schedules/passes/passes.h"

enum {
    /* This bounds the code and the registers of a merged kernel. */
    MOST_PARTS = 8
};

static bool overlap(const pointer_list *left, const pointer_list *right)
{
    FOR_EACH (const buffer, storage, *left)
        if (list_find(right, storage) >= 0)
            return true;
    return false;
}

static bool must_follow(const step *later, const step *earlier)
{
    return overlap(&later->reads, &earlier->writes) || overlap(&later->writes, &earlier->writes) ||
           overlap(&later->writes, &earlier->reads);
}

static int64_t local_bytes_of(const statement *code)
{
    pointer_list nodes = {0};
    pointer_list counted = {0};
    int64_t bytes = 0;
    collect_statement_nodes(code, &nodes);
    FOR_EACH (const weft_expr, node, nodes)
        if (node->kind == EXPR_LOAD && node->buffer->home == BUFFER_LOCAL)
            list_include(code->context, &counted, node->buffer);
    FOR_EACH (const buffer, storage, counted)
        bytes += buffer_bytes(storage)->integer;
    return bytes;
}

/* No kernel may both write and read a texture, or take the old state and the new. */
static bool writes_plain_buffers(const step *work)
{
    FOR_EACH (const buffer, storage, work->writes)
        if (storage->home != BUFFER_WORKSPACE && storage->home != BUFFER_OUTPUT)
            return false;
    return true;
}

static bool fit_one_kernel(const module *code, const weft_target *target, const step *first,
                           const step *second)
{
    /* Half of the arguments are left for the turns of loops. */
    int arguments = first->reads.count + first->writes.count + second->reads.count +
                    second->writes.count + code->graph->size_count;
    return first->code && second->code && first->scope == second->scope &&
           writes_plain_buffers(first) && writes_plain_buffers(second) &&
           arguments <= target->device.kernel_arguments / 2 &&
           local_bytes_of(first->code) + local_bytes_of(second->code) <= target->device.local_bytes;
}

/* A step that makes only new tensors in the workspace guards each of its accesses, and shows the
 * caller nothing. So it may run on past a check that has failed. */
static bool may_run_unchecked(const step *work, int number)
{
    FOR_EACH (const buffer, storage, work->writes)
        if (storage->home != BUFFER_WORKSPACE || storage->first_step != number)
            return false;
    return true;
}

/* Code that counted on being the only item still has to be. */
static statement *among_items(statement *code, int64_t items)
{
    return items > 1 && count_items(code) == 1 ? for_first_item(code) : code;
}

/* A check is one value, from one work-group. It joins other work that one group does, after a
 * barrier. NULL if the steps are not like that. */
static statement *run_in_turn(const step *first, const step *second, int number)
{
    if (holds_loop(first->code, LOOP_GROUPS) || holds_loop(second->code, LOOP_GROUPS) ||
        !(first->checks ? may_run_unchecked(second, number) : second->checks != NULL))
        return NULL;
    int64_t items = greater(count_items(first->code), count_items(second->code));
    statement *wait =
        items > 1 && must_follow(second, first) ? make_barrier(first->code->context, true) : NULL;
    return make_sequence(make_sequence(among_items(first->code, items), wait),
                         among_items(second->code, items));
}

/* Whether the step is a loop of groups that copies or computes elements one by one. */
static bool is_light(const step *work)
{
    if (work->checks || work->code->kind != STATEMENT_FOR || work->code->loop != LOOP_GROUPS)
        return false;
    return !holds_statement(work->loops, STATEMENT_ALLOCATE) &&
           !holds_statement(work->code, STATEMENT_BARRIER);
}

static statement *body_in_group(const statement *loop, weft_expr *group)
{
    rewriter renaming = {0};
    map_put(&renaming.done, loop->variable, group);
    statement *body = rewrite_statement(&renaming, loop->body);
    map_clear(&renaming.done);
    return make_if(fold(EXPR_LESS, group, loop->variable->variable->end), body, NULL);
}

/* Light steps that do not depend on each other share their work-groups. NULL if they cannot. */
static statement *run_side_by_side(const step *first, const step *second)
{
    if (!is_light(first) || !is_light(second) || must_follow(second, first) ||
        count_items(first->code) != count_items(second->code))
        return NULL;
    const variable *own = first->code->variable->variable;
    weft_expr *group = make_ranged(own->name, own->role, own->begin,
                                   count_groups(make_sequence(first->code, second->code)));
    return make_for(
        group, LOOP_GROUPS,
        make_sequence(body_in_group(first->code, group), body_in_group(second->code, group)));
}

static void absorb(step *first, const step *second, statement *both)
{
    weft_context *context = both->context;
    first->code = both;
    first->loops = make_sequence(first->loops, second->loops);
    first->checks = make_sequence(first->checks, second->checks);
    first->lanes = (int)greater(first->lanes, second->lanes);
    first->operations = make_binary(EXPR_ADD, first->operations, second->operations);
    FOR_EACH (const char, origin, second->origins)
        list_include(context, &first->origins, origin);
    FOR_EACH (const buffer, storage, second->reads)
        if (list_find(&first->writes, storage) < 0)
            list_include(context, &first->reads, storage);
    FOR_EACH (const buffer, storage, second->writes)
        list_include(context, &first->writes, storage);
}

void merge_launches(module *code, const weft_target *target)
{
    if (!is_device(target))
        return;
    weft_context *context = code->graph->context;
    int *numbers = ARENA_NEW(context, int, code->steps.count + 1); /* of each step's launch */
    pointer_list launches = {0};
    step *current = NULL;
    int parts = 0;
    FOR_EACH (step, work, code->steps) {
        statement *both = NULL;
        if (current && parts < MOST_PARTS && fit_one_kernel(code, target, current, work)) {
            both = run_in_turn(current, work, work_index);
            both = both ? both : run_side_by_side(current, work);
        }
        parts = both ? parts + 1 : 1;
        if (both)
            absorb(current, work, both);
        else
            list_append(context, &launches, current = work);
        numbers[work_index] = launches.count - 1;
    }
    numbers[code->steps.count] = launches.count;
    FOR_EACH (buffer, storage, code->workspace) {
        storage->first_step = numbers[storage->first_step];
        storage->last_step = numbers[storage->last_step];
    }
    code->steps = launches;
}

/* The status of the first of the checks that fails, or 0. Each is `if (fails) return status`. */
static weft_expr *first_failure(const statement *checks)
{
    pointer_list statements = {0};
    collect_statements(checks, &statements);
    weft_expr *status = make_integer(checks->context, WEFT_I32, 0);
    for (int i = statements.count - 1; i >= 0; i--) {
        const statement *check = statements.items[i];
        if (check->kind == STATEMENT_IF)
            status = make_select(check->expr, check->body->expr, status);
    }
    return status;
}

/* A step with checks has one work-group, so a barrier puts this after all that it does. */
static statement *record_checks(const step *work, weft_expr *status)
{
    statement *store = make_store(1, &status, (weft_expr *[]){first_failure(work->checks)});
    if (count_items(work->code) > 1)
        store = make_sequence(make_barrier(status->context, true), for_first_item(store));
    return make_sequence(work->code, store);
}

/* The parts between barriers each test a private copy, since the kernel may set the status. */
static statement *unless_failed(statement *code, weft_expr *status)
{
    weft_context *context = status->context;
    weft_expr *is_clear = make_binary_int(EXPR_EQUAL, status, 0);
    if (!holds_statement(code, STATEMENT_BARRIER))
        return make_if(is_clear, code, NULL);
    buffer *own = ARENA_NEW(context, buffer, 1);
    *own = (buffer){"goes_on", WEFT_BOOL, BUFFER_STACK, .count = make_index(context, 1)};
    weft_expr *goes_on = make_load(own, make_index(context, 0), make_bool(context, true));
    return make_allocate(
        own, make_sequence(make_store(1, &goes_on, &is_clear), run_only_if(goes_on, code)));
}

static buffer *add_status(module *code)
{
    weft_context *context = code->graph->context;
    buffer *status = ARENA_NEW(context, buffer, 1);
    *status = (buffer){"status", WEFT_I32, BUFFER_WORKSPACE, make_index(context, 1),
                       .last_step = code->steps.count - 1};
    list_append(context, &code->workspace, status);
    return status;
}

void defer_checks(module *code, const weft_target *target)
{
    weft_context *context = code->graph->context;
    FOR_EACH (const step, work, code->steps)
        if (is_device(target) && work->checks && !code->status)
            code->status = add_status(code);
    if (!code->status)
        return;
    weft_expr *status = make_load(code->status, make_index(context, 0), make_bool(context, true));
    bool follows_check = false;
    FOR_EACH (step, work, code->steps) {
        if (work->checks)
            work->code = record_checks(work, status);
        /* In a loop, a step also follows the checks that come after it. */
        if (work->code && (follows_check || work->scope))
            work->code = unless_failed(work->code, status);
        follows_check |= work->checks != NULL;
        work->checks = NULL;
    }
}
