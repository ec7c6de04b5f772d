/* Builds the very files that weft_ship writes, so that what is tested is what is shipped. */
#include "compiler/run/build.h"

#include "compiler/io/files.h"
#include "compiler/run/process.h"
#include "compiler/ship/ship.h"
#include "ir/expr/print.h"
#include "targets/vendors/vendor.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/ship.h>

#define MODEL_NAME "model"

static void append_words(weft_context *context, pointer_list *list, const char *const *words)
{
    for (; words && *words; words++)
        list_append(context, list, *words);
}

/* The user's flags come after the toolchain's, so that they win. */
static pointer_list compiler_words(weft_context *context, const weft_target *target)
{
    const char *command = target->options[WEFT_TARGET_COMPILER];
    pointer_list chosen = split_command(context, command ? command : "");
    if (!command)
        list_append(context, &chosen, target->toolchain->compiler.program);
    pointer_list words = {0};
    int next = 0;
    while (next < chosen.count && (next == 0 || *(char *)chosen.items[next] != '-'))
        list_append(context, &words, chosen.items[next++]);
    if (next)
        append_words(context, &words, target->toolchain->flags);
    while (next < chosen.count)
        list_append(context, &words, chosen.items[next++]);
    return words;
}

pointer_list launcher_words(weft_context *context, const weft_target *target)
{
    if (target->options[WEFT_TARGET_RUNNER])
        return split_command(context, target->options[WEFT_TARGET_RUNNER]);
    pointer_list words = {0};
    if (target->toolchain->emulator.program) {
        list_append(context, &words, target->toolchain->emulator.program);
        append_words(context, &words, target->toolchain->emulator_flags);
    }
    return words;
}

static const char *check_tool(weft_context *context, const char *role, const char *command,
                              tool usual)
{
    if (!command)
        return !usual.program || can_start(usual.program)
                   ? NULL
                   : weft_format(context, "%s is missing; it is in Debian's package %s",
                                 usual.program, usual.package);
    pointer_list words = split_command(context, command);
    if (!words.count)
        return weft_format(context, "the %s's command '%s' is empty, or leaves a quote open", role,
                           command);
    return can_start(words.items[0]) ? NULL
                                     : weft_format(context, "there is no program '%s' to be the %s",
                                                   (char *)words.items[0], role);
}

static const char *missing_compiler(weft_context *context, const weft_target *target)
{
    return check_tool(context, "C compiler", target->options[WEFT_TARGET_COMPILER],
                      target->toolchain->compiler);
}

const char *missing_tool(weft_context *context, const weft_target *target)
{
    const char *compiler = missing_compiler(context, target);
    tool header = target->toolchain->header;
    if (header.program && !target->options[WEFT_TARGET_COMPILER] && access(header.program, R_OK))
        return weft_format(context, "%s is missing; it is in Debian's package %s", header.program,
                           header.package);
    return compiler ? compiler
                    : check_tool(context, "runner", target->options[WEFT_TARGET_RUNNER],
                                 target->toolchain->emulator);
}

/* What driver.h asks of each model. */
static const char *binding_text(const weft_program *program, const char *folder)
{
    const weft_graph *graph = program->code->graph;
    UT_string sizes, text;
    utstring_init(&sizes);
    utstring_init(&text);
    for (int i = 0; i < graph->size_count; i++)
        append_text(&sizes, "%ssizes[%d]", i ? ", " : "", i);
    append_text(&text,
                "#include \"driver.h\"\n#include \"" MODEL_NAME ".h\"\n#include <stdio.h>\n\n"
                "const char weft_driver_folder[] = %s;\n\n"
                "const char *weft_driver_error(int status)\n{\n%s"
                "    return " MODEL_NAME "_error(status);\n}\n\n"
                "size_t weft_driver_workspace_size(const int64_t *sizes)\n{\n"
                "    (void)sizes;\n    return " MODEL_NAME "_workspace_size(%s);\n}\n\n"
                "int weft_driver_run(void *const *tensors, const int64_t *sizes, void *state,\n"
                "    void *workspace)\n"
                "{\n    (void)tensors;\n    (void)sizes;\n    (void)state;\n    return " MODEL_NAME
                "_run(",
                quoted(program->context, folder),
                is_device(program->target) ? "    fputs(" MODEL_NAME "_log(NULL), stderr);\n" : "",
                utstring_body(&sizes));
    for (int i = 0; i < graph->inputs.count + graph->outputs.count; i++)
        append_text(&text, "tensors[%d], ", i);
    bool has_state = graph->states.count;
    append_text(&text,
                "%s%s%sworkspace);\n}\n\nvoid weft_driver_reset(void *state)\n{\n    %s;\n}\n",
                utstring_body(&sizes), graph->size_count ? ", " : "", has_state ? "state, " : "",
                has_state ? MODEL_NAME "_reset(state)" : "(void)state");
    if (calls_hooks(program->target))
        append_text(&text, "\nvoid " MODEL_NAME "_before_kernel(int index)\n{\n"
                           "    weft_driver_before_kernel(index);\n}\n\n"
                           "void " MODEL_NAME "_after_kernel(int index)\n{\n"
                           "    weft_driver_after_kernel(index);\n}\n");
    utstring_done(&sizes);
    return finish_text(program->context, &text);
}

static void write_text(weft_context *context, const char *folder, const char *name,
                       const char *text)
{
    if (!context_failed(context))
        write_files(context, folder, 1,
                    &(output_file){.name = name, .bytes = text, .size = strlen(text)});
}

static void write_runtime_files(weft_context *context, const char *folder, const char *const *names)
{
    for (; names && *names; names++)
        write_text(context, folder, *names, runtime_file_text(*names));
}

/* In order of their names, so that each build lays the program out alike. */
static void add_sources(weft_context *context, const char *folder, pointer_list *words)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (has_extension(name, ".ld"))
            list_append(context, words, "-T");
        if (has_extension(name, ".c") || has_extension(name, ".o") || has_extension(name, ".ld"))
            list_append(context, words, weft_format(context, "%s/%s", folder, name));
        free(entries[i]);
    }
    free((void *)entries);
}

/* The stand-in answers to the names of the library's headers. */
static void add_stand_in(weft_context *context, const vendor *library, const char *folder,
                         pointer_list *words)
{
    const char *header = weft_format(context, "%s.h", library->stand_in);
    write_runtime_files(
        context, folder,
        WORDS(header, weft_format(context, "%s.c", library->stand_in), "stand_in.h"));
    for (const char *const *name = library->headers; *name; name++)
        write_text(context, folder, *name, weft_format(context, "#include \"%s\"\n", header));
    append_words(context, words, WORDS(library->stand_in_flag));
}

/* The headers are in the tree that the library was built in: its folder, or one above. */
static void add_library_headers(weft_context *context, const vendor *library, const char *path,
                                pointer_list *words)
{
    char *folder = realpath(path, NULL);
    struct stat status;
    if (!folder || stat(folder, &status) != 0 || !S_ISREG(status.st_mode))
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "'%s' is not a file; give the path of %s's built library", path, library->name);
    for (char *end; !context_failed(context) && folder && (end = strrchr(folder, '/'));) {
        *end = '\0';
        const char *header = weft_format(context, "%s/%s/%s", folder, library->include_folders[0],
                                         library->headers[0]);
        if (access(header, R_OK) != 0)
            continue;
        for (const char *const *name = library->include_folders; *name; name++)
            list_append(context, words, weft_format(context, "-I%s/%s", folder, *name));
        break;
    }
    free(folder);
}

/* Ships the model, and gives the compiler's command as far as its flags. */
static process start_build(weft_program *program, const char *folder)
{
    weft_context *context = program->context;
    weft_ship(program, MODEL_NAME, folder);
    process compiler = {
        .role = "the C compiler",
        .words = compiler_words(context, program->target),
        .log = weft_format(context, "%s/log", folder),
    };
    const char *library = program->target->options[WEFT_TARGET_VENDOR_LIBRARY];
    if (library)
        add_library_headers(context, program->target->vendor, library, &compiler.words);
    else if (calls_vendor(program->code))
        add_stand_in(context, program->target->vendor, folder, &compiler.words);
    return compiler;
}

const char *build_program(weft_program *program)
{
    weft_context *context = program->context;
    const toolchain *tools = program->target->toolchain;
    const char *folder = make_temporary_folder(context);
    if (!folder)
        return NULL;
    process compiler = start_build(program, folder);
    write_runtime_files(context, folder, WORDS("driver.c", "driver.h"));
    write_runtime_files(context, folder, tools->support);
    write_text(context, folder, "driver_binding.c", binding_text(program, folder));
    add_sources(context, folder, &compiler.words);
    const char *library = program->target->options[WEFT_TARGET_VENDOR_LIBRARY];
    if (library)
        list_append(context, &compiler.words,
                    weft_format(context, "%s%s", *library == '-' ? "./" : "", library));
    append_words(context, &compiler.words, tools->libraries);
    append_words(context, &compiler.words,
                 WORDS("-o", weft_format(context, "%s" PROGRAM_FILE, folder)));
    if (run_process(context, &compiler) == WEFT_OK)
        return folder;
    remove_temporary_folder(folder);
    return NULL;
}

const char *build_plugin(weft_context *context, const char *folder, const char *source)
{
    const char *plugin = weft_format(context, "%s/plugin.so", folder);
    if (!can_start("cc"))
        weft_fail(context, WEFT_UNSUPPORTED,
                  "counting instructions needs cc, which is in Debian's package gcc");
    write_runtime_files(context, folder, WORDS(source));
    process compiler = {.role = "this machine's C compiler",
                        .log = weft_format(context, "%s/log", folder)};
    append_words(context, &compiler.words,
                 WORDS("cc", "-O2", "-shared", "-fPIC",
                       weft_format(context, "%s/%s", folder, source), "-o", plugin));
    run_process(context, &compiler);
    return plugin;
}

const char *compile_to_assembly(weft_program *program)
{
    weft_context *context = program->context;
    const char *missing = missing_compiler(context, program->target);
    if (missing)
        weft_fail(context, WEFT_UNSUPPORTED, "cannot make assembly for %s here: %s",
                  program->target->name, missing);
    const char *folder = missing ? NULL : make_temporary_folder(context);
    if (!folder)
        return NULL;
    process compiler = start_build(program, folder);
    const char *path = weft_format(context, "%s/" MODEL_NAME ".s", folder);
    append_words(context, &compiler.words,
                 WORDS("-S", weft_format(context, "%s/" MODEL_NAME ".c", folder), "-o", path));
    size_t size = 0;
    char *text = run_process(context, &compiler) == WEFT_OK
                     ? read_file(context, path, SIZE_MAX / 2, &size)
                     : NULL;
    remove_temporary_folder(folder);
    if (text)
        context_adopt(context, free, text);
    return text;
}
