/* Sums of products in which neighbouring outputs share a factor, as in a convolution or a matrix
 * product. They are recognised by what they read, so a user's own formula counts too. */
#ifndef WEFT_SCHEDULES_RULES_SURVEY_PRODUCT_H
#define WEFT_SCHEDULES_RULES_SURVEY_PRODUCT_H

#include "schedules/rules/survey/survey.h"

/* Each column of the result has its own weights, and all rows use the same ones. The reduction's
 * axes are the depth. */
typedef struct product {
    weft_stage *stage;
    weft_expr *weights; /* the largest read of one factor */
    weft_expr *data;    /* and of the other */
    weft_expr *data_factor;
    int column_axis;
    uint32_t row_axes;
    double columns;
    double rows;
    /* How many neighbouring columns read the same data: a power of two, up to MAX_LANES. It is 1
     * for a depthwise convolution. */
    int shared_columns;
    int depth_axis;       /* that a dot product or a vector runs along, or -1 */
    bool has_inner_stage; /* the data is computed inside the loops over rows */
} product;

/* A product's loops, once its operands are laid out. */
typedef struct product_survey {
    survey loops;
    int column_dimension;
    int row_dimension; /* the rows that lie closest together, or -1 */
} product_survey;

/* product.c */

bool find_product(const planner *rules, weft_stage *stage, product *found);
product_survey survey_product(const planner *rules, const product *shape);
/* The stride of a read along one of the stage's axes, in elements; -1 if it is no constant. */
int64_t stride_along(const weft_stage *stage, weft_expr *read, int axis);
/* The axis of the weights that is indexed by just one of the stage's axes, or -1. */
int weights_axis(const product *shape, int axis);
/* Whether a packed copy of the weights is possible, and would be used enough to pay for itself. */
bool can_pack_weights(const planner *rules, const product *shape);

/* With too few columns to fill a vector, the vectors of floats may run along the depth instead.
 * Gives that axis if they should, or -1. */
int depth_vector_axis(const planner *rules, const product *shape);

/* dots.c */

typedef struct dot_choice {
    const dot_instruction *instruction; /* NULL if plain multiplications are cheaper */
    int depth;                          /* which of the reduction's axes it runs along */
    double cost;                        /* of one product */
} dot_choice;

/* The cheapest way to the integer products of `reducing`, which is the stage's own reduction or
 * that of another of its forms. `data` is one of their factors. */
dot_choice choose_dot(const planner *rules, const product *shape, const reduction *reducing,
                      weft_expr *data);

static inline bool is_integer_product(const weft_stage *stage)
{
    return stage->reduces && integer_product(&stage->reducing);
}

static inline int weights_column_axis(const product *shape)
{
    return weights_axis(shape, shape->column_axis);
}

static inline bool has_constant_weights(const product *shape)
{
    return shape->weights->tensor->values != NULL;
}

/* Whether the weights or the data of neighbouring columns lie side by side. */
static inline bool is_dense_in_columns(const product *shape, weft_expr *read)
{
    return stride_along(shape->stage, read, shape->column_axis) == 1;
}

/* The weights that one row of the product reads. */
static inline double weight_bytes(const planner *rules, const product *shape)
{
    return shape->columns * term_count(rules, shape->stage) *
           (double)weft_type_size(shape->weights->type);
}

#endif
