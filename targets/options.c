/* Variants of a target. */
#include "targets/target.h"

#include <string.h>

const weft_target *weft_target_with(weft_context *context, const weft_target *target,
                                    weft_target_option option, const char *value)
{
    if (context_failed(context))
        return NULL;
    if (!target || !value || (unsigned)option >= TARGET_OPTION_COUNT) {
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "weft_target_with takes a target, one of its options and a value");
        return NULL;
    }
    weft_target *variant = arena_copy(context, target, sizeof *target);
    variant->options[option] = arena_copy(context, value, strlen(value) + 1);
    return variant;
}
