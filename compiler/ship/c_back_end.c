/* The back end whose code is one file of C99. */
#include "codegen/c/printer.h"
#include "compiler/run/build.h"
#include "compiler/ship/ship.h"

static const char *module_text(weft_program *program, const char *name)
{
    weft_context *context = program->context;
    c_printer printer;
    c_start(&printer, context, &c99_dialect, program->target, name);
    c_include(&printer, weft_format(context, "\"%s.h\"", name));
    c_print_module(&printer, program->code);
    return c_finish(&printer, ship_opening(program));
}

static const char *source(weft_program *program)
{
    return module_text(program, "model");
}

static void ship(weft_program *program, const char *name, shipment *out)
{
    ship_text(out, ".c", module_text(program, name));
}

const back_end c_back_end = {.source = source, .assembly = compile_to_assembly, .ship = ship};
