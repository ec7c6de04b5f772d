/* Texts that grow. */
#include "ir/support/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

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

/* Schedule files hold these names, so none of this may change. The hash is FNV-1a. */
const char *short_name(weft_context *context, const char *name)
{
    enum {
        LONGEST_WHOLE_NAME = 80,
        START_LENGTH = 26,
        END_LENGTH = 12,
    };
    size_t length = strlen(name);
    if (length <= LONGEST_WHOLE_NAME)
        return name;
    uint32_t hash = 0x811c9dc5;
    for (const char *letter = name; *letter; letter++)
        hash = (hash ^ (unsigned char)*letter) * 0x01000193;
    return intern_text(context, weft_format(context, "%.*s_%08" PRIx32 "_%s", START_LENGTH, name,
                                            hash, name + length - END_LENGTH));
}
