/* Reading a tensor between its elements, under the rules of ops.h. */
#ifndef WEFT_SAMPLING_H
#define WEFT_SAMPLING_H

#include <weft/ops.h>

typedef struct weft_resample_options {
    weft_resize_options resize;
    /* Scales as quotients of indices, which may use run-time sizes, in place of `resize.scales`. */
    weft_exprs scale_numerators;
    weft_exprs scale_denominators;

    /* These four apply to WEFT_RESIZE_LINEAR. */
    bool is_cubic;        /* interpolates with Keys's cubic instead */
    double cubic_slope;   /* its slope at 1, with no default: PyTorch's is -0.75, Pillow's -0.5 */
    bool antialias;       /* widens the filter along an axis that shrinks */
    bool exclude_outside; /* taps outside the input do not count, in place of reading its edge */

    /* NULL, or a region to resize in place of the grid: its start along each axis and then its
     * ends, where 0 is the first element and 1 the last. */
    const float *region;
    double outside_value; /* for the part of a region that lies outside the input */
} weft_resample_options;

/* weft_resize, with all that ONNX's Resize can do. */
WEFT_API weft_tensor *weft_resample(const char *name, weft_tensor *input,
                                    weft_resample_options options);

typedef enum weft_sample_filter {
    WEFT_SAMPLE_LINEAR,
    WEFT_SAMPLE_NEAREST, /* a tie goes to the even element */
    WEFT_SAMPLE_CUBIC,
} weft_sample_filter;

typedef enum weft_sample_padding {
    WEFT_SAMPLE_ZEROS,
    WEFT_SAMPLE_BORDER,
    WEFT_SAMPLE_REFLECTION,
} weft_sample_padding;

typedef struct weft_grid_sample_options {
    weft_sample_filter filter;
    weft_sample_padding padding;
    bool align_corners; /* -1 and 1 are the centres of the outer elements, and not their edges */
} weft_grid_sample_options;

/* PyTorch's grid_sample. The input is shaped as a pool's. The grid is [n, places..., spatial axes],
 * and holds floats from -1 to 1, with x first. The result is [n, c, places...]. */
WEFT_API weft_tensor *weft_grid_sample(const char *name, weft_tensor *input, weft_tensor *grid,
                                       weft_grid_sample_options options);

#endif
