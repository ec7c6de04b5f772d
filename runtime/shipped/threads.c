/* The thread pool that models compiled by weft share.
 *
 * A loop is cut into one contiguous share for each thread, the same way on every call, so that a
 * thread finds its data in its own cache. A share is taken in chunks: by its owner from the front,
 * and by threads that have finished theirs from the back. The caller waits for chunks and never for
 * threads, so a worker that is asleep or descheduled delays only what it has begun. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "threads.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_THREADS = 256,
    CHUNKS_PER_SHARE = 8,
    CACHE_LINE_PAIR = 128, /* processors fetch lines in pairs */
    STACK_BYTES = 4 << 20,
    /* A waiting thread keeps its CPU at first, then offers it to others, and at last sleeps. */
    YIELD_AFTER_NANOSECONDS = 100 * 1000,
    SLEEP_AFTER_NANOSECONDS = 2 * 1000 * 1000,
    SPINS_BETWEEN_CLOCK_READS = 128,
    /* `unclaimed` holds the number of its first chunk, times this, plus the end of its chunks. */
    FRONT_UNIT = 256,
};

/* One thread's part of the current loop, in one cache line. Only a thread that has claimed a chunk
 * reads the other fields, and the loop cannot end, nor the next overwrite them, until it is done.
 */
typedef struct share {
    _Alignas(CACHE_LINE_PAIR) atomic_uint unclaimed;
    weft_rt1_task *task;
    void *closure;
    int64_t begin;
    int64_t length;
} share;

typedef struct worker {
    pthread_t thread;
    sem_t alarm;
    atomic_bool is_asleep;
    atomic_int waker_cpu; /* where the caller was when it last started or woke this worker */
} worker;

/* Thread 0 is whichever caller holds `is_taken`. */
static _Alignas(CACHE_LINE_PAIR) atomic_bool is_taken;
static _Alignas(CACHE_LINE_PAIR) atomic_int unfinished_chunks;
static share shares[MAX_THREADS];
static struct {
    _Alignas(CACHE_LINE_PAIR) atomic_int thread_count; /* 0 until first use */
    atomic_bool is_stopping;
    bool watches_forks;
    weft_rt1_scheduler *scheduler;
    void *scheduler_user;
    worker workers[MAX_THREADS];
} pool;

/* Where part `index` starts when `length` is cut into `parts` that differ by at most one. */
static int64_t part_start(int64_t length, int parts, int index)
{
    int64_t longer_parts = length % parts;
    return length / parts * index + (index < longer_parts ? index : longer_parts);
}

static bool has_chunks(unsigned unclaimed)
{
    return unclaimed / FRONT_UNIT < unclaimed % FRONT_UNIT;
}

static bool run_chunk(share *part, bool is_owner)
{
    unsigned seen = atomic_load_explicit(&part->unclaimed, memory_order_relaxed);
    do {
        if (!has_chunks(seen))
            return false;
    } while (!atomic_compare_exchange_weak(&part->unclaimed, &seen,
                                           is_owner ? seen + FRONT_UNIT : seen - 1));
    int chunk = (int)(is_owner ? seen / FRONT_UNIT : seen % FRONT_UNIT - 1);
    part->task(part->closure, part->begin + part_start(part->length, CHUNKS_PER_SHARE, chunk),
               part->begin + part_start(part->length, CHUNKS_PER_SHARE, chunk + 1));
    return true;
}

/* Runs chunks until none is unclaimed. A thread's own share always comes first, because the next
 * loop may begin while it is still looking through the others. */
static void run_chunks(int self)
{
    int thread_count = atomic_load_explicit(&pool.thread_count, memory_order_relaxed);
    int distance = 1;
    do {
        int finished = 0;
        while (run_chunk(&shares[self], true))
            finished++;
        if (!finished && distance < thread_count)
            finished = run_chunk(&shares[(self + distance) % thread_count], false);
        if (!finished)
            distance++;
        else if (atomic_fetch_sub(&unfinished_chunks, finished) == finished)
            return;
    } while (distance < thread_count);
}

typedef struct wait_state {
    unsigned spins;
    int64_t start;
} wait_state;

/* Passes a moment. Returns false once the wait has been long enough to sleep instead. */
static bool spin(wait_state *wait)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__) || (defined(__arm__) && __ARM_ARCH >= 7)
    __asm__ volatile("yield");
#endif
    if (++wait->spins % SPINS_BETWEEN_CLOCK_READS != 0)
        return true;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now = (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
    if (!wait->start)
        wait->start = now;
    if (now - wait->start > YIELD_AFTER_NANOSECONDS)
        sched_yield();
    return now - wait->start < SLEEP_AFTER_NANOSECONDS;
}

/* Linux often wakes a thread on the CPU of its waker, above all in a virtual machine, and may leave
 * the two there for seconds while another CPU is idle. Forbidding that CPU for a moment moves the
 * worker at once. The kernel refuses if it has no other. */
static void leave_waker(const worker *self)
{
    int cpu = sched_getcpu();
    cpu_set_t allowed;
    if (cpu < 0 || cpu != self->waker_cpu || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR(cpu, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

/* A caller can miss a worker in the instant that it falls asleep. That costs one loop a thread,
 * where ruling it out would cost every loop a fence. */
static void sleep_until_needed(int index)
{
    worker *self = &pool.workers[index];
    atomic_store(&self->is_asleep, true);
    if (!has_chunks(atomic_load(&shares[index].unclaimed)))
        sem_wait(&self->alarm);
    atomic_store(&self->is_asleep, false);
    leave_waker(self);
}

static void *work(void *own_share)
{
    int self = (int)((share *)own_share - shares);
    wait_state wait = {0, 0};
    leave_waker(&pool.workers[self]);
    while (!atomic_load_explicit(&pool.is_stopping, memory_order_relaxed)) {
        if (has_chunks(atomic_load_explicit(&shares[self].unclaimed, memory_order_relaxed)))
            run_chunks(self);
        else if (spin(&wait))
            continue;
        else
            sleep_until_needed(self);
        wait = (wait_state){0, 0};
    }
    return NULL;
}

__attribute__((weak)) int weft_rt1_thread_count(void)
{
    long count = atomic_load(&pool.thread_count);
    const char *setting = getenv("WEFT_NUM_THREADS");
    if (count < 1 && setting)
        count = strtol(setting, NULL, 10);
    cpu_set_t allowed;
    if (count < 1 && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
    if (count < 1)
        count = sysconf(_SC_NPROCESSORS_ONLN);
    return count < 1 ? 1 : count > MAX_THREADS ? MAX_THREADS : (int)count;
}

/* The child of a fork has none of the workers, so it starts its own on first use. */
static void forget_threads(void)
{
    for (int i = 0; i < pool.thread_count; i++)
        atomic_store(&shares[i].unclaimed, 0);
    atomic_store(&pool.thread_count, 0);
    atomic_store(&is_taken, false);
}

static bool start_worker(int index)
{
    worker *recruit = &pool.workers[index];
    pthread_attr_t attributes;
    atomic_store(&recruit->is_asleep, false);
    atomic_store(&recruit->waker_cpu, sched_getcpu());
    if (sem_init(&recruit->alarm, 0, 0) != 0 || pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(&recruit->thread, &attributes, work, &shares[index]);
    pthread_attr_destroy(&attributes);
    return !error;
}

/* If the system grants fewer threads than are wanted, the pool makes do. */
static void start_threads(void)
{
    if (!pool.watches_forks)
        pool.watches_forks = pthread_atfork(NULL, NULL, forget_threads) == 0;
    /* Signals are for the application's threads, apart from a worker's own faults. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int wanted = weft_rt1_thread_count();
    int count = 1;
    while (count < wanted && start_worker(count))
        count++;
    atomic_store(&pool.thread_count, count);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Workers must not outlive their code when a shared object is unloaded. The pool stays taken, so
 * that a loop in a later destructor runs on its caller. */
__attribute__((destructor)) static void stop_threads(void)
{
    if (atomic_exchange(&is_taken, true))
        return;
    atomic_store(&pool.is_stopping, true);
    for (int i = 1; i < pool.thread_count; i++)
        sem_post(&pool.workers[i].alarm);
    for (int i = 1; i < pool.thread_count; i++)
        pthread_join(pool.workers[i].thread, NULL);
}

static void hand_out(weft_rt1_task *task, void *closure, int64_t count, int share_count)
{
    int64_t most_chunks = (int64_t)share_count * CHUNKS_PER_SHARE;
    atomic_store_explicit(&unfinished_chunks, (int)(count < most_chunks ? count : most_chunks),
                          memory_order_relaxed);
    int64_t end = count;
    for (int i = share_count - 1; i >= 0; i--) {
        int64_t begin = part_start(count, share_count, i);
        share *part = &shares[i];
        part->task = task;
        part->closure = closure;
        part->begin = begin;
        part->length = end - begin;
        int64_t chunks = end - begin < CHUNKS_PER_SHARE ? end - begin : CHUNKS_PER_SHARE;
        atomic_store_explicit(&part->unclaimed, (unsigned)chunks, memory_order_release);
        end = begin;
    }
    for (int i = 1; i < share_count; i++) {
        worker *owner = &pool.workers[i];
        if (atomic_load(&owner->is_asleep) && atomic_exchange(&owner->is_asleep, false)) {
            atomic_store(&owner->waker_cpu, sched_getcpu());
            sem_post(&owner->alarm);
        }
    }
}

static void run_in_pool(weft_rt1_task *task, void *closure, int64_t count)
{
    if (!pool.thread_count)
        start_threads();
    int thread_count = pool.thread_count;
    if (thread_count == 1) {
        task(closure, 0, count);
        return;
    }
    hand_out(task, closure, count, count < thread_count ? (int)count : thread_count);
    run_chunks(0);
    wait_state wait = {0, 0};
    while (atomic_load_explicit(&unfinished_chunks, memory_order_acquire) > 0) {
        /* Only sleeping lets a worker of lower priority finish on this CPU. */
        if (!spin(&wait))
            nanosleep(&(struct timespec){0, 1000}, NULL);
    }
}

__attribute__((weak)) void weft_rt1_parallel_for(weft_rt1_task *task, void *closure, int64_t count)
{
    if (count <= 0)
        return;
    if (pool.scheduler) {
        pool.scheduler(pool.scheduler_user, task, closure, count);
    } else if (count == 1 || atomic_exchange(&is_taken, true)) {
        task(closure, 0, count);
    } else {
        run_in_pool(task, closure, count);
        atomic_store_explicit(&is_taken, false, memory_order_release);
    }
}

__attribute__((weak)) void weft_rt1_set_parallel_for(weft_rt1_scheduler *scheduler, void *user)
{
    pool.scheduler = scheduler;
    pool.scheduler_user = user;
}
