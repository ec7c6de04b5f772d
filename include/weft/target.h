/* Targets: the machines that weft compiles for. */
#ifndef WEFT_TARGET_H
#define WEFT_TARGET_H

#include <weft/context.h>

typedef struct weft_target weft_target;

/* The name of each target in turn, and NULL past the last. "host" is this machine. */
WEFT_API const char *weft_target_name_at(int index);
WEFT_API const weft_target *weft_find_target(weft_context *context, const char *name);

WEFT_API const char *weft_target_name(const weft_target *target);
WEFT_API const char *weft_target_description(const weft_target *target);
/* Why this machine cannot run the target's code, or NULL if it can. */
WEFT_API const char *weft_target_obstacle(weft_context *context, const weft_target *target);

#endif
