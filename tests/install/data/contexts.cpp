// Uses the installed library from C++, with a context on each of several threads at once.
#include <weft/weft.h>

#include <cstdio>
#include <future>
#include <vector>

// The sum of each row of ones, added up.
static double sum_ones(int64_t columns)
{
    const int64_t shape[] = {512, columns};
    weft_context *context = weft_context_create();
    weft_expr *rows = weft_index(context, shape[0]), *width = weft_index(context, columns);
    weft_tensor *x = weft_input(context, "x", WEFT_F32, WEFT_EXPRS(rows, width));
    weft_expr *row = weft_axis("row", rows);
    weft_expr *r = weft_reduce_axis("r", weft_index(context, 0), width);
    weft_tensor *y =
        weft_compute("y", WEFT_EXPRS(row),
                     weft_reduce(&weft_sum, WEFT_EXPRS(r), WEFT_EXPRS(WEFT_AT(x, row, r))));
    weft_schedule *schedule = weft_schedule_create(weft_graph_create(context, 1, &x, 1, &y),
                                                   weft_find_target(context, "host"));
    weft_parallel(weft_find_loop(weft_find_stage(schedule, "y"), "row"));
    weft_program *program = weft_compile(schedule);

    std::vector<float> ones(shape[0] * columns, 1), sums(shape[0]);
    weft_array *input = weft_array_wrap(context, WEFT_F32, 2, shape, ones.data());
    weft_array *output = weft_array_wrap(context, WEFT_F32, 1, shape, sums.data());
    if (weft_run(program, &input, &output) != WEFT_OK)
        std::fprintf(stderr, "%s\n", weft_error(context));
    weft_array_free(input);
    weft_array_free(output);
    weft_program_free(program);
    weft_context_free(context);

    double total = 0;
    for (float sum : sums)
        total += sum;
    return total;
}

int main()
{
    std::vector<std::future<double>> totals;
    for (int columns = 1; columns <= 6; columns++)
        totals.push_back(std::async(std::launch::async, sum_ones, columns));
    for (auto &total : totals)
        std::printf("%g ", total.get());
}
