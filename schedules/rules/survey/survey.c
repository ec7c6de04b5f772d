/* Strides come from the offsets that the stage really reads and writes, after fusion. That is why
 * a transpose before or after an operator changes its loops and costs nothing. */
#include "schedules/rules/survey/survey.h"

#include <math.h>

/* Vector loads up to this stride become dense loads and shuffles. Longer ones go lane by lane. */
static const double MOST_SHUFFLED_STRIDE = 8;

typedef struct memory_access {
    weft_expr *offset;
    double element_bytes;
    double bytes;
    bool is_store;
    bool is_in_reduction;
    weft_expr *strides[MAX_AXES]; /* NULL where the offset is not linear */
} memory_access;

typedef struct surveyor {
    survey found;
    pointer_list accesses;
    double largest_bytes;
    uint32_t apart;
    uint32_t scalar;
    double merge_cost;
    double narrowest;
    double widest;
} surveyor;

static void add_access(surveyor *self, weft_expr *read, bool is_store, bool is_in_reduction)
{
    const weft_stage *stage = self->found.stage;
    memory_access *each = ARENA_NEW(stage->context, memory_access, 1);
    double size = (double)weft_type_size(read->type);
    *each = (memory_access){read_offset(stage->schedule, read),
                            size,
                            size * estimate(tensor_element_count(read->tensor)),
                            is_store,
                            is_in_reduction,
                            {0}};
    for (int i = 0; i < stage->axis_count; i++) {
        weft_expr *stride = linear_stride(each->offset, stage->axes[i], NULL);
        each->strides[i] = stride ? simplify(stride) : NULL;
    }
    self->largest_bytes = fmax(self->largest_bytes, each->bytes);
    if (!is_store)
        self->found.bytes_read = fmax(self->found.bytes_read, each->bytes);
    list_append(stage->context, &self->accesses, each);
}

static void find_accesses(surveyor *self)
{
    const weft_stage *stage = self->found.stage;
    pointer_list inside = {0};
    pointer_list outside = {0};
    element_exprs(stage, &inside);
    value_exprs(stage, &outside);
    pointer_list reads = reads_in(&inside);
    FOR_EACH (weft_expr, read, reads)
        add_access(self, read, false, true);
    reads = reads_in(&outside);
    FOR_EACH (weft_expr, read, reads)
        add_access(self, read, false, false);
    for (int k = 0; k < stage->result_count; k++)
        add_access(self,
                   make_read(stage->results[k].tensor, stage->places ? stage->places : stage->axes,
                             make_bool(stage->context, true)),
                   true, false);
    self->found.element_cost = operation_cost(&inside);
    self->found.value_cost = operation_cost(&outside);
    self->merge_cost = operation_cost(&(pointer_list){
        stage->reduces ? stage->reducing.state_count : 0, (void **)stage->reducing.merged});
}

/* An axis that a condition or a range uses would turn into a quotient there if it were fused. */
static void find_entangled_axes(surveyor *self)
{
    const weft_stage *stage = self->found.stage;
    pointer_list exprs = stage_exprs(stage);
    pointer_list nodes = {0};
    collect_nodes(&exprs, &nodes);
    FOR_EACH (weft_expr, node, nodes) {
        bool compares =
            is_comparison(node->kind) || node->kind == EXPR_MIN || node->kind == EXPR_MAX;
        if (compares && node->operands[0]->type == WEFT_INDEX)
            self->apart |= axes_used(stage, node);
    }
    for (int i = 0; i < stage->axis_count; i++) {
        uint32_t used =
            axes_used(stage, stage->begins[i]) | axes_used(stage, axis_loop(stage, i)->extent);
        self->scalar |= used;
        self->apart |=
            used | (used || axis_loop(stage, i)->extent->contents & HAS_READ ? 1U << i : 0);
    }
}

static double stride_of(const memory_access *each, int axis)
{
    weft_expr *stride = each->strides[axis];
    if (!stride)
        return INFINITY;
    return is_constant(stride) ? fabs((double)stride->integer) : fmax(estimate(stride), 64);
}

static double shortest_stride(const surveyor *self, int axis)
{
    double shortest = INFINITY;
    double fallback = INFINITY;
    FOR_EACH (const memory_access, each, self->accesses) {
        double bytes = stride_of(each, axis) * each->element_bytes;
        if (bytes > 0 && each->bytes * 4 >= self->largest_bytes)
            shortest = fmin(shortest, bytes + (each->is_store ? 0 : 0.5));
        if (bytes > 0)
            fallback = fmin(fallback, bytes);
    }
    return isinf(shortest) ? fallback : shortest;
}

/* The order of two axes in the largest access that is linear in both. */
static bool is_outside(const surveyor *self, const run *left, const run *right)
{
    if (left->reduces != right->reduces)
        return right->reduces;
    if (self->found.stage->places)
        return false;
    if (!left->reduces && self->found.stage->reduces) {
        const memory_access *best = NULL;
        FOR_EACH (const memory_access, each, self->accesses) {
            double first = stride_of(each, left->axes[0]);
            double second = stride_of(each, right->axes[0]);
            if (first > 0 && second > 0 && isfinite(first + second) &&
                (!best || each->bytes > best->bytes))
                best = each;
        }
        if (best)
            return stride_of(best, left->axes[0]) > stride_of(best, right->axes[0]);
    }
    return isfinite(left->stride) && left->stride > right->stride;
}

static bool can_join(const surveyor *self, const run *outer, const run *inner)
{
    const weft_stage *stage = self->found.stage;
    if (outer->reduces != inner->reduces || (outer->mask | inner->mask) & self->apart)
        return false;
    int last = outer->axes[outer->count - 1];
    int next = inner->axes[0];
    FOR_EACH (const memory_access, each, self->accesses)
        if (!each->strides[last] || !each->strides[next] ||
            each->strides[last] !=
                fold(EXPR_MUL, each->strides[next], axis_loop(stage, next)->extent))
            return false;
    return true;
}

static void add_run(surveyor *self, int axis, double extent)
{
    survey *found = &self->found;
    const weft_loop *loop = axis_loop(found->stage, axis);
    run added = {1,
                 {axis},
                 1U << axis,
                 loop->reduces,
                 is_constant(loop->extent),
                 extent,
                 shortest_stride(self, axis)};
    *(loop->reduces ? &found->taps : &found->outputs) *= extent;
    int at = found->run_count++;
    for (; at > 0 && is_outside(self, &added, &found->runs[at - 1]); at--)
        found->runs[at] = found->runs[at - 1];
    found->runs[at] = added;
}

static void join_runs(surveyor *self)
{
    survey *found = &self->found;
    int kept = 0;
    for (int i = 0; i < found->run_count; i++) {
        const run *next = &found->runs[i];
        run *last = kept ? &found->runs[kept - 1] : NULL;
        if (!last || !can_join(self, last, next)) {
            found->first_reducing += !next->reduces;
            found->runs[kept++] = *next;
            continue;
        }
        last->axes[last->count++] = next->axes[0];
        last->mask |= next->mask;
        last->is_constant &= next->is_constant;
        last->extent *= next->extent;
        last->stride = next->stride;
    }
    found->run_count = kept;
}

static void find_runs(surveyor *self, const double *extents)
{
    const weft_stage *stage = self->found.stage;
    for (int i = 0; i < stage->axis_count; i++) {
        weft_expr *whole = axis_loop(stage, i)->extent;
        bool is_part = extents && i < stage->rank && extents[i] < estimate(whole);
        self->apart |= is_part ? 1U << i : 0;
        if (is_part ? extents[i] > 1 : whole->high > 1)
            add_run(self, i, is_part ? extents[i] : estimate(whole));
    }
    join_runs(self);
}

static void find_widths(surveyor *self, int axis)
{
    const weft_stage *stage = self->found.stage;
    self->narrowest = 8;
    self->widest = 1;
    FOR_EACH (const memory_access, each, self->accesses) {
        if (stride_of(each, axis) == 0 ||
            (each->is_store && each->bytes * 16 < self->largest_bytes))
            continue;
        self->narrowest = fmin(self->narrowest, each->element_bytes);
        self->widest = fmax(self->widest, each->element_bytes);
    }
    pointer_list exprs = stage_exprs(stage);
    pointer_list nodes = {0};
    collect_nodes(&exprs, &nodes);
    FOR_EACH (const weft_expr, node, nodes)
        if (node->type != WEFT_INDEX && node->contents & HAS_READ && node->kind != EXPR_READ)
            self->widest = fmax(self->widest, (double)weft_type_size(node->type));
    self->narrowest = fmax(fmin(self->narrowest, self->widest), self->widest / 4);
}

static double access_cost(const memory_access *each, int axis, double lanes)
{
    double stride = axis < 0 ? 0 : stride_of(each, axis);
    if (stride <= 1)
        return 1;
    if (!each->is_store && stride <= MOST_SHUFFLED_STRIDE)
        return 1 + stride / 2;
    return 1.5 * lanes;
}

/* The work of the stage with `vector` vectorized, or with none if that is NULL. */
static double work_with(const surveyor *self, const run *vector, double lanes)
{
    const survey *found = &self->found;
    int axis = vector ? vector->axes[vector->count - 1] : -1;
    double used = vector ? fmin(lanes, vector->extent) : 1;
    double inside = found->stage->reduces ? found->element_cost + self->merge_cost : 0;
    double outside = found->value_cost;
    FOR_EACH (const memory_access, each, self->accesses) {
        bool is_vector = vector && (each->is_in_reduction || !vector->reduces);
        *(each->is_in_reduction ? &inside : &outside) +=
            access_cost(each, is_vector ? axis : -1, used);
    }
    double share = vector && vector->extent > 0 ? ceil(vector->extent / lanes) / vector->extent : 1;
    if (vector && vector->reduces)
        return found->outputs *
               (found->taps * share * inside + log2(used) * (1 + self->merge_cost) + 1 + outside);
    bool is_scan = found->stage->reduces && found->stage->reducing.is_scan;
    return found->outputs * share * (found->taps * inside + (is_scan ? found->taps : 1) * outside);
}

static bool can_vectorize(const surveyor *self, int index)
{
    const weft_stage *stage = self->found.stage;
    const run *axes = &self->found.runs[index];
    if (stage->places)
        return index + 1 == self->found.run_count;
    return axes->reduces ? !stage->reducing.is_scan : !(axes->mask & self->scalar);
}

static void choose_vector(surveyor *self)
{
    survey *found = &self->found;
    found->work = work_with(self, NULL, 1);
    for (int i = found->run_count - 1; i >= 0; i--) {
        const run *axes = &found->runs[i];
        find_widths(self, axes->axes[axes->count - 1]);
        double lanes = found->stage->schedule->target->vector_bytes / self->narrowest;
        if (lanes < 2 || !can_vectorize(self, i))
            continue;
        double work = work_with(self, axes, lanes);
        if (work >= found->work)
            continue;
        found->work = work;
        found->vector = i;
        found->lanes = (int)lanes;
        found->registers = (int)(self->widest / self->narrowest);
    }
}

survey survey_stage(const weft_stage *stage, constraints given)
{
    surveyor self = {{stage, .outputs = 1, .taps = 1, .vector = -1, .lanes = 1, .registers = 1},
                     .apart = given.apart,
                     .scalar = given.scalar};
    find_accesses(&self);
    find_entangled_axes(&self);
    find_runs(&self, given.extents);
    choose_vector(&self);
    self.found.element_cost += self.merge_cost;
    return self.found;
}

int vector_width(const survey *self)
{
    if (self->vector < 0)
        return 1;
    const weft_stage *stage = self->stage;
    const run *axes = &self->runs[self->vector];
    int width = self->lanes;
    while (width > 2 && axes->extent * 2 <= width && axes->is_constant)
        width /= 2;
    if (is_device(stage->schedule->target))
        return width;
    int states = stage->reduces ? stage->reducing.state_count : 1;
    const weft_target *target = stage->schedule->target;
    /* A long formula is one chain of dependent steps too. */
    bool waits = stage->reduces || (self->value_cost > 16 && target->has_threads);
    int most = waits ? target->vector_registers / 2 : 1;
    most = (int)lesser(most / states, self->element_cost > 16 ? 2 : 4) / self->registers;
    /* Each further register of a reduced axis costs one more merge, so it has to be well used. */
    double room = axes->reduces ? self->taps / 4 : axes->extent;
    bool is_dense = axes->stride * self->lanes <= 1.5 * target->vector_bytes;
    for (int count = 2; is_dense && count <= most && width < MAX_LANES; count *= 2)
        if (width * 2 <= fmin(room, axes->extent))
            width *= 2;
    return width;
}
