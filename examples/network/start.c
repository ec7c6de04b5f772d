/* The least that a Cortex-M55 needs before main. A real board's start-up code takes its place. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

extern char zeros_start[], zeros_end[], stack_top[];

int main(void);
void initialise_monitor_handles(void);

void _fini(void)
{
}

void reset(void)
{
    /* Helium faults until its coprocessors are switched on. */
    *(volatile uint32_t *)0xe000ed88 |= 0xf << 20;
    __asm volatile("dsb; isb" ::: "memory");
    memset(zeros_start, 0, (size_t)(zeros_end - zeros_start));
    initialise_monitor_handles();
    exit(main());
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void);
} vectors = {stack_top, reset};
