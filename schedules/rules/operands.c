/* The data of integer products. A layer offers forms that first copy it into another type, pad it,
 * or gather its windows into patches. This file chooses one, and lays out and places its copies. */
#include "schedules/rules/operands.h"

#include "schedules/rules/cpu/cpu.h"

#include <math.h>

bool is_operand(const planner *rules, const weft_stage *stage)
{
    return stage && map_get(&rules->operands, stage);
}

/* The one tensor that the factor reads. */
static weft_tensor *source_of(weft_expr *factor)
{
    pointer_list reads = reads_in(&(pointer_list){1, (void *[]){factor}});
    return reads.count ? ((weft_expr *)reads.items[0])->tensor : NULL;
}

/* The work of the copies that only this form has. */
static double copying_work(const planner *rules, const weft_tensor *tensor)
{
    if (!tensor || !tensor->formula || producer_of(rules->schedule, tensor))
        return 0;
    double vectors = likely_bytes(rules, tensor) / fmax(rules->target->vector_bytes, 1);
    pointer_list reads = {0};
    formula_reads(tensor->formula, &reads);
    double work = vectors * rules->parameters->store_cost;
    FOR_EACH (const weft_expr, read, reads)
        work += copying_work(rules, read->tensor);
    return work;
}

static double work_in_form(const planner *rules, const product *shape, const formula *form)
{
    const reduction *reducing = form->reduction;
    weft_expr *term = reducing ? integer_product(reducing) : NULL;
    if (!term)
        return INFINITY;
    const weft_tensor *first = source_of(term->operands[0]);
    weft_expr *data = term->operands[first && first->values];
    dot_choice dot = choose_dot(rules, shape, reducing, data);
    bool waits_for_loads = dot.instruction && rules->target->is_single_issue;
    double cost = dot.cost * (waits_for_loads ? rules->parameters->single_issue_dot_factor : 1);
    if (simplify(reducing->condition)->low == 0 && rules->target->is_bare_metal)
        cost *= 1 + rules->parameters->padding_test_share;
    return cost * output_count(rules, shape->stage) * term_count(rules, shape->stage) +
           copying_work(rules, source_of(data));
}

/* The cheapest of the forms that the product offers, or NULL if that is its own. */
static const alternative *cheapest_form(const planner *rules, const product *shape, double *work)
{
    const weft_tensor *tensor = shape->stage->results[0].tensor;
    const alternative *best = NULL;
    *work = work_in_form(rules, shape, tensor->formula);
    FOR_EACH (const alternative, offer, tensor->alternatives) {
        double offered = work_in_form(rules, shape, offer->tensor->formula);
        best = offered < *work ? offer : best;
        *work = fmin(*work, offered);
    }
    return best;
}

double integer_product_work(const planner *rules, const product *shape)
{
    double work = 0;
    cheapest_form(rules, shape, &work);
    return work;
}

static void choose_product_form(planner *rules, weft_stage *stage)
{
    product shape;
    double work = 0;
    const alternative *form =
        find_product(rules, stage, &shape) && has_constant_weights(&shape) && shape.columns > 1
            ? cheapest_form(rules, &shape, &work)
            : NULL;
    if (form)
        accepted(rules, weft_choose(stage, form->name));
}

void choose_product_forms(planner *rules)
{
    if (is_device(rules->target))
        return;
    pointer_list stages = list_stages(rules);
    pointer_map known = {0};
    FOR_EACH (weft_stage, stage, stages)
        map_put(&known, stage, stage);
    FOR_EACH (weft_stage, stage, stages)
        if (!is_scheduled(rules, stage) && stage->results[0].tensor->alternatives.count &&
            is_integer_product(stage))
            choose_product_form(rules, stage);
    for (weft_stage *stage = rules->schedule->stages; stage; stage = stage->next)
        if (!map_get(&known, stage))
            map_put(&rules->operands, stage, stage);
    map_clear(&known);
}

/* Makes one axis of a stage the fastest, and keeps the order of the others. */
static void store_axis_last(planner *rules, weft_stage *stage, int axis)
{
    const int *present = stage->results[0].storage.order;
    if (present[stage->rank - 1] == axis)
        return;
    int order[WEFT_MAX_RANK];
    int count = 0;
    for (int slot = 0; slot < stage->rank; slot++)
        if (present[slot] != axis)
            order[count++] = present[slot];
    order[count] = axis;
    accepted(rules, weft_store_as(stage, stage->rank, order));
}

void store_columns_last(planner *rules, const product *shape)
{
    if (!is_kept_in_memory(shape->stage) && !shape->stage->is_laid_out)
        store_axis_last(rules, shape->stage, shape->column_axis);
}

/* The last index of the read that uses `variable`, or -1. */
static int index_using(const weft_expr *read, const weft_expr *variable_expr)
{
    int index = read->tensor->rank - 1;
    while (index >= 0 && !depends_on(read->operands[index], variable_expr))
        index--;
    return index;
}

/* The stage of a chosen form that `stage` reads, or NULL. */
static weft_stage *operand_of(const planner *rules, const weft_stage *stage)
{
    FOR_EACH (weft_stage, source, stage->sources)
        if (is_operand(rules, source))
            return source;
    return NULL;
}

/* Gives the product a copy of its data, unless the data's own stage is free to change layout. */
static weft_stage *own_data(planner *rules, product *shape)
{
    weft_stage *source = producer_of(rules->schedule, shape->data->tensor);
    if (source && !is_scheduled(rules, source) && !is_kept_in_memory(source) &&
        !is_pinned(source) && source->readers.count == 1)
        return source;
    if (shape->data->tensor == shape->weights->tensor ||
        !accepted(rules,
                  weft_cache_read(shape->stage, input_name(rules->schedule, shape->data->tensor),
                                  &source)))
        return NULL;
    shape->data =
        make_read(source->results[0].tensor, shape->data->operands, read_guard(shape->data));
    return source;
}

static bool is_patches(const product *shape, const weft_stage *operand)
{
    return operand->rank > shape->stage->rank;
}

static weft_expr *main_read(const planner *rules, const weft_stage *stage)
{
    pointer_list reads = stage_reads(stage);
    return likely_largest_read(rules, &reads);
}

/* Patches are many times their source, so they are always made a tile at a time. A padded copy is
 * quickest to make whole, unless memory is scarce. */
static bool goes_inside(const planner *rules, const product *shape, const weft_stage *operand)
{
    if (!operand || is_patches(shape, operand))
        return operand != NULL;
    const weft_expr *source = main_read(rules, operand);
    return rules->target->is_bare_metal && source &&
           tensor_element_count(operand->results[0].tensor) != tensor_element_count(source->tensor);
}

void lay_out_operands(planner *rules, product *shape)
{
    const weft_stage *stage = shape->stage;
    weft_stage *data = operand_of(rules, stage);
    weft_stage *padded = data && is_patches(shape, data) ? operand_of(rules, data) : NULL;
    if (padded) /* its channels go last, as the patches' do */
        store_axis_last(rules, padded, 1);
    int along = shape->depth_axis >= 0 ? shape->depth_axis : shape->column_axis;
    int index = index_using(shape->data, stage->axes[along]);
    if (index >= 0 && stride_along(stage, shape->data, along) != 1 &&
        (data || shape->depth_axis >= 0)) {
        weft_stage *source = own_data(rules, shape);
        if (source)
            store_axis_last(rules, source, index);
    }
    shape->has_inner_stage = goes_inside(rules, shape, data);
}

/* Replaces the extents of a part of `reader` by those of the part of `source` that it reads. */
static void follow_read(const planner *rules, const weft_stage *reader, const weft_stage *source,
                        double *extents)
{
    rewriter part = {0};
    weft_expr *zero = make_index(rules->context, 0);
    for (int i = 0; i < reader->rank; i++)
        map_put(&part.done, reader->axes[i],
                make_ranged("part", VARIABLE_LOOP, zero, make_like(zero, extents[i])));
    pointer_list reads = stage_reads(reader);
    FOR_EACH (weft_expr, read, reads)
        for (int i = 0; read->tensor == source->results[0].tensor && i < source->rank; i++)
            extents[i] = (double)simplify(rewrite(&part, read->operands[i]))->high + 1;
    map_clear(&part.done);
}

/* Computes `operand` inside the first `count` loops over tiles. */
static void place_operand(planner *rules, const product *shape, const row_loops *rows, int count,
                          weft_stage *operand)
{
    const weft_stage *stage = shape->stage;
    double extents[WEFT_MAX_RANK] = {0};
    for (int axis = 0; axis < stage->rank; axis++) {
        extents[axis] = estimate(rules, axis_loop(stage, axis)->extent);
        for (int i = 0; i < count; i++)
            if (rows->loops.items[i]->axes >> axis & 1)
                extents[axis] = rows->tile_axes >> axis & 1 ? rows->tile_rows : 1;
    }
    for (const weft_stage *reader = stage; reader != operand; reader = operand_of(rules, reader))
        follow_read(rules, reader, operand_of(rules, reader), extents);
    if (!accepted(rules, weft_compute_at(operand, rows->loops.items[count - 1])))
        return;
    mark_scheduled(rules, operand);
    survey region = survey_stage(rules, operand, (constraints){.extents = extents});
    arrange_on_cpu(rules, &region, 0);
}

void place_operands(planner *rules, const product *shape, const row_loops *rows)
{
    int count = rows->loops.count;
    weft_stage *operand = count && shape->has_inner_stage ? operand_of(rules, shape->stage) : NULL;
    if (operand && is_patches(shape, operand)) {
        place_operand(rules, shape, rows, count, operand);
        operand = operand->computed_at ? operand_of(rules, operand) : NULL;
    }
    /* Neighbouring tiles of a row share most of their windows, so a whole row is padded at once. */
    if (goes_inside(rules, shape, operand))
        place_operand(rules, shape, rows, (int)greater(count - 1, 1), operand);
}
