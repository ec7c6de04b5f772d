/* Constants, kernels and the entry function as C. */
#include "codegen/c/printer.h"

#include <inttypes.h>
#include <string.h>

enum {
    CONSTANT_COLUMNS = 96
};

/* A function while it is printed. */
typedef struct function_text {
    pointer_list declarations;
    pointer_list parameters; /* the buffers and variables that they declare */
} function_text;

/* A name for the whole file, the same from every printer that asks in the same order. */
static const char *global_name(c_printer *printer, const void *thing, const char *role,
                               const char *name)
{
    if (!map_get(&printer->globals, thing)) {
        const char *start = weft_format(printer->context, "%s_%s", printer->model, role);
        map_put(&printer->globals, thing, c_unique_name(printer, &printer->defined, start, name));
    }
    return map_get(&printer->globals, thing);
}

const char *c_kernel_name(c_printer *printer, const kernel *function)
{
    function = function->same_code_as ? function->same_code_as : function;
    return global_name(printer, function, "kernel", function->name);
}

const char *c_constant_name(c_printer *printer, const buffer *constant)
{
    return global_name(printer, constant, "const", constant->name);
}

void c_print_constant(c_printer *printer, const buffer *constant)
{
    weft_type type = constant->type;
    int64_t count = weft_array_count(constant->values);
    c_line(printer, "\n%sstatic const %s %s[%" PRId64 "] = {",
           c_section(printer, WEFT_TARGET_WEIGHTS_SECTION), c_type_name(printer, type, 1),
           c_constant_name(printer, constant), greater(count, 1));
    size_t column = 0;
    for (int64_t i = 0; i < count; i++) {
        char number[C_NUMBER_BYTES];
        if (weft_type_is_float(type))
            c_write_real(printer, number, type, weft_array_get_real(constant->values, i));
        else
            c_write_integer(printer, number, type, weft_array_get_integer(constant->values, i));
        bool breaks = column + strlen(number) + 2 > CONSTANT_COLUMNS;
        append_text(&printer->body, "%s %s,", breaks ? "\n   " : i ? "" : "   ", number);
        column = (breaks ? 0 : column) + strlen(number) + 2;
    }
    c_line(printer, "%s\n};", count ? "" : "    0");
}

static void add_parameter(c_printer *printer, function_text *text, const void *thing,
                          const char *declaration)
{
    list_append(printer->context, &text->parameters, thing);
    list_append(printer->context, &text->declarations, declaration);
}

static void add_pointer(c_printer *printer, function_text *text, const buffer *storage,
                        bool is_written, const char *qualifier)
{
    add_parameter(printer, text, storage,
                  weft_format(printer->context, "%s%s *%s%s", is_written ? "" : "const ",
                              c_type_name(printer, storage->type, 1), qualifier,
                              c_buffer_name(printer, storage)));
}

static void add_variable(c_printer *printer, function_text *text, const weft_expr *value)
{
    add_parameter(printer, text, value,
                  weft_format(printer->context, "%s %s",
                              c_type_name(printer, c_type_of(printer, value), 1),
                              c_variable_name(printer, value)));
}

static void open_function(c_printer *printer, const char *specifiers, const char *name,
                          function_text *text)
{
    if (!text->declarations.count)
        list_append(printer->context, &text->declarations, "void");
    append_text(&printer->body, "\n%s", c_section(printer, WEFT_TARGET_CODE_SECTION));
    c_list_line(printer, weft_format(printer->context, "%s %s", specifiers, name),
                &text->declarations, "");
    c_line(printer, "{");
    printer->depth++;
}

static void close_function(c_printer *printer, const function_text *text, const char *result)
{
    FOR_EACH (void, parameter, text->parameters)
        if (!map_get(&printer->used, parameter))
            c_line(printer, "(void)%s;", (char *)map_get(&printer->identifiers, parameter));
    if (result)
        c_line(printer, "return %s;", result);
    printer->depth--;
    c_line(printer, "}");
}

void c_find_written(const kernel *function, pointer_map *written)
{
    pointer_list statements = {0};
    collect_statements(function->body, &statements);
    FOR_EACH (statement, code, statements) {
        for (int k = 0; k < code->store_count; k++)
            map_put(written, code->places[k]->buffer, code);
        if (code->kernel)
            c_find_written(code->kernel, written);
    }
}

/* A stage that works in place reads and writes the same bytes under two names. */
static bool may_overlap(const kernel *function, const buffer *storage)
{
    FOR_EACH (buffer, other, function->buffers)
        if (other != storage && other->home == storage->home && other->offset &&
            other->offset == storage->offset)
            return true;
    return false;
}

static void print_kernel(c_printer *printer, const kernel *function)
{
    c_start_function(printer);
    function_text text = {0};
    pointer_map written = {0};
    c_find_written(function, &written);
    FOR_EACH (buffer, storage, function->buffers) {
        bool is_written = map_get(&written, storage);
        add_pointer(printer, &text, storage, is_written,
                    may_overlap(function, storage) ? "" : "restrict ");
        if (is_written)
            map_put(&printer->used, storage, storage);
    }
    map_clear(&written);
    FOR_EACH (weft_expr, value, function->variables)
        add_variable(printer, &text, value);
    if (function->share_begin) {
        add_variable(printer, &text, function->share_begin);
        add_variable(printer, &text, function->share_end);
    }
    open_function(printer, "static void", c_kernel_name(printer, function), &text);
    c_print_statement(printer, function->body);
    close_function(printer, &text, NULL);
}

static void add_sizes(c_printer *printer, function_text *text, const weft_graph *graph)
{
    for (int i = 0; i < graph->size_count; i++)
        add_variable(printer, text, graph->sizes[i]);
}

void c_print_workspace_size(c_printer *printer, const module *code)
{
    weft_context *context = printer->context;
    c_start_function(printer);
    function_text text = {0};
    add_sizes(printer, &text, code->graph);
    open_function(printer, "size_t", weft_format(context, "%s_workspace_size", printer->model),
                  &text);
    c_print_statement(printer, workspace_size_checks(code));
    c_value bytes = c_translate_alone(printer, code->workspace_bytes);
    close_function(printer, &text,
                   weft_format(context, "(size_t)%s", c_operand(printer, bytes, BINDS_AS_PREFIX)));
}

static void print_shape(c_printer *printer, const weft_tensor *output, int index)
{
    c_line(printer, "if (index == %d) {", index);
    printer->depth++;
    for (int axis = 0; axis < output->rank; axis++) {
        c_value extent = c_translate_alone(printer, output->shape[axis]);
        c_line(printer, "shape[%d] = %s;", axis, extent.text);
    }
    c_line(printer, "return 0;");
    printer->depth--;
    c_line(printer, "}");
}

void c_print_output_shape(c_printer *printer, const module *code, const char *function,
                          int bad_index)
{
    c_start_function(printer);
    function_text text = {0};
    list_append(printer->context, &text.declarations, "int index");
    add_sizes(printer, &text, code->graph);
    list_append(printer->context, &text.declarations, "int64_t *shape");
    open_function(printer, "int", function, &text);
    c_line(printer, "(void)shape;");
    c_print_statement(printer, code->checks);
    FOR_EACH (const weft_tensor, output, code->graph->outputs)
        print_shape(printer, output, output_index);
    close_function(printer, &text, weft_format(printer->context, "%d", bad_index));
}

/* The buffers that the entry itself names: it passes them on, or tests them. */
static void find_entry_buffers(const module *code, pointer_map *found)
{
    pointer_list statements = {0};
    pointer_list nodes = {0};
    pointer_list steps = entry_steps(code);
    FOR_EACH (step, work, steps) {
        collect_statements(work->code, &statements);
        collect_statement_nodes(work->code, &nodes);
    }
    FOR_EACH (statement, call, statements)
        for (int i = 0; call->kernel && i < call->kernel->buffers.count; i++)
            map_put(found, call->kernel->buffers.items[i], call);
    FOR_EACH (weft_expr, node, nodes)
        if (node->kind == EXPR_LOAD)
            map_put(found, node->buffer, node);
}

static void declare_state(c_printer *printer, const pointer_list *buffers,
                          const pointer_map *needed)
{
    FOR_EACH (buffer, storage, *buffers)
        if (map_get(needed, storage))
            c_line(printer, "%s *const %s = (void *)((char *)state + %" PRId64 ");",
                   c_type_name(printer, storage->type, 1), c_buffer_name(printer, storage),
                   storage->offset->integer);
}

static void declare_memory(c_printer *printer, const module *code)
{
    pointer_map needed = {0};
    find_entry_buffers(code, &needed);
    declare_state(printer, &code->old_state, &needed);
    declare_state(printer, &code->new_state, &needed);
    if (code->graph->states.count)
        c_line(printer, "(void)state;");
    bool is_used = false;
    FOR_EACH (buffer, storage, code->workspace) {
        if (!map_get(&needed, storage))
            continue;
        const char *offset =
            c_operand(printer, c_translate_alone(printer, storage->offset), BINDS_AS_PRODUCT);
        const char *type = c_type_name(printer, storage->type, 1);
        const char *name = c_buffer_name(printer, storage);
        /* An empty workspace may be NULL, to which not even 0 may be added. */
        if (is_integer(storage->offset, 0))
            c_line(printer, "%s *const %s = workspace;", type, name);
        else if (code->workspace_bytes->low > 0)
            c_line(printer, "%s *const %s = (void *)((char *)workspace + %s);", type, name, offset);
        else
            c_line(printer, "%s *const %s = workspace ? (void *)((char *)workspace + %s) : NULL;",
                   type, name, offset);
        is_used = true;
    }
    map_clear(&needed);
    if (!is_used)
        c_line(printer, "(void)workspace;");
}

void c_print_steps(c_printer *printer, const module *code)
{
    pointer_list steps = entry_steps(code);
    FOR_EACH (const step, work, steps) {
        if (calls_hooks(printer->target))
            c_line(printer, "%s_before_kernel(%d);", printer->model, work_index);
        c_print_statement(printer, work->code);
        if (calls_hooks(printer->target))
            c_line(printer, "%s_after_kernel(%d);", printer->model, work_index);
    }
}

/* <model>_run. */
static void print_entry(c_printer *printer, const module *code)
{
    c_start_function(printer);
    function_text text = {0};
    FOR_EACH (buffer, constant, code->constants)
        map_put(&printer->identifiers, constant, c_constant_name(printer, constant));
    FOR_EACH (buffer, input, code->inputs)
        add_pointer(printer, &text, input, false, "");
    FOR_EACH (buffer, output, code->outputs)
        add_pointer(printer, &text, output, true, "");
    add_sizes(printer, &text, code->graph);
    if (code->graph->states.count)
        list_append(printer->context, &text.declarations, "void *state");
    list_append(printer->context, &text.declarations, "void *workspace");
    open_function(printer, "int", weft_format(printer->context, "%s_run", printer->model), &text);
    c_print_statement(printer, code->checks);
    declare_memory(printer, code);
    c_print_steps(printer, code);
    close_function(printer, &text, "0");
}

void c_print_module(c_printer *printer, const module *code)
{
    pointer_map needed = {0};
    find_entry_buffers(code, &needed);
    FOR_EACH (buffer, constant, code->constants)
        if (map_get(&needed, constant))
            c_print_constant(printer, constant);
    map_clear(&needed);
    FOR_EACH (kernel, function, code->kernels)
        if (!function->call && !function->same_code_as)
            print_kernel(printer, function);
    c_print_calls(printer, code, true);
    c_print_workspace_size(printer, code);
    print_entry(printer, code);
}
