/* Scratch memory. The sanitizer finds whatever still points into it once it has ended. */
#include "tests/support/models.h"

#include "ir/support/context.h"

#include <string.h>

/* Of the sanitizer. */
size_t __sanitizer_get_current_allocated_bytes(void); /* NOLINT */

static const char *loops_of(const weft_graph *graph)
{
    weft_program *program = weft_compile(scheduled(graph, level_at(0), NULL));
    return formatted("%s", weft_program_loops(program));
}

TEST_EACH(a_graph_compiles_the_same_afterwards, SAMPLE_COUNT)
{
    weft_graph *graph = graph_from(sample_graph(_i));
    scratch_mark start = begin_scratch(context);
    const char *first = loops_of(graph);
    end_scratch(context, &start);
    ck_assert(strcmp(loops_of(graph), first) == 0);
}

/* A leak grows the heap in every round. A hash table that doubles its buckets grows it in a few,
 * and which ones depends on the addresses that it hashes. */
TEST(its_memory_is_given_back)
{
    enum {
        ROUNDS = 10
    };
    weft_graph *graph = graph_from(sample_graph(0));
    const weft_target *target = level_at(0);
    size_t held = 0;
    int growing_rounds = 0;
    for (int i = 0; i < ROUNDS; i++) {
        scratch_mark start = begin_scratch(context);
        weft_schedule *schedule = weft_schedule_create(graph, target);
        weft_apply_default_rules(schedule);
        bool has_compiled = weft_compile(schedule);
        end_scratch(context, &start);
        size_t now_held = __sanitizer_get_current_allocated_bytes();
        growing_rounds += !has_compiled || now_held > held;
        held = now_held;
    }
    ck_assert_int_lt(growing_rounds, ROUNDS / 2);
}

TEST(an_error_outlives_it_and_a_warning_does_not)
{
    context_warn(context, "older");
    scratch_mark outer = begin_scratch(context);
    scratch_mark inner = begin_scratch(context);
    context_warn(context, "newer");
    weft_fail(context, WEFT_SYSTEM_ERROR, "no %s", "memory");
    end_scratch(context, &inner);
    end_scratch(context, &outer);
    assert_error(WEFT_SYSTEM_ERROR, "no memory");
    ck_assert_str_eq(weft_warning(context, 0), "older");
    ck_assert_ptr_null(weft_warning(context, 1));
}
