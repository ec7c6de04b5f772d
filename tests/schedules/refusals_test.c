/* What a refused step says, and how schedule files are read. */
#include "tests/support/models.h"

#include <string.h>

static const char graph_text[] = "(float[8, 1000] x) => (float y) <int64[1] a = {1}>"
                                 "{ e = Exp(x) s = ReduceSum <keepdims = 0> (e, a) y = Sqrt(s) }";

static const struct {
    const char *target;
    const char *steps;
    const char *message;
} refusals[] = {
    {"host", "split s r1 0", "the factor is 0"},
    {"host", "fuse s i0 r1", "only one of 'i0' and 'r1' reduces"},
    {"host", "reorder s i0 i0", "'i0' is listed twice"},
    {"host", "vectorize s i0", "has to be the innermost"},
    {"host", "vectorize s r1", "try: split it by the vector width"},
    {"host", "unroll e i1\nunroll e i0", "more than 1024 copies"},
    {"host", "parallel s r1", "try: rfactor it"},
    {"host", "subtotal s i0", "it is not a reduction loop"},
    {"host", "split s r1 8\nsubtotal s r1.inner\nvectorize s r1.inner", "have to run in turn"},
    {"host", "rfactor s i0", "it is not a reduction loop"},
    {"host", "inline s", "'s' has a reduction"},
    {"host", "fuse_post_ops e s", "'s' has a reduction"},
    {"host", "compute_at y s i0", "it is an output of the graph"},
    {"host", "store_at e s i0", "try: compute_at first"},
    {"host", "store_as y 0", "those are row-major"},
    {"host", "store_blocked e 2 8", "one of the 2 axes"},
    {"host", "choose s online", "it offers no form called 'online'"},
    {"host", "cache_read s x", "'x'"},
    {"host", "prefetch_evenly s e 0", "the distance is 0"},
    {"host", "prefetch s r1 e 0", "the distance is 0"},
    {"host", "store_nontemporal y", "try: vectorize an output loop first"},
    {"host", "bind s i0 groups", "the target has no work-groups"},
    {"host", "offload s", "the target calls no vendor's library"},
    {"hifi4", "offload s", "it is not a stock operator that a library has"},
    {"cortex-m4", "parallel s i0", "the target has no threads"},
    {"adreno", "bind s r1 items", "at most 256 items"},
    {"adreno", "split s r1 32\nvectorize s r1.inner", "at most 16 lanes"},
    {"adreno", "bind e i0 groups\nbind e i1 groups", "would both be loops of groups"},
    {"adreno", "store_in e local", "try: compute_at first"},
    {"adreno", "store_in e texture", "written in whole texels"},
    {"opencl", "store_in e texture", "the target has no textures"},
};

TEST_EACH(a_refusal_gives_its_cause_and_changes_nothing, sizeof refusals / sizeof *refusals)
{
    weft_graph *graph = graph_from(graph_text);
    const weft_target *target = weft_find_target(context, refusals[_i].target);
    const char *steps = refusals[_i].steps;
    const char *last = strrchr(steps, '\n');
    const char *before = formatted("%.*s", last ? (int)(last - steps) : 0, steps);
    weft_schedule *schedule = scheduled(graph, target, steps);
    assert_contains(weft_error(context), "\n  loops: ");
    assert_error(WEFT_ILLEGAL_SCHEDULE, refusals[_i].message);
    ck_assert_str_eq(weft_program_loops(compiled(schedule)),
                     weft_program_loops(compiled(scheduled(graph, target, before))));
}

TEST(a_refusal_names_its_file_line_stage_and_loops)
{
    scheduled(graph_from(graph_text), level_at(0), "\n# a comment\nparallel s r1\n");
    ck_assert_str_eq(
        weft_error(context),
        "steps:4: cannot parallelise 'r1' in 's': its threads would share one accumulator\n"
        "  loops: i0, [r1]\n"
        "  try: rfactor it, then parallelise that axis of the partial stage");
}

static const char *trace_of(const char *file)
{
    weft_schedule *schedule = weft_schedule_create(graph_from(graph_text), level_at(0));
    weft_replay(schedule, file, strlen(file), "file");
    return weft_schedule_text(schedule);
}

TEST(a_file_as_people_save_it_gives_the_clean_files_steps)
{
    const char *clean = "weft-schedule 1\nsplit s r1 8\nvectorize s r1.inner\n";
    ck_assert_str_eq(
        trace_of("\xef\xbb\xbf# mine\r\n\r\nweft-schedule\t1\r\n  split\ts  r1 8 # why\r\n"
                 "vectorize s r1.inner"),
        clean);
}

static const char *const bad_files[][2] = {
    {"split s r1 8", "starts with the line 'weft-schedule 1'"},
    {"weft-schedule 3", "format version '3'"},
    {"weft-schedule 1\nskew s r1", "file:2: there is no primitive 'skew'"},
    {"weft-schedule 1\nsplit s r1", "expected 'split STAGE LOOP FACTOR'"},
    {"weft-schedule 1\nsplit s r1 8.5", "'8.5' is not a whole number"},
    {"weft-schedule 1\nsplit t r1 8", "'t'"},
    {"weft-schedule 1\nbind s i0 threads", "expected 'groups' or 'items'"},
};

TEST_EACH(a_bad_line_is_never_ignored, sizeof bad_files / sizeof *bad_files)
{
    ck_assert_ptr_null(trace_of(bad_files[_i][0]));
    assert_contains(weft_error(context), bad_files[_i][1]);
}

TEST_EACH(every_default_schedule_replays_to_the_same_loops, SAMPLE_COUNT)
{
    static const char *const targets[] = {"x86-64-v4", "cortex-m55+cmsis-nn", "adreno", "hifi5"};
    weft_graph *graph = graph_from(sample_graph(_i));
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        const weft_target *target = weft_find_target(context, targets[i]);
        weft_schedule *original = scheduled(graph, target, NULL);
        const char *text = weft_schedule_text(original);
        weft_schedule *replayed = weft_schedule_create(graph, target);
        weft_replay(replayed, text, strlen(text), "trace");
        weft_apply_default_rules(replayed);
        assert_ok();
        ck_assert_str_eq(weft_program_loops(compiled(replayed)),
                         weft_program_loops(compiled(original)));
    }
}
