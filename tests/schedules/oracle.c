#include "tests/schedules/oracle.h"

#include "ir/tensor/tensor.h"
#include "targets/target.h"

#include <string.h>

weft_tensor *input_of(const char *name, weft_type type, int rank, const int64_t *shape)
{
    weft_expr *extents[WEFT_MAX_RANK];
    for (int i = 0; i < rank; i++)
        extents[i] = INDEX(shape[i]);
    return weft_input(context, name, type, (weft_exprs){rank, extents});
}

weft_graph *graph_of(int count, weft_tensor *const *outputs)
{
    dependencies found = {0};
    for (int i = 0; i < count && !weft_error(context); i++)
        gather_dependencies(outputs[i], &found);
    map_clear(&found.seen);
    return weft_graph_create(context, found.inputs.count, (weft_tensor **)found.inputs.items, count,
                             outputs);
}

static void map_to_itself(weft_context *owner, const weft_type *types, weft_expr **state)
{
    state[0] = weft_integer(owner, types[0], 1);
    state[1] = weft_integer(owner, types[1], 0);
}

static void compose_maps(weft_expr *const *first, weft_expr *const *second, weft_expr **state)
{
    state[0] = weft_mul(first[0], second[0]);
    state[1] = weft_add(weft_mul(first[1], second[0]), second[1]);
}

weft_expr *scan_affine_maps(weft_expr *axis, weft_expr *element)
{
    static const weft_reducer compose = {"compose", 2, 2, NULL, map_to_itself, compose_maps};
    weft_expr *number = weft_cast(WEFT_U32, weft_cast(WEFT_I32, element));
    /* An odd factor loses no bits, so every earlier element counts. Maps that are linear in one
     * number would share a fixed point and commute, hence the square. */
    weft_expr *factor = weft_add_int(weft_mul_int(number, 2), 3);
    weft_expr *maps = weft_scan(&compose, axis, WEFT_EXPRS(factor, weft_mul(number, number)));
    weft_expr *image = weft_mul_int(weft_add(maps, weft_state(maps, 1)), 2654435761);
    return weft_div(image, weft_like(image, 1 << 29));
}

int level_count(void)
{
    return (int)greater(host_x86_level() - 1, 1);
}

const weft_target *level_at(int index)
{
    int level = host_x86_level() - index % level_count();
    return weft_find_target(context, level < 2 ? "host" : formatted("x86-64-v%d", level));
}

weft_schedule *scheduled(const weft_graph *graph, const weft_target *target, const char *steps)
{
    weft_schedule *schedule = weft_schedule_create(graph, target);
    const char *text = formatted("weft-schedule 2\n%s", steps ? steps : "");
    weft_replay(schedule, text, strlen(text), "steps");
    if (!steps)
        weft_apply_default_rules(schedule);
    return schedule;
}

static void free_program(void *program)
{
    weft_program_free(program);
}

weft_program *compiled(const weft_schedule *schedule)
{
    weft_program *program = weft_compile(schedule);
    if (program)
        context_adopt(context, free_program, program);
    return program;
}

weft_array *whole_array(weft_type type, int rank, const int64_t *shape)
{
    weft_array *array = array_of(type, rank, shape, NULL);
    for (int64_t i = 0; i < weft_array_count(array); i++)
        weft_array_set_real(
            array, i,
            (double)random_between(weft_type_is_signed(type) ? -LARGEST_WHOLE : 0, LARGEST_WHOLE));
    return array;
}

weft_array **whole_inputs(const weft_graph *graph, int64_t size)
{
    if (!graph)
        return NULL;
    int64_t *sizes = ARENA_NEW(harness, int64_t, graph->size_count + 1);
    for (int i = 0; i < graph->size_count; i++)
        sizes[i] = size;
    weft_array **inputs = ARENA_NEW(harness, weft_array *, graph->inputs.count + 1);
    FOR_EACH (weft_tensor, input, graph->inputs) {
        int64_t shape[WEFT_MAX_RANK];
        for (int i = 0; i < input->rank; i++)
            shape[i] = graph_evaluate_size(graph, sizes, input->shape[i]);
        inputs[input_index] = whole_array(input->type, input->rank, shape);
    }
    return inputs;
}

weft_array **new_outputs(const weft_graph *graph, weft_array *const *inputs)
{
    weft_array **outputs = ARENA_NEW(harness, weft_array *, weft_graph_output_count(graph) + 1);
    if (weft_graph_create_outputs(graph, inputs, outputs) == WEFT_OK)
        for (int i = 0; i < graph->outputs.count; i++)
            keep_array(outputs[i]);
    return outputs;
}

static weft_array **guarded_copies(int count, weft_array *const *arrays, guard_side side)
{
    weft_array **copies = ARENA_NEW(harness, weft_array *, count + 1);
    for (int i = 0; i < count; i++)
        copies[i] = guarded_copy(arrays[i], side);
    return copies;
}

static const char *complaint_about_run(weft_program *program, const weft_graph *graph,
                                       weft_array *const *inputs, weft_array *const *expected,
                                       guard_side side, double tolerance)
{
    weft_array **actual = guarded_copies(graph->outputs.count, expected, side);
    for (int i = 0; i < graph->outputs.count; i++)
        memset(weft_array_data(actual[i]), 0x55, weft_array_bytes(actual[i]));
    if (weft_run(program, guarded_copies(graph->inputs.count, inputs, side), actual) != WEFT_OK)
        return formatted("%s", weft_error(context));
    for (int i = 0; i < graph->outputs.count; i++) {
        const char *complaint = complaint_about_arrays(actual[i], expected[i], tolerance);
        if (complaint)
            return formatted("output %d: %s", i, complaint);
    }
    return NULL;
}

const char *complaint_about_program(weft_program *program, const weft_graph *graph,
                                    weft_array *const *inputs, double tolerance)
{
    weft_array **expected = new_outputs(graph, inputs);
    if (weft_interpret(graph, inputs, expected) != WEFT_OK)
        return formatted("%s", weft_error(context));
    const char *complaint =
        complaint_about_run(program, graph, inputs, expected, GUARD_AFTER, tolerance);
    return complaint
               ? complaint
               : complaint_about_run(program, graph, inputs, expected, GUARD_BEFORE, tolerance);
}
