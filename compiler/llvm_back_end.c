/* Programs through the LLVM back end. */
#include "codegen/llvm/llvm.h"
#include "compiler/ship.h"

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

const back_end llvm_back_end = {.source = source, .assembly = assembly, .ship = ship_object};
