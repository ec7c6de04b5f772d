/* Uses the pool from several threads at once, with pauses that let the workers fall asleep. The
 * counters are plain, so ThreadSanitizer sees any hand-over that is not ordered. */
#include "runtime/shipped/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CALLERS = 3,
    ROUNDS = 2000,
    LONGEST = 100
};

static void add_one(void *counters, int64_t begin, int64_t end)
{
    for (int64_t i = begin; i < end; i++)
        ((int *)counters)[i]++;
}

static void *call_often(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        int counters[LONGEST] = {0};
        weft_rt1_parallel_for(add_one, counters, round % LONGEST);
        for (int i = 0; i < LONGEST; i++)
            if (counters[i] != (i < round % LONGEST))
                abort();
        if (round % 500 == 499)
            usleep(10000);
    }
    return unused;
}

int main(void)
{
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        pthread_create(&callers[i], NULL, call_often, NULL);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    return 0;
}
