/* A shipped model's interface: NAME.h, and the function that explains its statuses. */
#include "compiler/ship/ship.h"

#include "codegen/c/printer.h"
#include "ir/expr/print.h"
#include "targets/target.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    /* How much of a tensor's name goes into its identifier. */
    LONGEST_STEM = 64
};

/* One argument of NAME_run. Its identifier starts with its role, so that it can be no keyword and
 * none of the application's macros. */
typedef struct parameter {
    const char *identifier;
    const char *declaration;
    const weft_tensor *tensor; /* NULL for a size */
} parameter;

typedef struct header {
    weft_context *context;
    const char *name;
    UT_string text;
    pointer_list parameters;
    pointer_map taken; /* interned identifiers */
} header;

static const char *c_type(weft_type type)
{
    return c99_dialect.types[type];
}

/* `first` is 'a' or 'A'. */
static const char *in_case(weft_context *context, const char *text, char first)
{
    char *copy = arena_copy(context, text, strlen(text) + 1);
    char other = first == 'a' ? 'A' : 'a';
    for (char *c = copy; *c; c++)
        if (*c >= other && *c < other + 26)
            *c = *c - other + first;
    return copy;
}

static void add_parameter(header *out, const char *role, const char *name, const char *type,
                          const weft_tensor *tensor)
{
    weft_context *context = out->context;
    const char *stem = identifier_from(context, name, strnlen(name, LONGEST_STEM));
    const char *identifier = weft_format(context, "%s%s%s", role, *stem ? "_" : "", stem);
    identifier = in_case(context, identifier, 'a');
    while (map_get(&out->taken, intern_text(context, identifier)))
        identifier = weft_format(context, "%s_%d", identifier, out->parameters.count);
    map_put(&out->taken, intern_text(context, identifier), identifier);
    parameter added = {identifier, weft_format(context, "%s%s", type, identifier), tensor};
    list_append(context, &out->parameters, arena_copy(context, &added, sizeof added));
}

static void add_tensors(header *out, const char *role, const char *qualifier,
                        const pointer_list *tensors)
{
    for (int i = 0; i < tensors->count; i++) {
        const weft_tensor *tensor = tensors->items[i];
        const char *type = weft_format(out->context, "%s%s *", qualifier, c_type(tensor->type));
        add_parameter(out, role, tensor->name, type, tensor);
    }
}

static int64_t constant_or_unknown(const weft_expr *size)
{
    return is_constant(size) ? size->integer : -1;
}

static void print_shape_macros(UT_string *text, const char *prefix, const weft_tensor *tensor)
{
    append_text(text, "#define %s_RANK %d\n", prefix, tensor->rank);
    /* C has no empty initialiser, so a scalar's shape is that of one element. */
    append_text(text, "#define %s_SHAPE {%s", prefix, tensor->rank ? "" : "1");
    for (int axis = 0; axis < tensor->rank; axis++)
        append_text(text, "%s%" PRId64, axis ? ", " : "", constant_or_unknown(tensor->shape[axis]));
    append_text(text, "}\n");
    for (int axis = 0; axis < tensor->rank; axis++)
        if (is_constant(tensor->shape[axis]))
            append_text(text, "#define %s_DIM%d %" PRId64 "\n", prefix, axis,
                        tensor->shape[axis]->integer);
    weft_expr *elements = tensor_element_count(tensor);
    int64_t count = known_upper_bound(elements);
    if (!is_constant(elements))
        prefix = weft_format(tensor->context, "%s_MAX", prefix);
    if (count >= 0 && count <= WEFT_MAX_ELEMENTS)
        append_text(text, "#define %s_COUNT %" PRId64 "\n#define %s_BYTES %" PRId64 "\n", prefix,
                    count, prefix, count * (int64_t)weft_type_size(tensor->type));
}

/* One number, or an initialiser of `count`. With no `values`, they are zeros. */
static void print_numbers(UT_string *text, const weft_array *values, int64_t count, bool is_list)
{
    append_text(text, is_list ? "{" : "(");
    for (int64_t i = 0; i < count; i++) {
        char number[C_NUMBER_BYTES] = "0";
        int64_t position = values && weft_array_count(values) > 1 ? i : 0;
        if (values && weft_type_is_float(weft_array_type(values)))
            c_write_digits(number, sizeof number, WEFT_F32,
                           (float)weft_array_get_real(values, position));
        else if (values)
            snprintf(number, sizeof number, "%" PRId64, weft_array_get_integer(values, position));
        append_text(text, "%s%s%s", i ? ", " : "", number, strpbrk(number, ".e") ? "f" : "");
    }
    append_text(text, is_list ? "}\n" : ")\n");
}

static void print_quantization_macros(UT_string *text, const char *prefix, quantization meaning)
{
    int64_t count = meaning.scales ? weft_array_count(meaning.scales) : 0;
    for (int64_t i = 0; i < count; i++)
        if (!isfinite((float)weft_array_get_real(meaning.scales, i)))
            return;
    if (!count)
        return;
    append_text(text, "#define %s_SCALE ", prefix);
    print_numbers(text, meaning.scales, count, meaning.axis >= 0);
    append_text(text, "#define %s_ZERO_POINT ", prefix);
    print_numbers(text, meaning.zero_points, count, meaning.axis >= 0);
    if (meaning.axis >= 0)
        append_text(text, "#define %s_AXIS %d\n", prefix, meaning.axis);
}

static const char *macro_prefix(const header *out, const parameter *argument)
{
    weft_context *context = out->context;
    return in_case(context, weft_format(context, "%s_%s", out->name, argument->identifier), 'A');
}

static void print_tensor_macros(header *out, const parameter *argument)
{
    weft_context *context = out->context;
    const weft_tensor *tensor = argument->tensor;
    const char *prefix = macro_prefix(out, argument);
    append_text(&out->text, "/* %s is %s */\n", argument->identifier,
                quoted(context, weft_tensor_describe(tensor)));
    append_text(&out->text, "#define %s_NAME %s\n", prefix, quoted(context, tensor->name));
    append_text(&out->text, "#define %s_TYPE %s\n", prefix, c_type(tensor->type));
    append_text(&out->text, "#define %s_DTYPE \"%s\"\n", prefix, weft_type_name(tensor->type));
    print_shape_macros(&out->text, prefix, tensor);
    print_quantization_macros(&out->text, prefix, tensor->meaning);
    append_text(&out->text, "\n");
}

static void print_size_macros(header *out, const parameter *argument, const weft_expr *size)
{
    if (size->low == 0 && size->high == WEFT_MAX_ELEMENTS)
        return;
    const char *prefix = macro_prefix(out, argument);
    append_text(&out->text, "#define %s_MIN %" PRId64 "\n#define %s_MAX %" PRId64 "\n\n", prefix,
                size->low, prefix, size->high);
}

static void print_size_parameters(header *out)
{
    const char *separator = "";
    FOR_EACH (const parameter, argument, out->parameters) {
        if (argument->tensor)
            continue;
        append_text(&out->text, "%s%s", separator, argument->declaration);
        separator = ", ";
    }
}

static void print_workspace_size(header *out, const weft_program *program)
{
    const module *code = program->code;
    /* A device's workspace is its handle's. */
    int64_t bytes = is_device(program->target) ? 0 : known_upper_bound(code->workspace_bytes);
    bool varies = bytes > 0 && !is_constant(code->workspace_bytes);
    append_text(&out->text, "/* The bytes of scratch memory that one call needs.%s */\n",
                varies ? " The macro is enough at any size." : "");
    if (bytes >= 0)
        append_text(&out->text, "#define %s_WORKSPACE_SIZE %" PRId64 "\n",
                    in_case(out->context, out->name, 'A'), bytes);
    append_text(&out->text, "size_t %s_workspace_size(%s", out->name,
                code->graph->size_count ? "" : "void");
    print_size_parameters(out);
    append_text(&out->text, ");\n\n");
}

static void print_output_shape(header *out)
{
    append_text(&out->text,
                "/* Puts the extents of output number `index`, counted from 0, in `shape`, which "
                "has room for\n"
                " * that output's RANK. Returns a status as %s_run does. */\n"
                "int %s_output_shape(int index, ",
                out->name, out->name);
    print_size_parameters(out);
    append_text(&out->text, ", int64_t *shape);\n\n");
}

static void print_state(header *out, const weft_graph *graph)
{
    append_text(&out->text,
                "/* The bytes that the model keeps from one call to the next, aligned to 64 bytes. "
                "Reset them\n"
                " * before the first call. A call that fails leaves them as they were. */\n"
                "#define %s_STATE_SIZE %" PRId64 "\nvoid %s_reset(void *state);\n\n",
                in_case(out->context, out->name, 'A'), graph->state_bytes, out->name);
}

static void print_handle_state(header *out)
{
    append_text(&out->text,
                "/* A handle has a state of its own on the device, which %s_enqueue carries on. It "
                "is reset\n"
                " * when the handle is made, and by this. */\n"
                "int %s_reset_handle(%s_handle *handle);\n\n",
                out->name, out->name, out->name);
}

static void print_run(header *out, const weft_graph *graph)
{
    append_text(&out->text,
                "/* Returns 0, or a status that %s_error explains. Tensors are dense and "
                "row-major, and do\n"
                " * not overlap. The workspace is aligned to 64 bytes. Calls that have separate "
                "workspaces may\n"
                " * run at once. */\n"
                "int %s_run(\n",
                out->name, out->name);
    for (int i = 0; i < out->parameters.count; i++)
        append_text(&out->text, "    %s,\n", ((parameter *)out->parameters.items[i])->declaration);
    if (graph->states.count)
        append_text(&out->text, "    void *state,\n");
    append_text(&out->text, "    void *workspace);\n\nconst char *%s_error(int status);\n\n",
                out->name);
}

static void print_device_functions(header *out)
{
    const char *name = out->name;
    append_text(
        &out->text,
        "/* The built program and the device memory of the model, for one thread at a time. */\n"
        "typedef struct weft_rt1_opencl %s_handle;\n\n"
        "/* Builds the model for the device of an in-order queue. `binary` is NULL, or what\n"
        " * %s_binary gave; one that does not fit the model or the device is ignored. Even after "
        "a\n"
        " * failure there may be a handle, which has a log and is to be destroyed. */\n"
        "int %s_create(cl_context context, cl_command_queue queue, const void *binary,\n"
        "    size_t binary_size, %s_handle **handle);\n"
        "void %s_destroy(%s_handle *handle);\n\n"
        "/* Sets `size` to the bytes of the built program, and copies it to `binary` unless that "
        "is\n"
        " * NULL. `size` first says how much room there is. */\n"
        "int %s_binary(%s_handle *handle, void *binary, size_t *size);\n\n"
        "/* More about the last failure, such as the compiler's log. NULL stands for the handle "
        "that\n"
        " * %s_run makes, on the device that WEFT_OPENCL_DEVICE names or numbers. */\n"
        "const char *%s_log(const %s_handle *handle);\n\n"
        "/* Puts the model's kernels on the queue. It waits only for conditions, and at the "
        "end if\n"
        " * it checks ragged data or indices. The buffer of an empty tensor may be NULL. */\n"
        "int %s_enqueue(\n    %s_handle *handle",
        name, name, name, name, name, name, name, name, name, name, name, name, name);
    FOR_EACH (const parameter, argument, out->parameters)
        append_text(&out->text, ",\n    %s %s", argument->tensor ? "cl_mem" : "int64_t",
                    argument->identifier);
    append_text(&out->text, ");\n\n");
}

static void print_hooks(header *out, const module *code)
{
    const char *prefix = in_case(out->context, out->name, 'A');
    pointer_list steps = entry_steps(code);
    append_text(
        &out->text,
        "/* The application defines these two, and the model calls them around each kernel. "
        "`index`\n"
        " * counts from 0 through the names, which end with NULL. */\n"
        "void %s_before_kernel(int index);\nvoid %s_after_kernel(int index);\n"
        "#define %s_KERNEL_COUNT %d\n#define %s_KERNEL_NAMES { \\\n",
        out->name, out->name, prefix, steps.count, prefix);
    FOR_EACH (const step, work, steps)
        append_text(&out->text, "    %s, \\\n", quoted(out->context, work->name));
    append_text(&out->text, "    NULL}\n\n");
}

static void print_functions(header *out, const weft_program *program)
{
    const weft_graph *graph = program->code->graph;
    print_workspace_size(out, program);
    if (graph->states.count)
        print_state(out, graph);
    if (graph->size_count)
        print_output_shape(out);
    print_run(out, graph);
    if (calls_hooks(program->target))
        print_hooks(out, program->code);
    if (is_device(program->target))
        print_device_functions(out);
    if (is_device(program->target) && graph->states.count)
        print_handle_state(out);
}

const char *header_text(const weft_program *program, const char *name, const char *file_list)
{
    const weft_graph *graph = program->code->graph;
    header out = {.context = program->context, .name = name};
    add_tensors(&out, "in", "const ", &graph->inputs);
    add_tensors(&out, "out", "", &graph->outputs);
    int tensor_count = out.parameters.count;
    for (int i = 0; i < graph->size_count; i++)
        add_parameter(&out, "dim", graph->sizes[i]->variable->name, "int64_t ", NULL);
    map_clear(&out.taken);

    utstring_init(&out.text);
    append_text(&out.text, "/* " SHIP_MARK " %s for the target %s.\n" SHIP_LIST_START "%s\n */\n",
                weft_version(), weft_target_name(program->target), file_list);
    append_text(&out.text, "#ifndef WEFT_MODEL_%s_H\n#define WEFT_MODEL_%s_H\n\n", name, name);
    append_text(&out.text, "#include <stddef.h>\n#include <stdint.h>\n\n");
    if (is_device(program->target))
        append_text(&out.text, "#ifndef CL_TARGET_OPENCL_VERSION\n#define CL_TARGET_OPENCL_VERSION "
                               "120\n#endif\n#include <CL/cl.h>\n\n");
    for (int i = 0; i < tensor_count; i++)
        print_tensor_macros(&out, out.parameters.items[i]);
    for (int i = 0; i < graph->size_count; i++)
        print_size_macros(&out, out.parameters.items[tensor_count + i], graph->sizes[i]);
    append_text(&out.text, "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n");
    print_functions(&out, program);
    append_text(&out.text, "#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    return finish_text(out.context, &out.text);
}

int bad_output_status(const weft_program *program)
{
    return program->code->messages.count + 1;
}

const char *error_function_text(const weft_program *program, const char *name)
{
    const pointer_list *messages = &program->code->messages;
    UT_string text;
    utstring_init(&text);
    append_text(&text, "/* " SHIP_MARK " %s. */\n#include \"%s.h\"\n\n", weft_version(), name);
    bool has_device = is_device(program->target);
    append_text(&text, "%s", has_device ? "#include \"weft_rt1_opencl.h\"\n\n" : "");
    append_text(&text, "const char *%s_error(int status)\n{\n    switch (status) {\n", name);
    for (int status = 0; status <= messages->count; status++)
        append_text(&text, "    case %d:\n        return %s;\n", status,
                    quoted(program->context, status ? messages->items[status - 1] : "no error"));
    if (program->code->graph->size_count)
        append_text(&text, "    case %d:\n        return \"there is no output of that index\";\n",
                    bad_output_status(program));
    append_text(&text, "    default:\n        return %s;\n    }\n}\n",
                has_device ? "weft_rt1_opencl_error(status)" : "\"unknown status\"");
    return finish_text(program->context, &text);
}
