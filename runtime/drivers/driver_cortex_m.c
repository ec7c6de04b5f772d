/* The driver's start-up code, clock and memory on a Cortex-M. Files and the exit status reach the
 * host through newlib's semihosting. */
#include "driver.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SYSTICK_VALUE REGISTER(0xe000e018)

enum {
    FLOATS_AND_VECTORS = 0xf << 20,
    SYSTICK_ON_WITH_INTERRUPT = 7,
    SYSTICK_PERIOD = 1 << 24,
};

/* From the linker script. */
extern char weft_data_image[], weft_data_start[], weft_data_end[];
extern char weft_zeros_start[], weft_zeros_end[], weft_stack_top[];

int main(int argc, char **argv);
void initialise_monitor_handles(void);

static volatile uint32_t periods;

/* SysTick counts the core's cycles, and unlike DWT's counter it is on a Cortex-M0+ too. Under
 * QEMU's -icount, time passes only as instructions run. */
uint64_t weft_driver_clock(void)
{
    uint32_t whole, left;
    do {
        whole = periods;
        left = SYSTICK_VALUE;
    } while (whole != periods || left == 0);
    return (uint64_t)whole * SYSTICK_PERIOD + (SYSTICK_PERIOD - left);
}

void *weft_driver_allocate(size_t bytes, size_t alignment)
{
    return memalign(alignment, bytes ? bytes : 1);
}

/* newlib's exit calls this, which its own start-up files would have defined. */
void _fini(void)
{
}

void weft_reset(void)
{
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    COPROCESSOR_ACCESS |= FLOATS_AND_VECTORS;
    __asm volatile("dsb; isb" ::: "memory");
#endif
    memcpy(weft_data_start, weft_data_image, (size_t)(weft_data_end - weft_data_start));
    memset(weft_zeros_start, 0, (size_t)(weft_zeros_end - weft_zeros_start));
    SYSTICK_RELOAD = SYSTICK_PERIOD - 1;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = SYSTICK_ON_WITH_INTERRUPT;
    initialise_monitor_handles();
    exit(main(0, NULL));
}

static void fault(void)
{
    _Exit(WEFT_FAULT_STATUS);
}

static void count_period(void)
{
    periods++;
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void);
    void (*faults[13])(void);
    void (*tick)(void);
} vectors = {
    weft_stack_top,
    weft_reset,
    {fault, fault, fault, fault, fault, fault, fault, fault, fault, fault, fault, fault, fault},
    count_period,
};
