/* One reduction, scheduled a step at a time, with its loops and its time after each step.
 *
 *     sum[row] = sum over r of x[row, r] ^ 2        rms[row] = sqrt(sum[row] / COLUMNS) */
#include <weft/weft.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 64,
    COLUMNS = 4096,
    LANES = 32,
};

static weft_graph *root_mean_square(weft_context *context)
{
    weft_expr *rows = weft_index(context, ROWS), *columns = weft_index(context, COLUMNS);
    weft_tensor *x = weft_input(context, "x", WEFT_F32, WEFT_EXPRS(rows, columns));
    weft_expr *row = weft_axis("row", rows);
    weft_expr *r = weft_reduce_axis("r", weft_index(context, 0), columns);
    weft_expr *square = weft_mul(WEFT_AT(x, row, r), WEFT_AT(x, row, r));
    weft_tensor *sum = weft_compute("sum", WEFT_EXPRS(row),
                                    weft_reduce(&weft_sum, WEFT_EXPRS(r), WEFT_EXPRS(square)));
    weft_expr *mean = weft_div(WEFT_AT(sum, row), weft_like(square, COLUMNS));
    weft_tensor *rms = weft_compute("rms", WEFT_EXPRS(row), weft_sqrt(mean));
    return weft_graph_create(context, 1, &x, 1, &rms);
}

/* Compiles the schedule as it stands, times it, and checks it: every element of row k is k. */
static void measure(weft_context *context, const weft_schedule *schedule, const char *title)
{
    static float x[ROWS][COLUMNS];
    float rms[ROWS] = {0};
    for (int row = 0; row < ROWS; row++)
        for (int r = 0; r < COLUMNS; r++)
            x[row][r] = (float)row;
    weft_array *input = weft_array_wrap(context, WEFT_F32, 2, (int64_t[]){ROWS, COLUMNS}, x);
    weft_array *output = weft_array_wrap(context, WEFT_F32, 1, (int64_t[]){ROWS}, rms);

    weft_program *program = weft_compile(schedule);
    const weft_timing *timing = weft_time(program, &input, &output, 0.1);
    if (timing)
        printf("== %s: %.1f us\n%s\n", title, weft_timing_seconds(timing) * 1e6,
               weft_program_loops(program));
    for (int row = 0; row < ROWS; row++)
        if (!(fabsf(rms[row] - (float)row) < 1e-3F))
            weft_fail(context, WEFT_BAD_DATA, "row %d is wrong", row);
    weft_program_free(program);
    weft_array_free(input);
    weft_array_free(output);
}

static void schedule_step_by_step(weft_context *context, weft_schedule *schedule)
{
    weft_stage *sum = weft_find_stage(schedule, "sum");
    measure(context, schedule, "plain loops");

    /* This only renumbers the iterations. Each addition still waits for the one before. */
    weft_loop *lane = NULL;
    weft_split(weft_find_loop(sum, "r"), LANES, NULL, &lane);
    measure(context, schedule, "split");

    /* Each lane gets a sum of its own. With the lanes innermost, those advance side by side. */
    weft_stage *partial = NULL;
    weft_rfactor(lane, &partial);
    lane = weft_find_loop(partial, "r.inner");
    weft_reorder(2, (weft_loop *[]){weft_find_loop(partial, "r.outer"), lane});
    measure(context, schedule, "rfactor");

    weft_vectorize(lane);
    measure(context, schedule, "vectorize");

    /* A row's partial sums, its total and its square root become one kernel, with no workspace. */
    weft_fuse_post_ops(sum, weft_find_stage(schedule, "rms"));
    weft_compute_at(partial, weft_find_loop(sum, "row"));
    measure(context, schedule, "fuse_post_ops and compute_at");

    weft_parallel(weft_find_loop(sum, "row"));
    measure(context, schedule, "parallel");
}

int main(void)
{
    weft_context *context = weft_context_create();
    weft_schedule *schedule =
        weft_schedule_create(root_mean_square(context), weft_find_target(context, "host"));
    schedule_step_by_step(context, schedule);

    const char *error = weft_error(context);
    if (error)
        fprintf(stderr, "%s\n", error);
    else
        printf("== The same as a schedule file\n%s", weft_schedule_text(schedule));
    int status = error ? EXIT_FAILURE : EXIT_SUCCESS;
    weft_context_free(context);
    return status;
}
