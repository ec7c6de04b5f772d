/* Calls a compiled model. embedding.h, which the build writes, gives its shapes and functions. */
#include "embedding.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LENGTH = 2
};

int main(void)
{
    static const float tokens[LENGTH][EMBEDDING_IN_TOKENS_DIM1] = {{2, 8}, {4, 0}};
    float sentence[EMBEDDING_OUT_SENTENCE_COUNT];

    /* The model leaves `length` open, so it is an argument. */
    size_t workspace_size = embedding_workspace_size(LENGTH);
    void *workspace = aligned_alloc(64, (workspace_size / 64 + 1) * 64);
    if (!workspace)
        return EXIT_FAILURE;
    int status = embedding_run(&tokens[0][0], sentence, LENGTH, workspace);
    free(workspace);
    if (status != 0) {
        fprintf(stderr, "%s\n", embedding_error(status));
        return EXIT_FAILURE;
    }
    printf("%.1f %.1f %.1f %.1f\n", sentence[0], sentence[1], sentence[2], sentence[3]);
    return EXIT_SUCCESS;
}
