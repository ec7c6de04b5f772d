/* The thread pool that compiled models share. */
#ifndef WEFT_RUNTIME_THREADS_H
#define WEFT_RUNTIME_THREADS_H

#include <stdint.h>

/* Runs the iterations from `begin` up to `end` of a parallel loop. */
typedef void weft_rt1_task(void *closure, int64_t begin, int64_t end);

/* Calls `task` on ranges that cover 0 up to `count` once, and returns when all have finished. */
void weft_rt1_parallel_for(weft_rt1_task *task, void *closure, int64_t count);

#endif
