/* A blur in two passes, and the ways to trade memory against repeated work between them.
 *
 *     rows[y, x] = the mean of image[y, x..x+2]        out[y, x] = the mean of rows[y..y+2, x] */
#include "lesson.h"

enum {
    HEIGHT = 1024,
    WIDTH = 2048,
};

/* The mean of three neighbours, which lie `down` rows and `across` columns apart. */
static weft_tensor *mean_of_three(const char *name, weft_tensor *source, int64_t down,
                                  int64_t across)
{
    weft_expr *y = weft_axis("y", weft_add_int(weft_dim(source, 0), -2 * down));
    weft_expr *x = weft_axis("x", weft_add_int(weft_dim(source, 1), -2 * across));
    weft_expr *sum = WEFT_AT(source, y, x);
    for (int tap = 1; tap < 3; tap++)
        sum = weft_add(sum,
                       WEFT_AT(source, weft_add_int(y, tap * down), weft_add_int(x, tap * across)));
    return weft_compute(name, WEFT_EXPRS(y, x), weft_mul(sum, weft_like(sum, 1.0 / 3)));
}

static weft_graph *blur(weft_context *context)
{
    weft_expr *height = weft_index(context, HEIGHT + 2), *width = weft_index(context, WIDTH + 2);
    weft_tensor *image = weft_input(context, "image", WEFT_F32, WEFT_EXPRS(height, width));
    weft_tensor *out = mean_of_three("out", mean_of_three("rows", image, 0, 1), 1, 0);
    return weft_graph_create(context, 1, &image, 1, &out);
}

/* Vectors along each row of a stage, and strips of 32 rows for the threads. */
#define VECTORS(stage) "split " stage " x 16\nvectorize " stage " x.inner\n"
#define STRIPS(stage) "split " stage " y 32\nparallel " stage " y.outer\n"

static const attempt attempts[] = {
    {"plain loops", ""},
    /* All of `rows` goes out to memory, and comes back. */
    {"two passes", VECTORS("rows") STRIPS("rows") VECTORS("out") STRIPS("out")},
    /* Nothing is stored, but each element of `rows` is computed three times. */
    {"inlined", "inline rows\n" VECTORS("out") STRIPS("out")},
    /* Each row of the output computes the three rows that it reads. That is as much work. */
    {"row by row", VECTORS("rows") VECTORS("out") STRIPS("out") "compute_at rows out y.inner\n"},
    /* The rows last through a strip, in a ring of three, so only one of them is new each time. */
    {"a sliding window",
     VECTORS("rows") VECTORS("out") STRIPS("out") "compute_at rows out y.inner\n"
                                                  "store_at rows out y.outer\n"},
};

int main(void)
{
    weft_context *context = weft_context_create();
    return give_lesson(context, blur(context), attempts, sizeof attempts / sizeof *attempts);
}
