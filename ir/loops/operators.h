/* The operator that each kernel is known by, in reports and timings. */
#ifndef WEFT_IR_LOOPS_OPERATORS_H
#define WEFT_IR_LOOPS_OPERATORS_H

#include "ir/loops/module.h"

/* For each of some steps of a graph, the operator that does most of its work. */
const char **kernel_operators(const weft_graph *graph, const pointer_list *steps);

#endif
