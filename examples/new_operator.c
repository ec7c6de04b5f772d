/* A new operator from its formula: generalised mean pooling, which lies between the average
 * (power 1) and the maximum (a large power).
 *
 *     y[n, c] = (mean over i of x[n, c, i] ^ power) ^ (1 / power)
 *
 * The default rules schedule it, and the interpreter checks the machine code. Given a folder, this
 * also writes the files that an application would link. */
#include <weft/weft.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static weft_tensor *generalized_mean(weft_tensor *x, double power)
{
    weft_context *context = weft_tensor_context(x);
    weft_expr *n = weft_axis("n", weft_dim(x, 0));
    weft_expr *c = weft_axis("c", weft_dim(x, 1));
    weft_expr *i = weft_reduce_axis("i", weft_index(context, 0), weft_dim(x, 2));
    weft_expr *element = WEFT_AT(x, n, c, i);
    weft_expr *raised = weft_pow(element, weft_like(element, power));
    weft_expr *sum = weft_reduce(&weft_sum, WEFT_EXPRS(i), WEFT_EXPRS(raised));
    weft_expr *mean = weft_div(sum, weft_cast(WEFT_F32, weft_dim(x, 2)));
    return weft_compute("y", WEFT_EXPRS(n, c), weft_pow(mean, weft_like(mean, 1 / power)));
}

/* Runs the machine code and the interpreter on a batch of two, and compares them. */
static void check(weft_context *context, const weft_graph *graph, weft_program *program)
{
    weft_array *x = weft_array_create(context, WEFT_F32, 3, (int64_t[]){2, 64, 49});
    for (int64_t i = 0; x && i < weft_array_count(x); i++)
        weft_array_set_real(x, i, (double)(i % 101) / 100);
    weft_array *actual = NULL, *expected = NULL;
    weft_graph_create_outputs(graph, &x, &actual);
    weft_graph_create_outputs(graph, &x, &expected);
    weft_run(program, &x, &actual);
    weft_interpret(graph, &x, &expected);
    for (int64_t i = 0; !weft_error(context) && i < weft_array_count(actual); i++)
        if (!(fabs(weft_array_get_real(actual, i) - weft_array_get_real(expected, i)) < 1e-5))
            weft_fail(context, WEFT_BAD_DATA, "element %d is wrong", (int)i);
    weft_array_free(x);
    weft_array_free(actual);
    weft_array_free(expected);
}

int main(int argc, char **argv)
{
    weft_context *context = weft_context_create();
    weft_expr *batch = weft_size(context, "batch");
    weft_tensor *x =
        weft_input(context, "x", WEFT_F32,
                   WEFT_EXPRS(batch, weft_index(context, 64), weft_index(context, 49)));
    weft_tensor *y = generalized_mean(x, 3);
    weft_graph *graph = weft_graph_create(context, 1, &x, 1, &y);

    weft_schedule *schedule = weft_schedule_create(graph, weft_find_target(context, "host"));
    weft_apply_default_rules(schedule);
    weft_program *program = weft_compile(schedule);
    check(context, graph, program);
    if (argc > 1)
        weft_ship(program, "gem", argv[1]);

    /* The first error sticks to the context, so this one test covers every call above. */
    const char *error = weft_error(context);
    if (error)
        fprintf(stderr, "%s\n", error);
    else
        printf("%s\n%s\n%s\nThe machine code agrees with the interpreter.\n",
               weft_graph_text(graph), weft_schedule_text(schedule), weft_program_loops(program));
    int status = error ? EXIT_FAILURE : EXIT_SUCCESS;
    weft_program_free(program);
    weft_context_free(context);
    return status;
}
