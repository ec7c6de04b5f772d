/* Helium's own instructions, and the graphs that LLVM gets wrong for it when it is given portable
 * operations. codegen/llvm/helium.c has the causes. */
#include "ir/expr/expr.h"
#include "tests/support/models.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

enum {
    COMPILE_SECONDS = 30
};

/* Both the compiler and the program have a time limit, since some of these faults are hangs. */
static weft_program *helium_program(const weft_graph *graph, const char *steps)
{
    const weft_target *target = weft_target_with(context, weft_find_target(context, "cortex-m55"),
                                                 WEFT_TARGET_TIMEOUT, "20");
    signal(SIGALRM, SIG_DFL);
    alarm(COMPILE_SECONDS);
    weft_program *program = compiled(scheduled(graph, target, steps));
    weft_program_assembly(program);
    alarm(0);
    assert_ok();
    return program;
}

/* Holds the graph against the interpreter, and gives its assembly. */
static const char *checked_assembly(const char *text, const char *steps, double tolerance)
{
    weft_graph *graph = graph_from(text);
    weft_program *program = helium_program(graph, steps);
    weft_array **inputs = random_inputs(graph, 0);
    weft_array **expected = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, expected);
    weft_array *actual = result_of_run(program, graph, inputs);
    assert_ok();
    assert_close(actual, expected[0], tolerance);
    return weft_program_assembly(program);
}

TEST(an_integer_keeps_a_scale_that_is_a_power_of_two)
{
    checked_assembly("(int8[40] x) => (float y) <float scale = {0.03125}> {"
                     " y = DequantizeLinear(x, scale) }",
                     "split y i0 16\nvectorize y i0.inner\n", 0);
}

/* This is the plain conversion that lowering makes. The 5 is also the number of fraction bits. */
TEST(a_float_keeps_a_scale_that_is_a_power_of_two)
{
    weft_tensor *x = input_of("x", WEFT_F32, SHAPE(4));
    weft_expr *i = weft_axis("i", weft_dim(x, 0));
    weft_expr *scaled = weft_mul(WEFT_AT(x, i), weft_real(context, WEFT_F32, 32));
    weft_expr *whole = make_conversion(EXPR_CONVERT, WEFT_I32, scaled);
    weft_graph *graph = GRAPH(weft_compute("y", WEFT_EXPRS(i), weft_add_int(whole, 5)));
    weft_array *reals = array_of(WEFT_F32, SHAPE(4), (double[]){0.25, -1.5, 3, 100});
    weft_array *actual = result_of_run(helium_program(graph, "vectorize y i\n"), graph, &reals);
    assert_ok();
    assert_close(actual, array_of(WEFT_I32, SHAPE(4), (double[]){13, -43, 101, 3205}), 0);
}

/* In each, the counter of an inner loop is used only for the address of a gather or a scatter. */
static const char *const indexed_loops[][2] = {
    {"(float[8, 2] x) => (float y) { y = Softmax(x) }", NULL},
    {"(float[8, 2] x) => (float y) { y = Neg(x) }",
     "split y i0 4\nreorder y i0.outer i1 i0.inner\nvectorize y i0.inner\n"},
    /* A channel shuffle. */
    {"(float[1, 6, 28] x) => (float y) <int64[4] groups = {1, 6, 4, 7}> {"
     " grouped = Reshape(x, groups) y = Transpose <perm = [0, 1, 3, 2]> (grouped) }",
     "reorder y i0 i2 i1 i3\nvectorize y i3\n"},
    {"(float[4, 10, 9] x) => (float y) { y = MaxPool <kernel_shape = [5], dilations = [2]> (x) }",
     "reorder y c x rx n\nvectorize y n\n"},
};

TEST_EACH(a_loop_with_a_gather_or_a_scatter_keeps_its_count, COUNT(indexed_loops))
{
    checked_assembly(indexed_loops[_i][0], indexed_loops[_i][1], 1e-5);
}

/* The offsets of 16 rows fit in lanes of 8, 16 or 32 bits, and the last rows are under a mask. */
static const struct {
    const char *type;
    const char *shape;
    const char *gather;
    const char *scatter;
} columns[] = {
    {"int8", "19, 17", "vldrb.u8", "vstrb.8"},     {"bool", "19, 18", "vldrb.u16", "vstrb.16"},
    {"int8", "5, 4400", "vldrb.u32", "vstrb.32"},  {"float16", "19, 17", "vldrh.u16", "vstrh.16"},
    {"int16", "5, 4400", "vldrh.u32", "vstrh.32"}, {"float", "19, 17", "vldrw.u32", "vstrw.32"},
    {"int64", "19, 17", "vldrw.u32", "vstrw.32"},
};

TEST_EACH(columns_are_gathered_and_scattered, COUNT(columns))
{
    const char *type = columns[_i].type;
    const char *assembly = checked_assembly(
        formatted("(%s[%s] x) => (%s y) { y = Identity(x) }", type, columns[_i].shape, type),
        "split y i0 16\nreorder y i0.outer i1 i0.inner\nvectorize y i0.inner\n", 0);
    assert_contains(assembly, columns[_i].gather);
    assert_contains(assembly, columns[_i].scatter);
}

/* Half of the lanes come from the even bytes of a register, and are then widened. */
TEST(a_widened_shuffle_compiles)
{
    checked_assembly(
        "(int8[1, 2, 9, 2] planes) => (int8 pooled) <float scale = {0.5}, int8 zero = {3}>"
        " { " QUANTIZED("AveragePool <kernel_shape = [3, 2], pads = [1, 0, 1, 0]>") " }",
        NULL, 0);
}

/* Where LLVM puts a pool depends on the length of all the code before it, so there must be none. */
TEST(no_literals_lie_among_the_instructions)
{
    const char *assembly =
        checked_assembly("(float[8, 2] x) => (float y) { y = Softmax(x) }", NULL, 1e-5);
    ck_assert_int_eq(count_in(assembly, ".LCPI"), 0);
}

/* Each compares the lanes with a constant, with zero, or with a number that is read at run time. */
static const char *const orderings[] = {
    "y = Less(x, two)",
    "y = LessOrEqual(x, two)",
    "y = Greater(x, two)",
    "y = Less(x, zero)",
    "y = LessOrEqual(x, zero)",
    "y = GreaterOrEqual(x, zero)",
    "y = Less(x, limit)",
    "y = GreaterOrEqual(limit, x)",
    "y = Relu(x)",
    "y = Clip(x, zero, two)",
    "y = Max(x, limit)",
    "y = Min(x, limit)",
    "y = Exp(x)",
};

TEST_EACH(nan_is_neither_below_nor_above_a_number, COUNT(orderings))
{
    weft_graph *graph = graph_from(
        formatted("(float[4] x, float[1] limit) => (y) <float zero = {0}, float two = {2}> { %s }",
                  orderings[_i]));
    weft_array *inputs[] = {array_of(WEFT_F32, SHAPE(4), (double[]){NAN, -1, 2, 3}),
                            array_of(WEFT_F32, SHAPE(1), (double[]){2})};
    weft_array **expected = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, expected);
    weft_array *actual = result_of_run(helium_program(graph, "vectorize y i0\n"), graph, inputs);
    assert_ok();
    assert_close(actual, expected[0], 1e-6);
}
