/* The layers of docs/architecture.md: each folder includes only those below it. */
#include "tests/support/test.h"

static const struct {
    const char *folder;
    const char *allowed; /* how the paths of the project's private headers may start */
} layers[] = {
    {"ir/ops", "ir/ops/"}, /* so that a user's operator can do all that a stock one does */
    {"ir", "ir/"},
    {"runtime", "[a-z_]+\\.h"},
    {"targets", "(ir|targets)/"},
    {"schedules", "(ir|targets|schedules)/"},
    {"codegen", "(ir|targets|codegen)/"},
    {"compiler/model", "(ir/|compiler/model/)"},
    {"compiler/onnx", "(ir/|compiler/(model|onnx)/|onnx\\.pb-c\\.h)"},
    {"compiler/ship", "(ir/|targets/|codegen/|compiler/(io/|ship/|program))"},
    {"compiler/run", "(?!compiler/(report|tune|cli)/)"},
};

TEST_EACH(a_folder_includes_only_the_layers_below_it, COUNT(layers))
{
    const char *pattern = formatted("^#include \"(?!%s)", layers[_i].allowed);
    outcome found = RUN("grep", "-rnP", pattern, source_path(layers[_i].folder));
    ck_assert_msg(found.status == 1, "%s%s", found.output, found.errors);
}
