/* The `weft` command. It is an ordinary user of the public API. */
#ifndef WEFT_COMPILER_CLI_CLI_H
#define WEFT_COMPILER_CLI_CLI_H

#include <jansson.h>
#include <stdio.h>
#include <weft/weft.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

enum {
    EXIT_USAGE = 2
};

/* A bit for each command, so that an option can say which of them take it. */
enum {
    COMPILE = 1 << 0,
    RUN = 1 << 1,
    CHECK = 1 << 2,
    SHOW = 1 << 3,
    BENCH = 1 << 4,
    TUNE = 1 << 5,
    TARGETS = 1 << 6,
};

typedef struct invocation invocation;

typedef struct command {
    const char *name;
    unsigned bit;
    const char *operands; /* as the help shows them */
    int fewest_operands;
    int most_operands;
    const char *summary;
    /* It leaves any error in the invocation's context. */
    void (*carry_out)(invocation *self);
} command;

typedef struct given_option {
    const struct option_row *row;
    const char *value; /* "" for an option without one */
} given_option;

struct invocation {
    weft_context *context;
    const command *command;
    int operand_count;
    char *const *operands;
    int option_count;
    given_option *options;
    bool is_wrong_usage;
};

/* options.c. An option is named without its dashes. */

/* `arguments` starts with the command's name. The caller frees self->options. */
void parse_options(invocation *self, int count, char **arguments);
void print_options(const command *owner);
/* The value of the option's use number `index`, or NULL. */
const char *option_at(const invocation *self, const char *name, int index);
const char *option_or(const invocation *self, const char *name, const char *fallback);
bool has_option(const invocation *self, const char *name);
/* Numbers were checked when they were parsed. */
double number_option(const invocation *self, const char *name, double fallback);
/* Reads NAME=N or NAME=LOW..HIGH. Gives the end of the name, or NULL if the text is neither. */
const char *split_dim(const char *value, int64_t *low, int64_t *high);
/* `target` with the options that were given for it. */
const weft_target *apply_target_options(const invocation *self, const weft_target *target);
/* Warns of each option that shapes compiled code, since `cause` says that there is none. */
void warn_of_code_options(const invocation *self, const char *cause);
/* Records an error that makes the exit status 2, unless there is an earlier error. */
#define refuse_usage(self, ...)                                                                    \
    ((self)->is_wrong_usage |= !weft_error((self)->context),                                       \
     weft_fail((self)->context, WEFT_BAD_ARGUMENT, __VA_ARGS__))

/* steps.c: from the options to a program. Each works in the context of its argument. */

const weft_target *chosen_target(invocation *self);
/* Applies --dim and --const. Returns `model`. */
weft_model *bind_options(const invocation *self, weft_model *model);
/* The model that the first operand names, with the options bound. */
weft_model *load_model(const invocation *self);
/* Replays the --schedule at `index`, if there is one, and then applies the default rules. */
weft_schedule *make_schedule(const invocation *self, const weft_graph *graph,
                             const weft_target *target, int index);
/* Splits NAME=FILE, either of which may itself hold '='. Gives FILE, or NULL if `text` is a file's
 * name alone. */
const char *split_named_file(const weft_model *model, const char *text, const char **name);

/* data.c: a graph, with the arrays to run it on. */

typedef struct workload {
    const weft_graph *graph;
    int input_count; /* of the model */
    weft_array **inputs;
    weft_array **arguments; /* the inputs that the graph takes */
    int output_count;
    weft_array **outputs;
    /* With --stream, the arrays above are those of the first entry, and these have every entry. */
    weft_array **input_streams;
    weft_array **output_streams;
} workload;

/* Loads the operands that follow the model. Other inputs are made up if `may_invent`. */
workload load_workload(const invocation *self, weft_model *model, bool may_invent);
void free_workload(const workload *work);
/* A list of NULL arrays, or NULL with an error. */
weft_array **new_arrays(weft_context *context, int count);
void free_arrays(weft_array **arrays, int count);

/* stream.c */

/* Moves the inputs to work->input_streams, and leaves their first entries in their place. */
void begin_stream(const weft_model *model, workload *work);
/* Adds to the context's error which entry it is about. */
void locate_in_stream(weft_context *context, int64_t entry);
/* Fills work->output_streams. Without a program, it interprets the graph. */
void run_stream(workload *work, weft_program *program);

/* print.c */

/* Control characters in a user's names would act on a terminal, so they are shown as escapes. */
void print_text(FILE *stream, const char *text);
void print_warning(const char *text);
/* The context's warnings, once each, and then its error, on standard error. */
void print_messages(const weft_context *context);
json_t *text_json(const char *text);
/* Prints `value`, and frees it. */
void print_json(json_t *value);

/* progress.c */

typedef struct progress_line {
    double next_update;
    bool is_shown;
} progress_line;

/* `line` has to last as long as the context works. */
void watch_progress(weft_context *context, progress_line *line);

void compile_command(invocation *self);
void run_command(invocation *self);
void check_command(invocation *self);
void show_command(invocation *self);
void bench_command(invocation *self);
void tune_command(invocation *self);
void targets_command(invocation *self);

#endif
