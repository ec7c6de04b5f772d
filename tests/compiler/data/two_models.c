/* Calls two shipped models that double their input: `fixed`, of 100 floats, and `open`, of any
 * number. It is also C++. Prints some results, and how many loops reached its scheduler. */
#include "fixed.h"
#include "open.h"
#include "weft_rt1_threads.h"

#include <stdio.h>

static void count_and_run(void *loops, weft_rt1_task *task, void *closure, int64_t count)
{
    ++*(int *)loops;
    task(closure, 0, count);
}

int main(void)
{
    FIXED_IN_X_TYPE x[FIXED_IN_X_COUNT];
    FIXED_OUT_Y_TYPE y[FIXED_OUT_Y_DIM0];
    for (int i = 0; i < FIXED_IN_X_COUNT; i++)
        x[i] = (float)i;
    if (fixed_workspace_size() != FIXED_WORKSPACE_SIZE || open_workspace_size(7) != 0)
        return 1;
    if (fixed_run(x, y, NULL) != 0 || open_run(y, x, 7, NULL) != 0)
        return 1;
    printf("%g %g %g, ", y[99], x[6], x[7]);

    int loops = 0;
    weft_rt1_set_parallel_for(count_and_run, &loops);
    if (fixed_run(x, y, NULL) != 0 || open_run(y, x, 7, NULL) != 0)
        return 1;
    printf("%d loops\n", loops);
    return 0;
}
