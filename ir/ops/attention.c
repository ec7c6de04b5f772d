/* Scaled dot-product attention, as two matrix products around a softmax, and the rotation that
 * gives its queries and keys their positions. */
#include "ir/ops/draft.h"

#include <math.h>
#include <weft/layers.h>

enum {
    BATCH_AXIS,
    HEAD_AXIS,
    QUERY_AXIS,
    KEY_AXIS,
    ATTENTION_RANK
};

/* A view of keys or values that has the heads of the queries, in float32 at least. */
static weft_tensor *for_each_head(draft result, weft_tensor *shared, const weft_tensor *queries)
{
    weft_expr *heads = weft_dim(queries, HEAD_AXIS), *own = weft_dim(shared, HEAD_AXIS);
    if (heads == own && weft_tensor_type(shared) != WEFT_F16)
        return shared;
    weft_expr *run = weft_simplify(weft_floor_div(heads, own));
    draft_assume(&result, weft_equal(weft_mul(run, own), heads),
                 weft_format(result.context, "the heads of %s must be a multiple of those of %s",
                             tensor_label(queries), tensor_label(shared)));
    expr_list shape = copy_exprs(weft_shape(shared));
    shape.items[HEAD_AXIS] = heads;
    expr_list source = copy_exprs(draft_axes(&result, exprs_of(&shape)));
    if (heads != own)
        source.items[HEAD_AXIS] = weft_floor_div(source.items[HEAD_AXIS], run);
    return draft_finish(&result, widen_half(weft_at(shared, exprs_of(&source))));
}

static weft_tensor *scaled_scores(draft result, weft_tensor *products, weft_expr *width,
                                  double scale)
{
    weft_expr *product = weft_at(products, draft_axes(&result, weft_shape(products)));
    int64_t known = 0;
    if (scale == 0 && weft_as_integer(width, &known))
        scale = 1 / sqrt((double)known);
    weft_expr *factor = scale != 0 ? weft_like(product, scale)
                                   : weft_raise(weft_cast(weft_expr_type(product), width), -0.5);
    return draft_finish(&result, weft_mul(product, factor));
}

static weft_expr *only_where(weft_expr *counts, weft_expr *score)
{
    return weft_select(counts, score, weft_like(score, -INFINITY));
}

static weft_expr *with_mask(draft *result, weft_expr *score, weft_tensor *mask, weft_exprs shape)
{
    weft_exprs point = exprs_of(&result->axes);
    weft_expr *keys = shape.items[KEY_AXIS], *length = weft_rank(mask) ? weft_dim(mask, -1) : keys;
    expr_list covered = copy_exprs(shape);
    covered.items[KEY_AXIS] = length;
    expect_broadcast_to(result, mask, exprs_of(&covered));
    weft_expr *serves_all = weft_equal(length, weft_like(length, 1));
    draft_assume(
        result, weft_or(weft_less_equal(length, keys), serves_all),
        weft_format(result->context, "the mask %s is longer than the keys", tensor_label(mask)));
    weft_expr *element = broadcast_at(mask, point);
    score = weft_tensor_type(mask) == WEFT_BOOL
                ? only_where(element, score)
                : weft_add(score, weft_cast(weft_expr_type(score), element));
    weft_expr *is_covered = weft_or(weft_less(point.items[KEY_AXIS], length), serves_all);
    return is_known_as(is_covered, true) ? score : only_where(is_covered, score);
}

static weft_tensor *masked_scores(draft result, weft_tensor *scores,
                                  const weft_attention_options *options)
{
    if (!options->mask && !options->is_causal && !options->key_counts)
        return scores;
    weft_exprs point = draft_axes(&result, weft_shape(scores));
    weft_expr *score = weft_at(scores, point), *key = point.items[KEY_AXIS];
    if (options->mask)
        score = with_mask(&result, score, options->mask, weft_shape(scores));
    if (options->is_causal) {
        weft_expr *query = point.items[QUERY_AXIS];
        weft_expr *last = options->past_length ? weft_add(query, options->past_length) : query;
        score = only_where(weft_less_equal(key, last), score);
    }
    if (options->key_counts) {
        expect_broadcast_to(&result, options->key_counts, WEFT_EXPRS(weft_dim(scores, BATCH_AXIS)));
        weft_expr *count = broadcast_at(options->key_counts, WEFT_EXPRS(point.items[BATCH_AXIS]));
        score = only_where(weft_less(key, weft_cast(WEFT_INDEX, count)), score);
    }
    return draft_finish(&result, score);
}

static weft_expr *is_masked_out(weft_expr *score)
{
    return weft_equal(score, weft_like(score, -INFINITY));
}

/* A key that does not count must not come back as the cap's lower end. */
static weft_expr *cap_score(weft_expr *const *elements, const void *softcap)
{
    weft_expr *score = elements[0], *cap = weft_like(score, *(const double *)softcap);
    return weft_select(is_masked_out(score), score, weft_mul(cap, weft_tanh(weft_div(score, cap))));
}

/* The softmax of a row in which no key counts is NaN. */
static weft_expr *share_unless_masked(weft_expr *score, weft_expr *share)
{
    return weft_select(is_masked_out(score), weft_like(share, 0), share);
}

static weft_tensor *shares_of(const draft *result, weft_tensor *scores, bool may_mask_all)
{
    weft_tensor *shares =
        weft_softmax(draft_part(result, "softmax").name, scores, WEFT_AXIS(KEY_AXIS));
    return may_mask_all
               ? weft_zip(draft_part(result, "shares").name, scores, shares, share_unless_masked)
               : shares;
}

static weft_expr *to_half(weft_expr *value)
{
    return weft_cast(WEFT_F16, value);
}

static bool begin_attention(draft *result, const char *name, weft_tensor *const *operands)
{
    if (!draft_begin(result, name, operands[0]) || !expect_floats(result, operands[0]))
        return false;
    for (int i = 0; i < 3; i++)
        if (expect_same_type(result, operands[0], operands[i]) &&
            weft_rank(operands[i]) != ATTENTION_RANK)
            weft_fail(result->context, WEFT_BAD_ARGUMENT,
                      "%s must be [batch, heads, length, width]", tensor_label(operands[i]));
    return !draft_failed(result);
}

weft_tensor *weft_attention(const char *name, weft_tensor *queries, weft_tensor *keys,
                            weft_tensor *values, weft_attention_options options,
                            weft_attention_scores *scores)
{
    weft_attention_scores unwanted;
    scores = scores ? scores : &unwanted;
    *scores = (weft_attention_scores){0};
    draft result;
    if (!begin_attention(&result, name, (weft_tensor *[]){queries, keys, values}))
        return NULL;
    weft_tensor *products =
        weft_matmul(draft_part(&result, "products").name,
                    for_each_head(draft_part(&result, "queries"), queries, queries),
                    for_each_head(draft_part(&result, "keys"), keys, queries),
                    (weft_matmul_options){.transpose_right = true});
    if (!products)
        return NULL;
    scores->scaled = scaled_scores(draft_part(&result, "scaled"), products, weft_dim(queries, -1),
                                   options.scale);
    scores->capped = scores->masked =
        scores->scaled ? masked_scores(draft_part(&result, "masked"), scores->scaled, &options)
                       : NULL;
    if (options.softcap > 0)
        scores->capped = weft_elementwise(draft_part(&result, "capped").name, 1, &scores->masked,
                                          cap_score, &options.softcap);
    scores->shares = shares_of(&result, scores->capped, options.mask || options.key_counts);
    bool is_half = weft_tensor_type(queries) == WEFT_F16;
    weft_tensor *mixed = weft_matmul(
        is_half ? draft_part(&result, "wide").name : name, scores->shares,
        for_each_head(draft_part(&result, "values"), values, queries), (weft_matmul_options){0});
    return is_half ? weft_map(name, mixed, to_half) : mixed;
}

typedef struct rotation {
    weft_tensor *input;
    weft_tensor *cosines;
    weft_tensor *sines;
    weft_exprs point;
} rotation;

/* The element at the point, but at `place` along the last axis. */
static weft_expr *element_at(const rotation *self, weft_tensor *tensor, weft_expr *place)
{
    int rank = weft_rank(tensor);
    expr_list indices = {0};
    for (int i = 0; i + 1 < rank; i++)
        push_expr(&indices, broadcast_index(self->point.items[self->point.count - rank + i],
                                            weft_dim(tensor, i)));
    push_expr(&indices, place);
    return widen_half(weft_at(tensor, exprs_of(&indices)));
}

/* One element of a rotated pair, whose other element lies `distance` away. */
static weft_expr *rotated(const rotation *self, weft_expr *pair, weft_expr *distance, bool is_first)
{
    weft_expr *place = self->point.items[self->point.count - 1];
    weft_expr *other = is_first ? weft_add(place, distance) : weft_sub(place, distance);
    weft_expr *kept =
        weft_mul(element_at(self, self->input, place), element_at(self, self->cosines, pair));
    weft_expr *turned =
        weft_mul(element_at(self, self->input, other), element_at(self, self->sines, pair));
    return is_first ? weft_sub(kept, turned) : weft_add(kept, turned);
}

static void expect_angles(draft *result, const weft_tensor *input, const weft_tensor *table,
                          weft_expr *pairs)
{
    expr_list shape = copy_exprs(weft_shape(input));
    shape.items[shape.count - 1] = pairs;
    expect_broadcast_to(result, table, exprs_of(&shape));
    draft_assume(result,
                 weft_and(weft_equal(weft_dim(table, -1), pairs),
                          weft_less_equal(weft_mul_int(pairs, 2), weft_dim(input, -1))),
                 weft_format(result->context, "the angles %s do not fit the pairs of %s",
                             tensor_label(table), tensor_label(input)));
}

weft_tensor *weft_rotary_embedding(const char *name, weft_tensor *input, weft_tensor *cosines,
                                   weft_tensor *sines, bool interleaved)
{
    draft result;
    int last = -1;
    if (!draft_begin(&result, name, input) || !expect_floats(&result, input) ||
        !expect_same_type(&result, input, cosines) || !expect_same_type(&result, input, sines) ||
        !resolve_axis(&result, input, &last))
        return NULL;
    weft_expr *pairs = weft_dim(cosines, -1);
    expect_angles(&result, input, cosines, pairs);
    expect_angles(&result, input, sines, pairs);
    rotation self = {input, cosines, sines, draft_axes(&result, weft_shape(input))};
    if (draft_failed(&result))
        return NULL;
    weft_expr *place = self.point.items[last], *one = weft_like(place, 1),
              *two = weft_like(place, 2);
    weft_expr *pair = weft_floor_div(place, two);
    weft_expr *value =
        interleaved ? weft_select(weft_less(weft_floor_mod(place, two), one),
                                  rotated(&self, pair, one, true), rotated(&self, pair, one, false))
                    : weft_select(weft_less(place, pairs), rotated(&self, place, pairs, true),
                                  rotated(&self, weft_sub(place, pairs), pairs, false));
    value =
        weft_select(weft_less(place, weft_mul(pairs, two)), value, element_at(&self, input, place));
    return draft_finish(&result, weft_cast(weft_tensor_type(input), value));
}
