/* Decides which files a model ships as, and what they may replace.
 *
 * A model's own files are NAME.<extension> and NAME-<part>.<extension>. No name has a dot or a dash
 * in it, so two models never claim the same file. The runtime's files are shared. */
#include "compiler/ship/ship.h"

#include <dirent.h>
#include <string.h>
#include <weft/ship.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    LONGEST_NAME = 128,
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_model_name(const char *name)
{
    bool is_reserved = strcmp(name, "weft") == 0 || starts_with(name, RUNTIME_PREFIX);
    return strspn(name, LETTERS "_") > 0 && strspn(name, LETTERS "_0123456789") == strlen(name) &&
           strlen(name) <= LONGEST_NAME && !is_reserved;
}

const char *weft_name_from_path(weft_context *context, const char *path)
{
    if (!path)
        weft_fail(context, WEFT_BAD_ARGUMENT, "weft_name_from_path: the path is NULL");
    if (!path || context_failed(context))
        return NULL;
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    const char *dot = strrchr(file, '.');
    const char *stem = identifier_from(context, file, dot ? (size_t)(dot - file) : strlen(file));
    const char *name = weft_format(context, "%.*s", LONGEST_NAME, stem);
    if (is_model_name(name))
        return name;
    return *name ? weft_format(context, "model_%.*s", LONGEST_NAME - 6, name) : "model";
}

static void add_header(shipment *out, const weft_program *program)
{
    const char *list = "";
    for (int i = 0; i < out->files.count; i++)
        list = weft_format(out->context, "%s %s", list, ((output_file *)out->files.items[i])->name);
    ship_text(out, ".h", header_text(program, out->name, list));
}

static void add_cmake_file(shipment *out)
{
    const char *name = "CMakeLists.txt";
    if (belongs_to_user(out, name))
        context_warn(out->context, "kept '%s/%s', which weft did not write", out->folder, name);
    else
        add_file(out, name, shipped_cmake_text, strlen(shipped_cmake_text));
}

/* Appends, interned, the files that a header in the folder lists. */
static void read_file_list(const shipment *out, const char *header, pointer_list *names)
{
    const char *list = strstr(opening_of(out, header), SHIP_LIST_START);
    if (!list || belongs_to_user(out, header))
        return;
    for (list += strlen(SHIP_LIST_START); *list == ' ';) {
        int length = (int)strcspn(++list, " \r\n");
        const char *name = weft_format(out->context, "%.*s", length, list);
        list_append(out->context, names, intern_text(out->context, name));
        list += length;
    }
}

/* The files of this shipment, and those that the folder's other models list. */
static pointer_list needed_files(const shipment *out, const char *own_header)
{
    pointer_list needed = {0};
    for (int i = 0; i < out->files.count; i++)
        list_append(out->context, &needed,
                    intern_text(out->context, ((output_file *)out->files.items[i])->name));
    DIR *folder = opendir(out->folder);
    if (!folder)
        return needed;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *extension = strrchr(entry->d_name, '.');
        if (extension && strcmp(extension, ".h") == 0 && strcmp(entry->d_name, own_header) != 0)
            read_file_list(out, entry->d_name, &needed);
    }
    closedir(folder);
    return needed;
}

/* The list was read from a file, so it is trusted only for names that this model could have had. */
static bool could_have_shipped(const shipment *out, const char *file)
{
    size_t length = strlen(out->name);
    bool is_own = starts_with(file, out->name) && (file[length] == '.' || file[length] == '-');
    return (is_own || starts_with(file, RUNTIME_PREFIX)) && !strchr(file, '/');
}

static void add_stale_files(shipment *out)
{
    const char *header = weft_format(out->context, "%s.h", out->name);
    pointer_list earlier = {0};
    read_file_list(out, header, &earlier);
    pointer_list needed = needed_files(out, header);
    for (int i = 0; i < earlier.count; i++)
        if (could_have_shipped(out, earlier.items[i]) && list_find(&needed, earlier.items[i]) < 0)
            add_file(out, earlier.items[i], NULL, 0)->is_stale = true;
}

weft_status weft_ship(weft_program *program, const char *name, const char *folder)
{
    weft_context *context = program ? program->context : NULL;
    if (!program || context_failed(context))
        return weft_context_status(context);
    if (!name || !folder || !*folder)
        return weft_fail(context, WEFT_BAD_ARGUMENT, "a model needs a name, and a folder to go to");
    if (!is_model_name(name))
        return weft_fail(context, WEFT_BAD_ARGUMENT,
                         "%s cannot name a model: use a C identifier of at most %d characters, "
                         "other than weft and " RUNTIME_PREFIX "...",
                         quoted(context, name), LONGEST_NAME);
    shipment out = {.context = context, .name = name, .folder = folder};
    ship_code(&out, program);
    add_header(&out, program);
    add_cmake_file(&out);
    add_stale_files(&out);
    output_file *files = ARENA_NEW(context, output_file, out.files.count);
    for (int i = 0; i < out.files.count; i++)
        files[i] = *(output_file *)out.files.items[i];
    return write_files(context, folder, out.files.count, files);
}
