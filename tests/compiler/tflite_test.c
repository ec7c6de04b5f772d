/* TFLite files: their results against TFLite Micro's, and what is refused. */
#include "tests/support/models.h"
#include "tests/support/opencl.h"
#include "tests/support/tflite_writer.h"

#include "compiler/tflite/operators.h"
#include "compiler/tflite/tflite.h"

#include <math.h>
#include <string.h>

enum {
    CALLS = 3,
    /* A checksum weighs the elements from 1 up to this, in turn. */
    HEAVIEST = 97,
};

static weft_graph *graph_of_text(const char *text)
{
    size_t size = 0;
    const void *bytes = write_tflite(harness, text, &size);
    return weft_model_graph(
        weft_model_parse(context, bytes, size, "model.lite")); /* the mark is enough */
}

/* An array for the tensor's value in each call. */
static weft_array *stream_of(const weft_tensor *tensor)
{
    int64_t shape[WEFT_MAX_RANK] = {CALLS};
    for (int axis = 0; axis < weft_rank(tensor); axis++)
        ck_assert(weft_as_integer(weft_dim(tensor, axis), &shape[axis + 1]));
    return array_of(weft_tensor_type(tensor), weft_rank(tensor) + 1, shape, NULL);
}

static void interpret_stream(const weft_graph *graph, weft_array *const *inputs,
                             weft_array *const *outputs)
{
    weft_array *state = keep_array(weft_state_create(graph));
    weft_array *given[TFLITE_SAMPLE_OUTPUTS], *made[TFLITE_SAMPLE_OUTPUTS];
    for (int entry = 0; entry < CALLS; entry++) {
        for (int i = 0; i < weft_graph_input_count(graph); i++)
            given[i] = keep_array(weft_array_entry(context, inputs[i], entry));
        for (int i = 0; i < weft_graph_output_count(graph); i++)
            made[i] = keep_array(weft_array_entry(context, outputs[i], entry));
        weft_interpret_with_state(graph, given, made, state);
    }
}

static void assert_checksum(const weft_tensor *output, const weft_array *values, double expected)
{
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < weft_array_count(values); i++) {
        double term = weft_array_get_real(values, i) * (double)(1 + (i % HEAVIEST));
        sum += term;
        squares += term * term;
    }
    double tolerance = weft_type_is_float(weft_array_type(values)) ? 2e-5 * sqrt(squares) : 0;
    ck_assert_msg(fabs(sum - expected) <= tolerance, "'%s' has the checksum %.12g, and not %.12g",
                  weft_tensor_name(output), sum, expected);
}

/* Without a target, in the interpreter. */
static void assert_sample_is_right(const tflite_sample *sample, const char *target)
{
    weft_graph *graph = graph_of_text(sample->text);
    assert_ok();
    weft_array *inputs[TFLITE_SAMPLE_OUTPUTS] = {0}, *outputs[TFLITE_SAMPLE_OUTPUTS] = {0};
    for (int i = 0; i < weft_graph_input_count(graph); i++) {
        inputs[i] = stream_of(weft_graph_input(graph, i));
        fill_with_pattern(inputs[i], 100 + (uint32_t)i);
    }
    for (int i = 0; i < weft_graph_output_count(graph); i++)
        outputs[i] = stream_of(weft_graph_output(graph, i));
    if (target)
        weft_run_stream(compiled(scheduled(graph, offloading_target(target), NULL)), inputs,
                        outputs, NULL);
    else
        interpret_stream(graph, inputs, outputs);
    assert_ok();
    for (int i = 0; i < weft_graph_output_count(graph); i++)
        assert_checksum(weft_graph_output(graph, i), outputs[i], sample->checksums[i]);
}

TEST_EACH(the_definitions_give_tflite_micros_results, TFLITE_SAMPLE_COUNT)
{
    assert_sample_is_right(&tflite_samples[_i], NULL);
}

TEST_EACH(compiled_code_gives_them_too, TFLITE_SAMPLE_COUNT)
{
    static const char *const in_turn[] = {"host", "cortex-m55", "c", "host", "cortex-m4", "host"};
    assert_sample_is_right(&tflite_samples[_i], in_turn[_i % COUNT(in_turn)]);
}

static const char *const other_targets[] = {"cortex-m55+cmsis-nn", "hifi4", "adreno"};

TEST_EACH(so_do_vendors_kernels_and_devices, COUNT(other_targets))
{
    use_oclgrind();
    assert_sample_is_right(&tflite_samples[0], other_targets[_i]);
}

static const char *report_of_text(const char *text, const char *target)
{
    const weft_graph *graph = graph_of_text(text);
    const char *report =
        weft_program_report(compiled(scheduled(graph, offloading_target(target), NULL)));
    assert_ok();
    return report;
}

TEST_EACH(a_dead_channel_forces_no_fallback, 2)
{
    const char *report =
        report_of_text("in x INT8[1,4,4,3] 0.05@-3; const w INT8[2,1,1,3] 0.002,1e-12@0/0;"
                       "const b INT32[2] 0.0001@0 =900,1073741000; out y INT8[1,4,4,2] 0.06@-20;"
                       "CONV_2D/1 x,w,b y 0 1 1 0 1 1;",
                       other_targets[_i]);
    assert_contains(report, "offloaded");
    assert_lacks(report, "fallback");
}

TEST(an_average_that_nnlib_may_round_otherwise_is_generated)
{
    assert_contains(report_of_text("in x INT8[1,4,4,3] 0.05@-3; out y INT8[1,2,2,3] 0.05@-3;"
                                   "AVERAGE_POOL_2D/5 x y 1 2 2 2 2 0;",
                                   "hifi5"),
                    "is not known to round as the exact average does");
}

TEST(a_model_whose_tensors_are_all_empty_has_a_report)
{
    assert_contains(report_of_text("var s INT8[0]; out y INT8[0]; RESHAPE s y;", "host"),
                    "int8[0]");
}

TEST(what_is_not_supported_is_refused_in_one_list)
{
    graph_of_text("in x INT8[1,4] 0.1@0; tmp scratch INT8[9]; tmp a INT8[1,4] 0.1@0;"
                  "NpuCall x,scratch a;"
                  "tmp b INT8[1,4] 0.1@0; SVDF a b; tmp c INT8[1,4] 0.1@0; EXP b c;"
                  "tmp d FLOAT32[1,4]; DEQUANTIZE c d; const w INT8[2,4] 0.1@0;"
                  "out e FLOAT32[1,2]; FULLY_CONNECTED/8 d,w,- e 0;"
                  "in u UINT8[4] 0.1@128; out v UINT8[4] 0.1@128; ADD/11 u,u v 0;"
                  "in s STRING[4]; out t STRING[4]; RESHAPE s t;");
    const char *error = formatted("%s", weft_error(context));
    assert_error(WEFT_UNSUPPORTED, "6 nodes are not supported");
    assert_contains(error, "the custom operator 'NpuCall' is not supported");
    assert_contains(error, "the operator SVDF is not supported");
    assert_contains(error, "EXP is not supported for quantised tensors");
    assert_contains(error, "(dynamic-range quantisation) is not supported");
    assert_contains(error, "ADD is not supported for uint8; convert to int8");
    assert_contains(error, "tensors that are STRING are not supported");
}

#define ROW "in x INT8[1,4] 0.1@0; out y INT8[1,4] 0.1@0;"

static const struct {
    const char *text;
    weft_status status;
    const char *message;
} mistakes[] = {
    {"in x INT8[4];", WEFT_BAD_FILE, "it has no output"},
    {ROW "tmp t INT8[1,4] 0.1@0; ADD/11 x,t y 0;", WEFT_BAD_FILE,
     "operator 0, ADD: tensor 2 is read, but has no data"},
    {ROW "const z INT8[1,4] 0.1@0 =1,2; ADD/11 x,z y 0;", WEFT_BAD_FILE,
     "needs 4 bytes, but has 2"},
    {ROW "const z INT8[1,4] 0@0; ADD/11 x,z y 0;", WEFT_BAD_FILE, "must be positive and finite"},
    {ROW "const z INT8[1,4]; ADD/11 x,z y 0;", WEFT_BAD_FILE, "must have one scale and zero point"},
    {ROW "ADD/11 x,x y 4;", WEFT_UNSUPPORTED, "its fused activation is number 4"},
    {ROW "READ_VARIABLE x y;", WEFT_BAD_FILE, "its first input is no VAR_HANDLE's"},
    {ROW "CALL_ONCE/103 - - 1; subgraph; CALL_ONCE/103 - - 1;", WEFT_UNSUPPORTED,
     "weft takes one CALL_ONCE"},
    {"in x INT8[1,4] 0.1@0; out y INT8[1,4] 1e-12@0; QUANTIZE x y;", WEFT_UNSUPPORTED,
     "its scales are too far apart"},
    {"in x INT8[65536,65536]; out y INT8[4]; RESHAPE x y;", WEFT_UNSUPPORTED,
     "2^31 elements or more"},
    {"in x INT8[-1,4]; out y INT8[4]; RESHAPE x y;", WEFT_UNSUPPORTED, "has the extent -1"},
    {"var h INT8[5000,5000]; out y INT8[5000,5000]; RESHAPE h y;", WEFT_UNSUPPORTED,
     "its variables have more than 16777216 elements"},
};

TEST_EACH(a_mistake_is_named, COUNT(mistakes))
{
    ck_assert_ptr_null(graph_of_text(mistakes[_i].text));
    assert_error(mistakes[_i].status, mistakes[_i].message);
}

TEST(another_format_is_told_apart)
{
    weft_model_parse(context, "not a model at all", 18, "model.tflite");
    assert_error(WEFT_BAD_FILE, "model.tflite: it is no TFLite model");
}

/* The copy ends at a guard page. */
TEST(a_file_that_is_cut_short_anywhere_is_refused)
{
    size_t size = 0;
    const char *bytes = write_tflite(harness, ROW "const z INT8[4] 0.1@0; ADD/11 x,z y 0;", &size);
    char *end = (char *)guarded_bytes(size, GUARD_AFTER) + size;
    /* The last byte only ends a string. */
    for (size_t length = 8; length < size - 1; length++) {
        ck_assert_ptr_null(
            weft_model_parse(context, memcpy(end - length, bytes, length), length, "model.tflite"));
        assert_error(WEFT_BAD_FILE, "it is damaged or cut short");
    }
}

TEST(only_inputs_and_outputs_keep_their_names_and_only_short_ones)
{
    const char *fused = formatted("model/dense/MatMul:0/%0500d", 0);
    const weft_graph *graph = graph_of_text(
        formatted("in serving_default/x:0 FLOAT32[4]; tmp inner FLOAT32[4]; out %s FLOAT32[4];"
                  "EXP serving_default/x:0 inner; TANH inner %s;",
                  fused, fused));
    assert_ok();
    ck_assert_str_eq(weft_tensor_name(weft_graph_input(graph, 0)), "serving_default/x:0");
    ck_assert_str_eq(weft_tensor_name(weft_graph_output(graph, 0)), "output_0");
    assert_contains(weft_graph_text(graph), "exp_0: float32[4]");
}

TEST(a_golden_case_may_hold_a_tflite_file)
{
    size_t size = 0;
    const void *bytes = write_tflite(harness, ROW "RELU x y;", &size);
    save_bytes("case/model.tflite", bytes, size);
    ck_assert_ptr_nonnull(weft_model_graph(weft_golden_model(context, "case")));
    save_text("case/model.onnx", "");
    weft_golden_model(context, "case");
    assert_error(WEFT_BAD_FILE, "has both model.onnx and model.tflite");
}

TEST(the_manual_lists_exactly_the_operators_that_are_taken)
{
    const char *section = strstr(load_text(source_path("docs/tflite.md")), "\n## Operators\n");
    ck_assert_ptr_nonnull(section);
    section = formatted("%.*s", (int)(strstr(section + 1, "\n## ") - section), section);
    for (int code = 0; tflite_operator_name(code); code++) {
        const char *name = tflite_operator_name(code);
        bool is_taken = find_tflite_operator(name) ||
                        find_word("VAR_HANDLE ASSIGN_VARIABLE CALL_ONCE", name) >= 0;
        ck_assert_msg(is_taken == (strstr(section, formatted("`%s`", name)) != NULL), "%s", name);
    }
}
