/* Users' text as the identifiers and literals of C. */
#ifndef WEFT_CODEGEN_C_TEXT_H
#define WEFT_CODEGEN_C_TEXT_H

#include "ir/support/context.h"

/* The ASCII letters and digits among the first `length` bytes, with one `_` for whatever lies
 * between them. It may be empty, or start with a digit. */
char *identifier_from(weft_context *context, const char *text, size_t length);
/* A string literal of C and C++ that is also safe inside a comment. */
const char *quoted(weft_context *context, const char *text);

#endif
