/* One compiled model, for any batch and any lengths. Bad data gives a status. */
#include "bags.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 3,
    TOTAL = 4,
    BATCH = 3,
};

static int average(const int64_t *ids)
{
    static const float table[ROWS][4] = {{1, 1, 1, 1}, {2, 4, 6, 8}, {6, 0, 2, 0}};
    static const int32_t lengths[BATCH] = {3, 0, 1};
    float means[BATCH][4];
    void *workspace = aligned_alloc(64, (bags_workspace_size(ROWS, TOTAL, BATCH) / 64 + 1) * 64);
    if (!workspace)
        exit(EXIT_FAILURE);
    int status = bags_run(&table[0][0], ids, lengths, &means[0][0], ROWS, TOTAL, BATCH, workspace);
    free(workspace);
    if (status == 0)
        printf("%g %g %g\n", means[0][0], means[1][0], means[2][0]);
    else
        printf("%s\n", bags_error(status));
    return status;
}

int main(void)
{
    int good = average((const int64_t[TOTAL]){0, 1, 2, 2});
    int bad = average((const int64_t[TOTAL]){0, 1, 7, 2});
    return good == 0 && bad != 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
