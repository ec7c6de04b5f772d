/* The model layer: a model that no file was read for, folding, and the choice of integers. */
#include "tests/support/models.h"

#include "compiler/model/call.h"
#include "compiler/model/model.h"
#include "ir/tensor/tensor.h"

TEST(a_model_that_is_built_without_a_reader_gets_its_lookup_table)
{
    model_value x = {"x",
                     0,
                     {{"byte", true, .type = WEFT_I8}, 1, &(model_dim){3, NULL}},
                     .is_listed_as_input = true};
    model_value scale = {"scale", 1, .initializer = array_of(WEFT_F32, 0, NULL, VALUES(0.25))};
    model_value real = {.name = "real", .index = 2}, root = {.name = "root", .index = 3};
    model_value y = {"y", 4, .declared.rank = MODEL_UNKNOWN};
    model_value *values[] = {&x, &scale, &real, &root, &y};
    const model_value *operands[][3] = {{&real, &x, &scale}, {&root, &real}, {&y, &root, &scale}};
    const char *names[] = {"DequantizeLinear", "Sqrt", "QuantizeLinear"};
    model_node nodes[3];
    for (int i = 0; i < COUNT(nodes); i++) {
        nodes[i] =
            (model_node){find_operator("", names[i]), .input_count = i == 1 ? 1 : 2,
                         .inputs = operands[i] + 1, .output_count = 1, .outputs = operands[i]};
        values[2 + i]->producer = &nodes[i];
    }
    model_graph whole = {1,
                         (const model_value *[]){&x},
                         1,
                         (const model_value *[]){&y},
                         3,
                         (const model_node *[]){&nodes[0], &nodes[1], &nodes[2]},
                         .state_count = 0};
    model_file file = {context, "made", COUNT(values), values, whole};
    weft_graph *graph = weft_model_graph(model_create(&file));
    assert_ok();
    ck_assert_int_eq(graph->formulas.count, 1);
    weft_array *input = array_of(WEFT_I8, SHAPE(3), VALUES(4, 16, 100));
    assert_close(result_of_run(compiled(scheduled(graph, level_at(0), NULL)), graph, &input),
                 array_of(WEFT_U8, SHAPE(3), VALUES(4, 8, 20)), 0);
}

TEST(folding_leaves_the_original_tensors_as_they_were)
{
    weft_tensor *weights = weft_constant(context, "w", array_of(WEFT_F32, SHAPE(2), VALUES(1, 2)));
    weft_tensor *negated = weft_map("negated", weights, weft_neg);
    weft_tensor *sum = weft_zip("sum", input_of("x", WEFT_F32, SHAPE(2)), negated, weft_add);
    weft_tensor *root = sum;
    importer owner = {.context = context};
    fold_constants(&owner, 1, &root);
    map_clear(&owner.folded);
    ck_assert_int_eq(GRAPH(root)->formulas.count, 1);
    ck_assert_int_eq(GRAPH(sum)->formulas.count, 2);
}

TEST(ranges_and_checks_that_read_folded_tensors_follow_them)
{
    weft_graph *graph = graph_from(
        "(float[6, 2] x, int32[3] order) => (y, float[6, 2] z) <int32[3] lengths = {1, 3, 2}> {"
        " y = ai.weft.SegmentReduce(x, lengths) n, z = ai.weft.PermuteSparse1D(order, lengths, x) "
        "}");
    weft_array *inputs[] = {
        array_of(WEFT_F32, SHAPE(6, 2), VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)),
        array_of(WEFT_I32, SHAPE(3), VALUES(2, 0, 1))};
    weft_program *program = compiled(scheduled(graph, level_at(0), NULL));
    assert_close(result_of_run(program, graph, inputs),
                 array_of(WEFT_F32, SHAPE(3, 2), VALUES(1, 2, 15, 18, 20, 22)), 0);
    assert_matches(program, graph, inputs, 0);
}

/* Nodes from `a` to `r`, with the type of the integers and the result's scale. */
static const struct {
    const char *nodes;
    const char *type;
    const char *scale;
    bool is_in_integers;
} choices[] = {
    {"r = Identity(a)", "int8", "0.25", true},
    {"r = Identity(a)", "int8", "1e-30", false},
    {"r = Add(a, a)", "int16", "0.25", true},
    {"r = Add(a, a)", "int8", "1e-30", false},
    {"r = Add(a, one)", "int8", "0.25", false},
    {"r = Mul(a, a)", "int8", "0.25", true},
    {"r = Mul(a, a)", "int16", "0.25", false},
    {"r = Mul(a, a)", "int8", "1e-30", false},
    {"r = Softmax(a)", "int8", "0.01", true},
    {"r = Softmax(a)", "int16", "0.01", false},
    {"r = Softmax(a)", "int8", "1e-9", false},
    {"r = ReduceMean(a)", "int8", "0.25", true},
    {"r = ReduceMean(a)", "int8", "1e-30", false},
    {"r = AveragePool <kernel_shape = [2]> (a)", "int8", "0.25", true},
    {"r = AveragePool <kernel_shape = [2]> (a)", "int8", "1e-30", false},
    {"r = Conv(a, a)", "int8", "0.25", true},
    {"r = Conv(a, a)", "int8", "1e-30", false},
    {"r = Conv(a, a)", "int16", "0.25", false},
    {"f = Flatten(a) r = Gemm <transB = 1> (f, f)", "int8", "0.25", true},
    {"f = Flatten(a) r = Gemm <transB = 1, alpha = -1.0> (f, f)", "int8", "0.25", false},
};

TEST_EACH(what_integers_cannot_compute_stays_in_floats_with_no_error, COUNT(choices))
{
    weft_graph *graph = graph_from(
        formatted("(%s[2, 2, 2] x) => (y) <float one = {1}, %s zero = {3}, float scale = {%s}> {"
                  " a = DequantizeLinear(x, one, zero) %s y = QuantizeLinear(r, scale, zero) }",
                  choices[_i].type, choices[_i].type, choices[_i].scale, choices[_i].nodes));
    assert_ok();
    bool has_floats = false;
    FOR_EACH (const formula, definition, graph->formulas)
        has_floats |= weft_type_is_float(definition->tensors[0]->type);
    ck_assert(has_floats != choices[_i].is_in_integers);
}
