/* The exact operators that only add and rescale: conversions, arithmetic, sums and resampling. */
#include "ir/ops/exact_arithmetic.h"
#include "ir/ops/operation.h"
#include "ir/ops/rows.h"

#include <math.h>

weft_tensor *weft_exact_quantize(const char *name, weft_tensor *input, weft_quantization to)
{
    draft result;
    if (!draft_begin(&result, name, input) || !expect_floats(&result, input) ||
        !expect_quantization(&result, to))
        return NULL;
    weft_expr *real = weft_cast(WEFT_F32, weft_at(input, draft_axes(&result, weft_shape(input))));
    weft_expr *steps = weft_div(real, weft_like(real, to.scale));
    /* Adding a half would itself round. The cast truncates. */
    weft_expr *nudge = weft_like(real, nextafterf(0.5F, 0));
    steps =
        weft_add(steps, weft_select(weft_less(steps, weft_like(real, 0)), weft_neg(nudge), nudge));
    weft_expr *bound = weft_like(real, 2 * UINT16_MAX);
    steps = weft_cast(WEFT_I32, weft_clamp(steps, weft_neg(bound), bound));
    return draft_finish(&result, stored_steps(steps, to));
}

static bool expect_up_to_int32(const draft *result, weft_quantization given)
{
    if (given.type == WEFT_I32 && given.zero_point == (int32_t)given.zero_point)
        given = (weft_quantization){WEFT_I16, given.scale, 0};
    return expect_quantization(result, given);
}

weft_tensor *weft_exact_requantize(const char *name, weft_quantized input, weft_quantization to)
{
    draft result;
    weft_quantization from = {weft_tensor_type(input.tensor), input.scale, input.zero_point};
    if (!draft_begin(&result, name, input.tensor) || !expect_up_to_int32(&result, from) ||
        !expect_up_to_int32(&result, to))
        return NULL;
    weft_expr *element = weft_at(input.tensor, draft_axes(&result, weft_shape(input.tensor)));
    weft_expr *steps = times_exactly(centred_integer(input, element), input.scale / to.scale);
    return draft_finish(&result, stored_steps(steps, to));
}

/* Two inputs at one point of their broadcast, less their zero points. */
typedef struct pair {
    draft result;
    weft_expr *left;
    weft_expr *right;
} pair;

static bool begin_pair(pair *self, const char *name, weft_quantized left, weft_quantized right,
                       weft_quantization to)
{
    draft *result = &self->result;
    if (!draft_begin(result, name, left.tensor) || !expect_rescalable(result, left, to) ||
        !expect_rescalable(result, right, to))
        return false;
    expr_list shape = copy_exprs(weft_shape(left.tensor));
    broadcast_shapes(result, &shape, weft_shape(right.tensor));
    weft_exprs point = draft_axes(result, exprs_of(&shape));
    self->left = centred_integer(left, broadcast_at(left.tensor, point));
    self->right = centred_integer(right, broadcast_at(right.tensor, point));
    return !draft_failed(result);
}

/* Brings both inputs to one scale, which it returns: twice the larger of theirs, over 2^bits. */
static double align_scales(pair *self, double left, double right, int bits)
{
    double common = 2 * fmax(left, right);
    self->left = times_exactly(shifted_left(self->left, bits), left / common);
    self->right = times_exactly(shifted_left(self->right, bits), right / common);
    return ldexp(common, -bits);
}

static bool has_16_bits(weft_quantized left, weft_quantized right)
{
    return weft_type_size(weft_tensor_type(left.tensor)) == 2 ||
           weft_type_size(weft_tensor_type(right.tensor)) == 2;
}

static weft_tensor *aligned_sum(const char *name, weft_quantized left, weft_quantized right,
                                weft_quantization to, bool subtracts)
{
    pair self;
    if (!begin_pair(&self, name, left, right, to))
        return NULL;
    double scale = align_scales(&self, left.scale, right.scale, has_16_bits(left, right) ? 15 : 20);
    weft_expr *sum = (subtracts ? weft_sub : weft_add)(self.left, self.right);
    return draft_finish(&self.result, stored_steps(times_exactly(sum, scale / to.scale), to));
}

weft_tensor *weft_exact_add(const char *name, weft_quantized left, weft_quantized right,
                            weft_quantization to)
{
    return aligned_sum(name, left, right, to, false);
}

weft_tensor *weft_exact_sub(const char *name, weft_quantized left, weft_quantized right,
                            weft_quantization to)
{
    return aligned_sum(name, left, right, to, true);
}

weft_tensor *weft_exact_squared_difference(const char *name, weft_quantized left,
                                           weft_quantized right, weft_quantization to)
{
    pair self;
    if (!begin_pair(&self, name, left, right, to))
        return NULL;
    double scale = align_scales(&self, left.scale, right.scale, has_16_bits(left, right) ? 0 : 7);
    weft_expr *difference = weft_sub(self.left, self.right);
    weft_expr *steps = times_exactly(weft_mul(difference, difference), scale * scale / to.scale);
    return draft_finish(&self.result, stored_steps(steps, to));
}

weft_tensor *weft_exact_mul(const char *name, weft_quantized left, weft_quantized right,
                            weft_quantization to)
{
    pair self;
    if (!begin_pair(&self, name, left, right, to))
        return NULL;
    weft_expr *steps =
        times_exactly(weft_mul(self.left, self.right), left.scale * right.scale / to.scale);
    return draft_finish(&self.result, stored_steps(steps, to));
}

/* The divisor becomes a reciprocal, and the dividend is shifted left as far as it can go. */
weft_tensor *weft_exact_div(const char *name, weft_quantized left, weft_quantized right,
                            weft_quantization to)
{
    pair self;
    if (!begin_pair(&self, name, left, right, to))
        return NULL;
    fixed_factor factor = exact_factor(left.scale / (right.scale * to.scale));
    weft_expr *zero = weft_like(self.left, 0), *divisor = weft_abs(self.right);
    weft_expr *dividend = weft_select(weft_less(self.right, zero), weft_neg(self.left), self.left);
    weft_expr *shift =
        weft_sub(weft_like(zero, 31 - (double)factor.shift), normalize_bits(&divisor));
    weft_expr *digits =
        weft_add_int(shifted_left(weft_xor(dividend, shifted_right(dividend, 31)), 1), 1);
    weft_expr *headroom = normalize_bits(&digits);
    weft_expr *quotient =
        fraction_product(weft_shift_left(dividend, headroom),
                         one_over_one_plus(weft_and(divisor, weft_like(zero, INT32_MAX))));
    shift = weft_clamp(weft_add(shift, headroom), zero, weft_like(zero, 32));
    weft_expr *steps =
        times_varying(quotient, weft_like(zero, (double)factor.multiplier), zero, shift);
    return draft_finish(&self.result, stored_steps(steps, to));
}

static weft_expr *by_sign(weft_expr *value, double factor, weft_expr *if_negative)
{
    return weft_select(weft_less(value, weft_like(value, 0)), if_negative,
                       times_exactly(value, factor));
}

weft_tensor *weft_exact_prelu(const char *name, weft_quantized input, weft_quantized slope,
                              weft_quantization to)
{
    pair self;
    if (!begin_pair(&self, name, input, slope, to))
        return NULL;
    weft_expr *leaked =
        times_exactly(weft_mul(self.left, self.right), input.scale * slope.scale / to.scale);
    return draft_finish(&self.result,
                        stored_steps(by_sign(self.left, input.scale / to.scale, leaked), to));
}

weft_tensor *weft_exact_leaky_relu(const char *name, weft_quantized input, double slope,
                                   weft_quantization to)
{
    draft result;
    if (!draft_begin(&result, name, input.tensor) || !expect_rescalable(&result, input, to))
        return NULL;
    weft_exprs point = draft_axes(&result, weft_shape(input.tensor));
    weft_expr *value = centred_integer(input, weft_at(input.tensor, point));
    weft_expr *leaked = times_exactly(value, input.scale * fabs(slope) / to.scale);
    weft_expr *steps =
        by_sign(value, input.scale / to.scale, slope < 0 ? weft_neg(leaked) : leaked);
    return draft_finish(&result, stored_steps(steps, to));
}

static weft_tensor *sum_rows(const char *name, weft_quantized input, weft_axis_set axes,
                             bool keep_axes, weft_quantization to, bool divides)
{
    draft blank;
    if (!draft_begin(&blank, name, input.tensor) || !expect_rescalable(&blank, input, to) ||
        !resolve_axes(&blank, input.tensor, &axes))
        return NULL;
    rows row = rows_begin(blank, input.tensor, axes, keep_axes);
    int64_t length = 0;
    if (!weft_as_integer(row.length, &length) || length == 0)
        return REFUSE(&blank, "the reduced axes of %s must have fixed, positive extents",
                      tensor_label(input.tensor));
    weft_expr *sum = rows_reduce(&row, &weft_sum, weft_cast(WEFT_I32, row.element));
    sum = weft_sub(sum, weft_integer(blank.context, WEFT_I32, input.zero_point * length));
    fixed_factor factor = exact_mean_factor(input.scale / to.scale, divides ? length : 1);
    weft_tensor *result = draft_finish(&row.result, stored_steps(times_fixed(sum, factor), to));
    operation mean = {OPERATION_MEAN, input, to, .reduced = axes, .is_exact = true};
    return divides ? describe_as(result, &mean) : result;
}

weft_tensor *weft_exact_sum(const char *name, weft_quantized input, weft_axis_set axes,
                            bool keep_axes, weft_quantization to)
{
    return sum_rows(name, input, axes, keep_axes, to, false);
}

weft_tensor *weft_exact_mean(const char *name, weft_quantized input, weft_axis_set axes,
                             bool keep_axes, weft_quantization to)
{
    return sum_rows(name, input, axes, keep_axes, to, true);
}

enum {
    POSITION_BITS = 10,
    POSITION_ONE = 1 << POSITION_BITS,
};

/* The two elements around a position along one axis, and the share of the second. */
typedef struct neighbours {
    weft_expr *index[2];
    weft_expr *share;
} neighbours;

static neighbours find_neighbours(draft *result, int64_t from, int64_t to, weft_resize_grid grid)
{
    int64_t corner = grid == WEFT_GRID_ALIGN_CORNERS && to > 1;
    int64_t step = ((POSITION_ONE * (from - corner)) + ((to - corner) / 2)) / (to - corner);
    weft_expr *place = draft_axis(result, NULL, weft_index(result->context, to));
    weft_expr *position = weft_mul_int(place, step), *one = weft_like(place, POSITION_ONE);
    if (grid == WEFT_GRID_HALF_PIXEL)
        position = weft_add_int(position, (step / 2) - (POSITION_ONE / 2));
    neighbours found = {.share = weft_floor_mod(position, one)};
    for (int i = 0; i < 2; i++)
        found.index[i] = weft_clamp(weft_add_int(weft_floor_div(position, one), i),
                                    weft_like(place, 0), weft_like(place, (double)from - 1));
    return found;
}

static weft_expr *blend(weft_expr *const *ends, weft_expr *share, weft_type type)
{
    weft_expr *rise = weft_mul(weft_sub(ends[1], ends[0]), weft_cast(type, share));
    return weft_add(shifted_left(ends[0], POSITION_BITS), rise);
}

weft_tensor *weft_exact_resize_bilinear(const char *name, weft_tensor *input, int64_t height,
                                        int64_t width, weft_resize_grid grid)
{
    draft result;
    weft_quantization stored = {weft_tensor_type(input), 1, 0};
    if (!draft_begin(&result, name, input) || !expect_quantization(&result, stored))
        return NULL;
    int64_t rows_in = 0, columns_in = 0;
    if (weft_rank(input) != 4 || !weft_as_integer(weft_dim(input, 1), &rows_in) ||
        !weft_as_integer(weft_dim(input, 2), &columns_in) || rows_in * columns_in == 0 ||
        height < 1 || width < 1 || height > INT32_MAX || width > INT32_MAX)
        return REFUSE(&result, "%s needs four axes, and fixed, positive sizes before and after",
                      tensor_label(input));
    if (grid != WEFT_GRID_HALF_PIXEL && grid != WEFT_GRID_ALIGN_CORNERS &&
        grid != WEFT_GRID_ASYMMETRIC)
        return REFUSE(&result, "'%s' has a grid that has no exact form", name);
    weft_type wide = weft_type_size(stored.type) == 1 ? WEFT_I32 : WEFT_I64;
    weft_expr *image = draft_axis(&result, NULL, weft_dim(input, 0));
    neighbours y = find_neighbours(&result, rows_in, height, grid);
    neighbours x = find_neighbours(&result, columns_in, width, grid);
    weft_expr *channel = draft_axis(&result, NULL, weft_dim(input, 3)), *lines[2], *ends[2];
    for (int i = 0; i < 2; i++) {
        for (int k = 0; k < 2; k++)
            ends[k] = weft_cast(wide, WEFT_AT(input, image, y.index[i], x.index[k], channel));
        lines[i] = blend(ends, x.share, wide);
    }
    weft_expr *value = rounded_shift(blend(lines, y.share, wide), (int64_t)2 * POSITION_BITS);
    return draft_finish(&result, weft_cast(stored.type, value));
}
