/* A sum of products on a processor: a tile of rows and columns stays in registers, so that each
 * value that is loaded serves several products. */
#include "schedules/rules/survey/product.h"

#include <math.h>

enum {
    /* Multiply-adds in flight that keep a core's units busy. */
    BUSY_ACCUMULATORS = 8,
    MOST_COLUMN_VECTORS = 8,
    MOST_ROWS = 16,
    SCALAR_REGISTERS = 12,
};

typedef struct tiling {
    planner *rules;
    product shape;
    survey plan;
    int lanes;     /* of accumulators in one register */
    int tap_lanes; /* if not 0, the vectors run along the taps instead, so many at a time */
    int row_run;
    int column_run;
    int columns; /* of the tile */
    int rows;
} tiling;

static int count_registers(const tiling *self)
{
    return self->lanes > 1 ? self->rules->target->vector_registers : SCALAR_REGISTERS;
}

/* The time of one tap, in multiply-adds. Weights come from further away than the data. */
static double tap_time(const tiling *self, double vectors, double rows)
{
    double data_loads = rows * (self->shape.shared_columns == 1 ? vectors : 1);
    if (vectors == 0 || rows == 0)
        return 0;
    if (self->rules->target->is_bare_metal) /* one instruction at a time */
        return vectors * rows + vectors + data_loads + 1;
    return fmax(fmax(vectors * rows, BUSY_ACCUMULATORS), 2 * vectors + data_loads) +
           (vectors + data_loads) / 8;
}

static double tile_time(const tiling *self, int vectors, int rows)
{
    const run *row_run = self->row_run >= 0 ? &self->plan.runs[self->row_run] : NULL;
    double all_rows = row_run ? row_run->extent : 1;
    double across = ceil(self->shape.columns / self->lanes / vectors);
    double time = across * (floor(all_rows / rows) * tap_time(self, vectors, rows) +
                            1.1 * tap_time(self, vectors, fmod(all_rows, rows)));
    const weft_target *target = self->rules->target;
    double strip = self->plan.taps * vectors * fmax(target->vector_bytes, 4);
    bool spills =
        all_rows > 1 && target->has_threads && strip > 1.2 * (double)target->core_cache_bytes;
    return time * (spills ? 1.2 : 1);
}

static void choose_tile(tiling *self)
{
    int shared = self->shape.shared_columns;
    int most_vectors = shared == 1 ? 1 : (int)lesser(MOST_COLUMN_VECTORS, shared / self->lanes);
    if (self->lanes == 1)
        most_vectors = (int)lesser(most_vectors, 4);
    double least = INFINITY;
    for (int vectors = 1; vectors <= most_vectors; vectors++) {
        if (shared < MAX_LANES && shared > 1 && shared % (vectors * self->lanes))
            continue;
        int room = (count_registers(self) - vectors - 1) / vectors;
        /* A window's overlapping loads are kept too. */
        int most_rows = (int)lesser(shared == 1 ? room / 3 : room, MOST_ROWS);
        for (int rows = 1; rows <= (self->row_run < 0 ? 1 : greater(most_rows, 1)); rows++) {
            double time = room > 0 ? tile_time(self, vectors, rows) : INFINITY;
            if (time >= least)
                continue;
            least = time;
            self->columns = vectors * self->lanes;
            self->rows = rows;
        }
    }
}

/* The lanes of one instruction that multiplies neighbouring taps and adds up the products, or 0. */
static int count_tap_lanes(const tiling *self)
{
    const weft_stage *stage = self->shape.stage;
    weft_expr *const *factors = stage->reducing.element[0]->operands;
    if (!sums_across_lanes(stage) || self->shape.shared_columns < 4 ||
        !self->shape.weights->tensor->values)
        return 0;
    int bytes = 1;
    for (int i = 0; i < 2; i++) {
        if (factors[i]->low < INT16_MIN || factors[i]->high > INT16_MAX)
            return 0;
        if (factors[i]->low < INT8_MIN || factors[i]->high > INT8_MAX)
            bytes = 2;
    }
    int lanes = self->rules->target->vector_bytes / bytes;
    for (int i = stage->rank; i < stage->axis_count; i++)
        if (stride_along(stage, self->shape.data, i) == 1 &&
            axis_loop(stage, i)->extent->low >= lanes)
            return lanes;
    return 0;
}

static bool can_tile(const tiling *self)
{
    const product *shape = &self->shape;
    const weft_stage *stage = shape->stage;
    if (self->lanes == 1 || self->tap_lanes)
        return true;
    bool can_copy =
        weights_column_axis(shape) >= 0 && (shape->weights->tensor->values || shape->rows >= 4);
    if (shape->columns * 4 <= self->lanes ||
        (!can_copy && stride_along(stage, shape->weights, shape->column_axis) != 1))
        return false;
    return shape->shared_columns >= self->lanes ||
           stride_along(stage, shape->data, shape->column_axis) == 1;
}

typedef struct tile_loops {
    weft_loop *of_run[MAX_AXES]; /* for the rows, the columns and vector taps, the outer part */
    weft_loop *rows;
    weft_loop *columns;
    weft_loop *lanes; /* of the columns or of the taps, one register wide */
} tile_loops;

static bool split_tile(const tiling *self, tile_loops *loops)
{
    const survey *plan = &self->plan;
    for (int i = 0; i < plan->run_count; i++)
        if (!(loops->of_run[i] = fuse_run(self->rules, plan->stage, &plan->runs[i])))
            return false;
    weft_loop **columns = &loops->of_run[self->column_run];
    weft_loop **taps = &loops->of_run[plan->run_count - 1];
    if (self->rows > 1) {
        weft_loop **rows = &loops->of_run[self->row_run];
        accepted(self->rules, weft_split(*rows, self->rows, rows, &loops->rows));
    }
    if (self->tap_lanes)
        accepted(self->rules, weft_split(*taps, self->tap_lanes, taps, &loops->lanes));
    if (!accepted(self->rules, weft_split(*columns, self->columns, columns, &loops->columns)))
        return false;
    return self->tap_lanes || self->lanes == 1 ||
           accepted(self->rules,
                    weft_split(loops->columns, self->lanes, &loops->columns, &loops->lanes));
}

/* Whichever of the weights and the data is the larger is read from memory only once. */
static arrangement order_outer_loops(const tiling *self, const tile_loops *loops)
{
    const survey *plan = &self->plan;
    double weight_bytes =
        self->shape.columns * plan->taps * (double)weft_type_size(self->shape.weights->type);
    bool keeps_weights = weight_bytes <= (double)self->rules->target->core_cache_bytes;
    arrangement made = {.width = self->columns};
    for (int of_rows = 0; of_rows <= 1; of_rows++) {
        if (of_rows && !keeps_weights)
            made.outer[made.outer_count++] = loops->of_run[self->column_run];
        for (int i = 0; i < plan->first_reducing; i++)
            if (i != self->column_run &&
                ((plan->runs[i].mask & ~self->shape.row_axes) == 0) == of_rows)
                made.outer[made.outer_count++] = loops->of_run[i];
    }
    if (keeps_weights)
        made.outer[made.outer_count++] = loops->of_run[self->column_run];
    return made;
}

static void order_tile(const tiling *self, const tile_loops *loops, const arrangement *outer)
{
    const survey *plan = &self->plan;
    loop_list order = {0};
    push_unit_loops(&order, plan, false);
    for (int i = 0; i < outer->outer_count; i++)
        push_loop(&order, outer->outer[i]);
    push_unit_loops(&order, plan, true);
    for (int i = plan->first_reducing; i < plan->run_count; i++)
        push_loop(&order, loops->of_run[i]);
    push_loop(&order, loops->rows);
    push_loop(&order, loops->columns);
    push_loop(&order, loops->lanes);
    reorder_if_needed(self->rules, order.count, order.items);
}

/* The axes of each condition that involves the rows of a tile. Once their loops are unrolled, a
 * tile at the border needs no test. */
static uint32_t axes_at_border(const tiling *self)
{
    const weft_stage *stage = self->shape.stage;
    pointer_list parts = {0};
    split_conjunction(stage->reducing.condition, &parts);
    uint32_t axes = 0;
    FOR_EACH (weft_expr, part, parts)
        if (self->rows > 1 && axes_used(stage, part) & self->plan.runs[self->row_run].mask)
            axes |= axes_used(stage, part);
    return axes;
}

static void unroll_tile(const tiling *self, const tile_loops *loops)
{
    planner *rules = self->rules;
    const survey *plan = &self->plan;
    if (loops->lanes)
        accepted(rules, weft_vectorize(loops->lanes));
    accepted(rules, weft_unroll(loops->columns));
    if (loops->rows)
        accepted(rules, weft_unroll(loops->rows));
    double size = (double)self->rows * self->columns / (self->tap_lanes ? 1 : self->lanes);
    uint32_t border = axes_at_border(self);
    bool is_straight = true;
    for (int i = plan->run_count - 1; i >= plan->first_reducing; i--) {
        weft_loop *loop = loops->of_run[i];
        double copies = is_constant(loop->extent) ? (double)loop->extent->integer : INFINITY;
        is_straight &= size * copies <= fmax(rules->target->code_budget / 120.0, 16);
        bool is_border = loop->axes & border && size * copies <= rules->target->code_budget / 10.0;
        if (copies > 1 && (is_straight || is_border) && accepted(rules, weft_unroll(loop)))
            size *= copies;
    }
}

static void share_tiles(const tiling *self, const tile_loops *loops, arrangement *outer)
{
    /* The loop over tiles that meet padding has to stay whole, to be cut into borders. */
    int most = 0;
    while (most < outer->outer_count && !(most > 0 && axes_at_border(self) &&
                                          outer->outer[most] == loops->of_run[self->row_run]))
        most++;
    share_among_threads(self->rules, outer, most,
                        self->plan.outputs * (self->plan.taps + 4) / self->lanes);
}

static void survey_tile(tiling *self)
{
    const product *shape = &self->shape;
    self->plan = survey_stage(shape->stage, (constraints){.apart = 1U << shape->column_axis});
    self->row_run = nearest_rows(shape, &self->plan);
    for (int i = 0; i < self->plan.first_reducing; i++)
        if (self->plan.runs[i].mask >> shape->column_axis & 1)
            self->column_run = i;
}

bool tile_product(planner *rules, weft_stage *stage)
{
    tiling self = {rules, .columns = 4, .rows = 1};
    if (!find_product(stage, &self.shape) || self.shape.columns < 2)
        return false;
    int64_t bytes = (int64_t)weft_type_size(stage->reducing.element[0]->type);
    self.lanes = (int)greater(rules->target->vector_bytes / bytes, 1);
    self.tap_lanes = count_tap_lanes(&self);
    if (!can_tile(&self))
        return false;
    store_columns_last(rules, &self.shape);
    bool is_constant_weights = self.shape.weights->tensor->values;
    weft_stage *copy = copy_weights(rules, &self.shape, !is_constant_weights && self.lanes > 1);
    survey_tile(&self);
    if (!self.tap_lanes)
        choose_tile(&self);
    if (copy && is_constant_weights && !self.tap_lanes)
        accepted(rules, weft_store_blocked(copy, weights_column_axis(&self.shape), self.columns));
    tile_loops loops = {.rows = NULL};
    if (split_tile(&self, &loops)) {
        arrangement outer = order_outer_loops(&self, &loops);
        order_tile(&self, &loops, &outer);
        unroll_tile(&self, &loops);
        share_tiles(&self, &loops, &outer);
    }
    settle(rules, stage);
    return true;
}
