/* Finds the command, carries it out, and turns what happened into messages and an exit status. */
#include "compiler/cli/cli.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const command commands[] = {
    {"compile", COMPILE, "MODEL -o DIR", 1, 1, "Write a model's code, and print its report",
     compile_command},
    {"run", RUN, "MODEL INPUT... -o DIR", 1, INT_MAX,
     "Run a model, and write output_0.npy, output_1.npy and so on", run_command},
    {"check", CHECK, "CASE_DIR...", 1, INT_MAX, "Compare models' results with their golden outputs",
     check_command},
    {"show", SHOW, "MODEL", 1, 1, "Print a model's graph, schedule, loops or code", show_command},
    {"bench", BENCH, "MODEL [INPUT...]", 1, INT_MAX,
     "Time a model and its kernels, or compare two schedules", bench_command},
    {"tune", TUNE, "MODEL [INPUT...] -o FILE", 1, INT_MAX, "Search for a faster schedule",
     tune_command},
    {"targets", TARGETS, "", 0, 0, "List the targets, and whether this machine can run each",
     targets_command},
};

static void print_overview(FILE *stream)
{
    fputs("weft compiles ONNX and TFLite models into small, self-contained code.\n\n"
          "usage: weft COMMAND [OPTION...]\n\n",
          stream);
    for (int i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-8s%-26s%s\n", commands[i].name, commands[i].operands,
                commands[i].summary);
    fputs("\n'weft COMMAND --help' lists a command's options, and 'weft --version' gives the "
          "release.\nThe exit status is 0 when done, 1 for refused input or a failed check, and 2 "
          "for wrong usage.\n",
          stream);
}

static void print_help(const command *subject)
{
    printf("usage: weft %s %s%s[OPTION...]\n\n%s.\n", subject->name, subject->operands,
           *subject->operands ? " " : "", subject->summary);
    if (strstr(subject->operands, "MODEL"))
        puts("MODEL is an ONNX file, ONNX's text syntax in a .onnxtxt file, or a .tflite file.");
    if (strstr(subject->operands, "INPUT"))
        puts("INPUT is a .npy or .pb file, in the graph's order or as NAME=FILE.");
    if (strstr(subject->operands, "CASE_DIR"))
        puts("CASE_DIR holds model.onnx, model.onnxtxt or model.tflite, and "
             "test_data_set_0/input_0.npy, output_0.npy, ...");
    putchar('\n');
    print_options(subject);
}

static const command *find_command(invocation *self, const char *name)
{
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    if (*name == '-')
        refuse_usage(self, "a command must come before '%s'", name);
    else
        refuse_usage(self, "there is no command '%s'", name);
    return NULL;
}

static void check_operands(invocation *self)
{
    const command *subject = self->command;
    if (self->operand_count < subject->fewest_operands)
        refuse_usage(self, "too few arguments: the usage is 'weft %s %s'", subject->name,
                     subject->operands);
    if (self->operand_count > subject->most_operands)
        refuse_usage(self, "'%s' is one argument too many for 'weft %s'",
                     self->operands[subject->most_operands], subject->name);
}

static void dispatch(invocation *self, int count, char **arguments)
{
    const char *first = arguments[0];
    if (strcmp(first, "--version") == 0) {
        printf("weft %s\n", weft_version());
    } else if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 ||
               strcmp(first, "help") == 0) {
        if (count == 1)
            print_overview(stdout);
        else if (find_command(self, arguments[1]))
            print_help(find_command(self, arguments[1]));
    } else if ((self->command = find_command(self, first))) {
        parse_options(self, count, arguments);
        if (has_option(self, "help")) {
            print_help(self->command);
            return;
        }
        check_operands(self);
        if (!weft_error(self->context))
            self->command->carry_out(self);
    }
}

void weft_out_of_memory(void)
{
    static const char message[] = "weft: out of memory\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

/* LLVM aborts when an allocation fails, and its C interface has no way to hear of that first. */
static void end_if_out_of_memory(int signal_number)
{
    if (errno == ENOMEM) /* NOLINT(*-signal-handler,cert-*): a handler may read errno */
        weft_out_of_memory();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

int main(int count, char **arguments)
{
    if (count < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    /* A write past the limit on a file's size then fails, and is undone, like any other. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGABRT, end_if_out_of_memory);
    invocation self = {.context = weft_context_create()};
    if (!self.context)
        weft_out_of_memory();
    progress_line progress;
    watch_progress(self.context, &progress);
    dispatch(&self, count - 1, arguments + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        weft_fail(self.context, WEFT_SYSTEM_ERROR, "cannot write to standard output: %s",
                  strerror(errno));
    print_messages(self.context);
    if (self.is_wrong_usage)
        fprintf(stderr, "Try 'weft %s%s--help'.\n", self.command ? self.command->name : "",
                self.command ? " " : "");
    int status = weft_error(self.context) ? EXIT_FAILURE : EXIT_SUCCESS;
    weft_context_free(self.context);
    free(self.options);
    return self.is_wrong_usage ? EXIT_USAGE : status;
}
