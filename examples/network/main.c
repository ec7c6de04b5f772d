/* Classifies two images. The same file is a program for the host and a firmware. */
#include "stripes.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = STRIPES_IN_IMAGE_DIM3
};

static alignas(64) char workspace[STRIPES_WORKSPACE_SIZE];

static const char *classify(int is_vertical)
{
    static STRIPES_IN_IMAGE_TYPE image[STRIPES_IN_IMAGE_COUNT];
    STRIPES_OUT_SCORES_TYPE scores[STRIPES_OUT_SCORES_COUNT];
    for (int i = 0; i < STRIPES_IN_IMAGE_COUNT; i++) {
        float brightness = (is_vertical ? i % SIDE : i / SIDE) % 4 < 2 ? 0.5F : -0.5F;
        image[i] = (int8_t)(brightness / STRIPES_IN_IMAGE_SCALE + STRIPES_IN_IMAGE_ZERO_POINT);
    }
    int status = stripes_run(image, scores, workspace);
    if (status != 0)
        return stripes_error(status);
    return scores[0] > scores[1] ? "vertical" : "horizontal";
}

int main(void)
{
    puts(classify(1));
    puts(classify(0));
    return EXIT_SUCCESS;
}
