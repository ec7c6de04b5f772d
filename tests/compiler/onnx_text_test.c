/* ONNX's text syntax, as it is printed, typed and saved. */
#include "compiler/onnx/draft.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define HEADER "<opset_import: [\"\" : 17]>\n"
#define GRAPH(nodes) HEADER "g (float[2] x) => (float[2] y) {\n" nodes "\n}"

static const model_file *parse(const char *text)
{
    return onnx_read_text(context, text, strlen(text), "m.onnxtxt", ".");
}

static const model_file *parsed(const char *text)
{
    const model_file *model = parse(text);
    assert_ok();
    return model;
}

static const char *repeated(const char *part, int count)
{
    size_t length = strlen(part);
    char *text = arena_allocate(harness, length * count + 1);
    for (int i = 0; i < count; i++)
        memcpy(text + length * i, part, length + 1);
    return text;
}

static const char *const spellings[] = {
    GRAPH("y = LeakyRelu <alpha = 0.5> (x)"),
    "\xEF\xBB\xBF" GRAPH("y = LeakyRelu <alpha = 0.5> (x)"),
    "<opset_import: [\"\" : 17]>\r\ng (float[2] x) => (float[2] y)\r\n{ # why\r\n"
    "\ty = LeakyRelu <alpha = 0.5> (x)\r\n}\r\n\r\n",
    "# old line "
    "ends\r<opset_import:[\"ai.onnx\":17]>g(float[2]x)=>(float[2]y){y=LeakyRelu<alpha=.5>(x)}",
    GRAPH("[\"a node\"] \"y\" = LeakyRelu (\"x\",) <alpha: float = +5E-1,>"),
    "<ir_version: 8, producer_name: \"p\", metadata_props: [\"a\": \"b\"],\n"
    " opset_import: [\"\" : 13, \"\" : 17]> g (float[2] x) => (y) { y = LeakyRelu <alpha = 0.5> "
    "(x) }",
    "<opset_import: [\"\" : 17, \"my\" : 1]> g (float[2] x) => (float[2] y) { y = my.F <a = 0.5> "
    "(x) }\n"
    "<domain: \"my\", opset_import: [\"\" : 17]> F <a> (p) => (q) { q = LeakyRelu <alpha: float = "
    "@a> (p) }",
};

TEST_EACH(every_spelling_gives_the_same_model, COUNT_OF(spellings))
{
    const model_file *model = parsed(spellings[_i]);
    ck_assert_int_eq(model->graph.node_count, 1);
    const model_node *node = model->graph.nodes[0];
    ck_assert_str_eq(formatted("%s/%s/%d", node->domain, node->op_type, (int)node->version),
                     "/LeakyRelu/17");
    ck_assert(node->input_count == 1 && node->inputs[0] == model->graph.inputs[0]);
    ck_assert(node->output_count == 1 && node->outputs[0] == model->graph.outputs[0]);
    ck_assert_int_eq(model->graph.inputs[0]->declared.dims[0].size, 2);
    ck_assert_float_eq(find_attribute(node, "alpha")->reals[0], 0.5F);
}

TEST(attributes_keep_their_kinds_and_values)
{
    const model_node *node =
        parsed(GRAPH("y = Op <i = -9223372036854775808, r = [1, 2.5, -inf], s = \"a\\\"b\","
                     " none: floats = [], t = int8[2] {-128, 127}, body = b (p) => (p) {}> (x)"))
            ->graph.nodes[0];
    ck_assert_int_eq(find_attribute(node, "i")->integers[0], INT64_MIN);
    const model_attribute *reals = find_attribute(node, "r");
    ck_assert(reals->kind == ATTRIBUTE_REALS && reals->count == 3);
    ck_assert(reals->reals[0] == 1 && reals->reals[1] == 2.5 && reals->reals[2] == -INFINITY);
    ck_assert_str_eq(find_attribute(node, "s")->strings[0], "a\"b");
    ck_assert_int_eq(find_attribute(node, "none")->kind, ATTRIBUTE_REALS);
    assert_close(find_attribute(node, "t")->tensor, array_of(WEFT_I8, SHAPE(2), VALUES(-128, 127)),
                 0);
    ck_assert_int_eq(find_attribute(node, "body")->kind, ATTRIBUTE_GRAPH);
}

TEST(an_input_with_an_initializer_is_no_input)
{
    const model_file *model = parsed(HEADER "g (float[N, ?] x, float16 w = {15360}) => (y)"
                                            " <uint64[1] big = {18446744073709551615}>"
                                            " { y = Op(x, , w, big, \"\") }");
    const model_node *node = model->graph.nodes[0];
    ck_assert_int_eq(model->graph.input_count, 1);
    ck_assert_str_eq(model->graph.inputs[0]->declared.dims[0].name, "N");
    ck_assert_ptr_null(model->graph.inputs[0]->declared.dims[1].name);
    ck_assert(node->input_count == 4 && !node->inputs[1]);
    assert_close(node->inputs[2]->initializer, array_of(WEFT_F16, 0, NULL, VALUES(1)), 0);
    ck_assert_int_eq(weft_array_get_integer(node->inputs[3]->initializer, 0), -1);
}

TEST(a_long_chain_in_reverse_is_sorted)
{
    enum {
        LENGTH = 20000
    };
    char *text = arena_allocate(harness, (size_t)LENGTH * 32), *end = text;
    end += sprintf(end, HEADER "g (float t0) => (t%d) {", LENGTH);
    for (int i = LENGTH; i > 0; i--)
        end += sprintf(end, " t%d = Neg(t%d)", i, i - 1);
    *end = '}';
    const model_file *model = parsed(text);
    int in_place = 0;
    for (int i = 1; i < LENGTH; i++)
        in_place += model->graph.nodes[i]->inputs[0]->producer == model->graph.nodes[i - 1];
    ck_assert_int_eq(in_place, LENGTH - 1);
}

static const struct {
    const char *text;
    const char *message;
} mistakes[] = {
    {"", "m.onnxtxt: the file is empty"},
    {"g (float x) => (y) { y = Neg(x) }", "m.onnxtxt:1:1: the model does not say which opset"},
    {GRAPH("y = Neg(x"), "m.onnxtxt:4:1: expected ',' or ')', but found '}'"},
    {GRAPH("y = Neg(x);"), ":3:11: expected a node, as in y = Relu(x), or '}', but found ';'"},
    {GRAPH("// note\ny = Neg(x)"), "a comment starts with '#'"},
    {GRAPH("y = Op <m = \xE2\x80\x9Csum\xE2\x80\x9D> (x)"), "use plain spaces, quotes"},
    {GRAPH("y = Op <m = sum> (x)"), "attribute 'm': expected a number, a string in double quotes"},
    {GRAPH("y = Op <m = \"sum> (x)"), "this string has no closing quote"},
    {GRAPH("y = Op <a = 1, a = 2> (x)"), "attribute 'a' is given twice"},
    {GRAPH("y = Op <a: int = 1.5> (x)"), "its value is not of type int"},
    {GRAPH("y = Op <a = [1, \"b\"]> (x)"), "its values are of different types"},
    {GRAPH("y = Op <a = 9223372036854775808> (x)"), "does not fit in int64"},
    {GRAPH("y = Op <a = 1e39> (x)"), "does not fit in float32"},
    {GRAPH("y = Op <a = uint8[1] {256}> (x)"), "its value 256 does not fit in uint8"},
    {GRAPH("y = Op <a = float[2] {1,5, 2,5}> (x)"), "it has 4 values, but its shape needs 2"},
    {GRAPH("y = Op <a = float[4000000000] {1}> (x)"), "its shape needs 4000000000"},
    {GRAPH("y = Op <a = float16 {1.5}> (x)"), "the bits of a float16"},
    {GRAPH("y = Op <a = @b> (x)"), "refers to '@b' outside a function"},
    {HEADER "g (float32[2] x) => (x) {}", ":2:4: expected one of ONNX's types"},
    {HEADER "g (float x, float x) => (x) {}", "input 'x' is listed twice"},
    {GRAPH("z = Neg(x)"), "output 'y' is undefined"},
    {GRAPH("y = Add(x, w)"), "Add node that makes 'y' on line 3: tensor 'w' is undefined"},
    {GRAPH("y = Neg(x) y = Abs(x)"), "tensor 'y' is already defined"},
    {GRAPH("y = Add(x, z) z = Neg(y)"), "the cycle 'y' -> 'z' -> 'y'"},
};

TEST_EACH(a_mistake_is_named_with_its_place, COUNT_OF(mistakes))
{
    ck_assert_ptr_null(parse(mistakes[_i].text));
    assert_error(WEFT_BAD_FILE, mistakes[_i].message);
}

TEST(utf16_is_named)
{
    ck_assert_ptr_null(onnx_read_text(context, "\xFF\xFE<\0o\0", 6, "m.onnxtxt", NULL));
    assert_error(WEFT_BAD_FILE, "save it as UTF-8");
}

TEST(what_is_past_a_limit_is_refused)
{
    parse(formatted(HEADER "g (float[%s1] x) => (x) {}", repeated("1,", WEFT_MAX_RANK)));
    assert_error(WEFT_UNSUPPORTED, "its rank is past the limit of 16");
    parse(formatted(HEADER "g (%s", repeated("seq(", 100000)));
    assert_error(WEFT_UNSUPPORTED, "nest past the limit of 32");
    parse(formatted(HEADER "g () => () {%s", repeated("y = If <a = b () => () {", 100000)));
    assert_error(WEFT_UNSUPPORTED, "nest past the limit of 32");
    parse(GRAPH("y = Op <a = float[4294967296, 4294967296] {}> (x)"));
    assert_error(WEFT_UNSUPPORTED, "past the limit of 2^44 elements");
    parse(GRAPH("y = F(x)") " F (p) => (q) { q = F(p) }");
    assert_error(WEFT_UNSUPPORTED, "function 'F' calls itself");
}

TEST(functions_that_double_at_each_level_meet_the_limit_on_nodes)
{
    const char *text = GRAPH("y = F30(x)") " F0 (p) => (q) { q = Neg(p) }";
    for (int level = 1; level <= 30; level++)
        text = formatted("%s F%d (p) => (q) { t = F%d(p) q = F%d(t) }", text, level, level - 1,
                         level - 1);
    parse(text);
    assert_error(WEFT_UNSUPPORTED, formatted("past the limit of %d nodes", ONNX_MAX_NODES));
}
