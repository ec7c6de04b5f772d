/* A reduction over some axes of a tensor. Each point of the result stands for a row of the input.
 */
#ifndef WEFT_IR_OPS_ROWS_H
#define WEFT_IR_OPS_ROWS_H

#include "ir/ops/draft.h"

typedef struct rows {
    draft result;
    expr_list reduce_axes;
    expr_list indices;  /* of an element of the row */
    weft_expr *length;  /* of a row */
    weft_expr *place;   /* the element's row-major position in its row */
    weft_expr *element; /* of the input */
} rows;

/* A maximum that passes over NaN, which takes half the instructions of one that keeps it. It suits
 * the shift of a sum of exponentials, since the NaN still reaches that sum. */
extern const weft_reducer largest_number;
/* weft_argmax and weft_argmin for a whole row, which is sure to have position 0. They start there,
 * so a search in rising order never has to break a tie. */
extern const weft_reducer argmax_from_zero;
extern const weft_reducer argmin_from_zero;

/* Starts from `blank`, which has no axes. `axes` is resolved. */
rows rows_begin(draft blank, weft_tensor *input, weft_axis_set axes, bool keep_axes);
weft_expr *rows_reduce(const rows *self, const weft_reducer *reducer, weft_expr *element);
/* The mean of the floats `element`, in float32 at least. */
weft_expr *rows_mean(const rows *self, weft_expr *element);

typedef struct search_options {
    weft_reduction kind; /* WEFT_REDUCE_ARGMAX, or one of the three after it */
    weft_axis_set axes;  /* resolved */
    bool keep_axes;
} search_options;

/* The position of each row's largest or smallest element. */
weft_tensor *search_rows(const draft *blank, weft_tensor *input, search_options options);

#endif
