/* The OpenCL runtimes that tests run on. Each choice lasts until the test ends. */
#ifndef WEFT_TESTS_SUPPORT_OPENCL_H
#define WEFT_TESTS_SUPPORT_OPENCL_H

#include "tests/support/test.h"

/* An optimising driver, which takes about a second to build a kernel. */
void use_pocl(void);
/* A simulator that finds races and stray accesses. */
void use_oclgrind(void);
/* What Oclgrind has found since the last call, or NULL. */
const char *oclgrind_findings(void);
/* The loads of global memory and of textures that a run issues, by Oclgrind's count. */
long count_global_loads(const weft_graph *graph, const char *target, const char *steps,
                        weft_array **inputs);
/* The results are the interpreter's, with no race and no stray access. */
void assert_right_on_oclgrind(const weft_schedule *schedule, const weft_graph *graph,
                              weft_array *const *inputs);
/* Ships the program as "model", and has Intel's compiler build it for a GPU with those options. */
void assert_no_spills(weft_program *program, const char *options);

#endif
