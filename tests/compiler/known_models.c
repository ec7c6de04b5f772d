#include "tests/compiler/known_models.h"

#include "tests/support/test.h"

#define OLD_BROADCAST(operator)                                                                    \
    "(float[2, 2, 2] a, float[2] b) => (y) { y = " operator" <broadcast = 1, axis = 1> (a, b) }"
#define OLD_LOGIC(operator)                                                                        \
    "(bool[2, 2] a, bool[2] b) => (y) { y = " operator" <broadcast = 1, axis = 0> (a, b) }"
/* The first `length` elements of x, where the nodes make `length` from the float `n`. */
#define FLOAT_SIZE(constant, nodes)                                                                \
    "(float[n] x) => (y) <float c = {" constant "}, int64[1] zero = {0}> { s = Shape(x)"           \
    " n = Cast <to = 1> (s) " nodes " end = Cast <to = 7> (length) y = Slice(x, zero, end) }"
#define TRANSPOSED(attributes)                                                                     \
    "(float[1, 1, n] x, float[1, 1, 3] w) => (y) { y = ConvTranspose <" attributes "> (x, w) }"
#define ROTARY(interleaved)                                                                        \
    "(float[1, 1, 1, 5] x, float[1, 1, 2] c, float[1, 1, 2] s) => (y) {"                           \
    " y = RotaryEmbedding <rotary_embedding_dim = 4, interleaved = " interleaved "> (x, c, s) }"
#define OPEN_SUM "(float[a, b] x, float[c, d] z) => (y) { y = Add(x, z) }"

/* clang-format off */
const known_model known_models[] = {
    /* Old opsets. */
    {6, OLD_BROADCAST("Add"), {"2 2 2:", "2: 10 20"}, "2 2 2: 11 12 23 24 15 16 27 28"},
    {6, OLD_BROADCAST("Sub"), {"2 2 2:", "2:"}, "2 2 2: 0 1 1 2 4 5 5 6"},
    {6, OLD_BROADCAST("Mul"), {"2 2 2:", "2:"}, "2 2 2: 1 2 6 8 5 6 14 16"},
    {6, OLD_BROADCAST("Div"), {"2 2 2:", "2:"}, "2 2 2: 1 2 1.5 2 5 6 3.5 4"},
    {6, OLD_BROADCAST("Pow"), {"2 2 2:", "2:"}, "2 2 2: 1 2 9 16 5 6 49 64"},
    {6, OLD_BROADCAST("Less"), {"2 2 2:", "2: 2 8"}, "2 2 2: 1 0 1 1 0 0 1 0"},
    {6, OLD_BROADCAST("Greater"), {"2 2 2:", "2: 1 7"}, "2 2 2: 0 1 0 0 1 1 0 1"},
    {6, OLD_BROADCAST("Equal"), {"2 2 2:", "2: 2 7"}, "2 2 2: 0 1 0 0 0 0 1 0"},
    {6, OLD_LOGIC("And"), {"2 2: 0 1 0 1", "2: 1 0"}, "2 2: 0 1 0 0"},
    {6, OLD_LOGIC("Or"), {"2 2: 0 1 0 1", "2: 1 0"}, "2 2: 1 1 0 1"},
    {6, OLD_LOGIC("Xor"), {"2 2: 0 1 0 1", "2: 1 0"}, "2 2: 1 0 0 1"},
    {1, "(float[2] x) => (y) { y = Relu <consumed_inputs = [0]> (x) }", {"2: -1 1"}, "2: 0 1"},
    {6, "(float[2] x) => (y) { y = Dropout <is_test = 1> (x) }", {"2:"}, "2: 1 2"},
    {6, "(float[3] x) => (y) { y = Clip <min = 0.0> (x) }", {"3: -inf 1 inf"},
     "3: 0 1 3.4028234e38"},
    {6, "(float[3] x) => (y) { y = Clip(x) }", {"3: -inf 1 inf"},
     "3: -3.4028234e38 1 3.4028234e38"},
    {10, "(float[2, 4] x) => (y) <float[2] s = {0.6, 0.6}> { y = Resize(x, s) }", {"2 4:"},
     "1 2: 1 3"},
    {10, "(float[2, 4] x) => (y) <float[2] s = {1.5, 0.6}> { y = Resize(x, s) }", {"2 4:"},
     "3 2: 1 3 1 3 5 7"},

    /* Integers are interpolated, and rounded. */
    {18, "(uint8[2] x) => (y) <float[1] s = {2}> { y = Resize <mode = \"linear\"> (x, , s) }",
     {"2: 0 255"}, "4: 0 64 191 255"},
    {18, "(int32[2] x) => (y) <float[1] s = {2}> { y = Resize <mode = \"linear\"> (x, , s) }",
     {"2: -100000001 0"}, "4: -100000001 -75000001 -25000000 0"},

    /* Sizes that pass through floats. */
    {18, FLOAT_SIZE("0.5", "m = Mul(n, c) length = Floor(m)"), {"5:"}, "2: 1 2"},
    {18, FLOAT_SIZE("0.7", "m = Mul(n, c) length = Floor(m)"), {"10:"}, "7:"},
    {18, FLOAT_SIZE("3", "m = Div(n, c) length = Ceil(m)"), {"7:"}, "3:"},
    {18, FLOAT_SIZE("2", "m = Div(n, c) length = Round(m)"), {"5:"}, "2:"},
    {18, FLOAT_SIZE("2", "m = Div(n, c) length = Round(m)"), {"7:"}, "4:"},
    {18, FLOAT_SIZE("7.5", "length = Sub(n, c)"), {"5:"}, "3:"},
    {18, FLOAT_SIZE("12", "m = Div(c, n) length = Min(m, n)"), {"5:"}, "2:"},
    {18, "(float[n] x) => (y) <float one = {1}, float step = {1.5}> {"
         " s = Size(x) n = Cast <to = 1> (s) y = Range(one, n, step) }", {"5:"}, "3: 1 2.5 4"},

    /* A run-time extent of 1 broadcasts. */
    {18, OPEN_SUM, {"2 2:", "2 2:"}, "2 2: 2 4 6 8"},
    {18, OPEN_SUM, {"2 1:", "1 3: 10 20 30"}, "2 3: 11 21 31 12 22 32"},
    {18, OPEN_SUM, {"1 1:", "2 19:"}, "2 19: 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21"
                                     " 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39"},
    {18, OPEN_SUM, {"1 2:", "0 2:"}, "0 2:"},
    {18, "(float[n] x, float[3] z) => (y) { y = Mul(x, z) }", {"1: 2", "3:"}, "3: 2 4 6"},
    {18, "(float[n] x) => (y) <int64[1] last = {-1}, int64[1] end = {9223372036854775807}> {"
         " z = Slice(x, last, end) y = Sub(z, x) }", {"3:"}, "3: 2 1 0"},
    {18, "(float[n] x, float[m] z) => (y) { s = Shape(z) y = Expand(x, s) }", {"1: 7", "2:"},
     "2: 7 7"},
    {18, "(float[n, 1, 2] x, float[m, 2, 1] z) => (y) { y = MatMul(x, z) }", {"1 1 2:", "2 2 1:"},
     "2 1 1: 5 11"},
    {18, "(float[2, 1] x, float[1, 2] z, float[n, m] b) => (y) { y = Gemm(x, z, b) }",
     {"2 1:", "1 2:", "1 1: 10"}, "2 2: 11 12 12 14"},

    /* A function may return its input, or one result twice. */
    {18, "(float[2] x) => (y) { a, b, c = local.Pass(x) s = Add(a, b) y = Mul(s, c) }"
         " <domain: \"local\", opset_import: [\"\" : 18]>"
         " Pass (p) => (p, q, q) { t = Neg(p) q = Add(t, t) }", {"2:"}, "2: 2 8"},

    /* Phases of unequal length, of a dilation prime to the stride, and of one that is not. */
    {18, TRANSPOSED("strides = [2]"), {"1 1 2:", "1 1 3: 1 10 100"}, "1 1 5: 1 10 102 20 200"},
    {18, TRANSPOSED("strides = [2], dilations = [3]"), {"1 1 2:", "1 1 3: 1 10 100"},
     "1 1 9: 1 0 2 10 0 20 100 0 200"},
    {18, TRANSPOSED("strides = [4], dilations = [2], pads = [2, 1]"), {"1 1 2:", "1 1 3: 1 10 100"},
     "1 1 6: 10 0 102 0 20 0"},
    /* An infinity would show a product with an inserted zero. */
    {18, TRANSPOSED("strides = [2]"), {"1 1 2: inf 1", "1 1 3:"}, "1 1 5: inf inf inf 2 3"},

    /* Operators and modes that are newer than Debian's cases. */
    {18, "(float[2] x) => (y) { y = Mish(x) }", {"2: 0 1"}, "2: 0 0.8650984"},
    {24, "(float[2] x) => (y) { y = Swish <alpha = 0.5> (x) }", {"2: 0 2"}, "2: 0 1.4621172"},
    {18, "(uint8[1] a, uint8[1] b) => (y) { p = BitwiseAnd(a, b) q = BitwiseOr(a, b)"
         " r = BitwiseXor(p, q) y = BitwiseNot(r) }", {"1: 12", "1: 10"}, "1: 249"},
    {18, "(uint8[2] a, uint8[2] b) => (y) { y = BitShift <direction = \"LEFT\"> (a, b) }",
     {"2: 1 1", "2: 7 8"}, "2: 128 0"},
    {18, "(float[1, 2] a, float[2, 1] b, float[2, 2] c) => (y) {"
         " y = Einsum <equation = \"ab, cd, bc\"> (a, b, c) }", {"1 2:", "2 1:", "2 2:"}, "1 1: 27"},
    {23, "(float[1, 2, n, 1] q, float[1, 1, n, 1] v) => (y) {"
         " y = Attention <is_causal = 1, softcap = 1.0> (q, v, v) }",
     {"1 2 2 1: 0 0 0 0", "1 1 2 1: 2 4"}, "1 2 2 1: 2 3 2 3"},
    {23, "(float[1, 1, 2, 1] x, bool[2, 2] m) => (y) { y = Attention(x, x, x, m) }",
     {"1 1 2 1:", "2 2: 0 0 1 1"}, "1 1 2 1: 0 1.8807971"},
    {23, ROTARY("0"), {"1 1 1 5:", "1 1 2: 0 1", "1 1 2: 1 0"}, "1 1 1 5: -3 2 1 4 5"},
    {23, ROTARY("1"), {"1 1 1 5:", "1 1 2: 0 1", "1 1 2: 1 0"}, "1 1 1 5: -2 1 3 4 5"},
    {20, "(float[1, 2, 3] x) => (y) <int64[4] s = {1, 1, 1, 2}> { y = AffineGrid(x, s) }",
     {"1 2 3:"}, "1 1 2 2: 2.5 4 3.5 8"},
    {18, "(float[n] x) => (y) <int64[1] s = {2}> {"
         " y = Resize <mode = \"linear\", antialias = 1> (x, , , s) }", {"4:"}, "2: 1.625 3.375"},
    {18, "(float[n] x, float[m] z) => (y) { a = Shape(z) b = Shape(x) p = Cast <to = 1> (a)"
         " q = Cast <to = 1> (b) s = Div(p, q) y = Resize(x, , s) }", {"2:", "4:"}, "4: 1 1 2 2"},

    {18, "(float[1, 4, n] x) => (y) <int64[1] s = {5}, int64[1] k = {2}> {"
         " y = Col2Im <strides = [2], dilations = [2], pads = [1, 1]> (x, s, k) }",
     {"1 4 3:"}, "1 2 5: 0 6 0 8 0 0 18 0 20 0"},

    /* Transforms of a run-time length, of a padded signal, and back from one side of a spectrum. */
    {20, "(float[1, n, 1] x) => (y) { y = DFT <onesided = 1> (x) }", {"1 4 1:"},
     "1 3 2: 10 0 -2 2 -2 0"},
    {20, "(float[2, 2] x) => (y) <int64 n = {4}> { y = DFT(x, n) }", {"2 2:"},
     "4 2: 4 6 5 -1 -2 -2 -3 5"},
    {20, "(float[3, 2] x) => (y) { y = DFT <inverse = 1, onesided = 1> (x) }",
     {"3 2: 10 0 -2 2 -2 0"}, "4 1: 1 2 3 4"},
    {17, "(float[1, n] x) => (y) <int64 s = {3}, float[2] w = {1, 0.5}> { y = STFT(x, s, w) }",
     {"1 6:"}, "1 2 2 2: 2 0 0 0 6.5 0 1.5 0"},

    /* Sequences. The loop's carried tensor grows, as in PyTorch's export of as_strided. */
    {18, "(float[2, n] x) => (y) <int64 last = {-1}> { s = SplitToSequence <keepdims = 0> (x)"
         " y = SequenceAt(s, last) }", {"2 3:"}, "3: 4 5 6"},
    {18, "(float[1] x) => (y) <int64 n = {3}> { e = SequenceEmpty()"
         " last, all = Loop <body = turn (int64 i, bool c, a, s) => (c, b, u) {"
         " t = Identity(s) u = SequenceInsert(t, a) f = Cast <to = 1> (i) m = Mul(a, f)"
         " b = Concat <axis = 0> (a, m) }> (n, , x, e) y = ConcatFromSequence <axis = 0> (all) }",
     {"1: 5"}, "7: 5 5 0 5 0 5 0"},

    /* Operators that ONNX's own cases leave out. */
    {24, "(float[1, 3, 1] x, float[1, 1, 1] u, int64[1] i) => (y) { y = TensorScatter(x, u, i) }",
     {"1 3 1:", "1 1 1: 9", "1: 1"}, "1 3 1: 1 9 3"},
    {18, "(float[1, 1, 2] x) => (y) { y = GlobalLpPool(x) }", {"1 1 2: 3 -4"}, "1 1 1: 5"},
    {18, "(float[1, 1, 3] x) => (y) { y = LpPool <kernel_shape = [2], p = 1> (x) }",
     {"1 1 3: 3 -4 1"}, "1 1 2: 7 5"},
    {18, "(float[2, 2] x) => (y) { y = LpNormalization(x) }", {"2 2: 3 -4 0 0"},
     "2 2: 0.6 -0.8 0 0"},
    {20, "(float[2] x) => (y) { y = Gelu(x) }", {"2: 1 -1"}, "2: 0.84134475 -0.15865525"},
    {18, "(float[1, 4, 1] x, float[2] s, float[2] b) => (y) {"
         " y = GroupNormalization <num_groups = 2, epsilon = 0.0> (x, s, b) }",
     {"1 4 1:", "2:", "2: 10 20"}, "1 4 1: 9 11 18 22"},
    {21, "(float[1, 4, 1] x, float[4] s, float[4] b) => (y) {"
         " y = GroupNormalization <num_groups = 2, epsilon = 0.0> (x, s, b) }",
     {"1 4 1:", "4:", "4:"}, "1 4 1: 0 4 0 8"},
    {23, "(float[2] x, float[2] s) => (y) { y = RMSNormalization <epsilon = 0.0> (x, s) }",
     {"2: 1 7", "2:"}, "2: 0.2 2.8"},
    {11, "(float[1, 2, 2] x) => (y) { y = Softmax(x) }", {"1 2 2: 3 3 3 3"},
     "1 2 2: 0.25 0.25 0.25 0.25"},
    {18, "(float[1, 1, 5] x) => (y) { y = ai.weft.AdaptiveAveragePool <output_size = [2]> (x) }",
     {"1 1 5:"}, "1 1 2: 2 4"},
    {18, "(float[1, 1, 5] x) => (y) { y = ai.weft.AdaptiveMaxPool <output_size = [2]> (x) }",
     {"1 1 5:"}, "1 1 2: 3 5"},
    {18, "(float[1, 1, 3] x) => (y) {"
         " y = ai.weft.AveragePool <kernel_shape = [2], divisor_override = 4> (x) }",
     {"1 1 3:"}, "1 1 2: 0.75 1.25"},
    {18, "(float[3] x, int32[2] n) => (y) { y = ai.weft.SegmentReduce(x, n) }", {"3:", "2:"},
     "2: 1 5"},
    {18, "(int32[2] o, int32[2] n, float[3] x) => (float[3] y) {"
         " m, y = ai.weft.PermuteSparse1D(o, n, x) }", {"2: 1 0", "2:", "3:"}, "3: 2 3 1"},
    {18, "(int32[2] o, int32[2, 2] n, float[5] x) => (float[5] y) {"
         " m, y = ai.weft.PermuteSparse2D(o, n, x) }", {"2: 1 0", "2 2: 1 1 2 1", "5:"},
     "5: 3 4 5 1 2"},
};
/* clang-format on */

const int known_model_count = COUNT(known_models);

const char *known_model_text(const known_model *known)
{
    return formatted("<opset_import: [\"\" : %d, \"ai.weft\" : 1, \"local\" : 1, "
                     "\"com.microsoft\" : 1]> g %s",
                     known->opset, known->graph);
}
