/* Rearranging lanes by shuffles of one or two registers, which are what machines have. */
#include "schedules/passes/vectorize.h"

static int *new_picks(const weft_expr *model, int lanes)
{
    return ARENA_NEW(model->context, int, lanes);
}

/* `second` may be NULL. */
static weft_expr *shuffle(weft_expr *first, weft_expr *second, int lanes, const int *picks)
{
    bool is_identity = lanes == first->lanes;
    bool uses_second = false;
    for (int k = 0; k < lanes; k++) {
        is_identity &= picks[k] == k;
        uses_second |= picks[k] >= first->lanes;
    }
    if (is_identity)
        return first;
    if (first->lanes == 1 && !uses_second)
        return make_broadcast(first, lanes);
    return make_shuffle(1 + uses_second, (weft_expr *[]){first, second}, lanes, picks);
}

weft_expr *slice_lanes(weft_expr *vector, int first, int count)
{
    if (vector->kind == EXPR_BROADCAST)
        return make_broadcast(vector->operands[0], count);
    int *picks = new_picks(vector, count);
    for (int k = 0; k < count; k++)
        picks[k] = (int)lesser(greater(first + k, 0), vector->lanes - 1);
    return shuffle(vector, NULL, count, picks);
}

weft_expr *join_vectors(weft_expr **vectors, int count, int lanes)
{
    for (; count > 1; count = (count + 1) / 2) {
        int width = (int)lesser(2 * (int64_t)vectors[0]->lanes, lanes);
        int *picks = new_picks(vectors[0], width);
        for (int k = 0; k < width; k++)
            picks[k] = k;
        for (int i = 0; i < count; i += 2)
            vectors[i / 2] = shuffle(vectors[i], vectors[lesser(i + 1, count - 1)], width, picks);
    }
    return slice_lanes(vectors[0], 0, lanes);
}

/* Halves the number of vectors if only the even or only the odd lanes of each are wanted. Loads
 * with neighbouring offsets then share these steps, as in a transposition. */
static bool drop_alternate_lanes(weft_expr **vectors, int count, int *positions, int lanes)
{
    int width = vectors[0]->lanes;
    if (count <= 2 || count % 2 || width % 2)
        return false;
    int *parities = new_picks(vectors[0], count); /* bit 0 for even lanes, bit 1 for odd ones */
    for (int k = 0; k < lanes; k++)
        if (positions[k] >= 0 && (parities[positions[k] / width] |= 1 << positions[k] % 2) == 3)
            return false;
    int *picks = new_picks(vectors[0], width);
    for (int i = 0; i < count; i += 2) {
        for (int k = 0; k < width; k++)
            picks[k] = 2 * k + (parities[i + 2 * k / width] == 2);
        vectors[i / 2] = shuffle(vectors[i], vectors[i + 1], width, picks);
    }
    for (int k = 0; k < lanes; k++)
        positions[k] = positions[k] < 0 ? -1 : positions[k] / 2;
    return true;
}

/* Halves the number of vectors, and leaves each wanted lane in its final place. */
static void merge_pairs(weft_expr **vectors, int count, int *positions, int lanes)
{
    int pair_width = 2 * vectors[0]->lanes;
    int *picks = new_picks(vectors[0], lanes);
    for (int i = 0; i < count; i += 2) {
        for (int k = 0; k < lanes; k++) {
            bool is_here = positions[k] >= 0 && positions[k] / pair_width == i / 2;
            picks[k] = is_here ? positions[k] % pair_width : k % vectors[i]->lanes;
        }
        vectors[i / 2] = shuffle(vectors[i], i + 1 < count ? vectors[i + 1] : NULL, lanes, picks);
    }
    for (int k = 0; k < lanes; k++)
        positions[k] = positions[k] < 0 ? -1 : positions[k] / pair_width * lanes + k;
}

weft_expr *pick_lanes(weft_expr **vectors, int count, int *positions, int lanes)
{
    while (drop_alternate_lanes(vectors, count, positions, lanes))
        count /= 2;
    do {
        merge_pairs(vectors, count, positions, lanes);
        count = (count + 1) / 2;
    } while (count > 1);
    return vectors[0];
}
