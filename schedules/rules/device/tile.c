/* Choosing how a device computes a sum of products. Each item keeps a few rows of one vector of
 * columns in registers. Neighbouring items take neighbouring columns, so a wave reads whole lines
 * of the weights, and its items share each load of the data, which is a vector along the depth. */
#include "schedules/rules/device/device.h"
#include "schedules/rules/review.h"

#include <math.h>

int window_along(const survey *found, const weft_expr *read, int output_dimension)
{
    for (int k = 0; k < read->tensor->rank; k++) {
        uint32_t axes = axes_used(found->stage, read->operands[k]);
        for (int i = found->first_reducing; i < found->dimension_count; i++)
            if (axes & found->dimensions[output_dimension].mask &&
                axes & found->dimensions[i].mask && found->dimensions[i].is_constant)
                return i;
    }
    return -1;
}

/* A tile is tall if the device stays full that way. A height that divides the rows comes first,
 * since then no load needs a condition. */
static int choose_rows(const planner *rules, const product *shape, double rows, double vectors)
{
    int least = rules->parameters->least_item_rows;
    int most = rules->parameters->most_item_rows;
    if (rows <= most)
        return (int)rows;
    bool is_tall =
        shape->shared_columns > 1 && vectors / most >= (double)rules->target->device.resident_items;
    for (int i = 0; i <= most - least; i++) {
        int height = is_tall ? most - i : least + i;
        if (fmod(rows, height) == 0)
            return height;
    }
    return is_tall ? most : least;
}

/* A power of two that divides the vectors of a row, or else an even share of them. */
static int choose_column_items(const planner *rules, double vectors)
{
    int most = allowed_items(rules, rules->parameters->coalesced_items);
    for (int items = most; items >= rules->parameters->least_coalesced_items; items /= 2)
        if (fmod(vectors, items) == 0)
            return items;
    return (int)ceil(vectors / ceil(vectors / most));
}

static int choose_depth_step(const planner *rules, const product *shape, const dimension *depth)
{
    int terms =
        (int)lesser(rules->target->vector_bytes / (int64_t)weft_type_size(shape->data->type),
                    rules->parameters->most_depth_step);
    if (terms > TEXEL && fmod(depth->extent, terms) != 0)
        terms = TEXEL;
    return depth->is_constant && depth->extent < 2 * terms ? 0 : terms;
}

/* Too few tiles leave most of the device idle, so several items then share the depth of each. */
static void choose_depth_items(const planner *rules, const survey *loops, double tiles,
                               device_tile_config *config)
{
    const rule_parameters *parameters = rules->parameters;
    double to_fill = rules->target->device.resident_items / tiles;
    if (!config->depth_step || loops->terms < parameters->least_shared_depth ||
        to_fill * parameters->most_shared_depth_fill < 1)
        return;
    double steps = last_dimension(loops)->extent / config->depth_step;
    double bytes = (double)state_bytes(loops->stage) * config->rows * config->lanes;
    int row_items = (int)greater(config->row_items / 2, 1);
    double room = most_merging_items(rules, bytes) / (config->column_items * row_items);
    double wanted = fmin(fmin(to_fill, room), steps / parameters->least_item_steps);
    if (wanted < 2)
        return;
    config->depth_items = (int)power_of_two_below(wanted);
    config->row_items = row_items;
}

/* The region of an operand is a box only if its indices are the axes of the tile's loops. */
static bool can_stage_data(const product *shape, const product_survey *found,
                           const device_tile_config *config)
{
    const survey *loops = &found->loops;
    const dimension *rows = &loops->dimensions[found->row_dimension];
    return rows->count == 1 && rows->extent == shape->rows && config->window_dimension < 0 &&
           shape->shared_columns >= config->column_items * config->lanes &&
           stride_along(shape->stage, shape->data, last_dimension(loops)->axes[0]) == 1 &&
           shape->stage->reducing.condition->low == 1;
}

static void choose_staging(const planner *rules, const product *shape, const product_survey *found,
                           double row_tiles, device_tile_config *config)
{
    const rule_parameters *parameters = rules->parameters;
    const device_limits *device = &rules->target->device;
    const dimension *depth = last_dimension(&found->loops);
    int row_items = allowed_items(rules, parameters->staging_items) / config->column_items;
    if (!device->stages_operands || config->depth_items > 1 || !config->depth_step ||
        depth->count > 1 || row_tiles < row_items || row_items < 2 ||
        shape->weights->tensor == shape->data->tensor || weights_column_axis(shape) < 0 ||
        !is_dense_in_columns(shape, shape->weights))
        return;
    bool stages_data = can_stage_data(shape, found, config);
    int window = config->window_dimension;
    double taps = window < 0 ? 1 : found->loops.dimensions[window].extent;
    double term_bytes =
        taps * config->column_items * config->lanes * (double)weft_type_size(shape->weights->type) +
        (stages_data ? row_items * config->rows * (double)weft_type_size(shape->data->type) : 0);
    double fitting = (double)device->local_bytes * parameters->group_local_share / term_bytes;
    double terms = power_of_two_below(fmin(fmin(fitting, depth->extent), parameters->staged_terms));
    if (terms * taps < parameters->staged_terms / 2.0 || terms < config->depth_step)
        return;
    config->row_items = row_items;
    config->staged_terms = (int)terms;
    config->stages_data = stages_data;
}

device_tile_config choose_device_tile(const planner *rules, const product *shape,
                                      const product_survey *found, int lanes)
{
    const survey *loops = &found->loops;
    double vectors = ceil(shape->columns / lanes);
    double all_vectors = loops->outputs / shape->columns * vectors;
    double rows = loops->dimensions[found->row_dimension].extent;
    device_tile_config config = {
        .lanes = lanes,
        .rows = choose_rows(rules, shape, rows, all_vectors),
        .window_dimension = window_along(loops, shape->data, found->row_dimension),
        .column_items = choose_column_items(rules, vectors),
        .depth_items = 1,
    };
    review_device_tile(rules, loops->stage, &config);
    /* A window that runs along memory is unrolled like any other. */
    if (config.window_dimension == loops->dimension_count - 1 &&
        last_dimension(loops)->extent * config.rows <= rules->parameters->device_tile_unroll)
        config.depth_step = 0;
    else
        config.depth_step = choose_depth_step(rules, shape, last_dimension(loops));
    if (config.window_dimension == loops->dimension_count - 1)
        config.window_dimension = -1;
    double row_tiles = shape->rows / rows * ceil(rows / config.rows);
    config.row_items =
        (int)fmax(fmin(row_tiles, allowed_items(rules, rules->parameters->group_items) /
                                      (double)config.column_items),
                  1);
    choose_depth_items(rules, loops, all_vectors / config.rows, &config);
    choose_staging(rules, shape, found, row_tiles, &config);
    config.unroll = (unroll_config){config.rows, .limit = rules->parameters->device_tile_unroll};
    return config;
}
