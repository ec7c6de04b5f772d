/* A program's code as text, at each level from its loops down to assembly. */
#include "codegen/llvm/llvm.h"
#include "compiler/run/build.h"
#include "compiler/ship/ship.h"
#include "schedules/lowering/lower.h"

const char *weft_program_loops(weft_program *program)
{
    if (!is_usable(program))
        return NULL;
    UT_string text = {0};
    pointer_list steps = entry_steps(program->code);
    FOR_EACH (const step, work, steps)
        print_statement(&text, work->loops, 0);
    return finish_text(program->context, &text);
}

static const char *module_text(const module *code)
{
    UT_string text = {0};
    print_module(&text, code);
    return finish_text(code->graph->context, &text);
}

const char *weft_program_lowered(weft_program *program)
{
    return is_usable(program) ? module_text(program->code) : NULL;
}

const char *weft_schedule_lowered(const weft_schedule *schedule, const char *last_pass)
{
    if (!schedule || context_failed(schedule_context(schedule)))
        return NULL;
    const module *code = lower_schedule(schedule, last_pass);
    return code ? module_text(code) : NULL;
}

static const char *llvm_text(const weft_program *program, llvm_product product)
{
    const machine_code *text = llvm_generate(program->code, program->target, "model", product, 1);
    return text ? text->bytes : NULL;
}

const char *weft_program_source(weft_program *program)
{
    if (!is_usable(program))
        return NULL;
    const char *text = program->target->back_end == BACK_END_LLVM ? llvm_text(program, LLVM_SOURCE)
                                                                  : source_text(program, "model");
    return is_usable(program) ? text : NULL;
}

const char *weft_program_assembly(weft_program *program)
{
    if (!is_usable(program))
        return NULL;
    switch (program->target->back_end) {
    case BACK_END_LLVM:
        return llvm_text(program, LLVM_ASSEMBLY);
    case BACK_END_C:
        return compile_to_assembly(program);
    case BACK_END_OPENCL:
        break;
    }
    weft_fail(program->context, WEFT_UNSUPPORTED,
              "code for %s is compiled by the device's driver, so weft has only its source",
              program->target->name);
    return NULL;
}
