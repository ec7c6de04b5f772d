/* Texts that grow, and end up in the arena. */
#ifndef WEFT_IR_SUPPORT_TEXT_H
#define WEFT_IR_SUPPORT_TEXT_H

#include "ir/support/context.h"

#include <utstring.h>

/* Moves the text into the context's arena, and frees `text`. */
const char *finish_text(weft_context *context, UT_string *text);
/* A growing text. utstring grows by what is added, so this reserves ahead to stay linear. */
void append_text(UT_string *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* `name` itself, unless it is too long to read. Then its start, a hash of all of it, and its end.
 */
const char *short_name(weft_context *context, const char *name);

#endif
