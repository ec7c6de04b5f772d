/* Finding a target by its name. */
#include "targets/families.h"

#include <string.h>

static const target_family *const families[] = {&x86_targets, &arm_targets, &opencl_targets,
                                                &portable_c_targets};

/* The rows of all the families in turn, and then NULL. */
static const weft_target *row_at(int index)
{
    for (int i = 0; i < COUNT_OF(families); i++) {
        if (index < families[i]->count)
            return &families[i]->rows[index];
        index -= families[i]->count;
    }
    return NULL;
}

const char *weft_target_name_at(int index)
{
    if (index <= 0)
        return index == 0 ? "host" : NULL;
    return weft_target_name(row_at(index - 1));
}

static const weft_target *complete_row(weft_context *context, weft_target row)
{
    if (row.configure)
        row.configure(context, &row);
    return arena_copy(context, &row, sizeof row);
}

const weft_target *weft_find_target(weft_context *context, const char *name)
{
    if (!name)
        weft_fail(context, WEFT_BAD_ARGUMENT, "weft_find_target: the name is NULL");
    if (!name || context_failed(context))
        return NULL;
    if (strcmp(name, "host") == 0)
        return complete_row(context, host_row(context));
    const char *names = "host";
    for (int i = 0; row_at(i); i++) {
        const weft_target *row = row_at(i);
        if (strcmp(row->name, name) == 0)
            return row->configure ? complete_row(context, *row) : row;
        names = weft_format(context, "%s, %s", names, row->name);
    }
    weft_fail(context, WEFT_BAD_ARGUMENT, "there is no target '%s'; the targets are %s", name,
              names);
    return NULL;
}

const char *weft_target_name(const weft_target *target)
{
    return target ? target->name : NULL;
}

const char *weft_target_description(const weft_target *target)
{
    return target ? target->description : NULL;
}
