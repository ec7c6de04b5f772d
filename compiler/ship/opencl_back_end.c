/* The back end whose code is OpenCL C, and the C99 that launches it. */
#include "codegen/opencl/opencl.h"
#include "compiler/ship/ship.h"

static const char *kernels(const weft_program *program, const char *name)
{
    return opencl_kernels(program->code, program->target, name, ship_opening(program));
}

static const char *source(weft_program *program)
{
    const char *text = kernels(program, "model");
    return context_failed(program->context) ? NULL : text;
}

static const char *assembly(weft_program *program)
{
    weft_fail(program->context, WEFT_UNSUPPORTED,
              "code for %s is compiled by the device's driver, so weft has only its source",
              program->target->name);
    return NULL;
}

static void ship(weft_program *program, const char *name, shipment *out)
{
    const char *text = kernels(program, name);
    ship_text(out, ".cl", text);
    ship_text(out, ".c",
              opencl_host(program->code, program->target, name, ship_opening(program), text));
    ship_runtime_file(out, "opencl.h");
    ship_runtime_file(out, "opencl.c");
    ship_runtime_file(out, "opencl_run.c");
}

const back_end opencl_back_end = {.source = source, .assembly = assembly, .ship = ship};
