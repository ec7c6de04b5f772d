/* Models as exporters write them, and bad ones. */
#include "tests/support/models.h"

#include "compiler/model/operators/table.h"
#include "compiler/onnx/onnx.h"

#include <stdlib.h>
#include <string.h>

static const char *const bad_models[][2] = {
    {"(float[2] x) => (float y) { a = Frob(x) y = Nitz(a) }", "weft has no operator Frob"},
    {"(float[2] x) => (float y) { a = Frob(x) y = Nitz(a) }", "weft has no operator Nitz"},
    {"(float[2] x) => (float y) { a = Add(x, y) y = Relu(a) }", "cycle"},
    {"(float[2] x) => (float y) { y = Add(x, lost) }", "'lost'"},
    {"(float[2] x) => (float y) { y = Relu <slope = 2> (x) }", "it has no attribute 'slope'"},
    {"(float[2] x, float[3] z) => (float y) { y = Add(x, z) }", "Add"},
    {"(float[1, 1, 4] x) => (float y) { y = MaxPool <kernel_shape = [0]> (x) }", "kernel"},
    {"(float[1, 1, 4] x) => (float y) { y = MaxPool <kernel_shape = [9]> (x) }", "spans 9"},
    {"(float[2, 3] x) => (float y) { y = Softmax <axis = 2> (x) }", "axis"},
    {"(float[4294967296, 4294967296] x) => (float y) { y = Relu(x) }", "elements"},
    {"(float[6] x, int64[2] s) => (float y) { y = Reshape(x, s) }", "'s'"},
};

TEST_EACH(a_bad_model_is_refused_with_its_cause, COUNT(bad_models))
{
    ck_assert_ptr_null(graph_from(bad_models[_i][0]));
    assert_contains(weft_error(context), bad_models[_i][1]);
}

TEST(unsorted_nodes_and_outputs_that_are_inputs_constants_or_repeats)
{
    weft_graph *graph = graph_from("(float[5] x) => (float y, float x, float c, float y)"
                                   "<float[2] c = {1, 2}> { y = Neg(a) a = Abs(x) }");
    assert_right(graph, level_at(0), NULL);
}

TEST(shape_arithmetic_and_views_leave_one_kernel)
{
    const char *report =
        report_on("(float[n, 4, 6] x) => (float y) <int64[1] first = {0}, int64[1] rest = {-1}> {"
                  " s = Shape(x) b = Gather(s, first) t = Concat <axis = 0> (b, rest)"
                  " u = Transpose <perm = [0, 2, 1]> (x) v = Reshape(u, t) y = Relu(v) }",
                  "host");
    ck_assert_int_eq(count_in(report, "\nkernel "), 1);
}

TEST(a_tensor_of_more_than_two_to_the_31_elements_is_indexed_rightly)
{
    weft_graph *graph = graph_from(
        "(int8[3] x) => (int8 y) <int64[2] shape = {2000000000, 3}, int64[1] flat = {-1},"
        " int64[1] from = {5999999995}, int64[1] to = {6000000000}> {"
        " wide = Expand(x, shape) long = Reshape(wide, flat) y = Slice(long, from, to) }");
    weft_array *x = array_of(WEFT_I8, SHAPE(3), VALUES(7, 8, 9));
    assert_close(result_of_run(compiled(scheduled(graph, level_at(0), NULL)), graph, &x),
                 array_of(WEFT_I8, SHAPE(5), VALUES(8, 9, 7, 8, 9)), 0);
}

TEST(the_header_gives_the_quantisation_of_inputs_and_outputs)
{
    weft_ship(program_from("(int8[1, 4, 4, 2] x, uint8[2, 3] w) => (int8 y, float v)"
                           "<float scale = {0.05}, int8 zero = {-3}, float[2] scales = {0.5, 2}> {"
                           " v = DequantizeLinear <axis = 0> (w, scales)"
                           " planes = Transpose <perm = [0, 3, 1, 2]> (x) " QUANTIZED(
                               "GlobalAveragePool") " y = Flatten(pooled) }",
                           "c", NULL),
              "net", ".");
    assert_ok();
    const char *header = load_text("net.h");
    assert_contains(header, "#define NET_IN_X_SCALE (0.05f)\n#define NET_IN_X_ZERO_POINT (-3)\n");
    assert_contains(header, "#define NET_OUT_Y_SCALE (0.05f)\n");
    assert_contains(header, "NET_IN_W_SCALE {0.5f, 2.0f}\n#define NET_IN_W_ZERO_POINT {0, 0}\n"
                            "#define NET_IN_W_AXIS 0\n");
    assert_lacks(header, "NET_OUT_V_SCALE");
}

static const char *operator_row(const operator_table *table, const model_operator *row)
{
    static const char *const types[] = {"any", "numbers", "floats", "integers", "bool"};
    const char *constants = "";
    for (int i = 0; i < 32; i++)
        if (row->constant_inputs & INPUT(i))
            constants = formatted("%s%s%d", constants, *constants ? ", " : "", i);
    return formatted("| %s%s%s | %d | %s | %s | %s | %s |\n", table->domain,
                     *table->domain ? "." : "", row->name,
                     onnx_first_opset(table->domain, row->name), types[row->types], constants,
                     row->quantize || row->selects ? "yes" : "", row->note ? row->note : "");
}

TEST(the_manuals_table_of_operators_is_the_importers)
{
    const char *path = source_path("docs/operators.md");
    const char *page = load_text(path);
    const char *mark = "<!-- The rest is written by ./dev test --update. -->\n";
    assert_contains(page, mark);
    const char *text = formatted("%.*s%s", (int)(strstr(page, mark) - page), page, mark);
    for (const operator_table *const *table = operator_tables; *table; table++) {
        text = formatted("%s\n## %s\n\n| Operator | From opset | First input | Constant inputs | "
                         "In integers | Note |\n|---|---|---|---|---|---|\n",
                         text, (*table)->title);
        for (const model_operator *row = (*table)->rows; row->name; row++)
            text = formatted("%s%s", text, operator_row(*table, row));
    }
    if (getenv("WEFT_UPDATE_GOLDEN"))
        save_text(path, text);
    ck_assert_msg(strcmp(load_text(path), text) == 0, "run ./dev test --update");
}
