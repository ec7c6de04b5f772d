/* The main function of every test program, and the fixture around each test. */
#include "tests/support/test.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Generous, since it is only there to end a hang and the machine may be busy. */
enum {
    TIMEOUT_SECONDS = 300
};

weft_context *context;
weft_context *harness;

static Suite *suite;
static char root_folder[] = "/tmp/weft-test-XXXXXX";

static void set_up(void)
{
    context = weft_context_create();
    harness = weft_context_create();
    seed_random(1);
    char folder[sizeof root_folder + 8];
    snprintf(folder, sizeof folder, "%s/XXXXXX", root_folder);
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static void tear_down(void)
{
    weft_context_free(context);
    weft_context_free(harness);
    /* So that the leak check does not find them through these pointers. */
    context = harness = NULL;
}

void register_test(const TTest *test, int count)
{
    if (!suite)
        suite = suite_create(program_invocation_short_name);
    TCase *test_case = tcase_create(test->name);
    tcase_add_checked_fixture(test_case, set_up, tear_down);
    /* A run that was lengthened on purpose has no limit. */
    tcase_set_timeout(test_case, getenv("WEFT_RANDOM_COUNT") ? 0 : TIMEOUT_SECONDS);
    tcase_add_loop_test(test_case, test, 0, count);
    suite_add_tcase(suite, test_case);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    if (!suite || !mkdtemp(root_folder))
        return EXIT_FAILURE;
    /* For the programs that tests start: the sanitizers' usual 1 would pass for a refusal. */
    setenv("ASAN_OPTIONS", "exitcode=99", 0);
    setenv("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1", 0);
    check_set_max_msg_size(1 << 16);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    nftw(root_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
