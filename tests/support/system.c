/* Files and other programs, for tests. This shares no code with the library that it tests. */
#include "tests/support/test.h"

#include "ir/support/context.h"

#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

const char *save_bytes(const char *path, const void *bytes, size_t size)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(formatted("%.*s", (int)(slash - path), path), 0777);
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file, "cannot write %s", path);
    size_t written = size ? fwrite(bytes, 1, size, file) : 0;
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_uint_eq(written, size);
    return path;
}

const char *save_text(const char *path, const char *text)
{
    return save_bytes(path, text, strlen(text));
}

static const char *load_and_close(int descriptor, size_t *size)
{
    struct stat status;
    ck_assert_int_eq(fstat(descriptor, &status), 0);
    char *bytes = arena_allocate(harness, status.st_size + 1);
    ck_assert_int_eq(pread(descriptor, bytes, status.st_size, 0), status.st_size);
    close(descriptor);
    if (size)
        *size = status.st_size;
    return bytes;
}

const char *load_bytes(const char *path, size_t *size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ck_assert_msg(descriptor >= 0, "cannot read %s", path);
    return load_and_close(descriptor, size);
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

const char *folder_listing(const char *path)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    ck_assert_msg(count >= 0, "cannot list %s", path);
    const char *listing = "";
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            listing = formatted("%s%s%s", listing, *listing ? " " : "", name);
        free(entries[i]);
    }
    free(entries);
    return listing;
}

outcome run_arguments(const char *const *arguments)
{
    int output = memfd_create("output", MFD_CLOEXEC);
    int errors = memfd_create("errors", MFD_CLOEXEC);
    ck_assert(output >= 0 && errors >= 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    pid_t child;
    int error = posix_spawnp(&child, arguments[0], &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    ck_assert_msg(!error, "cannot start %s: %s", arguments[0], strerror(error));
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return (outcome){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .output = load_and_close(output, NULL),
        .errors = load_and_close(errors, NULL),
    };
}

const char *output_of_success(outcome result, const char *file, int line)
{
    if (result.status != 0)
        fail_on_complaint(
            formatted("exit status %d\n%s%s", result.status, result.errors, result.output), file,
            line);
    return result.output;
}
