/* Users' text as identifiers and literals. Nothing here depends on the locale. */
#include "codegen/c/text.h"

#include "ir/expr/print.h"

#include <string.h>

static bool is_letter_or_digit(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

char *identifier_from(weft_context *context, const char *text, size_t length)
{
    char *identifier = arena_allocate(context, length + 1);
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        if (!is_letter_or_digit(text[i]))
            continue;
        if (used && !is_letter_or_digit(text[i - 1]))
            identifier[used++] = '_';
        identifier[used++] = text[i];
    }
    return identifier;
}

const char *quoted(weft_context *context, const char *text)
{
    UT_string literal;
    utstring_init(&literal);
    append_text(&literal, "\"");
    for (const char *c = text; *c; c++) {
        unsigned char byte = *c;
        bool opens_or_ends_comment = *c == '*' && (c[1] == '/' || (c > text && c[-1] == '/'));
        bool starts_trigraph = *c == '?' && c[1] == '?';
        if (byte < ' ' || byte > '~' || opens_or_ends_comment || starts_trigraph)
            append_text(&literal, "\\%03o", byte);
        else
            append_text(&literal, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    }
    append_text(&literal, "\"");
    return finish_text(context, &literal);
}
