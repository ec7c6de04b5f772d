/* The forms that quantisers write: ONNX Runtime's own operators, 4-bit tensors and dense layers. */
#include "tests/compiler/known_models.h"
#include "tests/support/models.h"

#include "compiler/onnx/tensor.h"

#define PARAMETERS                                                                                 \
    "float s = {0.5}, float t = {0.2}, float u = {0.7}, uint8 z = {3}, uint8 w = {10}"

/* These results are those of ONNX Runtime 1.24. */
/* clang-format off */
static const known_model recorded[] = {
    {21, "(uint8[4] a, uint8[1] b) => (y) <" PARAMETERS "> { y = com.microsoft.QLinearAdd(a, s, z, "
     "b, t, w, u, w) }",
     {"4: 0 7 100 255", "1: 201"}, "4: 62 67 134 245"},
    {21, "(uint8[3] a) => (y) <" PARAMETERS "> { y = com.microsoft.QLinearLeakyRelu <alpha = 0.3> "
     "(a, s, w, t, w) }",
     {"3: 0 9 30"}, "3: 2 9 60"},
    {21, "(uint8[3] a) => (y) <" PARAMETERS ", float v = {0.004}> { y = "
     "com.microsoft.QLinearSigmoid(a, s, w, v, z) }",
     {"3: 0 9 14"}, "3: 5 97 223"},
    {21, "(uint8[1, 2, 2] a) => (y) <" PARAMETERS ", float v = {0.00390625}, uint8 o = {0}> { y = "
     "com.microsoft.QLinearSoftmax <opset = 13> (a, s, w, v, o) }",
     {"1 2 2: 1 2 3 6"}, "1 2 2: 97 159 47 209"},
    {21, "(uint8[1, 2, 2] a) => (y) <" PARAMETERS ", float v = {0.00390625}, uint8 o = {0}> { y = "
     "com.microsoft.QLinearSoftmax <opset = 11, axis = 1> (a, s, w, v, o) }",
     {"1 2 2: 1 2 3 6"}, "1 2 2: 15 24 40 178"},
    {21, "(uint8[1, 1, 2, 3] a) => (y) <" PARAMETERS "> { y = com.microsoft.QLinearAveragePool "
     "<kernel_shape = [2, 2]> (a, s, z, t, w) }",
     {"1 1 2 3: 1 9 30 4 51 7"}, "1 1 1 2: 43 63"},
    {21, "(uint8[1, 3, 2] a) => (y) <" PARAMETERS "> { y = com.microsoft.QLinearAveragePool "
     "<kernel_shape = [2], channels_last = 1> (a, s, z, u, w) }",
     {"1 3 2: 1 9 30 4 51 6"}, "1 2 2: 19 12 37 11"},
    {21, "(uint8[1, 1, 2, 3] a) => (y) <" PARAMETERS "> { y = "
     "com.microsoft.QLinearGlobalAveragePool <channels_last = 1> (a, s, z, u, w) }",
     {"1 1 2 3: 1 9 30 4 51 6"}, "1 1 1 3: 10 29 21"},
    {21, "(uint8[2] a, uint8[1] b) => (y) <" PARAMETERS "> { y = com.microsoft.QLinearConcat <axis "
     "= 0> (u, w, a, s, z, b, u, w) }",
     {"2: 0 200", "1: 77"}, "3: 8 151 77"},
    {21, "(bool[2] c, uint8[2] a, uint8[2] b) => (y) <" PARAMETERS "> { y = "
     "com.microsoft.QLinearWhere(c, a, s, z, b, t, w, u, w) }",
     {"2: 1 0", "2: 50 60", "2: 70 80"}, "2: 44 30"},
    {21, "(uint8[1, 3] a) => (y) <" PARAMETERS ", int8[2, 3] b = {1, -2, 3, 4, 5, -6}, float[2] v ="
     " {0.1, 0.3}, int8[2] o = {0, 0}, int32[2] c = {70, 20}> { y = "
     "com.microsoft.QGemm <transB = 1, alpha = 2.0> (a, s, z, b, v, o, c, u, w) }",
     {"1 3: 40 20 9"}, "1 2: 23 103"},
    {21, "(uint8[1, 2] a) => (y) <" PARAMETERS ", uint8[2, 2] b = {1, 20, 3, 40}> { y = "
     "com.microsoft.QGemm(a, s, z, b, t, w) }",
     {"1 2: 40 20"}, "1 2: -45.200001 88"},
    {21, "(float[1, 1, 1, 3] x, float[1, 1, 1, 2] r) => (y) <float[1, 1, 1, 2] k = {1,"
     " -2}, float[1] b = {0.5}> { y = com.microsoft.FusedConv <activation = "
     "\"Clip\", activation_params = [-2.0, 6.0]> (x, k, b, r) }",
     {"1 1 1 3: 1 2 -5", "1 1 1 2: 1 1"}, "1 1 1 2: -1.5 6"},
    {21, "(float[1, 2] x) => (y) <float[2, 2] k = {1, -2, 3, -4}> { y = "
     "com.microsoft.FusedGemm <activation = \"LeakyRelu\", activation_alpha = 0.25> "
     "(x, k) }",
     {"1 2: 1 2"}, "1 2: 7 -2.5"},
    {21, "(float[1, 3] x) => (y) <int8[3, 2] k = {1, -2, 3, -4, 5, 6}, float[2] v = "
     "{0.5, 2}, float[2] b = {1, 2}> { y = com.microsoft.DynamicQuantizeMatMul(x, "
     "k, v, , b) }",
     {"1 3: -1 0.25 2"}, "1 2: 5.8705883 28.023529"},
    {21, "(uint8[1, 2] a) => (y) <" PARAMETERS ", uint8[2, 2] b = {1, 20, 3, 40}> { y = "
     "com.microsoft.MatMulIntegerToFloat(a, b, s, t, z, w) }",
     {"1 2: 40 20"}, "1 2: -45.200001 88"},
    {21, "(float[1, 17] x) => (y) <uint8[1, 2, 8] k = {16, 50, 84, 118, 152, 186, 220,"
     " 254, 7, 0, 0, 0, 0, 0, 0, 0}, float[2] v = {0.5, 2}, uint8[1] o = {57}, "
     "float[1] b = {100}> { y = com.microsoft.MatMulNBits <K = 17, N = 1, "
     "block_size = 16, bits = 4> (x, k, v, o, , b) }",
     {"1 17:"}, "1 1: 304"},
    {21, "(float[1, 3] x) => (y) <uint8[1, 1, 16] k = {0, 130, 255, 0, 0, 0, 0, 0, 0, "
     "0, 0, 0, 0, 0, 0, 0}, float[1] v = {0.5}> { y = com.microsoft.MatMulNBits <K"
     " = 3, N = 1, block_size = 16, bits = 8> (x, k, v) }",
     {"1 3:"}, "1 1: 128.5"},
    {21, "(float[2] x) => (y) <float s = {0.5}, int16 z = {7}> { q = "
     "com.microsoft.QuantizeLinear(x, s, z) y = com.microsoft.DequantizeLinear(q, "
     "s, z) }",
     {"2: 1.3 -20000"}, "2: 1.5 -16387.5"},
    {21, "(float[4] x) => (y) { q, s, z = DynamicQuantizeLinear(x) y = "
     "DequantizeLinear(q, s, z) }",
     {"4: -1 0.3 2 4.1"}, "4: -1 0.29999998 2 4.0999999"},
    {21, "(float[2] x) => (y) { q, y, z = DynamicQuantizeLinear(x) }",
     {"2: 0 0"}, ": 1"},
};

/* These were worked out from the definitions. */
static const known_model derived[] = {
    {21, "(int8[3] a, int8[3] b) => (y) <" PARAMETERS "> {"
     " y = com.microsoft.QLinearMul(a, s, , b, t, , u) }",
     {"3: -9 7 100", "3: 5 -3 100"}, "3: -6 -3 127"},
    {21, "(float[2] x) => (y) { y = com.microsoft.Gelu(x) }", {"2: -1 2"}, "2: -0.15865525 1.9544997"},
    {21, "(float[2] x) => (y) { y = com.microsoft.BiasGelu(x, x) }", {"2: -0.5 1"},
     "2: -0.15865525 1.9544997"},
    {21, "(float[2] x) => (y) { y = com.microsoft.FastGelu(x) }", {"2: -1 2"},
     "2: -0.15880801 1.9545977"},
    {21, "(float[1] x) => (y) { y = com.microsoft.QuickGelu(x) }", {"1: 1"}, "1: 0.84579577"},
    {21, "(float[1, 2, 1] a, float[2, 2] b) => (y) {"
     " y = com.microsoft.FusedMatMul <transA = 1, transB = 1, alpha = 0.5> (a, b) }",
     {"1 2 1:", "2 2:"}, "1 1 2: 2.5 5.5"},
    {21, "(float[2] x) => (y) { y = SimplifiedLayerNormalization <epsilon = 0.0> (x, x) }",
     {"2: 1 7"}, "2: 0.2 9.8"},
    {21, "(float[1, 2] x, float[2] k) => (y) {"
     " n, , , s = com.microsoft.SkipLayerNormalization(x, x, k, k, k) y = Add(n, s) }",
     {"1 2:", "2: 10 20"}, "1 2: 12 64"},
    {21, "(float[1, 2] x, float[2] k) => (y) {"
     " y = com.microsoft.SkipSimplifiedLayerNormalization(x, x, k, k) }",
     {"1 2: 0 2", "2: 1 3"}, "1 2: 0.2 4.2"},
    {21, "(float[3] x) => (y) <float s = {1}, int4 z = {-2}> { y = QuantizeLinear(x, s, z) }",
     {"3: -20 3 20"}, "3: -8 1 7"},
    {21, "(float[3] x) => (y) <float s = {1}> { y = QuantizeLinear <output_dtype = 21> (x, s) }",
     {"3: -20 3 20"}, "3: 0 3 15"},
    {21, "(int64[1] i) => (y) <int4[2, 3] k = {1, 2, 3, -8, 7, 5}, float[2, 2] v = {1, 1, 2, 10},"
     " int4[2, 2] o = {0, 0, 1, -1}> {"
     " y = com.microsoft.GatherBlockQuantized <block_size = 2> (k, i, v, o) }",
     {"1: 1"}, "1 3: -18 12 60"},
};
/* clang-format on */

TEST_EACH(an_operator_gives_the_result_of_onnx_runtime, COUNT(recorded))
{
    assert_known_result(&recorded[_i]);
}

TEST_EACH(an_operator_gives_the_result_of_its_definition, COUNT(derived))
{
    assert_known_result(&derived[_i]);
}

TEST(a_chain_of_qlinear_operators_uses_no_float)
{
    const char *report = report_on(
        "(uint8[1, 2, 4, 4] a) => (y) <" PARAMETERS ", int8[2, 2] k = {1, 2, 3, 4}, int8 o = {0},"
        " int32[2] bias = {5, 6}> {"
        " b = com.microsoft.QLinearAdd(a, s, z, a, t, w, u, w)"
        " c = com.microsoft.QLinearMul(b, u, w, a, s, z, u, z)"
        " d = com.microsoft.QLinearConcat <axis = 2> (t, z, c, u, z, a, s, z)"
        " e = com.microsoft.QLinearGlobalAveragePool(d, t, z, s, z) f = Flatten(e)"
        " g = com.microsoft.QGemm(f, s, z, k, t, o, bias, u, w)"
        " y = com.microsoft.QLinearSigmoid(g, u, w, t, z) }",
        "host");
    assert_contains(report, "Every kernel computes in integers");
}

static const char *const bad_nodes[][2] = {
    {"com.microsoft.QLinearAdd(x, x)", "wrong number of inputs"},
    {"com.microsoft.QLinearSigmoid(x, , , x)", "QLinearSigmoid node"},
    {"com.microsoft.FusedGemm <activation = \"Frob\"> (x, x)", "no activation Frob"},
    {"com.microsoft.MatMulNBits <K = 2, N = 2, block_size = 16, bits = 3> (x, k, x)",
     "'bits' is 3"},
    {"com.microsoft.MatMulNBits <K = 2, N = 2, block_size = 16> (x, k, x)", "MatMulNBits node"},
    {"com.microsoft.QAttention(x)", "no operator com.microsoft.QAttention"},
    {"Cast <to = 22> (x)", "int4"},
    {"Constant <value = int4[1] {8}> ()", "does not fit in 4 bits"},
};

TEST_EACH(a_bad_node_is_refused_with_its_cause, COUNT(bad_nodes))
{
    ck_assert_ptr_null(graph_from(
        formatted("(float[2, 2] x) => (y) <uint8[1] k = {1}> { y = %s }", bad_nodes[_i][0])));
    assert_contains(weft_error(context), bad_nodes[_i][1]);
}

/* Three int4 elements, as raw_data and as int32_data. */
static const unsigned char nibble_tensors[][9] = {{8, 3, 16, 22, 74, 2, 0x78, 0x0F},
                                                  {8, 3, 16, 22, 42, 2, 0x78, 0x0F}};

TEST_EACH(a_file_has_two_4_bit_integers_in_a_byte, COUNT(nibble_tensors))
{
    assert_close(keep_array(onnx_parse_tensor(context, nibble_tensors[_i], 8)),
                 array_of(WEFT_I8, SHAPE(3), VALUES(-8, 7, -1)), 0);
}

/* From `a` and `q` to `sums`, which is always 0.5 * (x - 3) @ (q * v) + (1, -2). */
static const char *const dense_layers[] = {
    "k = DequantizeLinear <axis = 1> (q, v) m = MatMul(a, k) sums = Add(m, b)",
    "k = DequantizeLinear <axis = 1> (q, v) m = MatMul(a, k) sums = Add(b, m)",
    "p = Transpose(q) f = DequantizeLinear <axis = 0> (p, v) k = Transpose(f) m = MatMul(a, k)"
    " sums = Add(m, b)",
};

static const char *dense_model(int form)
{
    return formatted(
        "(int8[1, 3] x) => (y) <float s = {0.5}, int8 z = {3}, int8[3, 2] q = {1, -2, 3, 4, 5, -6},"
        " float[2] v = {0.25, 0.5}, int32[2] c = {8, -8}, float[2] step = {0.125, 0.25}> {"
        " a = DequantizeLinear(x, s, z) b = DequantizeLinear <axis = 0> (c, step) %s"
        " r = Relu(sums) y = QuantizeLinear(r, s, z) }",
        dense_layers[form]);
}

TEST_EACH(a_matmul_and_an_add_are_one_integer_layer, COUNT(dense_layers))
{
    const char *model = dense_model(_i);
    assert_known_result(&(known_model){21, model, {"1 3: 7 23 11"}, "1 2: 31 11"});
    assert_contains(report_on(model, "host"), "Every kernel computes in integers");
    assert_contains(report_on(model, "cortex-m4+cmsis-nn"), "arm_fully_connected");
}

TEST(a_version_1_schedule_finds_the_float_stages_of_a_dense_layer)
{
    static const char steps[] = "weft-schedule 1\ninline a\nsplit m rk 2\n";
    weft_graph *graph = graph_from(dense_model(0));
    weft_schedule *schedule = weft_schedule_create(graph, level_at(0));
    ck_assert_str_eq(weft_schedule_text(schedule), "weft-schedule 2\n");
    weft_replay(schedule, steps, sizeof steps - 1, "old");
    assert_ok();
    ck_assert_str_eq(weft_schedule_text(schedule), steps);
    weft_array *x = array_of(WEFT_I8, SHAPE(1, 3), VALUES(7, 23, 11));
    assert_close(result_of_run(compiled(schedule), graph, &x),
                 array_of(WEFT_I8, SHAPE(1, 2), VALUES(31, 11)), 0);
}
