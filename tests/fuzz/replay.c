/* replay FOLDER: gives each file of the folder to a fuzz target once, with no fuzzer. */
#include "compiler/io/files.h"
#include "tests/fuzz/exercise.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    weft_context *context = weft_context_create();
    glob_t seeds = {0};
    if (count != 2 || chdir(arguments[1]) != 0 || glob("*", 0, NULL, &seeds) != 0)
        weft_fail(context, WEFT_BAD_ARGUMENT, "give a folder that has seeds");
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        size_t size = 0;
        char *bytes = read_file(context, seeds.gl_pathv[i], INT32_MAX, &size);
        fprintf(stderr, "%s\n", seeds.gl_pathv[i]);
        if (bytes)
            LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
        free(bytes);
    }
    globfree(&seeds);
    int status = context_failed(context) ? EXIT_FAILURE : EXIT_SUCCESS;
    if (status != EXIT_SUCCESS)
        fprintf(stderr, "%s\n", weft_error(context));
    weft_context_free(context);
    return status;
}
