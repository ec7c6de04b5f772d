/* The driver's clock and memory where there is a C library: POSIX's if it has them, and otherwise
 * ISO C's, as under a DSP's simulator. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "driver.h"

#include <stdlib.h>
#include <time.h>

#ifdef __unix__

#include <sys/mman.h>
#include <unistd.h>

#ifdef WEFT_COUNTS_INSTRUCTIONS

#include <fcntl.h>
#include <sys/syscall.h>

/* It stands still unless the emulator has the plugin. */
uint64_t weft_driver_clock(void)
{
    static int ends[2];
    uint64_t count = 0;
    if (ends[0] != ends[1] || pipe2(ends, O_NONBLOCK) == 0)
        syscall(SYS_read, ends[0], &count, sizeof count, (long)WEFT_DRIVER_COUNT_MARK,
                (long)ends[1]);
    return count;
}

#elif defined(WEFT_RT1_TIMES_KERNELS)

extern uint64_t weft_rt1_kernel_nanoseconds;

uint64_t weft_driver_clock(void)
{
    return weft_rt1_kernel_nanoseconds;
}

#else

uint64_t weft_driver_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

#endif

/* The block ends where a forbidden page starts, so that an access past its end is a fault. */
void *weft_driver_allocate(size_t bytes, size_t alignment)
{
    (void)alignment;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t usable = (bytes + page - 1) / page * page;
    char *start = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || (usable && mprotect(start + page, usable, PROT_READ | PROT_WRITE)))
        return NULL;
    return start + page + usable - bytes;
}

#else

uint64_t weft_driver_clock(void)
{
    return (uint64_t)((double)clock() * (1e9 / CLOCKS_PER_SEC));
}

void *weft_driver_allocate(size_t bytes, size_t alignment)
{
    char *start = malloc(bytes + alignment);
    return start ? start + alignment - (uintptr_t)start % alignment : NULL;
}

#endif
