/* Fourier transforms, under the rules of ops.h. The last axis of their tensors holds the parts of a
 * number: the real part alone, or that and the imaginary part. */
#ifndef WEFT_FOURIER_H
#define WEFT_FOURIER_H

#include <weft/ops.h>

typedef struct weft_fourier_options {
    int axis;
    /* The signal is cut, or padded with zeros, to this length. By default it is the axis's extent,
     * or for the inverse of a one-sided spectrum the even length that has such a spectrum. */
    weft_expr *length;
    bool is_inverse; /* which also divides by the length */
    /* The signal is real, so its spectrum has only the frequencies up to length / 2. */
    bool is_one_sided;
} weft_fourier_options;

/* The discrete Fourier transform of floats. It takes n log n steps if the length is fixed and has
 * only small factors, and up to n * n otherwise. */
WEFT_API weft_tensor *weft_fourier_transform(const char *name, weft_tensor *input,
                                             weft_fourier_options options);

#endif
