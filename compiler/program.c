/* A program is a schedule after lowering and the passes. Everything else in compiler/ starts from
 * one: ship/ writes its files, run/ calls it, and report/ describes it. */
#include "compiler/program.h"

#include "schedules/lowering/lower.h"

bool is_usable(const weft_program *program)
{
    return program && !context_failed(program->context);
}

weft_program *weft_compile(const weft_schedule *schedule)
{
    if (!schedule || context_failed(schedule_context(schedule)))
        return NULL;
    weft_program program = {.context = schedule_context(schedule),
                            .target = schedule_target(schedule),
                            .code = lower_schedule(schedule, NULL)};
    return program.code ? arena_copy(program.context, &program, sizeof program) : NULL;
}
