/* The files that hold a model's code, from each back end. */
#include "codegen/c/printer.h"
#include "codegen/llvm/llvm.h"
#include "codegen/opencl/opencl.h"
#include "compiler/ship/ship.h"

#include <inttypes.h>
#include <string.h>

/* The whole model for the C back end. For LLVM it is only the calls of a vendor's kernels, which
 * are made from C because that sees the library's own types. */
static const char *c_text(const weft_program *program, const char *name)
{
    c_printer printer;
    c_start(&printer, program->context, &c99_dialect, program->target, name);
    c_include(&printer, weft_format(program->context, "\"%s.h\"", name));
    if (program->target->back_end == BACK_END_C)
        c_print_module(&printer, program->code);
    else
        c_print_calls(&printer, program->code, false);
    return c_finish(&printer, ship_opening(program));
}

const char *source_text(const weft_program *program, const char *name)
{
    if (program->target->back_end == BACK_END_OPENCL)
        return opencl_kernels(program->code, program->target, name, ship_opening(program)).text;
    return c_text(program, name);
}

static void ship_object(shipment *out, weft_program *program)
{
    const machine_code *object = program_object(program, out->name);
    const char *name = weft_format(out->context, "%s.o", out->name);
    if (object)
        add_file(out, name, object->bytes, object->size)->rest = object->rest;
    /* A build names this file, so it is there even if no layer is offloaded. */
    if (program->target->vendor)
        ship_text(out, "-calls.c", c_text(program, out->name));
}

static void ship_opencl(shipment *out, const weft_program *program)
{
    opencl_source kernels =
        opencl_kernels(program->code, program->target, out->name, ship_opening(program));
    ship_text(out, ".cl", kernels.text);
    ship_text(
        out, ".c",
        opencl_host(program->code, program->target, out->name, ship_opening(program), &kernels));
    ship_runtime_file(out, "opencl.h");
    ship_runtime_file(out, "opencl.c");
    ship_runtime_file(out, "opencl_run.c");
}

/* This is C for every back end, since it runs no kernel. Its helpers get a prefix of their own, so
 * that it can share a translation unit with the model's other files. */
static void ship_output_shape(shipment *out, const weft_program *program)
{
    const char *function = weft_format(out->context, "%s_output_shape", out->name);
    c_printer printer;
    c_start(&printer, out->context, &c99_dialect, program->target, out->name);
    printer.helper_prefix = function;
    c_include(&printer, weft_format(out->context, "\"%s.h\"", out->name));
    c_print_output_shape(&printer, program->code, function, bad_output_status(program));
    ship_text(out, "-shape.c", c_finish(&printer, ship_opening(program)));
}

static bool repeats_one_byte(const weft_array *values)
{
    const char *bytes = weft_array_data(values);
    return memcmp(bytes, bytes + 1, weft_array_bytes(values) - 1) == 0;
}

/* Most tensors of a state start as zeros or as a zero point, which takes no table. */
static const char *reset_statement(c_printer *printer, const state_tensor *kept)
{
    weft_context *context = printer->context;
    const char *place = weft_format(context, "(char *)state + %" PRId64, kept->offset);
    size_t bytes = weft_array_bytes(kept->initial);
    if (repeats_one_byte(kept->initial)) {
        int byte = *(unsigned char *)weft_array_data(kept->initial);
        return byte ? weft_format(context, "    memset(%s, %d, %zu);\n", place, byte, bytes) : "";
    }
    buffer *table = ARENA_NEW(context, buffer, 1);
    *table = (buffer){weft_format(context, "initial.%s", kept->before->name), kept->before->type,
                      BUFFER_CONSTANT, .values = kept->initial};
    c_print_constant(printer, table);
    return weft_format(context, "    memcpy(%s, %s, %zu);\n", place,
                       c_constant_name(printer, table), bytes);
}

/* The tables get a prefix of their own, for the same reason as the helpers above. */
static void ship_reset(shipment *out, const weft_program *program)
{
    const weft_graph *graph = program->code->graph;
    const char *function = weft_format(out->context, "%s_reset", out->name);
    c_printer printer;
    c_start(&printer, out->context, &c99_dialect, program->target, function);
    c_include(&printer, weft_format(out->context, "\"%s.h\"", out->name));
    c_include(&printer, "<string.h>");
    UT_string body = {0};
    append_text(&body, "    memset(state, 0, %" PRId64 ");\n", graph->state_bytes);
    FOR_EACH (const state_tensor, kept, graph->states)
        if (weft_array_bytes(kept->initial))
            append_text(&body, "%s", reset_statement(&printer, kept));
    c_line(&printer, "\nvoid %s(void *state)\n{\n%s}", function, finish_text(out->context, &body));
    ship_text(out, "-reset.c", c_finish(&printer, ship_opening(program)));
}

void ship_code(shipment *out, weft_program *program)
{
    switch (program->target->back_end) {
    case BACK_END_LLVM:
        ship_object(out, program);
        break;
    case BACK_END_C:
        ship_text(out, ".c", source_text(program, out->name));
        break;
    case BACK_END_OPENCL:
        ship_opencl(out, program);
        break;
    }
    ship_text(out, "-error.c", error_function_text(program, out->name));
    if (program->code->graph->size_count)
        ship_output_shape(out, program);
    if (program->code->graph->states.count)
        ship_reset(out, program);
    if (uses_threads(program->code)) {
        ship_runtime_file(out, "threads.c");
        ship_runtime_file(out, "threads.h");
    }
}
