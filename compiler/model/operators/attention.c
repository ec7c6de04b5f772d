/* Attention and rotary embeddings. Their operands are [batch, heads, length, width], or else
 * [batch, length, heads * width] with the number of heads in an attribute. */
#include "compiler/model/call.h"

#include <weft/layers.h>

static const int SWAP_HEADS_AND_LENGTH[] = {0, 2, 1, 3};

enum {
    QUERIES,
    KEYS,
    VALUES,
    MASK,
    PAST_KEYS,
    PAST_VALUES,
    KEY_COUNTS
};

static weft_tensor *split_heads(const call *self, int index, const char *attribute,
                                const char *part)
{
    weft_tensor *input = self->inputs[index];
    if (weft_rank(input) == 4)
        return input;
    int64_t count = integer_attribute(self, attribute, 0);
    if (weft_rank(input) != 3 || count < 1)
        return MALFORMED(self, "%s must have four axes, or three and a positive '%s'",
                         tensor_label(input), attribute);
    weft_expr *heads = weft_index(self->context, count);
    const char *name = part_name(self, part);
    weft_tensor *split = weft_reshape(weft_format(self->context, "%s.split", name), input,
                                      WEFT_EXPRS(weft_dim(input, 0), weft_dim(input, 1), heads,
                                                 weft_floor_div(weft_dim(input, 2), heads)));
    return weft_transpose(name, split, SWAP_HEADS_AND_LENGTH);
}

/* The name for a result with four axes, which is the node's own only if its input has four. */
static const char *name_with_heads(const call *self)
{
    return weft_rank(self->inputs[0]) == 4 ? self->name : part_name(self, "heads");
}

static weft_tensor *join_heads(const call *self, weft_tensor *result)
{
    if (!result || weft_rank(self->inputs[0]) == 4)
        return result;
    weft_tensor *swapped =
        weft_transpose(part_name(self, "swapped"), result, SWAP_HEADS_AND_LENGTH);
    return weft_reshape(self->name, swapped,
                        WEFT_EXPRS(weft_dim(result, 0), weft_dim(result, 2),
                                   weft_mul(weft_dim(result, 1), weft_dim(result, 3))));
}

/* The keys or the values, after those of earlier calls. They are also the output of that number. */
static weft_tensor *with_past(const call *self, int index, int past_index, const char *part)
{
    weft_tensor *all = split_heads(self, index, "kv_num_heads", part);
    if (self->inputs[past_index])
        all = weft_concat(weft_format(self->context, "%s.all_%s", self->name, part), 2,
                          (weft_tensor *[]){self->inputs[past_index], all}, 2);
    if (output_name(self, index))
        self->outputs[index] = all;
    return all;
}

static void give_scores(const call *self, const weft_attention_scores *scores)
{
    const int index = 3;
    weft_tensor *stages[] = {scores->scaled, scores->masked, scores->capped, scores->shares};
    int64_t mode = integer_attribute(self, "qk_matmul_output_mode", 0);
    if (mode < 0 || mode >= (int64_t)COUNT_OF(stages))
        weft_fail(self->context, WEFT_BAD_FILE, "'qk_matmul_output_mode' must be from 0 to 3");
    else if (output_name(self, index))
        self->outputs[index] = cast_tensor(output_name(self, index), stages[mode],
                                           weft_tensor_type(self->inputs[QUERIES]));
}

static weft_tensor *convert_attention(call *self)
{
    weft_tensor *past = self->inputs[PAST_KEYS];
    if (!past != !self->inputs[PAST_VALUES])
        return MALFORMED(self, "it needs past keys and past values together");
    weft_attention_options options = {.scale = real_attribute(self, "scale", 0),
                                      .softcap = real_attribute(self, "softcap", 0),
                                      .mask = self->inputs[MASK],
                                      .is_causal = flag_attribute(self, "is_causal", false),
                                      .past_length = past ? weft_dim(past, 2) : NULL,
                                      .key_counts = self->inputs[KEY_COUNTS]};
    weft_tensor *queries = split_heads(self, QUERIES, "q_num_heads", "query_heads");
    weft_tensor *keys = with_past(self, KEYS, PAST_KEYS, "key_heads");
    weft_tensor *values = with_past(self, VALUES, PAST_VALUES, "value_heads");
    weft_attention_scores scores;
    weft_tensor *result =
        weft_attention(name_with_heads(self), queries, keys, values, options, &scores);
    give_scores(self, &scores);
    return join_heads(self, result);
}

/* The cosines or the sines of each position, as [batch, 1, length, pairs]. */
static weft_tensor *angle_table(const call *self, int index, const char *part, weft_expr *rotated)
{
    weft_tensor *table = self->inputs[index], *positions = self->inputs[3];
    const char *name = part_name(self, part);
    if (positions)
        table = weft_gather(weft_format(self->context, "%s.rows", name), table, positions, 0);
    if (weft_rank(table) != 3)
        return MALFORMED(self, "%s must have three axes, or two with positions that have two",
                         tensor_label(self->inputs[index]));
    weft_expr *pairs = weft_floor_div(rotated, weft_like(rotated, 2));
    return weft_reshape(
        name, table,
        WEFT_EXPRS(weft_dim(table, 0), weft_like(pairs, 1), weft_dim(table, 1), pairs));
}

static weft_tensor *convert_rotary_embedding(call *self)
{
    weft_tensor *input = split_heads(self, 0, "num_heads", "input_heads");
    int64_t given = integer_attribute(self, "rotary_embedding_dim", 0);
    weft_expr *rotated = given != 0 ? weft_index(self->context, given) : weft_dim(input, -1);
    known_input(self, 3);
    weft_tensor *cosines = angle_table(self, 1, "cosines", rotated);
    weft_tensor *sines = angle_table(self, 2, "sines", rotated);
    return join_heads(self, weft_rotary_embedding(name_with_heads(self), input, cosines, sines,
                                                  flag_attribute(self, "interleaved", false)));
}

static const model_operator rows[] = {
    {"Attention", 3, 7, FLOATS, convert_attention,
     "is_causal scale softcap q_num_heads kv_num_heads qk_matmul_output_mode softmax_precision",
     .more_outputs = 3,
     .note = "A key that is masked out stays so under `softcap`, and a query with no key gives 0."},
    {"RotaryEmbedding", 3, 4, FLOATS, convert_rotary_embedding,
     .attributes = "interleaved num_heads rotary_embedding_dim"},
    {0},
};

const operator_table attention_operators = {"Attention", "", rows};
