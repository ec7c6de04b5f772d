/* Sampling at positions that a tensor holds. Every channel has the same taps, so their indices and
 * weights are tensors of their own, a pair for each spatial axis. */
#include "ir/ops/filter.h"

#include <weft/sampling.h>

static const double PYTORCH_CUBIC_SLOPE = -0.75;
/* Positions stop here, so that an infinite one still has taps, and each tap fits an int32. */
static const double FARTHEST_POSITION = 0x1p30;

typedef struct grid_sampling {
    draft result;
    weft_tensor *input;
    weft_tensor *grid;
    weft_grid_sample_options options;
    filter kernel;
    int tap_count; /* along each axis */
    weft_type real_type;
} grid_sampling;

static weft_expr *plus(weft_expr *value, double term)
{
    return weft_add(value, weft_like(value, term));
}

/* From the range -1 to 1, to a position among `length` elements. */
static weft_expr *unnormalized(const grid_sampling *self, weft_expr *coordinate, weft_expr *length)
{
    weft_expr *half = weft_like(length, 0.5), *from_start = plus(coordinate, 1);
    weft_expr *position = self->options.align_corners
                              ? weft_mul(weft_mul(from_start, half), plus(length, -1))
                              : weft_mul(plus(weft_mul(from_start, length), -1), half);
    return weft_clamp(position, weft_like(length, -FARTHEST_POSITION),
                      weft_like(length, FARTHEST_POSITION));
}

/* The element that a tap reads. With zeros it may lie outside the input, where a read gives 0. The
 * tap is a whole float, since few machines divide vectors of integers. */
static weft_expr *padded_tap(const grid_sampling *self, weft_expr *tap, weft_expr *length)
{
    if (self->options.padding == WEFT_SAMPLE_ZEROS)
        return tap;
    weft_expr *last = plus(length, -1);
    if (self->options.padding == WEFT_SAMPLE_REFLECTION) {
        /* The mirrors pass through the outer elements, or else along their outer edges. */
        bool aligns = self->options.align_corners;
        weft_expr *width = aligns ? weft_max(last, weft_like(last, 1)) : length;
        weft_expr *period = weft_add(width, width);
        weft_expr *ahead = weft_sub(tap, weft_mul(period, weft_floor(weft_div(tap, period))));
        tap = weft_min(ahead, weft_sub(aligns ? period : plus(period, -1), ahead));
    }
    return weft_clamp(tap, weft_like(tap, 0), last);
}

/* Fills `tables` with the indices and, unless there is one tap, the weights along a spatial axis.
 * Both are [tap, n, places...]. */
static void tabulate_taps(const grid_sampling *self, int axis, const char *name,
                          weft_tensor **tables)
{
    draft result = draft_part(&self->result, name);
    int rank = weft_rank(self->grid);
    weft_expr *tap = draft_axis(&result, "tap", weft_index(result.context, self->tap_count));
    expr_list source = {0};
    for (int i = 0; i + 1 < rank; i++)
        push_expr(&source, draft_axis(&result, NULL, weft_dim(self->grid, i)));
    push_expr(&source, weft_index(result.context, rank - 3 - axis));
    weft_expr *length = weft_cast(self->real_type, weft_dim(self->input, axis + 2));
    weft_expr *position = unnormalized(
        self, weft_cast(self->real_type, weft_at(self->grid, exprs_of(&source))), length);
    weft_expr *offset =
        weft_cast(self->real_type, weft_add_int(tap, 1 - filter_radius(self->kernel)));
    weft_expr *place =
        self->tap_count == 1 ? weft_round(position) : weft_add(weft_floor(position), offset);
    weft_expr *values[] = {
        weft_cast(WEFT_I32, padded_tap(self, place, length)),
        filter_weight(self->kernel, weft_sub(weft_sub(position, weft_floor(position)), offset))};
    weft_compute_tuple(result.name, exprs_of(&result.axes),
                       (weft_exprs){self->tap_count == 1 ? 1 : 2, values}, tables);
}

static bool expect_grid(grid_sampling *self)
{
    draft *result = &self->result;
    int rank = weft_rank(self->input);
    if (!expect_tensor(result, self->grid) || !expect_floats(result, self->grid))
        return false;
    if ((unsigned)self->options.filter > WEFT_SAMPLE_CUBIC ||
        (unsigned)self->options.padding > WEFT_SAMPLE_REFLECTION)
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "'%s' has an unknown filter or padding",
                  result->name);
    if (weft_tensor_type(self->input) == WEFT_BOOL && self->options.filter != WEFT_SAMPLE_NEAREST)
        weft_fail(result->context, WEFT_BAD_ARGUMENT, "%s must hold numbers to be interpolated",
                  tensor_label(self->input));
    if (rank < 3 || rank - 2 > WEFT_MAX_SPATIAL || weft_rank(self->grid) != rank ||
        !is_known_as(weft_dim(self->grid, -1), rank - 2))
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "%s must have 1 to %d spatial axes, and the grid %s a coordinate for each",
                  tensor_label(self->input), WEFT_MAX_SPATIAL, tensor_label(self->grid));
    else
        draft_assume(result, weft_equal(weft_dim(self->input, 0), weft_dim(self->grid, 0)),
                     weft_format(result->context, "%s and the grid %s differ in their batch",
                                 tensor_label(self->input), tensor_label(self->grid)));
    return !draft_failed(result);
}

static weft_expr *sampled_element(grid_sampling *self)
{
    static const char *const names[WEFT_MAX_SPATIAL] = {"z", "y", "x"};
    draft *result = &self->result;
    int count = weft_rank(self->input) - 2;
    const char *const *name = names + WEFT_MAX_SPATIAL - count;
    weft_expr *zero = weft_index(result->context, 0), *weight = NULL;
    expr_list source = {0}, entry = {.count = 1}, taps = {0};
    push_expr(&source, draft_axis(result, "n", weft_dim(self->input, 0)));
    push_expr(&source, draft_axis(result, "c", weft_dim(self->input, 1)));
    push_expr(&entry, source.items[0]);
    for (int i = 0; i < count; i++)
        push_expr(&entry, draft_axis(result, name[i], weft_dim(self->grid, i + 1)));
    for (int i = 0; i < count; i++) {
        weft_tensor *tables[2] = {0};
        tabulate_taps(self, i, weft_format(result->context, "%s_taps", name[i]), tables);
        entry.items[0] = zero;
        if (self->tap_count > 1) {
            entry.items[0] = weft_reduce_axis(weft_format(result->context, "r%s", name[i]), zero,
                                              weft_index(result->context, self->tap_count));
            push_expr(&taps, entry.items[0]);
            weft_expr *factor = weft_at(tables[1], exprs_of(&entry));
            weight = weight ? weft_mul(weight, factor) : factor;
        }
        push_expr(&source, weft_cast(WEFT_INDEX, weft_at(tables[0], exprs_of(&entry))));
    }
    weft_expr *element = weft_at(self->input, exprs_of(&source));
    if (self->tap_count == 1)
        return element;
    weft_expr *product = weft_mul(weft_cast(self->real_type, element), weight);
    return from_interpolated(weft_tensor_type(self->input),
                             weft_reduce(&weft_sum, exprs_of(&taps), WEFT_EXPRS(product)));
}

weft_tensor *weft_grid_sample(const char *name, weft_tensor *input, weft_tensor *grid,
                              weft_grid_sample_options options)
{
    grid_sampling self = {.input = input,
                          .grid = grid,
                          .options = options,
                          .kernel = {options.filter == WEFT_SAMPLE_CUBIC, PYTORCH_CUBIC_SLOPE}};
    if (!draft_begin(&self.result, name, input) || !expect_grid(&self))
        return NULL;
    bool is_nearest = options.filter == WEFT_SAMPLE_NEAREST;
    self.tap_count = is_nearest ? 1 : 2 * filter_radius(self.kernel);
    self.real_type = interpolation_type(weft_tensor_type(grid));
    if (!is_nearest && self.real_type != WEFT_F64)
        self.real_type = interpolation_type(weft_tensor_type(input));
    return draft_finish(&self.result, sampled_element(&self));
}
