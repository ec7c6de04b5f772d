/* The driver: the `main` of the program in which weft runs and times a shipped model. It reads the
 * file `request` and writes the file `reply`, with ISO C's streams alone, so that it also works on
 * a board through semihosting. Numbers in both are int64_t, and everything is little-endian.
 *
 *   request: a weft_driver_request; the sizes; a weft_driver_tensor for each input and output; the
 *            state, if it is given; then for each entry the bytes of each input.
 *   reply:   for each entry its status and the bytes of each output, up to the first status that
 *            is not 0; a weft_driver_reply; what the timed runs took, for each part; then the
 *            state, if it was given. */
#ifndef WEFT_DRIVER_H
#define WEFT_DRIVER_H

#include <stddef.h>
#include <stdint.h>

typedef struct weft_driver_request {
    int64_t timed_runs; /* after the first run, which is never timed */
    /* 1 to time whole runs. Otherwise the number of kernels, which the hooks time. */
    int64_t part_count;
    int64_t size_count;
    int64_t input_count;
    int64_t output_count;
    int64_t entry_count; /* the model is called once for each, on the same memory */
    int64_t state_bytes;
    int64_t gives_state; /* otherwise it starts from a reset one */
} weft_driver_request;

typedef struct weft_driver_tensor {
    int64_t bytes;
    int64_t alignment;
} weft_driver_tensor;

typedef struct weft_driver_reply {
    int64_t status;
    char message[2040]; /* the status as the model explains it */
} weft_driver_reply;

/* weft writes these for each model. The folder holds the two files, unless the program is given
 * another as its argument. */
extern const char weft_driver_folder[];
size_t weft_driver_workspace_size(const int64_t *sizes);
int weft_driver_run(void *const *tensors, const int64_t *sizes, void *state, void *workspace);
void weft_driver_reset(void *state);
const char *weft_driver_error(int status);

/* The driver has these, for a model with hooks. */
void weft_driver_before_kernel(int index);
void weft_driver_after_kernel(int index);

/* These depend on the machine. */

/* How the clock of a program under qemu-user makes itself known to qemu_counter.c. */
#define WEFT_DRIVER_COUNT_MARK 0x77656674

/* Nanoseconds since some moment, or ticks of instructions or cycles if the toolchain counts. */
uint64_t weft_driver_clock(void);
/* Memory that lasts to the program's end, or NULL. `bytes` is a multiple of `alignment`. */
void *weft_driver_allocate(size_t bytes, size_t alignment);

#endif
