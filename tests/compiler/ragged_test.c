/* Run-time sizes and ragged data, through the files that weft_ship writes: one object, called at
 * many sizes, with a guard page after every array. */
#include "tests/support/models.h"

#include <dlfcn.h>
#include <string.h>

typedef void any_function(void);

static void *load_model(const char *graph, int variant)
{
    const char *target = variant % 2 ? "c" : weft_target_name(level_at(variant / 2));
    weft_ship(program_from(graph, target, NULL), "model", ".");
    assert_ok();
    const char *pool = path_exists("weft_rt1_threads.c") ? "weft_rt1_threads.c" : "-pthread";
    assert_success(RUN(C_COMPILER, "-O1", "-shared", "-fPIC", variant % 2 ? "model.c" : "model.o",
                       "model-error.c", pool, "-lm", "-o", "model.so"));
    void *library = dlopen("./model.so", RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    return library;
}

static any_function *function_named(void *library, const char *name)
{
    any_function *function = NULL;
    void *address = dlsym(library, name);
    ck_assert_ptr_nonnull(address);
    memcpy((void *)&function, (const void *)&address, sizeof address);
    return function;
}

static void *guarded(int64_t count, size_t element_bytes)
{
    return guarded_bytes((size_t)count * element_bytes, GUARD_AFTER);
}

static void *workspace_of(size_t bytes)
{
    return guarded(((int64_t)bytes + 63) / 64, 64);
}

static const char *message_of(void *library, int status)
{
    return ((const char *(*)(int))function_named(library, "model_error"))(status);
}

static const char permute_graph[] =
    "(int32[picks] order, int64[rows, 3] lengths, int16[total] values, double[total, 2] weights) =>"
    "(int64[picks, 3] l, int16[moved] v, double[moved, 2] w)"
    "{ l, v, w = ai.weft.PermuteSparse2D(order, lengths, values, weights) }";

typedef struct permutation {
    int64_t picks, rows, total, moved;
    int32_t *order;
    int64_t *lengths, *starts, *new_lengths;
    int16_t *values, *new_values;
    double *weights, *new_weights;
} permutation;

static permutation random_permutation(int64_t picks, int64_t rows, int64_t longest)
{
    permutation data = {picks,
                        rows,
                        .order = guarded(picks, 4),
                        .lengths = guarded(rows * 3, 8),
                        .starts = guarded(rows + 1, 8),
                        .new_lengths = guarded(picks * 3, 8)};
    data.starts[0] = 0;
    for (int64_t i = 0; i < rows * 3; i++) {
        data.total += data.lengths[i] = random_between(0, 1) * random_between(0, longest);
        data.starts[i / 3 + 1] = data.total;
    }
    for (int64_t i = 0; i < picks; i++) {
        data.order[i] = (int32_t)random_between(0, rows - 1);
        data.moved += data.starts[data.order[i] + 1] - data.starts[data.order[i]];
    }
    data.values = guarded(data.total, 2);
    data.weights = guarded(data.total, 16);
    data.new_values = guarded(data.moved, 2);
    data.new_weights = guarded(data.moved, 16);
    for (int64_t i = 0; i < data.total; i++)
        data.weights[2 * i] = data.weights[2 * i + 1] = data.values[i] = (int16_t)random_bits();
    return data;
}

static int permute(void *library, const permutation *data)
{
    size_t bytes = ((size_t (*)(int64_t, int64_t, int64_t, int64_t))function_named(
        library, "model_workspace_size"))(data->picks, data->rows, data->total, data->moved);
    return ((int (*)(void *, void *, void *, void *, void *, void *, void *, int64_t, int64_t,
                     int64_t, int64_t, void *))function_named(library, "model_run"))(
        data->order, data->lengths, data->values, data->weights, data->new_lengths,
        data->new_values, data->new_weights, data->picks, data->rows, data->total, data->moved,
        workspace_of(bytes));
}

TEST_EACH(whole_rows_of_segments_are_permuted_at_any_size, 4)
{
    static const int64_t sizes[][3] = {{0, 1, 5}, {1, 1, 0}, {7, 3, 2}, {40, 90, 37}, {5, 4, 9000}};
    void *library = load_model(permute_graph, _i);
    for (int k = 0; k < COUNT(sizes); k++) {
        permutation data = random_permutation(sizes[k][0], sizes[k][1], sizes[k][2]);
        ck_assert_int_eq(permute(library, &data), 0);
        for (int64_t i = 0, place = 0; i < data.picks; i++) {
            int64_t start = data.starts[data.order[i]];
            size_t count = (size_t)(data.starts[data.order[i] + 1] - start);
            ck_assert_mem_eq(data.new_lengths + 3 * i, data.lengths + 3 * (int64_t)data.order[i],
                             24);
            ck_assert_mem_eq(data.new_values + place, data.values + start, count * 2);
            ck_assert_mem_eq(data.new_weights + 2 * place, data.weights + 2 * start, count * 16);
            place += (int64_t)count;
        }
    }
}

TEST_EACH(bad_segments_are_a_status_and_never_a_stray_access, 2)
{
    static const char *const causes[] = {"out of range", "out of range",  "is negative",
                                         "pass the end", "do not add up", "must be from 0"};
    void *library = load_model(permute_graph, _i);
    for (int fault = 0; fault < COUNT(causes); fault++) {
        permutation data = random_permutation(6, 5, 20);
        if (fault < 2)
            data.order[3] = fault ? -1 : 5;
        else if (fault < 4)
            data.lengths[4] = data.lengths[9] = fault == 2 ? -1 : INT64_MAX;
        else
            data.moved = fault == 4 ? data.moved - 1 : -1;
        assert_contains(message_of(library, permute(library, &data)), causes[fault]);
    }
}

TEST_EACH(an_embedding_bag_needs_no_intermediate, 4)
{
    static const char graph[] =
        "(float[9, 21] table, int64[total] ids, int32[batch] lengths) => (float y) {"
        " rows = Gather(table, ids) y = ai.weft.SegmentReduce <mode = \"sum\"> (rows, lengths) }";
    void *library = load_model(graph, _i);
    size_t (*size_for)(int64_t, int64_t) =
        (size_t (*)(int64_t, int64_t))function_named(library, "model_workspace_size");
    int (*run)(void *, void *, void *, void *, int64_t, int64_t, void *) =
        (int (*)(void *, void *, void *, void *, int64_t, int64_t, void *))function_named(
            library, "model_run");
    ck_assert_uint_lt(size_for(1000000, 1), 100000);
    float *table = guarded((int64_t)9 * 21, 4);
    for (int i = 0; i < 9 * 21; i++)
        table[i] = (float)i;
    for (int64_t batch = 0; batch < 40; batch += 13) {
        int64_t total = batch * (batch - 1) / 2;
        int32_t *lengths = guarded(batch, 4);
        int64_t *ids = guarded(total, 8);
        float *sums = guarded(batch * 21, 4);
        for (int64_t bag = 0, next = 0; bag < batch; bag++)
            for (lengths[bag] = 0; lengths[bag] < bag; lengths[bag]++)
                ids[next++] = bag % 9;
        void *workspace = workspace_of(size_for(total, batch));
        ck_assert_int_eq(run(table, ids, lengths, sums, total, batch, workspace), 0);
        for (int64_t i = 0, bag = 0; i < batch * 21; bag = ++i / 21)
            ck_assert_float_eq(sums[i], (float)bag * table[bag % 9 * 21 + i % 21]);
        if (total == 0)
            continue;
        ids[total - 1] = 9;
        assert_contains(
            message_of(library, run(table, ids, lengths, sums, total, batch, workspace)),
            "out of range");
    }
}

TEST(what_a_graph_assumes_of_its_sizes_is_checked)
{
    void *library =
        load_model("(float[n, 6] x) => (float y) <int64[2] s = {2, 3}> { y = Reshape(x, s) }", 0);
    int (*run)(void *, void *, int64_t, void *) =
        (int (*)(void *, void *, int64_t, void *))function_named(library, "model_run");
    ck_assert_int_eq(run(guarded(6, 4), guarded(6, 4), 1, NULL), 0);
    assert_contains(message_of(library, run(guarded(12, 4), guarded(6, 4), 2, NULL)), "'x'");
}

TEST(long_segments_are_streamed_from_any_alignment)
{
    weft_graph *graph = graph_from("(int32[3] order, int32[3] lengths, float[9000] values) =>"
                                   "(int32[3] l, float[9000] v)"
                                   "{ l, v = ai.weft.PermuteSparse1D(order, lengths, values) }");
    weft_array *inputs[] = {array_of(WEFT_I32, SHAPE(3), VALUES(2, 0, 1)),
                            array_of(WEFT_I32, SHAPE(3), VALUES(4999, 2, 3999)),
                            random_array(WEFT_F32, SHAPE(9000))};
    const char *steps = "choose v blocked\nsplit v position 16\nvectorize v position.inner\n"
                        "store_nontemporal v\nprefetch v segment values 2\nparallel v block\n";
    assert_matches(compiled(scheduled(graph, level_at(0), steps)), graph, inputs, 0);
}
