/* Models in ONNX's text syntax, and a sample of them that every target has to get right. */
#ifndef WEFT_TESTS_SUPPORT_MODELS_H
#define WEFT_TESTS_SUPPORT_MODELS_H

#include "tests/schedules/oracle.h"

/* `graph` is "(inputs) => (outputs) <initializers> { nodes }". */
const char *model_text(const char *graph);
weft_graph *graph_from(const char *graph);
/* The target of that name. If it has a vendor, it offloads all that it can, faster or not. */
const weft_target *offloading_target(const char *name);
/* With `steps` as for `scheduled`. */
weft_program *program_from(const char *graph, const char *target, const char *steps);
const char *report_on(const char *graph, const char *target);
/* An array for each input from random_array, where every run-time size is `size`. */
weft_array **random_inputs(const weft_graph *graph, int64_t size);
/* Runs the program once, and gives its first output. NULL after an error. */
weft_array *result_of_run(weft_program *program, const weft_graph *graph,
                          weft_array *const *inputs);
int count_in(const char *text, const char *part);

/* Between two transposes, from `x` to `y`; the nodes go from `planes` to `pooled`. */
#define CHANNELS_LAST(nodes)                                                                       \
    "{ planes = Transpose <perm = [0, 3, 1, 2]> (x) " nodes                                        \
    " y = Transpose <perm = [0, 2, 3, 1]> (pooled) }"
/* From `planes` to `pooled`, with the initializers `scale` and `zero`. */
#define QUANTIZED(operator)                                                                        \
    "reals = DequantizeLinear(planes, scale, zero) result = "                                      \
    operator" (reals) "                                                                            \
            "pooled = QuantizeLinear(result, scale, zero)"

enum {
    SAMPLE_COUNT = 4
};

/* Compiles a sample, and compares its results with the interpreter's. Gives NULL if they agree. */
const char *complaint_about_sample(int index, const weft_target *target);
const char *sample_graph(int index);

#endif
