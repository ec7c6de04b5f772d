/* Starting other programs, waiting for them, and saying what became of them. */
#include "compiler/run/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BLANKS " \t\r\n"

enum {
    EXCERPT_BYTES = 2000,
    OPEN_FOLDERS = 16,
};

static const double longest_nap = 0.01;
/* How long a program has to clean up after it is asked to stop. */
static const double grace_seconds = 1;

pointer_list split_command(weft_context *context, const char *command)
{
    pointer_list words = {0};
    char *next = arena_allocate(context, strlen(command) + 1);
    for (const char *c = command + strspn(command, BLANKS); *c; c += strspn(c, BLANKS), next++) {
        list_append(context, &words, next);
        char quote = 0;
        for (; *c && (quote || !strchr(BLANKS, *c)); c++) {
            if (quote ? *c == quote : *c == '"' || *c == '\'')
                quote = (char)(quote ? 0 : *c);
            else
                *next++ = *c;
        }
        if (quote)
            return (pointer_list){0};
    }
    return words;
}

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool can_start(const char *program)
{
    if (strchr(program, '/'))
        return is_executable(program);
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        char path[PATH_MAX];
        int needed =
            snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", program);
        if (needed < (int)sizeof path && is_executable(path))
            return true;
        folder += length;
        if (!*folder)
            return false;
    }
}

static char **environment_of(weft_context *context, const process *child)
{
    if (!child->setting)
        return environ;
    pointer_list settings = {0};
    list_append(context, &settings, child->setting);
    for (char **each = environ; *each; each++)
        if (strncmp(*each, child->setting, strcspn(child->setting, "=") + 1) != 0)
            list_append(context, &settings, *each);
    list_append(context, &settings, NULL);
    return (char **)settings.items;
}

/* Gives 0, or the number of an error. The child stays in our process group, so that Ctrl-C reaches
 * it too. */
static int start(weft_context *context, const process *child, pid_t *id)
{
    char **arguments = ARENA_NEW(context, char *, child->words.count + 1);
    FOR_EACH (char, word, child->words)
        arguments[word_index] = word;
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, child->log,
                                                 O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    if (!error)
        error = posix_spawnp(id, arguments[0], &actions, NULL, arguments,
                             environment_of(context, child));
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Whether it ended in time. It polls, because a library may not take over SIGCHLD. For the same
 * reason the application may have reaped it, and then only its files can tell how it went. */
static bool ends_within(pid_t id, double seconds, int *status)
{
    for (double waited = 0; seconds <= 0 || waited < seconds;) {
        pid_t ended = waitpid(id, status, seconds > 0 ? WNOHANG : 0);
        if (ended == id || (ended < 0 && errno != EINTR))
            return true;
        double nap = fmin(waited / 16 + longest_nap / 64, longest_nap);
        nanosleep(&(struct timespec){.tv_nsec = (long)(nap * 1e9)}, NULL);
        waited += nap;
    }
    return false;
}

static void stop(pid_t id)
{
    int status = 0;
    kill(id, SIGTERM);
    if (ends_within(id, grace_seconds, &status))
        return;
    kill(id, SIGKILL);
    ends_within(id, 0, &status);
}

const char *log_excerpt(weft_context *context, const char *log)
{
    char text[EXCERPT_BYTES];
    FILE *stream = fopen(log, "re");
    if (!stream)
        return "";
    size_t length = fread(text, 1, sizeof text, stream);
    fclose(stream);
    const char *rest = length == sizeof text ? "..." : "";
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    return length ? weft_format(context, ":\n%.*s%s", (int)length, text, rest) : "";
}

static const char *describe_end(weft_context *context, const process *child, int status)
{
    if (WIFSIGNALED(status))
        return weft_format(context, "was ended by signal %d (%s)", WTERMSIG(status),
                           strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) == child->fault_status)
        return "stopped at a processor fault";
    return weft_format(context, "failed with status %d", WEXITSTATUS(status));
}

weft_status run_process(weft_context *context, const process *child)
{
    if (context_failed(context))
        return weft_context_status(context);
    pid_t id = 0;
    int error = start(context, child, &id);
    if (error)
        return weft_fail(context, WEFT_SYSTEM_ERROR, "cannot start %s, '%s': %s", child->role,
                         (char *)child->words.items[0], strerror(error));
    int status = 0;
    if (!ends_within(id, child->seconds, &status)) {
        stop(id);
        return weft_fail(context, WEFT_SYSTEM_ERROR,
                         "%s had not finished after %g s, and was stopped; if it is only slow, "
                         "give it a longer timeout%s",
                         child->role, child->seconds, log_excerpt(context, child->log));
    }
    if (status == 0)
        return WEFT_OK;
    return weft_fail(context, WEFT_SYSTEM_ERROR, "%s %s%s", child->role,
                     describe_end(context, child, status), log_excerpt(context, child->log));
}

const char *make_temporary_folder(weft_context *context)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char resolved[PATH_MAX];
    if (realpath(parent, resolved)) {
        const char *pattern = weft_format(context, "%s/weft-XXXXXX", resolved);
        const char *folder = mkdtemp(arena_copy(context, pattern, strlen(pattern) + 1));
        if (folder)
            return folder;
    }
    weft_fail(context, WEFT_SYSTEM_ERROR,
              "cannot make a temporary folder in '%s': %s; TMPDIR can name another place", parent,
              strerror(errno));
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    remove(path);
    return 0;
}

void remove_temporary_folder(const char *folder)
{
    if (folder)
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
