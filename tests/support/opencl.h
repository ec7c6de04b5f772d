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

#endif
