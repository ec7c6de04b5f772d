/* Every option, as one row of a table that drives parsing, checking and the help. */
#include "compiler/cli/cli.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct option_row {
    const char *name;
    const char *value; /* what the help calls its value; NULL if it takes none */
    unsigned commands;
    const char *help;
    char letter;
    bool is_required;
    bool shapes_code;
    bool sets_target;
    weft_target_option target_option;
    unsigned repeats_in; /* the commands that take it more than once */
    /* What the value should have been, or NULL if it will do. */
    const char *(*find_fault)(const char *value);
} option_row;

enum {
    WITH_MODEL = COMPILE | RUN | CHECK | SHOW | BENCH | TUNE,
    RUNNING = RUN | CHECK | BENCH | TUNE | TARGETS,
    EVERYWHERE = WITH_MODEL | TARGETS,
    FIRST_ROW_CODE = 256,
};

static const char *fault_in_number(const char *value)
{
    char *end = NULL;
    double number = strtod(value, &end);
    return end == value || *end || !isfinite(number) || number < 0 ? "a number that is not negative"
                                                                   : NULL;
}

/* Reads a size, and gives what follows it; or NULL. */
static const char *read_size(const char *text, int64_t *size)
{
    char *end = NULL;
    *size = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && *size <= WEFT_MAX_ELEMENTS ? end : NULL;
}

const char *split_dim(const char *value, int64_t *low, int64_t *high)
{
    const char *equals = strrchr(value, '=');
    const char *rest = equals && equals > value ? read_size(equals + 1, low) : NULL;
    if (rest && strncmp(rest, "..", 2) == 0)
        rest = read_size(rest + 2, high);
    else if (rest)
        *high = *low;
    return rest && !*rest && *low <= *high ? equals : NULL;
}

static const char *fault_in_dim(const char *value)
{
    return split_dim(value, &(int64_t){0}, &(int64_t){0})
               ? NULL
               : "a name and a size or a rising range up to 2^44, as in batch=4 or batch=1..8";
}

static const char *fault_in_named_file(const char *value)
{
    const char *equals = strchr(value, '=');
    return equals && equals[1] ? NULL : "a name and a file, as in axes=axes.npy";
}

#define SETS_TARGET(option) .sets_target = true, .shapes_code = true, .target_option = (option)

static const option_row rows[] = {
    {"output", "DIR", COMPILE | RUN, .help = "The folder to write to; it is made if need be",
     .letter = 'o', .is_required = true},
    {"output", "FILE", TUNE, .help = "The schedule file to write", .letter = 'o',
     .is_required = true},
    {"name", "NAME", COMPILE, .help = "What files and symbols start with (default: MODEL's stem)"},
    {"kernels", NULL, COMPILE, .help = "Report on each kernel, in place of the summary"},
    {"as", "FORM", SHOW, .help = "graph, schedule, loops (default), lowered, source, asm or dot"},
    {"after", "PASS", SHOW, .help = "Stop --as lowered after this pass, such as partition-loops"},
    {"update", NULL, CHECK, .help = "Write the expected outputs, from the interpreter"},
    {"rtol", "X", CHECK | BENCH, .help = "The relative tolerance (default: by element type)",
     .find_fault = fault_in_number},
    {"atol", "X", CHECK | BENCH, .help = "The absolute tolerance (default: by type and scale)",
     .find_fault = fault_in_number},
    {"seconds", "X", BENCH, .help = "About how long to measure for (default: 0.5)",
     .find_fault = fault_in_number},
    {"seconds", "X", TUNE, .help = "About how long to search for (default: 10 a kernel)",
     .find_fault = fault_in_number},
    {"stream", NULL, RUN, .help = "Call the model for each entry along an extra first axis"},
    {"interpret", NULL, RUN | CHECK, .help = "Evaluate the definitions, slowly, without compiling"},
    {"target", "TARGET", EVERYWHERE, .help = "The machine to compile for (default: host)",
     .shapes_code = true},
    {"cpu", "NAME", EVERYWHERE, .help = "The target's processor, as LLVM names it",
     SETS_TARGET(WEFT_TARGET_CPU)},
    {"features", "LIST", EVERYWHERE, .help = "Its features, as in +dotprod,-fp16",
     SETS_TARGET(WEFT_TARGET_FEATURES)},
    {"float-abi", "ABI", EVERYWHERE, .help = "hard, softfp or soft",
     SETS_TARGET(WEFT_TARGET_FLOAT_ABI)},
    {"group-items", "N", WITH_MODEL, .help = "The most items in an OpenCL work-group",
     SETS_TARGET(WEFT_TARGET_GROUP_ITEMS)},
    {"local-bytes", "N", WITH_MODEL, .help = "The local memory of an OpenCL work-group",
     SETS_TARGET(WEFT_TARGET_LOCAL_BYTES)},
    {"texture-side", "N", WITH_MODEL, .help = "The longest side of a texture; 0 for no textures",
     SETS_TARGET(WEFT_TARGET_TEXTURE_SIDE)},
    {"no-fallback", NULL, WITH_MODEL, .help = "Fail where a vendor's kernel cannot be called",
     SETS_TARGET(WEFT_TARGET_FALLBACK)},
    {"code-section", "NAME", COMPILE | SHOW, .help = "The linker's section for the functions",
     SETS_TARGET(WEFT_TARGET_CODE_SECTION)},
    {"weights-section", "NAME", COMPILE | SHOW, .help = "The linker's section for the constants",
     SETS_TARGET(WEFT_TARGET_WEIGHTS_SECTION)},
    {"kernel-hooks", NULL, COMPILE | SHOW, .help = "Call the application around each kernel",
     SETS_TARGET(WEFT_TARGET_KERNEL_HOOKS)},
    {"offload", "WHICH", WITH_MODEL,
     .help = "Call a vendor's kernels: all, or where faster (default)",
     SETS_TARGET(WEFT_TARGET_OFFLOAD)},
    {"cc", "COMMAND", RUNNING, .help = "The C compiler that builds the test program",
     SETS_TARGET(WEFT_TARGET_COMPILER)},
    {"runner", "COMMAND", RUNNING, .help = "What starts the test program, whose path is added",
     SETS_TARGET(WEFT_TARGET_RUNNER)},
    {"timeout", "SECONDS", RUNNING, .help = "When to give the test program up (default: 120)",
     SETS_TARGET(WEFT_TARGET_TIMEOUT)},
    {"vendor-lib", "PATH", RUNNING, .help = "The vendor's real library, in place of the stand-in",
     SETS_TARGET(WEFT_TARGET_VENDOR_LIBRARY)},
    {"device", "NAME", RUNNING, .help = "The OpenCL device", SETS_TARGET(WEFT_TARGET_DEVICE)},
    {"schedule", "FILE", WITH_MODEL, .help = "A schedule file, or the word 'default' or 'none'",
     .shapes_code = true, .repeats_in = BENCH},
    {"no-default-rules", NULL, WITH_MODEL,
     .help = "Leave the stages that no schedule file covers as plain loops", .shapes_code = true},
    {"dim", "NAME=N", WITH_MODEL, .help = "Fix an open dimension; NAME=LOW..HIGH bounds it",
     .repeats_in = WITH_MODEL, .find_fault = fault_in_dim},
    {"const", "NAME=FILE", WITH_MODEL & ~CHECK, .help = "Make an input a constant",
     .repeats_in = WITH_MODEL, .find_fault = fault_in_named_file},
    {"keep-dims", NULL, RUN | BENCH | TUNE,
     .help = "Leave open dimensions as run-time sizes, as compile does"},
    {"json", NULL, EVERYWHERE, .help = "Print one JSON object instead of text"},
    {"help", NULL, EVERYWHERE, .help = "Print this help", .letter = 'h'},
};

void print_options(const command *owner)
{
    for (const option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!(row->commands & owner->bit))
            continue;
        int width = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
        width += printf("--%s %s", row->name, row->value ? row->value : "");
        printf("%*s%s%s\n", 30 - width, "", row->help,
               row->repeats_in & owner->bit ? " (repeatable)" : "");
    }
}

const char *option_at(const invocation *self, const char *name, int index)
{
    for (int i = 0; i < self->option_count && self->options[i].row; i++)
        if (strcmp(self->options[i].row->name, name) == 0 && index-- == 0)
            return self->options[i].value;
    return NULL;
}

const char *option_or(const invocation *self, const char *name, const char *fallback)
{
    const char *value = option_at(self, name, 0);
    return value ? value : fallback;
}

bool has_option(const invocation *self, const char *name)
{
    return option_at(self, name, 0) != NULL;
}

double number_option(const invocation *self, const char *name, double fallback)
{
    const char *value = option_at(self, name, 0);
    return value ? strtod(value, NULL) : fallback;
}

const weft_target *apply_target_options(const invocation *self, const weft_target *target)
{
    for (int i = 0; target && i < self->option_count; i++) {
        const option_row *row = self->options[i].row;
        const char *answer = strncmp(row->name, "no-", 3) == 0 ? "no" : "yes";
        if (row->sets_target)
            target = weft_target_with(self->context, target, row->target_option,
                                      row->value ? self->options[i].value : answer);
    }
    return target;
}

void warn_of_code_options(const invocation *self, const char *cause)
{
    for (int i = 0; i < self->option_count; i++)
        if (self->options[i].row->shapes_code)
            print_warning(weft_format(self->context, "--%s has no effect with %s",
                                      self->options[i].row->name, cause));
}

/* Rows may share a name if they differ in their commands. This gives the one for the command, or
 * else the first. */
static const option_row *row_named(const invocation *self, const char *name)
{
    const option_row *found = NULL;
    for (const option_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (strcmp(row->name, name) == 0 && (!found || (row->commands & self->command->bit)))
            found = row;
    return found;
}

static const option_row *row_of(const invocation *self, int code)
{
    for (int i = 0; i < COUNT_OF(rows); i++)
        if (code == FIRST_ROW_CODE + i || (code && code == rows[i].letter))
            return row_named(self, rows[i].name);
    return NULL;
}

static void add_option(invocation *self, const option_row *row, const char *value)
{
    const char *fault = row->find_fault ? row->find_fault(value) : NULL;
    if (!(row->commands & self->command->bit))
        refuse_usage(self, "'weft %s' does not take --%s", self->command->name, row->name);
    else if (row->value && has_option(self, row->name) && !(row->repeats_in & self->command->bit))
        refuse_usage(self, "--%s is given twice", row->name);
    else if (fault)
        refuse_usage(self, "--%s takes %s, not '%s'", row->name, fault, value);
    else if (row->value && !*value)
        refuse_usage(self, "the %s of --%s is empty", row->value, row->name);
    else
        self->options[self->option_count++] = (given_option){row, value};
}

static void refuse_option(invocation *self, const char *argument)
{
    const option_row *row = row_of(self, optopt);
    if (row && row->value)
        refuse_usage(self, "--%s needs its %s", row->name, row->value);
    else if (row)
        refuse_usage(self, "--%s takes no value", row->name);
    else if (optopt)
        refuse_usage(self, "there is no option '-%c'", optopt);
    else
        refuse_usage(self, "there is no option '%s'", argument);
}

/* Fills getopt_long's two tables, which are zeroed. */
static void describe_rows(const invocation *self, struct option *names, char *letters)
{
    for (int i = 0; i < COUNT_OF(rows); i++) {
        if (row_named(self, rows[i].name) != &rows[i])
            continue;
        *names++ = (struct option){rows[i].name, rows[i].value ? required_argument : no_argument,
                                   NULL, FIRST_ROW_CODE + i};
        if (rows[i].letter)
            *letters++ = rows[i].letter;
        if (rows[i].letter && rows[i].value)
            *letters++ = ':';
    }
}

void parse_options(invocation *self, int count, char **arguments)
{
    struct option names[COUNT_OF(rows) + 1] = {0};
    char letters[2 * COUNT_OF(rows) + 1] = {0};
    describe_rows(self, names, letters);
    self->options = calloc(count, sizeof *self->options);
    if (!self->options) {
        weft_fail(self->context, WEFT_SYSTEM_ERROR, "out of memory");
        return;
    }
    opterr = 0;
    while (!weft_error(self->context) && !has_option(self, "help")) {
        int code = getopt_long(count, arguments, letters, names, NULL);
        const option_row *row = row_of(self, code);
        if (code == -1)
            break;
        if (row)
            add_option(self, row, row->value ? optarg : "");
        else
            refuse_option(self, arguments[optind - 1]);
    }
    self->operand_count = count - optind;
    self->operands = arguments + optind;
    for (const option_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->is_required && (row->commands & self->command->bit) && self->operand_count > 0 &&
            !has_option(self, row->name) && !has_option(self, "help"))
            refuse_usage(self, "'weft %s' needs -%c %s", self->command->name, row->letter,
                         row->value);
}
