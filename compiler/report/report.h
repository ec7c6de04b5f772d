/* The parts of the report on a program. */
#ifndef WEFT_COMPILER_REPORT_REPORT_H
#define WEFT_COMPILER_REPORT_REPORT_H

#include "compiler/program.h"

#include <jansson.h>

/* report.c */

/* Every fact of the report. The caller frees it. */
json_t *report_json(weft_program *program);

/* values.c */

json_t *name_json(weft_context *context, const char *text);
json_t *size_json(weft_expr *size);
void print_field(UT_string *text, const char *before, const json_t *object, const char *key);

/* memory.c */

void add_memory_figures(json_t *report, weft_program *program);
void print_footprint(UT_string *text, const json_t *report);
void print_peak(UT_string *text, const json_t *report);

#endif
