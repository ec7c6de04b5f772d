/* Sequences last only while a model is imported. Their results are among the known models. */
#include "tests/support/models.h"

#define GROWING_LOOP(count)                                                                        \
    "t = Loop <body = turn (int64 i, bool c, a) => (c, b) { b = SequenceInsert(a, x) }> (" count   \
    ", , s) y = SequenceLength(t)"

/* Runs `nodes`, from the sequence `a` to `b`, very often. `long` is [4000], and `parts` its split.
 */
#define LONG_LOOP(nodes)                                                                           \
    "e = Constant <value = float[1] {0}> () l = Constant <value_ints = [4000]> ()"                 \
    " long = Expand(e, l) parts = SplitToSequence(long) n = Constant <value_int = 20000> ()"       \
    " t = Loop <body = turn (int64 i, bool c, a) => (c, b) { " nodes " }> (n, , parts)"            \
    " y = SequenceLength(t)"

static const char *const refusals[][2] = {
    {"y = Identity(s)", "'y' is a sequence"},
    {"y = Add(x, s)", "'s' is a sequence"},
    {"y = SequenceAt(x, two)", "it takes a sequence"},
    {"y = SequenceAt(s, two)", "lies in its sequence of 2 tensors"},
    {"e = SequenceEmpty() y = ConcatFromSequence <axis = 0> (e)", "its sequence is empty"},
    {"t = SplitToSequence(x) y = SequenceLength(t)", "run-time sizes decide how many parts"},
    {"t = If <then_branch = a () => (s) {}, else_branch = b () => (s) {}> (flag)"
     " y = SequenceLength(t)",
     "'s' is a sequence"},
    {"n = Size(x) " GROWING_LOOP("n"), "'n' must be one constant"},
    {"e = Constant <value = float[1] {0}> () n = Constant <value_ints = [5000]> ()"
     " l = Expand(e, n) t = SplitToSequence(l) y = SequenceLength(t)",
     "limit of 4096 tensors"},
    {LONG_LOOP("f = SequenceErase(a) b = SequenceInsert(f, x)"), "together pass the limit"},
    {LONG_LOOP("b = SplitToSequence(long)"), "limit of 200000 nodes"},
};

TEST_EACH(what_would_need_a_sequence_at_run_time_is_refused, COUNT(refusals))
{
    ck_assert_ptr_null(graph_from(formatted(
        "(float[m] x, bool flag) => (y) <int64 two = {2}> { s = SequenceConstruct(x, x) %s }",
        refusals[_i][0])));
    assert_contains(weft_error(context), refusals[_i][1]);
}
