/* Random definitions: chains and diamonds of views, stencils, reductions, tuples, scans, windows
 * and products, and of updates, branches and loops. */
#include "tests/schedules/random.h"

#include "ir/tensor/tensor.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPERATORS = 5,
    MAX_ELEMENTS = 2000,
};

/* One operator in the making. */
typedef struct site {
    const char *name;
    weft_tensor *input;
    weft_tensor *earlier; /* any tensor so far */
    bool keeps_shape;     /* the result has to have the input's shape */
    int rank;
    int axis;                       /* a random one */
    weft_expr *axes[WEFT_MAX_RANK]; /* the result's, at first in the input's shape */
    weft_expr *at[WEFT_MAX_RANK];   /* where the input is read, at first `axes` */
} site;

static weft_expr *element(const site *self)
{
    return weft_at(self->input, (weft_exprs){self->rank, self->at});
}

static weft_expr *element_with(site *self, weft_expr *index)
{
    self->at[self->axis] = index;
    return element(self);
}

static weft_tensor *define(const site *self, weft_expr *value)
{
    weft_expr *typed = weft_cast(self->input->type, value);
    return weft_compute(self->name, (weft_exprs){self->rank, self->axes}, typed);
}

static weft_expr *extent_of(const site *self)
{
    return weft_dim(self->input, self->axis);
}

static weft_expr *resize_axis(site *self, weft_expr *extent)
{
    return self->axes[self->axis] = weft_axis("x", extent);
}

static weft_expr *reduce_axis(weft_expr *end)
{
    return weft_reduce_axis("r", INDEX(0), end);
}

static const weft_reducer *random_reducer(void)
{
    const weft_reducer *reducers[] = {&weft_sum, &weft_sum, &weft_maximum, &weft_minimum};
    return reducers[random_between(0, COUNT_OF(reducers) - 1)];
}

static weft_tensor *map(site *self)
{
    weft_expr *value = element(self);
    if (ONE_IN(2))
        return define(self, weft_max(value, weft_like(value, 1)));
    weft_expr *position = weft_cast(self->input->type, self->axes[self->axis]);
    return define(self, weft_select(weft_less(value, position), weft_add_int(value, 3), position));
}

/* The earlier tensor may have any shape: it is read along the axes that it has, and is 0 beyond. */
static weft_tensor *join(site *self)
{
    weft_expr *at[WEFT_MAX_RANK];
    for (int i = 0; i < self->earlier->rank; i++)
        at[i] = self->axes[i % self->rank];
    weft_expr *other = weft_at(self->earlier, (weft_exprs){self->earlier->rank, at});
    return define(self, weft_sub(weft_add_int(element(self), 1), other));
}

static weft_tensor *stencil(site *self)
{
    weft_expr *centre = self->axes[self->axis];
    weft_expr *before = element_with(self, weft_add_int(centre, -random_between(0, 2)));
    return define(self, weft_add(before, element_with(self, weft_add_int(centre, 1))));
}

static weft_tensor *transpose(site *self)
{
    int order[WEFT_MAX_RANK];
    for (int i = 0; i < self->rank; i++)
        order[i] = (i + self->axis + 1) % self->rank;
    return weft_transpose(self->name, self->input, order);
}

static weft_tensor *reshape(site *self)
{
    weft_expr *shape[WEFT_MAX_RANK];
    int other = (self->axis + 1) % self->rank;
    int rank = 0;
    for (int i = 0; i < self->rank; i++)
        shape[i] = weft_dim(self->input, i == self->axis ? other : i == other ? self->axis : i);
    if (self->rank > 1 && ONE_IN(2))
        shape[++rank] = weft_mul(shape[0], shape[1]);
    return weft_reshape(self->name, self->input, (weft_exprs){self->rank - rank, shape + rank});
}

static weft_tensor *resample(site *self)
{
    int64_t step = ONE_OF(1, 2, 2, 3, 4, 7);
    weft_expr *extent = extent_of(self);
    if (ONE_IN(4))
        return define(self,
                      element_with(self, weft_floor_div(resize_axis(self, weft_mul_int(extent, 2)),
                                                        INDEX(2))));
    weft_expr *index = weft_mul_int(resize_axis(self, weft_ceil_div(extent, INDEX(step))), step);
    return define(
        self, element_with(self, ONE_IN(3) ? weft_sub(weft_add_int(extent, -1), index) : index));
}

static weft_tensor *pad(site *self)
{
    weft_expr *before[WEFT_MAX_RANK];
    weft_expr *after[WEFT_MAX_RANK];
    for (int i = 0; i < self->rank; i++) {
        before[i] = INDEX(ONE_OF(0, 0, 1, 2));
        after[i] = INDEX(ONE_OF(0, 0, 1, 3));
    }
    /* The other modes need elements to repeat. */
    bool has_elements = tensor_element_count(self->input)->low > 0;
    weft_pad_mode mode = has_elements ? random_between(0, WEFT_PAD_WRAP) : WEFT_PAD_CONSTANT;
    return weft_pad(self->name, self->input,
                    (weft_pad_options){mode,
                                       {self->rank, before},
                                       {self->rank, after},
                                       weft_real(context, self->input->type, 5)});
}

static weft_tensor *concatenate(site *self)
{
    weft_tensor *parts[] = {self->input, map(self)};
    return weft_concat(self->name, 2, parts, self->axis);
}

static weft_tensor *reduce(site *self)
{
    weft_axis_set axes = WEFT_AXIS(self->axis) | WEFT_AXIS(random_between(0, self->rank - 1));
    return weft_reduce_over(self->name, self->input,
                            ONE_OF(WEFT_REDUCE_SUM, WEFT_REDUCE_MAX, WEFT_REDUCE_MIN), axes,
                            self->rank < 3 || ONE_IN(2));
}

static weft_tensor *tuple(site *self)
{
    weft_expr *along = reduce_axis(extent_of(self));
    weft_expr *value = element_with(self, along);
    weft_expr *best = weft_reduce(ONE_IN(2) ? &weft_argmax : &weft_argmin_last, WEFT_EXPRS(along),
                                  WEFT_EXPRS(value, weft_cast(WEFT_I32, along)));
    resize_axis(self, INDEX(1));
    weft_expr *position = weft_clamp(weft_state(best, 1), weft_integer(context, WEFT_I32, -1),
                                     weft_integer(context, WEFT_I32, 100));
    weft_tensor *parts[2] = {0};
    weft_compute_tuple(self->name, (weft_exprs){self->rank, self->axes},
                       WEFT_EXPRS(best, weft_cast(self->input->type, position)), parts);
    return weft_zip(formatted("%s.both", self->name), parts[0], parts[1], weft_add);
}

static weft_tensor *scan(site *self)
{
    if (ONE_IN(3)) {
        /* Small and seldom near a whole number, so that no earlier rounding changes the maps. */
        weft_expr *real = weft_cast(WEFT_F32, element(self));
        real = weft_min(weft_abs(real), weft_like(real, LARGEST_WHOLE));
        real = weft_add(real, weft_like(real, 0.371));
        return define(self, scan_affine_maps(self->axes[self->axis], real));
    }
    if (ONE_IN(2))
        return define(
            self, weft_scan(random_reducer(), self->axes[self->axis], WEFT_EXPRS(element(self))));
    bool exclusive = ONE_IN(2);
    return weft_cumulative_sum(self->name, self->input,
                               (weft_scan_options){self->axis, exclusive, ONE_IN(2)});
}

static weft_tensor *padded_window(site *self)
{
    int64_t stride = random_between(1, 3);
    weft_expr *extent = extent_of(self);
    weft_expr *start =
        weft_mul_int(resize_axis(self, weft_ceil_div(extent, INDEX(stride))), stride);
    weft_expr *tap = reduce_axis(INDEX(random_between(1, 5)));
    weft_expr *offset = weft_mul_int(tap, ONE_OF(1, 1, 2));
    weft_expr *index = weft_add_int(weft_add(start, offset), -random_between(0, 2));
    weft_expr *value = element_with(self, index);
    return define(self, weft_reduce_where(random_reducer(), WEFT_EXPRS(tap),
                                          weft_within(index, INDEX(0), extent), WEFT_EXPRS(value)));
}

static weft_tensor *reduce_between(site *self, weft_expr *begin, weft_expr *end)
{
    weft_expr *along = weft_reduce_axis("r", begin, end);
    weft_expr *value = element_with(self, along);
    return define(self, weft_reduce(random_reducer(), WEFT_EXPRS(along), WEFT_EXPRS(value)));
}

static weft_tensor *adaptive_window(site *self)
{
    weft_expr *bins = INDEX(random_between(1, 9));
    weft_expr *extent = extent_of(self);
    weft_expr *start = weft_mul(resize_axis(self, bins), extent);
    return reduce_between(self, weft_floor_div(start, bins),
                          weft_ceil_div(weft_add(start, extent), bins));
}

/* The window's length, or the position that is read, comes from the data. */
static weft_tensor *data_dependent(site *self)
{
    weft_expr *centre = self->axes[self->axis];
    weft_expr *reach = weft_clamp(weft_cast(WEFT_INDEX, element(self)), INDEX(-2), INDEX(5));
    if (ONE_IN(2))
        return define(self, element_with(self, weft_add(centre, reach)));
    return reduce_between(self, centre, weft_add(centre, reach));
}

static weft_tensor *pool(site *self)
{
    weft_window window = {.kind = ONE_OF(WEFT_WINDOW_SAME_UPPER, WEFT_WINDOW_SAME_LOWER)};
    for (int i = 0; i + 2 < self->rank; i++) {
        window.kernel[i] = random_between(1, 3);
        window.strides[i] = random_between(1, 2);
    }
    return self->rank < 3 ? padded_window(self) : weft_max_pool(self->name, self->input, window);
}

static weft_tensor *product(site *self)
{
    weft_expr *extent = extent_of(self);
    if (!is_constant(extent))
        return reduce(self);
    int64_t columns = ONE_OF(1, 3, 8, 17);
    weft_tensor *weights =
        weft_constant(context, formatted("%s.w", self->name),
                      whole_array(self->input->type, SHAPE(extent->low, columns)));
    weft_expr *along = reduce_axis(extent);
    weft_expr *sign = weft_sign(WEFT_AT(weights, along, resize_axis(self, INDEX(columns))));
    return define(self, weft_reduce(&weft_sum, WEFT_EXPRS(along),
                                    WEFT_EXPRS(weft_mul(element_with(self, along), sign))));
}

/* The places come from the data, so that some points meet. */
static weft_tensor *update(site *self)
{
    if (extent_of(self)->low < 1)
        return map(self);
    weft_expr *value = element(self);
    weft_expr *step = weft_clamp(weft_cast(WEFT_INDEX, value), INDEX(-3), INDEX(3));
    self->at[self->axis] = weft_floor_mod(weft_add(self->axes[self->axis], step), extent_of(self));
    /* A sum of float16 would round at each point, but in the same order everywhere. */
    return weft_update(self->name, self->input, ONE_IN(3) ? NULL : random_reducer(),
                       (weft_exprs){self->rank, self->axes}, (weft_exprs){self->rank, self->at},
                       value);
}

static weft_expr *any_element_is_positive(weft_tensor *tensor)
{
    weft_expr *at[WEFT_MAX_RANK];
    for (int i = 0; i < tensor->rank; i++)
        at[i] = INDEX(random_between(0, 1));
    weft_expr *value = weft_at(tensor, (weft_exprs){tensor->rank, at});
    return weft_greater(value, weft_like(value, 0));
}

static weft_tensor *same_shaped(const char *name, weft_tensor *input, weft_tensor *earlier);

static weft_tensor *branch(site *self)
{
    weft_tensor *if_true = same_shaped(formatted("%s.a", self->name), self->input, self->earlier);
    weft_tensor *if_false = ONE_IN(3) ? self->input
                                      : same_shaped(formatted("%s.b", self->name), self->input,
                                                    ONE_IN(2) ? if_true : self->earlier);
    weft_tensor *result = NULL;
    weft_branch(self->name, any_element_is_positive(self->earlier), 1, &if_true, &if_false,
                &result);
    return result;
}

/* The two carried values change places, and one of them takes in a part of the input that moves
 * with the turn. Clamping keeps every turn's sums exact. */
static void turn_body(weft_turn *turn, void *data)
{
    site moved = *(site *)data;
    const char *name = moved.name;
    moved.name = formatted("%s.x", name);
    weft_tensor *part =
        define(&moved, element_with(&moved, weft_add(moved.axes[moved.axis], turn->number)));
    part = same_shaped(formatted("%s.p", name), part, moved.earlier);
    weft_tensor *mixed = weft_zip(formatted("%s.m", name), turn->carried[1], part, weft_max);
    moved.input = same_shaped(formatted("%s.n", name), mixed, turn->carried[0]);
    moved.name = formatted("%s.c", name);
    weft_expr *value = weft_at(moved.input, (weft_exprs){moved.rank, moved.axes});
    turn->next[0] = define(&moved, weft_clamp(value, weft_like(value, -9), weft_like(value, 9)));
    turn->next[1] = turn->carried[0];
    turn->stacked[0] = ONE_IN(2) ? part : turn->carried[1];
    turn->goes_on = any_element_is_positive(turn->next[0]);
}

static weft_tensor *repeat(site *self)
{
    weft_tensor *initial[] = {self->input, self->input};
    weft_repeat_options options = {.count = INDEX(ONE_OF(0, 1, 2, 3, 3)),
                                   .carried_count = 2,
                                   .initial = initial,
                                   .body = turn_body,
                                   .data = self};
    if (!is_constant(extent_of(self)))
        options.count = weft_min(extent_of(self), INDEX(3));
    if (ONE_IN(3))
        options.condition = any_element_is_positive(self->earlier);
    else
        options.stacked_count = self->rank < 5;
    weft_tensor *results[3] = {0};
    weft_repeat(self->name, options, results);
    return results[random_between(0, self->keeps_shape ? 1 : 1 + options.stacked_count)];
}

static weft_tensor *normalize(site *self)
{
    weft_axis_set axes = WEFT_AXIS(self->axis);
    switch (random_between(0, 2)) {
    case 0:
        return weft_softmax(self->name, self->input, axes);
    case 1:
        return weft_reduce_over(self->name, self->input, WEFT_REDUCE_LOG_SUM_EXP, axes, false);
    default:
        return weft_layer_norm(self->name, self->input,
                               (weft_norm_options){.axes = axes, .epsilon = 1}, NULL);
    }
}

int64_t typical_count(const weft_tensor *tensor)
{
    int64_t count = 1;
    for (int i = 0; i < tensor->rank; i++)
        count *= is_constant(tensor->shape[i]) ? tensor->shape[i]->low : TYPICAL_SIZE;
    return count;
}

typedef weft_tensor *operator_maker(site *self);

static weft_tensor *random_input(void)
{
    weft_type type = ONE_OF(WEFT_F32, WEFT_F32, WEFT_F32, WEFT_I32, WEFT_I8, WEFT_U8, WEFT_I16,
                            WEFT_F64, WEFT_I64, WEFT_F16);
    for (;;) {
        weft_expr *shape[4];
        int rank = ONE_OF(1, 2, 2, 2, 3, 3, 4);
        for (int i = 0; i < rank; i++)
            shape[i] = INDEX(
                ONE_IN(80) ? 0
                           : ONE_OF(1, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 31, 33, 65));
        if (ONE_IN(4))
            shape[random_between(0, rank - 1)] = weft_size(context, "n");
        weft_tensor *input = weft_input(context, "input", type, (weft_exprs){rank, shape});
        if (typical_count(input) <= MAX_ELEMENTS / 2)
            return input;
    }
}

static site site_at(const char *name, weft_tensor *input, weft_tensor *earlier)
{
    site self = {name, input, earlier, .rank = input->rank,
                 .axis = (int)random_between(0, input->rank - 1)};
    for (int i = 0; i < self.rank; i++)
        self.axes[i] = self.at[i] = weft_axis(formatted("%c", 'i' + i), weft_dim(input, i));
    return self;
}

/* An operator inside a loop or a branch. A name grows with each level, which ends the nesting. */
static weft_tensor *same_shaped(const char *name, weft_tensor *input, weft_tensor *earlier)
{
    operator_maker *makers[] = {map, join, stencil, scan, update, data_dependent, branch, repeat};
    if (!input || !earlier)
        return NULL;
    site self = site_at(name, input, earlier);
    self.keeps_shape = true;
    bool may_nest = strlen(name) <= strlen("t1.a");
    return makers[random_between(0, COUNT_OF(makers) - (may_nest ? 1 : 3))](&self);
}

/* Gives `input` if the result would be too large. An error stays, and fails the test. */
static weft_tensor *apply(operator_maker *make, int number, weft_tensor *input,
                          weft_tensor *earlier)
{
    site self = site_at(formatted("t%d", number), input, earlier);
    weft_tensor *result = make(&self);
    return result && typical_count(result) <= MAX_ELEMENTS ? result : input;
}

weft_graph *random_graph(void)
{
    operator_maker *makers[] = {
        map,      map,   join,    join,          stencil,         transpose,      reshape,
        resample, pad,   reduce,  reduce,        tuple,           scan,           concatenate,
        pool,     pool,  product, padded_window, adaptive_window, data_dependent, update,
        branch,   repeat};
    weft_tensor *tensors[MAX_OPERATORS + 1] = {random_input()};
    weft_type type = tensors[0]->type;
    int count = (int)random_between(1, MAX_OPERATORS);
    for (int i = 1; i <= count; i++) {
        bool may_round = i == count && (type == WEFT_F32 || type == WEFT_F64) && ONE_IN(3);
        operator_maker *make =
            may_round ? normalize : makers[random_between(0, COUNT_OF(makers) - 1)];
        tensors[i] = apply(make, i, tensors[i - 1], tensors[random_between(0, i - 1)]);
    }
    weft_tensor *outputs[] = {tensors[count], tensors[random_between(0, count)]};
    return weft_graph_create(context, 1, tensors, ONE_IN(5) ? 2 : 1, outputs);
}

int64_t random_setting(const char *name, int64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : otherwise;
}
