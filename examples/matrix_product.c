/* A matrix product, from plain loops to the speed of the default rules, a few steps at a time.
 *
 *     c[m, n] = sum over k of a[m, k] * b[k, n] */
#include "lesson.h"

enum {
    SIZE = 384
};

static weft_graph *matrix_product(weft_context *context)
{
    weft_expr *size = weft_index(context, SIZE);
    weft_tensor *a = weft_input(context, "a", WEFT_F32, WEFT_EXPRS(size, size));
    weft_tensor *b = weft_input(context, "b", WEFT_F32, WEFT_EXPRS(size, size));
    weft_expr *m = weft_axis("m", size), *n = weft_axis("n", size);
    weft_expr *k = weft_reduce_axis("k", weft_index(context, 0), size);
    weft_expr *term = weft_mul(WEFT_AT(a, m, k), WEFT_AT(b, k, n));
    weft_tensor *c = weft_compute("c", WEFT_EXPRS(m, n),
                                  weft_reduce(&weft_sum, WEFT_EXPRS(k), WEFT_EXPRS(term)));
    return weft_graph_create(context, 2, (weft_tensor *[]){a, b}, 1, &c);
}

#define TILE                                                                                       \
    "tile c m n 6 16\n"                                                                            \
    "reorder c k m.inner n.inner\n"                                                                \
    "vectorize c n.inner\n"                                                                        \
    "unroll c m.inner\n"
#define PACK                                                                                       \
    "cache_read c b\n"                                                                             \
    "store_as b.cache 1 0\n"                                                                       \
    "store_blocked b.cache 1 16\n"                                                                 \
    "defaults b.cache\n"                                                                           \
    "reorder c n.outer m.outer\n"

static const attempt attempts[] = {
    /* Each sum walks down a column of b, and each addition waits for the one before. */
    {"plain loops", ""},
    /* Sixteen neighbouring sums advance together, and read along a row of b. */
    {"vectors", "split c n 16\n"
                "reorder c k n.inner\n"
                "vectorize c n.inner\n"},
    /* Six rows of sums stay in registers, so each vector of b that is loaded serves six times. */
    {"a register tile", TILE},
    /* A copy of b in panels of 16 columns lets a tile read along memory. The tiles of one panel
     * follow each other, so that it stays in the cache. */
    {"packed panels", TILE PACK},
    {"threads", TILE PACK "parallel c n.outer\n"},
    /* The rules take much the same steps, with a tile that fills this machine's registers. */
    {"the default rules", "defaults c\n"},
};

int main(void)
{
    weft_context *context = weft_context_create();
    return give_lesson(context, matrix_product(context), attempts,
                       sizeof attempts / sizeof *attempts);
}
