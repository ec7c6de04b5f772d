/* Kernels in OpenCL C. A launch has one dimension: a loop of groups is the group's number, and the
 * loops of items are digits of the item's number, the innermost the fastest. */
#include "codegen/opencl/dialect.h"

#include <inttypes.h>

static bool is_declared(const c_printer *printer, weft_expr *expr)
{
    pointer_list variables = {0};
    collect(expr, EXPR_VARIABLE, &variables);
    FOR_EACH (const weft_expr, each, variables)
        if (!map_get(&printer->identifiers, each))
            return false;
    return true;
}

static bool ends_a_loop(const weft_expr *expr, const pointer_list *statements)
{
    FOR_EACH (const statement, code, *statements)
        if (code->kind == STATEMENT_FOR && code->variable->variable->end == expr)
            return true;
    return false;
}

/* A bound loop is usually several loops fused, so the quotients of its counter get names. The end
 * of an inner loop gets its name there, in case that lies in a branch. */
static void print_bound_body(c_printer *printer, const statement *loop)
{
    pointer_list nodes = {0};
    pointer_list added = {0};
    pointer_list statements = {0};
    collect_statement_nodes(loop->body, &nodes);
    collect_statements(loop->body, &statements);
    FOR_EACH (weft_expr, node, nodes) {
        bool divides = node->kind == EXPR_FLOOR_DIV || node->kind == EXPR_FLOOR_MOD;
        if (divides && node->lanes == 1 && !(node->contents & HAS_READ) &&
            depends_on(node, loop->variable) && is_declared(printer, node) &&
            !ends_a_loop(node, &statements))
            c_remember(printer, node, &added);
    }
    c_print_statement(printer, loop->body);
    c_forget(printer, &added);
    c_release_name(printer, loop->variable);
}

static void print_groups(c_printer *printer, const statement *loop)
{
    map_put(&printer->identifiers, loop->variable, "group");
    print_bound_body(printer, loop);
}

static void print_items(opencl_printer *self, const statement *loop)
{
    c_printer *printer = &self->base;
    int64_t around = self->items_here;
    int64_t inner = count_items(loop->body);
    int64_t extent = loop->variable->variable->end->integer;
    bool is_whole = !around && inner == 1;
    bool is_guarded = !around && inner * extent < self->items;
    if (is_guarded)
        c_line(printer, "if (item < %" PRId64 ") {", inner * extent);
    else if (!is_whole)
        c_line(printer, "{");
    printer->depth += is_guarded || !is_whole;
    if (is_whole)
        map_put(&printer->identifiers, loop->variable, "item");
    else
        c_line(printer, "const int %s = item%s%s;", c_variable_name(printer, loop->variable),
               inner > 1 ? weft_format(printer->context, " / %" PRId64, inner) : "",
               around ? weft_format(printer->context, " %% %" PRId64, extent) : "");
    self->items_here = extent;
    print_bound_body(printer, loop);
    self->items_here = around;
    printer->depth -= is_guarded || !is_whole;
    if (is_guarded || !is_whole)
        c_line(printer, "}");
}

static void print_serial(opencl_printer *self, const statement *loop)
{
    weft_expr *around = self->counter;
    self->counter = loop->variable;
    c_print_for(&self->base, loop);
    self->counter = around;
}

static bool print_device_statement(c_printer *printer, const statement *code)
{
    if (code->kind == STATEMENT_STORE) {
        opencl_store(printer, code);
    } else if (code->kind == STATEMENT_BARRIER) {
        c_line(printer, "barrier(CLK_LOCAL_MEM_FENCE%s);",
               code->orders_global ? " | CLK_GLOBAL_MEM_FENCE" : "");
    } else if (code->kind == STATEMENT_ALLOCATE && opencl_declare_vectors(printer, code)) {
        c_print_statement(printer, code->body);
        map_put(&printer->identifiers, code->buffer, NULL);
    } else if (code->kind == STATEMENT_FOR && code->loop == LOOP_GROUPS) {
        print_groups(printer, code);
    } else if (code->kind == STATEMENT_FOR && code->loop == LOOP_ITEMS) {
        print_items((opencl_printer *)printer, code);
    } else if (code->kind == STATEMENT_FOR) {
        print_serial((opencl_printer *)printer, code);
    } else {
        return false;
    }
    return true;
}

static bool narrows(const c_printer *printer, const weft_expr *index)
{
    narrowing *indices = ((const opencl_printer *)printer)->indices;
    return indices && narrow_index(indices, index);
}

static const c_dialect opencl_dialect = {
    .types =
        {
            [WEFT_BOOL] = "uchar",
            [WEFT_I8] = "char",
            [WEFT_I16] = "short",
            [WEFT_I32] = "int",
            [WEFT_I64] = "long",
            [WEFT_U8] = "uchar",
            [WEFT_U16] = "ushort",
            [WEFT_U32] = "uint",
            [WEFT_U64] = "ulong",
            [WEFT_F16] = "ushort",
            [WEFT_F32] = "float",
            [WEFT_F64] = "double",
        },
    .literal_ends = {[WEFT_I64] = "L", [WEFT_U32] = "u", [WEFT_U64] = "UL", [WEFT_F32] = "f"},
    .float_function_suffix = "",
    .translate_expr = opencl_translate,
    .print_statement = print_device_statement,
    .narrows = narrows,
};

pointer_list kernel_memories(const kernel *function)
{
    pointer_list memories = {0};
    bool has_workspace = false;
    FOR_EACH (const buffer, storage, function->buffers) {
        if (storage->home != BUFFER_LOCAL && !(storage->home == BUFFER_WORKSPACE && has_workspace))
            list_append(function->body->context, &memories, storage);
        has_workspace |= storage->home == BUFFER_WORKSPACE;
    }
    return memories;
}

pointer_list kernel_turns(const kernel *function)
{
    pointer_list turns = {0};
    FOR_EACH (const weft_expr, value, function->variables)
        if (value->contents & HAS_TURN)
            list_append(value->context, &turns, value);
    return turns;
}

int count_turn_arguments(const module *code)
{
    int count = 0;
    FOR_EACH (const kernel, function, code->kernels)
        count = (int)greater(count, kernel_turns(function).count);
    return count;
}

/* Each arrives as a long. Gives the sizes and the turns that they stand for. */
static pointer_list add_scalar_parameters(opencl_printer *self, const kernel *function,
                                          const weft_graph *graph, pointer_list *parameters)
{
    weft_context *context = self->base.context;
    pointer_list scalars = {0};
    pointer_list turns = kernel_turns(function);
    list_extend(context, &scalars, &(pointer_list){graph->size_count, (void **)graph->sizes});
    list_extend(context, &scalars, &turns);
    for (int i = 0; i < graph->size_count + self->turn_arguments; i++)
        list_append(context, parameters, weft_format(context, "long scalar%d", i));
    return scalars;
}

static void declare_scalars(c_printer *printer, const pointer_list *scalars)
{
    FOR_EACH (const weft_expr, scalar, *scalars)
        c_line(printer, "const %s %s = scalar%d;",
               c_type_name(printer, c_type_of(printer, scalar), 1),
               c_variable_name(printer, scalar), scalar_index);
}

static const char *parameter(c_printer *printer, const buffer *storage, bool is_written)
{
    if (storage->home == BUFFER_WORKSPACE)
        return "__global char *workspace";
    const char *name = c_buffer_name(printer, storage);
    if (storage->home == BUFFER_TEXTURE)
        return weft_format(printer->context, "__%s_only image2d_t %s",
                           is_written ? "write" : "read", name);
    return weft_format(printer->context, "__global %s%s *restrict %s", is_written ? "" : "const ",
                       c_type_name(printer, storage->type, 1), name);
}

static void declare_buffer(c_printer *printer, const buffer *storage, bool is_written)
{
    const char *type = c_type_name(printer, storage->type, 1);
    const char *name = c_buffer_name(printer, storage);
    if (storage->home == BUFFER_LOCAL)
        c_line(printer, "__local %s %s[%" PRId64 "];", type, name, storage->count->integer);
    if (storage->home != BUFFER_WORKSPACE)
        return;
    type = weft_format(printer->context, "__global %s%s *", is_written ? "" : "const ", type);
    const char *offset =
        c_operand(printer, c_translate_alone(printer, storage->offset), BINDS_AS_PRODUCT);
    c_line(printer, "%srestrict %s = (%s)(workspace + %s);", type, name, type, offset);
}

static bool has_node(const kernel *function, expr_kind kind)
{
    pointer_list nodes = {0};
    collect_statement_nodes(function->body, &nodes);
    FOR_EACH (const weft_expr, node, nodes)
        if (node->kind == kind)
            return true;
    return false;
}

/* Unrolling or partitioning a loop further out leaves several copies of the loop of groups. They
 * all share one declaration. */
static void declare_group(c_printer *printer, const kernel *function)
{
    pointer_list statements = {0};
    collect_statements(function->body, &statements);
    FOR_EACH (const statement, code, statements) {
        if (code->kind != STATEMENT_FOR || code->loop != LOOP_GROUPS)
            continue;
        c_line(printer, "const %s group = get_group_id(0);",
               c_type_name(printer, c_type_of(printer, code->variable), 1));
        return;
    }
}

static const char *attributes(opencl_printer *self, const kernel *function)
{
    c_printer *printer = &self->base;
    const char *size = weft_format(
        printer->context, "__attribute__((reqd_work_group_size(%" PRId64 ", 1, 1)))", self->items);
    if (!has_node(function, EXPR_HAS_SUB_GROUPS))
        return size;
    c_define(printer, "WEFT_EXCHANGE",
             "#if defined(cl_intel_subgroups) && defined(cl_intel_required_subgroup_size)\n"
             "#define WEFT_HAS_SUB_GROUPS 1\n"
             "#define WEFT_SUB_GROUP_SIZE __attribute__((intel_reqd_sub_group_size(%d)))\n"
             "#define WEFT_EXCHANGE(value, bits) intel_sub_group_shuffle_xor(value, (uint)(bits))\n"
             "#else\n"
             "#define WEFT_HAS_SUB_GROUPS 0\n"
             "#define WEFT_SUB_GROUP_SIZE\n"
             "#define WEFT_EXCHANGE(value, bits) (value)\n"
             "#endif",
             printer->target->device.sub_group_items);
    return weft_format(printer->context, "%s WEFT_SUB_GROUP_SIZE", size);
}

static void print_kernel(opencl_printer *self, const kernel *function, const weft_graph *graph)
{
    c_printer *printer = &self->base;
    weft_context *context = printer->context;
    c_start_function(printer);
    self->items = count_items(function->body);
    pointer_map written = {0};
    pointer_list parameters = {0};
    pointer_list memories = kernel_memories(function);
    c_find_written(function, &written);
    FOR_EACH (const buffer, storage, memories)
        list_append(context, &parameters, parameter(printer, storage, map_get(&written, storage)));
    pointer_list scalars = add_scalar_parameters(self, function, graph, &parameters);
    if (parameters.count > printer->target->device.kernel_arguments)
        weft_fail(context, WEFT_UNSUPPORTED,
                  "the kernel '%s' would take %d arguments, and the target allows %d",
                  function->name, parameters.count, printer->target->device.kernel_arguments);
    c_line(printer, "\n%s", attributes(self, function));
    c_list_line(printer, weft_format(context, "__kernel void %s", c_kernel_name(printer, function)),
                &parameters, "\n{");
    printer->depth++;
    declare_scalars(printer, &scalars);
    FOR_EACH (const buffer, storage, function->buffers)
        declare_buffer(printer, storage, map_get(&written, storage));
    map_clear(&written);
    declare_group(printer, function);
    if (self->items > 1)
        c_line(printer, "const int item = get_local_id(0);");
    c_print_statement(printer, function->body);
    printer->depth--;
    c_line(printer, "}");
}

bool needs_float64(const module *code)
{
    FOR_EACH (const kernel, function, code->kernels)
        if (uses_type(function->body, WEFT_F64))
            return true;
    return false;
}

const char *print_kernels(const module *code, const weft_target *target, const char *model,
                          const char *opening, narrowing *indices)
{
    weft_context *context = code->graph->context;
    opencl_printer self = {
        .items = 1, .turn_arguments = count_turn_arguments(code), .indices = indices};
    c_start(&self.base, context, &opencl_dialect, target, model);
    FOR_EACH (const kernel, function, code->kernels) {
        print_kernel(&self, function, code->graph);
        if (indices)
            collect_limits(indices);
    }
    map_clear(&self.widths);
    const char *extension =
        needs_float64(code) ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "";
    return c_finish(&self.base, weft_format(context, "%s#pragma OPENCL FP_CONTRACT OFF\n%s",
                                            opening, extension));
}

opencl_source opencl_kernels(const module *code, const weft_target *target, const char *model,
                             const char *opening)
{
    narrowing indices = {0};
    const char *text = print_kernels(code, target, model, opening, &indices);
    return (opencl_source){text, indices.limits};
}
