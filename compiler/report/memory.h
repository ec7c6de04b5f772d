/* The part of the report that is about memory, and what it borrows from the rest. */
#ifndef WEFT_COMPILER_REPORT_MEMORY_H
#define WEFT_COMPILER_REPORT_MEMORY_H

#include "compiler/program.h"
#include "ir/expr/print.h"

#include <jansson.h>

void add_memory_figures(json_t *report, weft_program *program);
void print_memory_figures(UT_string *text, const json_t *report);

/* compiler/report/report.c */
json_t *name_json(weft_context *context, const char *text);
json_t *size_json(weft_expr *size);
void print_field(UT_string *text, const char *before, const json_t *object, const char *key);

#endif
