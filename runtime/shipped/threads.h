/* The thread pool that models compiled by weft share. Its symbols are weak, so a program may link
 * any number of copies and still has one pool.
 *
 * The threads start on first use. There are as many as WEFT_NUM_THREADS says if that is a positive
 * number, and otherwise one for each CPU in the affinity mask, up to 256. The caller is one. */
#ifndef WEFT_RT1_THREADS_H
#define WEFT_RT1_THREADS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs the iterations from `begin` up to `end` of a parallel loop. */
typedef void weft_rt1_task(void *closure, int64_t begin, int64_t end);

/* Calls `task` on ranges that cover 0 up to `count` once, and returns when all have finished.
 * While the pool works for one caller, another runs its whole loop itself. */
void weft_rt1_parallel_for(weft_rt1_task *task, void *closure, int64_t count);

/* How many threads the pool has, or will have once it is used. */
int weft_rt1_thread_count(void);

/* Does what weft_rt1_parallel_for promises, with the application's own threads. */
typedef void weft_rt1_scheduler(void *user, weft_rt1_task *task, void *closure, int64_t count);

/* Sends every later parallel loop to `scheduler`, or back to the pool if that is NULL. No model
 * may be running meanwhile. */
void weft_rt1_set_parallel_for(weft_rt1_scheduler *scheduler, void *user);

#ifdef __cplusplus
}
#endif

#endif
