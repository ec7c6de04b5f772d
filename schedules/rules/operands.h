/* The data of a product, as its register tile needs it. */
#ifndef WEFT_SCHEDULES_RULES_OPERANDS_H
#define WEFT_SCHEDULES_RULES_OPERANDS_H

#include "schedules/rules/loops.h"
#include "schedules/rules/survey/product.h"

/* The work of an integer product in its cheapest form. */
double integer_product_work(const planner *rules, const product *shape);
/* Stores the result with its columns side by side, unless its layout is fixed. */
void store_columns_last(planner *rules, const product *shape);
/* Lays out the stages that the product's form added, and decides which go inside its loops. With a
 * depth axis, this makes that axis the data's fastest, through a copy if need be. */
void lay_out_operands(planner *rules, product *shape);

/* A product's loops over batches and over tiles of rows, from the outside in. */
typedef struct row_loops {
    loop_list loops;
    uint32_t tile_axes; /* those that one tile has several rows of */
    int tile_rows;
} row_loops;

/* Computes the inner stages at those loops, and arranges theirs. */
void place_operands(planner *rules, const product *shape, const row_loops *rows);

#endif
