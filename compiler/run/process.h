/* Other programs, and the temporary folders that they work in. No shell ever sees a command. */
#ifndef WEFT_COMPILER_RUN_PROCESS_H
#define WEFT_COMPILER_RUN_PROCESS_H

#include "ir/support/context.h"

/* The words of a command: it is split at blanks outside '...' and "...". An empty list if there is
 * none, or a quote is left open. */
pointer_list split_command(weft_context *context, const char *command);
/* Whether `program` names an executable file, as a path or in PATH. */
bool can_start(const char *program);

typedef struct process {
    const char *role; /* for messages, as "the C compiler" */
    pointer_list words;
    const char *log;     /* the file that takes all that it prints */
    const char *setting; /* NAME=VALUE for its environment, or NULL */
    double seconds;      /* after which it is stopped; 0 for never */
    int fault_status;    /* an exit status that stands for a processor fault, or 0 */
} process;

/* Runs it to its end. Anything but an exit with 0 is an error, which quotes the log. */
weft_status run_process(weft_context *context, const process *child);
/* The start of a log, on lines of its own after a colon; or "" if it is empty. */
const char *log_excerpt(weft_context *context, const char *log);

/* The absolute path of a new, private folder, or NULL after an error. */
const char *make_temporary_folder(weft_context *context);
/* Removes it with all that it holds. It may be NULL. */
void remove_temporary_folder(const char *folder);

#endif
