/* The host's side of an OpenCL model, in C99: the tables and the two functions that
 * runtime/shipped/opencl.h asks for, and the functions of the model's header.
 *
 * The runtime knows nothing of state. It takes each tensor of the state as one more input and one
 * more output. NAME_enqueue gives it the same memory of the handle for both, and NAME_run the same
 * bytes of the caller's state. */
#include "codegen/c/text.h"
#include "codegen/opencl/dialect.h"

#include <inttypes.h>
#include <string.h>

typedef struct host_printer {
    c_printer base;
    const module *code;
    int turn_arguments;
    /* The tensors: inputs, old state, outputs and new state. Then what the handle owns: its own
     * state, constants and textures. The workspace is next. */
    pointer_list memories;
    int tensor_count;
} host_printer;

static int memory_number(const host_printer *self, const buffer *storage)
{
    return storage->home == BUFFER_WORKSPACE ? self->memories.count
                                             : list_find(&self->memories, storage);
}

/* The host reads only the status of the checks, and the conditions of loops and branches. */
static c_value translate_load(c_printer *printer, weft_expr *expr)
{
    if (expr->kind != EXPR_LOAD)
        return (c_value){0};
    return c_format(printer, BINDS_AS_NAME, expr->type, "weft_rt1_opencl_%s(handle, %s)",
                    expr->type == WEFT_BOOL ? "holds" : "read",
                    c_translate(printer, expr->buffer->offset).text);
}

/* The array of a kernel's arguments after its memories. */
static const char *scalar_arguments(host_printer *self, const kernel *function)
{
    c_printer *printer = &self->base;
    if (!self->turn_arguments)
        return "sizes";
    const char *values = "";
    for (int i = 0; i < self->code->graph->size_count; i++)
        values = weft_format(printer->context, "%ssizes[%d], ", values, i);
    pointer_list turns = kernel_turns(function);
    for (int i = 0; i < self->turn_arguments; i++)
        values = weft_format(printer->context, "%s%s%s", values, i ? ", " : "",
                             i < turns.count ? c_variable_name(printer, turns.items[i]) : "0");
    return weft_format(printer->context, "(const int64_t[]){%s}", values);
}

static bool print_launch(c_printer *printer, const statement *code)
{
    if (code->kind != STATEMENT_CALL)
        return false;
    const module *whole = ((host_printer *)printer)->code;
    const char *groups = c_translate(printer, count_groups(code->kernel->body)).text;
    c_line(printer, "weft_rt1_opencl_launch(handle, %d, %s, %s); /* %s */",
           list_find(&whole->kernels, code->kernel),
           scalar_arguments((host_printer *)printer, code->kernel), groups,
           c_kernel_name(printer, code->kernel));
    /* After a failure every condition seems to hold, and a loop would run to its last turn. */
    if (printer->depth > 1) {
        c_line(printer, "if (handle->status)");
        c_line(printer, "    return handle->status;");
    }
    return true;
}

static void print_source(c_printer *printer, const char *prefix, const char *kernels)
{
    const size_t longest = 1000; /* C99 does not promise long strings */
    c_line(printer, "\nstatic const char *const %s_%ssource[] = {", printer->model, prefix);
    while (*kernels) {
        size_t length = strnlen(kernels, longest);
        const char *end = memchr(kernels, '\n', length);
        length = end ? (size_t)(end - kernels) + 1 : length;
        const char *line = weft_format(printer->context, "%.*s", (int)length, kernels);
        c_line(printer, "    %s,", quoted(printer->context, line));
        kernels += length;
    }
    c_line(printer, "};");
}

static const char *channel_type(weft_type type)
{
    static const char *const names[] = {
        [WEFT_I8] = "CL_SIGNED_INT8",     [WEFT_I16] = "CL_SIGNED_INT16",
        [WEFT_I32] = "CL_SIGNED_INT32",   [WEFT_U8] = "CL_UNSIGNED_INT8",
        [WEFT_U16] = "CL_UNSIGNED_INT16", [WEFT_U32] = "CL_UNSIGNED_INT32",
        [WEFT_F16] = "CL_UNSIGNED_INT16", [WEFT_F32] = "CL_FLOAT",
    };
    return names[type];
}

/* Each table ends with an empty row, since C has no empty arrays. */
static void print_owned(host_printer *self)
{
    int first = self->tensor_count;
    c_printer *printer = &self->base;
    const pointer_list owned = {self->memories.count - first, self->memories.items + first};
    FOR_EACH (const buffer, storage, owned)
        if (storage->values)
            c_print_constant(printer, storage);
    c_line(printer, "\nstatic const weft_rt1_opencl_memory %s_owned[] = {", printer->model);
    FOR_EACH (const buffer, storage, owned) {
        const char *values = storage->values ? c_constant_name(printer, storage) : "NULL";
        size_t bytes = storage->values ? weft_array_bytes(storage->values) : 0;
        if (storage->home == BUFFER_STATE)
            bytes = (size_t)buffer_bytes(storage)->integer;
        if (storage->home == BUFFER_TEXTURE)
            c_line(printer, "    {%s, %zu, %" PRId64 ", %" PRId64 ", %s},", values, bytes,
                   texture_width(storage, printer->target),
                   texture_height(storage, printer->target), channel_type(storage->type));
        else
            c_line(printer, "    {%s, %zu, 0, 0, 0},", values, bytes);
    }
    c_line(printer, "    {NULL, 0, 0, 0, 0},\n};");
}

static void print_kernel_table(host_printer *self)
{
    c_printer *printer = &self->base;
    c_line(printer, "\nstatic const weft_rt1_opencl_kernel %s_kernels[] = {", printer->model);
    FOR_EACH (const kernel, function, self->code->kernels) {
        pointer_list memories = kernel_memories(function);
        const char *numbers = "";
        FOR_EACH (const buffer, storage, memories)
            numbers =
                weft_format(printer->context, "%s%d, ", numbers, memory_number(self, storage));
        c_line(printer, "    {\"%s\", %" PRId64 ", (const int[]){%s-1}},",
               c_kernel_name(printer, function), count_items(function->body), numbers);
    }
    c_line(printer, "    {NULL, 0, NULL},\n};");
}

static void open_with_sizes(host_printer *self, const char *function, const char *parameters)
{
    c_printer *printer = &self->base;
    const weft_graph *graph = self->code->graph;
    c_start_function(printer);
    c_line(printer, "\nstatic int %s_%s(%s)\n{", printer->model, function, parameters);
    printer->depth++;
    for (int i = 0; i < graph->size_count; i++)
        map_put(&printer->identifiers, graph->sizes[i],
                weft_format(printer->context, "sizes[%d]", i));
    c_line(printer, "(void)sizes;");
}

static void close_with_status(c_printer *printer, const char *status)
{
    c_line(printer, "return %s;", status);
    printer->depth--;
    c_line(printer, "}");
}

static void print_measure(host_printer *self)
{
    int tensor_count = self->tensor_count;
    c_printer *printer = &self->base;
    open_with_sizes(self, "measure", "const int64_t *sizes, int64_t *bytes");
    c_print_statement(printer, self->code->checks);
    for (int i = 0; i <= tensor_count; i++) {
        weft_expr *bytes =
            i < tensor_count ? buffer_bytes(self->memories.items[i]) : self->code->workspace_bytes;
        c_line(printer, "bytes[%d] = %s;", i, c_translate_alone(printer, bytes).text);
    }
    close_with_status(printer, "0");
}

static void print_launches(host_printer *self, const pointer_list *limits)
{
    c_printer *printer = &self->base;
    buffer *status = self->code->status;
    if (limits->count)
        c_line(printer, "\nstatic const weft_rt1_opencl_model *%s_wide(void);", printer->model);
    open_with_sizes(self, "launch", "weft_rt1_opencl *handle, const int64_t *sizes");
    c_line(printer, "(void)handle;");
    FOR_EACH (weft_expr, limit, *limits) {
        c_line(printer, "if (%s > %d)", c_translate_alone(printer, limit_as_real(limit)).text,
               LARGEST_NARROW_INDEX);
        c_line(printer, "    weft_rt1_opencl_rebuild(handle, %s_wide());", printer->model);
    }
    const char *place = status ? c_translate_alone(printer, status->offset).text : NULL;
    if (status)
        c_line(printer, "weft_rt1_opencl_clear(handle, %s);", place);
    c_print_steps(printer, self->code);
    close_with_status(
        printer,
        status ? weft_format(printer->context, "weft_rt1_opencl_read(handle, %s)", place) : "0");
}

static void print_description(host_printer *self, const char *prefix)
{
    int tensor_count = self->tensor_count;
    c_printer *printer = &self->base;
    const module *code = self->code;
    const char *name = printer->model;
    const char *own = weft_format(printer->context, "%s_%s", name, prefix);
    c_line(printer,
           "\nstatic const weft_rt1_opencl_model %sdescription = {\n"
           "    .source = %ssource,\n"
           "    .line_count = sizeof %ssource / sizeof *%ssource,\n"
           "    .input_count = %d,\n    .tensor_count = %d,\n    .size_count = %d,\n"
           "    .owned = %s_owned,\n    .owned_count = %d,\n"
           "    .kernels = %s_kernels,\n    .kernel_count = %d,\n    .needs_float64 = %d,\n"
           "    .measure = %s_measure,\n    .launch = %s_launch,\n};",
           own, own, own, own, code->inputs.count + code->old_state.count, tensor_count,
           code->graph->size_count + self->turn_arguments, name,
           self->memories.count - tensor_count, name, code->kernels.count, needs_float64(code),
           name, name);
}

/* The same model with 64-bit indices, for sizes past a limit. It is built only when they come. */
static void print_wide_model(host_printer *self, const char *opening)
{
    c_printer *printer = &self->base;
    const char *name = printer->model;
    print_source(printer, "wide_", print_kernels(self->code, printer->target, name, opening, NULL));
    print_description(self, "wide_");
    c_line(printer,
           "\nstatic const weft_rt1_opencl_model *%s_wide(void)\n{\n"
           "    return &%s_wide_description;\n}",
           name, name);
}

/* Where the handle keeps a tensor of its state. */
static const char *handle_state(const host_printer *self, int index)
{
    return weft_format(self->base.context, "handle->memories[%d]", self->tensor_count + index);
}

static const char *state_argument(const host_printer *self, const buffer *storage,
                                  bool is_on_device)
{
    int index = list_find(&self->code->old_state, storage);
    index = index < 0 ? list_find(&self->code->new_state, storage) : index;
    weft_context *context = self->base.context;
    return is_on_device
               ? weft_format(context, "is_ready ? %s : NULL", handle_state(self, index))
               : weft_format(context, "(char *)state + %" PRId64, storage->offset->integer);
}

/* Opens a function that takes the tensors and the sizes, and gathers them in two arrays. */
static void open_entry(host_printer *self, const char *function, bool is_on_device)
{
    c_printer *printer = &self->base;
    weft_context *context = printer->context;
    const module *code = self->code;
    pointer_list parameters = {0};
    const char *tensors = "";
    const char *sizes = "";
    c_start_function(printer);
    if (is_on_device)
        list_append(context, &parameters,
                    weft_format(context, "%s_handle *handle", printer->model));
    for (int i = 0; i < self->tensor_count; i++) {
        const buffer *tensor = self->memories.items[i];
        if (tensor->home == BUFFER_STATE) {
            tensors =
                weft_format(context, "%s%s, ", tensors, state_argument(self, tensor, is_on_device));
            continue;
        }
        const char *name = c_buffer_name(printer, tensor);
        const char *type = weft_format(context, "%s%s *", i < code->inputs.count ? "const " : "",
                                       c_type_name(printer, tensor->type, 1));
        list_append(context, &parameters,
                    weft_format(context, "%s%s", is_on_device ? "cl_mem " : type, name));
        tensors = weft_format(context, "%s%s, ", tensors, name);
    }
    for (int i = 0; i < code->graph->size_count; i++) {
        const char *name = c_variable_name(printer, code->graph->sizes[i]);
        list_append(context, &parameters, weft_format(context, "int64_t %s", name));
        sizes = weft_format(context, "%s%s, ", sizes, name);
    }
    if (!is_on_device)
        list_append(context, &parameters,
                    code->old_state.count ? "void *state, void *workspace" : "void *workspace");
    c_list_line(printer, weft_format(context, "\nint %s_%s", printer->model, function), &parameters,
                "\n{");
    if (is_on_device && code->old_state.count)
        c_line(printer, "    const int is_ready = handle && handle->is_ready;");
    c_line(printer, "    const %s tensors[] = {%sNULL};\n    const int64_t sizes[] = {%s0};",
           is_on_device ? "cl_mem" : "void *const", tensors, sizes);
}

/* The queue is in order, so the writes wait for the calls that came before them. */
static void print_reset_handle(host_printer *self)
{
    c_printer *printer = &self->base;
    const char *name = printer->model;
    c_include(printer, "<stdlib.h>");
    c_line(printer,
           "\nint %s_reset_handle(%s_handle *handle)\n{\n"
           "    if (!handle || !handle->is_ready)\n"
           "        return handle ? handle->status : CL_INVALID_VALUE;\n"
           "    char *state = malloc(%" PRId64 ");\n"
           "    if (!state)\n        return CL_OUT_OF_HOST_MEMORY;\n"
           "    %s_reset(state);\n    int status = 0;",
           name, name, self->code->graph->state_bytes, name);
    FOR_EACH (const buffer, storage, self->code->old_state)
        if (buffer_bytes(storage)->integer)
            c_line(printer,
                   "    if (!status)\n"
                   "        status = clEnqueueWriteBuffer(handle->queue, %s, CL_TRUE, 0, %" PRId64
                   ",\n"
                   "            state + %" PRId64 ", 0, NULL, NULL);",
                   handle_state(self, storage_index), buffer_bytes(storage)->integer,
                   storage->offset->integer);
    c_line(printer, "    free(state);\n    return status;\n}");
}

static void print_create(host_printer *self)
{
    c_printer *printer = &self->base;
    const char *name = printer->model;
    c_line(printer,
           "\nint %s_create(cl_context context, cl_command_queue queue, const void *binary,\n"
           "    size_t binary_size, %s_handle **handle)\n{\n"
           "    int status = weft_rt1_opencl_create(&%s_description, context, queue, binary,\n"
           "        binary_size, handle);",
           name, name, name);
    if (!self->code->old_state.count) {
        c_line(printer, "    return status;\n}");
        return;
    }
    c_line(printer, "    return status ? status : %s_reset_handle(*handle);\n}", name);
    print_reset_handle(self);
}

static void print_interface(host_printer *self)
{
    c_printer *printer = &self->base;
    const char *name = printer->model;
    c_line(printer,
           "\nvoid %s_destroy(%s_handle *handle)\n{\n    weft_rt1_opencl_destroy(handle);\n}\n\n"
           "int %s_binary(%s_handle *handle, void *binary, size_t *size)\n{\n"
           "    return weft_rt1_opencl_binary(handle, binary, size);\n}\n\n"
           "const char *%s_log(const %s_handle *handle)\n{\n"
           "    return weft_rt1_opencl_log(handle ? handle : %s_shared.handle);\n}",
           name, name, name, name, name, name, name);
    open_entry(self, "enqueue", true);
    c_line(printer, "    return weft_rt1_opencl_enqueue(handle, tensors, sizes);\n}");
    open_entry(self, "run", false);
    c_line(printer,
           "    (void)workspace;\n"
           "    return weft_rt1_opencl_run(&%s_description, &%s_shared, tensors, sizes);\n}",
           name, name);
    module on_host = *self->code;
    on_host.workspace_bytes = make_index(printer->context, 0);
    c_print_workspace_size(printer, &on_host);
}

const char *opencl_host(const module *code, const weft_target *target, const char *model,
                        const char *opening, const opencl_source *kernels)
{
    weft_context *context = code->graph->context;
    c_dialect dialect = c99_dialect;
    dialect.translate_expr = translate_load;
    dialect.print_statement = print_launch;
    host_printer self = {.code = code, .turn_arguments = count_turn_arguments(code)};
    list_extend(context, &self.memories, &code->inputs);
    list_extend(context, &self.memories, &code->old_state);
    list_extend(context, &self.memories, &code->outputs);
    list_extend(context, &self.memories, &code->new_state);
    self.tensor_count = self.memories.count;
    list_extend(context, &self.memories, &code->old_state);
    FOR_EACH (const kernel, function, code->kernels)
        FOR_EACH (const buffer, storage, function->buffers)
            if (storage->home == BUFFER_CONSTANT || storage->home == BUFFER_TEXTURE)
                list_include(context, &self.memories, storage);
    c_start(&self.base, context, &dialect, target, model);
    c_include(&self.base, weft_format(context, "\"%s.h\"", model));
    c_include(&self.base, "\"weft_rt1_opencl.h\"");
    print_source(&self.base, "", kernels->text);
    print_owned(&self);
    print_kernel_table(&self);
    print_measure(&self);
    print_launches(&self, &kernels->limits);
    print_description(&self, "");
    if (kernels->limits.count)
        print_wide_model(&self, opening);
    c_line(&self.base, "\nstatic weft_rt1_opencl_shared %s_shared = WEFT_RT1_OPENCL_SHARED;",
           model);
    print_create(&self);
    print_interface(&self);
    return c_finish(&self.base, opening);
}
