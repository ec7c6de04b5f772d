/* Every back end's <name>_workspace_size gives 0 for sizes that <name>_run refuses. */
#include "tests/support/models.h"

#include <stdlib.h>

/* Only the one function is called, so an idle thread pool is all the runtime that is linked. */
static const struct {
    const char *target;
    const char *compiler;
    const char *file;
    const char *runner;
    bool needs_workspace;
} builds[] = {
    {"host", C_COMPILER, "model.o", "env", true},
    {"armv7", "arm-linux-gnueabihf-gcc", "model.o", "qemu-arm", true},
    {"c", C_COMPILER, "model.c", "env", true},
    {"opencl", C_COMPILER, "model.c", "env", false},
};

/* The first one's workspace grows with n, and the second one's is constant. Both need an even n. */
static const char *const graphs[] = {
    "(float[n, 64] x, float[64, 64] w) => (float y) <int64[2] shape = {-1, 128}> {"
    " a = MatMul(x, w) b = Reshape(a, shape) t = Transpose(b) y = MatMul(b, t) }",
    "(float[n, 64] x, float[64, 64] w) => (float y, float z) <int64[2] shape = {-1, 128}> {"
    " a = MatMul(w, w) y = MatMul(a, a) z = Reshape(x, shape) }",
};

static const char caller[] = "#include \"model.h\"\n#include <stdio.h>\n#include <stdlib.h>\n"
                             "int main(int count, char **words) {\n"
                             "    printf(\"%zu\", model_workspace_size(atoll(words[1])));\n}\n";

TEST_EACH(refused_sizes_need_no_workspace, COUNT(builds) * COUNT(graphs))
{
    int build = _i / COUNT(graphs);
    weft_ship(program_from(graphs[_i % COUNT(graphs)], builds[build].target, NULL), "model", ".");
    assert_ok();
    save_text("idle.c", "void weft_rt1_parallel_for(void) {}\n");
    assert_success(RUN(builds[build].compiler, "-static", "-ffunction-sections", "-fdata-sections",
                       "-Wl,--gc-sections", save_text("caller.c", caller), builds[build].file,
                       "idle.c", "-o", "caller"));
    const char *accepted = assert_success(RUN(builds[build].runner, "./caller", "100"));
    ck_assert_int_eq(strtoll(accepted, NULL, 10) > 0, builds[build].needs_workspace);
    static const char *const refused[] = {"-1", "-2", "101", "4611686018427387904"};
    for (int i = 0; i < COUNT(refused); i++)
        ck_assert_str_eq(assert_success(RUN(builds[build].runner, "./caller", refused[i])), "0");
}
