/* Programs through the LLVM back end. */
#include "codegen/c/printer.h"
#include "codegen/llvm/llvm.h"
#include "compiler/report/report.h"
#include "compiler/ship/ship.h"

static const char *text_of(weft_program *program, llvm_product product)
{
    const machine_code *text = llvm_generate(program->code, program->target, "model", product);
    return text ? text->bytes : NULL;
}

static const char *source(weft_program *program)
{
    return text_of(program, LLVM_SOURCE);
}

static const char *assembly(weft_program *program)
{
    return text_of(program, LLVM_ASSEMBLY);
}

const machine_code *program_object(weft_program *program, const char *name)
{
    return llvm_generate(program->code, program->target, name, LLVM_OBJECT);
}

/* A vendor's kernels are called from C, which sees the library's own types. */
static void ship(weft_program *program, const char *name, shipment *out)
{
    ship_object(program, name, out);
    if (!program_calls_vendor(program))
        return;
    c_printer printer;
    c_start(&printer, program->context, &c99_dialect, program->target, name);
    c_include(&printer, weft_format(program->context, "\"%s.h\"", name));
    c_print_calls(&printer, program->code, false);
    ship_text(out, "-calls.c", c_finish(&printer, ship_opening(program)));
}

const back_end llvm_back_end = {.source = source, .assembly = assembly, .ship = ship};
