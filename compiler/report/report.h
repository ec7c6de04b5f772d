/* Facts about a program that the report shares with shipping and timing. */
#ifndef WEFT_COMPILER_REPORT_H
#define WEFT_COMPILER_REPORT_H

#include "compiler/program.h"

bool program_is_parallel(const weft_program *program);
bool program_calls_vendor(const weft_program *program);
/* The bytes in a list of buffers, as an expression of the graph's sizes. */
weft_expr *total_bytes(weft_context *context, const pointer_list *buffers);

#endif
