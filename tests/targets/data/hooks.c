/* An application that prints each hook of the model `net`, and whether the output is written yet.
 */
#include "net.h"

#include <stdio.h>

static const char *const names[] = NET_KERNEL_NAMES;
static float y[NET_OUT_Y_COUNT];

void net_before_kernel(int index)
{
    printf("<%s %g ", names[index], y[0]);
}

void net_after_kernel(int index)
{
    printf("%d of %d %g> ", index, NET_KERNEL_COUNT, y[0]);
}

int main(void)
{
    static _Alignas(64) char workspace[NET_WORKSPACE_SIZE];
    return net_run((const float[]){1, 2, 3}, y, workspace);
}
