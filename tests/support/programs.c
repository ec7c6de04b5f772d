/* Small programs for the tests of shipping, reports and timing. */
#include "tests/support/programs.h"

#include "ir/support/context.h"

weft_tensor *vector_input(const char *name, weft_type type, weft_expr *length)
{
    return weft_input(context, name, type, WEFT_EXPRS(length));
}

weft_tensor *doubled_vector(const char *name, weft_tensor *x)
{
    weft_expr *i = weft_axis("i", weft_dim(x, 0));
    return weft_compute(name, WEFT_EXPRS(i), weft_add(WEFT_AT(x, i), WEFT_AT(x, i)));
}

weft_schedule *plain_host_schedule(weft_tensor *x, weft_tensor *y)
{
    return weft_schedule_create(weft_graph_create(context, 1, &x, 1, &y),
                                weft_find_target(context, "host"));
}

static void release_program(void *program)
{
    weft_program_free(program);
}

weft_program *kept_program(const weft_schedule *schedule)
{
    weft_program *program = weft_compile(schedule);
    assert_ok();
    context_adopt(context, release_program, program);
    return program;
}

weft_program *doubling_program(weft_expr *length, bool is_parallel)
{
    weft_tensor *x = vector_input("x", WEFT_F32, length);
    weft_schedule *schedule = plain_host_schedule(x, doubled_vector("y", x));
    if (is_parallel)
        weft_parallel(weft_find_loop(weft_find_stage(schedule, "y"), "i"));
    return kept_program(schedule);
}
