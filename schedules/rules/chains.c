/* Finding chains of products, and the strips that they run in. tiling.c gives the root its loop
 * over strips. Within a strip, the stages between the products form fusion groups as usual. */
#include "schedules/rules/chains.h"

#include "schedules/rules/cpu/cpu.h"
#include "schedules/rules/grouping.h"

#include <math.h>

/* Constant weights are seldom small enough to be read again for each strip, and a layer that has
 * them is better off with one panel in the cache for all its rows. */
static bool find_chained_product(const planner *rules, weft_stage *stage, product *shape)
{
    return !is_scheduled(rules, stage) && find_product(rules, stage, shape) &&
           !has_constant_weights(shape) && !is_integer_product(stage) &&
           shape->shared_columns == MAX_LANES;
}

/* The axes that have more than one point, apart from the columns. */
static uint32_t outer_axes(const product *shape)
{
    uint32_t axes = 0;
    for (int i = 0; i < shape->stage->rank; i++)
        if (i != shape->column_axis && axis_loop(shape->stage, i)->extent->high > 1)
            axes |= 1U << i;
    return axes;
}

/* The last axis of the rows, or -1. */
static int strip_axis(const product *shape)
{
    uint32_t rows = outer_axes(shape) & shape->row_axes;
    int axis = shape->stage->rank - 1;
    while (axis >= 0 && !(rows >> axis & 1))
        axis--;
    return axis;
}

/* Whether the member is a product whose rows are the root's, so that it can start the chain. */
static bool starts_chain(const planner *rules, const member *candidate, const product *last)
{
    product first;
    if (!find_chained_product(rules, candidate->stage, &first))
        return false;
    int axis = strip_axis(&first);
    return axis >= 0 && candidate->root_axis[axis] == strip_axis(last) &&
           candidate->root_axis[first.column_axis] < 0;
}

/* Adds producers, the latest first, up to the first product. Each has to have all the root's outer
 * axes, or several strips would compute the same part of it. */
static bool grow_chain(const planner *rules, const product *last, fusion_group *group)
{
    pointer_list tried = {0};
    while (group->count < MAX_MEMBERS && tried.count < rules->parameters->most_group_candidates) {
        member candidate = {next_candidate(group, &tried), {0}};
        if (!candidate.stage)
            break;
        list_append(rules->context, &tried, candidate.stage);
        if (!can_move_inside(rules, candidate.stage) || link_of(rules, candidate.stage) ||
            outer_axes(last) & ~match_axes(group, &candidate))
            continue;
        group->members[group->count++] = candidate;
        product other;
        if (find_product(rules, candidate.stage, &other))
            return starts_chain(rules, &candidate, last);
    }
    return false;
}

/* 0 if the rows are too few for strips. A last strip that is partial runs under guards. */
static int choose_strip_rows(const planner *rules, const product *last)
{
    const rule_parameters *parameters = rules->parameters;
    weft_expr *rows = axis_loop(last->stage, strip_axis(last))->extent;
    int strip = parameters->strip_rows;
    if (is_constant(rows) && rows->integer % strip &&
        rows->integer % parameters->even_strip_rows == 0)
        strip = parameters->even_strip_rows;
    if (weight_bytes(rules, last) > (double)rules->target->core_cache_bytes)
        strip = parameters->long_strip_rows;
    double all = estimate(rules, rows);
    int64_t most = (int64_t)fmin(all - 1, parameters->most_strip_rows);
    rule_choice asked = {TOPIC_STRIP_ROWS, strip <= most ? strip : 0, 0, most};
    return (int)decide(rules, last->stage, asked);
}

static void link_stages(planner *rules, const product *last, const fusion_group *group, int rows)
{
    chain *whole = ARENA_NEW(rules->context, chain, 1);
    *whole = (chain){.root = last->stage, .strip_rows = rows};
    for (int i = group->count - 1; i >= 0; i--) {
        const member *each = &group->members[i];
        chain_link *link = ARENA_NEW(rules->context, chain_link, 1);
        link->whole = whole;
        for (int axis = 0; axis < each->stage->rank; axis++) {
            int of_root = each->root_axis[axis];
            link->extents[axis] = estimate(rules, axis_loop(each->stage, axis)->extent);
            if (of_root >= 0 && of_root != last->column_axis)
                link->extents[axis] = of_root == strip_axis(last) ? rows : 1;
        }
        list_append(rules->context, &whole->stages, each->stage);
        map_put(&rules->links, each->stage, link);
    }
}

void find_chains(planner *rules)
{
    if (is_device(rules->target))
        return;
    for (weft_stage *stage = rules->schedule->stages; stage; stage = stage->next) {
        product last;
        if (!find_chained_product(rules, stage, &last) || strip_axis(&last) < 0)
            continue;
        fusion_group group = group_of_root(rules, stage);
        int rows = grow_chain(rules, &last, &group) ? choose_strip_rows(rules, &last) : 0;
        if (rows > 1)
            link_stages(rules, &last, &group, rows);
    }
}

static bool gets_tile(const planner *rules, weft_stage *stage)
{
    product shape;
    tile_config config;
    if (!find_chained_product(rules, stage, &shape) || !choose_tile_vectors(rules, &shape, &config))
        return false;
    int axis = strip_axis(&shape);
    return axis >= 0 && strip_extents(rules, stage)[axis] == chain_of(rules, stage)->strip_rows;
}

void confirm_chain(planner *rules, const chain *found)
{
    if (gets_tile(rules, found->stages.items[0]) && gets_tile(rules, found->root))
        return;
    FOR_EACH (const weft_stage, stage, found->stages)
        map_put(&rules->links, stage, NULL);
}

void place_in_chain(planner *rules, weft_stage *stage)
{
    const chain *whole = chain_of(rules, stage);
    if (whole && whole->place && stage != whole->root && !stage->computed_at &&
        !stage->removed_because)
        accepted(rules, weft_compute_at(stage, whole->place));
}
