/* The default rules are right on every family of target: random networks give the interpreter's
 * results.
 *
 * WEFT_RANDOM_COUNT sets the number of networks, WEFT_RANDOM_SEED the first one's seed, and
 * WEFT_RANDOM_TARGET keeps only the rows of one target. A failure prints its seed and its graph. */
#include "tests/schedules/random.h"

#include "ir/tensor/tensor.h"
#include "targets/target.h"
#include "tests/support/models.h"
#include "tests/support/opencl.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Building a program and starting an emulator cost more than a network does, so they are shared. */
enum {
    NETWORKS_PER_PROGRAM = 8
};

static const struct row {
    const char *target;
    int count;
    void (*use_runtime)(void);
} rows[] = {
    {"host", 32, NULL},
    {"x86-64-v2", 16, NULL},
    {"aarch64", 16, NULL},
    {"armv7", 8, NULL},
    {"cortex-m4", 16, NULL},
    {"cortex-m55", 48, NULL},
    {"cortex-m55+cmsis-nn", 16, NULL},
    {"c", 16, NULL},
    {"hifi4", 16, NULL},
    {"adreno", 16, use_oclgrind},
    {"intel-gpu", 8, use_pocl},
};

static weft_graph *networks_from(int64_t seed, int64_t count, const weft_target *target)
{
    pointer_list outputs = {0};
    for (int64_t i = seed; i < seed + count; i++) {
        seed_random((uint64_t)i);
        add_random_network(formatted("s%" PRId64, i), target->vendor, &outputs);
    }
    return graph_of(outputs.count, (weft_tensor **)outputs.items);
}

/* Each input has its own seed, so a network gets the same data alone as among others. */
static weft_array **inputs_for(const weft_graph *graph, int64_t size)
{
    weft_array **inputs = whole_inputs(graph, size);
    FOR_EACH (const weft_tensor, input, graph->inputs) {
        seed_random(strtoull(input->name + 1, NULL, 10));
        const int64_t *shape = weft_array_shape(inputs[input_index]);
        inputs[input_index] = weft_type_is_float(input->type)
                                  ? whole_array(input->type, input->rank, shape)
                                  : random_array(input->type, input->rank, shape);
    }
    return inputs;
}

/* Leaves an error in the context if the results differ. */
static void compare_runs(weft_program *program, const weft_graph *graph, int64_t size,
                         bool may_be_offloaded)
{
    weft_array **inputs = inputs_for(graph, size);
    weft_array **expected = new_outputs(graph, inputs);
    weft_array **actual = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, expected);
    weft_run(program, inputs, actual);
    FOR_EACH (const weft_tensor, output, graph->outputs) {
        if (weft_error(context))
            return;
        double relative = weft_type_is_float(output->type) ? 1e-4 : 0;
        double absolute = weft_type_is_float(output->type) ? 5e-4 : may_be_offloaded;
        weft_compare_arrays(context, actual[output_index], expected[output_index], relative,
                            absolute);
        context_locate_error(context, "'%s' with n = %" PRId64, output->name, size);
    }
}

static bool networks_pass(const struct row *row, int64_t seed, int64_t count, bool reports)
{
    weft_context_free(context);
    context = weft_context_create();
    const weft_target *target = offloading_target(row->target);
    weft_graph *graph = networks_from(seed, count, target);
    const char *text = weft_graph_text(graph);
    weft_program *program = compiled(scheduled(graph, target, NULL));
    const int64_t sizes[] = {TYPICAL_SIZE - 3, 2, 1};
    for (int i = 0; program && i < (graph->size_count ? COUNT_OF(sizes) : 1); i++)
        compare_runs(program, graph, sizes[i], target->vendor);
    const char *findings = row->use_runtime == use_oclgrind ? oclgrind_findings() : NULL;
    const char *complaint = weft_error(context) ? weft_error(context) : findings;
    if (complaint && reports)
        fprintf(stderr, "WEFT_RANDOM_TARGET=%s WEFT_RANDOM_SEED=%" PRId64 " fails: %s\n%s\n",
                row->target, seed, complaint, text ? text : "");
    return !complaint;
}

/* Tries each network of a failed program alone, and reports the whole only if none fails so. */
static int64_t count_failures(const struct row *row, int64_t seed, int64_t count)
{
    if (networks_pass(row, seed, count, false))
        return 0;
    int64_t failures = 0;
    for (int64_t i = 0; i < count; i++)
        failures += !networks_pass(row, seed + i, 1, true);
    if (!failures)
        networks_pass(row, seed, count, true);
    return greater(failures, 1);
}

TEST_EACH(the_default_rules_give_the_interpreters_results, COUNT_OF(rows))
{
    const struct row *row = &rows[_i];
    const char *only = getenv("WEFT_RANDOM_TARGET");
    if (only && strcmp(only, row->target) != 0)
        return;
    if (row->use_runtime)
        row->use_runtime();
    int64_t count = random_setting("WEFT_RANDOM_COUNT", row->count);
    int64_t seed = random_setting("WEFT_RANDOM_SEED", 1 + 100 * (int64_t)_i);
    int64_t failures = 0;
    for (int64_t done = 0; done < count; done += NETWORKS_PER_PROGRAM)
        failures += count_failures(row, seed + done, lesser(NETWORKS_PER_PROGRAM, count - done));
    printf("%s: %" PRId64 " of %" PRId64 " networks failed\n", row->target, failures, count);
    fflush(stdout);
    ck_assert_int_eq(failures, 0);
}
