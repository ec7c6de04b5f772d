#include "tests/support/models.h"

#include "targets/target.h"

#include "ir/tensor/tensor.h"

#include <math.h>
#include <string.h>

const char *model_text(const char *graph)
{
    return formatted("<ir_version: 9, opset_import: [\"\" : 21, \"ai.weft\" : 1, "
                     "\"com.microsoft\" : 1]>\nmodel %s\n",
                     graph);
}

weft_graph *graph_from(const char *graph)
{
    const char *text = model_text(graph);
    return weft_model_graph(weft_model_parse(context, text, strlen(text), "model.onnxtxt"));
}

const weft_target *offloading_target(const char *name)
{
    const weft_target *target = weft_find_target(context, name);
    return target && target->vendor ? weft_target_with(context, target, WEFT_TARGET_OFFLOAD, "all")
                                    : target;
}

weft_program *program_from(const char *graph, const char *target, const char *steps)
{
    return compiled(scheduled(graph_from(graph), offloading_target(target), steps));
}

const char *report_on(const char *graph, const char *target)
{
    const char *report = weft_program_report(program_from(graph, target, NULL));
    assert_ok();
    return report;
}

weft_array **random_inputs(const weft_graph *graph, int64_t size)
{
    weft_array **inputs = whole_inputs(graph, size);
    for (int i = 0; i < weft_graph_input_count(graph); i++)
        inputs[i] = random_array(weft_array_type(inputs[i]), weft_array_rank(inputs[i]),
                                 weft_array_shape(inputs[i]));
    return inputs;
}

weft_array *result_of_run(weft_program *program, const weft_graph *graph, weft_array *const *inputs)
{
    weft_array **outputs = new_outputs(graph, inputs);
    return weft_run(program, inputs, outputs) == WEFT_OK ? outputs[0] : NULL;
}

int count_in(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* A program costs a build and an emulator's start, so each sample has several outputs. */
static const char *const samples[SAMPLE_COUNT] = {
    "(float[2, 5, 9, 11] x, float[3, 1009] rows, float16[7, 19] halves) => "
    "(float pooled, float bins, float top, int64 place, float shares, float16 mean)"
    "<int64[1] last = {1}> {"
    " pooled = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (x)"
    " bins = ai.weft.AdaptiveAveragePool <output_size = [4, 3]> (x)"
    " top = ReduceMax(rows, last) place = ArgMax <axis = 1> (rows) shares = Softmax(rows)"
    " mean = ReduceMean(halves, last) }",

    "(int8[1, 9, 9, 19] x) => (int8 y, int8 top, int8 mean)"
    "<float scale = {0.5}, float finer = {0.125}, int8 zero = {-3}, int64[2] axes = {2, 3}> {"
    " planes = Transpose <perm = [0, 3, 1, 2]> (x) " QUANTIZED(
        "AveragePool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1,"
        " count_include_pad = 1>") " y = Transpose <perm = [0, 2, 3, 1]> (pooled)"
                                   " top = MaxPool <kernel_shape = [2, 2]> (planes)"
                                   " real_mean = ReduceMean(reals, axes) mean = "
                                   "QuantizeLinear(real_mean, finer, zero) }",

    "(float[batch, 3, 7, 6] x, float[9, 3, 3, 3] w, float[9, 5] v) => (float y) {"
    " c = Conv <pads = [1, 1, 1, 1]> (x, w) r = Relu(c) g = GlobalAveragePool(r) f = Flatten(g)"
    " m = MatMul(f, v) y = Tanh(m) }",

    "(int8[2, 2, 6, 7] x) => (int8 y)"
    "<float scale = {0.5}, float coarse = {4}, int8 zero = {5}, float[2] scales = {0.25, 0.5},"
    " int8[2, 2, 1, 3] w = {1, -2, 3, 4, -5, 6, -7, 8, 9, 1, 2, -3}, int8 none = {0},"
    " int8[2, 1, 2, 2] d = {1, 2, -3, 4, 2, 0, -1, 1}, int8[2] nones = {0, 0},"
    " int8[6, 2] v = {1, 2, 3, -1, -2, -3, 0, 1, 0, 2, 1, -1}, int32[2] bias = {40, -70}> {"
    " c = QLinearConv <pads = [0, 1, 0, 1]> (x, scale, zero, w, scales, nones, coarse, zero, bias)"
    " e = QLinearConv <group = 2> (c, scale, zero, d, scales, nones, coarse, zero)"
    " y = QLinearMatMul(e, scale, zero, v, scale, none, coarse, zero) }",
};

const char *sample_graph(int index)
{
    return samples[index];
}

/* A vendor's kernel may round an integer the other way. */
static const char *complaint_about_output(const weft_array *actual, const weft_array *expected,
                                          bool may_round)
{
    weft_type type = weft_array_type(expected);
    double tolerance = type == WEFT_F16 ? 2e-3 : 1e-4;
    if (!weft_type_is_float(type))
        tolerance = may_round && type == WEFT_I8;
    if (weft_compare_arrays(context, actual, expected, tolerance, tolerance) == WEFT_OK)
        return NULL;
    return weft_error(context);
}

const char *complaint_about_sample(int index, const weft_target *target)
{
    weft_graph *graph = graph_from(samples[index]);
    weft_program *program = compiled(scheduled(graph, target, NULL));
    if (!program)
        return weft_error(context);
    weft_array **inputs = random_inputs(graph, 3);
    if (index == 0)
        weft_array_set_real(inputs[1], 1500, NAN);
    weft_array **expected = new_outputs(graph, inputs);
    weft_array **actual = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, expected);
    weft_run(program, inputs, actual);
    const char *complaint = weft_error(context);
    for (int i = 0; i < graph->outputs.count && !complaint; i++)
        complaint = complaint_about_output(actual[i], expected[i],
                                           strstr(weft_program_report(program), "offloaded"));
    return complaint;
}
