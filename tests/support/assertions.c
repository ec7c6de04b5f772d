/* Assertions about errors and text. */
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

void fail_on_complaint(const char *complaint, const char *file, int line)
{
    if (complaint)
        _ck_assert_failed(file, line, "Failed", "%.16000s", complaint);
    _mark_point(file, line);
}

const char *complaint_about_text(const char *text, const char *part, bool is_wanted)
{
    if (!text)
        return formatted("there is no text to look for '%s' in", part);
    if ((strstr(text, part) != NULL) == is_wanted)
        return NULL;
    return formatted("'%s' is %s:\n%s", part, is_wanted ? "missing from" : "in", text);
}

const char *complaint_about_error(weft_status status, const char *part)
{
    const char *message = weft_error(context);
    if (!message)
        return formatted("there is no error, where one about '%s' was expected", part);
    const char *complaint = complaint_about_text(message, part, true);
    if (weft_context_status(context) != status)
        complaint = formatted("the status is %d, not %d: %s", (int)weft_context_status(context),
                              (int)status, message);
    weft_clear_error(context);
    return complaint;
}

const char *complaint_about_golden(const char *name, const char *text)
{
    const char *path = source_path(formatted("tests/golden/%s", name));
    if (!text)
        return formatted("there is no text for %s: %s", name, weft_error(context));
    if (getenv("WEFT_UPDATE_GOLDEN"))
        save_text(path, text);
    if (path_exists(path) && strcmp(load_text(path), text) == 0)
        return NULL;
    outcome difference = RUN("diff", "-uN", path, save_text("actual", text));
    return formatted("if this change is right, run ./dev test --update\n%s", difference.output);
}
