/* Integer products with each target's dot-product instructions. Every case looks for the
 * instruction in the assembly, and where this machine can run the code, holds it against the
 * interpreter. */
#include "compiler/program.h"
#include "targets/target.h"
#include "tests/schedules/random.h"
#include "tests/support/models.h"

typedef struct machine {
    const char *target;
    const char *cpu;
    int largest_weight;
    const char *instruction;
} machine;

static const machine machines[] = {
    {"x86-64-v2", NULL, 64, "pmaddubsw"},
    {"x86-64-v2", NULL, 65, "pmaddwd"},
    {"x86-64-v3", NULL, 64, "vpmaddubsw"},
    {"x86-64-v3", NULL, 127, "vpmaddwd"},
    {"x86-64-v4", NULL, 64, "vpmaddubsw"},
    {"x86-64-v4", "cascadelake", 127, "vpdpbusd"},
    {"x86-64-v3", "alderlake", 127, "vpdpbusd"},
    {"aarch64", "cortex-a76", 127, "sdot"},
    {"aarch64", NULL, 127, "sadalp"},
    {"armv7", NULL, 127, "vpadal.s16"},
    {"cortex-m4", NULL, 127, "smlad"},
    {"cortex-m4", "cortex-m33", 127, "sxtb16"},
    {"cortex-m55", NULL, 127, "vmlava.s8"},
};

static const weft_target *target_of(const machine *row)
{
    const weft_target *target = weft_find_target(context, row->target);
    return row->cpu ? weft_target_with(context, target, WEFT_TARGET_CPU, row->cpu) : target;
}

/* Runs of equal weights, of the largest size, make the sums that could saturate. */
static weft_tensor *weights_of(int rank, const int64_t *shape, int largest)
{
    weft_array *values = whole_array(WEFT_I8, rank, shape);
    for (int64_t i = 0; i < weft_array_count(values); i++) {
        int64_t pick = weft_array_get_integer(values, i);
        weft_array_set_integer(values, i, pick > 3 ? largest : pick < -3 ? -largest : pick);
    }
    return weft_constant(context, "w", values);
}

typedef struct layer {
    weft_type type;
    int zero_point;
    int64_t channels;
    int64_t outputs;
    int64_t groups;
    int64_t kernel;
    int64_t stride;
} layer;

/* None of the extents is a multiple of a tile or of a group. */
static const layer layers[] = {
    {WEFT_I8, -128, 3, 18, 1, 3, 2}, {WEFT_U8, 0, 18, 21, 1, 3, 1}, {WEFT_I8, 5, 35, 17, 1, 1, 1},
    {WEFT_U8, 77, 19, 19, 19, 3, 1}, {WEFT_I8, 9, 32, 32, 2, 2, 1},
};

static weft_tensor *convolve(const layer *self, const char *name, int largest)
{
    weft_tensor *input =
        input_of(formatted("%s_input", name), self->type, SHAPE(1, self->channels, 5, 7));
    weft_tensor *weights = weights_of(
        SHAPE(self->outputs, self->channels / self->groups, self->kernel, self->kernel), largest);
    int64_t pad = self->kernel / 2;
    weft_conv_options options = {.window = {.strides = {self->stride, self->stride},
                                            .pads_begin = {pad, pad},
                                            .pads_end = {pad, pad}},
                                 .groups = self->groups};
    return weft_quantized_conv(name, (weft_quantized){input, 1, self->zero_point},
                               (weft_quantized_weights){weights, 1, (double[]){1}}, options,
                               (weft_quantization){WEFT_I16, 37, 3});
}

static void assert_uses(const weft_graph *graph, const weft_target *target, const char *steps,
                        const char *instruction)
{
    weft_program *program = compiled(scheduled(graph, target, steps));
    assert_contains(weft_program_assembly(program), instruction);
    if (target->toolchain || !x86_obstacle(context, target))
        assert_matches(program, graph, random_inputs(graph, 0), 0);
}

TEST_EACH(layers_take_the_instruction_and_stay_exact, COUNT(machines))
{
    weft_tensor *results[COUNT(layers)];
    for (int i = 0; i < COUNT(layers); i++)
        results[i] = convolve(&layers[i], formatted("layer%d", i), machines[_i].largest_weight);
    assert_uses(graph_of(COUNT(layers), results), target_of(&machines[_i]), NULL,
                machines[_i].instruction);
}

TEST(weights_that_could_saturate_get_no_pmaddubsw)
{
    weft_graph *graph = GRAPH(convolve(&layers[1], "y", 65));
    assert_lacks(weft_program_assembly(compiled(scheduled(graph, level_at(0), NULL))), "pmaddubsw");
}

static const char *const forms[] = {"int8",         "uint8",         "int16",
                                    "int8_patches", "uint8_patches", "int16_patches"};

TEST_EACH(every_form_gives_the_same_integers, COUNT(forms))
{
    weft_graph *graph = GRAPH(convolve(&layers[0], "y", 127));
    assert_matches(compiled(scheduled(graph, level_at(0), formatted("choose y %s", forms[_i]))),
                   graph, random_inputs(graph, 0), 0);
}

/* Some loop over the depth goes around a vector of some output loop. Random steps follow. */
static bool arrange_random_dot(weft_schedule *schedule, int lanes)
{
    weft_stage *stage = weft_find_stage(schedule, "y");
    int outputs = 4;
    weft_loop *order[16];
    weft_loop *vector = NULL, *dot = NULL;
    weft_split(weft_loop_at(stage, (int)random_between(outputs, weft_loop_count(stage) - 1)),
               ONE_OF(2, 2, 3, 4), NULL, &dot);
    weft_split(weft_loop_at(stage, ONE_OF(1, 1, 2, 3)), lanes, NULL, &vector);
    int count = 0;
    for (int i = 0; i < weft_loop_count(stage); i++)
        if (weft_loop_at(stage, i) != dot && weft_loop_at(stage, i) != vector)
            order[count++] = weft_loop_at(stage, i);
    order[count++] = dot;
    order[count++] = vector;
    weft_reorder(count, order);
    weft_vectorize(vector);
    assert_ok();
    bool is_accepted = weft_dot(dot) == WEFT_OK;
    if (!is_accepted)
        assert_error(WEFT_ILLEGAL_SCHEDULE, "one instruction sums the products of only");
    apply_random_steps(schedule, &(tally){.tried = {0}});
    return is_accepted;
}

TEST(random_schedules_around_a_dot_product_stay_exact)
{
    int64_t count = random_setting("WEFT_RANDOM_COUNT", 24), accepted = 0;
    for (int64_t i = 0; i < count; i++) {
        seed_random((uint64_t)(random_setting("WEFT_RANDOM_SEED", 0) + i));
        layer drawn = {ONE_IN(2) ? WEFT_I8 : WEFT_U8,
                       ONE_OF(0, 0, 7),
                       random_between(1, 9),
                       random_between(2, 20),
                       1,
                       random_between(1, 3),
                       random_between(1, 2)};
        weft_graph *graph = GRAPH(convolve(&drawn, "y", 64));
        const weft_target *target = level_at((int)i);
        bool has_patches = drawn.kernel > 1 && ONE_IN(3);
        weft_schedule *schedule = scheduled(
            graph, target,
            ONE_IN(4) ? "" : formatted("choose y %s", forms[ONE_OF(1, 1, 2) + 3 * has_patches]));
        accepted += arrange_random_dot(schedule, target->vector_bytes / 4);
        assert_matches(compiled(schedule), graph, random_inputs(graph, 0), 0);
    }
    ck_assert_int_gt(accepted, count / 2);
}

#define PRODUCT(left, right, columns)                                                              \
    "(" left "[3, 77] a, " right "[77, " columns "] b) => (int32 y) { y = MatMulInteger(a, b) }"

/* A user's own steps, on operands as they lie. `vectorize` is how older schedules ask Helium. */
static const char *const by_hand[][5] = {
    {"cortex-m55", NULL, PRODUCT("int8", "int8", "1"), "split y rk 16\nvectorize y rk.inner",
     "vmlava.s8"},
    {"cortex-m55", NULL, PRODUCT("uint8", "int8", "1"), "split y rk 8\ndot y rk.inner",
     "vmlava.s16"},
    {"cortex-m55", NULL, PRODUCT("uint8", "uint8", "2"), "split y rk 11\ndot y rk.inner",
     "vmlava.u8"},
    {"cortex-m4", NULL, PRODUCT("int8", "uint8", "2"), "split y rk 4\ndot y rk.inner", "uxtb16"},
    {"aarch64", "cortex-a76", PRODUCT("uint8", "uint8", "7"),
     "split y rk 3\nsplit y n 4\nreorder y n.outer rk.outer rk.inner n.inner\nvectorize y "
     "n.inner\ndot y rk.inner",
     "udot"},
    {"x86-64-v2", NULL, PRODUCT("int8", "int8", "7"),
     "split y rk 2\nsplit y m 4\nreorder y m.outer n rk.outer rk.inner m.inner\nvectorize y "
     "m.inner\ndot y rk.inner",
     "pmaddwd"},
};

TEST_EACH(a_schedule_asks_for_the_instruction, COUNT(by_hand))
{
    const char *const *row = by_hand[_i];
    assert_uses(graph_from(row[2]), target_of(&(machine){row[0], row[1], 0, NULL}), row[3], row[4]);
}

static const char *const refusals[][3] = {
    {"c", "dot y rk", "the target has no dot-product instruction"},
    {"cortex-m4", "dot y m", "it is no loop of an int32 sum of products"},
    {"cortex-m4", "split y rk 5\ndot y rk.inner", "only 4 of int8 by int8, or 4 of uint8 by int8"},
    {"cortex-m4", "split y rk 4\nreorder y rk.inner rk.outer\ndot y rk.inner",
     "has to be the innermost"},
    {"x86-64-v3", "split y rk 2\ndot y rk.inner", "directly around a vector of 8 outputs"},
};

TEST_EACH(a_refusal_says_what_the_instruction_needs, COUNT(refusals))
{
    scheduled(graph_from(PRODUCT("int8", "int8", "7")), weft_find_target(context, refusals[_i][0]),
              refusals[_i][1]);
    assert_error(WEFT_ILLEGAL_SCHEDULE, refusals[_i][2]);
}

TEST(a_zero_point_from_run_time_stays_out_of_the_loop)
{
    const char *weights = "1";
    for (int i = 1; i < 21 * 8; i++)
        weights = formatted("%s, %d", weights, (i * 37 % 127) - 63);
    assert_uses(graph_from(formatted("(uint8[5, 21] a, uint8 z) => (int32 y) <int8[21, 8] b = {%s}>"
                                     " { y = MatMulInteger(a, b, z) }",
                                     weights)),
                level_at(0), NULL, "pmaddubsw");
}

static const char *const pools[][2] = {{"int8", "ssub8"}, {"uint8", "usub8"}};

TEST_EACH(a_pool_compares_four_bytes_in_a_word, COUNT(pools))
{
    const char *text =
        formatted("(%s[1, 6, 7, 14] x) => (%s y) " CHANNELS_LAST(
                      "pooled = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (planes)"),
                  pools[_i][0], pools[_i][0]);
    assert_uses(graph_from(text), weft_find_target(context, "cortex-m4"), NULL, pools[_i][1]);
}

static const char *const vector_cores[][2] = {
    {"cortex-m55", "vqrdmulh.s32"}, {"armv7", "vqrdmulh.s32"}, {"aarch64", "sqrdmulh"}};

TEST_EACH(exact_requantising_is_in_vectors, COUNT(vector_cores))
{
    weft_quantized sums = {input_of("x", WEFT_I32, SHAPE(37)), 1, 0};
    assert_uses(GRAPH(weft_exact_requantize("y", sums, (weft_quantization){WEFT_I16, 3.3, 0})),
                weft_find_target(context, vector_cores[_i][0]), NULL, vector_cores[_i][1]);
}

static const char *report_of_layer(const char *offload, const char *steps)
{
    const weft_target *target = weft_find_target(context, "cortex-m4+cmsis-nn");
    weft_tensor *weights = weights_of(SHAPE(16, 8), 127);
    weft_tensor *product =
        weft_quantized_matmul("y", (weft_quantized){input_of("x", WEFT_I8, SHAPE(2, 16)), 1, 0},
                              (weft_quantized_weights){weights, 1, (double[]){1}},
                              (weft_matmul_options){0}, (weft_quantization){WEFT_I8, 50, 0});
    weft_schedule *schedule = scheduled(
        GRAPH(product), weft_target_with(context, target, WEFT_TARGET_OFFLOAD, offload), steps);
    weft_apply_default_rules(schedule);
    return formatted("%s%s", weft_program_report(compiled(schedule)), weft_schedule_text(schedule));
}

TEST(a_layer_is_offloaded_only_where_that_pays_or_on_request)
{
    assert_lacks(report_of_layer("faster", ""), "arm_fully_connected");
    assert_contains(report_of_layer("all", ""), "arm_fully_connected");
    const char *declined = report_of_layer("all", "no_offload y");
    assert_contains(declined, "generated code is preferred");
    assert_contains(declined, "dot y rk.inner");
}

TEST(the_file_of_calls_is_written_even_with_none)
{
    weft_graph *graph = GRAPH(convolve(&layers[2], "y", 127));
    weft_ship(compiled(scheduled(graph, weft_find_target(context, "cortex-m4+cmsis-nn"), NULL)),
              "model", ".");
    assert_lacks(load_text("model-calls.c"), "arm_convolve");
}

TEST(weights_that_fit_a_byte_without_their_zero_point_take_the_byte_instruction)
{
    const char *weights = "128";
    for (int i = 1; i < 21 * 8; i++)
        weights = formatted("%s, %d", weights, (i * 37 % 127) + 65);
    assert_uses(graph_from(formatted("(uint8[5, 21] a) => (int32 y) <uint8[21, 8] b = {%s},"
                                     " uint8 z = {128}> { y = MatMulInteger(a, b, , z) }",
                                     weights)),
                level_at(0), NULL, "pmaddubsw");
}

static const char *const few_output_targets[] = {"x86-64-v4", "x86-64-v2", "cortex-m4",
                                                 "cortex-m55"};

TEST_EACH(patches_are_never_made_whole, COUNT(few_output_targets))
{
    const int64_t side = 128;
    for (int64_t outputs = 1; outputs <= 5; outputs++) {
        weft_tensor *result = weft_quantized_conv(
            "y", (weft_quantized){input_of("x", WEFT_U8, SHAPE(1, 1, side, side)), 1, 9},
            (weft_quantized_weights){weights_of(SHAPE(outputs, 1, 5, 5), 64), 1, (double[]){1}},
            (weft_conv_options){.window = {.pads_begin = {2, 2}, .pads_end = {2, 2}}},
            (weft_quantization){WEFT_U8, 99, 0});
        weft_program *program = compiled(
            scheduled(GRAPH(result), weft_find_target(context, few_output_targets[_i]), NULL));
        assert_ok();
        ck_assert_int_lt(program->code->workspace_bytes->high, 2 * side * side);
    }
}
