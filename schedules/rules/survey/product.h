/* Sums of products in which neighbouring outputs share a factor, as in a convolution or a matrix
 * product. They are known by what they read, so a user's own formula counts too. */
#ifndef WEFT_SCHEDULES_RULES_PRODUCT_H
#define WEFT_SCHEDULES_RULES_PRODUCT_H

#include "schedules/rules/survey/survey.h"

/* Each column of the result has its own weights, and all rows use the same ones. */
typedef struct product {
    weft_stage *stage;
    weft_expr *weights; /* the largest read of one factor */
    weft_expr *data;    /* and of the other */
    int column_axis;
    uint32_t row_axes;
    double columns;
    double rows;
    /* How many neighbouring columns read the same data: a power of two, up to MAX_LANES. It is 1
     * for a depthwise convolution. */
    int shared_columns;
} product;

bool find_product(weft_stage *stage, product *found);
/* The stride of a read along one of the stage's axes, in elements; -1 if it is no constant. */
int64_t stride_along(const weft_stage *stage, weft_expr *read, int axis);
/* Stores the result with its columns side by side, unless it is an output of the graph. */
void store_columns_last(planner *rules, const product *self);
/* Gives the stage a copy of the weights whose taps are in the data's order, and points
 * `self->weights` at it. The columns go last if `columns_last`, and otherwise first. NULL if the
 * weights are better read where they are. */
weft_stage *copy_weights(planner *rules, product *self, bool columns_last);
/* The axis of the weights that the columns run along, or -1. */
int weights_column_axis(const product *self);
/* The run of rows that lie closest together, or -1. */
int nearest_rows(const product *self, const survey *plan);

#endif
