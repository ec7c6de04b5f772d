/* The printer's lines and names, and the dialect of C99. */
#include "codegen/c/printer.h"

#include "codegen/c/text.h"

#include <stdarg.h>
#include <string.h>

enum {
    INDENT = 4,
    COLUMNS = 100,
    /* How much of a user's name goes into an identifier. */
    LONGEST_STEM = 40,
};

const c_dialect c99_dialect = {
    .types =
        {
            [WEFT_BOOL] = "uint8_t",
            [WEFT_I8] = "int8_t",
            [WEFT_I16] = "int16_t",
            [WEFT_I32] = "int32_t",
            [WEFT_I64] = "int64_t",
            [WEFT_U8] = "uint8_t",
            [WEFT_U16] = "uint16_t",
            [WEFT_U32] = "uint32_t",
            [WEFT_U64] = "uint64_t",
            [WEFT_F16] = "uint16_t",
            [WEFT_F32] = "float",
            [WEFT_F64] = "double",
        },
    .literals = {[WEFT_I64] = "INT64_C(", [WEFT_U64] = "UINT64_C("},
    .literal_ends = {[WEFT_I64] = ")", [WEFT_U32] = "u", [WEFT_U64] = ")", [WEFT_F32] = "f"},
    .math_header = "<math.h>",
    .float_function_suffix = "f",
};

void c_start(c_printer *printer, weft_context *context, const c_dialect *dialect,
             const weft_target *target, const char *model)
{
    *printer =
        (c_printer){.context = context, .dialect = dialect, .target = target, .model = model};
    printer->helper_prefix = "weft";
    utstring_init(&printer->body);
    utstring_init(&printer->helpers);
}

void c_start_function(c_printer *printer)
{
    map_clear(&printer->identifiers);
    map_clear(&printer->taken);
    map_clear(&printer->used);
    map_clear(&printer->named);
    printer->temporary_count = 0;
}

const char *c_finish(c_printer *printer, const char *opening)
{
    UT_string text;
    utstring_init(&text);
    append_text(&text, "%s", opening);
    FOR_EACH (const char, header, printer->headers)
        append_text(&text, "#include %s\n", header);
    append_text(&text, "%s%s", utstring_body(&printer->helpers), utstring_body(&printer->body));
    utstring_done(&printer->helpers);
    utstring_done(&printer->body);
    c_start_function(printer);
    map_clear(&printer->globals);
    map_clear(&printer->defined);
    map_clear(&printer->values);
    map_clear(&printer->shared);
    return finish_text(printer->context, &text);
}

void c_line(c_printer *printer, const char *format, ...)
{
    UT_string line;
    utstring_init(&line);
    va_list arguments;
    va_start(arguments, format);
    utstring_printf_va(&line, format, arguments);
    va_end(arguments);
    int indent = utstring_len(&line) ? printer->depth * INDENT : 0;
    append_text(&printer->body, "%*s%s\n", indent, "", utstring_body(&line));
    utstring_done(&line);
}

void c_list_line(c_printer *printer, const char *start, const pointer_list *items, const char *end)
{
    int indent = printer->depth * INDENT;
    size_t column = (size_t)indent + strlen(start) + 1;
    append_text(&printer->body, "%*s%s(", indent, "", start);
    FOR_EACH (const char, item, *items) {
        bool is_last = item_index == items->count - 1;
        size_t width = strlen(item) + 2 + (is_last ? strlen(end) : 0);
        if (column + width > COLUMNS) {
            column = (size_t)indent + INDENT;
            append_text(&printer->body, "\n%*s", (int)column, "");
        } else if (item_index) {
            append_text(&printer->body, " ");
        }
        append_text(&printer->body, "%s%s", item, is_last ? "" : ",");
        column += width;
    }
    append_text(&printer->body, ")%s\n", end);
}

void c_include(c_printer *printer, const char *header)
{
    if (header)
        list_include(printer->context, &printer->headers, intern_text(printer->context, header));
}

void c_define(c_printer *printer, const char *name, const char *format, ...)
{
    name = intern_text(printer->context, name);
    if (map_get(&printer->defined, name))
        return;
    map_put(&printer->defined, name, ARENA_NEW(printer->context, int, 1));
    append_text(&printer->helpers, "\n");
    va_list arguments;
    va_start(arguments, format);
    utstring_printf_va(&printer->helpers, format, arguments);
    va_end(arguments);
    append_text(&printer->helpers, "\n");
}

const char *c_type_name(const c_printer *printer, weft_type type, int lanes)
{
    const char *element = printer->dialect->types[type];
    return lanes > 1 ? weft_format(printer->context, "%s%d", element, lanes) : element;
}

const char *c_unique_name(c_printer *printer, pointer_map *taken, const char *role,
                          const char *name)
{
    weft_context *context = printer->context;
    const char *stem = identifier_from(context, name, strnlen(name, LONGEST_STEM));
    const char *wanted = intern_text(context, weft_format(context, "%s_%s", role, stem));
    const char *identifier = wanted;
    int *uses = map_get(taken, wanted);
    while (uses && map_get(taken, identifier))
        identifier = intern_text(context, weft_format(context, "%s_%d", wanted, ++*uses + 1));
    map_put(taken, identifier, ARENA_NEW(context, int, 1));
    return identifier;
}

static const char *name_of(c_printer *printer, const void *thing, const char *role,
                           const char *name)
{
    if (!map_get(&printer->identifiers, thing))
        map_put(&printer->identifiers, thing, c_unique_name(printer, &printer->taken, role, name));
    return map_get(&printer->identifiers, thing);
}

const char *c_buffer_name(c_printer *printer, const buffer *storage)
{
    static const char *const roles[] = {
        [BUFFER_INPUT] = "in",        [BUFFER_OUTPUT] = "out",  [BUFFER_CONSTANT] = "const",
        [BUFFER_WORKSPACE] = "work",  [BUFFER_STACK] = "own",   [BUFFER_LOCAL] = "shared",
        [BUFFER_TEXTURE] = "texture", [BUFFER_STATE] = "state",
    };
    return name_of(printer, storage, roles[storage->home], storage->name);
}

const char *c_variable_name(c_printer *printer, const weft_expr *variable_expr)
{
    const variable *named = variable_expr->variable;
    return name_of(printer, variable_expr, named->role == VARIABLE_SIZE ? "dim" : "i", named->name);
}

const char *c_section(const c_printer *printer, weft_target_option option)
{
    const char *name = printer->target->options[option];
    return name ? weft_format(printer->context, "__attribute__((section(\"%s\")))\n", name) : "";
}
