/* The loops of a sum of products on a device. From the outside in they are:
 *
 *     groups   batches, rows and columns of tiles
 *     for      the outer depth, at which operands may be fetched into local memory
 *     items    parts of the depth, rows and columns of tiles
 *     for      the depth within one fetch
 *     unrolled the window, one load's worth of the depth, and the rows of a tile
 *     vector   its columns
 *
 * Where nothing is staged or shared, the items move outside the depth, since they never meet. */
#include "schedules/rules/device/device.h"

typedef struct device_tile {
    const product *shape;
    const product_survey *found;
    device_tile_config config;
    loop_list groups;
    loop_list outer_depth;
    loop_list items;
    loop_list inner_depth;
    weft_loop *rows;
    weft_loop *lanes;
} device_tile;

/* Splits the depth's innermost dimension, and gives the part that is bound to items, or NULL. */
static weft_loop *split_depth(planner *rules, device_tile *self, weft_loop **loops)
{
    const device_tile_config *config = &self->config;
    const survey *found = &self->found->loops;
    int last = found->dimension_count - 1;
    weft_loop *depth = loops[last];
    weft_loop *in_load = config->depth_step ? split_off(rules, &depth, config->depth_step) : depth;
    weft_loop *items = split_items(rules, &depth, config->depth_items);
    if (config->staged_terms && config->depth_step)
        push_loop(&self->inner_depth,
                  split_off(rules, &depth, config->staged_terms / config->depth_step));
    for (int i = found->first_reducing; i < last; i++)
        push_loop(i == config->window_dimension ? &self->inner_depth : &self->outer_depth,
                  loops[i]);
    push_loop(&self->outer_depth, config->depth_step ? depth : NULL);
    push_loop(&self->inner_depth, in_load);
    return items;
}

static void order_tile(planner *rules, const device_tile *self, const loop_list *outer)
{
    const survey *found = &self->found->loops;
    bool do_items_meet = self->config.staged_terms || self->config.depth_items > 1;
    loop_list order = {0};
    push_unit_loops(&order, found, false);
    push_loops(&order, outer->count, outer->items);
    push_loops(&order, do_items_meet ? 0 : self->items.count, self->items.items);
    push_unit_loops(&order, found, true);
    push_loops(&order, self->outer_depth.count, self->outer_depth.items);
    push_loops(&order, do_items_meet ? self->items.count : 0, self->items.items);
    push_loops(&order, self->inner_depth.count, self->inner_depth.items);
    push_loop(&order, self->rows);
    push_loop(&order, self->lanes);
    reorder_if_needed(rules, &order);
}

/* The tiles of all rows are numbered through, so that only the last group has idle items. */
static void arrange_tile(planner *rules, device_tile *self, weft_loop **loops)
{
    const product_survey *found = self->found;
    const device_tile_config *config = &self->config;
    weft_loop **columns = &loops[found->column_dimension];
    self->rows = split_off(rules, &loops[found->row_dimension], config->rows);
    self->lanes = split_off(rules, columns, config->lanes);
    weft_loop *column_items = split_items(rules, columns, config->column_items);
    weft_loop *depth_items = split_depth(rules, self, loops);

    loop_list rows = {0};
    for (int i = 0; i < found->loops.first_reducing; i++) {
        bool is_row = !(found->loops.dimensions[i].mask & ~self->shape->row_axes);
        if (i != found->column_dimension)
            push_loop(is_row ? &rows : &self->groups, loops[i]);
    }
    loop_list outer = self->groups;
    push_loops(&outer, rows.count, rows.items);
    push_loop(&outer, *columns);
    push_loops(&self->items, 2, (weft_loop *[]){depth_items, column_items});
    order_tile(rules, self, &outer);
    fuse_all(rules, &rows);
    weft_loop *row_items = split_items(rules, &rows.items[0], config->row_items);

    push_loops(&self->groups, rows.count, rows.items);
    push_loop(&self->groups, *columns);
    self->items.count = 0;
    push_loops(&self->items, 3, (weft_loop *[]){depth_items, row_items, column_items});
    order_tile(rules, self, &self->groups);
    fuse_all(rules, &self->groups);
}

static void bind_tile(planner *rules, const device_tile *self)
{
    bind_loop(rules, self->groups.items[0], WEFT_WORK_GROUPS);
    for (int i = 0; i < self->items.count; i++)
        bind_loop(rules, self->items.items[i], WEFT_WORK_ITEMS);
    if (self->lanes)
        accepted(rules, weft_vectorize(self->lanes));
    if (self->rows)
        accepted(rules, weft_unroll(self->rows));
    loop_list depth = {0};
    if (!self->config.staged_terms && self->config.depth_items == 1)
        depth = self->outer_depth;
    push_loops(&depth, self->inner_depth.count, self->inner_depth.items);
    unroll_reduction(rules, depth.count, depth.items, self->config.unroll);
}

/* All items of the group fetch what the next steps read of an operand, in vectors along memory. */
static void stage_operand(planner *rules, const device_tile *self, const weft_tensor *tensor)
{
    layout storage = stored_layout(rules->schedule, tensor);
    weft_stage *copy = NULL;
    if (!accepted(rules,
                  weft_cache_read(self->shape->stage, input_name(rules->schedule, tensor), &copy)))
        return;
    accepted(rules, weft_store_as(copy, tensor->rank, storage.order));
    if (!accepted(rules,
                  weft_compute_at(copy, self->outer_depth.items[self->outer_depth.count - 1])))
        return;
    mark_scheduled(rules, copy);
    loop_list loops = {0};
    for (int i = 0; i < tensor->rank; i++)
        push_loop(&loops, axis_loop(copy, storage.order[i]));
    reorder_if_needed(rules, &loops);
    weft_loop *lanes = split_off(rules, &loops.items[loops.count - 1], self->config.lanes);
    fuse_all(rules, &loops);
    int items = self->config.row_items * self->config.column_items;
    bind_loop(rules, split_items(rules, &loops.items[0], items), WEFT_WORK_ITEMS);
    if (lanes)
        accepted(rules, weft_vectorize(lanes));
}

/* Each row of constant weights is padded to whole vectors, or to whole lines if it is long. */
static void pad_weights(planner *rules, const product *shape, weft_stage *packed, int lanes)
{
    int64_t line = CACHE_LINE_BYTES / (int64_t)weft_type_size(shape->weights->type);
    bool is_long = shape->columns >= (double)line * rules->parameters->coalesced_items;
    int64_t block = is_long ? line : lanes;
    int axis = weights_column_axis(shape);
    if (packed && constant_copied(packed) && shape->weights->tensor->shape[axis]->low % block)
        accepted(rules, weft_store_blocked(packed, axis, block));
}

bool tile_on_device(planner *rules, const product *shape, weft_stage *packed, int lanes)
{
    product_survey found = survey_product(rules, shape);
    pad_weights(rules, shape, packed, lanes);
    if (found.row_dimension < 0 || !has_reducing_dimension(&found.loops))
        return false;
    device_tile self = {shape, &found, .config = choose_device_tile(rules, shape, &found, lanes)};
    weft_loop *loops[MAX_AXES];
    mark_scheduled(rules, shape->stage);
    if (!fuse_dimensions(rules, &found.loops, loops))
        return true;
    arrange_tile(rules, &self, loops);
    bind_tile(rules, &self);
    if (self.config.staged_terms)
        stage_operand(rules, &self, shape->weights->tensor);
    if (self.config.stages_data)
        stage_operand(rules, &self, shape->data->tensor);
    return true;
}
