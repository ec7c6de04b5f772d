/* Programs: a schedule lowered to kernels, ready to read, run, time or ship. */
#ifndef WEFT_PROGRAM_H
#define WEFT_PROGRAM_H

#include <weft/schedule.h>

typedef struct weft_program weft_program;

/* Lowers the schedule as it stands. The caller frees the program, before its context. */
WEFT_API weft_program *weft_compile(const weft_schedule *schedule);
WEFT_API void weft_program_free(weft_program *program);

/* The loop nests as scheduled; the same after every pass, with explicit vectors; the back end's
 * source (optimised LLVM IR); and its assembly. */
WEFT_API const char *weft_program_loops(weft_program *program);
WEFT_API const char *weft_program_lowered(weft_program *program);
WEFT_API const char *weft_program_source(weft_program *program);
WEFT_API const char *weft_program_assembly(weft_program *program);

/* The names of the passes in order, and then NULL. */
WEFT_API const char *weft_pass_name_at(int index);
/* What weft_program_lowered would give if the passes stopped after `last_pass`. NULL runs all. */
WEFT_API const char *weft_schedule_lowered(const weft_schedule *schedule, const char *last_pass);

/* Runs the program, making machine code on the first call. The arrays follow the graph's
 * signature and do not overlap; weft_graph_create_outputs makes fitting outputs. */
WEFT_API weft_status weft_run(weft_program *program, weft_array *const *inputs,
                              weft_array *const *outputs);

#endif
