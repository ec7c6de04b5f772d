/* Pools over sliding, adaptive and global windows. */
#include "compiler/model/integers.h"
#include "ir/ops/fixed_point.h"

#include <inttypes.h>

/* 0 after an error. */
static int spatial_count(const call *self)
{
    int count = weft_rank(self->inputs[0]) - 2;
    if (count >= 1 && count <= WEFT_MAX_SPATIAL)
        return count;
    weft_fail(self->context, WEFT_UNSUPPORTED,
              "%s must have a batch axis, a channel axis and 1 to %d spatial axes",
              tensor_label(self->inputs[0]), WEFT_MAX_SPATIAL);
    return 0;
}

/* Copies an attribute of `count` entries, if it is there. */
static void read_list(const call *self, const char *name, int count, int64_t least, int64_t *into)
{
    integer_list list = integers_attribute(self, name);
    if (list.is_given && list.count != count)
        weft_fail(self->context, WEFT_BAD_FILE, "'%s' has %d %s, but %s needs %d", name, list.count,
                  list.count == 1 ? "entry" : "entries", tensor_label(self->inputs[0]), count);
    for (int i = 0; i < list.count && !call_failed(self); i++) {
        into[i] = list.items[i];
        if (into[i] < least)
            weft_fail(self->context, WEFT_BAD_FILE,
                      "%s[%d] is %" PRId64 ", but must be at least %" PRId64, name, i, into[i],
                      least);
    }
}

weft_window window_attributes(const call *self)
{
    return window_along_axes(self, spatial_count(self));
}

weft_window window_along_axes(const call *self, int count)
{
    static const weft_window_kind kinds[] = {WEFT_WINDOW_EXPLICIT, WEFT_WINDOW_EXPLICIT,
                                             WEFT_WINDOW_SAME_UPPER, WEFT_WINDOW_SAME_LOWER};
    int padding = choice_attribute(self, "auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER", 0);
    weft_window window = {.kind = kinds[padding],
                          .ceil_mode = flag_attribute(self, "ceil_mode", false) && padding == 0};
    int64_t pads[2 * WEFT_MAX_SPATIAL] = {0};
    read_list(self, "kernel_shape", count, 1, window.kernel);
    read_list(self, "strides", count, 1, window.strides);
    read_list(self, "dilations", count, 1, window.dilations);
    read_list(self, "pads", 2 * count, 0, pads);
    for (int i = 0; i < count; i++) {
        window.pads_begin[i] = pads[i];
        window.pads_end[i] = pads[count + i];
        if (padding != 0 && (pads[i] != 0 || pads[count + i] != 0))
            weft_fail(self->context, WEFT_BAD_FILE, "it has both 'auto_pad' and 'pads'");
    }
    return window;
}

enum {
    SLIDING,
    ADAPTIVE
};

static weft_window pool_window(const call *self)
{
    if (self->row->variant == SLIDING) {
        expect_attribute(self, "kernel_shape");
        return window_attributes(self);
    }
    weft_window window = {.kind = WEFT_WINDOW_ADAPTIVE};
    expect_attribute(self, "output_size");
    read_list(self, "output_size", spatial_count(self), 1, window.output_size);
    return window;
}

static weft_tensor *convert_max_pool(call *self)
{
    weft_window window = pool_window(self);
    bool column_major = flag_attribute(self, "storage_order", false);
    if (!output_name(self, 1))
        return weft_max_pool(self->name, self->inputs[0], window);
    return weft_max_pool_with_indices(self->name, self->inputs[0], window, column_major,
                                      &self->outputs[1]);
}

static weft_divisor pool_divisor(const call *self)
{
    weft_divisor divisor = {flag_attribute(self, "count_include_pad", false),
                            integer_attribute(self, "divisor_override", 0)};
    if (has_attribute(self, "divisor_override") && divisor.fixed < 1)
        weft_fail(self->context, WEFT_BAD_FILE,
                  "'divisor_override' is %" PRId64 ", but must be positive", divisor.fixed);
    return divisor;
}

static weft_tensor *convert_average_pool(call *self)
{
    weft_window window = pool_window(self);
    return weft_average_pool(self->name, self->inputs[0], window, pool_divisor(self));
}

static weft_tensor *quantize_average_pool(call *self, weft_quantization to)
{
    weft_window window = pool_window(self);
    weft_quantized input = quantized_input(self, 0);
    weft_divisor divisor = pool_divisor(self);
    double terms =
        self->row->variant == SLIDING ? 1 : fixed_length(self->inputs[0], axes_from(self, 2));
    for (int i = 0; i < spatial_count(self) && self->row->variant == SLIDING; i++)
        terms *= (double)window.kernel[i];
    if (!can_rescale_average(input, terms, divisor.fixed, to))
        return NULL;
    return weft_quantized_average_pool(self->name, input, window, divisor, to);
}

static weft_tensor *convert_lp_pool(call *self)
{
    weft_window window = pool_window(self);
    return weft_lp_pool(self->name, self->inputs[0], window, real_attribute(self, "p", 2));
}

static weft_axis_set spatial_axes(const call *self)
{
    if (weft_rank(self->inputs[0]) < 2)
        weft_fail(self->context, WEFT_BAD_FILE, "%s must have a batch axis and a channel axis",
                  tensor_label(self->inputs[0]));
    return axes_from(self, 2);
}

static weft_tensor *convert_global_pool(call *self)
{
    return weft_reduce_over(self->name, self->inputs[0], (weft_reduction)self->row->variant,
                            spatial_axes(self), true);
}

static weft_tensor *quantize_global_average(call *self, weft_quantization to)
{
    return mean_in_integers(self, spatial_axes(self), true, to);
}

static weft_tensor *convert_global_lp_pool(call *self)
{
    return weft_lp_norm(self->name, self->inputs[0], spatial_axes(self), true,
                        real_attribute(self, "p", 2));
}

#define WINDOW "kernel_shape strides dilations pads auto_pad ceil_mode"

static const model_operator rows[] = {
    {"AveragePool", 1, 1, FLOATS, convert_average_pool, .attributes = WINDOW " count_include_pad",
     .quantize = quantize_average_pool},
    {"GlobalAveragePool", 1, 1, FLOATS, convert_global_pool, .variant = WEFT_REDUCE_MEAN,
     .quantize = quantize_global_average},
    {"GlobalLpPool", 1, 1, FLOATS, convert_global_lp_pool, .attributes = "p"},
    {"GlobalMaxPool", 1, 1, NUMBERS, convert_global_pool, .variant = WEFT_REDUCE_MAX,
     .selects = true},
    {"LpPool", 1, 1, FLOATS, convert_lp_pool, .attributes = WINDOW " p"},
    {"MaxPool", 1, 1, NUMBERS, convert_max_pool, WINDOW " storage_order", .more_outputs = 1,
     .selects = true},
    {0},
};

static const model_operator weft_rows[] = {
    {"AdaptiveAveragePool", 1, 1, FLOATS, convert_average_pool, "output_size", .variant = ADAPTIVE,
     .quantize = quantize_average_pool},
    {"AdaptiveMaxPool", 1, 1, NUMBERS, convert_max_pool, "output_size", .more_outputs = 1,
     .selects = true, .variant = ADAPTIVE,
     .note = "The optional indices count through the whole input, as MaxPool's do."},
    {"AveragePool", 1, 1, FLOATS, convert_average_pool,
     .attributes = WINDOW " count_include_pad divisor_override", .quantize = quantize_average_pool},
    {0},
};

const operator_table pool_operators = {"Pools", "", rows};
const operator_table weft_pool_operators = {"PyTorch's pools", WEFT_DOMAIN, weft_rows};
