/* What the survey and the converters both need to know of nodes that have subgraphs. */
#ifndef WEFT_COMPILER_MODEL_SUBGRAPHS_H
#define WEFT_COMPILER_MODEL_SUBGRAPHS_H

#include "compiler/model/call.h"

/* A Loop's inputs are a count, a condition and the carried values. Its body's are the turn, the
 * condition and the carried values, and it gives the condition, those, and the values to stack. */
enum {
    LOOP_COUNT,
    LOOP_CONDITION,
    LOOP_FIRST_CARRIED
};

static inline int carried_count_of(const model_node *loop)
{
    return loop->input_count > LOOP_FIRST_CARRIED ? loop->input_count - LOOP_FIRST_CARRIED : 0;
}

/* unrolled_loop.c */

/* Counts work that sequences make beyond the file's own nodes: the nodes of a loop's turn, or the
 * tensors that are split off or joined. False after an error, as when that passes its limit. */
bool count_unrolled(const call *self, int64_t count);
bool carries_sequence(const call *self);
/* Converts the body once for each turn, and leaves the results in the body's carried inputs. */
bool unroll_loop(const call *self, const model_graph *body);

/* bags.c */

/* Whether a Loop only reduces slices whose bounds are data, as PyTorch's EmbeddingBag does. */
bool is_loop_over_bags(const model_node *loop);
/* The ragged reduction that such a loop is. */
weft_tensor *reduced_bags(const call *self, weft_expr *count);

#endif
