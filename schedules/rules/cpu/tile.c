/* Choosing the register tile of a sum of products: which way its vectors run, and the size that
 * the cost model finds fastest among those that fit in the registers. */
#include "schedules/rules/cpu/cpu.h"

#include <math.h>

static bool is_depthwise(const product *shape)
{
    return shape->shared_columns == 1;
}

/* The size in bytes of the narrowest lane that holds the factor, or 0 if 16 bits do not. */
static int narrow_bytes(const weft_expr *factor)
{
    if (factor->low >= INT8_MIN && factor->high <= INT8_MAX)
        return 1;
    return factor->low >= INT16_MIN && factor->high <= INT16_MAX ? 2 : 0;
}

/* The lanes of an instruction that multiplies neighbouring terms and adds up the products. It is 0
 * if the target has none, or if the data has no whole vector of terms side by side. */
static int choose_depth_lanes(const planner *rules, const product *shape)
{
    const weft_stage *stage = shape->stage;
    weft_expr *const *factors = stage->reducing.element[0]->operands;
    if (!sums_across_lanes(stage) || !has_constant_weights(shape) ||
        shape->shared_columns < rules->parameters->dot_product_columns ||
        !narrow_bytes(factors[0]) || !narrow_bytes(factors[1]))
        return 0;
    int lanes = rules->target->vector_bytes /
                (int)greater(narrow_bytes(factors[0]), narrow_bytes(factors[1]));
    for (int i = stage->rank; i < stage->axis_count; i++)
        if (stride_along(stage, shape->data, i) == 1 && axis_loop(stage, i)->extent->low >= lanes)
            return lanes;
    return 0;
}

/* The weights of a vector of columns have to be one dense load, and its data either a broadcast or
 * a dense load too. */
static bool suits_column_vectors(const planner *rules, const product *shape, int lanes)
{
    return shape->columns > lanes * rules->parameters->least_lane_use &&
           (can_pack_weights(rules, shape) || is_dense_in_columns(shape, shape->weights)) &&
           (shape->shared_columns >= lanes || is_dense_in_columns(shape, shape->data));
}

bool choose_tile_vectors(const planner *rules, const product *shape, tile_config *config)
{
    int64_t bytes = (int64_t)weft_type_size(shape->stage->reducing.element[0]->type);
    *config = (tile_config){.column_lanes = (int)greater(rules->target->vector_bytes / bytes, 1),
                            .depth_lanes = choose_depth_lanes(rules, shape),
                            .rows = 1,
                            .columns = rules->parameters->dot_product_columns};
    return shape->columns > 1 && (config->column_lanes == 1 || config->depth_lanes ||
                                  suits_column_vectors(rules, shape, config->column_lanes));
}

/* The time that one term takes for all the tiles, along the nearest rows and all the columns. */
static double tiling_cost(const planner *rules, const product *shape, const product_survey *found,
                          int lanes, int rows, int vectors)
{
    const rule_parameters *parameters = rules->parameters;
    const weft_target *target = rules->target;
    double all_rows =
        found->row_dimension >= 0 ? found->loops.dimensions[found->row_dimension].extent : 1;
    double whole = tile_step_cost(rules, rows, vectors, is_depthwise(shape));
    double partial = tile_step_cost(rules, fmod(all_rows, rows), vectors, is_depthwise(shape));
    double cost = ceil(shape->columns / lanes / vectors) *
                  (floor(all_rows / rows) * whole + parameters->partial_tile_penalty * partial);
    /* Each tile of rows reads the same panel of weights again, so that should stay in the cache. */
    double panel_bytes = found->loops.terms * vectors * fmax(target->vector_bytes, sizeof(float));
    bool misses = all_rows > 1 && target->has_large_caches &&
                  panel_bytes > parameters->cache_slack * (double)target->core_cache_bytes;
    return misses ? cost * parameters->cache_miss_penalty : cost;
}

/* All the columns of a tile have to read the same data, unless the product is depthwise. */
static bool allows_vectors(const planner *rules, const product *shape, int lanes, int vectors)
{
    int shared = shape->shared_columns;
    if (is_depthwise(shape))
        return vectors == 1;
    if (lanes == 1 && vectors > rules->parameters->most_scalar_tile_columns)
        return false;
    return vectors * lanes <= shared && (shared == MAX_LANES || shared % (vectors * lanes) == 0);
}

/* The rows whose accumulators fit beside a row of weights and one value of the data. */
static int most_rows(const planner *rules, const product *shape, int lanes, int vectors)
{
    const rule_parameters *parameters = rules->parameters;
    int registers = lanes > 1 ? rules->target->vector_registers : parameters->scalar_registers;
    int rows = (registers - vectors - 1) / vectors;
    if (is_depthwise(shape) && rows > 0)
        rows = (int)greater(rows / parameters->depthwise_row_registers, 1);
    return (int)lesser(rows, parameters->most_tile_rows);
}

static void search_tile_sizes(const planner *rules, const product *shape,
                              const product_survey *found, tile_config *config)
{
    int lanes = config->column_lanes;
    int shared = config->shared_panel / lanes;
    if (!allows_vectors(rules, shape, lanes, (int)greater(shared, 1)))
        shared = 0;
    double least = INFINITY;
    for (int vectors = 1; vectors <= rules->parameters->most_tile_vectors; vectors++) {
        if (!allows_vectors(rules, shape, lanes, vectors) || (shared && vectors != shared))
            continue;
        int most = most_rows(rules, shape, lanes, vectors);
        for (int rows = 1; rows <= most && (rows == 1 || found->row_dimension >= 0); rows++) {
            double cost = tiling_cost(rules, shape, found, lanes, rows, vectors);
            if (cost >= least)
                continue;
            least = cost;
            config->rows = rows;
            config->columns = vectors * lanes;
        }
    }
}

/* The axes of each padding condition that involves the rows. Once their loops are unrolled, a tile
 * at the border needs no test. */
static uint32_t find_border_axes(const product *shape, const dimension *rows)
{
    pointer_list conditions = {0};
    split_conjunction(shape->stage->reducing.condition, &conditions);
    uint32_t axes = 0;
    FOR_EACH (weft_expr, condition, conditions)
        if (axes_used(shape->stage, condition) & rows->mask)
            axes |= axes_used(shape->stage, condition);
    return axes;
}

void choose_tile_size(const planner *rules, const product *shape, const product_survey *found,
                      tile_config *config)
{
    const rule_parameters *parameters = rules->parameters;
    const weft_target *target = rules->target;
    if (!config->depth_lanes)
        search_tile_sizes(rules, shape, found, config);
    /* Weights that are too large for the cache are read once, and the data many times instead. */
    double weight_bytes =
        shape->columns * found->loops.terms * (double)weft_type_size(shape->weights->type);
    config->has_columns_outermost = weight_bytes > (double)target->core_cache_bytes;

    unroll_config *unroll = &config->unroll;
    unroll->body_size =
        (double)config->rows * config->columns / (config->depth_lanes ? 1 : config->column_lanes);
    unroll->limit =
        fmax(target->code_budget / parameters->tile_unroll_divisor, parameters->least_tile_unroll);
    unroll->border_limit = target->code_budget / parameters->border_unroll_divisor;
    if (config->rows > 1)
        unroll->border_axes =
            find_border_axes(shape, &found->loops.dimensions[found->row_dimension]);
}
