/* Reading positions from a tensor of indices, which gathers and scatters both do. */
#ifndef WEFT_IR_OPS_INDICES_H
#define WEFT_IR_OPS_INDICES_H

#include "ir/ops/draft.h"

/* One coordinate of the positions in a tensor of indices, and the axis that it points into. */
typedef struct coordinate {
    weft_tensor *indices;
    int rank;      /* of the positions: a last axis that lists coordinates does not count */
    int64_t count; /* coordinates in a position */
    int64_t which;
    weft_tensor *input;
    int axis;
} coordinate;

/* draft_begin, for an operator that takes integer indices. */
bool begin_indexing(draft *result, const char *name, const weft_tensor *input,
                    const weft_tensor *indices);
/* The coordinate at `point`, counted from the start of its axis. It is checked if it is a constant,
 * and may otherwise be out of range. */
weft_expr *coordinate_at(draft *result, const coordinate *self, weft_exprs point);
/* A negative index counts from the end. */
weft_expr *from_the_start(weft_expr *index, weft_expr *extent);

#endif
