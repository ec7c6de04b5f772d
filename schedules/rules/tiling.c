/* A sum of products in a register tile: some rows and columns of the result stay in registers, so
 * that each value that is loaded serves several products. This file lays out the operands and
 * applies a tile. cpu/tile.c chooses it. A device has its own tiles, in device/products.c. */
#include "schedules/rules/chains.h"
#include "schedules/rules/cpu/cpu.h"
#include "schedules/rules/device/device.h"
#include "schedules/rules/operands.h"
#include "schedules/rules/review.h"

#include <math.h>

/* The data's stride along the part of the depth that an index of the weights runs through. Strides
 * that are not constant count as longer than any that is, in the order of their axes. */
static double depth_stride(const product *shape, weft_expr *index)
{
    const weft_stage *stage = shape->stage;
    for (int i = stage->rank; i < stage->axis_count; i++) {
        int64_t stride =
            depends_on(index, stage->axes[i]) ? stride_along(stage, shape->data, i) : 0;
        if (stride)
            return stride < 0 ? (double)WEFT_MAX_ELEMENTS * (MAX_AXES - i) : (double)stride;
    }
    return INFINITY;
}

/* Packed weights have the depth in the data's order, and the columns last or first. */
static layout choose_packing(const product *shape, bool has_columns_last)
{
    layout chosen = row_major();
    double strides[WEFT_MAX_RANK];
    for (int axis = 0; axis < shape->weights->tensor->rank; axis++) {
        strides[axis] = depth_stride(shape, shape->weights->operands[axis]);
        if (axis == weights_column_axis(shape))
            strides[axis] = has_columns_last ? 0 : INFINITY;
        int at = axis;
        for (; at > 0 && strides[chosen.order[at - 1]] < strides[axis]; at--)
            chosen.order[at] = chosen.order[at - 1];
        chosen.order[at] = axis;
    }
    return chosen;
}

/* Otherwise a copy of the weights only has its columns last. */
static bool has_panels(const product *shape, const tile_config *config)
{
    return has_constant_weights(shape) || config->dot_group || config->packs_panels;
}

/* Gives the stage a packed copy of its weights, and points `shape->weights` at that. NULL if they
 * are better read where they are. Constant weights are packed at compile time, so always; others
 * only for their panels, or to bring the columns of a vector together. */
static weft_stage *pack_weights(planner *rules, product *shape, const tile_config *config)
{
    weft_tensor *tensor = shape->weights->tensor;
    bool is_free = has_constant_weights(shape);
    bool helps = has_panels(shape, config) ||
                 (config->column_lanes > 1 && !is_dense_in_columns(shape, shape->weights));
    weft_stage *copy = NULL;
    if (!helps || !can_pack_weights(rules, shape) || tensor == shape->data->tensor ||
        !accepted(rules, weft_cache_read(shape->stage, input_name(rules->schedule, tensor), &copy)))
        return NULL;
    layout packing = choose_packing(shape, !has_panels(shape, config) || is_device(rules->target));
    accepted(rules, weft_store_as(copy, tensor->rank, packing.order));
    shape->weights =
        make_read(copy->results[0].tensor, shape->weights->operands, read_guard(shape->weights));
    /* A constant is copied at compile time only if the copy's loops are left alone. */
    if (is_free)
        mark_scheduled(rules, copy);
    return copy;
}

typedef struct tiled_loops {
    const product *shape;
    const product_survey *found;
    tile_config config;
    weft_loop *of_dimension[MAX_AXES]; /* of one that was split, the outer part */
    weft_loop *rows;                   /* the tile's own; NULL for a single row */
    weft_loop *columns;
    weft_loop *dot;   /* or NULL */
    weft_loop *lanes; /* of the columns, one register wide; or NULL */
    loop_list outer;  /* the loops over tiles */
    /* With blocks of the depth, the loop over those, and the loop over the tiles that share one. */
    weft_loop *blocks;
    weft_loop *block_tiles;
    loop_list strips; /* of a chain's root: the loops over its batches, and over the strips */
} tiled_loops;

/* The survey has seen one strip, in which each batch has a single point. */
static bool split_strips(planner *rules, tiled_loops *self, int rows)
{
    push_unit_loops(&self->strips, &self->found->loops, false);
    weft_loop **loop = &self->of_dimension[self->found->row_dimension];
    weft_loop *strips = *loop;
    *loop = split_off(rules, &strips, rows);
    push_loop(&self->strips, strips);
    return *loop != NULL;
}

static void split_depth(planner *rules, tiled_loops *self)
{
    weft_loop **depth = &self->of_dimension[self->found->loops.dimension_count - 1];
    weft_loop *blocks = *depth;
    weft_loop *terms = split_off(rules, &blocks, self->config.depth_block);
    if (!terms)
        return;
    *depth = terms;
    self->blocks = blocks;
    self->block_tiles =
        split_off(rules, &self->of_dimension[self->found->row_dimension], self->config.block_tiles);
}

static bool split_tile(planner *rules, tiled_loops *self)
{
    const product_survey *found = self->found;
    const tile_config *config = &self->config;
    weft_loop **loops = self->of_dimension;
    if (!fuse_dimensions(rules, &found->loops, loops))
        return false;
    const chain *whole = chain_of(rules, self->shape->stage);
    if (whole && whole->root == self->shape->stage && !split_strips(rules, self, whole->strip_rows))
        return false;
    if (config->rows > 1)
        self->rows = split_off(rules, &loops[found->row_dimension], config->rows);
    if (config->depth_block)
        split_depth(rules, self);
    for (int i = 0; config->dot_group && i < found->loops.dimension_count; i++)
        if (found->loops.dimensions[i].mask >> self->shape->depth_axis & 1)
            self->dot = split_off(rules, &loops[i], config->dot_group);
    self->columns = split_off(rules, &loops[found->column_dimension], config->columns);
    if (self->columns && config->column_lanes > 1)
        self->lanes = split_off(rules, &self->columns, config->column_lanes);
    return self->columns != NULL;
}

/* Appends the loops over tiles of rows, or else those over batches: the other output dimensions. */
static void push_outer_loops(tiled_loops *self, bool of_rows)
{
    const survey *loops = &self->found->loops;
    for (int i = 0; i < loops->first_reducing; i++) {
        bool is_row = !(loops->dimensions[i].mask & ~self->shape->row_axes);
        if (i != self->found->column_dimension && is_row == of_rows)
            push_loop(&self->outer, self->of_dimension[i]);
    }
}

static void order_tile(planner *rules, tiled_loops *self)
{
    const survey *loops = &self->found->loops;
    weft_loop *columns = self->of_dimension[self->found->column_dimension];
    push_outer_loops(self, false);
    if (self->config.row_block > 1) {
        weft_loop **rows = &self->of_dimension[self->found->row_dimension];
        weft_loop *blocks = *rows;
        weft_loop *within = split_off(rules, &blocks, self->config.row_block);
        push_loop(&self->outer, within ? blocks : NULL);
        *rows = within ? within : blocks;
    }
    push_loop(&self->outer, self->config.has_columns_outermost ? columns : NULL);
    push_outer_loops(self, true);
    push_loop(&self->outer, self->config.has_columns_outermost ? NULL : columns);

    loop_list order = self->strips;
    if (!order.count)
        push_unit_loops(&order, loops, false);
    push_loops(&order, self->outer.count, self->outer.items);
    push_unit_loops(&order, loops, true);
    push_loop(&order, self->blocks);
    push_loop(&order, self->block_tiles);
    for (int i = loops->first_reducing; i < loops->dimension_count; i++)
        push_loop(&order, self->of_dimension[i]);
    push_loop(&order, self->rows);
    push_loop(&order, self->columns);
    push_loop(&order, self->dot);
    push_loop(&order, self->lanes);
    reorder_if_needed(rules, &order);
}

static void split_packed_weights(planner *rules, weft_loop *depth, const tile_config *config)
{
    weft_loop *block =
        config->weights_per_scale ? split_off(rules, &depth, config->weights_per_scale) : depth;
    weft_loop *byte = block && config->weights_per_byte
                          ? split_off(rules, &block, config->weights_per_byte)
                          : NULL;
    if (byte)
        accepted(rules, weft_unroll(byte));
}

static void unroll_tile(planner *rules, tiled_loops *self)
{
    const survey *loops = &self->found->loops;
    if (self->lanes)
        accepted(rules, weft_vectorize(self->lanes));
    if (self->dot && self->config.has_depth_vectors)
        accepted(rules, weft_vectorize(self->dot));
    else if (self->dot && !accepted(rules, weft_dot(self->dot)))
        accepted(rules, weft_unroll(self->dot));
    accepted(rules, weft_unroll(self->columns));
    if (self->rows)
        accepted(rules, weft_unroll(self->rows));
    if (self->config.weights_per_byte || self->config.weights_per_scale) {
        split_packed_weights(rules, self->of_dimension[loops->dimension_count - 1], &self->config);
        return;
    }
    unroll_reduction(rules, loops->dimension_count - loops->first_reducing,
                     &self->of_dimension[loops->first_reducing], self->config.unroll);
    if (has_reducing_dimension(loops))
        unroll_partly(rules, &self->of_dimension[loops->dimension_count - 1],
                      self->config.depth_unroll);
}

/* The threads take whole strips, and the rest of the chain goes inside each. */
static void share_strips(planner *rules, tiled_loops *self, chain *whole)
{
    double work = 0;
    FOR_EACH (const weft_stage, stage, whole->stages)
        work += tiled_work(rules, output_count(rules, stage), term_count(rules, stage),
                           self->config.column_lanes);
    share_among_threads(rules, &self->strips, self->strips.count, work);
    whole->place = self->strips.items[self->strips.count - 1];
}

static void share_tiles(planner *rules, tiled_loops *self)
{
    chain *whole = chain_of(rules, self->shape->stage);
    if (whole) {
        if (self->strips.count)
            share_strips(rules, self, whole);
        return;
    }
    /* Where tiles meet padding, the loop over them is not fused into the parallel one, so that
     * partitioning can cut its borders off. */
    int fusable = self->outer.count - self->shape->has_inner_stage;
    for (int i = 1; self->config.unroll.border_axes && i < self->outer.count; i++)
        if (self->outer.items[i] == self->of_dimension[self->found->row_dimension])
            fusable = i;
    const survey *loops = &self->found->loops;
    share_among_threads(rules, &self->outer, fusable,
                        tiled_work(rules, loops->outputs,
                                   loops->terms / (double)greater(self->config.dot_group, 1),
                                   self->config.column_lanes));
}

static void place_inner_stages(planner *rules, const tiled_loops *self)
{
    const product_survey *found = self->found;
    row_loops rows = {self->outer, .tile_rows = self->config.rows};
    rows.loops.count--; /* the last is over columns */
    if (found->row_dimension >= 0)
        rows.tile_axes = found->loops.dimensions[found->row_dimension].mask;
    place_operands(rules, self->shape, &rows);
}

/* A tile's weights lie side by side: a panel of columns, and in it each dot product's group. */
static void block_weights(planner *rules, weft_stage *packed, const product *shape,
                          const tile_config *config)
{
    accepted(rules, weft_store_blocked(packed, weights_column_axis(shape), config->panel));
    if (config->dot_group)
        accepted(rules, weft_store_blocked(packed, weights_axis(shape, shape->depth_axis),
                                           config->dot_group));
    else if (config->packs_panels && !is_device(rules->target))
        arrange_packing(rules, packed, weights_column_axis(shape), config);
}

bool tile_product(planner *rules, weft_stage *stage)
{
    product shape;
    tile_config config;
    if (!find_product(rules, stage, &shape) || !choose_tile_vectors(rules, &shape, &config))
        return false;
    const weft_array *values = shape.weights->tensor->values;
    const weft_stage *earlier = map_get(&rules->packed, values);
    /* Weights that several products share ship once only if all pack them alike. */
    if (earlier && weights_column_axis(&shape) >= 0)
        config.shared_panel = (int)earlier->results[0].storage.blocks[weights_column_axis(&shape)];
    store_columns_last(rules, &shape);
    lay_out_operands(rules, &shape);
    config.packs_panels = wants_panels(rules, &shape, &config);
    review_packing(rules, &shape, &config);
    weft_stage *packed = pack_weights(rules, &shape, &config);
    if (is_device(rules->target))
        return tile_on_device(rules, &shape, packed, config.column_lanes);

    product_survey found = survey_product(rules, &shape);
    choose_tile_size(rules, &shape, &found, &config);
    review_tile(rules, &found, &config);
    config.panel = choose_panel(rules, &shape, &config);
    if (packed && values && !earlier)
        map_put(&rules->packed, values, packed);
    if (packed && (values || config.dot_group || config.packs_panels))
        block_weights(rules, packed, &shape, &config);
    tiled_loops loops = {&shape, &found, .config = config};
    if (split_tile(rules, &loops)) {
        order_tile(rules, &loops);
        unroll_tile(rules, &loops);
        share_tiles(rules, &loops);
        place_inner_stages(rules, &loops);
        if (packed && values && !chain_of(rules, stage))
            prefetch_next_panel(rules, &shape, &config);
    }
    mark_scheduled(rules, stage);
    return true;
}
