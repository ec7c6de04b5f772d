/* A program is a schedule after lowering and the passes. Everything else in compiler/ starts from
 * one: ship/ writes its files, run/ calls it, and report/ describes it. */
#include "compiler/program.h"

#include "codegen/llvm/llvm.h"
#include "runtime/shipped/threads.h"
#include "schedules/lowering/lower.h"
#include "schedules/rules/rules.h"

bool is_usable(const weft_program *program)
{
    return program && !context_failed(program->context);
}

const machine_code *program_object(weft_program *program, const char *name)
{
    const char *wanted = intern_text(program->context, name ? name : "model");
    if (!program->object || (name && wanted != program->object_name)) {
        program->object = llvm_generate(program->code, program->target, wanted, LLVM_OBJECT,
                                        weft_rt1_thread_count());
        program->object_name = wanted;
    }
    return program->object;
}

weft_program *weft_compile(const weft_schedule *schedule)
{
    if (!schedule || context_failed(schedule_context(schedule)))
        return NULL;
    warn_of_steps(schedule);
    weft_program program = {.context = schedule_context(schedule),
                            .target = schedule_target(schedule),
                            .code = lower_schedule(schedule, NULL)};
    return program.code ? arena_copy(program.context, &program, sizeof program) : NULL;
}
