/* Running OpenCL code on Oclgrind, which simulates a device and sees every access. */
#ifndef WEFT_TESTS_SUPPORT_OCLGRIND_H
#define WEFT_TESTS_SUPPORT_OCLGRIND_H

#include "tests/support/test.h"

/* Makes it the only platform of the programs that this test starts. */
void use_oclgrind(void);
/* What it found since the last call, or NULL. Its exit status never tells. */
const char *oclgrind_findings(void);

#endif
