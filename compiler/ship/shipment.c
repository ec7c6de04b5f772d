/* Gathering a model's files before any is written. */
#include "compiler/ship/runtime_files.h"
#include "compiler/ship/ship.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <weft/target.h>

enum {
    /* Enough of a file to hold its mark and its list of files. */
    OPENING_BYTES = 2048,
};

output_file *add_file(shipment *out, const char *name, const void *bytes, size_t size)
{
    output_file *file = ARENA_NEW(out->context, output_file, 1);
    *file = (output_file){.name = name, .bytes = bytes, .size = size};
    list_append(out->context, &out->files, file);
    return file;
}

const char *opening_of(const shipment *out, const char *name)
{
    const char *path = weft_format(out->context, "%s/%s", out->folder, name);
    struct stat status;
    FILE *stream = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!stream)
        return "";
    char *opening = arena_allocate(out->context, OPENING_BYTES + 1);
    opening[fread(opening, 1, OPENING_BYTES, stream)] = '\0';
    fclose(stream);
    return opening;
}

bool belongs_to_user(const shipment *out, const char *name)
{
    const char *opening = opening_of(out, name);
    return *opening && !memmem(opening, strcspn(opening, "\n"), SHIP_MARK, strlen(SHIP_MARK));
}

const char *ship_opening(const weft_program *program)
{
    return weft_format(program->context, "/* " SHIP_MARK " %s for the target %s. */\n",
                       weft_version(), weft_target_name(program->target));
}

void ship_text(shipment *out, const char *suffix, const char *text)
{
    const char *name = weft_format(out->context, "%s%s", out->name, suffix);
    if (belongs_to_user(out, name))
        weft_fail(out->context, WEFT_SYSTEM_ERROR,
                  "cannot replace '%s/%s': weft did not write it; choose another folder or name",
                  out->folder, name);
    add_file(out, name, text, strlen(text));
}

const char *runtime_file_text(const char *name)
{
    const runtime_file *file = runtime_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    assert(file->name);
    return file->text;
}

/* The versioned name also keeps "threads.h" from hiding C's own. */
void ship_runtime_file(shipment *out, const char *name)
{
    const char *text = runtime_file_text(name);
    const char *directive = "#include \"";
    for (const char *found = text; (found = strstr(found, directive));) {
        int offset = (int)(found - text + strlen(directive));
        text = weft_format(out->context, "%.*s" RUNTIME_PREFIX "1_%s", offset, text, text + offset);
        found = text + offset;
    }
    add_file(out, weft_format(out->context, RUNTIME_PREFIX "1_%s", name), text, strlen(text));
}
