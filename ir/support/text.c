/* Texts that grow. */
#include "ir/support/text.h"

#include <stdarg.h>

const char *finish_text(weft_context *context, UT_string *text)
{
    const char *copy = weft_format(context, "%s", text->d ? utstring_body(text) : "");
    utstring_done(text);
    return copy;
}

void append_text(UT_string *text, const char *format, ...)
{
    enum {
        LINE_BYTES = 256
    };
    if (text->n - text->i < LINE_BYTES) {
        size_t more = text->n + LINE_BYTES;
        utstring_reserve(text, more);
    }
    va_list arguments;
    va_start(arguments, format);
    utstring_printf_va(text, format, arguments);
    va_end(arguments);
}
