/* What the command prints, with the user's names kept harmless. */
#include "compiler/cli/cli.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

void print_text(FILE *stream, const char *text)
{
    while (text && *text) {
        size_t plain = 0;
        while ((unsigned char)text[plain] >= ' ' || text[plain] == '\n' || text[plain] == '\t')
            plain++;
        fwrite(text, 1, plain, stream);
        text += plain;
        if (*text)
            fprintf(stream, "\\%03o", *text++);
    }
}

static void print_message(const char *prefix, const char *text)
{
    fflush(stdout);
    fputs(prefix, stderr);
    print_text(stderr, text);
    fputc('\n', stderr);
}

void print_warning(const char *text)
{
    print_message("weft: warning: ", text);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void keep(void *text)
{
    (void)text;
}

void print_messages(const weft_context *context)
{
    /* A model warns again for each graph that is made from it. */
    void *seen = NULL;
    const char *warning = NULL;
    for (int i = 0; (warning = weft_warning(context, i)); i++) {
        if (!tfind(warning, &seen, compare_texts))
            print_warning(warning);
        tsearch(warning, &seen, compare_texts);
    }
    tdestroy(seen, keep);
    if (weft_error(context))
        print_message("weft: ", weft_error(context));
}

/* JSON holds only UTF-8, so in any other text the bytes past ASCII become escapes. */
json_t *text_json(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    char *escaped = string ? NULL : malloc(strlen(text) * strlen("\\377") + 1);
    if (!escaped)
        return string;
    char *end = escaped;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        end += sprintf(end, *byte > '~' ? "\\%03o" : "%c", *byte);
    string = json_stringn(escaped, end - escaped);
    free(escaped);
    return string;
}

void print_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(value);
}
