/* From a stage's loops to counters, the values of its axes, and the guards that keep those inside
 * their ranges. Each guard goes as far out as it can. */
#include "schedules/lowering/lowering.h"

typedef struct binding {
    nest *loops;
    const region *box;
    loop_table extents;
    loop_table values;
    pointer_list overruns;
    weft_expr *begins[MAX_AXES];
} binding;

weft_expr *at_point(nest *self, weft_expr *expr)
{
    return simplify(rewrite(&self->axes, expr));
}

/* Gives a value to each axis whose loops all have counters. */
static void settle_axes(binding *self)
{
    const weft_stage *stage = self->loops->stage;
    self->overruns.count = 0;
    gather_values(stage, &self->extents, &self->values, &self->overruns);
    map_clear(&self->loops->axes.done);
    for (int i = 0; i < stage->axis_count; i++) {
        if (!self->values.of[i])
            continue;
        weft_expr *value = make_binary(EXPR_ADD, self->begins[i], self->values.of[i]);
        value = at_point(self->loops, value);
        if (i < stage->rank && self->box)
            value = fold(EXPR_ADD, value, self->box->begins[i]);
        map_put(&self->loops->axes.done, stage->axes[i], value);
    }
}

/* An extent that varies with a loop further in gives way to its bound, and a guard. */
static weft_expr *relaxed_extent(const nest *loops, int position, weft_expr *extent)
{
    const weft_stage *stage = loops->stage;
    const weft_loop *loop = stage->loops[position];
    int64_t scheduled = stage->is_nontemporal && stage->places ? extent->high : loop->extent->high;
    weft_expr *most = make_index(extent->context, lesser(extent->high, scheduled));
    if (loop->kind == LOOP_VECTOR || loop->kind == LOOP_DOT || loop->kind == LOOP_UNROLLED ||
        loop->kind == LOOP_ITEMS)
        return most;
    weft_expr *bound = extent;
    for (int i = stage->loop_count - 1; bound && i > position; i--)
        if (loops->counters[i])
            bound = bound_over(bound, loops->counters[i], true);
    if (bound == extent)
        return extent;
    return bound ? fold(EXPR_MIN, bound, most) : most;
}

static void add_counter(binding *self, int position)
{
    nest *loops = self->loops;
    const weft_loop *loop = loops->stage->loops[position];
    weft_expr *extent = self->extents.of[loop->index];
    if (extent->contents & HAS_AXIS) {
        settle_axes(self);
        extent = at_point(loops, extent);
    }
    loops->counters[position] = self->values.of[loop->index] =
        make_ranged(loop->name, VARIABLE_LOOP, make_index(extent->context, 0),
                    relaxed_extent(loops, position, extent));
}

/* `least` is the outermost level at which the reads in the condition are safe. */
static void add_guards(nest *self, pointer_list *guards, weft_expr *condition, int least)
{
    weft_context *context = condition->context;
    pointer_list parts = {0};
    split_conjunction(at_point(self, condition), &parts);
    FOR_EACH (weft_expr, part, parts) {
        part = without_idle_counters(self, part);
        int level = self->stage->loop_count - 1;
        while (level >= 0 && !depends_on(part, self->counters[level]))
            level--;
        if (part->contents & HAS_READ)
            level = (int)greater(level, least);
        list_append(context, guards, arena_copy(context, &(guard){part, level}, sizeof(guard)));
    }
}

static void keep_within_extent(binding *self, const weft_loop *loop)
{
    nest *loops = self->loops;
    const weft_stage *stage = loops->stage;
    weft_expr *extent = self->extents.of[loop->index];
    uint32_t needed = axes_needed(stage, extent);
    int least = 0;
    for (int i = 0; i < stage->loop_count; i++)
        if (stage->loops[i]->axes & needed)
            least = (int)lesser(i + 1, stage->loop_count - 1);
    add_guards(loops, loop->reduces ? &loops->reduce_guards : &loops->output_guards,
               make_binary(EXPR_LESS, self->values.of[loop->index], extent), least);
}

static void keep_within_tensor(nest *self, const region *box)
{
    const weft_stage *stage = self->stage;
    for (int i = 0; i < stage->rank; i++) {
        weft_expr *size = axis_loop(stage, i)->extent;
        weft_expr *value = at_point(self, stage->axes[i]);
        weft_expr *zero = make_index(stage->context, 0);
        if (box->extents[i] != size || box->begins[i] != zero)
            add_guards(self, &self->output_guards,
                       make_both(fold(EXPR_LESS_EQUAL, zero, value), fold(EXPR_LESS, value, size)),
                       0);
    }
    add_guards(self, &self->output_guards, box->is_new, 0);
}

/* Only aligned vectors can pass the cache, so such a ragged loop starts at the vector that its
 * first element lies in. Gives the condition that keeps the lanes before that off. */
static weft_expr *align_start(binding *self)
{
    const weft_stage *stage = self->loops->stage;
    int last = stage->rank - 1;
    if (!stage->is_nontemporal || !stage->places || !(stage->begins[last]->contents & HAS_READ) ||
        loop_position(axis_loop(stage, last)) >= 0)
        return make_bool(stage->context, true);
    int64_t lanes = stage->loops[stage->loop_count - 1]->extent->high;
    weft_expr *head = fold_int(EXPR_FLOOR_MOD, stage->begins[last], lanes);
    self->begins[last] = fold(EXPR_SUB, stage->begins[last], head);
    self->extents.of[last] = fold(EXPR_ADD, self->extents.of[last], head);
    /* Not simplified here, where the axis's own range would make it true. */
    return make_binary(EXPR_LESS_EQUAL, stage->begins[last], stage->axes[last]);
}

void bind_counters(nest *self, const region *box)
{
    const weft_stage *stage = self->stage;
    binding bound = {self, box, .overruns = {0}};
    for (int i = 0; i < stage->axis_count; i++) {
        bound.begins[i] = stage->begins[i];
        bound.extents.of[i] =
            box && i < stage->rank ? box->extents[i] : axis_loop(stage, i)->extent;
    }
    weft_expr *has_started = align_start(&bound);
    spread_extents(stage, &bound.extents);
    /* Output loops first, since a reduction's range may use them wherever they are. */
    for (int reduces = 0; reduces <= 1; reduces++)
        for (int i = 0; i < stage->loop_count; i++)
            if (stage->loops[i]->reduces == reduces)
                add_counter(&bound, i);
    settle_axes(&bound);
    for (int i = 0; i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        weft_expr *exact = at_point(self, bound.extents.of[loop->index]);
        if (self->counters[i]->variable->end != exact && !is_outer_part(loop))
            keep_within_extent(&bound, loop);
    }
    FOR_EACH (const weft_loop, whole, bound.overruns)
        keep_within_extent(&bound, whole);
    add_guards(self, &self->output_guards, has_started, stage->loop_count - 1);
    if (box)
        keep_within_tensor(self, box);
    if (stage->reduces)
        add_guards(self, &self->reduce_guards, stage->reducing.condition, stage->loop_count);
    add_guards(self, &self->output_guards, choose_predicated_loops(self), 0);
}
