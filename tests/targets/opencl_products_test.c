/* Products, convolutions and windows on a device: by the default rules, and tiled by hand. */
#include "tests/support/models.h"
#include "tests/support/opencl.h"

#include <math.h>
#include <string.h>

static const char *const targets[] = {"adreno", "intel-gpu"};

/* The graph, with whole numbers as the values of its last input, `w`. */
static weft_graph *with_weights(const char *graph, double first_weight)
{
    weft_graph *open = graph_from(graph);
    weft_array *weights = whole_inputs(open, 1)[weft_graph_input_count(open) - 1];
    if (weft_type_is_float(weft_array_type(weights)))
        weft_array_set_real(weights, 0, first_weight);
    const char *text = model_text(graph);
    weft_model *model = weft_model_parse(context, text, strlen(text), "model.onnxtxt");
    weft_model_bind_constant(model, "w", weights);
    return weft_model_graph(model);
}

static weft_schedule *by_default(const weft_graph *graph, const char *target)
{
    return scheduled(graph, weft_find_target(context, target), NULL);
}

static const char *source_for(const weft_graph *graph, const char *target)
{
    return weft_program_source(compiled(by_default(graph, target)));
}

#define PADDED "Conv <pads = [1, 1, 1, 1]"

static const char padded[] =
    "(float[1, 9, 11, 12] x, float[18, 12, 3, 3] w) => (float y) " CHANNELS_LAST("pooled = " PADDED
                                                                                 "> (planes, w)");
static const char depthwise[] =
    "(float[1, 6, 8, 8] x, float[8, 1, 3, 3] w) => (float y) " CHANNELS_LAST(
        "pooled = " PADDED ", group = 8> (planes, w)");
static const char tall[] = "(float[131, 38] x, float[38, 20] w) => (float y) { y = MatMul(x, w) }";
static const char deep[] = "(float[3, 522] x, float[522, 9] w) => (float y) { y = MatMul(x, w) }";

/* Few of these extents are multiples of a tile, so each product has every kind of border. */
static const char *const products[] = {
    padded,
    depthwise,
    tall,
    deep,
    "(float[1, 522] x, float[522, 9] w) => (float y) { y = MatMul(x, w) }",
    "(float[n, 3, 9, m] x, float[6, 3, 3, 3] w) => (float y)"
    "{ y = " PADDED ", strides = [2, 2]> (x, w) }",
    "(uint8[1, 3, 9, 16] x, int8[5, 16, 3, 3] w) => (int32 y) <uint8 zero = {3}> " CHANNELS_LAST(
        "pooled = ConvInteger <pads = [1, 1, 1, 1]> (planes, w, zero)"),
    "(float[2, 9, 8] x, float[8, 8] w) => (float y)"
    "{ h = MatMul(x, w) t = Transpose <perm = [0, 2, 1]> (x) y = MatMul(h, t) }",
};

TEST_EACH(products_are_right_with_no_race_and_no_stray_access, 2 * COUNT(products))
{
    weft_graph *graph = with_weights(products[_i / 2], 1);
    assert_right_on_oclgrind(by_default(graph, targets[_i % 2]), graph, whole_inputs(graph, 3));
}

TEST(staged_operands_are_right_on_pocl)
{
    use_pocl();
    weft_graph *graph = graph_from(tall);
    weft_array **inputs = whole_inputs(graph, 0);
    weft_array **expected = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, expected);
    assert_close(result_of_run(compiled(by_default(graph, "intel-gpu")), graph, inputs),
                 expected[0], 0);
}

TEST(intel_stages_both_operands_in_local_memory_and_spills_nothing)
{
    weft_program *program = compiled(by_default(with_weights(tall, 1), "intel-gpu"));
    ck_assert_int_eq(count_in(weft_program_source(program), "\n    __local"), 2);
    assert_no_spills(program, "-cl-std=CL1.2");
}

TEST(adreno_reads_both_operands_of_a_second_layer_from_textures)
{
    const char *graph = "(float[16, 8] x, float[8, 8] w) => (float y)"
                        "{ h = MatMul(x, w) y = MatMul(h, w) }";
    const char *source = source_for(with_weights(graph, 1), "adreno");
    assert_contains(source, "read_imagef(texture_h,");
    assert_contains(source, "read_imagef(texture_w_cache,");
    assert_lacks(source, "__local");
}

TEST(a_long_depth_with_few_outputs_is_shared_among_items)
{
    assert_contains(source_for(with_weights(deep, 1), "adreno"), "barrier(");
}

TEST(a_border_is_a_condition_on_loads_and_no_copy_of_the_reduction)
{
    const char *source = source_for(with_weights(padded, 1), "adreno");
    /* Three taps of four channels for each of four rows. */
    ck_assert_int_eq(count_in(source, "mad("), 3L * 4 * 4);
    assert_contains(source, "? vload4(");
}

TEST(an_infinite_weight_is_left_out_where_it_meets_the_padding)
{
    weft_graph *graph = with_weights(depthwise, INFINITY);
    weft_array **inputs = whole_inputs(graph, 0);
    for (int64_t i = 0; i < weft_array_count(inputs[0]); i++)
        weft_array_set_real(inputs[0], i, 1);
    assert_right_on_oclgrind(by_default(graph, "adreno"), graph, inputs);
}

static long loads_of(const weft_graph *graph)
{
    return count_global_loads(graph, "adreno", NULL, whole_inputs(graph, 0));
}

TEST(each_load_of_a_product_serves_eight_terms)
{
    const char *graph = "(float[32, 16] x, float[16, 32] w) => (float y) { y = MatMul(x, w) }";
    ck_assert_int_eq(loads_of(with_weights(graph, 1)), 32 * 16 * 32 / 8);
}

TEST(depthwise_and_channels_first_windows_reuse_what_they_load)
{
    /* Four outputs share six vectors of data and three of weights for each row of the window. */
    ck_assert_int_le(loads_of(with_weights(depthwise, 1)), 6L * 8 * 2 / 4 * 3 * (6 + 3));
    /* Two vectors of outputs share five rows, of which each is two vectors and one element. */
    weft_graph *pool = graph_from("(float[1, 2, 16, 16] x) => (float y) { y = MaxPool"
                                  "<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>"
                                  "(x) }");
    ck_assert_int_le(loads_of(pool), 2L * 8 * 8 / 8 * 5 * 3);
}

static weft_graph *example_graph(void)
{
    return weft_model_graph(
        weft_model_load(context, source_path("examples/tiled_product/product.onnxtxt")));
}

TEST(the_example_tiles_a_product_by_hand_with_one_barrier_after_both_fetches)
{
    weft_graph *graph = example_graph();
    weft_schedule *schedule = scheduled(graph, weft_find_target(context, "intel-gpu"), "");
    weft_replay_file(schedule, source_path("examples/tiled_product/product.schedule"));
    assert_right_on_oclgrind(schedule, graph, whole_inputs(graph, 0));
    /* Two are in the loop, and one follows the fetches of the last step, which is partial. */
    ck_assert_int_eq(count_in(weft_program_source(compiled(schedule)), "barrier("), 3);
}

#define LARGE_TILE                                                                                 \
    "tile y m n 32 32\nsplit y rk 20\nreorder y m.outer n.outer rk.outer m.inner n.inner "         \
    "rk.inner\n"

TEST(a_large_tile_may_move_inside_the_depth_before_its_items_are_bound)
{
    weft_graph *graph = example_graph();
    const weft_target *target = weft_find_target(context, "adreno");
    assert_right_on_oclgrind(scheduled(graph, target, LARGE_TILE "bind y n.inner items\n"), graph,
                             whole_inputs(graph, 0));
    compiled(scheduled(graph, target, LARGE_TILE));
    assert_error(WEFT_ILLEGAL_SCHEDULE, "each item would have 4096 bytes");
}

TEST(the_items_of_a_cache_are_counted_by_its_region)
{
    compiled(scheduled(example_graph(), weft_find_target(context, "adreno"),
                       LARGE_TILE "bind y n.inner items\ncache_read y a\n"
                                  "compute_at a.cache y rk.outer\n"
                                  "bind a.cache i0 items\nbind a.cache i1 items\n"));
    assert_error(WEFT_ILLEGAL_SCHEDULE, "'a.cache': its region takes 640 items");
}
