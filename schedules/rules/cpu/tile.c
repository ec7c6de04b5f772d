/* Choosing the register tile of a sum of products: which way its vectors run, and the size that
 * the cost model finds fastest among those that fit in the registers. */
#include "schedules/rules/chains.h"
#include "schedules/rules/cpu/cpu.h"

#include <math.h>

static bool is_depthwise(const product *shape)
{
    return shape->shared_columns == 1;
}

/* Dot products need weights that can be packed for them. */
static dot_choice choose_tile_dot(const planner *rules, const product *shape)
{
    const weft_stage *stage = shape->stage;
    if (!is_integer_product(stage) ||
        stage->reducing.axis_count != stage->axis_count - stage->rank ||
        !can_pack_weights(rules, shape))
        return (dot_choice){NULL, -1, 0};
    dot_choice dot = choose_dot(rules, shape, &stage->reducing, shape->data_factor);
    return dot.instruction && weights_axis(shape, stage->rank + dot.depth) >= 0
               ? dot
               : (dot_choice){NULL, -1, 0};
}

/* The weights of a vector of columns have to be one dense load, and its data either a broadcast or
 * a dense load too. A copy that the product's form has added will be laid out to suit. */
static bool suits_column_vectors(const planner *rules, const product *shape, int lanes)
{
    return shape->columns > lanes * rules->parameters->least_lane_use &&
           (can_pack_weights(rules, shape) || is_dense_in_columns(shape, shape->weights)) &&
           (shape->shared_columns >= lanes || is_dense_in_columns(shape, shape->data) ||
            (is_depthwise(shape) &&
             is_operand(rules, producer_of(rules->schedule, shape->data->tensor))));
}

bool choose_tile_vectors(const planner *rules, product *shape, tile_config *config)
{
    int64_t bytes = (int64_t)weft_type_size(shape->stage->reducing.element[0]->type);
    int lanes = (int)greater(rules->target->vector_bytes / bytes, 1);
    *config = (tile_config){
        .column_lanes = lanes, .rows = 1, .columns = rules->parameters->dot_product_columns};
    dot_choice dot = choose_tile_dot(rules, shape);
    if (dot.instruction) {
        shape->depth_axis = shape->stage->rank + dot.depth;
        config->dot_group = dot.instruction->group;
        config->dot_cost = dot.instruction->cost;
        config->column_lanes = dot.instruction->is_vector ? lanes : 1;
    }
    int along = depth_vector_axis(rules, shape);
    if (along >= 0) {
        shape->depth_axis = along;
        config->dot_group = lanes;
        config->has_depth_vectors = true;
        config->column_lanes = 1;
    }
    return shape->columns > 1 &&
           (config->column_lanes == 1 || suits_column_vectors(rules, shape, lanes));
}

static double count_nearest_rows(const product_survey *found)
{
    return found->row_dimension >= 0 ? found->loops.dimensions[found->row_dimension].extent : 1;
}

/* Each tile of rows reads the same panel of weights again, so that should stay in the cache. */
static bool misses_cache(const planner *rules, const product *shape, const product_survey *found,
                         int columns)
{
    const weft_target *target = rules->target;
    double bytes = found->loops.terms * columns * (double)weft_type_size(shape->weights->type);
    return count_nearest_rows(found) > 1 && target->has_large_caches &&
           bytes > rules->parameters->cache_slack * (double)target->core_cache_bytes;
}

/* A window's loops, and those of dot products and narrow weights, are split for other ends. A
 * depth of run-time length needs the stack for its subtotals. */
static bool can_block_depth(const product *shape, const product_survey *found)
{
    const weft_stage *stage = shape->stage;
    return found->loops.dimension_count == found->loops.first_reducing + 1 &&
           last_dimension(&found->loops)->is_constant &&
           shape->weights->type == stage->reducing.element[0]->type && shape->depth_axis < 0 &&
           !shape->has_inner_stage;
}

/* The time that one term takes for all the tiles, along the nearest rows and all the columns. */
static double tiling_cost(const planner *rules, const product *shape, const product_survey *found,
                          int lanes, int rows, int vectors)
{
    const rule_parameters *parameters = rules->parameters;
    double all_rows = count_nearest_rows(found);
    double whole = tile_step_cost(rules, rows, vectors, is_depthwise(shape));
    double partial = tile_step_cost(rules, fmod(all_rows, rows), vectors, is_depthwise(shape));
    double cost = ceil(shape->columns / lanes / vectors) *
                  (floor(all_rows / rows) * whole + parameters->partial_tile_penalty * partial);
    bool misses = misses_cache(rules, shape, found, vectors * lanes);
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

/* Whether the innermost loop is that of a padded window along the rows, as over a planar image. It
 * is unrolled, and then the data of each row stays in a register for the taps of its neighbours. */
static bool shares_data_among_rows(const planner *rules, const product *shape,
                                   const product_survey *found)
{
    return rules->target->is_out_of_order && found->row_dimension >= 0 && shape->depth_axis < 0 &&
           find_border_axes(shape, &found->loops.dimensions[found->row_dimension]) &
               last_dimension(&found->loops)->mask &&
           has_reducing_dimension(&found->loops);
}

/* The rows whose accumulators fit beside a row of weights and one value of the data. */
static int most_rows(const planner *rules, const product *shape, const product_survey *found,
                     const tile_config *config, int vectors)
{
    const rule_parameters *parameters = rules->parameters;
    bool has_vectors = config->column_lanes > 1 || config->has_depth_vectors;
    int registers = has_vectors ? rules->target->vector_registers : parameters->scalar_registers;
    int row_registers =
        vectors + (!is_depthwise(shape) && shares_data_among_rows(rules, shape, found));
    int rows = (registers - vectors - (int)greater(config->dot_cost, 1)) / row_registers;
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
        if (!allows_vectors(rules, shape, lanes, vectors) || (shared && vectors % shared))
            continue;
        int most = most_rows(rules, shape, found, config, vectors);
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

/* Sums in scalar registers are few. With vectors, those of one row are finished as one vector.
 * Without, each operand is unpacked first, and a square tile shares that work best. */
static void size_scalar_dots(const planner *rules, const product_survey *found, tile_config *config)
{
    bool is_square = !rules->target->vector_bytes && found->row_dimension >= 0;
    config->rows = is_square ? 2 : 1;
    config->columns = rules->parameters->dot_product_columns / config->rows;
}

/* Narrow weights divide the index of the depth by constants. Loops of those lengths make the place
 * in a byte a constant, and let a block's scale stay in a register. */
static void find_weight_periods(const planner *rules, const product *shape, const dimension *depth,
                                tile_config *config)
{
    const weft_stage *stage = shape->stage;
    pointer_list nodes = {0};
    weft_expr *const *factors = stage->reducing.element[0]->operands;
    collect_nodes(&(pointer_list){1, (void *[]){factors[factors[0] == shape->data_factor]}},
                  &nodes);
    FOR_EACH (const weft_expr, node, nodes) {
        if (family_of(node->kind) != FAMILY_DIVISION || depth->count > 1 ||
            node->operands[0] != stage->axes[depth->axes[0]] || !is_constant(node->operands[1]))
            continue;
        int period = (int)lesser(node->operands[1]->integer, MAX_BLOCK);
        int *longest = period <= rules->parameters->most_weights_per_byte
                           ? &config->weights_per_byte
                           : &config->weights_per_scale;
        *longest = (int)greater(*longest, period);
    }
}

/* A panel that is too long for the cache is used a block at a time, by as many tiles as can keep
 * their sums on the stack meanwhile. */
static void choose_depth_blocks(const planner *rules, const product *shape,
                                const product_survey *found, tile_config *config)
{
    const rule_parameters *parameters = rules->parameters;
    const weft_target *target = rules->target;
    double tiles = ceil(count_nearest_rows(found) / config->rows);
    if (tiles < 2 || !can_block_depth(shape, found) ||
        !misses_cache(rules, shape, found, config->columns))
        return;
    double row_bytes = config->columns * (double)weft_type_size(shape->weights->type);
    double most_tiles = floor((double)target->stack_bytes * parameters->depth_block_stack_share /
                              (row_bytes * config->rows));
    config->block_tiles = (int)ceil(tiles / ceil(tiles / most_tiles));
    config->depth_block = (int)power_of_two_below((double)target->core_cache_bytes *
                                                  parameters->depth_block_cache_share / row_bytes);
}

/* Weights that are used once come straight from memory. A core fetches several streams much faster
 * than one, so each cache line of the tile then gets a panel of its own. */
int choose_panel(const planner *rules, const product *shape, const tile_config *config)
{
    const weft_target *target = rules->target;
    int64_t column_bytes =
        (int64_t)weft_type_size(shape->weights->type) * greater(config->dot_group, 1);
    int line = (int)(CACHE_LINE_BYTES / column_bytes);
    bool is_streamed =
        target->has_large_caches && shape->rows <= config->rows &&
        likely_bytes(rules, shape->weights->tensor) > (double)target->core_cache_bytes;
    int panel = is_streamed ? line : config->columns;
    if (config->shared_panel)
        panel = config->shared_panel;
    return config->columns % panel || panel % config->column_lanes ? config->columns : panel;
}

void choose_tile_size(const planner *rules, const product *shape, const product_survey *found,
                      tile_config *config)
{
    const rule_parameters *parameters = rules->parameters;
    const weft_target *target = rules->target;
    if (config->dot_group && config->column_lanes == 1 && !config->has_depth_vectors)
        size_scalar_dots(rules, found, config);
    else
        search_tile_sizes(rules, shape, found, config);
    if (!config->dot_group && !shape->has_inner_stage && has_reducing_dimension(&found->loops))
        find_weight_periods(rules, shape, last_dimension(&found->loops), config);
    /* Weights that are too large for the cache are read once, and the data many times instead. */
    config->has_columns_outermost =
        (weight_bytes(rules, shape) > (double)target->core_cache_bytes &&
         !shape->has_inner_stage) ||
        chain_of(rules, shape->stage);
    choose_depth_blocks(rules, shape, found, config);

    unroll_config *unroll = &config->unroll;
    unroll->body_size = (double)config->rows * config->columns / config->column_lanes;
    unroll->limit =
        fmax(target->code_budget / parameters->tile_unroll_divisor, parameters->least_tile_unroll);
    if (target->is_single_issue && is_depthwise(shape))
        unroll->limit = fmax(unroll->limit, parameters->least_depthwise_unroll);
    /* A square tile has no register to spare for the overlap of two turns. */
    if (target->is_single_issue && config->dot_group && config->rows == 1)
        config->depth_unroll = (int)(unroll->limit / unroll->body_size);
    unroll->border_limit = target->code_budget / parameters->border_unroll_divisor;
    /* Merging lanes makes a tile's code long, and partitioning has to afford a copy for each
     * border. */
    if (config->has_depth_vectors)
        unroll->border_limit = 0;
    if (config->rows > 1)
        unroll->border_axes =
            find_border_axes(shape, &found->loops.dimensions[found->row_dimension]);
}
