/* The C function around a call of a vendor's kernel. It asks the library what scratch memory it
 * needs, hands it one image at a time, and turns a refusal into a status. */
#include "targets/vendors/vendor.h"

#include "codegen/c/printer.h"
#include "codegen/c/text.h"

#include <inttypes.h>
#include <string.h>

static pointer_list list_parameters(c_printer *printer, const kernel *function)
{
    weft_context *context = printer->context;
    const vendor_call *call = function->call;
    const char *type = c_type_name(printer, call->kernel->type, 1);
    pointer_list parameters = {0};
    list_append(context, &parameters, weft_format(context, "const %s *input", type));
    list_append(context, &parameters, weft_format(context, "%s *output", type));
    if (call->scratch_bytes)
        list_append(context, &parameters, "void *scratch");
    FOR_EACH (const vendor_value, value, call->values)
        if (value->constant && call_uses(call, value->name))
            list_append(context, &parameters,
                        weft_format(context, "const %s *%s",
                                    c_type_name(printer, value->constant->type, 1), value->name));
    FOR_EACH (const weft_expr, size, function->variables)
        list_append(context, &parameters,
                    weft_format(context, "%s %s", c_type_name(printer, c_type_of(printer, size), 1),
                                c_variable_name(printer, size)));
    return parameters;
}

static void declare_numbers(c_printer *printer, const vendor_call *call)
{
    FOR_EACH (const vendor_value, value, call->values) {
        if (value->constant || !call_uses(call, value->name))
            continue;
        const char *list = weft_format(printer->context, "%" PRId64, value->numbers[0]);
        for (int i = 1; i < value->count; i++)
            list = weft_format(printer->context, "%s, %" PRId64, list, value->numbers[i]);
        c_line(printer, value->count ? "const int %s[] = {%s};" : "const int %s = %s;", value->name,
               list);
    }
    if (!call->scratch_bytes && call_uses(call, "scratch"))
        c_line(printer, "void *const scratch = NULL;");
}

/* Prints "<start>(<arguments>)<end>", broken at its commas. */
static void print_wrapped(c_printer *printer, const char *start, const char *arguments,
                          size_t length, const char *end)
{
    pointer_list items = {0};
    for (const char *at = arguments; at < arguments + length;) {
        int width = (int)lesser((int64_t)strcspn(at, ","), arguments + length - at);
        list_append(printer->context, &items, weft_format(printer->context, "%.*s", width, at));
        at += width + strspn(at + width, ", ");
        at += *at == ')';
    }
    c_list_line(printer, start, &items, end);
}

static void print_query(c_printer *printer, const kernel *function)
{
    const char *query = function->call->kernel->query;
    int length = (int)strcspn(query, "(");
    const char *arguments = query + length + 1;
    print_wrapped(printer,
                  weft_format(printer->context, "const int32_t needed = %.*s", length, query),
                  arguments, strlen(arguments) - 1, ";");
    c_line(printer, "if (needed < 0 || needed > %" PRId64 ")", function->call->scratch_bytes);
    c_line(printer, "    return %" PRId64 ";", function->lacks_scratch->integer);
}

static void print_images(c_printer *printer, const kernel *function)
{
    const vendor_call *call = function->call;
    const vendor_kernel *row = call->kernel;
    const char *type = c_type_name(printer, row->type, 1);
    c_value images = c_translate_alone(printer, call->images);
    c_line(printer, "for (int32_t image = 0; image < %s; image++) {",
           c_operand(printer, images, BINDS_AS_SUM));
    printer->depth++;
    c_line(printer, "const %s *in = input + image * %" PRId64 ";", type, call->input_count);
    c_line(printer, "%s *out = output + image * %" PRId64 ";", type, call->output_count);
    print_wrapped(printer, weft_format(printer->context, "if (%s", row->function), row->arguments,
                  strlen(row->arguments), " != 0)");
    c_line(printer, "    return %" PRId64 ";", function->is_refused->integer);
    printer->depth--;
    c_line(printer, "}");
}

static void include_library(c_printer *printer, const vendor_kernel *row)
{
    const vendor *library = printer->target->vendor;
    for (const char *const *header = library->headers; *header; header++)
        c_include(printer, weft_format(printer->context, "\"%s\"", *header));
    if (library->build_check)
        c_define(printer, library->build_check, "%s", library->build_check);
    if (row->build_check)
        c_define(printer, row->build_check, "%s", row->build_check);
}

static void print_call(c_printer *printer, const kernel *function, bool is_static)
{
    weft_context *context = printer->context;
    const vendor_call *call = function->call;
    include_library(printer, call->kernel);
    c_start_function(printer);
    const char *name = weft_format(context, "%s_%s", printer->model, function->name);
    map_put(&printer->globals, function, name);
    pointer_list parameters = list_parameters(printer, function);
    c_line(printer, "\n/* %s */", quoted(context, call->result->name));
    append_text(&printer->body, "%s", c_section(printer, WEFT_TARGET_CODE_SECTION));
    c_list_line(printer, weft_format(context, "%sint %s", is_static ? "static " : "", name),
                &parameters, "\n{");
    printer->depth++;
    declare_numbers(printer, call);
    for (const char *const *line = call->kernel->declarations; line && *line; line++)
        c_line(printer, "%s", *line);
    if (call->kernel->query)
        print_query(printer, function);
    print_images(printer, function);
    c_line(printer, "return 0;");
    printer->depth--;
    c_line(printer, "}");
}

void c_print_calls(c_printer *printer, const module *code, bool is_static)
{
    FOR_EACH (const kernel, function, code->kernels)
        if (function->call)
            print_call(printer, function, is_static);
}
