/* Timing programs. The arrays are those of weft_run. Making machine code and a first run are not
 * counted, so the data is as warm as the caches can keep it. The context owns the results.
 *
 * `seconds` is about how long to measure for, or 0 for half a second. A slow program takes longer,
 * since it always runs a few times. What reads a result gives 0 or NULL if that is NULL. */
#ifndef WEFT_TIMING_H
#define WEFT_TIMING_H

#include <weft/program.h>

typedef struct weft_timing weft_timing;
typedef struct weft_comparison weft_comparison;

/* Times whole runs, and each kernel within a run. */
WEFT_API const weft_timing *weft_time(weft_program *program, weft_array *const *inputs,
                                      weft_array *const *outputs, double seconds);

/* Under an emulator, time would say nothing about the real machine. So instructions are counted
 * instead, on one thread: the same number each time, and not cycles. Otherwise this is 0. */
WEFT_API int64_t weft_timing_instructions(const weft_timing *timing);
/* The cycles of one run, if a user's runner started the program on a Cortex-M. Otherwise 0. */
WEFT_API int64_t weft_timing_cycles(const weft_timing *timing);
/* The median time of one run, or 0 if instructions or cycles were counted. */
WEFT_API double weft_timing_seconds(const weft_timing *timing);
/* The time, or the count, that this share of the samples stayed within: 0 gives the
 * least, 1 the greatest. */
WEFT_API double weft_timing_quantile(const weft_timing *timing, double share);
/* How many runs were timed. */
WEFT_API int64_t weft_timing_runs(const weft_timing *timing);
/* The size of the tensors that a kernel reads and writes; for a program, the sum over kernels. */
WEFT_API int64_t weft_timing_bytes(const weft_timing *timing);
/* The arithmetic that the definitions ask for, in floats or integers. A multiply-add counts as two
 * operations, and any other as one. Sums whose length depends on data are left out. */
WEFT_API int64_t weft_timing_operations(const weft_timing *timing);
/* The operator that does most of a kernel's work, as the model's file calls it; "" for a program.
 */
WEFT_API const char *weft_timing_operator(const weft_timing *timing);
/* How many threads it could use. */
WEFT_API int weft_timing_threads(const weft_timing *timing);
/* The timing of each of a program's kernels in turn, and NULL past the last. */
WEFT_API const weft_timing *weft_timing_kernel(const weft_timing *timing, int index);
/* A kernel's name, or "total". */
WEFT_API const char *weft_timing_name(const weft_timing *timing);

/* Times two programs of one context and one signature in turns, so that whatever else the machine
 * does falls on both. Both write to `outputs`; whether they agree is for the caller to check. */
WEFT_API const weft_comparison *weft_time_in_turns(weft_program *first, weft_program *second,
                                                   weft_array *const *inputs,
                                                   weft_array *const *outputs, double seconds);

/* The timing of the first program (0) or of the second (1), without those of its kernels. */
WEFT_API const weft_timing *weft_comparison_timing(const weft_comparison *comparison, int index);
/* The median over the turns of the first's time over the second's. Above 1, the second is faster.
 */
WEFT_API double weft_comparison_ratio(const weft_comparison *comparison);
/* The spread of that ratio, as for weft_timing_quantile. */
WEFT_API double weft_comparison_quantile(const weft_comparison *comparison, double share);

#endif
