/* Pools. Each is a reducer, a change to the elements before it, and an epilogue. Padding is never
 * read: the reduction skips those taps. */
#include "ir/ops/fixed_point.h"
#include "ir/ops/operation.h"

#include <math.h>
#include <string.h>
#include <weft/exact.h>

typedef struct pool pool;

struct pool {
    draft blank;
    weft_tensor *input;
    int spatial_count;
    window_axis axes[WEFT_MAX_SPATIAL];
    const weft_reducer *reducer;
    weft_expr *(*prepare)(const pool *self, weft_expr *element); /* may be NULL, as may `finish` */
    weft_expr *(*finish)(const pool *self, draft *result, weft_expr *reduced);

    double p;
    weft_divisor divisor;
    rescaling rescale;
};

/* A reduction over the window's axes from `first` up to `end`. */
typedef struct pool_pass {
    draft result;
    expr_list reduce_axes;
    expr_list indices;
    weft_expr *is_inside;
} pool_pass;

static bool begin_pool(pool *self, const char *name, weft_tensor *input, const weft_window *window)
{
    self->input = input;
    if (!draft_begin(&self->blank, name, input))
        return false;
    self->spatial_count = window_axes(&self->blank, input, window, self->axes);
    return self->spatial_count > 0;
}

/* The axes before `first` were pooled by an earlier pass, and those from `end` on are left to a
 * later one. */
static pool_pass begin_pass(const pool *self, draft blank, int first, int end)
{
    pool_pass pass = {.result = blank};
    push_expr(&pass.indices, draft_axis(&pass.result, "n", weft_dim(self->input, 0)));
    push_expr(&pass.indices, draft_axis(&pass.result, "c", weft_dim(self->input, 1)));
    for (int i = 0; i < self->spatial_count; i++) {
        const window_axis *axis = &self->axes[i];
        weft_expr *place =
            draft_axis(&pass.result, axis->name, i < end ? axis->places : axis->extent);
        if (i < first || i >= end) {
            push_expr(&pass.indices, place);
            continue;
        }
        window_tap tap = window_tap_at(axis, place);
        push_expr(&pass.reduce_axes, tap.reduce_axis);
        push_expr(&pass.indices, tap.position);
        if (tap.is_inside)
            pass.is_inside =
                pass.is_inside ? weft_and(pass.is_inside, tap.is_inside) : tap.is_inside;
    }
    return pass;
}

static weft_expr *reduce_pass(const pool_pass *pass, const weft_reducer *reducer,
                              weft_exprs element)
{
    weft_exprs axes = exprs_of(&pass->reduce_axes);
    return pass->is_inside ? weft_reduce_where(reducer, axes, pass->is_inside, element)
                           : weft_reduce(reducer, axes, element);
}

static weft_tensor *pool_axes(const pool *self, weft_tensor *source, int first, int end)
{
    bool is_last = end == self->spatial_count;
    pool_pass pass =
        begin_pass(self, is_last ? self->blank : draft_part(&self->blank, "rows"), first, end);
    weft_expr *element = weft_at(source, exprs_of(&pass.indices));
    if (first == 0 && self->prepare)
        element = self->prepare(self, element);
    weft_expr *value = reduce_pass(&pass, self->reducer, WEFT_EXPRS(element));
    if (value && is_last && self->finish)
        value = self->finish(self, &pass.result, value);
    return draft_finish(&pass.result, value);
}

static weft_tensor *finish_pool(const pool *self)
{
    int count = self->spatial_count;
    weft_tensor *direct = pool_axes(self, self->input, 0, count);
    if (count == 1)
        return direct;
    weft_tensor *rows = pool_axes(self, self->input, 0, count - 1);
    return weft_offer(direct, "separable", pool_axes(self, rows, count - 1, count));
}

static weft_tensor *describe_pool(const pool *self, weft_tensor *result, operation what)
{
    what.input = self->rescale.from;
    what.input.tensor = self->input;
    what.to = self->rescale.to;
    what.divisor = self->divisor;
    what.spatial_count = self->spatial_count;
    memcpy(what.axes, self->axes, sizeof what.axes);
    return describe_as(result, &what);
}

/* A float16 state would be widened and narrowed again for each element. */
static weft_expr *widened(const pool *self, weft_expr *element)
{
    (void)self;
    return widen_half(element);
}

static weft_expr *narrowed(const pool *self, draft *result, weft_expr *reduced)
{
    (void)result;
    return weft_cast(weft_tensor_type(self->input), reduced);
}

weft_tensor *weft_max_pool(const char *name, weft_tensor *input, weft_window window)
{
    pool self = {.reducer = &weft_maximum, .prepare = widened, .finish = narrowed};
    if (!begin_pool(&self, name, input, &window))
        return NULL;
    return describe_pool(&self, finish_pool(&self), (operation){.kind = OPERATION_MAX_POOL});
}

static weft_expr *to_column_major(weft_expr *position, weft_exprs shape)
{
    expr_list indices = {0};
    push_unflattened(&indices, position, shape);
    weft_expr *result = indices.items[shape.count - 1];
    for (int i = shape.count - 2; i >= 0; i--)
        result = weft_add(weft_mul(result, shape.items[i]), indices.items[i]);
    return result;
}

weft_tensor *weft_max_pool_with_indices(const char *name, weft_tensor *input, weft_window window,
                                        bool column_major, weft_tensor **indices)
{
    pool self = {0};
    if (indices)
        *indices = NULL;
    if (!begin_pool(&self, name, input, &window))
        return NULL;
    weft_context *context = self.blank.context;
    pool_pass pass = begin_pass(&self, self.blank, 0, self.spatial_count);
    weft_exprs plane = {self.spatial_count, weft_shape(input).items + 2};
    weft_expr *area = product_of(context, plane);
    weft_type narrow = position_type(area);
    weft_expr *place =
        flat_position(context, (weft_exprs){self.spatial_count, pass.indices.items + 2}, plane);
    weft_expr *element = widen_half(weft_at(input, exprs_of(&pass.indices)));
    weft_expr *best =
        reduce_pass(&pass, &weft_argmax, WEFT_EXPRS(element, weft_cast(narrow, place)));

    weft_expr *found = weft_cast(WEFT_INDEX, weft_state(best, 1));
    weft_expr *planes_before =
        flat_position(context, (weft_exprs){2, pass.indices.items}, weft_shape(input));
    weft_expr *index = weft_add(weft_mul(planes_before, area),
                                column_major ? to_column_major(found, plane) : found);
    if (pass.is_inside)
        index = weft_select(weft_less(found, area), index, weft_index(context, -1));
    weft_tensor *results[2] = {0};
    weft_compute_tuple(name, exprs_of(&pass.result.axes),
                       WEFT_EXPRS(narrowed(&self, NULL, best), weft_cast(WEFT_I64, index)),
                       results);
    if (indices)
        *indices = draft_attach(&pass.result, results[1]);
    return describe_pool(&self, draft_attach(&pass.result, results[0]),
                         (operation){.kind = OPERATION_MAX_POOL, .has_indices = true});
}

/* Each length is cast before it is multiplied. A product of indices would be multiplied out into a
 * polynomial, which takes a window at a border many more instructions. */
static weft_expr *count_taps(const pool *self, const draft *result, bool counts_padding,
                             weft_type type)
{
    weft_expr *count = NULL;
    for (int i = 0; i < self->spatial_count; i++) {
        weft_expr *along = weft_cast(
            type, window_count(&self->axes[i], result->axes.items[i + 2], counts_padding));
        count = i > 0 ? weft_mul(count, along) : along;
    }
    return count;
}

static weft_expr *divisor_at(const pool *self, const draft *result, weft_type type)
{
    if (self->divisor.fixed)
        return weft_cast(type, weft_index(result->context, self->divisor.fixed));
    return count_taps(self, result, self->divisor.count_include_pad, type);
}

static bool expect_divisor(const pool *self)
{
    if (self->divisor.fixed < 0 || self->divisor.fixed > WEFT_MAX_ELEMENTS)
        weft_fail(self->blank.context, WEFT_BAD_ARGUMENT,
                  "a fixed divisor must be positive, and no larger than a tensor can be");
    return !draft_failed(&self->blank);
}

/* The reciprocal does not depend on the channel, so it moves out of that loop. */
static weft_expr *finish_average(const pool *self, draft *result, weft_expr *sum)
{
    weft_expr *divisor = divisor_at(self, result, weft_expr_type(sum));
    weft_expr *average = weft_mul(sum, weft_div(weft_like(sum, 1), divisor));
    return weft_cast(weft_tensor_type(self->input), average);
}

weft_tensor *weft_average_pool(const char *name, weft_tensor *input, weft_window window,
                               weft_divisor divisor)
{
    pool self = {.reducer = &weft_sum, .finish = finish_average, .divisor = divisor};
    if (!begin_pool(&self, name, input, &window) || !expect_floats(&self.blank, input) ||
        !expect_divisor(&self))
        return NULL;
    return describe_pool(&self, finish_pool(&self), (operation){.kind = OPERATION_AVERAGE_POOL});
}

static weft_expr *prepare_norm(const pool *self, weft_expr *element)
{
    return weft_raise(weft_abs(widen_half(element)), self->p);
}

static weft_expr *finish_norm(const pool *self, draft *result, weft_expr *sum)
{
    (void)result;
    return weft_cast(weft_tensor_type(self->input), weft_raise(sum, 1 / self->p));
}

weft_tensor *weft_lp_pool(const char *name, weft_tensor *input, weft_window window, double p)
{
    pool self = {.reducer = &weft_sum, .prepare = prepare_norm, .finish = finish_norm, .p = p};
    if (!begin_pool(&self, name, input, &window) || !expect_floats(&self.blank, input))
        return NULL;
    if (!(p > 0) || isinf(p))
        return REFUSE(&self.blank, "p is %g, but must be positive and finite", p);
    return finish_pool(&self);
}

static weft_expr *prepare_integers(const pool *self, weft_expr *element)
{
    return weft_cast(rescaling_sum_type(&self->rescale), element);
}

static weft_expr *finish_integers(const pool *self, draft *result, weft_expr *sum)
{
    return rescaled_average(&self->rescale, result, sum,
                            count_taps(self, result, false, WEFT_INDEX),
                            divisor_at(self, result, WEFT_INDEX));
}

weft_tensor *weft_quantized_average_pool(const char *name, weft_quantized input, weft_window window,
                                         weft_divisor divisor, weft_quantization to)
{
    pool self = {
        .reducer = &weft_sum,
        .prepare = prepare_integers,
        .finish = finish_integers,
        .divisor = divisor,
        .rescale = {input, to, 1, NULL},
    };
    if (!begin_pool(&self, name, input.tensor, &window) || !expect_divisor(&self) ||
        !expect_rescalable(&self.blank, input, to))
        return NULL;
    expr_list bounds = {0};
    for (int i = 0; i < self.spatial_count; i++) {
        const window_axis *axis = &self.axes[i];
        self.rescale.most_terms *= (double)axis->most_taps;
        push_expr(&bounds,
                  axis->is_adaptive ? axis->extent : weft_index(self.blank.context, axis->kernel));
    }
    self.rescale.bound = product_of(self.blank.context, exprs_of(&bounds));
    return describe_pool(&self, finish_pool(&self), (operation){.kind = OPERATION_AVERAGE_POOL});
}

static weft_expr *finish_exactly(const pool *self, draft *result, weft_expr *sum)
{
    weft_type type = weft_expr_type(sum) == WEFT_I64 ? WEFT_I64 : WEFT_I32;
    weft_expr *count = weft_cast(type, count_taps(self, result, false, WEFT_INDEX));
    weft_expr *half = weft_shift_right(count, weft_like(count, 1));
    sum = weft_cast(type, sum);
    sum = weft_add(sum, weft_select(weft_less(sum, weft_like(sum, 0)), weft_neg(half), half));
    return weft_cast(self->rescale.to.type, weft_div(sum, count));
}

weft_tensor *weft_exact_average_pool(const char *name, weft_tensor *input, weft_window window)
{
    pool self = {
        .reducer = &weft_sum,
        .prepare = prepare_integers,
        .finish = finish_exactly,
        .rescale = {{input, 1, 0}, {weft_tensor_type(input), 1, 0}, 1, NULL},
    };
    if (!begin_pool(&self, name, input, &window) ||
        !expect_quantization(&self.blank, self.rescale.to))
        return NULL;
    for (int i = 0; i < self.spatial_count; i++)
        self.rescale.most_terms *= (double)self.axes[i].most_taps;
    return describe_pool(&self, finish_pool(&self),
                         (operation){.kind = OPERATION_AVERAGE_POOL, .is_exact = true});
}
