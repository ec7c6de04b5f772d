/* Operators that a user registers. */
#include "tests/support/models.h"

#include <string.h>

/* y = x * gain + offsets[i], where the offsets are input 2 or else an attribute. */
static void build_affine(const weft_node *node, weft_tensor **outputs, void *calls)
{
    weft_tensor *x = weft_node_input(node, 0);
    const weft_array *offsets = weft_node_input_count(node) > 2
                                    ? weft_tensor_values(weft_node_input(node, 2))
                                    : weft_node_array(node, "offsets");
    weft_expr *i = weft_axis("i", weft_dim(x, 0));
    weft_expr *value = WEFT_AT(x, i);
    value = weft_mul(value, weft_like(value, weft_node_real(node, "gain", 1)));
    if (offsets) {
        weft_tensor *table = weft_constant(weft_node_context(node), "offsets", offsets);
        value = weft_add(value, weft_cast(WEFT_F32, WEFT_AT(table, i)));
    }
    if (strcmp(weft_node_text(node, "sign", "plus"), "minus") == 0)
        value = weft_neg(value);
    weft_tensor *y = weft_compute("affine", WEFT_EXPRS(i), value);
    for (int k = 0; k < weft_node_integer(node, "fills", weft_node_output_count(node)); k++)
        outputs[k] = y;
    ++*(int *)calls;
}

static int call_count;

static weft_graph *graph_with(const char *domain, const char *name, const char *rest)
{
    weft_register_operator(context, domain, name, build_affine, &call_count);
    return graph_from(formatted("(float[3] x) => (float[3] y) %s", rest));
}

static const struct {
    const char *domain;
    const char *name;
    const char *rest;
    double expected[3];
} cases[] = {
    {"my", "Affine", "{ y = my.Affine <gain = 2.0, offsets = [1, 0, 5]> (x) }", {3, -4, 11}},
    {"my", "Affine", "{ y = my.Affine <offsets = [0.5, 0.5, 0.5]> (x) }", {1.5, -1.5, 3.5}},
    {"my", "Affine", "{ t = my.Affine <sign = \"minus\"> (x) y = Relu(t) }", {0, 2, 0}},
    {"my", "Affine", "<float[3] c = {1, 2, 3}> { d = Neg(c) y = my.Affine(x, , d) }", {0, -4, 0}},
    {"my", "Affine", "{ a, b = my.Affine(x) y = Add(a, b) }", {2, -4, 6}},
    {"ai.onnx", "Relu", "{ y = Relu <gain = 3.0> (x) }", {3, -6, 9}},
    {"com.microsoft", "QLinearAdd", "{ y = com.microsoft.QLinearAdd(x) }", {1, -2, 3}},
    {"my",
     "Affine",
     "{ y = my.Affine(x) } <domain: \"my\", opset_import: [\"\" : 21]>"
     "Affine (a) => (b) { b = Neg(a) }",
     {1, -2, 3}},
};

TEST_EACH(a_registered_operator_gives_its_formulas_result, COUNT(cases))
{
    weft_graph *graph = graph_with(cases[_i].domain, cases[_i].name, cases[_i].rest);
    weft_array *x = array_of(WEFT_F32, SHAPE(3), VALUES(1, -2, 3));
    weft_array *y = result_of_run(compiled(scheduled(graph, level_at(0), NULL)), graph, &x);
    assert_ok();
    assert_close(y, array_of(WEFT_F32, SHAPE(3), cases[_i].expected), 0);
    ck_assert_int_eq(call_count, 1);
}

TEST(it_fuses_with_stock_operators)
{
    weft_graph *graph = graph_with("my", "Affine", "{ e = Exp(x) t = my.Affine(e) y = Relu(t) }");
    const char *report = weft_program_report(compiled(scheduled(graph, level_at(0), NULL)));
    ck_assert_int_eq(count_in(report, "\nkernel "), 1);
}

static const char *const mistakes[][2] = {
    {"{ y = my.Affine <gain = \"two\"> (x) }", "the attribute 'gain' must be a number"},
    {"{ y = my.Affine <sign = 1> (x) }", "the attribute 'sign' must be a string"},
    {"{ y = my.Affine <offsets = 1> (x) }", "'offsets' must be a list of numbers"},
    {"{ y, z = my.Affine <fills = 1> (x) }", "left output 1 NULL"},
    {"{ y = my.Affine() }", "left output 0 NULL"},
    {"{ y = other.Affine(x) }", "weft has no operator other.Affine"},
};

TEST_EACH(a_mistake_names_the_node, COUNT(mistakes))
{
    ck_assert_ptr_null(graph_with("my", "Affine", mistakes[_i][0]));
    assert_contains(weft_error(context), mistakes[_i][1]);
    assert_contains(weft_error(context), "Affine node that makes 'y'");
}

TEST(a_registration_stays_in_its_context)
{
    weft_register_operator(harness, "my", "Affine", build_affine, &call_count);
    graph_from("(float[3] x) => (float[3] y) { y = my.Affine(x) }");
    assert_error(WEFT_UNSUPPORTED, "weft has no operator my.Affine");
    weft_register_operator(context, "my", "Affine", NULL, NULL);
    assert_error(WEFT_BAD_ARGUMENT, "is NULL");
}
