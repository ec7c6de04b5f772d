/* The thread pool. Each test is a new process, and so has a new pool. */
#include "tests/support/test.h"

#include "runtime/shipped/threads.h"

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST = 200
};

static void add_one(void *counters, int64_t begin, int64_t end)
{
    for (int64_t i = begin; i < end; i++)
        ((int *)counters)[i]++;
}

static bool covers_once(int count)
{
    int counters[LONGEST] = {0};
    weft_rt1_parallel_for(add_one, counters, count);
    for (int i = 0; i < LONGEST; i++)
        if (counters[i] != (i < count))
            return false;
    return true;
}

static void use_threads(int count)
{
    setenv("WEFT_NUM_THREADS", formatted("%d", count), 1);
}

static int threads_in_process(void)
{
    DIR *tasks = opendir("/proc/self/task");
    ck_assert(tasks);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

TEST_EACH(every_iteration_runs_once, 5)
{
    use_threads(_i + 1);
    for (int count = -1; count <= LONGEST; count++)
        ck_assert_msg(covers_once(count), "with %d iterations", count);
    ck_assert_int_eq(threads_in_process(), _i + 1);
}

static void add_length(void *total, int64_t begin, int64_t end)
{
    atomic_fetch_add((_Atomic int64_t *)total, end - begin);
}

TEST(the_longest_range_does_not_overflow)
{
    use_threads(3);
    _Atomic int64_t total = 0;
    weft_rt1_parallel_for(add_length, (void *)&total, INT64_MAX);
    ck_assert_int_eq(total, INT64_MAX);
}

TEST_EACH(the_affinity_mask_counts_unless_the_setting_is_a_positive_number, 4)
{
    setenv("WEFT_NUM_THREADS", (const char *[]){"", "0", "-2", "many"}[_i], 1);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert(covers_once(LONGEST));
    ck_assert_int_eq(threads_in_process(), 1);
}

TEST(a_huge_setting_is_capped)
{
    setenv("WEFT_NUM_THREADS", "99999999999999999999999", 1);
    ck_assert_int_eq(weft_rt1_thread_count(), 256);
}

typedef struct meeting {
    pthread_barrier_t barrier;
    pthread_t threads[3];
    cpu_set_t masks[3];
} meeting;

static void meet(void *closure, int64_t begin, int64_t end)
{
    meeting *place = closure;
    for (int64_t i = begin; i < end; i++) {
        place->threads[i] = pthread_self();
        sched_getaffinity(0, sizeof place->masks[i], &place->masks[i]);
    }
    pthread_barrier_wait(&place->barrier);
}

/* This returns only if three threads work at once. */
static meeting hold_meeting(void)
{
    meeting place;
    pthread_barrier_init(&place.barrier, NULL, 3);
    weft_rt1_parallel_for(meet, &place, 3);
    pthread_barrier_destroy(&place.barrier);
    return place;
}

TEST(sleeping_workers_wake_to_the_same_shares)
{
    use_threads(3);
    meeting first = hold_meeting();
    usleep(50000);
    meeting second = hold_meeting();
    ck_assert(pthread_equal(first.threads[0], pthread_self()));
    ck_assert_mem_eq(first.threads, second.threads, sizeof first.threads);
}

/* Three threads on two CPUs are sure to meet on one, which a worker then tries to leave. */
TEST(a_woken_worker_keeps_its_affinity_mask)
{
    cpu_set_t allowed;
    ck_assert_int_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (int cpu = 0; CPU_COUNT(&allowed) > 2; cpu++)
        CPU_CLR(cpu, &allowed);
    ck_assert_int_eq(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    use_threads(3);
    for (int turn = 0; turn < 20; turn++) {
        meeting place = hold_meeting();
        for (int i = 0; i < COUNT(place.threads); i++)
            ck_assert(CPU_EQUAL(&place.masks[i], &allowed));
        usleep(5000);
    }
}

static atomic_bool worker_is_held;

static void hold_worker(int signal)
{
    (void)signal;
    worker_is_held = true;
    while (worker_is_held)
        sleep(0);
}

TEST(a_worker_that_cannot_run_delays_nothing)
{
    use_threads(3);
    meeting place = hold_meeting();
    usleep(50000);
    signal(SIGBUS, hold_worker); /* one of the few signals that workers accept */
    pthread_kill(place.threads[1], SIGBUS);
    while (!worker_is_held)
        sched_yield();
    bool is_covered = covers_once(LONGEST);
    worker_is_held = false;
    ck_assert(is_covered);
}

static void run_inner_loops(void *successes, int64_t begin, int64_t end)
{
    for (int64_t i = begin; i < end; i++)
        atomic_fetch_add((atomic_int *)successes, covers_once(LONGEST));
}

TEST(loops_may_nest)
{
    use_threads(3);
    atomic_int successes = 0;
    weft_rt1_parallel_for(run_inner_loops, (void *)&successes, 50);
    ck_assert_int_eq(successes, 50);
}

TEST(the_child_of_a_fork_starts_its_own_workers)
{
    use_threads(3);
    hold_meeting();
    pid_t child = fork();
    if (child == 0) {
        hold_meeting();
        _exit(!covers_once(LONGEST));
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static void count_and_run(void *calls, weft_rt1_task *task, void *closure, int64_t count)
{
    ++*(int *)calls;
    task(closure, 0, count);
}

TEST(an_installed_scheduler_replaces_the_pool_until_it_is_removed)
{
    use_threads(3);
    int calls = 0;
    weft_rt1_set_parallel_for(count_and_run, &calls);
    ck_assert(covers_once(LONGEST));
    ck_assert_int_eq(threads_in_process(), 1);
    weft_rt1_set_parallel_for(NULL, NULL);
    ck_assert(covers_once(LONGEST));
    ck_assert_int_eq(calls, 1);
}

TEST(unloading_a_shared_object_ends_its_workers)
{
    use_threads(3);
    assert_success(RUN(C_COMPILER, "-O2", "-shared", "-fPIC",
                       source_path("runtime/shipped/threads.c"), "-pthread", "-o", "pool.so"));
    void *library = dlopen("./pool.so", RTLD_NOW);
    ck_assert(library);
    void (*parallel_for)(weft_rt1_task *, void *, int64_t);
    *(void **)&parallel_for = dlsym(library, "weft_rt1_parallel_for");
    int counters[LONGEST] = {0};
    parallel_for(add_one, counters, LONGEST);
    ck_assert_int_eq(threads_in_process(), 3);
    dlclose(library);
    /* A thread stays listed for a moment after it has been joined. */
    for (int i = 0; i < 1000 && threads_in_process() > 1; i++)
        usleep(1000);
    ck_assert_int_eq(threads_in_process(), 1);
}

TEST(concurrent_callers_do_not_race)
{
    use_threads(4);
    assert_success(RUN(C_COMPILER, "-O1", "-g", "-fsanitize=thread", "-I", SOURCE_FOLDER,
                       source_path("runtime/shipped/threads.c"),
                       source_path("tests/runtime/data/contend.c"), "-pthread", "-o", "contend"));
    assert_success(RUN("./contend"));
}
