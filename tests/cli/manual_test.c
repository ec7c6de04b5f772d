/* The listings in the manual are what the command prints. */
#include "tests/support/test.h"

#include <string.h>

/* The text of a page's fenced block, counted from 0. */
static const char *listing(const char *page, int index)
{
    const char *start = NULL, *end = load_text(source_path(page));
    for (int i = 0; i <= index; i++) {
        const char *fence = strstr(end + 1, "\n```");
        ck_assert_msg(fence, "%s has no listing %d", page, index);
        start = strchr(fence + 1, '\n');
        end = strstr(start, "\n```\n");
        ck_assert_msg(end, "listing %d of %s does not end", i, page);
    }
    return formatted("%.*s", (int)(end - start), start + 1);
}

TEST(the_readme_shows_its_examples_formula_schedule_and_loops)
{
    const char *model = source_path("examples/column_means/means.onnxtxt");
    const char *schedule = source_path("examples/column_means/means.schedule");
    assert_contains(assert_success(RUN_WEFT("show", model, "--as", "graph")),
                    listing("README.md", 0));
    ck_assert_str_eq(load_text(schedule), listing("README.md", 1));
    ck_assert_str_eq(assert_success(RUN_WEFT("show", model, "--schedule", schedule)),
                     listing("README.md", 2));
}

TEST(the_architectures_pool_has_the_loops_that_it_shows)
{
    const char *page = "docs/architecture.md";
    const char *model = save_text("pool.onnxtxt", listing(page, 1));
    const char *schedule = save_text("pool.schedule", listing(page, 4));
    ck_assert_str_eq(assert_success(RUN_WEFT("show", model, "--schedule", "none")),
                     listing(page, 3));
    ck_assert_str_eq(assert_success(RUN_WEFT("show", model, "--schedule", schedule)),
                     listing(page, 5));
}
