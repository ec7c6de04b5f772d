/* Sums overlapping patches into an image. Each pixel collects the taps that fall on it, so no two
 * iterations write the same place. */
#include "ir/ops/draft.h"

#include <weft/layers.h>

/* Settings up to this keep every product of two of them within an index. */
static const int64_t LARGEST_SETTING = 1 << 20;

typedef struct patching {
    draft result;
    expr_list kernel;
    expr_list taps;
    expr_list counts;      /* of patches along each axis */
    expr_list patch;       /* the one whose tap falls on the pixel */
    weft_expr *is_reached; /* whether there is such a patch */
} patching;

static weft_expr *setting(const patching *self, int64_t value, int64_t least)
{
    if (value < least || value > LARGEST_SETTING)
        return REFUSE(&self->result, "the window of '%s' has a size or a pad that is out of range",
                      self->result.name);
    return weft_index(self->result.context, value);
}

static void add_image_axis(patching *self, const weft_window *window, int axis, weft_expr *extent)
{
    static const char *const names[WEFT_MAX_SPATIAL] = {"r0", "r1", "r2"};
    weft_expr *kernel = setting(self, window->kernel[axis], 1), *zero = weft_like(kernel, 0);
    weft_expr *stride = setting(self, window->strides[axis] ? window->strides[axis] : 1, 1);
    weft_expr *dilation = setting(self, window->dilations[axis] ? window->dilations[axis] : 1, 1);
    weft_expr *before = setting(self, window->pads_begin[axis], 0);
    weft_expr *padded =
        weft_add(weft_add(before, extent), setting(self, window->pads_end[axis], 0));
    weft_expr *starts = weft_sub(padded, weft_mul(weft_add_int(kernel, -1), dilation));
    draft_assume(&self->result, weft_greater(starts, zero), "a patch is larger than the image");
    weft_expr *tap = weft_reduce_axis(names[axis], zero, kernel);
    weft_expr *start = weft_sub(weft_add(draft_axis(&self->result, NULL, extent), before),
                                weft_mul(tap, dilation));
    push_expr(&self->kernel, kernel);
    push_expr(&self->taps, tap);
    push_expr(&self->counts, weft_ceil_div(starts, stride));
    push_expr(&self->patch, weft_floor_div(start, stride));
    self->is_reached =
        weft_and(self->is_reached, weft_and(weft_within(start, zero, starts),
                                            weft_equal(weft_floor_mod(start, stride), zero)));
}

weft_tensor *weft_sum_patches(const char *name, weft_tensor *patches, weft_exprs image,
                              weft_window window)
{
    patching self = {0};
    draft *result = &self.result;
    if (!draft_begin(result, name, patches) || !expect_indices(result, image, "the image's shape"))
        return NULL;
    if (weft_rank(patches) != 3 || image.count < 1 || image.count > WEFT_MAX_SPATIAL ||
        window.kind != WEFT_WINDOW_EXPLICIT || window.ceil_mode)
        return REFUSE(result, "%s needs three axes, an image of 1 to %d, and an explicit window",
                      tensor_label(patches), WEFT_MAX_SPATIAL);
    weft_context *context = result->context;
    weft_expr *area = weft_index(context, 1);
    for (int i = 0; i < image.count; i++)
        area = weft_mul(area, setting(&self, window.kernel[i], 1));
    weft_expr *channels = weft_simplify(weft_floor_div(weft_dim(patches, 1), area));
    weft_expr *n = draft_axis(result, "n", weft_dim(patches, 0));
    weft_expr *c = draft_axis(result, "c", channels);
    self.is_reached = weft_integer(context, WEFT_BOOL, true);
    for (int i = 0; i < image.count; i++)
        add_image_axis(&self, &window, i, image.items[i]);
    assume_shape(result, patches,
                 WEFT_EXPRS(weft_dim(patches, 0), weft_mul(channels, area),
                            product_of(context, exprs_of(&self.counts))));
    weft_expr *tap = flat_position(context, exprs_of(&self.taps), exprs_of(&self.kernel));
    weft_expr *element =
        WEFT_AT(patches, n, weft_add(weft_mul(c, area), tap),
                flat_position(context, exprs_of(&self.patch), exprs_of(&self.counts)));
    weft_expr *sum = weft_reduce_where(&weft_sum, exprs_of(&self.taps), self.is_reached,
                                       WEFT_EXPRS(widen_half(element)));
    return draft_finish(result, weft_cast(weft_tensor_type(patches), sum));
}
