/* Fuzzes schedule files. The steps that were accepted must print as a file that replays. */
#include "tests/fuzz/exercise.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    weft_context *context = weft_context_create();
    weft_schedule *schedule = subject_schedule(context);
    assert(schedule);
    weft_replay(schedule, (const char *)bytes, length, "fuzzed.schedule");
    weft_clear_error(context);
    const char *text = weft_schedule_text(schedule);
    weft_schedule *again = subject_schedule(context);
    weft_replay(again, text, strlen(text), "printed.schedule");
    assert(!weft_error(context) && strcmp(weft_schedule_text(again), text) == 0);
    weft_program_free(weft_compile(schedule));
    weft_context_free(context);
    return 0;
}
