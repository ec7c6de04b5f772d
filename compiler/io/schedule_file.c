/* Replaying a schedule from a file, and saving one. */
#include "compiler/io/array_file.h"
#include "schedules/lowering/lower.h"

#include <stdlib.h>
#include <string.h>

static const size_t MAX_SCHEDULE_BYTES = (size_t)64 << 20;

weft_status weft_replay_file(weft_schedule *schedule, const char *path)
{
    weft_context *context = schedule ? schedule_context(schedule) : NULL;
    if (!path)
        weft_fail(context, WEFT_BAD_ARGUMENT, "weft_replay_file: the path is NULL");
    if (context_failed(context))
        return weft_context_status(context);
    size_t length = 0;
    char *text = read_file(context, path, MAX_SCHEDULE_BYTES, &length);
    if (text)
        weft_replay(schedule, text, length, path);
    free(text);
    return weft_context_status(context);
}

weft_status weft_schedule_save(const weft_schedule *schedule, const char *path)
{
    weft_context *context = schedule ? schedule_context(schedule) : NULL;
    const char *text = weft_schedule_text(schedule);
    if (!path || !text)
        return weft_fail(context, WEFT_BAD_ARGUMENT, "weft_schedule_save: the path is NULL");
    const char *slash = strrchr(path, '/');
    output_file file = {.name = slash ? slash + 1 : path, .bytes = text, .size = strlen(text)};
    return write_files(context, folder_of(context, path), 1, &file);
}
