/* The loops of one stage on a processor: their order, the vector loop, and unrolling. */
#include "schedules/rules/cpu/cpu.h"
#include "schedules/rules/review.h"

#include <math.h>

bool wants_whole_rows(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    if (!vectorizes_outputs(found) || !has_reducing_dimension(found) ||
        found->stage->reducing.is_scan)
        return false;
    const dimension *rows = last_dimension(found);
    /* Long columns suffer far more from strips than short ones do from whole rows. */
    bool is_large = found->bytes_read >= (double)rules->target->core_cache_bytes ||
                    (rules->target->has_large_caches && may_grow_large(rules, found->stage));
    return rows->extent >= parameters->least_row_tile_rows && isfinite(rows->stride) &&
           vector_dimension(found)->extent >= 2 * found->vector.width && is_large &&
           has_uniform_extent(axis_loop(found->stage, rows->axes[0]));
}

/* Cuts a row into the fewest tiles whose accumulators fit, all of about one size. */
static int64_t choose_row_tile(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    double bytes = fmin(parameters->row_tile_bytes,
                        (double)rules->target->stack_bytes * parameters->row_tile_stack_share);
    double columns = vector_dimension(found)->extent;
    if (!vector_dimension(found)->is_constant)
        columns = fmax(columns, bytes / (double)state_bytes(found->stage));
    double tiles = ceil(columns / (bytes / (double)state_bytes(found->stage)));
    return (int64_t)ceil(ceil(columns / found->vector.width) / tiles);
}

/* Unroll-and-jam needs outputs that lie closer together than their terms, with equal ranges. */
static bool is_worth_jamming(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    if (rules->target->vector_bytes || !found->first_reducing || !has_reducing_dimension(found) ||
        found->stage->reducing.is_scan)
        return false;
    for (int i = found->first_reducing; i < found->dimension_count; i++)
        if (axis_loop(found->stage, found->dimensions[i].axes[0])->extent->contents & HAS_AXIS)
            return false;
    const dimension *outputs = &found->dimensions[found->first_reducing - 1];
    return found->terms >= parameters->least_jammed_terms &&
           found->term_cost <= parameters->most_jammed_term_cost &&
           outputs->extent >= parameters->jammed_outputs &&
           outputs->stride <= last_dimension(found)->stride;
}

/* The merge of a row's lanes can take longer than its terms. Jammed rows merge theirs together. */
static bool has_short_rows(const planner *rules, const survey *found)
{
    const rule_parameters *parameters = rules->parameters;
    if (!rules->target->has_large_caches || !vectorizes_reduction(found) ||
        !found->first_reducing || found->stage->reducing.is_scan || !has_constant_terms(found) ||
        found->term_cost > parameters->long_formula_cost)
        return false;
    return found->terms <= parameters->most_short_row_vectors * found->vector.lanes &&
           found->dimensions[found->first_reducing - 1].extent >= parameters->short_row_registers;
}

static void jam_short_rows(const planner *rules, const survey *found, cpu_config *config)
{
    int registers = found->vector.registers * found->stage->reducing.state_count;
    config->jammed_outputs = (int)greater(rules->parameters->short_row_registers / registers, 2);
    config->vector.width = (int)lesser(found->vector.width, found->vector.lanes);
}

/* The shortest run that a flattened axis is read in: the least k of any `axis % k`, or 0. */
static int64_t shortest_run(const weft_stage *stage, int axis)
{
    pointer_list exprs = stage_exprs(stage);
    pointer_list nodes = {0};
    collect_nodes(&exprs, &nodes);
    int64_t least = 0;
    FOR_EACH (weft_expr, node, nodes) {
        const weft_expr *rest = node->kind == EXPR_FLOOR_MOD ? simplify(node) : node;
        if (rest->kind == EXPR_FLOOR_MOD && rest->operands[0] == stage->axes[axis] &&
            is_constant(rest->operands[1]) && (!least || rest->operands[1]->integer < least))
            least = rest->operands[1]->integer;
    }
    return least;
}

/* A vector that may straddle two runs has to be gathered. One that starts afresh in each run is
 * dense, at the price of a partial vector at its end, and of more code than firmware should pay. */
static int64_t choose_run(const planner *rules, const survey *found)
{
    if (found->stage->reduces || found->stage->places || !vectorizes_outputs(found) ||
        !rules->target->has_large_caches)
        return 0;
    const dimension *axes = vector_dimension(found);
    int64_t run = shortest_run(found->stage, axes->axes[0]);
    int width = found->vector.width;
    if (axes->count > 1 || run * 2 <= width || run % width == 0 || (double)run >= axes->extent)
        return 0;
    double idle_share = (double)(width - run % width) / (double)run;
    double cost = found->value_cost + found->accesses.count;
    return idle_share * cost < access_cost(rules, INFINITY, found->vector.lanes, false) ? run : 0;
}

static cpu_config choose_loops(const planner *rules, const survey *found, bool has_members)
{
    const rule_parameters *parameters = rules->parameters;
    bool is_in_group = has_members || found->stage->computed_at;
    cpu_config config = {
        .vector = found->vector,
        .tile_rows = parameters->row_tile_rows,
        .jammed_dimension = found->first_reducing - 1,
        .unroll.limit = rules->target->code_budget / parameters->window_unroll_divisor,
    };
    if (!is_in_group && wants_whole_rows(rules, found))
        config.tile_vectors = choose_row_tile(rules, found);
    if (!is_in_group && is_worth_jamming(rules, found))
        config.jammed_outputs = parameters->jammed_outputs;
    if (!is_in_group)
        config.run_length = choose_run(rules, found);
    if (found->stage->ordered ||
        (rules->target->is_single_issue && is_operand(rules, found->stage)))
        config.unrolled_copies = parameters->unrolled_copies;
    if (!has_members && has_short_rows(rules, found))
        jam_short_rows(rules, found, &config);
    choose_window_loops(rules, found, is_in_group, &config);
    vector_config vector = config.vector;
    double registers = fmax(1, (double)vector.width * busy_registers(rules, found) / vector.lanes);
    config.unroll.body_size = (found->term_cost + 1) * registers;
    return config;
}

typedef struct cpu_loops {
    weft_loop *of_dimension[MAX_AXES]; /* of one that was split, the outer part; NULL if joined */
    /* Inside the reduction, from the outside in. Each may be NULL. */
    weft_loop *tile;     /* the vectors of a tile, or of a run */
    weft_loop *unrolled; /* the rows of a tile, the jammed outputs, or the vectors of joined rows */
    weft_loop *vector;
} cpu_loops;

static bool split_joined_rows(planner *rules, const survey *found, const cpu_config *config,
                              cpu_loops *self)
{
    weft_loop **row = &self->of_dimension[config->vector.dimension];
    weft_loop *rows = split_off(rules, row - 1, config->joined_rows);
    if (!rows)
        return false;
    /* Only neighbouring loops can be fused. */
    loop_list order = {0};
    push_unit_loops(&order, found, false);
    push_loops(&order, config->vector.dimension, self->of_dimension);
    push_loop(&order, rows);
    push_loop(&order, *row);
    reorder_if_needed(rules, &order);
    if (!accepted(rules, weft_fuse(rows, *row, &self->unrolled)))
        return false;
    *row = NULL;
    self->vector = split_off(rules, &self->unrolled, config->vector.width);
    return self->vector != NULL;
}

static bool split_loops(planner *rules, const survey *found, const cpu_config *config,
                        cpu_loops *self)
{
    weft_loop **loops = self->of_dimension;
    if (!fuse_dimensions(rules, found, loops))
        return false;
    if (config->joined_rows)
        return split_joined_rows(rules, found, config, self);
    if (config->run_length) {
        /* The quotients cancel only if a vector is no longer than the run. */
        int width = config->vector.width / (config->vector.width > config->run_length ? 2 : 1);
        self->tile = split_off(rules, &loops[config->vector.dimension], config->run_length);
        self->vector = self->tile ? split_off(rules, &self->tile, width) : NULL;
        return self->vector != NULL;
    }
    if (config->vector.dimension >= 0) {
        self->vector = split_off(rules, &loops[config->vector.dimension], config->vector.width);
        if (!self->vector)
            return false;
    }
    if (config->tile_vectors > 1)
        self->tile = split_off(rules, &loops[config->vector.dimension], config->tile_vectors);
    if (self->tile)
        self->unrolled = split_off(rules, &loops[found->dimension_count - 1], config->tile_rows);
    else if (config->jammed_outputs)
        self->unrolled = split_off(rules, &loops[config->jammed_dimension], config->jammed_outputs);
    return true;
}

static loop_list order_loops(planner *rules, const survey *found, const cpu_config *config,
                             const cpu_loops *self, uint32_t shared)
{
    loop_list outer = {0};
    for (int i = 0; i < found->first_reducing; i++)
        if (found->dimensions[i].mask & shared)
            push_loop(&outer, self->of_dimension[i]);
    for (int i = 0; i < found->first_reducing; i++)
        if (!(found->dimensions[i].mask & shared))
            push_loop(&outer, self->of_dimension[i]);

    loop_list order = {0};
    push_unit_loops(&order, found, false);
    push_loops(&order, outer.count, outer.items);
    push_unit_loops(&order, found, true);
    int end = found->dimension_count - config->jams_outside_last_loop;
    push_loops(&order, end - found->first_reducing, &self->of_dimension[found->first_reducing]);
    push_loop(&order, self->tile);
    push_loop(&order, self->unrolled);
    push_loops(&order, found->dimension_count - end, &self->of_dimension[end]);
    push_loop(&order, self->vector);
    reorder_if_needed(rules, &order);
    return outer;
}

loop_list arrange_on_cpu(planner *rules, const survey *found, uint32_t shared)
{
    cpu_config config = choose_loops(rules, found, shared != 0);
    review_loops(rules, found, &config);
    cpu_loops loops = {.vector = NULL};
    if (!split_loops(rules, found, &config, &loops))
        return (loop_list){0};
    loop_list outer = order_loops(rules, found, &config, &loops, shared);
    if (loops.vector)
        accepted(rules, weft_vectorize(loops.vector));
    if (config.unrolled_copies && outer.count)
        unroll_partly(rules, &outer.items[outer.count - 1], config.unrolled_copies);
    if (loops.unrolled)
        accepted(rules, weft_unroll(loops.unrolled));
    if (config.has_row_subtotals)
        accepted(rules, weft_subtotal(loops.of_dimension[found->first_reducing]));
    /* A tile's rows, and jammed scalars, are all that one turn of the reduction needs. */
    if (!loops.unrolled || (loops.vector && !loops.tile))
        unroll_reduction(rules, found->dimension_count - found->first_reducing,
                         &loops.of_dimension[found->first_reducing], config.unroll);
    return outer;
}
