#include "lesson.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static weft_array *made_up_input(weft_context *context, const weft_tensor *input)
{
    int64_t shape[WEFT_MAX_RANK] = {0};
    for (int axis = 0; axis < weft_rank(input); axis++)
        weft_as_integer(weft_dim(input, axis), &shape[axis]);
    weft_array *array = weft_array_create(context, WEFT_F32, weft_rank(input), shape);
    for (int64_t i = 0; i < weft_array_count(array); i++)
        weft_array_set_real(array, i, (double)(i % 101) / 100);
    return array;
}

/* Gives the seconds of one run, and leaves its result in `output`. */
static double try_steps(const weft_graph *graph, attempt tried, weft_array *const *inputs,
                        weft_array *output)
{
    weft_context *context = weft_graph_context(graph);
    weft_schedule *schedule = weft_schedule_create(graph, weft_find_target(context, "host"));
    const char *file = weft_format(context, "weft-schedule 1\n%s", tried.steps);
    weft_replay(schedule, file, strlen(file), tried.title);
    weft_program *program = weft_compile(schedule);
    const weft_timing *timing = weft_time(program, inputs, &output, 0.1);
    if (timing)
        printf("== %s\n%s\n%s\n", tried.title, weft_schedule_text(schedule),
               weft_program_loops(program));
    weft_program_free(program);
    return weft_timing_seconds(timing);
}

int give_lesson(weft_context *context, const weft_graph *graph, const attempt *attempts,
                size_t count)
{
    weft_array *inputs[2] = {NULL, NULL};
    for (int i = 0; i < weft_graph_input_count(graph); i++)
        inputs[i] = made_up_input(context, weft_graph_input(graph, i));
    weft_array *expected = NULL;
    weft_graph_create_outputs(graph, inputs, &expected);
    double first = try_steps(graph, attempts[0], inputs, expected);
    const char *table =
        weft_format(context, "%9.2f ms %7.1fx  %s\n", first * 1e3, 1.0, attempts[0].title);
    for (size_t i = 1; i < count && !weft_error(context); i++) {
        weft_array *output = NULL;
        weft_graph_create_outputs(graph, inputs, &output);
        double seconds = try_steps(graph, attempts[i], inputs, output);
        weft_compare_arrays(context, output, expected, WEFT_DEFAULT_TOLERANCE,
                            WEFT_DEFAULT_TOLERANCE);
        weft_array_free(output);
        table = weft_format(context, "%s%9.2f ms %7.1fx  %s\n", table, seconds * 1e3,
                            first / seconds, attempts[i].title);
    }
    const char *error = weft_error(context);
    if (error)
        fprintf(stderr, "%s\n", error);
    else
        printf("%sAll the results agree.\n", table);
    int status = error ? EXIT_FAILURE : EXIT_SUCCESS;
    weft_array_free(inputs[0]);
    weft_array_free(inputs[1]);
    weft_array_free(expected);
    weft_context_free(context);
    return status;
}
