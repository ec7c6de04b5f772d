/* The names and sizes in a report, as JSON and as text. */
#include "codegen/c/text.h"
#include "compiler/report/report.h"

/* JSON holds only UTF-8, so any other name is given as its C literal. */
json_t *name_json(weft_context *context, const char *text)
{
    json_t *string = json_string(text);
    return string ? string : json_string(quoted(context, text));
}

/* A number, or the formula if it depends on run-time sizes. */
json_t *size_json(weft_expr *size)
{
    return is_constant(size) ? json_integer(size->integer)
                             : name_json(size->context, weft_expr_text(size));
}

/* A number, a text, or a list of them. Control characters would act on a terminal. */
static void print_value(UT_string *text, const json_t *value)
{
    if (json_is_integer(value))
        append_text(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    for (const char *c = json_string_value(value); c && *c; c++)
        append_text(text, (unsigned char)*c < ' ' ? "\\%03o" : "%c", *c);
    for (size_t i = 0; i < json_array_size(value); i++) {
        append_text(text, "%s", i ? ", " : "");
        print_value(text, json_array_get(value, i));
    }
}

void print_field(UT_string *text, const char *before, const json_t *object, const char *key)
{
    append_text(text, "%s", before);
    print_value(text, json_object_get(object, key));
}
