/* Networks repeat their layers, and one function can serve for each repeat. */
#ifndef WEFT_COMPILER_EQUAL_KERNELS_H
#define WEFT_COMPILER_EQUAL_KERNELS_H

#include "ir/loops/statement.h"

/* Sets `same_code_as` in each kernel that differs from an earlier one only in what its parameters
 * are. */
void find_equal_kernels(module *code);

#endif
