/* Run-time sizes with bounds, and the shapes of outputs, on every back end. */
#include "tests/support/models.h"

#include <string.h>

static const char model[] = "(float[n, 64] x, float[64, 64] w) => (y, z) {"
                            " a = MatMul(x, w) y = MatMul(a, w)"
                            " t = Transpose(x) z = Concat <axis = 1> (t, t) }";

static weft_model *bounded_model(int64_t low, int64_t high)
{
    const char *text = model_text(model);
    weft_model *parsed = weft_model_parse(context, text, strlen(text), "model.onnxtxt");
    weft_model_bind_dim_range(parsed, "n", low, high);
    return parsed;
}

/* No kernel is called, so an idle thread pool is all the runtime that is linked. */
static const struct {
    const char *target;
    const char *compiler;
    const char *file;
    const char *runner;
} builds[] = {
    {"host", C_COMPILER, "model.o", "env"},
    {"armv7", "arm-linux-gnueabihf-gcc", "model.o", "qemu-arm"},
    {"c", C_COMPILER, "model.c", "env"},
    {"opencl", C_COMPILER, "model.c", "env"},
};

/* The size past 2^32 would pass for 5 if only its low bits were checked. */
static const char caller[] =
    "#include \"model.h\"\n#include <assert.h>\n#include <stdio.h>\n"
    "void weft_rt1_parallel_for(void) {}\n"
    "const char *weft_rt1_opencl_error(int status) { (void)status; return \"\"; }\n"
    "int main(void) {\n"
    "    int64_t shape[MODEL_OUT_Z_RANK], refused[] = {-1, 1, 41, 4294967301};\n"
    "    for (int n = MODEL_DIM_N_MIN; n <= MODEL_DIM_N_MAX; n++)\n"
    "        assert(model_workspace_size(n) <= MODEL_WORKSPACE_SIZE);\n"
    "    assert(model_workspace_size(40) == MODEL_WORKSPACE_SIZE);\n"
    "    for (int i = 0; i < 4; i++)\n"
    "        assert(model_output_shape(0, refused[i], shape) && "
    "!model_workspace_size(refused[i]));\n"
    "    assert(model_output_shape(1, 7, shape) == 0);\n"
    "    printf(\"%d %d %d; %s; %s\", (int)shape[0], (int)shape[1], MODEL_OUT_Z_MAX_COUNT,\n"
    "           model_error(model_output_shape(0, 1, shape)),\n"
    "           model_error(model_output_shape(2, 7, shape)));\n}\n";

TEST_EACH(a_caller_learns_the_workspace_and_the_shapes, COUNT(builds))
{
    weft_graph *graph = weft_model_graph(bounded_model(2, 40));
    weft_ship(compiled(scheduled(graph, weft_find_target(context, builds[_i].target), NULL)),
              "model", ".");
    assert_ok();
    assert_success(RUN(builds[_i].compiler, "-static", "-ffunction-sections", "-fdata-sections",
                       "-Wl,--gc-sections", save_text("caller.c", caller), builds[_i].file,
                       "model-shape.c", "model-error.c", "-o", "caller"));
    ck_assert_str_eq(assert_success(RUN(builds[_i].runner, "./caller")),
                     "64 14 5120; the size 'n' must be from 2 to 40; "
                     "there is no output of that index");
}

static const char *const running[] = {"host", "c", "cortex-m55"};

TEST_EACH(code_that_counts_on_the_bounds_is_right_at_both, COUNT(running))
{
    weft_graph *graph = weft_model_graph(bounded_model(2, 7));
    weft_program *program =
        compiled(scheduled(graph, weft_find_target(context, running[_i]), NULL));
    assert_matches(program, graph, whole_inputs(graph, 2), 0);
    assert_matches(program, graph, whole_inputs(graph, 7), 0);
}

TEST(arrays_outside_the_bounds_are_refused)
{
    weft_model *parsed = bounded_model(2, 7);
    weft_graph *graph = weft_model_graph(parsed);
    weft_array **inputs = whole_inputs(graph, 8), *others[2];
    weft_graph_create_outputs(graph, inputs, others);
    assert_error(WEFT_BAD_DATA, "'n' must be from 2 to 7, but is 8");
    weft_model_graph_for(parsed, inputs, others);
    assert_error(WEFT_BAD_DATA, "'n', which must be from 2 to 7");
}

TEST(equal_bounds_fix_a_size_and_falling_ones_are_refused)
{
    ck_assert_int_eq(weft_graph_sizes(weft_model_graph(bounded_model(3, 3))).count, 0);
    bounded_model(3, 2);
    assert_error(WEFT_BAD_ARGUMENT, "from 3 down to 2");
}

/* weft_add_model includes all of a model's C files in one. */
TEST(the_shapes_and_the_kernels_can_share_a_translation_unit)
{
    weft_ship(program_from("(float[n] x, float[m] z) => (y) <int64[1] a = {0}, int64[1] b = {9}> {"
                           " s = Add(x, z) y = Slice(s, a, b) }",
                           "c", NULL),
              "model", ".");
    assert_ok();
    assert_success(RUN(C_COMPILER, "-std=c99", "-Wall", "-Wextra", "-Werror", "-c",
                       save_text("all.c", "#include \"model.c\"\n#include \"model-shape.c\"\n")));
}
